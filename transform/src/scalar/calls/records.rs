//! Passes and returns small records as scalars, where all calls of a function are in sight.
//!
//! ```text
//! before: call f(result r, record a)
//! after:  x, y = call f(load a, load a + 4); store r, x; store r + 4, y
//! ```
//!
//! The callee keeps the record in a local. On both sides its address then goes nowhere, so it is promoted.

use std::sync::Arc;

use asterix_ir::{
    Builder, Function, InstId, Layout, Module, Op, Param, Scalar, Signature, Substitution, SymbolId, Target,
    Type, Value, Values,
};
use rustc_hash::FxHashMap;

use super::graph::CallGraph;
use crate::scalar::flow::expand_insts;
use crate::scalar::rewrite_functions;

/// More scalars than this would not travel in registers.
const MAX_PARAM_FIELDS: usize = 6;
const MAX_RESULT_FIELDS: usize = 2;

pub fn unpack_records(module: &mut Module) -> bool {
    let graph = CallGraph::new(module);
    let signatures: FxHashMap<SymbolId, Arc<Signature>> = (module.functions.iter())
        .filter(|&(&symbol, func)| {
            graph.all_calls(symbol).is_some()
                && func.signature.params.iter().any(|param| unpacked(param).is_some())
        })
        .map(|(&symbol, func)| (symbol, Arc::new(unpack_signature(&func.signature))))
        .collect();
    rewrite_functions(module, |symbol, func| {
        let is_caller =
            expand_insts(func, |b, call| unpack_call(b, call, signatures.get(&b.func.callee(call)?)?));
        let own = signatures.get(&symbol);
        if let Some(signature) = own {
            unpack_definition(func, signature);
        }
        is_caller || own.is_some()
    })
}

/// The layout of a parameter that is to travel as its fields.
fn unpacked(param: &Param) -> Option<&Layout> {
    let (layout, max_fields) = match param {
        Param::Value(_) => return None,
        Param::Record(layout) => (layout, MAX_PARAM_FIELDS),
        Param::Result(layout) => (layout, MAX_RESULT_FIELDS),
    };
    let fields = &layout.fields;
    let disjoint =
        fields.windows(2).all(|pair| u64::from(pair[0].0) + Type::of(pair[0].1).size() <= pair[1].0.into());
    let in_registers = fields.iter().all(|(_, scalar)| {
        matches!(scalar, Scalar::I32 | Scalar::I64 | Scalar::F32 | Scalar::F64 | Scalar::Ptr)
    });
    ((1..=max_fields).contains(&fields.len()) && disjoint && in_registers).then_some(layout)
}

fn field_types(layout: &Layout) -> impl Iterator<Item = Type> {
    layout.fields.iter().map(|&(_, scalar)| Type::of(scalar))
}

fn unpack_signature(old: &Signature) -> Signature {
    let mut new = Signature { results: old.results.clone(), ..Signature::default() };
    for param in &old.params {
        match (param, unpacked(param)) {
            (_, None) => new.params.push(param.clone()),
            (Param::Result(_), Some(layout)) => new.results.extend(field_types(layout)),
            (_, Some(layout)) => new.params.extend(field_types(layout).map(Param::Value)),
        }
    }
    new
}

fn unpack_call(b: &mut Builder, call: InstId, signature: &Arc<Signature>) -> Option<Values> {
    let inst = b.func[call].clone();
    let Op::Call(old) = &inst.op else { return None };
    let (mut args, mut result) = (vec![inst.args[0]], None);
    for (param, &arg) in old.params.iter().zip(&inst.args[1..]) {
        match (param, unpacked(param)) {
            (_, None) => args.push(arg),
            (Param::Result(_), Some(layout)) => result = Some((arg, layout)),
            (_, Some(layout)) => args.extend(load_fields(b, arg, layout)),
        }
    }
    let new = b.emit(Op::Call(signature.clone()), &args, &signature.results);
    b.func[new].text = inst.text;
    let results = b.func[new].results.clone();
    let (plain, fields) = results.split_at(old.results.len());
    if let Some((address, layout)) = result {
        store_fields(b, address, layout, fields);
    }
    Some(plain.into())
}

fn unpack_definition(func: &mut Function, signature: &Arc<Signature>) {
    let old = std::mem::replace(&mut func.signature, signature.clone());
    let body = func.body;
    let values = std::mem::take(&mut func[body].params);
    let (mut replaced, mut result) = (Substitution::default(), None);
    let mut b = Builder::new(func, func.span);
    for (param, value) in old.params.iter().zip(values) {
        let Some(layout) = unpacked(param) else {
            b.func[body].params.push(value);
            continue;
        };
        let local = b.local(layout.size, layout.align);
        replaced.insert(value, local);
        if matches!(param, Param::Result(_)) {
            result = Some((local, layout));
        } else {
            let fields: Values = field_types(layout).map(|ty| b.func.add_param(body, ty)).collect();
            store_fields(&mut b, local, layout, &fields);
        }
    }
    let prologue = b.finish();
    func[body].insts.splice(..0, prologue);
    replaced.apply(func, body);
    if let Some((local, layout)) = result {
        return_fields(func, local, layout);
    }
}

fn return_fields(func: &mut Function, record: Value, layout: &Layout) {
    for region in func.regions_in(func.body) {
        if func[region].exit.target == Target::Return {
            let mut b = Builder::new(func, func.span);
            let fields = load_fields(&mut b, record, layout);
            let loads = b.finish();
            func[region].insts.extend(loads);
            func[region].exit.args.extend(fields);
        }
    }
}

fn load_fields(b: &mut Builder, record: Value, layout: &Layout) -> Values {
    let load = |&(offset, scalar): &(u32, Scalar)| {
        let address = b.offset(record, offset.into());
        b.load(Type::of(scalar), address)
    };
    layout.fields.iter().map(load).collect()
}

fn store_fields(b: &mut Builder, record: Value, layout: &Layout, fields: &[Value]) {
    for (&(offset, _), &value) in layout.fields.iter().zip(fields) {
        let address = b.offset(record, offset.into());
        b.store(address, value);
    }
}
