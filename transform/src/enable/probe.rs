//! Runs a slice of a loop ahead of it.

use asterix_analysis::enable::{Point, Slice};
use asterix_ir::{Builder, Copier, InstId, Iterations, LoopTag, RegionId, Substitution};

/// Emits a copy of the loop with only the slice in it. `visit` adds code at each point, given its number and the
/// names of the loop's values in the copy. What it has to carry, it keeps in locals.
pub(super) fn probe(
    b: &mut Builder,
    (for_loop, iterations): (InstId, Iterations),
    (slice, points): (&Slice, &[Point]),
    visit: &mut dyn FnMut(&mut Builder, usize, &Copier),
) {
    let mut copier = Copier::within();
    let copy = copier.inst(b.func, for_loop);
    let mut pruner = Pruner { slice, points, copier, visit, zeros: Substitution::default() };
    pruner.holder(b, for_loop, copy, iterations);
    let body = b.func[copy].regions[0];
    pruner.zeros.apply(b.func, body);
    b.insts.push(copy);
}

struct Pruner<'a> {
    slice: &'a Slice,
    points: &'a [Point],
    copier: Copier<'a>,
    visit: &'a mut dyn FnMut(&mut Builder, usize, &Copier),
    /// For the results of what is left out. They reach only merges that nothing needs.
    zeros: Substitution,
}

impl Pruner<'_> {
    fn holder(&mut self, b: &mut Builder, original: InstId, copy: InstId, iterations: Iterations) {
        if let Some(tag) = b.func[copy].op.loop_tag_mut() {
            *tag = LoopTag { iterations, ..LoopTag::default() };
        }
        for (old, new) in b.func[original].regions.clone().into_iter().zip(b.func[copy].regions.clone()) {
            self.region(b, old, new);
        }
    }

    fn region(&mut self, b: &mut Builder, old: RegionId, new: RegionId) {
        let outer = std::mem::take(&mut b.insts);
        let pairs = b.func[old].insts.clone().into_iter().zip(b.func[new].insts.clone());
        for (position, pair) in pairs.map(Some).chain([None]).enumerate() {
            let here = self
                .points
                .iter()
                .enumerate()
                .filter(|(_, point)| **point == Point { region: old, position });
            here.for_each(|(number, _)| (self.visit)(b, number, &self.copier));
            let Some((original, copy)) = pair else { break };
            if self.slice.contains(original) {
                self.holder(b, original, copy, Iterations::Unknown);
                b.insts.push(copy);
                continue;
            }
            for result in b.func[copy].results.clone() {
                self.zeros.insert(result, b.func.constant(b.func.ty(result), 0));
            }
        }
        b.func[new].insts = std::mem::replace(&mut b.insts, outer);
    }
}
