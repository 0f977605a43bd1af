//! Every operation on every type, scalar and vector, against the constant folder.

use std::fs::{self, File};
use std::process::Command;

use asterix_codegen::Cpu;
use asterix_ir::{
    BinOp, Builder, Cast, Cmp, Data, Exit, Function, Linkage, Module, Op, Relocation, Signature, Span,
    Symbol, SymbolKind, Target, Type, UnOp, Value, Wrap, fold,
};
use fastrand::Rng;

use crate::{cc, source, succeed, write_objects};

const VALUE_BYTES: usize = 256;
const UNTOUCHED: u8 = 0xaa;
const TRIALS: usize = 24;
const INTS: [Type; 5] = [Type::I8, Type::I16, Type::I32, Type::I64, Type::I128];
const FLOATS: [Type; 3] = [Type::F32, Type::F64, Type::F80];

#[test]
fn integer_arithmetic() {
    use BinOp::*;
    let mut cases = Vec::new();
    for ty in shapes(&INTS) {
        let arithmetic = [Add, Sub, Mul, SMulHigh, UMulHigh, SDiv, UDiv, SRem, URem, SMin, SMax, UMin, UMax];
        let bitwise = [And, Or, Xor, Shl, SShr, UShr, RotateLeft];
        cases.extend(arithmetic.iter().chain(&bitwise).map(|&op| Case::binary(op, ty, Operand::Any(ty))));
        cases.extend([Shl, SShr, UShr, RotateLeft].map(|op| Case::binary(op, ty, Operand::Uniform(ty))));
        let unary = [UnOp::LeadingZeros, UnOp::TrailingZeros, UnOp::CountOnes, UnOp::SwapBytes];
        cases.extend(unary.map(|op| Case::new(Op::Unary(op), &[ty], ty)));
    }
    for ty in INTS {
        cases.extend([Add, Sub, Mul].map(|op| Case::new(Op::Overflows(op), &[ty, ty], Type::BOOL)));
    }
    check(&cases, Cpu::Host, false);
}

#[test]
fn arithmetic_with_constants() {
    use BinOp::*;
    let mut rng = Rng::with_seed(1);
    let mut cases = Vec::new();
    for ty in shapes(&INTS).filter(|ty| ty.lanes == 1 || ty.size() == 16) {
        let lowest = 1 << (ty.bits() - 1);
        let mut constants =
            [0, 1, 2, 3, 7, 10, 16, 100, -1, -2, -7].map(|number: i128| number as u128).to_vec();
        constants.extend([lowest, lowest - 1, lowest + 1, rng.u128(..), rng.u128(..)]);
        for constant in constants.into_iter().map(|bits| Operand::Constant(ty, ty.truncate(bits))) {
            let ops = [Sub, Mul, SDiv, UDiv, SRem, URem, SShr, RotateLeft, SMulHigh];
            let defined = |op: &BinOp| !op.is_integer_division() || constant != Operand::Constant(ty, 0);
            cases.extend(ops.into_iter().filter(defined).map(|op| Case::binary(op, ty, constant)));
        }
    }
    check(&cases, Cpu::Host, false);
}

#[test]
fn fused_multiply_add_with_and_without_the_instruction() {
    let types = shapes(&[Type::F32, Type::F64]);
    let cases: Vec<Case> = types.map(|ty| Case::new(Op::Fma, &[ty; 3], ty)).collect();
    check(&cases, Cpu::Host, false);
    check(&cases, Cpu::Portable, false);
}

#[test]
fn float_arithmetic() {
    let mut cases = Vec::new();
    for ty in shapes(&FLOATS) {
        let binary = [BinOp::FAdd, BinOp::FSub, BinOp::FMul, BinOp::FDiv];
        cases.extend(binary.map(|op| Case::binary(op, ty, Operand::Any(ty))));
        cases.push(Case::binary(BinOp::FDiv, ty, Operand::Constant(ty, float(ty.lane(), 3.0))));
        let unary = [UnOp::FNeg, UnOp::FAbs, UnOp::Sqrt, UnOp::Floor, UnOp::Ceil, UnOp::RoundToZero];
        cases.extend(unary.map(|op| Case::new(Op::Unary(op), &[ty], ty)));
        let compare = [Cmp::FEq, Cmp::FNe, Cmp::FLt, Cmp::FLe, Cmp::Unordered];
        cases.extend(compare.map(|cmp| Case::new(Op::Compare(cmp), &[ty, ty], ty.mask())));
    }
    check(&cases, Cpu::Host, false);
    check(&cases, Cpu::Portable, true);
}

#[test]
fn casts() {
    let mut cases = Vec::new();
    let all = [&INTS[..], &FLOATS].concat();
    for (from, to) in shapes(&all).flat_map(|from| shapes(&all).map(move |to| (from, to))) {
        let casts: &[Cast] = match (from.is_float(), to.is_float()) {
            _ if from == to || from.lanes != to.lanes => &[],
            (true, true) => &[Cast::FloatToFloat],
            (true, false) => &[Cast::FloatToSigned, Cast::FloatToUnsigned],
            (false, true) => &[Cast::SignedToFloat, Cast::UnsignedToFloat],
            _ if from.bits() < to.bits() => &[Cast::ZeroExtend, Cast::SignExtend],
            _ => &[Cast::Truncate],
        };
        let bits = (!casts.is_empty() && from.size() == to.size()).then_some(&Cast::Bits);
        cases.extend(casts.iter().chain(bits).map(|&cast| Case::new(Op::Cast(cast), &[from], to)));
    }
    check(&cases, Cpu::Host, false);
    cases.retain(|case| case.result.lanes <= 2);
    check(&cases, Cpu::Portable, true);
}

#[test]
fn comparisons_and_lanes() {
    let mut rng = Rng::with_seed(2);
    let mut cases = Vec::new();
    for ty in shapes(&INTS) {
        let compare = [Cmp::Eq, Cmp::Ne, Cmp::SLt, Cmp::SLe, Cmp::ULt, Cmp::ULe];
        cases.extend(compare.map(|cmp| Case::new(Op::Compare(cmp), &[ty, ty], ty.mask())));
    }
    for ty in shapes(&[&INTS[..], &FLOATS].concat()) {
        let choose = |mask| vec![Operand::Mask(mask), Operand::Any(ty), Operand::Any(ty)];
        cases.push(Case { op: Op::Select, operands: choose(Type::BOOL), result: ty });
        if !ty.is_vector() {
            continue;
        }
        cases.push(Case { op: Op::Select, operands: choose(ty.mask()), result: ty });
        cases.push(Case { op: Op::Any, operands: vec![Operand::Mask(ty.mask())], result: Type::BOOL });
        cases.push(Case::new(Op::Splat, &[ty.lane()], ty));
        cases.push(Case::new(Op::Pack, &[ty.lane(); 2], ty.with_lanes(2)));
        cases.push(Case::new(Op::Extract { lane: rng.u8(..ty.lanes) }, &[ty], ty.lane()));
        for lanes in [2, 4, 8, 32] {
            let random = (0..lanes).map(|_| rng.u8(..2 * ty.lanes)).collect();
            let strided = (0..lanes).map(|lane| (lane * 3 + 1) % (2 * ty.lanes)).collect();
            cases.extend(
                [random, strided].map(|list| Case::new(Op::Shuffle(list), &[ty, ty], ty.with_lanes(lanes))),
            );
        }
    }
    check(&cases, Cpu::Host, false);
    check(&cases, Cpu::Portable, false);
}

/// The scalars, and vectors of them that take part of a register, one register, and several.
fn shapes(scalars: &[Type]) -> impl Iterator<Item = Type> {
    let all = scalars.iter().flat_map(|ty| [1, 2, 4, 8, 16, 32].map(|lanes| ty.with_lanes(lanes)));
    all.filter(|ty| ty.lanes == 1 || (ty.bits() <= 64 && ty.size() <= 64))
}

#[derive(Debug)]
struct Case {
    op: Op,
    operands: Vec<Operand>,
    result: Type,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operand {
    Any(Type),
    /// The same unknown value in every lane.
    Uniform(Type),
    Constant(Type, u128),
    Mask(Type),
}

impl Operand {
    fn ty(self) -> Type {
        let (Operand::Any(ty) | Operand::Uniform(ty) | Operand::Constant(ty, _) | Operand::Mask(ty)) = self;
        ty
    }

    fn sample(self, rng: &mut Rng) -> Vec<u128> {
        let (ty, lanes) = (self.ty().lane(), usize::from(self.ty().lanes));
        match self {
            Operand::Any(_) => (0..lanes).map(|_| sample(ty, rng)).collect(),
            Operand::Uniform(_) => vec![sample(ty, rng); lanes],
            Operand::Constant(_, bits) => vec![bits; lanes],
            Operand::Mask(_) => {
                (0..lanes).map(|_| if rng.usize(..=lanes) == 0 { ty.truncate(!0) } else { 0 }).collect()
            }
        }
    }

    fn read(self, b: &mut Builder, address: Value) -> Value {
        let scalar = match self {
            Operand::Mask(Type::BOOL) => {
                let (byte, zero) = (b.load(Type::I8, address), b.func.int(Type::I8, 0));
                return b.compare(Cmp::Ne, byte, zero);
            }
            Operand::Any(ty) | Operand::Mask(ty) => return b.load(ty, address),
            Operand::Uniform(ty) => b.load(ty.lane(), address),
            Operand::Constant(ty, bits) => b.func.constant(ty.lane(), bits),
        };
        if self.ty().is_vector() { b.value(Op::Splat, &[scalar], self.ty()) } else { scalar }
    }
}

fn sample(ty: Type, rng: &mut Rng) -> u128 {
    if ty.is_float() {
        let special = [0.0, -0.0, 1.0, -1.5, 0.5, f64::NAN, f64::INFINITY, 3e9, 1e19, 1e-40, 255.9];
        let random = (rng.f64() - 0.3) * 2f64.powi(rng.i32(0..66));
        return float(ty, special.get(rng.usize(..2 * special.len())).copied().unwrap_or(random));
    }
    let (lowest, shift) = (1 << (ty.bits() - 1), rng.u32(128 - ty.bits()..128));
    let choices = [0, 1, !0, lowest, lowest - 1, rng.u128(..), rng.u128(..), (rng.i128(..) >> shift) as u128];
    ty.truncate(choices[rng.usize(..choices.len())])
}

fn float(ty: Type, number: f64) -> u128 {
    let bits = number.to_bits().into();
    if ty == Type::F64 {
        bits
    } else {
        fold(&Op::Cast(Cast::FloatToFloat), &[(Type::F64, bits)], ty).unwrap()
    }
}

impl Case {
    fn new(op: Op, operands: &[Type], result: Type) -> Case {
        Case { op, operands: operands.iter().copied().map(Operand::Any).collect(), result }
    }

    fn binary(op: BinOp, ty: Type, right: Operand) -> Case {
        Case { op: Op::Binary(op, Wrap::Wraps), operands: vec![Operand::Any(ty), right], result: ty }
    }

    fn function(&self, strict_float: bool) -> Function {
        let mut func = Function::new(Signature::scalars(&[Type::PTR, Type::PTR], &[]), Span::NONE);
        let (body, params) = (func.body, func[func.body].params.clone());
        let mut b = Builder::new(&mut func, Span::NONE);
        let read = |(operand, index): (&Operand, i64)| {
            let address = b.offset(params[1], index * VALUE_BYTES as i64);
            operand.read(&mut b, address)
        };
        let args: Vec<Value> = self.operands.iter().zip(0..).map(read).collect();
        let mut result = b.value(self.op.clone(), &args, self.result);
        if self.result == Type::BOOL {
            result = b.cast(Cast::ZeroExtend, result, Type::I8);
        }
        b.store(params[0], result);
        func[body].insts = b.finish();
        func[body].exit = Exit::new(Target::Return, &[]);
        func.strict_float = strict_float;
        func
    }

    /// `None` where any result will do.
    fn expected(&self, inputs: &[Vec<u128>], lane: usize) -> Option<u128> {
        let at = |operand: usize| inputs[operand][lane % inputs[operand].len()];
        let args: Vec<_> =
            self.operands.iter().enumerate().map(|(index, op)| (op.ty().lane(), at(index))).collect();
        let result = self.result.lane();
        match &self.op {
            Op::Splat => Some(at(0)),
            Op::Pack => Some(at(lane)),
            Op::Extract { lane } => Some(inputs[0][usize::from(*lane)]),
            Op::Shuffle(lanes) => Some(inputs.concat()[usize::from(lanes[lane])]),
            Op::Any => Some(inputs[0].iter().any(|&lane| lane != 0).into()),
            Op::Select => Some(if at(0) != 0 { at(1) } else { at(2) }),
            Op::Compare(_) => {
                fold(&self.op, &args, Type::BOOL).map(|truth| result.truncate(truth.wrapping_neg()))
            }
            op => fold(op, &args, result),
        }
    }

    /// Inputs on which the operation does not trap.
    fn inputs(&self, rng: &mut Rng) -> Vec<Vec<u128>> {
        let mut inputs: Vec<_> = self.operands.iter().map(|operand| operand.sample(rng)).collect();
        if matches!(self.op, Op::Binary(op, _) if op.is_integer_division()) {
            for lane in 0..usize::from(self.result.lanes) {
                if self.expected(&inputs, lane).is_none() {
                    (inputs[0][lane], inputs[1][lane]) = (5, inputs[1][lane].max(3));
                }
            }
        }
        inputs
    }

    fn assert_result(&self, inputs: &[Vec<u128>], bytes: &[u8]) {
        let ty = self.result.lane();
        let (written, beyond) = bytes.split_at(self.result.size() as usize);
        // A C compiler may write the padding of a `long double`.
        let beyond = &beyond[if ty == Type::F80 { 6 } else { 0 }..];
        assert!(beyond.iter().all(|&byte| byte == UNTOUCHED), "{self:?} stores too much");
        let is_nan = |bits| {
            ty.is_float() && fold(&Op::Compare(Cmp::Unordered), &[(ty, bits); 2], Type::BOOL) == Some(1)
        };
        for (lane, bytes) in written.chunks(ty.size() as usize).enumerate() {
            let actual = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
            let Some(expected) = self.expected(inputs, lane) else { continue };
            let agree = actual == expected || (is_nan(actual) && is_nan(expected));
            assert!(agree, "{self:?} of {inputs:x?}: lane {lane} is {actual:#x} rather than {expected:#x}");
        }
    }
}

fn check(cases: &[Case], cpu: Cpu, strict_float: bool) {
    let mut rng = Rng::with_seed(3);
    let trials: Vec<_> =
        (0..cases.len() * TRIALS).map(|n| (n / TRIALS, cases[n / TRIALS].inputs(&mut rng))).collect();
    let encoded: Vec<_> =
        trials.iter().map(|(index, inputs)| encode(*index, &cases[*index], inputs)).collect();

    let folder = tempfile::tempdir().unwrap();
    let (program, input) = (folder.path().join("cases"), folder.path().join("trials"));
    fs::write(&input, encoded.concat()).unwrap();
    for (backend, object) in write_objects(&module(cases, strict_float), cpu, folder.path()) {
        println!("through {backend} for {cpu:?}");
        cc(&[&source("run_cases.c"), &object], &[], &program);
        let output = succeed(Command::new(&program).stdin(File::open(&input).unwrap())).stdout;
        assert_eq!(output.len(), trials.len() * VALUE_BYTES);
        for ((index, inputs), bytes) in trials.iter().zip(output.chunks(VALUE_BYTES)) {
            cases[*index].assert_result(inputs, bytes);
        }
    }
}

fn encode(index: usize, case: &Case, inputs: &[Vec<u128>]) -> Vec<u8> {
    let mut values = [[UNTOUCHED; VALUE_BYTES]; 3];
    for ((operand, lanes), value) in case.operands.iter().zip(inputs).zip(&mut values) {
        let size = operand.ty().lane().size() as usize;
        for (lane, bytes) in lanes.iter().zip(value.chunks_mut(size)) {
            bytes.copy_from_slice(&lane.to_le_bytes()[..size]);
        }
    }
    [&(index as u32).to_le_bytes()[..], values.as_flattened()].concat()
}

/// A function for each case, and the table `cases` of their addresses.
fn module(cases: &[Case], strict_float: bool) -> Module {
    let mut module = Module::default();
    let mut relocations = Vec::new();
    for (case, index) in cases.iter().zip(0..) {
        let symbol = module.symbols.push(Symbol::new(
            &format!("case{index}"),
            SymbolKind::Function,
            Linkage::Internal,
        ));
        module.functions.insert(symbol, case.function(strict_float));
        relocations.push(Relocation { offset: index * 8, symbol, addend: 0 });
    }
    let table = module.symbols.push(Symbol::new("cases", SymbolKind::Data, Linkage::External));
    let size = cases.len() as u64 * 8;
    module.data.insert(table, Data { size, align: 8, read_only: true, bytes: Vec::new(), relocations });
    module
}
