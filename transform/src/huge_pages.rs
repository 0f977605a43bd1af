//! Asks for huge pages under the large arrays that loops sweep, which saves most of their page faults and TLB misses.
//!
//! Those from the allocator that threads share are also placed on the threads' NUMA nodes.
//!
//! Memory that is only touched here and there is left alone: each touch would claim a whole huge page.

use asterix_analysis::loops::{Reading, Scope};
use asterix_analysis::memory::{Memory, ObjectSet};
use asterix_ir::{
    BinOp, Builder, Cmp, Function, InstId, Module, Op, SymbolId, SymbolKind, Type, Value, Values,
};
use rustc_hash::FxHashMap;

use crate::runtime;
use crate::scalar::library_symbols;

/// Holds a whole huge page wherever it starts.
const MIN_BYTES: i64 = 4 << 20;
/// A store that moves further in each iteration does not fill its array.
const MAX_STRIDE: u128 = 256;
const ADVICE: &str = "__asterix_prefer_huge";

#[derive(Clone, Copy)]
enum Allocator {
    Malloc,
    Calloc,
    AlignedAlloc,
    PosixMemalign,
}

pub(crate) fn ask_for_huge_pages(module: &mut Module, memory: &Memory) {
    let (swept, shared) = (swept_objects(module, memory), shared_objects(module, memory));
    let allocators: FxHashMap<SymbolId, Allocator> =
        library_symbols(module).filter_map(|(id, name)| Some((id, Allocator::named(name)?))).collect();
    let is_large = |id: &SymbolId| {
        module.symbols[*id].kind == SymbolKind::Data && module.data[id].size >= MIN_BYTES as u64
    };
    let statics: Vec<SymbolId> = module.data.keys().copied().filter(is_large).collect();
    for id in module.functions.keys().copied().collect::<Vec<_>>() {
        let Some(mut func) = module.functions.remove(&id) else { continue };
        let is_swept =
            |func: &Function, pointer: Value| memory.view(id).objects(func, pointer).intersects(&swept);
        for region in func.regions_in(func.body) {
            let (insts, span) = (std::mem::take(&mut func[region].insts), func.span);
            let mut b = Builder::new(&mut func, span);
            for &array in statics
                .iter()
                .filter(|_| region == b.func.body && &*module.symbols[id].name == "main")
                .collect::<Vec<_>>()
            {
                let (start, bytes) = (b.func.symbol(array), b.i64(module.data[&array].size as i64));
                if is_swept(b.func, start) {
                    runtime::call(module, &mut b, ADVICE, &[start, bytes], &[]);
                }
            }
            for inst in insts {
                b.insts.push(inst);
                let allocator = b.func.callee(inst).and_then(|callee| allocators.get(&callee));
                if let Some(&allocator) = allocator.filter(|allocator| allocator.fits(b.func, inst))
                    // What it stores is no value yet, and those who ask for alignment have arrays in mind.
                    && (matches!(allocator, Allocator::PosixMemalign) || is_swept(b.func, b.func.result(inst)))
                {
                    b.span = b.func[inst].span;
                    let is_shared = memory.view(id).objects(b.func, b.func.result(inst)).intersects(&shared);
                    advise(module, &mut b, allocator, inst, is_shared);
                }
            }
            func[region].insts = b.finish();
        }
        module.functions.insert(id, func);
    }
}

/// What some counted loop writes from element to element.
fn swept_objects(module: &Module, memory: &Memory) -> ObjectSet {
    let mut swept = ObjectSet::default();
    for (&id, func) in &module.functions {
        let is_innermost = |&inst: &InstId| {
            let is_loop = |&inner: &InstId| func[inner].op.loop_tag().is_some();
            matches!(func[inst].op, Op::For { .. })
                && !func.insts_in(func[inst].regions[0]).iter().any(is_loop)
        };
        for for_loop in func.insts_in(func.body).into_iter().filter(is_innermost) {
            let scope = Scope::new(func, for_loop);
            let stores =
                func.insts_in(scope.body()).into_iter().filter(|&inst| matches!(func[inst].op, Op::Store(_)));
            for address in stores.map(|store| func[store].args[0]) {
                let line = scope.read(address, Reading::Modular).linear_in(func[scope.body()].params[0]);
                let stride = line
                    .filter(|(_, rest)| scope.is_invariant(rest))
                    .and_then(|(stride, _)| stride.as_constant());
                if stride.is_some_and(|stride| (1..=MAX_STRIDE).contains(&stride.unsigned_abs())) {
                    swept.union_with(&memory.view(id).objects(func, address));
                }
            }
        }
    }
    swept
}

/// What the prunes of plain loops touch themselves.
fn shared_objects(module: &Module, memory: &Memory) -> ObjectSet {
    let mut shared = ObjectSet::default();
    for (&id, func) in &module.functions {
        let prunes =
            func.insts_in(func.body).into_iter().filter(|&inst| matches!(func[inst].op, Op::Prune { .. }));
        for inst in prunes.flat_map(|prune| func.insts_in(func[prune].regions[0])) {
            if matches!(func[inst].op, Op::Load(_) | Op::Store(_)) {
                shared.union_with(&memory.view(id).objects(func, func[inst].args[0]));
            }
        }
    }
    shared
}

fn advise(module: &mut Module, b: &mut Builder, allocator: Allocator, call: InstId, is_shared: bool) {
    let (args, result) = (b.func[call].args.clone(), b.func.result(call));
    let last = args[args.len() - 1];
    let factors = if matches!(allocator, Allocator::Calloc) { &args[1..] } else { &[last] };
    let known = factors.iter().try_fold(1i64, |bytes, &factor| bytes.checked_mul(b.func.const_int(factor)?));
    if known.is_some_and(|bytes| bytes < MIN_BYTES) {
        return;
    }
    let bytes = factors.iter().copied().reduce(|x, y| b.binary(BinOp::Mul, x, y)).unwrap_or(last);
    let (least, zero) = (b.i64(MIN_BYTES), b.func.constant(b.func.ty(result), 0));
    let has_worked = if b.func.ty(result) == Type::PTR { Cmp::Ne } else { Cmp::Eq };
    let (is_large, has_worked) = (b.compare(Cmp::SLe, least, bytes), b.compare(has_worked, result, zero));
    let is_worth = b.binary(BinOp::And, is_large, has_worked);
    let ask = |b: &mut Builder| {
        let start = if b.func.ty(result) == Type::PTR { result } else { b.load(Type::PTR, args[1]) };
        if is_shared {
            runtime::call(module, b, "__asterix_place_pages", &[start, bytes], &[]);
        }
        runtime::call(module, b, ADVICE, &[start, bytes], &[])
    };
    b.if_else(is_worth, ask, |_| Values::new());
}

impl Allocator {
    fn named(name: &str) -> Option<Allocator> {
        Some(match name {
            "malloc" => Allocator::Malloc,
            "calloc" => Allocator::Calloc,
            "aligned_alloc" => Allocator::AlignedAlloc,
            "posix_memalign" => Allocator::PosixMemalign,
            _ => return None,
        })
    }

    /// Whether the call has the standard types.
    fn fits(self, func: &Function, call: InstId) -> bool {
        let (params, result): (&[Type], _) = match self {
            Allocator::Malloc => (&[Type::I64], Type::PTR),
            Allocator::Calloc | Allocator::AlignedAlloc => (&[Type::I64; 2], Type::PTR),
            Allocator::PosixMemalign => (&[Type::PTR, Type::I64, Type::I64], Type::I32),
        };
        func.types(&func[call].args[1..]) == params && func.types(&func[call].results) == [result]
    }
}

#[cfg(test)]
mod tests {
    use crate::{Options, optimize, testing};

    #[test]
    fn only_large_swept_arrays_are_advised() {
        let source = "void *malloc(unsigned long), *calloc(unsigned long, unsigned long);
            static int table[1 << 22], sparse_table[1 << 22];
            int main(int n, char **v) {
                int *swept = calloc(n, 4), *sparse = calloc(n, 4), *small = malloc(400);
                for (int i = 0; i < n; i++) swept[i] = table[i] = small[i] = sparse[1000L * i] = sparse_table[i * i] = i;
                return swept[n / 2] + table[n / 2] + small[n / 2] + sparse[n / 2] + sparse_table[n / 2];
            }";
        let (mut module, mut text) = (testing::module(source), String::new());
        let options = Options { parallel: crate::Parallel::Never, ..Options::default() };
        optimize(&mut module, &options, &mut |pass, module| {
            asterix_ir::verify(module).expect(pass);
            if pass == "huge-pages" {
                text = testing::functions(module);
            }
        });
        assert_eq!(text.matches(super::ADVICE).count(), 2, "{text}");
        insta::assert_snapshot!(text);
    }
}
