//! The install script, in order. It is written by hand, since it runs as a superuser in a schema
//! that a user may own, and so must qualify every name. Each file requires the one before it, or
//! pgrx would order them differently from build to build.

use pgrx::extension_sql_file;

extension_sql_file!("../../sql/native/preflight.sql", name = "preflight", bootstrap);
extension_sql_file!("../../sql/native/state.sql", name = "state");
extension_sql_file!("../../sql/common/base.sql", name = "base", requires = ["state"]);
extension_sql_file!("../../sql/native/restoring.sql", name = "restoring", requires = ["base"]);
extension_sql_file!("../../sql/native/layouts.sql", name = "layouts", requires = ["restoring"]);
extension_sql_file!("../../sql/native/ids.sql", name = "ids", requires = ["layouts"]);
extension_sql_file!("../../sql/native/otids.sql", name = "otids", requires = ["ids"]);
extension_sql_file!("../../sql/native/text_forms.sql", name = "text_forms", requires = ["otids"]);
extension_sql_file!(
    "../../sql/native/operating.sql",
    name = "operating",
    requires = ["text_forms"]
);
extension_sql_file!("../../sql/native/handoff.sql", name = "handoff", requires = ["operating"]);
extension_sql_file!("../../sql/native/routing.sql", name = "routing", requires = ["handoff"]);
extension_sql_file!("../../sql/native/trigger.sql", name = "trigger", requires = ["routing"]);
extension_sql_file!("../../sql/common/comments.sql", name = "comments", requires = ["trigger"]);
extension_sql_file!("../../sql/common/views.sql", name = "views", requires = ["comments"]);
extension_sql_file!("../../sql/common/handoff.sql", name = "release", requires = ["views"]);
extension_sql_file!("../../sql/native/planner.sql", name = "planner", requires = ["release"]);
extension_sql_file!("../../sql/common/time/columns.sql", name = "columns", requires = ["planner"]);
extension_sql_file!("../../sql/common/time/id_at.sql", name = "id_at", requires = ["columns"]);
extension_sql_file!(
    "../../sql/common/time/keep_partitions.sql",
    name = "keep_partitions",
    requires = ["id_at"]
);
extension_sql_file!(
    "../../sql/common/partition_spans.sql",
    name = "partition_spans",
    requires = ["keep_partitions"]
);
extension_sql_file!(
    "../../sql/common/convert/key.sql",
    name = "convert_key",
    requires = ["partition_spans"]
);
extension_sql_file!(
    "../../sql/common/convert/schema_keys.sql",
    name = "convert_schema_keys",
    requires = ["convert_key"]
);
extension_sql_file!(
    "../../sql/common/convert/layout.sql",
    name = "convert_layout",
    requires = ["convert_schema_keys"]
);
extension_sql_file!(
    "../../sql/common/convert/order.sql",
    name = "convert_order",
    requires = ["convert_layout"]
);
extension_sql_file!(
    "../../sql/common/convert/widening.sql",
    name = "convert_widening",
    requires = ["convert_order"]
);
extension_sql_file!(
    "../../sql/common/convert/dependents.sql",
    name = "convert_dependents",
    requires = ["convert_widening"]
);
extension_sql_file!(
    "../../sql/common/convert/properties.sql",
    name = "convert_properties",
    requires = ["convert_dependents"]
);
extension_sql_file!(
    "../../sql/common/convert/definitions.sql",
    name = "convert_definitions",
    requires = ["convert_properties"]
);
extension_sql_file!(
    "../../sql/common/convert/source_text.sql",
    name = "convert_source_text",
    requires = ["convert_definitions"]
);
extension_sql_file!(
    "../../sql/common/convert/blockers.sql",
    name = "convert_blockers",
    requires = ["convert_source_text"]
);
extension_sql_file!(
    "../../sql/common/convert/room.sql",
    name = "convert_room",
    requires = ["convert_blockers"]
);
extension_sql_file!(
    "../../sql/common/convert/function_risks.sql",
    name = "convert_function_risks",
    requires = ["convert_room"]
);
extension_sql_file!(
    "../../sql/common/convert/risks.sql",
    name = "convert_risks",
    requires = ["convert_function_risks"]
);
extension_sql_file!(
    "../../sql/common/convert/locks.sql",
    name = "convert_locks",
    requires = ["convert_risks"]
);
extension_sql_file!(
    "../../sql/common/convert/steps.sql",
    name = "convert_steps",
    requires = ["convert_locks"]
);
extension_sql_file!(
    "../../sql/common/convert/plan.sql",
    name = "convert_plan",
    requires = ["convert_steps"]
);
extension_sql_file!(
    "../../sql/common/convert/convert.sql",
    name = "convert",
    requires = ["convert_plan"]
);
extension_sql_file!(
    "../../sql/common/convert/online/shadows.sql",
    name = "convert_online_shadows",
    requires = ["convert"]
);
extension_sql_file!(
    "../../sql/common/convert/online/locking.sql",
    name = "convert_online_locking",
    requires = ["convert_online_shadows"]
);
extension_sql_file!(
    "../../sql/common/convert/online/checks.sql",
    name = "convert_online_checks",
    requires = ["convert_online_locking"]
);
extension_sql_file!(
    "../../sql/common/convert/online/fill.sql",
    name = "convert_online_fill",
    requires = ["convert_online_checks"]
);
extension_sql_file!(
    "../../sql/common/convert/online/swap.sql",
    name = "convert_online_swap",
    requires = ["convert_online_fill"]
);
extension_sql_file!(
    "../../sql/common/convert/online/plan.sql",
    name = "convert_online_plan",
    requires = ["convert_online_swap"]
);
extension_sql_file!(
    "../../sql/native/namesakes.sql",
    name = "namesakes",
    requires = ["convert_online_plan"]
);
extension_sql_file!("../../sql/native/privileges.sql", name = "privileges", finalize);
