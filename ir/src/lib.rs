//! ASIF, the intermediate form: typed three-address code over SSA values, in nested regions.
//!
//! A [`Module`] holds symbols, data and functions. A [`Function`] owns arenas of values, instructions and
//! regions; only what its body reaches is live. [`Op`] gives the meaning of each instruction.
//!
//! Scope is lexical: an instruction may use the parameters of the regions around it, and the results of
//! earlier instructions of those regions. Constants and symbol addresses are in scope everywhere.

mod builder;
mod copy;
mod eval;
mod function;
mod ids;
mod interpret;
mod link;
mod module;
mod op;
mod text;
mod types;
mod verify;
mod walk;

pub use builder::Builder;
pub use copy::{Copier, Substitution};
pub use eval::fold;
pub use function::{Def, Exit, Function, Inlining, Inst, Observed, Region, Target, Values};
pub use ids::{FileId, InstId, LoopId, RegionId, Span, SymbolId, Value};
pub use interpret::{Fault, Outcome, PieceOrder, RunOptions, interpret};
pub use link::{LinkError, link};
pub use module::{Data, Linkage, Module, Purity, Relocation, SourceLoop, Symbol, SymbolKind, Visibility};
pub use op::{
    AtomicOp, BinOp, Case, Cast, Cmp, Hints, Iterations, LoopTag, MAX_TILE_ROWS, Op, Order, UnOp, Wrap,
};
pub use text::{ParseError, Text, parse};
pub use types::{Layout, Param, Scalar, Shape, Signature, Type};
pub use verify::{VerifyError, verify};

/// Text that is shared between copies of an instruction.
pub type Name = std::sync::Arc<str>;
