//! The types that each operation takes and gives.

use super::{Checked, require};
use crate::{BinOp, Case, Cast, Cmp, Function, Inst, Layout, Op, Order, Param, Signature, Type, UnOp, Wrap};

const BOOL: Type = Type::BOOL;
const I64: Type = Type::I64;
const PTR: Type = Type::PTR;

pub fn list(types: &[Type]) -> String {
    format!("({})", types.iter().map(Type::to_string).collect::<Vec<_>>().join(", "))
}

pub fn check_type(ty: Type) -> Checked {
    let lane_is_legal = (ty.is_int() || ty.is_float()) && ty.bits() <= 64;
    if ty.lanes == 1 || (lane_is_legal && ty.lanes.is_power_of_two() && ty.lanes <= 64) {
        return Ok(());
    }
    Err(format!("{ty} is not a legal vector"))
}

pub fn check_signature(signature: &Signature) -> Checked {
    for (position, param) in signature.params.iter().enumerate() {
        match param {
            Param::Value(ty) => require(is_passable(*ty), "a parameter is a bool or a vector")?,
            Param::Record(layout) => check_layout(layout)?,
            Param::Result(layout) => {
                require(position == 0, "a record result is not the first parameter")?;
                check_layout(layout)?;
            }
        }
    }
    require(signature.results.iter().all(|&ty| is_passable(ty)), "a result is a bool or a vector")?;
    let named = signature.variadic.unwrap_or(0) as usize;
    require(named <= signature.params.len(), "more parameters are named than are passed")
}

fn is_passable(ty: Type) -> bool {
    ty != BOOL && !ty.is_vector()
}

fn check_layout(layout: &Layout) -> Checked {
    require(layout.align.is_power_of_two(), "a record's alignment is not a power of two")?;
    let fits = |&(offset, scalar): &(u32, _)| {
        Type::of(scalar) != BOOL && u64::from(offset) + Type::of(scalar).size() <= layout.size
    };
    require(layout.fields.iter().all(fits), "a field is a bool, or lies outside its record")
}

/// Gives the types that each region must yield.
pub fn check_inst(func: &Function, inst: &Inst) -> Result<Vec<Vec<Type>>, String> {
    check_attributes(inst)?;
    let (args, results) = (func.types(&inst.args), func.types(&inst.results));
    let params: Vec<Vec<Type>> =
        inst.regions.iter().map(|&region| func.types(&func[region].params)).collect();
    let yields = if params.is_empty() {
        (computes(&inst.op, &args, &results) || acts(&inst.op, &args, &results)).then(Vec::new)
    } else {
        nests(&inst.op, &args, &results, &params)
    };
    yields.ok_or_else(|| {
        let regions: String = params.iter().map(|params| format!(" {} {{..}}", list(params))).collect();
        format!("cannot be {} -> {}{regions}", list(&args), list(&results))
    })
}

fn check_attributes(inst: &Inst) -> Checked {
    if let Some(lanes) = inst.op.loop_tag().and_then(|tag| tag.lanes) {
        require(lanes.is_power_of_two(), "the lanes are not a power of two")?;
    }
    match &inst.op {
        Op::Binary(op, Wrap::Never) => {
            require(matches!(op, BinOp::Add | BinOp::Sub | BinOp::Mul | BinOp::Shl), "it has no overflow")
        }
        Op::Local { align, .. } | Op::DynamicLocal { align } => {
            require(align.is_power_of_two(), "the alignment is not a power of two")
        }
        Op::Call(signature) => check_signature(signature),
        Op::VaRecord(layout) => check_layout(layout),
        Op::Switch(cases) => check_cases(cases, inst.regions.len()),
        Op::For { step: 0, .. } => Err("the step is zero".to_owned()),
        Op::Prune { granule: 0, .. } => Err("the granule is zero".to_owned()),
        _ => Ok(()),
    }
}

fn check_cases(cases: &[Case], regions: usize) -> Checked {
    require(cases.iter().all(|case| (case.region as usize) < regions), "a case has no region")?;
    let ordered = cases.iter().all(|case| case.low <= case.high)
        && cases.windows(2).all(|pair| pair[0].high < pair[1].low);
    require(ordered, "the cases are not sorted and disjoint")
}

/// Whether this is a pure operation on these types.
fn computes(op: &Op, args: &[Type], results: &[Type]) -> bool {
    let &[result] = results else { return false };
    match (op, args) {
        (Op::Binary(op, _), &[a, b]) => a == b && a == result && takes_binary(*op, a),
        (Op::Unary(op), &[a]) => a == result && if is_float_unary(*op) { a.is_float() } else { a.is_int() },
        (Op::Fma, [_, _, _]) => args == [result; 3] && [Type::F32, Type::F64].contains(&result.lane()),
        (Op::Compare(cmp), &[a, b]) => a == b && result == a.mask() && takes_compare(*cmp, a),
        (Op::Cast(cast), &[from]) => casts(*cast, from, result),
        (Op::Select, &[condition, a, b]) => a == b && a == result && [BOOL, a.mask()].contains(&condition),
        (Op::Overflows(BinOp::Add | BinOp::Sub | BinOp::Mul), &[a, b]) => {
            a == b && is_scalar_int(a) && result == BOOL
        }
        (Op::Index { .. }, [PTR, I64]) | (Op::Offset { .. }, [PTR]) => result == PTR,
        (Op::Splat, &[lane]) => result.is_vector() && result.lane() == lane,
        (Op::Pack, _) => result.is_vector() && args == vec![result.lane(); result.lanes.into()],
        (Op::Extract { lane }, &[a]) => a.is_vector() && *lane < a.lanes && result == a.lane(),
        (Op::Shuffle(lanes), &[a, b]) => {
            (a == b && a.is_vector() && result.is_vector() && result.scalar == a.scalar)
                && lanes.len() == result.lanes.into()
                && lanes.iter().all(|&lane| lane / 2 < a.lanes)
        }
        (Op::Any, &[mask]) => mask.is_vector() && mask.is_int() && result == BOOL,
        _ => false,
    }
}

fn is_scalar_int(ty: Type) -> bool {
    ty.is_int() && !ty.is_vector()
}

fn takes_binary(op: BinOp, ty: Type) -> bool {
    match op {
        BinOp::And | BinOp::Or | BinOp::Xor => ty.is_int() || ty == BOOL,
        _ if op.is_float() => ty.is_float(),
        _ => ty.is_int(),
    }
}

fn is_float_unary(op: UnOp) -> bool {
    !matches!(op, UnOp::LeadingZeros | UnOp::TrailingZeros | UnOp::CountOnes | UnOp::SwapBytes)
}

fn takes_compare(cmp: Cmp, ty: Type) -> bool {
    match cmp {
        Cmp::Eq | Cmp::Ne => !ty.is_float(),
        _ if cmp.is_float() => ty.is_float(),
        _ => ty.is_int() || ty == PTR,
    }
}

fn casts(cast: Cast, from: Type, to: Type) -> bool {
    let widens = to.is_int() && from.bits() < to.bits();
    let lanes_convert = match cast {
        Cast::Bits => return from.size() == to.size() && from != BOOL && to != BOOL,
        Cast::Truncate | Cast::Narrow => from.is_int() && to.is_int() && from.bits() > to.bits(),
        Cast::ZeroExtend => (from.is_int() || from == BOOL) && widens,
        Cast::SignExtend => from.is_int() && widens,
        Cast::SignedToFloat | Cast::UnsignedToFloat => from.is_int() && to.is_float(),
        Cast::FloatToSigned | Cast::FloatToUnsigned => from.is_float() && to.is_int(),
        Cast::FloatToFloat => from.is_float() && to.is_float() && from != to,
    };
    lanes_convert && from.lanes == to.lanes
}

/// Whether this is an effect on these types.
fn acts(op: &Op, args: &[Type], results: &[Type]) -> bool {
    match (op, args, results) {
        (Op::Local { .. }, [], [PTR])
        | (Op::DynamicLocal { .. } | Op::Alloca, [I64], [PTR])
        | (Op::Copy, [PTR, PTR, I64], [])
        | (Op::Fill, [PTR, Type::I8, I64], [])
        | (Op::Fence | Op::Trap, [], [])
        | (Op::SetErrno { .. }, [BOOL], [])
        | (Op::VaStart, [PTR], [])
        | (Op::VaRecord(_), [PTR, PTR], []) => true,
        (Op::Load(order), [PTR], &[ty]) | (Op::Store(order), &[PTR, ty], []) => {
            if *order == Order::Atomic {
                is_passable(ty)
            } else {
                ty != BOOL
            }
        }
        (Op::AtomicUpdate(_), &[PTR, operand], &[old]) => {
            operand == old && (is_scalar_int(old) || old == PTR)
        }
        (Op::CompareSwap, &[PTR, expected, new], &[old]) => {
            expected == old && new == old && (is_scalar_int(old) || old == PTR)
        }
        (Op::VaArg, [PTR], &[ty]) => is_passable(ty),
        (Op::Call(signature), [PTR, passed @ ..], _) => {
            signature.params.iter().map(Param::ty).eq(passed.iter().copied()) && signature.results == results
        }
        _ => false,
    }
}

/// What the regions must yield, if the operation can have regions with these parameters.
fn nests(op: &Op, args: &[Type], results: &[Type], params: &[Vec<Type>]) -> Option<Vec<Vec<Type>>> {
    let no_params = params.iter().all(Vec::is_empty);
    let fits = match (op, args, params) {
        (Op::If, [BOOL], [_, _]) | (Op::Block, [], [_]) => no_params,
        (Op::Switch(_), &[selector], _) => is_scalar_int(selector) && no_params,
        (Op::Graph, [], [entry, ..]) => entry.is_empty(),
        (Op::Loop(_), _, [carried]) => return (args == carried).then(|| vec![carried.clone()]),
        (Op::For { .. }, [I64, I64, initial @ ..], [body]) => {
            initial == results && body.strip_prefix(&[I64]) == Some(results)
        }
        (Op::Tiles(_), [I64, I64] | [I64, I64, Type::PTR], [tile]) => {
            results.is_empty() && tile == &[I64, I64]
        }
        (Op::Prune { .. }, [I64, I64, I64, initial @ ..], [piece, combine]) => {
            let partial = combine.strip_prefix(results)?;
            return (initial == results && piece == &[I64, I64])
                .then(|| vec![partial.into(), results.into()]);
        }
        _ => false,
    };
    fits.then(|| vec![results.to_vec(); params.len()])
}
