//! Where the values in registers come from: loads, loops and calls. The recorder knows when each of those last gave one.
//!
//! Without this, a task that only uses the sum of another would seem independent of it.

use std::collections::BTreeMap;

use asterix_ir::{Function, InstId, Op, RegionId, Target, Value};
use asterix_profile::program::Program;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Numbering;

/// The results of loops and calls have the highest numbers, and so are the last to be dropped.
const MAX_ORIGINS: usize = 12;

type Origins = SmallVec<[u32; MAX_ORIGINS]>;

pub(super) struct Lists {
    /// Each list after its length. The first is empty.
    pub words: Vec<u32>,
    known: BTreeMap<Origins, u32>,
    /// The number of the first loop, and of the first call.
    first_loop: u32,
    first_call: u32,
}

/// Positions among the lists.
pub(super) struct Uses {
    /// For each loop and call, and for each store of what one of those gave.
    pub inputs: FxHashMap<InstId, u32>,
    /// For each loop, what its first iteration must not take over from an earlier run.
    pub carried: FxHashMap<InstId, u32>,
}

struct Tracer<'a> {
    func: &'a Function,
    numbering: &'a Numbering,
    lists: &'a Lists,
    origins: FxHashMap<Value, Origins>,
    /// What the exits to each open instruction take along.
    results: FxHashMap<InstId, Vec<Value>>,
    uses: BTreeMap<InstId, Origins>,
    carried: BTreeMap<InstId, Origins>,
}

impl Lists {
    pub fn new(program: &Program) -> Lists {
        let first_loop = (program.sites.len() + program.functions.len()) as u32;
        Lists {
            words: vec![0],
            known: BTreeMap::new(),
            first_loop,
            first_call: first_loop + program.loops.len() as u32,
        }
    }

    pub fn find(&mut self, func: &Function, numbering: &Numbering) -> Uses {
        let (origins, results, uses, carried) = Default::default();
        let mut tracer = Tracer { func, numbering, lists: self, origins, results, uses, carried };
        // The second walk knows what one iteration hands to the next.
        tracer.region(func.body, None);
        tracer.region(func.body, None);
        let [inputs, carried] = [tracer.uses, tracer.carried]
            .map(|lists| lists.iter().map(|(&inst, origins)| (inst, self.add(origins))).collect());
        Uses { inputs, carried }
    }

    fn add(&mut self, origins: &Origins) -> u32 {
        *self.known.entry(origins.clone()).or_insert_with(|| {
            self.words.extend([origins.len() as u32].iter().chain(origins));
            (self.words.len() - origins.len() - 1) as u32
        })
    }
}

impl Tracer<'_> {
    fn union(&self, values: &[Value], own: Option<u32>) -> Origins {
        let mut all: Vec<u32> =
            values.iter().filter_map(|value| self.origins.get(value)).flatten().copied().chain(own).collect();
        all.sort_unstable_by(|a, b| b.cmp(a));
        all.dedup();
        all.into_iter().take(MAX_ORIGINS).collect()
    }

    fn region(&mut self, region: RegionId, holder: Option<InstId>) {
        self.func[region].insts.iter().for_each(|&inst| self.inst(inst));
        let exit = &self.func[region].exit;
        let receiver = if let Target::Break(inst) = exit.target {
            Some(inst)
        } else {
            holder.filter(|_| exit.target == Target::Yield)
        };
        receiver.into_iter().for_each(|inst| self.results.entry(inst).or_default().extend(&exit.args));
    }

    /// Gives a loop's parameters the origins of their next values.
    fn carry(&mut self, looping: InstId) {
        let (region, mut carried) = (self.func[looping].regions[0], Origins::new());
        let body = &self.func[region];
        for (&param, &next) in body.params.iter().rev().zip(body.exit.args.iter().rev()) {
            if let Some(origins) = self.origins.get(&next).filter(|_| body.exit.target == Target::Yield) {
                carried.extend(origins.iter().copied());
                self.origins.insert(param, origins.clone());
            }
        }
        let inside = if carried.is_empty() { Vec::new() } else { self.func.insts_in(region) };
        carried.retain(|origin| {
            inside.iter().filter_map(|inst| self.uses.get(inst)).any(|used| used.contains(origin))
        });
        self.carried.extend((!carried.is_empty()).then_some((looping, carried)));
    }

    fn inst(&mut self, id: InstId) {
        let (func, inst) = (self.func, &self.func[id]);
        let looping = self.numbering.loops.get(&id).map(|looping| self.lists.first_loop + looping.0);
        let scope = looping.or(self.numbering.calls.get(&id).map(|call| self.lists.first_call + call.0));
        let mut inputs = inst.args.to_vec();
        inputs.extend(looping.iter().flat_map(|_| func.captures(inst.regions[0])));
        let mut used = self.union(&inputs, None);
        if matches!(inst.op, Op::Store(_)) {
            used.retain(|origin| *origin >= self.lists.first_loop);
        }
        if !used.is_empty() && (scope.is_some() || matches!(inst.op, Op::Store(_))) {
            self.uses.insert(id, used);
        }
        // What a loop takes from outside has been reported at its entry.
        let hidden: Vec<_> = inputs
            .iter()
            .filter(|_| looping.is_some())
            .filter_map(|value| self.origins.remove_entry(value))
            .collect();
        inst.regions.iter().for_each(|&region| self.region(region, Some(id)));
        if looping.is_some() {
            self.carry(id);
        }
        self.origins.extend(hidden);
        inputs.extend(self.results.remove(&id).filter(|_| looping.is_none()).unwrap_or_default());
        let site = self.numbering.sites.get(&id).map(|&site| u32::from(site));
        let origins = self.union(&inputs, scope.or(site));
        self.origins.extend(
            inst.results.iter().filter(|_| !origins.is_empty()).map(|&result| (result, origins.clone())),
        );
    }
}
