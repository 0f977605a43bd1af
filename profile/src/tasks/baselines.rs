//! What hot code and hot loops would pick, beside the tasks.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::Profile;
use crate::program::{BlockId, LoopId};

/// The hot blocks are the most frequent, up to this share of all runs of blocks.
const HOT: f64 = 0.95;

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Baselines {
    pub tasks: Selection,
    pub hot_code: Selection,
    /// All blocks of each loop that has a hot one, also those that never ran.
    pub hot_loops: Selection,
    /// How many blocks exactly these methods pick, such as `hot_code+tasks`.
    pub overlap: BTreeMap<String, usize>,
}

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Selection {
    pub blocks: usize,
    pub never_ran: usize,
    /// Of the program's work.
    pub share: f64,
}

impl Baselines {
    pub(super) fn of(profile: &Profile, tasks: &BTreeSet<BlockId>) -> Baselines {
        let program = &profile.program;
        let mut by_count: Vec<BlockId> = profile.blocks_that_ran().collect();
        by_count.sort_by_key(|&block| std::cmp::Reverse(profile.counts[block]));
        let mut left = HOT * by_count.iter().map(|&block| profile.counts[block] as f64).sum::<f64>();
        let is_hot = |block: &BlockId| {
            left -= profile.counts[*block] as f64;
            left + profile.counts[*block] as f64 > 0.0
        };
        let hot_code: BTreeSet<BlockId> = by_count.into_iter().take_while(is_hot).collect();
        let around = |block: BlockId| {
            std::iter::successors(program.blocks[block].within, |&id| program.loops[id].outer)
        };
        let loops: BTreeSet<LoopId> = hot_code.iter().flat_map(|&block| around(block)).collect();
        let all = BlockId::all(&program.blocks).map(|(id, _)| id);
        let hot_loops: BTreeSet<BlockId> =
            all.filter(|&block| around(block).any(|id| loops.contains(&id))).collect();

        let (methods, mut overlap) =
            ([("hot_code", &hot_code), ("hot_loops", &hot_loops), ("tasks", tasks)], BTreeMap::new());
        for block in methods.iter().flat_map(|(_, blocks)| *blocks).collect::<BTreeSet<_>>() {
            let names: Vec<&str> =
                methods.iter().filter(|(_, blocks)| blocks.contains(block)).map(|&(name, _)| name).collect();
            *overlap.entry(names.join("+")).or_default() += 1;
        }
        let total = profile.work().max(1.0);
        let [hot_code, hot_loops, tasks] = methods.map(|(_, blocks)| Selection {
            blocks: blocks.len(),
            never_ran: blocks.iter().filter(|&&block| profile.counts[block] == 0).count(),
            share: blocks.iter().fold(0.0, |sum, &block| sum + profile.work_of(block)) / total,
        });
        Baselines { tasks, hot_code, hot_loops, overlap }
    }
}
