//! What the library adds to planning.

mod hard_queries;
mod layout_check;
mod plans;
mod same_results;

use harness::Connection;

fn has_merge(db: &mut Connection) -> bool {
    db.holds("SELECT current_setting('server_version_num')::int >= 150000")
}
