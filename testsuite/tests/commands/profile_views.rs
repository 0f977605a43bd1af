//! `tasks`, `phases` and `classify`.

use asterix_testsuite::programs::workloads_folder;
use serde_json::{Value, json};

use crate::{Project, assert_says, json};

/// Every later Asterix has to read it.
const DICTIONARY_1: &[u8] = include_bytes!("dictionary-v1.json");

fn profiled(workload: &str, arguments: &str) -> Project {
    let project = Project::new(&[("a.c", &std::fs::read(workloads_folder().join(workload)).unwrap())]);
    project.output(&format!("asterix profile a.c -- {arguments}"));
    project
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

/// The phases of the section with the most rounds, each as its width and the function of its first task.
fn round(project: &Project, flags: &str) -> String {
    let all = json(project, &format!("asterix tasks --json a.profile {flags}"), 0);
    let section = list(&all["schedule"])
        .iter()
        .max_by_key(|section| (section["rounds"].as_u64(), list(&section["phases"]).len()))
        .unwrap();
    let phase = |phase: &Value| {
        let task: usize = phase["tasks"].as_object().unwrap().keys().next().unwrap().parse().unwrap();
        format!("{} {}", phase["width"], all["tasks"][task]["function"].as_str().unwrap())
    };
    list(&section["phases"]).iter().map(phase).collect::<Vec<_>>().join(", ")
}

#[test]
fn filters_make_a_chain() {
    let project = profiled("image/stencil_chain.c", "64 3");
    assert_eq!(round(&project, ""), format!("1 draw_pattern, {}1 main", "1 convolve, ".repeat(8)));
    let all = json(&project, "asterix tasks --json a.profile", 0);
    assert_eq!([&all["tasks"][0]["line"], &all["tasks"][0]["instances"]], [43, 24]);
    let (nodes, edges) = (list(&all["graph"]["nodes"]), list(&all["graph"]["edges"]));
    let is_filter = |end: &Value| nodes[end.as_u64().unwrap() as usize]["task"] == 0;
    let between: Vec<_> =
        edges.iter().filter(|edge| is_filter(&edge["from"]) && is_filter(&edge["to"])).collect();
    assert_eq!((between.len(), &between[6]["bytes"]), (21, &json!(4 * 68 * 40)));
    let written = list(&nodes[between[6]["to"].as_u64().unwrap() as usize]["ranges"])
        .iter()
        .filter(|range| range["written"] == true);
    assert_eq!(written.map(|range| &range["bytes"]).collect::<Vec<_>>(), [4 * 64 * 36]);
    assert_says(project.output("asterix tasks --dot a.profile"), "convolve:43, from line 84");
    assert!(all["baselines"]["hot_code"]["blocks"].as_u64() < all["baselines"]["tasks"]["blocks"].as_u64());
}

#[test]
fn three_branches_run_side_by_side() {
    assert_eq!(
        round(&profiled("image/harris.c", "64"), ""),
        "1 grayscale, 1 gradients, 3 product, 3 box_sum, 1 add_response"
    );
}

#[test]
fn kernels_are_labelled_or_recognized() {
    assert_eq!(
        round(&profiled("radio/radar_correlator.c", "512"), "--kernel transform=fft"),
        "2 transform, 1 transform"
    );
    let project = profiled("radio/pulse_doppler.c", "1");
    assert_eq!(round(&project, "--kernel fft=fft"), "512 fft, 256 fft, 512 fft");
    assert_says(
        project.output("asterix tasks a.profile"),
        "256 independent iterations, given private scratch",
    );
    project.fails("asterix tasks a.profile --kernel dft=fft", 1, "no such function");
    assert_eq!(
        json(&profiled("dense/matmul_chain.c", "40"), "asterix tasks --json a.profile", 0)["tasks"][0]["kernel"],
        "gemm"
    );
}

#[test]
fn values_in_registers_order_tasks() {
    let source = b"static double a[900], b[900], c[900];
        static double sum(const double *x) { double s = 1; for (int i = 0; i < 900; i++) s += x[i]; return s; }
        static void scale(double *x, double by) { for (int i = 0; i < 900; i++) x[i] *= by; }
        int main(void) { double s = sum(a), t = sum(b); scale(c, s / t); scale(a, 2); return c[3] + a[3]; }";
    let project = Project::new(&[("a.c", source)]);
    project.output("asterix profile a.c");
    assert_eq!(round(&project, "").matches(char::is_numeric).collect::<String>(), "31");
}

#[test]
fn tasks_are_ordered_across_iterations_and_within_a_small_recursion() {
    let source = b"static double a[900];
        static double sum(const double *x) { double s = 1; for (int i = 0; i < 900; i++) s += x[i]; return s; }
        static void fill(double *x, double with) { for (int i = 0; i < 900; i++) x[i] = i * with; }
        static void halve(int n) { for (int i = 0; i < 900; i++) a[i] /= 2; if (n > 1) halve(n - 1), a[n]++; }
        int main(int argc, char **argv) {
            double s = 1;
            for (int r = 0; r < 3 + argc; r++) fill(a, s), s = sum(a) / 1e5;
            halve(2 + argc);
            return a[3] + s < 0;
        }";
    let project = Project::new(&[("a.c", source)]);
    project.output("asterix profile a.c");
    let graph = json(&project, "asterix tasks --json a.profile", 0)["graph"].clone();
    let is_task = |at: &Value| graph["nodes"][at.as_u64().unwrap() as usize]["kind"] == "task";
    assert_eq!(list(&graph["nodes"]).iter().filter(|node| node["kind"] == "task").count(), 11);
    let fed =
        list(&graph["edges"]).iter().filter(|edge| is_task(&edge["to"])).map(|edge| edge["to"].as_u64());
    assert_eq!(fed.collect::<std::collections::BTreeSet<_>>().len(), 10, "{graph}");
}

#[test]
fn each_call_of_a_library_pays_for_its_own_callbacks() {
    let source = b"#include <stdlib.h>
        static int a[500];
        static int by(const void *x, const void *y) { return *(const int *)x - *(const int *)y; }
        int main(void) {
            for (int r = 0; r < 40; r++) qsort(a, 500, 4, by);
            for (int r = 0; r < 120; r++) qsort(a, 500, 4, by);
        }";
    let project = Project::new(&[("a.c", source)]);
    project.output("asterix profile --control-only a.c");
    let tasks = json(&project, "asterix tasks --json a.profile", 0)["tasks"].clone();
    assert_eq!([0, 1].map(|at| (tasks[at]["share"].as_f64().unwrap() * 100.0).round()), [75.0, 25.0]);
}

#[test]
fn recursions_and_jumps_are_tasks_without_memory_too() {
    let source = b"static int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
        static int tiny(int n) { int s = 0; for (int i = 0; i < n; i++) s += i; return s; }
        static int dance(int n) { if (n & 1) goto odd; even: n -= 1; odd: n -= 2; if (n > 0) goto even; return n; }
        int main(int argc, char **argv) { return fib(15 + argc) + tiny(argc + 4) + dance(9000 * argc) == 0; }";
    let project = Project::new(&[("a.c", source)]);
    project.output("asterix profile --control-only a.c");
    let all = json(&project, "asterix tasks --json a.profile", 0);
    let tasks: Vec<_> =
        list(&all["tasks"]).iter().map(|task| json!([task["function"], task["kind"]])).collect();
    assert_eq!(
        (tasks, &all["graph"]),
        (vec![json!(["fib", "recursion"]), json!(["dance", "loop"])], &Value::Null)
    );
    assert_says(project.output("asterix tasks --dot --control a.profile"), "0.833");
    project.fails("asterix tasks --dot a.profile", 1, "--control-only");
}

#[test]
fn a_rare_call_can_have_most_of_the_work() {
    let source = b"static int a[200000];
        static void mix(int n) { for (int i = 1; i < n; i++) a[i] += a[i - 1] & 7; }
        static void warm_up(int n) { for (int i = 0; i < 100; i++) mix(n); }
        static void solve(int n) { mix(n); }
        int main(int argc, char **argv) { warm_up(10 + argc); solve(100000 + argc); return a[9]; }";
    let project = Project::new(&[("a.c", source)]);
    project.output("asterix profile --control-only a.c");
    let all = json(&project, "asterix tasks --json a.profile", 0);
    let largest = &all["tasks"][0];
    assert_eq!([&largest["function"], &largest["instances"]], [&json!("mix"), &json!(1)]);
    assert!(largest["share"].as_f64() > Some(0.98), "{all}");
    let outline = json(&project, "asterix phases --json a.profile", 0)["outline"].clone();
    assert_eq!([&outline[1]["function"], &outline[1]["parent"]], [&json!("mix"), &json!(0)]);
}

#[test]
fn the_timeline_shows_which_phase_misses() {
    let source = b"static int big[1 << 20], small[64];
        static void scatter(void) { for (int i = 0; i < 50000; i++) big[i * 16411L % (1 << 20)] = i; }
        static void churn(void) { for (int i = 0; i < 50000; i++) small[i % 64] = i; }
        int main(void) { scatter(); churn(); return big[1] + small[2] < 0; }";
    let project = Project::new(&[("a.c", source)]);
    project.output("asterix profile a.c");
    let timeline = json(&project, "asterix phases --json a.profile", 0)["timeline"].clone();
    let (first, late) = (&timeline[0], &timeline[list(&timeline).len() - 2]);
    assert_eq!([&first["phases"][0], &late["phases"][0]], ["scatter", "churn"]);
    assert_eq!([&first["misses"], &late["misses"]], [&first["accesses"], &json!(0)]);
}

#[test]
fn classes_are_learned_from_names() {
    let project = Project::new(&[("old.json", DICTIONARY_1), ("new.json", br#"{"version": 2}"#)]);
    let names = ["fill_row", "fillBox", "FillAll", "next_token", "tokenKind", "read_token2"];
    for (at, name) in names.iter().enumerate() {
        project.write(
            "a.c",
            format!("int {name}(void) {{ return 0; }} int main(void) {{ return {name}(); }}").as_bytes(),
        );
        project.output(&format!("asterix profile --control-only a.c -o p{at}"));
    }
    assert_eq!(
        json(&project, "asterix classify names --json p1", 0)["names"],
        json!({ "box": 1.0, "fill": 1.0, "main": 1.0 })
    );
    let examples = "painter=p0 painter=p1 painter=p2 parser=p3 parser=p4 parser=p5";
    assert_eq!(json(&project, &format!("asterix classify evaluate --json {examples}"), 0)["accuracy"], 1.0);
    project.output(&format!("asterix classify learn {examples} -o kinds.json"));
    assert_says(project.output("asterix classify score p4 -d kinds.json"), "class: parser");
    let best = json(&project, "asterix classify score --json p0 -d old.json", 0)["scores"][0].clone();
    assert_eq!(format!("{} {:.4}", best["class"], best["score"].as_f64().unwrap()), "\"painter\" 1.4165");
    project.fails("asterix classify score p0 -d new.json", 1, "new.json: it has version 2");
    project.fails("asterix classify learn a=p0 b=p1 b=p2 -o kinds.json", 1, "the class `a` has one program");
}
