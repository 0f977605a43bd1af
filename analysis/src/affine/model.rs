//! The dependences of a region, and what follows from them for an order of its statements.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use asterix_ir::{Function, InstId};
use asterix_isl::{Context, GaveUp, Map, Parameters, Set};

use super::guard::{self, Guard};
use super::notation::Notation;
use super::region::{Access, Region, StatementId};
use super::schedule::{Row, Schedule, TileOrder};
use super::{arrays, extract, private, split};
use crate::loops::{Condition, Poly};
use crate::memory::MemoryView;

/// A steeper skew leaves little reuse within a tile.
const MAX_SKEW: i64 = 16;

pub struct Model<'c> {
    pub region: Region,
    pub notation: Notation<'c>,
    /// The parameters that pass the guard.
    pub given: Parameters<'c>,
    /// Pairs runs of statements with later ones that have to stay later. All others follow from these.
    dependences: Map<'c>,
    pub(super) order: Map<'c>,
    overlaps: guard::Overlaps,
    requirements: Condition,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    NotAffine,
    /// No guard could tell two arrays apart.
    Aliasing,
    OverBudget,
}

impl From<GaveUp> for Refusal {
    fn from(_: GaveUp) -> Refusal {
        Refusal::OverBudget
    }
}

/// Coordinates that some statements have in common.
pub type Embedding = Vec<Row>;

/// Some run of `to` depends on one of `from`, and its coordinates compare with that one's like this.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Direction {
    pub from: StatementId,
    pub to: StatementId,
    pub signs: Vec<Ordering>,
}

impl Region {
    /// `loops` are `For`s of one region, in order, with nothing between them that has to stay there.
    pub fn of(func: &Function, memory: &MemoryView, loops: &[InstId]) -> Option<Region> {
        let mut region = extract::extract(func, memory, loops)?;
        region.guess_sizes(func);
        arrays::find_dimensions(&mut region);
        arrays::require_dimensions(&mut region);
        Some(region)
    }

    /// Whether all that a statement reads of written arrays is at constant distances from what it writes.
    pub fn is_stencil(&self, id: StatementId) -> bool {
        let accesses =
            self.statements[id].accesses.iter().filter(|access| self.arrays[access.array].is_written);
        let moving = |access: &Access| -> Vec<Poly> {
            let subscripts = access.subscripts.iter().flatten().filter(|subscript| self.has_index(subscript));
            subscripts.map(Poly::symbolic_part).collect()
        };
        accesses.map(moving).collect::<std::collections::BTreeSet<_>>().len() == 1
    }

    /// The loops as they are written: the coordinate `n` of a statement is its index at depth `n`, or zero.
    pub fn source_embedding(&self) -> Embedding {
        let depth = self.counters.values().map(|counter| counter.depth + 1).max().unwrap_or(0);
        let row = |at: usize| {
            let index =
                |s: &super::Statement| s.nesting.indices.get(at).map_or_else(Poly::default, |&i| i.into());
            self.statements.iter().map(|(id, statement)| (id, index(statement))).collect()
        };
        (0..depth).map(row).collect()
    }
}

impl<'c> Model<'c> {
    pub fn new(
        isl: &'c Context,
        func: &Function,
        memory: &MemoryView,
        mut region: Region,
    ) -> Result<Self, Refusal> {
        let notation = Notation::new(isl, &region);
        let mut requirements = Vec::new();
        let mut given = guard::admitted(&region, &notation, &mut requirements)?;
        let overlaps = guard::overlaps(func, memory, &region, &notation, &given)?;
        private::find_homes(&mut region, &notation)?;
        if !private::expand_all(&mut region, &notation)? {
            return Err(Refusal::NotAffine);
        }
        if region.omits_last {
            given = given.intersect(&guard::admitted(&region, &notation, &mut Vec::new())?);
        }
        let mut order = notation.source_order(&region);
        let elements = |wanted: fn(&Access) -> bool| {
            let accesses = region.accesses().filter(|(_, a)| region.arrays[a.array].is_written && wanted(a));
            notation
                .map(accesses.map(|(id, a)| notation.elements(&region, id, a, &[])))
                .given(&given)
                .coalesce()
        };
        let (reads, writes) = (elements(|access| !access.writes), elements(|access| access.writes));
        let overwrites = elements(|access| access.writes && access.is_certain && access.subscripts.is_some());
        let flow = reads.sources(&overwrites, &writes, &order);
        let mut dependences =
            flow.union(&writes.sources(&overwrites, &reads.union(&writes), &order)).coalesce();
        if let Some(renaming) = split::split_statements(&mut region, &notation, &given)? {
            dependences = dependences.map_domain(&renaming).then(&renaming).coalesce();
            order = notation.source_order(&region);
        }
        isl.check()?;
        Ok(Model {
            region,
            notation,
            given,
            dependences,
            order,
            overlaps,
            requirements: Condition::all(requirements),
        })
    }

    /// Gives the guard, which has to come after all that may name a parameter.
    pub fn finish(self) -> Result<(Region, Guard), GaveUp> {
        let guard::Overlaps { condition, spans } = self.overlaps;
        let has_overlaps = !condition.is_true() || !spans.is_empty();
        let sizes = self.given.test(&self.notation.such_that("true"))?;
        let condition =
            Condition::all([guard::limits(&self.region, &self.notation), self.requirements, condition]);
        Ok((
            self.region,
            Guard { parameters: self.notation.all_parameters(), condition, sizes, spans, has_overlaps },
        ))
    }

    fn points(&self, statements: impl IntoIterator<Item = StatementId>) -> Set<'c> {
        let point = |id| self.notation.relation(&self.region, id, "[]", "true");
        self.notation.map(statements.into_iter().map(point)).reverse().range()
    }

    fn among(&self, dependences: &Map<'c>, statements: &[StatementId]) -> Map<'c> {
        let points = self.points(statements.iter().copied());
        dependences.starting_in(&points).ending_in(&points)
    }

    /// Takes the statements that the first row has to their coordinates.
    fn coordinates(&self, rows: &[Row]) -> Map<'c> {
        self.notation.map(rows[0].keys().map(|&id| {
            let point = self.notation.point(id, &self.region.statements[id].nesting);
            format!("{point} -> [{}]", self.notation.list(rows.iter().map(|row| &row[&id])))
        }))
    }

    fn statement(&self, name: &str) -> Result<StatementId, GaveUp> {
        self.region.statements.keys().find(|id| id.to_string() == name).ok_or(GaveUp)
    }

    /// The dependences among the statements of an embedding.
    pub fn directions(&self, embedding: &Embedding) -> Result<Vec<Direction>, GaveUp> {
        let (coordinates, mut directions) = (self.coordinates(embedding), Vec::new());
        for ([from, to], pairs) in self.dependences.parts()? {
            let (from, to) = (self.statement(&from)?, self.statement(&to)?);
            if embedding[0].contains_key(&from) && embedding[0].contains_key(&to) {
                let signs = pairs.map_domain(&coordinates).then(&coordinates).distances().signs()?;
                directions.extend(signs.into_iter().map(|signs| Direction { from, to, signs }));
            }
        }
        Ok(directions)
    }

    /// Coordinates from isl's scheduler, which shifts and skews so that as many of them as possible can be tiled.
    pub fn skewed_embedding(&self, statements: &[StatementId]) -> Result<Option<Embedding>, GaveUp> {
        let points = self.points(statements.iter().copied());
        let mut dependences = self.among(&self.dependences, statements);
        if statements.iter().all(|&id| self.region.is_stencil(id)) {
            // Without the bounds of the loops these are plain shifts, which the scheduler is quick with.
            dependences =
                dependences.assuming_start(&points).assuming_end(&points).assuming(&self.given).coalesce();
        }
        let Some(schedule) = points.schedule(&dependences, &self.given)? else { return Ok(None) };
        let mut rows: BTreeMap<usize, Row> = BTreeMap::new();
        for ([name, _], part) in schedule.parts()? {
            let (id, Some(functions)) = (self.statement(&name)?, part.as_functions()?) else {
                return Ok(None);
            };
            for (at, function) in functions.into_iter().enumerate() {
                let coefficients =
                    function.coefficients.iter().chain(function.parameters.iter().map(|term| &term.1));
                if coefficients.into_iter().any(|coefficient| coefficient.abs() > MAX_SKEW) {
                    return Ok(None);
                }
                let indices =
                    self.region.statements[id].nesting.indices.iter().map(|&index| Some(Poly::from(index)));
                let parameters =
                    function.parameters.iter().map(|(name, c)| (self.notation.parameter(name), *c));
                let mut sum = Poly::from(i128::from(function.constant));
                for (term, coefficient) in indices.zip(function.coefficients).chain(parameters) {
                    sum = &sum + &(&term.ok_or(GaveUp)? * i128::from(coefficient));
                }
                rows.entry(at).or_default().insert(id, sum);
            }
        }
        let is_whole = !rows.is_empty() && rows.values().all(|row| row.len() == statements.len());
        Ok(is_whole.then(|| rows.into_values().collect()))
    }

    /// Whether a schedule keeps every dependence, its independent loops have none, and its tiles form no cycle.
    pub fn allows(&self, schedule: &Schedule) -> Result<bool, GaveUp> {
        self.keeps(schedule, &self.dependences)
    }

    /// `open` has the dependences that the nodes further out have not put in order.
    fn keeps(&self, schedule: &Schedule, open: &Map<'c>) -> Result<bool, GaveUp> {
        let open = self.among(open, &schedule.statements());
        // Whether no dependence runs backward in a row, and those that run forward.
        let split = |row: &Row| -> Result<(bool, Map<'c>), GaveUp> {
            let coordinate = self.coordinates(std::slice::from_ref(row));
            let forward = coordinate.before(&coordinate);
            Ok((open.intersect(&forward.reverse()).is_empty()?, open.intersect(&forward)))
        };
        let mut inside = open.clone();
        let is_kept = match schedule {
            Schedule::Statement(_) => open.is_empty()?,
            Schedule::Product { .. } => true,
            Schedule::Sequence(children) => {
                let ranks = (0..).zip(children).flat_map(|(at, child)| {
                    child.statements().into_iter().map(move |id| (id, Poly::from(at as i128)))
                });
                split(&ranks.collect())?.0
            }
            Schedule::Loop { row, is_independent, .. } => {
                let (is_legal, carried) = split(row)?;
                inside = open.without(&carried);
                is_legal && (!is_independent || carried.is_empty()?)
            }
            // With every dependence forward in every row, no tile waits for one that is after it in any.
            Schedule::Tiles { rows, order, .. } => {
                let parts = rows.iter().map(split).collect::<Result<Vec<_>, _>>()?;
                parts.iter().all(|part| part.0)
                    && (*order != TileOrder::Independent || parts[0].1.is_empty()?)
            }
        };
        schedule
            .children()
            .iter()
            .try_fold(is_kept, |so_far, child| Ok(so_far && self.keeps(child, &inside)?))
    }

    /// The positions of a statement's writes whose elements none of its accesses reaches under another subscript.
    /// Where a loop does not move such an element, it can stay in a register.
    pub fn accumulators(&self, id: StatementId) -> Result<Vec<usize>, GaveUp> {
        let (accesses, mut found) = (&self.region.statements[id].accesses, Vec::new());
        for (at, write) in
            accesses.iter().enumerate().filter(|(_, a)| a.writes && a.source != super::Source::Implied)
        {
            let (same, others): (Vec<&Access>, Vec<&Access>) =
                accesses.iter().filter(|a| a.array == write.array).partition(|a| a.is_same_element(write));
            let elements = |list: &[&Access]| {
                self.notation.map(list.iter().map(|a| self.notation.elements(&self.region, id, a, &[])))
            };
            let is_new = !found.iter().any(|&earlier: &usize| accesses[earlier].is_same_element(write));
            if is_new
                && write.subscripts.is_some()
                && same.iter().all(|access| access.is_certain)
                && (others.is_empty()
                    || elements(&others).intersect(&elements(&[write])).given(&self.given).is_empty()?)
            {
                found.push(at);
            }
        }
        Ok(found)
    }
}
