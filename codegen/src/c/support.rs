//! The definitions that the written code needs: only those, each once.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use asterix_ir::{Scalar, Type};

use super::expr::Expr;
use super::signature::declare;
use super::types::{CType, in_memory};

/// Parts that start with `//@ NAME NEEDS...`. Each comes after those that it needs.
const PARTS: &str = include_str!("support.h");
const MARK: &str = "//@ ";

#[derive(Default)]
pub struct Support {
    vectors: RefCell<BTreeSet<Type>>,
    parts: RefCell<BTreeSet<&'static str>>,
    /// Structs and functions, by name.
    made: RefCell<BTreeMap<String, String>>,
}

impl Support {
    /// The name of the function or macro that `support.h` has for this, if any.
    pub fn find(&self, name: &str) -> Option<&'static str> {
        let (heading, _) = parts().find(|(heading, _)| heading.split(' ').next() == Some(name))?;
        self.parts.borrow_mut().extend(heading.split(' '));
        heading.split(' ').next()
    }

    pub fn part(&self, name: &'static str) -> &'static str {
        self.find(name).expect("support.h has each part that the writer names")
    }

    pub fn vector(&self, ty: Type) -> CType {
        self.vectors.borrow_mut().extend(ty.is_vector().then_some(ty));
        CType::signed(ty)
    }

    /// Gives the type, such as `struct ax_name`.
    pub fn record(&self, name: &str, attributes: &str, members: &str) -> String {
        let ty = format!("struct ax_{name}");
        self.made
            .borrow_mut()
            .entry(ty.clone())
            .or_insert_with(|| format!("{ty} {{ {members} }}{attributes};"));
        ty
    }

    /// A call of a function of `a` and perhaps `b`, which stands in where a macro would use an operand twice.
    pub fn function(&self, stem: &str, args: &[Expr], result: CType, body: &str) -> Expr {
        let name = format!("ax_{stem}_{}", args[0].ty);
        self.made.borrow_mut().entry(name.clone()).or_insert_with(|| {
            let params =
                super::expr::list(args.iter().zip(["a", "b"]).map(|(arg, name)| arg.ty.declare(name)));
            format!("static inline {}({params}) {{ return {body}; }}", result.declare(&name))
        });
        Expr::call(&name, &args.iter().map(Expr::bare).collect::<Vec<_>>(), result)
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        let scalars =
            [Scalar::I8, Scalar::I16, Scalar::I32, Scalar::I64, Scalar::I128, Scalar::F32, Scalar::F64];
        let scalars = scalars.into_iter().chain([Scalar::F80, Scalar::Ptr]).map(Type::of);
        for ty in scalars.chain(self.vectors.borrow().iter().copied()) {
            let size = if ty.is_vector() {
                format!(" __attribute__((vector_size({})))", ty.size())
            } else {
                String::new()
            };
            for &is_unsigned in &[false, true][..if ty.is_int() { 2 } else { 1 }] {
                let (lane, name) =
                    (CType::with_sign(ty.lane(), is_unsigned), CType::with_sign(ty, is_unsigned));
                // A string initializes only an array of plain bytes, which need no attribute.
                let access = if ty == Type::I8 { "" } else { " ANYWHERE" };
                text += &format!("typedef {}{size}{access};\n", declare(&lane.native(), &in_memory(name)));
            }
        }
        let used = self.parts.borrow();
        for (_, code) in
            parts().filter(|(heading, _)| heading.split(' ').next().is_some_and(|name| used.contains(name)))
        {
            text += &format!("\n{}\n", code.trim_end());
        }
        text.push('\n');
        text.extend(self.made.borrow().values().flat_map(|definition| [definition, "\n"]));
        text
    }
}

fn parts() -> impl Iterator<Item = (&'static str, &'static str)> {
    PARTS.split(MARK).skip(1).filter_map(|part| part.split_once('\n'))
}
