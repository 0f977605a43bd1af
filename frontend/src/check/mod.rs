//! Resolves names, checks types, and builds the typed tree.
//!
//! What gcc 12 rejects is a fault; what it only warns about is accepted, with gcc's meaning. After a fault,
//! checking resumes at the next statement or declarator.

mod assignment;
mod atomics;
mod attributes;
mod builtins;
mod call;
mod convert;
mod declaration;
mod declarator;
mod expr;
mod float_builtins;
mod folding;
mod function;
mod image;
mod initializer;
mod labels;
mod library;
mod literals;
mod operators;
mod specifiers;
mod stmt;
mod tags;

use std::rc::Rc;

use asterix_ir::Name;
use lang_c::ast::{ExternalDeclaration, TranslationUnit};
use rustc_hash::FxHashMap;

pub use self::attributes::is_meaningful_attribute;
use self::function::FunctionState;
use crate::error::{Checked, Fault};
use crate::source::{At, Source};
use crate::tree::{
    Definition, Expr, ExprKind, Global, GlobalId, Local, LocalId, Naming, TempId, Traits, Unit,
};
use crate::types::{Int, Record, Type};

pub fn check(syntax: &TranslationUnit, source: &Source) -> Result<Unit, Vec<Fault>> {
    let mut checker = Checker {
        source,
        unit: Unit::default(),
        scopes: vec![Scope::default()],
        linked: FxHashMap::default(),
        strings: FxHashMap::default(),
        known_values: FxHashMap::default(),
        function: None,
        lengths: Vec::new(),
        in_static_initializer: false,
        temps: 0,
        faults: Vec::new(),
    };
    checker.declare_va_list();
    for item in &syntax.0 {
        let result = match &item.node {
            ExternalDeclaration::Declaration(declaration) => checker.declaration(declaration).map(drop),
            ExternalDeclaration::StaticAssert(assertion) => checker.static_assert(assertion),
            ExternalDeclaration::FunctionDefinition(definition) => checker.function_definition(definition),
        };
        checker.recover(result);
    }
    checker.finish_globals();
    if checker.faults.is_empty() { Ok(checker.unit) } else { Err(checker.faults) }
}

struct Checker<'a> {
    source: &'a Source<'a>,
    unit: Unit,
    /// The file's scope comes first.
    scopes: Vec<Scope<'a>>,
    /// Everything with linkage, in whatever scope it was declared.
    linked: FxHashMap<&'a str, GlobalId>,
    strings: FxHashMap<(Int, Vec<u8>), GlobalId>,
    /// The `const` scalars with constant initializers, which gcc lets static initializers read.
    known_values: FxHashMap<Object, u128>,
    function: Option<FunctionState>,
    /// Assignments of array lengths that the types read so far need, for the caller to take and place.
    lengths: Vec<Expr>,
    in_static_initializer: bool,
    temps: u32,
    faults: Vec<Fault>,
}

#[derive(Default)]
struct Scope<'a> {
    names: FxHashMap<&'a str, Binding>,
    tags: FxHashMap<&'a str, Tag>,
    /// The locals of fixed size.
    locals: Vec<LocalId>,
}

#[derive(Clone)]
enum Binding {
    Object(Object),
    Typedef(Type),
    Enumerator(i128, Int),
    /// Its declaration had a fault.
    Faulty,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Object {
    Local(LocalId),
    Global(GlobalId),
}

#[derive(Clone)]
enum Tag {
    Record(Rc<Record>),
    Enum(Int),
}

impl<'a> Checker<'a> {
    fn recover<T>(&mut self, result: Checked<T>) -> Option<T> {
        result.map_err(|fault| self.faults.push(fault)).ok()
    }

    fn scoped<T>(&mut self, scope: Scope<'a>, inside: impl FnOnce(&mut Self) -> T) -> (T, Scope<'a>) {
        self.scopes.push(scope);
        let result = inside(self);
        (result, self.scopes.pop().expect("the scope was just pushed"))
    }

    /// Gives the assignments of array lengths that `inside` needs, along with its result.
    fn with_lengths<T>(&mut self, inside: impl FnOnce(&mut Self) -> Checked<T>) -> Checked<(T, Vec<Expr>)> {
        let outer = std::mem::take(&mut self.lengths);
        let result = inside(self);
        let lengths = std::mem::replace(&mut self.lengths, outer);
        Ok((result?, lengths))
    }

    fn scope(&mut self) -> &mut Scope<'a> {
        self.scopes.last_mut().expect("the file's scope is never left")
    }

    fn at_file_scope(&self) -> bool {
        self.scopes.len() == 1
    }

    fn lookup(&self, name: &str) -> Option<&Binding> {
        self.scopes.iter().rev().find_map(|scope| scope.names.get(name))
    }

    fn add_local(&mut self, name: Option<Name>, ty: Type, at: At) -> LocalId {
        let fixed = !ty.is_variable_length();
        let local = self.unit.locals.push(Local { name, align: ty.align(), ty, at, restricted: false });
        if fixed {
            self.scope().locals.push(local);
        }
        local
    }

    fn add_global(&mut self, name: Name, ty: Type, naming: Naming, at: At) -> GlobalId {
        self.unit.globals.push(Global {
            name,
            ty,
            at,
            naming,
            thread_local: false,
            traits: Traits::default(),
            inline: false,
            inline_only: true,
            definition: Definition::None,
            refusal: None,
        })
    }

    fn place(&self, object: Object, at: At) -> Expr {
        match object {
            Object::Local(local) => Expr::new(ExprKind::Local(local), self.unit.locals[local].ty.clone(), at),
            Object::Global(global) => {
                Expr::new(ExprKind::Global(global), self.unit.globals[global].ty.clone(), at)
            }
        }
    }

    fn new_temp(&mut self, ty: &Type) -> Temp {
        self.temps += 1;
        Temp { id: TempId(self.temps), ty: ty.unqualified(), known: None }
    }

    /// Adds the evaluation of a value to `steps`, so that it can be used several times after them.
    fn bind(&mut self, value: Expr, steps: &mut Vec<Expr>) -> Temp {
        let (temp, at) = (self.new_temp(&value.ty), value.at);
        if let ExprKind::Const(bits) = value.kind {
            return Temp { known: Some(bits), ..temp };
        }
        steps.push(Expr::new(ExprKind::Bind(temp.id, Box::new(value)), Type::VOID, at));
        temp
    }
}

struct Temp {
    id: TempId,
    ty: Type,
    known: Option<u128>,
}

impl Temp {
    fn get(&self, at: At) -> Expr {
        Expr::new(self.known.map_or(ExprKind::Temp(self.id), ExprKind::Const), self.ty.clone(), at)
    }
}
