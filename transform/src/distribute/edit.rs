//! Inserts the calls that the survey has listed.

use asterix_exchange::calls::WRITES;
use asterix_ir::{BinOp, Builder, Function, InstId, Module, Value};

use super::allocations::Size;
use super::offer;
use super::slice::Slice;
use super::survey::{Allocated, Edits, Need, NeededRange};
use crate::runtime;

pub(super) fn apply(module: &mut Module, func: &mut Function, mut edits: Edits) {
    for region in func.regions_in(func.body) {
        let (insts, span) = (std::mem::take(&mut func[region].insts), func.span);
        let mut b = Builder::new(func, span);
        for inst in insts {
            b.span = b.func[inst].span;
            let need = edits.needs.remove(&inst).unwrap_or_default();
            if let Some((shared, classes)) = edits.shared.remove(&inst) {
                offer::emit(module, &mut b, inst, &shared, classes, |module, b, local| {
                    announce(module, b, local, &need)
                });
                continue;
            }
            announce(module, &mut b, inst, &need);
            edits.freed.remove(&inst).into_iter().for_each(|block| release(module, &mut b, block));
            b.insts.push(inst);
            edits.allocated.remove(&inst).into_iter().for_each(|block| report(module, &mut b, inst, block));
        }
        edits.ended.remove(&region).into_iter().flatten().for_each(|array| release(module, &mut b, array));
        edits.recalled.remove(&region).into_iter().for_each(|classes| need_all(module, &mut b, 0, classes));
        func[region].insts = b.finish();
    }
}

fn announce(module: &mut Module, b: &mut Builder, statement: InstId, need: &Need) {
    if need.read | need.written != 0 {
        need_all(module, b, need.read, need.written);
    }
    let mut slice = (!need.ranges.is_empty()).then(|| Slice::ahead_of(b.func, statement));
    for NeededRange { base, offsets, classes, writes } in &need.ranges {
        let Some(slice) = &mut slice else { return };
        let flags = if *writes { WRITES } else { 0 };
        let ([low, high], flags) =
            slice.bounds(module, b, [&offsets.low, &offsets.high], &offsets.provided, flags);
        let args = [slice.value(module, b, *base), low, high, b.i64(*classes as i64), flags];
        runtime::call(module, b, "__asterix_need", &args, &[]);
    }
}

fn need_all(module: &mut Module, b: &mut Builder, read: u64, written: u64) {
    let args = [read, written].map(|classes| b.i64(classes as i64));
    runtime::call(module, b, "__asterix_need_all", &args, &[]);
}

fn release(module: &mut Module, b: &mut Builder, block: Value) {
    runtime::call(module, b, "__asterix_released", &[block], &[]);
}

/// An allocator that fails gives null, of which the runtime takes no note.
fn report(
    module: &mut Module,
    b: &mut Builder,
    site: InstId,
    Allocated { size, classes, is_blank }: Allocated,
) {
    let size = match size {
        Size::Constant(bytes) => b.i64(bytes as i64),
        Size::Product(factors) => {
            factors.into_iter().fold(b.i64(1), |product, factor| b.binary(BinOp::Mul, product, factor))
        }
    };
    let args = [b.func.result(site), size, b.i64(classes as i64), b.i64(is_blank.into())];
    runtime::call(module, b, "__asterix_allocated", &args, &[]);
}
