//! The runtime's entries. Checks pass. Pipelines, speculation and private copies are declined: the loop then runs as
//! it was written, and the forecast prices the form from its [`Division`](crate::forecast::Division).

use super::Call;
use crate::kinetics::{Kind, Node, NodeId, Simulator};

/// The flags of a product.
const SINGLE: u64 = 1;
const SERIAL: u64 = 4;
/// A bound on a difference of indices that is below this makes the domain a triangle.
const UNBOUNDED: u64 = 1 << 60;
/// The kernel declines a product with fewer terms.
const MIN_TERMS: f64 = 4096.0;
/// The multiply-adds that it does in a cycle, for each lane of a vector of up to 256 bits.
const TERMS_PER_LANE: f64 = 0.75;
/// Its parts are blocks of this many elements of the result.
const PART: f64 = 4096.0;
/// A flag of a tile size.
const IS_SHARED: u64 = 2;
const TILES_PER_CORE: u64 = 3;

impl Simulator<'_> {
    pub(super) fn runtime(&mut self, name: &str, call: &Call, site: usize) -> Option<u64> {
        Some(match name.strip_prefix("__asterix_")? {
            "apart" | "is_tree" | "unrelated" | "copies" => 1,
            "tile_size" => {
                let (proposed, length) = (call.arg(2).max(1), call.arg(4));
                let least = if call.arg(3) & IS_SHARED != 0 {
                    TILES_PER_CORE * u64::from(self.setup.machine.cores)
                } else {
                    1
                };
                length.div_ceil(length.div_ceil(proposed).max(least)).max(proposed / 16).max(4)
            }
            "product" => self.product(call, site).is_some().into(),
            "prefer_huge" => {
                self.memory.prefer_huge(call.arg(0));
                0
            }
            entry => self.ranks(entry, call, site).unwrap_or(0),
        })
    }

    /// The words are the flags, three ranges of indices, and three ranges of their differences.
    pub(super) fn product(&mut self, call: &Call, site: usize) -> Option<NodeId> {
        let word = |at: u64| self.memory.read(call.arg(0).wrapping_add(8 * at), 8).bits;
        let [i, j, k] =
            [1, 3, 5].map(|at| (word(at + 1) as i64 as f64 - word(at) as i64 as f64 + 1.0).max(0.0));
        let cuts = (7..13).filter(|&at| (word(at) as i64).unsigned_abs() < UNBOUNDED).count();
        let (flags, terms) = (word(0), i * j * k / (1 + cuts) as f64);
        if terms < MIN_TERMS {
            return None;
        }
        let lanes = self.setup.machine.vector_bits.min(256) / if flags & SINGLE != 0 { 32 } else { 64 };
        let parts = if flags & SERIAL != 0 { 1.0 } else { (i * j / PART).ceil() };
        let key = self.program.sites + self.program.families + site;
        self.within(
            key,
            || Node { is_reshaped: true, ..Node::new(Kind::Product, call.span) },
            |this| {
                this.ledger.pending.iterations += parts;
                this.spend(terms / (TERMS_PER_LANE * f64::from(lanes)));
                Some(this.ledger.current)
            },
        )
    }
}
