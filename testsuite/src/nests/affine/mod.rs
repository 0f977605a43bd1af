//! Programs around affine nests, for the restructurings: fills in `frame.c`.
//!
//! `writer` spells loops, elements and values, and keeps every subscript in bounds. `general`, `stencil` and
//! `algebra` put them together. All arithmetic on data is in floating point, so none of it is undefined.

mod algebra;
mod general;
mod stencil;
mod writer;

use fastrand::Rng;

use super::Nest;
use writer::{Layout, Writer};

const FRAME: &str = include_str!("frame.c");

/// The frame's `DIM` leaves room for this, and for `OVERHANG`.
const MAX_SIZE: i32 = 26;
/// A row that is so much longer than the largest size holds every subscript.
const OVERHANG: i32 = 5;

const SHAPES: [fn(&mut Writer); 12] = [
    general::nests,
    general::nests,
    general::nests,
    general::scratch,
    stencil::in_place,
    stencil::buffered,
    stencil::buffered,
    stencil::pipeline,
    algebra::products,
    algebra::products,
    algebra::elimination,
    general::recurrences,
];

pub fn generate(seed: u64) -> Nest {
    let mut writer = Writer::new(Rng::with_seed(seed));
    // In turn, so that a short run of seeds has them all.
    SHAPES[(seed % SHAPES.len() as u64) as usize](&mut writer);
    let (types, calls, kernel) = (writer.types(), calls(&mut writer), writer.finish());
    let source = FRAME.replace("@TYPES@", &types).replace("@CALLS@", &calls);
    let first = source.lines().take_while(|&line| line != "@KERNEL@").count() + 1;
    let declarations = kernel.iter().take_while(|line| !line.starts_with("    for (")).count();
    Nest {
        lines: first + declarations..=first + kernel.len() - 1,
        source: source.replace("@KERNEL@", &kernel.join("\n")),
    }
}

/// What sets a call apart from one that every guard should admit.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Twist {
    None,
    Large,
    FewTrips,
    ShortStride,
    RowOrder,
    Overlap,
}

fn calls(writer: &mut Writer) -> String {
    use Twist::*;
    let mut twists = vec![None, None, None, Large, FewTrips, FewTrips, FewTrips, ShortStride, ShortStride];
    if writer.layout == Layout::Rows {
        twists.extend([RowOrder; 3]);
    }
    if !writer.needs_distinct_arrays && writer.chance(60) {
        twists.extend([Overlap; 4]);
    }
    twists.into_iter().map(|twist| call(&mut writer.rng, twist)).collect::<Vec<_>>().join("\n")
}

fn call(rng: &mut Rng, twist: Twist) -> String {
    let range = if twist == Twist::Large { 17..=MAX_SIZE } else { 5..=14 };
    let mut sizes = [(); 3].map(|()| rng.i32(range.clone()));
    if rng.bool() {
        sizes = [sizes[0]; 3];
    }
    let mut steps = rng.i32(2..=7);
    if twist == Twist::FewTrips {
        sizes[rng.usize(..3)] = rng.i32(0..=3);
        sizes[rng.usize(..3)] = rng.i32(1..=5);
        steps = rng.i32(0..=3);
    }
    let [n, m, p] = sizes;
    let top = n.max(m).max(p).max(steps);
    let stride = match twist {
        Twist::ShortStride if rng.bool() => (m + rng.i32(-2..=1)).max(0),
        Twist::ShortStride => rng.i32(0..m),
        _ => top + rng.i32(2..=OVERHANG),
    };
    let order = if twist == Twist::RowOrder { rng.i32(1..=3) } else { 0 };
    let mut arrays = ["a", "b", "c", "d", "u", "v"].map(|name| format!("pool_{name}"));
    if twist == Twist::Overlap {
        let (moved, distance) = (rng.usize(..arrays.len()), rng.usize(..5));
        let onto = (moved + rng.usize(1..4)) % 4;
        let shift = [0, 1, stride, stride + 1, (n * stride - rng.i32(0..3)).max(0)][distance];
        arrays[moved] = format!("{} + {shift}", arrays[onto]);
    }
    format!("    run({}, {n}, {m}, {p}, {steps}, {stride}, {}, {order});", arrays.join(", "), top + OVERHANG)
}
