//! Makes the calls of a group at once.
//!
//! ```text
//! before: x = call f(a); ...; y = call f(b)
//! after:  search: the same code without its effects, listing a and b in place of the calls
//!         if the calls touch different bytes {
//!           prune[recursive] { result[i] = call f.tasks(list[i], handle) }
//!           x = result[0]; ...; y = result[1]
//!         } else { as before }
//! ```

use asterix_analysis::ranges::Summary;
use asterix_ir::{
    BinOp, Builder, Cmp, Copier, Exit, Function, InstId, Iterations, LoopTag, Op, RegionId, Substitution,
    SymbolId, Target, Type, Value, Values,
};
use rustc_hash::FxHashSet;

use super::extents;
use super::group::Group;
use crate::parallel::Record;

pub(super) struct Recursion<'a> {
    pub original: SymbolId,
    /// The copy that takes a handle too, and forks until that is zero.
    pub tasks: SymbolId,
    /// The runtime's check of a tree, where the summary needs one.
    pub inspector: Option<SymbolId>,
    pub summary: &'a Summary,
    pub is_steady: &'a [bool],
}

pub(super) enum Parent {
    /// The outermost call, which forks when its site says so.
    Site(SymbolId),
    Handle(Value),
}

/// The arguments that differ between calls, and the results, of each call.
pub(super) struct List {
    start: Value,
    cursor: Value,
    args: Record,
    results: Record,
    /// For each parameter, what all calls pass.
    steady: Vec<Option<Value>>,
}

impl List {
    fn entry(&self, b: &mut Builder, index: Value) -> [Value; 2] {
        let args = b.index(self.start, index, self.args.size + self.results.size);
        [args, b.offset(args, self.args.size)]
    }

    pub fn args(&self, b: &mut Builder, index: Value) -> Vec<Value> {
        let [address, _] = self.entry(b, index);
        let mut varying = self.args.load(b, address).into_iter();
        self.steady.iter().filter_map(|steady| steady.or_else(|| varying.next())).collect()
    }

    fn rewind(&self, b: &mut Builder) {
        let zero = b.i64(0);
        b.store(self.cursor, zero);
    }

    fn advance(&self, b: &mut Builder) -> Value {
        let (index, one) = (b.load(Type::I64, self.cursor), b.i64(1));
        let next = b.binary(BinOp::Add, index, one);
        b.store(self.cursor, next);
        index
    }
}

impl Recursion<'_> {
    pub fn fork(&self, func: &mut Function, group: &Group, parent: Parent) {
        let (locals, insts): (Vec<InstId>, Vec<InstId>) =
            group.insts.iter().copied().partition(|&inst| matches!(func[inst].op, Op::Local { .. }));
        let (params, span) = (func[func.body].params[..self.is_steady.len()].to_vec(), func[insts[0]].span);
        let steady: Vec<_> =
            params.iter().zip(self.is_steady).map(|(&param, &is)| is.then_some(param)).collect();
        let varying =
            params.iter().zip(self.is_steady).filter(|(_, is)| !**is).map(|(&param, _)| func.ty(param));
        let (args, results) = (Record::of(varying.collect()), Record::of(func.signature.results.clone()));
        let outputs: Vec<Value> = insts.iter().flat_map(|&inst| func[inst].results.clone()).collect();

        let mut b = Builder::new(func, span);
        b.insts.extend(locals);
        let start = b.local(((args.size + results.size) as u64 * group.most_calls as u64).max(8), 8);
        let list = List { start, cursor: b.local(8, 8), args, results, steady };
        let (handle, is_due) = match parent {
            Parent::Handle(handle) => (handle, b.bool(true)),
            Parent::Site(site) => {
                let (count, is_due) = self.countdown(&mut b, site, &params);
                (count, self.inspect(&mut b, site, &params, is_due))
            }
        };
        let zero = b.i64(0);
        let search = |b: &mut Builder| {
            let count = self.search(b, group, &insts, &list);
            let most = b.i64(group.most_calls as i64);
            let fits = b.compare(Cmp::SLe, count, most);
            let count = b.select(fits, count, zero);
            let are_apart = extents::are_apart(b, self.summary, &list, &params, count);
            [b.select(are_apart, count, zero)][..].into()
        };
        let count = b.if_else(is_due, search, |_| [zero][..].into())[0];
        let has_calls = b.compare(Cmp::SLt, zero, count);
        let copy = |b: &mut Builder| -> Values {
            let mut copier = Copier::within();
            insts.iter().for_each(|&inst| b.insts.push(copier.inst(b.func, inst)));
            outputs.iter().map(|&output| copier.value(b.func, output)).collect()
        };
        let forking = b.region(&[], |b, _| {
            self.prune(b, &list, count, handle);
            list.rewind(b);
            Exit::yields(&copy(b))
        });
        self.replace(b.func, forking, &FxHashSet::default(), |b, _| {
            let index = list.advance(b);
            let [_, address] = list.entry(b, index);
            list.results.load(b, address)
        });
        let (plain, types) = (b.region(&[], |b, _| Exit::yields(&copy(b))), b.func.types(&outputs));
        let merged = b.nest(Op::If, &[has_calls], &[forking, plain], &types);

        let new = b.finish();
        let first = func[group.region].insts.iter().position(|&inst| inst == group.insts[0]).unwrap_or(0);
        func[group.region].insts.splice(first..first + group.insts.len(), new);
        let mut replaced = Substitution::default();
        replaced.insert_all(&outputs, &merged);
        replaced.apply(func, group.region);
    }

    /// The count that the runtime has set, and whether to fork. A large range does not wait for its turn. The
    /// greatest count stands for "never".
    fn countdown(&self, b: &mut Builder, site: SymbolId, params: &[Value]) -> (Value, Value) {
        let (site, one, never) = (b.func.symbol(site), b.i64(1), b.i64(i64::MAX));
        let count = b.load(Type::I64, site);
        let (is_turn, may) = (b.compare(Cmp::SLt, count, one), b.compare(Cmp::SLt, count, never));
        let is_large = extents::is_large(b, self.summary, params);
        let is_urgent = b.binary(BinOp::And, may, is_large);
        (count, b.binary(BinOp::Or, is_turn, is_urgent))
    }

    /// Whether a fork that is due may go ahead. The outermost call inspects a tree for all those below it.
    fn inspect(&self, b: &mut Builder, site: SymbolId, params: &[Value], is_due: Value) -> Value {
        let Some((entry, tree)) = self.inspector.zip(self.summary.tree.as_ref()) else { return is_due };
        let ask = |b: &mut Builder| {
            let shape =
                [tree.extent.start, tree.extent.end, tree.links.0, tree.links.1 as i64].map(|n| b.i64(n));
            let args = [&[b.func.symbol(site), params[tree.param]], &shape[..]].concat();
            let (answer, no) = (b.call(entry, &args, &[Type::I64])[0], b.i64(0));
            [b.compare(Cmp::Ne, answer, no)][..].into()
        };
        b.if_else(is_due, ask, |_| [is_due][..].into())[0]
    }

    /// Lists the calls, and gives their number, or one more than there is room for.
    fn search(&self, b: &mut Builder, group: &Group, insts: &[InstId], list: &List) -> Value {
        list.rewind(b);
        let (block, mut copier) = (b.emit(Op::Block, &[], &[]), Copier::within());
        let region = b.region(&[], |b, _| {
            insts.iter().for_each(|&inst| b.insts.push(copier.inst(b.func, inst)));
            Exit::yields(&[])
        });
        b.func[block].regions.push(region);
        let dead_ends = b
            .func
            .regions_in(region)
            .into_iter()
            .filter(|&inner| b.func[inner].exit.target == Target::Unreachable);
        for inner in dead_ends.chain(b.func.escapes(region)).collect::<Vec<_>>() {
            b.func[inner].exit = Exit::new(Target::Break(block), &[]);
        }
        let skipped = group.skipped.iter().filter_map(|&inst| copier.copy_of(inst)).collect();
        self.replace(b.func, region, &skipped, |b, call| {
            let (index, most) = (list.advance(b), b.i64(group.most_calls as i64));
            let has_room = b.compare(Cmp::SLt, index, most);
            let arms = [Target::Yield, Target::Break(block)]
                .map(|target| b.region(&[], |_, _| Exit::new(target, &[])));
            b.nest(Op::If, &[has_room], &arms, &[]);
            let args = b.func[call].args[1..].iter().zip(self.is_steady).filter(|(_, is)| !**is);
            let varying: Vec<Value> = args.map(|(&arg, _)| arg).collect();
            let [address, _] = list.entry(b, index);
            list.args.store(b, address, &varying);
            zeros(b.func, call)
        });
        b.load(Type::I64, list.cursor)
    }

    fn prune(&self, b: &mut Builder, list: &List, count: Value, handle: Value) {
        let piece = b.region(&[Type::I64; 2], |b, range| {
            b.for_loop(LoopTag::default(), [range[0], range[1]], &[], |b, index, _| {
                let args = [list.args(b, index), vec![handle]].concat();
                let results = b.call(self.tasks, &args, &list.results.types);
                let [_, address] = list.entry(b, index);
                list.results.store(b, address, &results);
                Values::new()
            });
            Exit::yields(&[])
        });
        let (join, zero) = (b.region(&[], |_, _| Exit::yields(&[])), b.i64(0));
        let tag = LoopTag { iterations: Iterations::Recursive, ..LoopTag::default() };
        b.nest(Op::Prune { tag, granule: 1 }, &[zero, count, handle], &[piece, join], &[]);
    }

    /// Drops some instructions of a region, and puts other code in the place of its recursive calls.
    fn replace(
        &self,
        func: &mut Function,
        root: RegionId,
        dropped: &FxHashSet<InstId>,
        mut expand: impl FnMut(&mut Builder, InstId) -> Vec<Value>,
    ) {
        let mut replaced = Substitution::default();
        for region in func.regions_in(root) {
            let (old, span) = (std::mem::take(&mut func[region].insts), func.span);
            let mut b = Builder::new(func, span);
            for inst in old {
                b.span = b.func[inst].span;
                let results = if b.func.callee(inst) == Some(self.original) {
                    expand(&mut b, inst)
                } else if dropped.contains(&inst) {
                    zeros(b.func, inst)
                } else {
                    b.insts.push(inst);
                    continue;
                };
                replaced.insert_all(&b.func[inst].results, &results);
            }
            func[region].insts = b.finish();
        }
        replaced.apply(func, root);
    }
}

/// Stand in for results that nothing heeds.
fn zeros(func: &mut Function, inst: InstId) -> Vec<Value> {
    func.types(&func[inst].results).into_iter().map(|ty| func.constant(ty, 0)).collect()
}
