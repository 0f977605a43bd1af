//! Mutation fuzzers for the two readers of text. Any verdict will do, but nothing may panic.
//!
//! Each tries a fixed sample, or goes on for `ASTERIX_FUZZ_SECONDS`, starting at `ASTERIX_FUZZ_SEED`.

mod mutate;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use asterix_frontend::{Options, compile_preprocessed};
use asterix_ir::{parse, verify};

use self::mutate::Corpus;

/// Larger programs are mostly the C library's headers.
const MAX_PROGRAM_BYTES: usize = 20_000;
const STACK_BYTES: usize = 64 << 20;
/// Thousands of times what an input takes.
const PATIENCE: Duration = Duration::from_secs(60);

const C_PHRASES: &[&str] = &[
    "__attribute__((",
    "__attribute__((aligned(8), packed))",
    "__attribute__((mode(TI)))",
    "[[",
    "]]",
    "[[gnu::",
    "[[gnu::cleanup(check)]]",
    "))",
    "({",
    "})",
    "_Alignas(",
    "_Alignof",
    "_Atomic",
    "_Complex",
    "__int128",
    "__auto_type",
    "__label__",
    "__real__",
    "__extension__",
    "__builtin_types_compatible_p(",
    "_Static_assert(",
    "typeof(",
    "typedef",
    "register",
    "struct",
    "enum",
    "sizeof",
    "goto *",
    "&&",
    "?:",
    "...",
    "asm goto(",
    "asm",
    "case 1:",
    "[0]",
    "(void)",
    "(float)",
    "{}",
    "L\"\\x",
    "'",
    "u8\"\\u12\"",
    "\\u00e9",
    "/*",
    "1.0q",
    "1i",
    "\n#pragma pack(push, a, 1)\n",
    "\n#pragma pack(pop, a)\n",
    "\n#pragma weak a = main\n",
    "\n# 0 \"\"\n",
    "\n# 4294967295 \"a\"\n",
];
const ASIF_PHRASES: &[&str] = &[
    "block {",
    "graph {",
    "loop {",
    "}",
    "yield",
    "goto ^a",
    "^a",
    "break ^0",
    "f32x4",
    "i128",
    "f80",
    "null",
    "...",
    "record<16, 8: 0 i64>",
    "result<",
    "[",
    "]",
    "\"\\x",
    "at 9:9:9",
    "alias @main",
    "1.5f32",
    "0x7fc00000_f32",
    ";",
    "L99",
    "5..9: 2",
    "lanes 0",
    "\n",
];

#[test]
fn c() {
    fuzz("c", &Corpus::new(programs(), C_PHRASES), 300, |text| {
        match compile_preprocessed(text, &Options::default()) {
            Ok(module) => verify(&module).map(|()| true).unwrap(),
            Err(error) => {
                assert!(error.render(false).starts_with("error"));
                false
            }
        }
    });
}

#[test]
fn asif() {
    let modules =
        programs().into_iter().map(|text| compile_preprocessed(&text, &Options::default()).unwrap());
    let texts =
        modules.map(|module| module.to_string().into_bytes()).filter(|text| text.len() < MAX_PROGRAM_BYTES);
    // The samples alone have vectors, prunes and counted loops.
    let samples = ["ir/src/text/version_1.asif", "codegen/tests/programs/shapes.asif"]
        .map(|path| std::fs::read(root().join(path)).unwrap());
    let texts: Vec<_> =
        texts.zip(samples.iter().cycle()).flat_map(|(text, sample)| [text, sample.clone()]).collect();
    fuzz("asif", &Corpus::new(texts, ASIF_PHRASES), 1_000, |text| {
        let Ok(module) = parse(&String::from_utf8_lossy(text)) else { return false };
        let printed = module.to_string();
        verify(&module).inspect(|()| assert_eq!(parse(&printed).unwrap().to_string(), printed)).is_ok()
    });
}

/// `read` says whether it accepted the text.
fn fuzz(name: &str, corpus: &Corpus, sample: u64, read: fn(&[u8]) -> bool) {
    let setting = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().expect(name));
    let (seconds, first) = (setting("ASTERIX_FUZZ_SECONDS"), setting("ASTERIX_FUZZ_SEED").unwrap_or(0));
    let (start, mut tried, mut accepted, mut failures) = (Instant::now(), 0, 0, Vec::new());
    while seconds.map_or(tried < sample, |seconds| start.elapsed().as_secs() < seconds) {
        let (seed, (sender, receiver)) = (first + tried, mpsc::channel());
        let text = corpus.mutant(seed);
        let reader = std::thread::Builder::new().stack_size(STACK_BYTES);
        reader.spawn(move || sender.send(read(&text))).unwrap();
        match receiver.recv_timeout(PATIENCE) {
            Ok(is_accepted) => accepted += u64::from(is_accepted),
            Err(cause) => {
                let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("fuzz-{seed}.{name}"));
                std::fs::write(&path, corpus.mutant(seed)).unwrap();
                assert!(cause != RecvTimeoutError::Timeout, "reading {} does not end", path.display());
                eprintln!("that input is in {}", path.display());
                failures.push(path);
            }
        }
        tried += 1;
    }
    eprintln!("{tried} inputs, of which {accepted} were accepted and {} panicked", failures.len());
    assert!(failures.is_empty(), "these inputs panic: {failures:#?}");
    assert!(50 * accepted > tried, "the damage is too heavy to reach beyond the parser");
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// The language tests, preprocessed.
fn programs() -> Vec<Vec<u8>> {
    let folder = root().join("testsuite/programs/language");
    let mut names: Vec<_> =
        std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    let preprocess =
        |name| Command::new("cc").current_dir(&folder).arg("-E").arg(name).output().unwrap().stdout;
    let sources =
        names.iter().filter(|name| Path::new(name).extension().is_some_and(|extension| extension == "c"));
    sources.map(preprocess).filter(|text| text.len() < MAX_PROGRAM_BYTES).collect()
}
