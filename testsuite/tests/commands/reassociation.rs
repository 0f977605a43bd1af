//! Floating-point sums and products that a hint lets go parallel.

use crate::{Project, assert_says, json, loops, verdicts};

fn project() -> Project {
    Project::new(&[("a.c", include_bytes!("reassociation.c"))])
}

#[test]
fn every_term_counts_once() {
    assert_eq!(json(&project(), "asterix check --json --no-fallback -DEXACT a.c", 0)["agrees"], true);
}

#[test]
fn the_result_depends_on_no_flag_and_no_setting() {
    let project = project();
    let expected = project.output("asterix run --no-fallback --serial a.c");
    assert_ne!(expected, project.output("cc a.c && ./a.out"));
    for flags in ["", "--parallel always", "--parallel always --keep-serial several --keep-serial a.c:41"] {
        project.output(&format!("asterix build --no-fallback {flags} a.c"));
        for (scheduler, threads) in [("steal", 1), ("steal", 2), ("steal", 5), ("shuffle", 1), ("shuffle", 3)]
        {
            let line = format!("ASTERIX_SCHEDULER={scheduler} ASTERIX_THREADS={threads} ./a");
            assert_eq!(project.output(&line), expected, "{flags}: {line}");
        }
    }
}

#[test]
fn explain_says_that_the_hint_decided() {
    let project = project();
    let found = loops(&project, "a.c");
    let hinted = found.iter().filter(|found| found["reassociated"] == true);
    let hinted: Vec<_> =
        hinted.map(|found| format!("{} {}", found["line"], found["verdict"].as_str().unwrap())).collect();
    assert_eq!(hinted, ["20 parallel", "34 guarded", "41 parallel", "42 serial", "50 serial"]);
    assert_says(&found[0]["reason"], "the product `product`");
    assert_says(&found[0]["reason"], "a hint allows reassociation");
    assert!(loops(&project, "--no-reassociate a.c").iter().all(|found| found["reassociated"] == false));
}

#[test]
fn the_hint_reaches_one_loop_and_only_its_sums_and_products() {
    let source = b"\
float one(float *a, int n) { float s = 0; for (int i = 0; i < n; i++) s += a[i]; return s; }
float two(float *a, int n) { float s = 0; for (int i = 0; i < n; i++) s += a[i]; return s; }
float no(float *a, int n) {
    float s = 0;
    for (int i = 0; i < n; i++) s = s * 0.5f + a[i];
    for (int i = 0; i < n; i++) s = a[i] - s;
    for (int i = 0; i < n; i++) a[i] = s += a[i];
    for (int i = 1; i < n; i++) s += a[i] += a[i - 1];
    return s;
}
";
    let found = verdicts(&Project::new(&[("a.c", source)]), "a.c --reassociate a.c:1 --reassociate no");
    assert_eq!(found, "parallel serial serial serial serial serial");
}
