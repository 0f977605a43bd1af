//! Seeded programs of tangled control flow and punned storage must print the same before and after.

use asterix_ir::{RunOptions, interpret};
use fastrand::Rng;

use crate::testing;

const PROGRAMS: u64 = 16;
const FUNCTIONS: usize = 3;
const LABELS: usize = 3;

const PRELUDE: &str = "
    int printf(const char *, ...);
    typedef union { unsigned long whole; unsigned half[2]; unsigned char byte[8]; } word;
    static unsigned trace;";

const PLACES: [&str; 10] =
    ["a", "b", "c", "*p", "u.whole", "u.half[0]", "u.half[1]", "u.byte[5]", "v.half[1]", "v.whole"];

#[test]
fn meaning_is_kept() {
    for seed in 0..PROGRAMS {
        let source = program(seed);
        let mut module = testing::module(&source);
        let before = interpret(&module, &RunOptions::default()).unwrap();
        testing::run(&mut module, super::STEPS);
        assert_eq!(interpret(&module, &RunOptions::default()).unwrap(), before, "seed {seed}:\n{source}");
    }
}

fn program(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let functions: String = (0..FUNCTIONS).map(|index| Writer { rng: &mut rng, index }.function()).collect();
    format!(
        "{PRELUDE}{functions}
        int main(void) {{
            for (unsigned i = 0; i < 6; i++) {{
                unsigned out = i;
                printf(\"%u \", f{}(i, (word){{i * 0x123456789ul}}, &out));
                printf(\"%u %u\\n\", out, trace);
            }}
        }}",
        FUNCTIONS - 1
    )
}

/// Writes one function. Every cycle burns `fuel`, so it ends.
struct Writer<'a> {
    rng: &'a mut Rng,
    /// It may call the functions with lower numbers.
    index: usize,
}

impl Writer<'_> {
    fn function(&mut self) -> String {
        let body: String = (0..LABELS).map(|label| format!("l{label}: {}\n", self.block(3, false))).collect();
        format!(
            "static unsigned f{}(unsigned a, word u, unsigned *p) {{
                int fuel = 9; unsigned b = 1, c = *p; word v = {{0}};
                {body} return a ^ b ^ c ^ u.half[1] ^ v.half[0];
            }}\n",
            self.index
        )
    }

    fn block(&mut self, depth: u32, in_loop: bool) -> String {
        let statements: String = (0..self.rng.usize(1..3)).map(|_| self.statement(depth, in_loop)).collect();
        format!("{{ {statements}}}")
    }

    fn statement(&mut self, depth: u32, in_loop: bool) -> String {
        let (test, value) = (self.test(2), self.value(2));
        match self.rng.usize(..if depth == 0 { 9 } else { 15 }) {
            0 => format!("if ({test} && fuel-- > 0) goto l{};", self.rng.usize(..LABELS)),
            1 => format!("if ({test}) return {value};"),
            2 if in_loop => format!("if ({test}) break;"),
            3 if in_loop => format!("if ({test}) continue;"),
            4 if self.index > 0 => format!("b = f{}({value}, v, &c);", self.rng.usize(..self.index)),
            5 => format!("trace = trace * 31 + {value};"),
            6 => self.pick(&["v = u;", "u = v;"]).to_owned(),
            9 | 10 => format!("if ({test}) {}", self.block(depth - 1, in_loop)),
            11 => format!(
                "if ({test}) {} else {}",
                self.block(depth - 1, in_loop),
                self.block(depth - 1, in_loop)
            ),
            12 => format!("while ({test} && fuel-- > 0) {}", self.block(depth - 1, true)),
            13 => format!("do {} while (fuel-- > 0 && {test});", self.block(depth - 1, true)),
            14 => {
                let [first, second, third] = [(); 3].map(|()| self.block(depth - 1, in_loop));
                format!("switch ({value} & 3) {{ case 0: {first} case 1: {second} break; case 3: {third} }}")
            }
            _ => format!("{} = {value};", self.pick(&PLACES)),
        }
    }

    fn test(&mut self, depth: u32) -> String {
        match self.rng.usize(..if depth == 0 { 2 } else { 4 }) {
            0 => format!("({} {} {})", self.value(1), self.pick(&["<", "<=", "==", "!="]), self.value(0)),
            1 => format!("({} & 1)", self.value(1)),
            2 => format!("!{}", self.test(depth - 1)),
            _ => format!(
                "({} {} {})",
                self.test(depth - 1),
                self.pick(&["&&", "||", "&"]),
                self.test(depth - 1)
            ),
        }
    }

    fn value(&mut self, depth: u32) -> String {
        match self.rng.usize(..if depth == 0 { 3 } else { 8 }) {
            0 => self.pick(&["0u", "1u", "8u", "255u", "0x80000000u", "-1ul"]).to_owned(),
            1 | 2 => format!("(0u + {})", self.pick(&PLACES)),
            3 => format!(
                "(0ul + ({}){})",
                self.pick(&["char", "unsigned short", "int"]),
                self.value(depth - 1)
            ),
            4 => format!(
                "({} {} {})",
                self.value(depth - 1),
                self.pick(&["<<", ">>", "/", "%"]),
                self.pick(&["1", "8", "24"])
            ),
            _ => {
                let op = self.pick(&["+", "-", "*", "&", "|", "^"]);
                format!("({} {op} {})", self.value(depth - 1), self.value(depth - 1))
            }
        }
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.rng.usize(..choices.len())]
    }
}
