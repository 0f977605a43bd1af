//! The loops over tiles. Their sizes come from the runtime, which knows the caches and the threads.

use asterix_analysis::affine::TileOrder;
use asterix_ir::{BinOp, Builder, Exit, Iterations, LoopTag, MAX_TILE_ROWS, Op, Type, Value, Values};

use super::expression::{exact, plus};
use super::{Emitter, when};
use crate::Parallel;
use crate::restructure::Tiling;
use crate::restructure::generate::{Code, TileDimension};

// The flags of `__asterix_tile_size`.
const SCALES_WITH_CACHE: i64 = 1;
const IS_SHARED: i64 = 2;
const IS_TUNED: i64 = 4;
const FOR_TESTS: i64 = 8;

struct Grid<'a> {
    dimensions: &'a [TileDimension],
    body: &'a Code,
    /// Its position among the tilings.
    number: usize,
    /// How many dimensions threads divide.
    shared: usize,
    is_tuned: bool,
}

/// Tiles in one dimension.
#[derive(Clone, Copy)]
struct Axis {
    first: Value,
    size: Value,
    count: Value,
}

fn tag(iterations: Iterations) -> LoopTag {
    LoopTag { iterations, ..LoopTag::default() }
}

impl Emitter<'_> {
    pub(super) fn tiles(
        &mut self,
        b: &mut Builder,
        dimensions: &[TileDimension],
        order: TileOrder,
        body: &Code,
    ) {
        let (span, number) = (b.span, self.tilings.len());
        let ordinal = self
            .tilings
            .iter()
            .filter(|tiling| (tiling.span.file, tiling.span.line) == (span.file, span.line))
            .count();
        let tuned = self
            .options
            .tuned_sizes(self.module, span, ordinal)
            .filter(|sizes| sizes.len() == dimensions.len());
        let sizes = tuned
            .map_or_else(|| dimensions.iter().map(|dimension| dimension.size).collect(), <[u32]>::to_vec);
        self.tilings.push(Tiling { span, ordinal, sizes });
        let shared = match order {
            _ if self.options.parallel == Parallel::Never => 0,
            TileOrder::Serial => 0,
            TileOrder::Independent => 1,
            TileOrder::Dataflow => 2,
        };
        self.dimension(b, &Grid { dimensions, body, number, shared, is_tuned: tuned.is_some() }, 0);
    }

    /// The tiles from this dimension on, within the current one of those before.
    fn dimension(&mut self, b: &mut Builder, grid: &Grid, at: usize) {
        if at == grid.dimensions.len() {
            return self.code(b, grid.body);
        }
        self.along(b, grid, at, |emitter, b, axis| {
            if at == 0 && grid.shared == 2 {
                return emitter.dataflow(b, grid, axis);
            }
            let (tag, zero) =
                (tag(if at < grid.shared { Iterations::Independent } else { Iterations::Ordered }), b.i64(0));
            b.for_loop(tag, [zero, axis.count], &[], |b, tile, _| {
                emitter.enter(b, &grid.dimensions[at], axis, tile);
                emitter.dimension(b, grid, at + 1);
                Values::new()
            });
        });
    }

    /// Takes the rows of tiles in batches. Each has only the columns that it needs, however long a skew goes on.
    fn dataflow(&mut self, b: &mut Builder, grid: &Grid, all: Axis) {
        let (zero, most, others) = (b.i64(0), b.i64(MAX_TILE_ROWS), plus(b, all.count, MAX_TILE_ROWS - 1));
        let batches = Axis {
            size: exact(b, BinOp::Mul, all.size, most),
            count: b.binary(BinOp::UDiv, others, most),
            ..all
        };
        b.for_loop(tag(Iterations::Ordered), [zero, batches.count], &[], |b, batch, _| {
            let (first, done) =
                (self.enter(b, &grid.dimensions[0], batches, batch), exact(b, BinOp::Mul, batch, most));
            let left = exact(b, BinOp::Sub, all.count, done);
            let rows = Axis { first, count: b.binary(BinOp::SMin, left, most), ..all };
            self.along(b, grid, 1, |emitter, b, columns| {
                let tile = b.region(&[Type::I64; 2], |b, place| {
                    emitter.enter(b, &grid.dimensions[0], rows, place[0]);
                    emitter.enter(b, &grid.dimensions[1], columns, place[1]);
                    emitter.dimension(b, grid, 2);
                    Exit::yields(&[])
                });
                b.nest(Op::Tiles(LoopTag::default()), &[rows.count, columns.count], &[tile], &[]);
            });
            Values::new()
        });
    }

    /// Cuts a dimension into tiles, if it has any points.
    fn along(
        &mut self,
        b: &mut Builder,
        grid: &Grid,
        at: usize,
        body: impl FnOnce(&mut Self, &mut Builder, Axis),
    ) {
        let range = &grid.dimensions[at].range;
        let has_points = self.truth(b, &range.has_points);
        when(b, has_points, |b| {
            let (first, last) = (self.number(b, &range.bounds[0]), self.number(b, &range.bounds[1]));
            let (sizes, others) = (&self.tilings[grid.number].sizes, exact(b, BinOp::Sub, last, first));
            let flags = [
                (
                    SCALES_WITH_CACHE,
                    sizes.iter().rposition(|size| Some(size) == sizes.iter().max()) == Some(at),
                ),
                (IS_SHARED, at < grid.shared),
                (IS_TUNED, grid.is_tuned),
                (FOR_TESTS, self.options.parallel == Parallel::Always),
            ];
            let flags = flags.into_iter().filter(|flag| flag.1).map(|flag| flag.0).sum();
            let known = [grid.number as i64, at as i64, sizes[at].into(), flags].map(|number| b.i64(number));
            let length = plus(b, others, 1);
            let size =
                self.call(b, "__asterix_tile_size", &[&known[..], &[length]].concat(), &[Type::I64])[0];
            let whole = b.binary(BinOp::UDiv, others, size);
            let count = plus(b, whole, 1);
            body(self, b, Axis { first, size, count });
        });
    }

    /// Names the corners of a tile, and gives the first.
    fn enter(&mut self, b: &mut Builder, dimension: &TileDimension, axis: Axis, tile: Value) -> Value {
        let passed = exact(b, BinOp::Mul, tile, axis.size);
        let first = exact(b, BinOp::Add, axis.first, passed);
        let next = exact(b, BinOp::Add, first, axis.size);
        self.names.extend(dimension.corners.iter().cloned().zip([first, plus(b, next, -1)]));
        first
    }
}
