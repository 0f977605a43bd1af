//! Which registers a record travels in. Where the supplement is silent, this follows gcc 12.

use asterix_ir::{Layout, Scalar, Shape, Type};
use smallvec::{SmallVec, smallvec};

const MAX_WORDS: u64 = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Padding,
    Integer,
    Sse,
    X87,
    X87Upper,
}

/// One for each eight bytes.
pub type Classes = SmallVec<[Class; 2]>;

/// `None` for what goes in memory.
pub fn of_record(layout: &Layout) -> Option<Classes> {
    let flat = || {
        let members = layout.fields.iter().map(|&(at, scalar)| (at.saturating_mul(8), Shape::Scalar(scalar)));
        Shape::Record(layout.size, members.collect())
    };
    layout.shape.as_ref().map_or_else(|| classify(&flat(), 0), |shape| classify(shape, 0))
}

/// The classes of the words that a member touches, when it starts at this bit of the outermost record.
fn classify(shape: &Shape, bit: u64) -> Option<Classes> {
    let words =
        |bits: u64| Some(bits.saturating_add(bit % 64).div_ceil(64)).filter(|&words| words <= MAX_WORDS);
    let classes: Classes = match shape {
        Shape::Scalar(scalar) => {
            let bits = 8 * Type::of(*scalar).size().next_power_of_two();
            return bit.is_multiple_of(bits).then(|| match scalar {
                Scalar::F32 | Scalar::F64 => smallvec![Class::Sse],
                Scalar::F80 => smallvec![Class::X87, Class::X87Upper],
                _ => smallvec![Class::Integer; bits.div_ceil(64) as usize],
            });
        }
        Shape::Bits(width) => smallvec![Class::Integer; words((*width).into())? as usize],
        // Only the first element is looked at; within a word, even if there is none.
        Shape::Array(size, element) => match words(size.saturating_mul(8))? {
            0 => Classes::new(),
            words => classify(element, bit)?.iter().copied().cycle().take(words as usize).collect(),
        },
        Shape::Record(size, members) => {
            let mut classes: Classes = smallvec![Class::Padding; words(size.saturating_mul(8))? as usize];
            for (start, member) in if classes.is_empty() { &[][..] } else { members } {
                let first = (bit % 64 + u64::from(*start)) / 64;
                let own = classify(member, bit + u64::from(*start))?;
                for (merged, class) in classes.iter_mut().skip(first as usize).zip(own) {
                    *merged = merge(*merged, class)?;
                }
            }
            classes
        }
    };
    let is_torn = matches!(classes[..], [low, Class::X87Upper] if low != Class::X87);
    (!is_torn).then_some(classes)
}

fn merge(a: Class, b: Class) -> Option<Class> {
    match (a, b) {
        (Class::Padding, other) | (other, Class::Padding) => Some(other),
        (Class::Integer, _) | (_, Class::Integer) => Some(Class::Integer),
        _ => (a == b).then_some(a),
    }
}
