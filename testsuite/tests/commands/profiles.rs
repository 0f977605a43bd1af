//! Recording a profile, its file, and what `explain` and `build` make of it.

use serde_json::{Value, json};

use crate::{Project, assert_says, json, loops};

/// Made from `profile-v1.c`. Every later Asterix has to read it.
const VERSION_1: &[u8] = include_bytes!("profile-v1.profile");
const VERSION_1_SOURCE: &[u8] = include_bytes!("profile-v1.c");

/// One loop on each line from 9 on.
const LOOPS: &[u8] = br#"#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static double a[1000], row[8];
static int order[1000];
static char text[1000];
int main(int argc, char **argv) {
    int step = atoi(argv[1]); unsigned hash = 0;
    for (int i = 0; i < 1000; i++) order[i] = i * step % 1000, a[i] = i;
    for (int i = 0; i < 1000; i++) a[order[i]] = a[order[i]] * 0.5 + 1;
    for (int i = 7; i < 1000; i++) a[i] += a[i - 7];
    for (int i = 0; i < 999; i++) a[i] = a[i] + a[i + 1];
    for (int i = 0; i < 100; i++) { memcpy(row, a + 8 * i, sizeof row); a[8 * i] = row[order[i] & 7]; }
    for (int i = 0; i < 1000; i++) hash = hash * 31 + order[i];
    for (int i = 0; i < 1000; i++) text[order[i]] += i;
    for (int i = 0; i < 100; i++) { double *own = calloc(9, 8); own[order[i] % 9] += i; a[order[i]] = own[3]; free(own); }
    for (int i = 0; i < 100; i++) a[i] += rand();
    if (step < 0) for (int i = 1; i < 1000; i++) a[i] += a[i - 1];
    printf("%u %g %d\n", hash, a[999], text[5]);
}
"#;

const ENDINGS: &[u8] = br#"#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
static jmp_buf back;
volatile int sink;
static void deep(int depth) { if (depth == 0) END; else deep(depth - 1); sink++; }
int main(void) {
    if (chdir("/") || setjmp(back)) return 3;
    for (int i = 0;; i++) { sink = i; if (i == 500) deep(9); }
}
"#;

fn findings(project: &Project, arguments: &str) -> Vec<Value> {
    loops(project, arguments).into_iter().map(|found| found["profile"].clone()).collect()
}

#[test]
fn explain_tells_real_dependences_from_unproved_ones() {
    let project = Project::new(&[("loops.c", LOOPS)]);
    assert_eq!(project.output("asterix profile loops.c -- 7"), project.output("gcc loops.c && ./a.out 7"));
    let found = findings(&project, "--profile loops.profile loops.c");
    let summary = |found: &Value| {
        let first = &found["dependences"][0];
        json!([found["status"], first["kind"], first["distance"]])
    };
    let (seen, unseen) =
        (|kind| json!(["really dependent", kind, 1]), json!(["not proved, never seen", null, null]));
    let (silent, far) = (json!([null, null, null]), json!(["really dependent", "flow", 7]));
    let expected = [
        &silent,
        &unseen,
        &far,
        &seen("anti"),
        &seen("anti"),
        &seen("recurrence"),
        &unseen,
        &unseen,
        &seen("flow"),
        &silent,
    ];
    assert_eq!(found.iter().map(summary).collect::<Vec<_>>(), expected.map(Value::clone));
    assert_eq!(
        found[2]["dependences"][0]["sink"],
        json!({ "file": "loops.c", "line": 11, "text": "a[i - 7]" })
    );
    assert_eq!(
        [&found[2]["iterations"], &found[2]["dependences"][0]["iterations"], &found[9]["entries"]],
        [993, 986, 0]
    );
    let parallelism =
        |at: usize| found[at]["work"].as_f64().unwrap() / found[at]["critical_path"].as_f64().unwrap();
    assert!(
        parallelism(1) > 500.0 && (7.0..70.0).contains(&parallelism(2)) && parallelism(5) == 1.0,
        "{found:#?}"
    );
    assert_says(
        project.output("asterix explain --profile loops.profile loops.c"),
        "`a[i - 7]` (line 11) reads what `a[i]` (line 11) wrote",
    );
}

#[test]
fn each_loop_has_its_own_findings() {
    let source = br#"#define _GNU_SOURCE
        #include <stdio.h>
        #include <stdlib.h>
        #define EACH(n, m) for (int i = 1; i < n; i++) for (int j = 0; j < m; j++)
        static int a[100][100], at[1000];
        static int find(int x) { for (int j = 0; j < 1000; j++) if (at[j] == x) return j; return -1; }
        int main(int argc, char **argv) {
            unsigned seed = argc; int last = 1; char text[] = "1 2 3 4 5 6 7 8 9", *end = text;
            for (int i = 0; i < 1000; i++) at[i] = i * argc;
            EACH(21, 50) a[at[i]][at[j]] = a[at[i - 1]][at[j]] + 1;
            for (int i = 0; i < 99; i++) a[0][i] = rand_r(&seed);
            for (int i = 0; i < 9; i++) a[1][i] = strtol(end, &end, 10);
            for (int i = 0; i < 99; i++) sscanf(text, "%d", &a[2][at[i]]);
            for (int i = 0; i < 99; i++) { if (at[i] > 5000) last = last * 3 + 1; a[3][at[i]] = last; }
            return find(900) + find(0) + find(1) + a[at[3]][at[4]] == 0;
        }"#;
    let project = Project::new(&[("a.c", source)]);
    project.output("asterix profile a.c");
    let found = findings(&project, "--profile a.profile a.c");
    let (seen, unseen) = ("really dependent", "not proved, never seen");
    let statuses: Vec<_> = found[2..].iter().map(|found| found["status"].as_str().unwrap()).collect();
    assert_eq!(statuses, [seen, unseen, seen, seen, "unclear", unseen]);
    assert_eq!([0, 2, 3].map(|at| &found[at]["most_iterations"]), [900, 20, 50]);
}

#[test]
fn runs_merge() {
    let project = Project::new(&[("loops.c", LOOPS)]);
    project.output("asterix profile loops.c -o a -- 7 && asterix profile --control-only loops.c -o b -- 7");
    assert_eq!(findings(&project, "--profile b loops.c")[2]["status"], Value::Null);
    assert_eq!(json(&project, "asterix profile --json loops.c -o a --merge a --merge b -- 10", 0)["runs"], 3);
    project.output("cat b a > both");
    let found = findings(&project, "--profile both loops.c");
    assert_eq!(
        [&found[1]["status"], &found[1]["iterations"], &found[1]["most_iterations"]],
        [&json!("really dependent"), &json!(4000), &json!(1000)]
    );
    assert_eq!(found[1]["dependences"][0]["distance"], 100);
}

#[test]
fn a_run_is_written_however_it_ends() {
    let project = Project::new(&[("end.c", ENDINGS)]);
    for end in
        ["exit(3)", "_exit(3)", "abort()", "longjmp(back, 1)", "raise(SIGINT)", "sink = *(int *)(long)sink"]
    {
        project.output(&format!("asterix profile '-DEND={end}' end.c"));
        let outline = json(&project, "asterix phases --json end.profile", 0)["outline"].clone();
        let deep =
            outline.as_array().unwrap().iter().find(|entry| entry["function"] == "deep").unwrap().clone();
        assert_eq!(deep["calls"], 10, "{end}");
        assert_eq!(
            findings(&project, &format!("--profile end.profile '-DEND={end}' end.c"))[0]["iterations"]
                .as_u64()
                .unwrap()
                / 10,
            50,
            "{end}"
        );
    }
}

#[test]
fn a_build_system_records_each_run() {
    let main = b"#include <stdlib.h>\nint mix(int);\nstatic int by(const void *a, const void *b) { return *(int *)a - *(int *)b; }
        int (*volatile hook)(int) = mix;
        int main(void) { int v[50]; for (int i = 0; i < 50; i++) v[i] = hook(i); qsort(v, 50, 4, by); return v[0]; }";
    let project = Project::new(&[
        ("my src/main.c", main),
        ("my src/mix.c", b"int mix(int x) { return x * 37 % 50; }"),
        ("notes", b"mine"),
    ]);
    project.output(
        "cd 'my src' && asterix-cc -O2 -c *.c && asterix-cc *.o --instrument ../app.profile -o ../app",
    );
    assert_says(
        project.run("./app && ./app && ASTERIX_PROFILE=notes ./app").stderr,
        "cannot write the profile",
    );
    assert_eq!(project.read("notes"), b"mine");
    let outline =
        json(&project, "asterix phases --json app.profile", 0)["outline"].as_array().unwrap().clone();
    let entry = |name: &str| outline.iter().find(|entry| entry["function"] == name).unwrap();
    assert_eq!(
        [&entry("main")["calls"], &entry("mix")["calls"], &entry("mix")["parent"], &entry("by")["parent"]],
        [2, 100, 0, 0]
    );
    project.output("asterix-cc 'my src'/*.o --profile app.profile && ./a.out");
    project.fails("asterix build --control-only 'my src'/*.c", 1, "need --instrument");
}

#[test]
fn a_stale_or_damaged_profile_is_refused_by_name() {
    let project = Project::new(&[("loops.c", LOOPS), ("other.c", b"int main(void) { return 0; }")]);
    project.output("asterix profile loops.c -o good -- 7 && asterix profile other.c");
    let good = project.read("good");
    let changed = |at: usize, byte: u8| [&good[..at], &[byte], &good[at + 1..]].concat();
    for (bytes, message) in [
        (Vec::new(), "it is not a profile"),
        (good[..good.len() - 1].to_vec(), "it is damaged"),
        (changed(good.len() - 20, !good[good.len() - 20]), "it is damaged"),
        (changed(8, 2), "it has version 2, from a newer Asterix"),
        ([&good[..], &project.read("other.profile")].concat(), "it holds runs of different programs"),
    ] {
        project.write("bad", &bytes);
        for command in ["tasks bad", "phases bad", "classify names bad", "build --profile bad loops.c"] {
            project.fails(
                &format!("asterix {command}"),
                1,
                &format!("cannot use the profile bad: {message}"),
            );
        }
    }
    project.fails("asterix build --profile good other.c", 1, "profile good: it is of another program");
    project.fails("asterix build --profile good loops.c -o good", 1, "it is one of the input files");
    project.write(
        "loops.c",
        &[b"\xef\xbb\xbf", String::from_utf8_lossy(LOOPS).replace('\n', "\r\n").as_bytes()].concat(),
    );
    project.output("asterix tasks good && asterix build --profile good loops.c");
    project.write("loops.c", &[b"\n", LOOPS].concat());
    for command in ["tasks good", "explain --profile good loops.c"] {
        project.fails(&format!("asterix {command}"), 1, "profile good: it is stale: loops.c has changed");
    }
}

#[test]
fn the_stored_profile_of_version_1_still_opens() {
    let project = Project::new(&[("old", VERSION_1), ("profile-v1.c", VERSION_1_SOURCE)]);
    let tasks = json(&project, "asterix tasks --json old", 0);
    assert_eq!(tasks["schedule"][0]["phases"][0]["width"], 2);
    assert!(json(&project, "asterix phases --json old", 0)["timeline"][0]["misses"].as_u64() > Some(0));
    assert_eq!(findings(&project, "--profile old profile-v1.c")[1]["status"], "really dependent");
}

#[test]
fn a_profile_changes_the_level_and_the_speculation() {
    let source = b"#include <stdlib.h>
        static double grid[64][50000], sums[4096], row[512];
        int main(int argc, char **argv) {
            int rows = atoi(argv[1]), back = atoi(argv[2]);
            for (int r = 0; r < rows; r++)
                for (int c = 0; c < 50000; c++) grid[r][c] = c * 0.5 + r;
            for (int i = 1; i < 4096; i++) {
                for (int k = 0; k < 512 - argc; k++) row[k] = (k + sums[i - back]) / (i + k);
                for (int k = 0; k < 512 - argc; k++) sums[i] += row[k * 7 % (512 - argc)];
            }
            return grid[1][9] + sums[99] < 0;
        }";
    let project = Project::new(&[("a.c", source)]);
    project.output("asterix profile a.c -o narrow -- 2 1 && asterix profile a.c -o wide -- 9 0");
    let plan = |flags: &str| {
        let found = loops(&project, &format!("{flags} a.c"));
        (
            found[0]["verdict"] == "serial",
            found[1]["verdict"] == "serial",
            found[2]["forms"].to_string().contains("speculation"),
        )
    };
    assert_eq!(
        ["", "--profile wide", "--profile narrow"].map(plan),
        [(false, true, true), (false, true, true), (true, false, false)]
    );
    assert_eq!(
        json(&project, "asterix check --json --threads 2 --profile narrow a.c -- 60 0", 0)["agrees"],
        true
    );
}
