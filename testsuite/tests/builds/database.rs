//! `-p compile_commands.json`

use crate::{HEADER, MAIN, MIX, Project, assert_says, notes};

const DATABASE: &[u8] = br#"[
  {"directory": ".", "file": "../src/main.c", "command": "ccache cc -I '../my headers' -O2 -MD -o main.o -c ../src/main.c"},
  {"directory": "../src", "file": "mix.c", "arguments": ["cc", "-I../my headers", "-DBIAS=3", "-c", "mix.c"]},
  {"directory": "../src", "file": "mix.c", "arguments": ["cc", "-fPIC", "-c", "mix.c"]}
]"#;

fn project() -> Project {
    Project::new(&[
        ("src/main.c", MAIN),
        ("src/mix.c", MIX),
        ("my headers/mix.h", HEADER),
        ("build/compile_commands.json", DATABASE),
    ])
}

#[test]
fn each_file_is_read_with_its_own_flags() {
    let project = project();
    let explained = project.output("asterix explain --parallel always -p build/compile_commands.json");
    assert_says(explained, "main.c:5: in main: parallel");
    assert_says(project.output("asterix estimate -p build"), "main.c:5");
    assert_eq!(project.output("asterix run -p build"), "996007\n");
    assert_eq!(project.output("ls build"), "compile_commands.json\n");
}

#[test]
fn named_files_narrow_the_choice() {
    let project = project();
    assert_says(project.output("asterix explain --parallel always -p build src/main.c"), "in main: serial");
    project.fails("touch other.c && asterix explain -p build other.c", 1, "not in the database");
}

#[test]
fn other_programs_and_languages_do_not_stop_an_explanation() {
    let project = Project::new(&[
        ("a.c", b"int a[99]; int main(void) { for (int i = 0; i < 99; i++) a[i] = i; }"),
        ("b.c", b"int b[99]; int main(void) { for (int i = 1; i < 99; i++) b[i] = b[i - 1] * i; }"),
        ("c.cpp", b"class C {};"),
    ]);
    let entries = ["a.c", "b.c", "c.cpp"].map(
        |file| serde_json::json!({ "directory": ".", "file": file, "command": format!("cc -c {file}") }),
    );
    project.write("compile_commands.json", &serde_json::to_vec(&entries).unwrap());
    let explained = project.output("asterix explain --parallel always -p .");
    assert_says(&explained, "a.c:1: in main: parallel");
    assert_says(&explained, "b.c:1: in main");
    let said = notes(&project, "asterix explain -p .");
    assert_says(&said, "c.cpp is left out");
    assert_says(&said, "several files define `main`");
}

#[test]
fn a_bad_database_is_refused_and_a_good_one_is_kept() {
    let project = project();
    project.fails("asterix explain -p src", 1, "cannot read src/compile_commands.json");
    project.fails("asterix estimate -p src/main.c", 1, "not a compilation database");
    project.fails("asterix build -p build -o build/compile_commands.json", 1, "one of the input files");
}
