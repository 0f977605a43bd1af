//! Recognizes a statement whose three innermost loops are a matrix product: `c(i, j) += a(i, k) * b(k, j)`.

use asterix_ir::{BinOp, Def, Function, Op, Type, UnOp, Value, Wrap};
use asterix_isl::GaveUp;

use super::model::Model;
use super::region::{Access, Source, Statement, StatementId};
use crate::loops::Poly;

#[derive(Clone)]
pub struct Product {
    pub statement: StatementId,
    /// `i`, `j` and `k`.
    pub indices: [Value; 3],
    /// The position among the statement's accesses of the write of `c`.
    pub target: usize,
    /// `a` and `b`.
    pub factors: [Factor; 2],
    /// Applied to each product of the two.
    pub scale: Option<Scale>,
    pub subtracts: bool,
    /// The last multiplication of a term and its addition round once.
    pub is_fused: bool,
    /// Lower and upper bounds on `j - i`, on `k - i` and on `k - j`.
    pub differences: [[Vec<Poly>; 2]; 3],
    /// The statement overwrites elements of a factor, each after its last use.
    pub is_in_place: bool,
}

#[derive(Clone, Copy)]
pub struct Factor {
    pub access: usize,
    pub scale: Option<Scale>,
}

#[derive(Clone, Copy)]
pub enum Scale {
    /// The same in the whole region.
    Value(Value),
    /// Read by this access, from an element that the three loops neither move nor write.
    Access(usize),
}

/// A product of two values, and how it joins the sum.
struct Term {
    pair: [Value; 2],
    subtracts: bool,
    is_fused: bool,
}

struct Matcher<'a> {
    func: &'a Function,
    statement: &'a Statement,
    inner: &'a [Value],
    target: &'a Access,
}

impl Model<'_> {
    pub fn product(&self, func: &Function, id: StatementId) -> Result<Option<Product>, GaveUp> {
        let (region, notation, statement) = (&self.region, &self.notation, &self.region.statements[id]);
        let Some(mut product) = recognize(func, id, statement) else { return Ok(None) };
        let indices = &statement.nesting.indices;
        let elements = |at: usize| {
            let text = notation.elements(region, id, &statement.accesses[at], &indices[..indices.len() - 3]);
            notation.map([text]).given(&self.given)
        };
        let [i, j, _] = product.indices;
        let (written, earlier) = (elements(product.target), self.order.before(&self.order));
        let cell = notation.map([notation.relation(
            region,
            id,
            &format!("[{}]", notation.list(&[i.into(), j.into()])),
            "true",
        )]);
        if !written.then(&written.reverse()).without(&cell.then(&cell.reverse())).is_empty()? {
            return Ok(None);
        }
        for factor in product.factors {
            let meetings = written.then(&elements(factor.access).reverse());
            if !meetings.intersect(&earlier).is_empty()? {
                return Ok(None);
            }
            product.is_in_place |= !meetings.is_empty()?;
        }
        Ok(Some(product))
    }
}

fn recognize(func: &Function, id: StatementId, statement: &Statement) -> Option<Product> {
    let (indices, accesses) = (&statement.nesting.indices, &statement.accesses);
    let inner = &indices[indices.len().checked_sub(3)?..];
    let [target] = (0..accesses.len()).filter(|&at| accesses[at].writes).collect::<Vec<_>>()[..] else {
        return None;
    };
    let is_arithmetic = |&inst: &asterix_ir::InstId| {
        func[inst].op.is_pure() || matches!(func[inst].op, Op::Load(_) | Op::Store(_))
    };
    let c = &accesses[target];
    let is_plain =
        statement.insts.iter().all(is_arithmetic) && accesses.iter().all(|a| a.subscripts.is_some());
    (is_plain && [Type::F32, Type::F64].contains(&c.ty)).then_some(())?;
    let matcher = Matcher { func, statement, inner, target: c };
    let stored = match c.source {
        Source::Inst(store) => func[store].args[1],
        Source::Output(value) => value,
        _ => return None,
    };
    let is_old = |value| matcher.read(value).is_some_and(|at| accesses[at].is_same_element(c));
    let Term { pair, subtracts, is_fused } = matcher.term(stored, is_old)?;
    let scaled = |pair| {
        either(pair, |scale, rest| Some((Some(matcher.scale(scale)?), matcher.operands(rest, BinOp::FMul)?)))
    };
    let (scale, pair) = scaled(pair).unwrap_or((None, pair));
    let factors = [matcher.factor(pair[0])?, matcher.factor(pair[1])?];

    // Each index is the one that some matrix lacks.
    let lacked = |access: &Access| match inner
        .iter()
        .filter(|&&index| !access.mentions(index))
        .collect::<Vec<_>>()[..]
    {
        [&index] => Some(index),
        _ => None,
    };
    let [i, j, k] =
        [lacked(&accesses[factors[1].access])?, lacked(&accesses[factors[0].access])?, lacked(c)?];
    (i != j && j != k && k != i).then_some(())?;
    let differences = differences(statement, [i, j, k])?;
    Some(Product {
        statement: id,
        indices: [i, j, k],
        target,
        factors,
        scale,
        subtracts,
        is_fused,
        differences,
        is_in_place: false,
    })
}

/// Tries a pair of operands both ways round.
fn either<T>([a, b]: [Value; 2], read: impl Fn(Value, Value) -> Option<T>) -> Option<T> {
    read(a, b).or_else(|| read(b, a))
}

/// The constraints that join two of the indices. All must bound a difference.
fn differences(statement: &Statement, [i, j, k]: [Value; 3]) -> Option<[[Vec<Poly>; 2]; 3]> {
    let mut found: [[Vec<Poly>; 2]; 3] = Default::default();
    let is_free = |poly: &Poly| ![i, j, k].into_iter().any(|index| poly.mentions(index));
    for constraint in &statement.nesting.constraints {
        if [i, j, k].into_iter().filter(|&index| constraint.mentions(index)).count() > 1 {
            let mut options = [(j, i), (k, i), (k, j)].into_iter().enumerate().flat_map(|(at, (a, b))| {
                let difference = &Poly::from(a) - &Poly::from(b);
                [(at, 0, &difference - constraint), (at, 1, constraint + &difference)]
            });
            let (at, side, bound) = options.find(|(.., bound)| is_free(bound))?;
            found[at][side].push(bound);
        }
    }
    Some(found)
}

impl Matcher<'_> {
    /// What a new sum adds to the old one.
    fn term(&self, sum: Value, is_old: impl Fn(Value) -> bool) -> Option<Term> {
        if let Some(&[x, y, old]) = self.arguments(sum, &Op::Fma) {
            let [x_negates, y_negates] = [x, y].map(|value| self.arguments(value, &Op::Unary(UnOp::FNeg)));
            let pair = [x_negates.map_or(x, |args| args[0]), y_negates.map_or(y, |args| args[0])];
            let subtracts = x_negates.is_some() != y_negates.is_some();
            return is_old(old).then_some(Term { pair, subtracts, is_fused: true });
        }
        let (term, subtracts) = match self.operands(sum, BinOp::FSub) {
            Some([old, term]) => (is_old(old).then_some(term)?, true),
            None => {
                (either(self.operands(sum, BinOp::FAdd)?, |old, term| is_old(old).then_some(term))?, false)
            }
        };
        Some(Term { pair: self.operands(term, BinOp::FMul)?, subtracts, is_fused: false })
    }

    fn operands(&self, value: Value, wanted: BinOp) -> Option<[Value; 2]> {
        self.arguments(value, &Op::Binary(wanted, Wrap::Wraps))?.try_into().ok()
    }

    /// Those of the instruction that gives the value, if the statement computes it by this operation.
    fn arguments(&self, value: Value, wanted: &Op) -> Option<&[Value]> {
        let Def::Result(id) = self.func.def(value) else { return None };
        (self.func[id].op == *wanted && self.statement.needed.contains(&id)).then(|| &self.func[id].args[..])
    }

    /// The position of the access that reads a value.
    fn read(&self, value: Value) -> Option<usize> {
        self.statement.accesses.iter().position(|access| match access.source {
            Source::Inst(load) => self.func[load].results.first() == Some(&value),
            source => source == Source::Input(value),
        })
    }

    fn scale(&self, value: Value) -> Option<Scale> {
        if let Some(at) = self.read(value) {
            let access = &self.statement.accesses[at];
            let is_fixed =
                access.array != self.target.array && !self.inner.iter().any(|&index| access.mentions(index));
            return is_fixed.then_some(Scale::Access(at));
        }
        let is_computed =
            matches!(self.func.def(value), Def::Result(inst) if self.statement.needed.contains(&inst));
        (!is_computed).then_some(Scale::Value(value))
    }

    fn factor(&self, value: Value) -> Option<Factor> {
        let plain = self.read(value).map(|access| Factor { access, scale: None });
        plain.or_else(|| {
            either(self.operands(value, BinOp::FMul)?, |scale, element| {
                Some(Factor { scale: Some(self.scale(scale)?), access: self.read(element)? })
            })
        })
    }
}
