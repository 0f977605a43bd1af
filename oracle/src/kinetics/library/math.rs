//! The functions of `<math.h>`.

use asterix_ir::Type;

use crate::kinetics::compute::{float, from_float};
use crate::kinetics::pipeline::later;
use crate::kinetics::{Simulator, Slot};

#[derive(Clone, Copy)]
enum Shape {
    One(fn(f64) -> f64),
    Two(fn(f64, f64) -> f64),
    /// To the nearest integer.
    Rounding,
}

pub(in crate::kinetics) struct Math {
    shape: Shape,
    ty: Type,
    /// Over the cost of `sin`.
    cost: f64,
}

impl Math {
    pub fn named(name: &str) -> Option<Math> {
        let variant =
            |suffix, ty| Math::of_doubles(name.strip_suffix(suffix)?).map(|math| Math { ty, ..math });
        Math::of_doubles(name).or_else(|| variant('f', Type::F32)).or_else(|| variant('l', Type::F80))
    }

    fn of_doubles(name: &str) -> Option<Math> {
        use Shape::*;
        let (shape, cost) = match name {
            "sin" => (One(f64::sin), 1.0),
            "cos" => (One(f64::cos), 1.0),
            "tan" => (One(f64::tan), 1.5),
            "asin" => (One(f64::asin), 1.0),
            "acos" => (One(f64::acos), 1.0),
            "atan" => (One(f64::atan), 1.0),
            "sinh" => (One(f64::sinh), 1.5),
            "cosh" => (One(f64::cosh), 1.5),
            "tanh" | "erf" => (One(f64::tanh), 1.5),
            "erfc" => (One(|x| 1.0 - x.tanh()), 1.5),
            "exp" => (One(f64::exp), 0.6),
            "exp2" => (One(f64::exp2), 0.6),
            "expm1" => (One(f64::exp_m1), 1.0),
            "log" => (One(f64::ln), 0.6),
            "log2" => (One(f64::log2), 0.6),
            "log10" => (One(f64::log10), 1.0),
            "log1p" => (One(f64::ln_1p), 1.0),
            "cbrt" => (One(f64::cbrt), 1.5),
            "sqrt" => (One(f64::sqrt), 0.3),
            "fabs" => (One(f64::abs), 0.2),
            "floor" => (One(f64::floor), 0.2),
            "ceil" => (One(f64::ceil), 0.2),
            "trunc" => (One(f64::trunc), 0.2),
            "round" | "rint" | "nearbyint" => (One(f64::round), 0.2),
            "lround" | "llround" | "lrint" | "llrint" => (Rounding, 0.3),
            "pow" => (Two(f64::powf), 1.5),
            "atan2" => (Two(f64::atan2), 2.0),
            "hypot" => (Two(f64::hypot), 1.0),
            "fmod" => (Two(|x, y| x % y), 1.0),
            "fmin" => (Two(f64::min), 0.2),
            "fmax" => (Two(f64::max), 0.2),
            "copysign" => (Two(f64::copysign), 0.2),
            _ => return None,
        };
        Some(Math { shape, ty: Type::F64, cost })
    }
}

impl Simulator<'_> {
    pub(in crate::kinetics) fn mathematics(&mut self, &Math { shape, ty, cost }: &Math) {
        let [x, y] = [0, 1].map(|at| self.passing.get(at).copied().unwrap_or_default());
        let bits = match shape {
            Shape::One(function) => from_float(ty, function(float(ty, x.bits))),
            Shape::Two(function) => from_float(ty, function(float(ty, x.bits), float(ty, y.bits))),
            Shape::Rounding => float(ty, x.bits).round() as i64 as u64,
        };
        let cycles = cost * self.setup.machine.costs.math_call;
        let ready = self.pipeline.issue(0.0, later(x.ready, y.ready)) + 1.5 * cycles;
        self.spend(cycles);
        self.pipeline.retire(ready);
        self.passing.clear();
        self.passing.push(Slot { bits, ready, origin: x.origin.max(y.origin) });
    }
}
