//! Questions about everything that is nested in a region.

use rustc_hash::FxHashSet;

use crate::{Function, InstId, RegionId, Target, Value};

impl Function {
    /// Visits every instruction in the region at any depth, in program order, holders before their contents.
    pub fn walk(&self, region: RegionId, visit: &mut impl FnMut(InstId)) {
        for &inst in &self[region].insts {
            visit(inst);
            for &inner in &self[inst].regions {
                self.walk(inner, visit);
            }
        }
    }

    /// The instructions that [`walk`](Self::walk) visits.
    pub fn insts_in(&self, region: RegionId) -> Vec<InstId> {
        let mut insts = Vec::new();
        self.walk(region, &mut |inst| insts.push(inst));
        insts
    }

    /// The region and all regions in it, holders before their contents.
    pub fn regions_in(&self, region: RegionId) -> Vec<RegionId> {
        let mut regions = vec![region];
        self.walk(region, &mut |inst| regions.extend(&self[inst].regions));
        regions
    }

    /// Visits every use of a value in the region at any depth, exits included.
    pub fn walk_uses(&self, region: RegionId, visit: &mut impl FnMut(Value)) {
        for &inst in &self[region].insts {
            self[inst].args.iter().copied().for_each(&mut *visit);
            for &inner in &self[inst].regions {
                self.walk_uses(inner, visit);
            }
        }
        self[region].exit.args.iter().copied().for_each(visit);
    }

    /// The parameters and results that the region defines at any depth.
    pub fn values_defined_in(&self, region: RegionId) -> FxHashSet<Value> {
        let mut defined: FxHashSet<Value> = self[region].params.iter().copied().collect();
        self.walk(region, &mut |inst| {
            defined.extend(&self[inst].results);
            defined.extend(self[inst].regions.iter().flat_map(|&inner| &self[inner].params));
        });
        defined
    }

    /// The values from outside that the region uses, constants and symbols aside, in order of first use.
    pub fn captures(&self, region: RegionId) -> Vec<Value> {
        let mut seen = self.values_defined_in(region);
        let mut captures = Vec::new();
        self.walk_uses(region, &mut |value| {
            if !self.is_constant(value) && seen.insert(value) {
                captures.push(value);
            }
        });
        captures
    }

    /// The regions, at any depth, whose break, goto or return leads out of `region`.
    pub fn escapes(&self, region: RegionId) -> Vec<RegionId> {
        let insts: FxHashSet<InstId> = self.insts_in(region).into_iter().collect();
        let mut regions = self.regions_in(region);
        let inner: FxHashSet<RegionId> = regions[1..].iter().copied().collect();
        regions.retain(|&from| match self[from].exit.target {
            Target::Break(inst) => !insts.contains(&inst),
            Target::Goto(to) => !inner.contains(&to),
            Target::Return => true,
            Target::Yield | Target::Unreachable => false,
        });
        regions
    }
}
