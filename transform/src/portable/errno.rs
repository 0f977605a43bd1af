//! Each thread has an `errno` of its own, and the program must see that of the last iteration to set one.
//!
//! ```text
//! last = prune max { errno = 0; body; errno == 0 ? 0 : (index - start) << 12 | errno }
//! if last != 0 { errno = last & 4095 }
//! ```

use asterix_ir::{BinOp, Builder, Cast, Cmp, Function, InstId, Module, Type, Values};

/// No code of the C library has more.
const CODE_BITS: i64 = 12;

pub(super) fn keep_last(module: &mut Module, func: &mut Function, place: InstId) {
    let location = module.import("__errno_location");
    let errno = |b: &mut Builder| {
        let address = b.call(location, &[], &[Type::PTR])[0];
        b.func.set_variable(address, Some("own_errno".into()));
        address
    };
    super::surround(func, place, |b, prune| {
        let (start, piece, join) =
            (b.func[prune].args[0], b.func[prune].regions[0], b.func[prune].regions[1]);
        let (for_loop, zero, none) = (b.func[piece].insts[0], b.i64(0), b.func.int(Type::I32, 0));
        let body = b.func[for_loop].regions[0];
        let (index, so_far) = (b.func[body].params[0], b.func.add_param(body, Type::I64));
        b.func.set_variable(so_far, Some("last_error".into()));

        let mut inner = Builder::new(b.func, b.span);
        let address = errno(&mut inner);
        inner.store(address, none);
        let work = inner.func[body].insts.clone();
        inner.insts.extend(work);
        let (code, bits) = (inner.load(Type::I32, address), inner.i64(CODE_BITS));
        let (is_set, code) =
            (inner.compare(Cmp::Ne, code, none), inner.cast(Cast::ZeroExtend, code, Type::I64));
        let done = inner.binary(BinOp::Sub, index, start);
        let rank = inner.binary(BinOp::Shl, done, bits);
        let ranked = inner.binary(BinOp::Or, rank, code);
        let own = inner.select(is_set, ranked, zero);
        let next = inner.binary(BinOp::UMax, so_far, own);
        b.func[body].insts = inner.finish();
        b.func[body].exit.args.push(next);

        b.func[for_loop].args.push(zero);
        let of_piece = b.func.add_result(for_loop, Type::I64);
        b.func[piece].exit.args.push(of_piece);
        let (count, [before, part]) =
            (b.func[prune].results.len(), [(); 2].map(|()| b.func.add_param(join, Type::I64)));
        b.func[join].params[count..=2 * count].rotate_right(1);
        let mut inner = Builder::new(b.func, b.span);
        let joined = inner.binary(BinOp::UMax, before, part);
        let insts = inner.finish();
        b.func[join].insts.extend(insts);
        b.func[join].exit.args.push(joined);
        b.func[prune].args.push(zero);
        let last = b.func.add_result(prune, Type::I64);
        b.insts.push(prune);

        let is_set = b.compare(Cmp::Ne, last, zero);
        let set = |b: &mut Builder| {
            let (address, mask) = (errno(b), b.i64((1 << CODE_BITS) - 1));
            let code = b.binary(BinOp::And, last, mask);
            let code = b.cast(Cast::Truncate, code, Type::I32);
            b.store(address, code);
            Values::new()
        };
        b.if_else(is_set, set, |_| Values::new());
    });
}
