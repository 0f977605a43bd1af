//! Has isl write the loops of a schedule.
//!
//! isl cannot tile by a size that is not constant, but it can write one tile whose corners are parameters. So tiles
//! and kernels stand in the loops around them as single points, and each has loops of its own.

use std::collections::BTreeMap;

use asterix_analysis::affine::{Model, Product, Row, Schedule, StatementId, TileOrder};
use asterix_isl::{Ast, Expr, GaveUp, Map, Parameters, Set};

pub(super) struct Code {
    pub loops: Ast,
    /// By the names of their spaces.
    pub points: BTreeMap<String, Point>,
}

pub(super) struct Point {
    /// The loops around it, by the names of their indices: what each counts, and whether it is independent.
    pub loops: BTreeMap<String, (Row, bool)>,
    pub work: Work,
}

pub(super) enum Work {
    /// With the accesses that may stay in registers. Its coordinates are the statement's indices.
    Statement(StatementId, Vec<usize>),
    /// Its coordinates are the parameters `outer`.
    Tiles { outer: Vec<String>, dimensions: Vec<TileDimension>, order: TileOrder, body: Code },
    /// With the range of each of the statement's indices.
    Product { outer: Vec<String>, product: Box<Product>, ranges: Vec<Range>, otherwise: Code },
}

pub(super) struct TileDimension {
    /// Within the current tile of the dimensions before.
    pub range: Range,
    /// The parameters for the first and last value in the current tile.
    pub corners: [String; 2],
    pub size: u32,
}

pub(super) struct Range {
    pub has_points: Expr,
    /// Both included.
    pub bounds: [Expr; 2],
}

pub(super) fn generate(model: &Model, schedule: &Schedule) -> Result<Code, GaveUp> {
    Frame { model, limits: Vec::new(), given: model.given.clone() }.code(schedule)
}

/// The part of the statements that one point stands for.
#[derive(Clone)]
struct Frame<'a, 'c> {
    model: &'a Model<'c>,
    /// Each row lies between its two parameters.
    limits: Vec<(&'a Row, [String; 2])>,
    given: Parameters<'c>,
}

/// A point, with the ranks in sequences and the loops that lead to it. There is one more rank than loops.
struct Path<'a> {
    node: &'a Schedule,
    ranks: Vec<usize>,
    loops: Vec<(&'a Row, bool)>,
}

fn paths<'a>(node: &'a Schedule, ranks: &[usize], loops: &[(&'a Row, bool)], found: &mut Vec<Path<'a>>) {
    let here = [ranks, &[found.len()]].concat();
    match node {
        Schedule::Sequence(children) => children.iter().for_each(|child| paths(child, ranks, loops, found)),
        Schedule::Loop { row, is_independent, body } => {
            paths(body, &here, &[loops, &[(row, *is_independent)]].concat(), found)
        }
        _ => found.push(Path { node, ranks: here, loops: loops.to_vec() }),
    }
}

impl<'a, 'c> Frame<'a, 'c> {
    fn code(&self, schedule: &'a Schedule) -> Result<Code, GaveUp> {
        let (notation, mut found) = (&self.model.notation, Vec::new());
        paths(schedule, &[], &[], &mut found);
        let depth = found.iter().map(|path| path.loops.len()).max().unwrap_or(0);
        let (mut order, mut points) = (notation.map([]), BTreeMap::new());
        for (number, path) in found.iter().enumerate() {
            let time = |coordinates: Vec<String>| {
                let coordinate = |at: usize| coordinates.get(at).map_or("0", String::as_str);
                let level = |at: usize| format!("{}, {}", path.ranks.get(at).unwrap_or(&0), coordinate(at));
                format!("[{}]", (0..=depth).map(level).collect::<Vec<_>>().join(", "))
            };
            let rows = |id: StatementId| {
                path.loops.iter().map(|(row, _)| notation.poly(&row[&id])).collect::<Vec<_>>()
            };
            let (name, part, work) = match path.node {
                &Schedule::Statement(id) => (
                    id.to_string(),
                    self.images(&[id], |id| time(rows(id))),
                    Work::Statement(id, self.model.accumulators(id)?),
                ),
                node => {
                    let (name, xs) = (
                        format!("P{number}"),
                        Vec::from_iter((0..path.loops.len()).map(|at| format!("x{at}"))),
                    );
                    let runs = self
                        .images(&node.statements(), |id| format!("{name}[{}]", rows(id).join(", ")))
                        .range();
                    let part = notation.map([format!("{name}[{}] -> {}", xs.join(", "), time(xs.clone()))]);
                    (name, part.starting_in(&runs.coalesce()), self.nested(path)?)
                }
            };
            let loops = path
                .loops
                .iter()
                .enumerate()
                .map(|(at, &(row, free))| (format!("c{}", 2 * at + 1), (row.clone(), free)));
            points.insert(name, Point { loops: loops.collect(), work });
            order = order.union(&part);
        }
        Ok(Code { loops: order.loops(&self.given)?, points })
    }

    /// Pairs the runs of the statements that are within the limits with a point each.
    fn images(&self, statements: &[StatementId], image: impl Fn(StatementId) -> String) -> Map<'c> {
        let (notation, region) = (&self.model.notation, &self.model.region);
        notation.map(statements.iter().map(|&id| {
            let limit = |(row, [low, high]): &(&Row, [String; 2])| {
                format!("{low} <= {} <= {high} and ", notation.poly(&row[&id]))
            };
            notation.relation(
                region,
                id,
                &image(id),
                &(self.limits.iter().map(limit).collect::<String>() + "true"),
            )
        }))
    }

    /// Fixes a row, or else keeps it between two parameters. Gives their names.
    fn limit(&mut self, row: &'a Row, is_fixed: bool) -> [String; 2] {
        let names = [0, usize::from(!is_fixed)].map(|end| format!("o{}", 2 * self.limits.len() + end));
        self.given = self.given.intersect(&self.model.notation.such_that(&names.join(" <= ")));
        self.limits.push((row, names.clone()));
        names
    }

    fn range(&self, values: &Set<'c>) -> Result<Range, GaveUp> {
        let values = values.coalesce();
        let has_points = values.parameters().intersect(&self.given).coalesce();
        Ok(Range { has_points: has_points.test(&self.given)?, bounds: values.bounds(&self.given)? })
    }

    fn nested(&self, path: &Path<'a>) -> Result<Work, GaveUp> {
        let (mut frame, notation, statements) = (self.clone(), &self.model.notation, path.node.statements());
        let outer = path.loops.iter().map(|&(row, _)| frame.limit(row, true)[0].clone()).collect();
        match path.node {
            Schedule::Tiles { rows, sizes, order, body } => {
                let mut dimensions = Vec::new();
                for (row, &size) in rows.iter().zip(sizes) {
                    let range = frame.range(
                        &frame.images(&statements, |id| format!("[{}]", notation.poly(&row[&id]))).range(),
                    )?;
                    dimensions.push(TileDimension { range, corners: frame.limit(row, false), size });
                }
                Ok(Work::Tiles { outer, dimensions, order: *order, body: frame.code(body)? })
            }
            Schedule::Product { product, otherwise } => {
                let indices = &self.model.region.statements[product.statement].nesting.indices;
                let range = |index| frame.range(&frame.images(&statements, |_| format!("[{index}]")).range());
                let ranges = indices.iter().map(range).collect::<Result<_, _>>()?;
                Ok(Work::Product {
                    outer,
                    product: product.clone(),
                    ranges,
                    otherwise: frame.code(otherwise)?,
                })
            }
            _ => Err(GaveUp),
        }
    }
}
