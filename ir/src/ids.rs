//! Typed indices into the arenas of a module or function, and source positions.

use cranelift_entity::entity_impl;

macro_rules! id {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
    };
}

id!(
    /// An SSA value of one function.
    Value, "v"
);
id!(
    /// An instruction of one function.
    InstId, "inst"
);
id!(
    /// A region of one function.
    RegionId, "region"
);
id!(
    /// A function or object of the module, defined or not.
    SymbolId, "symbol"
);
id!(
    /// A source file of the module.
    FileId, "file"
);
id!(
    /// A loop as the user wrote it. All its copies share the id.
    LoopId, "loop"
);

/// A position in the user's source. Lines and columns count from 1; line 0 means that there is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub file: FileId,
    pub line: u32,
    pub column: u32,
}

impl Span {
    pub const NONE: Span = Span { file: FileId(0), line: 0, column: 0 };

    pub fn is_known(self) -> bool {
        self.line != 0
    }
}
