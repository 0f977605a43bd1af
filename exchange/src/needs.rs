//! The bytes that each rank reads and writes in one run of a loop.
//!
//! A footprint may cover bytes that the loop leaves alone. So a rank first gets all that it may write, and afterwards
//! owns it. Bytes that several ranks may write are *contested*: each says which of them it changed, and rank 0 merges.

use alloc::vec::Vec;

use crate::{Bytes, Directory, Footprint, Rank, Stripe};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Span {
    pub rank: Rank,
    /// The start of the allocation.
    pub block: u64,
    pub bytes: Bytes,
}

/// In each list, the spans of one rank are apart.
pub struct Needs {
    /// An empty span only asks that the allocation exist on the rank.
    pub(crate) used: Vec<Span>,
    pub(crate) owned: Vec<Span>,
    pub(crate) contested: Vec<Span>,
}

impl Needs {
    /// For stripes of iterations. `None` if the loop may touch memory outside the directory's allocations.
    pub fn of(footprint: &Footprint, stripes: &[Stripe], directory: &Directory) -> Option<Needs> {
        let (mut used, mut written) = (Vec::new(), Vec::new());
        for touch in &footprint.touches {
            let whole = touch.hull(&touch.iterations);
            let Some(block) = directory.block_of(touch.base, &whole) else {
                whole.is_empty().then_some(())?;
                continue;
            };
            let clip = |address: i128| address.clamp(block.start.into(), block.end.into()) as u64;
            let first = stripes.partition_point(|stripe| stripe.parts.end <= touch.iterations.start);
            for Stripe { rank, parts } in
                stripes[first..].iter().take_while(|it| it.parts.start < touch.iterations.end)
            {
                let hull = touch
                    .hull(&(parts.start.max(touch.iterations.start)..parts.end.min(touch.iterations.end)));
                let bytes = clip(hull.start)..clip(hull.end.max(hull.start));
                let span = Span { rank: *rank, block: block.start, bytes };
                written.extend((touch.writes && !span.bytes.is_empty()).then(|| span.clone()));
                used.push(span);
            }
        }
        let (owned, contested) = contest(joined(written));
        used.extend(contested.iter().map(|span| Span { rank: 0, ..span.clone() }));
        Some(Needs { used: joined(used), owned, contested })
    }
}

fn joined(mut spans: Vec<Span>) -> Vec<Span> {
    spans.sort_unstable_by_key(|span| (span.rank, span.block, span.bytes.start));
    spans.dedup_by(|next, kept| {
        let meets = (next.rank, next.block) == (kept.rank, kept.block) && next.bytes.start <= kept.bytes.end;
        if meets {
            kept.bytes.end = kept.bytes.end.max(next.bytes.end);
        }
        meets
    });
    spans
}

/// Cuts the spans into the parts that one rank has to itself, and the others.
fn contest(mut written: Vec<Span>) -> (Vec<Span>, Vec<Span>) {
    written.sort_unstable_by_key(|span| span.bytes.start);
    let (mut overlaps, mut reach) = (Vec::new(), 0);
    for Span { block, bytes, .. } in &written {
        if bytes.start < reach {
            overlaps.push(Span { rank: 0, block: *block, bytes: bytes.start..bytes.end.min(reach) });
        }
        reach = reach.max(bytes.end);
    }
    let (overlaps, mut owned, mut contested) = (joined(overlaps), Vec::new(), Vec::new());
    for span in written {
        let (mut from, end) = (span.bytes.start, span.bytes.end);
        let first = overlaps.partition_point(|overlap| overlap.bytes.end <= from);
        for Span { bytes, .. } in overlaps[first..].iter().take_while(|overlap| overlap.bytes.start < end) {
            let common = bytes.start.max(from)..bytes.end.min(end);
            owned.push(Span { bytes: from..common.start, ..span });
            from = common.end;
            contested.push(Span { bytes: common, ..span });
        }
        owned.push(Span { bytes: from..end, ..span });
    }
    owned.retain(|span| !span.bytes.is_empty());
    (owned, contested)
}
