//! `getopt` and `getopt_long`, as they behave when all options come before the other arguments.

use super::Call;
use crate::kinetics::memory::address_of;
use crate::kinetics::{Simulator, Slot};

const END: u64 = u64::MAX;
/// A `struct option` has its name, whether it takes a value, a flag to set, and its result.
const OPTION_BYTES: u64 = 32;
const MAX_OPTIONS: u64 = 256;

impl Simulator<'_> {
    pub(super) fn next_option(&mut self, call: &Call, has_long: bool) -> u64 {
        let [index, value] = ["optind", "optarg"].map(|name| self.program.module.find(name).map(address_of));
        let mut at = index.map_or(self.library.argument, |index| self.memory.read(index, 4).bits);
        let argument = |this: &Self, at: u64| this.memory.read(call.arg(1).wrapping_add(8 * at), 8).bits;
        let start = argument(self, at);
        let (word, letter) = (self.string(start, u64::MAX), std::mem::take(&mut self.library.letter).max(1));
        if at >= call.arg(0) || word.len() <= letter || word[0] != b'-' {
            return END;
        }
        // What it gives, whether it needs a value, and where in the word one would begin.
        let (result, has_value, rest) = match word.strip_prefix(b"--") {
            Some([]) => (END, false, word.len()),
            Some(text) if has_long => {
                let name = text.split(|&byte| byte == b'=').next().unwrap_or(text);
                let (result, has_value) = self.long_option(call, name);
                (result, has_value, (name.len() + 3).min(word.len()))
            }
            _ => {
                let known = self.string(call.arg(2), u64::MAX);
                let has_value = known.windows(2).any(|pair| pair == [word[letter], b':']);
                self.library.letter = if has_value || letter + 1 == word.len() { 0 } else { letter + 1 };
                (word[letter].into(), has_value, letter + 1)
            }
        };
        at += u64::from(self.library.letter == 0);
        let text = if rest < word.len() {
            start + rest as u64
        } else if has_value {
            argument(self, at)
        } else {
            0
        };
        self.library.argument = at + u64::from(has_value && rest == word.len());
        index.into_iter().for_each(|index| self.memory.write(index, 4, Slot::of(self.library.argument)));
        value.into_iter().for_each(|value| self.memory.write(value, 8, Slot::of(text)));
        result
    }

    fn long_option(&mut self, call: &Call, name: &[u8]) -> (u64, bool) {
        for position in 0..MAX_OPTIONS {
            let start = call.arg(3).wrapping_add(position * OPTION_BYTES);
            let [known, kind, flag, result] = [(0, 8), (8, 4), (16, 8), (24, 4)]
                .map(|(at, size)| self.memory.read(start.wrapping_add(at), size).bits);
            if known == 0 {
                break;
            } else if self.string(known, u64::MAX) == name {
                self.memory.write(flag, 4, Slot::of(result));
                self.memory.write(call.arg(4), 4, Slot::of(position));
                return (if flag == 0 { result } else { 0 }, kind == 1);
            }
        }
        (b'?'.into(), false)
    }
}
