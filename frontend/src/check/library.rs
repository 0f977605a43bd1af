//! The types of the library functions that gcc knows without a declaration.

use crate::types::{Float, Int, Kind, Quals, Type};

/// A signature is the result and then the parameters, one letter each: see [`letter`]. `.` is an ellipsis.
const FUNCTIONS: &[(&str, &str)] = &[
    ("v", "abort"),
    ("vi", "exit _exit _Exit"),
    ("vp", "free"),
    ("pz", "malloc alloca"),
    ("pzz", "calloc aligned_alloc"),
    ("ppz", "realloc"),
    ("ppqz", "memcpy memmove mempcpy"),
    ("ppqzz", "__memcpy_chk __memmove_chk __mempcpy_chk"),
    ("ppiz", "memset"),
    ("ppizz", "__memset_chk"),
    ("pqiz", "memchr"),
    ("iqqz", "memcmp bcmp"),
    ("vpz", "bzero"),
    ("zs", "strlen"),
    ("zsz", "strnlen"),
    ("zss", "strspn strcspn"),
    ("iss", "strcmp strcasecmp"),
    ("issz", "strncmp strncasecmp"),
    ("ccs", "strcpy strcat stpcpy"),
    ("ccsz", "strncpy strncat stpncpy __strcpy_chk __strcat_chk __stpcpy_chk"),
    ("ccszz", "__strncpy_chk __strncat_chk __stpncpy_chk"),
    ("cs", "strdup"),
    ("csz", "strndup"),
    ("csi", "strchr strrchr"),
    ("css", "strstr strpbrk"),
    ("is", "puts"),
    ("is.", "printf scanf"),
    ("ics.", "sprintf"),
    ("iss.", "sscanf"),
    ("iczs.", "snprintf"),
    ("icizs.", "__sprintf_chk"),
    ("iczizs.", "__snprintf_chk"),
    ("icizsp", "__vsprintf_chk"),
    ("iczizsp", "__vsnprintf_chk"),
    ("ips.", "fprintf"),
    ("isp", "vprintf"),
    ("icsp", "vsprintf"),
    ("iczsp", "vsnprintf"),
    ("ii", "abs putchar tolower toupper toascii"),
    (
        "ii",
        "isalnum isalpha isascii isblank iscntrl isgraph islower isprint ispunct isspace isupper isxdigit",
    ),
    ("vqpz", "bcopy"),
    ("ll", "labs imaxabs"),
    ("LL", "llabs"),
];

/// These come in three precisions, by suffix.
const MATH: &[(&str, &str)] = &[
    (
        "rr",
        "acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 exp10 expm1 fabs floor lgamma",
    ),
    ("rr", "log log10 log1p log2 logb nearbyint rint round sin sinh sqrt tan tanh tgamma trunc"),
    ("rrr", "atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder"),
    ("rrrr", "fma"),
    ("rri", "ldexp scalbn powi"),
    ("rrp", "frexp modf"),
    ("rs", "nan"),
    ("ir", "ilogb"),
    ("lr", "lrint lround"),
    ("Lr", "llrint llround"),
    ("rx", "cabs carg cimag creal"),
    ("xx", "ccos cexp clog conj csin csqrt ctan"),
    ("xxx", "cpow"),
];

pub fn signature(name: &str) -> Option<Type> {
    let find = |table: &[(&'static str, &str)], name: &str| {
        table.iter().find(|(_, names)| names.split(' ').any(|each| each == name)).map(|(letters, _)| *letters)
    };
    let math = || precisions(name).find_map(|(stem, float)| Some((find(MATH, stem)?, float)));
    let (letters, float) = find(FUNCTIONS, name).map(|letters| (letters, Float::Double)).or_else(math)?;
    let mut types = letters.trim_end_matches('.').chars().map(|code| letter(code, float));
    Some(Type::function(types.next()?, Some(types.collect()), letters.ends_with('.')))
}

/// The function that serves for `__builtin_NAME`.
pub fn symbol(name: &str) -> &str {
    match name {
        "powif" => "__powisf2",
        "powi" => "__powidf2",
        "powil" => "__powixf2",
        _ => name,
    }
}

/// The ways to read a name as a stem and a suffix for its precision.
pub fn precisions(name: &str) -> impl Iterator<Item = (&str, Float)> {
    let suffixes = [("", Float::Double), ("f", Float::Single), ("l", Float::Extended)];
    suffixes.into_iter().filter_map(move |(suffix, float)| Some((name.strip_suffix(suffix)?, float)))
}

/// The library functions that are never called, even without `__builtin_`.
pub fn is_always_inline(name: &str) -> bool {
    name == "alloca" || precisions(name).any(|(stem, _)| matches!(stem, "creal" | "cimag" | "conj"))
}

pub fn never_returns(name: &str) -> bool {
    matches!(name, "abort" | "exit" | "_exit" | "_Exit")
}

fn letter(code: char, float: Float) -> Type {
    let constant = Quals { constant: true, ..Quals::default() };
    match code {
        'v' => Type::VOID,
        'i' => Type::INT,
        'l' => Type::LONG,
        'L' => Int::LongLong.into(),
        'z' => Type::SIZE,
        'r' => float.into(),
        'x' => Kind::Complex(float).into(),
        'c' => Type::from(Int::Char).pointer(),
        's' => Type::from(Int::Char).qualified(constant).pointer(),
        'q' => Type::VOID.qualified(constant).pointer(),
        _ => Type::VOID.pointer(),
    }
}
