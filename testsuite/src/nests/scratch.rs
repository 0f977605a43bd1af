//! Programs whose loop reuses scratch buffers, works on its own row, or leaves early: fills in `scratch.c`.
//!
//! The frame calls the loop several times, with its mishap in the first, a middle, the last or no iteration. All
//! arithmetic on data is unsigned, and every subscript is taken modulo a length that is in bounds.

use fastrand::Rng;

use super::Nest;

const FRAME: &str = include_str!("scratch.c");

/// Each `B` stands for a buffer and `C` for another, `N` for a length, and `V` for a value.
const FILLS: [&str; 8] = [
    "for (int k = 0; k < N; k++) B[k] = V + k;",
    "for (int k = N - 1; k >= 0; k--) B[k] = V ^ k;",
    "for (int k = 0; k < N; k++) B[(k + i) % N] = mix(V + k);",
    "memset(B, V & 255, N * sizeof B[0]);",
    "for (int k = 0; k < N; k++) B[k] = in[(i + k) % ROOM];",
    "for (T *p = B; p < B + N; p++) *p = V + (p - B);",
    "for (int k = 0; k < N; k++) { seed = seed * 69069 + 1; B[k] = seed >> 9; }",
    "memcpy(B, in + i % 7, N * sizeof B[0]);",
];
const WORKS: [&str; 14] = [
    "for (int k = 0; k < N; k++) x = x * 31 + B[k];",
    "for (int k = 0; k < N; k++) x += B[(x + k) % N];",
    "for (int k = 1; k < N; k++) B[k] += B[k - 1] / 3;",
    "for (int k = 0; k < N; k++) C[k] = B[B[k] % N] + V;",
    "for (int k = 1; k < N; k++) for (int j = k; j > 0 && B[j - 1] > B[j]; j--) { T s = B[j]; B[j] = B[j - 1]; B[j - 1] = s; }",
    "{ T *p = B, *q = C; for (unsigned t = 0; t < V % 4; t++) { for (int k = 0; k < N; k++) q[k] = p[k] + t; T *s = p; p = q; q = s; } x += p[0]; }",
    "qsort(B, N, sizeof B[0], compare);",
    "x += fold(B, N);",
    "for (int k = 0; k < N; k++) total += B[k] & 7;",
    "for (int k = 0; k < N; k++) rows[i * width + k] = B[k] + V;",
    "for (int k = 0; k < N; k++) rows[i * width + B[k] % width] += k + V;",
    "for (int k = 0; k < N; k++) if (B[k] & 1) out[i] += k;",
    "if (V % 3 == 0) for (int k = 0; k < N; k += 2) B[k] = x / (in[k] | 1);",
    "{ T own[ROOM]; for (int k = 0; k < N; k++) own[k] = B[k] * 3u; for (int k = 0; k < N; k++) x ^= own[(x + k) % N]; }",
];
const MISHAPS: [&str; 9] = [
    "x += B[i == when ? ROOM - 1 : 0];",
    "if (i == when) B[ROOM - 1] = x;",
    "if (i == when) for (int k = 0; k < ROOM; k++) x += B[k];",
    "for (int k = 0; k < N; k++) rows[i * width + (i == when ? width + k : B[k] % width)] += x + k;",
    "if (i == when && x != 1) break;",
    "for (int k = 0; k < N; k++) if (i == when && B[k] % 4 == 1) return total + k;",
    "if (i == when && count == 19) { show(B, ROOM * sizeof B[0]); exit(x % 100); }",
    "if (i == when) continue;",
    "for (int k = 0; k < 8; k++) x += B[k] + in[k] % (i > when ? 0 : 5); if (i == when) break;",
];
const ENDS: [&str; 8] = [
    "out[i] = x;",
    "hash = hash * 33 + x;",
    "printf(\"%u\\n\", x);",
    "sum += x * 0.1;",
    "if (x & 1) out[used++] = x;",
    "hash = hash * 7 + B[hash % 8];",
    "total += x % 5; if (total % 61 == 0) break;",
    "B[1] = hash++;",
];
const VALUES: [&str; 6] = ["(unsigned)i", "x", "mix(i)", "in[i]", "7u", "(x + seed)"];
const BUFFERS: [&str; 5] = ["a", "b", "fixed", "both.first", "both.second"];
const LENGTHS: [&str; 4] = ["n", "ROOM", "m", "(n + 1)"];

pub fn generate(seed: u64) -> Nest {
    let mut rng = Rng::with_seed(seed);
    let mut buffers = BUFFERS;
    rng.shuffle(&mut buffers);
    let length = pick(&mut rng, &LENGTHS);
    let mut shapes = vec![(pick(&mut rng, &FILLS), 0)];
    let filled = rng.usize(1..=2);
    shapes.extend((filled == 2).then(|| (pick(&mut rng, &FILLS), 1)));
    let fills = shapes.len();
    shapes.extend(
        (0..rng.usize(1..=4)).map(|_| (pick(&mut rng, &WORKS), rng.usize(..filled))).collect::<Vec<_>>(),
    );
    for _ in 0..rng.usize(0..=2) {
        shapes.insert(rng.usize(fills..=shapes.len()), (pick(&mut rng, &MISHAPS), rng.usize(..filled)));
    }
    shapes.extend((0..rng.usize(1..=2)).map(|_| (pick(&mut rng, &ENDS), 0)).collect::<Vec<_>>());
    // A division by zero is only ever after the exit that stands beside it.
    if shapes.iter().any(|(shape, _)| shape.contains("continue")) {
        shapes.retain(|(shape, _)| !shape.contains("i > when"));
    }
    let lines: Vec<String> = shapes
        .into_iter()
        .map(|(shape, own)| {
            let (length, value) =
                (if rng.u8(..12) == 0 { pick(&mut rng, &LENGTHS) } else { length }, pick(&mut rng, &VALUES));
            let line = shape.replace('N', length).replace('B', buffers[own]).replace('C', buffers[1 - own]);
            format!("        {}", line.replace('V', value))
        })
        .collect();
    let source = FRAME.replace("@TYPE@", pick(&mut rng, &["unsigned", "unsigned char", "unsigned long"]));
    let source =
        source.replace("@SECOND@", pick(&mut rng, &["malloc(ROOM * sizeof(T))", "a + ROOM", "a + 3", "a"]));
    let first = source.lines().take_while(|line| !line.contains("i < count")).count() + 1;
    Nest { lines: first..=first + lines.len() + 3, source: source.replace("@BODY@", &lines.join("\n")) }
}

fn pick(rng: &mut Rng, options: &[&'static str]) -> &'static str {
    options[rng.usize(..options.len())]
}
