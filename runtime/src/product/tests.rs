use super::*;

const SIZE: i64 = 70;
const FREE: [i64; 2] = [-1 << 60, 1 << 60];

struct Random(u64);

impl Random {
    fn below(&mut self, limit: i64) -> i64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as i64 % limit
    }

    fn difference(&mut self) -> [i64; 2] {
        let near = self.below(7) - 3;
        [[near, FREE[1]], [FREE[0], near], [near, near + 20], FREE, FREE, FREE, FREE][self.below(7) as usize]
    }
}

/// Compares a random product with its loops, in each width that this processor has.
fn check<T: Element + PartialEq + From<f32>>(seed: u64, single: i64, fused: fn(T, T, T) -> T) {
    let mut random = Random(seed);
    let depth = [SIZE, 300][usize::from(seed.is_multiple_of(8))];
    let ranges = [SIZE, SIZE, depth].map(|most| [random.below(4), most - 1 - random.below(SIZE / 2)]);
    let differences = [(); 3].map(|()| random.difference());
    let options = [SUBTRACTS, IN_PLACE, SCALED, SCALED << 1, SCALED << 2, FUSED];
    let flags = options.into_iter().filter(|_| random.below(3) == 0).sum::<i64>() | single | ALWAYS;
    let data = [(); 3]
        .map(|()| Vec::from_iter((0..depth * depth).map(|_| T::from(random.below(999) as f32 / 7.0 - 70.0))));
    let layouts = [(); 3].map(|()| (random.below(2) == 0, random.below(3) == 0));
    let place =
        |at: usize, x: i64, y: i64| (if layouts[at].0 { y * depth + x } else { x * depth + y }) as usize;
    let b_is_c = usize::from(flags & IN_PLACE == 0) * 2;
    let scaled = |at: usize, value: T| if flags & SCALED << at != 0 { T::from(0.3) * value } else { value };

    let mut expected = data[0].clone();
    let within = |value: i64, [low, high]: [i64; 2]| (low..=high).contains(&value);
    for (i, j) in
        (ranges[0][0]..=ranges[0][1]).flat_map(|i| (ranges[1][0]..=ranges[1][1]).map(move |j| (i, j)))
    {
        for k in (ranges[2][0]..=ranges[2][1])
            .filter(|k| [j - i, k - i, k - j].into_iter().zip(differences).all(|(v, d)| within(v, d)))
        {
            let (a, b) = (scaled(0, data[1][place(1, i, k)]), scaled(1, data[b_is_c][place(2, k, j)]));
            let (x, y) = if flags & SCALED << 2 != 0 { (T::from(0.3), a * b) } else { (a, b) };
            let (x, sum) = (if flags & SUBTRACTS != 0 { -x } else { x }, &mut expected[place(0, i, j)]);
            *sum = if flags & FUSED != 0 { fused(x, y, *sum) } else { *sum + x * y };
        }
    }
    for width in Width::ALL
        .into_iter()
        .filter(|&width| width <= widest() && (flags & FUSED == 0 || width > Width::Sse))
    {
        let mut data = data.clone();
        let starts = [0, 1, b_is_c].map(|at| data[at].as_mut_ptr());
        let tables = starts
            .map(|start| Vec::from_iter((0..depth).map(|row| start.wrapping_add((row * depth) as usize))));
        let matrices = [0, 1, 2].map(|at| {
            let table = tables[at].as_ptr().expose_provenance() as i64;
            let rows = Matrix { start: 0, steps: [0, size_of::<T>() as i64], table, table_steps: [8, 0] };
            let matrix = if layouts[at].1 { rows } else { Matrix::dense(starts[at], depth, [0, 0]) };
            if layouts[at].0 { matrix.transposed() } else { matrix }
        });
        let scale = if single == 0 { f64::from(0.3f32).to_bits() } else { 0.3f32.to_bits().into() };
        // SAFETY: the matrices cover the ranges.
        unsafe { Product { flags, ranges, differences, matrices, scales: [scale; 3] }.run(width) };
        assert!(data[0] == expected, "seed {seed} in {width:?}");
    }
}

#[test]
fn products_have_the_bits_of_their_loops() {
    for seed in 0..40 {
        check::<f64>(seed, 0, f64::mul_add);
        check::<f32>(seed + 100, SINGLE, f32::mul_add);
    }
}
