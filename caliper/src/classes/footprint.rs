//! The bytes of one object that an access touches, over any number of iterations.

/// Runs of `width` bytes that start `stride` apart and fill `start..end`. One run has stride 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Footprint {
    pub start: i128,
    pub end: i128,
    width: i128,
    stride: i128,
    /// Only some of these bytes are touched, and it is not known which.
    pub vague: bool,
}

impl Footprint {
    /// How far an unknown subscript or length may reach.
    pub const REACH: i128 = 1 << 35;

    pub fn run(start: i128, width: i128) -> Footprint {
        Footprint { start, end: start + width, width, stride: 0, vague: false }
    }

    pub fn somewhere_in(start: i128, width: i128) -> Footprint {
        Footprint { vague: true, ..Footprint::run(start, width) }
    }

    pub fn everything() -> Footprint {
        Footprint::somewhere_in(-(1 << 120), 1 << 121)
    }

    /// Whether this is the place of a single value.
    pub fn is_cell(self) -> bool {
        self.stride == 0 && self.width <= 16 && !self.vague
    }

    pub fn shifted(self, bytes: i128) -> Footprint {
        Footprint { start: self.start + bytes, end: self.end + bytes, ..self }
    }

    /// The smallest regular pattern that holds both.
    pub fn union(self, other: Footprint) -> Footprint {
        self.joined(other, self.start - other.start)
    }

    /// Both, and what lies between them if an access moves from one to the other by `step` bytes at a time.
    pub fn joined(self, other: Footprint, step: i128) -> Footprint {
        let (start, end) = (self.start.min(other.start), self.end.max(other.end));
        let stride = gcd(gcd(self.stride, other.stride), gcd(step.abs(), (self.start - other.start).abs()));
        let (width, vague) = (self.width.max(other.width), self.vague || other.vague);
        if width < stride {
            return Footprint { start, end, width, stride, vague };
        }
        // Neighbouring columns make a wider column, not the whole matrix.
        let (low, high) = if self.start <= other.start { (self, other) } else { (other, self) };
        let (stride, apart) = (gcd(self.stride, other.stride), high.start - low.start);
        let width = apart.checked_rem(stride).map(|phase| low.width.max(phase + high.width));
        match width.filter(|&width| width < stride && (apart < stride || apart == step.abs())) {
            Some(width) => Footprint { start, end, width, stride, vague },
            None => Footprint { vague, ..Footprint::run(start, end - start) },
        }
    }

    pub fn overlaps(self, other: Footprint) -> bool {
        if self.start >= other.end || other.start >= self.end {
            return false;
        }
        let period = gcd(self.stride, other.stride);
        if period == 0 {
            return true;
        }
        let phase = (other.start - self.start).rem_euclid(period);
        phase < self.width || phase + other.width > period
    }

    /// Whether every byte of `other` is sure to be one of these.
    pub fn covers(self, other: Footprint) -> bool {
        if self.vague || other.start < self.start || other.end > self.end {
            return false;
        }
        self.stride == 0
            || other.stride % self.stride == 0
                && (other.start - self.start) % self.stride + other.width <= self.width
    }
}

fn gcd(mut a: i128, mut b: i128) -> i128 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One 8-byte field of ten 80-byte records, from three of them.
    fn field(offset: i128) -> Footprint {
        let of = |record: i128| Footprint::run(80 * record + offset, 8);
        of(0).union(of(1)).union(of(9))
    }

    #[test]
    fn fields_of_an_array_stay_apart() {
        assert!(!field(0).overlaps(field(8)));
        assert!(field(0).overlaps(field(4)));
        assert!(field(8).covers(Footprint::run(408, 8)));
        assert!(!field(8).covers(Footprint::run(408, 16)));
        assert!(!field(8).overlaps(Footprint::run(808, 8)));
    }

    #[test]
    fn neighbours_join_into_one_run() {
        let joined = Footprint::run(0, 8).union(Footprint::run(8, 8)).joined(Footprint::run(792, 8), 8);
        assert_eq!(joined, Footprint::run(0, 800));
    }
}
