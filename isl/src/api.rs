//! Finds the library and its functions.

use std::ffi::{c_char, c_int, c_long, c_uint, c_ulong, c_void};
use std::sync::LazyLock;

use libloading::Library;

pub(crate) type Raw = *mut c_void;
type Text = *const c_char;
type PieceVisitor = unsafe extern "C" fn(Raw, Raw, Raw) -> c_int;

// The values of `enum isl_dim_type`.
pub(crate) const PARAMETER: c_int = 1;
pub(crate) const INPUT: c_int = 2;
pub(crate) const OUTPUT: c_int = 3;
pub(crate) const DIVISION: c_int = 4;

#[derive(Clone, Debug, thiserror::Error)]
#[error("isl cannot be loaded ({0}); install the package libisl23 (Debian, Ubuntu) or isl")]
pub struct Missing(String);

macro_rules! functions {
    ($($name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        /// Each field is the function whose name is the field's after `isl_`.
        pub(crate) struct Api {
            $(pub $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
            _library: Library,
        }

        fn load() -> Result<Api, libloading::Error> {
            let path = std::env::var_os("ASTERIX_ISL").unwrap_or_else(|| "libisl.so.23".into());
            // SAFETY: isl runs nothing when it is loaded, and these are its declarations in ABI version 23.
            unsafe {
                let library = Library::new(path)?;
                Ok(Api {
                    $($name: *library.get(concat!("isl_", stringify!($name), "\0").as_bytes())?,)*
                    _library: library,
                })
            }
        }
    };
}

pub(crate) fn api() -> Result<&'static Api, Missing> {
    static API: LazyLock<Result<Api, Missing>> =
        LazyLock::new(|| load().map_err(|error| Missing(error.to_string())));
    API.as_ref().map_err(Missing::clone)
}

functions! {
    ctx_abort(Raw);
    ctx_alloc() -> Raw;
    ctx_free(Raw);
    ctx_last_error(Raw) -> c_int;
    ctx_reset_error(Raw);
    ctx_reset_operations(Raw);
    ctx_resume(Raw);
    ctx_set_max_operations(Raw, c_ulong);
    options_set_on_error(Raw, c_int) -> c_int;
    options_set_ast_build_atomic_upper_bound(Raw, c_int) -> c_int;
    options_set_ast_build_detect_min_max(Raw, c_int) -> c_int;
    options_set_schedule_max_constant_term(Raw, c_int) -> c_int;
    options_set_schedule_maximize_band_depth(Raw, c_int) -> c_int;

    val_free(Raw) -> Raw;
    val_get_d(Raw) -> f64;
    val_get_num_si(Raw) -> c_long;
    val_is_int(Raw) -> c_int;
    id_free(Raw) -> Raw;
    id_get_name(Raw) -> Text;

    set_read_from_str(Raw, Text) -> Raw;
    set_copy(Raw) -> Raw;
    set_free(Raw) -> Raw;
    set_coalesce(Raw) -> Raw;
    set_dim(Raw, c_int) -> c_int;
    set_dim_max(Raw, c_int) -> Raw;
    set_dim_min(Raw, c_int) -> Raw;
    set_fix_si(Raw, c_int, c_uint, c_int) -> Raw;
    set_from_union_set(Raw) -> Raw;
    set_intersect(Raw, Raw) -> Raw;
    set_intersect_params(Raw, Raw) -> Raw;
    set_is_empty(Raw) -> c_int;
    set_lower_bound_si(Raw, c_int, c_uint, c_int) -> Raw;
    set_project_out(Raw, c_int, c_uint, c_uint) -> Raw;
    set_subtract(Raw, Raw) -> Raw;
    set_upper_bound_si(Raw, c_int, c_uint, c_int) -> Raw;

    union_set_read_from_str(Raw, Text) -> Raw;
    union_set_copy(Raw) -> Raw;
    union_set_free(Raw) -> Raw;
    union_set_coalesce(Raw) -> Raw;
    union_set_is_empty(Raw) -> c_int;
    union_set_params(Raw) -> Raw;
    union_set_subtract(Raw, Raw) -> Raw;

    union_map_read_from_str(Raw, Text) -> Raw;
    union_map_copy(Raw) -> Raw;
    union_map_free(Raw) -> Raw;
    union_map_apply_domain(Raw, Raw) -> Raw;
    union_map_apply_range(Raw, Raw) -> Raw;
    union_map_coalesce(Raw) -> Raw;
    union_map_deltas(Raw) -> Raw;
    union_map_from_map(Raw) -> Raw;
    union_map_get_map_list(Raw) -> Raw;
    union_map_gist_domain(Raw, Raw) -> Raw;
    union_map_gist_params(Raw, Raw) -> Raw;
    union_map_gist_range(Raw, Raw) -> Raw;
    union_map_intersect(Raw, Raw) -> Raw;
    union_map_intersect_domain(Raw, Raw) -> Raw;
    union_map_intersect_params(Raw, Raw) -> Raw;
    union_map_intersect_range(Raw, Raw) -> Raw;
    union_map_is_empty(Raw) -> c_int;
    union_map_lex_lt_union_map(Raw, Raw) -> Raw;
    union_map_range(Raw) -> Raw;
    union_map_reverse(Raw) -> Raw;
    union_map_subtract(Raw, Raw) -> Raw;
    union_map_union(Raw, Raw) -> Raw;
    map_from_union_map(Raw) -> Raw;
    map_get_tuple_name(Raw, c_int) -> Text;
    map_list_free(Raw) -> Raw;
    map_list_get_at(Raw, c_int) -> Raw;
    map_list_size(Raw) -> c_int;

    union_access_info_from_sink(Raw) -> Raw;
    union_access_info_set_may_source(Raw, Raw) -> Raw;
    union_access_info_set_must_source(Raw, Raw) -> Raw;
    union_access_info_set_schedule_map(Raw, Raw) -> Raw;
    union_access_info_compute_flow(Raw) -> Raw;
    union_flow_free(Raw) -> Raw;
    union_flow_get_may_dependence(Raw) -> Raw;

    schedule_constraints_on_domain(Raw) -> Raw;
    schedule_constraints_set_context(Raw, Raw) -> Raw;
    schedule_constraints_set_proximity(Raw, Raw) -> Raw;
    schedule_constraints_set_validity(Raw, Raw) -> Raw;
    schedule_constraints_compute_schedule(Raw) -> Raw;
    schedule_free(Raw) -> Raw;
    schedule_get_map(Raw) -> Raw;
    pw_multi_aff_foreach_piece(Raw, PieceVisitor, Raw) -> c_int;
    pw_multi_aff_free(Raw) -> Raw;
    pw_multi_aff_from_map(Raw) -> Raw;
    multi_aff_free(Raw) -> Raw;
    multi_aff_dim(Raw, c_int) -> c_int;
    multi_aff_get_aff(Raw, c_int) -> Raw;
    aff_dim(Raw, c_int) -> c_int;
    aff_free(Raw) -> Raw;
    aff_get_coefficient_val(Raw, c_int, c_int) -> Raw;
    aff_get_constant_val(Raw) -> Raw;
    aff_get_dim_name(Raw, c_int, c_uint) -> Text;
    pw_aff_coalesce(Raw) -> Raw;

    ast_build_from_context(Raw) -> Raw;
    ast_build_free(Raw) -> Raw;
    ast_build_expr_from_pw_aff(Raw, Raw) -> Raw;
    ast_build_expr_from_set(Raw, Raw) -> Raw;
    ast_build_node_from_schedule_map(Raw, Raw) -> Raw;
    ast_expr_free(Raw) -> Raw;
    ast_expr_get_id(Raw) -> Raw;
    ast_expr_get_op_arg(Raw, c_int) -> Raw;
    ast_expr_get_op_n_arg(Raw) -> c_int;
    ast_expr_get_op_type(Raw) -> c_int;
    ast_expr_get_type(Raw) -> c_int;
    ast_expr_get_val(Raw) -> Raw;
    ast_node_free(Raw) -> Raw;
    ast_node_get_type(Raw) -> c_int;
    ast_node_block_get_children(Raw) -> Raw;
    ast_node_for_get_body(Raw) -> Raw;
    ast_node_for_get_cond(Raw) -> Raw;
    ast_node_for_get_inc(Raw) -> Raw;
    ast_node_for_get_init(Raw) -> Raw;
    ast_node_for_get_iterator(Raw) -> Raw;
    ast_node_if_get_cond(Raw) -> Raw;
    ast_node_if_get_else(Raw) -> Raw;
    ast_node_if_get_then(Raw) -> Raw;
    ast_node_if_has_else(Raw) -> c_int;
    ast_node_user_get_expr(Raw) -> Raw;
    ast_node_list_free(Raw) -> Raw;
    ast_node_list_get_at(Raw, c_int) -> Raw;
    ast_node_list_size(Raw) -> c_int;
}
