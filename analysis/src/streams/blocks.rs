//! Buffers of which each iteration under way can have its own copy.

use asterix_ir::{Def, Function, InstId, Op, SymbolId, SymbolKind, Target, Value};
use rustc_hash::FxHashSet;

use super::cover::cover;
use super::touch::{Touch, touches};
use super::{Body, Part, Subject};
use crate::loops::{Poly, base_of};
use crate::memory::{BarrierKind, ObjectSet};

/// The alignment of a ring.
const MAX_ALIGNMENT: u32 = 64;
const MAX_BYTES: u64 = 16 << 20;
const MAX_CANDIDATES: usize = 16;
const CALLS_BACK: [&str; 2] = ["qsort", "bsearch"];

/// All of one object, which the loop reaches only through addresses that it computes from `base`.
#[derive(Clone)]
pub struct Block {
    pub base: Value,
    pub size: Size,
    pub keeping: Keeping,
    pub(super) objects: ObjectSet,
}

#[derive(Clone, Copy)]
pub enum Size {
    Fixed(u64),
    /// The product of these.
    Product(Value, Option<Value>),
}

#[derive(Clone)]
pub enum Keeping {
    /// It is declared in the body.
    Local,
    /// An iteration reads only what it has written. If the program looks at it afterwards, these are the bytes that
    /// each iteration writes, and none does before an exit.
    Renamed { last: Option<[Poly; 2]> },
    /// One serial stage writes it in place, and copies it for the stages after it.
    Copied,
}

/// The memory that the body declares or allocates.
#[derive(Default)]
pub(super) struct Own {
    /// No iteration can reach another's.
    pub private: ObjectSet,
    /// Locals that cannot move to a ring, so that all their users have to share a stage.
    pub pinned: Vec<ObjectSet>,
    /// All locals.
    pub frame: ObjectSet,
}

pub(super) fn find(subject: &Subject, body: &Body, touched: &[Touch]) -> (Vec<Block>, Own) {
    let (func, view) = (subject.func, subject.view());
    let passed = [&func.captures(body.region)[..], &body.carried].concat();
    let (mut blocks, mut own) = (Vec::new(), Own::default());
    for unit in &body.units {
        for &inst in &unit.insts {
            let is_local = matches!(func[inst].op, Op::Local { .. } | Op::DynamicLocal { .. });
            let is_borrowed =
                func.callee(inst).is_some_and(|id| &*subject.module.symbols[id].name == "__asterix_borrow");
            if !is_local && !is_borrowed && !view.is_allocation(func, inst) {
                continue;
            }
            let base = func.result(inst);
            let objects = view.confined(func, &[base]);
            let is_private =
                !objects.is_empty() && !passed.iter().any(|&value| view.may_hold(func, value, &objects));
            if is_private {
                own.private.union_with(&objects);
            }
            if is_local {
                own.frame.union_with(&view.objects(func, base));
            }
            match func[inst].op {
                _ if !is_local || unit.part != Part::Inst(inst) => {}
                Op::Local { size, align } if is_private && align <= MAX_ALIGNMENT && size <= MAX_BYTES => {
                    blocks.push(Block { base, size: Size::Fixed(size), keeping: Keeping::Local, objects })
                }
                _ => own.pinned.push(view.objects(func, base)),
            }
        }
    }
    let inside = func.values_defined_in(body.region);
    let mut bases: Vec<Value> = Vec::new();
    for &value in body.units.iter().flat_map(|unit| &unit.operands).filter(|value| !inside.contains(value)) {
        if func.ty(value) == asterix_ir::Type::PTR && !bases.contains(&base_of(func, value)) {
            bases.push(base_of(func, value));
        }
    }
    let is_written =
        |base: &Value| touched.iter().any(|touch| touch.own.writes.intersects(&view.objects(func, *base)));
    let candidates = bases.into_iter().filter(is_written).take(MAX_CANDIDATES);
    blocks.extend(candidates.filter_map(|base| outer_block(subject, body, touched, &passed, base)));
    (blocks, own)
}

fn outer_block(
    subject: &Subject,
    body: &Body,
    touched: &[Touch],
    passed: &[Value],
    base: Value,
) -> Option<Block> {
    let (func, view) = (subject.func, subject.view());
    let size =
        size_of(subject, base).filter(|size| !matches!(size, Size::Fixed(bytes) if *bytes > MAX_BYTES))?;
    let objects = view.confined(func, &[base]);
    let is_derived = |value: Value| func.ty(value) == asterix_ir::Type::PTR && base_of(func, value) == base;
    let is_hidden = |touch: &Touch| touches(&touch.without(&objects).all, &objects);
    let may_free = |inst: InstId| {
        let effects = view.effects(func, inst);
        effects.barrier.is_some_and(|barrier| barrier.kind == BarrierKind::Allocates)
            && effects.writes.intersects(&objects)
    };
    if objects.is_empty()
        || passed.iter().any(|&value| view.may_hold(func, value, &objects) && !is_derived(value))
        || touched.iter().any(is_hidden)
        || !touched.iter().any(|touch| touch.own.reads.intersects(&objects))
        || body.insts().any(|inst| matches!(func[inst].op, Op::Call(_)) && may_free(inst))
    {
        return None;
    }
    // Another function would go on using the original.
    let is_named_in = |id: &SymbolId| match func.def(base) {
        Def::Symbol(symbol) => *id != subject.function && names(&subject.module.functions[id], symbol),
        _ => false,
    };
    if callees(subject, body).iter().any(is_named_in) {
        return None;
    }
    let keeping = cover(subject, body, base, size, &objects).and_then(|covered| {
        if !is_read_outside(subject, body, &objects) && !subject.module.functions.keys().any(is_named_in) {
            return Some(Keeping::Renamed { last: None });
        }
        let first_write = touched.iter().position(|touch| touch.own.writes.intersects(&objects))?;
        let is_whole = body.exits.iter().all(|exit| exit.unit < first_write);
        covered.always.filter(|_| is_whole).map(|bytes| Keeping::Renamed { last: Some(bytes) })
    });
    // A copy is made even of a buffer that the loop leaves alone.
    let is_on_heap = matches!(func.def(base), Def::Result(inst) if view.is_allocation(func, inst));
    let can_copy = || !is_on_heap || view.is_live_at(func, base, subject.looping);
    Some(Block { base, size, keeping: keeping.or_else(|| can_copy().then_some(Keeping::Copied))?, objects })
}

fn size_of(subject: &Subject, base: Value) -> Option<Size> {
    let (module, func) = (subject.module, subject.func);
    let inst = match func.def(base) {
        Def::Symbol(symbol) if module.symbols[symbol].kind == SymbolKind::Data => {
            return module
                .data
                .get(&symbol)
                .filter(|data| data.align <= MAX_ALIGNMENT)
                .map(|data| Size::Fixed(data.size));
        }
        Def::Result(inst) => inst,
        _ => return None,
    };
    let (first, second) = match (&func[inst].op, &func[inst].args[..]) {
        (&Op::Local { size, align: ..=MAX_ALIGNMENT }, _) => return Some(Size::Fixed(size)),
        (Op::DynamicLocal { align: ..=MAX_ALIGNMENT }, &[size]) => (size, None),
        (_, args) if subject.view().is_allocation(func, inst) => {
            match (&*module.symbols[func.callee(inst)?].name, args) {
                ("malloc", &[_, size]) => (size, None),
                ("aligned_alloc", &[_, align, size]) if func.const_int(align)? <= MAX_ALIGNMENT.into() => {
                    (size, None)
                }
                ("calloc", &[_, count, size]) => (count, Some(size)),
                _ => return None,
            }
        }
        _ => return None,
    };
    let mut factors = [first].into_iter().chain(second);
    factors.clone().all(|factor| func.ty(factor) == asterix_ir::Type::I64).then_some(())?;
    let fixed = factors.try_fold(1u64, |product, factor| product.checked_mul(func.const_int(factor)? as u64));
    Some(fixed.map_or(Size::Product(first, second), Size::Fixed))
}

fn names(func: &Function, symbol: SymbolId) -> bool {
    let mut found = false;
    func.walk_uses(func.body, &mut |value| found |= func.def(value) == Def::Symbol(symbol));
    found
}

/// The functions that the body may call, directly or not.
pub(super) fn callees(subject: &Subject, body: &Body) -> FxHashSet<SymbolId> {
    let Subject { module, program, .. } = *subject;
    let (mut found, mut pending) = (FxHashSet::default(), vec![(subject.func, Vec::from_iter(body.insts()))]);
    while let Some((func, insts)) = pending.pop() {
        for inst in insts.into_iter().filter(|&inst| matches!(func[inst].op, Op::Call(_))) {
            let direct = func.callee(inst).filter(|&id| !CALLS_BACK.contains(&&*module.symbols[id].name));
            for &callee in if direct.is_some() { direct.as_slice() } else { &program.taken } {
                if let Some(called) = module.functions.get(&callee).filter(|_| found.insert(callee)) {
                    pending.push((called, called.insts_in(called.body)));
                }
            }
        }
    }
    found
}

/// Whether the function may read the objects before or after the loop, or return their address.
fn is_read_outside(subject: &Subject, body: &Body, objects: &ObjectSet) -> bool {
    let (func, view) = (subject.func, subject.view());
    let within: FxHashSet<InstId> = body.insts().collect();
    let only_frees = |inst| {
        view.is_library_call(func, inst)
            && func.callee(inst).is_some_and(|id| &*subject.module.symbols[id].name == "free")
    };
    let reads = |inst: InstId| {
        !within.contains(&inst)
            && !func[inst].op.is_pure()
            && view.effects(func, inst).reads.intersects(objects)
    };
    let returns = |exit: &asterix_ir::Exit| {
        exit.target == Target::Return && exit.args.iter().any(|&value| view.may_hold(func, value, objects))
    };
    func.insts_in(func.body).into_iter().any(|inst| reads(inst) && !only_frees(inst))
        || func.regions_in(func.body).into_iter().any(|region| returns(&func[region].exit))
}
