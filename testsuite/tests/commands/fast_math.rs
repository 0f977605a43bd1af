//! `-fassociative-math`, `-ffp-contract=fast` and the flags that stand for both.

use crate::{Project, assert_says, json, loops};

fn project() -> Project {
    Project::new(&[("a.c", include_bytes!("fast_math.c"))])
}

#[test]
fn every_term_counts_once() {
    let project = project();
    let expected = project.output("cc -DEXACT a.c -lm && ./a.out");
    assert_eq!(project.output("asterix run --no-fallback -ffast-math -DEXACT a.c"), expected);
}

#[test]
fn the_result_is_near_gccs_and_depends_on_no_setting() {
    let project = project();
    let exact = project.output("cc a.c -lm && ./a.out");
    assert_eq!(project.output("asterix run --no-fallback -ffast-math -fno-fast-math a.c"), exact);
    let expected = project.output("asterix run --no-fallback --serial -Ofast a.c");
    assert_ne!(expected, exact);
    assert_eq!(expected.lines().count(), exact.lines().count());
    for (ours, theirs) in expected.lines().zip(exact.lines()) {
        let [ours, theirs] = [ours, theirs].map(|line| line.parse::<f64>().unwrap());
        assert!((ours - theirs).abs() <= 1e-4 * theirs.abs(), "{ours} against {theirs}");
    }
    for flags in ["", "--parallel always"] {
        project.output(&format!("asterix build --no-fallback -ffast-math {flags} a.c"));
        for (scheduler, threads) in [("steal", 1), ("steal", 2), ("steal", 5), ("shuffle", 1), ("shuffle", 3)]
        {
            let line = format!("ASTERIX_SCHEDULER={scheduler} ASTERIX_THREADS={threads} ./a");
            assert_eq!(project.output(&line), expected, "{flags}: {line}");
        }
    }
}

#[test]
fn a_dot_product_gets_lanes_and_a_matrix_product_its_kernel() {
    let project = project();
    let found = loops(&project, "-ffast-math a.c");
    assert_eq!((&found[0]["verdict"], &found[0]["lanes"]), (&"parallel".into(), &8.into()));
    assert_says(&found[0]["reason"], "`-fassociative-math` allows reassociation");
    assert!(project.output("asterix ir --after restructure -ffast-math a.c").contains("__asterix_product"));
}

#[test]
fn explain_names_the_flag_only_where_it_is_enough() {
    let source = b"\
float sum(float *a, int n) { float s = 0; for (int i = 0; i < n; i++) s += a[i]; return s; }
float scan(float *a, int n) { float s = 0; for (int i = 1; i < n; i++) s += a[i] += a[i - 1]; return s; }
float two(float *a, int n) { float s = 0, t = 0; for (int i = 0; i < n; i++) s += a[i], t = t * t + 1; return s + t; }
float few(float *a) { float s = 0; for (int i = 0; i < 20; i++) s += a[i]; return s; }
float horner(float *a, int n) { float s = 0; for (int i = 0; i < n; i++) s = s * 0.5f + a[i]; return s; }
";
    let project = Project::new(&[("a.c", source)]);
    let names_flag =
        |found: &serde_json::Value| found["reason"].as_str().unwrap().contains("-fassociative-math");
    let named: Vec<bool> = loops(&project, "a.c").iter().map(names_flag).collect();
    assert_eq!(named, [true, false, false, false, false]);
    let freed: Vec<bool> =
        loops(&project, "-ffast-math a.c").iter().map(|found| found["reassociated"] == true).collect();
    assert_eq!(freed, named);
}

#[test]
fn the_flags_travel_with_each_object() {
    let function = |name: &str| {
        format!(
            "double {name}(double *a, int n) {{ double s = 0; for (int i = 0; i < n; i++) s += a[i] * a[i]; return s; }}"
        )
    };
    let (loose, strict) = (function("loose"), function("strict"));
    let project = Project::new(&[("a.c", loose.as_bytes()), ("b.c", strict.as_bytes())]);
    project.output("asterix-cc -march=x86-64-v3 -ffast-math -c a.c && asterix-cc -march=x86-64-v3 -c b.c");
    let freed: Vec<bool> =
        loops(&project, "a.o b.o").iter().map(|found| found["reassociated"] == true).collect();
    assert_eq!(freed, [true, false]);
    let fused = || project.output("asterix ir --after contract a.o b.o").matches(" fma ").count();
    assert_eq!(fused(), 1);
    // One object for older processors takes the instruction from the whole link.
    project.output("asterix-cc -c b.c");
    assert_eq!(fused(), 0);
}

#[test]
fn check_compares_thread_counts_with_each_other() {
    let report = json(&project(), "asterix check --json --threads 1,2 -ffast-math a.c", 0);
    assert_eq!((&report["agrees"], &report["relaxed"]), (&true.into(), &true.into()));

    let source =
        b"#include <stdio.h>\n#include <stdlib.h>\nint main(void) { puts(getenv(\"ASTERIX_THREADS\")); }";
    let report = json(&Project::new(&[("a.c", source)]), "asterix check --json --threads 1,2 -Ofast a.c", 1);
    assert_eq!(report["runs"][1]["difference"]["actual"].as_str().map(str::trim), Some("2"));
}
