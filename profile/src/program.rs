//! What was instrumented. The compiler writes this into the program, which puts it at the start of its profile.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::{Index, IndexMut};

use asterix_recorder::format;
use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($name:ident)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub u32);

        impl $name {
            pub fn at(position: usize) -> $name {
                $name(position as u32)
            }

            pub(crate) fn all<T>(items: &[T]) -> impl DoubleEndedIterator<Item = ($name, &T)> {
                items.iter().enumerate().map(|(at, item)| ($name::at(at), item))
            }
        }

        impl<T> Index<$name> for Vec<T> {
            type Output = T;

            fn index(&self, id: $name) -> &T {
                &self[id.0 as usize]
            }
        }

        impl<T> IndexMut<$name> for Vec<T> {
            fn index_mut(&mut self, id: $name) -> &mut T {
                &mut self[id.0 as usize]
            }
        }
    )*};
}

ids!(FunctionId BlockId LoopId CallId);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Program {
    pub files: Vec<SourceFile>,
    pub functions: Vec<Function>,
    pub blocks: Vec<Block>,
    pub loops: Vec<Loop>,
    pub calls: Vec<Call>,
    pub sites: Vec<Site>,
    pub counters: u32,
    /// The kind of kernel that the user has called each of these functions.
    pub kernels: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceFile {
    /// As the compiler was given it.
    pub path: String,
    /// Its absolute path and [`digest`], if it holds code of the program and could be read.
    pub identity: Option<(String, u64)>,
}

/// A file, a line and a column. Line 0 is nowhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position(pub u32, pub u32, pub u32);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    pub position: Position,
    /// `None` for a function of a library.
    pub entry: Option<BlockId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Block {
    pub function: FunctionId,
    pub position: Position,
    /// In operations.
    pub work: u32,
    pub count: Count,
    /// One, or the first block of each arm.
    pub next: Vec<BlockId>,
    /// The innermost loop around it.
    pub within: Option<LoopId>,
}

/// How often a block ran. It refers only to blocks that come earlier or have a counter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Count {
    Counter(u32),
    Sum(Vec<BlockId>),
    Difference(BlockId, BlockId),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Loop {
    pub position: Position,
    /// How many loops before it have the same position, by a macro or a header.
    pub twins: u32,
    pub outer: Option<LoopId>,
    /// The block before it, its first, and the one that leads back to that.
    pub entry: BlockId,
    pub header: BlockId,
    pub latch: Option<BlockId>,
    /// The counter with the most times that one run went back.
    pub longest: u32,
    /// As in `do`: the iteration that leaves is a whole one.
    pub tests_last: bool,
    pub recurrences: Vec<Recurrence>,
    /// It is the outermost loop of a matrix product.
    pub is_product: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub block: BlockId,
    pub position: Position,
    /// `None` for a call through a pointer.
    pub callee: Option<FunctionId>,
    /// The functions that it gives to a library.
    pub callbacks: Vec<FunctionId>,
    /// The counter with roughly the operations in all that it ran, if those may differ from call to call.
    pub spent: Option<u32>,
}

/// An access or a variable, in the user's words.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Site {
    pub position: Position,
    pub text: String,
    /// A call of a library whose accesses are not followed. All such calls count as using one location.
    pub is_opaque: bool,
}

/// A variable in a register through which an iteration depends on the one before.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recurrence {
    pub site: Site,
    /// The one block that changes it, if it may also stay as it is.
    pub changed_in: Option<BlockId>,
}

/// A line of the source, for people and JSON.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Line {
    pub file: String,
    pub line: u32,
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// Stands for a file where its name may not be spelled out. Folders count only as far as they tell it from `all` others.
pub fn file_digest<'a>(path: &str, all: impl Iterator<Item = &'a str>) -> u32 {
    let in_common = |other: &str| path.rsplit('/').zip(other.rsplit('/')).take_while(|(a, b)| a == b).count();
    let parts = 1 + all.filter(|&other| other != path).map(in_common).max().unwrap_or(0);
    digest(path.rsplit('/').take(parts).collect::<String>().as_bytes()) as u32
}

/// The same for a file with and without carriage returns and a byte order mark.
pub fn digest(source: &[u8]) -> u64 {
    let text = source.strip_prefix(b"\xef\xbb\xbf").unwrap_or(source);
    format::checksum(&text.iter().copied().filter(|&byte| byte != b'\r').collect::<Vec<u8>>())
}

impl Program {
    pub fn defines(&self, name: &str) -> bool {
        self.functions.iter().any(|function| function.name == name && function.entry.is_some())
    }

    pub fn line(&self, Position(file, line, _): Position) -> Line {
        Line { file: self.files.get(file as usize).map_or(String::new(), |file| file.path.clone()), line }
    }

    /// Leaves of each absolute path only the end that tells it from the others.
    pub fn shorten_paths(&mut self) {
        let ends = |path: &str| -> Vec<String> {
            let starts = path.rmatch_indices('/').map(|(at, _)| at + 1).chain([0]);
            starts.map(|start| path[start..].to_owned()).collect()
        };
        let mut uses = BTreeMap::<String, usize>::new();
        self.files
            .iter()
            .flat_map(|file| ends(&file.path))
            .for_each(|end| *uses.entry(end).or_default() += 1);
        for file in self.files.iter_mut().filter(|file| file.path.starts_with('/')) {
            if let Some(end) = ends(&file.path).into_iter().find(|end| uses[end] == 1) {
                file.path = end;
            }
        }
    }

    pub(crate) fn name_at(&self, block: BlockId) -> &str {
        &self.functions[self.blocks[block].function].name
    }

    /// Whether all that it refers to is there.
    pub(crate) fn is_consistent(&self) -> bool {
        let has_block = |id: &BlockId| (id.0 as usize) < self.blocks.len();
        let has_function = |id: &FunctionId| (id.0 as usize) < self.functions.len();
        let is_sound = |block: &Block| {
            let has_count = match &block.count {
                Count::Counter(counter) => *counter < self.counters,
                Count::Sum(parts) => parts.iter().all(has_block),
                Count::Difference(whole, part) => has_block(whole) && has_block(part),
            };
            has_count
                && has_function(&block.function)
                && block
                    .next
                    .iter()
                    .all(|next| has_block(next) && self.blocks[*next].function == block.function)
                && block.within.is_none_or(|id| (id.0 as usize) < self.loops.len())
        };
        self.blocks.iter().all(is_sound)
            && FunctionId::all(&self.functions).all(|(id, function)| {
                function.entry.is_none_or(|entry| has_block(&entry) && self.blocks[entry].function == id)
            })
            && self.calls.iter().all(|call| {
                has_block(&call.block)
                    && call.spent.is_none_or(|counter| counter < self.counters)
                    && call.callee.iter().chain(&call.callbacks).all(has_function)
            })
            && LoopId::all(&self.loops).all(|(id, source)| {
                [source.entry, source.header].iter().chain(&source.latch).all(has_block)
                    && source.recurrences.iter().flat_map(|each| &each.changed_in).all(has_block)
                    && source.longest < self.counters
                    && source.outer.is_none_or(|outer| outer < id)
            })
    }
}
