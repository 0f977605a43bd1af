//! Each program under `testsuite/programs` through each back end, and samples of the generated programs.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use asterix_testsuite::compare::{
    self, CC_DEFAULT, CC_OPEN_MPI, CC_SHUFFLED, DEFAULT, DISTRIBUTED, MAPPED, Mode, OPENMP_CLANG, OPENMP_GCC,
    SERIAL, SHUFFLED, Verify,
};
use asterix_testsuite::launcher::Launcher;
use asterix_testsuite::nests::{self, Family, Parallelism};
use asterix_testsuite::programs::{self, Size};
use asterix_testsuite::{abi, csmith};
use libtest_mimic::{Arguments, Trial};

const CLANG_PREFIX: &str = "openmp-clang/";
/// What the name of a test starts with, and how it builds its program.
const WAYS: [(&str, &[Mode]); 4] = [
    ("", &[SERIAL, DEFAULT, SHUFFLED]),
    ("cc/", &[CC_DEFAULT, CC_SHUFFLED]),
    ("openmp-gcc/", &[OPENMP_GCC]),
    (CLANG_PREFIX, &[OPENMP_CLANG]),
];
/// The same, with the folders whose programs are tried so, and the MPI that it takes.
type Placed = (&'static str, &'static [Mode], &'static [&'static str], Option<Launcher>);
const PLACED: [Placed; 3] = [
    ("mapped/", &[MAPPED], &["hazards", "workloads"], None),
    ("ranks/", &[DISTRIBUTED], &["hazards", "loops", "nests", "ranks", "workloads"], Some(Launcher::Mpich)),
    ("open-mpi/", &[CC_OPEN_MPI], &["ranks", "workloads"], Some(Launcher::OpenMpi)),
];
const NEST_BATCHES: u64 = 2;
const NESTS_PER_BATCH: u64 = 20;
const CHANGED_PER_BATCH: u64 = 12;
/// The families whose programs go parallel only in another form than that of the source.
const CHANGED: [(&str, Family); 5] = [
    ("affine", Family::Affine),
    ("scratch", Family::Scratch),
    ("tasks", Family::Tasks),
    ("streams", Family::Streams),
    ("enabled", Family::Enabled),
];
const ABI_SEEDS: u64 = 4;
const CSMITH_SEEDS: u64 = 30;

fn main() -> Result<()> {
    let asterix = Path::new(env!("CARGO_BIN_EXE_asterix"));
    let is_ci = std::env::var_os("CI").is_some();
    let skip_clang = !is_ci && !compare::has_clang();
    let programs = programs::find(&[programs::root()], Size::Tiny)?.into_iter().flat_map(|program| {
        WAYS.map(|(prefix, modes)| {
            let program = program.clone();
            trial(format!("{prefix}{}", program.name), move || compare::check(asterix, &program, modes))
                .with_ignored_flag(skip_clang && prefix == CLANG_PREFIX)
        })
    });
    let mut placed = Vec::new();
    for (prefix, modes, folders, launcher) in PLACED {
        let skip = !is_ci && launcher.is_some_and(|launcher| !launcher.is_installed());
        let folders = Vec::from_iter(folders.iter().map(|folder| programs::root().join(folder)));
        placed.extend(programs::find(&folders, Size::Tiny)?.into_iter().map(|program| {
            trial(format!("{prefix}{}", program.name), move || compare::check(asterix, &program, modes))
                .with_ignored_flag(skip)
        }));
    }
    let skip_mpich = !is_ci && !Launcher::Mpich.is_installed();
    placed.extend((0..NESTS_PER_BATCH).map(|seed| {
        let check = move || nests::check_in(asterix, Family::Parallel, seed, &[DISTRIBUTED]).map(drop);
        trial(format!("ranks/generated/{seed}"), check).with_ignored_flag(skip_mpich)
    }));
    let folders = ["hazards", "language", "loops"].map(|folder| programs::root().join(folder));
    let profiled = programs::find(&folders, Size::Tiny)?.into_iter().map(|program| {
        // Where a hazard hides its cases behind `argc`, this is another input.
        let training = Vec::from_iter(program.name.starts_with("hazards").then(|| "3".to_owned()));
        trial(format!("profiled/{}", program.name), move || {
            compare::check_profiled(asterix, &program, &training)
        })
    });
    let nests =
        (0..NEST_BATCHES).map(|batch| trial(format!("nests/{batch}"), move || check_nests(asterix, batch)));
    let changed = CHANGED.into_iter().flat_map(|(name, family)| {
        (0..NEST_BATCHES)
            .map(move |batch| trial(format!("{name}/{batch}"), move || check_changed(asterix, family, batch)))
    });
    let abi = (0..ABI_SEEDS)
        .map(|seed| trial(format!("abi/{seed}"), move || abi::check(asterix, seed, Verify::Yes)));
    let skip_csmith = !is_ci && !csmith::is_installed();
    let csmith = (0..CSMITH_SEEDS).map(|seed| {
        trial(format!("csmith/{seed}"), move || csmith::check(asterix, seed, Verify::Yes))
            .with_ignored_flag(skip_csmith)
    });
    libtest_mimic::run(
        &Arguments::from_args(),
        programs.chain(placed).chain(profiled).chain(nests).chain(changed).chain(abi).chain(csmith).collect(),
    )
    .exit()
}

fn trial(name: String, check: impl FnOnce() -> Result<()> + Send + 'static) -> Trial {
    Trial::test(name, || check().map_err(|error| format!("{error:#}").into()))
}

/// Agreement would say little if the nests all stayed serial.
fn check_nests(asterix: &Path, batch: u64) -> Result<()> {
    let mut parallel = 0;
    for seed in batch * NESTS_PER_BATCH..(batch + 1) * NESTS_PER_BATCH {
        let found = nests::check(asterix, Family::Parallel, seed).with_context(|| format!("seed {seed}"))?;
        parallel += u64::from(found.parallelism != Parallelism::None);
    }
    ensure!(3 * parallel >= NESTS_PER_BATCH, "only {parallel} of {NESTS_PER_BATCH} nests are parallel");
    Ok(())
}

fn check_changed(asterix: &Path, family: Family, batch: u64) -> Result<()> {
    let mut restructured = 0;
    for seed in batch * CHANGED_PER_BATCH..(batch + 1) * CHANGED_PER_BATCH {
        let found = nests::check(asterix, family, seed).with_context(|| format!("seed {seed}"))?;
        restructured += u64::from(!found.restructurings.is_empty());
    }
    ensure!(
        3 * restructured >= CHANGED_PER_BATCH,
        "only {restructured} of {CHANGED_PER_BATCH} nests are restructured"
    );
    Ok(())
}
