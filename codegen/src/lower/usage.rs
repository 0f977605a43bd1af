//! What lowering must know before it starts: how values are used, and which loops are simple.

use asterix_ir::{Function, InstId, Op, RegionId, Signature, Type, Value};
use cranelift_entity::{EntitySet, SecondaryMap};

use crate::FunctionError;

#[derive(Default)]
pub struct Usage {
    values: SecondaryMap<Value, Uses>,
    tight_loops: EntitySet<InstId>,
    pub has_alloca: bool,
}

#[derive(Clone, Copy, Default)]
struct Uses {
    count: u32,
    /// How many loops surround the definition.
    depth: u32,
    in_inner_loop: bool,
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

    /// Whether the loop holds no call and no other loop.
    pub fn is_tight(&self, inst: InstId) -> bool {
        self.tight_loops.contains(inst)
    }

    /// Returns whether the region holds no call and no loop.
    fn visit(&mut self, func: &Function, region: RegionId, depth: u32) -> Result<bool, FunctionError> {
        let mut simple = true;
        self.record_definitions(&func[region].params, depth);
        for &id in &func[region].insts {
            let inst = &func[id];
            self.record_uses(&inst.args, depth);
            self.record_definitions(&inst.results, depth);
            match &inst.op {
                Op::Prune { .. } => return Err(FunctionError::Prune),
                Op::Call(signature) => check_signature(signature)?,
                Op::Alloca => self.has_alloca = true,
                _ => {}
            }
            let is_loop = inst.op.loop_tag().is_some();
            let mut simple_inside = true;
            for &inner in &inst.regions {
                simple_inside &= self.visit(func, inner, depth + u32::from(is_loop))?;
            }
            if is_loop && simple_inside {
                self.tight_loops.insert(id);
            }
            simple &= simple_inside && !is_loop && !matches!(inst.op, Op::Call(_));
        }
        self.record_uses(&func[region].exit.args, depth);
        Ok(simple)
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

fn check_signature(signature: &Signature) -> Result<(), FunctionError> {
    let mut types = signature.params.iter().map(|param| param.ty()).chain(signature.results.iter().copied());
    if types.any(Type::is_vector) { Err(FunctionError::VectorInSignature) } else { Ok(()) }
}
