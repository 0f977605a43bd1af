//! Which processors a thread may run on.

use super::{Call, libc, process_id, syscall};

type Mask = [u64; 128];

/// The processors allowed to a thread; zero is this one.
fn mask_of(thread: u32) -> Option<Mask> {
    let mut mask = [0; 128];
    let arguments = [thread as usize, size_of::<Mask>(), mask.as_mut_ptr() as usize, 0];
    // SAFETY: the kernel writes at most the given size.
    unsafe { syscall(Call::SchedGetAffinity, arguments) }.map(|_| mask)
}

pub fn count() -> Option<u64> {
    Some(mask_of(0)?.iter().map(|word| u64::from(word.count_ones())).sum())
}

/// The processor that runs this thread now.
pub fn current() -> u32 {
    libc::sched_getcpu() as u32
}

/// Lets this thread run wherever the main thread may, but for one processor. If that leaves none, the kernel
/// refuses and nothing changes.
pub fn keep_off(processor: u32) {
    let Some(mut mask) = mask_of(process_id()) else { return };
    let Some(word) = mask.get_mut(processor as usize / 64) else { return };
    *word &= !(1 << (processor % 64));
    // SAFETY: the kernel reads only the given size.
    unsafe { syscall(Call::SchedSetAffinity, [0, size_of::<Mask>(), mask.as_ptr() as usize, 0]) };
}
