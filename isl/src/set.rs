//! Sets of integer points.

use std::cmp::Ordering;

use crate::GaveUp;
use crate::api::{OUTPUT, PARAMETER};
use crate::context::{Owned, handle, operations};

handle! {
    /// Points in any number of named spaces.
    Set, set: union_set_read_from_str, union_set_copy, union_set_free
}

handle! {
    /// The values that the parameters may have.
    Parameters, parameters: set_read_from_str, set_copy, set_free
}

impl<'c> Set<'c> {
    operations! {
        coalesce() -> Set = union_set_coalesce;
        without(other: Set) -> Set = union_set_subtract;
        /// Those for which the set has a point.
        parameters() -> Parameters = union_set_params;
    }

    pub fn is_empty(&self) -> Result<bool, GaveUp> {
        let context = self.0.context;
        // SAFETY: the object is alive or null.
        Ok(context.answer(unsafe { (context.api.union_set_is_empty)(self.0.raw) })? == 1)
    }

    /// Every way in which the coordinates of a point compare with zero, for any parameters. The set has one space.
    pub fn signs(&self) -> Result<Vec<Vec<Ordering>>, GaveUp> {
        let mut found = Vec::new();
        if !self.is_empty()? {
            let (context, api) = (self.0.context, self.0.context.api);
            // SAFETY: each call consumes a reference of its own.
            unsafe {
                let set = context.own((api.set_from_union_set)(self.copy()), api.set_free);
                let parameters = context.answer((api.set_dim)(set.raw, PARAMETER))?;
                let projected = (api.set_project_out)((api.set_copy)(set.raw), PARAMETER, 0, parameters);
                refine(&context.own((api.set_coalesce)(projected), api.set_free), &[], &mut found)?;
            }
        }
        Ok(found)
    }
}

/// `set` is an `isl_set` whose first coordinates have the signs `known`.
fn refine(set: &Owned, known: &[Ordering], found: &mut Vec<Vec<Ordering>>) -> Result<(), GaveUp> {
    let (context, api, next) = (set.context, set.context.api, known.len() as u32);
    // SAFETY: the set is alive, has the coordinate `next`, and each restriction consumes a reference of its own.
    unsafe {
        if context.answer((api.set_is_empty)(set.raw))? == 1 {
            return Ok(());
        }
        if next == context.answer((api.set_dim)(set.raw, OUTPUT))? {
            found.push(known.to_vec());
            return Ok(());
        }
        for (sign, restrict) in [
            (Ordering::Less, api.set_upper_bound_si),
            (Ordering::Equal, api.set_fix_si),
            (Ordering::Greater, api.set_lower_bound_si),
        ] {
            let part = restrict((api.set_copy)(set.raw), OUTPUT, next, sign as i32);
            refine(&context.own(part, api.set_free), &[known, &[sign]].concat(), found)?;
        }
    }
    Ok(())
}

impl<'c> Parameters<'c> {
    operations! {
        coalesce() -> Parameters = set_coalesce;
        intersect(other: Parameters) -> Parameters = set_intersect;
        without(other: Parameters) -> Parameters = set_subtract;
    }

    pub fn is_empty(&self) -> Result<bool, GaveUp> {
        let context = self.0.context;
        // SAFETY: the object is alive or null.
        Ok(context.answer(unsafe { (context.api.set_is_empty)(self.0.raw) })? == 1)
    }
}
