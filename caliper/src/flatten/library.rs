//! Calls of functions that have no body in the module.

use asterix_ir::{InstId, Purity, SymbolId, Type};

use super::access::size_of;
use super::memory::Object;
use super::value::{Known, Operand};
use super::{Flattener, Frame, Operands, describe};
use crate::Assumed;
use crate::classes::Role;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Model {
    /// Output, and giving memory back: nothing is counted.
    Output,
    Stops,
    Allocates {
        zeroed: bool,
    },
    Reallocates,
    Copies,
    Fills,
    /// Gives its first argument.
    Passes,
    ParsesInteger,
    ParsesFloat,
    /// Depends on its arguments, and on what they point to.
    Pure,
}

fn model(name: &str) -> Option<Model> {
    const MATH: &str = "sqrt cbrt pow exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan atan2 sinh cosh \
        tanh asinh acosh atanh hypot fabs floor ceil round trunc rint nearbyint lround llround lrint llrint fmod \
        remainder fmin fmax fdim fma copysign ldexp scalbn erf erfc tgamma lgamma creal cimag cabs carg conj cexp \
        clog cpow csqrt csin ccos";
    let is_math = |name: &str| MATH.split_ascii_whitespace().any(|known| known == name);
    Some(match name {
        "printf" | "fprintf" | "vprintf" | "vfprintf" | "dprintf" | "puts" | "fputs" | "putchar" | "putc"
        | "fputc" | "fwrite" | "write" | "perror" | "fflush" | "fclose" | "free" => Model::Output,
        "exit" | "_exit" | "_Exit" | "quick_exit" | "abort" | "__assert_fail" => Model::Stops,
        "malloc" | "aligned_alloc" | "memalign" | "valloc" => Model::Allocates { zeroed: false },
        "calloc" => Model::Allocates { zeroed: true },
        "realloc" => Model::Reallocates,
        "memcpy" | "memmove" => Model::Copies,
        "memset" => Model::Fills,
        "expect" => Model::Passes,
        "atoi" | "atol" | "atoll" | "strtol" | "strtoll" | "strtoul" | "strtoull" | "strtoimax"
        | "strtoumax" => Model::ParsesInteger,
        "atof" | "strtod" | "strtof" => Model::ParsesFloat,
        "abs" | "labs" | "llabs" | "strlen" | "strcmp" | "strncmp" | "memcmp" | "strchr" | "strrchr"
        | "strstr" | "memchr" | "toupper" | "tolower" | "__errno_location" | "__muldc3" | "__mulsc3"
        | "__divdc3" | "__divsc3" => Model::Pure,
        _ if is_math(name) || name.strip_suffix(['f', 'l']).is_some_and(is_math) => Model::Pure,
        _ => return None,
    })
}

impl<'m> Flattener<'m> {
    fn library_name(&self, symbol: SymbolId) -> &'m str {
        let name = self.module.symbols[symbol].source_name();
        ["__builtin_", "__isoc23_"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name)
    }

    pub(super) fn is_library(&self, symbol: SymbolId) -> bool {
        model(self.library_name(symbol)).is_some()
    }

    pub(super) fn library_call(
        &mut self,
        frame: &Frame<'m>,
        id: InstId,
        symbol: SymbolId,
        args: &[Operand],
    ) -> Option<Operands> {
        let (name, place) = (self.library_name(symbol), frame.place(id));
        let ty = frame.func[id].results.first().map_or(Type::I32, |&result| frame.func.ty(result));
        let declared_pure = (self.module.symbols[symbol].purity != Purity::Unknown).then_some(Model::Pure);
        let result = match (model(name).or(declared_pure), args) {
            (Some(Model::Output), _) => Operand::UNKNOWN,
            (Some(Model::Stops), _) => return None,
            (Some(Model::Allocates { zeroed }), _) => {
                let block = self.allocate(place, Object::holding(zeroed.then_some(&[]), None), 1);
                block.node.into_iter().for_each(|node| self.list(node, || format!("call {name}")));
                block
            }
            (Some(Model::Reallocates), &[old @ Operand { known: Known::Address(_), .. }, _]) => {
                return Some(self.pure_call(frame, id, args, old.known));
            }
            (Some(Model::Reallocates), _) => self.allocate(place, Object::default(), 1),
            (Some(Model::Copies), &[to, from, size]) => {
                self.copy(place, to, from, size_of(size));
                to
            }
            (Some(Model::Fills), &[to, byte, size]) => {
                self.fill(place, to, byte, size_of(size));
                to
            }
            (Some(Model::Passes), &[value, ..]) => value,
            (Some(model @ (Model::ParsesInteger | Model::ParsesFloat)), &[_, ..]) => {
                let known = self.parse(model, args, ty).unwrap_or(Known::Nothing);
                return Some(self.pure_call(frame, id, args, known));
            }
            (Some(Model::Pure), _) => {
                let known = self.evaluate_call(name, args, ty).unwrap_or(Known::Nothing);
                return Some(self.pure_call(frame, id, args, known));
            }
            _ => {
                self.assume(place.span, Assumed::UnknownCall(name.into()));
                return Some(self.opaque_call(frame, id, args));
            }
        };
        Some([result].into())
    }

    /// One instruction that reads what its arguments point to.
    pub(super) fn pure_call(
        &mut self,
        frame: &Frame<'m>,
        id: InstId,
        args: &[Operand],
        known: Known,
    ) -> Operands {
        let (inst, place) = (&frame.func[id], frame.place(id));
        let arms = args.iter().map(|arg| arg.arms).max().unwrap_or(1);
        let node = self.emit(place, Role::Instruction, arms, args);
        self.list(node, || {
            let operands = inst.args[1..]
                .iter()
                .zip(args)
                .map(|(&arg, known)| describe::operand(frame.func, arg, known));
            format!(
                "call {}({})",
                inst.text.as_deref().unwrap_or("?"),
                operands.collect::<Vec<_>>().join(", ")
            )
        });
        for (position, &arg) in (0..).zip(args).filter(|(_, arg)| matches!(arg.known, Known::Address(_))) {
            let size = self.extent(arg);
            self.read(place.part(position), node, self.locate(arg, size, None));
        }
        [Operand { known, node: Some(node), arms }].into()
    }

    /// One instruction that may change hidden state, and what its arguments point to.
    pub(super) fn opaque_call(&mut self, frame: &Frame<'m>, id: InstId, args: &[Operand]) -> Operands {
        let (mut results, place) = (self.pure_call(frame, id, args, Known::Nothing), frame.place(id));
        let Some(node) = results[0].node else { return results };
        let state = Operand::of(Known::Address(self.outside));
        self.update(place, node, self.locate(state, Some(1), frame.func[id].text.as_ref()));
        for (position, &arg) in (0..).zip(args) {
            if let Known::Address(address) = arg.known
                && self.memory.object(address.object).is_none_or(|object| !object.read_only)
            {
                self.update(place.part(position), node, self.locate(arg, self.extent(arg), None));
            }
        }
        results[0].arms = 1;
        results
    }

    /// The size of the variable that the operand points to the start of.
    fn extent(&self, pointer: Operand) -> Option<u64> {
        let Known::Address(address) = pointer.known else { return None };
        self.memory.object(address.object).filter(|_| address.offset == 0)?.size.filter(|&size| size <= 16)
    }

    /// `atoi`, `strtod` and their kin. Sets the end pointer, if there is one.
    fn parse(&mut self, model: Model, args: &[Operand], ty: Type) -> Option<Known> {
        let text = self.memory.string(args[0].known, &self.guards);
        let base = args.get(2).map_or(Some(10), |base| base.known.bits());
        let parsed = text.zip(base).and_then(|(text, base)| match model {
            Model::ParsesFloat => {
                parse_float(&text).and_then(|(number, end)| Some((Known::float(ty, number)?, end)))
            }
            _ => {
                parse_integer(&text, base.try_into().ok()?).map(|(number, end)| (Known::int(ty, number), end))
            }
        });
        if let Some(&Operand { known: Known::Address(end), .. }) = args.get(1) {
            let rest = args[0].known.moved(Type::PTR, parsed.map(|(_, end)| end as i128));
            self.memory.store(end, Type::PTR, rest, &self.guards);
        }
        parsed.map(|(known, _)| known)
    }

    /// The functions through which sizes and options are commonly computed.
    fn evaluate_call(&self, name: &str, args: &[Operand], ty: Type) -> Option<Known> {
        let string = |position: usize| self.memory.string(args.get(position)?.known, &self.guards);
        let bits = |position: usize| args.get(position)?.known.bits();
        let real = |position: usize| args.get(position)?.known.real(ty);
        let integer = |number: i128| Some(Known::int(ty, number));
        match name.strip_suffix('f').unwrap_or(name) {
            "abs" | "labs" | "llabs" => integer(ty.signed(bits(0)?).wrapping_abs()),
            "strlen" => integer(string(0)?.len() as i128),
            "strcmp" => integer(string(0)?.cmp(&string(1)?) as i128),
            "strncmp" => {
                let length = usize::try_from(bits(2)?).ok()?;
                integer(string(0)?.iter().take(length).cmp(string(1)?.iter().take(length)) as i128)
            }
            "sqrt" => Known::float(ty, f64::sqrt(real(0)?)),
            "floor" => Known::float(ty, f64::floor(real(0)?)),
            "ceil" => Known::float(ty, f64::ceil(real(0)?)),
            "round" => Known::float(ty, f64::round(real(0)?)),
            "log" => Known::float(ty, f64::ln(real(0)?)),
            "log2" => Known::float(ty, f64::log2(real(0)?)),
            "pow" => Known::float(ty, f64::powf(real(0)?, real(1)?)),
            _ => None,
        }
    }
}

/// The integer at the start of the text and where it ends, as `strtol` reads it.
fn parse_integer(text: &[u8], base: u32) -> Option<(i128, usize)> {
    let signed = text.trim_ascii_start();
    let unsigned = signed.strip_prefix(b"-").or(signed.strip_prefix(b"+")).unwrap_or(signed);
    let (base, digits) = match (base, unsigned) {
        (0 | 16, [b'0', b'x' | b'X', digits @ ..]) => (16, digits),
        (0, [b'0', ..]) => (8, unsigned),
        (0, _) => (10, unsigned),
        (2..=36, _) => (base, unsigned),
        _ => return None,
    };
    let length = digits.iter().take_while(|&&digit| char::from(digit).is_digit(base)).count();
    if length == 0 {
        return Some((0, 0));
    }
    let magnitude = i128::from_str_radix(str::from_utf8(&digits[..length]).ok()?, base).ok()?;
    Some((if signed.starts_with(b"-") { -magnitude } else { magnitude }, text.len() - digits.len() + length))
}

/// The longest decimal number at the start of the text, and where it ends.
fn parse_float(text: &[u8]) -> Option<(f64, usize)> {
    let number = |end: usize| str::from_utf8(text[..end].trim_ascii_start()).ok()?.parse().ok();
    (1..=text.len().min(64)).rev().find_map(|end| Some((number(end)?, end))).or(Some((0.0, 0)))
}
