//! Runs the binary under test as a user would: from a shell, in a folder of files.

use std::fs;
use std::process::Command;

use asterix_testsuite::process::{self, Outcome, PATIENCE};
use tempfile::TempDir;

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

    /// Runs a shell command, in which `asterix` is the binary under test. Temporary files land in the project.
    pub fn run(&self, line: &str) -> Outcome {
        let mut shell = Command::new("sh");
        shell
            .arg("-c")
            .arg(format!("asterix() {{ \"$ASTERIX\" \"$@\"; }}; {line}"))
            .current_dir(self.0.path());
        shell
            .env("ASTERIX", env!("CARGO_BIN_EXE_asterix"))
            .env("ASTERIX_VERIFY", "1")
            .env("TMPDIR", self.0.path());
        process::run(&mut shell, PATIENCE).unwrap()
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
