//! The body of one function: `placement` picks the variables, `control` and `openmp` write what holds regions,
//! `memory` and `call` the effects, and `values` the expressions.

mod call;
mod control;
mod lanes;
mod memory;
mod openmp;
mod placement;
mod values;

use asterix_ir::{Function, InstId, Linkage, Op, Scalar, SymbolId, Target, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::placement::Placement;
use super::expr::Expr;
use super::names::Names;
use super::signature::Prototype;
use super::symbols::Kind;
use super::text::Text;
use super::{Dialect, File};
use crate::FunctionError;

/// A scalar, or the registers of a vector.
type Parts = SmallVec<[Expr; 1]>;

struct Body<'a> {
    file: &'a File<'a>,
    func: &'a Function,
    prototype: &'a Prototype,
    elements: &'a FxHashMap<Value, Scalar>,
    placement: Placement,
    text: Text<'a>,
    names: Names<'a>,
    variables: FxHashMap<Value, Parts>,
    labels: FxHashMap<Target, String>,
    label_names: Names<'a>,
    /// The loop or switch that C's `break` would leave.
    breakable: Option<InstId>,
    /// The indices of the loops around.
    counters: Vec<Value>,
    /// What `va_start` names.
    last_param: String,
}

pub(super) fn function(file: &File, id: SymbolId, func: &Function) -> Result<String, FunctionError> {
    let is_left = |op: &Op| matches!(op, Op::Tiles(_)) || op.is_parallel() && file.dialect != Dialect::OpenMp;
    if func.insts_in(func.body).iter().any(|&inst| is_left(&func[inst].op)) {
        return Err(FunctionError::Prune);
    }
    let (symbol, global) = (&file.module.symbols[id], &file.symbols.globals[&id]);
    let Kind::Function(prototype) = &global.kind else { unreachable!("a symbol with a body is a function") };
    let mut body = Body {
        file,
        func,
        prototype,
        elements: &file.elements[&id],
        placement: Placement::of(func),
        text: Text::new(file.module, file.dialect != Dialect::OpenMp),
        names: Names::within(&file.symbols.names),
        variables: FxHashMap::default(),
        labels: FxHashMap::default(),
        label_names: Names::within(&file.symbols.names),
        breakable: None,
        counters: Vec::new(),
        last_param: String::new(),
    };
    body.comment(func.span);
    let storage = if symbol.linkage == Linkage::Internal { "static " } else { "" };
    let mode =
        if func.returns_twice { format!("{} ", file.support.part("AS_WRITTEN")) } else { String::new() };
    body.enter(&format!("{storage}{mode}"), symbol, &global.name);
    body.region(func.body, None);
    body.text.close();
    Ok(body.text.finish())
}

impl Body<'_> {
    fn comment(&mut self, span: asterix_ir::Span) {
        if let Some(words) = self.file.comments.get(&span).filter(|_| span.is_known()) {
            self.text.line(super::comment(words));
        }
    }

    fn inst(&mut self, id: InstId) {
        let (func, inst) = (self.func, &self.func[id]);
        if !inst.regions.is_empty() {
            return self.holder(id);
        }
        if self.placement.is_dead(func, id)
            || inst.results.first().is_some_and(|&result| self.placement.is_inline(result))
        {
            return;
        }
        self.text.locate(inst.span);
        match &inst.op {
            _ if placement::has_vectors(func, inst) => self.vector(inst),
            Op::Call(signature) => self.call(inst, signature),
            Op::VaStart | Op::VaArg | Op::VaRecord(_) => self.variadic(inst),
            op if op.is_pure() => self.define(inst.results[0], self.compute(id)),
            _ => self.effect(inst),
        }
    }

    fn statement(&mut self, text: impl std::fmt::Display) {
        self.text.line(format!("{text};"));
    }
}
