//! Whether input may be read before output that the program wrote first.

use core::ffi::{c_int, c_void};

use crate::os::{self, Errno, libc};

/// The descriptor of a `FILE`, or a negative number if it has none.
///
/// # Safety
///
/// `file` is null or open.
pub unsafe fn descriptor(file: *mut c_void) -> c_int {
    if file.is_null() {
        return -1;
    }
    let errno = Errno::of_this_thread();
    let before = errno.get();
    // SAFETY: the caller's promise.
    let descriptor = unsafe { libc::fileno(file) };
    errno.set(before);
    descriptor
}

/// A regular file never waits for an answer, and holds nothing of what goes to another file. The kernel's files
/// of state claim to be regular too, but have no blocks.
pub fn are_unrelated(input: c_int, output: c_int) -> bool {
    let both = os::file_status(input).zip(os::file_status(output));
    both.is_some_and(|(input, output)| {
        input.is_regular && input.has_blocks && input.identity != output.identity
    })
}
