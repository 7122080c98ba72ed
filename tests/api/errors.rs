//! Errors in another encoding, and in a wait for a lock.

use harness::{Edition, History, Server};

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
