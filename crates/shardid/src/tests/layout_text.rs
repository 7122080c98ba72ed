//! Layouts as they are printed, typed and mistyped.

use super::assert_refused;
use crate::error::Kind;
use crate::layout::Layout;
use crate::text::layout::parse;

const NEW_YEAR_MS: i64 = 1_767_225_600_000;

#[test]
fn the_text_in_dumps_is_pinned() {
    for (text, (time, shard, sequence), epoch_ms) in [
        ("instagram", (41, 13, 10), 1_314_220_021_721),
        ("twitter", (41, 10, 12), 1_288_834_974_657),
        ("discord", (42, 10, 12), 1_420_070_400_000),
        ("mastodon", (48, 0, 16), 0),
        ("tsid", (42, 10, 12), 1_577_836_800_000),
        ("pgedge", (41, 10, 12), 1_672_531_200_000),
        ("js53", (41, 5, 7), 1_577_836_800_000),
        ("41/13/10@2026-01-01", (41, 13, 10), NEW_YEAR_MS),
        ("41/13/10@2026-01-01T00:00:01.000Z", (41, 13, 10), NEW_YEAR_MS + 1000),
        ("1/0/0@1970-01-01T00:00:00.001Z", (1, 0, 0), 1),
        ("52/0/12@9999-12-31T23:59:59.999Z", (52, 0, 12), 253_402_300_799_999),
    ] {
        let layout = Layout::new(time, shard, sequence, epoch_ms).unwrap();
        assert_eq!((layout.to_string().as_str(), parse(text.as_bytes())), (text, Ok(layout)));
    }
}

#[test]
fn the_word_in_tables_and_catalogs_is_pinned() {
    assert_eq!(Layout::INSTAGRAM.stored(), 1_314_220_021_721 << 16 | 41 << 10 | 13 << 5 | 10);
}

#[test]
fn typed_layouts_read_as_the_clean_one() {
    let epochs = [
        "2026-01-01Z",
        "2026-01-01 UTC",
        "2026/01/01",
        "2026-1-1",
        "1767225600000",
        "2026-01-01T00:00Z",
        "2026-01-01t00:00:00z",
        "2026-01-01 00:00:00Z",
        "2026-01-01 00:00:00+00",
        "2026-01-01  00:00:00 utc",
        "2026-01-01\u{a0}00:00:00\u{a0}GMT",
        "2026-01-01T00:00:00.000000Z",
        "2026-01-01T00:00:00,000Z",
        "2026-01-01T05:30:00+05:30",
        "2026-01-01 05:30:00 +0530",
        "2025-12-31T16:00:00-08:00",
        "2025-12-31 16:00-08",
    ];
    let spaced = [
        " 41 / 13 / 10 @ 2026-01-01 ",
        "\u{feff}41/13/10@2026-01-01\r\n",
        "41\t/13/10@\u{a0}2026-01-01\u{200b}",
    ];
    for text in
        epochs.map(|epoch| format!("41/13/10@{epoch}")).iter().map(String::as_str).chain(spaced)
    {
        assert_eq!(
            parse(text.as_bytes()),
            Ok(Layout::new(41, 13, 10, NEW_YEAR_MS).unwrap()),
            "{text}"
        );
    }
    for text in [
        "INSTAGRAM",
        " Instagram\n",
        "41/13/10@1314220021721",
        "41/13/10@2011-08-24 21:07:01.721+00",
    ] {
        assert_eq!(parse(text.as_bytes()), Ok(Layout::INSTAGRAM), "{text}");
    }
}

#[test]
fn a_preset_takes_another_epoch() {
    for text in ["tsid@2025-01-01", " TSID @ 1735689600000"] {
        assert_eq!(parse(text.as_bytes()).unwrap().to_string(), "42/10/12@2025-01-01");
    }
    assert_eq!(parse(b"tsid@2015-01-01").unwrap().to_string(), "discord");
}

#[test]
fn what_is_ambiguous_or_impossible_is_refused_with_the_cause() {
    for (text, cause) in [
        (" ", "empty"),
        ("snowflake", "instagram, twitter, discord, mastodon, tsid, pgedge, js53"),
        ("42/13/10@2026-01-01", "65 bits"),
        ("4294967295/4294967295/2@0", "8589934592 bits"),
        ("0/13/10@2026-01-01", "1 to 52 bits, not 0"),
        ("53/0/0@2026-01-01", "1 to 52 bits, not 53"),
        ("20/32/0@2026-01-01", "at most 31 bits"),
        ("41/13@2026-01-01", "3 widths, not 2"),
        ("41/5/5/12@2026-01-01", "3 widths, not 4"),
        ("41/-13/10@2026-01-01", "\"-13\" is not a number of bits"),
        ("41/13/10", "epoch is missing"),
        ("tsid@", "epoch is missing"),
        ("snowflake@2026-01-01", "no such preset"),
        ("Sonyflake", "ticks of 10 ms"),
        ("sonyflake@2014-09-01", "ticks of 10 ms"),
        ("baidu", "counts in seconds"),
        ("UidGenerator", "counts in seconds"),
        ("41/13/9@1609459200", "@2021-01-01."),
        ("41/13/9@1609459200", "@1970-01-19T15:04:19.200Z."),
    ] {
        assert_refused(parse(text.as_bytes()), Kind::InvalidText, cause);
    }
    for (epoch, cause) in [
        ("2026-01-01T00:00:00", "no offset"),
        ("2026-01-01 12:30", "no offset"),
        ("1767225600", "looks like seconds"),
        ("20260101", "without hyphens"),
        ("1767225600000000", "outside the years"),
        ("1969-12-31", "outside the years"),
        ("2026-01-01T00:00:00.0001Z", "finer than a millisecond"),
        ("2016-12-31T23:59:60Z", "leap second"),
        ("2026-02-30", "not a date"),
        ("01/02/2026", "not a date"),
        ("26-01-02", "not a date"),
        ("2026-01-01 00:00 EST", "not a date"),
        ("2026-01-01 00:00 UTC+2", "not a date"),
        ("1.76723E+12", "not a date"),
        ("now", "not a date"),
    ] {
        assert_refused(parse(format!("41/13/10@{epoch}").as_bytes()), Kind::InvalidText, cause);
    }
}
