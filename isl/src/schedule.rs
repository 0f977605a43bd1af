//! isl's scheduler, and the functions that it gives.

use std::ffi::c_int;

use crate::api::{DIVISION, INPUT, OUTPUT, PARAMETER, Raw};
use crate::context::{Owned, name};
use crate::{Context, GaveUp, Map, Parameters, Set};

/// The scheduler's operations are far dearer than others, so it has few.
const BUDGET: u64 = 100_000;
/// A longer shift would fuse loops of constant length by running one after the other.
const MAX_SHIFT: c_int = 48;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Affine {
    /// One for each coordinate of the point.
    pub coefficients: Vec<i64>,
    pub parameters: Vec<(String, i64)>,
    pub constant: i64,
}

impl<'c> Set<'c> {
    /// An order of these points that keeps the dependences, with them short and its permutable bands deep.
    pub fn schedule(&self, dependences: &Map<'c>, given: &Parameters<'c>) -> Result<Option<Map<'c>>, GaveUp> {
        let (context, api) = (self.0.context, self.0.context.api);
        // SAFETY: each call consumes the constraints so far and a reference of its own.
        context.attempt(BUDGET, || unsafe {
            (api.options_set_schedule_max_constant_term)(context.raw, MAX_SHIFT);
            (api.options_set_schedule_maximize_band_depth)(context.raw, 1);
            let mut constraints = (api.schedule_constraints_on_domain)(self.copy());
            constraints = (api.schedule_constraints_set_context)(constraints, given.copy());
            constraints = (api.schedule_constraints_set_validity)(constraints, dependences.copy());
            constraints = (api.schedule_constraints_set_proximity)(constraints, dependences.copy());
            let schedule =
                context.own((api.schedule_constraints_compute_schedule)(constraints), api.schedule_free);
            Map::new(context, (api.schedule_get_map)(schedule.raw))
        })
    }
}

/// What `collect` fills.
struct Pieces<'c>(&'c Context, Vec<Owned<'c>>);

unsafe extern "C" fn collect(domain: Raw, function: Raw, pieces: Raw) -> c_int {
    // SAFETY: `as_functions` passes its `Pieces`, and isl hands over both objects.
    unsafe {
        let Pieces(context, found) = &mut *pieces.cast::<Pieces>();
        (context.api.set_free)(domain);
        found.push(context.own(function, context.api.multi_aff_free));
    }
    0
}

impl Map<'_> {
    /// Each coordinate of the image, for a map of one space that is one affine function without divisions.
    pub fn as_functions(&self) -> Result<Option<Vec<Affine>>, GaveUp> {
        let (context, api) = (self.0.context, self.0.context.api);
        let mut pieces = Pieces(context, Vec::new());
        // SAFETY: `pieces` outlives the visit, and each object is owned as soon as it is made.
        unsafe {
            let whole = (api.pw_multi_aff_from_map)((api.map_from_union_map)(self.copy()));
            let whole = context.own(whole, api.pw_multi_aff_free);
            context.answer((api.pw_multi_aff_foreach_piece)(whole.raw, collect, (&raw mut pieces).cast()))?;
            let [piece] = &pieces.1[..] else { return Ok(None) };
            let coordinate =
                |at: u32| context.own((api.multi_aff_get_aff)(piece.raw, at as i32), api.aff_free);
            let count = context.answer((api.multi_aff_dim)(piece.raw, OUTPUT))?;
            let functions: Option<Vec<Affine>> = (0..count).map(|at| affine(&coordinate(at)).ok()).collect();
            context.check().map(|()| functions)
        }
    }
}

/// `function` is an `isl_aff`.
fn affine(function: &Owned) -> Result<Affine, GaveUp> {
    let (context, api, raw) = (function.context, function.context.api, function.raw);
    // SAFETY: the function is alive or null, and the positions are below its counts.
    unsafe {
        let coefficients = |kind: c_int| -> Result<Vec<i64>, GaveUp> {
            let count = context.answer((api.aff_dim)(raw, kind))?;
            (0..count)
                .map(|at| context.integer((api.aff_get_coefficient_val)(raw, kind, at as i32)))
                .collect()
        };
        if coefficients(DIVISION)?.iter().any(|&coefficient| coefficient != 0) {
            return Err(GaveUp);
        }
        let mut parameters = Vec::new();
        for (at, coefficient) in (0..).zip(coefficients(PARAMETER)?).filter(|term| term.1 != 0) {
            parameters.push((name((api.aff_get_dim_name)(raw, PARAMETER, at))?, coefficient));
        }
        let constant = context.integer((api.aff_get_constant_val)(raw))?;
        Ok(Affine { coefficients: coefficients(INPUT)?, parameters, constant })
    }
}
