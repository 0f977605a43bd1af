//! The memory that one run of a subtree touches.

use std::collections::BTreeMap;

use asterix_analysis::affine::{ArrayId, Basis};

use super::Leaf;
use super::statement::Stream;
use crate::vector::LINE_BYTES;

const LINE: f64 = LINE_BYTES as f64;

/// Stretches of adjacent cache lines.
#[derive(Clone, Copy, Default)]
pub(super) struct Footprint {
    stretches: f64,
    lines: f64,
}

impl Footprint {
    /// Statements are taken to touch the same part of an array, and the streams of one statement different parts.
    pub fn of(leaves: &[Leaf], depth: usize) -> Footprint {
        let mut arrays: BTreeMap<ArrayId, Footprint> = BTreeMap::new();
        for leaf in leaves {
            for streams in leaf.profile.streams.chunk_by(|a, b| a.array == b.array) {
                let own = streams.iter().map(|stream| Footprint::of_stream(leaf, stream, depth));
                let (own, known) = (
                    own.fold(Footprint::default(), Footprint::plus),
                    arrays.entry(streams[0].array).or_default(),
                );
                *known = if own.lines > known.lines { own } else { *known };
            }
        }
        arrays.into_values().fold(Footprint::default(), Footprint::plus)
    }

    fn of_stream(leaf: &Leaf, stream: &Stream, depth: usize) -> Footprint {
        let (mut bytes, mut stretches) = (stream.size, 1.0);
        for dimension in stream.dimensions.iter().rev() {
            let moves = leaf.loops_from(depth).map(|(counted, trips)| {
                Basis::change(&dimension.coefficients, &counted.step).abs() * (trips - 1.0)
            });
            let length = moves.sum::<f64>().min(dimension.reach) + dimension.spread;
            if stretches == 1.0 && dimension.stride <= bytes + LINE {
                bytes += dimension.stride * length;
            } else {
                stretches *= length + 1.0;
            }
        }
        Footprint { stretches, lines: stretches * (bytes / LINE).max(1.0) }
    }

    fn plus(self, other: Footprint) -> Footprint {
        Footprint { stretches: self.stretches + other.stretches, lines: self.lines + other.lines }
    }

    pub fn bytes(self) -> f64 {
        self.lines * LINE
    }

    /// With `start` more for each stretch.
    pub fn lines(self, start: f64) -> f64 {
        self.lines + self.stretches * start
    }
}
