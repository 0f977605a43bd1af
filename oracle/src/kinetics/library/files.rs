//! `<stdio.h>` and its descriptors. Output takes time and goes nowhere.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::rc::Rc;

use super::Call;
use super::strings::leading_number;
use crate::kinetics::assumption::{GUESSED_BYTES, GUESSED_NUMBER};
use crate::kinetics::memory::Memory;
use crate::kinetics::{Guess, Simulator, Slot};

/// So much of a file is read. The rest is taken to repeat it.
const SAMPLE_BYTES: u64 = 256 << 10;
const MAX_OPEN: usize = 256;
/// A stream or descriptor is this much more than its position among the inputs.
const FIRST_HANDLE: u64 = 3;
/// In cycles: for a call that formats or parses, and for each of its values.
const FORMAT: f64 = 80.0;
const CONVERSION: f64 = 150.0;
const END: u64 = u64::MAX;

struct Input {
    sample: Rc<[u8]>,
    size: u64,
    position: u64,
    is_made_up: bool,
}

pub(in crate::kinetics) struct Files {
    /// The standard input is first.
    inputs: Vec<Input>,
    /// The one that was last read.
    latest: usize,
    made_up: Rc<[u8]>,
}

impl Default for Files {
    fn default() -> Files {
        let word = |at: u64| {
            format!(
                "{}{}",
                at.wrapping_mul(0x9e37_79b9) / 64 % GUESSED_NUMBER,
                if at.is_multiple_of(8) { '\n' } else { ' ' }
            )
        };
        let text: String = [format!("{GUESSED_NUMBER}\n")].into_iter().chain((1..=4096).map(word)).collect();
        let mut files = Files { inputs: Vec::new(), latest: 0, made_up: text.as_bytes().into() };
        files.open(None);
        files
    }
}

impl Files {
    pub const STANDARD_INPUT: u64 = FIRST_HANDLE;

    /// Only a regular file is read: opening anything else may block, or have an effect.
    fn open(&mut self, path: Option<&Path>) -> u64 {
        let real = path.filter(|_| self.inputs.len() < MAX_OPEN).and_then(|path| {
            let size = fs::metadata(path).ok().filter(|found| found.is_file() && found.len() > 0)?.len();
            let mut sample = Vec::new();
            File::open(path)
                .ok()?
                .take(SAMPLE_BYTES)
                .read_to_end(&mut sample)
                .ok()
                .filter(|&read| read > 0)?;
            Some(Input { sample: sample.into(), size, position: 0, is_made_up: false })
        });
        self.inputs.truncate(MAX_OPEN);
        let made_up =
            || Input { sample: self.made_up.clone(), size: GUESSED_BYTES, position: 0, is_made_up: true };
        self.inputs.push(real.unwrap_or_else(made_up));
        FIRST_HANDLE + self.inputs.len() as u64 - 1
    }

    fn input(&mut self, handle: u64) -> &mut Input {
        self.latest =
            ((handle as u32 as u64).saturating_sub(FIRST_HANDLE) as usize).min(self.inputs.len() - 1);
        &mut self.inputs[self.latest]
    }

    pub fn unread(&self) -> u64 {
        self.inputs[self.latest].left()
    }

    pub fn exhaust(&mut self) {
        let input = &mut self.inputs[self.latest];
        input.position = input.size;
    }
}

impl Input {
    fn left(&self) -> u64 {
        self.size.saturating_sub(self.position)
    }

    fn ahead(&self) -> impl Iterator<Item = u8> {
        (self.position..self.size).map(|at| self.sample[(at % self.sample.len() as u64) as usize])
    }
}

impl Simulator<'_> {
    pub(super) fn files(&mut self, name: &str, call: &Call) -> Option<u64> {
        let [a, b, c, d] = [0, 1, 2, 3].map(|at| call.arg(at));
        Some(match name {
            "fopen" | "fopen64" | "open" | "open64" => {
                let path = self.string(a, u64::MAX);
                self.steps += (SAMPLE_BYTES / 64) as i64;
                self.library.files.open(Some(Path::new(OsStr::from_bytes(&path))))
            }
            "fread" => self.read(call, d, a, b.saturating_mul(c)) / b.max(1),
            "read" => self.read(call, a, b, c),
            "getc" | "fgetc" | "getchar" => {
                let byte = self.library.files.input(a).ahead().next();
                self.consume(call, a, 1);
                byte.map_or(END, u64::from)
            }
            "fgets" => {
                let line = self.line(call, c, (b as u32).saturating_sub(1).into());
                self.put_string(a, &line);
                if line.is_empty() { 0 } else { a }
            }
            "getline" => {
                let line = self.line(call, c, u64::MAX);
                self.memory.release(self.memory.read(a, 8).bits);
                let buffer = self.allocate((line.len() as u64 + 1).next_power_of_two());
                self.memory.write(a, 8, Slot::of(buffer));
                self.put_string(buffer, &line);
                if line.is_empty() { END } else { line.len() as u64 }
            }
            "scanf" | "fscanf" => {
                let (handle, first) = if name == "scanf" { (Files::STANDARD_INPUT, 0) } else { (a, 1) };
                let text: Vec<u8> = self.library.files.input(handle).ahead().take(256).collect();
                let (count, length) = self.scan(call, first, &text);
                self.consume(call, handle, length as u64);
                count
            }
            "sscanf" => {
                let text = self.string(a, 256);
                self.scan(call, 1, &text).0
            }
            "fseek" | "fseeko" | "lseek" | "rewind" => {
                let input = self.library.files.input(a);
                input.position = [0, input.position, input.size][c as usize % 3].wrapping_add(b);
                if name == "lseek" { input.position } else { 0 }
            }
            "ftell" | "ftello" => self.library.files.input(a).position,
            "feof" => (self.library.files.input(a).left() == 0).into(),
            "fileno" => a,
            "fwrite" | "write" => {
                let (data, bytes) = if name == "write" { (b, c) } else { (a, b.saturating_mul(c)) };
                self.sweep(&[data], bytes);
                self.transfer(bytes);
                c
            }
            "putc" | "fputc" | "putchar" => a,
            "puts" | "fputs" => {
                let length = self.string(a, u64::MAX).len();
                self.transfer(length as u64);
                1
            }
            "fclose" | "close" | "fflush" | "ferror" | "perror" | "setvbuf" | "setbuf" | "clearerr" => 0,
            _ if name.ends_with("printf") => {
                let pattern =
                    usize::from(name != "printf" && name != "vprintf") + usize::from(name.contains("sn"));
                self.spend(FORMAT + CONVERSION * call.args.len().saturating_sub(pattern + 1) as f64);
                if name.trim_start_matches('v').starts_with('s') {
                    // Different values should still give different strings.
                    let values = call
                        .args
                        .iter()
                        .skip(pattern + 1)
                        .fold(0u64, |sum, arg| sum.wrapping_mul(31).wrapping_add(arg.bits));
                    self.put_string(a, format!("{:07}", values % 10_000_000).as_bytes());
                }
                7
            }
            _ => return None,
        })
    }

    fn transfer(&mut self, bytes: u64) {
        let machine = self.setup.machine;
        self.pipeline.occupy(machine.cycles(bytes as f64 / machine.storage.gb_per_s));
    }

    /// Moves on in an input, and gives the bytes that were there.
    fn consume(&mut self, call: &Call, handle: u64, most: u64) -> u64 {
        let input = self.library.files.input(handle);
        let length = most.min(input.left());
        input.position += length;
        if input.is_made_up {
            self.assume(call.span, Guess::MissingInput);
        }
        self.transfer(length);
        length
    }

    fn read(&mut self, call: &Call, handle: u64, buffer: u64, most: u64) -> u64 {
        let bytes: Vec<u8> =
            self.library.files.input(handle).ahead().take(Memory::written_of(most) as usize).collect();
        let length = self.consume(call, handle, most);
        self.memory.write_bytes(buffer, &bytes);
        self.memory.continue_after(buffer, length);
        self.sweep(&[buffer], length);
        length
    }

    fn line(&mut self, call: &Call, handle: u64, most: u64) -> Vec<u8> {
        let (input, most) = (self.library.files.input(handle), Memory::written_of(most) as usize);
        let length = input.ahead().take(most).position(|byte| byte == b'\n').map_or(most, |at| at + 1);
        let line: Vec<u8> = input.ahead().take(length).collect();
        self.steps += line.len() as i64 / 4;
        self.consume(call, handle, line.len() as u64);
        line
    }

    /// Takes a word for each conversion of the format, which is the argument `first`. Gives `scanf`'s result, and the
    /// bytes that it used.
    fn scan(&mut self, call: &Call, first: usize, text: &[u8]) -> (u64, usize) {
        let (pattern, mut used, mut count) = (self.string(call.arg(first), u64::MAX), 0, 0);
        let is_separator = |byte: &u8| byte.is_ascii_whitespace() || b",;:".contains(byte);
        self.steps += 64;
        let parts: Vec<&[u8]> = pattern.split(|&byte| byte == b'%').collect();
        for (at, target) in (1..parts.len()).zip(call.args.iter().skip(first + 1)) {
            let (before, conversion) = (parts[at - 1], parts[at]);
            let skipped = before.iter().position(|byte| b"diuxfegsc]".contains(byte)).filter(|_| at > 1);
            for literal in before[skipped.map_or(0, |end| end + 1)..].split(u8::is_ascii_whitespace) {
                used = text.len() - text[used..].trim_ascii_start().len();
                used += if text[used..].starts_with(literal) { literal.len() } else { 0 };
            }
            used += text[used..].iter().take_while(|byte| is_separator(byte)).count();
            let word = text[used..].split(is_separator).next().unwrap_or_default();
            if word.is_empty() {
                break;
            }
            let letters: Vec<u8> =
                conversion.iter().copied().skip_while(u8::is_ascii_digit).take(3).collect();
            let ((number, length), target) = (leading_number(word, true), target.bits);
            let length =
                if length == 0 || matches!(letters[..], [b's' | b'[', ..]) { word.len() } else { length };
            match letters[..] {
                [b'l' | b'L', b'f' | b'g' | b'e', ..] => {
                    self.memory.write(target, 8, Slot::of(number.to_bits()))
                }
                [b'f' | b'g' | b'e', ..] => {
                    self.memory.write(target, 4, Slot::of((number as f32).to_bits().into()))
                }
                [b'l' | b'z' | b'j', ..] => self.memory.write(target, 8, Slot::of(number as i64 as u64)),
                [b'h', ..] => self.memory.write(target, 2, Slot::of(number as i64 as u64)),
                [b's' | b'[', ..] => self.put_string(target, word),
                [b'c', ..] => self.memory.write(target, 1, Slot::of(word[0].into())),
                _ => self.memory.write(target, 4, Slot::of(number as i64 as u64)),
            }
            self.spend(CONVERSION);
            (used, count) = (used + length, count + 1);
        }
        (if count == 0 { END } else { count }, used)
    }
}
