//! A program of random signatures. Each has a caller and a callee, which check what they get from each other.

use std::fmt::Write;

use fastrand::Rng;

use super::types::{Leaf, Type, Types};

pub const SIGNATURES_PER_PROGRAM: u64 = 25;

const PRELUDE: &str = "\
/* -DCALLERS and -DCALLEES select the halves. The program prints each value that does not arrive. */
#include <stdarg.h>
int printf(const char *, ...);
void expect(int holds, int function, const char *what);
";

const EXPECT: &str = r#"void expect(int holds, int function, const char *what) {
    if (!holds) printf("f%d: %s\n", function, what);
}
"#;

pub fn generate(seed: u64) -> String {
    let mut types = Types::new(Rng::with_seed(seed));
    let (mut prototypes, mut callees, mut callers, mut calls) = <(String, String, String, String)>::default();
    for number in 0..SIGNATURES_PER_PROGRAM {
        let function = Function::random(&mut types, number);
        writeln!(prototypes, "{};", function.prototype()).unwrap();
        callees += &function.callee();
        callers += &function.caller();
        writeln!(calls, "    call{number}();").unwrap();
    }
    format!(
        "{PRELUDE}{}{prototypes}\n#ifdef CALLEES\n{callees}#endif\n\n\
         #ifdef CALLERS\n{EXPECT}{callers}int main(void) {{\n{calls}}}\n#endif\n",
        types.definitions
    )
}

struct Function {
    number: u64,
    result: Option<Variable>,
    arguments: Vec<Variable>,
    /// How many arguments come before `...`, if there is one.
    named: Option<usize>,
    is_called_indirectly: bool,
}

struct Variable {
    name: String,
    ty: Type,
    leaves: Vec<Leaf>,
}

impl Variable {
    fn random(types: &mut Types, name: String, is_allowed: impl Fn(&Type) -> bool) -> Variable {
        let ty = std::iter::repeat_with(|| types.any()).find(is_allowed).expect("the supply is endless");
        let mut leaves = Vec::new();
        ty.value(&mut types.random, &name, &mut leaves);
        Variable { name, ty, leaves }
    }

    fn declaration(&self) -> String {
        format!("{} {}", self.ty.name(), self.name)
    }

    fn definition(&self) -> String {
        let stores: String = self.leaves.iter().map(|(path, value)| format!(" {path} = {value};")).collect();
        format!("    {};{stores}\n", self.declaration())
    }

    fn check(&self, function: u64) -> String {
        let tests: String =
            self.leaves.iter().map(|(path, value)| format!(" & ({path} == {value})")).collect();
        format!("    expect(1{tests}, {function}, \"{}\");\n", self.name)
    }
}

impl Function {
    fn random(types: &mut Types, number: u64) -> Function {
        // The long lists use up the registers.
        let count = if types.random.bool() { types.random.usize(0..5) } else { types.random.usize(5..16) };
        let named = (count > 0 && types.random.u32(0..3) == 0).then(|| types.random.usize(1..=count));
        let arguments = (0..count).map(|index| {
            // `va_start` asks the same of the last named parameter.
            let is_promoted = named.is_some_and(|named| index + 1 >= named);
            Variable::random(types, format!("a{index}"), |ty| !is_promoted || ty.survives_promotion())
        });
        let arguments = arguments.collect();
        let result =
            (types.random.u32(0..10) > 0).then(|| Variable::random(types, "result".into(), |_| true));
        Function { number, result, arguments, named, is_called_indirectly: types.random.u32(0..4) == 0 }
    }

    fn prototype(&self) -> String {
        let named = &self.arguments[..self.named.unwrap_or(self.arguments.len())];
        let mut params: Vec<String> = named.iter().map(Variable::declaration).collect();
        params.extend(self.named.map(|_| "...".into()));
        let params = if params.is_empty() { "void".into() } else { params.join(", ") };
        let result = self.result.as_ref().map_or("void", |result| result.ty.name());
        format!("{result} f{}({params})", self.number)
    }

    fn callee(&self) -> String {
        let mut text = format!("{} {{\n", self.prototype());
        if let Some(named) = self.named {
            writeln!(text, "    va_list list; va_start(list, {});", self.arguments[named - 1].name).unwrap();
            for argument in &self.arguments[named..] {
                writeln!(text, "    {} = va_arg(list, {});", argument.declaration(), argument.ty.name())
                    .unwrap();
            }
            text += "    va_end(list);\n";
        }
        text.extend(self.arguments.iter().map(|argument| argument.check(self.number)));
        if let Some(result) = &self.result {
            writeln!(text, "{}    return result;", result.definition()).unwrap();
        }
        text + "}\n"
    }

    fn caller(&self) -> String {
        let mut text = format!("static void call{}(void) {{\n", self.number);
        text.extend(self.arguments.iter().map(Variable::definition));
        let mut callee = format!("f{}", self.number);
        if self.is_called_indirectly {
            writeln!(text, "    __typeof__({callee}) *volatile pointer = {callee};").unwrap();
            callee = "pointer".into();
        }
        let names: Vec<&str> = self.arguments.iter().map(|argument| &*argument.name).collect();
        let call = format!("{callee}({})", names.join(", "));
        text += &match &self.result {
            Some(result) => format!("    {} = {call};\n{}", result.declaration(), result.check(self.number)),
            None => format!("    {call};\n"),
        };
        text + "}\n"
    }
}
