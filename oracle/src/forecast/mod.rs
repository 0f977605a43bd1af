//! What a build will gain, and what holds it back (3PO, in the papers).
//!
//! [`crate::kinetics`] gives the cost of each loop and call on one core. `counts` corrects that by a profile, `model`
//! puts it on several cores, and `places` names the parts that matter. `cluster` puts a distributed build on several
//! machines, with the `traffic` between them.

mod cluster;
mod counts;
mod division;
mod model;
mod places;
mod traffic;

use std::collections::{BTreeMap, BTreeSet};

use asterix_ir::{LoopId, Module};
use asterix_machine::Machine;

pub use self::cluster::{Cluster, ProjectedLoop, Projection};
pub use self::counts::{Counts, LoopCount};
pub use self::division::Division;
use self::model::{Model, Scenario};
pub use self::places::{Blocker, Figures, Place, Region};
pub use crate::kinetics::{Assumption, Guess};
use crate::kinetics::{BUDGET, Setup, simulate};
use crate::vector::Width;

/// The range takes serial code to be this many times dearer or cheaper, and more so as far as its cost is a guess.
const DOUBT: [f64; 2] = [2.0, 6.0];
/// At the low end, threads are this much slower too.
const BAD_LUCK: f64 = 1.12;
/// The curve goes at least this far.
const CURVE_CORES: u32 = 16;

/// A program at the stages of its build, none of them outlined yet.
pub struct Subject<'a> {
    /// Before its loops are transformed.
    pub plain: &'a Module,
    pub parallel: &'a Module,
    /// The `--serial` build, if it is more than the parallel one without threads.
    pub serial: Option<&'a Module>,
    pub width: Width,
    pub divisions: &'a BTreeMap<LoopId, Division>,
    /// The loops that threads share, and those whose iterations are independent.
    pub shared: BTreeSet<LoopId>,
    pub independent: BTreeSet<LoopId>,
    pub args: &'a [Vec<u8>],
    pub counts: Option<Counts>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Forecast {
    /// IPO: work over critical path.
    pub parallelism: f64,
    /// ESP, on the machine's cores.
    pub speedup: f64,
    pub range: [f64; 2],
    /// ISP and EST.
    pub serial_potential: f64,
    pub serial_gain: f64,
    /// Of the `--serial` build.
    pub seconds: f64,
    pub curve: Vec<(u32, f64)>,
    pub whole: Figures,
    /// Parts of the run that do not overlap, and every loop that ran. The largest are first.
    pub regions: Vec<Region>,
    pub loops: Vec<Region>,
    pub blockers: Vec<Blocker>,
    pub assumptions: Vec<Assumption>,
}

pub fn forecast(subject: &Subject, machine: &Machine) -> Forecast {
    let [watched, checked] = Division::spans(subject.divisions);
    let run = |module, budget| {
        let (width, args) = (subject.width, subject.args);
        simulate(module, &Setup { machine, width, args, budget, watched: &watched, checked: &checked })
    };
    let (mut parallel, (mut plain, mut serial)) = rayon::join(
        || run(subject.parallel, BUDGET),
        || {
            rayon::join(
                || run(subject.plain, BUDGET / 3),
                || subject.serial.map(|module| run(module, BUDGET / 2)),
            )
        },
    );
    if let Some(counts) = &subject.counts {
        counts.correct(&mut plain, [&mut parallel].into_iter().chain(&mut serial), &subject.shared, machine);
    }
    Counts::align(&mut plain.nodes, &serial.as_ref().unwrap_or(&parallel).nodes);
    let model = |nodes| Model::new(nodes, subject.divisions, machine);
    let (plain, serial, mut built) =
        (model(plain.nodes), serial.map(|run| model(run.nodes)), model(parallel.nodes));
    let (simulated, is_open) = (built.cycles(), built.doubt_open_ends());
    let added = built.cycles() - simulated;
    let alone = serial.as_ref().map_or(simulated, Model::cycles) + added;
    let speedup_on =
        |cores| if cores == 1 { alone / built.cycles() } else { alone / built.time(Scenario::on(cores)) };
    let (speedup, serial_gain) = (speedup_on(machine.cores), (plain.cycles() + added) / alone);
    let [low, high] = range(&built, machine.cores).map(|ratio| ratio * speedup);
    let doublings =
        (0..).map(|power| 1 << power).take_while(|&cores| cores <= machine.cores.max(CURVE_CORES));
    let curve: BTreeSet<u32> = doublings.chain([machine.cores]).collect();
    Forecast {
        parallelism: built.cycles() / built.critical_path(&subject.independent),
        speedup,
        range: [speedup.min(1.0).max(if is_open { 0.0 } else { low }), high],
        serial_potential: (plain.cycles() / plain.unhindered(&subject.independent)).max(serial_gain),
        serial_gain,
        seconds: machine.seconds(alone),
        curve: curve.into_iter().map(|cores| (cores, speedup_on(cores))).collect(),
        whole: built.whole(),
        regions: built.regions(),
        loops: built.loops(),
        blockers: built.blockers(&subject.shared),
        assumptions: parallel.assumptions.into_iter().collect(),
    }
}

/// The ends of the range, over the expected speedup.
fn range(model: &Model, cores: u32) -> [f64; 2] {
    let (all, time, serial) = (model.cycles(), model.time(Scenario::on(cores)), model.unshared(cores));
    let doubt = DOUBT[0] + (DOUBT[1] - DOUBT[0]) * model.guessed_share();
    let ratio = |scale: f64, luck: f64| {
        (scale * serial + all - serial) / (scale * serial + luck * (time - serial).max(0.0)) / (all / time)
    };
    [ratio(doubt, BAD_LUCK).min(1.0), ratio(1.0 / doubt, model.machine.threads.efficiency).max(1.0)]
}
