//! One execution of a parallel loop, and the per-thread C state that its pieces read and change.

use core::ffi::{c_int, c_void};
use core::ops::Range;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicU64};

use crate::order::Order;
use crate::os::Errno;
use crate::os::fenv::{self, FloatState};
use crate::trace;

/// Compiled code that runs one piece of a loop.
pub type Piece = unsafe extern "C" fn(context: *mut c_void, index: i64);

/// What `errno` holds when a piece starts. It is not zero, because a piece may store that.
const UNSET: c_int = c_int::MIN;

/// The board orders all accesses to a job, so its atomics are relaxed.
pub struct Job {
    piece: Piece,
    context: *mut c_void,
    /// What a trace calls its pieces. Those of the runtime itself mostly wait.
    code: usize,
    count: u32,
    order: Order,
    /// The caller's floating-point state, for the workers.
    float_state: FloatState,
    /// Flags that workers have raised.
    raised: AtomicU32,
    last_error: LastError,
}

/// Zero, or one more than the highest piece that set `errno` in the upper half, and its value in the lower.
#[derive(Default)]
pub struct LastError(AtomicU64);

impl LastError {
    /// Leaves `errno` as the highest piece did that was watched by the time `work` returns, or else unchanged.
    pub fn gather<T>(&self, work: impl FnOnce() -> T) -> T {
        let errno = Errno::of_this_thread();
        let before = errno.get();
        let result = work();
        let last = self.bits();
        errno.set(if last == 0 { before } else { last as c_int });
        result
    }

    /// For [`LastError::absorb`] on another rank.
    pub fn bits(&self) -> u64 {
        self.0.load(Relaxed)
    }

    pub fn absorb(&self, bits: u64) {
        self.0.fetch_max(bits, Relaxed);
    }

    /// Runs a piece and notes what it does to `errno`, which is spoilt afterwards.
    pub fn watch(&self, index: u32, piece: impl FnOnce()) {
        let errno = Errno::of_this_thread();
        errno.set(UNSET);
        piece();
        if errno.get() != UNSET {
            self.absorb((u64::from(index) + 1) << 32 | u64::from(errno.get() as u32));
            errno.set(UNSET);
        }
    }
}

impl Job {
    /// # Safety
    ///
    /// `piece(context, index)` must be safe to call once for each index below `count`, on any threads at once.
    pub unsafe fn new(piece: Piece, context: *mut c_void, count: u32, order: Order) -> Job {
        let float_state = FloatState::current();
        Job {
            piece,
            context,
            code: trace::IDLE,
            count,
            order,
            float_state,
            raised: 0.into(),
            last_error: LastError::default(),
        }
    }

    pub fn traced(self) -> Job {
        Job { code: self.piece as usize, ..self }
    }

    pub fn in_order(self, order: Order) -> Job {
        Job { order, ..self }
    }

    pub fn count(&self) -> u32 {
        self.count
    }

    pub fn run_alone(&self, positions: Range<u32>) {
        self.as_caller(|| positions.for_each(|position| self.run(position)));
    }

    /// Gives this thread the effects of all pieces that have finished when `work` returns.
    pub fn as_caller<T>(&self, work: impl FnOnce() -> T) -> T {
        let result = self.last_error.gather(work);
        fenv::raise(self.raised.load(Relaxed));
        result
    }

    /// Does `work` in the caller's floating-point state, and keeps the flags that it raises.
    pub fn as_worker<T>(&self, work: impl FnOnce() -> T) -> T {
        self.float_state.install();
        let result = work();
        let raised = FloatState::current().flags() & !self.float_state.flags();
        if raised != 0 {
            self.raised.fetch_or(raised, Relaxed);
        }
        result
    }

    /// Runs the piece at this position of the order.
    pub fn run(&self, position: u32) {
        let index = self.order.index(position);
        // SAFETY: promised to `new`; each position is handed out once, and the order is a permutation.
        let piece = || unsafe { (self.piece)(self.context, index.into()) };
        trace::within(self.code, || self.last_error.watch(index, piece));
    }
}
