//! A counter's first use creates its sequence when it commits, and never at the commit's expense.

use harness::{Connection, History, Server, Setup, wait_until};

const SEQUENCES: &str = "SELECT count(*) FROM pg_sequences WHERE sequencename ~ '^shard_'";

fn has_sequence(db: &mut Connection, shard: i64) -> bool {
    db.holds(&format!("SELECT to_regclass('shardid.shard_{shard}') IS NOT NULL"))
}

#[test]
fn first_uses_that_roll_back_create_nothing() {
    let server = Setup { settings: &["autovacuum = off"], ..Setup::default() }.start();
    let mut db = server.superuser();
    db.run(
        "CREATE TABLE photos (id bigint, user_id bigint);
         CREATE TRIGGER id BEFORE INSERT ON photos FOR EACH ROW EXECUTE FUNCTION next_id_trigger(id, user_id, 2000)",
    );
    let traces = "SELECT pg_relation_size('pg_class'), pg_relation_size('pg_depend'),
                         (SELECT count(*) FROM pg_database, pg_ls_dir('base/' || oid) f WHERE datname = 'app' AND f ~ '^[0-9]+$')";
    let before = db.text(traces);
    for from in (0..2000).step_by(10) {
        db.run(&format!(
            "BEGIN; INSERT INTO photos (user_id) SELECT generate_series({from}, {from} + 9); ROLLBACK"
        ));
    }
    assert_eq!(db.text(traces), before);
}

#[test]
fn the_first_use_that_commits_creates_the_sequence_though_its_lease_is_another_s() {
    let settings = &["max_prepared_transactions = 1"];
    let server = Setup { movable_clock: true, settings, ..Setup::default() }.start();
    // Frozen, so that no lease runs out.
    server.set_clock("2030-01-01 00:00:00");
    let mut db = server.owner();
    db.run("BEGIN; SELECT next_id(5), next_id(6), next_id(7); ROLLBACK");
    assert_eq!(db.int(SEQUENCES), 0);
    db.run("SELECT next_id(5)");
    server.owner().run("BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT next_id(6); COMMIT");
    db.run("BEGIN; SELECT next_id(7); PREPARE TRANSACTION 'p'");
    db.run("COMMIT PREPARED 'p'");
    assert_eq!(db.int(SEQUENCES), 3);
    assert!(
        db.holds(
            "SELECT bool_and(ceiling > counter_time) FROM shardid.status WHERE kind = 'shard'"
        )
    );
}

#[test]
fn a_sequence_that_cannot_be_created_fails_no_commit() {
    let mut server = Server::with_movable_clock();
    let (mut db, mut history) = (server.owner(), History::default());
    db.run("CREATE TABLE kept (id bigint)");
    for (shard, obstacle) in [
        (5, "CREATE TYPE shardid.shard_5 AS ENUM ()"),
        (6, "REVOKE CREATE ON SCHEMA shardid FROM owner"),
    ] {
        let call = format!("next_id({shard})");
        db.run(obstacle);
        db.run(&format!("BEGIN; INSERT INTO kept VALUES ({call}); COMMIT"));
        history.take(&mut server.owner(), &[&call]);
        assert_eq!(db.int(&format!("SELECT count(*) FROM kept WHERE id_shard(id) = {shard}")), 1);
    }
    assert!(!has_sequence(&mut db, 5));
    assert_eq!(db.notices(), [""; 0]);
    server.set_clock("-3600");
    server.crash_and_restart();
    history.take(&mut server.owner(), &["next_id(5)", "next_id(6)"]);
}

#[test]
fn a_commit_does_not_wait_to_create_a_sequence() {
    let server = Server::start();
    let (mut holder, mut db) = (server.owner(), server.owner());
    holder.run("BEGIN; SELECT shardid.advance(5, 0)");
    // One thread drives both, so a wait would last until the timeout, which the creation swallows.
    db.run("SET lock_timeout = '5s'");
    server.reconfigure(&["log_lock_waits = on", "deadlock_timeout = 1ms"]);
    db.run("SELECT next_id(5), next_id(6)");
    assert!(!has_sequence(&mut db, 5) && has_sequence(&mut db, 6));
    assert!(!server.log().contains("still waiting"));
}

#[test]
fn no_role_can_make_more_sequences_than_a_default_server_dumps() {
    let mut server = Server::with_movable_clock();
    server.superuser().run("CREATE ROLE anyone LOGIN");
    let wide = |shard| format!("next_id({shard}, '41/20/2@2020-01-01')");
    let mut history = History::default();
    for (start, shards) in [(0, 8000..9100), (1, 500_000..500_064)] {
        server.set_clock(&format!("-{}", start * 3600));
        server.restart();
        let mut db = server.connect("anyone", "app");
        for from in shards.step_by(32) {
            db.run(&format!("SELECT {} FROM generate_series({from}, {from} + 31) n", wide("n")));
        }
        history.take(&mut db, &[wide("500000"), "next_id(5)".into()]);
        assert_eq!(db.int(SEQUENCES), 1024);
    }
    let dump = harness::output_of(server.tool("pg_dump").arg("--data-only"));
    assert_eq!(dump.matches("setval('shardid.shard_").count(), 1024);
}

#[test]
fn a_commit_gives_its_sequence_up_for_any_other_lock() {
    let server = Server::start();
    let (mut db, mut other) = (server.owner(), server.owner());
    for (shard, obstacle) in [
        (5, "ALTER SEQUENCE shardid.all_shards_copy OWNER TO owner"),
        (6, "CREATE SEQUENCE shardid.shard_6"),
    ] {
        db.run(&format!("BEGIN; SELECT next_id({shard})"));
        other.run(&format!("BEGIN; {obstacle}"));
        // One thread drives both, so a commit that waited would wait for ever.
        db.run("SET LOCAL lock_timeout = '30s'; COMMIT");
        other.run("ROLLBACK");
        assert!(!has_sequence(&mut db, shard));
    }
}

#[test]
fn a_first_use_in_a_subscriptions_first_copy_gets_its_sequence() {
    let settings = &["wal_level = logical"];
    let (source, target) = (Setup { settings, ..Setup::default() }.start(), Server::start());
    let table = "CREATE TABLE photos (id bigint, user_id bigint)";
    source.superuser().run(&format!(
        "{table}; INSERT INTO photos VALUES (NULL, 5); CREATE PUBLICATION p FOR TABLE photos"
    ));
    let mut db = target.superuser();
    db.run(&format!(
        "{table}; CREATE TRIGGER id BEFORE INSERT ON photos FOR EACH ROW EXECUTE FUNCTION next_id_trigger(id, user_id, 8);
         ALTER TABLE photos ENABLE ALWAYS TRIGGER id"
    ));
    let address = format!("host={} dbname=app user=postgres", source.dir().display());
    db.run(&format!("CREATE SUBSCRIPTION s CONNECTION '{address}' PUBLICATION p"));
    wait_until("the row is copied", || db.int("SELECT count(id) FROM photos") == 1);
    assert!(has_sequence(&mut db, 5));
}
