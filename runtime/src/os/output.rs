//! A buffered file for text.

use core::ffi::CStr;
use core::fmt;

use super::{Call, syscall};

pub struct Output {
    descriptor: usize,
    buffer: [u8; 4096],
    length: usize,
}

impl Output {
    pub fn create(path: &CStr) -> Option<Output> {
        /// `O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC`
        const REPLACING: usize = 0o2001101;
        // SAFETY: the path is terminated.
        let descriptor = unsafe { syscall(Call::Open, [path.as_ptr() as usize, REPLACING, 0o666, 0]) }?;
        Some(Output { descriptor, buffer: [0; _], length: 0 })
    }

    pub fn flush(&mut self) -> fmt::Result {
        let mut rest = &self.buffer[..core::mem::take(&mut self.length)];
        while !rest.is_empty() {
            // SAFETY: the kernel reads only the slice.
            let written =
                unsafe { syscall(Call::Write, [self.descriptor, rest.as_ptr() as usize, rest.len(), 0]) };
            rest = &rest[written.ok_or(fmt::Error)?..];
        }
        Ok(())
    }
}

impl fmt::Write for Output {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.bytes().try_for_each(|byte| {
            self.buffer[self.length] = byte;
            self.length += 1;
            if self.length == self.buffer.len() { self.flush() } else { Ok(()) }
        })
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        // SAFETY: the descriptor is our own.
        unsafe { syscall(Call::Close, [self.descriptor, 0, 0, 0]) };
    }
}
