//! Under which shards `shardid.status` shows a counter that several share.

use harness::{Connection, Setup};

use super::sql_server;

fn shards(db: &mut Connection) -> Vec<String> {
    db.rows("SELECT coalesce(shard_id::text, kind), state FROM shardid.status WHERE kind <> 'otid'")
}

#[test]
fn a_counter_is_shown_under_the_shards_that_may_use_it() {
    let mut server = sql_server(Setup::default());
    let mut db = server.owner();
    db.run("SELECT shardid.configure('shards', '64-135')");
    db.run("SELECT next_id(71)");
    assert_eq!(shards(&mut db), ["71|ok", "135|ok"]);

    server.crash_and_restart();
    let mut db = server.owner();
    db.run("SELECT shardid.advance_all('1 ms')");
    assert_eq!(shards(&mut db), ["71|ok", "135|ok"]);

    db.run("SELECT shardid.configure('shards', '0-3')");
    assert_eq!(shards(&mut db), ["7 mod 64|not_listed"]);
    let token = db.text("CALL shardid.release(71, NULL)");
    assert_eq!(shards(&mut db), ["71|fenced"]);
    db.run(&format!("SELECT shardid.adopt('{token}'), shardid.configure('shards', '7')"));
    assert_eq!(shards(&mut db), ["7|ok", "71|not_listed"]);
}

#[test]
fn without_a_list_no_row_names_a_shard() {
    let server = sql_server(Setup::default());
    let mut db = server.owner();
    db.run("SELECT next_id(71), next_id(0), shardid.advance(127, id_floor(now() + '30 min'))");
    assert_eq!(
        db.rows("SELECT shard_id, kind, state FROM shardid.status"),
        ["|0 mod 64|ok", "|7 mod 64|ok", "|63 mod 64|clock_behind", "|otid|ok"]
    );
    assert_eq!(db.rows("SELECT shard_id, kind FROM shardid.rewind_all()"), ["|63 mod 64"]);
}

#[test]
fn a_fence_does_not_hide_a_clock_that_is_behind_another_shard() {
    let server = sql_server(Setup::default());
    let mut db = server.owner();
    db.run("CALL shardid.release(7, NULL)");
    db.run("SELECT shardid.advance(71, id_floor(now() + '30 min'))");
    assert_eq!(shards(&mut db), ["7|fenced", "7 mod 64|clock_behind"]);
}
