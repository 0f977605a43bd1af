//! The schedules of `simulate`, as text and JSON. `chart` draws them.

mod chart;

use std::collections::BTreeMap;

use asterix_machine::Machine;
use asterix_oracle::tasks::{Booking, Job, Schedule, units};
use serde_json::{Value, json};

use crate::output::to_hundredths;
use crate::profiles::{counted, duration, percent, table};

const COLUMNS: usize = 64;
/// The text shows so many units of each kind.
const SHOWN_UNITS: usize = 8;

pub struct Comparison<'a> {
    pub machine: &'a Machine,
    /// The jobs are of these in turn.
    pub kinds: Vec<String>,
    pub jobs: &'a [Job<'a>],
    /// The first is the baseline.
    pub schedules: Vec<Schedule>,
}

/// A unit's kind, and its number among those.
type Unit<'a> = (&'a str, usize);

impl Comparison<'_> {
    fn units(&self) -> Vec<Unit<'_>> {
        let mut counts = BTreeMap::<&str, usize>::new();
        let kinds = units(self.machine).into_iter().map(|unit| unit.map_or("core", |unit| &unit.kernel));
        kinds.map(|kind| (kind, *counts.entry(kind).and_modify(|number| *number += 1).or_default())).collect()
    }

    fn speedup(&self, schedule: &Schedule) -> f64 {
        self.schedules[0].makespan_ns.max(1) as f64 / schedule.makespan_ns.max(1) as f64
    }

    fn longest_ns(&self) -> f64 {
        self.schedules.iter().map(|schedule| schedule.makespan_ns).fold(1, u64::max) as f64
    }

    /// For each unit and each of so many equal times, the kind of job that has most of it, if the unit mostly works.
    fn cells(&self, schedule: &Schedule, columns: usize) -> Vec<Vec<Option<usize>>> {
        let (step, mut busy) = (self.longest_ns() / columns as f64, BTreeMap::<_, f64>::new());
        for &Booking { job, unit, start_ns, end_ns, .. } in &schedule.bookings {
            let [start, end] = [start_ns, end_ns].map(|time| time as f64 / step);
            for column in start as usize..(end.ceil() as usize).min(columns) {
                *busy.entry((unit, column, job % self.kinds.len())).or_default() +=
                    end.min(column as f64 + 1.0) - start.max(column as f64);
            }
        }
        let cell = |unit, column| {
            let shares = busy.range((unit, column, 0)..(unit, column + 1, 0));
            let works = shares.clone().map(|(_, share)| share).sum::<f64>() >= 0.5;
            shares.max_by(|a, b| a.1.total_cmp(b.1)).filter(|_| works).map(|(key, _)| key.2)
        };
        (0..schedule.utilization.len())
            .map(|unit| (0..columns).map(|column| cell(unit, column)).collect())
            .collect()
    }

    pub fn text(&self) -> String {
        let (units, letter) = (self.units(), |kind: usize| char::from(b'A' + (kind % 26) as u8));
        let tasks = self.jobs.iter().map(|job| job.tasks.len() as u64).sum::<u64>();
        let jobs = counted(self.jobs.len() as u64, "job");
        let mut text =
            format!("{jobs} with {} on the machine `{}`\n", counted(tasks, "task"), self.machine.name);
        text.extend(
            self.kinds.iter().enumerate().map(|(kind, name)| format!("  {}: {name}\n", letter(kind))),
        );
        let rows = self.schedules.iter().map(|schedule| {
            let times =
                [schedule.makespan_ns as f64, schedule.mean_latency_ns].map(|time| duration(time / 1e9));
            [&[schedule.policy.name().to_owned()], &times[..], &[format!("{:.2}", self.speedup(schedule))]]
                .concat()
        });
        let over = format!("Over {}", self.schedules[0].policy.name());
        text += &format!("\n{}", table(&["Scheduler", "Makespan", "Mean latency", &over], 4, rows));
        for schedule in &self.schedules {
            let all = units.iter().zip(&schedule.utilization).zip(self.cells(schedule, COLUMNS));
            let rows =
                all.filter(|((unit, _), _)| unit.1 < SHOWN_UNITS).map(|(((kind, number), &share), cells)| {
                    let bar = cells.into_iter().map(|cell| cell.map_or('.', letter)).collect();
                    vec![format!("{kind} {number}"), percent(share), bar]
                });
            let axis = format!("0{:>width$}", duration(self.longest_ns() / 1e9), width = COLUMNS - 1);
            text += &format!("\n{}", table(&[schedule.policy.name(), "Busy", &axis], 2, rows));
        }
        if units.iter().any(|unit| unit.1 == SHOWN_UNITS) {
            text +=
                &format!("\nOnly {SHOWN_UNITS} units of each kind are shown; --json and --chart have all.\n");
        }
        text
    }

    pub fn json(&self) -> Value {
        let jobs = self.jobs.iter().zip(self.kinds.iter().cycle());
        let schedules = self.schedules.iter().map(|schedule| {
            let booking = |it: &Booking| json!({ "job": it.job, "task": it.task, "unit": it.unit, "start_ns": it.start_ns, "end_ns": it.end_ns });
            json!({
                "scheduler": schedule.policy.name(),
                "makespan_ns": schedule.makespan_ns,
                "mean_latency_ns": schedule.mean_latency_ns.round(),
                "speedup": to_hundredths(self.speedup(schedule)),
                "utilization": schedule.utilization,
                "tasks": schedule.bookings.iter().map(booking).collect::<Value>(),
            })
        });
        json!({
            "machine": self.machine.name,
            "units": self.units().into_iter().map(|(kind, number)| format!("{kind} {number}")).collect::<Value>(),
            "jobs": jobs.map(|(job, kind)| json!({ "profile": kind, "arrival_ns": job.arrival_ns })).collect::<Value>(),
            "schedules": schedules.collect::<Value>(),
        })
    }
}
