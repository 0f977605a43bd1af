//! Counts the bytes that loops move between ranks or NUMA nodes, by replaying a simulation through the runtime's own
//! directory. A copy counts once, and serves until somebody else writes it.

use std::collections::BTreeMap;

use asterix_exchange::{Directory, Needs, Order, Stripe, Transfer, length};

use crate::kinetics::{Event, Node, NodeId, Run};

/// Of all runs of one loop, with the fetching of its results.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Traffic {
    pub number: usize,
    pub bytes: f64,
    /// Those through the busiest rank of each run.
    pub busiest: f64,
}

/// `deal` gives the stripes of a run, or `None` to keep it on rank 0.
pub(super) fn replay(
    events: &[Event],
    nodes: &[Node],
    ranks: usize,
    deal: impl Fn(&Run) -> Option<Vec<Stripe>>,
) -> BTreeMap<NodeId, Traffic> {
    let mut directory = Directory::new(ranks);
    // Each run that was shared, with what it and the serial code after it have moved.
    let mut runs: Vec<(NodeId, Traffic)> = Vec::new();
    for event in events {
        let fetches = match event {
            Event::Allocated { bytes, classes, is_blank } => {
                directory.add(bytes.clone(), *classes, *is_blank);
                continue;
            }
            Event::Released(start) => {
                directory.remove(*start);
                continue;
            }
            Event::Need { bytes, writes } => directory.claim(bytes, *writes),
            Event::NeedAll { read, written } => directory.claim_classes(*read, *written),
            Event::Run(run) => {
                let dealt = deal(run);
                let stripes =
                    dealt.clone().unwrap_or_else(|| vec![Stripe { rank: 0, parts: run.iterations.clone() }]);
                match run.footprint.as_ref().and_then(|footprint| Needs::of(footprint, &stripes, &directory))
                {
                    Some(needs) => {
                        runs.extend(
                            dealt.map(|_| (run.node, Traffic { number: run.number, ..Traffic::default() })),
                        );
                        book(&directory.commit(&needs), &mut runs);
                        continue;
                    }
                    None => directory.claim_classes(run.classes, run.classes),
                }
            }
        };
        if !fetches.is_empty() {
            book(&directory.fetch(fetches), &mut runs);
        }
    }
    let mut by_node: BTreeMap<NodeId, Vec<Traffic>> = BTreeMap::new();
    runs.into_iter().for_each(|(node, traffic)| by_node.entry(node).or_default().push(traffic));
    by_node.into_iter().map(|(node, seen)| (node, extended(&seen, nodes[node.0].cost.entries))).collect()
}

fn book(orders: &[Order], runs: &mut [(NodeId, Traffic)]) {
    let Some((_, latest)) = runs.last_mut() else { return };
    let merged = |order: &Order| order.contested.iter().map(|bytes| length(bytes) as f64).sum::<f64>();
    let of = |transfers: &[Transfer]| transfers.iter().map(|it| length(&it.bytes) as f64).sum::<f64>();
    let all_merged: f64 = orders.iter().map(merged).sum();
    latest.bytes += all_merged + orders.iter().map(|order| of(&order.sends)).sum::<f64>();
    latest.busiest +=
        all_merged + orders.iter().map(|order| of(&order.sends) + of(&order.receives)).fold(0.0, f64::max);
}

/// The runs that were not recorded are like the median of those that were, the first aside.
fn extended(seen: &[Traffic], runs: f64) -> Traffic {
    let total = |of: fn(&Traffic) -> f64| {
        let mut later = Vec::from_iter(seen.iter().skip(usize::from(seen.len() > 1)).map(of));
        later.sort_by(f64::total_cmp);
        seen.iter().map(of).sum::<f64>() + (runs - seen.len() as f64).max(0.0) * later[(later.len() - 1) / 2]
    };
    Traffic { number: seen[0].number, bytes: total(|it| it.bytes), busiest: total(|it| it.busiest) }
}
