//! The memory that a call reaches through its pointer arguments alone, and that can so be swapped for a copy.

use asterix_ir::{
    BinOp, Cast, Def, Function, Inst, InstId, Module, Op, Purity, SymbolId, SymbolKind, Type, Value,
};
use rustc_hash::FxHashSet;

use super::Length;
use crate::memory::{Effects, MemoryView, ObjectSet};

/// The functions that are searched for other ways to an argument's memory.
const MAX_CALLEES: usize = 32;
const STRING_READERS: [&str; 7] = ["strlen", "strcmp", "strspn", "strcspn", "atoi", "atol", "atof"];

pub(super) struct Call {
    /// The position of each such argument, with whether its memory may be written.
    pub passed: Vec<(usize, bool)>,
    pub length: Length,
    /// What it reads and writes in other ways.
    pub rest: [ObjectSet; 2],
    /// Once its arguments are checked, no values can make it fault or hang.
    pub is_harmless: bool,
}

/// How the functions that a call runs could get at memory, other than by its pointer arguments.
struct Reach {
    named: ObjectSet,
    /// They load or store pointers.
    follows_pointers: bool,
}

impl Call {
    pub fn of(
        module: &Module,
        func: &Function,
        memory: &MemoryView,
        call: InstId,
        effects: &Effects,
    ) -> Call {
        let library = func.callee(call).filter(|_| memory.is_library_call(func, call));
        let (name, types) =
            (library.map_or("", |id| &*module.symbols[id].name), func.types(&func[call].args));
        let length = match (name, &types[1..]) {
            ("qsort", [Type::PTR, Type::I64, Type::I64, _]) => Length::Elements(2),
            ("memmove" | "memcmp", [Type::PTR, Type::PTR, Type::I64]) => Length::Argument(3),
            _ if STRING_READERS.contains(&name) => Length::Text,
            _ => Length::Whole,
        };
        let mut found = Call {
            passed: Vec::new(),
            length,
            rest: [effects.reads.clone(), effects.writes.clone()],
            is_harmless: false,
        };
        if found.rest.iter().all(ObjectSet::is_empty) {
            // Of the library, these divide, loop on an argument, or look it up in a table.
            let is_delicate =
                name.ends_with("div") || ["jn", "yn", "is"].iter().any(|start| name.starts_with(start));
            found.is_harmless =
                library.is_some_and(|id| memory.promise(id) == Purity::Unknown) && !is_delicate;
            return found;
        }
        let gives_address =
            func[call].results.iter().any(|&result| func.ty(result) == Type::PTR && is_used(func, result));
        let follows_pointers = library.is_some() && length == Length::Whole;
        let Some(reach) = reach(module, func, memory, call, follows_pointers).filter(|_| !gives_address)
        else {
            return found;
        };
        let [mut hidden, mut exposed] = <[ObjectSet; 2]>::default();
        for (at, &arg) in func[call].args.iter().enumerate().skip(1).filter(|&(at, _)| types[at] == Type::PTR)
        {
            let objects = memory.objects(func, arg);
            let [reads, writes] = found.rest.each_ref().map(|touched| objects.intersects(touched));
            let is_direct = !reach.follows_pointers || memory.is_never_stored(func, arg);
            if is_direct
                && !objects.intersects(&reach.named)
                && (reads || writes || length != Length::Whole && name != "qsort")
            {
                hidden.union_with(&objects);
                found.passed.push((at, writes && (name != "memmove" || at == 1)));
            } else {
                exposed.union_with(&objects);
            }
        }
        found.is_harmless = matches!(length, Length::Text | Length::Argument(_)) && effects.barrier.is_none();
        let hidden = hidden.without(&exposed);
        found.rest = found
            .rest
            .map(|objects| if found.is_harmless { ObjectSet::default() } else { objects.without(&hidden) });
        found
    }
}

fn is_used(func: &Function, wanted: Value) -> bool {
    let mut is_used = false;
    func.walk_uses(func.body, &mut |value| is_used |= value == wanted);
    is_used
}

/// Whether the function makes a number of an address, which would tell a copy from the original. Differences do not.
fn shows_address(func: &Function) -> bool {
    let is_address = |value: Value| {
        func.producer(value)
            .is_some_and(|cast| cast.op == Op::Cast(Cast::Bits) && func.ty(cast.args[0]) == Type::PTR)
    };
    let is_difference = |inst: &&Inst| {
        matches!(inst.op, Op::Binary(BinOp::Sub, _)) && inst.args.iter().all(|&arg| is_address(arg))
    };
    let mut uses = 0;
    func.walk_uses(func.body, &mut |value| uses += usize::from(is_address(value)));
    uses > 2 * func.insts_in(func.body).into_iter().map(|inst| &func[inst]).filter(is_difference).count()
}

fn symbol(func: &Function, value: Value) -> Option<SymbolId> {
    if let Def::Symbol(id) = func.def(value) { Some(id) } else { None }
}

fn reach(
    module: &Module,
    func: &Function,
    memory: &MemoryView,
    call: InstId,
    follows_pointers: bool,
) -> Option<Reach> {
    let mut reach = Reach { named: ObjectSet::default(), follows_pointers };
    let mut pending: Vec<_> = func[call].args.iter().filter_map(|&arg| symbol(func, arg)).collect();
    pending.retain(|&id| module.symbols[id].kind == SymbolKind::Function);
    let is_direct = |func: &Function, inst: InstId| {
        let compares =
            func.callee(inst).is_some_and(|id| ["qsort", "bsearch"].contains(&&*module.symbols[id].name));
        func.callee(inst).is_some()
            && (!compares || func[inst].args.last().is_some_and(|&last| symbol(func, last).is_some()))
    };
    let mut seen = FxHashSet::default();
    is_direct(func, call).then_some(())?;
    while let Some(id) = pending.pop().filter(|_| seen.len() <= MAX_CALLEES) {
        if !seen.insert(id) {
            continue;
        }
        let Some(callee) = module.functions.get(&id) else {
            reach.named.union_with(&memory.objects_of_symbol(id));
            // A function that is only promised to be pure may read any pointer.
            reach.follows_pointers |= memory.promise(id) != Purity::Unknown;
            continue;
        };
        (!shows_address(callee)).then_some(())?;
        callee.walk_uses(callee.body, &mut |value| pending.extend(symbol(callee, value)));
        for inst in callee.insts_in(callee.body) {
            let (op, args) = (&callee[inst].op, &callee[inst].args);
            // A number that becomes an address may lead anywhere.
            let converts_address = *op == Op::Cast(Cast::Bits) && callee.ty(callee.result(inst)) == Type::PTR;
            (!converts_address && (!matches!(op, Op::Call(_)) || is_direct(callee, inst))).then_some(())?;
            reach.follows_pointers |= match op {
                Op::Load(_) => callee.ty(callee.result(inst)) == Type::PTR,
                Op::Store(_) => callee.ty(args[1]) == Type::PTR,
                Op::Call(_) => {
                    callee.callee(inst).is_some_and(|id| !module.is_defined(id))
                        && callee.types(&args[1..]).contains(&Type::PTR)
                }
                _ => matches!(op, Op::VaArg | Op::VaRecord(_)),
            };
        }
    }
    (seen.len() <= MAX_CALLEES).then_some(reach)
}
