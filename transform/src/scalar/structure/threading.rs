//! Takes a branch straight from the place where its condition is known.
//!
//! ```text
//! before: t = if a { A; yield b } else { yield false }; if t { B } else { exit }
//! after:  if a { A; if b { B } else { exit } } else { exit }
//! ```
//!
//! Only an arm without instructions is ever repeated.

use asterix_ir::{Exit, Function, InstId, Op, RegionId, Value};
use cranelift_entity::SecondaryMap;

use crate::scalar::flow::{can_splice, yields};

pub fn thread(func: &mut Function) -> bool {
    let mut uses: SecondaryMap<Value, u32> = SecondaryMap::new();
    func.walk_uses(func.body, &mut |value| uses[value] += 1);
    let mut changed = false;
    // Outer regions come first, so a test sinks through a whole chain of `&&` or `||`.
    for region in func.regions_in(func.body) {
        let mut out: Vec<InstId> = Vec::new();
        for inst in std::mem::take(&mut func[region].insts) {
            if let Some(&first) = out.last()
                && func[first].op == Op::If
                && func[inst].op == Op::If
                && func[first].results == func[inst].args
                && uses[func[inst].args[0]] == 1
                && sink(func, first, inst, &mut uses)
            {
                changed = true;
            } else {
                out.push(inst);
            }
        }
        func[region].insts = out;
    }
    changed
}

/// Moves `second` into one arm of `first`, if the other arm decides it.
fn sink(func: &mut Function, first: InstId, second: InstId, uses: &mut SecondaryMap<Value, u32>) -> bool {
    let (then, otherwise) = (func[first].regions[0], func[first].regions[1]);
    if ![then, otherwise].iter().all(|&arm| yields(func, arm) && can_splice(func, arm)) {
        return false;
    }
    let shortcut = |(decided, open): (RegionId, RegionId)| {
        let truth = func.const_bits(func[decided].exit.args[0])?;
        let taken = &func[func[second].regions[usize::from(truth == 0)]];
        taken.insts.is_empty().then(|| (decided, open, taken.exit.clone()))
    };
    let Some((decided, open, exit)) = shortcut((then, otherwise)).or_else(|| shortcut((otherwise, then)))
    else {
        return false;
    };
    exit.args.iter().for_each(|&arg| uses[arg] += 1);
    func[decided].exit = exit;
    func.move_results(second, first);
    for ty in func.types(&func[first].results) {
        func.add_result(second, ty);
    }
    func[second].args[0] = func[open].exit.args[0];
    func[open].insts.push(second);
    func[open].exit = Exit::yields(&func[second].results);
    true
}
