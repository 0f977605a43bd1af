//! Running the host compiler's preprocessor.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Output, Stdio};

use crate::{Error, Options};

#[derive(Clone, Copy)]
pub enum Input<'a> {
    File(&'a Path),
    Text(&'a str),
    /// The host compiler never sees this.
    Preprocessed(&'a [u8]),
}

pub fn preprocess(input: Input, options: &Options) -> Result<Vec<u8>, Error> {
    if let Input::File(path) = input {
        std::fs::metadata(path).map_err(|cause| Error::Read { path: path.to_owned(), cause })?;
    }
    if let Input::Preprocessed(text) = input {
        return Ok(text.to_vec());
    }
    let output = run_host("-E", input, options).map_err(Error::NoPreprocessor)?;
    if !output.status.success() {
        return Err(Error::Preprocessor(String::from_utf8_lossy(&output.stderr).trim_end().to_owned()));
    }
    Ok(output.stdout)
}

/// Tells an error in the C from something that only Asterix lacks.
pub fn host_accepts(input: Input, options: &Options) -> bool {
    run_host("-fsyntax-only", input, options).is_ok_and(|output| output.status.success())
}

pub fn host_compiler(options: &Options) -> io::Result<Command> {
    options.host_compiler.map_or_else(|| Ok(Command::new("cc")), |make| make())
}

fn run_host(mode: &str, input: Input, options: &Options) -> io::Result<Output> {
    let mut command = host_compiler(options)?;
    command.arg(mode).args(&options.preprocessor_args).args(["-x", "c"]);
    match input {
        Input::File(path) if path.as_os_str().as_encoded_bytes().starts_with(b"-") => {
            command.arg(Path::new(".").join(path)).output()
        }
        Input::File(path) => command.arg(path).output(),
        Input::Preprocessed(_) => Err(io::ErrorKind::Unsupported.into()),
        Input::Text(text) => {
            command.arg("-").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
            let mut child = command.spawn()?;
            // The preprocessor reads all of its input before it writes, so this cannot block for good.
            child.stdin.take().expect("stdin is piped").write_all(text.as_bytes())?;
            child.wait_with_output()
        }
    }
}
