//! Rewrites of calls and of the functions that they call.

mod arguments;
mod graph;
mod inline;
mod library;
mod policy;
mod promises;
mod records;
mod tail;

pub use arguments::propagate_arguments;
pub use inline::inline_calls;
pub use library::{library_symbols, lower_library_calls};
pub use policy::Budget;
pub use promises::apply_promises;
pub use records::unpack_records;
pub use tail::{loop_last_calls, loop_tail_calls, owns_memory};
