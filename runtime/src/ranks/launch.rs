//! The start and the end of a job. Whatever goes wrong at the start, `main` runs exactly once.

use alloc::boxed::Box;
use alloc::ffi::CString;
use alloc::vec::Vec;
use core::arch::x86_64::{__cpuid, __cpuid_count};
use core::ffi::{CStr, c_char, c_int, c_void};

use asterix_exchange::calls::{HANDLES_SIGNALS, HAS_WORK};
use asterix_exchange::{MAX_RANKS, Network, Rank};

use super::command::Command;
use super::leader::{Leader, Traffic};
use super::mpi::{Batch, Mpi, Pulse, warn};
use super::server;
use crate::order::mix;
use crate::os::{self, affinity, cycles, thread};
use crate::settings::{self, number};

const MPICH_FIRST: [&CStr; 4] = [c"libmpich.so.12", c"libmpi.so.12", c"libmpi_cray.so.12", c"libmpi.so.40"];
const OPEN_MPI_FIRST: [&CStr; 4] = [MPICH_FIRST[3], MPICH_FIRST[1], MPICH_FIRST[0], MPICH_FIRST[2]];
/// The variables in which each launcher gives the rank and the size, and the libraries that suit it.
const LAUNCHERS: [(&CStr, &CStr, [&CStr; 4]); 4] = [
    (c"OMPI_COMM_WORLD_RANK", c"OMPI_COMM_WORLD_SIZE", OPEN_MPI_FIRST),
    (c"PMI_RANK", c"PMI_SIZE", MPICH_FIRST),
    (c"PMIX_RANK", c"SLURM_STEP_NUM_TASKS", OPEN_MPI_FIRST),
    (c"SLURM_PROCID", c"SLURM_STEP_NUM_TASKS", MPICH_FIRST),
];

const DEFAULT_TIMEOUT: u64 = 60;
/// Those that a launcher passes on to every rank, as bits: HUP, INT, QUIT, USR1, USR2, ALRM, TERM and XCPU.
const FORWARDED_SIGNALS: u64 = 1 | 1 << 1 | 1 << 2 | 1 << 9 | 1 << 11 | 1 << 13 | 1 << 14 | 1 << 23;
const SIG_BLOCK: c_int = 0;

const ECHOES: usize = 5;
const LONG_ECHO_KIB: u64 = 256;
/// A message that stays in the caches has no page faults and no misses, as the program's arrays will.
const LEAST_PER_KIB: u64 = 1024;

unsafe extern "C" {
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    fn unsetenv(name: *const c_char) -> c_int;
    safe fn gnu_get_libc_version() -> *const c_char;
}

/// A running MPI.
#[derive(Clone, Copy)]
struct Job(&'static Mpi, &'static Pulse);

pub fn launch(digest: u64, flags: u64) {
    let variable = |name| os::with_variable(name, number);
    let found =
        LAUNCHERS.iter().find_map(|&(rank, size, names)| Some((variable(rank)?, variable(size), names)));
    // A batch script has the one variable of Slurm without the other.
    let Some((rank, size, names)) = found.filter(|it| it.1.is_some() || variable(c"PMIX_RANK").is_some())
    else {
        return;
    };
    let job = (flags & HAS_WORK != 0 && size != Some(1)).then(|| join(&names, rank, size));
    // A distributed program that this one starts is on its own.
    for (name, ..) in LAUNCHERS {
        // SAFETY: the name is terminated, and none of the program's threads is running.
        unsafe { unsetenv(name.as_ptr()) };
    }
    match job {
        Some(Ok(job)) if rank == 0 => job.lead(digest),
        Some(Ok(job)) => job.serve(digest, flags & HANDLES_SIGNALS != 0),
        Some(Err(Failure::NoLibrary(named))) => {
            match named.as_ref().and_then(|name| name.to_str().ok()) {
                Some(name) => {
                    warn(format_args!("rank {rank} cannot load an MPI library from ASTERIX_MPI={name}"))
                }
                None => {
                    warn(format_args!("rank {rank} cannot load an MPI library; ASTERIX_MPI can name one"))
                }
            }
            // Others may have one, and be waiting.
            if rank != 0 {
                os::exit(1);
            }
        }
        _ if rank != 0 => os::exit(0),
        Some(Err(Failure::Apart)) if size.is_some() => warn(format_args!(
            "running on one rank: the MPI library does not go with this launcher; see `srun --mpi` and ASTERIX_MPI"
        )),
        _ => {}
    }
}

enum Failure {
    /// With the name that the user gave.
    NoLibrary(Option<CString>),
    /// A library that does not understand the launcher makes each process a job of its own.
    Apart,
}

fn join(names: &[&CStr], rank: u64, size: Option<u64>) -> Result<Job, Failure> {
    let named =
        os::with_variable(c"ASTERIX_MPI", |name| CString::new(name).ok().filter(|_| !name.is_empty()));
    let timeout = settings::variable(c"ASTERIX_TIMEOUT", "a positive number", settings::positive);
    let start = |name: &CStr| Mpi::start(name, timeout.unwrap_or(DEFAULT_TIMEOUT));
    let mpi = match &named {
        Some(name) => start(name),
        None => names.iter().copied().find_map(start),
    };
    let mpi = &*Box::leak(Box::new(mpi.ok_or(Failure::NoLibrary(named))?));
    if mpi.size == 1 || mpi.rank as u64 != rank || size.is_some_and(|size| size != mpi.size as u64) {
        mpi.finish();
        return Err(Failure::Apart);
    }
    Ok(Job(mpi, Pulse::start(mpi)))
}

fn hash(words: impl Iterator<Item = u64>) -> u64 {
    words.fold(0, |sum, word| mix(sum ^ word))
}

/// What has to be the same on all ranks for their results to be, and what says which share their processors.
fn greeting(digest: u64) -> [u64; 2] {
    // The C library picks its mathematical functions by these: FMA, SSE4.1, AVX, AVX2 and FMA4.
    let features =
        [__cpuid(1).ecx & 0x1008_1000, __cpuid_count(7, 0).ebx & 0x20, __cpuid(0x8000_0001).ecx & 0x1_0000];
    // SAFETY: it gives a static, terminated string.
    let version = unsafe { CStr::from_ptr(gnu_get_libc_version()) }.to_bytes();
    let layout = (greeting as *const ()).addr().wrapping_sub((&raw const LAYOUT).addr()) as u64;
    let program = [digest, layout]
        .into_iter()
        .chain(features.map(u64::from))
        .chain(version.iter().map(|&byte| byte.into()));
    let (mut buffer, mask) = ([0; 64], affinity::Mask::of_this_thread());
    let machine = os::read_file(c"/proc/sys/kernel/random/boot_id", &mut buffer).unwrap_or_default();
    let processors = mask.iter().flat_map(|mask| mask.members()).map(u64::from);
    [hash(program), hash(machine.iter().map(|&byte| byte.into()).chain(processors))]
}

/// Its distance from the code differs between builds with different flags.
static LAYOUT: core::sync::atomic::AtomicU8 = core::sync::atomic::AtomicU8::new(0);

impl Job {
    fn serve(self, digest: u64, handles_signals: bool) -> ! {
        let (Job(mpi, _), mut left_to_leader) = (self, [0; 16]);
        left_to_leader[0] = if handles_signals { FORWARDED_SIGNALS } else { 0 };
        os::libc::pthread_sigmask(SIG_BLOCK, &left_to_leader, None);
        Batch::new(mpi).send_words(0, greeting(digest).into());
        let share = mpi.receive_words(0);
        settings::share_machine(share[0] as usize, share[1] as usize);
        server::serve(mpi);
        self.leave();
        // The program's destructors are rank 0's to run.
        os::exit(0)
    }

    fn lead(self, digest: u64) {
        let (Job(mpi, _), errno) = (self, os::Errno::of_this_thread());
        let (before, ranks) = (errno.get(), mpi.size.min(MAX_RANKS));
        let others = (1..mpi.size).map(|rank| mpi.receive_words(rank));
        let greetings = Vec::from_iter([greeting(digest).into()].into_iter().chain(others));
        let share = |rank: Rank| {
            [rank, ranks].map(|end| greetings[..end].iter().filter(|it| it[1] == greetings[rank][1]).count())
        };
        (1..mpi.size)
            .for_each(|rank| Batch::new(mpi).send_words(rank, share(rank).map(|count| count as u64).into()));
        if let Some(rank) = greetings.iter().position(|greeting| greeting[0] != greetings[0][0]) {
            warn(format_args!(
                "running on one rank: rank {rank} has another build, C library or instruction set"
            ));
            self.stop();
        } else {
            settings::share_machine(0, share(0)[1]);
            settings::set_ranks(ranks);
            Leader::new(mpi, ranks, measure(mpi, ranks - 1)).install();
            thread::in_forked_child(Leader::forget);
            // SAFETY: the handler takes a job, which is never freed. It runs after the program's, and before MPI's.
            unsafe { on_exit(finish, Box::into_raw(Box::new(self)).cast()) };
        }
        errno.set(before);
    }

    fn stop(self) {
        let mut batch = Batch::new(self.0);
        (1..self.0.size).for_each(|rank| batch.send_words(rank, Command::Stop.words()));
        drop(batch);
        self.leave();
    }

    fn leave(self) {
        self.1.close();
        self.0.finish();
    }
}

/// The last rank is the likeliest to be on another machine.
fn measure(mpi: &Mpi, peer: Rank) -> Network {
    let echo = |kib: u64| {
        let (words, start) = (Command::Echo(kib as usize * 128).words(), cycles());
        Batch::new(mpi).send_words(peer, words);
        mpi.receive(peer, &mut [0]);
        cycles().saturating_sub(start)
    };
    let [round_trip, long] = [0, LONG_ECHO_KIB].map(|kib| (0..ECHOES).map(|_| echo(kib)).min().unwrap_or(0));
    Network { round_trip, per_kib: (long.saturating_sub(round_trip) / LONG_ECHO_KIB).max(LEAST_PER_KIB) }
}

/// An `exit` from a signal's handler may find the ranks at work. The launcher then ends them.
extern "C" fn finish(_: c_int, job: *mut c_void) {
    let Some(leader) = Leader::dismiss() else { return };
    // SAFETY: `lead` passes its job.
    let job = unsafe { *job.cast::<Job>() };
    if os::with_variable(c"ASTERIX_TRAFFIC", |value| (value == b"1").then_some(())).is_some() {
        let Traffic { runs, bytes } = leader.traffic;
        warn(format_args!("{} ranks shared {runs} runs of loops, and sent {bytes} bytes", job.0.size));
    }
    job.stop();
}
