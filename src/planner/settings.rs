//! The settings that turn the planner's two features off.

use pgrx::guc::{GucContext, GucRegistry, GucSetting};

use crate::pg::guc;

static TIME_BOUNDS: GucSetting<bool> = GucSetting::<bool>::new(true);
static CHECK_LAYOUTS: GucSetting<bool> = GucSetting::<bool>::new(true);

pub fn define() {
    GucRegistry::define_bool_guc(
        c"shardid.enable_time_bounds",
        c"Turns a condition on id_time(column) into bounds on the column.",
        c"Those use the column's indexes and prune its partitions.",
        &TIME_BOUNDS,
        GucContext::Userset,
        guc::FLAGS,
    );
    GucRegistry::define_bool_guc(
        c"shardid.check_layouts",
        c"Checks that a column is read in its own layout.",
        c"Another layout is a warning, or an error in a statement that changes rows.",
        &CHECK_LAYOUTS,
        GucContext::Userset,
        guc::FLAGS,
    );
}

pub(super) fn time_bounds() -> bool {
    TIME_BOUNDS.get()
}

pub(super) fn check_layouts() -> bool {
    CHECK_LAYOUTS.get()
}
