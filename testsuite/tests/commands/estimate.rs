//! `asterix estimate`, on Caliper's published example.

use serde_json::json;

use crate::{Project, assert_says, json};

fn project() -> Project {
    Project::new(&[("example.c", include_bytes!("../../programs/caliper_example.c"))])
}

#[test]
fn csv_has_the_published_figures() {
    let csv = project().output("asterix estimate --csv example.c");
    let (published, added) = csv.split_at(csv.find("9,Inherent").unwrap());
    let codes: Vec<_> = added.lines().map(|row| row.split(',').nth(2).unwrap()).collect();
    assert_eq!(codes, ["IPO", "ESP", "ISP", "EST"]);
    assert_eq!(
        published,
        "no,metric,code,value\n\
         1,Serial Instruction Count,SIN,58\n\
         2,Equivalence Class Count,EQC,9\n\
         3,Mean Instruction Count,MIN,6.44\n\
         4,Parallel Instruction Count,PIN,33\n\
         5,Serial Execution Cycles,SEC,58\n\
         6,Parallel Execution Cycles,PEC,33\n\
         7,Maximum Available Parallelism,MAP,43.10\n\
         8,Speedup After Parallelization,SAP,1.75\n"
    );
}

#[test]
fn the_figures_follow_the_number_of_steps() {
    let project = project();
    for n in [2_u64, 5, 100, 1_000_000_000] {
        let csv = project.output(&format!("asterix estimate --csv -DSTEPS={n} example.c"));
        for (code, value) in [("SIN", 7 * n + 2), ("EQC", n + 1), ("PIN", 4 * n + 1)] {
            assert_says(&csv, &format!(",{code},{value}\n"));
        }
    }
}

#[test]
fn text_and_json_name_what_holds_the_program_back() {
    let project = project();
    let text = project.output("asterix estimate --cores 2 example.c");
    for part in ["43.10", "Speedup on 2 cores", "example.c:18", "recurrence on `total`"] {
        assert_says(&text, part);
    }
    let details = project.output("asterix estimate --details --cores 2 example.c");
    for part in
        ["Maximum Available Parallelism", "Speedup on 2 cores, at most", "Most work", "within an iteration"]
    {
        assert_says(&details, part);
    }
    let report = json(&project, "asterix estimate --json example.c", 0);
    assert_eq!(
        report["metrics"][0],
        json!({"no": 1, "metric": "Serial Instruction Count", "code": "SIN", "value": 58})
    );
    assert_eq!(report["classes"][0]["variable"], "total");
    assert_eq!(report["classes"][0]["instructions"], 33);
}

#[test]
fn faults_and_wrong_usage_have_their_statuses() {
    let project = project();
    project.fails("asterix estimate --csv --json example.c", 2, "cannot be used with");
    project.fails("asterix estimate --cores 0 example.c", 2, "--cores");
    project.fails("asterix estimate --csv missing.c", 1, "missing.c");
}
