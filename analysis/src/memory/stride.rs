//! Sets of byte offsets that repeat with a period, such as one field in an array of structs.

/// A size that reaches to the end of the object.
pub(super) const ONWARD: u64 = u64::MAX;

/// The offsets `offset + step * k` for every integer `k`. With a step of zero, just the one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stride {
    offset: i64,
    step: u64,
}

impl Stride {
    pub const ZERO: Stride = Stride::at(0);
    pub const ANY: Stride = Stride { offset: 0, step: 1 };

    pub const fn at(offset: i64) -> Stride {
        Stride { offset, step: 0 }
    }

    pub fn every(step: i64) -> Stride {
        Stride { offset: 0, step: step.unsigned_abs() }
    }

    fn new(offset: i128, step: u64) -> Stride {
        let offset = if step == 0 { offset } else { offset.rem_euclid(step.into()) };
        offset.try_into().map_or(Stride::ANY, |offset| Stride { offset, step })
    }

    /// The offset, if there is just one.
    pub fn only(self) -> Option<i64> {
        (self.step == 0).then_some(self.offset)
    }

    /// Every sum of an offset from each.
    pub fn plus(self, other: Stride) -> Stride {
        Stride::new(i128::from(self.offset) + i128::from(other.offset), gcd(self.step, other.step))
    }

    /// The smallest stride that holds both.
    pub fn join(self, other: Stride) -> Stride {
        Stride::new(self.offset.into(), gcd(gcd(self.step, other.step), self.offset.abs_diff(other.offset)))
    }

    /// Given that `known` bytes at one of these offsets lie in an object of one of the `sizes`, whether
    /// the bytes at `wanted` from there do.
    pub fn vouches_for(self, known: u64, wanted: std::ops::Range<i64>, sizes: Stride) -> bool {
        let [start, end] =
            [wanted.start, wanted.end].map(|bound| i128::from(self.offset) + i128::from(bound));
        let limit = match self.step {
            0 if sizes.step == 0 => sizes.offset.into(),
            step if step > 0 && known > 0 && Stride::ZERO.join(sizes).step.is_multiple_of(step) => {
                step.into()
            }
            _ => 0,
        };
        start >= 0 && (end <= limit || i128::from(wanted.end) <= known.into())
    }

    /// Whether `size` bytes at one of these offsets may meet `other_size` bytes at one of the others.
    pub fn overlaps(self, size: u64, other: Stride, other_size: u64) -> bool {
        let distance = i128::from(other.offset) - i128::from(self.offset);
        let (size, other_size) = (i128::from(size), i128::from(other_size));
        match i128::from(gcd(self.step, other.step)) {
            0 => distance < size && -distance < other_size,
            step => distance.rem_euclid(step) < size || step - distance.rem_euclid(step) < other_size,
        }
    }
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
