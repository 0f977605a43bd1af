//! The report (AIDE, in the papers): results in, one self-contained page out.
//!
//! A [`Page`] is embedded as JSON, and the scripts in `page/` draw it. `page/types.d.ts` has the same types for them.
//! Long texts are [`Packed`], and unpacked only when they are shown.

mod graph;
mod html;
mod trace;

use std::io::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::Compression;
use flate2::write::DeflateEncoder;
use serde::Serialize;
use serde_json::Value;

pub use self::graph::{Graph, Node};
pub use self::trace::{Trace, TraceError};

#[derive(Serialize)]
pub struct Page {
    pub title: String,
    /// What `asterix estimate --json` prints.
    pub estimate: Value,
    pub files: Vec<SourceFile>,
    pub places: Vec<Place>,
    /// The files by their numbers in ASIF.
    pub origins: Vec<String>,
    /// The first is the front end.
    pub passes: Vec<String>,
    pub functions: Vec<Function>,
    pub prunes: Vec<Prune>,
    pub classes: Graph,
    pub tasks: Option<Graph>,
    /// What `asterix phases --json` prints.
    pub phases: Option<Value>,
    pub trace: Option<Trace>,
    pub timing: Option<Timing>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Line {
    pub file: String,
    pub line: u32,
}

#[derive(Serialize)]
pub struct SourceFile {
    pub path: String,
    /// `None` if it cannot be read.
    pub text: Option<Packed>,
}

/// A loop, a recursion or a group of tasks.
#[derive(Serialize)]
pub struct Place {
    #[serde(flatten)]
    pub at: Line,
    pub last_line: u32,
    pub function: String,
    pub is_loop: bool,
    pub verdict: &'static str,
    pub reason: String,
    pub suggestion: Option<String>,
    pub lanes: Option<u8>,
    /// Of the run, with all that is within it.
    pub share: f64,
    /// The accesses that keep it serial.
    pub ends: Vec<Line>,
    /// What a profile saw of it.
    pub observed: Vec<String>,
}

#[derive(Serialize)]
pub struct Function {
    pub name: String,
    #[serde(flatten)]
    pub at: Line,
    /// The positions of the places that it has, after inlining.
    pub holds: Vec<usize>,
    /// One for each pass that changed it.
    pub versions: Vec<Version>,
}

#[derive(Serialize)]
pub struct Version {
    pub pass: usize,
    /// Empty once the function is gone, and `None` if the page had no room for it.
    pub text: Option<Packed>,
}

#[derive(Serialize)]
pub struct Prune {
    /// That of its proxy among the functions.
    pub name: String,
    #[serde(flatten)]
    pub at: Line,
    pub code: Packed,
}

/// Whole runs, in seconds.
#[derive(Serialize)]
pub struct Timing {
    pub serial: f64,
    pub parallel: f64,
}

/// Bytes, deflated and in base 64, or nothing for none. The page reads them as UTF-8, with a mark for each byte that is not.
#[derive(Clone, Serialize)]
pub struct Packed(String);

impl Packed {
    pub fn of(bytes: &[u8]) -> Packed {
        if bytes.is_empty() {
            return Packed(String::new());
        }
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::default());
        // Writing to memory cannot fail.
        Packed(
            BASE64_STANDARD
                .encode(encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap_or_default()),
        )
    }

    /// What it adds to the page.
    pub fn size(&self) -> usize {
        self.0.len()
    }
}
