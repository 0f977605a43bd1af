//! Turns each prune into a proxy, a function that runs one piece, and a call of the runtime.
//!
//! ```text
//! pieces = __asterix_pieces(site, work, granules)
//! context = { the split of the range, room for each piece's partial results, the captures }
//! __asterix_run(site, proxy, context, pieces)
//! for piece in 0..pieces { fold its partial results in }
//! ```

use asterix_ir::{
    BinOp, Builder, Cmp, Copier, Data, Def, Exit, Function, Inlining, InstId, Linkage, LoopTag, Module, Op,
    RegionId, Signature, Substitution, Symbol, SymbolId, SymbolKind, Target, Type, Value, Values,
};

use super::record::Record;
use crate::materialize::vacate;
use crate::runtime;

/// What the runtime keeps for each loop.
const SITE_BYTES: u64 = 64;
const ENOUGH_GRANULES: i64 = 8;
/// Bounds the memory for partial results.
const MAX_PIECES_WITH_RESULTS: i64 = 256;
/// Ranks have more threads between them, and get as many pieces as have room in this.
const PARTIAL_BYTES_FOR_RANKS: i64 = 64 << 10;
/// Keeps the error of a fraction of 32 bits below one granule.
const MAX_PIECES_FOR_RANKS: i64 = 1 << 16;

pub fn outline(module: &mut Module) {
    let known = module.symbols.next_key();
    super::forks::outline_forks(module);
    crate::scalar::loop_last_calls(module);
    for id in module.functions.keys().copied().collect::<Vec<_>>() {
        outline_in(module, id);
    }
    let proxies: Vec<SymbolId> = module.functions.range(known..).map(|(&id, _)| id).collect();
    super::places::add_table(module, &proxies);
}

fn outline_in(module: &mut Module, id: SymbolId) {
    let Some(mut func) = module.functions.remove(&id) else { return };
    // Inner prunes go first, so that none is left in a proxy.
    for inst in func.insts_in(func.body).into_iter().rev() {
        if func[inst].op.is_parallel() {
            repeat_splats(&mut func, inst);
        }
        if matches!(func[inst].op, Op::Prune { .. }) {
            let symbols = Symbols::declare(module, id, crate::distribute::is_offered(module, &func, inst));
            let proxy = outline_prune(module, &mut func, inst, &symbols);
            module.functions.insert(symbols.proxy, proxy);
        } else if matches!(func[inst].op, Op::Tiles(_)) {
            outline_tiles(module, id, &mut func, inst);
        }
    }
    module.functions.insert(id, func);
}

/// Makes the splats that were hoisted out of a piece again within it. Passed as a vector, a shift count would look
/// different in each lane, which is many times slower.
pub fn repeat_splats(func: &mut Function, parallel: InstId) {
    let (piece, mut repeated, mut copies) = (func[parallel].regions[0], Substitution::default(), Vec::new());
    for capture in func.captures(piece) {
        if let Def::Result(splat) = func.def(capture)
            && func[splat].op == Op::Splat
        {
            let copy = Copier::within().inst(func, splat);
            repeated.insert(capture, func.result(copy));
            copies.push(copy);
        }
    }
    repeated.apply(func, piece);
    func[piece].insts.splice(..0, copies);
}

struct Symbols {
    proxy: SymbolId,
    site: SymbolId,
    pieces: SymbolId,
    run: SymbolId,
    is_for_ranks: bool,
}

impl Symbols {
    fn declare(module: &mut Module, owner: SymbolId, is_for_ranks: bool) -> Symbols {
        let name = format!("{}.prune{}", module.symbols[owner].name, module.symbols.len());
        let proxy = module.symbols.push(Symbol::new(&name, SymbolKind::Function, Linkage::Internal));
        let site =
            module.symbols.push(Symbol::new(&format!("{name}.site"), SymbolKind::Data, Linkage::Internal));
        module.data.insert(
            site,
            Data {
                size: SITE_BYTES,
                align: 64,
                read_only: false,
                bytes: Vec::new(),
                relocations: Vec::new(),
            },
        );
        let entries = if is_for_ranks {
            ["__asterix_spread_pieces", "__asterix_spread"]
        } else {
            ["__asterix_pieces", "__asterix_run"]
        };
        let [pieces, run] = entries.map(|name| runtime::entry(module, name));
        Symbols { proxy, site, pieces, run, is_for_ranks }
    }
}

fn outline_prune(module: &Module, func: &mut Function, place: InstId, symbols: &Symbols) -> Function {
    let prune = vacate(func, place);
    let (inst, span) = (func[prune].clone(), func[prune].span);
    let (piece, join) = (inst.regions[0], inst.regions[1]);
    let granule = if let Op::Prune { granule, .. } = inst.op { granule.into() } else { 1 };
    let captures = captures(module, func, piece);
    let partial = Record::of(func.types(&func[piece].exit.args));

    let mut b = Builder::new(func, span);
    let (start, end, work) = (inst.args[0], inst.args[1], inst.args[2]);
    let (one, site) = (b.i64(1), b.func.symbol(symbols.site));
    let trips = b.binary(BinOp::Sub, end, start);
    let size = granule_for(&mut b, trips, granule);
    let last = b.binary(BinOp::Sub, trips, one);
    let whole = b.binary(BinOp::UDiv, last, size);
    let granules = b.binary(BinOp::Add, whole, one);
    let most = b.i64(match partial.size {
        0 if symbols.is_for_ranks => MAX_PIECES_FOR_RANKS,
        0 => i64::MAX,
        size if symbols.is_for_ranks => MAX_PIECES_WITH_RESULTS.max(PARTIAL_BYTES_FOR_RANKS / size),
        _ => MAX_PIECES_WITH_RESULTS,
    });
    let most = b.binary(BinOp::UMin, granules, most);
    let pieces = b.call(symbols.pieces, &[site, work, most], &[Type::I64])[0];
    let [share, fraction] = granules_per_piece(&mut b, granules, pieces);
    let partials = if partial.types.is_empty() {
        b.func.int(Type::PTR, 0)
    } else {
        let stride = b.i64(partial.size);
        let bytes = b.binary(BinOp::Mul, pieces, stride);
        b.value(Op::DynamicLocal { align: 16 }, &[bytes], Type::PTR)
    };
    let passed = [&[start, end, share, fraction, partials, size], &captures[..]].concat();
    let context = Record::of(b.func.types(&passed));
    let (address, proxy) = (b.local(context.size as u64, 16), b.func.symbol(symbols.proxy));
    context.store(&mut b, address, &passed);
    let sizes =
        [context.size, partial.size].map(|size| b.i64(size)).into_iter().filter(|_| symbols.is_for_ranks);
    b.call(symbols.run, &Vec::from_iter([site, proxy, address, pieces].into_iter().chain(sizes)), &[]);
    let zero = b.i64(0);
    let results = b.for_loop(LoopTag::default(), [zero, pieces], &inst.args[3..], |b, index, so_far| {
        let address = b.index(partials, index, partial.size);
        let arguments = [so_far, &partial.load(b, address)].concat();
        let params = b.func[join].params.clone();
        splice(b, Copier::within(), join, &params, &arguments)
    });
    let (insts, region) = (b.finish(), func[place].regions[0]);
    (func[region].insts, func[region].exit) = (insts, Exit::yields(&results));
    make_proxy(func, prune, &captures, &context, &partial)
}

/// `__asterix_tiles(proxy, context, rows, columns)`, with `proxy(context, row, column)`. A pipeline has its own entry.
fn outline_tiles(module: &mut Module, owner: SymbolId, func: &mut Function, place: InstId) {
    let name = format!("{}.tile{}", module.symbols[owner].name, module.symbols.len());
    let symbol = module.symbols.push(Symbol::new(&name, SymbolKind::Function, Linkage::Internal));
    let run = runtime::entry(
        module,
        if func[place].args.len() == 2 { "__asterix_tiles" } else { "__asterix_stream_run" },
    );
    let tiles = vacate(func, place);
    let (inst, region) = (func[tiles].clone(), func[place].regions[0]);
    let captures = captures(module, func, inst.regions[0]);
    let context = Record::of(func.types(&captures));
    let mut b = Builder::new(func, inst.span);
    let (address, entry) = (b.local(context.size.max(8) as u64, 16), b.func.symbol(symbol));
    context.store(&mut b, address, &captures);
    b.call(run, &[&[entry, address], &inst.args[..]].concat(), &[]);
    let insts = b.finish();
    (func[region].insts, func[region].exit) = (insts, Exit::yields(&[]));

    let mut proxy = Function::new(Signature::scalars(&[Type::PTR, Type::I64, Type::I64], &[]), inst.span);
    proxy.inlining = Inlining::Never;
    let (body, params) = (proxy.body, proxy[proxy.body].params.clone());
    let mut b = Builder::new(&mut proxy, inst.span);
    let new = [&params[1..], &context.load(&mut b, params[0])].concat();
    let old = [&func[inst.regions[0]].params[..], &captures].concat();
    splice(&mut b, Copier::out_of(func), inst.regions[0], &old, &new);
    let insts = b.finish();
    (proxy[body].insts, proxy[body].exit) = (insts, Exit::new(Target::Return, &[]));
    module.functions.insert(symbol, proxy);
}

/// Whole vectors, unless that leaves too few pieces: then those of the narrower vector loop, or single iterations.
fn granule_for(b: &mut Builder, trips: Value, lanes: i64) -> Value {
    [(lanes / 4).max(1), (lanes / 2).max(1), lanes].into_iter().fold(b.i64(1), |smaller, granule| {
        let (enough, granule) = (b.i64(granule * ENOUGH_GRANULES), b.i64(granule));
        let fits = b.compare(Cmp::SLe, enough, trips);
        b.select(fits, granule, smaller)
    })
}

/// The whole part, and 32 bits of the fraction, rounded up.
fn granules_per_piece(b: &mut Builder, granules: Value, pieces: Value) -> [Value; 2] {
    let (share, extra) = (b.binary(BinOp::UDiv, granules, pieces), b.binary(BinOp::URem, granules, pieces));
    let (bits, one) = (b.i64(32), b.i64(1));
    let scaled = b.binary(BinOp::Shl, extra, bits);
    let fraction = b.binary(BinOp::UDiv, scaled, pieces);
    [share, b.binary(BinOp::Add, fraction, one)]
}

/// A thread-local's address is captured too: every piece must see the copy of the thread that began the loop.
pub fn captures(module: &Module, func: &Function, piece: RegionId) -> Vec<Value> {
    let mut captures = func.captures(piece);
    func.walk_uses(piece, &mut |value| {
        let thread_local =
            matches!(func.def(value), Def::Symbol(id) if module.symbols[id].kind == SymbolKind::ThreadLocal);
        if thread_local && !captures.contains(&value) {
            captures.push(value);
        }
    });
    captures
}

/// `proxy(context, index)`. The longer pieces are spread evenly, so a thread keeps its part of the range however fine
/// the cut is.
fn make_proxy(
    func: &Function,
    prune: InstId,
    captures: &[Value],
    context: &Record,
    partial: &Record,
) -> Function {
    let (piece, span) = (func[prune].regions[0], func[prune].span);
    let mut proxy = Function::new(Signature::scalars(&[Type::PTR, Type::I64], &[]), span);
    (proxy.strict_float, proxy.inlining) = (func.strict_float, Inlining::Never);
    let (address, index) = (proxy[proxy.body].params[0], proxy[proxy.body].params[1]);
    let mut b = Builder::new(&mut proxy, span);
    let passed = context.load(&mut b, address);
    let [start, end, share, fraction, partials, size] = std::array::from_fn(|at| passed[at]);
    let (one, bits) = (b.i64(1), b.i64(32));
    let [before, through] = [index, b.binary(BinOp::Add, index, one)].map(|count| {
        let (evenly, fractions) = (b.binary(BinOp::Mul, count, share), b.binary(BinOp::Mul, count, fraction));
        let longer = b.binary(BinOp::UShr, fractions, bits);
        b.binary(BinOp::Add, evenly, longer)
    });
    let skipped = b.binary(BinOp::Mul, before, size);
    let low = b.binary(BinOp::Add, start, skipped);
    let granules = b.binary(BinOp::Sub, through, before);
    let (wanted, left) = (b.binary(BinOp::Mul, granules, size), b.binary(BinOp::Sub, end, low));
    let length = b.binary(BinOp::UMin, wanted, left);
    let high = b.binary(BinOp::Add, low, length);

    let (old, new) = ([&func[piece].params, captures].concat(), [&[low, high], &passed[6..]].concat());
    let results = splice(&mut b, Copier::out_of(func), piece, &old, &new);
    let address = b.index(partials, index, partial.size);
    partial.store(&mut b, address, &results);
    let (insts, body) = (b.finish(), proxy.body);
    (proxy[body].insts, proxy[body].exit) = (insts, Exit::new(Target::Return, &[]));
    proxy
}

/// Emits a copy of a region's code, and gives what it yields.
pub fn splice(b: &mut Builder, mut copier: Copier, region: RegionId, old: &[Value], new: &[Value]) -> Values {
    copier.bind(old, new);
    let (insts, exit) = copier.contents(b.func, region);
    b.insts.extend(insts);
    exit.args
}
