//! `shardid.advance_all` and `shardid.rewind_all`.

use harness::{Edition, History, Server, many_shards};

const WIDE: &str = "next_id(500000, '41/20/2@2020-01-01')";
const WIDE_TIME: &str = "id_time(next_id(500000, '41/20/2@2020-01-01'), '41/20/2@2020-01-01')";

/// The earliest and the latest time of a new ID of a counter of each kind, used before or not.
fn times(server: &Server) -> String {
    server.owner().text(&format!(
        "SELECT to_char(min(t), 'YYYY HH24:MI:SS'), to_char(max(t), 'YYYY HH24:MI:SS') FROM unnest(ARRAY[{WIDE_TIME},
             id_time(next_id(5)), id_time(next_id(199)), id_time(next_id(3000)), otid_time(otid_generate())]) t"
    ))
}

fn used_server() -> (Server, History) {
    let (server, mut history) = (Server::with_movable_clock(), History::default());
    server.set_clock("2030-01-01 00:00:00");
    history.take_all(&mut server.owner());
    history.take(&mut server.owner(), &[WIDE]);
    history.take(&mut server.owner(), &many_shards());
    (server, history)
}

#[test]
fn one_call_gives_every_counter_its_margin() {
    let (mut server, _) = used_server();
    let mut db = server.owner();
    db.run("SELECT shardid.advance(6, id_floor('2030-01-01 00:30:00Z')), next_id(5)");
    db.run("SELECT shardid.advance_all('5 s')");
    assert!(db.holds("SELECT id_time(next_id(5)) >= '2030-01-01 00:00:05Z'"));
    for _ in 0..2 {
        assert_eq!(times(&server), "2030 00:00:05|2030 00:00:05");
        assert!(server.owner().holds("SELECT id_time(next_id(6)) >= '2030-01-01 00:30:04.999Z'"));
        server.crash_and_restart();
    }
    let mut db = server.owner();
    for margin in ["'0 s'", "'-5 s'", "'25 hours'", "'1 month'", "'178000000 years'"] {
        let error = db.fails(&format!("SELECT shardid.advance_all({margin})"), "22023");
        assert!(error.contains("from a millisecond to a day"), "{error}");
    }
    db.fails("SELECT shardid.advance_all(NULL)", "22004");
}

#[test]
fn one_call_rewinds_every_counter_and_names_each() {
    let (mut server, mut history) = used_server();
    server.set_clock("2031-01-01 00:00:00");
    history.take_all(&mut server.owner());
    history.take(&mut server.owner(), &[WIDE]);
    server.owner().run("SELECT count(next_id(n)) FROM generate_series(0, 8191) n");
    server.set_clock("2030-01-01 00:00:10");
    let mut db = server.owner();
    let shards = if Edition::is_native() { "8193|500000" } else { "64|" };
    assert_eq!(
        db.rows(
            "SELECT regexp_replace(kind, '.* mod 64', 'shard'), count(*), max(shard_id), min(since)::time, min(until)::date
             FROM shardid.rewind_all() GROUP BY 1 ORDER BY 1"
        ),
        ["otid|1||00:00:10|2031-01-01", &format!("shard|{shards}|00:00:10|2031-01-01")]
    );
    assert_eq!(db.int("SELECT count(*) FROM shardid.rewind_all()"), 0);
    assert_eq!(times(&server), "2030 00:00:10|2030 00:00:10");
    server.crash_and_restart();
    assert!(times(&server).starts_with("2030 00:00:1") && !times(&server).contains("2031"));
}

#[test]
fn only_the_owner_may_call_them() {
    let server = Server::start();
    server.superuser().run("CREATE ROLE anyone LOGIN");
    for call in ["advance_all('5 s')", "rewind_all()"] {
        server.connect("anyone", "app").fails(&format!("SELECT shardid.{call}"), "42501");
    }
}
