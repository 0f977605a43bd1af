//! `asterix explain`

use serde_json::json;

use crate::{Project, assert_says, json, verdicts};

const LOOPS: &[u8] = b"\
void scale(int *a, int n) { for (int i = 0; i < n; i++) a[i] *= 3; }
void copy(int *to, int *from, int n) { for (int i = 0; i < n; i++) to[i] = from[i] + 1; }
float sum(float *a, int n) { float s = 0; for (int i = 0; i < n; i++) s += a[i]; return s; }
";

#[test]
fn text_has_a_verdict_and_a_reason_for_each_loop() {
    let text = Project::new(&[("my loops.c", LOOPS)]).output("asterix explain 'my loops.c'");
    let lines: Vec<&str> = text.lines().collect();
    let expected = [
        "my loops.c:1: in scale: parallel",
        "    iterations are independent",
        "my loops.c:2: in copy: guarded",
        "`to[i]` (line 2) does not overlap `from[i]` (line 2)",
        "my loops.c:3: in sum: serial",
        "`s` (line 3) accumulates in floating point",
        "3 loops: 2 parallel (scale:1, copy:2)",
    ];
    assert_eq!(lines.len(), expected.len(), "{text}");
    lines.iter().zip(expected).for_each(|(line, part)| assert_says(line, part));
}

#[test]
fn json_has_the_documented_fields() {
    let report = json(&Project::new(&[("a.c", LOOPS)]), "asterix explain --json a.c", 0);
    let expected = json!({
        "file": "a.c", "line": 3, "column": 43, "function": "sum", "verdict": "serial", "lanes": null,
        "reassociated": false,
        "reason": "`s` (line 3) accumulates in floating point, and another order would round differently; \
                   nothing else holds it back, and `-fassociative-math` would allow that",
    });
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(report["loops"][2].get(field), Some(value), "{field}");
    }
    assert!(report["loops"][0]["lanes"].as_u64().is_some_and(|lanes| lanes >= 4));
    assert_says(&report["summary"], "3 loops: 2 parallel");
}

#[test]
fn the_flags_of_a_build_count() {
    let small = b"void f(int *a) { for (int i = 0; i < N; i++) a[i] *= 3; }";
    let project = Project::new(&[("a.c", LOOPS), ("small.c", small), ("bad.c", b"int x = ;")]);
    assert_eq!(verdicts(&project, "--serial a.c"), "serial serial serial");
    assert_eq!(verdicts(&project, "-DN=100 a.c small.c"), "parallel guarded serial serial");
    assert_eq!(verdicts(&project, "-DN=100 --parallel always small.c"), "parallel");
    project.fails("asterix explain --json bad.c", 1, "bad.c:1");
}
