//! Loops with histograms, index arrays, flags and allocation, and what looks like them but has to keep its order.
//!
//! A body is a few statements on `unsigned` arithmetic, so that any order of them is defined. The kernel runs several
//! times: with its tables apart, and with a collision at the first, a middle or the last iteration.

use fastrand::Rng;

use super::Nest;

const FRAME: &str = include_str!("enabled.c");

pub fn generate(seed: u64) -> Nest {
    let mut writer = Writer { rng: Rng::with_seed(seed) };
    let header = writer.pick(&[
        "for (int i = 0; i < n; i++) {",
        "for (long i = n - 1; i >= 0; i--) {",
        "for (unsigned i = 1; i < (unsigned)n; i++) {",
        "for (int i = 0; i < config->count; i++) {",
    ]);
    let mut lines = vec![format!("    {header}")];
    let mut kinds: Vec<fn(&mut Writer) -> String> = vec![
        Writer::tally,
        Writer::field,
        Writer::inspected,
        Writer::logged,
        Writer::allocated,
        Writer::scalar,
    ];
    writer.rng.shuffle(&mut kinds);
    kinds.truncate(writer.rng.usize(1..=3));
    for kind in kinds {
        for _ in 0..[1, 1, 1, 2][writer.rng.usize(..4)] {
            let statement = kind(&mut writer);
            lines.push(format!("        {}", writer.placed(statement)));
        }
    }
    if writer.rng.usize(..6) == 0 {
        lines.push(format!("        {}", writer.hazard()));
    }
    lines.push("    }".to_owned());

    let first = FRAME.lines().position(|line| line == "LOOP").map_or(0, |line| line + 1);
    let integers = ["unsigned", "unsigned", "unsigned long", "unsigned short", "unsigned char", "short"];
    let source = FRAME
        .replace("ELEMENT", writer.pick(&integers))
        .replace("INLINING", writer.pick(&["", "__attribute__((noinline))"]))
        .replace("TRIPS", &writer.rng.usize(3..90).to_string())
        .replace("STEP", writer.pick(&["1", "1", "97", "-1"]))
        .replace("ALIAS", writer.pick(&["0", "0", "0", "round % 2"]))
        .replace("LOOP", &lines.join("\n"));
    Nest { source, lines: first..=first + lines.len() - 1 }
}

struct Writer {
    rng: Rng,
}

impl Writer {
    fn pick<'a>(&mut self, options: &[&'a str]) -> &'a str {
        options[self.rng.usize(..options.len())]
    }

    fn value(&mut self) -> &'static str {
        self.pick(&["1u", "data[i]", "(unsigned)i", "mix(data[i] + i)", "(data[i] >> 9)", "(i * 40503u)"])
    }

    /// Below the frame's `BINS`.
    fn bin(&mut self) -> &'static str {
        self.pick(&[
            "keys[i]",
            "keys[i] / 2 + 3",
            "data[i] % bins",
            "data[i] & (bins - 1)",
            "mix(i) % BINS",
            "clamp((int)(data[i] % 200) - 50, bins)",
            "(unsigned char)data[i] / 4",
            "keys[keys[i] % n]",
            "5",
        ])
    }

    fn placed(&mut self, statement: String) -> String {
        match self.rng.usize(..7) {
            0 => format!("if (data[i] % 3) {{ {statement} }}"),
            1 => format!("for (int t = 0; t < lengths[i]; t++) {{ {statement} }}"),
            2 => format!("if (data[i] % 5 == 0) continue; {statement}"),
            _ => statement,
        }
    }

    fn update(&mut self, place: &str, ty: &str) -> String {
        let value = self.value();
        match self.rng.usize(..8) {
            0 => format!("{place}++;"),
            1 => format!(
                "if (({ty}){value} {} {place}) {place} = ({ty}){value};",
                self.pick(&["<", ">", "<=", ">="])
            ),
            2 => format!("{place} = {place} < ({ty}){value} ? ({ty}){value} : {place};"),
            _ => format!("{place} {}= {value};", self.pick(&["+", "+", "-", "|", "&", "^", "*"])),
        }
    }

    fn tally(&mut self) -> String {
        let array = self.pick(&["table", "local", "heap", "first", "second"]);
        if self.rng.usize(..6) == 0 {
            let update = self.update(&format!("{array}[bin]"), "element");
            if self.rng.bool() {
                return format!("{{ int bin = keys[i] * 2 + width; if (bin < (int)bins) {{ {update} }} }}");
            }
            return format!(
                "{{ int bin = keys[i] * 2 - width; if (bin >= 0 && bin < (int)bins) {{ {update} }} }}"
            );
        }
        let place = format!("{array}[{}]", self.bin());
        self.update(&place, "element")
    }

    fn field(&mut self) -> String {
        let (field, ty) =
            [("small", "element"), ("wide", "unsigned long"), ("plain", "unsigned")][self.rng.usize(..3)];
        let place = format!("records[{}].{field}", self.bin());
        self.update(&place, ty)
    }

    fn inspected(&mut self) -> String {
        let (looping, place) = [
            ("", "cells[order[i]]"),
            ("", "cells[2 * order[i] + 1]"),
            ("", "*rows[i]"),
            ("for (int j = 0; j < width; j++) ", "cells[order[i] * width + j]"),
            ("for (int j = 0; j <= width; j++) ", "cells[order[i] * width + j]"),
            ("for (int k = starts[i]; k < starts[i + 1]; k++) ", "cells[k]"),
            ("for (int j = 0; j < lengths[i]; j++) ", "cells[starts[i] + j]"),
            ("for (int j = 0; j < lengths[i]; j++) ", "rows[i][j]"),
            ("for (int j = width - 1; j >= 0; j -= 2) ", "rows[i][j]"),
        ][self.rng.usize(..9)];
        format!("{looping}{place} = {place} / 3 + {};", self.value())
    }

    fn logged(&mut self) -> String {
        let flag = self.pick(&[
            "verbose",
            "config->level > 1",
            "verbose && i % 4 == 0",
            "i % 3 == 0 && config->level",
        ]);
        match self.rng.usize(..4) {
            0 => format!("out[i] += relay(config, {});", self.value()),
            1 => format!("note(config, {}, \"at %d\\n\", (int)i); out[i]++;", self.rng.usize(1..4)),
            2 => format!("if ({flag}) config->ticks += clock() >= 0; out[i] ^= 5;"),
            _ => format!("if ({flag}) printf(\"%u\\n\", out[i]); out[i] += {};", self.value()),
        }
    }

    fn allocated(&mut self) -> String {
        let value = self.value();
        match self.rng.usize(..3) {
            0 => format!("kept[i] = make({value}, width);"),
            1 => format!("out[i] += with_scratch({value}, width);"),
            _ => format!(
                "kept[i] = malloc(width * sizeof(unsigned)); for (int j = 0; j < width; j++) kept[i][j] = j + {value};"
            ),
        }
    }

    fn scalar(&mut self) -> String {
        let value = self.value();
        let statement =
            self.pick(&["total += VALUE;", "if (VALUE % 4 == 1) last = i;", "*counter += VALUE;"]);
        format!("{} table[keys[i]]++;", statement.replace("VALUE", value))
    }

    fn hazard(&mut self) -> &'static str {
        self.pick(&[
            "out[i] = table[keys[i]];",
            "out[i] = first[3];",
            "out[i] = records[keys[i]].plain++;",
            "if (i == n / 2) verbose = 1;",
            "if (i == n / 2) config->level = 3;",
            "order[n - 1 - i] = keys[i];",
            "keys[(i + 1) % n] = data[i] % BINS;",
            "cells[keys[i]] += 0.1;",
            "out[i] += cells[i] > 9;",
            "if (i && kept[i - 1]) out[i] += kept[i - 1][0];",
        ])
    }
}
