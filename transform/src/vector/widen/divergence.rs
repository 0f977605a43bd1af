//! Control flow in which the lanes part ways.
//!
//! Lanes that break early leave their results among the departures and become inactive. A loop's carried values
//! therefore need no blending: they run on, as rubbish, in the lanes that have left.

use asterix_ir::{BinOp, Copier, Exit, InstId, Op, RegionId, Target, Type, UnOp, Value};

use super::control::{Frame, Waiting};
use super::{Wide, Widener};

/// An arm of more instructions than this is skipped when no lane takes it.
const MAX_UNGUARDED_INSTS: usize = 12;

impl Widener<'_, '_> {
    /// An `If` whose condition differs between lanes.
    pub(super) fn divergent_if(&mut self, id: InstId) {
        let source = self.source;
        let (inst, entry) = (&source[id], self.active);
        let holds = self.mask(inst.args[0], self.mask_type);
        let masks = [holds, self.invert(holds)].map(|mask| self.among_active(mask));
        let yields = [0, 1].map(|arm| source[inst.regions[arm]].exit.target == Target::Yield);
        let leaks = self.kernel.shapes.leaks(id);
        if leaks && yields[0] != yields[1] {
            let (leaving, staying) = if yields[0] { (1, 0) } else { (0, 1) };
            self.exit_arm(id, inst.regions[leaving], masks[leaving]);
            let results = self.run_inline(inst.regions[staying]);
            return self.bind(&inst.results, results);
        }
        let [then, otherwise] = [0, 1].map(|arm| self.arm(id, inst.regions[arm], masks[arm]));
        self.active = entry;
        for ((&result, a), b) in inst.results.iter().zip(then).zip(otherwise) {
            let blended = self.blend(holds, source.ty(result), &a, &b);
            self.values.insert(result, blended);
        }
        if leaks {
            self.drop_departed(entry);
            self.leave_if_none_active();
        }
    }

    /// Emits a [recovery](crate::vector::recovery).
    pub(super) fn recover(&mut self, id: InstId) {
        let source = self.source;
        let inst = &source[id];
        let mask = self.mask(inst.args[0], self.mask_type);
        let mask = self.among_active(mask);
        let any = self.any(mask);
        let frame = self.open(id, Op::If, Waiting::None);
        let by_lane = self.region(&[], |w, _| {
            let copies: Vec<InstId> = (0..w.lanes).map(|lane| w.copy_for_lane(id, mask, lane)).collect();
            let lanes = |at| Wide::Lanes(copies.iter().map(|&copy| w.b.func[copy].results[at]).collect());
            let results = (0..inst.results.len()).map(lanes).collect();
            Exit::yields(&w.outgoing(&frame, results))
        });
        let usual = self.region(&[], |w, _| w.run_to_end(inst.regions[1], &frame));
        let results = self.close(&[any], &[by_lane, usual]);
        self.bind(&inst.results, results);
    }

    /// A scalar copy of an `If`, whose condition is one lane of the mask.
    fn copy_for_lane(&mut self, id: InstId, mask: Value, lane: u8) -> InstId {
        let source = self.source;
        let mut copier = Copier::out_of(source);
        for captured in source[id].regions.iter().flat_map(|&arm| source.captures(arm)) {
            copier.bind(&[captured], &[self.lane(captured, lane)]);
        }
        let condition = self.is_set(mask, lane);
        let copy = copier.inst(self.b.func, id);
        self.b.func[copy].args[0] = condition;
        self.b.insts.push(copy);
        copy
    }

    /// Runs an arm of the `If` in the lanes of `mask`, which may be empty.
    fn arm(&mut self, id: InstId, region: RegionId, mask: Value) -> Vec<Wide> {
        if self.is_cheap_and_harmless(region) {
            self.active = Some(mask);
            return self.run_inline(region);
        }
        self.if_any(id, mask, |w| w.run_masked(id, region, mask))
    }

    /// Runs an arm from which no lane comes back. All the work is behind one test, as a loop seldom needs it.
    fn exit_arm(&mut self, id: InstId, region: RegionId, mask: Value) {
        let entry = self.active;
        self.if_any(id, mask, |w| {
            let results = w.run_masked(id, region, mask);
            w.drop_departed(entry);
            w.leave_if_none_active();
            results
        });
        self.drop_departed(entry);
    }

    fn if_any(&mut self, id: InstId, mask: Value, run: impl FnOnce(&mut Self) -> Vec<Wide>) -> Vec<Wide> {
        let any = self.any(mask);
        let frame = self.open(id, Op::If, Waiting::None);
        let taken = self.region(&[], |w, _| {
            let results = run(w);
            Exit::yields(&w.outgoing(&frame, results))
        });
        let skipped = self.region(&[], |w, _| {
            let blanks = w.blanks(&frame.results);
            Exit::yields(&w.outgoing(&frame, blanks))
        });
        self.close(&[any], &[taken, skipped])
    }

    /// Runs an arm in a block of its own, which is left as soon as all of its lanes have departed.
    fn run_masked(&mut self, id: InstId, region: RegionId, mask: Value) -> Vec<Wide> {
        let frame = self.open(id, Op::Block, Waiting::OtherArm);
        let body = self.region(&[], |w, _| {
            w.active = Some(mask);
            w.run_to_end(region, &frame)
        });
        self.close(&[], &[body])
    }

    fn run_inline(&mut self, region: RegionId) -> Vec<Wide> {
        self.insts(region);
        self.get_all(&self.source[region].exit.args)
    }

    fn is_cheap_and_harmless(&self, region: RegionId) -> bool {
        let source = self.source;
        let is_slow =
            |inst: InstId| matches!(source[inst].op, Op::Binary(BinOp::FDiv, _) | Op::Unary(UnOp::Sqrt));
        source[region].exit.target == Target::Yield
            && source[region].insts.len() <= MAX_UNGUARDED_INSTS
            && source[region].insts.iter().all(|&inst| source.can_speculate(inst) && !is_slow(inst))
    }

    /// Has all active lanes leave a divergent frame with these results.
    pub(super) fn depart(&mut self, frame: &Frame, results: &[Value]) -> Exit {
        for (at, &result) in (frame.outer + 1..).zip(results) {
            let (new, (ty, old)) = (self.get(result), self.departures[at].clone());
            self.departures[at].1 = match self.active {
                Some(active) => self.blend(active, ty, &new, &old),
                None => new,
            };
        }
        let remaining = match self.active {
            Some(active) => {
                let (before, others) = (self.remaining(frame.outer), self.invert(active));
                self.b.binary(BinOp::And, before, others)
            }
            None => self.splat_bits(self.mask_type.lane(), 0),
        };
        self.departures[frame.outer].1 = Wide::Vector(remaining);
        self.resume_waiting()
    }

    /// With no lane active, goes to the nearest place where some may be waiting.
    fn resume_waiting(&mut self) -> Exit {
        let nearest = self.frames.iter().rfind(|frame| frame.waiting != Waiting::None);
        let frame = nearest.expect("lanes depart only from a divergent frame").clone();
        let results = match frame.waiting {
            Waiting::Departed => {
                let own = &self.departures[frame.outer + 1..][..frame.results.len()];
                own.iter().map(|(_, wide)| wide.clone()).collect()
            }
            _ => self.blanks(&frame.results),
        };
        Exit::new(Target::Break(frame.inst), &self.outgoing(&frame, results))
    }

    /// Makes active those lanes of `entry` that have not left any open frame.
    pub(super) fn drop_departed(&mut self, entry: Option<Value>) {
        self.active = entry;
        let frames = self.frames.iter().filter(|frame| frame.waiting == Waiting::Departed);
        for at in frames.map(|frame| frame.outer).collect::<Vec<_>>() {
            let remaining = self.remaining(at);
            self.active = Some(self.among_active(remaining));
        }
    }

    fn remaining(&mut self, at: usize) -> Value {
        let wide = self.departures[at].1.clone();
        self.plain_vector_of(&wide, Type::BOOL)
    }

    pub(super) fn leave_if_none_active(&mut self) {
        let Some(active) = self.active else { return };
        let any = self.any(active);
        let go_on = self.region(&[], |_, _| Exit::yields(&[]));
        let leave = self.region(&[], |w, _| w.resume_waiting());
        self.b.nest(Op::If, &[any], &[go_on, leave], &[]);
    }
}
