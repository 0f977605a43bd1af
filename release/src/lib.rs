//! Packs built binaries into the release archive, which is laid out as a prefix such as `/usr/local` is.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

const PROGRAMS: [&str; 2] = ["asterix", "asterix-cc"];

/// Each shell, and where it looks for completions.
const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "share/bash-completion/completions/asterix"),
    ("zsh", "share/zsh/site-functions/_asterix"),
    ("fish", "share/fish/vendor_completions.d/asterix.fish"),
];

pub fn checkout() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
}

/// Writes the archive into the folder `output`, and gives its path. The same inputs give the same bytes.
pub fn archive(binaries: &Path, output: &Path) -> Result<PathBuf> {
    let name = format!("asterix-{}-x86_64-linux", env!("CARGO_PKG_VERSION"));
    let staging = fs::create_dir_all(output).and_then(|()| tempfile::tempdir_in(output));
    let staging = staging.with_context(|| format!("cannot write to {}", output.display()))?;
    lay_out(binaries, &staging.path().join(&name))?;

    let file = format!("{name}.tar.gz");
    let mut tar = Command::new("tar");
    tar.args(["--sort=name", "--owner=0", "--group=0", "--numeric-owner", "--mode=u+w,go=rX", "--mtime=@0"]);
    run(tar.args(["-czf", &file, &name]).current_dir(staging.path()))?;
    fs::rename(staging.path().join(&file), output.join(&file))?;
    Ok(output.join(file))
}

fn lay_out(binaries: &Path, prefix: &Path) -> Result<()> {
    for program in PROGRAMS {
        copy(&binaries.join(program), &prefix.join("bin").join(program))?;
    }
    let asterix = || Command::new(binaries.join("asterix"));
    run(asterix().args(["manual", "--output"]).arg(prefix.join("share/man/man1")))?;
    for (shell, place) in COMPLETIONS {
        fs::write(with_folder(&prefix.join(place))?, run(asterix().args(["completions", shell]))?)?;
    }
    let mut documents = vec![PathBuf::from("README.md"), PathBuf::from("LICENSE")];
    for page in fs::read_dir(checkout().join("docs"))? {
        documents.push(Path::new("docs").join(page?.file_name()));
    }
    documents
        .iter()
        .try_for_each(|page| copy(&checkout().join(page), &prefix.join("share/doc/asterix").join(page)))
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    fs::copy(from, with_folder(to)?).map(drop).with_context(|| format!("cannot copy {}", from.display()))
}

fn with_folder(file: &Path) -> Result<&Path> {
    file.parent().map_or(Ok(()), fs::create_dir_all)?;
    Ok(file)
}

/// Runs a command that has to succeed, and gives what it printed.
pub fn run(command: &mut Command) -> Result<Vec<u8>> {
    let result = command.stderr(Stdio::inherit()).output();
    let result = result.with_context(|| format!("cannot run {}", command.get_program().display()))?;
    ensure!(result.status.success(), "{} failed", command.get_program().display());
    Ok(result.stdout)
}
