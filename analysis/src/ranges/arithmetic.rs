//! What operations and conditions make of symbolic values.
//!
//! Sums and multiples may wrap on the way. A form is taken at face value only where it is proved to fit its type.

use asterix_ir::{BinOp, Cast, Cmp, InstId, Op, Type, Value, Wrap};

use super::linear::Linear;
use super::paths::{Anchor, Explorer, Path, Symbolic};

const MAX_FACTOR: i128 = 1 << 20;

impl Explorer<'_> {
    /// The value read as signed.
    pub fn signed(&mut self, path: &mut Path, value: Value) -> Linear {
        let known = self.value(path, value);
        if known.anchor != Anchor::None {
            return self.unknown().into();
        }
        if known.is_exact {
            return known.form;
        }
        let half = 1 << (self.func().ty(value).bits() - 1);
        let fits = self.lies_within(path, &known.form, -half, half - 1);
        let form = if fits { known.form } else { self.unknown().into() };
        if fits {
            path.values.insert(value, Symbolic::exact(form.clone()));
        }
        form
    }

    /// The value read as unsigned.
    pub fn unsigned(&mut self, path: &mut Path, value: Value) -> Linear {
        let (known, most) = (self.value(path, value), (1 << self.func().ty(value).bits().min(64)) - 1);
        let fits = known.anchor == Anchor::None
            && self.proves(path, &known.form)
            && (known.is_exact || self.proves(path, &(&-&known.form + most)));
        if fits {
            known.form
        } else if known.anchor == Anchor::None && known.is_exact && self.proves(path, &(&-&known.form + -1)) {
            &known.form + (most + 1)
        } else {
            self.between(path, &0.into(), &most.into())
        }
    }

    fn lies_within(&mut self, path: &Path, form: &Linear, low: i128, high: i128) -> bool {
        self.proves(path, &(form + -low)) && self.proves(path, &(&-form + high))
    }

    fn between(&mut self, path: &mut Path, low: &Linear, high: &Linear) -> Linear {
        let new = Linear::from(self.unknown());
        path.facts.add(&new - low);
        path.facts.add(high - &new);
        new
    }

    /// Runs a pure instruction. A choice makes a path for each side.
    pub fn compute(&mut self, id: InstId, mut path: Path) -> Vec<Path> {
        let (func, inst) = (self.func(), &self.func()[id]);
        let reads_unsigned = matches!(
            inst.op,
            Op::Binary(BinOp::UMin | BinOp::UShr | BinOp::UDiv, _) | Op::Cast(Cast::ZeroExtend)
        );
        if !reads_unsigned || !self.relevant().contains(&inst.args[0]) || func.ty(inst.args[0]).bits() < 32 {
            return self.compute_case(id, path);
        }
        // A trip count is worked out before the test that says whether it is negative.
        let operand = self.signed(&mut path, inst.args[0]);
        let cases = [operand.clone(), &-&operand + -1].map(|fact| self.given(path.clone(), fact));
        cases.into_iter().flatten().flat_map(|path| self.compute_case(id, path)).collect()
    }

    fn compute_case(&mut self, id: InstId, mut path: Path) -> Vec<Path> {
        let (func, inst) = (self.func(), &self.func()[id]);
        let (args, result) = (&inst.args, inst.results[0]);
        let mut sides = Vec::new();
        match inst.op {
            Op::Select => {
                for (truth, chosen) in [(true, args[1]), (false, args[2])] {
                    for mut path in self.assume(path.clone(), args[0], truth) {
                        sides.push((self.value(&mut path, chosen), path));
                    }
                }
            }
            Op::Cast(Cast::ZeroExtend) if func.ty(args[0]) == Type::BOOL => {
                for truth in [true, false] {
                    let number = Symbolic::exact(i128::from(truth).into());
                    sides.extend(
                        self.assume(path.clone(), args[0], truth)
                            .into_iter()
                            .map(|path| (number.clone(), path)),
                    );
                }
            }
            Op::Binary(op @ (BinOp::SMin | BinOp::SMax | BinOp::UMin | BinOp::UMax), _) => {
                let cmp = if matches!(op, BinOp::SMin | BinOp::SMax) { Cmp::SLe } else { Cmp::ULe };
                for (cmp, low, high) in
                    [(cmp, args[0], args[1]), (cmp.negated_swapped().unwrap_or(cmp), args[1], args[0])]
                {
                    let chosen = if matches!(op, BinOp::SMin | BinOp::UMin) { low } else { high };
                    for mut path in self.compare(path.clone(), cmp, low, high) {
                        sides.push((self.value(&mut path, chosen), path));
                    }
                }
            }
            _ => {
                let value = self.operation(id, &mut path).filter(|value| value.form.is_modest());
                sides.push((value.unwrap_or_else(|| Symbolic::exact(self.unknown().into())), path));
            }
        }
        let bound = sides.into_iter().map(|(value, mut path)| {
            path.values.insert(result, value);
            path
        });
        bound.collect()
    }

    fn operation(&mut self, id: InstId, path: &mut Path) -> Option<Symbolic> {
        let (func, inst) = (self.func(), &self.func()[id]);
        let is_followed = |&arg: &Value| func.is_constant(arg) || self.relevant().contains(&arg);
        let first = *inst.args.first().filter(|_| inst.args.iter().all(is_followed))?;
        let a = self.value(path, first);
        let wrapping = |anchor, form| Symbolic { anchor, form, is_exact: false };
        Some(match inst.op {
            Op::Offset { bytes } => wrapping(a.anchor, &a.form + i128::from(bytes)),
            Op::Index { scale } if i128::from(scale).abs() <= MAX_FACTOR => {
                let index =
                    Some(self.value(path, inst.args[1])).filter(|index| index.anchor == Anchor::None)?;
                wrapping(a.anchor, &a.form + &(&index.form * scale.into()))
            }
            Op::Cast(Cast::Bits) if func.ty(first) == Type::PTR => a,
            Op::Cast(Cast::SignExtend) if func.ty(first).is_int() => {
                Symbolic::exact(self.signed(path, first))
            }
            Op::Cast(Cast::ZeroExtend) => Symbolic::exact(self.unsigned(path, first)),
            Op::Cast(cast @ (Cast::Truncate | Cast::Narrow)) if a.anchor == Anchor::None => {
                Symbolic { is_exact: cast == Cast::Narrow && a.is_exact, ..a }
            }
            Op::Binary(op, wrap) => {
                let b = self.value(path, inst.args[1]);
                match (a.anchor, b.anchor) {
                    (Anchor::None, Anchor::None) => self.binary(path, (op, wrap), first, inst.args[1])?,
                    // The pointers are into one object.
                    (x, y) if x == y && x != Anchor::Own && op == BinOp::Sub => {
                        wrapping(Anchor::None, &a.form - &b.form)
                    }
                    _ => return None,
                }
            }
            _ => return None,
        })
    }

    fn binary(&mut self, path: &mut Path, (op, wrap): (BinOp, Wrap), x: Value, y: Value) -> Option<Symbolic> {
        let bits = i128::from(self.func().ty(x).bits());
        let number = self.func().const_int(y).map(i128::from);
        let power = number.filter(|count| (0..bits.min(21)).contains(count)).map(|count| 1 << count);
        let divisor = number.filter(|divisor| (1..=MAX_FACTOR).contains(divisor));
        let is_exact = wrap == Wrap::Never;
        let mut operand =
            |value| if is_exact { self.signed(path, value) } else { self.value(path, value).form };
        let form = match op {
            BinOp::Add => &operand(x) + &operand(y),
            BinOp::Sub => &operand(x) - &operand(y),
            BinOp::Mul => &operand(x) * number.filter(|factor| factor.abs() <= MAX_FACTOR)?,
            BinOp::Shl => &operand(x) * power?,
            BinOp::Xor if number == Some(-1) => &-&operand(x) + -1,
            BinOp::SShr => {
                let dividend = self.signed(path, x);
                return Some(Symbolic::exact(self.floor(path, &dividend, power?)));
            }
            BinOp::UShr | BinOp::UDiv => {
                let dividend = self.unsigned(path, x);
                let divisor = if op == BinOp::UShr { power } else { divisor };
                let form = match divisor {
                    Some(divisor) => self.floor(path, &dividend, divisor),
                    None => self.between(path, &0.into(), &dividend),
                };
                return Some(Symbolic { anchor: Anchor::None, form, is_exact: divisor > Some(1) });
            }
            BinOp::SDiv => {
                let (dividend, divisor) = (self.signed(path, x), divisor?);
                if dividend.content() % divisor == 0 || self.proves(path, &dividend) {
                    return Some(Symbolic::exact(self.floor(path, &dividend, divisor)));
                }
                let quotient = Linear::from(self.unknown());
                let rest = &dividend - &(&quotient * divisor);
                path.facts.add(&rest + (divisor - 1));
                path.facts.add(&-&rest + (divisor - 1));
                return Some(Symbolic::exact(quotient));
            }
            BinOp::SRem | BinOp::URem => {
                let most = &self.signed(path, y) + -1;
                let dividend = self.signed(path, x);
                let is_bounded =
                    self.proves(path, &most) && (op == BinOp::URem || self.proves(path, &dividend));
                return is_bounded.then(|| Symbolic::exact(self.between(path, &0.into(), &most)));
            }
            BinOp::And if number? >= 0 => {
                return Some(Symbolic::exact(self.between(path, &0.into(), &number?.into())));
            }
            BinOp::And => {
                let unit = Some(-number?).filter(|&unit| unit <= MAX_FACTOR && unit.count_ones() == 1)?;
                let whole = self.signed(path, x);
                return Some(Symbolic::exact(&self.floor(path, &whole, unit) * unit));
            }
            _ => return None,
        };
        Some(Symbolic { anchor: Anchor::None, form, is_exact })
    }

    fn floor(&mut self, path: &mut Path, dividend: &Linear, divisor: i128) -> Linear {
        dividend.divided_exactly(divisor).unwrap_or_else(|| {
            let quotient = Linear::from(self.unknown());
            let rest = dividend - &(&quotient * divisor);
            path.facts.add(&-&rest + (divisor - 1));
            path.facts.add(rest);
            quotient
        })
    }

    /// The paths on which a `Bool` has this value.
    pub fn assume(&mut self, mut path: Path, condition: Value, truth: bool) -> Vec<Path> {
        let func = self.func();
        let known = func.const_int(condition).map(i128::from);
        if let Some(known) = known.or_else(|| path.values.get(&condition)?.form.as_constant()) {
            return if (known != 0) == truth { vec![path] } else { Vec::new() };
        }
        path.values.insert(condition, Symbolic::exact(i128::from(truth).into()));
        let Some(inst) = func.producer(condition) else { return vec![path] };
        match (&inst.op, &inst.args[..]) {
            (&Op::Compare(cmp), &[a, b]) if self.relevant().contains(&a) || self.relevant().contains(&b) => {
                match cmp.negated_swapped() {
                    _ if truth => self.compare(path, cmp, a, b),
                    Some(negated) => self.compare(path, negated, b, a),
                    None => vec![path],
                }
            }
            (&Op::Compare(cmp), &[a, b]) if self.seeks_sentinels => {
                self.compare_elements(path, cmp, [a, b], truth)
            }
            (Op::Binary(BinOp::Xor, _), &[a, b]) if func.const_int(b) == Some(1) => {
                self.assume(path, a, !truth)
            }
            (&Op::Binary(op @ (BinOp::And | BinOp::Or), _), &[a, b]) => {
                // The value of the first that settles the whole.
                let settling = op == BinOp::Or;
                let mut paths =
                    if truth == settling { self.assume(path.clone(), a, settling) } else { Vec::new() };
                for path in self.assume(path, a, !settling) {
                    paths.extend(self.assume(path, b, truth));
                }
                paths
            }
            _ => vec![path],
        }
    }

    /// The paths on which the comparison holds.
    fn compare(&mut self, mut path: Path, cmp: Cmp, a: Value, b: Value) -> Vec<Path> {
        let (x, y) = (self.value(&mut path, a), self.value(&mut path, b));
        let is_pointer = x.anchor != Anchor::None;
        // Two pieces of a call's own memory share their anchor.
        if x.anchor != y.anchor || x.anchor == Anchor::Own || !is_pointer && self.func().ty(a) == Type::PTR {
            return vec![path];
        }
        self.hints.push(&y.form - &x.form);
        let gap = match cmp {
            // Pointers into one object do not wrap, but the forms that lead to them may.
            _ if is_pointer => {
                let (near, far) = (-1 << 62, 1 << 62);
                if !self.lies_within(&path, &(&y.form - &x.form), near, far) {
                    return vec![path];
                }
                &y.form - &x.form
            }
            Cmp::ULt | Cmp::ULe => &self.unsigned(&mut path, b) - &self.unsigned(&mut path, a),
            _ => &self.signed(&mut path, b) - &self.signed(&mut path, a),
        };
        match cmp {
            Cmp::Eq => self.given(path, -&gap).and_then(|path| self.given(path, gap)).into_iter().collect(),
            Cmp::Ne => self.apart(path, &gap),
            Cmp::SLt | Cmp::ULt => self.given(path, &gap + -1).into_iter().collect(),
            _ => self.given(path, gap).into_iter().collect(),
        }
    }

    /// The paths on which the form is not zero.
    pub fn apart(&mut self, path: Path, gap: &Linear) -> Vec<Path> {
        [gap + -1, &-gap + -1].into_iter().filter_map(|fact| self.given(path.clone(), fact)).collect()
    }
}
