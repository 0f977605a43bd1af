//! Completions, the manual and the release archive.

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
