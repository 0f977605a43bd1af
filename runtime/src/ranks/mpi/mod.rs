//! MPI, loaded when the program starts. Debian's two kinds differ in their handles, and in nothing else that is used here.
//!
//! Calls are made one at a time, and none blocks, so the `pulse` can always have its turn. An error ends the job, as is
//! MPI's default.

mod batch;
mod deadline;
mod pulse;
mod quarantine;

use core::ffi::{CStr, c_char, c_int, c_void};
use core::fmt::{self, Write};
use core::ptr;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::{Acquire, Release};

use asterix_exchange::Rank;

use crate::os::futex::{self, Patience};
use crate::os::{self, fenv};
pub use batch::Batch;
pub use pulse::Pulse;

const RTLD_NOW_GLOBAL: c_int = 0x102;
const THREAD_SERIALIZED: c_int = 2;
/// `MPI_COMM_WORLD` and `MPI_BYTE`, in MPICH and those that keep to its binary interface.
const MPICH_HANDLES: [Handle; 2] = [0x4400_0000, 0x4c00_010d];
const WAITING: Patience = Patience { spin: 2_000, yielding: 1 << 62 };

unsafe extern "C" {
    fn dlopen(name: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
}

/// An `int` or a pointer. Either travels in one register, or in one word of the stack.
type Handle = usize;
type Post = unsafe extern "C" fn(*mut u8, c_int, Handle, c_int, c_int, Handle, &mut Handle) -> c_int;
type Query = unsafe extern "C" fn(Handle, &mut c_int) -> c_int;

#[derive(Clone, Copy)]
enum Tag {
    Command,
    Data,
    Pulse,
}

#[derive(Clone, Copy)]
enum Way {
    Send,
    Receive,
}

struct Request(Handle);

pub struct Mpi {
    pub rank: Rank,
    pub size: usize,
    /// The seconds for which a rank may be silent.
    timeout: u64,
    world: Handle,
    byte: Handle,
    posts: [Post; 2],
    test: unsafe extern "C" fn(&mut Handle, &mut c_int, &mut [u64; 8]) -> c_int,
    abort: unsafe extern "C" fn(Handle, c_int) -> c_int,
    finalize: unsafe extern "C" fn() -> c_int,
    is_in_use: AtomicBool,
}

impl Mpi {
    /// Starts the library of this name, if there is one. No other thread may be running.
    pub fn start(name: &CStr, timeout: u64) -> Option<Mpi> {
        // SAFETY: the names are terminated, and each function is given the type that the standard has for it.
        quarantine::within(|| unsafe {
            let library =
                Some(dlopen(name.as_ptr(), RTLD_NOW_GLOBAL)).filter(|library| !library.is_null())?;
            let find = |name: &CStr| Some(dlsym(library, name.as_ptr())).filter(|symbol| !symbol.is_null());
            macro_rules! function {
                ($name:literal) => {
                    core::mem::transmute_copy(&find($name)?)
                };
            }
            let [world, byte] = match find(c"ompi_mpi_comm_world") {
                Some(world) => [world, find(c"ompi_mpi_byte")?].map(|handle| handle.expose_provenance()),
                None => MPICH_HANDLES,
            };
            let init: unsafe extern "C" fn(*mut c_int, *mut c_void, c_int, &mut c_int) -> c_int =
                function!(c"MPI_Init_thread");
            let queries: [Query; 2] = [function!(c"MPI_Comm_rank"), function!(c"MPI_Comm_size")];
            let mut mpi = Mpi {
                rank: 0,
                size: 0,
                timeout,
                world,
                byte,
                posts: [function!(c"MPI_Isend"), function!(c"MPI_Irecv")],
                test: function!(c"MPI_Test"),
                abort: function!(c"MPI_Abort"),
                finalize: function!(c"MPI_Finalize"),
                is_in_use: false.into(),
            };
            let mut granted = 0;
            deadline::within(timeout, || {
                init(ptr::null_mut(), ptr::null_mut(), THREAD_SERIALIZED, &mut granted)
            });
            [mpi.rank, mpi.size] = queries.map(|query| {
                let mut number = 0;
                query(world, &mut number);
                number as usize
            });
            if granted < THREAD_SERIALIZED {
                mpi.fail(format_args!("this MPI does not allow threads"));
            }
            Some(mpi)
        })
    }

    /// Keeps the library from the program's floating-point state, and from any other call.
    fn call<T>(&self, work: impl FnOnce() -> T) -> T {
        futex::spin_until(WAITING, || !self.is_in_use.swap(true, Acquire));
        let result = fenv::within(fenv::FloatState::INITIAL, work);
        self.is_in_use.store(false, Release);
        result
    }

    /// # Safety
    ///
    /// The bytes stay for the library's use until the request is done. There are fewer than 2 GiB.
    unsafe fn post(&self, way: Way, peer: Rank, tag: Tag, bytes: *mut [u8]) -> Request {
        let (mut request, post) = (0, self.posts[way as usize]);
        // SAFETY: the caller's promise.
        self.call(|| unsafe {
            post(
                bytes.cast(),
                bytes.len() as c_int,
                self.byte,
                peer as c_int,
                tag as c_int,
                self.world,
                &mut request,
            )
        });
        Request(request)
    }

    /// A request that is done stays so.
    fn is_done(&self, request: &mut Request) -> bool {
        let mut is_done = 0;
        // SAFETY: the request is the library's, and no kind of it has a larger status.
        self.call(|| unsafe { (self.test)(&mut request.0, &mut is_done, &mut [0; 8]) });
        is_done != 0
    }

    /// Nothing may be under way, and nothing may follow.
    pub fn finish(&self) {
        // SAFETY: takes no arguments.
        deadline::within(self.timeout, || self.call(|| unsafe { (self.finalize)() }));
    }

    /// Ends all ranks with a failure status.
    pub fn fail(&self, why: fmt::Arguments) -> ! {
        warn(format_args!("rank {} ends the job: {why}", self.rank));
        // SAFETY: the handle is the library's.
        self.call(|| unsafe { (self.abort)(self.world, 1) });
        os::exit(1)
    }
}

/// One line on standard error, in one piece.
pub fn warn(text: fmt::Arguments) {
    let mut line = alloc::string::String::new();
    let _ = writeln!(line, "asterix: {text}");
    os::warn(line.as_bytes());
}
