//! Turns each fork of a recursion into a proxy, a function that makes one call, and a call of the runtime.
//!
//! ```text
//! __asterix_fork(handle or site, proxy, context, calls)
//! proxy(context, index, handle): the piece for that index, with this handle as the last argument of its call
//! ```
//!
//! The fork's `work` is the handle that its function was given or, in the outermost call, the countdown of its site.
//! The store that counts down is added only here, since it would keep the loops around any caller serial.

use asterix_ir::{
    BinOp, Builder, Cast, Copier, Data, Def, Exit, Function, Inlining, InstId, Iterations, Linkage, Module,
    Op, RegionId, Signature, Substitution, Symbol, SymbolId, SymbolKind, Target, Type, Value,
};

use super::record::Record;
use crate::materialize::vacate;
use crate::runtime;

/// What the runtime keeps for a fork, and the byte of it that says to share whatever the cost.
const SITE_BYTES: u64 = 64;
const ALWAYS_AT: usize = 8;

pub fn add_site(module: &mut Module, name: &str, always: bool) -> SymbolId {
    let site = module.symbols.push(Symbol::new(name, SymbolKind::Data, Linkage::Internal));
    let bytes = if always { [&[0; ALWAYS_AT][..], &[1]].concat() } else { Vec::new() };
    module
        .data
        .insert(site, Data { size: SITE_BYTES, align: 64, read_only: false, bytes, relocations: Vec::new() });
    site
}

pub fn is_fork(op: &Op) -> bool {
    matches!(op, Op::Prune { tag, .. } if tag.iterations == Iterations::Recursive)
}

pub(super) fn forks_in(func: &Function) -> Vec<InstId> {
    func.insts_in(func.body).into_iter().filter(|&inst| is_fork(&func[inst].op)).collect()
}

/// The load of the countdown, in the outermost call.
pub fn countdown(func: &Function, fork: InstId) -> Option<InstId> {
    let Def::Result(inst) = func.def(func[fork].args[2]) else { return None };
    matches!(func[inst].op, Op::Load(_)).then_some(inst)
}

/// Those loads for all the forks of a function.
pub fn countdowns(func: &Function) -> Vec<InstId> {
    let mut loads: Vec<InstId> =
        forks_in(func).into_iter().filter_map(|fork| countdown(func, fork)).collect();
    loads.sort();
    loads.dedup();
    loads
}

/// Makes the outermost call of a recursion never fork.
pub(super) fn disable(func: &mut Function) {
    let (never, mut replaced) = (func.int(Type::I64, i64::MAX), Substitution::default());
    for load in forks_in(func).into_iter().filter_map(|fork| countdown(func, fork)) {
        replaced.insert(func.result(load), never);
    }
    replaced.apply(func, func.body);
}

pub(super) fn outline_forks(module: &mut Module) {
    let forking = module.functions.iter().filter(|(_, func)| !forks_in(func).is_empty());
    for id in forking.map(|(&id, _)| id).collect::<Vec<_>>() {
        let Some(mut func) = module.functions.remove(&id) else { continue };
        let forks = forks_in(&func);
        let loads = countdowns(&func);
        let shared = func.insts_in(func.body).into_iter().filter(|&inst| func[inst].op.is_parallel());
        let on_any_thread: Vec<InstId> =
            shared.flat_map(|inst| func.insts_in(func[inst].regions[0])).collect();
        for fork in forks {
            outline_fork(module, id, &mut func, fork, on_any_thread.contains(&fork));
        }
        loads.into_iter().for_each(|load| count_down(&mut func, load));
        module.functions.insert(id, func);
    }
}

fn outline_fork(
    module: &mut Module,
    owner: SymbolId,
    func: &mut Function,
    place: InstId,
    is_on_any_thread: bool,
) {
    let fork = vacate(func, place);
    let (inst, region, load) = (func[fork].clone(), func[place].regions[0], countdown(func, fork));
    let mut b = Builder::new(func, inst.span);
    let name = format!("{}.task{}", module.symbols[owner].name, module.symbols.len());
    let parent = match load {
        Some(load) => b.func[load].args[0],
        None if b.func.def(inst.args[2]) == Def::Param(b.func.body) && !is_on_any_thread => inst.args[2],
        // The handle is another thread's, or a pass has hidden it. Any fork may start afresh.
        None => b.func.symbol(add_site(module, &format!("{name}.site"), false)),
    };
    let symbol = module.symbols.push(Symbol::new(&name, SymbolKind::Function, Linkage::Internal));
    let entry = runtime::entry(module, "__asterix_fork");
    let captures = b.func.captures(inst.regions[0]);
    let context = Record::of(b.func.types(&captures));
    let (address, proxy) = (b.local(context.size.max(8) as u64, 16), b.func.symbol(symbol));
    context.store(&mut b, address, &captures);
    let parent = b.cast(Cast::Bits, parent, Type::I64);
    b.call(entry, &[parent, proxy, address, inst.args[1]], &[]);
    let insts = b.finish();
    (func[region].insts, func[region].exit) = (insts, Exit::yields(&[]));
    module.functions.insert(symbol, make_proxy(func, fork, &captures, &context));
}

fn make_proxy(func: &Function, fork: InstId, captures: &[Value], context: &Record) -> Function {
    let (piece, span) = (func[fork].regions[0], func[fork].span);
    let mut proxy = Function::new(Signature::scalars(&[Type::PTR, Type::I64, Type::I64], &[]), span);
    proxy.inlining = Inlining::Never;
    let (body, params) = (proxy.body, proxy[proxy.body].params.clone());
    let mut b = Builder::new(&mut proxy, span);
    let (one, mut copier) = (b.i64(1), Copier::out_of(func));
    copier.bind(&func[piece].params, &[params[1], b.binary(BinOp::Add, params[1], one)]);
    copier.bind(captures, &context.load(&mut b, params[0]));
    let (insts, _) = copier.contents(b.func, piece);
    (proxy[body].insts, proxy[body].exit) = ([b.finish(), insts].concat(), Exit::new(Target::Return, &[]));
    pass_handle(&mut proxy, body, params[2]);
    proxy
}

/// Makes the handle the last argument of the calls in the piece of a fork.
pub fn pass_handle(func: &mut Function, piece: RegionId, handle: Value) {
    for inst in func.insts_in(piece) {
        if let (Op::Call(_), [_, .., last]) = (func[inst].op.clone(), &mut func[inst].args[..]) {
            *last = handle;
        }
    }
}

pub fn count_down(func: &mut Function, place: InstId) {
    let load = vacate(func, place);
    let (site, count, span, region) =
        (func[load].args[0], func.result(load), func[load].span, func[place].regions[0]);
    let mut b = Builder::new(func, span);
    b.insts.push(load);
    let one = b.i64(1);
    let next = b.binary(BinOp::Sub, count, one);
    b.store(site, next);
    let insts = b.finish();
    (func[region].insts, func[region].exit) = (insts, Exit::yields(&[count]));
}
