//! Bindings to what the standard library lacks: a child's peak memory, and resource limits.

#![allow(unsafe_code)]

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::time::Duration;

/// Waits for a child, and gives its status and its peak resident memory in bytes.
pub fn wait(child: u32) -> io::Result<(ExitStatus, u64)> {
    let mut status = 0;
    // SAFETY: `rusage` is plain integers.
    let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
    // SAFETY: both pointers are to live values of the right type.
    if unsafe { libc::wait4(child as libc::pid_t, &mut status, 0, &mut usage) } < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok((ExitStatus::from_raw(status), usage.ru_maxrss as u64 * 1024))
}

pub fn kill(child: u32) {
    // SAFETY: touches no memory.
    unsafe { libc::kill(child as libc::pid_t, libc::SIGKILL) };
}

/// Gives the programs that are started from now on all the stack that the system allows.
pub fn lift_stack_limit() {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the pointers are to a live `rlimit`.
    unsafe {
        if libc::getrlimit(libc::RLIMIT_STACK, &mut limit) == 0 {
            limit.rlim_cur = limit.rlim_max;
            libc::setrlimit(libc::RLIMIT_STACK, &limit);
        }
    }
}

/// Has the program ended by `SIGPROF` once it has used this much processor time.
pub fn limit_processor_time(command: &mut Command, limit: Duration) -> &mut Command {
    let time = |time: Duration| libc::timeval {
        tv_sec: time.as_secs() as libc::time_t,
        tv_usec: time.subsec_micros().into(),
    };
    let timer = libc::itimerval { it_interval: time(Duration::ZERO), it_value: time(limit) };
    // SAFETY: the closure makes one system call, with a pointer to a live timer. Timers outlast `exec`.
    unsafe {
        command.pre_exec(move || match libc::setitimer(libc::ITIMER_PROF, &timer, std::ptr::null_mut()) {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        })
    }
}
