//! What each stage runs, and what the stages pass on.

use std::collections::BTreeSet;

use asterix_analysis::streams::{Block, Keeping, Part, Pipeline, Stage};
use asterix_ir::{Function, Value};

const MAX_PASSED: usize = 48;

pub(super) struct Layout {
    /// By stage.
    pub stages: Vec<Share>,
    /// What is left of an iteration in which the source takes an exit.
    pub rest: Share,
    /// The values that have a ring.
    pub passed: Vec<Value>,
    /// For each block.
    pub homes: Vec<Home>,
    /// Each iteration notes its last change of `errno`, and the last stage keeps the latest.
    pub tracks_errno: bool,
}

pub(super) struct Share {
    /// Its own units, and the floating ones that they need.
    pub units: BTreeSet<usize>,
    /// The positions of the carried values among them.
    pub carried: Vec<usize>,
    /// What it reads from rings.
    pub imports: BTreeSet<Value>,
}

/// Where the stages find a block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Home {
    /// Where the loop itself does.
    Original,
    /// In the slot of the iteration.
    Slot,
    /// In the first slot of the window, which stays in the cache of the one stage that uses it.
    Window,
    /// In place up to this stage, and in the slot after it.
    CopiedAfter(Stage),
}

impl Layout {
    pub fn of(func: &Function, pipeline: &Pipeline, errno_is_read: bool) -> Option<Layout> {
        let body = &pipeline.body;
        let of_stage =
            |stage| (0..body.units.len()).filter(move |&unit| pipeline.stages[unit] == Some(Stage(stage)));
        let stages = Vec::from_iter(
            (0..=pipeline.last().0).map(|stage| Share::of(pipeline, of_stage(stage).collect(), &[])),
        );
        let unfinished = (0..body.exits.last().map_or(0, |exit| exit.unit))
            .filter(|&unit| pipeline.stages[unit].is_some_and(|stage| stage != Stage::SOURCE));
        let mut wanted = Vec::from_iter(
            body.exits.iter().flat_map(|exit| exit.captures.iter().chain(&exit.conditions).copied()),
        );
        let mut rest = Share::of(pipeline, unfinished.collect(), &wanted);
        rest.imports.retain(|value| !body.carried.contains(value));
        // An exit may also use values from within its unit.
        let inside = func.values_defined_in(body.region);
        wanted.retain(|&value| {
            inside.contains(&value) && body.maker(value).is_none() && body.index != Some(value)
        });
        rest.imports.extend(wanted);

        let passed: BTreeSet<Value> =
            stages.iter().chain([&rest]).flat_map(|share| share.imports.iter().copied()).collect();
        let setters = (0..body.units.len()).filter(|&unit| pipeline.sets_errno(unit));
        let setting: BTreeSet<Stage> = setters.filter_map(|unit| pipeline.stages[unit]).collect();
        let tracks_errno =
            errno_is_read && (setting.len() > 1 || setting.iter().any(|stage| stage.is_pure()));
        let homes = pipeline.blocks.iter().map(|block| Home::of(pipeline, block)).collect();
        (passed.len() <= MAX_PASSED).then(|| Layout {
            stages,
            rest,
            passed: Vec::from_iter(passed),
            homes,
            tracks_errno,
        })
    }
}

impl Share {
    /// For these units, and further values that are `wanted`.
    fn of(pipeline: &Pipeline, units: BTreeSet<usize>, wanted: &[Value]) -> Share {
        let body = &pipeline.body;
        let is_replayed = |unit: usize| matches!(body.units[unit].part, Part::Carried(position) if pipeline.replay.carried.contains(&position));
        let operands =
            units.iter().filter(|&&unit| !is_replayed(unit)).flat_map(|&unit| &body.units[unit].operands);
        let mut pending: Vec<Value> = operands.chain(wanted).copied().collect();
        let position =
            |&unit: &usize| if let Part::Carried(at) = body.units[unit].part { Some(at) } else { None };
        let mut share =
            Share { carried: units.iter().filter_map(position).collect(), units, imports: BTreeSet::new() };
        while let Some(value) = pending.pop() {
            let Some(maker) = body.maker(value).filter(|maker| !share.units.contains(maker)) else {
                continue;
            };
            if pipeline.stages[maker].is_some() {
                share.imports.insert(value);
            } else {
                share.units.insert(maker);
                pending.extend(&body.units[maker].operands);
            }
        }
        share
    }
}

impl Home {
    fn of(pipeline: &Pipeline, block: &Block) -> Home {
        match (&block.keeping, &pipeline.users(block)[..]) {
            (Keeping::Local, _) if pipeline.is_written_at_exit(block) => Home::Slot,
            (Keeping::Renamed { .. }, [only]) if only.is_pure() => Home::Window,
            (_, [] | [_]) => Home::Original,
            (Keeping::Copied, [first, ..]) => Home::CopiedAfter(*first),
            _ => Home::Slot,
        }
    }
}
