//! How many cycles a loop takes on one thread, and whether that is enough to share.

use asterix_analysis::loops::{Domain, Poly, Scope, most_trips};
use asterix_ir::{BinOp, Function, InstId, Module, Op, RegionId, SymbolId, UnOp};
use rustc_hash::FxHashMap;

/// The iterations assumed of a loop whose bounds say nothing.
const GUESSED_TRIPS: f64 = 64.0;
/// A loop that cannot be longer than this is priced at its longest.
const SHORT: u64 = 16;
const LIBRARY_CALL: f64 = 40.0;
const RECURSIVE_CALL: f64 = 20_000.0;
const MAX_CYCLES: f64 = 1e12;

/// Below this many cycles, a loop is not even offered to the runtime, which measures those that are.
const WORTH_OFFERING: i64 = 8_000;
/// How far an estimate that rests on guesses may be too low.
const DOUBT: i64 = 16;

/// The cost of a call to each function of a module.
pub struct Prices(FxHashMap<SymbolId, Price>);

#[derive(Clone, Copy)]
struct Price {
    cycles: f64,
    guessed: bool,
}

/// A loop's time in terms of values that are known before it starts.
#[derive(Clone, Debug)]
pub struct Work {
    /// In units of a cycle shifted right by [`Work::FRACTION_BITS`].
    pub units: Poly,
    /// The units from which on sharing may pay.
    pub threshold: i64,
}

impl Work {
    pub const FRACTION_BITS: u32 = 3;

    /// The cycles of a loop that is known now to be too small to share.
    pub fn too_little(&self) -> Option<u64> {
        let units = self.units.as_constant().filter(|&units| units < self.threshold.into())?;
        Some((units.max(0) >> Work::FRACTION_BITS) as u64)
    }
}

impl Prices {
    /// The most iterations that a `For` can have, or that a profile has seen it have.
    pub fn usual_limit(func: &Function, for_loop: InstId) -> u64 {
        most_trips(func, for_loop).min(func.observed(for_loop).map_or(u64::MAX, |seen| seen.most_trips))
    }

    pub fn of(module: &Module) -> Prices {
        let mut prices = Prices(FxHashMap::default());
        // Depth first, without recursion: a call chain can be as long as the program.
        let mut pending: Vec<(SymbolId, bool)> =
            module.functions.keys().rev().map(|&id| (id, false)).collect();
        while let Some((id, callees_priced)) = pending.pop() {
            let Some(func) = module.functions.get(&id) else { continue };
            if callees_priced {
                let price = prices.region(func, func.body);
                prices.0.insert(id, price);
            } else if let std::collections::hash_map::Entry::Vacant(entry) = prices.0.entry(id) {
                entry.insert(Price { cycles: RECURSIVE_CALL, guessed: true });
                pending.push((id, true));
                func.walk(func.body, &mut |inst| {
                    pending.extend(func.callee(inst).map(|callee| (callee, false)))
                });
            }
        }
        prices
    }

    /// The cycles of an instruction with all that it holds, guessing the trip counts that are not constant.
    pub fn cycles(&self, func: &Function, inst: InstId) -> f64 {
        self.inst(func, inst).cycles
    }

    /// How often each region of the instruction runs for one run of it, by the same guesses.
    pub fn frequency(func: &Function, inst: InstId) -> f64 {
        match func[inst].op {
            Op::For { .. } => constant_trips(func, inst).unwrap_or_else(|| guessed_trips(func, inst)),
            Op::Loop(_) => guessed_trips(func, inst),
            Op::If | Op::Switch(_) => 1.0 / func[inst].regions.len() as f64,
            _ => 1.0,
        }
    }

    /// The work of a `For`, which vectors make `speedup` times faster than its instructions suggest.
    pub fn work(&self, func: &Function, for_loop: InstId, speedup: f64) -> Work {
        let scope = Scope::new(func, for_loop);
        let mut guessed = false;
        let scale = f64::from(1 << Work::FRACTION_BITS) / speedup;
        let units = self.nest(&scope, for_loop, scale, &mut guessed);
        let units = if units.fits(60) { units } else { Poly::from(1 << 60) };
        Work { units, threshold: (WORTH_OFFERING << Work::FRACTION_BITS) / if guessed { DOUBT } else { 1 } }
    }

    fn nest(&self, scope: &Scope, for_loop: InstId, scale: f64, guessed: &mut bool) -> Poly {
        let (start, end) = scope.range(for_loop);
        let bound = most_trips(scope.func, for_loop);
        let trips = if bound <= SHORT { Poly::from(i128::from(bound)) } else { &end - &start };
        let most =
            Domain::at(scope, for_loop, &[&trips]).extent(scope, &trips, &trips).map(|extent| extent.high);
        let trips =
            most.filter(|most| most.as_constant().is_none_or(|most| most < 1 << 40)).unwrap_or_else(|| {
                *guessed = true;
                Poly::from(guessed_trips(scope.func, for_loop) as i128)
            });
        &trips * &self.body(scope, scope.func[for_loop].regions[0], scale, guessed)
    }

    fn body(&self, scope: &Scope, region: RegionId, scale: f64, guessed: &mut bool) -> Poly {
        let func = scope.func;
        let (mut nested, mut flat) = (Poly::default(), 1.0);
        for &inst in &func[region].insts {
            match func[inst].op {
                Op::For { .. } => nested = &nested + &self.nest(scope, inst, scale, guessed),
                Op::If | Op::Block => {
                    let share = scale * Prices::frequency(func, inst);
                    for &inner in &func[inst].regions {
                        nested = &nested + &self.body(scope, inner, share, guessed);
                    }
                }
                _ => {
                    let price = self.inst(func, inst);
                    flat += price.cycles;
                    *guessed |= price.guessed;
                }
            }
        }
        &nested + (flat * scale).ceil() as i128
    }

    fn region(&self, func: &Function, region: RegionId) -> Price {
        let prices = func[region].insts.iter().map(|&inst| self.inst(func, inst));
        prices.fold(Price { cycles: 1.0, guessed: false }, |sum, price| Price {
            cycles: (sum.cycles + price.cycles).min(MAX_CYCLES),
            guessed: sum.guessed || price.guessed,
        })
    }

    fn inst(&self, func: &Function, inst: InstId) -> Price {
        let op = &func[inst].op;
        let mut price = match func.callee(inst).and_then(|callee| self.0.get(&callee)) {
            Some(&price) => price,
            None => {
                let counted = matches!(op, Op::For { .. }) && constant_trips(func, inst).is_some();
                let sized = matches!(op, Op::Copy | Op::Fill) && func.const_int(func[inst].args[2]).is_none();
                let indirect = matches!(op, Op::Call(_)) && func.callee(inst).is_none();
                let guessed = op.loop_tag().is_some() && !counted || *op == Op::Graph || sized || indirect;
                Price { cycles: own_cycles(func, inst), guessed }
            }
        };
        for &region in &func[inst].regions {
            let inner = self.region(func, region);
            price.cycles += inner.cycles * Prices::frequency(func, inst);
            price.guessed |= inner.guessed;
        }
        price
    }
}

fn guessed_trips(func: &Function, looping: InstId) -> f64 {
    func.observed(looping).map_or(GUESSED_TRIPS, |seen| seen.trips.clamp(1.0, MAX_CYCLES))
}

fn constant_trips(func: &Function, for_loop: InstId) -> Option<f64> {
    let args = &func[for_loop].args;
    Some((func.const_int(args[1])? as f64 - func.const_int(args[0])? as f64).max(0.0))
}

/// Roughly the reciprocal throughput on a recent x86-64 core.
fn own_cycles(func: &Function, inst: InstId) -> f64 {
    let args = &func[inst].args;
    match func[inst].op {
        Op::Binary(op, _) if op.is_integer_division() && func.const_int(args[1]).is_some() => 2.0,
        Op::Binary(op, _) if op.is_integer_division() => 8.0,
        Op::Binary(BinOp::FDiv, _) => 4.5,
        Op::Unary(UnOp::Sqrt) => 7.0,
        Op::Index { .. } | Op::Offset { .. } | Op::Local { .. } => 0.1,
        Op::Store(_) | Op::If | Op::Switch(_) => 1.0,
        Op::Copy | Op::Fill => {
            func.const_int(args[2]).map_or(GUESSED_TRIPS, |bytes| 1.0 + bytes as f64 / 16.0)
        }
        Op::Call(_) | Op::DynamicLocal { .. } => LIBRARY_CALL,
        _ => 0.5,
    }
}
