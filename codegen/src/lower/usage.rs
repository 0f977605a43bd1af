//! What lowering must know before it starts: how values are used, and which loops are simple.

use asterix_ir::{BinOp, Cast, Cmp, Function, InstId, Op, RegionId, Signature, Type, Value};
use cranelift_entity::SecondaryMap;

use crate::FunctionError;

#[derive(Default)]
pub struct Usage {
    values: SecondaryMap<Value, Uses>,
    contents: SecondaryMap<InstId, Contents>,
    pub has_alloca: bool,
    pub grows_frame: bool,
}

#[derive(Clone, Copy, Default)]
struct Uses {
    count: u32,
    /// How many loops surround the definition.
    depth: u32,
    in_inner_loop: bool,
    /// Set if some use extends the value, to whether it does so with its sign.
    extended: Option<bool>,
}

/// What an instruction holds, at any depth, apart from the handling of NaNs.
#[derive(Clone, Copy, Default)]
pub struct Contents {
    pub calls: bool,
    pub loops: bool,
}

impl Contents {
    fn and(self, other: Contents) -> Contents {
        Contents { calls: self.calls || other.calls, loops: self.loops || other.loops }
    }
}

impl Usage {
    /// Also refuses what cannot be lowered, so that nothing later has to.
    pub fn of(func: &Function) -> Result<Usage, FunctionError> {
        check_signature(&func.signature)?;
        let mut usage = Usage::default();
        usage.visit(func, func.body, 0)?;
        Ok(usage)
    }

    pub fn count(&self, value: Value) -> u32 {
        self.values[value].count
    }

    /// Whether a loop uses the value without containing its definition.
    pub fn is_used_in_inner_loop(&self, value: Value) -> bool {
        self.values[value].in_inner_loop
    }

    pub fn extension(&self, value: Value) -> Option<bool> {
        self.values[value].extended
    }

    pub fn contents(&self, inst: InstId) -> Contents {
        self.contents[inst]
    }

    fn visit(&mut self, func: &Function, region: RegionId, depth: u32) -> Result<Contents, FunctionError> {
        let mut contents = Contents::default();
        self.record_definitions(&func[region].params, depth);
        for &id in &func[region].insts {
            let inst = &func[id];
            self.record_uses(&inst.args, depth);
            self.record_definitions(&inst.results, depth);
            match &inst.op {
                Op::Prune { .. } | Op::Tiles(_) => return Err(FunctionError::Prune),
                Op::Call(signature) => check_signature(signature)?,
                Op::Alloca => (self.has_alloca, self.grows_frame) = (true, true),
                Op::DynamicLocal { .. } => self.grows_frame = true,
                Op::Cast(cast @ (Cast::ZeroExtend | Cast::SignExtend)) => {
                    self.values[inst.args[0]].extended = Some(*cast == Cast::SignExtend);
                }
                _ => {}
            }
            let is_loop = inst.op.loop_tag().is_some();
            for &inner in &inst.regions {
                let inside = self.visit(func, inner, depth + u32::from(is_loop))?;
                let is_rare =
                    inst.op == Op::If && inner == inst.regions[0] && tests_for_nan(func, inst.args[0]);
                if !is_rare {
                    self.contents[id] = self.contents[id].and(inside);
                }
            }
            let own = Contents { calls: matches!(inst.op, Op::Call(_)), loops: is_loop };
            contents = contents.and(own).and(self.contents[id]);
        }
        self.record_uses(&func[region].exit.args, depth);
        Ok(contents)
    }

    fn record_definitions(&mut self, values: &[Value], depth: u32) {
        for &value in values {
            self.values[value].depth = depth;
        }
    }

    fn record_uses(&mut self, values: &[Value], depth: u32) {
        for &value in values {
            let uses = &mut self.values[value];
            uses.count += 1;
            uses.in_inner_loop |= depth > uses.depth;
        }
    }
}

/// Whether a condition holds only if something is a NaN, as before the slow path of a complex product.
pub fn tests_for_nan(func: &Function, condition: Value) -> bool {
    let is_test = |value| func.producer(value).is_some_and(|inst| inst.op == Op::Compare(Cmp::Unordered));
    let conjunction = func.producer(condition).filter(|inst| matches!(inst.op, Op::Binary(BinOp::And, _)));
    is_test(condition) || conjunction.is_some_and(|inst| inst.args.iter().copied().any(is_test))
}

fn check_signature(signature: &Signature) -> Result<(), FunctionError> {
    let mut types = signature.params.iter().map(|param| param.ty()).chain(signature.results.iter().copied());
    if types.any(Type::is_vector) { Err(FunctionError::VectorInSignature) } else { Ok(()) }
}
