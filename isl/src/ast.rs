//! Loops and expressions that isl generates, copied into plain data.

use crate::api::Raw;
use crate::context::{Owned, name};
use crate::{Context, GaveUp, Map, Parameters, Set};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ast {
    /// Runs from `first` to `last`, both included. For coordinate `n` of the schedule, the index is `c{n}`.
    For {
        index: String,
        first: Expr,
        last: Expr,
        step: i64,
        body: Box<Ast>,
    },
    If {
        condition: Expr,
        then: Box<Ast>,
        otherwise: Box<Ast>,
    },
    Block(Vec<Ast>),
    /// One point, by its space and its coordinates.
    Point(String, Vec<Expr>),
}

/// An integer or a truth value. As in C, either may stand for the other.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expr {
    Number(i64),
    Name(String),
    Apply(Operator, Vec<Expr>),
}

/// Divisors are positive constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    And,
    Or,
    Max,
    Min,
    Negate,
    Add,
    Subtract,
    Multiply,
    /// Rounds down.
    Divide,
    /// Of a dividend that is not negative, or else only compared with zero.
    Remainder,
    Select,
    Equal,
    AtMost,
    Less,
    AtLeast,
    Greater,
}

/// In the order of `enum isl_ast_expr_op_type`.
const OPERATORS: [Operator; 22] = {
    use Operator::*;
    [
        And, And, Or, Or, Max, Min, Negate, Add, Subtract, Multiply, Divide, Divide, Divide, Remainder,
        Remainder, Select, Select, Equal, AtMost, Less, AtLeast, Greater,
    ]
};

impl Expr {
    pub fn mentions(&self, wanted: &str) -> bool {
        match self {
            Expr::Number(_) => false,
            Expr::Name(name) => name == wanted,
            Expr::Apply(_, operands) => operands.iter().any(|operand| operand.mentions(wanted)),
        }
    }
}

impl<'c> Parameters<'c> {
    fn builder(&self) -> Owned<'c> {
        let context = self.0.context;
        // SAFETY: consumes a reference of its own, and gives a new builder.
        unsafe { context.own((context.api.ast_build_from_context)(self.copy()), context.api.ast_build_free) }
    }

    /// A test for these values, among those that are `given`.
    pub fn test(&self, given: &Parameters<'c>) -> Result<Expr, GaveUp> {
        let (context, builder) = (self.0.context, given.builder());
        // SAFETY: the builder is alive, and the result is a new expression.
        unsafe { expr(context, (context.api.ast_build_expr_from_set)(builder.raw, self.coalesce().copy())) }
    }
}

impl<'c> Set<'c> {
    /// The least and greatest first coordinate of a set of one space, which mean nothing where it is empty.
    pub fn bounds(&self, given: &Parameters<'c>) -> Result<[Expr; 2], GaveUp> {
        let (context, api, builder) = (self.0.context, self.0.context.api, given.builder());
        // SAFETY: each call consumes references of its own, and the last gives a new expression.
        let [low, high] = [api.set_dim_min, api.set_dim_max].map(|extreme| unsafe {
            let set = (api.set_intersect_params)((api.set_from_union_set)(self.copy()), given.copy());
            let function = (api.pw_aff_coalesce)(extreme((api.set_coalesce)(set), 0));
            expr(context, (api.ast_build_expr_from_pw_aff)(builder.raw, function))
        });
        Ok([low?, high?])
    }
}

impl<'c> Map<'c> {
    /// Loops that visit the domain in the lexicographic order of the images.
    pub fn loops(&self, given: &Parameters<'c>) -> Result<Ast, GaveUp> {
        let (context, builder) = (self.0.context, given.builder());
        // SAFETY: the builder is alive, and the result is a new node.
        unsafe { node(context, (context.api.ast_build_node_from_schedule_map)(builder.raw, self.copy())) }
    }
}

/// # Safety
///
/// `raw` is null, or an `isl_ast_node` to consume.
unsafe fn node(context: &Context, raw: Raw) -> Result<Ast, GaveUp> {
    let api = context.api;
    // SAFETY: the node is asked only for the parts that its type has, each of which is a new reference.
    unsafe {
        let _owner = context.own(raw, api.ast_node_free);
        match context.answer((api.ast_node_get_type)(raw))? {
            1 => {
                let index = expr(context, (api.ast_node_for_get_iterator)(raw))?;
                let last = match expr(context, (api.ast_node_for_get_cond)(raw))? {
                    Expr::Apply(Operator::AtMost, mut sides) if sides[0] == index => sides.swap_remove(1),
                    Expr::Apply(Operator::Less, mut sides) if sides[0] == index => {
                        Expr::Apply(Operator::Subtract, vec![sides.swap_remove(1), Expr::Number(1)])
                    }
                    _ => return Err(GaveUp),
                };
                let (Expr::Name(index), Expr::Number(step)) =
                    (index, expr(context, (api.ast_node_for_get_inc)(raw))?)
                else {
                    return Err(GaveUp);
                };
                let first = expr(context, (api.ast_node_for_get_init)(raw))?;
                let body = node(context, (api.ast_node_for_get_body)(raw))?.into();
                Ok(Ast::For { index, first, last, step, body })
            }
            2 => Ok(Ast::If {
                condition: expr(context, (api.ast_node_if_get_cond)(raw))?,
                then: node(context, (api.ast_node_if_get_then)(raw))?.into(),
                otherwise: Box::new(match context.answer((api.ast_node_if_has_else)(raw))? {
                    0 => Ast::Block(Vec::new()),
                    _ => node(context, (api.ast_node_if_get_else)(raw))?,
                }),
            }),
            3 => {
                let list = context.own((api.ast_node_block_get_children)(raw), api.ast_node_list_free);
                let count = context.answer((api.ast_node_list_size)(list.raw))?;
                let child = |at: u32| node(context, (api.ast_node_list_get_at)(list.raw, at as i32));
                (0..count).map(child).collect::<Result<_, _>>().map(Ast::Block)
            }
            5 => {
                let mut operands =
                    operands(&context.own((api.ast_node_user_get_expr)(raw), api.ast_expr_free))?;
                let Expr::Name(space) = operands.remove(0) else { return Err(GaveUp) };
                Ok(Ast::Point(space, operands))
            }
            _ => Err(GaveUp),
        }
    }
}

/// # Safety
///
/// `raw` is null, or an `isl_ast_expr` to consume.
unsafe fn expr(context: &Context, raw: Raw) -> Result<Expr, GaveUp> {
    let api = context.api;
    // SAFETY: the expression is asked only for the parts that its type has, each of which is a new reference.
    unsafe {
        let owner = context.own(raw, api.ast_expr_free);
        match context.answer((api.ast_expr_get_type)(raw))? {
            0 => {
                let operator = OPERATORS.get(context.answer((api.ast_expr_get_op_type)(raw))? as usize);
                Ok(Expr::Apply(*operator.ok_or(GaveUp)?, operands(&owner)?))
            }
            1 => name((api.id_get_name)(context.own((api.ast_expr_get_id)(raw), api.id_free).raw))
                .map(Expr::Name),
            _ => context.integer((api.ast_expr_get_val)(raw)).map(Expr::Number),
        }
    }
}

/// `operation` is an `isl_ast_expr`.
fn operands(operation: &Owned) -> Result<Vec<Expr>, GaveUp> {
    let (context, api) = (operation.context, operation.context.api);
    // SAFETY: the count fails for anything but an operation, and each operand is a new reference.
    unsafe {
        let count = context.answer((api.ast_expr_get_op_n_arg)(operation.raw))?;
        (0..count).map(|at| expr(context, (api.ast_expr_get_op_arg)(operation.raw, at as i32))).collect()
    }
}
