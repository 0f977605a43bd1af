//! Pure operations: [`fold`], lane by lane.

use smallvec::{SmallVec, smallvec};

use super::memory::{from_bytes, to_bytes};
use super::{Fault, Lanes};
use crate::{Cast, Op, Type, fold};

pub fn compute(op: &Op, types: &[Type], args: &[Lanes], result: Type) -> Result<Lanes, Fault> {
    Ok(match op {
        Op::Splat => smallvec![args[0][0]; result.lanes.into()],
        Op::Pack => args.iter().map(|arg| arg[0]).collect(),
        Op::Extract { lane } => smallvec![args[0][usize::from(*lane)]],
        Op::Shuffle(lanes) => {
            let both = [&args[0][..], &args[1]].concat();
            lanes.iter().map(|&lane| both[usize::from(lane)]).collect()
        }
        Op::Any => smallvec![args[0].iter().any(|&lane| lane != 0).into()],
        Op::Cast(Cast::Bits) => from_bytes(&to_bytes(&args[0], types[0]), result),
        _ => return (0..result.lanes.into()).map(|lane| one_lane(op, types, args, lane, result)).collect(),
    })
}

fn one_lane(op: &Op, types: &[Type], args: &[Lanes], lane: usize, result: Type) -> Result<u128, Fault> {
    // The `Bool` of a `Select` serves every lane.
    let scalars: SmallVec<[(Type, u128); 3]> =
        types.iter().zip(args).map(|(ty, lanes)| (ty.lane(), lanes[lane % lanes.len()])).collect();
    match (op, fold(op, &scalars, result.lane())) {
        (Op::Compare(_), Some(1)) => Ok(result.truncate(u128::MAX)),
        (_, Some(bits)) => Ok(bits),
        // Any result will do; this is SSE's.
        (Op::Cast(Cast::FloatToSigned | Cast::FloatToUnsigned), None) => Ok(1 << (result.bits() - 1)),
        (_, None) => Err(Fault::Trap),
    }
}
