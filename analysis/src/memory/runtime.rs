//! What the entries of the runtime do, as the passes before outlining call them.

use super::library::Returns::{Blank, Number};
use super::library::{Entry, plain};

pub(super) const TABLE: &[(&str, Entry)] = &[
    // Restructured nests. Loops beside each call have the accesses that a row pointer hides.
    ("__asterix_tile_size", plain(".....", Number)),
    // It leaves `errno` alone, but has to count as an effect, so that it stays beside its return.
    ("__asterix_borrow", plain(".", Blank(0)).errno()),
    ("__asterix_return", plain("f", Number)),
    ("__asterix_apart", plain("w.", Number)),
    ("__asterix_product", plain("wwrr", Number)),
];
