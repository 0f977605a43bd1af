//! Completions, the manual and the release archive.

use std::path::Path;

use crate::{Project, assert_says};

#[test]
fn completions_and_the_manual_know_the_commands() {
    let project = Project::new(&[]);
    for shell in ["bash", "zsh", "fish"] {
        assert_says(project.output(&format!("asterix completions {shell}")), "require-parallel");
    }
    project.fails("asterix completions cmd", 2, "bash");
    let page = project.output("asterix manual");
    assert_says(&page, ".TH asterix 1");
    assert_says(&page, "asterix\\-check(1)");
}

#[test]
fn the_archive_works_wherever_it_is_unpacked() {
    let source = b"int puts(const char *); int a[99];
        int main(void) { for (int i = 0; i < 99; i++) a[i] = i; puts(a[98] == 98 ? \"fine\" : \"wrong\"); }";
    let (project, output) = (Project::new(&[("a.c", source)]), tempfile::tempdir().unwrap());
    let binaries = Path::new(env!("CARGO_BIN_EXE_asterix")).parent().unwrap();
    let archive = asterix_release::archive(binaries, output.path()).unwrap();
    project.output(&format!(
        "mkdir 'a prefix' && tar -xf '{}' --strip-components=1 -C 'a prefix'",
        archive.display()
    ));

    assert_eq!(project.output("'a prefix/bin/asterix' run --no-fallback --parallel always a.c"), "fine\n");
    assert_eq!(project.output("'a prefix/bin/asterix-cc' -O2 a.c -o a && ./a"), "fine\n");
    for (file, part) in [
        ("man/man1/asterix-check.1", "ignore"),
        ("bash-completion/completions/asterix", "complete -F"),
        ("doc/asterix/docs/commands.md", "# Commands"),
        ("doc/asterix/LICENSE", "MIT"),
    ] {
        assert_says(String::from_utf8_lossy(&project.read(&format!("a prefix/share/{file}"))), part);
    }
}
