//! What the entries of the runtime do, as the passes before outlining call them.

use super::library::Returns::{Blank, Fresh, Number, Same};
use super::library::{Entry, plain};

pub(super) const TABLE: &[(&str, Entry)] = &[
    // Restructured nests. Loops beside each call have the accesses that a row pointer hides.
    ("__asterix_tile_size", plain(".....", Number)),
    // It leaves `errno` alone, but has to count as an effect, so that it stays beside its return.
    ("__asterix_borrow", plain(".", Blank(0)).errno()),
    ("__asterix_return", plain("f", Number)),
    ("__asterix_apart", plain("w.", Number)),
    ("__asterix_product", plain("wwrr", Number)),
    ("__asterix_prefer_huge __asterix_place_pages", plain("..", Number).errno()),
    // Histograms.
    ("__asterix_copies", plain("....", Number)),
    // Tasks. It reads links that the recursion around it only reads too.
    ("__asterix_is_tree", plain(".r....", Number).errno()),
    // Speculation. Each call updates the round or a window, which keeps them in order.
    ("__asterix_worth", plain("..", Number).errno()),
    ("__asterix_round __asterix_enter __asterix_leave __asterix_kept", plain("u....", Number).errno()),
    ("__asterix_records __asterix_window __asterix_marks", plain("u..", Blank(3)).errno()),
    ("__asterix_copy", plain("ur", Fresh).errno()),
    ("__asterix_covers", plain("ur..", Number).errno()),
    ("__asterix_text", plain("r..", Number).errno()),
    ("__asterix_seal", plain("urr", Number).errno()),
    ("__asterix_commit", plain("u..w", Number).errno()),
    // Ranks. Serial code may touch data only after it has said that it needs it. A peek serves only touches.
    ("__asterix_alone", plain("", Number)),
    ("__asterix_at", plain(".", Same).errno()),
    ("__asterix_launch __asterix_allocated __asterix_released", plain("....", Number).errno()),
    ("__asterix_need __asterix_need_all __asterix_offer", plain("......", Number).errno().fence()),
    ("__asterix_touch __asterix_peek", plain("........", Number).errno().fence()),
    ("__asterix_spread_product", plain("wwrr...", Number).errno().fence()),
];
