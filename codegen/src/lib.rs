//! The back ends (Pigeon): ASIF to an ELF object for x86-64 through Cranelift, or to C, which is all in `c`.
//!
//! `lower` walks a function and decides its control flow. `emit` and `vector` choose the instructions for
//! each operation, and `abi` knows the calling convention. `layout` rotates and aligns the finished loops.
//! `elf` gathers code and data into an object, which needs only libc, libm and libgcc. `dwarf` describes
//! the code to unwinders and debuggers, and `listing` to people.
//!
//! Cranelift's own optimizer is off: it would undo the order that `transform` chose, and it knows nothing of
//! `volatile`, `setjmp` or `<fenv.h>`. Cranelift selects instructions and allocates registers.

mod abi;
mod c;
mod compile;
mod dwarf;
mod elf;
mod emit;
mod layout;
mod listing;
mod lower;
mod symbols;
mod target;
mod vector;

use asterix_ir::{Linkage, Module, Name, SymbolId};
use rayon::prelude::*;

pub use c::{Dialect, emit_c};
pub use listing::disassemble;

/// Lowering recurses as deeply as the source nests. Only the pages that it touches are ever mapped.
const STACK_BYTES: usize = 256 << 20;

/// Compiles every definition of a verified module. The object is position-independent, fit for a program or
/// a shared library, and its bytes do not depend on the number of threads.
pub fn emit_object(module: &Module, options: &Options) -> Result<Vec<u8>, Error> {
    let isa = target::isa(options)?;
    let emitted: Vec<_> = module
        .functions
        .iter()
        .filter(|(id, _)| module.symbols[**id].linkage != Linkage::InlineOnly)
        .collect();
    let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build()?;
    let compile = |&(&id, func)| match compile::function(module, func, &*isa) {
        Ok(code) => Ok((id, code)),
        Err(cause) => Err(Error::function(module, id, cause)),
    };
    // Collected in two steps, so that the error is that of the first function rather than the fastest.
    let functions: Vec<_> = pool.install(|| emitted.par_iter().map(compile).collect());
    let functions = functions.into_iter().collect::<Result<Vec<_>, _>>()?;
    elf::write(module, &functions, &*isa, options.debug_info)
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub cpu: Cpu,
    /// Runs Cranelift's verifier on each function.
    pub verify: bool,
    /// Adds DWARF line tables and the names of functions.
    pub debug_info: bool,
}

/// The instructions that the code may use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cpu {
    #[default]
    Host,
    /// x86-64-v2: up to SSE4.2.
    Portable,
    /// x86-64-v3: up to AVX2 and BMI2.
    V3,
}

impl Cpu {
    /// Whether `fma` is an instruction, rather than a call of the maths library.
    pub fn has_fma(self) -> bool {
        target::isa(&Options { cpu: self, ..Options::default() }).is_ok_and(|isa| isa.has_native_fma())
    }

    /// Whether it has AVX2 and FMA, as [`Dialect::Host`] needs to be wide.
    pub fn has_wide_vectors(self) -> bool {
        let has_avx2 = self == Cpu::V3 || self == Cpu::Host && std::arch::is_x86_feature_detected!("avx2");
        has_avx2 && self.has_fma()
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{place}: cannot generate code for `{name}`: {cause}")]
    Function { place: String, name: Name, cause: FunctionError },
    #[error("cannot generate code for this machine: {0}")]
    Target(String),
    #[error("`{0}` is an alias of something that is not defined in the same file")]
    DanglingAlias(Name),
    #[error("cannot write the object: {0}")]
    Object(#[from] object::write::Error),
    #[error("cannot describe the code for debuggers: {0}")]
    Dwarf(#[from] gimli::write::Error),
    #[error("cannot start the code generator: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
}

impl Error {
    fn function(module: &Module, id: SymbolId, cause: FunctionError) -> Error {
        let (place, name) =
            (module.locate(module.functions[&id].span), module.symbols[id].source_name().into());
        Error::Function { place, name, cause }
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum FunctionError {
    #[error("a prune was not outlined")]
    Prune,
    #[error("a vector is passed to or from a function")]
    VectorInSignature,
    #[error("its local variables take more than 1 GiB of stack")]
    FrameTooLarge,
    #[error("{0}")]
    Cranelift(String),
}
