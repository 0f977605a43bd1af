//! The table by which a trace names the proxies: for each its address and some JSON, and then a null address.

use asterix_ir::{Data, Linkage, Module, Relocation, Symbol, SymbolId, SymbolKind, Visibility};
use asterix_profile::program::file_digest;
use serde_json::json;

const TABLE: &str = "__asterix_places";
const ROW_BYTES: u64 = 16;

pub(super) fn add_table(module: &mut Module, proxies: &[SymbolId]) {
    if proxies.is_empty() || module.find(TABLE).is_some() {
        return;
    }
    let symbol = Symbol::new(TABLE, SymbolKind::Data, Linkage::Weak);
    let table = module.symbols.push(Symbol { visibility: Visibility::Hidden, used: true, ..symbol });
    let (mut bytes, mut relocations) = (vec![0; (proxies.len() + 1) * ROW_BYTES as usize], Vec::new());
    for (&proxy, offset) in proxies.iter().zip((0..).step_by(ROW_BYTES as usize)) {
        let span = module.functions[&proxy].span;
        // Only a build with `-g` may name its files.
        let file = module
            .files
            .get(span.file)
            .map_or(0, |path| file_digest(path, module.files.values().map(|file| &**file)));
        let name = json!(format!("{}, line {}", module.symbols[proxy].source_name(), span.line));
        relocations.push(Relocation { offset, symbol: proxy, addend: 0 });
        relocations.push(Relocation { offset: offset + 8, symbol: table, addend: bytes.len() as i64 });
        bytes.extend(format!("\"name\":{name},\"args\":{{\"file\":{file},\"line\":{},\0", span.line).bytes());
    }
    module
        .data
        .insert(table, Data { size: bytes.len() as u64, align: 8, read_only: true, bytes, relocations });
}
