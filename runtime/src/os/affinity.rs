//! Which processors a thread may run on.

use super::{Call, libc, process_id, syscall};

pub const MAX_PROCESSORS: usize = 8192;

#[derive(Clone)]
pub struct Mask([u64; MAX_PROCESSORS / 64]);

impl Mask {
    pub fn of_this_thread() -> Option<Mask> {
        Mask::of(0)
    }

    fn of(thread: u32) -> Option<Mask> {
        let mut mask = Mask([0; _]);
        let arguments = [thread as usize, size_of::<Mask>(), mask.0.as_mut_ptr() as usize, 0];
        // SAFETY: the kernel writes at most the given size.
        unsafe { syscall(Call::SchedGetAffinity, arguments) }.map(|_| mask)
    }

    pub fn members(&self) -> impl Iterator<Item = u16> {
        let words = (0..).step_by(64).zip(&self.0).filter(|&(_, &word)| word != 0);
        words.flat_map(|(first, word)| {
            (0..64).filter(move |bit| word >> bit & 1 == 1).map(move |bit| first + bit)
        })
    }

    /// Gives this thread the members that are `wanted`. If that leaves none, the kernel refuses and nothing changes.
    fn install(&self, wanted: impl Fn(u32) -> bool) {
        let mut mask = Mask([0; _]);
        for id in self.members().filter(|&id| wanted(id.into())) {
            mask.0[usize::from(id) / 64] |= 1 << (id % 64);
        }
        // SAFETY: the kernel reads only the given size.
        unsafe { syscall(Call::SchedSetAffinity, [0, size_of::<Mask>(), mask.0.as_ptr() as usize, 0]) };
    }
}

/// The processor that runs this thread now.
pub fn current() -> u32 {
    libc::sched_getcpu() as u32
}

/// Lets this thread run on those of the main thread's processors that are `wanted`.
pub fn keep_to(wanted: impl Fn(u32) -> bool) {
    Mask::of(process_id()).inspect(|mask| mask.install(wanted));
}

/// Moves this thread to one of its processors that is `wanted`, and leaves it free to move on.
pub fn visit(wanted: impl Fn(u32) -> bool) {
    if let Some(mask) = Mask::of_this_thread() {
        mask.install(wanted);
        mask.install(|_| true);
    }
}
