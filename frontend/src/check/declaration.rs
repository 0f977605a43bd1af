//! Declarations of objects, functions and typedefs, and their linkage (C17 6.2.2, 6.7, 6.9.2).

use asterix_ir::Name;
use lang_c::ast::{
    self, Declaration, Identifier, InitDeclarator, StaticAssert, StorageClassSpecifier as Storage,
};
use lang_c::span::Node;

use super::convert::{address_of, size_of};
use super::declarator::{Declared, declared_name};
use super::specifiers::Specifiers;
use super::{Binding, Checker, Object};
use crate::error::{Checked, invalid, unsupported};
use crate::source::At;
use crate::tree::{Definition, Expr, ExprKind, GlobalId, Initializer, LocalId, Naming, Stmt, StmtKind};
use crate::types::{Kind, Length, Quals, Type};

/// What a declaration or statement adds to its block.
pub enum Step {
    Run(Stmt),
    /// The rest of the block is the scope of an array of this size.
    Array(LocalId, Expr, At),
    /// The rest of the block is left through this call.
    Cleanup(Expr, At),
    /// The rest of the block cannot be entered by a jump.
    Guard(At),
}

type Init<'a> = Option<&'a Node<ast::Initializer>>;

impl<'a> Checker<'a> {
    pub(super) fn declaration(&mut self, declaration: &'a Node<Declaration>) -> Checked<Vec<Step>> {
        let Declaration { specifiers, declarators } = &declaration.node;
        let checked = self.with_lengths(|c| c.specifiers(specifiers, declarators.is_empty()));
        let (specifiers, lengths) =
            checked.inspect_err(|_| declarators.iter().for_each(|each| self.give_up_on(each)))?;
        let mut steps = run_all(lengths, At::point(At::of(declaration).start));
        for declarator in declarators {
            let result = self.init_declarator(&specifiers, declarator, &mut steps);
            if self.recover(result).is_none() {
                self.give_up_on(declarator);
            }
        }
        Ok(steps)
    }

    fn give_up_on(&mut self, declarator: &'a Node<InitDeclarator>) {
        if let Some(name) = declared_name(&declarator.node.declarator) {
            self.scope().names.entry(&name.node.name).or_insert(Binding::Faulty);
        }
    }

    fn init_declarator(
        &mut self,
        specifiers: &Specifiers<'a>,
        syntax: &'a Node<InitDeclarator>,
        steps: &mut Vec<Step>,
    ) -> Checked<()> {
        let (at, init) = (At::of(syntax), syntax.node.initializer.as_ref());
        let (mut declared, lengths) =
            self.with_lengths(|c| c.declarator(specifiers, Some(&syntax.node.declarator)))?;
        let Some(name) = declared.name else { return invalid(at, "this declaration has no name") };
        steps.extend(run_all(lengths, At::of(&syntax.node.declarator)));
        if specifiers.inferred {
            let Some(Node { node: ast::Initializer::Expression(value), .. }) = init else {
                return invalid(at, "`__auto_type` needs an expression to take the type from");
            };
            if !self.at_file_scope() && specifiers.storage.is_none() && declared.attributes.cleanup.is_none()
            {
                let value = self.value(value)?;
                return self
                    .inferred_local(name, value, specifiers.ty.quals, at)
                    .map(|step| steps.push(step));
            }
            declared.ty = self.type_of(value)?.decayed().qualified(specifiers.ty.quals);
        }
        let is_guarded = declared.ty.is_variably_modified() && !declared.ty.is_variable_length();
        match specifiers.storage {
            Some(Storage::Typedef) if init.is_some() => {
                return invalid(at, "a typedef cannot have an initializer");
            }
            Some(Storage::Typedef) => self.typedef(name, declared)?,
            _ if self.at_file_scope() || declared.ty.is_function() => {
                self.linked_object(specifiers, &declared, name, init)?
            }
            Some(Storage::Extern) => self.linked_object(specifiers, &declared, name, init)?,
            Some(Storage::Static) => self.static_local(specifiers, &declared, name, init)?,
            _ if specifiers.thread_local => {
                return invalid(at, "a thread-local in a function must be `static` or `extern`");
            }
            _ => self.automatic(declared, name, init, at, steps)?,
        }
        if is_guarded {
            steps.push(Step::Guard(at));
        }
        Ok(())
    }

    fn typedef(&mut self, name: &'a Node<Identifier>, declared: Declared) -> Checked<()> {
        let Declared { mut ty, attributes, .. } = declared;
        ty.aligned = attributes.traits.aligned.or(ty.aligned);
        if attributes.transparent
            && let Some(record) = ty.record()
        {
            record.transparent.set(true);
        }
        attributes.refusal.map_or(Ok(()), Err)?;
        self.declare(name, Binding::Typedef(ty))
    }

    fn automatic(
        &mut self,
        declared: Declared<'a>,
        name: &'a Node<Identifier>,
        init: Init<'a>,
        at: At,
        steps: &mut Vec<Step>,
    ) -> Checked<()> {
        let Declared { ty, attributes, .. } = declared;
        attributes.refusal.map_or(Ok(()), Err)?;
        if attributes.asm_name.is_some() {
            return unsupported(at, "variables in named registers");
        }
        let local = self.add_local(Some(self.spelling(name)), ty.clone(), At::of(name));
        self.declare(name, Binding::Object(Object::Local(local)))?;
        match init {
            Some(_) if ty.is_variable_length() => {
                return invalid(at, "an array of variable length cannot have an initializer");
            }
            None if ty.is_variable_length() => steps.push(Step::Array(local, size_of(&ty, at)?, at)),
            None => require_size(&ty, name)?,
            Some(init) => {
                let (initializer, ty) = self.initializer(&ty, init)?;
                if initializer.parts.last().is_some_and(|part| Some(part.offset + part.size) > ty.size()) {
                    return invalid(
                        at,
                        "only a static object can have its flexible array member initialized",
                    );
                }
                self.remember_value(Object::Local(local), &ty, &initializer);
                self.unit.locals[local].ty = ty;
                steps.push(Step::Run(Stmt { kind: StmtKind::Init(local, initializer), at }));
            }
        }
        self.unit.locals[local].align = ty.align().max(attributes.traits.aligned.unwrap_or(1));
        if let Some(function) = attributes.cleanup {
            let (function, variable) =
                (self.value(function)?, address_of(self.place(Object::Local(local), at)));
            steps.push(Step::Cleanup(self.call_with(function, vec![variable], at)?, at));
        }
        Ok(())
    }

    /// Checks the value only once, since macros nest such declarations deeply.
    fn inferred_local(
        &mut self,
        name: &'a Node<Identifier>,
        value: Expr,
        quals: Quals,
        at: At,
    ) -> Checked<Step> {
        require_size(&value.ty, name)?;
        let local =
            self.add_local(Some(self.spelling(name)), value.ty.clone().qualified(quals), At::of(name));
        self.declare(name, Binding::Object(Object::Local(local)))?;
        Ok(Step::Run(Stmt { kind: StmtKind::Init(local, Initializer::of(value)), at }))
    }

    fn static_local(
        &mut self,
        specifiers: &Specifiers,
        declared: &Declared,
        name: &'a Node<Identifier>,
        init: Init<'a>,
    ) -> Checked<()> {
        if init.is_none() {
            require_size(&declared.ty, name)?;
        }
        let global =
            self.add_global(self.spelling(name), declared.ty.clone(), Naming::Numbered, At::of(name));
        self.unit.globals[global].thread_local = specifiers.thread_local;
        self.apply_attributes(global, declared);
        self.declare(name, Binding::Object(Object::Global(global)))?;
        self.define_object(global, init, name)
    }

    fn linked_object(
        &mut self,
        specifiers: &Specifiers,
        declared: &Declared,
        name: &'a Node<Identifier>,
        init: Init<'a>,
    ) -> Checked<()> {
        let global = self.link(specifiers, declared, name)?;
        if init.is_some() && (declared.ty.is_function() || !self.at_file_scope()) {
            return invalid(At::of(name), "this declaration cannot have an initializer");
        }
        if let Some(target) = &declared.attributes.alias {
            self.unit.globals[global].definition = Definition::Alias(target.clone());
        } else if init.is_some() || !declared.ty.is_function() && specifiers.storage != Some(&Storage::Extern)
        {
            self.define_object(global, init, name)?;
        }
        Ok(())
    }

    /// Finds or makes the one global that all declarations of a name with linkage refer to.
    pub(super) fn link(
        &mut self,
        specifiers: &Specifiers,
        declared: &Declared,
        name: &'a Node<Identifier>,
    ) -> Checked<GlobalId> {
        let (at, ty, text) = (At::of(name), &declared.ty, name.node.name.as_str());
        let (is_static, is_extern) =
            (specifiers.storage == Some(&Storage::Static), specifiers.storage == Some(&Storage::Extern));
        if specifiers.storage == Some(&Storage::Register) && declared.attributes.asm_name.is_some() {
            return unsupported(at, "variables in named registers");
        }
        if matches!(specifiers.storage, Some(Storage::Auto | Storage::Register | Storage::Typedef))
            || is_static && !self.at_file_scope()
        {
            return invalid(at, format!("`{text}` cannot have this storage class here"));
        }
        let id = match self.linked.get(text) {
            Some(&id) => id,
            None => {
                let naming = if is_static { Naming::Internal } else { Naming::External };
                let id = self.add_global(self.spelling(name), ty.clone(), naming, at);
                self.unit.globals[id].thread_local = specifiers.thread_local;
                self.linked.insert(text, id);
                id
            }
        };
        let at_file_scope = self.at_file_scope();
        let global = &mut self.unit.globals[id];
        if !global.ty.is_compatible(ty) && !is_implicit_procedure(&global.ty, ty) {
            return invalid(at, format!("`{text}` is declared as `{ty}`, but was `{}` before", global.ty));
        }
        let keeps_linkage =
            is_static == (global.naming == Naming::Internal) || !is_static && (is_extern || ty.is_function());
        if !keeps_linkage || global.thread_local != specifiers.thread_local {
            return invalid(at, format!("`{text}` was declared with another storage class before"));
        }
        global.ty = if global.ty.is_compatible(ty) { global.ty.composite(ty) } else { ty.clone() };
        global.inline |= specifiers.inline;
        // C17 6.7.4: a definition is external unless every declaration says `inline` and none `extern`.
        // With the older meaning of `inline`, the definition alone decides.
        let is_gnu = self.source.gnu_inline || global.traits.gnu_inline;
        global.inline_only &= is_gnu || !at_file_scope || specifiers.inline && !is_extern;
        self.apply_attributes(id, declared);
        self.declare(name, Binding::Object(Object::Global(id)))?;
        Ok(id)
    }

    fn apply_attributes(&mut self, id: GlobalId, declared: &Declared) {
        let (global, attributes) = (&mut self.unit.globals[id], &declared.attributes);
        global.traits.merge(&attributes.traits);
        global.traits.hidden = global.traits.hidden.or(self.source.pragmas(global.at).hidden);
        global.refusal = global.refusal.take().or(attributes.refusal.clone());
        if let Some(name) = &attributes.asm_name {
            global.name = name.clone();
        }
    }

    fn define_object(&mut self, global: GlobalId, init: Init<'a>, name: &Node<Identifier>) -> Checked<()> {
        match (init, &self.unit.globals[global].definition) {
            (None, Definition::None) => self.unit.globals[global].definition = Definition::Tentative,
            (None, _) => {}
            (Some(init), Definition::None | Definition::Tentative) => {
                let ty = self.unit.globals[global].ty.clone();
                self.define_data(global, At::of(init), |c| c.initializer(&ty, init))?;
            }
            (Some(_), _) => return invalid(At::of(name), format!("`{}` is defined twice", name.node.name)),
        }
        Ok(())
    }

    pub(super) fn remember_value(&mut self, object: Object, ty: &Type, initializer: &Initializer) {
        if let [part] = &initializer.parts[..]
            && let ExprKind::Const(bits) = part.value.kind
            && ty.is_scalar()
            && ty.quals.constant
            && !ty.quals.volatile
        {
            self.known_values.insert(object, bits);
        }
    }

    /// Binds a name in the innermost scope.
    pub(super) fn declare(&mut self, name: &'a Node<Identifier>, binding: Binding) -> Checked<()> {
        let agrees = match (self.scope().names.get(name.node.name.as_str()), &binding) {
            (None | Some(Binding::Faulty), _) => true,
            (Some(Binding::Object(old)), Binding::Object(new)) => old == new,
            (Some(Binding::Typedef(old)), Binding::Typedef(new)) => old.is_compatible(new),
            _ => false,
        };
        self.scope().names.insert(&name.node.name, binding);
        if agrees {
            Ok(())
        } else {
            invalid(At::of(name), format!("`{}` is already declared in this scope", self.spelling(name)))
        }
    }

    /// The name as the user wrote it.
    pub(super) fn spelling(&self, name: &Node<Identifier>) -> Name {
        if name.node.name.starts_with("__") {
            self.source.identifier(At::of(name))
        } else {
            name.node.name.as_str().into()
        }
    }

    pub(super) fn static_assert(&mut self, assertion: &'a Node<StaticAssert>) -> Checked<()> {
        let StaticAssert { expression, message } = &assertion.node;
        if self.integer_constant(expression)? != 0 {
            return Ok(());
        }
        let message = self.text(At::of(message)).ok().filter(|text| !text.is_empty());
        invalid(
            At::of(expression),
            format!("static assertion failed{}", message.map_or(String::new(), |text| format!(": {text}"))),
        )
    }

    /// Completes the tentative definitions, and applies `#pragma weak`.
    pub(super) fn finish_globals(&mut self) {
        for (name, target) in self.source.weak_names() {
            let like = target.as_ref().and_then(|target| self.linked.get(&**target).copied());
            let global = self.linked.get(&**name).copied().or_else(|| {
                let like = &self.unit.globals[like?];
                Some(self.add_global(name.clone(), like.ty.clone(), Naming::External, like.at))
            });
            let Some(global) = global else { continue };
            self.unit.globals[global].traits.weak = true;
            if let Some(target) = target {
                self.unit.globals[global].definition = Definition::Alias(target.clone());
            }
        }
        for global in
            self.unit.globals.values_mut().filter(|global| matches!(global.definition, Definition::Tentative))
        {
            if let Kind::Array(_, length @ Length::Unknown) = &mut global.ty.kind {
                *length = Length::Fixed(1);
            }
            if global.ty.size().is_none() {
                self.faults.extend(unknown_size(&global.name, &global.ty, global.at).err());
            }
        }
    }
}

/// gcc lets a function that was called before its declaration turn out to return nothing.
fn is_implicit_procedure(old: &Type, new: &Type) -> bool {
    old.prototype().is_some_and(|old| old.params.is_none() && old.result.is_like(&Type::INT))
        && new.prototype().is_some_and(|new| new.result.is_void())
}

fn require_size(ty: &Type, name: &Node<Identifier>) -> Checked<()> {
    if ty.size().is_some() { Ok(()) } else { unknown_size(&name.node.name, ty, At::of(name)) }
}

fn unknown_size(name: &str, ty: &Type, at: At) -> Checked<()> {
    invalid(at, format!("`{name}` has the type `{ty}`, whose size is unknown"))
}

pub fn run_all(exprs: Vec<Expr>, at: At) -> Vec<Step> {
    exprs.into_iter().map(|expr| Step::Run(Stmt { kind: StmtKind::Expr(expr), at })).collect()
}
