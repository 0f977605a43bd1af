//! The call of the runtime's matrix product. The words are those of its `Product`.

use asterix_analysis::affine::{Access, Product, Scale};
use asterix_analysis::loops::Poly;
use asterix_ir::{BinOp, Builder, Cast, Type, Value};

use super::{Emitter, substituted, when};
use crate::Parallel;
use crate::restructure::generate::{Code, Range};

const SINGLE: i64 = 1;
const SUBTRACTS: i64 = 2;
const SERIAL: i64 = 4;
const ALWAYS: i64 = 8;
const IN_PLACE: i64 = 16;
/// Shifted left by the position of a scale.
const SCALED: i64 = 32;
const FUSED: i64 = 256;
/// A difference of indices that nothing bounds.
const UNBOUNDED: i64 = 1 << 60;

impl Emitter<'_> {
    pub(super) fn product(&mut self, b: &mut Builder, product: &Product, ranges: &[Range], otherwise: &Code) {
        let has_points = self.truth(b, &ranges[0].has_points);
        when(b, has_points, |b| {
            let done = self.call_kernel(b, product, ranges);
            let declined = b.not(done);
            when(b, declined, |b| self.code(b, otherwise));
        });
    }

    fn call_kernel(&mut self, b: &mut Builder, product: &Product, ranges: &[Range]) -> Value {
        let (statement, [i, j, k]) = (&self.region.statements[product.statement], product.indices);
        let bounds: Vec<(Value, [Value; 2])> = (statement.nesting.indices.iter().zip(ranges))
            .map(|(&index, range)| (index, [0, 1].map(|end| self.number(b, &range.bounds[end]))))
            .collect();
        // The indices further out have one value each. Addresses are given for zero in the other three.
        let zero = b.i64(0);
        let origin: Vec<(Value, Value)> = bounds
            .iter()
            .map(|&(index, [first, _])| (index, if product.indices.contains(&index) { zero } else { first }))
            .collect();
        let [c, x, y] = [product.target, product.factors[0].access, product.factors[1].access]
            .map(|at| &statement.accesses[at]);
        let scales = [product.factors[0].scale, product.factors[1].scale, product.scale];
        let flags = [
            (SINGLE, c.ty == Type::F32),
            (SUBTRACTS, product.subtracts),
            (FUSED, product.is_fused),
            (SERIAL, self.options.parallel == Parallel::Never),
            (ALWAYS, self.options.parallel == Parallel::Always),
            (IN_PLACE, product.is_in_place),
        ];
        let flags =
            flags.into_iter().chain((0..).zip(scales).map(|(at, scale)| (SCALED << at, scale.is_some())));
        let mut words = vec![b.i64(flags.filter(|flag| flag.1).map(|flag| flag.0).sum())];
        for index in product.indices {
            words.extend(bounds.iter().filter(|bound| bound.0 == index).flat_map(|bound| bound.1));
        }
        for [lows, highs] in &product.differences {
            for (polys, op, none) in [(lows, BinOp::SMax, -UNBOUNDED), (highs, BinOp::SMin, UNBOUNDED)] {
                words.push(polys.iter().fold(b.i64(none), |so_far, poly| {
                    let bound = self.poly(b, poly, &origin);
                    b.binary(op, so_far, bound)
                }));
            }
        }
        for (access, indices) in [(c, [i, j]), (x, [i, k]), (y, [k, j])] {
            words.extend(self.matrix(b, access, indices, &origin));
        }
        for scale in scales {
            let value = scale.map(|scale| match scale {
                Scale::Value(value) => value,
                Scale::Access(at) => {
                    let address = self.address(b, &statement.accesses[at], &origin);
                    b.load(c.ty, address)
                }
            });
            words.push(value.map_or(zero, |value| {
                let bits = b.cast(Cast::Bits, value, if c.ty == Type::F32 { Type::I32 } else { Type::I64 });
                b.cast(Cast::ZeroExtend, bits, Type::I64)
            }));
        }
        self.before.forget();
        let bases = [c, x, y].map(|access| self.base(access)).map(|base| self.before.value(b, base));
        self.ask(b, "__asterix_product", &words, &bases)
    }

    /// The runtime's `Matrix`.
    fn matrix(
        &mut self,
        b: &mut Builder,
        access: &Access,
        indices: [Value; 2],
        origin: &[(Value, Value)],
    ) -> [Value; 6] {
        let (offset, row) =
            (access.offset.clone().unwrap_or_default(), access.row.clone().unwrap_or_default());
        let mut steps = |poly: &Poly| {
            indices.map(|index| self.poly(b, &poly.linear_in(index).unwrap_or_default().0, &[]))
        };
        let ([across, along], [rows_across, rows_along]) = (steps(&offset), steps(&row));
        let (start, table) = if indices.iter().any(|&index| row.mentions(index)) {
            let (start, table) = (self.poly(b, &offset, origin), self.base(access));
            (start, self.before.address(b, table, &substituted(&row, origin)))
        } else {
            (self.address(b, access, origin), b.i64(0))
        };
        [start, across, along, table, rows_across, rows_along]
    }
}
