//! Bad input gets its SQLSTATE and its cause, and changes nothing.

use harness::{Edition, History, Server};

/// A call, its SQLSTATE, and words that its error must hold.
const REFUSALS: &[(&str, &str, &[&str])] = &[
    ("next_id(8192)", "22023", &["shard_id 8192", "0 to 8191"]),
    ("next_id(-1)", "22023", &["shard_id -1", "0 to 8191"]),
    ("next_id(4294967301)", "22023", &["4294967301"]),
    ("next_id(-9223372036854775808)", "22023", &["-9223372036854775808"]),
    ("next_id(NULL)", "22004", &["shard_id"]),
    ("next_id(5, NULL)", "22004", &["layout"]),
    ("next_id()", "55000", &["shardid.shard_id"]),
    ("next_id(5, 'flake')", "22P02", &["flake", "twitter"]),
    ("next_id(5, '30/13/10@2020-01-01')", "2200H", &["2020-01-13"]),
    ("next_id(6, '30/13/10@2020-01-01')", "2200H", &["2020-01-13"]),
    ("next_id(5, '41/13/10@2999-01-01')", "22023", &["2999-01-01"]),
    ("id_make('2011-01-01Z', 0, 0)", "22023", &["2011-01-01", "2011-08-24", "2046-06-27"]),
    ("id_make('2047-01-01Z', 0, 0)", "22023", &["2047-01-01", "2046-06-27"]),
    ("id_make('infinity', 0, 0)", "22023", &["infinity"]),
    ("id_make('-infinity', 0, 0)", "22023", &["-infinity"]),
    ("id_make('294276-01-01Z', 0, 0)", "22023", &["2046-06-27"]),
    ("id_make(now(), 8192, 0)", "22023", &["8192", "0 to 8191"]),
    ("id_make(now(), 0, 1024)", "22023", &["1024", "0 to 1023"]),
    ("id_make(now(), 0, -1)", "22023", &["-1", "0 to 1023"]),
    ("otid_make('1969-12-31 23:59:59.9999Z', 0)", "22023", &["1969-12-31", "1970-01-01"]),
    ("otid_make('2039-09-07 15:47:35.552Z', 0)", "22023", &["2039-09-07T15:47:35.551Z"]),
    ("otid_make(now(), 4194304)", "22023", &["4194304", "0 to 4194303"]),
    ("otid_make(now(), -1)", "22023", &["-1", "0 to 4194303"]),
    ("otid_generate('infinity')", "22023", &["infinity"]),
    ("(-1)::otid", "23514", &["otid"]),
    ("id_from_base32('U')", "22P02", &["\"U\""]),
    ("id_from_shortcode('___________')", "22003", &["63 bits"]),
    ("id_encrypt(1, 'short')", "22023", &["5 bytes", "16 or 32"]),
    ("shardid.advance(8192, 1)", "22023", &["0 to 8191"]),
    ("shardid.advance(5, -1)", "22023", &["-1"]),
    ("shardid.advance(5, NULL)", "22004", &["past_id"]),
    ("shardid.advance(5, id_floor(now() + '2 hours'))", "22023", &["force"]),
    ("shardid.advance(6, 9223372036854775807)", "22023", &["force"]),
    ("shardid.advance_otid(otid_floor(now() + '2 hours'))", "22023", &["force"]),
    ("shardid.rewind(-1)", "22023", &["0 to 8191"]),
    ("shardid.rewind(NULL)", "22004", &["shard_id"]),
    ("shardid.adopt('5')", "22P02", &["no token"]),
];

const DECODERS: [&str; 10] = [
    "id_decode",
    "id_time",
    "id_shard",
    "id_sequence",
    "id_json",
    "id_to_base32",
    "id_to_shortcode",
    "otid_time",
    "otid_random",
    "otid_thread_id",
];

#[test]
fn bad_input_is_explained_and_moves_no_counter() {
    let server = Server::start();
    let mut db = server.owner();
    db.run("SELECT next_id(5), otid_generate()");
    let counters = "SELECT shard_id, counter_time, ceiling FROM shardid.status ORDER BY 1;
                    SELECT sequencename, last_value FROM pg_sequences ORDER BY 1";
    let (before, sequence) =
        (db.int("SELECT id_sequence(next_id(5))"), "SELECT id_sequence(next_id(5))");
    let state = db.rows(counters);

    for (call, sqlstate, words) in REFUSALS {
        let error = db.fails(&format!("SELECT {call}"), sqlstate);
        assert!(words.iter().all(|word| error.contains(word)), "{call}\n{error}");
    }
    for decoder in DECODERS {
        assert!(db.fails(&format!("SELECT {decoder}(-7)"), "22023").contains("-7"), "{decoder}");
    }
    for shard in [5, 6] {
        assert!(
            db.fails(&format!("BEGIN READ ONLY; SELECT next_id({shard})"), "25006")
                .contains("next_id")
        );
        db.run("ROLLBACK");
    }

    assert_eq!(db.rows(counters), state);
    if Edition::is_native() {
        assert_eq!(db.int(sequence), before + 1);
    }
}

#[test]
fn a_latin1_database_gets_the_same_results_and_errors() {
    let server = Server::start();
    server.owner().run("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0");
    let mut db = server.connect("owner", "latin");
    db.run(r#"CREATE SCHEMA "clés"; CREATE EXTENSION pg_shardid SCHEMA "clés"; SET search_path = "clés""#);
    assert_eq!(
        db.text("SELECT id_shard(next_id(5)), id_to_base32(432511671823499267)"),
        "5|0C04Q2BR40003"
    );
    assert_eq!(db.text("SELECT id_json(next_id(5)) -> 'shard_id', otid_thread_id(7)"), "5|root:7");
    for call in [
        "id_from_base32('é')",
        "id_from_shortcode('ÿé')",
        "id_shard(1, 'été')",
        "shardid.adopt('é')",
    ] {
        db.fails(&format!("SELECT {call}"), "22P02");
    }
    db.fails("SELECT id_decrypt('é', '0123456789abcdef')", "22P02");
    if Edition::is_native() {
        server
            .connect("postgres", "latin")
            .fails("SELECT \"clés\".next_id(5); SET shardid.shards = 'é'", "22023");
    }
}

#[test]
fn a_wait_for_the_extensions_lock_can_be_interrupted_and_caught() {
    let server = Server::start();
    let (mut db, mut dropping, mut history) = (server.owner(), server.owner(), History::default());
    history.take_all(&mut db);
    dropping.run("BEGIN; DROP EXTENSION pg_shardid");
    db.run("SET lock_timeout = '20ms'");
    for call in ["next_id(5)", "otid_generate()"] {
        db.fails(&format!("SELECT {call}"), "55P03");
    }
    db.run("BEGIN; DO $$ BEGIN PERFORM next_id(5); EXCEPTION WHEN lock_not_available THEN END $$");
    dropping.run("ROLLBACK");
    history.take_all(&mut db);
    // The failed attempt must not pass for holding the lock.
    dropping.fails("SET lock_timeout = '20ms'; DROP EXTENSION pg_shardid", "55P03");
    db.run("COMMIT");
    assert_eq!(db.notices(), [""; 0]);
}

#[test]
fn a_generator_is_refused_in_a_function_wrongly_marked_parallel_safe() {
    let server = Server::with_movable_clock();
    // Frozen, so that the lease lasts and only the parallel mode can close the hot path.
    server.set_clock("2030-01-01 00:00:00");
    let mut db = server.owner();
    let force = server.installation.force_parallel_setting();
    db.run("CREATE FUNCTION marked() RETURNS bigint LANGUAGE plpgsql PARALLEL SAFE AS 'BEGIN RETURN next_id(5); END'");
    // Twice, since creating the sequence voids what the first call checked.
    (0..2).for_each(|_| db.run("SELECT marked()"));
    for workers in [0, 1] {
        db.run(&format!("SET {force} = on; SET max_parallel_workers = {workers}"));
        db.fails("SELECT marked()", "25000");
    }
}
