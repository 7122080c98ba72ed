//! Unix milliseconds as people read them.

use chrono::{DateTime, SecondsFormat};

/// What `-infinity` and `infinity` become.
pub const DISTANT_PAST_MS: i64 = i64::MIN;
pub const DISTANT_FUTURE_MS: i64 = i64::MAX;

/// ISO 8601 in UTC, such as `2011-09-09T22:28:04.721Z`.
pub fn iso(unix_ms: i64) -> String {
    match DateTime::from_timestamp_millis(unix_ms) {
        Some(time) => time.to_rfc3339_opts(SecondsFormat::Millis, true),
        None if unix_ms == DISTANT_PAST_MS => "-infinity".into(),
        None if unix_ms == DISTANT_FUTURE_MS => "infinity".into(),
        None => format!("Unix millisecond {unix_ms}"),
    }
}

/// A length of time in the largest unit that it has two of, such as `5.1 s` or `365.0 days`.
pub fn span(ms: i64) -> String {
    let units = [(86_400_000, "days"), (3_600_000, "hours"), (60_000, "minutes"), (1_000, "s")];
    match units.into_iter().find(|(unit_ms, _)| ms >= 2 * unit_ms) {
        Some((unit_ms, unit)) => format!("{:.1} {unit}", ms as f64 / unit_ms as f64),
        None => format!("{ms} ms"),
    }
}
