//! Relations between points, and the analysis of data flow.

use crate::api::{INPUT, OUTPUT};
use crate::context::{handle, name, operations};
use crate::{GaveUp, Parameters, Set};

handle! {
    /// Pairs of points, in any number of named spaces.
    Map, map: union_map_read_from_str, union_map_copy, union_map_free
}

impl<'c> Map<'c> {
    operations! {
        coalesce() -> Map = union_map_coalesce;
        reverse() -> Map = union_map_reverse;
        union(other: Map) -> Map = union_map_union;
        intersect(other: Map) -> Map = union_map_intersect;
        without(other: Map) -> Map = union_map_subtract;
        /// Replaces the first point of each pair by its images under `other`.
        map_domain(other: Map) -> Map = union_map_apply_domain;
        /// Replaces the second point of each pair by its images under `other`.
        then(other: Map) -> Map = union_map_apply_range;
        starting_in(points: Set) -> Map = union_map_intersect_domain;
        ending_in(points: Set) -> Map = union_map_intersect_range;
        given(parameters: Parameters) -> Map = union_map_intersect_params;
        /// These three drop the constraints that their argument implies.
        assuming_start(points: Set) -> Map = union_map_gist_domain;
        assuming_end(points: Set) -> Map = union_map_gist_range;
        assuming(parameters: Parameters) -> Map = union_map_gist_params;
        /// Pairs a point with those whose image under `other` is lexicographically after its own.
        before(other: Map) -> Map = union_map_lex_lt_union_map;
        range() -> Set = union_map_range;
        /// The second point of each pair less the first.
        distances() -> Set = union_map_deltas;
    }

    pub fn is_empty(&self) -> Result<bool, GaveUp> {
        let context = self.0.context;
        // SAFETY: the object is alive or null.
        Ok(context.answer(unsafe { (context.api.union_map_is_empty)(self.0.raw) })? == 1)
    }

    /// The part between each two spaces, with their names, sorted by those. A space without a name has an empty one.
    pub fn parts(&self) -> Result<Vec<([String; 2], Map<'c>)>, GaveUp> {
        let (context, api) = (self.0.context, self.0.context.api);
        let mut parts = Vec::new();
        // SAFETY: each element of the list is a new reference, which its names are copied from before it is consumed.
        unsafe {
            let list = context.own((api.union_map_get_map_list)(self.0.raw), api.map_list_free);
            for position in 0..context.answer((api.map_list_size)(list.raw))? {
                let map = (api.map_list_get_at)(list.raw, position as i32);
                let names =
                    [INPUT, OUTPUT].map(|side| name((api.map_get_tuple_name)(map, side)).unwrap_or_default());
                parts.push((names, Map::new(context, (api.union_map_from_map)(map))));
            }
        }
        parts.sort_by(|a, b| a.0.cmp(&b.0));
        context.check().map(|()| parts)
    }

    /// With this map from points to the elements that they access: pairs each of them, as the second, with the
    /// earlier accesses of the element in `may` and `must`, back to the last one in `must`.
    pub fn sources(&self, must: &Map<'c>, may: &Map<'c>, order: &Map<'c>) -> Map<'c> {
        let (context, api) = (self.0.context, self.0.context.api);
        // SAFETY: each call consumes the description so far and a reference of its own.
        unsafe {
            let mut accesses = (api.union_access_info_from_sink)(self.copy());
            accesses = (api.union_access_info_set_must_source)(accesses, must.copy());
            accesses = (api.union_access_info_set_may_source)(accesses, may.copy());
            accesses = (api.union_access_info_set_schedule_map)(accesses, order.copy());
            let flow = context.own((api.union_access_info_compute_flow)(accesses), api.union_flow_free);
            Map::new(context, (api.union_flow_get_may_dependence)(flow.raw))
        }
    }
}
