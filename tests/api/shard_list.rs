//! `shardid.shards`: the shards that a server may issue for.

use harness::{Connection, Edition, Server, Setup};

pub fn server_with(settings: &[&str]) -> Server {
    Setup { settings, ..Setup::default() }.start()
}

#[track_caller]
pub fn assert_issues(db: &mut Connection, shard: i64) {
    assert_eq!(db.int(&format!("SELECT id_shard(next_id({shard}))")), shard);
}

#[track_caller]
pub fn assert_unlisted(db: &mut Connection, shard: i64) {
    let error = db.fails(&format!("SELECT next_id({shard})"), "55000");
    assert!(error.contains("shardid.shards"), "{error}");
}

#[test]
fn only_listed_shards_issue_and_a_reload_reaches_open_connections() {
    let server = Setup {
        movable_clock: true,
        settings: &["shardid.shards = '0-7,4000'"],
        ..Setup::default()
    }
    .start();
    let (mut idle, mut in_transaction) = (server.owner(), server.owner());
    [0, 7, 4000].into_iter().for_each(|shard| assert_issues(&mut idle, shard));
    [8, 3999, 4001].into_iter().for_each(|shard| assert_unlisted(&mut idle, shard));
    idle.fails("SELECT next_id(8, 'twitter')", "55000");
    idle.fails("SET shardid.shard_id = 8; SELECT next_id()", "55000");
    assert!(idle.holds("SELECT to_regclass('shardid.shard_8') IS NULL"));

    // With the clock behind the counter the lease lasts, so no renewal can be what notices the change.
    server.set_clock("-3600");
    assert_issues(&mut idle, 7);
    in_transaction.run("BEGIN");
    assert_issues(&mut in_transaction, 7);
    server.reconfigure(&["shardid.shards = '8'"]);
    assert_unlisted(&mut idle, 7);
    assert_unlisted(&mut in_transaction, 7);
    assert_issues(&mut idle, 8);
    let state = "SELECT state FROM shardid.status WHERE shard_id = 7 OR kind = '7 mod 64'";
    assert_eq!(idle.text(state), "not_listed");

    server.reconfigure(&["shardid.shards = 'none'"]);
    assert_unlisted(&mut idle, 8);
    assert!(idle.holds("SELECT otid_generate() > 0"));
}

#[test]
fn a_malformed_list_in_the_configuration_file_allows_no_other_shard() {
    let mut server = server_with(&["shardid.shards = '0-7'"]);
    let mut open = server.owner();
    assert_issues(&mut open, 5);
    server.reconfigure(&["shardid.shards = '0-7;9'"]);
    assert_unlisted(&mut open, 8);
    assert_unlisted(&mut server.owner(), 8);

    for preloaded in if Edition::is_native() { &["", "pg_shardid"][..] } else { &[""] } {
        server.stop();
        server.configure(&[
            "shardid.shards = '0-7;9'",
            &format!("shared_preload_libraries = '{preloaded}'"),
        ]);
        server.start_again();
        let mut db = server.owner();
        [5, 8, 9].into_iter().for_each(|shard| assert_unlisted(&mut db, shard));
        assert!(server.log().contains("\"0-7;9\" is not a shard"));

        server.reconfigure(&["shardid.shards = '0-7,9'"]);
        assert_issues(&mut db, 9);
        assert_unlisted(&mut db, 8);
    }
}
