//! Presents each form of repetition to the unroller as a body that runs one iteration.

use std::collections::BTreeMap;

use asterix_ir::{Cmp, InstId, Op, RegionId, Type, Value};

use super::branches::{Goal, Mark, Path};
use super::guards::{Guard, Reach};
use super::memory::Object;
use super::value::{Known, Operand};
use super::{Flattener, Frame, Operands, Place};
use crate::Assumed;

/// Variables that take values from one iteration to the next.
struct Carriers {
    place: Place,
    cells: Vec<(Operand, Type)>,
}

impl<'m> Flattener<'m> {
    pub(super) fn any_loop(&mut self, frame: &mut Frame<'m>, id: InstId) -> Option<Operands> {
        let (inst, place, mark) = (&frame.func[id], frame.place(id), self.mark());
        if self.guards.is_dead() {
            return Some(Operands::new());
        }
        let args = self.operands(frame, &inst.args);
        let assumed = match inst.op {
            Op::For { step, .. } => self.counted_loop(frame, id, &args, step),
            Op::Prune { .. } => return self.prune(frame, id, &args),
            Op::Tiles(_) => return self.tiles(frame, id, &args),
            Op::Graph => self.graph(frame, id),
            _ => self.plain_loop(frame, id, &args),
        };
        let mut paths = self.arrivals(mark, Goal::Break(id));
        if assumed && paths.is_empty() && self.jumps.len() == mark.jumps {
            paths.push(self.path(Operands::new()));
        }
        self.converge(place, mark, paths)
    }

    fn plain_loop(&mut self, frame: &mut Frame<'m>, id: InstId, initial: &[Operand]) -> bool {
        let (region, place) = (frame.func[id].regions[0], frame.place(id));
        let params = &frame.func[region].params;
        let carriers = self.carriers(frame, place, params, initial);
        let assumed = self.unroll(frame, place.span, &mut |this, frame| {
            frame.bind(params, &this.fetch(&carriers));
            let next = this.region(frame, region).filter(|_| !this.guards.is_dead());
            next.map(|next| this.carry(&carriers, &next)).is_some()
        });
        self.retire(carriers);
        assumed
    }

    fn counted_loop(&mut self, frame: &mut Frame<'m>, id: InstId, args: &[Operand], step: u32) -> bool {
        let (region, place, end) = (frame.func[id].regions[0], frame.place(id), args[1].known);
        let params = &frame.func[region].params;
        let carriers = self.carriers(frame, place, params, &[&args[..1], &args[2..]].concat());
        let assumed = self.unroll(frame, place.span, &mut |this, frame| {
            let values = this.fetch(&carriers);
            let index = values[0];
            this.observed.compare(place.site, Cmp::SLt, (Type::I64, index.known), (Type::I64, end), true);
            let goes_on =
                index.known.position(Type::I64).zip(end.position(Type::I64)).map(|(index, end)| index < end);
            if goes_on != Some(true) {
                this.jump(Goal::Break(id), values[1..].into());
            }
            frame.bind(params, &values);
            let next = (goes_on != Some(false)).then(|| this.region(frame, region)).flatten();
            let Some(mut next) = next.filter(|_| !this.guards.is_dead()) else { return false };
            next.insert(0, Operand { known: index.known.moved(Type::I64, Some(step.into())), ..index });
            this.carry(&carriers, &next);
            true
        });
        self.retire(carriers);
        assumed
    }

    /// A parallel loop, as a single piece.
    fn prune(&mut self, frame: &mut Frame<'m>, id: InstId, args: &[Operand]) -> Option<Operands> {
        let (piece, combine) = (frame.func[id].regions[0], frame.func[id].regions[1]);
        frame.bind(&frame.func[piece].params, args);
        let partial = self.region(frame, piece)?;
        frame.bind(&frame.func[combine].params, &[&args[3..], &partial].concat());
        self.region(frame, combine)
    }

    /// One tile stands for all.
    fn tiles(&mut self, frame: &mut Frame<'m>, id: InstId, args: &[Operand]) -> Option<Operands> {
        let inst = &frame.func[id];
        self.assume(inst.span, Assumed::Trips(1));
        frame.bind(&frame.func[inst.regions[0]].params, args);
        self.region(frame, inst.regions[0])
    }

    /// A function whose tail calls start its next iteration.
    pub(super) fn tail_loop(&mut self, frame: &mut Frame<'m>, args: &[Operand]) {
        let func = frame.func;
        if self.guards.is_dead() {
            return self.jump(Goal::Return, Operands::new());
        }
        let place = Place { site: frame.path, span: func.span }.part(u32::MAX / 4);
        let (params, mark) = (&func[func.body].params, self.mark());
        let carriers = self.carriers(frame, place, params, args);
        let assumed = self.unroll(frame, func.span, &mut |this, frame| {
            let mark = this.mark();
            frame.bind(params, &this.fetch(&carriers));
            this.region(frame, func.body);
            this.unwind(mark);
            let calls = this.arrivals(mark, Goal::Restart);
            let goes_on = calls.iter().any(|call| call.live);
            this.join(place, calls).filter(|_| goes_on).map(|next| this.carry(&carriers, &next)).is_some()
        });
        self.retire(carriers);
        if assumed && self.jumps.len() == mark.jumps {
            self.jump(Goal::Return, Operands::new());
        }
    }

    /// Takes the regions in order, each once if a jump leads to it. A jump backwards starts an iteration.
    fn graph(&mut self, frame: &mut Frame<'m>, id: InstId) -> bool {
        let (inst, mark) = (&frame.func[id], self.mark());
        self.assume(inst.span, Assumed::Gotos);
        let order: BTreeMap<RegionId, usize> = inst.regions.iter().copied().zip(0..).collect();
        self.steps += order.len() as u64;
        let mut waiting = BTreeMap::from([(0, vec![self.path(Operands::new())])]);
        if !self.sweep(frame, id, &order, &mut waiting) {
            return false;
        }
        self.jumps.truncate(mark.jumps);
        let start = waiting.keys().next().and_then(|&head| frame.func[inst.regions[head]].insts.first());
        let span = start.map_or(inst.span, |&first| frame.func[first].span);
        self.unroll(frame, span, &mut |this, frame| this.sweep(frame, id, &order, &mut waiting))
    }

    /// Returns whether jumps backwards are waiting.
    fn sweep(
        &mut self,
        frame: &mut Frame<'m>,
        id: InstId,
        order: &BTreeMap<RegionId, usize>,
        waiting: &mut BTreeMap<usize, Vec<Path>>,
    ) -> bool {
        let (inst, start) = (&frame.func[id], self.mark());
        let mut position = 0;
        while let Some(next) = waiting.range(position..).next().map(|(&next, _)| next) {
            let paths = waiting.remove(&next).unwrap_or_default();
            let (region, mark) = (inst.regions[next], self.mark());
            let may_have_left = self.jumps[start.jumps..].iter().any(|jump| jump.path.live && !jump.leaves);
            let rejoins = waiting.range(next..).next().is_some();
            if rejoins || may_have_left {
                let (id, condition) = (self.guards.fresh(), paths.iter().find_map(|path| path.condition));
                self.guards.stack.push(Guard { id, reach: Reach::Maybe, condition });
            }
            let values = self.join(frame.place(id).part(next as u32), paths).unwrap_or_default();
            frame.bind(&frame.func[region].params, &values);
            if let Some(results) = self.region(frame, region) {
                self.jump(Goal::Break(id), results);
            }
            self.unwind(mark);
            let target =
                |goal: Goal| if let Goal::Goto(region) = goal { order.get(&region).copied() } else { None };
            for mut jump in self.jumps.extract_if(mark.jumps.., |jump| target(jump.goal).is_some()) {
                let to = target(jump.goal).unwrap_or_default();
                if to <= next {
                    jump.path.condition = None;
                    jump.path.values.iter_mut().for_each(|value| value.node = None);
                }
                if jump.path.live {
                    waiting.entry(to).or_default().push(jump.path);
                }
            }
            position = next + 1;
        }
        !waiting.is_empty()
    }

    fn carriers(
        &mut self,
        frame: &Frame<'m>,
        place: Place,
        params: &[Value],
        initial: &[Operand],
    ) -> Carriers {
        let cells = (0..).zip(params).map(|(position, &param)| {
            let ty = frame.func.ty(param);
            let cell = self.allocate(place.part(0).part(position), Object::of_size(Some(ty.size())), 0);
            (Operand::of(cell.known), ty)
        });
        let carriers = Carriers { place, cells: cells.collect() };
        self.carry(&Carriers { place: place.part(1), cells: carriers.cells.clone() }, initial);
        carriers
    }

    fn carry(&mut self, carriers: &Carriers, values: &[Operand]) {
        for (position, (&(cell, ty), &value)) in (0..).zip(carriers.cells.iter().zip(values)) {
            let node = self.store(carriers.place.part(2).part(position), cell, value, ty, None);
            self.list(node, || format!("cmov carried value {position}"));
        }
    }

    fn fetch(&mut self, carriers: &Carriers) -> Operands {
        let cells = (0..).zip(&carriers.cells);
        cells
            .map(|(position, &(cell, ty))| self.load(carriers.place.part(3).part(position), cell, ty, None))
            .collect()
    }

    fn retire(&mut self, carriers: Carriers) {
        for (cell, _) in carriers.cells {
            if let Known::Address(cell) = cell.known {
                self.release(cell);
            }
        }
    }

    fn unwind(&mut self, mark: Mark) {
        self.guards.stack.truncate(mark.guards);
    }
}
