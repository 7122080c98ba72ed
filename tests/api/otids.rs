//! Offline threading IDs.

use std::collections::HashSet;

use harness::{Edition, Server};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

#[test]
fn otid_make_agrees_with_the_method_of_messenger_clients() {
    let server = Server::start();
    let mut db = server.owner();
    let mut random = SmallRng::seed_from_u64(1);
    let drawn =
        (0..996).map(|_| (random.random_range(0..1_i64 << 41), random.random_range(0..1 << 22)));
    let ends = [(0, 0), (1_000_000, 4_194_303), (1_000_001, 0), ((1 << 41) - 1, 4_194_303)];
    let cases = drawn.chain(ends).map(|(unix_ms, bits)| {
        let otid = i64::from_str_radix(&format!("{unix_ms:b}{bits:022b}"), 2).unwrap();
        format!(
            "(timestamptz 'epoch' + '{} min {} ms', {bits}, {otid})",
            unix_ms / 60_000,
            unix_ms % 60_000
        )
    });
    let agreeing = db.int(&format!(
        "SELECT count(*) FROM (VALUES {}) AS cases (at, bits, otid)
         WHERE otid_make(at, bits) = otid AND otid_time(otid) = at AND otid_random(otid) = bits AND otid_floor(at) = otid - bits",
        cases.collect::<Vec<_>>().join(",")
    ));
    assert_eq!(agreeing, 1000);

    for fact in [
        "otid_make(to_timestamp(1000), 4194303) < otid_make(to_timestamp(1000.001), 0)",
        "'999'::otid < '1000'::otid",
        "(otid_cmp(999, 1000), otid_cmp(5, 5), otid_cmp(9223372036854775807, 0)) = (-1, 0, 1)",
        "otid_thread_id(7520940664699190245) = 'root:7520940664699190245'",
        "otid_floor('-infinity') = 0 AND otid_floor('infinity') = 9223372036854775807",
        "pg_typeof(otid_generate()) = 'otid'::regtype AND pg_typeof(otid_make(now(), 0)) = 'otid'::regtype",
        "typdefault IS NULL FROM pg_type WHERE typname = 'otid'",
    ] {
        assert!(db.holds(&format!("SELECT {fact}")), "{fact}");
    }
}

#[test]
fn otid_columns_use_their_index_and_mix_with_bigint() {
    let server = Server::start();
    let mut db = server.owner();
    db.run(
        "CREATE TABLE messages (id otid PRIMARY KEY DEFAULT otid_generate());
         CREATE TABLE likes (message_id bigint REFERENCES messages);
         INSERT INTO messages SELECT FROM generate_series(1, 20000);
         INSERT INTO likes SELECT id FROM messages LIMIT 3;
         ANALYZE messages, likes",
    );
    for rest in [
        "WHERE id = 5",
        "WHERE id = '5'::otid",
        "WHERE id < 7520940664",
        "JOIN likes ON message_id = id",
    ] {
        let plan = db.text(&format!("EXPLAIN SELECT * FROM messages {rest}"));
        assert!(plan.contains("messages_pkey") && !plan.contains("Filter"), "{plan}");
    }
    assert_eq!(db.int("SELECT count(*) FROM messages JOIN likes ON message_id = id"), 3);
    db.fails("INSERT INTO likes VALUES (5)", "23503");
    db.fails("INSERT INTO messages VALUES (-1)", "23514");
}

#[test]
fn new_connections_do_not_share_random_bits() {
    // Preloading is when a generator could be seeded before the fork.
    let server = harness::Setup {
        settings: if Edition::is_native() {
            &["shared_preload_libraries = pg_shardid"]
        } else {
            &[]
        },
        ..Default::default()
    }
    .start();
    for draw in ["otid_generate('2030-01-01Z')", "otid_generate() & 63"] {
        let draws = (0..8)
            .map(|_| server.owner().ints(&format!("SELECT {draw} FROM generate_series(1, 12)")));
        assert_eq!(draws.collect::<HashSet<_>>().len(), 8, "{draw}");
    }
}

#[test]
fn an_otid_for_a_given_time_has_22_random_bits_and_moves_no_counter() {
    let server = Server::start();
    let mut db = server.owner();
    db.run("CREATE TABLE made AS SELECT otid_generate('2039-01-01Z') AS id FROM generate_series(1, 200)");
    assert!(db.holds("SELECT bool_and(otid_time(id) = '2039-01-01Z') FROM made"));
    assert_eq!(
        db.text("SELECT bit_and(otid_random(id)), bit_or(otid_random(id)) FROM made"),
        "0|4194303"
    );
    assert!(db.holds("SELECT otid_time(otid_generate()) <= clock_timestamp()"));
}
