//! Gathers what `asterix report` shows. `stages` keeps the ASIF, `graphs` makes the two graphs, and `run` measures.

mod graphs;
pub mod run;
mod stages;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use asterix_aide::{Line, Packed, Page, Place, Prune, SourceFile, Timing, Trace};
use asterix_ir::{LoopId, Module, Span};
use asterix_machine::Machine;

use self::stages::Stages;
use crate::driver::Optimization;
use crate::forecasts::{Estimate, Outlook};
use crate::profiles::Guide;

/// The page may spend this on ASIF, or so many times the size of the source if that is more.
const ASIF_BYTES: usize = 1_400_000;
const ASIF_PER_SOURCE_BYTE: usize = 4;

/// The extensions of the files that it shows.
const SOURCES: [&str; 8] = ["c", "h", "i", "inc", "inl", "def", "y", "l"];

/// What runs of the program have shown.
#[derive(Default)]
pub struct Evidence {
    pub guide: Option<Guide>,
    pub trace: Option<Trace>,
    pub timing: Option<Timing>,
}

pub fn page(
    title: String,
    module: &Module,
    flags: &Optimization,
    options: &asterix_caliper::Options,
    machine: Machine,
    Evidence { guide, trace, timing }: Evidence,
) -> Result<Page> {
    let mut stages = Stages::new(module);
    let (caliper, outlook) = rayon::join(
        || asterix_caliper::estimate(module, options),
        || {
            Outlook::of(module, flags, guide.as_ref(), &options.args, machine, |pass, module| {
                stages.observe(pass, module)
            })
        },
    );
    let outlook = outlook?;
    let (places, (files, source_bytes)) = (places(module, &outlook, guide.as_ref()), files(module));
    let (profile, prunes) = (guide.as_ref().map(Guide::profile), prunes(&stages)?);
    let (passes, functions) =
        stages.finish(&outlook.loops, &places, ASIF_BYTES.max(ASIF_PER_SOURCE_BYTE * source_bytes));
    Ok(Page {
        title,
        estimate: Estimate { module, caliper: &caliper, outlook: &outlook, cores: None }.json(),
        files,
        origins: module.files.values().map(|path| path.to_string()).collect(),
        passes,
        functions,
        prunes,
        classes: graphs::classes(module, &caliper, &places),
        tasks: profile.and_then(|profile| graphs::tasks(&profile.tasks())),
        phases: profile.map(|profile| serde_json::to_value(profile.phases())).transpose()?,
        places,
        trace,
        timing,
    })
}

fn line(module: &Module, span: Span) -> Line {
    Line {
        file: module
            .files
            .get(span.file)
            .filter(|_| span.is_known())
            .map_or(String::new(), |path| path.to_string()),
        line: span.line,
    }
}

/// Those that define a function, without the system's headers; and their bytes.
fn files(module: &Module) -> (Vec<SourceFile>, usize) {
    let defining: BTreeSet<_> =
        module.functions.values().filter(|func| func.span.is_known()).map(|func| func.span.file).collect();
    let is_system = |path: &str| path.starts_with("/usr/include/") || path.starts_with("/usr/lib/");
    let paths =
        defining.into_iter().filter_map(|file| module.files.get(file)).filter(|path| !is_system(path));
    let mut bytes = 0;
    let files = paths.map(|path| {
        // `#line` may name anything, and the page is passed on.
        let is_source =
            Path::new(&**path).extension().is_some_and(|found| SOURCES.iter().any(|known| found == *known));
        let text = (is_source && Path::new(&**path).is_file()).then(|| fs::read(&**path).ok()).flatten();
        bytes += text.as_ref().map_or(0, Vec::len);
        SourceFile { path: path.to_string(), text: text.map(|text| Packed::of(&text)) }
    });
    (files.collect(), bytes)
}

/// The loops in the order of their reports, and then the tasks.
fn places(module: &Module, outlook: &Outlook, guide: Option<&Guide>) -> Vec<Place> {
    let (last_lines, forecast) = (last_lines(module), &outlook.forecast);
    let shares: BTreeMap<_, _> =
        forecast.loops.iter().filter_map(|region| Some((region.place.source?, region.share))).collect();
    let loops = outlook.loops.iter().map(|report| {
        let (at, finding) = (line(module, report.span), guide.and_then(|guide| guide.finding(report)));
        Place {
            last_line: last_lines.get(&report.id).copied().unwrap_or(at.line),
            function: report.function.clone(),
            is_loop: true,
            verdict: report.verdict.name(),
            reason: report.reason.clone(),
            suggestion: report.suggestion.clone(),
            lanes: report.lanes,
            share: shares
                .get(&report.id)
                .copied()
                .or(finding.as_ref().map(|finding| finding.share()))
                .unwrap_or(0.0),
            ends: report.obstacles.iter().map(|&span| line(module, span)).collect(),
            observed: finding.map_or(Vec::new(), |finding| finding.lines(&at.file)),
            at,
        }
    });
    let tasks = outlook.tasks.iter().map(|task| Place {
        at: line(module, task.span),
        last_line: task.span.line,
        function: task.function.clone(),
        is_loop: false,
        verdict: task.verdict.name(),
        reason: task.reason.clone(),
        suggestion: None,
        lanes: None,
        share: forecast
            .regions
            .iter()
            .filter(|region| region.place.span == task.span)
            .map(|region| region.share)
            .sum::<f64>()
            + 0.0,
        ends: Vec::new(),
        observed: Vec::new(),
    });
    loops.chain(tasks).collect()
}

/// For each loop, the last line with code of it.
fn last_lines(module: &Module) -> BTreeMap<LoopId, u32> {
    let mut lasts = BTreeMap::new();
    for func in module.functions.values() {
        for inst in func.insts_in(func.body) {
            let Some(source) = func[inst].op.loop_tag().and_then(|tag| tag.source) else { continue };
            let (start, within) = (module.loops[source].span, func.insts_in(func[inst].regions[0]));
            let spans =
                within.into_iter().map(|inner| func[inner].span).filter(|span| span.file == start.file);
            lasts.insert(source, spans.fold(start.line, |last, span| last.max(span.line)));
        }
    }
    lasts
}

fn prunes(stages: &Stages) -> Result<Vec<Prune>> {
    let module = &stages.outlined;
    let proxies = BTreeMap::from_iter(
        stages.proxies().map(|id| (&*module.symbols[id].name, module.functions[&id].span)),
    );
    if proxies.is_empty() {
        return Ok(Vec::new());
    }
    let object = asterix_codegen::emit_object(module, &asterix_codegen::Options::default())
        .context("cannot make machine code")?;
    let listings = asterix_codegen::disassemble(&object, |name| proxies.contains_key(name));
    let prune = |(name, code): (String, String)| Prune {
        at: line(module, proxies[&*name]),
        code: Packed::of(code.as_bytes()),
        name,
    };
    let mut prunes: Vec<Prune> = listings.into_iter().map(prune).collect();
    prunes.sort_by(|a, b| a.at.cmp(&b.at));
    Ok(prunes)
}
