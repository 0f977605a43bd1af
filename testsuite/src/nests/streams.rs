//! Loops with a source, some work and a sink, each of a random kind, and with random exits and hazards between them.

use fastrand::Rng;

use super::Nest;

const FRAME: &str = r#"#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct node { unsigned key, value; struct node *next; };
static unsigned state = SEED, results[400], rows[400][6], kept[400];

static unsigned next(void) { state ^= state << 13, state ^= state >> 17; return state ^= state << 5; }

static unsigned stir(unsigned x, int rounds) {
    for (int round = 0; round < rounds; round++) x = (x ^ x >> 15) * 2246822519u + round;
    return x;
}

__attribute__((noinline)) static void show(FILE *to, unsigned x) { fprintf(to, "<%u>", x); }

__attribute__((noinline)) static unsigned run(FILE *in, struct node *p, int n, int size) {
    unsigned x = 0, y = 0, mixed = 1;
    int i = 0, count = 0, got = 16;
    double sum = 0, angle = 0.5;
"#;

const MAIN: &str = r#"
int main(void) {
    static const int sizes[] = { 0, 1, 3, 5, 38, 150 };
    for (int at = 0; at < 6; at++) {
        int n = sizes[at];
        FILE *file = tmpfile();
        struct node *head = NULL;
        for (int i = 0; i < n; i++) {
            struct node *new = malloc(sizeof *new);
            *new = (struct node){ next(), 0, head };
            head = new;
            fprintf(file, "%u\n", next() >> i % 29);
        }
        rewind(file);
        unsigned hash = run(file, head, n, 16 + at);
        for (; head; head = head->next) hash = hash * 31 + head->value;
        for (int i = 0; i < 400; i++) hash = hash * 31 + results[i] + rows[i][i % 6] + kept[i];
        printf("%x %x %d %ld\n", hash, state, rand(), ftell(file));
        fclose(file);
    }
}
"#;

/// The head of a loop, and what gives `x` its value.
const SOURCES: &[(&str, &str)] = &[
    ("for (i = 0; i < n; i++)", "x = next();"),
    ("for (i = 0; i < n; i++)", "x = rand();"),
    ("for (i = 2; i < n; i++)", "angle += 0.37; x = angle * 1000;"),
    ("for (i = 0; i < n; i++)", "for (int k = 0; k < 16; k++) from[k] = next(); x = from[3];"),
    ("for (i = 0; i < n; i++)", "x = i; for (int k = 0; k < 5 + i % 4; k++) x += stir(next(), 30);"),
    ("for (; i < n; i += 1 + (state & 1))", "from[i % 16] = x = next();"),
    ("for (; p; p = p->next, i++)", "x = p->key;"),
    ("for (; fscanf(in, \"%u\", &x) == 1; i++)", ""),
    ("for (; fgets((char *)from, 16, in); i++)", "x = atol((char *)from);"),
    ("for (; fread(from, 1, 16, in) == 16; i++)", "x = from[0];"),
    ("for (; (got = fread(from, 1, 16, in)) > 0; i++)", "x = got;"),
    ("for (;; i++)", "int c = getc(in); if (c == EOF || i == 300) break; x = c;"),
];

const WORK: &[&str] = &[
    "y += stir(x, 40);",
    "y += stir(x + y, 20 + x % 30);",
    "y += 1000 + 100 * sin(x) + 100 * cos(x + 1.0) + 10 * atan(y) + (log(x % 11 - 1.0) > 1);",
    "y += (exp(x % 13 * 70.0) > 1e9) + stir(y ^ x, 30);",
    "for (int k = 0; k < got; k++) y = stir(y + from[k], 9);",
    "for (int k = 0; k < got; k++) from[k] = stir(from[k] + x, 9); y += from[0];",
    "for (int k = 0; k < 16; k++) from[k] = stir(from[k] + x, 9);",
    "for (int k = 0; k < 16; k++) to[k] = stir(x + k, 9); y += to[x % 16];",
    "to[0] = x; for (int k = 1; k < 16; k++) to[k] = stir(to[k - 1], 9);",
    "for (int k = 0; k < 8 + x % 9; k++) to[k] = stir(x + k, 9);",
    "for (int k = 0; k < 6; k++) rows[i][k] = stir(x + rows[i][k], 12); y += rows[i][x % 6];",
    "{ unsigned own[9]; for (int k = 0; k < 9; k++) own[k] = stir(x * k, 9); y += own[x % 9]; }",
    "{ unsigned *own = malloc(36); for (int k = 0; k < 9; k++) own[k] = stir(x * k, 9); y += own[x % 9]; free(own); }",
];

const SINKS: &[&str] = &[
    "sum = sum * 0.5 + y;",
    "printf(\"%x \", y);",
    "show(stdout, y);",
    "if (y % 3 == 0) kept[count++ % 400] = y;",
    "results[i] = y;",
    "mixed = mixed * 33 + y;",
    "fwrite(to, 1, 16, stdout);",
    "fwrite(from, 1, got, stdout);",
    "if (p) p->value = y;",
    "mixed = mixed * 3 + to[y % 16];",
];

const EXITS: &[&str] = &[
    "if (x % 41 == 7) break;",
    "if (i == 30) goto done;",
    "if (x % 53 == 1) return mixed + y + count;",
    "if (x % 4 == 1) continue;",
    "if (i == 100) { printf(\"%a %u %d\", sum, y, from[1]); exit(0); }",
    "for (int k = 0; k < 9; k++) if ((x >> k) % 256 == 77) { count += k; goto done; }",
];

/// Each ties stages together, or makes a second round of them.
const HAZARDS: &[&str] = &[
    "y += mixed;",
    "y += to[5];",
    "y += results[i / 2];",
    "state += y | 1;",
    "if (y % 61 == 0) break;",
    "from[2] = y;",
    "y += rand();",
    "y += rows[i + 1][2];",
];

fn pick<T: Copy>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.usize(..options.len())]
}

fn declare(rng: &mut Rng, name: &str) -> String {
    match rng.u8(..4) {
        0 => format!("    static unsigned char {name}[16];\n"),
        1 => format!("    unsigned char *{name} = calloc(size, 1);\n"),
        _ => format!("    unsigned char {name}[16] = {{ 0 }};\n"),
    }
}

pub fn generate(seed: u64) -> Nest {
    let rng = &mut Rng::with_seed(seed);
    let (head, first) = pick(rng, SOURCES);
    let mut body: Vec<String> = Vec::new();
    for _ in 0..rng.u8(1..=2) {
        let (work, sinks) = (pick(rng, WORK), [(); 2].map(|_| pick(rng, SINKS)));
        match rng.u8(..5) {
            0 => body.push(format!("if (x % 5) {{ {work} {} }}", sinks[0])),
            kind => body.extend(
                [work].iter().chain(&sinks[..1 + usize::from(kind == 1)]).map(|&line| line.to_owned()),
            ),
        }
    }
    for (options, chance) in [(EXITS, 0.4), (EXITS, 0.2), (HAZARDS, 0.3)] {
        if rng.f32() < chance {
            body.insert(rng.usize(..=body.len()), pick(rng, options).to_owned());
        }
    }
    let mut source =
        FRAME.replace("SEED", &format!("{}u", rng.u32(1..))) + &declare(rng, "from") + &declare(rng, "to");
    let reads_errno = rng.u8(..3) == 0;
    source += if reads_errno { "    errno = 0;\n" } else { "" };
    let start = source.lines().count() + 1;
    source +=
        &format!("    {head} {{\n        {first} y = 0;\n        {}\n    }}\n", body.join("\n        "));
    let lines = start..=source.lines().count();
    source += "done:\n";
    // The first output of all may leave any value in `errno`.
    source += if reads_errno { "    mixed += errno == EDOM ? 1 : errno == ERANGE ? 2 : 0;\n" } else { "" };
    for name in ["from", "to"].into_iter().filter(|_| rng.u8(..3) == 0) {
        source += &format!("    fwrite({name}, 1, 16, stdout);\n");
    }
    source += "    printf(\"%a %a %d %d %u\\n\", sum, angle, i, count, x);\n    return mixed + y;\n}\n";
    Nest { source: source + MAIN, lines }
}
