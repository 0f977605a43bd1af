//! Has the pieces for ranks take the addresses of symbols from rank 0, since each rank has its own.
//!
//! This comes after all passes that could trace a captured value back to a symbol, and compute it anew within a piece.

use asterix_ir::{Builder, Def, Module, Op, RegionId, Type, Value};
use rustc_hash::FxHashMap;

use super::is_offered;
use super::relocate::AT;
use crate::runtime;

pub(crate) fn capture_symbols(module: &mut Module) {
    for id in Vec::from_iter(module.functions.keys().copied()) {
        let Some(mut func) = module.functions.remove(&id) else { continue };
        for region in func.regions_in(func.body) {
            let (insts, span) = (std::mem::take(&mut func[region].insts), func.span);
            let mut b = Builder::new(&mut func, span);
            for inst in insts {
                if matches!(b.func[inst].op, Op::Prune { .. }) && is_offered(module, b.func, inst) {
                    let piece = b.func[inst].regions[0];
                    b.span = b.func[inst].span;
                    capture_in(module, &mut b, piece);
                }
                b.insts.push(inst);
            }
            func[region].insts = b.finish();
        }
        module.functions.insert(id, func);
    }
}

/// On rank 0 the runtime's entry changes nothing, but it makes the address a value like any other.
fn capture_in(module: &mut Module, b: &mut Builder, piece: RegionId) {
    let mut captured: FxHashMap<Value, Value> = FxHashMap::default();
    let mut capture = |b: &mut Builder, value: Value| match b.func.def(value) {
        Def::Symbol(_) => {
            *captured.entry(value).or_insert_with(|| runtime::call(module, b, AT, &[value], &[Type::PTR])[0])
        }
        _ => value,
    };
    for region in b.func.regions_in(piece) {
        for inst in b.func[region].insts.clone() {
            for position in usize::from(matches!(b.func[inst].op, Op::Call(_)))..b.func[inst].args.len() {
                b.func[inst].args[position] = capture(b, b.func[inst].args[position]);
            }
        }
        b.func[region].exit.args =
            b.func[region].exit.args.clone().into_iter().map(|value| capture(b, value)).collect();
    }
}
