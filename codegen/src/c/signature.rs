//! C's declarations for signatures. A record becomes a struct that the calling convention treats in the same way.

use asterix_ir::{Layout, Param, Signature, Type};

use super::expr::list;
use super::support::Support;
use super::types::CType;
use crate::abi::{self, Pieces, Place, Results};

#[derive(Clone, PartialEq, Eq)]
pub struct Prototype {
    /// One for each parameter of the signature.
    pub params: Vec<Passing>,
    pub result: Returning,
    /// For a variadic function, how many of the `params` are named.
    pub named: Option<usize>,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Passing {
    Value(CType),
    Record(Stand),
    /// A record result, or a record that takes no room.
    Absent,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Returning {
    Nothing,
    Value(CType),
    /// A struct with the members `r0`, `r1` and so on.
    Several(String),
    Record(Stand),
}

/// A C type that stands in for a record, and the bytes of the record that it starts with.
#[derive(Clone, PartialEq, Eq)]
pub struct Stand {
    pub ty: String,
    pub offset: u64,
    pub bytes: u64,
}

impl Prototype {
    pub fn of(support: &Support, signature: &Signature) -> Prototype {
        let plan = abi::plan(signature);
        let pass = |(param, place): (&Param, &Place)| match (param, place) {
            (&Param::Value(ty), _) => Passing::Value(CType::signed(ty)),
            (Param::Result(_), _) => Passing::Absent,
            (Param::Record(layout), Place::Registers(pieces)) => {
                in_registers(support, layout, pieces).map_or(Passing::Absent, Passing::Record)
            }
            (Param::Record(layout), _) => in_memory(support, layout).map_or(Passing::Absent, Passing::Record),
        };
        let params: Vec<Passing> = signature.params.iter().zip(&plan.params).map(pass).collect();
        let result = match (signature.params.first(), &signature.results[..]) {
            (Some(Param::Result(layout)), _) => match &plan.results {
                Results::Registers(pieces) => in_registers(support, layout, &pieces[0]),
                &Results::FloatStack(count) => {
                    let ty = if count == 1 { "long double" } else { "_Complex long double" };
                    Some(Stand { ty: ty.to_owned(), offset: 0, bytes: layout.size })
                }
                _ => in_memory(support, layout),
            }
            .map_or(Returning::Nothing, Returning::Record),
            (_, []) => Returning::Nothing,
            (_, &[ty]) => Returning::Value(CType::signed(ty)),
            (_, types) => {
                let members =
                    types.iter().enumerate().map(|(at, &ty)| CType::signed(ty).declare(&format!("r{at};")));
                let name = types.iter().map(Type::to_string).collect::<Vec<_>>().join("_");
                Returning::Several(support.record(&name, "", &members.collect::<Vec<_>>().join(" ")))
            }
        };
        // C wants a named parameter ahead of the others. Naming one changes nothing for the caller.
        let first = params.iter().position(|passing| *passing != Passing::Absent);
        let named = signature.variadic.zip(first).map(|(named, first)| (named as usize).max(first + 1));
        Prototype { params, result, named }
    }

    /// The parameters that a declaration lists.
    pub fn declared(&self) -> &[Passing] {
        &self.params[..self.named.unwrap_or(self.params.len())]
    }

    /// `declarator` is a function's name, or `(*)` for the type of a pointer. `param` declares each parameter.
    pub fn spell_with(&self, declarator: &str, mut param: impl FnMut(usize, String) -> String) -> String {
        let types = self.declared().iter().enumerate().filter_map(|(at, passing)| match passing {
            Passing::Value(ty) => Some(param(at, argument_type(*ty))),
            Passing::Record(stand) => Some(param(at, stand.ty.clone())),
            Passing::Absent => None,
        });
        let params = list(types.chain(self.named.map(|_| "...".to_owned())));
        let result = match &self.result {
            Returning::Nothing => "void".to_owned(),
            Returning::Value(ty) => argument_type(*ty),
            Returning::Several(ty) | Returning::Record(Stand { ty, .. }) => ty.clone(),
        };
        format!("{}({})", declare(&result, declarator), if params.is_empty() { "void" } else { &params })
    }

    pub fn spell(&self, declarator: &str) -> String {
        self.spell_with(declarator, |_, ty| ty)
    }

    /// Whether a call with the other prototype may be made through this one, whatever its pointers point to.
    pub fn serves(&self, call: &Prototype) -> bool {
        let matches = |(own, passed): (&Passing, &Passing)| match (own, passed) {
            (Passing::Value(own), Passing::Value(passed)) => own.ty() == passed.ty(),
            _ => own == passed,
        };
        let counts_fit = match self.named {
            Some(named) => named <= call.params.len() && call.named.is_some(),
            None => self.params.len() == call.params.len(),
        };
        counts_fit && self.result == call.result && self.declared().iter().zip(&call.params).all(matches)
    }
}

pub fn declare(ty: &str, name: &str) -> String {
    if ty.ends_with('*') { format!("{ty}{name}") } else { format!("{ty} {name}") }
}

/// The widest scalars must keep their alignment on the stack.
pub fn argument_type(ty: CType) -> String {
    if ty.ty().size() > 8 { ty.native() } else { ty.to_string() }
}

/// For `va_arg`, where only the run decides between registers and the stack.
pub fn variadic_record(support: &Support, layout: &std::sync::Arc<Layout>) -> Option<Stand> {
    let signature = Signature { params: vec![Param::Record(layout.clone())], ..Signature::default() };
    match Prototype::of(support, &signature).params.pop() {
        Some(Passing::Record(stand)) => Some(stand),
        _ => None,
    }
}

fn in_registers(support: &Support, layout: &Layout, pieces: &Pieces) -> Option<Stand> {
    let offset = pieces.first()?.offset;
    let words: Vec<&str> =
        pieces.iter().map(|piece| if piece.ty.is_float() { "double" } else { "long" }).collect();
    let members: Vec<String> =
        words.iter().enumerate().map(|(at, word)| format!("{word} word{at};")).collect();
    let align = layout.align.max(8);
    let ty = support.record(&format!("{}_{align}", words.join("_")), &aligned(align), &members.join(" "));
    Some(Stand { ty, offset, bytes: (layout.size - offset).min(8 * words.len() as u64) })
}

fn in_memory(support: &Support, layout: &Layout) -> Option<Stand> {
    let (size, align) = (layout.size, layout.align);
    // A member that is not aligned keeps even a small struct out of registers.
    let members = match size {
        0 => return None,
        1..=16 => {
            format!("char first; short odd __attribute__((__packed__)); char rest[{}];", size.max(3) - 3)
        }
        _ => format!("char bytes[{size}];"),
    };
    let ty = support.record(&format!("bytes{size}_{align}"), &aligned(align), &members);
    Some(Stand { ty, offset: 0, bytes: size })
}

fn aligned(align: u32) -> String {
    format!(" __attribute__((__aligned__({align})))")
}
