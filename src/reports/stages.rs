//! The text of each function after each pass that changed it.

use std::collections::{BTreeMap, BTreeSet};

use asterix_aide::{Function, Line, Packed, Place, Version};
use asterix_ir::{LoopId, Module, SymbolId};
use asterix_profile::program::digest;
use asterix_transform::LoopReport;
use rayon::prelude::*;

use super::line;

const LOWER: &str = "lower";
const PRUNE: &str = "prune";
const OUTLINE: &str = "outline";

#[derive(Default)]
pub struct Stages {
    passes: Vec<String>,
    histories: BTreeMap<SymbolId, History>,
    /// As the back end gets it.
    pub outlined: Module,
}

struct History {
    name: String,
    at: Line,
    digest: u64,
    versions: Vec<(usize, Packed)>,
    /// Those that it has when the plan is made.
    loops: BTreeSet<LoopId>,
}

impl Stages {
    pub fn new(lowered: &Module) -> Stages {
        let mut stages = Stages::default();
        stages.observe(LOWER, lowered);
        stages
    }

    pub fn observe(&mut self, pass: &str, module: &Module) {
        let number = self.passes.len();
        self.passes.push(pass.to_owned());
        for (&id, func) in &module.functions {
            let history = self.histories.entry(id).or_insert_with(|| {
                let (name, at) = (module.symbols[id].name.to_string(), line(module, func.span));
                History { name, at, digest: 0, versions: Vec::new(), loops: BTreeSet::new() }
            });
            if pass == PRUNE {
                history.loops = func
                    .insts_in(func.body)
                    .into_iter()
                    .filter_map(|inst| func[inst].op.loop_tag()?.source)
                    .collect();
            }
        }
        self.histories.par_iter_mut().for_each(|(id, history)| {
            let text = if module.functions.contains_key(id) {
                module.text().only(*id).to_string()
            } else {
                String::new()
            };
            let now = digest(text.as_bytes());
            if std::mem::replace(&mut history.digest, now) != now {
                history.versions.push((number, Packed::of(text.as_bytes())));
            }
        });
        if pass == OUTLINE {
            self.outlined = module.clone();
        }
    }

    /// The functions that outlining made.
    pub fn proxies(&self) -> impl Iterator<Item = SymbolId> {
        self.histories
            .iter()
            .filter(|(_, history)| self.passes[history.versions[0].0] == OUTLINE)
            .map(|(&id, _)| id)
    }

    /// The passes, and the functions from the hottest down. Where the room runs out, the first and last versions of
    /// a function go before those between, and a hot function before a cold one.
    pub fn finish(
        self,
        loops: &[LoopReport],
        places: &[Place],
        mut room: usize,
    ) -> (Vec<String>, Vec<Function>) {
        let positions: BTreeMap<LoopId, usize> = loops.iter().map(|report| report.id).zip(0..).collect();
        let function = |History { name, at, versions, loops, .. }| Function {
            name,
            at,
            holds: loops.iter().filter_map(|id| positions.get(id).copied()).collect(),
            versions: versions.into_iter().map(|(pass, text)| Version { pass, text: Some(text) }).collect(),
        };
        let mut functions: Vec<Function> = self.histories.into_values().map(function).collect();
        let heat = |func: &Function| func.holds.iter().map(|&at| places[at].share).fold(0.0, f64::max);
        functions.sort_by(|a, b| heat(b).total_cmp(&heat(a)));
        let mut versions = Vec::from_iter(functions.iter_mut().flat_map(|func| {
            let last = func.versions.len() - 1;
            func.versions.iter_mut().enumerate().map(move |(at, version)| (at != 0 && at != last, version))
        }));
        versions.sort_by_key(|&(is_between, _)| is_between);
        for (_, Version { text, .. }) in versions {
            *text =
                text.take().filter(|text| room.checked_sub(text.size()).map(|left| room = left).is_some());
        }
        (self.passes, functions)
    }
}
