//! Parsing a function's signature and body.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::lexer::{Cursor, Parsed, Token};
use super::names::{Word, simple_op, type_from_word};
use super::parse::Parser;
use crate::{
    Case, Exit, Function, InstId, Layout, LoopTag, Op, Param, RegionId, Scalar, Signature, Span, Target,
    Type, Value, Values,
};

/// Every reader of a module recurses over its regions.
const MAX_NESTING: usize = 1000;

pub struct CodeParser<'p, 't> {
    parser: &'p mut Parser<'t>,
    func: Function,
    /// A name stands for its latest definition.
    values: FxHashMap<&'t str, Value>,
    break_labels: FxHashMap<&'t str, InstId>,
    /// With whether the region has been read: a goto may come first.
    goto_labels: FxHashMap<&'t str, (RegionId, bool)>,
    depth: usize,
}

impl<'p, 't> CodeParser<'p, 't> {
    pub fn function(parser: &'p mut Parser<'t>) -> Parsed<Function> {
        let mut code = CodeParser {
            parser,
            func: Function::new(Arc::default(), Span::NONE),
            values: FxHashMap::default(),
            break_labels: FxHashMap::default(),
            goto_labels: FxHashMap::default(),
            depth: 0,
        };
        let body = code.func.body;
        let (mut signature, _) = code.passed_values(|code| code.param(body))?;
        if code.cursor().eat("->") {
            while signature.results.is_empty() || code.cursor().eat(",") {
                signature.results.push(code.ty()?);
            }
        }
        code.func.signature = signature.into();
        code.parser.function_attributes(&mut code.func)?;
        code.contents(body, Target::Return)?;
        match code.goto_labels.iter().filter(|(_, (_, read))| !read).map(|(label, _)| label).min() {
            Some(label) => code.parser.cursor.error(format!("no region has the label `{label}`")),
            None => Ok(code.func),
        }
    }

    fn cursor(&mut self) -> &mut Cursor<'t> {
        &mut self.parser.cursor
    }

    /// The parameters of a definition or the arguments of a call, which also spell its signature.
    fn passed_values(&mut self, value: impl Fn(&mut Self) -> Parsed<Value>) -> Parsed<(Signature, Values)> {
        let (mut signature, mut values) = (Signature::default(), Values::new());
        self.cursor().expect("(")?;
        while self.parser.cursor.more(")", values.len() + usize::from(signature.variadic.is_some()))? {
            if signature.variadic.is_none() && self.cursor().eat("...") {
                signature.variadic = Some(values.len() as u32);
                continue;
            }
            let record = if self.cursor().eat("record") {
                Some(Param::Record(self.layout()?))
            } else if self.cursor().eat("result") {
                Some(Param::Result(self.layout()?))
            } else {
                None
            };
            let value = value(self)?;
            signature.params.push(record.unwrap_or(Param::Value(self.func.ty(value))));
            values.push(value);
        }
        Ok((signature, values))
    }

    /// `<size, align complex blank as shape: offset type, ...>`
    fn layout(&mut self) -> Parsed<Arc<Layout>> {
        let cursor = self.cursor();
        cursor.expect("<")?;
        let size = cursor.number()?;
        cursor.expect(",")?;
        let align = cursor.number()?;
        let complex = cursor.eat("complex");
        let blank = cursor.eat("blank");
        let shape = cursor.eat("as").then(|| super::shape::parse(cursor, 0)).transpose()?;
        cursor.eat(":");
        let fields = cursor.list(">", |c| Ok((c.number()?, c.expect_with("a type", Scalar::from_word)?)))?;
        Ok(Arc::new(Layout { size, align, fields, complex, blank, shape }))
    }

    fn ty(&mut self) -> Parsed<Type> {
        self.cursor().expect_with("a type", type_from_word)
    }

    fn definition(&mut self) -> Parsed<(&'t str, Type)> {
        let name = self.cursor().expect_with("a value", |text| text.starts_with('%').then_some(text))?;
        self.cursor().expect(":")?;
        Ok((name, self.ty()?))
    }

    fn param(&mut self, region: RegionId) -> Parsed<Value> {
        let (name, ty) = self.definition()?;
        let value = self.func.add_param(region, ty);
        self.values.insert(name, value);
        Ok(value)
    }

    /// What is between a region's braces. Without an exit, it goes to `default`.
    fn contents(&mut self, region: RegionId, default: Target) -> Parsed<()> {
        if self.depth == MAX_NESTING {
            return self.cursor().error(format!("regions nest more than {MAX_NESTING} deep"));
        }
        self.depth += 1;
        self.cursor().expect("{")?;
        self.cursor().skip_newlines();
        while !self.exit(region, default)? {
            let (inst, names) = self.head()?;
            while let Some(inner) = self.open_region()? {
                self.func[inst].regions.push(inner);
                self.contents(inner, Target::Yield)?;
            }
            self.finish_inst(region, inst, names)?;
        }
        self.depth -= 1;
        Ok(())
    }

    /// Reads to the closing brace if no instruction comes first, and says whether it did.
    fn exit(&mut self, region: RegionId, default: Target) -> Parsed<bool> {
        let target = match self.cursor().text() {
            "}" => default,
            "yield" | "return" | "unreachable" | "break" | "goto" => self.target()?,
            _ => return Ok(false),
        };
        self.func[region].exit = Exit { target, args: self.operands()? };
        self.cursor().skip_newlines();
        self.cursor().expect("}")?;
        Ok(true)
    }

    fn target(&mut self) -> Parsed<Target> {
        Ok(match self.cursor().advance() {
            "yield" => Target::Yield,
            "return" => Target::Return,
            "break" => {
                let known = |label| self.break_labels.get(label).copied();
                Target::Break(self.parser.cursor.expect_with("an instruction's label", known)?)
            }
            "goto" => match self.cursor().eat_kind(Token::Label) {
                Some(label) => Target::Goto(self.labelled_region(label).0),
                None => return self.cursor().expected("a label"),
            },
            _ => Target::Unreachable,
        })
    }

    fn labelled_region(&mut self, label: &'t str) -> &mut (RegionId, bool) {
        self.goto_labels.entry(label).or_insert_with(|| (self.func.add_region(&[]), false))
    }

    /// An instruction up to its regions, and the names of its results.
    fn head(&mut self) -> Parsed<(InstId, Vec<&'t str>)> {
        let mut results = Vec::new();
        if self.cursor().kind() == Token::Value {
            while self.cursor().more("=", results.len())? {
                results.push(self.definition()?);
            }
        }
        let (names, types): (Vec<_>, Vec<_>) = results.into_iter().unzip();
        let (op, label, args) = if self.cursor().eat("call") {
            let callee = self.operand()?;
            let (signature, mut args) = self.passed_values(Self::operand)?;
            args.insert(0, callee);
            (Op::Call(Arc::new(Signature { results: types.clone(), ..signature })), None, args)
        } else {
            (self.op()?, self.cursor().eat_kind(Token::Label), self.operands()?)
        };
        // A prune's captures follow from its regions, and are printed only for the reader.
        if self.cursor().eat("captures") {
            self.operands()?;
        }
        let text = (self.cursor().kind() == Token::String).then(|| self.cursor().string()).transpose()?;
        let inst = self.func.add_inst(op, &args, &types, self.parser.optional_span()?);
        self.func[inst].text = text.map(Into::into);
        self.break_labels.extend(label.map(|label| (label, inst)));
        Ok((inst, names))
    }

    /// The label and parameters of the next region, if the line goes on with one.
    fn open_region(&mut self) -> Parsed<Option<RegionId>> {
        self.cursor().eat("else");
        let region = match self.cursor().eat_kind(Token::Label) {
            Some(label) => {
                let (region, read) = self.labelled_region(label);
                if std::mem::replace(read, true) {
                    return self.cursor().error(format!("two regions have the label `{label}`"));
                }
                *region
            }
            None if matches!(self.cursor().text(), "(" | "{") => self.func.add_region(&[]),
            None => return Ok(None),
        };
        if self.cursor().eat("(") {
            while self.parser.cursor.more(")", self.func[region].params.len())? {
                self.param(region)?;
            }
        }
        Ok(Some(region))
    }

    fn finish_inst(&mut self, holder: RegionId, inst: InstId, names: Vec<&'t str>) -> Parsed<()> {
        if self.func[inst].op == Op::If && self.func[inst].regions.len() == 1 {
            let otherwise = self.func.add_region(&[]);
            self.func[otherwise].exit = Exit::yields(&[]);
            self.func[inst].regions.push(otherwise);
        }
        self.values.extend(names.into_iter().zip(self.func[inst].results.iter().copied()));
        self.func[holder].insts.push(inst);
        self.cursor().end_line()
    }

    fn op(&mut self) -> Parsed<Op> {
        if let Some(op) = self.cursor().eat_with(simple_op) {
            return Ok(op);
        }
        let cursor = &mut self.parser.cursor;
        let Some(word) = cursor.eat_kind(Token::Word) else { return cursor.expected("an instruction") };
        Ok(match word {
            "index" => Op::Index { scale: bracketed(cursor)? },
            "offset" => Op::Offset { bytes: bracketed(cursor)? },
            "extract" => Op::Extract { lane: bracketed(cursor)? },
            "dynamic_local" => Op::DynamicLocal { align: bracketed(cursor)? },
            "set_errno" => Op::SetErrno { code: bracketed(cursor)? },
            "shuffle" => Op::Shuffle(attributes(cursor, Cursor::number)?.into()),
            "switch" => Op::Switch(attributes(cursor, case)?.into()),
            "va_record" => Op::VaRecord(self.layout()?),
            "local" => {
                cursor.expect("[")?;
                let (size, align) = self.parser.size_and_align()?;
                Op::Local { size, align }
            }
            "loop" => Op::Loop(self.loop_attributes(None)?.0),
            "tiles" => Op::Tiles(self.loop_attributes(None)?.0),
            "for" => self.loop_attributes(Some("step")).map(|(tag, step)| Op::For { tag, step })?,
            "prune" => {
                self.loop_attributes(Some("granule")).map(|(tag, granule)| Op::Prune { tag, granule })?
            }
            _ => return cursor.error(format!("there is no instruction `{word}`")),
        })
    }

    /// The tag, and the number that follows `keyword`, 1 by default.
    fn loop_attributes(&mut self, keyword: Option<&str>) -> Parsed<(LoopTag, u32)> {
        let (mut tag, mut number, mut count) = (LoopTag::default(), 1, 0);
        let present = self.cursor().eat("[");
        while present && self.cursor().more("]", count)? {
            count += 1;
            if keyword.is_some_and(|keyword| self.cursor().eat(keyword)) {
                number = self.cursor().number()?;
            } else if self.cursor().eat("lanes") {
                tag.lanes = Some(self.cursor().number()?);
            } else if self.cursor().eat("independent") {
                tag.iterations = crate::Iterations::Independent;
            } else if self.cursor().eat("ordered") {
                tag.iterations = crate::Iterations::Ordered;
            } else if self.cursor().eat("recursive") {
                tag.iterations = crate::Iterations::Recursive;
            } else if self.cursor().eat("serial") {
                tag.hints.serial = true;
            } else if self.cursor().eat("reassociate") {
                tag.hints.reassociate = true;
            } else if self.cursor().eat("associative") {
                tag.hints.associative = true;
            } else if self.cursor().eat("inlined") {
                tag.inlined_at.push(self.parser.span()?);
            } else {
                tag.source = Some(self.parser.loop_id()?);
            }
        }
        Ok((tag, number))
    }

    fn operands(&mut self) -> Parsed<Values> {
        let mut values = Values::new();
        let cursor = self.cursor();
        let any = matches!(cursor.kind(), Token::Value | Token::Symbol | Token::Number)
            || constant(cursor.text()).is_some();
        while any && (values.is_empty() || self.cursor().eat(",")) {
            values.push(self.operand()?);
        }
        Ok(values)
    }

    fn operand(&mut self) -> Parsed<Value> {
        let cursor = &mut self.parser.cursor;
        match cursor.kind() {
            Token::Value => {
                cursor.expect_with("a value defined earlier", |name| self.values.get(name).copied())
            }
            Token::Symbol => Ok(self.func.symbol(self.parser.symbol()?)),
            _ => {
                let (ty, bits) = cursor.expect_with("a value, or a constant that fits its type", constant)?;
                Ok(self.func.constant(ty, bits))
            }
        }
    }
}

fn bracketed<T: std::str::FromStr>(cursor: &mut Cursor) -> Parsed<T> {
    cursor.expect("[")?;
    let number = cursor.number()?;
    cursor.expect("]")?;
    Ok(number)
}

fn attributes<'t, T>(cursor: &mut Cursor<'t>, item: fn(&mut Cursor<'t>) -> Parsed<T>) -> Parsed<Vec<T>> {
    cursor.expect("[")?;
    cursor.list("]", item)
}

/// `low..high: region`, or `value: region`.
fn case(cursor: &mut Cursor) -> Parsed<Case> {
    let (low, high) = cursor.expect_with("a case", |text| {
        let (low, high) = text.split_once("..").unwrap_or((text, text));
        low.parse().ok().zip(high.parse().ok())
    })?;
    cursor.expect(":")?;
    Ok(Case { low, high, region: cursor.number()? })
}

/// `true`, `null`, `7` (an `i64`), `0.5` (an `f64`), `7i32`, `0.5f32`, or bits such as `0x7fc00000_f32`.
fn constant(text: &str) -> Option<(Type, u128)> {
    match text {
        "true" | "false" => return Some((Type::BOOL, (text == "true").into())),
        "null" => return Some((Type::PTR, 0)),
        _ if !text.starts_with(|first: char| first == '-' || first.is_ascii_digit()) => return None,
        _ => {}
    }
    if let Some(hex) = text.strip_prefix("0x") {
        let (digits, suffix) = hex.split_once('_').unwrap_or((hex, "i64"));
        let (ty, bits) = (Type::of(Scalar::from_word(suffix)?), u128::from_str_radix(digits, 16).ok()?);
        return (ty.truncate(bits) == bits).then_some((ty, bits));
    }
    let (digits, ty) = match text.find(['i', 'f', 'p']) {
        Some(suffix) => (&text[..suffix], Type::of(Scalar::from_word(&text[suffix..])?)),
        None => (text, if text.contains(['.', 'e']) { Type::F64 } else { Type::I64 }),
    };
    let bits = match ty.scalar {
        Scalar::F32 => digits.parse::<f32>().ok()?.to_bits().into(),
        Scalar::F64 => digits.parse::<f64>().ok()?.to_bits().into(),
        Scalar::F80 => return None,
        _ => {
            let number: i128 = digits.parse().ok()?;
            let bits = ty.truncate(number as u128);
            (bits == number as u128 || ty.signed(bits) == number).then_some(bits)?
        }
    };
    Some((ty, bits))
}
