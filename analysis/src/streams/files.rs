//! How calls of the C library use files. The table of the library's functions says which does what.

use asterix_ir::Value;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Channel {
    Input(Stream),
    Output(Stream),
    Random,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Stream {
    Standard(&'static str),
    /// A `FILE` pointer or a descriptor, at this position.
    Argument(usize),
}

/// A call that moves at most `count` items between a buffer and a file, and gives how many it moved.
pub(crate) struct Transfer {
    pub buffer: Value,
    /// Of an item, if that is not a byte.
    pub size: Option<Value>,
    pub count: Value,
    pub is_input: bool,
}
