//! A thread's floating-point environment: that of SSE, and that of the x87 for `long double`.
//!
//! Rust assumes the default environment. Changing it is harmless here because the runtime has no
//! floating-point arithmetic.

use core::arch::asm;

/// The six exceptions, as they lie in MXCSR's flags, and in the x87's status and control words.
const EXCEPTIONS: u32 = 0x3f;
const MXCSR_MASK_SHIFT: u32 = 7;
/// Where the x87's flags lie in the result of [`FloatState::flags`].
const X87_SHIFT: u32 = 8;

#[derive(Clone, Copy, Default)]
pub struct FloatState {
    mxcsr: u32,
    x87_control: u16,
    x87_status: u16,
}

impl FloatState {
    /// As a program starts.
    pub const INITIAL: FloatState = FloatState { mxcsr: 0x1f80, x87_control: 0x37f, x87_status: 0 };

    pub fn bits(self) -> u64 {
        u64::from(self.mxcsr) | u64::from(self.x87_control) << 32 | u64::from(self.x87_status) << 48
    }

    pub fn from_bits(bits: u64) -> FloatState {
        FloatState { mxcsr: bits as u32, x87_control: (bits >> 32) as u16, x87_status: (bits >> 48) as u16 }
    }

    pub fn current() -> FloatState {
        let mut state = FloatState::default();
        // SAFETY: each instruction stores into a field of its size.
        unsafe {
            asm!("stmxcsr [{}]", "fnstcw [{}]", "fnstsw [{}]", in(reg) &raw mut state.mxcsr,
                in(reg) &raw mut state.x87_control, in(reg) &raw mut state.x87_status, options(nostack));
        }
        state
    }

    /// Whether some exception raises a signal.
    pub fn has_traps(self) -> bool {
        self.mxcsr >> MXCSR_MASK_SHIFT & u32::from(self.x87_control) & EXCEPTIONS != EXCEPTIONS
    }

    /// The raised flags of both units, in the form that [`raise`] takes.
    pub fn flags(self) -> u32 {
        self.mxcsr & EXCEPTIONS | (u32::from(self.x87_status) & EXCEPTIONS) << X87_SHIFT
    }

    /// Gives this thread these modes, and no flags but these.
    pub fn install(self) {
        // SAFETY: the values came from the same registers.
        unsafe {
            asm!("fnclex", "fldcw [{}]", "ldmxcsr [{}]", in(reg) &self.x87_control, in(reg) &self.mxcsr,
                options(nostack));
        }
    }
}

/// Does `work` in another state, of which nothing is left afterwards.
pub fn within<T>(state: FloatState, work: impl FnOnce() -> T) -> T {
    let before = FloatState::current();
    state.install();
    let result = work();
    before.install();
    raise(before.flags());
    result
}

/// Adds to this thread's flags.
pub fn raise(flags: u32) {
    if flags & EXCEPTIONS != 0 {
        let mxcsr = FloatState::current().mxcsr | flags & EXCEPTIONS;
        // SAFETY: only flag bits change.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &mxcsr, options(nostack)) };
    }
    if flags >> X87_SHIFT != 0 {
        let mut environment = [0u32; 7];
        // SAFETY: the x87's environment has 28 bytes, with the status word at 4; only its flag bits change.
        unsafe {
            asm!("fnstenv [{0}]", "or [{0} + 4], {1:e}", "fldenv [{0}]", in(reg) environment.as_mut_ptr(),
                in(reg) flags >> X87_SHIFT, options(nostack));
        }
    }
}
