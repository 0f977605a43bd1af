//! Objects with static storage.

use asterix_ir::{Data, Linkage, Module, Scalar, Symbol, SymbolId, SymbolKind, Type};

use super::expr::{Expr, Level, list};
use super::literal;
use super::symbols::{Kind, Symbols, attribute_list, attributes, label};
use super::types::{CType, in_memory, size_of};

const ITEMS_PER_LINE: usize = 12;
const BYTES_PER_LINE: usize = 96;

/// How an object is declared.
#[derive(Clone, Copy)]
pub struct Form {
    /// `None` for a struct of bytes and addresses.
    pub element: Option<Scalar>,
    /// `None` for a single element, or a struct.
    pub count: Option<Length>,
    is_const: bool,
}

#[derive(Clone, Copy)]
pub enum Length {
    Known(u64),
    Unknown,
}

impl Form {
    /// `is_single` says that only one element, at its start, is ever accessed.
    pub fn of(data: Option<&Data>, element: Option<Scalar>, is_single: bool) -> Form {
        let Some(data) = data else {
            let count = (!is_single || element.is_none()).then_some(Length::Unknown);
            return Form { element: element.or(Some(Scalar::I8)), count, is_const: false };
        };
        let is_table = data.size.is_multiple_of(8)
            && data.relocations.iter().all(|field| field.offset.is_multiple_of(8));
        let element = match element {
            _ if !data.relocations.is_empty() => is_table.then_some(Scalar::Ptr),
            // Not every pattern of bits has a spelling as a `long double`.
            Some(Scalar::F80) if !data.bytes.is_empty() => Some(Scalar::I8),
            Some(element) if data.size.is_multiple_of(size_of(element)) => Some(element),
            _ => Some(Scalar::I8),
        };
        let count = element.map(|element| data.size / size_of(element)).filter(|&count| count != 1);
        Form { element, count: count.map(Length::Known), is_const: data.read_only }
    }

    pub fn pointer(&self) -> CType {
        if self.is_const || self.element.is_none() { CType::Address } else { CType::Pointer(self.element) }
    }

    pub fn declare(&self, symbol: &Symbol, name: &str) -> String {
        let storage = if symbol.kind == SymbolKind::ThreadLocal { "__thread " } else { "" };
        let ty = self.element.map_or(format!("struct {name}"), |element| in_memory(CType::element(element)));
        let length = match self.count {
            Some(Length::Known(count)) => format!("[{count}]"),
            Some(Length::Unknown) => "[]".to_owned(),
            None => String::new(),
        };
        format!("{storage}{}{ty} {name}{length}", if self.is_const { "const " } else { "" })
    }
}

/// The definitions of all objects, and the tables of functions that run before and after `main`.
pub fn definitions(module: &Module, symbols: &Symbols) -> String {
    let (mut ahead, mut text) = (String::new(), String::new());
    let pointed_at: std::collections::BTreeSet<SymbolId> =
        module.data.values().flat_map(|data| &data.relocations).map(|field| field.symbol).collect();
    for (id, data) in &module.data {
        let (symbol, global) = (&module.symbols[*id], &symbols.globals[id]);
        let Kind::Data(form) = &global.kind else { continue };
        let (storage, declarator) = (storage(symbol), form.declare(symbol, &global.name));
        let mut own = attributes(symbol);
        own.push(format!("__aligned__({})", data.align));
        let head = format!("{declarator}{}{}", label(symbol, &global.name), attribute_list(&own));
        let initial = match form.element {
            Some(element) => elements(data, element, form.count.is_some(), symbols),
            None => {
                let (members, initial) = fields(data, symbols);
                ahead += &format!("struct {} {{ {members} }} __attribute__((__packed__));\n", global.name);
                initial
            }
        };
        if pointed_at.contains(id) {
            ahead += &format!("{}{head};\n", if storage.is_empty() { "extern " } else { storage });
        }
        text += &format!("{storage}{head}{initial};\n");
    }
    for (section, hooks) in [("init", &module.constructors), ("fini", &module.destructors)] {
        let priorities: std::collections::BTreeSet<u16> =
            hooks.iter().map(|&(priority, _)| priority).collect();
        for priority in priorities {
            let functions = hooks
                .iter()
                .filter(|hook| hook.0 == priority)
                .map(|hook| symbols.address(hook.1).to(CType::VOID_POINTER));
            // The linker sorts by the suffix, and puts sections without one last.
            let suffix = if priority == u16::MAX { String::new() } else { format!(".{priority:05}") };
            let own = format!("__used__, __aligned__(8), __section__(\".{section}_array{suffix}\")");
            text += &format!(
                "static void *ax_{section}_{priority}[] __attribute__(({own})) = {{{}}};\n",
                list(functions)
            );
        }
    }
    ahead + &text
}

fn storage(symbol: &Symbol) -> &'static str {
    if symbol.linkage == Linkage::Internal { "static " } else { "" }
}

fn address(symbols: &Symbols, field: &asterix_ir::Relocation) -> Expr {
    let start = symbols.address(field.symbol);
    if field.addend == 0 {
        return start.assigned(CType::VOID_POINTER);
    }
    let bytes = start.to(CType::BYTE_POINTER);
    bytes.infix("+", Level::Sum, &Expr::int(field.addend, CType::I64).bare(), CType::BYTE_POINTER)
}

/// What follows the declarator of an array or a scalar.
fn elements(data: &Data, element: Scalar, is_array: bool, symbols: &Symbols) -> String {
    let bytes = &data.bytes[..data.bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)];
    if element == Scalar::I8 && is_array && !bytes.is_empty() {
        return format!(" = {}", string(bytes));
    }
    let (ty, size) = (CType::element(element), size_of(element) as usize);
    let number = |chunk: &[u8]| chunk.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
    let mut items: Vec<Expr> =
        bytes.chunks(size).map(|chunk| Expr::constant(number(chunk), ty).bare()).collect();
    for field in &data.relocations {
        let at = field.offset as usize / size;
        items.resize(items.len().max(at + 1), Expr::constant(0, CType::signed(Type::PTR)));
        items[at] = address(symbols, field);
    }
    match items.len() {
        0 => String::new(),
        _ if !is_array => format!(" = {}", items[0]),
        1..=ITEMS_PER_LINE => format!(" = {{{}}}", list(items)),
        _ => format!(
            " = {{\n    {}\n}}",
            items.chunks(ITEMS_PER_LINE).map(list).collect::<Vec<_>>().join(",\n    ")
        ),
    }
}

/// The members of a struct whose addresses are not all aligned, and what follows its declarator.
fn fields(data: &Data, symbols: &Symbols) -> (String, String) {
    let mut sorted: Vec<_> = data.relocations.iter().collect();
    sorted.sort_by_key(|field| field.offset);
    let (mut members, mut items, mut start) = (Vec::new(), Vec::new(), 0);
    for field in sorted.into_iter().map(Some).chain([None]) {
        let end = field.map_or(data.size, |field| field.offset);
        if start < end {
            let [from, to] = [start, end].map(|at| data.bytes.len().min(at as usize));
            members.push(format!("u8 at{start}[{}];", end - start));
            items.push(string(&data.bytes[from..to]));
        }
        members.extend(field.map(|_| format!("ptr at{end};")));
        items.extend(field.map(|field| address(symbols, field).to_string()));
        start = end + 8;
    }
    (members.join(" "), format!(" = {{{}}}", list(items)))
}

fn string(bytes: &[u8]) -> String {
    match bytes {
        [] => literal::string(bytes),
        _ => bytes.chunks(BYTES_PER_LINE).map(literal::string).collect::<Vec<_>>().join("\n    "),
    }
}
