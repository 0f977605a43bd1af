//! Plain prunes as loops of OpenMP, and the loops that the compiler is asked to vectorize.

use asterix_ir::{BinOp, InstId, Iterations, Op};

use super::Body;
use crate::c::expr::Expr;
use crate::c::types::CType;

impl Body<'_> {
    /// The piece is one `For`, and the join one operator for each result.
    pub(super) fn prune(&mut self, id: InstId) {
        let (func, inst, support) = (self.func, &self.func[id], &self.file.support);
        let (for_loop, join) = (func[inst.regions[0]].insts[0], &func[inst.regions[1]]);
        let mut clauses = String::new();
        for (at, &result) in inst.results.iter().enumerate() {
            let (operator, is_unsigned) = match func.producer(join.exit.args[at]).map(|fold| &fold.op) {
                Some(&Op::Binary(op, _)) => reduction(op),
                _ => unreachable!("the results of a plain prune are reductions"),
            };
            let (param, ty) = (
                func[func[for_loop].regions[0]].params[at + 1],
                CType::with_sign(func.ty(result), is_unsigned),
            );
            // clang would join one of our unaligned types through libatomic.
            let name = self.names.fresh(&self.words(param));
            self.statement(format!(
                "{} {name} = {}",
                ty.native(),
                self.value(inst.args[at + 3]).assigned(ty)
            ));
            self.variables.insert(result, [Expr::atom(name, ty)].into());
            clauses += &format!(" reduction({operator}: {})", self.value(result));
            self.variables.insert(param, self.parts(result));
        }
        let range = [inst.args[0], inst.args[1]];
        let [start, end] = range.map(|bound| self.widened(bound).bare());
        let construct = match inst.op.loop_tag().map(|tag| tag.iterations) {
            Some(Iterations::Recursive) => "taskloop grainsize(1) default(shared)".to_owned(),
            _ => {
                let simd = if self.is_simd(for_loop) && clauses.is_empty() { " simd" } else { "" };
                format!("parallel for{simd} schedule(dynamic, {}({start}, {end}))", support.part("ax_chunk"))
            }
        };
        // The library of OpenMP may set it.
        let (errno, saved) = (support.part("errno"), self.names.fresh("saved_errno"));
        self.statement(format!("int {saved} = {errno}"));
        self.text.locate(inst.span);
        self.text.line(format!("#pragma omp {construct}{clauses}"));
        self.counted(for_loop, range);
        self.statement(format!("{errno} = {saved}"));
    }

    pub(super) fn simd(&mut self, for_loop: InstId) {
        if self.is_simd(for_loop) {
            self.text.line("#pragma omp simd");
        }
    }

    /// A vectorized loop might be fused further than the plan has.
    fn is_simd(&self, for_loop: InstId) -> bool {
        let inst = &self.func[for_loop];
        !self.file.fuses
            && inst.results.is_empty()
            && inst.op.loop_tag().is_some_and(|tag| tag.lanes.is_some())
    }
}

/// OpenMP's name for the operator, and whether it needs an unsigned variable.
fn reduction(op: BinOp) -> (&'static str, bool) {
    match op {
        BinOp::Add => ("+", true),
        BinOp::Mul => ("*", true),
        BinOp::And => ("&", true),
        BinOp::Or => ("|", true),
        BinOp::Xor => ("^", true),
        BinOp::SMin | BinOp::UMin => ("min", op == BinOp::UMin),
        _ => ("max", op == BinOp::UMax),
    }
}
