//! Linux on x86-64.
//!
//! System calls are made directly: that leaves `errno` alone, and a program is free to have a `read` or a
//! `write` of its own.

pub mod affinity;
pub mod fenv;
pub mod futex;
pub mod libc;
pub mod mappings;
mod output;
pub mod pages;
pub mod sync;
pub mod thread;

use core::arch::asm;
use core::ffi::{CStr, c_int};

pub use output::Output;

#[derive(Clone, Copy)]
enum Call {
    Read = 0,
    Write = 1,
    Open = 2,
    Close = 3,
    Fstat = 5,
    Mmap = 9,
    Munmap = 11,
    SigProcMask = 14,
    SchedYield = 24,
    Madvise = 28,
    GetPid = 39,
    GetCwd = 79,
    GetRlimit = 97,
    Futex = 202,
    SchedSetAffinity = 203,
    SchedGetAffinity = 204,
    ClockGetTime = 228,
    ExitGroup = 231,
    Mbind = 237,
}

/// # Safety
///
/// The arguments must be valid for the call.
unsafe fn syscall<const N: usize>(call: Call, args: [usize; N]) -> Option<usize> {
    // SAFETY: the caller's promise.
    unsafe { raw_syscall(call, args) }.try_into().ok()
}

/// An error comes as its negated number. Arguments that are left out are zero.
///
/// # Safety
///
/// As for [`syscall`].
unsafe fn raw_syscall<const N: usize>(call: Call, args: [usize; N]) -> isize {
    let [a, b, c, d, e, f] = core::array::from_fn(|at| args.get(at).copied().unwrap_or(0));
    let result: isize;
    // SAFETY: the kernel's calling convention; the caller vouches for the arguments.
    unsafe {
        asm!("syscall", inlateout("rax") call as isize => result, in("rdi") a, in("rsi") b, in("rdx") c,
            in("r10") d, in("r8") e, in("r9") f, lateout("rcx") _, lateout("r11") _, options(nostack));
    }
    result
}

/// Whether the word at this address can be read.
pub fn is_readable(address: usize) -> bool {
    const EINVAL: isize = 22;
    // SAFETY: the kernel copies a signal mask from the address, and only then refuses the unknown operation.
    unsafe { raw_syscall(Call::SigProcMask, [usize::MAX, address, 0, size_of::<u64>()]) == -EINVAL }
}

/// The time stamp counter, which ticks at about the nominal clock rate.
pub fn cycles() -> u64 {
    // SAFETY: every x86-64 processor has the instruction.
    unsafe { core::arch::x86_64::_rdtsc() }
}

pub fn nanoseconds() -> u64 {
    const MONOTONIC: usize = 1;
    let mut time = [0u64; 2];
    // SAFETY: a `struct timespec` is two words.
    unsafe { syscall(Call::ClockGetTime, [MONOTONIC, time.as_mut_ptr() as usize, 0, 0]) };
    time[0] * 1_000_000_000 + time[1]
}

/// Writes the path of the current folder, and gives its length, or zero.
pub fn folder(buffer: &mut [u8]) -> usize {
    // SAFETY: the kernel writes only to the buffer.
    unsafe { syscall(Call::GetCwd, [buffer.as_mut_ptr() as usize, buffer.len(), 0, 0]) }
        .map_or(0, |length| length - 1)
}

/// Ends the process, past all handlers and destructors.
pub fn exit(status: u8) -> ! {
    loop {
        // SAFETY: touches no memory.
        unsafe { syscall(Call::ExitGroup, [status.into()]) };
    }
}

pub fn process_id() -> u32 {
    // SAFETY: takes no arguments.
    unsafe { syscall(Call::GetPid, [0; 4]) }.unwrap_or(0) as u32
}

/// The most that the main thread's stack may grow to, unless that is unlimited.
fn stack_limit() -> Option<usize> {
    const RLIMIT_STACK: usize = 3;
    let mut limits = [0usize; 2];
    // SAFETY: a `struct rlimit` is two words.
    unsafe { syscall(Call::GetRlimit, [RLIMIT_STACK, limits.as_mut_ptr() as usize, 0, 0]) }?;
    Some(limits[0]).filter(|&soft| soft != usize::MAX)
}

/// As much of a small file of the kernel as fits the buffer.
pub fn read_file<'a>(path: &CStr, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    const O_CLOEXEC: usize = 0o2000000;
    // SAFETY: the path is terminated.
    let file = unsafe { syscall(Call::Open, [path.as_ptr() as usize, O_CLOEXEC, 0, 0]) }?;
    let mut length = 0;
    // The kernel gives about a page at a time.
    while let Some(rest) = buffer.get_mut(length..) {
        // SAFETY: the read stays within the buffer.
        match unsafe { syscall(Call::Read, [file, rest.as_mut_ptr() as usize, rest.len(), 0]) } {
            Some(0) | None => break,
            Some(read) => length += read,
        }
    }
    // SAFETY: the descriptor is our own.
    unsafe { syscall(Call::Close, [file, 0, 0, 0]) };
    buffer.get(..length)
}

/// The nanoseconds that this thread has run, and that it has waited for a core.
pub fn scheduling_times() -> Option<[u64; 2]> {
    let mut buffer = [0; 64];
    let text = str::from_utf8(read_file(c"/proc/thread-self/schedstat", &mut buffer)?).ok()?;
    let mut numbers = text.split(' ').map(|number| number.parse().ok());
    Some([numbers.next()??, numbers.next()??])
}

pub struct FileStatus {
    /// The device and the inode.
    pub identity: [u64; 2],
    pub is_regular: bool,
    pub has_blocks: bool,
}

pub fn file_status(descriptor: c_int) -> Option<FileStatus> {
    const KIND: u64 = 0o170000;
    const REGULAR: u64 = 0o100000;
    let mut words = [0u64; 18];
    // SAFETY: a `struct stat` is 18 words.
    unsafe { syscall(Call::Fstat, [descriptor as usize, words.as_mut_ptr() as usize, 0, 0]) }?;
    let [device, inode, _, mode, _, _, _, _, blocks, ..] = words;
    Some(FileStatus { identity: [device, inode], is_regular: mode & KIND == REGULAR, has_blocks: blocks > 0 })
}

/// Writes to standard error, past the program's buffers.
pub fn warn(text: &[u8]) {
    // SAFETY: the kernel reads only the slice.
    unsafe { syscall(Call::Write, [2, text.as_ptr() as usize, text.len(), 0]) };
}

/// A program with raised privileges has none, so that its user cannot name a file for it to write.
pub fn with_variable<T>(name: &CStr, read: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
    // SAFETY: the name is terminated.
    let value = unsafe { libc::secure_getenv(name.as_ptr()) };
    // SAFETY: it gives null or a terminated string, which is not kept.
    (!value.is_null()).then(|| read(unsafe { CStr::from_ptr(value) }.to_bytes()))?
}

/// A thread's `errno`. The raw pointer keeps it from being sent to another thread.
pub struct Errno(*mut c_int);

impl Errno {
    pub fn of_this_thread() -> Errno {
        Errno(libc::__errno_location())
    }

    pub fn get(&self) -> c_int {
        // SAFETY: the location lives as long as the thread.
        unsafe { *self.0 }
    }

    pub fn set(&self, value: c_int) {
        // SAFETY: the location lives as long as the thread, and no other thread uses it.
        unsafe { *self.0 = value }
    }
}
