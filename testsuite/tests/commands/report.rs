//! `asterix report`, the trace that it shows, and `explain --sarif`.

use std::path::Path;

use serde_json::{Value, json};

use crate::project::lacks;
use crate::{Project, assert_says, json};

const FILL: &[u8] = b"#include <math.h>

__attribute__((noinline)) void fill(double *a, long n)
{
    for (long i = 0; i < n; i++)
        a[i] = sin(i) + cos(i) + sin(2.0 * i);
}
";
const MAIN: &[u8] = b"#include <math.h>
#include <stdio.h>
#include <stdlib.h>

void fill(double *a, long n);

int main(int argc, char **argv)
{
    long n = atol(argv[1]), lag = 1;
    if (scanf(\"%ld\", &lag) != 1)
        return 1;
    double *a = malloc(n * sizeof *a);
    if (!a)
        return 1;
    fill(a, n);
    for (long i = 1; i < n; i++) {
        double before = a[i - 1] + a[i / 2];
        a[i] = sin(before) / (lag + 2);
    }
    printf(\"%g\\n\", a[n - 1]);
}
";
const AWKWARD: &[u8] = b"\xef\xbb\xbf#include <stdio.h>\r\n/* caf\xe9 </script><script>alert(1)</script> <!-- */\r\n\
    int main(void) { for (int i = 0; i < 99; i++) puts(\"</script><img src=x onerror=alert(2)>\\\"'&amp;\"); }\r\n";

fn project() -> Project {
    Project::new(&[("main.c", MAIN), ("fill.c", FILL), ("<b>\"x' y.c", AWKWARD)])
}

#[test]
fn every_view_works_in_a_browser() {
    let aide = Path::new(env!("CARGO_MANIFEST_DIR")).join("aide");
    let biome = aide.join("node_modules/.bin/biome");
    // That program stands for all that `npm ci` installs there.
    if lacks(&["node", "chromium", biome.to_str().unwrap()]) {
        return;
    }
    let project = project();
    project.output("echo 1 | asterix report --run --cores 2 main.c fill.c -o full.html -- 300000");
    project.output("asterix report '<b>'*.c -o bare.html");
    let outcome = project
        .run(&format!("node {}", shlex::try_quote(aide.join("tests/page.js").to_str().unwrap()).unwrap()));
    assert!(outcome.status.success(), "{}{}", outcome.stdout_text(), outcome.stderr);
}

#[test]
fn the_page_holds_the_source_only_as_data() {
    let project = project();
    let written = json(&project, "asterix report --json '<b>'*.c", 0);
    let page = String::from_utf8(project.read("<b>\"x' y.html")).unwrap();
    assert_eq!(written["bytes"], page.len());
    assert_eq!(page.matches("</script>").count(), 3);
    assert!(!page.contains("<b>") && !page.contains("://"));
}

#[test]
fn faults_leave_files_intact() {
    let project = project();
    project.write("old.html", b"old");
    project.write("cut.json", b"{\"traceEvents\": [");
    project.fails(
        "asterix report main.c fill.c -o old.html --trace cut.json",
        1,
        "cannot use the trace cut.json",
    );
    project.fails(
        "asterix report main.c fill.c -o old.html --profile none",
        1,
        "cannot use the profile none",
    );
    project.fails("asterix report main.c fill.c -o old.html --run", 1, "SIGSEGV");
    project.fails("asterix report main.c fill.c -o cut.json --trace cut.json", 1, "one of the input files");
    project.fails("asterix report main.c --run --trace cut.json", 2, "cannot be used with");
    assert_eq!(project.read("old.html"), b"old");
}

/// The names of the events of a traced run, which has to print what an untraced one does.
fn traced(source: &[u8], flags: &str, arguments: &str) -> Vec<String> {
    let project = Project::new(&[("a \"b\".c", source)]);
    project.output(&format!("asterix build --parallel always {flags} a*.c -o p"));
    let run = |settings: &str| project.output(&format!("ASTERIX_THREADS=3 {settings} ./p {arguments}"));
    assert_eq!(run("ASTERIX_TRACE='t r.json'"), run(""));
    project.output("asterix report a*.c --trace 't r.json'");
    let trace: Value = serde_json::from_slice(&project.read("t r.json")).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let number = |event: &Value, field: &str| event[field].as_f64().unwrap();
    for thread in 0..3 {
        let mut end = 0.0;
        for event in events[1..].iter().filter(|event| event["tid"] == thread) {
            assert!(number(event, "ts") >= end - 0.002, "{event} overlaps the event before it");
            end = number(event, "ts") + number(event, "dur");
        }
        assert!(end <= number(&events[0], "dur") + 0.002);
    }
    events.iter().map(|event| event["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn each_parallel_form_is_traced_under_its_line() {
    let cases: [(&[u8], _, _, _); 6] = [
        (include_bytes!("../../programs/workloads/irregular/nbody.c"), "", "41", "main, line "),
        (include_bytes!("../../programs/workloads/irregular/nbody.c"), "--backend cc", "41", "main, line "),
        (include_bytes!("../../programs/workloads/stencil/gauss_seidel_2d.c"), "", "33", "main, line "),
        (include_bytes!("../../programs/workloads/stream/block_filter.c"), "", "9", "main, line 48"),
        (include_bytes!("../../programs/workloads/sorting/quicksort.c"), "", "1003", "quicksort, line 6"),
        (include_bytes!("../../programs/workloads/dense/matmul_chain.c"), "", "23", "matrix product"),
    ];
    for (source, flags, arguments, wanted) in cases {
        let names = traced(source, flags, arguments);
        assert!(
            names[0] == "program" && names.iter().any(|name| name.starts_with(wanted)),
            "{wanted}: {names:?}"
        );
        assert!(!names.iter().any(|name| name == "unknown"), "{names:?}");
    }
}

#[test]
fn a_trace_stays_out_of_the_programs_way() {
    let source = b"#include <errno.h>\n#include <fcntl.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <sys/wait.h>\n#include <unistd.h>
        static int a[999];
        int main(int argc, char **argv) {
            int error = errno, first = open(\".\", O_RDONLY);
            for (int i = 0; i < 999; i++) a[i] = i * argc;
            if (chdir(\"/\") || !fork()) exit(0);
            wait(0);
            printf(\"%d %d %d\\n\", error, first, a[argc]);
            exit(0);
        }";
    assert!(traced(source, "", "").len() > 1);
    let project = Project::new(&[("p.c", source)]);
    let outcome = project.run("ASTERIX_TRACE=no/folder asterix run --parallel always p.c");
    assert!(outcome.status.success());
    assert_says(outcome.stderr, "asterix: cannot write the trace");
}

#[test]
fn sarif_has_each_verdict_with_the_ends_of_its_dependence() {
    let project = Project::new(&[("a b/main.c", MAIN), ("fill.c", FILL)]);
    let log = json(&project, "asterix explain --sarif 'a b/main.c' \"$PWD/fill.c\"", 0);
    let [serial, parallel] = &log["runs"][0]["results"].as_array().unwrap()[..] else { panic!("{log}") };
    let at = |uri, line| json!({ "artifactLocation": { "uri": uri }, "region": { "startLine": line } });
    assert_eq!([&log["version"], &serial["ruleId"], &parallel["ruleId"]], ["2.1.0", "serial", "parallel"]);
    assert_eq!(parallel["locations"][0]["physicalLocation"], at("fill.c", 5));
    let ends = [0, 1].map(|end| serial["relatedLocations"][end]["physicalLocation"].clone());
    assert_eq!(ends, [at("a%20b/main.c", 18), at("a%20b/main.c", 17)]);
    assert_says(serial["message"]["text"].as_str().unwrap(), "`a\\[i - 1\\]`");
}

#[test]
fn a_trace_tells_namesakes_apart_and_belongs_to_its_program() {
    let other = String::from_utf8_lossy(FILL).replace("fill", "refill");
    let main = b"void fill(double *, long), refill(double *, long); double a[99];\n\
                 int main(int n, char **v) { fill(a, 90 + n); refill(a, 90 + n); return a[n] > 9; }";
    let project =
        Project::new(&[("m.c", main), ("x/u.c", FILL), ("y/u.c", other.as_bytes()), ("fill.c", FILL)]);
    project.output("ASTERIX_TRACE=t ASTERIX_THREADS=2 asterix run --parallel always m.c x/u.c y/u.c");
    project.output("asterix report m.c x/u.c y/u.c --trace t");
    for file in ["x/u.c", "y/u.c"] {
        assert_says(
            String::from_utf8_lossy(&project.read("m.html")),
            &format!("\"file\":\"{file}\",\"line\":5,\"seconds\""),
        );
    }
    project.fails("asterix report fill.c --trace t", 1, "it is of another program");
}
