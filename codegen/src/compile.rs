//! One function, from ASIF to bytes and the fields in them that the linker fills.

use std::ops::Range;

use asterix_ir::{Function, Module};
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{self as clif, ExternalName, LibCall};
use cranelift_codegen::isa::TargetIsa;
use cranelift_codegen::{Context, FinalizedMachReloc, FinalizedRelocTarget};

use crate::emit::Emitter;
use crate::symbols::{Named, Reference};
use crate::{FunctionError, layout, lower};

pub struct Code {
    pub bytes: Vec<u8>,
    /// In the order of their offsets.
    pub fixups: Vec<Fixup>,
}

impl Code {
    pub fn fixups_in(&self, bytes: &Range<usize>) -> &[Fixup] {
        let before = |offset| self.fixups.partition_point(|fixup| fixup.offset < offset);
        &self.fixups[before(bytes.start)..before(bytes.end)]
    }
}

/// The four bytes at `offset` become the distance from there to `target`, plus `addend`.
pub struct Fixup {
    pub offset: usize,
    pub target: Reference,
    pub addend: i64,
}

pub fn function(module: &Module, func: &Function, isa: &dyn TargetIsa) -> Result<Code, FunctionError> {
    build(isa, |emit| lower::function(module, func, emit))
}

/// The body of [`Named::SetErrno`].
pub fn errno_setter(code: i32, isa: &dyn TargetIsa) -> Result<Code, FunctionError> {
    build(isa, |emit| {
        emit.define_errno_setter(code);
        Ok(())
    })
}

fn build(
    isa: &dyn TargetIsa,
    fill: impl FnOnce(&mut Emitter) -> Result<(), FunctionError>,
) -> Result<Code, FunctionError> {
    let mut context = Context::new();
    let mut emit = Emitter::new(&mut context.func);
    fill(&mut emit)?;
    let references = emit.finish()?;
    let compiled = context
        .compile(isa, &mut ControlPlane::default())
        .map_err(|error| FunctionError::Cranelift(format!("{:?}", error.inner)))?;
    let (bytes, relocs) = (compiled.code_buffer().to_vec(), compiled.buffer.relocs().to_vec());
    let marked = compiled.buffer.get_srclocs_sorted().iter().filter(|range| !range.loc.is_default());
    let table_ends: Vec<usize> = marked.map(|range| range.end as usize).collect();
    let fixups = relocs.iter().map(|reloc| fixup(reloc, &context.func, &references));
    let mut fixups = fixups.collect::<Result<Vec<_>, _>>()?;
    fixups.sort_by_key(|fixup| fixup.offset);
    layout::arrange(&Code { bytes, fixups }, &table_ends)
}

fn fixup(
    reloc: &FinalizedMachReloc,
    func: &clif::Function,
    references: &[Reference],
) -> Result<Fixup, FunctionError> {
    use FinalizedRelocTarget::ExternalName as External;
    let target = match &reloc.target {
        External(ExternalName::User(name)) => {
            references[func.params.user_named_funcs()[*name].index as usize]
        }
        External(ExternalName::LibCall(LibCall::Memcpy)) => Reference::Address(Named::Library("memcpy")),
        External(ExternalName::LibCall(LibCall::ElfTlsGetAddr)) => {
            Reference::Call(Named::Library("__tls_get_addr"))
        }
        other => return Err(FunctionError::Cranelift(format!("unexpected reference to {other:?}"))),
    };
    Ok(Fixup { offset: reloc.offset as usize, target, addend: reloc.addend })
}
