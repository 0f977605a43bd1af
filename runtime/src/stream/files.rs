//! Whether input may be read before output that the program wrote first.

use core::ffi::{c_int, c_void};

use crate::os::{self, Errno, libc};

/// The size of a `FILE` in the GNU C library.
const FILE_BYTES: usize = 216;

/// The descriptor of a `FILE`, or a negative number if it has none. A pointer that the loop turns out not to use may
/// be anything, and then so may the answer.
pub fn descriptor(file: *mut c_void) -> c_int {
    let is_readable = |offset: usize| os::is_readable(file.addr().wrapping_add(offset));
    if file.is_null() || !is_readable(0) || !is_readable(FILE_BYTES - 8) {
        return -1;
    }
    let errno = Errno::of_this_thread();
    let before = errno.get();
    // SAFETY: it only reads two fields, and those can be read.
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
