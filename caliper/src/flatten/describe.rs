//! The words of the listing.

use asterix_ir::{Function, InstId, Op, Value};

use super::facts::strip_casts;
use super::value::Operand;

pub fn instruction(func: &Function, id: InstId, args: &[Operand]) -> String {
    let inst = &func[id];
    let name = match &inst.op {
        Op::Binary(op, _) => format!("{op:?}"),
        Op::Unary(op) => format!("{op:?}"),
        Op::Compare(cmp) => format!("{cmp:?}"),
        op => format!("{op:?}").chars().take_while(char::is_ascii_alphabetic).collect(),
    };
    let operands: Vec<String> =
        inst.args.iter().zip(args).map(|(&arg, known)| operand(func, arg, known)).collect();
    let result = inst.results.first().map(|result| format!("{result} = ")).unwrap_or_default();
    format!("{result}{} {}", name.to_lowercase(), operands.join(", "))
}

/// An integer by its value if that is known, and a variable by its name.
pub fn operand(func: &Function, value: Value, operand: &Operand) -> String {
    let (ty, source) = (func.ty(value), strip_casts(func, value));
    let text = func.producer(source).and_then(|inst| inst.text.as_deref());
    match (operand.known.bits().filter(|_| operand.arms == 1), text) {
        (Some(bits), _) if ty.is_int() => ty.signed(bits).to_string(),
        (_, Some(text)) => text.to_owned(),
        _ => operand
            .known
            .real(ty)
            .filter(|_| func.is_constant(source))
            .map_or(source.to_string(), |real| format!("{real:?}")),
    }
}
