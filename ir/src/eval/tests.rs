use crate::{BinOp, Cast, Cmp, Def, Op, Type, UnOp, Wrap, fold, parse};

/// Each case is a result's type, an instruction, and the constant that it folds to, or nothing.
fn check(cases: &[(&str, &str, &str)]) {
    for (ty, inst, expected) in cases {
        let module = parse(&format!("function @f() {{ %r: {ty} = {inst}; return {expected} }}")).unwrap();
        let func = module.functions.values().next().unwrap();
        let (body, bits) = (&func[func.body], |value| func.const_bits(value).unwrap());
        let folded = &func[body.insts[0]];
        let args: Vec<_> = folded.args.iter().map(|&arg| (func.ty(arg), bits(arg))).collect();
        let result = fold(&folded.op, &args, func.ty(folded.results[0])).map(Def::Const);
        assert_eq!(result, body.exit.args.first().map(|&value| func.def(value)), "{inst}");
    }
}

#[test]
fn integers() {
    check(&[
        ("i8", "add 127i8, 1i8", "-128i8"),
        ("i32", "sdiv -7i32, 2i32", "-3i32"),
        ("i32", "srem -7i32, 2i32", "-1i32"),
        ("i32", "srem -2147483648i32, -1i32", ""),
        ("i64", "udiv 1, 0", ""),
        ("i32", "shl 1i32, 33i32", "2i32"),
        ("i8", "sshr -128i8, 7i8", "-1i8"),
        ("i8", "rotl 129i8, 1i8", "3i8"),
        ("i128", "rotl 5i128, 0i128", "5i128"),
        ("i64", "umulhi -1, -1", "-2"),
        ("i64", "smulhi -1, 5", "-1"),
        ("i128", "smulhi -3i128, -5i128", "0i128"),
        ("i16", "clz 0i16", "16i16"),
        ("i16", "ctz 0i16", "16i16"),
        ("i16", "bswap 0x1234_i16", "0x3412_i16"),
        ("bool", "ult -1i32, 1i32", "false"),
        ("bool", "overflows.mul 65536i32, 32768i32", "true"),
        ("bool", "overflows.mul -65536i32, 32768i32", "false"),
        ("i64", "sext -2i8", "-2"),
        ("i64", "select false, 1, 2", "2"),
        ("ptr", "index[-4] 0x100_ptr, -2", "0x108_ptr"),
    ]);
}

#[test]
fn floats() {
    check(&[
        ("f64", "fdiv 0.0, 0.0", "0xfff8000000000000_f64"),
        ("f32", "fadd 1f32, 0x7f800001_f32", "0x7fc00001_f32"),
        ("f64", "sqrt -0.0", "-0.0"),
        ("f64", "ceil -0.5", "-0.0"),
        ("bool", "fne 0x7fc00000_f32, 0x7fc00000_f32", "true"),
        ("bool", "feq 0.0, -0.0", "true"),
        ("i32", "ftos -2147483648.9", "-2147483648i32"),
        ("i32", "ftos 2147483648.0", ""),
        ("i32", "ftou -0.9", "0i32"),
        ("i32", "ftou -1.0", ""),
        ("i64", "ftos 0x7fc00000_f32", ""),
        ("f32", "utof -1", "18446744073709551616f32"),
        ("f80", "ftof 1.5", "0x3fffc000000000000000_f80"),
        ("f80", "sqrt 0x40008000000000000000_f80", "0x3fffb504f333f9de6484_f80"),
        ("f80", "fdiv 0x3fff8000000000000000_f80, 0x4000c000000000000000_f80", "0x3ffdaaaaaaaaaaaaaaab_f80"),
        ("f64", "ftof 0x3fff0000000000000001_f80", ""),
    ]);
}

#[test]
fn doubles_agree_with_the_processor() {
    let mut random = fastrand::Rng::with_seed(2);
    for round in 0..3000 {
        // Every third pair is subnormal or tiny.
        let [a, b] = [(); 2].map(|()| f64::from_bits(random.u64(..) >> if round % 3 == 0 { 11 } else { 0 }));
        let args = [a, b].map(|number| (Type::F64, number.to_bits().into()));
        let binary = |op| fold(&Op::Binary(op, Wrap::Wraps), &args, Type::F64);
        let unary = |op| fold(&Op::Unary(op), &args[..1], Type::F64);
        for (folded, expected) in [
            (binary(BinOp::FSub), a - b),
            (binary(BinOp::FMul), a * b),
            (binary(BinOp::FDiv), a / b),
            (unary(UnOp::Sqrt), a.sqrt()),
            (unary(UnOp::Floor), a.floor()),
            (
                fold(&Op::Cast(Cast::SignedToFloat), &[(Type::I64, args[0].1)], Type::F64),
                a.to_bits() as i64 as f64,
            ),
        ] {
            let folded = f64::from_bits(folded.unwrap() as u64);
            assert!(
                folded.to_bits() == expected.to_bits() || folded.is_nan() && expected.is_nan(),
                "{a} {b}"
            );
        }
        assert_eq!(fold(&Op::Compare(Cmp::FLe), &args, Type::BOOL), Some((a <= b).into()));
    }
}
