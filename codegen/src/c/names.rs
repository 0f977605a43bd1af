//! Identifiers that clash with nothing.

use rustc_hash::{FxHashMap, FxHashSet};

/// Keywords, predefined macros, what pragmas spell, our own names, and what a compiler may call unasked.
const RESERVED: &str = "alignas alignof asm auto bool break case char const constexpr continue default do double else \
    enum extern false float for goto if inline int long nullptr register restrict return short signed sizeof static \
    static_assert struct switch thread_local true typedef typeof typeof_unqual union unsigned void volatile while \
    defined linux unix i386 omp parallel simd schedule dynamic reduction taskloop grainsize shared min max \
    NULL errno ptr ANYWHERE UNUSED IN_ORDER AS_WRITTEN SETS_ERRNO";
const CALLED_UNASKED: &str = "memcpy memmove memset memcmp bcmp strlen malloc free qsort sqrt sqrtf sqrtl floor floorf \
    floorl ceil ceilf ceill trunc truncf truncl fma fmaf";

/// The names in scope. Those of a block are released at its end.
#[derive(Default)]
pub struct Names<'outer> {
    outer: Option<&'outer Names<'outer>>,
    taken: FxHashSet<String>,
    /// In the order of their declaration: each name, its stem, and the stem's number before it.
    declared: Vec<(String, String, u32)>,
    /// For each stem, the suffix to try next.
    numbers: FxHashMap<String, u32>,
}

impl<'outer> Names<'outer> {
    pub fn within(outer: &'outer Names<'outer>) -> Self {
        Names { outer: Some(outer), ..Names::default() }
    }

    /// As close to the user's words as is possible: `a[i + 1]` gives `a_i_1`.
    pub fn fresh(&mut self, words: &str) -> String {
        let stem = stem(words);
        let first = self.numbers.get(&stem).copied().unwrap_or(1);
        let spell = |number| if number == 1 { stem.clone() } else { format!("{stem}_{number}") };
        let number = (first..).find(|&number| self.is_free(&spell(number))).unwrap_or(first);
        let name = spell(number);
        self.taken.insert(name.clone());
        self.numbers.insert(stem.clone(), number + 1);
        self.declared.push((name.clone(), stem, first));
        name
    }

    /// Keeps internal symbols from capturing the calls that the compiler makes up.
    pub fn reserve_library(&mut self) {
        self.taken.extend(CALLED_UNASKED.split(' ').map(str::to_owned));
    }

    pub fn is_free(&self, name: &str) -> bool {
        !self.taken.contains(name)
            && self.outer.map_or_else(|| !is_reserved(name), |outer| outer.is_free(name))
    }

    /// For [`Self::leave`].
    pub fn enter(&self) -> usize {
        self.declared.len()
    }

    pub fn leave(&mut self, mark: usize) {
        for (name, stem, number) in self.declared.drain(mark..).rev() {
            self.taken.remove(&name);
            self.numbers.insert(stem, number);
        }
    }
}

fn stem(words: &str) -> String {
    let parts = words.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|part| !part.is_empty());
    let joined = parts.take(4).collect::<Vec<_>>().join("_");
    // The compiler's own names start with an underscore, and those of our helpers and of OpenMP with these.
    let has_prefix = |name: &str| ["ax_", "omp_", "GOMP_"].iter().any(|prefix| name.starts_with(prefix));
    match joined.trim_start_matches('_') {
        name if name.starts_with(|c: char| c.is_ascii_alphabetic()) && !has_prefix(name) => name.to_owned(),
        name => format!("v{name}"),
    }
}

fn is_reserved(name: &str) -> bool {
    let is_number = |digits: &str| digits.parse::<u8>().is_ok();
    let is_type = name.strip_prefix(['i', 'u', 'f']).is_some_and(|size| {
        let (bits, lanes) = size.split_once('x').unwrap_or((size, "1"));
        matches!(bits, "8" | "16" | "32" | "64" | "80" | "128") && is_number(lanes)
    });
    is_type || RESERVED.split(' ').any(|word| word == name)
}
