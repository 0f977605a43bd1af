//! Sampled runs beside whole ones, and times that can be worked out by hand.

use std::collections::BTreeSet;

use asterix_machine::Machine;

use super::*;

const WHOLE: i64 = 1 << 40;

fn run(text: &str, budget: i64) -> (Vec<Cost>, Vec<Guess>) {
    let module = asterix_ir::parse(&format!("asif 1\nfunction @malloc\n{text}")).unwrap();
    asterix_ir::verify(&module).unwrap();
    let (machine, none) = (&Machine::default(), &BTreeSet::new());
    let setup = Setup { machine, width: Width::Bits128, args: &[], budget, watched: none, checked: none };
    let Simulation { nodes, assumptions, .. } = simulate(&module, &setup);
    let loops = nodes.iter().filter(|node| node.kind == Kind::Loop).map(|node| node.cost);
    (loops.collect(), assumptions.into_iter().map(|assumption| assumption.guess).collect())
}

fn main(code: &str) -> String {
    format!("function @main () -> i32 {{\n{code}\nreturn 0i32\n}}")
}

#[track_caller]
fn assert_near(found: f64, right: f64, tolerance: f64) {
    assert!((found / right - 1.0).abs() <= tolerance, "{found} is not near {right}");
}

#[test]
fn a_chain_takes_its_latencies_and_free_work_the_width_of_the_core() {
    let cycles = |first: &str| {
        let code = format!(
            "%0: i64 = for 0, 1000000000, 1 (%1: i64, %2: i64) {{
               %3: i64 = mul {first}, %1
               %4: i64 = mul %3, %1
               %5: i64 = xor %4, %1
               yield %5
             }}"
        );
        run(&main(&code), 100_000).0[0].cycles
    };
    assert_near(cycles("%2"), 7e9, 0.01);
    assert_near(cycles("%1"), 1e9, 0.05);
}

#[test]
fn samples_sum_a_triangular_nest() {
    let nest = "for 0, 100000 (%0: i64) { for 0, %0 (%1: i64) { for %1, %0 (%2: i64) {} } }";
    let (loops, guesses) = run(&main(nest), 200_000);
    assert_near(loops[1].iterations, 1e10 / 2.0, 0.01);
    assert_near(loops[2].iterations, 1e15 / 6.0, 0.02);
    assert_eq!(guesses, []);
}

#[test]
fn a_counter_that_skipped_code_moves_bounds_a_later_loop() {
    let code = "%0: i64 = for 0, 3000000, 0 (%1: i64, %2: i64) {
                  %3: i64 = and %1, 1
                  %4: i64 = add %2, %3
                  yield %4
                }
                for 0, %0 (%5: i64) {}";
    assert_near(run(&main(code), 50_000).0[1].iterations, 1.5e6, 0.01);
}

#[test]
fn the_end_of_an_uncounted_loop_is_seen_from_afar_or_assumed() {
    let until = |step: &str| {
        main(&format!(
            "loop ^0 1 (%0: i64) {{
               %1: bool = ult 1000000000000, %0
               if %1 {{ break ^0 }}
               %2: i64 = {step}
               yield %2
             }}"
        ))
    };
    let (steady, guesses) = run(&until("add %0, 7"), 10_000);
    assert_near(steady[0].iterations, 1e12 / 7.0, 0.001);
    assert_eq!(guesses, []);
    assert_eq!(run(&until("shl %0, 1"), 10_000).0[0].iterations, 41.0);
    assert_eq!(run(&until("xor %0, 1"), 10_000).1, [Guess::NoEndInSight]);
}

#[test]
fn sampled_sweeps_miss_as_whole_ones_do() {
    // Each size fits one more cache.
    for words in [2_000, 40_000, 300_000] {
        let code = format!(
            "%0: ptr = call @malloc({})
             for 0, 8 (%1: i64) {{
               for 0, {words} (%2: i64) {{
                 %3: ptr = index[8] %0, %2
                 store %3, %1
               }}
             }}",
            8 * words
        );
        let [sampled, whole] = [30_000, WHOLE].map(|budget| run(&main(&code), budget).0[1].misses);
        // Skipped lines count as fetched anywhere in the array, which hides up to a quarter of the first sweep's misses.
        let is_near = |(sampled, whole): (f64, f64)| {
            (sampled - whole).abs() <= 0.05 * whole + f64::from(words) / 8.0 / 4.0
        };
        assert!(sampled.into_iter().zip(whole).all(is_near), "{sampled:?} {whole:?}");
    }
}

#[test]
fn skipped_rows_repeat_the_written_ones() {
    let code = "%0: ptr = call @malloc(80000000)
                for 0, 10000000 (%1: i64) {
                  %2: ptr = index[8] %0, %1
                  store %2, 5
                }
                %3: ptr = index[8] %0, 9999999
                %4: i64 = load %3
                for 0, %4 (%5: i64) {}";
    assert_eq!(run(&main(code), 20_000).0[1].iterations, 5.0);
}
