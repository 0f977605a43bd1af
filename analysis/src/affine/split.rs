//! Splits a statement around the one iteration in which it overwrites what all the others read.
//!
//! In `d[i][j] = min(d[i][j], d[i][k] + d[k][j])`, the loop over `j` is independent before `k` and after it.

use asterix_isl::{GaveUp, Map, Parameters};
use cranelift_entity::PrimaryMap;

use super::notation::Notation;
use super::region::{Region, Statement, StatementId};
use crate::loops::Poly;

/// Each cut triples a statement.
const MAX_CUTS: usize = 2;
const MAX_STATEMENTS: usize = 12;

/// If it splits any, gives the map from each run of an old statement to the same run of a new one.
pub(super) fn split_statements<'c>(
    region: &mut Region,
    notation: &Notation<'c>,
    given: &Parameters,
) -> Result<Option<Map<'c>>, GaveUp> {
    let has_points = |statement: &Statement| -> Result<bool, GaveUp> {
        let (point, all) =
            (notation.point("", &statement.nesting), notation.all(&statement.nesting.constraints));
        Ok(!notation.set([format!("{point} : {all}")]).parameters().intersect(given).is_empty()?)
    };
    let (mut statements, mut renaming) = (PrimaryMap::<StatementId, Statement>::new(), Vec::new());
    for (old, statement) in &region.statements {
        let mut parts = vec![statement.clone()];
        for gap in gaps(statement).into_iter().take(MAX_CUTS) {
            let sides = [vec![&-&gap + -1], vec![-&gap, gap.clone()], vec![&gap + -1]];
            let cut = |part: &Statement, side: &[Poly]| {
                let mut part = part.clone();
                part.nesting.constraints.extend_from_slice(side);
                part
            };
            if has_points(&cut(statement, &sides[0]))? && has_points(&cut(statement, &sides[2]))? {
                parts = parts.iter().flat_map(|part| sides.iter().map(|side| cut(part, side))).collect();
            }
        }
        for part in parts {
            if part.nesting == statement.nesting || has_points(&part)? {
                let image = notation.point(statements.next_key(), &part.nesting);
                renaming.push(notation.relation(
                    region,
                    old,
                    &image,
                    &notation.all(&part.nesting.constraints),
                ));
                statements.push(part);
            }
        }
    }
    if !(region.statements.len() + 1..=MAX_STATEMENTS).contains(&statements.len()) {
        return Ok(None);
    }
    region.statements = statements;
    Ok(Some(notation.map(renaming)))
}

/// Where a write and a read differ in one subscript, which a loop moves only for the write: that difference.
fn gaps(statement: &Statement) -> Vec<Poly> {
    let mut gaps = Vec::new();
    for write in statement.accesses.iter().filter(|access| access.writes) {
        for read in statement.accesses.iter().filter(|access| !access.writes && access.array == write.array) {
            let pairs = write.subscripts.iter().flatten().zip(read.subscripts.iter().flatten());
            let differences: Vec<Poly> = pairs.map(|(a, b)| a - b).filter(|gap| !gap.is_zero()).collect();
            if let [gap] = &differences[..]
                && statement
                    .nesting
                    .indices
                    .iter()
                    .rfind(|&&index| gap.mentions(index))
                    .is_some_and(|&i| !read.mentions(i))
                && !gaps.contains(gap)
            {
                gaps.push(gap.clone());
            }
        }
    }
    gaps
}
