//! `asterix simulate`, on the radar correlator.

use serde_json::Value;

use crate::{Project, assert_says, json};

const SIMULATE: &str = "asterix simulate --machine board-fft --kernel transform=fft";

fn project() -> Project {
    let project =
        Project::new(&[("radar.c", include_bytes!("../../programs/workloads/radio/radar_correlator.c"))]);
    project.output("asterix profile --kernel transform=fft radar.c -o 'a<b.profile' -- 1024 1");
    project
}

fn schedules(project: &Project, arguments: &str) -> Vec<Value> {
    json(project, &format!("{SIMULATE} --json 'a<b.profile' {arguments}"), 0)["schedules"]
        .as_array()
        .unwrap()
        .clone()
}

#[test]
fn policies_are_compared_on_cores_and_accelerators() {
    let project = project();
    let [met, rr, eft] = &schedules(&project, "--instances 20")[..] else { panic!("three policies") };
    let on_accelerator = |schedule: &Value| {
        schedule["tasks"].as_array().unwrap().iter().filter(|task| task["unit"] == 3).count()
    };
    assert_eq!(on_accelerator(met), 3 * 20);
    assert!((1..3 * 20).contains(&on_accelerator(rr)));
    assert!(eft["makespan_ns"].as_u64() <= rr["makespan_ns"].as_u64());

    let slow = &schedules(&project, "--instances 20 --rate 10 --scheduler eft")[0];
    assert_eq!(slow["makespan_ns"].as_u64().unwrap() / 100_000_000, 19);
    assert!(slow["utilization"][0].as_f64() < eft["utilization"][0].as_f64());

    let text =
        project.output(&format!("{SIMULATE} 'a<b.profile' 'a<b.profile' --instances 9 --chart gantt.svg"));
    for part in ["18 jobs", "Makespan", "Over met", "fft 0", "AA", "BB"] {
        assert_says(&text, part);
    }
    assert_says(String::from_utf8(project.read("gantt.svg")).unwrap(), "a&lt;b.profile");
}

#[test]
fn what_cannot_be_simulated_is_refused() {
    let project = project();
    project.output("asterix profile --control-only radar.c -o control.profile -- 64 1");
    project.fails("asterix simulate control.profile", 1, "control.profile has no task graph");
    project.fails(
        "asterix simulate 'a<b.profile' --instances 4000000000",
        1,
        "at most 2000000 can be simulated",
    );
    project.fails("asterix simulate 'a<b.profile' --kernel nothing=fft", 1, "no such function");
    project.fails("asterix simulate 'a<b.profile' --chart 'a<b.profile'", 1, "a<b.profile");
    project.fails("asterix simulate 'a<b.profile' --rate 0", 2, "--rate");
    project.fails("asterix simulate 'a<b.profile' --scheduler fifo", 2, "expected rr, met or eft");
}
