//! The flattened program as text, with the class of each instruction.

use std::fmt::Write;

use ena::unify::{InPlaceUnificationTable, UnifyKey};
use rustc_hash::{FxHashMap, FxHashSet};

/// How many lines a listing holds.
const MAX_LINES: usize = 20_000;

/// An instruction of the listing. Those of one class are united.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(u32);

/// Records nothing unless it is enabled.
#[derive(Default)]
pub struct Listing {
    enabled: bool,
    lines: Vec<Line>,
    classes: InPlaceUnificationTable<Label>,
    hidden: FxHashSet<Label>,
}

struct Line {
    depth: usize,
    /// `None` for a comment.
    label: Option<Label>,
    text: String,
}

impl Listing {
    pub fn new(enabled: bool) -> Listing {
        Listing { enabled, ..Listing::default() }
    }

    pub fn is_open(&self) -> bool {
        self.enabled && self.lines.len() < MAX_LINES
    }

    /// Adds the copies of an instruction, which are in one class.
    pub fn instruction(&mut self, depth: usize, text: &str, copies: u32) -> Label {
        let label = self.classes.new_key(());
        self.lines.extend((0..copies).map(|_| Line { depth, label: Some(label), text: text.to_owned() }));
        label
    }

    pub fn comment(&mut self, depth: usize, text: impl FnOnce() -> String) {
        if self.is_open() {
            self.lines.push(Line { depth, label: None, text: text() });
        }
    }

    /// Takes back the last line if it is a comment at this depth: a heading with nothing under it.
    pub fn drop_heading(&mut self, depth: usize) {
        if self.is_open() {
            self.lines.pop_if(|line| line.label.is_none() && line.depth == depth);
        }
    }

    /// Takes back an instruction that has turned out to be loop control.
    pub fn hide(&mut self, label: Option<Label>) {
        self.hidden.extend(label);
    }

    pub fn merge(&mut self, a: Option<Label>, b: Option<Label>) -> Option<Label> {
        if let (Some(a), Some(b)) = (a, b) {
            self.classes.union(a, b);
        }
        a.or(b)
    }

    pub fn render(mut self) -> String {
        let (mut text, mut numbers) = (String::new(), FxHashMap::default());
        let cut = !self.is_open();
        self.lines.retain(|line| line.label.is_none_or(|label| !self.hidden.contains(&label)));
        for line in &self.lines {
            let class = line.label.map(|label| {
                let next = numbers.len() + 1;
                format!("c{}", numbers.entry(self.classes.find(label)).or_insert(next))
            });
            let (indent, mark) = (2 * line.depth, if class.is_some() { "" } else { "; " });
            let _ = writeln!(text, "{:<7}{:indent$}{mark}{}", class.unwrap_or_default(), "", line.text);
        }
        if cut {
            let _ = writeln!(text, "       ; the listing stops after {MAX_LINES} lines");
        }
        text
    }
}

impl UnifyKey for Label {
    type Value = ();

    fn index(&self) -> u32 {
        self.0
    }

    fn from_index(index: u32) -> Label {
        Label(index)
    }

    fn tag() -> &'static str {
        "label"
    }
}
