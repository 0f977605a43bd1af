//! An order for the statements of a region, as a tree.

use std::collections::BTreeMap;

use super::product::Product;
use super::region::StatementId;
use crate::loops::Poly;

/// What one loop counts: for each statement in it, a linear function of that statement's indices.
pub type Row = BTreeMap<StatementId, Poly>;

#[derive(Clone)]
pub enum Schedule {
    Statement(StatementId),
    /// A kernel of the runtime runs what is left of the statement's loops, or else `otherwise` does.
    Product {
        product: Box<Product>,
        otherwise: Box<Schedule>,
    },
    Sequence(Vec<Schedule>),
    /// Runs the body for each value of the row, upward.
    Loop {
        row: Row,
        is_independent: bool,
        body: Box<Schedule>,
    },
    /// Cuts the range of each row into lengths of about its size, and runs the body within each box.
    Tiles {
        rows: Vec<Row>,
        sizes: Vec<u32>,
        order: TileOrder,
        body: Box<Schedule>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TileOrder {
    Serial,
    /// Tiles that differ in the first row are independent.
    Independent,
    /// A tile waits for those that are not after it in either of the first two rows.
    Dataflow,
}

impl Schedule {
    pub fn children(&self) -> &[Schedule] {
        match self {
            Schedule::Statement(_) => &[],
            Schedule::Sequence(children) => children,
            Schedule::Product { otherwise: body, .. }
            | Schedule::Loop { body, .. }
            | Schedule::Tiles { body, .. } => std::slice::from_ref(body),
        }
    }

    /// In the order of the tree.
    pub fn statements(&self) -> Vec<StatementId> {
        match self {
            Schedule::Statement(id) => vec![*id],
            _ => self.children().iter().flat_map(Schedule::statements).collect(),
        }
    }

    /// This node and all below it.
    pub fn nodes(&self) -> Vec<&Schedule> {
        [self].into_iter().chain(self.children().iter().flat_map(Schedule::nodes)).collect()
    }
}
