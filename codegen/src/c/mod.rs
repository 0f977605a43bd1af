//! ASIF as one file of GNU C, for gcc or clang.
//!
//! `symbols` and `data` declare what the module has, and `body` writes each function, with `scalar` and `vector` for the
//! operations. `support` gathers the helpers that those turn out to need. The file includes no header, and assumes
//! nothing that ASIF does not: memory has no types, and arithmetic wraps.

mod body;
mod data;
mod elements;
mod expr;
mod literal;
mod names;
mod scalar;
mod signature;
mod support;
mod symbols;
mod text;
mod types;
mod vector;

use std::collections::BTreeMap;

use asterix_ir::{Module, Op, Span};

use self::support::Support;
use self::symbols::{Elements, Symbols};
use crate::{Error, STACK_BYTES};

const PROLOGUE: &str = include_str!("prologue.h");
/// clang knows the library's functions under any name, and would fold calls such as `pow(x, 0.5)`.
const NO_BUILTINS: &str = "#pragma clang attribute push(__attribute__((no_builtin)), apply_to = function)";

/// Whom the C is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    /// The host compiler, after outlining. The code needs SSE4.2, or AVX2 if it `is_wide`, and our runtime.
    Host { is_wide: bool },
    /// A reader and any compiler. Prunes must be plain, and become loops of OpenMP.
    OpenMp,
}

/// What the writers of all functions share.
struct File<'m> {
    module: &'m Module,
    dialect: Dialect,
    /// It has fused operations of its own.
    fuses: bool,
    elements: Elements,
    symbols: Symbols,
    support: Support,
    comments: &'m BTreeMap<Span, String>,
}

/// Writes a verified module. A comment goes ahead of each loop or function with its span; one without a span opens
/// the file.
pub fn emit_c(module: &Module, dialect: Dialect, comments: &BTreeMap<Span, String>) -> Result<String, Error> {
    if let Some(alias) = module
        .symbols
        .values()
        .find(|symbol| symbol.alias_of.is_some_and(|target| !module.is_defined(target)))
    {
        return Err(Error::DanglingAlias(alias.name.clone()));
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).stack_size(STACK_BYTES).build()?;
    pool.install(|| write(module, dialect, comments))
}

fn write(module: &Module, dialect: Dialect, comments: &BTreeMap<Span, String>) -> Result<String, Error> {
    let bodies = || module.functions.keys().filter_map(|&id| Some((id, symbols::body(module, id)?)));
    let (elements, support) =
        (bodies().map(|(id, func)| (id, elements::elements(func))).collect(), Support::default());
    let symbols = Symbols::of(module, &elements, &support, dialect);
    let fuses =
        bodies().any(|(_, func)| func.insts_in(func.body).iter().any(|&inst| func[inst].op == Op::Fma));
    let file = File { module, dialect, fuses, elements, symbols, support, comments };
    let mut functions = String::new();
    for (id, func) in bodies() {
        functions.push('\n');
        functions += &body::function(&file, id, func).map_err(|cause| Error::function(module, id, cause))?;
    }
    let declarations = file.symbols.globals.keys().filter_map(|&id| file.symbols.declaration(module, id));
    let declarations: String = declarations.map(|declaration| declaration + "\n").collect();
    let mut text = String::from("/* Written by Asterix. Build it with: cc -O2 -fopenmp FILE -lm */\n");
    text.extend(comments.get(&Span::NONE).map(|words| comment(words) + "\n"));
    let prologue = PROLOGUE.replace("@FUSION@", against_fusion(fuses));
    Ok([
        text,
        prologue,
        file.support.text(),
        declarations,
        data::definitions(module, &file.symbols),
        format!("#ifdef __clang__\n{NO_BUILTINS}\n#endif\n{functions}\n#ifdef __clang__\n#pragma clang attribute pop\n#endif\n"),
    ]
    .join("\n"))
}

/// gcc 12 fuses the products of complex numbers in its vectors, whatever `-ffp-contract` says. AVX-512 has such
/// instructions of its own.
fn against_fusion(needs_fma: bool) -> &'static str {
    if needs_fma {
        "#pragma GCC optimize(\"no-tree-vectorize\", \"no-tree-loop-vectorize\", \"no-tree-slp-vectorize\")"
    } else {
        "#ifdef __x86_64__\n#pragma GCC target(\"no-fma\", \"no-fma4\", \"no-avx512f\")\n#endif"
    }
}

fn comment(words: &str) -> String {
    format!("/* asterix: {} */", words.replace("*/", "* /"))
}
