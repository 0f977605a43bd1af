//! Function definitions (C17 6.9.1).

use asterix_ir::Name;
use lang_c::ast::{Declaration, FunctionDefinition, Identifier, StorageClassSpecifier as Storage};
use lang_c::span::Node;

use super::call::require_passable;
use super::declaration::run_all;
use super::declarator::Params;
use super::labels::Labels;
use super::{Binding, Checker, Object, Scope};
use crate::error::{Checked, FaultKind, invalid};
use crate::source::At;
use crate::tree::{Definition, Function, GlobalId, LabelId, LocalId, Naming, Stmt};
use crate::types::{Int, Prototype, Type};

pub struct FunctionState {
    pub name: Name,
    pub result: Type,
    pub variadic: bool,
    pub labels: Labels,
    pub loops: Vec<At>,
    pub on_break: Option<LabelId>,
    pub on_continue: Option<LabelId>,
    pub switch: Option<OpenSwitch>,
}

pub struct OpenSwitch {
    pub at: At,
    pub int: Int,
    pub cases: Vec<(u64, u64, LabelId)>,
    pub default: Option<LabelId>,
}

impl<'a> Checker<'a> {
    pub(super) fn function_definition(&mut self, definition: &'a Node<FunctionDefinition>) -> Checked<()> {
        let syntax = &definition.node;
        let specifiers = self.specifiers(&syntax.specifiers, false)?;
        let mut declared = self.declarator(&specifiers, Some(&syntax.declarator))?;
        let (Some(name), Some(params), true) =
            (declared.name, declared.params.take(), declared.ty.is_function())
        else {
            return invalid(At::of(&syntax.declarator), "only a function can have a body");
        };
        let id = self.link(&specifiers, &declared, name)?;
        let global = &mut self.unit.globals[id];
        let is_replaceable = global.inline_only && (global.traits.gnu_inline || self.source.gnu_inline);
        if !matches!(global.definition, Definition::None) && !is_replaceable {
            return invalid(At::of(name), format!("`{}` is defined twice", name.node.name));
        }
        if global.traits.gnu_inline || self.source.gnu_inline {
            global.inline_only = specifiers.inline && specifiers.storage == Some(&Storage::Extern);
        }
        global.inline_only &= global.naming == Naming::External;
        let earlier_faults = self.faults.len();
        let function = self.function_body(syntax, name, params, id);
        if let Some(function) = self.recover(function) {
            self.unit.globals[id].definition = Definition::Function(Box::new(function));
        }
        // What cannot be compiled matters only if the function is needed; the faults after it may follow from it.
        if self.faults.get(earlier_faults).is_some_and(|fault| fault.kind == FaultKind::Unsupported) {
            self.unit.globals[id].refusal = self.faults.drain(earlier_faults..).next();
            self.unit.globals[id].definition = Definition::Refused;
        }
        Ok(())
    }

    fn function_body(
        &mut self,
        syntax: &'a FunctionDefinition,
        name: &Node<Identifier>,
        params: Params<'a>,
        id: GlobalId,
    ) -> Checked<Function> {
        let prototype = self.unit.globals[id].ty.prototype().expect("only functions have bodies").clone();
        let (locals, scope, lengths, is_old_style) = match params {
            Params::Typed { locals, scope, lengths } => (locals, scope, lengths, false),
            Params::Named(names) => {
                let old_style =
                    |c: &mut Self| c.with_lengths(|c| c.old_style_parameters(names, &syntax.declarations));
                let (checked, scope) = self.scoped(Scope::default(), old_style);
                let (locals, lengths) = checked?;
                (locals, scope, lengths, true)
            }
        };
        let at = At::of(name);
        let params = self.arrivals(&locals, &prototype, is_old_style, at)?;
        self.function = Some(FunctionState {
            name: self.spelling(name),
            result: prototype.result.clone(),
            variadic: prototype.variadic,
            labels: Labels::default(),
            loops: Vec::new(),
            on_break: None,
            on_continue: None,
            switch: None,
        });
        let body: Stmt = self.block(scope, At::of(&syntax.statement), |c| {
            let mut steps = run_all(lengths, at);
            steps.extend(c.block_items(&syntax.statement));
            steps
        });
        let FunctionState { name, result, variadic, labels, mut loops, .. } =
            self.function.take().expect("it was just set");
        let written_loops = loops.len();
        let labels = labels.finish(&mut loops, &mut self.faults);
        Ok(Function { name, at, params, result, variadic, body, labels, loops, written_loops })
    }

    /// The type in which each argument arrives: promoted, unless there is a prototype.
    fn arrivals(
        &self,
        locals: &[LocalId],
        prototype: &Prototype,
        is_old_style: bool,
        at: At,
    ) -> Checked<Vec<(LocalId, Type)>> {
        if !prototype.result.is_void() {
            require_passable(&prototype.result, at)?;
        }
        if prototype.params.as_ref().is_some_and(|params| params.len() != locals.len()) {
            return invalid(at, "the number of parameters differs from that of the prototype");
        }
        let mut arrivals = Vec::new();
        for (index, &id) in locals.iter().enumerate() {
            let local = &self.unit.locals[id];
            require_passable(&local.ty, local.at)?;
            let arrival = match &prototype.params {
                _ if !is_old_style => local.ty.unqualified(),
                Some(params)
                    if params[index].is_like(&local.ty)
                        || params[index].is_like(&local.ty.promoted_argument()) =>
                {
                    params[index].clone()
                }
                Some(_) => {
                    return invalid(
                        local.at,
                        "the type of this parameter differs from that of the prototype",
                    );
                }
                None => local.ty.promoted_argument(),
            };
            arrivals.push((id, arrival));
        }
        Ok(arrivals)
    }

    fn old_style_parameters(
        &mut self,
        names: &'a [Node<Identifier>],
        declarations: &'a [Node<Declaration>],
    ) -> Checked<Vec<LocalId>> {
        for declaration in declarations {
            let specifiers = self.specifiers(&declaration.node.specifiers, false)?;
            for declarator in &declaration.node.declarators {
                let declared = self.declarator(&specifiers, Some(&declarator.node.declarator))?;
                if !names.iter().any(|name| Some(&name.node) == declared.name.map(|name| &name.node)) {
                    return invalid(At::of(declarator), "this is not one of the parameters");
                }
                self.parameter(declared.name, declared.ty, At::of(declarator))?;
            }
        }
        let local = |name: &'a Node<Identifier>| match self.scope().names.get(name.node.name.as_str()) {
            Some(Binding::Object(Object::Local(local))) => Ok(*local),
            _ => self.parameter(Some(name), Type::INT, At::of(name)),
        };
        names.iter().map(local).collect()
    }

    pub(super) fn current(&mut self, at: At) -> Checked<&mut FunctionState> {
        self.function.as_mut().map_or_else(|| invalid(at, "this is allowed only inside a function"), Ok)
    }
}
