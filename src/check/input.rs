//! Gives every run the same standard input.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::process::{ChildStdin, Stdio};
use std::sync::{Arc, Mutex, PoisonError};

pub enum Input {
    /// A terminal counts as empty: nobody could answer prompts that are not shown.
    Empty,
    File {
        file: File,
        start: u64,
    },
    /// What has come through a pipe so far. It is read only as runs make room, so it need never end.
    Stream(Arc<Mutex<Vec<u8>>>),
}

impl Input {
    pub fn ours() -> io::Result<Input> {
        let mut file = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        Ok(match file.metadata()?.is_file() {
            true => Input::File { start: file.stream_position()?, file },
            false if file.is_terminal() => Input::Empty,
            false => Input::Stream(Arc::default()),
        })
    }

    /// If this gives a pipe, hand its other end to [`Input::feed`].
    pub fn open(&self) -> io::Result<Stdio> {
        match self {
            Input::Empty => Ok(Stdio::null()),
            Input::File { file, start } => {
                let mut file = file.try_clone()?;
                file.seek(SeekFrom::Start(*start))?;
                Ok(file.into())
            }
            Input::Stream(_) => Ok(Stdio::piped()),
        }
    }

    pub fn feed(&self, pipe: Option<ChildStdin>) {
        if let (Input::Stream(seen), Some(pipe)) = (self, pipe) {
            let seen = Arc::clone(seen);
            // Never joined: it may be waiting for input that the program did not want.
            std::thread::spawn(move || replay(&seen, pipe));
        }
    }
}

/// Ends with an error once the program has gone.
fn replay(seen: &Mutex<Vec<u8>>, mut pipe: ChildStdin) -> io::Result<()> {
    let seen = || seen.lock().unwrap_or_else(PoisonError::into_inner);
    let (mut sent, mut buffer) = (0, vec![0; 1 << 16]);
    loop {
        let length = (&seen()[sent..]).read(&mut buffer)?;
        pipe.write_all(&buffer[..length])?;
        sent += length;
        if length == 0 {
            let mut stdin = io::stdin().lock();
            // The thread of an earlier run may have read on, while this one waited for the lock.
            if seen().len() == sent {
                match stdin.read(&mut buffer)? {
                    0 => return Ok(()),
                    length => seen().extend(&buffer[..length]),
                }
            }
        }
    }
}
