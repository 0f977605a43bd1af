//! Calls, and reading variable arguments (C17 6.5.2.2).

use lang_c::ast::{CallExpression, Expression, Identifier, VaArgExpression};
use lang_c::span::Node;

use super::convert::{assignable, convert, require_value_type, value_of};
use super::{Binding, Checker, Object, library};
use crate::error::{Checked, invalid, unsupported};
use crate::source::At;
use crate::tree::{Expr, ExprKind, GlobalId, Naming};
use crate::types::{Kind, Type};

impl<'a> Checker<'a> {
    pub(super) fn call(&mut self, call: &'a CallExpression, at: At) -> Checked<Expr> {
        let name = if let Expression::Identifier(name) = &call.callee.node { Some(&**name) } else { None };
        let library_name = name.and_then(|name| self.library_name(&name.node.name));
        if let Some(name) = library_name
            && let Some(result) = self.syntactic_builtin(name, &call.arguments, at)?
        {
            return Ok(result);
        }
        let mut args =
            call.arguments.iter().map(|argument| self.value(argument)).collect::<Checked<Vec<_>>>()?;
        if let Some(name) = library_name
            && let Some(result) = self.builtin(name, &mut args, at)?
        {
            return Ok(result);
        }
        let callee = match name {
            Some(name) if self.lookup(&name.node.name).is_none() => {
                let function = self.undeclared_function(name)?;
                value_of(self.place(Object::Global(function), At::of(name)))?
            }
            _ => self.value(&call.callee)?,
        };
        self.call_with(callee, args, at)
    }

    /// The name, unless the unit gives it a meaning of its own.
    fn library_name(&self, name: &'a str) -> Option<&'a str> {
        match self.lookup(name) {
            None => Some(name),
            Some(Binding::Object(Object::Global(global))) => {
                let global = &self.unit.globals[*global];
                let agrees = || library::signature(name).is_some_and(|ty| ty.is_compatible(&global.ty));
                (library::is_always_inline(name) && global.naming == Naming::External && agrees())
                    .then_some(name)
            }
            Some(_) => None,
        }
    }

    /// `__builtin_f` is the library's `f`. Any other name is declared implicitly, as in C89.
    fn undeclared_function(&mut self, name: &'a Node<Identifier>) -> Checked<GlobalId> {
        let (text, at) = (name.node.name.as_str(), At::of(name));
        if let Some(plain) = text.strip_prefix("__builtin_") {
            let declared = self.linked.get(plain).map(|&global| &self.unit.globals[global]);
            let declared =
                declared.filter(|global| global.ty.is_function() && global.naming == Naming::External);
            let Some(ty) = library::signature(plain).or(declared.map(|global| global.ty.clone())) else {
                return unsupported(at, format!("`{text}`"));
            };
            let global = self.add_global(library::symbol(plain).into(), ty, Naming::External, at);
            self.unit.globals[global].traits.noreturn = library::never_returns(plain);
            return Ok(global);
        }
        let global = self.linked.get(text).copied().unwrap_or_else(|| {
            let known = library::signature(text).filter(|_| library::symbol(text) == text);
            let ty = known.unwrap_or(Type::function(Type::INT, None, false));
            self.add_global(self.spelling(name), ty, Naming::External, at)
        });
        if self.unit.globals[global].ty.prototype().is_some_and(|prototype| prototype.params.is_none()) {
            self.linked.insert(text, global);
        }
        self.scope().names.insert(text, Binding::Object(Object::Global(global)));
        Ok(global)
    }

    pub(super) fn call_with(&mut self, callee: Expr, args: Vec<Expr>, at: At) -> Checked<Expr> {
        let Some(prototype) = callee.ty.pointee().and_then(Type::prototype).cloned() else {
            return invalid(callee.at, format!("`{}` is not a function", callee.ty));
        };
        let params = prototype.params.as_deref().unwrap_or_default();
        if args.len() < params.len()
            || args.len() > params.len() && prototype.params.is_some() && !prototype.variadic
        {
            let least = if prototype.variadic { "at least " } else { "" };
            let plural = if params.len() == 1 { "" } else { "s" };
            return invalid(
                at,
                format!("this function takes {least}{} argument{plural}, not {}", params.len(), args.len()),
            );
        }
        if !prototype.result.is_void() {
            require_passable(&prototype.result, at)?;
        }
        let named = if prototype.params.is_none() {
            Some(args.len())
        } else {
            prototype.variadic.then_some(params.len())
        };
        let args = args
            .into_iter()
            .enumerate()
            .map(|(index, arg)| self.argument(arg, params.get(index)))
            .collect::<Checked<_>>()?;
        let kind = ExprKind::Call { callee: Box::new(callee), args, named: named.map(|count| count as u32) };
        Ok(self.fold_call(Expr::new(kind, prototype.result.clone(), at)))
    }

    fn argument(&mut self, arg: Expr, param: Option<&Type>) -> Checked<Expr> {
        let ty = param.cloned().unwrap_or_else(|| arg.ty.promoted_argument());
        require_passable(&ty, arg.at)?;
        match ty.record().filter(|record| record.transparent.get()).and_then(|record| record.fields().first())
        {
            Some(first) if !arg.ty.is_like(&ty) => assignable(arg, &first.ty),
            _ => assignable(arg, &ty),
        }
    }

    pub(super) fn va_arg(&mut self, syntax: &'a VaArgExpression, at: At) -> Checked<Expr> {
        let list = va_list(self.value(&syntax.va_list)?)?;
        let (ty, lengths) = self.with_lengths(|c| c.type_name(&syntax.type_name))?;
        require_passable(&ty, at)?;
        if ty.is_array() {
            return invalid(at, "an argument cannot be an array");
        }
        Ok(convert(Expr::new(ExprKind::VaArg(Box::new(list)), ty.promoted_argument(), at), &ty)
            .after(lengths))
    }
}

pub fn va_list(list: Expr) -> Checked<Expr> {
    if list
        .ty
        .pointee()
        .and_then(Type::record)
        .is_some_and(|record| record.tag.as_deref() == Some("__va_list_tag"))
    {
        return Ok(list);
    }
    invalid(list.at, format!("a `va_list` is needed here, not `{}`", list.ty))
}

/// The ABI puts some unsupported types in registers even when they are in a record.
pub fn require_passable(ty: &Type, at: At) -> Checked<()> {
    match &ty.kind {
        Kind::Array(element, _) => require_passable(element, at),
        Kind::Record(record) if ty.size().is_some_and(|size| size <= asterix_ir::Layout::MAX_DESCRIBED) => {
            record.fields().iter().try_for_each(|field| require_passable(&field.ty, at))
        }
        _ => require_value_type(&ty.unqualified(), at),
    }
}
