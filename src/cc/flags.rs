//! What each of gcc's flags is to Asterix. A name that ends in `*` stands for all that start so.

/// A flag that is in no table sends the file to the host compiler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Asks about the toolchain, and compiles nothing.
    Query,
    /// Its whole effect is on the preprocessor, or `Invocation` reads the rest off it.
    Preprocessor,
    PreprocessorAndLink,
    Link,
    Dependencies,
    /// Changes nothing that a program may rely on: warnings, tuning, or a licence that we do not use.
    Harmless,
    /// Guards against undefined behaviour. Asterix has no such guards, and says so.
    Hardening,
    /// Asks for what Asterix does in its own way, and would only confuse the host compiler.
    Superseded,
    Unknown,
}

#[rustfmt::skip]
const ROLES: &[(Role, &[&str])] = &[
    (Role::Query, &[
        "--version", "--help=*", "--target-help", "-dumpversion", "-dumpfullversion", "-dumpmachine", "-dumpspecs",
        "-print-*", "--print-*", "-###",
    ]),
    (Role::Dependencies, &["-MD", "-MMD", "-MP", "-MG", "-MT*", "-MQ*", "-Wp,-M*"]),
    (Role::Superseded, &["-flto*", "-fno-lto", "-ffat-lto-objects", "-fno-fat-lto-objects", "-gsplit-dwarf", "-fopt-info*"]),
    (Role::PreprocessorAndLink, &["-pthread", "-fopenmp", "--sysroot*", "-B*", "-no-canonical-prefixes"]),
    (Role::Preprocessor, &[
        "-I*", "-D*", "-U*", "-A*", "-include*", "-imacros*", "-isystem*", "-iquote*", "-idirafter*", "-iprefix*",
        "-iwithprefix*", "-isysroot*", "-imultilib*", "-nostdinc", "-undef", "-trigraphs", "-Wp,*", "-Xpreprocessor",
        "-std=*", "-ansi", "-fgnu89-inline", "-fno-gnu89-inline", "-finput-charset=*", "-fexec-charset=UTF-8",
        "-fmacro-prefix-map=*", "-ffile-prefix-map=*", "-fdollars-in-identifiers", "-fno-dollars-in-identifiers",
        "-fextended-identifiers", "-fpreprocessed", "-O*", "-march=*", "-mcmodel=small", "-mcmodel=medium",
        "-mcmodel=large", "-fPIC", "-fpic", "-fPIE", "-fpie", "-fno-PIC", "-fno-pic", "-fno-PIE", "-fno-pie",
        "-fwrapv", "-fno-wrapv", "-fstrict-overflow", "-fno-strict-overflow", "-fcommon", "-fno-common",
        "-fvisibility=default", "-fvisibility=hidden", "-fvisibility=internal", "-fsigned-char", "-fno-unsigned-char",
        "-frounding-math", "-fno-rounding-math", "-fsemantic-interposition", "-fno-semantic-interposition",
        // Permission to be inexact, or to use more instructions.
        "-ffast-math", "-fno-fast-math", "-ffinite-math-only", "-fno-finite-math-only", "-fno-math-errno",
        "-mmmx", "-msse", "-msse2", "-msse3", "-mssse3", "-msse4*", "-mavx*", "-mno-avx512*", "-mfma", "-mbmi*", "-mpopcnt",
        "-mlzcnt", "-mmovbe", "-mf16c", "-maes", "-mpclmul", "-msha", "-mcrc32", "-mcx16",
    ]),
    (Role::Link, &[
        "-L*", "-T*", "-u*", "-e", "-z", "-s", "-r", "-shared", "-static", "-static-pie", "-pie", "-no-pie", "-rdynamic",
        "-export-dynamic", "-nostdlib", "-nostartfiles", "-nodefaultlibs", "-nolibc", "-static-lib*", "-shared-libgcc",
        "-fuse-ld=*", "-fuse-linker-plugin", "-fno-use-linker-plugin",
    ]),
    (Role::Hardening, &[
        "-fstack-protector*", "-fcf-protection", "-fcf-protection=full", "-fcf-protection=branch",
        "-fcf-protection=return",
    ]),
    (Role::Harmless, &[
        "-W*", "-w", "-pedantic*", "--pedantic*", "-pipe", "-g*", "-v", "-H", "-P", "-C", "-CC", "-dM", "-dD", "-dN", "-dI",
        "-dU", "--param*", "-m64", "-mtune=*", "-mfpmath=sse", "-mieee-fp", "-mred-zone", "-mprefer-*",
        "-mlarge-data-threshold=*", "-momit-leaf-frame-pointer", "-mno-omit-leaf-frame-pointer", "-mtls-dialect=*",
        "-fcf-protection=none", "-ffp-contract=*", "-fexcess-precision=*", "-fmax-errors=*", "-fmessage-length=*",
        "-frandom-seed=*", "-fdebug-prefix-map=*", "-ftls-model=*", "-ftrack-macro-expansion*", "-fbuiltin", "-fhosted",
        "-fasm", "-fno-exceptions", "-fno-trapv", "-fno-openmp", "-fno-stack-protector", "-fno-short-enums",
        "-fno-signaling-nans", "-fsigned-bitfields", "-fno-sanitize=*",
    ]),
];

/// Harmless after `-f` and after `-fno-`.
#[rustfmt::skip]
const SWITCHES: &[&str] = &[
    "associative-math", "reciprocal-math", "unsafe-math-optimizations", "signed-zeros", "trapping-math", "math-errno",
    "cx-limited-range", "float-store", "strict-aliasing", "delete-null-pointer-checks", "aggressive-loop-optimizations",
    "omit-frame-pointer", "asynchronous-unwind-tables", "unwind-tables", "stack-clash-protection", "plt", "ident",
    "function-sections", "data-sections", "diagnostics-*", "show-column", "verbose-asm", "var-tracking*", "analyzer",
    "eliminate-unused-debug-*", "debug-types-section", "working-directory", "inline*", "unroll*", "peel-loops",
    "unswitch-loops", "split-loops", "tree-*", "vect-cost-model*", "simd-cost-model*", "loop-*", "graphite*", "ipa-*",
    "align-*", "gcse*", "schedule-insns*", "reorder-*", "expensive-optimizations", "optimize-sibling-calls",
    "strength-reduce", "prefetch-loop-arrays", "predictive-commoning", "rename-registers", "merge-constants", "tracer",
    "web", "ivopts", "crossjumping", "jump-tables", "if-conversion*", "defer-pop", "openmp-simd", "whole-program",
];

/// Alone, these take the next word as their value.
#[rustfmt::skip]
const WITH_VALUE: &[&str] = &[
    "-o", "-x", "-l", "-MF", "-MT", "-MQ", "-A", "-B", "-D", "-U", "-L", "-T", "-u", "-e", "-z", "-Xlinker",
    "-Xpreprocessor", "-Xassembler", "--param", "--sysroot", "-specs", "-aux-info", "-dumpbase", "-dumpbase-ext",
    "-dumpdir", "-wrapper", "-iprefix", "-iwithprefix", "-iwithprefixbefore", "-imultilib",
];

/// So do these, and the value is a path.
pub const WITH_PATH: [&str; 7] =
    ["-I", "-isystem", "-iquote", "-idirafter", "-isysroot", "-include", "-imacros"];

/// With these the host compiler writes further files, which it names after its output.
const WITH_SIDE_FILES: &[&str] =
    &["--coverage", "-ftest-coverage", "-fprofile-*", "-save-temps*", "-fstack-usage", "-fdump-*"];

/// Processors without SSE4.2.
#[rustfmt::skip]
pub const BEFORE_V2: &[&str] = &[
    "x86-64", "k8*", "opteron*", "athlon*", "amdfam10", "barcelona", "btver1", "nocona", "core2", "atom", "bonnell",
    "eden-*", "nano*",
];

/// Processors with AVX2, BMI2 and the rest of x86-64-v3.
#[rustfmt::skip]
pub const FROM_V3: &[&str] = &[
    "x86-64-v3", "x86-64-v4", "haswell", "core-avx2", "broadwell", "skylake*", "cannonlake", "icelake*", "cascadelake",
    "cooperlake", "tigerlake", "rocketlake", "alderlake", "sapphirerapids", "znver*",
];

pub fn role(flag: &str) -> Role {
    let switch = flag.strip_prefix("-fno-").or(flag.strip_prefix("-f"));
    match ROLES.iter().find(|(_, names)| is_among(flag, names)) {
        // An assembler option may do anything, but this one asks for what every object of ours has.
        _ if flag.starts_with("-Wa,") && flag != "-Wa,--noexecstack" => Role::Unknown,
        Some(&(role, _)) => role,
        None if switch.is_some_and(|switch| is_among(switch, SWITCHES)) => Role::Harmless,
        None => Role::Unknown,
    }
}

pub fn takes_value(flag: &str) -> bool {
    WITH_VALUE.contains(&flag) || WITH_PATH.contains(&flag)
}

pub fn makes_side_files(flag: &str) -> bool {
    is_among(flag, WITH_SIDE_FILES)
}

pub fn is_among(word: &str, names: &[&str]) -> bool {
    names.iter().any(|name| name.strip_suffix('*').map_or(word == *name, |start| word.starts_with(start)))
}
