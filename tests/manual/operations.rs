//! The procedures of docs/operations/monitoring.md.

use harness::{Server, Setup, assert_shows, steps};

#[test]
fn the_operations_page_cures_a_wrong_clock_and_a_lossy_failover() {
    let [rewind] = steps("docs/operations/monitoring.md", "The clock jumped ahead");
    let [advance] = steps("docs/operations/monitoring.md", "Failover");
    let watch = "SELECT kind, shard_id, state FROM shardid.status WHERE state <> 'ok'";
    let settings = &["shardid.shards = '5'"];
    let server = Setup { movable_clock: true, settings, ..Setup::default() }.start();
    let mut db = server.owner();
    server.set_clock("2030-01-01 00:00:00");
    db.run("SELECT next_id(5), otid_generate()");
    assert_eq!(db.text(watch), "");

    server.set_clock("2031-01-01 00:00:00");
    db.run("SELECT next_id(5), otid_generate()");
    server.set_clock("2030-01-01 00:00:10");
    assert_shows(&db.text(watch), &["shard|5|clock_behind", "otid||clock_behind"]);
    db.run(&rewind);
    assert_eq!(db.text(watch), "");
    assert!(
        db.holds("SELECT greatest(id_time(next_id(5)), otid_time(otid_generate())) < '2030-01-02'")
    );

    db.run(&advance);
    assert!(db.holds("SELECT id_time(next_id(5)) >= '2030-01-01 00:00:15Z'"));
    assert_shows(&db.text(watch), &["shard|5|clock_behind"]);
}

#[test]
fn the_recovery_page_advances_a_shard_past_copied_rows() {
    let [advance] = steps("docs/operations/monitoring.md", "Restores and clones");
    let server = Server::start();
    let mut db = server.owner();
    db.run("CREATE TABLE photos AS SELECT id_make(now() + interval '10 min', 5, 7) AS id");
    db.run(&advance);
    assert!(db.holds("SELECT next_id(5) > id FROM photos"));
}
