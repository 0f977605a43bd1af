//! Makes plain prunes of all others, and of tiles.
//!
//! ```text
//! prune: prune 0..pieces { partial[p] = the piece for its part of the range };  for p in 0..pieces { join }
//! tiles: for front in 0..rows + columns - 1 { prune over the rows that it crosses { tile(row, front - row) } }
//! ```

use asterix_analysis::loops::identity;
use asterix_ir::{BinOp, Builder, Copier, Exit, Function, InstId, LoopTag, Op, Type, Value, Values, Wrap};

use crate::materialize::vacate;
use crate::parallel::{Record, splice};

/// Bounds the memory for partial results.
const MAX_PIECES: i64 = 256;

/// Gives the plain prune that now does the work of a prune or of tiles.
pub(super) fn make_plain(func: &mut Function, place: InstId) -> InstId {
    if is_plain(func, place) {
        return place;
    }
    let old = vacate(func, place);
    let (span, region) = (func[old].span, func[place].regions[0]);
    let mut b = Builder::new(func, span);
    let (prune, results) = match b.func[old].op {
        Op::Tiles(_) => (in_wavefronts(&mut b, old), Values::new()),
        _ => in_pieces(&mut b, old),
    };
    let insts = b.finish();
    (func[region].insts, func[region].exit) = (insts, Exit::yields(&results));
    prune
}

fn is_plain(func: &Function, prune: InstId) -> bool {
    let [piece, join] = &func[prune].regions[..] else { return false };
    let (piece, join) = (&func[*piece], &func[*join]);
    let &[for_loop] = &piece.insts[..] else { return false };
    let (inst, count) = (&func[for_loop], func[prune].results.len());
    let is_reduction = |at: usize| {
        let (ty, operands) = (func.ty(join.params[at]), [join.params[at], join.params[count + at]]);
        func.producer(join.exit.args[at]).is_some_and(|fold| {
            use BinOp::*;
            matches!(fold.op, Op::Binary(op @ (Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax), _)
                if ty.is_int() && !ty.is_vector() && func.const_bits(inst.args[at + 2]) == Some(ty.truncate(identity(op, ty))))
                && operands.iter().all(|operand| fold.args.contains(operand))
        })
    };
    matches!(inst.op, Op::For { step: 1, .. })
        && inst.args[..2] == piece.params[..]
        && (piece.exit.args == inst.results && inst.results.len() == count)
        && !func.captures(inst.regions[0]).iter().any(|value| piece.params.contains(value))
        && (0..count).all(is_reduction)
}

fn in_pieces(b: &mut Builder, old: InstId) -> (InstId, Values) {
    let inst = b.func[old].clone();
    let (piece, join, start) = (inst.regions[0], inst.regions[1], inst.args[0]);
    let partial = Record::of(b.func.types(&b.func[piece].exit.args));
    let (zero, one, most) = (b.i64(0), b.i64(1), b.i64(MAX_PIECES));
    let trips = exact(b, BinOp::Sub, inst.args[1], start);
    let pieces = named(b, BinOp::SMin, trips, most, "pieces");
    let (share, extra) =
        (named(b, BinOp::SDiv, trips, pieces, "share"), named(b, BinOp::SRem, trips, pieces, "extra"));
    let partials = (partial.size > 0).then(|| b.local((MAX_PIECES * partial.size) as u64, 16));
    partials.inspect(|&partials| b.func.set_variable(partials, Some("partials".into())));
    let boundary = |b: &mut Builder, index: Value| {
        let (evenly, longer) = (exact(b, BinOp::Mul, index, share), b.binary(BinOp::SMin, index, extra));
        let before = exact(b, BinOp::Add, evenly, longer);
        exact(b, BinOp::Add, start, before)
    };
    let prune = shared_loop(b, inst.op.loop_tag(), [zero, pieces], |b, index| {
        b.func.set_variable(index, Some("piece".into()));
        let next = exact(b, BinOp::Add, index, one);
        let (params, range) = (b.func[piece].params.clone(), [boundary(b, index), boundary(b, next)]);
        let results = splice(b, Copier::within(), piece, &params, &range);
        if let Some(partials) = partials {
            let address = b.index(partials, index, partial.size);
            partial.store(b, address, &results);
        }
    });
    let Some(partials) = partials else { return (prune, inst.args[3..].into()) };
    let results = b.for_loop(LoopTag::default(), [zero, pieces], &inst.args[3..], |b, index, so_far| {
        let address = b.index(partials, index, partial.size);
        let (params, arguments) = (b.func[join].params.clone(), [so_far, &partial.load(b, address)].concat());
        splice(b, Copier::within(), join, &params, &arguments)
    });
    (prune, results)
}

fn in_wavefronts(b: &mut Builder, old: InstId) -> InstId {
    let (tile, rows, columns) = (b.func[old].regions[0], b.func[old].args[0], b.func[old].args[1]);
    let (zero, one, mut prune) = (b.i64(0), b.i64(1), old);
    let last_column = exact(b, BinOp::Sub, columns, one);
    let fronts = exact(b, BinOp::Add, rows, last_column);
    b.for_loop(LoopTag::default(), [zero, fronts], &[], |b, front, _| {
        b.func.set_variable(front, Some("wavefront".into()));
        let (first, end) = (exact(b, BinOp::Sub, front, last_column), exact(b, BinOp::Add, front, one));
        let range = [b.binary(BinOp::SMax, first, zero), b.binary(BinOp::SMin, end, rows)];
        prune = shared_loop(b, None, range, |b, row| {
            b.func.set_variable(row, Some("tile_row".into()));
            let (params, column) = (b.func[tile].params.clone(), exact(b, BinOp::Sub, front, row));
            splice(b, Copier::within(), tile, &params, &[row, column]);
        });
        Values::new()
    });
    prune
}

/// A plain prune without results.
fn shared_loop(
    b: &mut Builder,
    tag: Option<&LoopTag>,
    [start, end]: [Value; 2],
    body: impl FnOnce(&mut Builder, Value),
) -> InstId {
    let piece = b.region(&[Type::I64; 2], |b, range| {
        b.for_loop(LoopTag::default(), [range[0], range[1]], &[], |b, index, _| {
            body(b, index);
            Values::new()
        });
        Exit::yields(&[])
    });
    let (join, work) = (b.region(&[], |_, _| Exit::yields(&[])), b.i64(0));
    let op = Op::Prune { tag: tag.cloned().unwrap_or_default(), granule: 1 };
    let prune = b.emit(op, &[start, end, work], &[]);
    b.func[prune].regions = [piece, join].into();
    prune
}

fn exact(b: &mut Builder, op: BinOp, x: Value, y: Value) -> Value {
    b.value(Op::Binary(op, Wrap::Never), &[x, y], Type::I64)
}

fn named(b: &mut Builder, op: BinOp, x: Value, y: Value, name: &str) -> Value {
    let value = b.binary(op, x, y);
    b.func.set_variable(value, Some(name.into()));
    value
}
