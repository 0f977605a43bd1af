//! The part of the C library that test programs use. Its mathematics is the host's, and sets no `errno`.

use std::cmp::Ordering;

use super::format::format;
use super::memory::{Memory, Storage};
use super::{Fault, Machine, Stop};
use crate::SymbolId;

/// What `stdout` and `stderr` point to.
const STDOUT: u64 = 1;
const STDERR: u64 = 2;

const NO_LIMIT: u64 = u64::MAX;

/// The address of a symbol that has no data in the module.
pub fn import(memory: &mut Memory, symbol: SymbolId, name: &str) -> Result<u64, Fault> {
    match name {
        "stdout" => memory.allocate_with(8, &STDOUT.to_le_bytes(), Storage::Static),
        "stderr" => memory.allocate_with(8, &STDERR.to_le_bytes(), Storage::Static),
        _ => memory.allocate(0, Storage::Symbol(symbol)),
    }
}

/// `None` from a group of functions means that it has none of this name and number of arguments.
type Answer = Result<Option<u64>, Fault>;

impl Machine<'_> {
    pub fn call_library(&mut self, name: &str, args: &[u128]) -> Result<u128, Stop> {
        let words: Vec<u64> = args.iter().map(|&arg| arg as u64).collect();
        let answer = match (name, &words[..]) {
            ("exit", &[status]) => return Err(Stop::Exit(status as u8)),
            ("abort" | "__assert_fail", _) => return Err(Fault::Trap.into()),
            ("__errno_location", []) => Some(self.errno),
            ("abs", &[number]) => Some((number as i32).unsigned_abs().into()),
            ("labs" | "llabs", &[number]) => Some((number as i64).unsigned_abs()),
            _ if name.ends_with("printf") => self.print_formatted(name, args)?,
            _ => (self.print(name, &words)?)
                .or(heap(&mut self.memory, name, &words)?)
                .or(strings(&mut self.memory, name, &words)?)
                .or_else(|| mathematics(name, &words)),
        };
        Ok(answer.ok_or_else(|| Fault::Unsupported(name.into()))?.into())
    }

    fn print(&mut self, name: &str, args: &[u64]) -> Answer {
        let (stream, bytes, result) = match (name, args) {
            ("putchar", &[byte]) => (STDOUT, vec![byte as u8], byte),
            ("putc" | "fputc", &[byte, stream]) => (stream, vec![byte as u8], byte),
            ("puts", &[text]) => (STDOUT, [self.memory.string(text, NO_LIMIT)?, b"\n"].concat(), 1),
            ("fputs", &[text, stream]) => (stream, self.memory.string(text, NO_LIMIT)?.to_vec(), 1),
            ("fwrite", &[data, size, count, stream]) => {
                (stream, self.memory.bytes(data, size.saturating_mul(count))?.to_vec(), count)
            }
            ("fflush" | "perror", [_]) => return Ok(Some(0)),
            _ => return Ok(None),
        };
        self.write_stream(stream, &bytes);
        Ok(Some(result))
    }

    fn write_stream(&mut self, stream: u64, bytes: &[u8]) {
        if stream == STDOUT {
            self.output.extend(bytes);
        }
    }

    fn print_formatted(&mut self, name: &str, args: &[u128]) -> Answer {
        let (stream, buffer, rest) = match (name.trim_start_matches('v'), args) {
            ("printf", rest) => (STDOUT, None, rest),
            ("fprintf", [stream, rest @ ..]) => (*stream as u64, None, rest),
            ("sprintf", [buffer, rest @ ..]) => (STDERR, Some((*buffer as u64, usize::MAX)), rest),
            ("snprintf", [buffer, size, rest @ ..]) => (STDERR, Some((*buffer as u64, *size as usize)), rest),
            _ => return Ok(None),
        };
        let (pattern, values) = match rest {
            &[pattern, list] if name.starts_with('v') => (pattern, self.remaining_arguments(list as u64)),
            [pattern, values @ ..] => (*pattern, values.to_vec()),
            [] => return Ok(None),
        };
        let text = format(&self.memory, self.memory.string(pattern as u64, NO_LIMIT)?, &values)?;
        self.write_stream(stream, &text);
        if let Some((buffer, size @ 1..)) = buffer {
            self.memory.write(buffer, &[&text[..text.len().min(size - 1)], &[0]].concat())?;
        }
        Ok(Some(text.len() as u64))
    }
}

fn heap(memory: &mut Memory, name: &str, args: &[u64]) -> Answer {
    Ok(Some(match (name, args) {
        ("malloc", &[size]) | ("aligned_alloc", &[_, size]) | ("realloc", &[0, size]) => {
            memory.allocate(size, Storage::Heap)?
        }
        ("calloc", &[count, size]) => memory.allocate_with(count.saturating_mul(size), &[], Storage::Heap)?,
        ("realloc", &[old, size]) => {
            let mut bytes = memory.release(old, Storage::Heap)?;
            bytes.truncate(size as usize);
            memory.allocate_with(size, &bytes, Storage::Heap)?
        }
        ("free", [0]) => 0,
        ("free", &[object]) => memory.release(object, Storage::Heap).map(|_| 0)?,
        _ => return Ok(None),
    }))
}

fn strings(memory: &mut Memory, name: &str, args: &[u64]) -> Answer {
    let sign = |order: Ordering| order as i64 as u64;
    Ok(Some(match (name, args) {
        ("memcpy" | "memmove", &[to, from, size]) => memory.copy(to, from, size).map(|()| to)?,
        ("memset", &[to, byte, size]) => {
            memory.bytes_mut(to, size)?.fill(byte as u8);
            to
        }
        ("memcmp", &[a, b, size]) => sign(memory.bytes(a, size)?.cmp(memory.bytes(b, size)?)),
        ("strlen", &[text]) => memory.string(text, NO_LIMIT)?.len() as u64,
        ("strcmp", &[a, b]) => sign(memory.string(a, NO_LIMIT)?.cmp(memory.string(b, NO_LIMIT)?)),
        ("strncmp", &[a, b, limit]) => sign(memory.string(a, limit)?.cmp(memory.string(b, limit)?)),
        ("strcpy" | "strcat", &[to, from]) => {
            let kept = if name == "strcat" { memory.string(to, NO_LIMIT)?.len() } else { 0 };
            let size = memory.string(from, NO_LIMIT)?.len() + 1;
            memory.copy(to + kept as u64, from, size as u64).map(|()| to)?
        }
        ("strchr", &[text, wanted]) => {
            let mut bytes = memory.string(text, NO_LIMIT)?.iter().chain(&[0]);
            bytes.position(|&byte| byte == wanted as u8).map_or(0, |position| text + position as u64)
        }
        ("atoi" | "atol" | "atoll", &[text]) => leading_integer(memory.string(text, NO_LIMIT)?),
        _ => return Ok(None),
    }))
}

fn leading_integer(text: &[u8]) -> u64 {
    let (negative, digits) = match text.trim_ascii_start() {
        [sign @ (b'-' | b'+'), digits @ ..] => (*sign == b'-', digits),
        digits => (false, digits),
    };
    let digits = digits.iter().take_while(|byte| byte.is_ascii_digit());
    let number =
        digits.fold(0u64, |number, digit| number.wrapping_mul(10).wrapping_add((digit - b'0').into()));
    if negative { number.wrapping_neg() } else { number }
}

fn mathematics(name: &str, args: &[u64]) -> Option<u64> {
    macro_rules! evaluate {
        ($float:ty, $name:expr) => {{
            let numbers: Vec<$float> = args.iter().map(|&bits| <$float>::from_bits(bits as _)).collect();
            let result = match ($name, &numbers[..]) {
                ("sqrt", [x]) => x.sqrt(),
                ("cbrt", [x]) => x.cbrt(),
                ("fabs", [x]) => x.abs(),
                ("floor", [x]) => x.floor(),
                ("ceil", [x]) => x.ceil(),
                ("trunc", [x]) => x.trunc(),
                ("round", [x]) => x.round(),
                ("sin", [x]) => x.sin(),
                ("cos", [x]) => x.cos(),
                ("tan", [x]) => x.tan(),
                ("atan", [x]) => x.atan(),
                ("tanh", [x]) => x.tanh(),
                ("exp", [x]) => x.exp(),
                ("log", [x]) => x.ln(),
                ("log2", [x]) => x.log2(),
                ("log10", [x]) => x.log10(),
                ("pow", &[x, y]) => x.powf(y),
                ("atan2", &[x, y]) => x.atan2(y),
                ("hypot", &[x, y]) => x.hypot(y),
                ("fmod", &[x, y]) => x % y,
                ("fmin", &[x, y]) => x.min(y),
                ("fmax", &[x, y]) => x.max(y),
                ("copysign", &[x, y]) => x.copysign(y),
                _ => return None,
            };
            Some(result.to_bits().into())
        }};
    }
    match name.strip_suffix('f') {
        Some(name) => evaluate!(f32, name),
        None => evaluate!(f64, name),
    }
}
