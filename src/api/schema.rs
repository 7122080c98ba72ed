//! The install script, in order. It is written by hand, since it runs as a superuser in a schema
//! that a user may own, and so must qualify every name.

use pgrx::extension_sql_file;

extension_sql_file!("../../sql/state.sql", name = "state");
extension_sql_file!("../../sql/layouts.sql", name = "layouts", requires = ["state"]);
extension_sql_file!("../../sql/ids.sql", name = "ids", requires = ["layouts"]);
extension_sql_file!("../../sql/otids.sql", name = "otids", requires = ["ids"]);
extension_sql_file!("../../sql/text_forms.sql", name = "text_forms", requires = ["otids"]);
extension_sql_file!("../../sql/operating.sql", name = "operating", requires = ["text_forms"]);
extension_sql_file!("../../sql/handoff.sql", name = "handoff", requires = ["operating"]);
extension_sql_file!("../../sql/routing.sql", name = "routing", requires = ["handoff"]);
extension_sql_file!("../../sql/trigger.sql", name = "trigger", requires = ["routing"]);
extension_sql_file!("../../sql/partman.sql", name = "partman", requires = ["trigger"]);
extension_sql_file!("../../sql/convert_key.sql", name = "convert_key", requires = ["partman"]);
extension_sql_file!(
    "../../sql/convert_widening.sql",
    name = "convert_widening",
    requires = ["convert_key"]
);
extension_sql_file!(
    "../../sql/convert_order.sql",
    name = "convert_order",
    requires = ["convert_widening"]
);
extension_sql_file!("../../sql/convert.sql", name = "convert", requires = ["convert_order"]);
