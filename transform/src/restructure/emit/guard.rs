//! The tests ahead of the new loops, and the memory that those need.

use asterix_analysis::affine::{Guard, Span, Storage};
use asterix_analysis::loops::{Condition, Poly};
use asterix_ir::{BinOp, Builder, Cmp, Type, Value};

use super::Emitter;
use super::expression::{exact, plus};

const LINE_BYTES: i64 = 64;

impl Emitter<'_> {
    /// Gives whether the new loops may run, and then the block that they have to return.
    pub(super) fn guard(
        &mut self,
        b: &mut Builder,
        guard: &Guard,
        worthwhile: &Condition,
        only_alone: bool,
    ) -> (Value, Option<Value>) {
        for (number, parameter) in guard.parameters.iter().enumerate() {
            let value = self.poly(b, parameter, &[]);
            self.names.insert(format!("p{number}"), value);
        }
        let mut is_large = self.condition(b, worthwhile);
        if only_alone {
            is_large = and_then(b, is_large, |b| {
                let (is_alone, no) = (self.call(b, "__asterix_alone", &[], &[Type::I64])[0], b.i64(0));
                b.compare(Cmp::Ne, is_alone, no)
            });
        }
        let mut passes = and_then(b, is_large, |b| self.condition(b, &guard.condition));
        passes = and_then(b, passes, |b| self.truth(b, &guard.sizes));
        if !guard.spans.is_empty() {
            passes = and_then(b, passes, |b| {
                let words: Vec<Value> = guard.spans.iter().flat_map(|span| self.span(b, span)).collect();
                let count = b.i64(guard.spans.len() as i64);
                self.ask(b, "__asterix_apart", &words, &[count])
            });
        }
        self.borrow(b, passes)
    }

    fn condition(&mut self, b: &mut Builder, condition: &Condition) -> Value {
        self.before.forget();
        self.before.condition(b, condition)
    }

    /// The runtime's `Span`.
    fn span(&mut self, b: &mut Builder, span: &Span) -> [Value; 5] {
        let mut extreme = |polys: &[Poly], op: BinOp| {
            let values: Vec<Value> = polys.iter().map(|poly| self.poly(b, poly, &[])).collect();
            values[1..].iter().fold(values[0], |so_far, &next| b.binary(op, so_far, next))
        };
        let (start, end) = (extreme(&span.starts, BinOp::SMin), extreme(&span.ends, BinOp::SMax));
        let (mut base, mut rows) = (self.before.value(b, span.base), b.i64(0));
        if let Some([first, last]) = &span.rows {
            let (first, last) = (self.number(b, first), self.number(b, last));
            let others = exact(b, BinOp::Sub, last, first);
            (base, rows) = (b.index(base, first, 8), plus(b, others, 1));
        }
        [base, rows, start, end, b.i64(span.is_written.into())]
    }

    /// Takes one block for all temporary arrays. Without memory, the old loops run.
    fn borrow(&mut self, b: &mut Builder, passes: Value) -> (Value, Option<Value>) {
        let (region, mut size, mut offsets) = (self.region, b.i64(0), Vec::new());
        for (id, array) in &region.arrays {
            if let Storage::Temporary(bytes) = &array.storage {
                let (padded, mask) =
                    (self.poly(b, &(bytes + i128::from(LINE_BYTES - 1)), &[]), b.i64(-LINE_BYTES));
                let lines = b.binary(BinOp::And, padded, mask);
                offsets.push((id, size));
                size = b.binary(BinOp::Add, size, lines);
            }
        }
        if offsets.is_empty() {
            return (passes, None);
        }
        let null = b.func.int(Type::PTR, 0);
        let block = b.if_else(
            passes,
            |b| self.call(b, "__asterix_borrow", &[size], &[Type::PTR]),
            |_| [null][..].into(),
        )[0];
        self.temporaries = offsets.into_iter().map(|(id, offset)| (id, b.index(block, offset, 1))).collect();
        (b.compare(Cmp::Ne, block, null), Some(block))
    }
}

fn and_then(b: &mut Builder, first: Value, second: impl FnOnce(&mut Builder) -> Value) -> Value {
    b.if_else(first, |b| [second(b)][..].into(), |b| [b.bool(false)][..].into())[0]
}
