//! The name, type and declaration that each symbol has in C.

use std::collections::BTreeMap;
use std::sync::Arc;

use asterix_ir::{
    Def, Function, Inlining, Linkage, Module, Op, Order, Scalar, Signature, Symbol, SymbolId, SymbolKind,
    Type, Value, Visibility,
};
use rustc_hash::FxHashMap;

use super::data::Form;
use super::expr::{Expr, Level};
use super::names::Names;
use super::signature::{Passing, Prototype};
use super::support::Support;
use super::types::CType;
use super::{Dialect, literal};

/// What the compiler would know of the library's functions, had they kept their names.
const KNOWN: [(&str, &str); 3] = [
    ("malloc calloc", "__malloc__"),
    ("__errno_location", "__const__"),
    ("setjmp _setjmp sigsetjmp __sigsetjmp savectx vfork getcontext", "__returns_twice__"),
];

/// clang takes these never to fail nor to set `errno`, unless they are declared with other parameters.
const ALLOCATORS: &str = "malloc calloc realloc reallocarray aligned_alloc memalign valloc strdup strndup";
const LARGE_LOCAL: u64 = 1 << 14;

pub struct Global {
    pub name: String,
    pub kind: Kind,
}

pub enum Kind {
    Function(Prototype),
    Data(Form),
    /// A string that is written where it is used.
    Literal,
    /// An entry of the runtime that `support.h` stands in for.
    Supported(Prototype),
}

pub struct Symbols {
    /// Those that the module defines or refers to.
    pub globals: BTreeMap<SymbolId, Global>,
    pub names: Names<'static>,
}

/// What the module does with a symbol.
#[derive(Default)]
struct Usage {
    count: usize,
    /// How many of those uses load or store an `element` at its start.
    direct: usize,
    /// How many pass it to a function that is defined elsewhere.
    passed_out: usize,
    element: Option<Scalar>,
    call: Option<Arc<Signature>>,
}

pub type Elements = BTreeMap<SymbolId, FxHashMap<Value, Scalar>>;

impl Symbols {
    pub fn of(module: &Module, elements: &Elements, support: &Support, dialect: Dialect) -> Symbols {
        let (usages, mut names, mut globals) = (survey(module, elements), Names::default(), BTreeMap::new());
        // The linker's names go first, so that they are the ones to stay as they are.
        for is_internal in [false, true] {
            let linkage = |id: &SymbolId| module.symbols[*id].linkage;
            for (&id, usage) in
                usages.iter().filter(|(id, _)| (linkage(id) == Linkage::Internal) == is_internal)
            {
                let (symbol, mut kind) = (&module.symbols[id], kind(module, id, usage, elements, support));
                let stand_in = symbol.name.strip_prefix("__asterix_").filter(|_| dialect == Dialect::OpenMp);
                let name = match (stand_in.and_then(|entry| support.find(&format!("ax_{entry}"))), &kind) {
                    (Some(name), Kind::Function(prototype)) => {
                        kind = Kind::Supported(prototype.clone());
                        name.to_owned()
                    }
                    (_, Kind::Literal) => literal::string(&module.data[&id].bytes[..text_length(module, id)]),
                    _ => names.fresh(&readable(symbol)),
                };
                globals.insert(id, Global { name, kind });
            }
            names.reserve_library();
        }
        Symbols { globals, names }
    }

    pub fn address(&self, id: SymbolId) -> Expr {
        let Global { name, kind } = &self.globals[&id];
        match kind {
            Kind::Literal => Expr::atom(name, CType::VOID_POINTER),
            Kind::Data(form) if form.count.is_none() => {
                Expr::new(format!("&{name}"), Level::Unary, form.pointer())
            }
            Kind::Data(form) => Expr::atom(name, form.pointer()),
            Kind::Function(_) | Kind::Supported(_) => Expr::atom(name, CType::Address),
        }
    }

    /// Each function of the module or of a library, and each object that is not defined here.
    pub fn declaration(&self, module: &Module, id: SymbolId) -> Option<String> {
        let (symbol, Global { name, kind }) = (&module.symbols[id], &self.globals[&id]);
        let mut own = attributes(symbol);
        let (mut alias, mut label) = (String::new(), label(symbol, name));
        let declarator = match kind {
            Kind::Literal | Kind::Supported(_) => return None,
            Kind::Data(_) if module.data.contains_key(&id) => return None,
            Kind::Data(form) => form.declare(symbol, name),
            Kind::Function(prototype) => {
                match body(module, id) {
                    Some(func) if func.inlining == Inlining::Never || has_large_frame(func) => {
                        own.push("__noinline__".to_owned())
                    }
                    None if symbol.alias_of.is_none() => {
                        // Under its own name, the compiler would fold calls, and ask for the types of its header.
                        alias = format!("#define {name} ax_library_{name}\n");
                        label = format!(" __asm__({})", literal::string(symbol.name.as_bytes()));
                        let known = KNOWN
                            .iter()
                            .filter(|(names, _)| names.split(' ').any(|name| name == &*symbol.name));
                        own.extend(known.map(|(_, attribute)| attribute.to_string()));
                    }
                    _ => {}
                }
                let head = spell(symbol, prototype, name, |_, ty| ty);
                let is_allocator =
                    !alias.is_empty() && ALLOCATORS.split(' ').any(|name| name == &*symbol.name);
                match head.strip_suffix(')') {
                    Some(open)
                        if is_allocator && prototype.named.is_none() && !prototype.params.is_empty() =>
                    {
                        format!("{open}, ...)")
                    }
                    _ => head,
                }
            }
        };
        if let Some(target) = symbol.alias_of {
            let is_internal = module.symbols[target].linkage == Linkage::Internal;
            let target =
                if is_internal { &self.globals[&target].name } else { &*module.symbols[target].name };
            own.push(format!("__alias__({})", literal::string(target.as_bytes())));
            own.push("__unused__".to_owned());
        }
        let storage = if symbol.linkage == Linkage::Internal { "static" } else { "extern" };
        Some(format!("{alias}{storage} {declarator}{label}{};", attribute_list(&own)))
    }
}

/// The body that the C file has to hold.
pub fn body(module: &Module, id: SymbolId) -> Option<&Function> {
    module.functions.get(&id).filter(|_| module.symbols[id].linkage != Linkage::InlineOnly)
}

/// As [`Prototype::spell_with`], with the types that C demands of `main`.
pub fn spell(
    symbol: &Symbol,
    prototype: &Prototype,
    name: &str,
    mut param: impl FnMut(usize, String) -> String,
) -> String {
    if !is_main(symbol) {
        return prototype.spell_with(name, param);
    }
    let head =
        prototype.spell_with(name, |at, _| param(at, if at == 0 { "int" } else { "char **" }.to_owned()));
    head.strip_prefix("i32").map_or(head.clone(), |rest| format!("int{rest}"))
}

/// Such frames must not add up in a caller.
fn has_large_frame(func: &Function) -> bool {
    func.insts_in(func.body)
        .iter()
        .any(|&inst| matches!(func[inst].op, Op::Local { size, .. } if size >= LARGE_LOCAL))
}

fn is_main(symbol: &Symbol) -> bool {
    &*symbol.name == "main" && symbol.linkage != Linkage::Internal
}

/// What gives a symbol its name for the linker, if C's differs.
pub fn label(symbol: &Symbol, name: &str) -> String {
    if symbol.linkage == Linkage::Internal || &*symbol.name == name {
        return String::new();
    }
    format!(" __asm__({})", literal::string(symbol.name.as_bytes()))
}

pub fn attributes(symbol: &Symbol) -> Vec<String> {
    let flags = [
        (symbol.linkage == Linkage::Weak, "__weak__"),
        (symbol.linkage == Linkage::Common, "__common__"),
        (
            symbol.visibility == Visibility::Hidden && symbol.linkage != Linkage::Internal,
            "__visibility__(\"hidden\")",
        ),
        (symbol.used || symbol.section.is_some(), "__used__"),
    ];
    let section =
        symbol.section.iter().map(|name| format!("__section__({})", literal::string(name.as_bytes())));
    flags.iter().filter(|(is_set, _)| *is_set).map(|(_, name)| name.to_string()).chain(section).collect()
}

pub fn attribute_list(attributes: &[String]) -> String {
    if attributes.is_empty() { String::new() } else { format!(" __attribute__(({}))", attributes.join(", ")) }
}

/// Without the numbers that tell internal symbols apart: `f.tasks` and `count.12` give `f_tasks` and `count`.
fn readable(symbol: &Symbol) -> String {
    let mut parts = symbol.name.split('.');
    let first = parts.next().into_iter();
    first.chain(parts.map(|part| part.trim_end_matches(char::is_numeric))).collect::<Vec<_>>().join(".")
}

fn text_length(module: &Module, id: SymbolId) -> usize {
    let data = &module.data[&id];
    data.bytes.len().min(data.size as usize - 1)
}

fn kind(module: &Module, id: SymbolId, usage: &Usage, elements: &Elements, support: &Support) -> Kind {
    let symbol = &module.symbols[id];
    if symbol.kind != SymbolKind::Function {
        // Each use of a literal may be another object, which a function that gets just one cannot tell.
        let is_text = module.data.get(&id).is_some_and(|data| {
            let text = data.bytes.strip_suffix(&[0]).unwrap_or(&data.bytes);
            data.read_only
                && data.relocations.is_empty()
                && !text.contains(&0)
                && text.len() as u64 + 1 == data.size
        });
        if is_text
            && symbol.source_name() == "str"
            && symbol.linkage == Linkage::Internal
            && usage.count == usage.passed_out
        {
            return Kind::Literal;
        }
        return Kind::Data(Form::of(module.data.get(&id), usage.element, usage.count == usage.direct));
    }
    let target = symbol.alias_of.unwrap_or(id);
    let Some(func) = body(module, target) else {
        return Kind::Function(Prototype::of(
            support,
            usage.call.as_deref().unwrap_or(&Signature::default()),
        ));
    };
    let mut prototype = Prototype::of(support, &func.signature);
    for (passing, param) in prototype.params.iter_mut().zip(&func[func.body].params) {
        if let Passing::Value(ty @ CType::Pointer(_)) = passing {
            *ty = if is_main(symbol) {
                CType::Address
            } else {
                CType::Pointer(elements[&target].get(param).copied())
            };
        }
    }
    Kind::Function(prototype)
}

fn survey(module: &Module, elements: &Elements) -> BTreeMap<SymbolId, Usage> {
    let mut usages: BTreeMap<SymbolId, Usage> = BTreeMap::new();
    let defined = module
        .symbols
        .keys()
        .filter(|&id| module.is_defined(id) && module.symbols[id].linkage != Linkage::InlineOnly);
    usages.extend(defined.map(|id| (id, Usage::default())));
    let hooks = module.constructors.iter().chain(&module.destructors).map(|&(_, id)| id);
    let pointed_at =
        module.data.values().flat_map(|data| &data.relocations).map(|relocation| relocation.symbol);
    hooks.chain(pointed_at).for_each(|id| usages.entry(id).or_default().count += 1);
    for (&id, elements) in elements {
        let func = &module.functions[&id];
        let symbol = |value| if let Def::Symbol(id) = func.def(value) { Some(id) } else { None };
        func.walk_uses(func.body, &mut |value| {
            if let Some(usage) = symbol(value).map(|id| usages.entry(id).or_default()) {
                usage.count += 1;
                usage.element = usage.element.or(elements.get(&value).copied());
            }
        });
        func.walk(func.body, &mut |inst| {
            let inst = &func[inst];
            let Some(first) = inst.args.first().and_then(|&arg| symbol(arg)) else { return };
            let usage = usages.entry(first).or_default();
            match &inst.op {
                Op::Load(Order::Plain) | Op::Store(Order::Plain) => {
                    let accessed = inst.results.iter().chain(&inst.args[1..]).map(|&value| func.ty(value));
                    usage.direct += accessed.filter(|&ty| Some(ty) == usage.element.map(Type::of)).count();
                }
                Op::Call(signature) => {
                    usage.call.get_or_insert_with(|| signature.clone());
                    let passed = inst.args[1..].iter().filter_map(|&arg| symbol(arg));
                    passed
                        .filter(|_| !module.is_defined(first))
                        .for_each(|id| usages.entry(id).or_default().passed_out += 1);
                }
                _ => {}
            }
        });
    }
    usages
}
