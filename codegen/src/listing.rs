//! The machine code of an object, for people.

use std::collections::BTreeMap;

use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter};
use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget, SymbolKind};

/// The instructions of each function, by its name. One that the linker completes has its symbol as a comment.
pub fn disassemble(object: &[u8], is_wanted: impl Fn(&str) -> bool) -> BTreeMap<String, String> {
    let Ok(file) = object::File::parse(object) else { return BTreeMap::new() };
    let mut formatter = IntelFormatter::new();
    formatter.options_mut().set_space_after_operand_separator(true);
    formatter.options_mut().set_branch_leading_zeros(false);
    formatter.options_mut().set_uppercase_hex(false);
    formatter.options_mut().set_first_operand_char_index(10);
    let functions = file
        .symbols()
        .filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.name().is_ok_and(&is_wanted));
    let listing = |symbol: object::Symbol| {
        let section = file.section_by_index(symbol.section_index()?).ok()?;
        let targets = section.relocations().filter_map(|(offset, relocation)| match relocation.target() {
            RelocationTarget::Symbol(target) => {
                Some((offset.checked_sub(symbol.address())?, file.symbol_by_index(target).ok()?.name().ok()?))
            }
            _ => None,
        });
        let (targets, mut text) = (BTreeMap::from_iter(targets), String::new());
        let code = section.data_range(symbol.address(), symbol.size()).ok()??;
        for instruction in Decoder::with_ip(64, code, 0, DecoderOptions::NONE) {
            text += &format!("{:5x}  ", instruction.ip());
            formatter.format(&instruction, &mut text);
            text.extend(
                targets.range(instruction.ip()..instruction.next_ip()).map(|(_, name)| format!("  ; {name}")),
            );
            text.push('\n');
        }
        Some((symbol.name().ok()?.to_owned(), text))
    };
    functions.filter_map(listing).collect()
}
