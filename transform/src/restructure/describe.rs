//! What was done to a nest, in the user's terms.

use asterix_analysis::affine::{Guard, Region, Row, Schedule, StatementId, Storage, TileOrder};
use asterix_ir::{Function, InstId, LoopId, Span, Value};

use crate::Parallel;

#[derive(Clone, Debug)]
pub(crate) struct Restructuring {
    /// Outermost first.
    pub loops: Vec<LoopId>,
    /// Those whose iterations now run on several threads, in tiles or in a kernel.
    pub shared: Vec<LoopId>,
    /// The outermost loop of each matrix product.
    pub products: Vec<LoopId>,
    /// Such as "interchanged". Empty if isl ran out of budget.
    pub steps: Vec<&'static str>,
    /// The new order rests on more than the sizes of the loops.
    pub is_guarded: bool,
}

/// A set of tile sizes that the built program can be told to change.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tiling {
    /// Its number in `ASTERIX_TILES` is its position among the plan's tilings.
    pub span: Span,
    /// Tells it from the others at the same place.
    pub ordinal: usize,
    pub sizes: Vec<u32>,
}

fn source(func: &Function, for_loop: InstId) -> Option<LoopId> {
    func[for_loop].op.loop_tag()?.source
}

impl Restructuring {
    pub(super) fn over_budget(func: &Function, for_loop: InstId) -> Restructuring {
        Restructuring {
            loops: Vec::from_iter(source(func, for_loop)),
            shared: Vec::new(),
            products: Vec::new(),
            steps: Vec::new(),
            is_guarded: false,
        }
    }

    pub(super) fn of(
        func: &Function,
        region: &Region,
        schedule: &Schedule,
        guard: &Guard,
        parallel: Parallel,
    ) -> Restructuring {
        let mut survey =
            Survey { region, paths: Vec::new(), shared: Vec::new(), products: Vec::new(), found: Vec::new() };
        survey.visit(schedule, &[], parallel != Parallel::Never);
        survey.compare_with_source();
        let has_temporaries =
            region.arrays.values().any(|array| matches!(array.storage, Storage::Temporary(_)));
        survey.found.extend(has_temporaries.then_some(Step::Expanded));
        survey.found.extend((!guard.spans.is_empty()).then_some(Step::Inspected));
        survey.found.sort_unstable();
        survey.found.dedup();
        let sources = |indices: Vec<Value>| {
            indices.iter().filter_map(|i| source(func, region.counters[i].for_loop)).collect()
        };
        let mut steps: Vec<_> = survey.found.iter().map(|step| step.words()).collect();
        steps.extend(steps.is_empty().then_some("its dependences found exactly"));
        Restructuring {
            loops: sources(region.statements.values().flat_map(|s| s.nesting.indices.clone()).collect()),
            shared: sources(survey.shared),
            products: sources(survey.products),
            steps,
            is_guarded: guard.has_overlaps
                || region
                    .arrays
                    .values()
                    .any(|a| a.is_written && a.strides[..].iter().any(|s| s.degree() > 0)),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Inspected,
    Expanded,
    Distributed,
    Fused,
    Interchanged,
    Skewed,
    Tiled,
    Wavefront,
    Registers,
    Dataflow,
    Product,
}

impl Step {
    fn words(self) -> &'static str {
        match self {
            Step::Inspected => "row pointers inspected",
            Step::Expanded => "scratch values expanded",
            Step::Distributed => "distributed",
            Step::Fused => "fused",
            Step::Interchanged => "interchanged",
            Step::Skewed => "skewed",
            Step::Tiled => "tiled for the cache",
            Step::Wavefront => "swept in wavefronts within a tile",
            Step::Registers => "tiled for registers",
            Step::Dataflow => "tiles run as dataflow tasks",
            Step::Product => "matrix product run by a kernel",
        }
    }
}

struct Survey<'a> {
    region: &'a Region,
    /// Each statement, with the loops and tile loops around it.
    paths: Vec<(StatementId, Vec<&'a Schedule>)>,
    shared: Vec<Value>,
    products: Vec<Value>,
    found: Vec<Step>,
}

impl<'a> Survey<'a> {
    fn indices(&self, id: StatementId, row: &Row) -> Vec<Value> {
        self.region.statements[id]
            .nesting
            .indices
            .iter()
            .copied()
            .filter(|&index| row[&id].mentions(index))
            .collect()
    }

    fn visit(&mut self, node: &'a Schedule, around: &[&'a Schedule], mut may_share: bool) {
        let mut path = around.to_vec();
        match node {
            &Schedule::Statement(id) => return self.paths.push((id, path)),
            Schedule::Product { product, .. } => {
                self.found.push(Step::Product);
                let indices = self.region.statements[product.statement].nesting.indices.iter();
                self.products.extend(indices.clone().find(|index| product.indices.contains(index)));
                self.shared.extend(
                    indices.filter(|index| may_share && product.indices[..2].contains(index)).take(1),
                );
                return self.paths.push((product.statement, path));
            }
            Schedule::Sequence(_) => {}
            Schedule::Loop { is_independent, .. } => {
                may_share &= !is_independent;
                path.push(node);
            }
            Schedule::Tiles { rows, order, .. } => {
                self.found.push(Step::Tiled);
                self.found.extend((may_share && *order == TileOrder::Dataflow).then_some(Step::Dataflow));
                if may_share && *order != TileOrder::Serial {
                    let counted: Vec<Value> =
                        rows[0].keys().flat_map(|&id| self.indices(id, &rows[0]).pop()).collect();
                    self.shared.extend(counted);
                    may_share = false;
                }
                path.push(node);
            }
        }
        node.children().iter().for_each(|child| self.visit(child, &path, may_share));
    }

    fn compare_with_source(&mut self) {
        let paths = std::mem::take(&mut self.paths);
        for (at, (id, path)) in paths.iter().enumerate() {
            self.compare_order(*id, path);
            for (other, theirs) in &paths[..at] {
                let [a, b] = [id, other].map(|&id| &self.region.statements[id].nesting.indices);
                let before = a.iter().zip(b).take_while(|(x, y)| x == y).count();
                let common = path.iter().zip(theirs).take_while(|(x, y)| std::ptr::eq(**x, **y));
                let depth =
                    |node: &Schedule| if let Schedule::Tiles { rows, .. } = node { rows.len() } else { 0 };
                let loops = common.clone().filter(|(node, _)| depth(node) == 0).count();
                self.found.extend((loops < before).then_some(Step::Distributed));
                self.found.extend(
                    (loops.max(common.map(|(node, _)| depth(node)).sum()) > before).then_some(Step::Fused),
                );
            }
        }
    }

    fn compare_order(&mut self, id: StatementId, path: &[&Schedule]) {
        let (statement, mut order, mut tiled) = (&self.region.statements[id], Vec::new(), None);
        for node in path {
            match node {
                Schedule::Tiles { rows, .. } => tiled = Some(rows),
                Schedule::Loop { row, is_independent, .. } => {
                    let is_diagonal = tiled
                        .is_some_and(|rows| rows.windows(2).any(|r| &r[0][&id] + &r[1][&id] == row[&id]));
                    let indices = self.indices(id, row);
                    self.found.extend((indices.len() > 1).then_some(if is_diagonal {
                        Step::Wavefront
                    } else {
                        Step::Skewed
                    }));
                    order.extend(indices.last().map(|&index| (index, *is_independent)));
                }
                _ => {}
            }
        }
        self.found.extend(
            tiled.into_iter().flatten().any(|row| self.indices(id, row).len() > 1).then_some(Step::Skewed),
        );
        let depth = |&(index, _): &(Value, bool)| self.region.counters[&index].depth;
        self.found.extend((!order.is_sorted_by_key(depth)).then_some(Step::Interchanged));
        if let [.., (_, true), (inner, false)] = order[..] {
            let stays = statement.accesses.iter().any(|access| access.writes && !access.mentions(inner));
            self.found.extend(stays.then_some(Step::Registers));
        }
    }
}
