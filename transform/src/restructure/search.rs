//! Searches the legal orders of some statements over given coordinates.
//!
//! From the outside in, statements that depend on each other in no cycle may be distributed; a coordinate in
//! which no open dependence runs backward may be the next loop; and all such coordinates together may be tiled.
//! Within a tile, the sum of two coordinates makes a wavefront whose points are independent.

use std::cell::Cell;
use std::cmp::Ordering::{Equal, Less};
use std::collections::BTreeMap;

use asterix_analysis::affine::{
    Basis, Direction, Embedding, Product, Region, Row, Schedule, StatementId, TileOrder,
};
use asterix_oracle::nest::{Level, NestPrices};

/// How many subtrees may be priced. After that, the first legal choice is taken.
const BUDGET: usize = 3_000;
/// The sizes to start from: for the last coordinate, which is most often along rows; for up to two others; for more.
const FIRST_SIZES: [u32; 3] = [256, 32, 8];
const SIZES: std::ops::RangeInclusive<u32> = 8..=2048;
/// A later candidate, or another size, has to cost less than this share of the best so far.
const MARGIN: f64 = 0.97;

pub(super) struct Search<'a> {
    pub region: &'a Region,
    pub prices: &'a NestPrices,
    pub products: &'a BTreeMap<StatementId, Product>,
    pub embedding: &'a Embedding,
    pub may_tile: bool,
    pub priced: &'a Cell<usize>,
}

/// Statements that are in the same loops so far, and the dependences among them that those leave open.
#[derive(Clone)]
pub(super) struct Group<'d> {
    pub statements: Vec<StatementId>,
    pub open: Vec<&'d Direction>,
}

impl<'d> Group<'d> {
    /// The cycles of dependences, in an order that keeps the others, and else in that of the text.
    pub fn components(&self) -> Vec<Group<'d>> {
        let at = |id| self.statements.iter().position(|&other| other == id).unwrap_or(0);
        let mut reaches: Vec<u64> = (0..self.statements.len()).map(|at| 1 << at).collect();
        self.open.iter().for_each(|direction| reaches[at(direction.from)] |= 1 << at(direction.to));
        for via in 0..reaches.len() {
            let onward = reaches[via];
            reaches.iter_mut().filter(|set| **set >> via & 1 == 1).for_each(|set| *set |= onward);
        }
        let (mut left, mut components) = (Vec::from_iter(0..reaches.len()), Vec::new());
        let leads = |from: usize, to: usize| reaches[from] >> to & 1 == 1;
        while let Some(&first) =
            left.iter().find(|&&to| left.iter().all(|&from| !leads(from, to) || leads(to, from)))
        {
            let cycle = left.extract_if(.., |&mut other| leads(first, other) && leads(other, first));
            components.push(self.only(cycle.map(|at| self.statements[at]).collect()));
        }
        components
    }

    pub fn only(&self, statements: Vec<StatementId>) -> Group<'d> {
        let is_inside = |direction: &&Direction| {
            statements.contains(&direction.from) && statements.contains(&direction.to)
        };
        Group { open: self.open.iter().copied().filter(is_inside).collect(), statements }
    }

    /// What is left within one iteration of a loop over the sum of these coordinates.
    pub fn within(&self, coordinates: &[usize]) -> Group<'d> {
        let stays = |direction: &&Direction| coordinates.iter().all(|&at| direction.signs[at] == Equal);
        Group { open: self.open.iter().copied().filter(stays).collect(), ..self.clone() }
    }

    pub fn is_independent(&self, coordinate: usize) -> bool {
        self.open.iter().all(|direction| direction.signs[coordinate] == Equal)
    }
}

impl Search<'_> {
    pub fn best(&self, group: &Group, around: &[Level]) -> Option<Schedule> {
        let in_tile = around.iter().any(|level| matches!(level, Level::Tiles { .. }));
        let components = group.components();
        let mut choice = Choice { search: self, around, best: None };
        if components.len() > 1 {
            let parts = components.iter().map(|component| self.best(component, around));
            choice.offer(|| parts.collect::<Option<_>>().map(Schedule::Sequence));
            // A tile is in the cache already, so fusion has no more to gain there.
            if in_tile || !self.shares_arrays(&components) {
                return choice.taken();
            }
        }
        let bases: Vec<Basis> = group.statements.iter().map(|&id| self.basis(id, around)).collect();
        let is_legal = |at: &usize| group.open.iter().all(|direction| direction.signs[*at] != Less);
        let is_new = |at: &usize| {
            let mut statements = group.statements.iter().zip(&bases);
            statements.any(|(&id, basis)| basis.clone().add(&self.function(id, &self.embedding[*at])))
        };
        let legal: Vec<usize> = (0..self.embedding.len()).filter(is_legal).collect();
        let band: Vec<usize> = legal.iter().copied().filter(is_new).collect();
        if let ([id], true) = (&group.statements[..], band.is_empty() && group.open.is_empty()) {
            return Some(Schedule::Statement(*id));
        }
        for &at in &band {
            // Tiles are in no order of their own, so one order of the loops around them is enough to try.
            choice.offer(|| {
                Search { may_tile: self.may_tile && at == band[0], ..*self }.looped(group, around, &[at])
            });
        }
        if in_tile && band.iter().all(|&at| !group.is_independent(at)) {
            for pair in band.windows(2).filter(|_| components.len() == 1) {
                choice.offer(|| self.looped(group, around, pair));
            }
        }
        // The loops beside a kernel run only what is too small or too thin for it, so they need no tiles.
        if let Some(product) = self.product(group, around, &bases[0]).filter(|_| !in_tile) {
            let otherwise =
                Search { may_tile: false, products: &BTreeMap::new(), ..*self }.best(group, around)?;
            choice
                .consider(Schedule::Product { product: product.clone().into(), otherwise: otherwise.into() });
        }
        if self.may_tile && !in_tile && (band.len() > 1 || band.len() == 1 && components.len() > 1) {
            choice.offer(|| self.tiled(group, around, &band));
        }
        if choice.best.is_none() {
            // A coordinate that the others determine can still tell statements apart.
            let orders = legal.into_iter().find(|&at| !group.is_independent(at) && !band.contains(&at))?;
            choice.offer(|| self.looped(group, around, &[orders]));
        }
        choice.taken()
    }

    fn function(&self, id: StatementId, row: &Row) -> Vec<f64> {
        Basis::coefficients(&row[&id], &self.region.statements[id].nesting.indices)
    }

    fn basis(&self, id: StatementId, around: &[Level]) -> Basis {
        let mut basis = Basis::new(self.region.statements[id].nesting.indices.len());
        for level in around {
            if let Level::Loop { row, .. } = level {
                basis.add(&self.function(id, row));
            }
        }
        basis
    }

    fn shares_arrays(&self, components: &[Group]) -> bool {
        let arrays = |group: &Group| -> Vec<_> {
            group
                .statements
                .iter()
                .flat_map(|&id| &self.region.statements[id].accesses)
                .map(|a| a.array)
                .collect()
        };
        let all: Vec<_> = components.iter().map(arrays).collect();
        all.iter().enumerate().any(|(at, own)| all[..at].iter().flatten().any(|array| own.contains(array)))
    }

    /// The kernel for a statement that has just the three loops of its product left.
    fn product(&self, group: &Group, around: &[Level], basis: &Basis) -> Option<&Product> {
        let [id] = group.statements[..] else { return None };
        let product = self.products.get(&id)?;
        let is_outside = |level: &Level| matches!(level, Level::Loop { row, .. } if !product.indices.iter().any(|&index| row[&id].mentions(index)));
        let depth = self.region.statements[id].nesting.indices.len();
        (basis.rank() + 3 == depth && around.iter().all(is_outside)).then_some(product)
    }

    fn row(&self, group: &Group, coordinates: &[usize]) -> Row {
        let sum = |id| coordinates.iter().fold(Default::default(), |sum, &at| &sum + &self.embedding[at][id]);
        group.statements.iter().map(|id| (*id, sum(id))).collect()
    }

    fn looped(&self, group: &Group, around: &[Level], coordinates: &[usize]) -> Option<Schedule> {
        let row = self.row(group, coordinates);
        let is_independent = coordinates.iter().all(|&at| group.is_independent(at));
        let around = [around, &[Level::Loop { row: &row, is_independent }]].concat();
        let body = self.best(&group.within(coordinates), &around)?.into();
        Some(Schedule::Loop { row, is_independent, body })
    }

    fn tiled(&self, group: &Group, around: &[Level], band: &[usize]) -> Option<Schedule> {
        let mut sized: Vec<(usize, u32)> = band
            .iter()
            .map(|&at| {
                (at, FIRST_SIZES[if Some(&at) == band.last() { 0 } else { 1 + usize::from(band.len() > 3) }])
            })
            .collect();
        // Each thread has its own `errno`, and only a prune knows whose is the last.
        let sets_errno = self.region.orders_errno();
        let order = match band.iter().position(|&at| group.is_independent(at)) {
            Some(independent) => {
                sized[..=independent].rotate_right(1);
                TileOrder::Independent
            }
            None if band.len() > 1 && !sets_errno => TileOrder::Dataflow,
            None => TileOrder::Serial,
        };
        let rows: Vec<Row> = sized.iter().map(|&(at, _)| self.row(group, &[at])).collect();
        let sizes: Vec<u32> = sized.iter().map(|&(_, size)| size).collect();
        let body =
            self.best(group, &[around, &[Level::Tiles { rows: &rows, sizes: &sizes, order }]].concat())?;
        Some(self.resized(Schedule::Tiles { rows, sizes, order, body: body.into() }, around))
    }

    /// Doubles or halves one or two sizes at a time, for as long as that pays.
    fn resized(&self, mut tiles: Schedule, around: &[Level]) -> Schedule {
        let mut least = self.price(around, &tiles);
        while let Schedule::Tiles { sizes: current, .. } = &tiles {
            let (current, mut best) = (current.clone(), None);
            let scaled = |sizes: &[u32], at: usize, grows: bool| {
                let mut sizes = sizes.to_vec();
                sizes[at] = if grows { sizes[at] * 2 } else { sizes[at] / 2 };
                sizes
            };
            let all = || 0..current.len();
            let singles = all().flat_map(|at| [true, false].map(|grows| scaled(&current, at, grows)));
            let trades =
                all().flat_map(|up| all().map(move |down| (up, down))).filter(|(up, down)| up != down);
            let trades = trades.map(|(up, down)| scaled(&scaled(&current, up, true), down, false));
            let halved = current.iter().map(|size| (size / 4).max(*SIZES.start())).collect();
            for candidate in
                singles.chain(trades).chain([halved]).filter(|sizes| sizes.iter().all(|s| SIZES.contains(s)))
            {
                set_sizes(&mut tiles, &candidate);
                let cycles = self.price(around, &tiles);
                if cycles < least * if best.is_none() { MARGIN } else { 1.0 } {
                    (least, best) = (cycles, Some(candidate));
                }
            }
            set_sizes(&mut tiles, best.as_ref().unwrap_or(&current));
            if best.is_none() {
                break;
            }
        }
        tiles
    }

    fn price(&self, around: &[Level], schedule: &Schedule) -> f64 {
        self.priced.set(self.priced.get() + 1);
        self.prices.cycles(around, schedule)
    }
}

fn set_sizes(tiles: &mut Schedule, new: &[u32]) {
    if let Schedule::Tiles { sizes, .. } = tiles {
        sizes.copy_from_slice(new);
    }
}

/// The cheapest of the candidates so far. A lone one is not priced.
struct Choice<'a> {
    search: &'a Search<'a>,
    around: &'a [Level<'a>],
    best: Option<(Schedule, Option<f64>)>,
}

impl Choice<'_> {
    fn offer(&mut self, candidate: impl FnOnce() -> Option<Schedule>) {
        if (self.best.is_none() || self.search.priced.get() < BUDGET)
            && let Some(candidate) = candidate()
        {
            self.consider(candidate);
        }
    }

    fn consider(&mut self, candidate: Schedule) {
        let Some((best, least)) = &mut self.best else { return self.best = Some((candidate, None)) };
        let least = least.get_or_insert_with(|| self.search.price(self.around, best));
        let cycles = self.search.price(self.around, &candidate);
        if cycles < *least * MARGIN {
            (*best, *least) = (candidate, cycles);
        }
    }

    fn taken(self) -> Option<Schedule> {
        self.best.map(|(schedule, _)| schedule)
    }
}
