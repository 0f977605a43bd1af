//! What the pass inserts, and what it refuses. `testsuite/programs/ranks/` has the programs that run against gcc.

use asterix_ir::verify;
use insta::assert_snapshot;

use crate::{Backend, Distribution, Options, Parallel, optimize_for_ranks, testing};

const HEADERS: &str = "#include <stdio.h>\n#include <stdlib.h>\n#include <setjmp.h>\n#include <unistd.h>\n";

/// The outcome, and the function `main` after the pass.
fn compile(source: &str) -> (Distribution, String) {
    compile_until(source, "distribute")
}

fn compile_until(source: &str, shown: &str) -> (Distribution, String) {
    let (mut module, mut after) = (testing::module(&format!("{HEADERS}{source}")), String::new());
    let options = Options { parallel: Parallel::Always, ..Options::default() };
    let plan = optimize_for_ranks(Backend::Cranelift, &mut module, &options, &mut |pass, module| {
        verify(module).unwrap_or_else(|error| panic!("after {pass}: {error}\n{module}"));
        if pass == shown {
            after = module.text().only(module.find("main").unwrap()).without_spans().to_string();
        }
    });
    (plan.distribution().unwrap().clone(), after)
}

fn refusals(source: &str) -> String {
    let (Distribution { offered, refused, .. }, _) = compile(source);
    assert_eq!(offered, []);
    Vec::from_iter(refused.into_iter().map(|(_, why)| why)).join("\n")
}

#[test]
fn a_loop_is_described_and_serial_code_says_what_it_needs() {
    let source = "int main(int n, char **v) {
        long *a = malloc(n * sizeof *a);
        for (long i = 0; i < n; i++) a[i] = i * i;
        long last = a[n - 1];
        free(a);
        return last;
    }";
    assert_snapshot!(compile(source).1);
}

#[test]
fn the_rows_of_a_table_are_inspected() {
    let source = "static long cells[64][64], *rows[64], sums[64];
    int main(int n, char **v) {
        rows[n] = cells[n];
        for (long i = 0; i < n; i++) {
            long sum = 0;
            for (long j = 0; j < n; j++) sum += rows[i][j];
            sums[i] = sum;
        }
        return sums[0];
    }";
    assert_snapshot!(compile(source).1);
}

#[test]
fn a_piece_gets_the_addresses_of_symbols_from_rank_0() {
    let source = "static char text[99], *places[99];
    int main(int n, char **v) {
        for (long i = 0; i < n; i++) places[i] = text + i;
        return places[0] - places[n / 2];
    }";
    let (_, main) = compile_until(source, "rank-symbols");
    let lines =
        main.lines().map(str::trim).filter(|line| line.contains("@__asterix_at") || line.contains("prune"));
    assert_snapshot!(Vec::from_iter(lines).join("\n"));
}

#[test]
fn a_pointer_that_the_iteration_finds_keeps_a_loop_at_home() {
    let source = "static struct node { struct node *next; long value; } nodes[99], *heads[99];
    static long sums[99];
    int main(int n, char **v) {
        heads[n] = nodes[n].next = nodes + 1;
        for (long i = 0; i < n; i++) {
            long sum = 0;
            for (struct node *at = heads[i]; at; at = at->next) sum += at->value;
            sums[i] = sum;
        }
        return sums[0];
    }";
    assert_snapshot!(refusals(source), @"the pointer in `at->value` (line 11) is known only as the iteration runs");
}

#[test]
fn a_block_that_foreign_code_could_free_keeps_a_loop_at_home() {
    let source = "void keep(long *);
    int main(int n, char **v) {
        long *a = malloc(n * sizeof *a);
        for (long i = 0; i < n; i++) a[i] = i * i;
        keep(a);
    }";
    assert_snapshot!(refusals(source), @"`a[i]` (line 8) is in memory that Asterix cannot follow from its allocation to its end");
}

#[test]
fn some_calls_keep_the_whole_program_on_one_rank() {
    let obstacle = |statement: &str| {
        let source = format!(
            "long a[99]; jmp_buf back; void (*volatile hook)(void *);
            int main(int n, char **v) {{ for (long i = 0; i < n; i++) a[i] = i * i; {statement}; return a[0]; }}"
        );
        let (Distribution { obstacle, offered, .. }, _) = compile(&source);
        assert_eq!(obstacle.is_some(), offered.is_empty());
        obstacle.unwrap_or("none".into())
    };
    let statements =
        ["puts(v[0])", "fork()", "_exit(a[1])", "setjmp(back)", "hook = free", "while (n < 99) close(n++)"];
    assert_snapshot!(statements.map(obstacle).join("\n"), @r"
    none
    it calls `fork`, and MPI does not survive that everywhere
    it calls `_exit`, which would leave the other ranks without a word
    it calls `setjmp` or its kin
    it defines `free` or takes its address, so blocks may end unseen
    it closes a range of descriptors, among which are MPI's
    ");
}
