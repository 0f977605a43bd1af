//! What the oracle expects of a distributed build: for `explain --distributed`, `estimate --nodes` and `topology`.

use std::collections::BTreeMap;

use anyhow::Result;
use asterix_ir::{LoopId, Module};
use asterix_machine::Machine;
use asterix_oracle::forecast::{Cluster, ProjectedLoop, Projection};
use asterix_transform::{Distribution, LoopReport, Plan, Verdict};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Build, width};
use crate::driver::Optimization;
use crate::output;
use crate::profiles::{amount, counted, duration, table};

/// A program as `--distributed` builds it.
pub struct Distributed {
    pub plan: Plan,
    pub module: Module,
    flags: Optimization,
}

/// What becomes of a parallel loop across ranks.
#[derive(Serialize)]
pub struct AcrossRanks {
    /// "partitioned" or "one node".
    pub verdict: &'static str,
    /// What it sends, or would, in all its runs. `null` where that is unknown.
    bytes: Option<u64>,
    pub reason: String,
}

pub fn volume(bytes: f64) -> String {
    let amount = amount(bytes);
    format!("{amount}{}B", if amount.contains(' ') { "" } else { " " })
}

impl Distributed {
    pub fn of(module: Module, flags: &Optimization) -> Result<Distributed> {
        let mut flags = flags.clone();
        flags.distributed = true;
        let Build { plan, built, .. } = Build::of(module, &flags, |_, _| {})?;
        Ok(Distributed { plan, module: built, flags })
    }

    pub fn simulate<'a>(&'a self, machine: &'a Machine, args: &[Vec<u8>]) -> Result<Cluster<'a>> {
        Ok(Cluster::simulate(
            &self.module,
            self.plan.divisions(),
            machine,
            width(&self.flags, machine)?,
            args,
        ))
    }

    /// For each loop that threads share.
    pub fn verdicts(&self, loops: &[LoopReport], projection: &Projection) -> BTreeMap<LoopId, AcrossRanks> {
        let none = Distribution::default();
        let Distribution { obstacle, offered, refused, .. } = self.plan.distribution().unwrap_or(&none);
        let verdict = |&LoopReport { id, ref restructured, .. }: &LoopReport| {
            let numbers =
                (0..).zip(offered).filter(|(_, source)| **source == Some(id)).map(|(number, _)| number);
            let mut sum = ProjectedLoop::default();
            numbers.clone().filter_map(|number| projection.loops.get(&number)).for_each(|own| sum.add(own));
            let why =
                obstacle.as_ref().or(refused.iter().find(|(source, _)| *source == id).map(|(_, why)| why));
            let (verdict, reason) = match why {
                _ if sum.runs > 0.0 => return priced(&sum, projection.nodes),
                Some(why) => ("one node", why.clone()),
                None if numbers.count() > 0 => {
                    ("partitioned", "where that saves more than it sends; no such run was simulated".into())
                }
                None if !restructured.is_empty() => (
                    "one node",
                    "only threads can share its tiles; loops within it have their own verdicts".into(),
                ),
                None => ("one node", "only threads can share it in this form".into()),
            };
            AcrossRanks { verdict, bytes: None, reason }
        };
        loops
            .iter()
            .filter(|report| report.verdict != Verdict::Serial)
            .map(|report| (report.id, verdict(report)))
            .collect()
    }

    /// As text, and as JSON.
    pub fn scaling(&self, machine: &Machine, args: &[Vec<u8>], nodes: u32) -> Result<(String, Value)> {
        let (cluster, loops) = (self.simulate(machine, args)?, self.plan.loops(&self.module));
        let counts = (0..u32::BITS).map(|power| 1 << power).take_while(|&count| count < nodes).chain([nodes]);
        let curve = Vec::from_iter(counts.map(|count| cluster.project(count)));
        let speedup = |point: &Projection| curve[0].seconds / point.seconds;
        let rows = curve.iter().map(|point| {
            vec![
                point.nodes.to_string(),
                format!("{:.2}", speedup(point)),
                duration(point.seconds),
                volume(point.bytes),
            ]
        });
        let mut text = format!(
            "A projection, not a measurement.\n\n{}\n",
            table(&["Nodes", "Speedup", "Time", "Sent"], 4, rows)
        );
        let verdicts = self.verdicts(&loops, &curve[curve.len() - 1]);
        let listed =
            Vec::from_iter(loops.iter().filter_map(|report| Some((report.span, verdicts.get(&report.id)?))));
        for (span, AcrossRanks { verdict, reason, .. }) in &listed {
            text += &format!("{}: {verdict}: {reason}\n", self.module.locate(*span));
        }
        let point = |point: &Projection| {
            let speedup = output::to_hundredths(speedup(point));
            json!({ "nodes": point.nodes, "speedup": speedup, "seconds": point.seconds, "bytes": point.bytes as u64 })
        };
        let json = json!({
            "projection": Vec::from_iter(curve.iter().map(point)),
            "loops": Vec::from_iter(listed.iter().map(|(span, own)| output::at(&self.module, *span, json!(own)))),
            "assumptions": premise(machine),
        });
        Ok((format!("{text}\nAssumed: {}.\n", premise(machine)), json))
    }
}

/// What every volume and time rests on.
pub fn premise(machine: &Machine) -> String {
    format!(
        "one rank on each machine `{}` of {}; a round trip of {} and {} GB/s between any two; no time to start MPI",
        machine.name,
        counted(machine.cores, "core"),
        duration(machine.network.round_trip_ns / 1e9),
        machine.network.gb_per_s,
    )
}

fn priced(own: &ProjectedLoop, nodes: u32) -> AcrossRanks {
    let (verdict, sends) = if own.is_shared { ("partitioned", "sends") } else { ("one node", "would send") };
    let spares = own.is_shared && own.sending > own.saved;
    let reason = format!(
        "on {} it {sends} {} in {}, which takes {} and saves {}{}",
        counted(nodes, "node"),
        volume(own.bytes),
        counted(own.runs.round().max(1.0) as u64, "run"),
        duration(own.sending),
        duration(own.saved),
        if spares { ", but spares other loops the moving of its data" } else { "" },
    );
    AcrossRanks { verdict, bytes: Some(own.bytes as u64), reason }
}
