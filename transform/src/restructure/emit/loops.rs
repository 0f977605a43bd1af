//! isl's loops.

use asterix_analysis::affine::Row;
use asterix_ir::{BinOp, Builder, Cmp, Iterations, LoopTag, Span, Value, Values};
use asterix_isl::{Ast, Expr};

use super::expression::{exact, floor_quotient, plus};
use super::statement::Held;
use super::{Emitter, when};
use crate::restructure::generate::{Code, Work};

impl Emitter<'_> {
    pub(super) fn code(&mut self, b: &mut Builder, code: &Code) {
        // Its indices have the same names as those of the code around it.
        let outside = self.names.clone();
        self.node(b, code, &code.loops);
        self.names = outside;
    }

    fn node(&mut self, b: &mut Builder, code: &Code, node: &Ast) {
        match node {
            Ast::Block(children) => children.iter().for_each(|child| self.node(b, code, child)),
            Ast::If { condition, then, otherwise } => {
                let condition = self.truth(b, condition);
                let arms = [then, otherwise].map(|arm| {
                    b.region(&[], |b, _| {
                        self.node(b, code, arm);
                        asterix_ir::Exit::yields(&[])
                    })
                });
                b.nest(asterix_ir::Op::If, &[condition], &arms, &[]);
            }
            Ast::For { index, first, last, step, body } => {
                let (first, last) = (self.number(b, first), self.number(b, last));
                self.counted(b, code, index, [first, last], *step, body);
            }
            Ast::Point(name, coordinates) => {
                let values: Vec<Value> =
                    coordinates.iter().map(|coordinate| self.number(b, coordinate)).collect();
                match &code.points[name].work {
                    Work::Statement(id, _) => self.statement(b, *id, &values, &mut []),
                    Work::Tiles { outer, dimensions, order, body } => {
                        self.names.extend(outer.iter().cloned().zip(values));
                        self.tiles(b, dimensions, *order, body);
                    }
                    Work::Product { outer, product, ranges, otherwise } => {
                        self.names.extend(outer.iter().cloned().zip(values));
                        self.product(b, product, ranges, otherwise);
                    }
                }
            }
        }
    }

    fn counted(
        &mut self,
        b: &mut Builder,
        code: &Code,
        index: &str,
        [first, last]: [Value; 2],
        step: i64,
        body: &Ast,
    ) {
        let known = first_point(body).and_then(|name| code.points[name].loops.get(index));
        let (mut tag, span) =
            known.and_then(|(row, _)| self.origin(b, row)).unwrap_or((LoopTag::default(), b.span));
        // The planner can do more than the model with an innermost reduction, and with `errno`.
        tag.iterations = match known {
            Some((_, true)) => Iterations::Independent,
            _ if matches!(body, Ast::Point(..)) || self.region.orders_errno() => Iterations::Unknown,
            _ => Iterations::Ordered,
        };
        let (outer_span, size) = (std::mem::replace(&mut b.span, span), b.i64(step));
        let range = if step == 1 {
            [first, plus(b, last, 1)]
        } else {
            let length = exact(b, BinOp::Sub, last, first);
            let steps = floor_quotient(b, length, size);
            [b.i64(0), plus(b, steps, 1)]
        };
        let enter = |emitter: &mut Self, b: &mut Builder, count: Value| {
            let passed = exact(b, BinOp::Mul, count, size);
            let value = if step == 1 { count } else { exact(b, BinOp::Add, first, passed) };
            emitter.names.insert(index.to_owned(), value);
        };
        if let Ast::Point(name, coordinates) = body
            && let Work::Statement(id, accumulators) = &code.points[name].work
            && let fixed = self.fixed(*id, accumulators, coordinates, index)
            && !fixed.is_empty()
        {
            let runs = b.compare(Cmp::SLt, range[0], range[1]);
            when(b, runs, |b| {
                enter(self, b, range[0]);
                let at_first: Vec<Value> =
                    coordinates.iter().map(|coordinate| self.number(b, coordinate)).collect();
                let (addresses, initial): (Vec<_>, Vec<_>) =
                    fixed.iter().map(|&at| self.fetch(b, *id, at, &at_first)).unzip();
                let last = b.for_loop(tag, range, &initial, |b, count, carried| {
                    enter(self, b, count);
                    let values: Vec<Value> =
                        coordinates.iter().map(|coordinate| self.number(b, coordinate)).collect();
                    let mut held: Vec<Held> =
                        fixed.iter().zip(carried).map(|(&access, &value)| Held { access, value }).collect();
                    self.statement(b, *id, &values, &mut held);
                    held.iter().map(|held| held.value).collect()
                });
                addresses.into_iter().zip(last).for_each(|(address, value)| _ = b.store(address, value));
            });
        } else {
            b.for_loop(tag, range, &[], |b, count, _| {
                enter(self, b, count);
                self.node(b, code, body);
                Values::new()
            });
        }
        b.span = outer_span;
    }

    /// The accumulators whose elements a loop does not move.
    fn fixed(
        &self,
        id: asterix_analysis::affine::StatementId,
        accumulators: &[usize],
        coordinates: &[Expr],
        index: &str,
    ) -> Vec<usize> {
        let statement = &self.region.statements[id];
        let moving =
            || statement.nesting.indices.iter().zip(coordinates).filter(|(_, value)| value.mentions(index));
        accumulators
            .iter()
            .copied()
            .filter(|&at| moving().all(|(&own, _)| !statement.accesses[at].mentions(own)))
            .collect()
    }

    /// The loop of the source that a row counts, if it counts just one for the deepest statement.
    fn origin(&self, b: &Builder, row: &Row) -> Option<(LoopTag, Span)> {
        let (_, function) =
            row.iter().max_by_key(|(id, _)| self.region.statements[**id].nesting.indices.len())?;
        let counter =
            function.values().filter_map(|value| self.region.counters.get(&value)).max_by_key(|c| c.depth)?;
        let source = &b.func[counter.for_loop];
        let LoopTag { source: id, inlined_at, .. } = source.op.loop_tag()?.clone();
        Some((LoopTag { source: id, inlined_at, ..LoopTag::default() }, source.span))
    }
}

fn first_point(node: &Ast) -> Option<&String> {
    match node {
        Ast::For { body, .. } => first_point(body),
        Ast::If { then, otherwise, .. } => first_point(then).or_else(|| first_point(otherwise)),
        Ast::Block(children) => children.iter().find_map(first_point),
        Ast::Point(name, _) => Some(name),
    }
}
