//! Calls, regions, and the instructions that hold them.

use cranelift_entity::SecondaryMap;
use smallvec::smallvec;

use super::memory::Storage;
use super::{Fault, Lanes, Machine, PieceOrder, Stop};
use crate::{Def, Function, InstId, Op, Param, RegionId, Target, Type, Value};

/// How many regions may be open, over all calls.
pub const MAX_DEPTH: usize = 20_000;

pub struct Frame<'m> {
    pub func: &'m Function,
    values: SecondaryMap<Value, Lanes>,
    /// Objects that die with their regions, oldest first.
    pub locals: Vec<u64>,
    /// Objects that die at the return.
    pub allocas: Vec<u64>,
    /// The arguments after the named ones.
    pub unnamed: Vec<u128>,
}

/// Control on its way out of a region.
struct Leaving {
    target: Target,
    values: Vec<Lanes>,
}

fn yielded(values: Vec<Lanes>) -> Leaving {
    Leaving { target: Target::Yield, values }
}

fn index(number: i64) -> Lanes {
    smallvec![u128::from(number as u64)]
}

impl Frame<'_> {
    fn bind(&mut self, names: &[Value], values: Vec<Lanes>) {
        for (&name, value) in names.iter().zip(values) {
            self.values[name] = value;
        }
    }
}

impl<'m> Machine<'m> {
    pub fn call(&mut self, address: u64, args: &[Lanes]) -> Result<Vec<Lanes>, Stop> {
        let Some(Storage::Symbol(symbol)) = self.memory.storage(address) else {
            return Err(Fault::BadCall.into());
        };
        let Some(func) = self.module.functions.get(&symbol) else {
            let args: Vec<u128> = args.iter().map(|arg| arg[0]).collect();
            return Ok(vec![smallvec![self.call_library(&self.module.symbols[symbol].name, &args)?]]);
        };
        let (named, unnamed) = args.split_at_checked(func.signature.params.len()).ok_or(Fault::BadCall)?;
        let unnamed = unnamed.iter().map(|arg| arg[0]).collect();
        let mut frame = Frame { func, values: SecondaryMap::new(), locals: vec![], allocas: vec![], unnamed };
        let mut params = Vec::new();
        for (param, arg) in func.signature.params.iter().zip(named) {
            let mut bits = param.ty().truncate(arg[0]);
            if let Param::Record(layout) = param {
                let copy = self.memory.allocate(layout.size, Storage::Stack)?;
                self.memory.copy(copy, bits as u64, layout.size)?;
                frame.allocas.push(copy);
                bits = copy.into();
            }
            params.push(smallvec![bits]);
        }
        let leaving = self.region(&mut frame, func.body, params)?;
        self.release(frame.allocas)?;
        Ok(leaving.values)
    }

    fn release(&mut self, objects: Vec<u64>) -> Result<(), Fault> {
        objects.into_iter().try_for_each(|object| self.memory.release(object, Storage::Stack).map(drop))
    }

    fn region(&mut self, frame: &mut Frame<'m>, id: RegionId, params: Vec<Lanes>) -> Result<Leaving, Stop> {
        let region = &frame.func[id];
        self.steps += region.insts.len() as u64 + 1;
        self.depth += 1;
        if self.steps > self.options.max_steps {
            return Err(Fault::StepLimit.into());
        } else if self.depth > MAX_DEPTH {
            return Err(Fault::StackLimit.into());
        }
        frame.bind(&region.params, params);
        let outer_locals = frame.locals.len();
        let leaving = self.contents(frame, id)?;
        self.release(frame.locals.split_off(outer_locals))?;
        self.depth -= 1;
        Ok(leaving)
    }

    fn contents(&mut self, frame: &mut Frame<'m>, id: RegionId) -> Result<Leaving, Stop> {
        let func = frame.func;
        for &inst in &func[id].insts {
            let leaving = self.inst(frame, inst)?;
            if leaving.target != Target::Yield && leaving.target != Target::Break(inst) {
                return Ok(leaving);
            }
            frame.bind(&func[inst].results, leaving.values);
        }
        match &func[id].exit {
            exit if exit.target == Target::Unreachable => Err(Fault::Unreachable.into()),
            exit => Ok(Leaving { target: exit.target, values: self.read(frame, &exit.args) }),
        }
    }

    fn read(&self, frame: &Frame, values: &[Value]) -> Vec<Lanes> {
        let read = |&value: &Value| match frame.func.def(value) {
            Def::Const(bits) => smallvec![bits],
            Def::Symbol(symbol) => smallvec![self.addresses[symbol].into()],
            Def::Param(_) | Def::Result(_) => frame.values[value].clone(),
        };
        values.iter().map(read).collect()
    }

    fn inst(&mut self, frame: &mut Frame<'m>, id: InstId) -> Result<Leaving, Stop> {
        let inst = &frame.func[id];
        let (args, regions) = (self.read(frame, &inst.args), &inst.regions[..]);
        match &inst.op {
            Op::If => self.region(frame, regions[usize::from(args[0][0] == 0)], vec![]),
            Op::Switch(cases) => {
                let case =
                    cases.iter().find(|case| (case.low.into()..=case.high.into()).contains(&args[0][0]));
                self.region(frame, regions[case.map_or(0, |case| case.region as usize)], vec![])
            }
            Op::Block | Op::Graph => self.graph(frame, regions),
            Op::Loop(_) => self.repeat(frame, regions[0], args),
            Op::For { step, .. } => self.count(frame, regions[0], *step, &args),
            Op::Prune { granule, .. } => self.prune(frame, regions, *granule, &args).map(yielded),
            Op::Tiles(_) => self.tiles(frame, regions[0], [0, 1].map(|at| args[at][0] as i64)),
            Op::Call(signature) => {
                let results = self.call(args[0][0] as u64, &args[1..])?;
                Ok(yielded(as_declared(&results, &signature.results)?))
            }
            _ => Ok(yielded(self.execute(frame, inst, &args)?.into_iter().collect())),
        }
    }

    fn graph(&mut self, frame: &mut Frame<'m>, regions: &[RegionId]) -> Result<Leaving, Stop> {
        let mut leaving = self.region(frame, regions[0], vec![])?;
        while let Target::Goto(next) = leaving.target
            && regions.contains(&next)
        {
            leaving = self.region(frame, next, leaving.values)?;
        }
        Ok(leaving)
    }

    fn repeat(
        &mut self,
        frame: &mut Frame<'m>,
        body: RegionId,
        initial: Vec<Lanes>,
    ) -> Result<Leaving, Stop> {
        let mut leaving = yielded(initial);
        while leaving.target == Target::Yield {
            leaving = self.region(frame, body, leaving.values)?;
        }
        Ok(leaving)
    }

    fn count(
        &mut self,
        frame: &mut Frame<'m>,
        body: RegionId,
        step: u32,
        args: &[Lanes],
    ) -> Result<Leaving, Stop> {
        let mut leaving = yielded(args[2..].to_vec());
        for number in (args[0][0] as i64..args[1][0] as i64).step_by(step as usize) {
            leaving.values.insert(0, index(number));
            leaving = self.region(frame, body, leaving.values)?;
            if leaving.target != Target::Yield {
                break;
            }
        }
        Ok(leaving)
    }

    /// Row by row, or else column by column.
    fn tiles(
        &mut self,
        frame: &mut Frame<'m>,
        tile: RegionId,
        [rows, columns]: [i64; 2],
    ) -> Result<Leaving, Stop> {
        for turn in 0..rows.saturating_mul(columns) {
            let by_columns = self.options.pieces == PieceOrder::Backward;
            let place =
                if by_columns { [turn % rows, turn / rows] } else { [turn / columns, turn % columns] };
            self.region(frame, tile, place.map(index).into())?;
        }
        Ok(yielded(Vec::new()))
    }

    fn prune(
        &mut self,
        frame: &mut Frame<'m>,
        regions: &[RegionId],
        granule: u32,
        args: &[Lanes],
    ) -> Result<Vec<Lanes>, Stop> {
        let (start, end) = (args[0][0] as i64, args[1][0] as i64);
        if start >= end {
            return Err(Fault::Unreachable.into());
        }
        let order = self.options.pieces;
        let length = if order == PieceOrder::Whole { end.abs_diff(start) } else { granule.into() };
        let count = end.abs_diff(start).div_ceil(length);
        let mut partials = Vec::new();
        for turn in 0..count {
            let piece = if order == PieceOrder::Backward { count - 1 - turn } else { turn };
            let low = start.wrapping_add_unsigned(piece * length);
            let bounds = vec![index(low), index(low.saturating_add_unsigned(length).min(end))];
            partials.push(self.region(frame, regions[0], bounds)?.values);
        }
        if order == PieceOrder::Backward {
            partials.reverse();
        }
        partials.into_iter().try_fold(args[3..].to_vec(), |accumulated, partial| {
            Ok(self.region(frame, regions[1], [accumulated, partial].concat())?.values)
        })
    }
}

/// A caller may see a function through another prototype than its definition's.
fn as_declared(results: &[Lanes], types: &[Type]) -> Result<Vec<Lanes>, Fault> {
    let results = results.get(..types.len()).ok_or(Fault::BadCall)?;
    Ok(results.iter().zip(types).map(|(result, ty)| smallvec![ty.truncate(result[0])]).collect())
}
