//! What a release stored opens whole: from a dump, under its own SQL, and through an update.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::{fs, thread};

use harness::{
    Connection, Edition, Server, Setup, assert_increasing, output_of, project_path, releases,
    sql_blocks, wait_until,
};

/// Before the dump was made.
const EARLIER: &str = "2026-12-01 00:00:00";
const INSTALLED_VERSION: &str = "SELECT extversion FROM pg_extension WHERE extname = 'pg_shardid'";

/// The changelog's step for a layout that only the application's statements name.
const ALLOW_OWN_LAYOUT: &str = "SELECT shardid.allow_layout('41/17/5@2026-01-01')";
/// And its step after a restore.
const ALLOW_LAYOUTS: &str =
    "SELECT shardid.allow_layout(layout) FROM shardid.id_columns WHERE layout IS NOT NULL";

/// Each holds of `contents.sql`, whichever library ran it.
const STORED: &[&str] = &[
    "SELECT count(*) = 9 AND bool_and(parts = id_decode(id, layout)) FROM formats",
    "SELECT count(*) = 3 AND bool_and((id, tweet, custom) = (1, 2, 3)) FROM photo_shards",
    "SET enable_seqscan = off;
     SELECT count(*) = 3 FROM photos WHERE id_time(custom, '41/12/10@2020-02-03T04:05:06.789Z') > '2026-12-02';
     RESET enable_seqscan",
    "SELECT count(*) = 3 AND bool_and((sent, thread) = (otid_time(otid), otid_thread_id(otid))) FROM messages",
    "SELECT count(*) = 3 AND bool_and(id = ALL (ARRAY[id_from_base32(base32), id_from_shortcode(shortcode),
         id_decrypt(aes128, 'a key of sixteen'), id_decrypt(aes256, 'and a key of thirty-two bytes...')])) FROM links",
    "SELECT bool_and((base32, shortcode, json, aes128) =
         (id_to_base32(id), id_to_shortcode(id), id_json(id), id_encrypt(id, 'a key of sixteen'))) FROM links",
    "SELECT count(*) = 12 AND bool_and(tableoid::regclass::text = 'likes_' || id_shard(id) % 2) FROM likes",
    "SELECT count(*) = 12 FROM likes wanted WHERE (SELECT true FROM likes WHERE id = wanted.id)",
    "SELECT count(*) = 3 FROM orders JOIN order_lines ON order_id = id",
    "SELECT (state, generation) = ('fenced', 1) FROM shardid.status WHERE shard_id = 20",
    "SELECT state <> 'fenced' AND generation = 2 FROM shardid.status WHERE shard_id = 21",
];

/// Defaults and triggers give IDs above the stored ones.
const CONTINUED: &[&str] = &[
    "WITH new AS (INSERT INTO photos DEFAULT VALUES RETURNING *)
     SELECT bool_and(new.id > old.id AND new.tweet > old.tweet AND new.custom > old.custom) FROM new, photos old",
    "INSERT INTO messages DEFAULT VALUES RETURNING otid > (SELECT max(otid) FROM messages)",
    "INSERT INTO comments (user_id) VALUES (42)
     RETURNING id_shard(id, 'twitter') = 2 AND id > (SELECT max(id) FROM comments)",
    "INSERT INTO orders DEFAULT VALUES RETURNING id > (SELECT max(id) FROM orders)",
    "INSERT INTO formats DEFAULT VALUES RETURNING layout = '41/13/10@2026-01-01'",
];

/// The functions of 0.1.0 that the fixture has no use for.
const OTHER_CALLS: &[&str] = &[
    "SET shardid.shard_id = 7; SELECT id_shard(next_id()) = 7 AND shardid.current_shard() = 7",
    "SELECT id_sequence(id_make(now(), 5, 77)) = 77",
    "SELECT otid_random(otid_make(now(), 77)) = 77 AND otid_cmp(1, 2) = -1",
    "SELECT otid_time(otid_generate('2020-01-01')) = '2020-01-01'",
    "SELECT id_backfill('2020-01-01', 5) OVER () = id_make('2020-01-01', 5, 0)",
    "SELECT id_span('1 second') = 1000::bigint << 23",
    "SELECT cardinality(id_partition_starts(id_span('1 day'), '2020-01-01', '2020-01-11')) = 11",
    "SELECT shards = 1024 FROM shardid.describe('twitter')",
    "CREATE TABLE plain (id serial PRIMARY KEY); SELECT count(*) > 0 FROM shardid.convert_plan('plain', 1)",
    "SELECT NOT isempty(shardid.rewind(5)) AND NOT isempty(shardid.rewind_otid())",
];

/// Each holds of what the fixture of 0.2.0 adds, once its conversions are finished.
const STORED_SINCE_0_2_0: &[&str] = &[
    "SELECT count(*) = 3 AND bool_and(id = id_from_prefixed(prefixed, 'cus') AND prefixed = id_to_prefixed(id, 'cus')) FROM customers",
    "SELECT id_time(id, shardid.layout_of('events'))::date = '2026-12-25' FROM events",
    "SELECT count(*) = 1 AND bool_and(statement ~ '^CREATE TABLE') FROM shardid.keep_partitions_plan('events', 'month', 2) statement",
    "SELECT count(*) = 2 AND bool_and(pg_typeof(team_id) = 'bigint'::regtype) FROM teams JOIN members ON team_id = id",
    "SELECT count(*) = 2 AND bool_and(pg_typeof(board_id) = 'bigint'::regtype) FROM boards JOIN pins ON board_id = id",
    "INSERT INTO teams DEFAULT VALUES RETURNING id_shard(id) = 2",
    "INSERT INTO boards DEFAULT VALUES RETURNING id_shard(id) = 2",
    "SELECT bool_and(convalidated AND conname !~ '^shardid_') FROM pg_constraint WHERE connamespace = 'public'::regnamespace",
    "SELECT count(*) = 0 FROM pg_proc WHERE proname ~ '^shardid_new_'",
];

fn fixture(release: &str, name: &str) -> String {
    fs::read_to_string(project_path(&format!("tests/fixtures/{release}/{name}"))).unwrap()
}

#[track_caller]
fn assert_all(db: &mut Connection, checks: &[&str]) {
    for check in checks {
        assert!(db.holds(check), "{check}");
    }
}

fn assert_counters_carry_on(db: &mut Connection) {
    let issued = db.rows("SELECT call, id FROM issued");
    assert_eq!(issued.len(), 6);
    for row in issued {
        let (call, id) = row.split_once('|').unwrap();
        assert!(db.holds(&format!("SELECT {call} > {id}")), "{call} went back");
    }
}

/// The contents of the fixture read as they did, and every counter and fence carries on.
fn assert_whole(db: &mut Connection) {
    db.run(ALLOW_OWN_LAYOUT);
    assert_all(db, STORED);
    assert_counters_carry_on(db);
    assert_all(db, CONTINUED);
    db.fails("INSERT INTO messages VALUES (-1)", "23514");

    db.fails("SELECT next_id(20)", "55000");
    db.fails("SELECT shardid.adopt(token) FROM tokens WHERE name = 'stale'", "55000");
    assert_eq!(db.int("SELECT shardid.adopt(token) FROM tokens WHERE name = 'released'"), 20);
    assert!(db.holds("SELECT next_id(20) > last_id FROM tokens WHERE name = 'released'"));
    let token = db.text("CALL shardid.release(21, NULL)");
    db.fails("SELECT next_id(21)", "55000");
    db.run(&format!("SELECT shardid.adopt('{token}')"));
    assert_eq!(db.int("SELECT generation FROM shardid.status WHERE shard_id = 21"), 3);
}

/// A database of the release, with the fixture's contents and the clock behind them.
fn used_release(release: &str) -> Server {
    let server = Setup { movable_clock: true, ..Setup::default() }.start_release(release);
    server.set_clock("2026-12-25 00:00:00");
    server.psql("owner", &fixture("0.1.0", "contents.sql"));
    server.set_clock(EARLIER);
    server
}

#[test]
fn a_dump_of_0_1_0_restores_with_the_clock_behind() {
    let server = Setup { movable_clock: true, without_extension: true, ..Setup::default() }.start();
    server.set_clock(EARLIER);
    for user in ["owner", "postgres"] {
        server.psql(user, &fixture("0.1.0", "dump.sql"));
        assert_eq!(server.owner().text(INSTALLED_VERSION), env!("CARGO_PKG_VERSION"));
        assert!(server.owner().holds("SELECT to_regclass('shardid.shard_9') IS NULL"));
        server.owner().run(ALLOW_LAYOUTS);
        assert_whole(&mut server.owner());
        let mut admin = server.connect("postgres", "postgres");
        admin.run("DROP DATABASE app (FORCE)");
        admin.run("CREATE DATABASE app OWNER owner");
    }
}

fn removal_of_a_conversion() -> String {
    sql_blocks("CHANGELOG.md").into_iter().find(|block| block.contains("shardid_new_")).unwrap()
}

#[test]
fn a_dump_of_0_2_0_restores_and_its_conversions_finish() {
    let server = Setup { movable_clock: true, without_extension: true, ..Setup::default() }.start();
    server.set_clock(EARLIER);
    server.psql("owner", &fixture("0.2.0", "dump.sql"));
    let mut db = server.owner();
    db.run(ALLOW_LAYOUTS);
    assert_whole(&mut db);
    let refusal = db.fails("SELECT shardid.convert_online_plan('teams', 2)", "0A000");
    assert!(refusal.contains("A conversion that 0.2.0 began"), "{refusal}");
    server.psql("owner", &removal_of_a_conversion());
    for table in ["teams", "boards"] {
        let plan = format!("SELECT statement FROM shardid.convert_online_plan('{table}', 2)");
        let steps = db.rows(&format!("{plan} ORDER BY step"));
        assert_eq!(steps.is_empty(), table == "boards", "{table}");
        steps.iter().for_each(|step| db.run(step));
    }
    assert_all(&mut db, STORED_SINCE_0_2_0);
}

#[test]
fn a_database_and_a_dump_of_the_file_of_0_2_0_open_whole() {
    // The file has no id_shard_ops, and the update takes no unfinished conversion.
    let contents = fixture("0.1.0", "contents.sql")
        .replace(
            "PRIMARY KEY) PARTITION BY HASH (id id_shard_ops)",
            ") PARTITION BY LIST ((id_shard(id) % 2))",
        )
        .replace("WITH (MODULUS 2, REMAINDER ", "IN (")
        + fixture("0.2.0", "contents.sql").split("-- Two online").next().unwrap();
    let setup = Setup { edition: Some(Edition::Sql), movable_clock: true, ..Setup::default() };
    let server = setup.start_release("0.2.0");
    server.set_clock("2026-12-25 00:00:00");
    server.psql("owner", &format!("CREATE EXTENSION pgcrypto; {contents}"));
    server.set_clock(EARLIER);
    server.owner().run("CREATE DATABASE restored");
    output_of(server.tool("pg_dump").args(["-Fc", "-f", "archive"]));
    output_of(server.tool("pg_restore").args(["-1", "-d", "restored", "archive"]));
    for database in ["app", "restored"] {
        server.connect("owner", database).run(&Edition::Sql.update());
        let mut db = server.connect("owner", database);
        assert_whole(&mut db);
        assert_all(&mut db, &STORED_SINCE_0_2_0[..3]);
    }
}

#[test]
fn the_update_refuses_while_a_conversion_of_0_2_0_is_unfinished() {
    let teams = "CREATE TABLE teams (id serial PRIMARY KEY, above int REFERENCES teams)";
    let plan = "SELECT statement FROM shardid.convert_online_plan('teams', 2) ORDER BY step";
    let server = Setup { edition: Some(Edition::Sql), ..Setup::default() }.start_release("0.2.0");
    let mut db = server.owner();
    let steps = db.rows(&format!("{teams}; {plan}"));
    let (last, others) = steps.split_last().unwrap();
    for step in others {
        db.run(step);
        assert!(db.fails(&Edition::Sql.update(), "55000").contains("It has changed public.teams."));
    }
    db.run(last);
    db.run(&Edition::Sql.update());
    assert_eq!(db.text(plan), "");

    // On this library, the extension's plan no longer runs. This is the first step that it printed.
    let server = Server::of_release("0.2.0");
    let mut db = server.owner();
    db.run(teams);
    db.run("CALL shardid._online_add('teams', 'id')");
    db.fails(&Edition::Native.update(), "55000");
    server.psql("owner", &removal_of_a_conversion());
    db.run(&Edition::Native.update());
    assert_eq!(db.rows(plan).len(), 3);
}

#[test]
fn a_database_that_is_not_updated_keeps_making_ids() {
    for release in releases(Edition::Native) {
        let mut server = used_release(&release);
        server.crash_and_restart();
        let mut db = server.owner();
        assert_counters_carry_on(&mut db);
        assert_all(&mut db, CONTINUED);
        db.fails("SELECT next_id(20)", "55000");
        assert_eq!(db.text(INSTALLED_VERSION), release);
    }
    let refusal = Server::of_release("0.1.0").owner().fails("TABLE shardid.status", "55000");
    assert!(refusal.contains("ALTER EXTENSION pg_shardid UPDATE"), "{refusal}");
}

#[test]
fn each_release_of_the_extension_is_updated_under_writers() {
    for release in releases(Edition::Native) {
        let server = used_release(&release);
        server.thaw_clock();
        update_under_writers(&server, &Edition::Native.update());
        let mut db = server.owner();
        assert_eq!(db.text(INSTALLED_VERSION), env!("CARGO_PKG_VERSION"));
        assert_whole(&mut db);
        assert_all(&mut db, OTHER_CALLS);
    }
}

#[test]
fn each_release_of_the_file_is_updated_under_writers() {
    for release in releases(Edition::Sql) {
        let server =
            Setup { edition: Some(Edition::Sql), ..Setup::default() }.start_release(&release);
        update_under_writers(&server, &Edition::Sql.update());
        assert_eq!(server.owner().text("SELECT shardid.version()"), env!("CARGO_PKG_VERSION"));
    }
}

pub fn update_under_writers(server: &Server, update: &str) {
    let mut db = server.owner();
    db.run("CREATE TABLE busy (id bigint PRIMARY KEY DEFAULT next_id(5), tweet bigint DEFAULT next_id(21, 'twitter'), message otid UNIQUE DEFAULT otid_generate())");
    let statements = [
        "INSERT INTO busy DEFAULT VALUES RETURNING id",
        "SELECT next_id(5)",
        "SELECT next_id(21, 'twitter')",
        "SELECT otid_generate()::bigint",
    ];
    let (stop, counts) = (AtomicBool::new(false), statements.map(|_| AtomicU32::new(0)));
    let write = |sql: &str, count: &AtomicU32| {
        let mut client = server.owner().client;
        let (prepared, mut ids) = (client.prepare(sql).unwrap(), Vec::<i64>::new());
        while !stop.load(Relaxed) {
            ids.push(client.query_one(&prepared, &[]).unwrap().get(0));
            count.fetch_add(1, Relaxed);
        }
        ids
    };
    let taken: Vec<Vec<i64>> = thread::scope(|scope| {
        let writers: Vec<_> = (statements.iter().zip(&counts))
            .map(|(sql, count)| scope.spawn(move || write(sql, count)))
            .collect();
        let let_them_write = || {
            for (writer, count) in writers.iter().zip(&counts) {
                let wanted = count.load(Relaxed) + 20;
                wait_until("it writes", || {
                    assert!(!writer.is_finished(), "a writer failed");
                    count.load(Relaxed) >= wanted
                });
            }
        };
        // A thread of its own, so that the writers are stopped even if it fails.
        let updated = thread::scope(|scope| {
            let update_meanwhile = || {
                let_them_write();
                db.run(update);
                let_them_write();
            };
            scope.spawn(update_meanwhile).join()
        });
        stop.store(true, Relaxed);
        updated.unwrap();
        writers.into_iter().map(|writer| writer.join().unwrap()).collect()
    });

    taken.iter().for_each(|ids| assert_increasing(ids));
    let mut of_shard_5 = taken[..2].concat();
    of_shard_5.sort();
    assert_increasing(&of_shard_5);
}
