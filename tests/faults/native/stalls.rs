//! What could hold `next_id` up, or cost more with each call.

use std::{fs, thread};

use harness::{Connection, Server, Setup, assert_increasing, wait_until};

#[test]
fn a_vacuum_full_that_waits_for_the_fences_stops_no_shard_in_use() {
    let server = Server::with_movable_clock();
    let (mut reader, mut db, mut admin) = (server.owner(), server.owner(), server.superuser());
    let first = db.int("SELECT next_id(5)");
    reader.run("BEGIN; SELECT * FROM shardid.status");
    admin.run("SET lock_timeout = '1s'");
    admin.run("VACUUM FULL shardid.fences");

    // As pg_dump does.
    reader.run("SELECT * FROM shardid.fences");
    let mut vacuum = server.superuser();
    let vacuum = thread::spawn(move || vacuum.run("VACUUM FULL shardid.fences"));
    wait_until("the VACUUM waits", || admin.holds("SELECT bool_or(NOT granted) FROM pg_locks"));
    server.set_clock("+10");
    let renewed = "SET statement_timeout = '20s'; SELECT next_id(5)";
    assert_increasing(&[first, db.int(renewed), server.owner().int(renewed)]);
    reader.run("COMMIT");
    vacuum.join().unwrap();
}

#[test]
fn status_lists_shards_that_share_a_hash_chain() {
    let server = Server::start();
    let mut db = server.owner();
    db.run("SELECT count(next_id(n * 2048, '42/20/1@2020-01-01')) FROM generate_series(1, 500) n");
    assert_eq!(
        db.text("SELECT count(*), count(counter_time), sum(shard_id % 2048) FROM shardid.status WHERE kind = 'shard'"),
        "500|500|0"
    );
}

fn wal_bytes(db: &mut Connection, sql: &str) -> i64 {
    let start = db.text("SELECT pg_current_wal_insert_lsn()");
    db.run(sql);
    db.int(&format!("SELECT pg_current_wal_insert_lsn() - '{start}'"))
}

#[test]
fn a_private_lease_serves_many_ids() {
    let server = Setup { settings: &["autovacuum = off"], ..Setup::default() }.start();
    let mut db = server.owner();
    let token = db.text("CALL shardid.release(5, NULL)");
    for (shard, opening) in [
        (5, format!("shardid.adopt('{token}')")),
        (6, "shardid.advance(6, id_floor(now() + interval '30 min'))".into()),
    ] {
        db.run(&format!("BEGIN; SELECT {opening}"));
        let ids = format!("SELECT count(next_id({shard})) FROM generate_series(1, 100000)");
        let bytes = wal_bytes(&mut db, &ids);
        assert!(bytes < 100_000, "{bytes} bytes of WAL after {opening}");
        db.run("COMMIT");
    }
}

#[test]
fn quiet_shards_on_the_floor_share_a_record() {
    let server = Server::with_movable_clock();
    server.set_clock("2030-01-01 00:00:00");
    let mut db = server.owner();
    let every_shard = "SELECT count(next_id(n)) FROM generate_series(0, 8191) n";
    db.run(&format!("BEGIN; {every_shard}"));
    server.set_clock("2030-01-01 00:00:10");
    let bytes = wal_bytes(&mut db, every_shard);
    assert!(bytes < 100_000, "{bytes} bytes of WAL");
}

#[test]
fn refusals_leak_no_memory() {
    let server = Server::start();
    let mut db = server.owner();
    let status = format!("/proc/{}/status", db.int("SELECT pg_backend_pid()"));
    let mut kilobytes_after = |refusals: u32| {
        db.run(&format!(
            "BEGIN READ ONLY; DO $$ BEGIN FOR n IN 1..{refusals} LOOP
                 BEGIN PERFORM next_id(5); EXCEPTION WHEN read_only_sql_transaction THEN END;
             END LOOP; END $$; COMMIT"
        ));
        let status = fs::read_to_string(&status).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
        line.trim().trim_end_matches(" kB").parse::<i64>().unwrap()
    };
    let before = kilobytes_after(15_000);
    let grown = kilobytes_after(15_000) - before;
    assert!(grown < 200, "{grown} kB more");
}

#[test]
fn shared_memory_whose_file_is_gone_asks_for_a_restart() {
    let mut server = Server::start();
    let segments = || {
        let files = fs::read_dir(server.data_dir().join("pg_dynshmem")).unwrap();
        files.map(|file| file.unwrap().path()).collect::<Vec<_>>()
    };
    let postgres_own = segments();
    let before = server.owner().int("SELECT next_id(5)");
    for file in segments().into_iter().filter(|file| !postgres_own.contains(file)) {
        fs::remove_file(file).unwrap();
    }
    let mut db = server.owner();
    for _ in 0..2 {
        assert!(db.fails("SELECT next_id(5)", "55000").contains("Restart the server"));
    }
    server.restart();
    assert!(server.owner().int("SELECT next_id(5)") > before);
}
