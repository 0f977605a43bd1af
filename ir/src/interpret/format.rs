//! The conversions of `printf` (C11 7.21.6.1), but for `%n`, `%a` with a precision, and `long double`.

use super::Fault;
use super::memory::Memory;
use crate::Type;

/// Rust formats no more digits than this.
const MAX_FIELD: usize = 60_000;

struct Directive<'p> {
    flags: &'p [u8],
    /// Negative for a field that is filled from the left.
    width: i32,
    precision: Option<usize>,
    length: &'p [u8],
    conversion: u8,
}

pub fn format(memory: &Memory, mut pattern: &[u8], values: &[u128]) -> Result<Vec<u8>, Fault> {
    let mut values = values.iter();
    let mut next = || values.next().map(|&value| value as u64).ok_or(Fault::BadCall);
    let mut text = Vec::new();
    loop {
        text.extend(take_while(&mut pattern, |byte| byte != b'%'));
        if pattern.split_off_first().is_none() {
            return Ok(text);
        }
        match Directive::read(&mut pattern, &mut next)? {
            Directive { conversion: b'%', .. } => text.push(b'%'),
            directive => text.extend(directive.convert(memory, next()?)?),
        }
    }
}

fn take_while<'p>(pattern: &mut &'p [u8], wanted: impl Fn(u8) -> bool) -> &'p [u8] {
    let (taken, rest) = pattern.split_at(pattern.iter().take_while(|&&byte| wanted(byte)).count());
    *pattern = rest;
    taken
}

impl<'p> Directive<'p> {
    fn read(pattern: &mut &'p [u8], next: &mut impl FnMut() -> Result<u64, Fault>) -> Result<Self, Fault> {
        let mut number = |pattern: &mut &[u8]| {
            let number = match take_while(pattern, |byte| byte == b'*' || byte.is_ascii_digit()) {
                b"*" => next()? as i32,
                digits => String::from_utf8_lossy(digits).parse().unwrap_or(0),
            };
            if number.unsigned_abs() as usize <= MAX_FIELD { Ok(number) } else { Err(Fault::MemoryLimit) }
        };
        let flags = take_while(pattern, |byte| b"-+ #0".contains(&byte));
        let width = number(pattern)?;
        let precision = match take_while(pattern, |byte| byte == b'.') {
            [] => None,
            _ => number(pattern)?.try_into().ok(),
        };
        let length = take_while(pattern, |byte| b"hljzt".contains(&byte));
        let conversion = *pattern.split_off_first().ok_or(Fault::BadCall)?;
        Ok(Directive { flags, width, precision, length, conversion })
    }

    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn convert(&self, memory: &Memory, value: u64) -> Result<Vec<u8>, Fault> {
        let mut text = match self.conversion {
            b'c' => self.pad("", &[value as u8], false),
            b's' => self.pad("", memory.string(value, self.precision.map_or(u64::MAX, |p| p as u64))?, false),
            b'p' => self.pad("0x", format!("{value:x}").as_bytes(), false),
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => self.integer(value),
            b'f' | b'F' | b'e' | b'E' | b'g' | b'G' => self.float(f64::from_bits(value)),
            b'a' | b'A' if self.precision.is_none() => self.float(f64::from_bits(value)),
            other => return Err(Fault::Unsupported(format!("%{}", other.escape_ascii()).into())),
        };
        if self.conversion.is_ascii_uppercase() {
            text.make_ascii_uppercase();
        }
        Ok(text)
    }

    fn pad(&self, prefix: &str, body: &[u8], may_zero: bool) -> Vec<u8> {
        let room = (self.width.unsigned_abs() as usize).saturating_sub(prefix.len() + body.len());
        if self.has(b'-') || self.width < 0 {
            [prefix.as_bytes(), body, &b" ".repeat(room)].concat()
        } else if self.has(b'0') && may_zero {
            [prefix.as_bytes(), &b"0".repeat(room), body].concat()
        } else {
            [&b" ".repeat(room), prefix.as_bytes(), body].concat()
        }
    }

    fn sign(&self, negative: bool) -> &'static str {
        let signs = [(negative, "-"), (self.has(b'+'), "+"), (self.has(b' '), " ")];
        signs.into_iter().find(|sign| sign.0).map_or("", |sign| sign.1)
    }

    fn integer(&self, value: u64) -> Vec<u8> {
        let ty = match self.length {
            b"hh" => Type::I8,
            b"h" => Type::I16,
            b"" => Type::I32,
            _ => Type::I64,
        };
        let (bits, least) = (ty.truncate(value.into()), self.precision.unwrap_or(1));
        let marked = self.has(b'#') && bits != 0;
        let (prefix, digits) = match self.conversion {
            b'u' => ("", bits.to_string()),
            b'o' => ("", format!("{}{bits:o}", if marked { "0" } else { "" })),
            b'x' | b'X' => (if marked { "0x" } else { "" }, format!("{bits:x}")),
            _ => (self.sign(ty.signed(bits) < 0), ty.signed(bits).abs().to_string()),
        };
        let digits = format!("{:0>least$}", if bits == 0 { "" } else { &digits });
        self.pad(prefix, digits.as_bytes(), self.precision.is_none())
    }

    fn float(&self, number: f64) -> Vec<u8> {
        let (size, precision) = (number.abs(), self.precision.unwrap_or(6));
        let body = match self.conversion.to_ascii_lowercase() {
            _ if !size.is_finite() => size.to_string().to_lowercase(),
            b'f' => format!("{size:.precision$}"),
            b'a' => hexadecimal(size),
            b'e' => {
                let (digits, exponent) = scientific(size, precision);
                format!("{digits}e{exponent:+03}")
            }
            _ => self.general(size, precision.max(1)),
        };
        self.pad(self.sign(number.is_sign_negative()), body.as_bytes(), size.is_finite())
    }

    fn general(&self, size: f64, significant: usize) -> String {
        let trim = |digits: String| match digits.contains('.') && !self.has(b'#') {
            true => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
            false => digits,
        };
        let (digits, exponent) = scientific(size, significant - 1);
        match usize::try_from(significant as i32 - 1 - exponent) {
            Ok(decimals) if exponent >= -4 => trim(format!("{size:.decimals$}")),
            _ => format!("{}e{exponent:+03}", trim(digits)),
        }
    }
}

fn scientific(size: f64, decimals: usize) -> (String, i32) {
    let text = format!("{size:.decimals$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.to_owned(), exponent.parse().unwrap_or(0))
}

fn hexadecimal(size: f64) -> String {
    let (biased, fraction) = ((size.to_bits() >> 52) as i32, size.to_bits() & ((1 << 52) - 1));
    let exponent = if size == 0.0 { 0 } else { biased.max(1) - 1023 };
    let digits = format!("{}.{fraction:013x}", biased.min(1));
    format!("0x{}p{exponent:+}", digits.trim_end_matches('0').trim_end_matches('.'))
}
