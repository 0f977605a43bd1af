//! Indented lines, with `#line` where they come from elsewhere in the source.

use asterix_ir::{Module, Span};

use super::literal;

/// Deeper code is not indented further, so that the text grows no faster than the program.
const MAX_INDENT: usize = 32;

pub struct Text<'m> {
    module: &'m Module,
    text: String,
    depth: usize,
    /// Every statement gets its line, for a debugger. Otherwise the first of each line does, for a reader.
    is_exact: bool,
    /// The last `#line`, and how many lines have followed it.
    place: Option<(Span, u32)>,
}

impl<'m> Text<'m> {
    pub fn new(module: &'m Module, is_exact: bool) -> Self {
        Text { module, text: String::new(), depth: 0, is_exact, place: None }
    }

    pub fn finish(self) -> String {
        self.text
    }

    /// Says where the next line comes from.
    pub fn locate(&mut self, span: Span) {
        let Some(file) = self.module.files.get(span.file).filter(|_| span.is_known()) else { return };
        match self.place.filter(|(last, _)| last.file == span.file) {
            Some((last, since)) if last.line.saturating_add(since) == span.line => return,
            Some((last, _)) if last.line == span.line && !self.is_exact => return,
            Some(_) => self.text += &format!("#line {}\n", span.line),
            None => self.text += &format!("#line {} {}\n", span.line, literal::string(file.as_bytes())),
        }
        self.place = Some((span, 0));
    }

    pub fn line(&mut self, line: impl AsRef<str>) {
        self.text.extend(std::iter::repeat_n("    ", self.depth.min(MAX_INDENT)));
        self.text.extend([line.as_ref(), "\n"]);
        self.place.iter_mut().for_each(|(_, since)| *since += 1);
    }

    /// A line that ends in a brace.
    pub fn open(&mut self, head: impl AsRef<str>) {
        self.line(format!("{} {{", head.as_ref()).trim_start());
        self.depth += 1;
    }

    /// As in `} else {`.
    pub fn reopen(&mut self, head: &str) {
        self.depth -= 1;
        self.open(format!("}} {head}"));
    }

    pub fn close(&mut self) {
        self.depth -= 1;
        self.line("}");
    }
}
