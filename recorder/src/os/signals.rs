//! The signals that end a program, so that its run is written first.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use super::{exit, process_id, syscall};

const SIGACTION: usize = 13;
const KILL: usize = 62;
const TIMER_CREATE: usize = 222;
const TIMER_SETTIME: usize = 223;
/// Hangup, interrupt, broken pipe, alarm and termination come from outside, at any time.
const SENT: [usize; 5] = [1, 2, 13, 14, 15];
/// An illegal instruction, `abort`, a bus error, a division and a fault.
const CAUSED: [usize; 5] = [4, 6, 7, 8, 11];
/// `SA_RESTORER | SA_RESTART | SA_NODEFER`
const FLAGS: usize = 0x5400_0000;
const MAX_RETRIES: u32 = 200;

static RETRIES: AtomicU32 = AtomicU32::new(0);

#[unsafe(naked)]
extern "C" fn restore() {
    core::arch::naked_asm!("mov eax, 15", "syscall")
}

/// Gives the handler that was there.
fn exchange(signal: usize, handler: Option<usize>) -> usize {
    let (new, mut old) =
        (handler.map(|handler| [handler, FLAGS, restore as *const () as usize, 0]), [0usize; 4]);
    let new = new.as_ref().map_or(0, |new| new.as_ptr() as usize);
    // SAFETY: the kernel's `struct sigaction` is four words.
    unsafe { syscall(SIGACTION, [signal, new, old.as_mut_ptr() as usize, 8]) };
    old[0]
}

/// Leaves alone those that are ignored or handled.
pub fn before_fatal_signals(handler: extern "C" fn(usize)) {
    for signal in SENT.into_iter().chain(CAUSED).filter(|&signal| exchange(signal, None) == 0) {
        exchange(signal, Some(handler as usize));
    }
}

/// Has the signal sent again in a millisecond, if it is one that can wait.
pub fn retry_signal(signal: usize) -> bool {
    let (mut event, mut timer, time) = ([0u32; 16], 0u32, [0usize, 0, 0, 1_000_000]);
    event[2] = signal as u32;
    // SAFETY: these are a `struct sigevent`, a timer's id and a `struct itimerspec`.
    let arm = || unsafe {
        syscall(TIMER_CREATE, [1, event.as_ptr() as usize, &raw mut timer as usize])?;
        syscall(TIMER_SETTIME, [timer as usize, 0, time.as_ptr() as usize, 0])
    };
    (SENT.contains(&signal) && RETRIES.fetch_add(1, Relaxed) < MAX_RETRIES).then(arm).flatten().is_some()
}

pub fn die_of(signal: usize) -> ! {
    exchange(signal, Some(0));
    // SAFETY: takes two numbers.
    unsafe { syscall(KILL, [process_id(), signal]) };
    exit(128 + signal)
}
