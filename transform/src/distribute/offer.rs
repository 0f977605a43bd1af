//! Offers a loop to the ranks, and describes it if the runtime is interested.

use asterix_analysis::loops::{Condition, Poly};
use asterix_analysis::ranks::{Footprint, Touch, runtime_entry};
use asterix_exchange::calls::{ACCESS_SHIFT, ANYWHERE, INSPECTED_SHIFT, UNEVEN, WRITES};
use asterix_ir::{
    BinOp, Builder, Cmp, Copier, Def, Exit, Function, InstId, LoopTag, Module, Op, Signature, Type, Value,
    Values,
};

use super::relocate::relocate;
use super::select::Shared;
use super::slice::Slice;
use crate::runtime;

/// Of a loop around it that has no count.
const GUESSED_REPEATS: i64 = 16;

/// Whether a prune goes to the ranks. Such a one has the answer to its offer in the place of its work.
pub(crate) fn is_offered(module: &Module, func: &Function, prune: InstId) -> bool {
    matches!(func.def(func[prune].args[2]), Def::Result(call) if runtime_entry(module, func, call) == Some("offer"))
}

/// Emits what takes the place of a prune or a product. `announce` emits the needs of the copy that stays at home.
pub(super) fn emit(
    module: &mut Module,
    b: &mut Builder,
    inst: InstId,
    shared: &Shared,
    classes: u64,
    announce: impl FnOnce(&mut Module, &mut Builder, InstId),
) {
    let (number, classes, args) =
        (b.i64(shared.number as i64), b.i64(classes as i64), b.func[inst].args.clone());
    let repeats = match shared.around.map(|around| b.func[around].clone()) {
        Some(around) if matches!(around.op, Op::For { .. }) => {
            b.binary(BinOp::Sub, around.args[1], around.args[0])
        }
        Some(_) => b.i64(GUESSED_REPEATS),
        None => b.i64(1),
    };
    let Some(footprint) = &shared.footprint else {
        b.func[inst].args.extend([number, repeats, classes]);
        b.func[inst].args[0] = b.func.symbol(runtime::entry(module, "__asterix_spread_product"));
        b.func[inst].op = Op::Call(Signature::scalars(&b.func.types(&b.func[inst].args[1..]), &[Type::I64]));
        return b.insts.push(inst);
    };
    let inspected = footprint.touches.iter().filter(|touch| touch.is_inspected).count() as u64;
    let flags = b.i64((inspected << INSPECTED_SHIFT | if footprint.is_uneven { UNEVEN } else { 0 }) as i64);
    let (trips, zero) = (b.binary(BinOp::Sub, args[1], args[0]), b.i64(0));
    let answer = runtime::call(
        module,
        b,
        "__asterix_offer",
        &[number, trips, args[2], repeats, classes, flags],
        &[Type::I64],
    )[0];
    let is_taken = b.compare(Cmp::Ne, answer, zero);

    let on_ranks = b.region(&[], |b, _| {
        describe(module, b, inst, footprint);
        let mut copier = Copier::within();
        let copy = copier.inst(b.func, inst);
        let bases = Vec::from_iter(footprint.touches.iter().map(|touch| copier.value(b.func, touch.base)));
        b.func[copy].args[2] = answer;
        relocate(module, b.func, copy, &bases);
        b.insts.push(copy);
        Exit::yields(&b.func[copy].results)
    });
    let at_home = b.region(&[], |b, _| {
        announce(module, b, inst);
        let copy = Copier::within().inst(b.func, inst);
        b.insts.push(copy);
        Exit::yields(&b.func[copy].results)
    });
    let choice = b.emit(Op::If, &[is_taken], &[]);
    b.func[choice].regions = [on_ranks, at_home].into();
    b.func.move_results(inst, choice);
}

fn describe(module: &mut Module, b: &mut Builder, prune: InstId, footprint: &Footprint) {
    let (range, mut slice) = ([0, 1].map(|at| b.func[prune].args[at]), Slice::ahead_of(b.func, prune));
    let index = b.func[b.func[footprint.for_loop].regions[0]].params[0];
    let (inspected, linear): (Vec<_>, Vec<_>) =
        (0..).zip(&footprint.touches).partition(|(_, touch)| touch.is_inspected);
    linear.into_iter().for_each(|touch| report(module, b, &mut slice, touch, Some(index), range));
    if !inspected.is_empty() {
        b.for_loop(LoopTag::default(), range, &[], |b, iteration, _| {
            let (mut slice, one) = (slice.with_index(index, iteration), b.i64(1));
            let range = [iteration, b.binary(BinOp::Add, iteration, one)];
            inspected.into_iter().for_each(|touch| report(module, b, &mut slice, touch, None, range));
            Values::new()
        });
    }
}

/// With an `index`, the offsets are given as lines in it.
fn report(
    module: &mut Module,
    b: &mut Builder,
    slice: &mut Slice,
    (access, touch): (u64, &Touch),
    index: Option<Value>,
    range: [Value; 2],
) {
    // The start of one block may be the end of another, but its second byte is not.
    let shift = i64::from(touch.is_at_start);
    let line = |offset: &Poly| {
        let offset = offset + i128::from(-shift);
        index.and_then(|index| offset.linear_in(index)).unwrap_or((Poly::default(), offset))
    };
    let [(low_step, low), (high_step, high)] =
        touch.offsets.as_ref().map(|it| [&it.low, &it.high].map(line)).unwrap_or_default();
    let flags = access << ACCESS_SHIFT
        | if touch.writes { WRITES } else { 0 }
        | if touch.offsets.is_none() { ANYWHERE } else { 0 };
    let provided = touch.offsets.as_ref().map_or(Condition::TRUE, |offsets| offsets.provided.clone());
    let (lines, flags) = slice.bounds(module, b, [&low, &low_step, &high, &high_step], &provided, flags);
    let base = slice.value(module, b, touch.base);
    let args = [&[b.offset(base, shift), flags][..], &range, &lines].concat();
    runtime::call(module, b, "__asterix_touch", &args, &[]);
}
