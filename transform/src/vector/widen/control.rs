//! Branches, blocks and loops. They keep their structure, and take the departures along where those change.

use asterix_ir::{Exit, InstId, Op, RegionId, Target, Type, Value};

use super::values::Slot;
use super::{Wide, Widener};
use crate::vector::recovery::is_recovery;
use crate::vector::shape::Shape;

/// An emitted instruction whose regions are being filled.
#[derive(Clone)]
pub struct Frame {
    /// The instruction of the source.
    pub source: InstId,
    pub inst: InstId,
    pub results: Vec<Slot>,
    /// How many departures belong to the frames further out.
    pub outer: usize,
    /// Whether those may change inside, and so follow the results.
    pub leaks: bool,
    pub waiting: Waiting,
}

/// Which inactive lanes resume at the end of a frame.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Waiting {
    None,
    /// Those that broke from it, whose results are among the departures.
    Departed,
    /// Those that take the other arm of an `If`.
    OtherArm,
}

impl Widener<'_, '_> {
    /// Emits an instruction that holds regions.
    pub(super) fn holder(&mut self, id: InstId) {
        let (inst, shapes) = (&self.source[id], &self.kernel.shapes);
        let entry = self.active;
        let results = match inst.op {
            Op::If if is_recovery(self.source, id) => return self.recover(id),
            Op::If if shapes.diverges(id) => return self.divergent_if(id),
            Op::Loop(_) | Op::For { .. } => self.repeat(id),
            _ => self.choose(id),
        };
        self.bind(&inst.results, results);
        if shapes.leaks(id) {
            self.drop_departed(entry);
            if shapes.diverges(id) {
                self.leave_if_none_active();
            }
        }
    }

    /// A `Block`, or an `If` or `Switch` on a uniform value.
    fn choose(&mut self, id: InstId) -> Vec<Wide> {
        let inst = &self.source[id];
        let args: Vec<Value> = inst.args.iter().map(|&arg| self.lane(arg, 0)).collect();
        let frame = self.open(id, inst.op.clone(), self.waiting_at(id));
        let regions =
            inst.regions.iter().map(|&region| self.region(&[], |w, _| w.run_to_end(region, &frame)));
        let regions: Vec<RegionId> = regions.collect();
        self.close(&args, &regions)
    }

    /// Emits a region whose yield gives the results of the frame.
    pub(super) fn run_to_end(&mut self, region: RegionId, frame: &Frame) -> Exit {
        self.insts(region);
        let exit = &self.source[region].exit;
        match exit.target {
            Target::Yield if frame.waiting == Waiting::Departed => self.depart(frame, &exit.args),
            Target::Yield => {
                let results = self.get_all(&exit.args);
                Exit::yields(&self.outgoing(frame, results))
            }
            _ => self.leave(exit),
        }
    }

    /// A `Loop`, or a `For` with uniform bounds.
    fn repeat(&mut self, id: InstId) -> Vec<Wide> {
        let inst = &self.source[id];
        let body = &self.source[inst.regions[0]];
        let counters = usize::from(matches!(inst.op, Op::For { .. }));
        let (bounds, initial) = inst.args.split_at(2 * counters);
        let mut op = inst.op.clone();
        op.loop_tag_mut().into_iter().for_each(|tag| tag.lanes = None);
        let frame = self.open(id, op, self.waiting_at(id));
        // The departures from here on may change from one iteration to the next.
        let changing = if frame.leaks { 0 } else { frame.outer };
        let own = self.slots(&body.params[counters..]);
        let slots = [own.clone(), self.departure_slots(changing)].concat();
        let carry = |w: &mut Self, values: &[Value]| {
            let mut wides = w.get_all(values);
            wides.extend(w.departures[changing..].iter().map(|(_, wide)| wide.clone()));
            w.parts_of(&slots, &wides)
        };
        let mut args: Vec<Value> = bounds.iter().map(|&bound| self.lane(bound, 0)).collect();
        args.extend(carry(self, initial));
        let types = [vec![Type::I64; counters], self.part_types(&slots)].concat();
        let region = self.region(&types, |w, params| {
            let mut wides: Vec<Wide> = params[..counters].iter().map(|&index| Wide::Uniform(index)).collect();
            wides.extend(w.assemble(&slots, &params[counters..]));
            w.set_departures(changing, wides.split_off(body.params.len()));
            w.bind(&body.params, wides);
            if slots.len() > own.len() {
                w.drop_departed(w.active);
            }
            w.insts(inst.regions[0]);
            match body.exit.target {
                Target::Yield => Exit::yields(&carry(w, &body.exit.args)),
                _ => w.leave(&body.exit),
            }
        });
        self.close(&args, &[region])
    }

    /// Sends all active lanes through an exit other than a yield.
    pub(super) fn leave(&mut self, exit: &Exit) -> Exit {
        let is_target = |frame: &&Frame| exit.target == Target::Break(frame.source);
        let Some(frame) = self.frames.iter().find(is_target).cloned() else { return Exit::unreachable() };
        if frame.waiting == Waiting::Departed {
            return self.depart(&frame, &exit.args);
        }
        let results = self.get_all(&exit.args);
        Exit::new(Target::Break(frame.inst), &self.outgoing(&frame, results))
    }

    fn waiting_at(&self, id: InstId) -> Waiting {
        if self.kernel.shapes.diverges(id) { Waiting::Departed } else { Waiting::None }
    }

    /// Starts an instruction that gives the results of `source`.
    pub(super) fn open(&mut self, source: InstId, op: Op, waiting: Waiting) -> Frame {
        let results = self.slots(&self.source[source].results);
        let leaks = self.kernel.shapes.leaks(source);
        let outer = self.departures.len();
        let slots = [results.clone(), self.departure_slots(if leaks { 0 } else { outer })].concat();
        let types = self.part_types(&slots);
        let inst = self.b.func.add_inst(op, &[], &types, self.source[source].span);
        if waiting == Waiting::Departed {
            let everyone = self.splat_bits(self.mask_type.lane(), u128::MAX);
            let blanks = self.blanks(&results);
            self.departures.push((Type::BOOL, Wide::Vector(everyone)));
            self.departures.extend(results.iter().map(|&(ty, _)| ty).zip(blanks));
        }
        let frame = Frame { source, inst, results, outer, leaks, waiting };
        self.frames.push(frame.clone());
        frame
    }

    /// Finishes the innermost frame, and gives its results.
    pub(super) fn close(&mut self, args: &[Value], regions: &[RegionId]) -> Vec<Wide> {
        let frame = self.frames.pop().expect("a frame is open");
        self.departures.truncate(frame.outer);
        self.b.func[frame.inst].args = args.into();
        self.b.func[frame.inst].regions = regions.into();
        self.b.insts.push(frame.inst);
        let parts = self.b.func[frame.inst].results.clone();
        let mut results = self.assemble(&self.outgoing_slots(&frame), &parts);
        self.set_departures(0, results.split_off(frame.results.len()));
        results
    }

    /// The values with which to reach the end of a frame.
    pub(super) fn outgoing(&mut self, frame: &Frame, mut results: Vec<Wide>) -> Vec<Value> {
        if frame.leaks {
            results.extend(self.departures[..frame.outer].iter().map(|(_, wide)| wide.clone()));
        }
        self.parts_of(&self.outgoing_slots(frame), &results)
    }

    fn outgoing_slots(&self, frame: &Frame) -> Vec<Slot> {
        let departures = if frame.leaks { frame.outer } else { 0 };
        [&frame.results[..], &self.departure_slots(0)[..departures]].concat()
    }

    fn departure_slots(&self, from: usize) -> Vec<Slot> {
        self.departures[from..].iter().map(|&(ty, _)| (ty, Shape::Varying)).collect()
    }

    fn set_departures(&mut self, from: usize, wides: Vec<Wide>) {
        for ((_, old), new) in self.departures[from..].iter_mut().zip(wides) {
            *old = new;
        }
    }
}
