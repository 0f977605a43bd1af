//! `asterix topology`, and the oracle's count of what each mapping moves.

use serde_json::Value;

use super::{Project, assert_says, json};

const HEAT: &[u8] = include_bytes!("../../programs/workloads/stencil/heat_3d.c");
const BLUR: &[u8] = include_bytes!("../../programs/workloads/image/harris.c");

fn of_workers(result: &Value, field: &str) -> Vec<u64> {
    result["workers"].as_array().unwrap().iter().map(|worker| worker[field].as_u64().unwrap()).collect()
}

#[test]
fn each_mapping_places_workers_on_two_sockets() {
    let project = Project::new(&[]);
    let shown =
        |flags: &str| json(&project, &format!("asterix topology --json --machine server-2x64 {flags}"), 0);
    assert_eq!(of_workers(&shown("--threads 4 --map compact"), "id"), [0, 64, 1, 65]);
    assert_eq!(of_workers(&shown("--threads 4 --map close"), "id"), [0, 1, 2, 3]);
    assert_eq!(of_workers(&shown("--threads 4 --map scatter"), "cache"), [0, 1, 4, 5]);
    assert_eq!(of_workers(&shown("--map none"), "id"), [0; 0]);
    let all = shown("");
    assert_eq!((&all["threads"], &all["binding"]), (&128.into(), &"node".into()));
    assert_eq!(of_workers(&all, "node"), [[0; 64], [1; 64]].concat());
}

#[test]
fn big_cores_come_first() {
    let line = "ASTERIX_MAP=scatter ASTERIX_THREADS=5 asterix topology --json --machine big-little";
    let result = json(&Project::new(&[]), line, 0);
    let speeds =
        Vec::from_iter(result["workers"].as_array().unwrap().iter().map(|it| it["speed"].as_f64().unwrap()));
    assert_eq!(speeds, [1.0, 1.0, 1.0, 1.0, 0.5]);
}

#[test]
fn mappings_move_less_than_none() {
    let project = Project::new(&[("heat.c", HEAT), ("blur.c", BLUR)]);
    let cases = [
        ("server-2x64 heat.c -- 258", "NUMA node", &["auto", "close", "compact", "scatter"][..]),
        ("server-2x64 blur.c", "NUMA node", &["auto", "close", "compact", "scatter"]),
        ("big-little heat.c", "last-level cache", &["close", "compact", "scatter"]),
    ];
    for (arguments, level, mappings) in cases {
        let traffic =
            &json(&project, &format!("asterix topology --json --machine {arguments}"), 0)["traffic"];
        assert_eq!(traffic["between"], level);
        let bytes = |mapping: &str| traffic["bytes"][mapping].as_u64().unwrap();
        assert!(
            mappings.iter().all(|&own| 0 < bytes(own) && 2 * bytes(own) < bytes("none")),
            "{arguments}: {traffic}"
        );
    }
}

#[test]
fn the_host_is_shown_within_its_affinity_mask() {
    let project = Project::new(&[]);
    let host = json(&project, "asterix topology --json", 0);
    let last = host["processors"].as_array().unwrap().last().unwrap()["id"].as_u64().unwrap();
    let line = format!("taskset -c {last} asterix topology --map compact");
    assert_eq!(of_workers(&json(&project, &format!("{line} --json"), 0), "id"), [last]);
    assert_says(project.output(&line), "1 worker under `compact`, each bound to its processor");
    project.fails("ASTERIX_MAP=wide asterix topology", 1, "ASTERIX_MAP is `wide`, but must be one of auto");
}
