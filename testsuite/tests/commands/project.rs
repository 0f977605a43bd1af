//! Runs the binary under test as a user would: from a shell, in a folder of files.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use asterix_testsuite::process::{self, Outcome, PATIENCE};
use tempfile::TempDir;

/// Whether a test that needs these programs must skip. In CI it fails instead.
pub fn lacks(programs: &[&str]) -> bool {
    let is_missing = |program: &&&str| Command::new(program).arg("--version").output().is_err();
    let Some(program) = programs.iter().find(is_missing) else { return false };
    assert!(env::var_os("CI").is_none(), "{program} is not installed");
    eprintln!("skipped: {program} is not installed");
    true
}

#[track_caller]
pub fn assert_says(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}

/// A temporary folder with some files, in which commands run.
pub struct Project(TempDir);

impl Project {
    pub fn new(files: &[(&str, &[u8])]) -> Project {
        let project = Project(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, bytes)| project.write(name, bytes));
        project
    }

    pub fn write(&self, name: &str, bytes: &[u8]) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    pub fn listing(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// A shell command, with the binaries under test on its `PATH`. Temporary files land in the project.
    pub fn shell(&self, line: &str) -> Command {
        let binary = Path::new(env!("CARGO_BIN_EXE_asterix"));
        let mut path = binary.parent().unwrap().as_os_str().to_owned();
        path.extend([":".into(), env::var_os("PATH").unwrap_or_default()]);
        let mut shell = process::built_program("/bin/sh".as_ref());
        shell.arg("-c").arg(line).current_dir(self.0.path());
        shell.env("PATH", path).env("ASTERIX_VERIFY", "1").env("TMPDIR", self.0.path());
        shell
    }

    pub fn run(&self, line: &str) -> Outcome {
        process::run(&mut self.shell(line), PATIENCE).unwrap()
    }

    #[track_caller]
    pub fn output(&self, line: &str) -> String {
        let outcome = self.run(line);
        assert!(outcome.status.success(), "{line}: {}\n{}", outcome.status, outcome.stderr);
        outcome.stdout_text()
    }

    #[track_caller]
    pub fn fails(&self, line: &str, status: i32, message: &str) {
        let outcome = self.run(line);
        assert_eq!(outcome.status.code(), Some(status), "{line}: {}", outcome.stderr);
        assert!(outcome.stderr.contains(message), "{line}: {}", outcome.stderr);
        assert_eq!(outcome.stdout_text(), "", "{line}");
    }
}
