//! Inlining, from the start of the program down.

use std::rc::Rc;

use asterix_ir::{Function, InstId, Linkage, Param, Span, SymbolId, Type};

use super::branches::Goal;
use super::facts::Facts;
use super::memory::Object;
use super::value::{Address, Known, Operand};
use super::{Flattener, Frame, Operands, Place};
use crate::Assumed;

/// How many calls may nest.
const MAX_DEPTH: usize = 64;

/// How many calls may nest in code that is known not to run, and is only counted.
const MAX_DEAD_DEPTH: usize = 16;

impl<'m> Flattener<'m> {
    pub(super) fn run_program(&mut self) {
        let module = self.module;
        let root = |symbol: SymbolId| Place { site: 0, span: Span::NONE }.part(symbol.as_u32());
        let main = module.find("main").and_then(|main| module.functions.get_key_value(&main));
        let Some((&main, func)) = main else {
            self.assume(Span::NONE, Assumed::NoMain);
            for (&symbol, func) in &module.functions {
                if matches!(module.symbols[symbol].linkage, Linkage::External | Linkage::Weak) {
                    self.inline(root(symbol), symbol, func, Operands::new());
                    self.guards.stack.clear();
                }
            }
            return;
        };
        let mut constructors = module.constructors.clone();
        constructors.sort_by_key(|&(priority, _)| priority);
        for (&symbol, func) in
            constructors.iter().filter_map(|(_, symbol)| module.functions.get_key_value(symbol))
        {
            self.inline(root(symbol), symbol, func, Operands::new());
        }
        let args = self.command_line();
        self.inline(root(main), main, func, args);
    }

    /// `argc` and `argv`.
    fn command_line(&mut self) -> Operands {
        let argv = self.memory.create(Object::holding(Some(&[]), None), &self.guards);
        let words = std::iter::once(&b"program"[..]).chain(self.options.args.iter().map(Vec::as_slice));
        for (position, word) in (0..).zip(words) {
            let word = self.memory.create(Object::holding(Some(word), None), &self.guards);
            self.memory.preset(argv.moved(Some(8 * position)), Known::Address(word));
        }
        let argc = Known::int(Type::I32, self.options.args.len() as i128 + 1);
        [argc, Known::Address(argv)].into_iter().map(Operand::of).collect()
    }

    pub(super) fn call(&mut self, frame: &mut Frame<'m>, id: InstId) -> Option<Operands> {
        let (inst, place) = (&frame.func[id], frame.place(id));
        let (callee, args) = (self.operand(frame, inst.args[0]), self.operands(frame, &inst.args[1..]));
        if frame.facts.tail_calls.contains(&id) {
            self.jump(Goal::Restart, args);
            return None;
        }
        let symbol = match callee.known {
            Known::Address(Address { object, .. }) => {
                self.memory.object(object).and_then(|object| object.symbol)
            }
            _ => None,
        };
        let Some(symbol) = symbol.map(|symbol| self.module.symbols[symbol].alias_of.unwrap_or(symbol)) else {
            self.assume(place.span, Assumed::IndirectCall);
            return Some(self.opaque_call(frame, id, &args));
        };
        let is_ours = self.module.symbols[symbol].linkage != Linkage::InlineOnly;
        match self.module.functions.get(&symbol) {
            Some(func) if is_ours || !self.is_library(symbol) => match self.may_inline(place.span, symbol) {
                true => self.inline(place.part(symbol.as_u32()), symbol, func, args),
                false => Some(self.pure_call(frame, id, &args, Known::Nothing)),
            },
            _ => self.library_call(frame, id, symbol, &args),
        }
    }

    fn may_inline(&mut self, span: Span, symbol: SymbolId) -> bool {
        let active = self.calls.iter().filter(|&&caller| caller == symbol).count();
        if self.guards.is_dead() {
            return active == 0 && self.calls.len() < MAX_DEAD_DEPTH && !self.is_spent();
        }
        let depth = self.effort.recursion;
        if active >= depth as usize {
            let function = self.module.symbols[symbol].source_name().into();
            self.assume(span, Assumed::RecursionDepth { function, depth });
        } else if self.calls.len() >= MAX_DEPTH {
            self.assume(span, Assumed::CallDepth(MAX_DEPTH));
        } else {
            return !self.is_spent();
        }
        false
    }

    fn inline(
        &mut self,
        place: Place,
        symbol: SymbolId,
        func: &'m Function,
        mut args: Operands,
    ) -> Option<Operands> {
        let is_main = &*self.module.symbols[symbol].name == "main";
        let facts =
            self.facts.entry(symbol).or_insert_with(|| Rc::new(Facts::of(func, symbol, is_main))).clone();
        let mut frame =
            Frame { func, facts, path: place.site, values: vec![Operand::UNKNOWN; func.value_count()] };
        self.steps += func.value_count() as u64 / 16;
        let copies = self.pass_records(place, func, &mut args);
        let mark = self.mark();
        self.calls.push(symbol);
        if frame.facts.tail_calls.is_empty() {
            frame.bind(&func[func.body].params, &args);
            self.region(&mut frame, func.body);
        } else {
            self.tail_loop(&mut frame, &args);
        }
        self.calls.pop();
        copies.into_iter().for_each(|copy| self.release(copy));
        // An early return out of a loop is assumed not to happen, unless there is no other.
        if self.jumps[mark.jumps..].iter().any(|jump| !jump.leaves && jump.path.live) {
            self.jumps.extract_if(mark.jumps.., |jump| jump.leaves).for_each(drop);
        }
        let returns = self.arrivals(mark, Goal::Return);
        self.jumps.truncate(mark.jumps);
        self.converge(place, mark, returns)
    }

    /// Gives the callee its own copy of each record.
    fn pass_records(&mut self, place: Place, func: &Function, args: &mut Operands) -> Vec<Address> {
        let mut copies = Vec::new();
        for (position, (param, arg)) in (0..).zip(func.signature.params.iter().zip(args)) {
            let Param::Record(layout) = param else { continue };
            let place = place.part(u32::MAX / 2 + position);
            let copy = self.allocate(place, Object::of_size(Some(layout.size)), 0);
            self.copy(place.part(0), copy, *arg, Some(layout.size));
            copies.push(self.locate(copy, None, None).address);
            *arg = Operand::of(copy.known);
        }
        copies
    }
}
