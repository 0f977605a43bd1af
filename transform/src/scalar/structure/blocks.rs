//! Removes blocks, and keeps tests that leave for good flat.
//!
//! ```text
//! block { if c { A; break } else { yield }; B; yield }  =>  if c { A; yield } else { B; yield }
//! if c { A; yield } else { B; break loop }; C           =>  if c { yield } else { B; break loop }; A; C
//! ```
//!
//! Both rewrites move code to a place that is reached on exactly the same paths.

use asterix_ir::{Builder, Exit, Function, InstId, Op, RegionId, Substitution, Target, Values};
use cranelift_entity::SecondaryMap;

use crate::scalar::flow::{can_splice, yields};

/// A long run of early exits stays flat, rather than nest deeper than this.
const MAX_DEPTH: usize = 24;

pub fn flatten(func: &mut Function) -> bool {
    let mut breaks = SecondaryMap::new();
    for region in func.regions_in(func.body) {
        if let Target::Break(inst) = func[region].exit.target {
            breaks[inst] += 1;
        }
    }
    let mut pass = Flattener { func, breaks, replaced: Substitution::default(), changed: false };
    pass.region(pass.func.body);
    pass.replaced.apply(pass.func, pass.func.body);
    pass.changed
}

struct Flattener<'f> {
    func: &'f mut Function,
    /// At least as many as there are breaks of each instruction.
    breaks: SecondaryMap<InstId, usize>,
    replaced: Substitution,
    changed: bool,
}

impl Flattener<'_> {
    fn region(&mut self, region: RegionId) {
        let mut out = Vec::new();
        let shares_stack =
            self.func[region].insts.iter().filter(|&&inst| self.is_large_scope(inst)).count() > 1;
        for inst in std::mem::take(&mut self.func[region].insts) {
            for inner in self.func[inst].regions.clone() {
                self.region(inner);
            }
            self.demote_loop(inst);
            match self.func[inst].op {
                Op::If => self.flatten_if(inst, &mut out),
                Op::Block if !(shares_stack && self.is_large_scope(inst)) => {
                    if let Some(exit) = self.remove_block(inst, &mut out) {
                        self.func[region].exit = exit;
                        break;
                    }
                }
                _ => out.push(inst),
            }
        }
        self.func[region].insts = out;
    }

    fn is_large_scope(&self, inst: InstId) -> bool {
        let is_large = |&inner: &InstId| matches!(self.func[inner].op, Op::Local { size, .. } if size >= Op::LARGE_LOCAL_BYTES);
        matches!(self.func[inst].op, Op::Block)
            && self.func[self.func[inst].regions[0]].insts.iter().any(is_large)
    }

    /// A loop that never repeats is a block.
    fn demote_loop(&mut self, inst: InstId) {
        if matches!(self.func[inst].op, Op::Loop(_)) && !yields(self.func, self.func[inst].regions[0]) {
            let body = self.func[inst].regions[0];
            let params = std::mem::take(&mut self.func[body].params);
            self.replaced.insert_all(&params, &std::mem::take(&mut self.func[inst].args));
            self.func[inst].op = Op::Block;
            self.changed = true;
        }
    }

    /// Emits the block or its contents. Gives the exit that they end in, if what follows is never reached.
    fn remove_block(&mut self, block: InstId, out: &mut Vec<InstId>) -> Option<Exit> {
        let body = self.func[block].regions[0];
        self.absorb_breaks(body, block, 0);
        if self.breaks[block] > 0 || !can_splice(self.func, body) {
            out.push(block);
            return None;
        }
        self.changed = true;
        out.append(&mut self.func[body].insts);
        let exit = self.func[body].exit.clone();
        if exit.target != Target::Yield {
            return Some(exit);
        }
        self.replaced.insert_all(&self.func[block].results, &exit.args);
        None
    }

    /// Turns breaks of `block` into yields, in a region whose yield leaves that block.
    fn absorb_breaks(&mut self, region: RegionId, block: InstId, depth: usize) {
        if self.breaks[block] == 0 {
            return;
        }
        if let Some(position) = self.find_branch(region, block, depth) {
            let branch = self.func[region].insts[position];
            self.sink_rest(region, position);
            self.yield_through(region, branch, block);
            for arm in self.func[branch].regions.clone() {
                self.absorb_breaks(arm, block, depth + 1);
            }
        } else if self.func[region].exit.target == Target::Break(block) {
            self.func[region].exit.target = Target::Yield;
            self.breaks[block] -= 1;
            self.changed = true;
        } else {
            self.break_last_loop_instead(region, block);
        }
    }

    /// A loop that ends the block, and has no breaks of its own, takes over those of the block.
    fn break_last_loop_instead(&mut self, region: RegionId, block: InstId) {
        let Some(&last) = self.func[region].insts.last() else { return };
        if !matches!(self.func[last].op, Op::Loop(_)) || self.breaks[last] > 0 {
            return;
        }
        for inner in self.func.regions_in(self.func[last].regions[0]) {
            if self.func[inner].exit.target == Target::Break(block) {
                self.func[inner].exit.target = Target::Break(last);
                self.breaks[block] -= 1;
                self.breaks[last] += 1;
            }
        }
        if self.breaks[last] > 0 {
            self.yield_through(region, last, block);
            self.changed = true;
        }
    }

    /// Gives the last instruction of a region the results of `block`, and makes the region yield them.
    fn yield_through(&mut self, region: RegionId, last: InstId, block: InstId) {
        self.func[last].results.clear();
        for ty in self.func.types(&self.func[block].results) {
            self.func.add_result(last, ty);
        }
        self.func[region].exit = Exit::yields(&self.func[last].results);
    }

    /// The first `If` or `Switch` that leads to a break of `block`, and can take in the rest of the region
    /// without copying it.
    fn find_branch(&self, region: RegionId, block: InstId, depth: usize) -> Option<usize> {
        let insts = &self.func[region].insts;
        let leads_to_break = |&arm: &RegionId| {
            self.func[arm].exit.target == Target::Break(block)
                || self.find_branch(arm, block, depth + 1).is_some()
        };
        insts.iter().position(|&inst| {
            let arms = &self.func[inst].regions;
            depth < MAX_DEPTH
                && matches!(self.func[inst].op, Op::If | Op::Switch(_))
                && (insts.last() == Some(&inst) || self.yielding_arms(inst).len() <= 1)
                && arms.iter().any(leads_to_break)
        })
    }

    /// Moves what follows a branch, with the region's exit, to the arms that yield. It loses its results.
    fn sink_rest(&mut self, region: RegionId, position: usize) {
        let branch = self.func[region].insts[position];
        let mut rest = self.func[region].insts.split_off(position + 1);
        let mut exit = self.func[region].exit.clone();
        self.replaced.resolve_all(&mut exit.args);
        let results = std::mem::take(&mut self.func[branch].results);
        let arms = self.yielding_arms(branch);
        if let Target::Break(target) = exit.target {
            self.breaks[target] = self.breaks[target] + arms.len() - 1;
        }
        for &arm in &arms {
            let given = &self.func[arm].exit.args;
            if arms.len() == 1 {
                self.replaced.insert_all(&results, given);
            }
            let mut local = Substitution::default();
            local.insert_all(&results, given);
            let args: Values = exit.args.iter().map(|&arg| local.resolve(arg)).collect();
            self.func[arm].insts.append(&mut rest);
            self.func[arm].exit = Exit { target: exit.target, args };
        }
    }

    fn yielding_arms(&self, branch: InstId) -> Vec<RegionId> {
        self.func[branch].regions.iter().copied().filter(|&arm| yields(self.func, arm)).collect()
    }

    /// Emits an `If`. Where only one arm yields, the code of that arm follows it instead.
    fn flatten_if(&mut self, inst: InstId, out: &mut Vec<InstId>) {
        let [survivor] = self.yielding_arms(inst)[..] else { return out.push(inst) };
        self.put_loop_exit_last(inst, out);
        out.push(inst);
        if can_splice(self.func, survivor) {
            let results = std::mem::take(&mut self.func[inst].results);
            self.changed |= !results.is_empty() || !self.func[survivor].insts.is_empty();
            self.replaced.insert_all(&results, &std::mem::take(&mut self.func[survivor].exit.args));
            out.append(&mut self.func[survivor].insts);
        }
    }

    /// Makes an exit test read like the condition of a `while`, where its comparison has an opposite.
    fn put_loop_exit_last(&mut self, inst: InstId, out: &mut Vec<InstId>) {
        let func = &mut *self.func;
        if let Target::Break(target) = func[func[inst].regions[0]].exit.target
            && matches!(func[target].op, Op::Loop(_))
            && let Some(test) = func.producer(func[inst].args[0]).cloned()
            && let Op::Compare(cmp) = test.op
            && !(func.strict_float && cmp.is_float())
            && let Some(opposite) = cmp.negated_swapped()
        {
            let mut b = Builder::new(func, test.span);
            let condition = b.compare(opposite, test.args[1], test.args[0]);
            out.extend(b.finish());
            func[inst].args[0] = condition;
            func[inst].regions.swap(0, 1);
            self.changed = true;
        }
    }
}
