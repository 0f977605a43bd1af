//! `<string.h>`, `<ctype.h>`, and numbers in text.

use super::Call;
use crate::kinetics::assumption::GUESSED_NUMBER;
use crate::kinetics::memory::Memory;
use crate::kinetics::{Guess, Simulator, Slot};

/// No more of a string is looked at.
const MAX_LENGTH: u64 = 4096;
const SCANNED_BYTES_PER_CYCLE: f64 = 32.0;
const NUMBER_CYCLES: f64 = 60.0;

/// Pointers to the pointers to the middle of glibc's tables: of classes, of lower case and of upper case.
pub(super) fn character_tables(memory: &mut Memory) -> [u64; 3] {
    let classes: fn(u8) -> u64 = |c| {
        let (is_space, is_shown) = (c.is_ascii_whitespace() || c == 11, c.is_ascii_graphic());
        let high = [
            c.is_ascii_uppercase(),
            c.is_ascii_lowercase(),
            c.is_ascii_alphabetic(),
            c.is_ascii_digit(),
            c.is_ascii_hexdigit(),
            is_space,
            is_shown || c == b' ',
            is_shown,
        ];
        let low = [
            c == b' ' || c == b'\t',
            c.is_ascii_control(),
            c.is_ascii_punctuation(),
            c.is_ascii_alphanumeric(),
        ];
        (8..).zip(high).chain((0..).zip(low)).map(|(bit, is)| u64::from(is) << bit).sum()
    };
    [(2, classes), (4, |c| c.to_ascii_lowercase().into()), (4, |c| c.to_ascii_uppercase().into())].map(
        |(size, entry)| {
            let (middle, pointer) = (memory.allocate(384 * size).0 + 128 * size, memory.allocate(8).0);
            (0..=255).for_each(|c| memory.write(middle + u64::from(c) * size, size, Slot::of(entry(c))));
            memory.write(pointer, 8, Slot::of(middle));
            pointer
        },
    )
}

/// The number at the start of the text, and the bytes that it takes.
pub(super) fn leading_number(text: &[u8], is_float: bool) -> (f64, usize) {
    let blanks = text.len() - text.trim_ascii_start().len();
    let is_part =
        |byte: &&u8| byte.is_ascii_digit() || b"+-".contains(byte) || is_float && b".eE".contains(byte);
    let most = text[blanks..].iter().take(64).take_while(is_part).count();
    let parsed = |length: usize| {
        Some((str::from_utf8(&text[blanks..][..length]).ok()?.parse().ok()?, blanks + length))
    };
    (1..=most).rev().find_map(parsed).unwrap_or((0.0, 0))
}

impl Simulator<'_> {
    pub(super) fn string(&mut self, pointer: u64, most: u64) -> Vec<u8> {
        self.bytes(pointer, most, |byte| byte != 0)
    }

    fn bytes(&mut self, pointer: u64, most: u64, goes_on: impl Fn(u8) -> bool) -> Vec<u8> {
        let all =
            (0..most.min(MAX_LENGTH)).map(|at| self.memory.read(pointer.wrapping_add(at), 1).bits as u8);
        let bytes: Vec<u8> = all.take_while(|&byte| goes_on(byte)).collect();
        self.steps += bytes.len() as i64 / 2;
        self.spend(bytes.len() as f64 / SCANNED_BYTES_PER_CYCLE);
        bytes
    }

    /// A string without an end nearby is taken to fill its object.
    fn length(&mut self, pointer: u64) -> u64 {
        let seen = self.string(pointer, u64::MAX).len() as u64;
        let rest = if seen == MAX_LENGTH { self.memory.room(pointer).saturating_sub(seen + 1) } else { 0 };
        self.spend(rest as f64 / SCANNED_BYTES_PER_CYCLE);
        seen + rest
    }

    pub(super) fn put_string(&mut self, pointer: u64, text: &[u8]) {
        self.memory.write_bytes(pointer, &[text, &[0]].concat());
    }

    pub(super) fn strings(&mut self, name: &str, call: &Call) -> Option<u64> {
        let [a, b, c] = [0, 1, 2].map(|at| call.arg(at));
        let most = if name.starts_with("strn") { c } else { u64::MAX };
        let found = |position: Option<usize>| position.map_or(0, |position| a.wrapping_add(position as u64));
        Some(match name {
            "memcpy" | "memmove" => {
                self.copy(a, b, c);
                a
            }
            "memset" => {
                self.fill(a, b as u8, c);
                a
            }
            "memcmp" => self.bytes(a, c, |_| true).cmp(&self.bytes(b, c, |_| true)) as i64 as u64,
            "memchr" => found(
                Some(self.bytes(a, c, |byte| byte != b as u8).len())
                    .filter(|&at| (at as u64) < c.min(MAX_LENGTH)),
            ),
            "strlen" => self.length(a),
            "strnlen" => self.string(a, b).len() as u64,
            "strcmp" | "strncmp" | "strcoll" => self.string(a, most).cmp(&self.string(b, most)) as i64 as u64,
            "strcpy" | "strncpy" | "strcat" | "strncat" => {
                let kept = if name.ends_with("cat") { self.string(a, u64::MAX).len() } else { 0 };
                let text = self.string(b, most);
                self.put_string(a.wrapping_add(kept as u64), &text);
                a
            }
            "strdup" => {
                let text = self.string(a, most);
                let copy = self.allocate(text.len() as u64 + 1);
                self.put_string(copy, &text);
                copy
            }
            "strchr" => found(self.string(a, most).iter().chain(&[0]).position(|&byte| byte == b as u8)),
            "strrchr" => found(self.string(a, most).iter().rposition(|&byte| byte == b as u8)),
            "strstr" => {
                let (text, part) = (self.string(a, most), self.string(b, most));
                found((0..=text.len()).find(|&at| text[at..].starts_with(&part)))
            }
            "strspn" | "strcspn" => {
                let set = self.string(b, most);
                self.bytes(a, most, |byte| byte != 0 && set.contains(&byte) == (name == "strspn")).len()
                    as u64
            }
            "tolower" => (a as u8).to_ascii_lowercase().into(),
            "toupper" => (a as u8).to_ascii_uppercase().into(),
            "__ctype_b_loc" => self.library.character_tables[0],
            "__ctype_tolower_loc" => self.library.character_tables[1],
            "__ctype_toupper_loc" => self.library.character_tables[2],
            "atoi" | "atol" | "atoll" => self.number(call, 0, false) as i64 as u64,
            "strtol" | "strtoll" | "strtoul" | "strtoull" => self.number(call, b, false) as i64 as u64,
            "atof" => self.number(call, 0, true).to_bits(),
            "strtod" | "strtold" => self.number(call, b, true).to_bits(),
            "strtof" => (self.number(call, b, true) as f32).to_bits().into(),
            _ => return None,
        })
    }

    /// The text is the first argument. Its end is stored at `end`.
    fn number(&mut self, call: &Call, end: u64, is_float: bool) -> f64 {
        self.spend(NUMBER_CYCLES);
        if call.arg(0) == 0 {
            self.assume(call.span, Guess::MissingArgument);
            return GUESSED_NUMBER as f64;
        }
        let (number, length) = leading_number(&self.string(call.arg(0), 80), is_float);
        self.memory.write(end, 8, Slot::of(call.arg(0).wrapping_add(length as u64)));
        number
    }
}
