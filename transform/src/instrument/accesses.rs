//! Tells the recorder what each instruction reads and writes, and which memory is new.

use std::collections::BTreeMap;

use asterix_analysis::memory::{BarrierKind, MemoryView};
use asterix_ir::{BinOp, Builder, Cast, Function, InstId, Module, Op, Param, SymbolId, Type, Value};
use asterix_profile::program::{Program, Site};
use rustc_hash::FxHashMap;

use self::Effect::{Fresh, Moved, Read, Write};
use self::Operand::{Argument, Result, State};
use self::Size::{FirstOf, Fixed, Given, Pointer, Product, Text};
use super::callees::Callees;
use super::edits::{Edits, Point};
use super::{Numbering, name, number, position, record};

/// The recorder has sixteen bits for a site. All further ones share the last.
const MAX_SITES: usize = u16::MAX as usize;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    Read,
    Write,
    Fresh,
    Moved,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operand {
    /// Counted from the callee, for a call.
    Argument(usize),
    Result,
    /// A word that stands for some state of the library.
    State(i64),
}

#[derive(Clone, Copy)]
enum Size {
    Fixed(u64),
    Given(Operand),
    Product(Operand, Operand),
    /// Of the string at the address, up to a limit.
    Text(Option<Operand>),
    /// One byte, unless this count is zero.
    FirstOf(Operand),
    /// Of a pointer, unless the address is null.
    Pointer,
}

#[derive(Clone, Copy)]
pub(super) struct Probe(Effect, Operand, Size);

const FIRST: Operand = Argument(1);
const SECOND: Operand = Argument(2);
const THIRD: Operand = Argument(3);
/// Stands for whatever a library function writes that is not followed.
const UNKNOWN: Operand = State(16);

#[rustfmt::skip]
const LIBRARY: &[(&str, &[Probe])] = &[
    ("memcpy memmove mempcpy", &[Probe(Read, SECOND, Given(THIRD)), Probe(Write, FIRST, Given(THIRD))]),
    ("bcopy", &[Probe(Read, FIRST, Given(THIRD)), Probe(Write, SECOND, Given(THIRD))]),
    ("memset", &[Probe(Write, FIRST, Given(THIRD))]),
    ("bzero explicit_bzero", &[Probe(Write, FIRST, Given(SECOND))]),
    ("memcmp bcmp", &[Probe(Read, FIRST, Given(THIRD)), Probe(Read, SECOND, Given(THIRD))]),
    ("strcpy stpcpy", &[Probe(Read, SECOND, Text(None)), Probe(Write, FIRST, Text(None))]),
    ("strncpy stpncpy", &[Probe(Read, SECOND, Text(Some(THIRD))), Probe(Write, FIRST, Given(THIRD))]),
    ("strcat", &[Probe(Read, SECOND, Text(None)), Probe(Read, FIRST, Text(None)), Probe(Write, FIRST, Text(None))]),
    ("strncat", &[Probe(Read, SECOND, Text(Some(THIRD))), Probe(Read, FIRST, Text(None)), Probe(Write, FIRST, Text(None))]),
    // How far these go is not known, and the rest of the string may be long.
    ("atoi atol atoll atof strchr strchrnul strspn strcspn strpbrk strstr", &[Probe(Read, FIRST, Fixed(1))]),
    ("memchr", &[Probe(Read, FIRST, FirstOf(THIRD))]),
    ("strtol strtoul strtoll strtoull strtoimax strtoumax strtod strtof strtold", &[Probe(Read, FIRST, Fixed(1)), Probe(Write, SECOND, Pointer)]),
    ("strtok_r", &[Probe(Read, THIRD, Fixed(8)), Probe(Write, THIRD, Fixed(8)), Probe(Read, Result, Text(None))]),
    ("rand_r", &[Probe(Read, FIRST, Fixed(4)), Probe(Write, FIRST, Fixed(4))]),
    ("erand48 nrand48 jrand48", &[Probe(Read, FIRST, Fixed(6)), Probe(Write, FIRST, Fixed(6))]),
    ("frexp frexpf frexpl modff", &[Probe(Write, SECOND, Fixed(4))]),
    ("modf", &[Probe(Write, SECOND, Fixed(8))]),
    ("sincosf", &[Probe(Write, SECOND, Fixed(4)), Probe(Write, THIRD, Fixed(4))]),
    ("sincos", &[Probe(Write, SECOND, Fixed(8)), Probe(Write, THIRD, Fixed(8))]),
    ("strlen strrchr puts fputs", &[Probe(Read, FIRST, Text(None))]),
    ("strnlen", &[Probe(Read, FIRST, Text(Some(SECOND)))]),
    ("strcmp strcasecmp", &[Probe(Read, FIRST, Text(None)), Probe(Read, SECOND, Text(None))]),
    ("strncmp strncasecmp", &[Probe(Read, FIRST, Text(Some(THIRD))), Probe(Read, SECOND, Text(Some(THIRD)))]),
    ("sprintf", &[Probe(Write, FIRST, Text(None))]),
    ("snprintf", &[Probe(Write, FIRST, Text(Some(SECOND)))]),
    ("qsort", &[Probe(Read, FIRST, Product(SECOND, THIRD)), Probe(Write, FIRST, Product(SECOND, THIRD))]),
    ("fread", &[Probe(Write, FIRST, Product(SECOND, Result))]),
    ("fwrite", &[Probe(Read, FIRST, Product(SECOND, Result))]),
    ("read pread", &[Probe(Write, SECOND, Given(Result))]),
    ("write pwrite", &[Probe(Read, SECOND, Given(Result))]),
    ("fgets", &[Probe(Write, Result, Text(None))]),
    ("malloc valloc", &[Probe(Fresh, Result, Given(FIRST))]),
    ("calloc", &[Probe(Fresh, Result, Product(FIRST, SECOND))]),
    ("aligned_alloc memalign", &[Probe(Fresh, Result, Given(SECOND))]),
    ("strdup", &[Probe(Read, FIRST, Text(None)), Probe(Fresh, Result, Text(None)), Probe(Write, Result, Text(None))]),
    ("realloc", &[Probe(Moved, Result, Given(SECOND))]),
];

pub(super) type Probes = Vec<(InstId, Vec<Probe>)>;

pub(super) fn find(module: &Module, func: &Function, memory: &MemoryView, callees: &Callees) -> Probes {
    let of = |id: InstId| {
        let (inst, at) = (&func[id], Argument(0));
        let size_of = |value: Value| Fixed(func.ty(value).size());
        match &inst.op {
            Op::Load(_) => vec![Probe(Read, at, size_of(inst.results[0]))],
            Op::Store(_) => vec![Probe(Write, at, size_of(inst.args[1]))],
            Op::AtomicUpdate(_) | Op::CompareSwap => {
                [Read, Write].map(|effect| Probe(effect, at, size_of(inst.args[1]))).into()
            }
            Op::Copy => vec![Probe(Read, FIRST, Given(SECOND)), Probe(Write, at, Given(SECOND))],
            Op::VaStart => vec![Probe(Write, at, Fixed(8))],
            Op::VaArg | Op::VaRecord(_) => [Read, Write].map(|effect| Probe(effect, at, Fixed(8))).into(),
            Op::Fill => vec![Probe(Write, at, Given(SECOND))],
            &Op::Local { size, .. } => vec![Probe(Fresh, Result, Fixed(size))],
            Op::DynamicLocal { .. } | Op::Alloca => vec![Probe(Fresh, Result, Given(at))],
            Op::Call(signature) => {
                let records = signature.params.iter().zip(1..).filter_map(|(param, at)| match param {
                    Param::Record(layout) => Some(Probe(Read, Argument(at), Fixed(layout.size))),
                    _ => None,
                });
                let callee = func.callee(id).filter(|&callee| !callees.is_defined(callee));
                let is_named =
                    |(names, _): &&(&str, _)| names.split(' ').any(|known| known == name(module, callee));
                let probes = LIBRARY.iter().find(is_named).map(|(_, probes)| *probes);
                let state = callee.and_then(|_| {
                    let effects = memory.effects(func, id);
                    match effects.barrier.map(|barrier| barrier.kind) {
                        Some(BarrierKind::InputOutput) => Some(State(0)),
                        Some(BarrierKind::LibraryState) => Some(State(8)),
                        Some(BarrierKind::Exits | BarrierKind::Allocates) => None,
                        _ => (probes.is_none() && !effects.writes.is_empty()).then_some(UNKNOWN),
                    }
                });
                let state = state
                    .into_iter()
                    .flat_map(|word| [Read, Write].map(|effect| Probe(effect, word, Fixed(8))));
                let known = probes.into_iter().flatten().copied();
                records.chain(known.filter(|probe| probe.fits(func, id))).chain(state).collect()
            }
            _ => Vec::new(),
        }
    };
    func.insts_in(func.body)
        .into_iter()
        .map(|inst| (inst, of(inst)))
        .filter(|(_, probes)| !probes.is_empty())
        .collect()
}

impl Probe {
    /// Whether the call has the standard types.
    fn fits(self, func: &Function, call: InstId) -> bool {
        let has = |operand, ty| match operand {
            Argument(at) => func[call].args.get(at).is_some_and(|&arg| func.ty(arg) == ty),
            _ => func.types(&func[call].results) == [ty],
        };
        let has_size = match self.2 {
            Given(size) | FirstOf(size) | Text(Some(size)) => has(size, Type::I64),
            Product(a, b) => has(a, Type::I64) && has(b, Type::I64),
            Fixed(_) | Pointer | Text(None) => true,
        };
        has_size && has(self.1, Type::PTR) && (self.0 != Moved || has(FIRST, Type::PTR))
    }
}

/// Accesses with the same words on one line are one site.
#[derive(Default)]
pub(super) struct Sites(BTreeMap<Site, u16>);

impl Sites {
    pub fn number(
        &mut self,
        func: &Function,
        probes: &Probes,
        program: &mut Program,
    ) -> FxHashMap<InstId, u16> {
        let accesses =
            probes.iter().filter(|(_, probes)| probes.iter().any(|probe| matches!(probe.0, Read | Write)));
        let numbered = accesses.map(|&(inst, ref probes)| {
            let (mut position, text) =
                (position(func[inst].span), func[inst].text.as_deref().unwrap_or_default().to_owned());
            position.2 = 0;
            let is_call = matches!(func[inst].op, Op::Call(_)) || ["memcpy", "memset"].contains(&&*text);
            let text = if is_call && !text.is_empty() { text + "()" } else { text };
            let site =
                Some(Site { position, text, is_opaque: probes.iter().any(|probe| probe.1 == UNKNOWN) })
                    .filter(|site| self.0.len() < MAX_SITES || self.0.contains_key(site));
            let number = self.0.entry(site.unwrap_or_default()).or_insert_with_key(|site| {
                program.sites.push(site.clone());
                (program.sites.len() - 1) as u16
            });
            (inst, *number)
        });
        numbered.collect()
    }
}

pub(super) fn report(
    module: &mut Module,
    func: &mut Function,
    probes: &Probes,
    numbering: &Numbering,
    state: SymbolId,
    edits: &mut Edits,
) {
    for (param, address) in func.signature.clone().params.iter().zip(func[func.body].params.clone()) {
        if let Param::Record(layout) = param {
            edits.add(func, Point::Start(func.body), |b| {
                let args = [address, b.i64(layout.size as i64)];
                record(module, b, "fresh", &args, &[]);
            });
        }
    }
    for &(inst, ref probes) in probes {
        for &probe in probes {
            let kept = (probe.0 == Moved).then(|| {
                let (old, size) = (func[inst].args[1], module.import("malloc_usable_size"));
                [old, edits.add(func, Point::Before(inst), |b| b.call(size, &[old], &[Type::I64])[0])]
            });
            edits.add(func, Point::After(inst), |b| {
                let address = operand(b, inst, probe.1, state);
                let mut event = ["read", "write", "fresh", "moved"][probe.0 as usize].to_owned();
                let mut args = vec![address];
                match probe {
                    Probe(Read | Write, _, Fixed(bytes @ (1 | 2 | 4 | 8))) => event += &format!("_{bytes}"),
                    _ => args.push(size(module, b, inst, probe.2, address, state)),
                }
                args.extend(kept.into_iter().flatten());
                args.extend(matches!(probe.0, Read | Write).then(|| number(b, numbering.sites[&inst])));
                record(module, b, &event, &args, &[]);
            });
        }
    }
}

fn operand(b: &mut Builder, inst: InstId, operand: Operand, state: SymbolId) -> Value {
    match operand {
        Argument(at) => b.func[inst].args[at],
        Result => b.func.result(inst),
        State(offset) => {
            let state = b.func.symbol(state);
            b.offset(state, offset)
        }
    }
}

fn size(
    module: &mut Module,
    b: &mut Builder,
    inst: InstId,
    size: Size,
    address: Value,
    state: SymbolId,
) -> Value {
    let given = match size {
        Fixed(bytes) => return b.i64(bytes as i64),
        Text(limit) => {
            let limit = match limit {
                Some(limit) => operand(b, inst, limit, state),
                None => b.i64(-1),
            };
            return record(module, b, "text", &[address, limit], &[Type::I64])[0];
        }
        Given(size) => operand(b, inst, size, state),
        FirstOf(count) => {
            let (count, one) = (operand(b, inst, count, state), b.i64(1));
            b.binary(BinOp::UMin, count, one)
        }
        Pointer => {
            let (address, eight) = (b.cast(Cast::Bits, address, Type::I64), b.i64(8));
            b.binary(BinOp::UMin, address, eight)
        }
        Product(x, y) => {
            let [x, y] = [x, y].map(|factor| operand(b, inst, factor, state));
            b.binary(BinOp::Mul, x, y)
        }
    };
    // A failed `read` gives a negative count.
    let zero = b.i64(0);
    b.binary(BinOp::SMax, given, zero)
}
