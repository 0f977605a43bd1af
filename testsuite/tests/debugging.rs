//! `-g`, as debuggers see it.

#[allow(dead_code, reason = "shared with other tests")]
#[path = "commands/project.rs"]
mod project;

use project::{Project, lacks};

/// Divides by zero on line 5, in a parallel loop that line 10 calls. Vectors of `int` would divide without a trap.
const PROGRAM: &str = "\
long divisors[4096], quotients[4096];
__attribute__((noinline)) void divide(int n) {
    int steps[n];
    for (int i = 0; i < n; i++)
        quotients[i] = steps[i] = 100 / divisors[i];
    divisors[0] = steps[n / 2];
}
int main(int argc, char **argv) {
    for (int i = 0; i < 4096; i++) divisors[i] = i - 3000 * argc;
    divide(4096 / argc);
    return quotients[argc];
}
";

const BUILD: &str =
    "asterix build --no-fallback --backend cranelift --parallel always 'two words.c' -o program";

fn built_by(line: &str) -> Project {
    let project = Project::new(&[("two words.c", PROGRAM.as_bytes())]);
    project.output(line);
    project
}

fn gdb(project: &Project, commands: &str) -> String {
    project.output(&format!(
        "LC_ALL=C ASTERIX_THREADS=1 ASTERIX_SCHEDULER=shuffle gdb -nx -batch program {commands}"
    ))
}

#[test]
fn gdb_traces_a_crash_from_a_proxy_to_main() {
    if lacks(&["gdb"]) {
        return;
    }
    let trace = gdb(&built_by(&format!("{BUILD} -g")), "-ex run -ex backtrace");
    let frames: Vec<&str> = trace.lines().filter(|line| line.starts_with('#')).collect();
    assert!(frames[0].contains(" divide.prune") && frames[0].ends_with("two words.c:5"), "{trace}");
    assert!(frames[frames.len() - 2].ends_with(" divide () at two words.c:4"), "{trace}");
    assert!(frames[frames.len() - 1].ends_with(" main () at two words.c:10"), "{trace}");
}

#[test]
fn gdb_stops_at_a_line_of_a_parallel_loop() {
    if lacks(&["gdb"]) {
        return;
    }
    let session = gdb(&built_by(&format!("{BUILD} -g")), "-ex \"break 'two words.c':5\" -ex run");
    let stop = session.lines().rfind(|line| line.contains("Breakpoint 1")).unwrap();
    assert!(stop.contains(" divide.prune") && session.ends_with("100 / divisors[i];\n"), "{session}");
}

#[test]
fn gdb_finds_the_source_of_an_object_from_another_folder_whoever_links_it() {
    if lacks(&["gdb"]) {
        return;
    }
    let project =
        built_by("mkdir far && mv *.c far && cd far && asterix-cc --parallel always -g -c *.c -o ../a.o");
    for linker in ["asterix-cc", "cc"] {
        project.output(&format!("ASTERIX_BACKEND= {linker} a.o -o program"));
        let session = gdb(&project, "-ex run");
        assert!(session.ends_with("100 / divisors[i];\n"), "{session}");
        assert_eq!(session.contains("divide.prune"), linker == "asterix-cc", "{session}");
    }
}

#[test]
fn addr2line_names_the_line_of_each_division() {
    let project = built_by(&format!("{BUILD} -g"));
    let listing = project.output("objdump -d program");
    let proxy =
        listing.split("\n\n").find(|code| code.lines().next().unwrap_or("").contains("<divide.prune"));
    let divisions = proxy.unwrap().lines().filter(|line| line.contains("idiv"));
    let addresses: Vec<&str> = divisions.filter_map(|line| line.trim().split(':').next()).collect();
    assert!(!addresses.is_empty(), "{listing}");
    let lines = project.output(&format!("addr2line -s -e program {}", addresses.join(" ")));
    assert_eq!(lines, "two words.c:5\n".repeat(addresses.len()));
}

#[test]
fn descriptions_are_reproducible_and_optional() {
    let project =
        built_by(&format!("{BUILD} && mv program plain && {BUILD} -g && mv program first && {BUILD} -g"));
    assert!(project.read("first") == project.read("program"));
    let names_the_file = |name| project.read(name).windows(11).any(|bytes| bytes == b"two words.c");
    assert!(names_the_file("program") && !names_the_file("plain"));
}
