//! What a unit reads and writes, and which state of the C library it uses.

use asterix_ir::{Def, Function, InstId, Module, Op, Order, SymbolId, Value};
use rustc_hash::FxHashSet;

use super::program::ERRNO_READERS;
use super::{Body, Channel, Stream, Subject, Unit};
use crate::loops::base_of;
use crate::memory::{BarrierKind, Effects, MemoryView, ObjectSet};

/// Beyond this many in a unit, accesses are told apart by their objects alone.
const MAX_ACCESSES: usize = 48;
/// How many instructions of called functions are looked at, in search of what hides behind their input and output.
const MAX_CALLED: usize = 3000;
const MAX_CALL_DEPTH: usize = 6;
/// These have to stay beside the work that they time or pace.
pub const CLOCKS: [&str; 7] =
    ["clock", "time", "gettimeofday", "clock_gettime", "timespec_get", "sleep", "usleep"];

/// A file that is known before the loop starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum File {
    Standard(&'static str),
    /// A `FILE` pointer, or a descriptor.
    Value(Value),
}

/// Uses of one kind keep their order. `Other` keeps its order with all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    Input(File),
    Output(File),
    Random,
    Other,
}

#[derive(Clone)]
struct Access {
    effects: Effects,
    /// The address and size of a plain load or store.
    bytes: Option<(Value, u64)>,
}

#[derive(Clone, Default)]
pub(super) struct Touch {
    /// All that the unit itself does.
    pub own: Effects,
    /// With what the C library, or whoever is at the far end of a file, may do meanwhile.
    pub all: Effects,
    pub states: Vec<State>,
    accesses: Vec<Access>,
}

fn collide(a: &Effects, b: &Effects) -> bool {
    a.writes.intersects(&b.reads) || a.writes.intersects(&b.writes) || b.writes.intersects(&a.reads)
}

pub(super) fn touches(effects: &Effects, objects: &ObjectSet) -> bool {
    effects.reads.intersects(objects) || effects.writes.intersects(objects)
}

impl Touch {
    /// Fails for what could end the loop unseen, what another thread could be watching, and what reads a clock.
    pub fn of(subject: &Subject, body: &Body, inside: &FxHashSet<Value>, unit: &Unit) -> Option<Touch> {
        let mut scan = Scan { subject, touch: Touch::default(), budget: MAX_CALLED };
        let known = |value: Value| {
            (!inside.contains(&value) && body.index != Some(value)).then_some(File::Value(value))
        };
        unit.insts.iter().try_for_each(|&inst| scan.inst(subject.function, inst, &known, 0))?;
        let mut touch = scan.touch;
        if touch.accesses.len() > MAX_ACCESSES {
            touch.accesses = vec![Access { effects: touch.own.clone(), bytes: None }];
        }
        Some(touch)
    }

    /// The same, less its accesses to these objects.
    pub fn without(&self, objects: &ObjectSet) -> Touch {
        let mut less = self.clone();
        let parts = less.accesses.iter_mut().map(|access| &mut access.effects);
        for effects in parts.chain([&mut less.own, &mut less.all]) {
            effects.reads = effects.reads.clone().without(objects);
            effects.writes = effects.writes.clone().without(objects);
        }
        less
    }

    pub fn is_empty(&self) -> bool {
        self.states.is_empty() && self.all.reads.is_empty() && self.all.writes.is_empty()
    }

    /// Whether the two may have to keep their order, in any iterations.
    pub fn conflicts(&self, other: &Touch, func: &Function, view: &MemoryView) -> bool {
        let clash = |a: &State, b: &State| {
            [a, b].contains(&&State::Other) || std::mem::discriminant(a) == std::mem::discriminant(b)
        };
        let by_library = |a: &Touch, b: &Touch| !a.states.is_empty() && collide(&a.all, &b.own);
        let meet = |a: &Access, b: &Access| {
            collide(&a.effects, &b.effects)
                && a.bytes.zip(b.bytes).is_none_or(|(a, b)| view.may_ever_overlap(func, a, b))
        };
        self.states.iter().any(|a| other.states.iter().any(|b| clash(a, b)))
            || by_library(self, other)
            || by_library(other, self)
            || collide(&self.own, &other.own)
                && self.accesses.iter().any(|a| other.accesses.iter().any(|b| meet(a, b)))
    }
}

/// Whether the address is that of a table of `<ctype.h>`, or of the pointer to one, in a locale that never changes.
fn is_in_character_table(module: &Module, func: &Function, view: &MemoryView, address: Value) -> bool {
    let is_locator = |value: Value| {
        let Def::Result(call) = func.def(value) else { return false };
        func.callee(call).is_some_and(|callee| module.symbols[callee].name.starts_with("__ctype_"))
            && view.effects(func, call).barrier.is_none()
    };
    let base = base_of(func, address);
    is_locator(base)
        || func
            .producer(base)
            .is_some_and(|load| load.op == Op::Load(Order::Plain) && is_locator(load.args[0]))
}

struct Scan<'a> {
    subject: &'a Subject<'a>,
    touch: Touch,
    budget: usize,
}

impl Scan<'_> {
    /// `known` names the file that a value of this function stands for.
    fn inst(
        &mut self,
        function: SymbolId,
        inst: InstId,
        known: &dyn Fn(Value) -> Option<File>,
        depth: usize,
    ) -> Option<()> {
        let Subject { module, program, .. } = *self.subject;
        let (func, view) = (module.functions.get(&function)?, self.subject.memory.view(function));
        match func[inst].op {
            Op::Alloca | Op::VaStart | Op::VaArg | Op::VaRecord(_) => return None,
            _ if func[inst].op.is_pure() || program.loaded_file(func, inst).is_some() => return Some(()),
            Op::Load(Order::Plain) if is_in_character_table(module, func, &view, func[inst].args[0]) => {
                return Some(());
            }
            _ => {}
        }
        let name = func.callee(inst).map_or("", |callee| &module.symbols[callee].name);
        (!CLOCKS.contains(&name) && !ERRNO_READERS.contains(&name)).then_some(())?;
        let file = |value: Value| match func.def(value) {
            Def::Result(load) => program.loaded_file(func, load).map(File::Standard).or_else(|| known(value)),
            _ => known(value),
        };
        let all = view.effects(func, inst);
        let mut is_plain = program.is_closed;
        let own = match all.barrier.map(|barrier| barrier.kind) {
            None | Some(BarrierKind::Allocates) => all.clone(),
            Some(BarrierKind::LibraryState | BarrierKind::InputOutput)
                if view.is_library_call(func, inst) =>
            {
                (!view.may_read_errno_unseen(func, inst)).then_some(())?;
                let stream = |stream| match stream {
                    Stream::Standard(name) => (!program.shadows_files).then_some(File::Standard(name)),
                    Stream::Argument(position) => file(*func[inst].args.get(position + 1)?),
                };
                let state = view.channel(func, inst).and_then(|channel| match channel {
                    Channel::Input(from) => stream(from).map(State::Input),
                    Channel::Output(to) => stream(to).map(State::Output),
                    Channel::Random => Some(State::Random),
                });
                self.touch.states.push(state.unwrap_or(State::Other));
                is_plain &= state.is_some();
                match state {
                    Some(State::Random) => Effects::default(),
                    Some(_) => view.argument_effects(func, inst),
                    None => all.clone(),
                }
            }
            // A function of the program may hide a way out, or a clock, behind the barrier that it shows.
            Some(BarrierKind::LibraryState | BarrierKind::InputOutput) => {
                let callee = func.callee(inst)?;
                let called = module.final_body(callee).filter(|_| depth < MAX_CALL_DEPTH)?;
                let passed = |value: Value| {
                    let position = called[called.body].params.iter().position(|&param| param == value)?;
                    file(*func[inst].args.get(position + 1)?)
                };
                let insts = called.insts_in(called.body);
                self.budget = self.budget.checked_sub(insts.len())?;
                insts.into_iter().try_for_each(|inner| self.inst(callee, inner, &passed, depth + 1))?;
                view.argument_effects(func, inst)
            }
            Some(_) => return None,
        };
        let bytes = match func[inst].op {
            Op::Load(_) if depth == 0 => Some((func[inst].args[0], func.ty(func.result(inst)).size())),
            Op::Store(_) if depth == 0 => Some((func[inst].args[0], func.ty(func[inst].args[1]).size())),
            _ => None,
        };
        self.touch.own.union_with(&own);
        self.touch.all.union_with(if is_plain { &own } else { &all });
        if !own.reads.is_empty() || !own.writes.is_empty() {
            self.touch.accesses.push(Access { effects: own, bytes });
        }
        Some(())
    }
}
