//! Has a function hand back what it adds to a global counter, so that its calls no longer share that.
//!
//! ```text
//! before: f(): ...; visits += 1; ...      for i { f() }
//! after:  f(added): ...; *added = 1       for i { f(&added); visits += added }
//! ```
//!
//! In the caller, the counter then becomes an ordinary sum.

mod find;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use asterix_analysis::memory::Memory;
use asterix_ir::{
    BinOp, Builder, Function, Module, Op, Param, Signature, Substitution, Target, Type, Value, Wrap,
};

use crate::Parallel;
use crate::plan::Findings;
use find::Counter;

pub(crate) fn hand_back(module: &mut Module, memory: &Memory, _: Parallel) -> Findings {
    let counters = find::counters(module, memory);
    for counter in &counters {
        for (id, func) in &mut module.functions {
            let (calls, counts) = (add_after_calls(func, counter), counter.functions.contains(id));
            if counts {
                count_locally(func, counter);
            }
            if calls || counts {
                crate::scalar::tidy(func);
            }
        }
    }
    Findings { changed: !counters.is_empty(), ..Findings::default() }
}

fn with_pointer(signature: &Signature) -> Arc<Signature> {
    Arc::new(Signature {
        params: [&signature.params[..], &[Param::Value(Type::PTR)]].concat(),
        ..signature.clone()
    })
}

fn add_after_calls(func: &mut Function, counter: &Counter) -> bool {
    let mut changed = false;
    for region in func.regions_in(func.body) {
        let insts = std::mem::take(&mut func[region].insts);
        let mut b = Builder::new(func, func.span);
        for inst in insts {
            let (Op::Call(signature), Some(_)) =
                (&b.func[inst].op, b.func.callee(inst).filter(|id| counter.functions.contains(id)))
            else {
                b.insts.push(inst);
                continue;
            };
            (b.func[inst].op, b.span, changed) = (Op::Call(with_pointer(signature)), b.func[inst].span, true);
            let (added, global) = (b.local(counter.size(), 8), b.func.symbol(counter.symbol));
            b.func[inst].args.push(added);
            b.insts.push(inst);
            for (&offset, &ty) in &counter.fields {
                let [from, to] = [added, global].map(|base| b.offset(base, offset));
                let [more, so_far] = [from, to].map(|address| b.load(ty, address));
                let sum = b.binary(BinOp::Add, so_far, more);
                let store = b.store(to, sum);
                b.func[store].text = Some(counter.name.clone());
            }
        }
        func[region].insts = b.finish();
    }
    changed
}

fn count_locally(func: &mut Function, counter: &Counter) {
    // A part of the sum may overflow where the whole does not.
    for update in find::updates(func, counter.symbol).unwrap_or_default() {
        if let Op::Binary(_, wrap) = &mut func[update.sum].op {
            *wrap = Wrap::Wraps;
        }
    }
    let (body, global) = (func.body, func.symbol(counter.symbol));
    func.signature = with_pointer(&func.signature);
    let added = func.add_param(body, Type::PTR);
    let mut b = Builder::new(func, func.span);
    let own = b.local(counter.size(), 8);
    set_fields(&mut b, counter, own, |b, _, ty| b.func.int(ty, 0));
    let (start, mut renaming) = (b.finish(), Substitution::default());
    renaming.insert(global, own);
    renaming.apply(func, body);
    func[body].insts.splice(..0, start);
    for region in func.regions_in(body) {
        if func[region].exit.target == Target::Return {
            let mut b = Builder::new(func, func.span);
            set_fields(&mut b, counter, added, |b, offset, ty| {
                let address = b.offset(own, offset);
                b.load(ty, address)
            });
            let end = b.finish();
            func[region].insts.extend(end);
        }
    }
}

fn set_fields(
    b: &mut Builder,
    counter: &Counter,
    base: Value,
    value: impl Fn(&mut Builder, i64, Type) -> Value,
) {
    for (&offset, &ty) in &counter.fields {
        let (address, value) = (b.offset(base, offset), value(b, offset, ty));
        b.store(address, value);
    }
}
