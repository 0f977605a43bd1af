//! Both sides of a call.

use asterix_ir::{Def, Inst, InstId, Op, Param, Signature, Symbol, Value};

use super::Body;
use crate::c::expr::{Expr, Level, list};
use crate::c::signature::{self, Passing, Prototype, Returning, Stand, argument_type, declare};
use crate::c::symbols::{self, Kind};
use crate::c::types::CType;

impl Body<'_> {
    /// Opens the function, and gives each parameter its variable.
    pub(super) fn enter(&mut self, prefix: &str, symbol: &Symbol, name: &str) {
        let (func, prototype) = (self.func, self.prototype);
        let params = &func[func.body].params;
        let mut names = vec![String::new(); params.len()];
        // A loop that is kept serial must not be vectorized on the strength of a promise.
        let is_serial = |&inst: &InstId| func[inst].op.loop_tag().is_some_and(|tag| tag.hints.serial);
        let restricted =
            if func.insts_in(func.body).iter().any(is_serial) { &[][..] } else { &func.restricted };
        let head = symbols::spell(symbol, prototype, name, |at, ty| {
            names[at] = self.names.fresh(&self.words(params[at]));
            self.last_param = names[at].clone();
            let restrict =
                if restricted.contains(&params[at]) && ty.ends_with('*') { "__restrict " } else { "" };
            let unused = if self.placement.uses(params[at]) == 0 { "UNUSED " } else { "" };
            format!("{unused}{}", declare(&ty, &format!("{restrict}{}", names[at])))
        });
        self.text.locate(func.span);
        self.text.open(format!("{prefix}{head}"));
        for (at, name) in names.into_iter().enumerate() {
            let variable = match (&func.signature.params[at], &prototype.params[at]) {
                (_, &Passing::Value(ty)) => Expr::atom(name, ty),
                (Param::Record(layout), Passing::Record(stand)) if stand.bytes == layout.size => {
                    Expr::new(format!("&{name}"), Level::Unary, CType::Address)
                }
                (Param::Record(layout) | Param::Result(layout), passing) => {
                    let local = self.local(params[at], layout.size, layout.align);
                    if let Passing::Record(stand) = passing {
                        self.unpack(&name, stand, &local);
                    }
                    local
                }
                (Param::Value(_), _) => unreachable!("a scalar is passed as one"),
            };
            self.variables.insert(params[at], [variable].into());
        }
    }

    pub(super) fn leave(&mut self, results: &[Value]) {
        let value = match &self.prototype.result {
            Returning::Nothing => return self.statement("return"),
            &Returning::Value(ty) => self.value(results[0]).assigned(ty).to_string(),
            Returning::Several(ty) => {
                let member =
                    |&result: &Value| self.value(result).assigned(CType::signed(self.func.ty(result)));
                format!("({ty}){{{}}}", list(results.iter().map(member)))
            }
            Returning::Record(stand) => self.pack(stand, &self.value(self.func[self.func.body].params[0])),
        };
        self.statement(format!("return {value}"));
    }

    pub(super) fn call(&mut self, inst: &Inst, signature: &Signature) {
        let (support, own) = (&self.file.support, Prototype::of(&self.file.support, signature));
        let declared = match self.func.def(inst.args[0]) {
            Def::Symbol(symbol) => Some(&self.file.symbols.globals[&symbol].kind),
            _ => None,
        };
        let (callee, cast) = (self.value(inst.args[0]), format!("({})", own.spell("(*)")));
        let (callee, prototype) = match declared {
            Some(Kind::Function(prototype) | Kind::Supported(prototype)) if prototype.serves(&own) => {
                (callee, prototype)
            }
            Some(_) => {
                let hidden =
                    Expr::call(support.part("ax_opaque"), &[callee.to(CType::VOID_POINTER)], callee.ty);
                (hidden.prefix(&cast, callee.ty), &own)
            }
            None => (callee.prefix(&cast, callee.ty), &own),
        };
        let mut args = Vec::new();
        for (at, &arg) in inst.args[1..].iter().enumerate() {
            let value = self.value(arg);
            args.extend(match (prototype.declared().get(at), &own.params[at]) {
                (Some(Passing::Value(CType::Address)), _) => {
                    Some(value.prefix("(void *)", value.ty).to_string())
                }
                (Some(&Passing::Value(ty)), _) => Some(value.assigned(ty).to_string()),
                (_, Passing::Value(_)) if value.ty == CType::Address => {
                    Some(value.to(CType::VOID_POINTER).to_string())
                }
                (_, Passing::Value(_)) => Some(value.to_string()),
                (_, Passing::Record(stand)) => Some(self.pack(stand, &value)),
                (_, Passing::Absent) => None,
            });
        }
        let call = format!("{}({})", callee.at(Level::Postfix), list(args));
        match &own.result {
            Returning::Record(stand) => self.receive(&call, stand, inst.args[1]),
            _ if inst.results.iter().all(|&result| self.placement.uses(result) == 0) => self.statement(call),
            &Returning::Value(ty) => self.define(inst.results[0], Expr::atom(call, ty)),
            Returning::Several(ty) => {
                let name = self.names.fresh("results");
                self.statement(format!("{ty} {name} = {call}"));
                for (at, &result) in inst.results.iter().enumerate() {
                    let member = Expr::atom(format!("{name}.r{at}"), CType::signed(self.func.ty(result)));
                    self.variables.insert(result, [member].into());
                }
            }
            Returning::Nothing => unreachable!("a call without results has no used one"),
        }
    }

    pub(super) fn variadic(&mut self, inst: &Inst) {
        let list = self.value(inst.args[0]).prefix("*(__builtin_va_list *)", CType::Address);
        match &inst.op {
            Op::VaStart => self.statement(format!("__builtin_va_start({list}, {})", self.last_param)),
            Op::VaRecord(layout) => {
                if let Some(stand) = signature::variadic_record(&self.file.support, layout) {
                    self.receive(&format!("__builtin_va_arg({list}, {})", stand.ty), &stand, inst.args[1]);
                }
            }
            _ => {
                let ty = CType::signed(self.func.ty(inst.results[0]));
                self.define(
                    inst.results[0],
                    Expr::atom(format!("__builtin_va_arg({list}, {})", argument_type(ty)), ty),
                );
            }
        }
    }

    /// Copies the record at an address into a new variable, whose name this gives.
    fn pack(&mut self, stand: &Stand, address: &Expr) -> String {
        let name = self.names.fresh("record");
        self.statement(format!("{} {name} = {{0}}", stand.ty));
        self.statement(format!("__builtin_memcpy(&{name}, {}, {})", start(stand, address), stand.bytes));
        name
    }

    fn unpack(&mut self, name: &str, stand: &Stand, address: &Expr) {
        self.statement(format!("__builtin_memcpy({}, &{name}, {})", start(stand, address), stand.bytes));
    }

    fn receive(&mut self, record: &str, stand: &Stand, address: Value) {
        let name = self.names.fresh("record");
        self.statement(format!("{} {name} = {record}", stand.ty));
        self.unpack(&name, stand, &self.value(address));
    }
}

fn start(stand: &Stand, address: &Expr) -> String {
    match stand.offset {
        0 => address.assigned(CType::VOID_POINTER).to_string(),
        offset => format!("{} + {offset}", address.to(CType::BYTE_POINTER).at(Level::Sum)),
    }
}
