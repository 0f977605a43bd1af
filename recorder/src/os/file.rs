//! Adding to a profile, which other processes may do at the same time.

use alloc::vec;
use alloc::vec::Vec;

use super::{WRITE, syscall};
use crate::format::MAGIC;

const READ: usize = 0;
const OPEN: usize = 2;
const CLOSE: usize = 3;
const LSEEK: usize = 8;
const FLOCK: usize = 73;
const FTRUNCATE: usize = 77;
const GETCWD: usize = 79;
/// `O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC`
const APPENDING: usize = 0o2002102;
const EXCLUSIVE: usize = 2;
const FROM_END: usize = 2;
const MAX_PATH: usize = 4096;

/// The path, terminated, as it is before the program changes its folder.
pub fn absolute(path: &[u8]) -> Vec<u8> {
    let mut folder = vec![0; MAX_PATH];
    // SAFETY: the kernel writes only to the buffer.
    let length = unsafe { syscall(GETCWD, [folder.as_mut_ptr() as usize, MAX_PATH]) };
    match length.filter(|_| !path.starts_with(b"/")) {
        Some(length) => [&folder[..length - 1], b"/", path, b"\0"].concat(),
        None => [path, b"\0"].concat(),
    }
}

/// Adds a run to a profile of this program, or replaces that of another. Any other file stays as it is.
pub fn append(path: &[u8], program: &[u8], run: &[u8]) -> Option<()> {
    // SAFETY: the path is terminated.
    let file = unsafe { syscall(OPEN, [path.as_ptr() as usize, APPENDING, 0o666]) }?;
    let result = append_to(file, program, run);
    // SAFETY: the descriptor is our own.
    unsafe { syscall(CLOSE, [file]) };
    result
}

fn append_to(file: usize, program: &[u8], run: &[u8]) -> Option<()> {
    let mut start = vec![0; program.len()];
    // SAFETY: the descriptor is our own, and the read stays within the buffer.
    let (length, end) = unsafe {
        syscall(FLOCK, [file, EXCLUSIVE]);
        (
            syscall(READ, [file, start.as_mut_ptr() as usize, start.len()])?,
            syscall(LSEEK, [file, 0, FROM_END])?,
        )
    };
    // SAFETY: the descriptor is our own.
    let truncate = |length| unsafe { syscall(FTRUNCATE, [file, length]) };
    let (kept, parts) = match &start[..length] {
        start if start == program => (end, [&[][..], run]),
        start if start.is_empty() || start.starts_with(MAGIC) => (truncate(0)?, [program, run]),
        _ => return None,
    };
    let written = parts.into_iter().try_for_each(|part| write_all(file, part));
    if written.is_none() {
        truncate(kept);
    }
    written
}

fn write_all(file: usize, mut bytes: &[u8]) -> Option<()> {
    while !bytes.is_empty() {
        // SAFETY: the kernel reads only the slice.
        bytes = &bytes[unsafe { syscall(WRITE, [file, bytes.as_ptr() as usize, bytes.len()]) }?..];
    }
    Some(())
}
