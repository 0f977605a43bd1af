//! The functions of `<math.h>` on constants. gcc computes these while it compiles, correctly rounded, even
//! without optimization; the C library's answer may differ in the last place.

use astro_float_num::{BigFloat, Consts, RoundingMode, Sign};
use rustc_apfloat::ieee::Quad;
use rustc_apfloat::{Float as _, Round};

use super::{narrow, widen};
use crate::types::Float;

/// Far more than any format has, so that rounding twice does no harm.
const PRECISION: usize = 192;
/// Beyond this power of two, functions that grow fast overflow, and the periodic ones take long.
const MAX_EXPONENT: i32 = 1_100;
const MAX_GROWING_EXPONENT: i32 = 14;

/// `name` is without a suffix for the precision. `None` also where the call would report an error.
pub fn call(name: &str, args: &[u128], format: Float) -> Option<u128> {
    let args: Vec<Quad> = args.iter().map(|&bits| widen(bits, format)).collect();
    let whole = |x: Quad, round| x.round_to_integral(round).value;
    let exact = match (name, &args[..]) {
        ("fabs", &[x]) => x.abs(),
        ("copysign", &[x, y]) => x.copy_sign(y),
        _ if args.iter().any(|x| !x.is_finite()) => return None,
        ("floor", &[x]) => whole(x, Round::TowardNegative),
        ("ceil", &[x]) => whole(x, Round::TowardPositive),
        ("trunc", &[x]) => whole(x, Round::TowardZero),
        ("round", &[x]) => whole(x, Round::NearestTiesToAway),
        ("fmin", &[x, y]) if x != y => x.min(y),
        ("fmax", &[x, y]) if x != y => x.max(y),
        ("fmod", &[x, y]) if !y.is_zero() => x.c_fmod(y).value,
        ("sqrt" | "cbrt" | "sin" | "tan" | "asin" | "atan" | "sinh" | "tanh" | "asinh" | "atanh", &[x])
            if x.is_zero() =>
        {
            x
        }
        _ => {
            let result = approximate(name, &args)?;
            let rounded = widen(narrow(result, format), format);
            let is_normal =
                rounded.is_finite() && rounded.abs() >= widen(super::smallest_normal(format), format);
            return (is_normal || result.is_zero()).then(|| narrow(result, format));
        }
    };
    Some(narrow(exact, format))
}

fn approximate(name: &str, args: &[Quad]) -> Option<Quad> {
    let limit = if matches!(name, "exp" | "exp2" | "sinh" | "cosh" | "tanh") {
        MAX_GROWING_EXPONENT
    } else {
        MAX_EXPONENT
    };
    let is_within = |x: &Quad, limit: i32| x.is_zero() || (-MAX_EXPONENT..limit).contains(&x.ilogb());
    if !args.iter().all(|x| is_within(x, limit)) {
        return None;
    }
    let (p, r, constants) = (PRECISION, RoundingMode::None, &mut Consts::new().ok()?);
    let result = match (name, &args.iter().map(|&x| to_big(x)).collect::<Vec<_>>()[..]) {
        ("sqrt", [x]) => x.sqrt(p, r),
        ("cbrt", [x]) => x.cbrt(p, r),
        ("exp", [x]) => x.exp(p, r, constants),
        ("exp2", [x]) => BigFloat::from_word(2, p).pow(x, p, r, constants),
        ("log", [x]) => x.ln(p, r, constants),
        ("log2", [x]) => x.log2(p, r, constants),
        ("log10", [x]) => x.log10(p, r, constants),
        ("sin", [x]) => x.sin(p, r, constants),
        ("cos", [x]) => x.cos(p, r, constants),
        ("tan", [x]) => x.tan(p, r, constants),
        ("asin", [x]) => x.asin(p, r, constants),
        ("acos", [x]) => x.acos(p, r, constants),
        ("atan", [x]) => x.atan(p, r, constants),
        ("sinh", [x]) => x.sinh(p, r, constants),
        ("cosh", [x]) => x.cosh(p, r, constants),
        ("tanh", [x]) => x.tanh(p, r, constants),
        ("asinh", [x]) => x.asinh(p, r, constants),
        ("acosh", [x]) => x.acosh(p, r, constants),
        ("atanh", [x]) => x.atanh(p, r, constants),
        ("hypot", [x, y]) => x.mul(x, p, r).add(&y.mul(y, p, r), p, r).sqrt(p, r),
        ("atan2", [y, x]) if !y.is_zero() && !x.is_zero() => {
            let angle = y.div(x, p, r).atan(p, r, constants);
            let half_turn = if y.is_negative() { constants.pi(p, r).neg() } else { constants.pi(p, r) };
            if x.is_negative() { angle.add(&half_turn, p, r) } else { angle }
        }
        ("pow", [x, y]) if !x.is_zero() && is_within(&args[1], MAX_GROWING_EXPONENT) => {
            let is_whole = |y: Quad| y.round_to_integral(Round::TowardZero).value == y;
            let magnitude = x.abs().pow(y, p, r, constants);
            match (x.is_negative(), is_whole(args[1]), is_whole(args[1].scalbn(-1))) {
                (true, false, _) => return None,
                (true, true, false) => magnitude.neg(),
                _ => magnitude,
            }
        }
        _ => return None,
    };
    from_big(&result)
}

/// The formats of C have at most 64 bits of significand.
fn to_big(x: Quad) -> BigFloat {
    let mut exponent = 0;
    let significand = x.abs().frexp(&mut exponent).scalbn(64).to_u128(64).value as u64;
    BigFloat::from_words(&[significand], if x.is_negative() { Sign::Neg } else { Sign::Pos }, exponent)
}

/// Rounding to 113 bits restores a result that is exact, and may lie halfway between two of a narrower format.
fn from_big(x: &BigFloat) -> Option<Quad> {
    let (words, _, sign, exponent, _) = x.as_raw_parts()?;
    if x.is_zero() {
        return Some(Quad::ZERO);
    }
    let word = |back: usize| u128::from(words.iter().rev().nth(back).copied().unwrap_or(0));
    let magnitude = Quad::from_u128(word(0) << 64 | word(1)).value.scalbn(exponent.checked_sub(128)?);
    (!magnitude.is_zero()).then_some(if sign == Sign::Neg { -magnitude } else { magnitude })
}
