//! Writes an iteration with nothing in it but its cheap recurrences.

use asterix_analysis::streams::Pipeline;
use asterix_ir::{Builder, Copier, Exit, InstId, Op, Substitution, Values};

/// The next values of the replayed recurrences. `copier` has the index and their present values bound.
pub(super) fn advance(b: &mut Builder, pipeline: &Pipeline, mut copier: Copier) -> Values {
    let (body, replay) = (&pipeline.body, &pipeline.replay);
    if replay.carried.is_empty() {
        return Values::new();
    }
    let (insts, exit) = copier.contents(b.func, body.region);
    let (region, next) =
        (b.func.add_region(&[]), Values::from_iter(replay.carried.iter().map(|&at| exit.args[at])));
    (b.func[region].insts, b.func[region].exit) = (insts, Exit::yields(&next));
    // This runs after the source has passed all exits.
    for exit in &body.exits {
        let position = b.func[exit.holder].regions.iter().position(|&arm| arm == exit.arm);
        if let Some((holder, position)) = copier.copy_of(exit.holder).zip(position) {
            b.func[holder].regions[position] = b.func.add_region(&[]);
        }
    }
    // What is dropped feeds only joins that nothing here uses.
    let kept = rustc_hash::FxHashSet::from_iter(replay.insts.iter().filter_map(|&inst| copier.copy_of(inst)));
    let (mut zeros, mut dropped) = (Substitution::default(), body.carried.clone());
    for inner in b.func.regions_in(region) {
        let (staying, going): (Vec<InstId>, _) =
            b.func[inner].insts.iter().partition(|inst| kept.contains(*inst));
        dropped.extend(going.into_iter().flat_map(|inst| b.func[inst].results.clone()));
        b.func[inner].insts = staying;
    }
    for value in dropped {
        zeros.insert(value, b.func.constant(b.func.ty(value), 0));
    }
    zeros.apply(b.func, region);
    b.nest(Op::Block, &[], &[region], &b.func.types(&next))
}
