//! One function, from ASIF to bytes and the fields in them that the linker fills.

use std::ops::Range;

use asterix_ir::{Function, Module, Span};
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{self as clif, ExternalName, LibCall};
use cranelift_codegen::isa::TargetIsa;
use cranelift_codegen::{Context, FinalizedMachReloc, FinalizedRelocTarget};

use crate::dwarf::{self, FrameStep};
use crate::emit::Emitter;
use crate::layout::FrameShape;
use crate::symbols::{Named, Reference};
use crate::{FunctionError, layout, lower};

/// Each list is in the order of its offsets.
#[derive(Default)]
pub struct Code {
    pub bytes: Vec<u8>,
    pub fixups: Vec<Fixup>,
    /// Where the code from each offset on comes from.
    pub spans: Vec<(usize, Span)>,
    /// What the instruction that ends at each offset did to the frame.
    pub frame: Vec<(usize, FrameStep)>,
}

impl Code {
    pub fn fixups_in(&self, bytes: &Range<usize>) -> &[Fixup] {
        let before = |offset| self.fixups.partition_point(|fixup| fixup.offset < offset);
        &self.fixups[before(bytes.start)..before(bytes.end)]
    }

    pub fn span_at(&self, offset: usize) -> Option<Span> {
        let started = self.spans.partition_point(|&(start, _)| start <= offset);
        self.spans[..started].last().map(|&(_, span)| span)
    }
}

/// The four bytes at `offset` become the distance from there to `target`, plus `addend`.
pub struct Fixup {
    pub offset: usize,
    pub target: Reference,
    pub addend: i64,
}

pub fn function(module: &Module, func: &Function, isa: &dyn TargetIsa) -> Result<Code, FunctionError> {
    build(isa, |emit| {
        emit.has_fma = isa.has_native_fma();
        lower::function(module, func, emit)
    })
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
    let (references, spans) = emit.finish()?;
    let compiled = context
        .compile(isa, &mut ControlPlane::default())
        .map_err(|error| FunctionError::Cranelift(format!("{:?}", error.inner)))?;
    let (bytes, relocs) = (compiled.code_buffer().to_vec(), compiled.buffer.relocs().to_vec());
    let frame = dwarf::prologue_steps(&compiled.buffer.unwind_info);
    let slots = compiled.buffer.frame_layout().expect("Cranelift describes each frame");
    let start = slots.stackslots.values().next().map_or(0, |slot| slot.offset as i32);
    let frame_pointer = slots.frame_to_fp_offset as i32;
    let ranges = compiled.buffer.get_srclocs_sorted();
    // No range goes beyond its block, and a jump table is the last thing in one.
    let table_ends: Vec<usize> = ranges.iter().map(|range| range.end as usize).collect();
    let located = ranges
        .iter()
        .filter_map(|range| Some((range.start as usize, *spans.get(range.loc.bits() as usize)?)));
    let spans = located.filter(|(_, span)| span.is_known()).collect();
    // All locals share one slot, so there is no padding to count.
    let shape =
        FrameShape { slots: start, spills: start + context.func.fixed_stack_size() as i32, frame_pointer };
    let fixups = relocs.iter().map(|reloc| fixup(reloc, &context.func, &references));
    let mut fixups = fixups.collect::<Result<Vec<_>, _>>()?;
    fixups.sort_by_key(|fixup| fixup.offset);
    layout::arrange(&Code { bytes, fixups, spans, frame }, &table_ends, shape)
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
