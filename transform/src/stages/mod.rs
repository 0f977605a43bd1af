//! Makes a pipeline of a loop that has a serial source or sink, such as `fread`, a generator, `printf` or a sum of floats.
//!
//! ```text
//! before: while (read(x)) { y = f(x); print(y) }
//! after:  if a stream opens {
//!           tiles(stream) { 0: for slot { read(xs[slot]) or end }  1: for slot { ys[slot] = f(xs[slot]) }  2: for slot { print(ys[slot]) } }
//!           if the source took an exit { finish that iteration, and take the exit }
//!         }
//!         the loop itself, for whatever is left
//! ```
//!
//! `choose` finds the loops, `layout` says what the stages pass on and where, `open` writes the code before the
//! stages, `stream` that around them and `slice` and `replay` that within them, and `words` explains the result.

mod choose;
mod layout;
mod open;
mod replay;
mod slice;
mod stream;
#[cfg(test)]
mod tests;
mod words;

use asterix_analysis::memory::Memory;
use asterix_analysis::streams::Program;
use asterix_ir::Module;
use asterix_oracle::Prices;
use rayon::prelude::*;

use crate::Parallel;
use crate::plan::Findings;
use choose::Chooser;
use open::Entries;

pub(crate) fn stage_loops(module: &mut Module, memory: &Memory, parallel: Parallel) -> Findings {
    let (program, prices, whole) = (&Program::of(module, memory), &Prices::of(module), &*module);
    let functions = module.functions.par_iter().filter(|(_, func)| !func.returns_twice && !func.strict_float);
    let found: Vec<_> = functions
        .map(|(&id, func)| {
            (id, Chooser { module: whole, memory, program, prices, id, func, parallel }.choose())
        })
        .collect();
    let mut done = Findings::default();
    for (id, choice) in found {
        done.remarks.extend(choice.remarks);
        if choice.plans.is_empty() {
            continue;
        }
        let entries = Entries::declare(module, &choice.plans);
        let Some(func) = module.functions.get_mut(&id) else { continue };
        for plan in &choice.plans {
            let source = func[plan.looping].op.loop_tag().and_then(|tag| tag.source);
            done.divisions.extend(source.map(|source| (source, plan.division(func))));
            open::apply(func, plan, &entries);
        }
        crate::scalar::clean(func);
        done.changed = true;
    }
    done
}
