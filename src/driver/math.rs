//! The flags that let floating-point code round in another way.

use asterix_ir::Module;

/// Those among a command line's flags that have a say, in order.
#[derive(Clone, Default)]
pub struct MathFlags(Vec<Flag>);

/// What a flag switches on or off.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Flag {
    Associative(bool),
    Contract(bool),
    Both(bool),
    /// It stands for `Both(true)` until another `-O` replaces it.
    Ofast,
}

impl MathFlags {
    /// Takes any flag, as gcc spells it.
    pub fn note(&mut self, flag: &str) {
        if flag.starts_with("-O") {
            self.0.retain(|&earlier| earlier != Flag::Ofast);
        }
        self.0.extend(Flag::named(flag));
    }

    /// Whether results may differ from those of `cc -O0`.
    pub fn relaxes(&self) -> bool {
        self.allowed() != (false, false)
    }

    /// Whether the word is one of these flags.
    pub fn includes(word: &str) -> bool {
        Flag::named(word).is_some()
    }

    /// Records the leave in a file's own functions and loops, where it outlasts linking and inlining.
    pub(super) fn apply(&self, module: &mut Module) {
        let (associative, contracts) = self.allowed();
        for func in module.functions.values_mut() {
            func.contracts |= contracts;
            for inst in if associative { func.insts_in(func.body) } else { Vec::new() } {
                func[inst].op.loop_tag_mut().into_iter().for_each(|tag| tag.hints.associative = true);
            }
        }
    }

    /// Reassociation and contraction. For each, the last flag wins.
    fn allowed(&self) -> (bool, bool) {
        self.0.iter().fold((false, false), |(associative, contracts), flag| match *flag {
            Flag::Associative(is_on) => (is_on, contracts),
            Flag::Contract(is_on) => (associative, is_on),
            Flag::Both(is_on) => (is_on, is_on),
            Flag::Ofast => (true, true),
        })
    }
}

impl Flag {
    fn named(flag: &str) -> Option<Flag> {
        let is_on = !flag.starts_with("-fno-");
        Some(match flag {
            "-Ofast" => Flag::Ofast,
            "-ffast-math" | "-fno-fast-math" => Flag::Both(is_on),
            "-funsafe-math-optimizations" | "-fno-unsafe-math-optimizations" => Flag::Both(is_on),
            "-fassociative-math" | "-fno-associative-math" => Flag::Associative(is_on),
            _ => Flag::Contract(flag.strip_prefix("-ffp-contract=")? == "fast"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::MathFlags;

    #[test]
    fn the_last_flag_wins() {
        for (line, expected) in [
            ("-O3 -ffinite-math-only", (false, false)),
            ("-fassociative-math", (true, false)),
            ("-ffp-contract=fast", (false, true)),
            ("-ffp-contract=fast -ffp-contract=on", (false, false)),
            ("-ffast-math -ffp-contract=off", (true, false)),
            ("-ffp-contract=off -funsafe-math-optimizations", (true, true)),
            ("-Ofast -fno-associative-math", (false, true)),
            ("-Ofast -fno-fast-math", (false, false)),
            ("-Ofast -O2", (false, false)),
            ("-ffast-math -Ofast -O2", (true, true)),
        ] {
            let mut flags = MathFlags::default();
            line.split(' ').for_each(|flag| flags.note(flag));
            assert_eq!(flags.allowed(), expected, "{line}");
        }
    }
}
