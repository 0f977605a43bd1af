//! What `restrict` parameters promise: memory that is reached through one, and changed, is reached only so.

use asterix_ir::{Def, Function, Op, Value};

use super::access::{Access, base_of};

/// Each `restrict` parameter, and whether the function hands its value on, so that a pointer of unknown
/// origin or a callee may be using it.
pub(crate) struct Restricted(Vec<(Value, bool)>);

impl Restricted {
    pub fn of(func: &Function) -> Restricted {
        Restricted(func.restricted.iter().map(|&param| (param, is_handed_on(func, param))).collect())
    }

    /// Whether one access goes through a `restrict` parameter, and the other surely does not.
    pub fn separates(&self, func: &Function, a: &Access, b: &Access) -> bool {
        let base = |access: &Access| access.bytes.as_ref().map(|bytes| bytes.base);
        let excludes = |own: Option<Value>, other: Option<Value>| {
            self.0.iter().any(|&(param, handed_on)| {
                own == Some(param)
                    && other != own
                    && (!handed_on || other.is_some_and(|other| is_root(func, other)))
            })
        };
        excludes(base(a), base(b)) || excludes(base(b), base(a))
    }
}

/// Whether the pointer is computed from no other within the function.
fn is_root(func: &Function, pointer: Value) -> bool {
    match func.def(pointer) {
        Def::Symbol(_) => true,
        Def::Param(region) => region == func.body,
        Def::Result(inst) => matches!(func[inst].op, Op::Local { .. } | Op::DynamicLocal { .. }),
        Def::Const(_) => false,
    }
}

fn is_handed_on(func: &Function, param: Value) -> bool {
    let is_based = |&value: &Value| func.ty(value) == func.ty(param) && base_of(func, value) == param;
    func.regions_in(func.body).into_iter().any(|region| {
        func[region].exit.args.iter().any(is_based)
            || func[region].insts.iter().any(|&inst| match func[inst].op {
                Op::Index { .. } | Op::Offset { .. } | Op::Compare(_) | Op::Load(_) | Op::Copy | Op::Fill => {
                    false
                }
                Op::Store(_) => is_based(&func[inst].args[1]),
                _ => func[inst].args.iter().any(is_based),
            })
    })
}
