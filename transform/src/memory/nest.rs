//! Visits the loops of a function, knowing what can be read ahead of each.

use asterix_analysis::memory::MemoryView;
use asterix_ir::{Function, InstId, Op, RegionId};

use super::readable::Readable;
use super::traffic::Access;

/// New code on either side of a loop.
#[derive(Default)]
pub(super) struct Around {
    pub before: Vec<InstId>,
    pub after: Vec<InstId>,
}

pub(super) trait LoopPass {
    const OUTERMOST_FIRST: bool;

    /// `earlier` is what precedes the loop in its region.
    fn visit(
        &mut self,
        func: &mut Function,
        id: InstId,
        earlier: &[InstId],
        readable: &mut Readable,
    ) -> Around;
}

pub(super) fn visit_loops(func: &mut Function, view: &MemoryView, pass: &mut impl LoopPass) {
    if !func.returns_twice {
        let mut readable = Readable::at_entry(func, view);
        visit_region(func, view, func.body, &mut readable, pass);
    }
}

fn visit_region<P: LoopPass>(
    func: &mut Function,
    view: &MemoryView,
    region: RegionId,
    readable: &mut Readable,
    pass: &mut P,
) {
    let mark = readable.mark();
    let mut insts = Vec::new();
    for inst in func[region].insts.clone() {
        let regions = func[inst].regions.clone();
        if !matches!(func[inst].op, Op::If | Op::Switch(_) | Op::Block) {
            // What one round frees is gone at the start of the next.
            regions.iter().for_each(|&inner| func.walk(inner, &mut |call| readable.pass(func, view, call)));
        }
        let is_loop = matches!(func[inst].op, Op::Loop(_) | Op::For { .. });
        let mut around = Around::default();
        if is_loop && P::OUTERMOST_FIRST {
            around = pass.visit(func, inst, &insts, readable);
        }
        regions.into_iter().for_each(|inner| visit_region(func, view, inner, readable, pass));
        if is_loop && !P::OUTERMOST_FIRST {
            around = pass.visit(func, inst, &insts, readable);
        }
        for inst in around.before.into_iter().chain([inst]).chain(around.after) {
            match Access::of(func, view, inst) {
                Some(access) => readable.record(&access, &[]),
                None => readable.pass(func, view, inst),
            }
            insts.push(inst);
        }
    }
    func[region].insts = insts;
    readable.rewind(mark);
}
