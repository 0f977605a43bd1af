//! Code that waits to be put into a function, so that each part of the instrumenting sees only the program's own.

use asterix_ir::{Builder, Function, InstId, RegionId};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Point {
    Start(RegionId),
    Before(InstId),
    After(InstId),
    End(RegionId),
}

#[derive(Default)]
pub(super) struct Edits(FxHashMap<Point, Vec<InstId>>);

impl Edits {
    /// What is added at one point runs in the order of adding.
    pub fn add<T>(&mut self, func: &mut Function, point: Point, emit: impl FnOnce(&mut Builder) -> T) -> T {
        let span = match point {
            Point::Before(inst) | Point::After(inst) => func[inst].span,
            Point::Start(_) | Point::End(_) => func.span,
        };
        let mut b = Builder::new(func, span);
        let result = emit(&mut b);
        self.0.entry(point).or_default().extend(b.finish());
        result
    }

    pub fn apply(mut self, func: &mut Function) {
        let mut take = |point| self.0.remove(&point).unwrap_or_default();
        for region in func.regions_in(func.body) {
            let mut insts = take(Point::Start(region));
            for &inst in &func[region].insts {
                insts.extend([take(Point::Before(inst)), vec![inst], take(Point::After(inst))].concat());
            }
            insts.extend(take(Point::End(region)));
            func[region].insts = insts;
        }
    }
}
