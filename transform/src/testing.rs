//! What the tests of all passes share: text in, passes under the verifier, text out.

use asterix_ir::Module;

pub type Pass<'a> = dyn Fn(&mut Module) + 'a;

/// Reads ASIF if the text starts with its header, and C otherwise.
pub fn module(source: &str) -> Module {
    let module = if source.trim_start().starts_with("asif ") {
        asterix_ir::parse(source).unwrap_or_else(|error| panic!("{error}"))
    } else {
        asterix_frontend::compile_source(source).unwrap_or_else(|error| panic!("{error}"))
    };
    verify(&module, "the input");
    module
}

/// Runs the passes in order, verifying the module after each.
pub fn run(module: &mut Module, passes: &[&Pass]) {
    for (index, pass) in passes.iter().enumerate() {
        pass(module);
        verify(module, &format!("the output of pass {index}"));
    }
}

/// The functions of the source after the passes.
pub fn after(source: &str, passes: &[&Pass]) -> String {
    let mut module = module(source);
    run(&mut module, passes);
    functions(&module)
}

/// The text of the functions, without positions.
pub fn functions(module: &Module) -> String {
    module.functions.keys().map(|&symbol| module.text().only(symbol).without_spans().to_string()).collect()
}

fn verify(module: &Module, what: &str) {
    if let Err(error) = asterix_ir::verify(module) {
        panic!("{what} is invalid: {error}\n{}", functions(module));
    }
}
