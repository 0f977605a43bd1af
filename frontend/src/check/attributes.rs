//! GNU attributes. Each one that changes meaning is honoured or refused; the token pass drops the rest.

use asterix_ir::{Inlining, Name, Purity};
use lang_c::ast::{Attribute, Expression, Extension};
use lang_c::span::Node;

use super::Checker;
use crate::error::{Checked, Fault, invalid, unsupported};
use crate::source::{At, changes_meaning};
use crate::tree::Traits;
use crate::types::{Float, Int, Kind, Type};

const HONOURED: &[&str] = &[
    "alias",
    "aligned",
    "always_inline",
    "cleanup",
    "common",
    "const",
    "constructor",
    "destructor",
    "externally_visible",
    "gnu_inline",
    "mode",
    "nocommon",
    "noinline",
    "noipa",
    "noreturn",
    "optimize",
    "packed",
    "pure",
    "retain",
    "returns_twice",
    "section",
    "transparent_union",
    "used",
    "vector_size",
    "visibility",
    "weak",
];
const REFUSED: &[&str] = &[
    "copy",
    "ifunc",
    "force_align_arg_pointer",
    "interrupt",
    "ms_abi",
    "ms_struct",
    "naked",
    "no_caller_saved_registers",
    "scalar_storage_order",
    "symver",
    "weakref",
];

const DEFAULT_PRIORITY: u16 = u16::MAX;
const MAX_ALIGNMENT: i128 = 1 << 28;

pub fn is_meaningful_attribute(name: &str) -> bool {
    HONOURED.contains(&name) || REFUSED.contains(&name)
}

#[derive(Clone, Default)]
pub struct Attributes<'a> {
    pub traits: Traits,
    pub packed: bool,
    pub transparent: bool,
    pub asm_name: Option<Name>,
    pub alias: Option<Name>,
    pub cleanup: Option<&'a Node<Expression>>,
    /// Matters only if what was declared is needed.
    pub refusal: Option<Fault>,
    mode: Option<(&'a str, At)>,
    vector_size: Option<u64>,
}

impl<'a> Checker<'a> {
    pub(super) fn attributes(
        &mut self,
        list: &'a [Node<Extension>],
        into: &mut Attributes<'a>,
    ) -> Checked<()> {
        for extension in list {
            match &extension.node {
                Extension::Attribute(attribute) => self.attribute(attribute, into)?,
                Extension::AsmLabel(name) => into.asm_name = Some(self.text(At::of(name))?),
                Extension::AvailabilityAttribute(_) => {}
            }
        }
        Ok(())
    }

    fn attribute(&mut self, attribute: &'a Attribute, into: &mut Attributes<'a>) -> Checked<()> {
        let (name, at) = (attribute.name.node.trim_matches('_'), At::of(&attribute.name));
        let traits = &mut into.traits;
        match (name, &attribute.arguments[..]) {
            ("alias", [target]) => into.alias = Some(self.text_argument(target)?),
            ("aligned", []) => traits.aligned = traits.aligned.max(Some(16)),
            ("aligned", [alignment]) => traits.aligned = traits.aligned.max(self.alignment(alignment)?),
            ("always_inline", []) => traits.inlining = Inlining::Always,
            ("cleanup", [function]) => into.cleanup = Some(function),
            ("common" | "nocommon", []) => traits.common = Some(name == "common"),
            ("const", []) => traits.purity = Purity::Const,
            ("constructor", priority) => traits.constructor = Some(self.priority(priority)?),
            ("destructor", priority) => traits.destructor = Some(self.priority(priority)?),
            ("gnu_inline", []) => traits.gnu_inline = true,
            ("mode", [Node { node: Expression::Identifier(mode), .. }]) => {
                into.mode = Some((mode.node.name.trim_matches('_'), at));
            }
            ("noinline" | "noipa", []) => traits.inlining = Inlining::Never,
            ("noreturn", []) => traits.noreturn = true,
            ("optimize", flags) => {
                if flags
                    .iter()
                    .any(|flag| self.text_argument(flag).is_ok_and(|flag| changes_meaning(flag.as_bytes())))
                {
                    into.refusal = Some(Fault::unsupported(
                        at,
                        "an `optimize` attribute that changes the meaning of arithmetic",
                    ));
                }
            }
            ("packed", []) => into.packed = true,
            ("pure", []) => traits.purity = Purity::Pure,
            ("returns_twice", []) => traits.returns_twice = true,
            ("section", [section]) => traits.section = Some(self.text_argument(section)?),
            ("transparent_union", []) => into.transparent = true,
            ("used" | "retain" | "externally_visible", []) => traits.used = true,
            ("vector_size", [size]) => into.vector_size = self.alignment(size)?.map(u64::from),
            ("visibility", [kind]) => {
                traits.hidden = Some(matches!(&*self.text_argument(kind)?, "hidden" | "internal"))
            }
            ("weak", []) => traits.weak = true,
            _ if REFUSED.contains(&name) => {
                into.refusal = Some(Fault::unsupported(at, format!("the `{name}` attribute")))
            }
            _ => return invalid(at, format!("wrong arguments for the `{name}` attribute")),
        }
        Ok(())
    }

    fn alignment(&mut self, argument: &'a Node<Expression>) -> Checked<Option<u32>> {
        match self.integer_constant(argument)? {
            0 => Ok(None),
            bytes @ 1..=MAX_ALIGNMENT if bytes.count_ones() == 1 => Ok(Some(bytes as u32)),
            _ => invalid(At::of(argument), "an alignment must be a power of two, up to 2^28"),
        }
    }

    fn priority(&mut self, arguments: &'a [Node<Expression>]) -> Checked<u16> {
        let Some(argument) = arguments.first() else { return Ok(DEFAULT_PRIORITY) };
        let priority = self.integer_constant(argument)?;
        priority.try_into().or_else(|_| invalid(At::of(argument), "a priority must lie between 0 and 65535"))
    }

    fn text_argument(&self, argument: &Node<Expression>) -> Checked<Name> {
        match &argument.node {
            Expression::StringLiteral(literal) => self.text(At::of(literal)),
            _ => invalid(At::of(argument), "this argument must be a string"),
        }
    }
}

impl Attributes<'_> {
    /// A member or parameter with a refused attribute, such as a calling convention, can be declared but not used.
    pub fn without_refused_values(&self, ty: Type) -> Type {
        if self.refusal.is_none() {
            return ty;
        }
        let (size, align) = ty.size().map_or((8, 8), |size| (size, ty.align()));
        Kind::Unsupported { what: "an attribute of this member or parameter", size, align }.into()
    }

    /// Applies `mode` and `vector_size`.
    pub fn adjust(&self, ty: Type) -> Checked<Type> {
        if let Some(size) = self.vector_size.filter(|_| ty.is_real()) {
            return Ok(Kind::Unsupported { what: "vector types", size, align: size as u32 }.into());
        }
        if self.vector_size.is_some() {
            return Ok(Kind::Unsupported {
                what: "vector types",
                size: ty.size().unwrap_or(0),
                align: ty.align(),
            }
            .into());
        }
        let Some((mode, at)) = self.mode else { return Ok(ty) };
        let int = |bytes| Int::of_size(bytes, ty.is_signed()).filter(|_| ty.is_int()).map(Kind::Int);
        let kind = match mode {
            "QI" | "byte" => int(1),
            "HI" => int(2),
            "SI" => int(4),
            "DI" | "word" | "pointer" | "unwind_word" => int(8),
            "TI" => int(16),
            "SF" => Some(Kind::Float(Float::Single)),
            "DF" => Some(Kind::Float(Float::Double)),
            "XF" => Some(Kind::Float(Float::Extended)),
            "SC" => Some(Kind::Complex(Float::Single)),
            "DC" => Some(Kind::Complex(Float::Double)),
            "XC" => Some(Kind::Complex(Float::Extended)),
            "TF" => Some(Kind::Unsupported { what: "`_Float128`", size: 16, align: 16 }),
            "TC" => Some(Kind::Unsupported { what: "`_Float128`", size: 32, align: 16 }),
            _ => None,
        };
        kind.map_or_else(
            || unsupported(at, format!("the mode `{mode}` here")),
            |kind| Ok(Type { kind, ..ty }),
        )
    }
}

impl Traits {
    /// Adds what a later declaration says.
    pub(super) fn merge(&mut self, later: &Traits) {
        self.aligned = self.aligned.max(later.aligned);
        self.weak |= later.weak;
        self.used |= later.used;
        self.hidden = later.hidden.or(self.hidden);
        self.common = later.common.or(self.common);
        self.section = later.section.clone().or(self.section.take());
        self.noreturn |= later.noreturn;
        self.returns_twice |= later.returns_twice;
        self.gnu_inline |= later.gnu_inline;
        self.constructor = later.constructor.or(self.constructor);
        self.destructor = later.destructor.or(self.destructor);
        if later.inlining != Inlining::Auto {
            self.inlining = later.inlining;
        }
        if later.purity != Purity::Unknown {
            self.purity = later.purity;
        }
    }
}
