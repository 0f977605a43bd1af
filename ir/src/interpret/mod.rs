//! A slow interpreter that checks every access. It says what a module means, so that a test can compare a
//! program before and after a pass.

mod control;
mod effects;
mod format;
mod lanes;
mod libc;
mod memory;
#[cfg(test)]
mod tests;

use cranelift_entity::SecondaryMap;
use smallvec::{SmallVec, smallvec};

use self::memory::{Memory, Storage};
use crate::{Linkage, Module, Name, SymbolId};

#[derive(Clone, Debug)]
pub struct RunOptions {
    /// What follows the program's name in `argv`.
    pub args: Vec<String>,
    /// How many instructions and regions may run.
    pub max_steps: u64,
    pub pieces: PieceOrder,
}

impl Default for RunOptions {
    fn default() -> Self {
        RunOptions { args: Vec::new(), max_steps: 50_000_000, pieces: PieceOrder::Forward }
    }
}

/// How a prune is cut and run. No choice may change the outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PieceOrder {
    /// As one piece.
    Whole,
    /// One granule to a piece, first to last.
    Forward,
    Backward,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// Standard output. Bytes that are not UTF-8 become replacement characters.
    pub output: String,
    pub status: u8,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("access outside every live object")]
    BadAccess,
    #[error("store to a read-only object")]
    ReadOnly,
    #[error("free of what is not a live allocation")]
    BadFree,
    #[error("copy between overlapping ranges")]
    Overlap,
    #[error("call of what is not a function, or with the wrong arguments or results")]
    BadCall,
    #[error("trap")]
    Trap,
    #[error("reached unreachable code")]
    Unreachable,
    #[error("too many steps")]
    StepLimit,
    #[error("calls nest too deep")]
    StackLimit,
    #[error("out of memory")]
    MemoryLimit,
    #[error("the interpreter lacks `{0}`")]
    Unsupported(Name),
}

/// The bits of each lane; a scalar has one.
type Lanes = SmallVec<[u128; 1]>;

/// Why the program runs no further.
enum Stop {
    Exit(u8),
    Fault(Fault),
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Stop {
        Stop::Fault(fault)
    }
}

/// Room for [`control::MAX_DEPTH`] regions in an unoptimized build.
const STACK_BYTES: usize = 256 << 20;

/// Runs `main` of a verified module, on one thread and rounding to nearest.
pub fn interpret(module: &Module, options: &RunOptions) -> Result<Outcome, Fault> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        let running = thread.spawn_scoped(scope, || Machine::load(module, options)?.run());
        running
            .map_err(|_| Fault::MemoryLimit)?
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

struct Machine<'m> {
    module: &'m Module,
    options: &'m RunOptions,
    memory: Memory,
    addresses: SecondaryMap<SymbolId, u64>,
    errno: u64,
    output: Vec<u8>,
    steps: u64,
    depth: usize,
}

impl<'m> Machine<'m> {
    fn load(module: &'m Module, options: &'m RunOptions) -> Result<Self, Fault> {
        let mut memory = Memory::default();
        let mut addresses = SecondaryMap::new();
        for (id, symbol) in &module.symbols {
            addresses[id] = match module.data.get(&id) {
                Some(data) => memory.allocate_with(data.size, &data.bytes, Storage::Static)?,
                None if symbol.linkage == Linkage::Weak && !module.is_defined(id) => 0,
                None => libc::import(&mut memory, id, &symbol.name)?,
            };
        }
        for id in module.symbols.keys() {
            let chain = std::iter::successors(Some(id), |&id| module.symbols[id].alias_of);
            addresses[id] = addresses[chain.last().unwrap_or(id)];
        }
        for (&id, data) in &module.data {
            for entry in &data.relocations {
                let target = addresses[entry.symbol].wrapping_add_signed(entry.addend);
                memory.write(addresses[id] + entry.offset, &target.to_le_bytes())?;
            }
            if data.read_only {
                memory.protect(addresses[id]);
            }
        }
        let errno = memory.allocate_with(4, &[], Storage::Static)?;
        Ok(Machine { module, options, memory, addresses, errno, output: Vec::new(), steps: 0, depth: 0 })
    }

    fn run(mut self) -> Result<Outcome, Fault> {
        let module = self.module;
        let status = match self.run_hooks(&module.constructors, false).and_then(|()| self.run_main()) {
            Ok(status) | Err(Stop::Exit(status)) => status,
            Err(Stop::Fault(fault)) => return Err(fault),
        };
        let status = match self.run_hooks(&module.destructors, true) {
            Ok(()) => status,
            Err(Stop::Exit(status)) => status,
            Err(Stop::Fault(fault)) => return Err(fault),
        };
        Ok(Outcome { output: String::from_utf8_lossy(&self.output).into_owned(), status })
    }

    fn run_hooks(&mut self, hooks: &[(u16, SymbolId)], backward: bool) -> Result<(), Stop> {
        let mut hooks = hooks.to_vec();
        hooks.sort_by_key(|&(priority, _)| priority);
        if backward {
            hooks.reverse();
        }
        hooks.into_iter().try_for_each(|(_, hook)| self.call(self.addresses[hook], &[]).map(drop))
    }

    fn run_main(&mut self) -> Result<u8, Stop> {
        let main = self.module.find("main").ok_or(Fault::Unsupported("main".into()))?;
        let mut pointers = Vec::new();
        for arg in ["program"].into_iter().chain(self.options.args.iter().map(String::as_str)) {
            let string = self.memory.allocate_with(arg.len() as u64 + 1, arg.as_bytes(), Storage::Static)?;
            pointers.extend(string.to_le_bytes());
        }
        let end = pointers.len() as u64;
        let argv = self.memory.allocate_with(end + 8, &pointers, Storage::Static)?;
        let args = [end / 8, argv, argv + end].map(|arg| smallvec![arg.into()]);
        let results = self.call(self.addresses[main], &args)?;
        Ok(results.first().map_or(0, |status| status[0] as u8))
    }
}
