//! A budget of operations, and the ownership of isl's objects.

use std::ffi::{CStr, CString, c_char, c_int};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use crate::api::{Api, Missing, Raw, api};

/// The numbers in an integer program can grow until each operation takes seconds. Only a clock stops that.
const PATIENCE: Duration = Duration::from_secs(5);
const CONTINUE_ON_ERROR: c_int = 1;
/// Larger numbers could overflow in the code that uses them.
const MAX_NUMBER: f64 = (1u64 << 50) as f64;

/// The budget is spent, or an answer has no form that this crate describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("isl gave up")]
pub struct GaveUp;

/// Holds the objects of one thread. Once it has given up, it answers no more questions.
pub struct Context {
    pub(crate) api: &'static Api,
    pub(crate) raw: Raw,
    budget: u64,
}

impl Context {
    /// The budget counts isl's operations rather than time, so the same input always gets the same answers.
    pub fn new(budget: u64) -> Result<Context, Missing> {
        let api = api()?;
        // SAFETY: the context is checked before it is used.
        unsafe {
            let raw = (api.ctx_alloc)();
            assert!(!raw.is_null(), "out of memory");
            (api.options_set_on_error)(raw, CONTINUE_ON_ERROR);
            (api.options_set_ast_build_atomic_upper_bound)(raw, 1);
            (api.options_set_ast_build_detect_min_max)(raw, 1);
            (api.ctx_set_max_operations)(raw, budget);
            Ok(Context { api, raw, budget })
        }
    }

    /// Fails if anything has gone wrong so far.
    pub fn check(&self) -> Result<(), GaveUp> {
        // SAFETY: the context is alive.
        if unsafe { (self.api.ctx_last_error)(self.raw) } == 0 { Ok(()) } else { Err(GaveUp) }
    }

    /// Runs `work` on a budget of its own. If that does not suffice, the context goes on as if it had not been tried.
    pub(crate) fn attempt<T>(&self, budget: u64, work: impl FnOnce() -> T) -> Result<Option<T>, GaveUp> {
        // SAFETY: the context is alive.
        let restart = |budget: u64| unsafe {
            (self.api.ctx_resume)(self.raw);
            (self.api.ctx_reset_error)(self.raw);
            (self.api.ctx_reset_operations)(self.raw);
            (self.api.ctx_set_max_operations)(self.raw, budget);
        };
        self.check()?;
        restart(budget.min(self.budget));
        let (address, abort, (done, waiting)) =
            (self.raw.expose_provenance(), self.api.ctx_abort, mpsc::channel::<()>());
        let result = thread::scope(|scope| {
            scope.spawn(move || {
                if waiting.recv_timeout(PATIENCE) == Err(mpsc::RecvTimeoutError::Timeout) {
                    // SAFETY: the context outlives the scope. This sets a flag that isl has for other threads to set.
                    unsafe { abort(std::ptr::with_exposed_provenance_mut(address)) };
                }
            });
            let _done = done;
            Some(work()).filter(|_| self.check().is_ok())
        });
        restart(self.budget);
        Ok(result)
    }

    /// Reads an `isl_bool` or an `isl_size`.
    pub(crate) fn answer(&self, answer: c_int) -> Result<u32, GaveUp> {
        self.check().and(answer.try_into().map_err(|_| GaveUp))
    }

    /// The parser writes to stderr if the budget ends under it, so it runs without one.
    pub(crate) fn read(&self, text: &str, parse: unsafe extern "C" fn(Raw, *const c_char) -> Raw) -> Raw {
        let (Ok(()), Ok(text)) = (self.check(), CString::new(text)) else { return std::ptr::null_mut() };
        // SAFETY: the context is alive, and the text is terminated.
        unsafe {
            (self.api.ctx_set_max_operations)(self.raw, 0);
            let object = parse(self.raw, text.as_ptr());
            (self.api.ctx_set_max_operations)(self.raw, self.budget);
            object
        }
    }

    /// # Safety
    ///
    /// `raw` is null, or an object of this context that `free` releases and that nothing else will.
    pub(crate) unsafe fn own(&self, raw: Raw, free: unsafe extern "C" fn(Raw) -> Raw) -> Owned<'_> {
        Owned { context: self, raw, free }
    }

    /// # Safety
    ///
    /// `value` is null, or an `isl_val` to consume.
    pub(crate) unsafe fn integer(&self, value: Raw) -> Result<i64, GaveUp> {
        let api = self.api;
        // SAFETY: the caller's promise; the first question fails on null.
        unsafe {
            let value = self.own(value, api.val_free);
            let fits = self.answer((api.val_is_int)(value.raw))? == 1
                && (api.val_get_d)(value.raw).abs() < MAX_NUMBER;
            if fits { Ok((api.val_get_num_si)(value.raw)) } else { Err(GaveUp) }
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: every object borrows the context, so none is left.
        unsafe { (self.api.ctx_free)(self.raw) }
    }
}

/// One reference to an object of isl, or null.
pub(crate) struct Owned<'c> {
    pub context: &'c Context,
    pub raw: Raw,
    free: unsafe extern "C" fn(Raw) -> Raw,
}

impl Drop for Owned<'_> {
    fn drop(&mut self) {
        // SAFETY: promised to `Context::own`.
        unsafe { (self.free)(self.raw) };
    }
}

/// # Safety
///
/// `text` is null or terminated.
pub(crate) unsafe fn name(text: *const c_char) -> Result<String, GaveUp> {
    if text.is_null() {
        return Err(GaveUp);
    }
    // SAFETY: the caller's promise.
    Ok(unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
}

/// Defines a handle with `new`, which takes over a reference, and `copy`, which makes one for isl to consume.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident, $read_method:ident: $read:ident, $copy:ident, $free:ident) => {
        $(#[$doc])*
        pub struct $name<'c>(pub(crate) $crate::context::Owned<'c>);

        impl $crate::Context {
            /// Reads isl's notation.
            pub fn $read_method(&self, text: &str) -> $name<'_> {
                // SAFETY: the parser gives a new object of this kind.
                unsafe { $name::new(self, self.read(text, self.api.$read)) }
            }
        }

        impl<'c> $name<'c> {
            /// # Safety
            ///
            /// `raw` is null, or a reference to an object of this kind and context.
            pub(crate) unsafe fn new(context: &'c $crate::Context, raw: $crate::api::Raw) -> Self {
                // SAFETY: the caller's promise.
                $name(unsafe { context.own(raw, context.api.$free) })
            }

            pub(crate) fn copy(&self) -> $crate::api::Raw {
                // SAFETY: the object is alive or null.
                unsafe { (self.0.context.api.$copy)(self.0.raw) }
            }
        }

        impl Clone for $name<'_> {
            fn clone(&self) -> Self {
                // SAFETY: the reference is new.
                unsafe { $name::new(self.0.context, self.copy()) }
            }
        }
    };
}

/// Defines methods for functions of isl that consume all their arguments and give a new object.
macro_rules! operations {
    ($($(#[$doc:meta])* $method:ident($($argument:ident: $kind:ident)?) -> $result:ident = $function:ident;)*) => {
        $($(#[$doc])*
        pub fn $method(&self $(, $argument: &$kind<'c>)?) -> $result<'c> {
            let context = self.0.context;
            $(assert!(std::ptr::eq(context, $argument.0.context));)?
            // SAFETY: the function gets its own references, of the kinds that it declares.
            unsafe { $result::new(context, (context.api.$function)(self.copy() $(, $argument.copy())?)) }
        })*
    };
}

pub(crate) use {handle, operations};
