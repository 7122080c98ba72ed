//! Any role may take IDs. Only the owner may move a counter.

use harness::{Server, assert_increasing};

#[test]
fn a_role_with_only_insert_can_insert_and_cannot_move_a_counter() {
    let server = Server::start();
    let mut owner = server.owner();
    server.superuser().run("CREATE ROLE writer LOGIN");
    owner.run(
        "CREATE TABLE photos (id bigint DEFAULT next_id(5), otid otid DEFAULT otid_generate());
         GRANT INSERT ON photos TO writer",
    );
    let mut writer = server.connect("writer", "app");
    writer.run("INSERT INTO photos SELECT FROM generate_series(1, 3000)");
    assert_eq!(writer.text("SELECT current_user"), "writer");
    assert_eq!(
        owner
            .text("SELECT DISTINCT sequenceowner FROM pg_sequences WHERE sequencename ~ '_5|otid'"),
        "owner"
    );

    let counters = "SELECT shard_id, state, counter_time, ceiling FROM shardid.status ORDER BY 1";
    let before = writer.rows(counters);
    assert_eq!(before.len(), 2);
    for statement in [
        "SELECT shardid.advance(5, id_floor(now() + '1 minute'))",
        "SELECT shardid.advance_otid(otid_floor(now() + '1 minute'))",
        "SELECT shardid.rewind(5)",
        "SELECT shardid.rewind_otid()",
        "CALL shardid.release(5, NULL)",
        &format!(
            "SELECT shardid.adopt('shardid1.5.1.0.{:08x}')",
            crc32fast::hash(b"shardid1.5.1.0")
        ),
        "INSERT INTO shardid.fences VALUES (5, 1, true, 0)",
        "DELETE FROM shardid.fences",
        "SELECT setval('shardid.shard_5', 1)",
        "SELECT nextval('shardid.shard_5')",
        "SELECT setval('shardid.otid_counter', 1)",
        "SELECT setval('shardid.all_shards', 1)",
        "ALTER SEQUENCE shardid.shard_5 RESTART",
        "DROP SEQUENCE shardid.shard_5",
        "CREATE SEQUENCE shardid.shard_6",
        "SET shardid.max_lead = '1min'",
        "SET shardid.shards = 'all'",
    ] {
        writer.fails(statement, "42501");
    }
    assert_eq!(writer.rows(counters), before);

    assert_eq!(writer.int("SET shardid.shard_id = 9; SELECT id_shard(next_id())"), 9);
    assert_increasing(&owner.ints("SELECT id FROM photos"));
    owner.run("SELECT shardid.advance(5, id_floor(now() + '1 minute'))");
    assert!(writer.holds("SELECT id_time(next_id(5)) > now() + '1 second'"));
}

#[test]
fn a_setting_made_before_the_library_loads_needs_the_same_rights() {
    let server = Server::start();
    let mut db = server.owner();
    db.run("SET shardid.max_lead = '1min'; SET shardid.shard_id = 3");
    assert_eq!(db.int("SELECT id_shard(next_id())"), 3);
    assert_eq!(db.text("SHOW shardid.max_lead"), "1s");
}

#[test]
fn no_function_runs_with_its_owners_rights() {
    assert_eq!(Server::start().owner().text("SELECT proname FROM pg_proc WHERE prosecdef"), "");
}
