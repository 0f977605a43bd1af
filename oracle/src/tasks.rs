//! Task graphs that arrive on a machine of cores and accelerators. A task is assigned when it becomes ready, and waits
//! in the queue of its unit.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use asterix_machine::schedule::{Offer, Policy, Scheduler};
use asterix_machine::{Accelerator, Machine};

/// The share of a core's width that ordinary code uses.
const USED_WIDTH: f64 = 0.5;

#[derive(Clone, Debug)]
pub struct Task {
    /// In operations.
    pub work: f64,
    /// What it reads and writes.
    pub bytes: f64,
    pub kernel: Option<String>,
    /// Earlier tasks of its graph.
    pub inputs: Vec<usize>,
}

/// One instance of a graph.
#[derive(Clone, Copy, Debug)]
pub struct Job<'a> {
    pub tasks: &'a [Task],
    pub arrival_ns: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Booking {
    pub job: usize,
    pub task: usize,
    pub unit: usize,
    pub start_ns: u64,
    pub end_ns: u64,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Schedule {
    pub policy: Policy,
    pub makespan_ns: u64,
    /// From a job's arrival to the end of its last task.
    pub mean_latency_ns: f64,
    /// For each unit, the share of the makespan in which it works.
    pub utilization: Vec<f64>,
    pub bookings: Vec<Booking>,
}

pub(crate) fn cycles_of_operations(operations: f64, machine: &Machine) -> f64 {
    operations / (USED_WIDTH * machine.costs.issue_width)
}

/// The cores, which are `None`, and then the accelerators.
pub fn units(machine: &Machine) -> Vec<Option<&Accelerator>> {
    let accelerators = machine.accelerators.iter().flat_map(|kind| (0..kind.count).map(move |_| Some(kind)));
    (0..machine.cores).map(|_| None).chain(accelerators).collect()
}

fn duration_ns(task: &Task, unit: Option<&Accelerator>, machine: &Machine) -> Option<u64> {
    let on_core = cycles_of_operations(task.work, machine) / machine.gigahertz;
    let time = match unit {
        None => on_core,
        Some(unit) if task.kernel.as_ref() == Some(&unit.kernel) => {
            unit.setup_ns + task.bytes / unit.gb_per_s + on_core / unit.speedup
        }
        Some(_) => return None,
    };
    Some((time + machine.threads.fork_ns).ceil() as u64)
}

pub fn schedule(jobs: &[Job], machine: &Machine, policy: Policy) -> Schedule {
    let (units, mut scheduler) = (units(machine), Scheduler::new(policy));
    let mut waits: Vec<Vec<Wait>> = jobs.iter().map(Wait::of).collect();
    let sources = jobs.iter().enumerate().flat_map(|(at, job)| {
        (0..job.tasks.len())
            .filter(|&task| job.tasks[task].inputs.is_empty())
            .map(move |task| Reverse((job.arrival_ns, at, task)))
    });
    let mut ready: BinaryHeap<_> = sources.collect();
    let (mut free, mut busy, mut bookings) = (vec![0; units.len()], vec![0.0; units.len()], Vec::new());
    let mut ends: Vec<u64> = jobs.iter().map(|job| job.arrival_ns).collect();
    while let Some(Reverse((now, job, task))) = ready.pop() {
        let offer = |unit: usize| {
            Some(Offer {
                start: now.max(free[unit]),
                duration: duration_ns(&jobs[job].tasks[task], units[unit], machine)?,
            })
        };
        let Some((unit, Offer { start, duration })) = scheduler.assign(units.len(), offer) else { continue };
        let end = start.saturating_add(duration);
        (free[unit], ends[job]) = (end, ends[job].max(end));
        busy[unit] += duration as f64;
        bookings.push(Booking { job, task, unit, start_ns: start, end_ns: end });
        for user in std::mem::take(&mut waits[job][task].users) {
            let wait = &mut waits[job][user];
            (wait.inputs, wait.until) = (wait.inputs - 1, wait.until.max(end));
            ready.extend((wait.inputs == 0).then_some(Reverse((wait.until, job, user))));
        }
    }
    let makespan_ns = free.into_iter().max().unwrap_or(0);
    let latencies = jobs.iter().zip(ends).map(|(job, end)| (end - job.arrival_ns) as f64);
    Schedule {
        policy,
        makespan_ns,
        mean_latency_ns: latencies.sum::<f64>() / jobs.len().max(1) as f64,
        utilization: busy.into_iter().map(|busy| busy / makespan_ns.max(1) as f64).collect(),
        bookings,
    }
}

/// What a task still waits for, and who waits for it.
struct Wait {
    inputs: usize,
    until: u64,
    users: Vec<usize>,
}

impl Wait {
    fn of(job: &Job) -> Vec<Wait> {
        let wait = |task: &Task| Wait { inputs: task.inputs.len(), until: 0, users: Vec::new() };
        let mut waits: Vec<Wait> = job.tasks.iter().map(wait).collect();
        for (at, task) in job.tasks.iter().enumerate() {
            task.inputs.iter().for_each(|&input| waits[input].users.push(at));
        }
        waits
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A core does an operation in a nanosecond, and the accelerator two.
    fn machine() -> Machine {
        let text = "version = 1\ncores = 2\ngigahertz = 1\ncosts.issue_width = 2\nthreads.fork_ns = 1\n\
                    accelerators = [{ kernel = 'fft', count = 1, speedup = 2, setup_ns = 0, gb_per_s = 1 }]";
        Machine::parse(text).unwrap()
    }

    fn task(kernel: Option<&str>, inputs: &[usize]) -> Task {
        Task { work: 98.0, bytes: 0.0, kernel: kernel.map(str::to_owned), inputs: inputs.to_vec() }
    }

    #[test]
    fn the_fastest_unit_is_not_the_earliest() {
        let tasks = vec![task(Some("fft"), &[]); 12];
        let makespan =
            |policy| schedule(&[Job { tasks: &tasks, arrival_ns: 0 }], &machine(), policy).makespan_ns;
        assert_eq!(Policy::ALL.map(makespan), [12 * 50, 4 * 99, 6 * 50]);
    }

    #[test]
    fn tasks_wait_for_their_arrival_their_inputs_and_their_unit() {
        let tasks = [task(None, &[]), task(Some("fft"), &[0]), task(Some("gemm"), &[0]), task(None, &[1, 2])];
        let jobs = [0, 10, 1000].map(|arrival_ns| Job { tasks: &tasks, arrival_ns });
        for policy in Policy::ALL {
            let bookings = schedule(&jobs, &machine(), policy).bookings;
            assert_eq!(bookings.len(), 12);
            for one in &bookings {
                assert!(one.start_ns >= jobs[one.job].arrival_ns && (one.unit < 2 || one.task == 1));
                for other in bookings.iter().filter(|&other| other != one) {
                    let feeds = other.job == one.job && tasks[one.task].inputs.contains(&other.task);
                    let goes_before = other.unit == one.unit && other.start_ns <= one.start_ns;
                    assert!(
                        other.end_ns <= one.start_ns || !(feeds || goes_before),
                        "{policy:?}: {other:?}, {one:?}"
                    );
                }
            }
        }
    }
}
