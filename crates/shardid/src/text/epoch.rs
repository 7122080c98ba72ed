//! A layout's epoch as text. PostgreSQL's own parser would make it depend on `TimeZone` and `DateStyle`.

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Timelike};

use super::input::{is_blank, quote, trim, whole_number};
use crate::time::iso;

/// As milliseconds this is in 1973, and as seconds in the year 5138.
const LEAST_LIKELY_MS: i64 = 100_000_000_000;

/// 202601010000 is in 1976 as milliseconds, and 20260101000000 in 2612.
fn looks_like_date_and_time(number: i64) -> bool {
    matches!(number, LEAST_LIKELY_MS..315_532_800_000 | 19_000_000_000_000..21_000_000_000_000)
}

pub fn print(epoch_ms: i64) -> String {
    let text = iso(epoch_ms);
    text.strip_suffix("T00:00:00.000Z").unwrap_or(&text).into()
}

/// The error is a sentence that names the cause.
pub fn parse(text: &str) -> Result<i64, String> {
    if text.is_empty() {
        return Err("The epoch is missing.".into());
    }
    match whole_number::<i64>(text) {
        Some(number) if (1..LEAST_LIKELY_MS).contains(&number) => Err(format!(
            "The epoch {number} looks like seconds, or a date without hyphens. Write Unix milliseconds or YYYY-MM-DD. \
             If the IDs count from that second, write @{}. If their generator subtracts that number from milliseconds, write @{}.",
            print(number * 1000),
            print(number)
        )),
        Some(number) if looks_like_date_and_time(number) => Err(format!(
            "The epoch {number} looks like a date and time without separators. Write YYYY-MM-DDTHH:MM:SSZ. \
             If it is Unix milliseconds, write @{}.",
            print(number)
        )),
        Some(unix_ms) => Ok(unix_ms),
        None => timestamp(text),
    }
}

fn timestamp(text: &str) -> Result<i64, String> {
    let unreadable = || {
        format!(
            "The epoch {} is not a date (YYYY-MM-DD), an ISO 8601 timestamp or Unix milliseconds.",
            quote(text)
        )
    };
    let upper = text.to_ascii_uppercase().replace("UTC", "Z").replace("GMT", "Z");
    let date_ends = upper.find(|c| matches!(c, 'T' | 'Z') || is_blank(c)).unwrap_or(upper.len());
    let (date, time) = upper.split_at(date_ends);
    // Only a year of four digits in front says which of the other numbers is the month.
    if date.find(['-', '/']) != Some(4) {
        return Err(unreadable());
    }
    let date =
        NaiveDate::parse_from_str(&date.replace('/', "-"), "%Y-%m-%d").map_err(|_| unreadable())?;
    let time = trim(time);
    if matches!(time, "" | "Z") {
        return Ok(date.and_time(NaiveTime::MIN).and_utc().timestamp_millis());
    }

    let time = trim(time.strip_prefix('T').unwrap_or(time));
    let clean = format!("{date} {}", time.replace(is_blank, " ").replace(',', "."));
    let shapes = ["%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%d %H:%M"];
    match shapes
        .iter()
        .find_map(|shape| DateTime::parse_from_str(&clean, &format!("{shape} %#z")).ok())
    {
        Some(epoch) if epoch.nanosecond() >= 1_000_000_000 => {
            Err("The epoch is a leap second.".into())
        }
        Some(epoch) if epoch.nanosecond() % 1_000_000 != 0 => {
            Err("The epoch is finer than a millisecond.".into())
        }
        Some(epoch) => Ok(epoch.timestamp_millis()),
        None if shapes.iter().any(|shape| NaiveDateTime::parse_from_str(&clean, shape).is_ok()) => {
            Err("The epoch has a time but no offset. Add Z for UTC, or an offset such as +02:00."
                .into())
        }
        None => Err(unreadable()),
    }
}
