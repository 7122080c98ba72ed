//! The install script, in order. It is written by hand, since it runs as a superuser in a schema
//! that a user may own, and so must qualify every name.

use pgrx::extension_sql_file;

extension_sql_file!("../../sql/native/preflight.sql", name = "preflight", bootstrap);
extension_sql_file!("../../sql/native/state.sql", name = "state");
extension_sql_file!("../../sql/native/restoring.sql", name = "restoring", requires = ["state"]);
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
extension_sql_file!("../../sql/common/time/columns.sql", name = "columns", requires = ["trigger"]);
extension_sql_file!(
    "../../sql/common/partition_spans.sql",
    name = "partition_spans",
    requires = ["columns"]
);
extension_sql_file!(
    "../../sql/common/convert/key.sql",
    name = "convert_key",
    requires = ["partition_spans"]
);
extension_sql_file!(
    "../../sql/common/convert/widening.sql",
    name = "convert_widening",
    requires = ["convert_key"]
);
extension_sql_file!(
    "../../sql/common/convert/order.sql",
    name = "convert_order",
    requires = ["convert_widening"]
);
extension_sql_file!(
    "../../sql/common/convert/convert.sql",
    name = "convert",
    requires = ["convert_order"]
);
extension_sql_file!("../../sql/native/namesakes.sql", name = "namesakes", requires = ["convert"]);
extension_sql_file!("../../sql/native/privileges.sql", name = "privileges", finalize);
