//! `#pragma asterix`: what each one asks, and of which loop or function.

use std::ops::Range;

use asterix_ir::Hints;
use lang_c::ast::{ExternalDeclaration, TranslationUnit};

use super::{At, Source, lexer};
use crate::Error;

/// Offsets are those of the preprocessed text.
pub struct HintPragma {
    pub offset: u32,
    pub words: Vec<String>,
}

impl HintPragma {
    fn hints(&self) -> Result<Hints, String> {
        let expected = "expected `serial` or `reassociate`";
        if self.words.is_empty() {
            return Err(format!("{expected} after `#pragma asterix`"));
        }
        self.words.iter().try_fold(Hints::default(), |hints, word| match word.as_str() {
            "serial" => Ok(Hints { serial: true, ..hints }),
            "reassociate" => Ok(Hints { reassociate: true, ..hints }),
            _ => Err(format!("unknown word `{word}` in `#pragma asterix`: {expected}")),
        })
    }
}

impl Source<'_> {
    /// Each pragma's hints, with the range in which the loops that it covers start.
    pub(super) fn place_hints(&self, unit: &TranslationUnit) -> Result<Vec<(Range<u32>, Hints)>, Error> {
        let (mut placed, mut faults) = (Vec::new(), Vec::new());
        for pragma in &self.directives.hints {
            let target = self.loop_after(pragma.offset).or_else(|| self.function_after(pragma.offset, unit));
            let misplaced = "`#pragma asterix` must stand just before a loop or a function definition";
            match pragma.hints().and_then(|hints| Ok((target.ok_or(misplaced)?, hints))) {
                Ok(found) => placed.push(found),
                Err(message) => faults.push(self.diagnostic(pragma.offset..pragma.offset + 1, message)),
            }
        }
        if faults.is_empty() { Ok(placed) } else { Err(Error::Hint(faults)) }
    }

    /// What the pragmas ask of the loop that starts here.
    pub fn hints(&self, at: At) -> Hints {
        let start = self.origin(at.start).start;
        let covering = self.hints.iter().filter(|(range, _)| range.contains(&start));
        covering.fold(Hints::default(), |all, &(_, hints)| all.union(hints))
    }

    fn loop_after(&self, offset: u32) -> Option<Range<u32>> {
        let mut rest = lexer::tokens(&self.preprocessed[offset as usize..]);
        let next = rest.find(|token| token.class != lexer::Class::Directive)?;
        matches!(next.text, b"for" | b"while" | b"do").then(|| offset + next.start..offset + next.end)
    }

    fn function_after(&self, offset: u32, unit: &TranslationUnit) -> Option<Range<u32>> {
        let range = |at: At| self.preprocessed_range(at);
        // A declaration's span may take in the space after it, so only starts are compared.
        let next = unit.0.iter().find(|item| range(At::of(item)).start > offset)?;
        let ExternalDeclaration::FunctionDefinition(definition) = &next.node else { return None };
        let before = &self.preprocessed[offset as usize..range(At::of(next)).start as usize];
        let ends_something = lexer::tokens(before).any(|token| matches!(token.text, b";" | b"}"));
        (!ends_something).then(|| offset..range(At::of(&definition.node.statement)).end)
    }
}
