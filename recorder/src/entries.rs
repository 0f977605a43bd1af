//! What instrumented code calls. A depth names an open scope, so that a `longjmp` cannot unbalance them.

use crate::session::{self, Setup, track};

/// # Safety
///
/// The setup is valid for the rest of the process.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __asterix_record_start(setup: &'static Setup) {
    // SAFETY: the caller's promise.
    unsafe { session::start(setup) }
}

/// Writes the run. Later events are dropped.
#[unsafe(no_mangle)]
pub extern "C" fn __asterix_record_finish() {
    session::finish()
}

/// Counts a call through a pointer.
#[unsafe(no_mangle)]
pub extern "C" fn __asterix_record_target(call: u32, target: usize) {
    session::count_target(call, target)
}

/// Names the call that enters the next function, and the list of its arguments' origins.
#[unsafe(no_mangle)]
pub extern "C" fn __asterix_record_call(call: u32, list: u32) {
    track(|tracker| tracker.announce(call, list));
}

/// Opens a function or the first iteration of a loop, and gives its depth.
#[unsafe(no_mangle)]
pub extern "C" fn __asterix_record_enter(scope: u32, work: u32) -> usize {
    track(|tracker| tracker.enter(scope, work)).unwrap_or(usize::MAX / 2)
}

#[unsafe(no_mangle)]
pub extern "C" fn __asterix_record_iterate(depth: usize, work: u32) {
    track(|tracker| tracker.iterate(depth, work));
}

/// Closes the scope at this depth, and those within it.
#[unsafe(no_mangle)]
pub extern "C" fn __asterix_record_leave(depth: usize) {
    track(|tracker| tracker.leave(depth));
}

/// What follows depends on values in registers, from this list of origins.
#[unsafe(no_mangle)]
pub extern "C" fn __asterix_record_uses(list: u32) {
    track(|tracker| tracker.uses(list));
}

/// The origins of this list have given no value yet in the loop that starts.
#[unsafe(no_mangle)]
pub extern "C" fn __asterix_record_unmade(list: u32) {
    track(|tracker| tracker.unmake(list));
}

#[unsafe(no_mangle)]
pub extern "C" fn __asterix_record_read(address: u64, bytes: u64, site: u32) {
    track(|tracker| tracker.access::<false>(address, bytes, site as u16));
}

#[unsafe(no_mangle)]
pub extern "C" fn __asterix_record_write(address: u64, bytes: u64, site: u32) {
    track(|tracker| tracker.access::<true>(address, bytes, site as u16));
}

/// Entries for the sizes of scalars, which most accesses have.
macro_rules! scalar_entries {
    ($($name:ident: $writes:literal $bytes:literal),*) => {$(
        #[unsafe(no_mangle)]
        pub extern "C" fn $name(address: u64, site: u32) {
            track(|tracker| tracker.access_scalar::<$writes, $bytes>(address, site as u16));
        }
        #[cfg(embedded)]
        core::arch::global_asm!(concat!(".hidden ", stringify!($name)));
    )*};
}

scalar_entries!(
    __asterix_record_read_1: false 1, __asterix_record_write_1: true 1,
    __asterix_record_read_2: false 2, __asterix_record_write_2: true 2,
    __asterix_record_read_4: false 4, __asterix_record_write_4: true 4,
    __asterix_record_read_8: false 8, __asterix_record_write_8: true 8
);

/// A new object has these bytes, so what happened to them before is no dependence.
#[unsafe(no_mangle)]
pub extern "C" fn __asterix_record_fresh(address: u64, bytes: u64) {
    track(|tracker| tracker.forget(address, bytes));
}

/// `realloc` has taken the first `kept` bytes of an object along.
#[unsafe(no_mangle)]
pub extern "C" fn __asterix_record_moved(to: u64, bytes: u64, from: u64, kept: u64) {
    track(|tracker| tracker.relocate(to, bytes, from, kept));
}

/// The bytes of a string with its terminator, up to a limit.
///
/// # Safety
///
/// The address is null, or so many bytes can be read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __asterix_record_text(text: *const u8, limit: usize) -> usize {
    // SAFETY: the caller's promise.
    let is_end = |&at: &usize| unsafe { text.add(at).read_volatile() } == 0;
    if text.is_null() { 0 } else { (0..limit).find(is_end).map_or(limit, |length| length + 1) }
}

#[cfg(embedded)]
core::arch::global_asm!(
    ".hidden __asterix_record_start, __asterix_record_finish, __asterix_record_target, __asterix_record_call",
    ".hidden __asterix_record_enter, __asterix_record_iterate, __asterix_record_leave, __asterix_record_uses",
    ".hidden __asterix_record_read, __asterix_record_write, __asterix_record_fresh, __asterix_record_moved",
    ".hidden __asterix_record_text, __asterix_record_unmade"
);
