//! Parsing the items of a module.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::VERSION;
use super::lexer::{Cursor, Parsed, Token, symbol_name};
use super::names::Word;
use super::parse_code::CodeParser;
use crate::{
    Data, FileId, Function, Inlining, Linkage, LoopId, Module, Purity, Relocation, SourceLoop, Span, Symbol,
    SymbolId, SymbolKind, Type, Visibility,
};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct ParseError {
    pub line: usize,
    pub cause: String,
}

/// Reads the text form. Only syntax and names are checked here: [`verify`](crate::verify) does the rest.
pub fn parse(text: &str) -> Result<Module, ParseError> {
    let mut parser =
        Parser { cursor: Cursor::new(text)?, module: Module::default(), symbols: FxHashMap::default() };
    parser.version()?;
    parser.declare_symbols()?;
    while parser.cursor.kind() != Token::End {
        parser.item()?;
        parser.cursor.end_line()?;
    }
    Ok(parser.module)
}

pub struct Parser<'t> {
    pub cursor: Cursor<'t>,
    module: Module,
    symbols: FxHashMap<String, SymbolId>,
}

impl Parser<'_> {
    /// Text without a version is read as the current one.
    fn version(&mut self) -> Parsed<()> {
        self.cursor.skip_newlines();
        if !self.cursor.eat("asif") {
            return Ok(());
        }
        let version: u32 = self.cursor.number()?;
        if version != VERSION {
            return self.cursor.error(format!("this is ASIF {version}, and only {VERSION} can be read"));
        }
        self.cursor.end_line()
    }

    /// Numbers the symbols in the order of their items, whatever refers to them earlier.
    fn declare_symbols(&mut self) -> Parsed<()> {
        for (word, symbol, line) in self.cursor.words_before_symbols() {
            let (Some(kind), Some(name)) = (SymbolKind::from_word(word), symbol_name(symbol)) else {
                continue;
            };
            let id = self.module.symbols.push(Symbol::new(&name, kind, Linkage::External));
            if self.symbols.insert(name, id).is_some() {
                return Err(ParseError { line, cause: format!("`{symbol}` is declared twice") });
            }
        }
        Ok(())
    }

    fn item(&mut self) -> Parsed<()> {
        if let Some(kind) = self.cursor.eat_with(SymbolKind::from_word) {
            let id = self.symbol()?;
            self.symbol_attributes(id)?;
            return if kind == SymbolKind::Function { self.function(id) } else { self.data(id) };
        }
        match self.cursor.text() {
            "file" => self.file(),
            "loop" => self.source_loop(),
            "constructor" | "destructor" => {
                let first = self.cursor.advance() == "constructor";
                let entry = (self.cursor.number()?, self.symbol()?);
                if first { &mut self.module.constructors } else { &mut self.module.destructors }.push(entry);
                Ok(())
            }
            _ => self.cursor.expected("an item, such as `function` or `data`"),
        }
    }

    fn file(&mut self) -> Parsed<()> {
        self.cursor.advance();
        self.cursor.expect(&self.module.files.len().to_string())?;
        self.module.files.push(self.cursor.string()?.into());
        Ok(())
    }

    fn source_loop(&mut self) -> Parsed<()> {
        self.cursor.advance();
        self.cursor.expect(&format!("L{}", self.module.loops.len()))?;
        let function = self.cursor.string()?.into();
        let irregular = self.cursor.eat("irregular");
        let span = self.optional_span()?;
        self.module.loops.push(SourceLoop { span, function, irregular });
        Ok(())
    }

    fn symbol_attributes(&mut self, id: SymbolId) -> Parsed<()> {
        loop {
            if let Some(linkage) = self.cursor.eat_with(Linkage::from_word) {
                self.module.symbols[id].linkage = linkage;
            } else if let Some(purity) = self.cursor.eat_with(Purity::from_word) {
                self.module.symbols[id].purity = purity;
            } else if self.cursor.eat("hidden") {
                self.module.symbols[id].visibility = Visibility::Hidden;
            } else if self.cursor.eat("used") {
                self.module.symbols[id].used = true;
            } else if self.cursor.eat("section") {
                self.module.symbols[id].section = Some(self.cursor.string()?.into());
            } else if self.cursor.eat("alias") {
                self.module.symbols[id].alias_of = Some(self.symbol()?);
            } else {
                return Ok(());
            }
        }
    }

    fn function(&mut self, id: SymbolId) -> Parsed<()> {
        if self.cursor.text() == "(" {
            let func = CodeParser::function(self)?;
            self.module.functions.insert(id, func);
        }
        Ok(())
    }

    pub fn function_attributes(&mut self, func: &mut Function) -> Parsed<()> {
        func.inlining = self.cursor.eat_with(Inlining::from_word).unwrap_or_default();
        func.returns_twice = self.cursor.eat("returns_twice");
        func.strict_float = self.cursor.eat("strict_float");
        func.contracts = self.cursor.eat("contracts");
        while self.cursor.eat("restrict") {
            match func[func.body].params.get(self.cursor.number::<usize>()?) {
                Some(&param) if func.ty(param) == Type::PTR => func.restricted.push(param),
                _ => return self.cursor.error("`restrict` needs the position of a pointer parameter"),
            }
        }
        func.span = self.optional_span()?;
        Ok(())
    }

    fn data(&mut self, id: SymbolId) -> Parsed<()> {
        if !self.cursor.eat("[") {
            return Ok(());
        }
        let (size, align) = self.size_and_align()?;
        let read_only = self.cursor.eat("read_only");
        let bytes = if self.cursor.kind() == Token::String { self.cursor.bytes()? } else { Vec::new() };
        let mut relocations = Vec::new();
        if self.cursor.eat("[") {
            while self.cursor.more("]", relocations.len())? {
                relocations.push(self.relocation()?);
            }
        }
        self.module.data.insert(id, Data { size, align, read_only, bytes, relocations });
        Ok(())
    }

    /// What follows the bracket in `[size, align]` or `[size]`.
    pub fn size_and_align(&mut self) -> Parsed<(u64, u32)> {
        let size = self.cursor.number()?;
        let align = if self.cursor.eat(",") { self.cursor.number()? } else { 1 };
        self.cursor.expect("]")?;
        Ok((size, align))
    }

    fn relocation(&mut self) -> Parsed<Relocation> {
        let offset = self.cursor.number()?;
        self.cursor.expect(":")?;
        let symbol = self.symbol()?;
        let addend = if self.cursor.kind() == Token::Number { self.cursor.number()? } else { 0 };
        Ok(Relocation { offset, symbol, addend })
    }

    /// A name without an item is an external function.
    pub fn symbol(&mut self) -> Parsed<SymbolId> {
        let name = self.cursor.expect_with("a symbol", symbol_name)?;
        Ok(*self.symbols.entry(name).or_insert_with_key(|name| {
            self.module.symbols.push(Symbol::new(name, SymbolKind::Function, Linkage::External))
        }))
    }

    /// `L3`, which an earlier item declared.
    pub fn loop_id(&mut self) -> Parsed<LoopId> {
        let count = self.module.loops.len();
        self.cursor.expect_with("a declared loop or a loop's attribute", |text| {
            text.strip_prefix('L')?.parse().ok().filter(|&index| index < count).map(LoopId::new)
        })
    }

    pub fn optional_span(&mut self) -> Parsed<Span> {
        if self.cursor.eat("at") { self.span() } else { Ok(Span::NONE) }
    }

    pub fn span(&mut self) -> Parsed<Span> {
        let is_id = |&file: &u32| file != u32::MAX;
        let file = self.cursor.expect_with("a file's number", |text| text.parse().ok().filter(is_id))?;
        self.cursor.expect(":")?;
        let line = self.cursor.number()?;
        self.cursor.expect(":")?;
        Ok(Span { file: FileId::from_u32(file), line, column: self.cursor.number()? })
    }
}
