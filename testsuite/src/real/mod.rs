//! Real programs that nobody here wrote: Lua, SQLite, zlib and bzip2.

mod sources;

pub use sources::Project;
