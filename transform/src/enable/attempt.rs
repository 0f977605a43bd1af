//! Puts a new form of a loop ahead of the original, which runs if any check fails.
//!
//! ```text
//! outer: block { inner: block { if !check { break inner }  ...  break outer, new form }  yield original }
//! ```

use asterix_ir::{Builder, Exit, Function, InstId, Op, Target, Value, Values};

/// The way to the original loop.
#[derive(Clone, Copy)]
pub(super) struct Way(InstId);

impl Way {
    /// Emits `code` in a block, which the way that it is given leaves. The code gives its own exit.
    pub fn out_of(b: &mut Builder, code: impl FnOnce(&mut Builder, Way) -> Exit) {
        let block = b.emit(Op::Block, &[], &[]);
        let region = b.region(&[], |b, _| code(b, Way(block)));
        b.func[block].regions.push(region);
    }

    pub fn exit(self) -> Exit {
        Exit::new(Target::Break(self.0), &[])
    }

    /// Goes this way unless the condition holds.
    pub fn unless(self, b: &mut Builder, condition: Value) {
        let arms = [Exit::yields(&[]), self.exit()].map(|exit| b.region(&[], |_, _| exit));
        b.nest(Op::If, &[condition], &arms, &[]);
    }
}

/// The loop keeps its id and its contents, so plans for the loops within it still hold.
pub(super) fn attempt(
    func: &mut Function,
    looping: InstId,
    new_form: impl FnOnce(&mut Builder, Way) -> Values,
) {
    let mut regions = func.regions_in(func.body).into_iter();
    let place =
        regions.find_map(|region| Some((region, func[region].insts.iter().position(|&i| i == looping)?)));
    let Some((parent, position)) = place else { return };
    let (span, types) = (func[looping].span, func.types(&func[looping].results));
    let outer = func.add_inst(Op::Block, &[], &[], span);
    func.move_results(looping, outer);
    let results: Values = types.into_iter().map(|ty| func.add_result(looping, ty)).collect();
    let region = Builder::new(func, span).region(&[], |b, _| {
        Way::out_of(b, |b, way| Exit::new(Target::Break(outer), &new_form(b, way)));
        b.insts.push(looping);
        Exit::yields(&results)
    });
    func[outer].regions.push(region);
    func[parent].insts[position] = outer;
}
