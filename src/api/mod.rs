//! The functions that SQL calls. They convert arguments and call down; `sql/` declares them.

mod handoff;
mod ids;
mod layouts;
mod operating;
mod otids;
mod outdated;
mod planner;
mod restoring;
mod routing;
#[cfg(any(test, feature = "pg_test"))]
mod smoke;
mod status;
mod text_forms;
mod trigger;
