//! Every pure function gives the same result or the same SQLSTATE in both editions.

use harness::Server;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::side_by_side;

const OUTCOME: &str = "CREATE FUNCTION outcome(call text) RETURNS text LANGUAGE plpgsql AS $$
    BEGIN
        EXECUTE format('SELECT (%s)::text', call) INTO call;
        RETURN coalesce(call, 'null');
    EXCEPTION WHEN OTHERS THEN
        RETURN 'error ' || SQLSTATE;
    END $$";

/// Runs the calls that `draw` gives for that many rounds. `SEED` draws others.
fn compare(rounds: usize, draw: impl Fn(&mut SmallRng) -> Vec<String>) {
    let seed = std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut random = SmallRng::seed_from_u64(seed);
    let calls: Vec<String> = (0..rounds).flat_map(|_| draw(&mut random)).collect();
    let server = Server::start();
    let [native, sql] = side_by_side(&server).map(|mut db| {
        db.run(OUTCOME);
        let all = "SELECT array_agg(outcome(call)) FROM unnest($1::text[]) call";
        db.client.query_one(all, &[&calls]).unwrap().get::<_, Vec<String>>(0)
    });
    let differing: Vec<_> =
        calls.iter().zip(native.iter().zip(&sql)).filter(|(_, (a, b))| a != b).take(20).collect();
    assert!(differing.is_empty(), "{differing:#?}");
    let errors = native.iter().filter(|outcome| outcome.starts_with("error")).count();
    assert!((10..90).contains(&(errors * 100 / calls.len())), "{errors} of {} fail", calls.len());
    assert!(!native.iter().any(|outcome| outcome.starts_with("error 42")), "a call is malformed");
}

fn pick<T: Copy>(random: &mut SmallRng, choices: &[T]) -> T {
    *choices.choose(random).unwrap()
}

/// From 0 to `highest`, at or just past an end, or of any width.
fn number(random: &mut SmallRng, highest: i64) -> i64 {
    match random.random_range(0..10) {
        0..3 => pick(random, &[0, 1, -1, highest, highest - 1, highest.saturating_add(1)]),
        3 => pick(random, &[i64::MIN, i64::MAX, 1 << 32]),
        4 => random.random::<i64>() >> random.random_range(0..64),
        _ => random.random_range(0..=highest),
    }
}

fn or_null(random: &mut SmallRng, value: impl ToString) -> String {
    if random.random_bool(0.02) { "NULL".into() } else { format!("'{}'", value.to_string()) }
}

fn bigint(random: &mut SmallRng, highest: i64) -> String {
    let value = number(random, highest);
    or_null(random, value)
}

fn time(random: &mut SmallRng, epoch_ms: i64, span_ms: i64) -> String {
    if random.random_bool(0.15) {
        let ends =
            ["infinity", "-infinity", "4714-11-25 BC", "294276-12-31", "1969-12-31 23:59:59.9995Z"];
        let end = pick(random, &ends);
        return or_null(random, end);
    }
    let unix_ms = epoch_ms + number(random, span_ms).clamp(-1 << 40, 1 << 52);
    let (days, ms) = (unix_ms.div_euclid(86_400_000), unix_ms.rem_euclid(86_400_000));
    let micros = pick(random, &[0, 0, 1, 500, 999]);
    format!("timestamptz 'epoch' + '{days} days {} s {} ms {micros} us'", ms / 1000, ms % 1000)
}

/// With a few characters changed, more often than not.
fn damaged(random: &mut SmallRng, text: &str) -> String {
    let noise: Vec<char> =
        "0011259-/:+.,@ \t\nTZtzUuIlO_*\\'é\u{a0}\u{200b}\u{feff}\u{2212}\u{3000}\u{131}"
            .chars()
            .collect();
    let mut chars: Vec<char> = text.chars().collect();
    for _ in 0..pick(random, &[0, 0, 1, 1, 1, 2, 3]) {
        let start = random.random_range(0..=chars.len());
        let end = chars.len().min(start + random.random_range(0..2));
        let new = random.random_bool(0.7).then(|| pick(random, &noise));
        chars.splice(start..end, new);
    }
    let padding =
        " ".repeat(if random.random_bool(0.03) { random.random_range(210..260) } else { 0 });
    format!("'{padding}{}'", String::from_iter(chars).replace('\'', "''"))
}

#[test]
fn ids_agree_in_any_layout() {
    compare(300, |random| {
        let (time_bits, shard_bits, sequence_bits, epoch_ms) = if random.random_bool(0.2) {
            (41, 13, 10, 1_314_220_021_721)
        } else {
            let time_bits = random.random_range(1..=52);
            let shard_bits = random.random_range(0..=31.min(64 - time_bits));
            let room = 31.min(64 - time_bits - shard_bits);
            let sequence_bits = room.min(random.random_range(0..=room + 5));
            let epochs = [0, 253_402_300_799_999, random.random_range(1 << 37..1 << 42)];
            (time_bits, shard_bits, sequence_bits, pick(random, &epochs))
        };
        let layout =
            or_null(random, format!("{time_bits}/{shard_bits}/{sequence_bits}@{epoch_ms}"));
        let shift = shard_bits + sequence_bits;
        let max_id = i64::MAX >> (63 - time_bits - shift).max(0);
        let (id, at) = (bigint(random, max_id), time(random, epoch_ms, max_id >> shift));
        let [shard, sequence] =
            [shard_bits, sequence_bits].map(|bits| bigint(random, (1 << bits) - 1));
        let decoders = ["id_decode", "id_time", "id_shard", "id_sequence", "id_json"];
        let mut calls = Vec::from(decoders.map(|name| format!("{name}({id}, {layout})")));
        calls.extend([
            format!("id_time({id})"),
            format!("id_floor({at}, {layout})"),
            format!("id_make({at}, {shard}, {sequence}, {layout})"),
            format!("shardid.describe({layout})"),
            format!("id_span('{} ms', {layout})", number(random, 100_000).clamp(-1, 1 << 30)),
        ]);
        calls
    });
}

#[test]
fn otids_agree() {
    compare(200, |random| {
        let (a, b, at) =
            (bigint(random, i64::MAX), bigint(random, 1), time(random, 0, (1 << 41) - 1));
        let bits = number(random, (1 << 22) - 1) as i32;
        let decoders = ["otid_time", "otid_random", "otid_thread_id"];
        let mut calls = Vec::from(decoders.map(|name| format!("{name}({a})")));
        calls.extend([
            format!("otid_cmp({a}, {b})"),
            format!("otid_floor({at})"),
            format!("otid_make({at}, '{bits}')"),
            format!("otid_time(otid_generate({at}))"),
        ]);
        calls
    });
}

#[test]
fn layouts_are_read_alike() {
    compare(3000, |random| {
        let widths = pick(
            random,
            &["41/13/10", "42/10/12", " 41 / 5 / 7 ", "52/0/0", "1/31/31", "tsid", "Twitter"],
        );
        let date = pick(
            random,
            &["2020-01-01", "2024/2/29", "1970-01-01", "1969-12-31", "9999-12-31", "2015-01-01"],
        );
        let clock = pick(
            random,
            &["T23:59:59.999", " 1:02", "t10:20:30,5", " T 00:00:00.000000000", " 23:59:60"],
        );
        let offset = pick(random, &["Z", " UTC", "gmt", "+02", "-0230", " +23:59", "-01: 00", ""]);
        let typed = match random.random_range(0..10) {
            0 => pick(random, &["instagram", "JS53", "mastodon", "sonyflake", ""]).into(),
            1 => format!(
                "{widths}@{}",
                pick(random, &["0", "1609459200", "1577836800000", "253402300799999"])
            ),
            2 | 3 => format!("{widths}@{date}{}", pick(random, &["", "Z", " utc"])),
            _ => format!("{widths}@{date}{clock}{offset}"),
        };
        vec![format!("shardid.describe({})", damaged(random, &typed))]
    });
}

#[test]
fn text_forms_agree() {
    compare(300, |random| {
        let id = bigint(random, i64::MAX);
        let key = format!("'{}'", "k".repeat(pick(random, &[16, 16, 32, 32, 24, 0])));
        let prefix = pick(random, &["cus", "api_key", "a", &"x".repeat(32)]).to_string();
        let prefixed = damaged(random, &format!("{}_0c04q2br40003", prefix.replace('c', "C")));
        let (sound_prefix, prefix) = (format!("'{prefix}'"), damaged(random, &prefix));
        let mut code = |symbols: &[u8], length: usize| {
            let text: String = (0..length).map(|_| char::from(pick(random, symbols))).collect();
            damaged(random, &text)
        };
        vec![
            format!("id_to_base32({id})"),
            format!("id_to_shortcode({id})"),
            format!("id_to_prefixed({id}, {prefix})"),
            format!("id_from_prefixed({prefixed}, {prefix})"),
            format!("id_from_prefixed({prefixed}, {sound_prefix})"),
            format!("id_encrypt({id}, {key})"),
            format!("id_from_base32({})", code(b"01234778ZzaHiLo", 13)),
            format!("id_from_shortcode({})", code(b"AABCHIz09-_", 11)),
            format!("id_from_shortcode({})", code(b"ABz09-_", 2)),
            format!("id_decrypt({}, {key})", code(b"AABCHIz09-_", 11)),
            format!("id_decrypt(id_encrypt({id}, {key}), {key})"),
        ]
    });
}
