//! Printing a function. Code that the verifier rejects prints too, so that its fault can be seen.

use std::fmt::{self, Formatter};

use rustc_hash::{FxHashMap, FxHashSet};

use super::names::{Word, mnemonic};
use super::print::{Text, commas, flag, position, quoted, words};
use crate::{
    Case, Def, Exit, Function, Inst, InstId, Layout, LoopTag, Op, Param, RegionId, Scalar, Signature, Target,
    Type, Value,
};

pub struct CodePrinter<'m> {
    text: Text<'m>,
    func: &'m Function,
    /// Values and labels are numbered as they first appear.
    values: FxHashMap<Value, usize>,
    labels: FxHashMap<Target, usize>,
    /// Only these get labels.
    targets: FxHashSet<Target>,
}

impl<'m> CodePrinter<'m> {
    /// Everything after the symbol's attributes.
    pub fn function(text: Text<'m>, func: &'m Function, f: &mut Formatter) -> fmt::Result {
        let targets = func.regions_in(func.body).into_iter().map(|region| func[region].exit.target).collect();
        let mut printer =
            CodePrinter { text, func, values: FxHashMap::default(), labels: FxHashMap::default(), targets };
        let params = printer.definitions(&func[func.body].params);
        write!(f, " {}", passed_values(&func.signature, params))?;
        if !func.signature.results.is_empty() {
            write!(f, " -> {}", commas(&func.signature.results))?;
        }
        let returns_twice = flag(func.returns_twice, "returns_twice");
        words(
            f,
            &[
                func.inlining.word(),
                returns_twice,
                flag(func.strict_float, "strict_float"),
                flag(func.contracts, "contracts"),
            ],
        )?;
        for (position, param) in func[func.body].params.iter().enumerate() {
            if func.restricted.contains(param) {
                write!(f, " restrict {position}")?;
            }
        }
        f.write_str(&text.at(func.span))?;
        printer.contents(f, func.body, 0)
    }

    fn contents(&mut self, f: &mut Formatter, id: RegionId, indent: usize) -> fmt::Result {
        let region = &self.func[id];
        let implied = id != self.func.body && region.exit == Exit::yields(&[]);
        if region.insts.is_empty() {
            return if implied {
                write!(f, " {{}}")
            } else {
                write!(f, " {{ {} }}", self.exit(&region.exit))
            };
        }
        writeln!(f, " {{")?;
        for &inst in &region.insts {
            f.write_str(&"  ".repeat(indent + 1))?;
            self.head(f, inst)?;
            self.regions(f, &self.func[inst], indent + 1)?;
            writeln!(f)?;
        }
        if !implied {
            writeln!(f, "{}{}", "  ".repeat(indent + 1), self.exit(&region.exit))?;
        }
        write!(f, "{}}}", "  ".repeat(indent))
    }

    fn regions(&mut self, f: &mut Formatter, inst: &Inst, indent: usize) -> fmt::Result {
        for (number, &id) in inst.regions.iter().enumerate() {
            let region = &self.func[id];
            if inst.op == Op::If && number == 1 {
                if region.insts.is_empty() && region.exit == Exit::yields(&[]) {
                    continue;
                }
                f.write_str(" else")?;
            }
            if self.targets.contains(&Target::Goto(id)) {
                write!(f, " {}", self.label(Target::Goto(id)))?;
            }
            if !region.params.is_empty() {
                write!(f, " ({})", commas(self.definitions(&region.params)))?;
            }
            self.contents(f, id, indent)?;
        }
        Ok(())
    }

    fn head(&mut self, f: &mut Formatter, id: InstId) -> fmt::Result {
        let inst = &self.func[id];
        if !inst.results.is_empty() {
            write!(f, "{} = ", commas(self.definitions(&inst.results)))?;
        }
        write!(f, "{}{}", mnemonic(&inst.op), self.attributes(&inst.op))?;
        if self.targets.contains(&Target::Break(id)) {
            write!(f, " {}", self.label(Target::Break(id)))?;
        }
        let mut args = self.operands(&inst.args);
        match &inst.op {
            _ if args.is_empty() => {}
            Op::Call(signature) => write!(f, " {}{}", args.remove(0), passed_values(signature, args))?,
            _ => write!(f, " {}", commas(args))?,
        }
        if matches!(inst.op, Op::Prune { .. }) {
            self.captures(f, inst)?;
        }
        if let Some(text) = inst.text.as_ref().filter(|_| self.text.shows_spans()) {
            write!(f, " {}", quoted(text.as_bytes()))?;
        }
        f.write_str(&self.text.at(inst.span))
    }

    fn captures(&mut self, f: &mut Formatter, prune: &Inst) -> fmt::Result {
        let mut seen = FxHashSet::default();
        let all = prune.regions.iter().flat_map(|&region| self.func.captures(region));
        let captures: Vec<Value> = all.filter(|&value| seen.insert(value)).collect();
        if captures.is_empty() { Ok(()) } else { write!(f, " captures {}", commas(self.operands(&captures))) }
    }

    fn attributes(&self, op: &Op) -> String {
        let list = match op {
            Op::Index { scale: number } | Op::Offset { bytes: number } => number.to_string(),
            Op::Extract { lane } => lane.to_string(),
            Op::Shuffle(lanes) => commas(lanes.iter()),
            Op::Local { size, align } => format!("{size}, {align}"),
            Op::DynamicLocal { align } => align.to_string(),
            Op::SetErrno { code } => code.to_string(),
            Op::Switch(cases) => commas(cases.iter().map(case)),
            Op::VaRecord(record) => return layout(record),
            Op::Loop(tag) | Op::Tiles(tag) => return self.loop_attributes(tag, "", 1),
            Op::For { tag, step } => return self.loop_attributes(tag, "step", *step),
            Op::Prune { tag, granule } => return self.loop_attributes(tag, "granule", *granule),
            _ => return String::new(),
        };
        format!("[{list}]")
    }

    fn loop_attributes(&self, tag: &LoopTag, keyword: &str, number: u32) -> String {
        let mut list = Vec::new();
        list.extend(tag.source.map(|source| format!("L{}", source.as_u32())));
        list.extend((number != 1).then(|| format!("{keyword} {number}")));
        list.extend(tag.lanes.map(|lanes| format!("lanes {lanes}")));
        list.extend((tag.iterations == crate::Iterations::Independent).then(|| "independent".to_owned()));
        list.extend((tag.iterations == crate::Iterations::Ordered).then(|| "ordered".to_owned()));
        list.extend((tag.iterations == crate::Iterations::Recursive).then(|| "recursive".to_owned()));
        list.extend(tag.hints.serial.then(|| "serial".to_owned()));
        list.extend(tag.hints.reassociate.then(|| "reassociate".to_owned()));
        list.extend(tag.hints.associative.then(|| "associative".to_owned()));
        if self.text.shows_spans() {
            list.extend(tag.inlined_at.iter().map(|&span| format!("inlined {}", position(span))));
        }
        if list.is_empty() { String::new() } else { format!("[{}]", commas(list)) }
    }

    fn exit(&mut self, exit: &Exit) -> String {
        let target = match exit.target {
            Target::Yield => "yield".to_owned(),
            Target::Break(_) => format!("break {}", self.label(exit.target)),
            Target::Goto(_) => format!("goto {}", self.label(exit.target)),
            Target::Return => "return".to_owned(),
            Target::Unreachable => "unreachable".to_owned(),
        };
        if exit.args.is_empty() { target } else { format!("{target} {}", commas(self.operands(&exit.args))) }
    }

    fn label(&mut self, target: Target) -> String {
        let next = self.labels.len();
        format!("^{}", self.labels.entry(target).or_insert(next))
    }

    fn definitions(&mut self, values: &[Value]) -> Vec<String> {
        values.iter().map(|&value| format!("{}: {}", self.operand(value), self.func.ty(value))).collect()
    }

    fn operands(&mut self, values: &[Value]) -> Vec<String> {
        values.iter().map(|&value| self.operand(value)).collect()
    }

    fn operand(&mut self, value: Value) -> String {
        match self.func.def(value) {
            Def::Const(bits) => constant(self.func.ty(value), bits),
            Def::Symbol(symbol) => self.text.symbol(symbol),
            Def::Param(_) | Def::Result(_) => {
                let next = self.values.len();
                format!("%{}", self.values.entry(value).or_insert(next))
            }
        }
    }
}

fn passed_values(signature: &Signature, mut values: Vec<String>) -> String {
    for (value, param) in values.iter_mut().zip(&signature.params) {
        match param {
            Param::Value(_) => {}
            Param::Record(record) => *value = format!("record{} {value}", layout(record)),
            Param::Result(record) => *value = format!("result{} {value}", layout(record)),
        }
    }
    if let Some(named) = signature.variadic {
        values.insert(values.len().min(named as usize), "...".to_owned());
    }
    format!("({})", commas(values))
}

fn layout(layout: &Layout) -> String {
    let fields = commas(layout.fields.iter().map(|(offset, scalar)| format!("{offset} {}", scalar.word())));
    let (complex, colon) = (flag(layout.complex, " complex"), flag(!fields.is_empty(), ": "));
    let blank = flag(layout.blank, " blank");
    let shape =
        layout.shape.as_ref().map_or(String::new(), |shape| format!(" as {}", super::shape::print(shape)));
    format!("<{}, {}{complex}{blank}{shape}{colon}{fields}>", layout.size, layout.align)
}

fn case(&Case { low, high, region }: &Case) -> String {
    if low == high { format!("{low}: {region}") } else { format!("{low}..{high}: {region}") }
}

fn constant(ty: Type, bits: u128) -> String {
    let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits as u64));
    match ty {
        Type::BOOL => (bits != 0).to_string(),
        Type::PTR if bits == 0 => "null".to_owned(),
        Type::I64 => ty.signed(bits).to_string(),
        Type::F32 if single.is_finite() => format!("{single:?}f32"),
        Type::F64 if double.is_finite() => format!("{double:?}"),
        _ if ty.is_float() || ty.scalar == Scalar::Ptr => format!("{bits:#x}_{ty}"),
        _ => format!("{}{ty}", ty.signed(bits)),
    }
}
