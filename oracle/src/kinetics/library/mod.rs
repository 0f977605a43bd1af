//! Stand-ins for the C library and the runtime. They read files that the program names, and change nothing outside.

mod files;
pub(super) mod math;
mod options;
pub(super) mod ranks;
mod runtime;
mod strings;

use asterix_ir::{Module, Name, Span};

use super::code::{Callee, Nest, Step};
use super::control::Flow;
use super::memory::{Memory, address_of, symbol_at};
use super::{Guess, Simulator, Slot};

/// In cycles.
const SHORT_CALL: f64 = 10.0;
const ALLOCATION: f64 = 40.0;
/// What `qsort` spends on a comparison, beside the call: half of its branches go astray.
const COMPARISON: f64 = 18.0;

pub(super) struct State {
    pub files: files::Files,
    /// What `errno` and the tables of `<ctype.h>` are reached through.
    errno: u64,
    character_tables: [u64; 3],
    random: u64,
    /// Where `getopt` goes on: the argument, and the letter within it.
    argument: u64,
    letter: usize,
    /// What `atexit` was given.
    pub handlers: Vec<u64>,
}

/// A call's arguments, and where it is written.
struct Call {
    args: Vec<Slot>,
    span: Span,
}

impl Call {
    fn arg(&self, at: usize) -> u64 {
        self.args.get(at).map_or(0, |arg| arg.bits)
    }
}

impl State {
    pub fn new(module: &Module, memory: &mut Memory) -> State {
        let files = files::Files::default();
        for (id, symbol) in &module.symbols {
            let first_word = match &*symbol.name {
                "stdin" => files::Files::STANDARD_INPUT,
                "stdout" | "stderr" | "optind" => 1,
                // The site of a recursion. Its tasks are priced, not simulated: this is the count that means "never fork".
                name if name.contains(".fork") && module.data.contains_key(&id) => i64::MAX as u64,
                _ => continue,
            };
            memory.write(address_of(id), 8, Slot::of(first_word));
        }
        State {
            files,
            errno: memory.allocate(4).0,
            character_tables: strings::character_tables(memory),
            random: 1,
            argument: 1,
            letter: 0,
            handlers: Vec::new(),
        }
    }
}

impl<'a> Simulator<'a> {
    /// Takes its arguments from `passing`, and leaves its result there.
    pub(super) fn library(&mut self, name: &Name, step: &Step, nest: &Nest, limit: i64) -> Flow {
        let call = Call { args: std::mem::take(&mut self.passing), span: nest.inst.span };
        self.steps += 4;
        self.spend(SHORT_CALL);
        // glibc's headers rename some functions.
        let plain = name
            .trim_start_matches("__isoc99_")
            .trim_start_matches("__isoc23_")
            .trim_end_matches("_unlocked");
        let answer = match plain {
            "exit" | "_exit" | "_Exit" | "abort" | "__assert_fail" => return Flow::Unreachable,
            "longjmp" | "_longjmp" | "siglongjmp" => {
                self.assume_here(call.span, Guess::CutShort);
                return Flow::Unreachable;
            }
            "qsort" => Some(self.sort(&call, limit)),
            _ => (self.heap(plain, &call))
                .or_else(|| self.strings(plain, &call))
                .or_else(|| self.files(plain, &call))
                .or_else(|| self.runtime(plain, &call, step.site))
                .or_else(|| self.miscellany(plain, &call)),
        };
        if answer.is_none() {
            self.assume(call.span, Guess::UnknownFunction(name.clone()));
        }
        self.passing = call.args;
        self.passing.clear();
        let bits = answer.map(|bits| step.to.truncate(bits.into()) as u64);
        self.passing
            .push(Slot { ready: self.pipeline.issue(0.0, 0.0), ..bits.map_or(Slot::guess(0), Slot::of) });
        Flow::Yield
    }

    /// Books code that is not simulated, at about two instructions in a cycle.
    fn spend(&mut self, cycles: f64) {
        self.pipeline.occupy(cycles);
        self.ledger.pending.busy += cycles;
        self.ledger.pending.instructions += 2.0 * cycles;
    }

    fn allocate(&mut self, size: u64) -> u64 {
        let (pointer, pages) = self.memory.allocate(size);
        self.spend(ALLOCATION);
        self.ledger.pending.faults += pages;
        pointer
    }

    fn heap(&mut self, name: &str, call: &Call) -> Option<u64> {
        Some(match name {
            "malloc" | "__asterix_borrow" => self.allocate(call.arg(0)),
            "aligned_alloc" | "memalign" => self.allocate(call.arg(1)),
            "posix_memalign" => {
                let pointer = self.allocate(call.arg(2));
                self.memory.write(call.arg(0), 8, Slot::of(pointer));
                0
            }
            "calloc" | "mmap" => {
                let size = call.arg(1).saturating_mul(if name == "mmap" { 1 } else { call.arg(0) });
                let pointer = self.allocate(size);
                self.memory.fill(pointer, 0, size);
                pointer
            }
            "realloc" => {
                let pointer = self.allocate(call.arg(1));
                self.memory.hand_over(call.arg(0), pointer);
                self.steps += (Memory::written_of(call.arg(1)) / 8) as i64;
                self.memory.release(call.arg(0));
                pointer
            }
            "free" | "munmap" | "__asterix_return" => {
                self.memory.release(call.arg(0));
                0
            }
            _ => return None,
        })
    }

    /// Leaves the elements as they are. One comparison stands for all.
    fn sort(&mut self, call: &Call, limit: i64) -> u64 {
        let (base, count) = (call.arg(0), call.arg(1) as f64);
        let callee = symbol_at(call.arg(3)).and_then(|at| self.program.callees.get(at));
        if let Some(Callee::Code(compare)) = callee.filter(|_| count > 1.0) {
            let mark = self.mark();
            self.spend(COMPARISON);
            self.passing = [base, base.wrapping_add(call.arg(2))].map(Slot::of).into();
            self.enter(compare, false, limit);
            self.settle();
            self.ledger.repeat(mark.ledger, count * count.log2() - 1.0);
        }
        0
    }

    fn miscellany(&mut self, name: &str, call: &Call) -> Option<u64> {
        let mut random = || {
            self.library.random = self.library.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            self.library.random >> 33
        };
        Some(match name {
            "rand" | "random" | "rand_r" | "lrand48" => random(),
            "drand48" | "erand48" => (random() as f64 / (1u64 << 31) as f64).to_bits(),
            "abs" => (call.arg(0) as i32).unsigned_abs().into(),
            "labs" | "llabs" => (call.arg(0) as i64).unsigned_abs(),
            "__errno_location" => self.library.errno,
            "getopt" | "getopt_long" => self.next_option(call, name != "getopt"),
            "atexit" => {
                self.library.handlers.push(call.arg(0));
                0
            }
            "getenv" => {
                self.assume(call.span, Guess::UnsetVariable);
                0
            }
            "srand" | "srandom" | "srand48" | "time" | "clock" | "clock_gettime" | "gettimeofday"
            | "signal" | "setlocale" | "setjmp" | "_setjmp" | "__sigsetjmp" => 0,
            _ => return None,
        })
    }
}
