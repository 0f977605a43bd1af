//! A trace as JSON in Chrome's format, which Perfetto opens. `docs/report.md` describes it.

use core::ffi::{CStr, c_char};
use core::fmt::{self, Write};
use core::sync::atomic::Ordering::Relaxed;

use super::{PRODUCT, Trace};
use crate::os::{self, Output};

const VERSION: u32 = 1;
const MAX_PATH: usize = 4096;

/// Where and when the program started.
pub struct Origin {
    /// Terminated. The program may change its folder, and would notice a descriptor that stayed open.
    path: [u8; 2 * MAX_PATH],
    process: u32,
    pub cycles: u64,
    nanoseconds: u64,
}

/// A row of the compiler's table, which ends with a null address.
#[repr(C)]
struct Place {
    code: usize,
    /// JSON up to the middle of `args`.
    text: *const c_char,
}

impl Origin {
    pub fn set(&mut self, path: &[u8]) {
        let folder = if path.starts_with(b"/") { 0 } else { os::folder(&mut self.path[..MAX_PATH]) };
        let separator = &b"/"[..folder.min(1)];
        let room = self.path.iter_mut().take(2 * MAX_PATH - 1).skip(folder);
        room.zip(separator.iter().chain(path)).for_each(|(to, &byte)| *to = byte);
        (self.process, self.nanoseconds, self.cycles) = (os::process_id(), os::nanoseconds(), os::cycles());
    }
}

/// A child of the program leaves the file to its parent.
pub fn write(trace: &Trace) {
    let origin = &trace.origin;
    let Some(path) =
        CStr::from_bytes_until_nul(&origin.path).ok().filter(|_| origin.process == os::process_id())
    else {
        return;
    };
    let length = [
        os::cycles().saturating_sub(origin.cycles).max(1),
        os::nanoseconds().saturating_sub(origin.nanoseconds),
    ];
    if Output::create(path)
        .is_none_or(|mut output| events(trace, length, &mut output).and_then(|()| output.flush()).is_err())
    {
        [b"asterix: cannot write the trace ", path.to_bytes(), b"\n"].into_iter().for_each(os::warn);
    }
}

fn events(trace: &Trace, [cycles, nanoseconds]: [u64; 2], output: &mut Output) -> fmt::Result {
    let time = |of: u64| Microseconds((u128::from(of) * u128::from(nanoseconds) / u128::from(cycles)) as u64);
    let (count, origin) = (trace.count.load(Relaxed), trace.origin.cycles);
    let dropped = count.saturating_sub(trace.events.len());
    writeln!(output, r#"{{"otherData":{{"asterix":{VERSION},"dropped":{dropped}}},"traceEvents":["#)?;
    write!(output, r#"{{"ph":"X","pid":1,"tid":0,"ts":0,"dur":{},"name":"program"}}"#, time(cycles))?;
    for event in trace.events.iter().take(count) {
        let [start, end] =
            [&event.start, &event.end].map(|word| time(word.load(Relaxed).saturating_sub(origin)));
        let (length, place) = (Microseconds(end.0.saturating_sub(start.0)), event.place.load(Relaxed));
        let (thread, core, text) = (place >> 32, place as u32, text(event.code.load(Relaxed)));
        write!(
            output,
            ",\n{{\"ph\":\"X\",\"pid\":1,\"tid\":{thread},\"ts\":{start},\"dur\":{length},{text}"
        )?;
        write!(output, r#""core":{core},"busy":{}}}}}"#, time(event.busy.load(Relaxed)))?;
    }
    writeln!(output, "\n]}}")
}

struct Microseconds(u64);

impl fmt::Display for Microseconds {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{:03}", self.0 / 1000, self.0 % 1000)
    }
}

fn text(code: usize) -> &'static str {
    let first: *const Place;
    // SAFETY: only loads an address. The symbol is weak, since a program need not have the table.
    unsafe {
        core::arch::asm!(".weak __asterix_places", ".hidden __asterix_places",
            "mov {}, qword ptr [rip + __asterix_places@GOTPCREL]", out(reg) first, options(nostack, readonly));
    }
    // SAFETY: the rows go on until the one with a null address, and their texts are terminated.
    let found = unsafe {
        let rows = (0..).map_while(|at| first.as_ref().map(|_| &*first.add(at)).filter(|row| row.code != 0));
        rows.filter(|row| row.code == code).find_map(|row| CStr::from_ptr(row.text).to_str().ok())
    };
    found.unwrap_or(if code == PRODUCT {
        r#""name":"matrix product","args":{"#
    } else {
        r#""name":"unknown","args":{"#
    })
}
