//! What the functions of the C library do. One that is not listed is unknown code.

use std::sync::Arc;

use asterix_ir::{
    Def, Function, InstId, Linkage, Module, Op, Param, Purity, Symbol, SymbolId, SymbolKind, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::BarrierKind::{self, Allocates, Atomic, Exits, InputOutput, LibraryState, ThreadLocal};
use super::objects::Origin;
use super::stride::ONWARD;
use super::{Effects, MemoryView, format};
use crate::streams::{Channel, Stream, Transfer};
use Returns::{Blank, Data, DataOrForeign, Errno, Foreign, Fresh, Number, Resized, Within};

const MAX_FORMAT_SIZE: usize = 4096;

/// Real and complex functions that touch no memory. Each has a twin with `f`, and one with `l`.
const EXACT_MATH: &str = "fabs floor ceil trunc round roundeven rint nearbyint copysign fmin fmax cbrt creal \
    cimag conj cproj __isnan __isinf __finite __signbit __fpclassify isnan isinf finite";
/// As above, but they may set `errno`.
const MATH: &str = "sqrt sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh exp exp2 exp10 expm1 \
    log log2 log10 log1p logb ilogb pow hypot fmod remainder fdim fma ldexp scalbn scalbln nextafter \
    nexttoward erf erfc tgamma lround llround lrint llrint j0 j1 jn y0 y1 yn cabs carg csqrt cexp clog cpow \
    csin ccos ctan casin cacos catan csinh ccosh ctanh casinh cacosh catanh";

/// Names, and what they do. The letters give the [`Role`] of each argument in turn.
const TABLE: &[(&str, Entry)] = &[
    (
        "abs labs llabs imaxabs div ldiv lldiv ffs ffsl ffsll htonl htons ntohl ntohs difftime",
        plain("", Data),
    ),
    ("__mulsc3 __muldc3 __mulxc3 __divsc3 __divdc3 __divxc3 __powisf2 __powidf2 __powixf2", plain("", Data)),
    ("frexp frexpf frexpl modff", plain("-4", Data)),
    ("modf", plain("-8", Data)),
    ("sincosf", plain("-44", Number).errno()),
    ("sincos", plain("-88", Number).errno()),
    ("remquo remquof remquol", plain("--4", Data).errno()),
    ("lgamma_r lgammaf_r", plain("-4", Data).errno()),
    ("lgamma lgammaf lgammal gamma", plain("", Data).errno().stops(LibraryState)),
    // Strings and bytes.
    ("strlen strnlen wcslen", plain("r.", Number)),
    ("strcmp strncmp memcmp bcmp strspn strcspn", plain("rr.", Number)),
    ("strchr strrchr strchrnul memchr memrchr", plain("r..", Within(0))),
    ("strstr strpbrk", plain("rr", Within(0))),
    ("strcpy stpcpy strncpy stpncpy", plain("wr.", Within(0))),
    ("memcpy memmove mempcpy", plain("WR.", Within(0))),
    ("memset", plain("W-.", Within(0))),
    ("bzero explicit_bzero", plain("w.", Number)),
    ("strcat strncat", plain("ur.", Within(0))),
    ("qsort", plain("u..c", Number)),
    ("bsearch", plain("rr..c", Within(1))),
    ("rand_r", plain("u", Number)),
    // These depend on the locale.
    ("tolower toupper isalpha isdigit isalnum isspace isupper islower", plain("", Data).localized()),
    ("ispunct isprint isgraph iscntrl isxdigit isblank", plain("", Data).localized()),
    ("__ctype_b_loc __ctype_tolower_loc __ctype_toupper_loc", plain("", Foreign).localized()),
    ("strcasecmp strncasecmp strcoll", plain("rr.", Number).localized()),
    ("atoi atof", plain("r", Number).errno().localized()),
    ("atol atoll", plain("r", Data).errno().localized()),
    ("strtol strtoul strtoll strtoull strtoimax strtoumax", plain("re.", Data).errno().localized()),
    ("strtod strtof strtold", plain("re", Data).errno().localized()),
    ("sprintf", plain("wP", Number).errno().localized()),
    ("snprintf", plain("w.P", Number).errno().localized()),
    ("sscanf", plain("rS", Number).errno().localized()),
    // Allocation.
    ("aligned_alloc memalign", plain("..", Blank(1)).errno().stops(Allocates)),
    ("malloc calloc valloc", plain("..", Blank(0)).errno().stops(Allocates)),
    ("realloc reallocarray", plain("f..", Resized).errno().stops(Allocates)),
    ("posix_memalign", plain("a..", Number).errno().stops(Allocates)),
    ("strdup strndup", plain("r.", Fresh).errno().stops(Allocates)),
    ("free", plain("f", Number).stops(Allocates)),
    // Hidden state.
    (
        "rand random drand48 lrand48 mrand48 srand srandom srand48 clock",
        plain(".", Number).stops(LibraryState),
    ),
    ("time gettimeofday", plain("oo", Number).errno().stops(LibraryState)),
    ("timespec_get", plain("o.", Number).errno().stops(LibraryState)),
    ("clock_gettime", plain(".o", Number).errno().stops(LibraryState)),
    ("strtok", plain("kr", Foreign).stops(LibraryState)),
    ("getenv", plain("r", Foreign).stops(LibraryState)),
    ("strerror", plain(".", Foreign).errno().stops(LibraryState)),
    ("__errno_location", plain("", Errno).stops(ThreadLocal)),
    ("pthread_self thrd_current", plain("", Foreign).stops(ThreadLocal)),
    // Input and output.
    ("printf", io("P", Number)),
    ("fprintf dprintf", io("-P", Number)),
    ("vprintf vfprintf", io("kkk", Number)),
    ("scanf", io("S", Number)),
    ("fscanf", io("-S", Number)),
    ("puts fputs perror remove unlink", io("r-", Number)),
    ("putchar putc fputc ungetc getchar getc fgetc getchar_unlocked putchar_unlocked", io("", Data)),
    ("getc_unlocked putc_unlocked fflush fclose feof ferror clearerr fileno", io("", Data)),
    ("fseek ftell rewind close lseek sleep usleep", io("", Number)),
    ("fopen", io("rr", Foreign)),
    ("open", io("r..", Number)),
    ("tmpfile", io("", Foreign)),
    ("fgets", io("w.-", Within(0))),
    ("fread", io("X..-", Number)),
    ("fwrite", io("r..-", Number)),
    ("read", io(".W.", Number)),
    ("write", io(".R.", Number)),
    // Ways out.
    ("exit _exit _Exit quick_exit abort", plain(".", Number).stops(Exits)),
    ("__assert_fail", plain("rr.r", Number).stops(Exits)),
    ("longjmp _longjmp siglongjmp", plain("k-", Number).stops(Exits)),
    // Synchronization.
    ("pthread_mutex_lock pthread_mutex_trylock pthread_mutex_unlock", plain("u", Number).stops(Atomic)),
    ("pthread_cond_signal pthread_cond_broadcast pthread_barrier_wait", plain("u", Number).stops(Atomic)),
    ("pthread_cond_wait", plain("uu", Number).stops(Atomic)),
    ("sem_wait sem_post", plain("u", Number).errno().stops(Atomic)),
];

/// The entries of the runtime that pipelines call. Those that give memory count as effects, so that they stay in place.
const STREAM_TABLE: &[(&str, Entry)] = &[
    ("__asterix_stream_open", plain("....", Blank(4)).errno()),
    ("__asterix_stream_ring", plain("u.", Blank(2)).errno()),
    ("__asterix_stream_end", plain("u.", Number).errno()),
    ("__asterix_stream_close", plain("f", Number).errno()),
    ("__asterix_swap_errno", plain(".", Number).errno().stops(ThreadLocal)),
    ("__asterix_descriptor __asterix_unrelated", plain("..", Number).errno().stops(LibraryState)),
];

/// The functions that use just one part of the library's state.
const CHANNELS: &[(&str, Channel)] = &[
    ("scanf getchar getchar_unlocked", Channel::Input(Stream::Standard("stdin"))),
    ("fscanf getc fgetc getc_unlocked feof ferror read", Channel::Input(Stream::Argument(0))),
    ("ungetc", Channel::Input(Stream::Argument(1))),
    ("fgets", Channel::Input(Stream::Argument(2))),
    ("fread", Channel::Input(Stream::Argument(3))),
    ("printf puts putchar putchar_unlocked", Channel::Output(Stream::Standard("stdout"))),
    ("fprintf dprintf fflush write", Channel::Output(Stream::Argument(0))),
    ("fputs putc fputc putc_unlocked", Channel::Output(Stream::Argument(1))),
    ("fwrite", Channel::Output(Stream::Argument(3))),
    ("rand random drand48 lrand48 mrand48 srand srandom srand48", Channel::Random),
];

impl MemoryView<'_> {
    fn library_entry(&self, func: &Function, call: InstId) -> Option<Entry> {
        self.memory.library.entries.get(&func.callee(call)?).copied()
    }

    /// The one part of the library's state that a call uses.
    pub(crate) fn channel(&self, func: &Function, call: InstId) -> Option<Channel> {
        self.library_entry(func, call)?.channel
    }

    pub(crate) fn transfer(&self, func: &Function, call: InstId) -> Option<Transfer> {
        let entry = self.library_entry(func, call)?;
        let (buffer, size, count) = match (entry.roles, &func[call].args[1..]) {
            ("X..-" | "r..-", &[buffer, size, count, _]) => (buffer, Some(size), count),
            (".W." | ".R.", &[_, buffer, count]) => (buffer, None, count),
            _ => return None,
        };
        Some(Transfer { buffer, size, count, is_input: matches!(entry.channel?, Channel::Input(_)) })
    }

    /// Whether two accesses may share a byte, each with its address as it is at any time.
    pub(crate) fn may_ever_overlap(&self, func: &Function, a: (Value, u64), b: (Value, u64)) -> bool {
        let Some(((first, a_shift), (second, b_shift))) =
            self.pointees(func, a.0).zip(self.pointees(func, b.0))
        else {
            return true;
        };
        first.set.reaches(&second.set)
            || second.set.reaches(&first.set)
            || first.places.iter().any(|place| {
                second.places.binary_search_by_key(&place.object, |other| other.object).is_ok_and(|found| {
                    place.at.plus(a_shift).overlaps(a.1, second.places[found].at.plus(b_shift), b.1)
                })
            })
    }

    /// What a call does through its arguments, without what a function of the program or foreign code does in it.
    pub(crate) fn argument_effects(&self, func: &Function, call: InstId) -> Effects {
        self.own_effects(func, &self.footprint(func, call))
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    roles: &'static str,
    channel: Option<Channel>,
    pub returns: Returns,
    pub sets_errno: bool,
    pub barrier: Option<BarrierKind>,
    localized: bool,
    /// No access to memory may move across it.
    pub is_fence: bool,
}

pub(super) const fn plain(roles: &'static str, returns: Returns) -> Entry {
    Entry {
        roles,
        channel: None,
        returns,
        sets_errno: false,
        barrier: None,
        localized: false,
        is_fence: false,
    }
}

const fn io(roles: &'static str, returns: Returns) -> Entry {
    plain(roles, returns).errno().stops(InputOutput)
}

impl Entry {
    pub const fn errno(self) -> Entry {
        Entry { sets_errno: true, ..self }
    }

    pub const fn stops(self, kind: BarrierKind) -> Entry {
        Entry { barrier: Some(kind), ..self }
    }

    pub const fn fence(self) -> Entry {
        Entry { is_fence: true, ..self }
    }

    const fn localized(self) -> Entry {
        Entry { localized: true, ..self }
    }

    /// Whether what the function is given may come back through another call.
    pub fn reaches_outside(self) -> bool {
        matches!(self.barrier, Some(InputOutput | Exits))
    }
}

/// What a result may point to.
#[derive(Clone, Copy, Debug)]
pub(super) enum Returns {
    Number,
    /// Whatever the function was given or has read.
    Data,
    DataOrForeign,
    /// Somewhere in this argument's object.
    Within(usize),
    /// Its first argument, as far as the program can tell.
    Same,
    /// New memory that holds what the function has read.
    Fresh,
    /// New memory that holds no pointers. Its size is the product of the arguments from this one on.
    Blank(usize),
    /// The first argument's contents, moved.
    Resized,
    Foreign,
    Errno,
}

/// What a function does with an argument. Sizes are upper bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// `.`: a count or a flag.
    Ignored,
    /// `-`, and the default: a value that may end up in what is written or returned.
    Number,
    /// `r`; `R` when the third argument gives the size.
    Read(u64),
    /// `w`; `W` when the third argument gives the size, `X` when the second times the third does, `4` or
    /// `8` for that many bytes, `o` for a `struct timespec` at most.
    Written(u64),
    /// `u`: read and written.
    Updated,
    /// `f`: freed.
    Freed,
    /// `k`: kept for later calls.
    Kept,
    /// `e`: receives a pointer into the first argument.
    End,
    /// `a`: receives a pointer to new memory.
    Allocated,
    /// `c`: called on the elements of the first two arguments.
    Comparator,
    /// After a `printf` format (`P`) that is not understood. After such a `scanf` format (`S`), which may
    /// allocate, arguments count as kept.
    Unknown,
}

impl Role {
    pub fn reads(self) -> bool {
        matches!(self, Role::Read(_) | Role::Updated | Role::Unknown)
    }

    pub fn size(self) -> u64 {
        if let Role::Read(size) | Role::Written(size) = self { size } else { ONWARD }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Callee {
    Defined(SymbolId),
    Library(SymbolId, Entry),
    Unknown(Option<SymbolId>),
}

/// What each function symbol of one module stands for.
pub(super) struct Library {
    entries: FxHashMap<SymbolId, Entry>,
    defined: FxHashSet<SymbolId>,
    /// Imported functions of which nothing is known but their `const` or `pure` attribute.
    promises: FxHashMap<SymbolId, Purity>,
    formats: FxHashMap<SymbolId, Arc<[u8]>>,
}

impl Library {
    pub fn new(module: &Module) -> Library {
        let is_defined =
            |id| module.final_body(id).is_some() && module.symbols[id].linkage != Linkage::InlineOnly;
        let is_imported = |&(id, symbol): &(SymbolId, &Symbol)| {
            !module.is_defined(id) || symbol.linkage == Linkage::InlineOnly
        };
        let sets_locale = ["setlocale", "uselocale"].iter().any(|name| module.find(name).is_some());
        let table = table();
        // A pure function may read these, and they differ from thread to thread.
        let shares_thread_state = module.find("uselocale").is_some()
            || (module.symbols.values())
                .any(|s| s.kind == SymbolKind::ThreadLocal && s.linkage != Linkage::Internal);
        let mut promises = FxHashMap::default();
        let entries = module.symbols.iter().filter(is_imported).filter_map(|(id, symbol)| {
            let name = symbol.name.trim_start_matches("__isoc99_").trim_start_matches("__isoc23_");
            let trusted =
                symbol.purity == Purity::Const || symbol.purity == Purity::Pure && !shares_thread_state;
            if trusted && !table.contains_key(name) {
                promises.insert(id, symbol.purity);
            }
            let promised = (symbol.purity == Purity::Const).then_some(plain("", DataOrForeign));
            let entry = table.get(name).copied().or(promised)?;
            Some((id, if entry.localized && sets_locale { entry.stops(LibraryState) } else { entry }))
        });
        let formats = module.data.iter().filter(|&(&id, data)| {
            data.read_only
                && data.bytes.len() <= MAX_FORMAT_SIZE
                && module.symbols[id].linkage != Linkage::Weak
        });
        Library {
            entries: entries.collect(),
            promises,
            defined: module.symbols.keys().filter(|&id| is_defined(id)).collect(),
            formats: formats.map(|(&id, data)| (id, data.bytes.as_slice().into())).collect(),
        }
    }

    pub fn callee(&self, origin: Origin) -> Callee {
        let Origin::Function(symbol) = origin else { return Callee::Unknown(None) };
        match self.entries.get(&symbol) {
            Some(&entry) => Callee::Library(symbol, entry),
            None if self.defined.contains(&symbol) => Callee::Defined(symbol),
            None => Callee::Unknown(Some(symbol)),
        }
    }

    pub fn promise(&self, symbol: SymbolId) -> Purity {
        self.promises.get(&symbol).copied().unwrap_or_default()
    }

    /// The role of each argument of a call.
    pub fn roles(&self, entry: Entry, func: &Function, call: InstId) -> Vec<Role> {
        let Op::Call(signature) = &func[call].op else { return Vec::new() };
        let args = &func[call].args[1..];
        let size =
            |position| args.get(position).and_then(|&arg| func.const_int(arg)).map_or(ONWARD, |n| n as u64);
        let mut roles = Vec::new();
        for (letter, &arg) in entry.roles.bytes().zip(args) {
            roles.push(match letter {
                b'.' => Role::Ignored,
                b'r' | b'P' | b'S' => Role::Read(ONWARD),
                b'R' => Role::Read(size(2)),
                b'w' => Role::Written(ONWARD),
                b'W' => Role::Written(size(2)),
                b'X' => Role::Written(size(1).saturating_mul(size(2))),
                b'4' | b'8' => Role::Written((letter - b'0').into()),
                b'o' => Role::Written(16),
                b'u' => Role::Updated,
                b'f' => Role::Freed,
                b'k' => Role::Kept,
                b'e' => Role::End,
                b'a' => Role::Allocated,
                b'c' => Role::Comparator,
                _ => Role::Number,
            });
            let (formatted, otherwise) = match letter {
                b'P' => (self.format(func, arg).and_then(format::printed), Role::Unknown),
                b'S' => (self.format(func, arg).and_then(format::scanned), Role::Kept),
                _ => continue,
            };
            roles.extend(formatted.unwrap_or_else(|| vec![otherwise; args.len()]));
        }
        roles.resize(args.len(), Role::Number);
        for (role, param) in roles.iter_mut().zip(&signature.params) {
            match param {
                Param::Record(layout) => *role = Role::Read(layout.size),
                Param::Result(layout) => *role = Role::Written(layout.size),
                Param::Value(_) => {}
            }
        }
        roles
    }

    fn format(&self, func: &Function, address: Value) -> Option<&[u8]> {
        let Def::Symbol(symbol) = func.def(address) else { return None };
        self.formats.get(&symbol)?.split(|&byte| byte == 0).next()
    }
}

fn table() -> FxHashMap<String, Entry> {
    let mut table = FxHashMap::default();
    for (names, entry) in [(EXACT_MATH, plain("", Data)), (MATH, plain("", Data).errno())] {
        for name in names.split_whitespace() {
            table.extend(["", "f", "l"].map(|suffix| (format!("{name}{suffix}"), entry)));
        }
    }
    for &(names, entry) in TABLE.iter().chain(STREAM_TABLE).chain(super::runtime::TABLE) {
        table.extend(names.split_whitespace().map(|name| (name.to_owned(), entry)));
    }
    for &(names, channel) in CHANNELS {
        for name in names.split_whitespace() {
            table.entry(name.to_owned()).and_modify(|entry| entry.channel = Some(channel));
        }
    }
    table
}
