//! What an order of an affine region's statements costs: arithmetic, cache misses, and forks.
//!
//! `statement` prices one run by the loops nearest to it, and `footprint` gives the memory that a subtree touches.
//! A loop whose body fits a cache misses it once for each line that the whole loop touches.

mod footprint;
mod statement;

use std::collections::BTreeMap;

use asterix_analysis::affine::{Basis, Region, Row, Schedule, StatementId, TileOrder};
use asterix_ir::Function;

use footprint::Footprint;
use statement::{Counted, Profile};

/// The share of each cache that one iteration may fill. The runtime scales tiles to the second level that it finds.
const CACHE_BYTES: [f64; 2] = [20_000.0, 400_000.0];
/// Cycles for a line that misses each cache, and how many lines' worth it costs to start a stream of them.
const MISS: [f64; 2] = [1.0, 9.0];
const STREAM_START: [f64; 2] = [0.5, 3.0];
/// What threads are taken to gain, whatever machine runs the program.
const SPEEDUP: f64 = 3.0;
const DATAFLOW_EFFICIENCY: f64 = 0.9;
/// A fork, with the data that it moves between cores.
const FORK: f64 = 12_000.0;
const TILE: f64 = 300.0;
const FEW_ITERATIONS: f64 = 4.0;
/// A kernel's cycles for a multiply-add, for each byte of an element, and for a call.
const PRODUCT: [f64; 2] = [0.02, 3_000.0];

/// What to take for the sizes of the problem.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sizes {
    /// Large, unless they are constant.
    Typical,
    /// As `Typical`, but with all data in the second-level cache.
    Cached,
    /// Large, even if they are constant.
    Large,
}

pub struct NestPrices {
    profiles: BTreeMap<StatementId, Profile>,
    sizes: Sizes,
}

/// A loop, or a set of tile loops, around what is priced.
#[derive(Clone, Copy)]
pub enum Level<'s> {
    Loop { row: &'s Row, is_independent: bool },
    Tiles { rows: &'s [Row], sizes: &'s [u32], order: TileOrder },
}

/// A statement with the loops that it is in.
struct Leaf<'p> {
    profile: &'p Profile,
    loops: Vec<Counted>,
    /// The depth of the tile loops.
    tiled_at: Option<usize>,
}

/// Over all runs of a subtree.
#[derive(Clone, Copy, Default)]
struct Cost {
    cycles: f64,
    misses: [f64; 2],
    /// The share of the time that threads take off.
    saved: f64,
    forks: f64,
}

impl Cost {
    fn serial(self) -> f64 {
        self.cycles + self.misses[0] * MISS[0] + self.misses[1] * MISS[1]
    }

    fn time(self) -> f64 {
        self.serial() * (1.0 - self.saved) + self.forks * FORK
    }

    /// With threads, if they pay.
    fn shared(self, speedup: f64, forks: f64) -> Cost {
        let shared = Cost { saved: 1.0 - 1.0 / speedup, forks, ..self };
        if shared.time() < self.time() { shared } else { self }
    }
}

impl<'s> Level<'s> {
    pub fn of(node: &'s Schedule) -> Option<Level<'s>> {
        match *node {
            Schedule::Loop { ref row, is_independent, .. } => Some(Level::Loop { row, is_independent }),
            Schedule::Tiles { ref rows, ref sizes, order, .. } => Some(Level::Tiles { rows, sizes, order }),
            _ => None,
        }
    }

    fn speedup(self) -> Option<f64> {
        match self {
            Level::Loop { is_independent: true, .. } | Level::Tiles { order: TileOrder::Independent, .. } => {
                Some(SPEEDUP)
            }
            Level::Tiles { order: TileOrder::Dataflow, .. } => Some(SPEEDUP * DATAFLOW_EFFICIENCY),
            _ => None,
        }
    }
}

impl NestPrices {
    pub fn new(func: &Function, region: &Region, sizes: Sizes) -> NestPrices {
        let profile = |id| (id, Profile::of(func, region, id, sizes == Sizes::Large));
        NestPrices { profiles: region.statements.keys().map(profile).collect(), sizes }
    }

    /// How often a statement typically runs.
    pub fn runs(&self, id: StatementId) -> f64 {
        self.profiles[&id].runs
    }

    /// The typical number of values of each of a statement's indices.
    pub fn extents(&self, id: StatementId) -> &[f64] {
        &self.profiles[&id].extents
    }

    /// Cycles for all runs of a schedule that stands within these levels.
    pub fn cycles(&self, around: &[Level], schedule: &Schedule) -> f64 {
        let mut leaves = Vec::new();
        self.gather(&mut around.to_vec(), schedule, &mut leaves);
        let may_share = around.iter().all(|level| level.speedup().is_none());
        self.cost(schedule, around.len(), &leaves, may_share).time()
    }

    fn gather<'s, 'p>(&'p self, path: &mut Vec<Level<'s>>, node: &'s Schedule, leaves: &mut Vec<Leaf<'p>>) {
        if let Schedule::Statement(id) = node {
            return leaves.push(Leaf::new(&self.profiles[id], *id, path));
        }
        let depth = path.len();
        path.extend(Level::of(node));
        node.children().iter().for_each(|child| self.gather(path, child, leaves));
        path.truncate(depth);
    }

    /// `leaves` are those of the node, which has `depth` levels around it.
    fn cost(&self, node: &Schedule, depth: usize, leaves: &[Leaf], may_share: bool) -> Cost {
        let runs = |depth: usize| leaves.iter().map(|leaf| leaf.entries(depth)).fold(1.0, f64::max);
        let mut cost = Cost::default();
        let mut body = None;
        match (node, Level::of(node)) {
            (Schedule::Product { .. }, _) => {
                let profile = leaves[0].profile;
                cost.cycles = profile.runs * PRODUCT[0] * profile.element + runs(depth) * PRODUCT[1];
                return if may_share { cost.shared(SPEEDUP, runs(depth)) } else { cost };
            }
            (Schedule::Statement(_), _) => {
                cost.cycles = leaves[0].profile.runs * leaves[0].profile.cycles(&leaves[0].loops);
                cost.misses = [f64::INFINITY; 2];
            }
            (_, Some(level)) => {
                cost = self.cost(&node.children()[0], depth + 1, leaves, may_share);
                if matches!(level, Level::Tiles { .. }) {
                    cost.cycles += runs(depth + 1) * TILE;
                } else {
                    body = Some(Footprint::of(leaves, depth + 1).bytes());
                }
            }
            (_, None) => {
                let mut rest = leaves;
                for child in node.children() {
                    let own;
                    (own, rest) = rest.split_at(child.statements().len());
                    let part = self.cost(child, depth, own, may_share);
                    cost.saved += part.saved * part.serial();
                    (cost.cycles, cost.forks) = (cost.cycles + part.cycles, cost.forks + part.forks);
                    cost.misses = [0, 1].map(|cache| cost.misses[cache] + part.misses[cache]);
                }
                cost.saved /= cost.serial().max(1.0);
            }
        }
        let whole = Footprint::of(leaves, depth);
        for cache in 0..2 {
            if body.unwrap_or(whole.bytes()) <= CACHE_BYTES[cache] {
                cost.misses[cache] = cost.misses[cache].min(whole.lines(STREAM_START[cache]) * runs(depth));
            }
        }
        if self.sizes == Sizes::Cached {
            cost.misses[1] = 0.0;
        }
        match Level::of(node).and_then(Level::speedup) {
            Some(speedup) if may_share && leaves.iter().any(|leaf| leaf.is_long(depth)) => {
                cost.shared(speedup, runs(depth))
            }
            _ => cost,
        }
    }
}

impl<'p> Leaf<'p> {
    fn new(profile: &'p Profile, id: StatementId, path: &[Level]) -> Leaf<'p> {
        let function = |row: &Row| Basis::coefficients(&row[&id], &profile.indices);
        let mut basis = Basis::new(profile.indices.len());
        let (mut counting, mut tiles, mut tiled_at) = (Vec::new(), Vec::new(), None);
        for (depth, level) in path.iter().enumerate() {
            match *level {
                Level::Loop { row, is_independent } => {
                    counting.extend(basis.add(&function(row)).then_some((depth, is_independent)));
                }
                Level::Tiles { rows, sizes, .. } => {
                    (tiles, tiled_at) =
                        (rows.iter().map(function).zip(sizes.iter().copied()).collect(), Some(depth));
                }
            }
        }
        let loops = counting.into_iter().enumerate().map(|(at, (depth, is_independent))| {
            let step = basis.step(at).to_vec();
            let limit = |length: f64, change: f64| {
                if change == 0.0 { f64::MAX } else { (length / change.abs()).max(1.0) }
            };
            let whole = profile.extents.iter().zip(&step).map(|(&extent, &change)| limit(extent, change));
            let whole = whole.fold(f64::MAX, f64::min);
            let in_tile = tiles.iter().filter(|_| tiled_at < Some(depth));
            let trips = in_tile
                .map(|(row, size)| limit((*size).into(), Basis::change(row, &step)))
                .fold(whole, f64::min);
            Counted { depth, step, whole, trips, is_independent }
        });
        Leaf { profile, loops: loops.collect(), tiled_at }
    }

    /// The loops within a node at this depth, each with its iterations for one run of the node.
    fn loops_from(&self, depth: usize) -> impl Iterator<Item = (&Counted, f64)> {
        let has_tiles = self.tiled_at >= Some(depth);
        let inside = self.loops.iter().filter(move |counted| counted.depth >= depth);
        inside.map(move |counted| (counted, if has_tiles { counted.whole } else { counted.trips }))
    }

    /// How often a node at this depth runs.
    fn entries(&self, depth: usize) -> f64 {
        self.profile.runs / self.loops_from(depth).map(|(_, trips)| trips).product::<f64>()
    }

    fn is_long(&self, depth: usize) -> bool {
        self.loops_from(depth).next().is_some_and(|(_, trips)| trips >= FEW_ITERATIONS)
    }
}
