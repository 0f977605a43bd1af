use asterix_ir::{Module, Op, PieceOrder, RunOptions, interpret};

use crate::{Backend, Options, Parallel, Plan, optimize_for, testing};

fn lower(source: &str) -> (Module, Plan) {
    let mut module = testing::module(source);
    module.internalize(|name| name == "main");
    let options = Options { parallel: Parallel::Always, ..Options::default() };
    let verify = &mut |pass: &str, module: &Module| asterix_ir::verify(module).expect(pass);
    let plan = optimize_for(Backend::OpenMp, &mut module, &options, verify);
    (module, plan)
}

fn omissions(source: &str) -> Vec<String> {
    let (module, plan) = lower(source);
    plan.omissions(&module)
        .iter()
        .map(|omission| format!("{}: {}", omission.span.line, omission.words))
        .collect()
}

#[test]
fn a_search_for_the_best_goes_through_partial_results() {
    let source = "int printf(const char *, ...); int a[1000];
        int main(int n, char **v) {
            for (int i = 0; i < 1000; i++) a[i] = i * 37 % 101;
            int best = -1, at = 0;
            for (int i = 0; i < 1000; i++) if (a[i] > best) best = a[i], at = i;
            printf(\"%d %d\", best, at);
        }";
    let (module, _) = lower(source);
    insta::assert_snapshot!(testing::functions(&module));
    let options = RunOptions { pieces: PieceOrder::Backward, ..RunOptions::default() };
    assert_eq!(interpret(&module, &options).unwrap().output, "100 30");
}

#[test]
fn errno_becomes_a_reduction() {
    let source = "double log(double); double a[1000];
        int main(void) { for (int i = 0; i < 1000; i++) a[i] = log(a[i]); return a[5]; }";
    insta::assert_snapshot!(testing::functions(&lower(source).0));
}

#[test]
fn a_program_that_forks_stays_serial() {
    let source = "int fork(void); int a[1000];
        int main(void) { for (int i = 0; i < 1000; i++) a[i] = i; return a[fork()]; }";
    let (module, _) = lower(source);
    let func = &module.functions[&module.find("main").unwrap()];
    assert!(!func.insts_in(func.body).iter().any(|&inst| matches!(func[inst].op, Op::Prune { .. })));
    assert_eq!(
        omissions(source),
        ["0: the program stays serial: the threads of OpenMP are not safe around `fork`"]
    );
}
