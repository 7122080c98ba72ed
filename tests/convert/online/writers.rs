//! Writers and readers beside a conversion. Each write also goes to tables that are not converted.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::thread;

use harness::{Connection, Server, wait_until};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::PLAN;

/// Each writer has a lane of rows to itself, so that none has a reason to fail.
pub const TABLES: &str = "
    CREATE TABLE users (id INT PRIMARY KEY, lane bigint, rank bigint, edits bigint DEFAULT 0, UNIQUE (lane, rank) DEFERRABLE);
    CREATE TABLE posts (who INT REFERENCES users ON DELETE CASCADE ON UPDATE CASCADE, lane bigint, body text);
    CREATE TABLE visits (who INT REFERENCES users ON DELETE CASCADE ON UPDATE CASCADE, lane bigint, old bool)
        PARTITION BY LIST (old);
    CREATE TABLE old_visits PARTITION OF visits FOR VALUES IN (true);
    CREATE TABLE new_visits PARTITION OF visits DEFAULT";
const TRIGGERS: &str = "
    CREATE FUNCTION edit() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$ BEGIN
        UPDATE users SET edits = edits + 1 WHERE lane = NEW.lane AND rank >= NEW.rank;
        RETURN NULL;
    END $$;
    CREATE TRIGGER a_first AFTER UPDATE OF rank ON users FOR EACH ROW EXECUTE FUNCTION edit()";
const WRITES: &[&str] = &[
    "INSERT INTO users VALUES (FRESH, LANE, FRESH)",
    "INSERT INTO users VALUES (FRESH, LANE, FRESH) ON CONFLICT (id) DO NOTHING; INSERT INTO posts VALUES (FRESH, LANE, NULL)",
    "DELETE FROM users WHERE id = (SELECT min(id) FROM users WHERE lane = LANE HAVING count(*) > 3)",
    "UPDATE users SET id = FRESH WHERE id = (SELECT min(id) FROM users WHERE lane = LANE)",
    "UPDATE users SET rank = (SELECT min(rank) + max(rank) FROM users WHERE lane = LANE) - rank WHERE lane = LANE",
    "INSERT INTO posts SELECT max(id), LANE, 'twin' FROM users, generate_series(1, 2) n WHERE lane = LANE GROUP BY n",
    "DELETE FROM posts WHERE ctid = (SELECT ctid FROM posts WHERE lane = LANE ORDER BY who, body LIMIT 1)",
    "INSERT INTO visits SELECT max(id), LANE, false FROM users WHERE lane = LANE HAVING count(*) > 0",
    "UPDATE visits SET old = NOT old WHERE lane = LANE; SET CONSTRAINTS ALL IMMEDIATE",
    "SAVEPOINT s; DELETE FROM users WHERE lane = LANE; ROLLBACK TO s",
];

pub fn server_with_lanes(server: Server) -> Server {
    for (schema, key) in [("public", "int"), ("expected", "bigint")] {
        let tables = TABLES.replace("INT", key);
        server.owner().run(&format!(
            "CREATE SCHEMA IF NOT EXISTS {schema}; SET search_path = {schema}; {tables}; {TRIGGERS};
             INSERT INTO users SELECT n, n % 3, n FROM generate_series(1, 12) n"
        ));
    }
    server
}

/// The rows that one of the two schemas has more often than the other.
fn differences(db: &mut Connection) -> String {
    let compare = |table| {
        format!(
            "(TABLE public.{table} EXCEPT ALL TABLE expected.{table})
             UNION ALL (TABLE expected.{table} EXCEPT ALL TABLE public.{table});"
        )
    };
    db.text(&["users", "posts", "visits"].map(compare).concat())
}

fn write(db: &mut Connection, lane: u32, count: &AtomicU32, stop: &AtomicBool) {
    let mut rng = StdRng::seed_from_u64(lane.into());
    // One that kept a snapshot at all times, and wrote the same rows under each, would hold the swap off.
    let (level, rest) = if lane == 0 { ("REPEATABLE READ", 0.3) } else { ("READ COMMITTED", 0.02) };
    while !stop.load(Relaxed) {
        let fresh = 100 + count.fetch_add(1, Relaxed) * 3 + lane;
        let write = WRITES[rng.random_range(..WRITES.len())]
            .replace("LANE", &lane.to_string())
            .replace("FRESH", &fresh.to_string());
        db.run(&format!(
            "BEGIN ISOLATION LEVEL {level}; SET LOCAL search_path = expected; {write};
             SET LOCAL search_path = public; {write}; COMMIT; SELECT pg_sleep({rest})"
        ));
    }
}

/// Converts `users` beside three writers, and a reader that takes each snapshot some time before it reads.
/// A superuser runs `before` and `after` under the same load.
pub fn convert_under_load(server: &Server, before: &str, after: &str) {
    let (stop, counts) = (AtomicBool::new(false), [0; 3].map(AtomicU32::new));
    thread::scope(|scope| {
        let mut clients: Vec<_> = (0..)
            .zip(&counts)
            .map(|(lane, count)| {
                let stop = &stop;
                scope.spawn(move || write(&mut server.owner(), lane, count, stop))
            })
            .collect();
        clients.push(scope.spawn(|| {
            let mut db = server.owner();
            while !stop.load(Relaxed) {
                db.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_sleep(0.2)");
                assert_eq!(differences(&mut db), "");
                db.run("COMMIT");
            }
        }));
        let written = || counts.iter().map(|count| count.load(Relaxed)).sum::<u32>();
        let let_them_write = || {
            let wanted = written() + 60;
            wait_until("they write", || {
                written() >= wanted || clients.iter().any(|c| c.is_finished())
            });
        };
        // A thread of its own, so that the clients are stopped even if it fails.
        let converted = thread::scope(|scope| {
            let convert = || {
                let mut db = server.owner();
                db.run("SET lock_timeout = '200ms'; SET statement_timeout = '180s'");
                let_them_write();
                server.superuser().run(before);
                for step in db.rows(PLAN) {
                    db.run(&step);
                    let_them_write();
                }
                assert_eq!(db.text(PLAN), "");
                server.superuser().run(after);
                let_them_write();
            };
            scope.spawn(convert).join()
        });
        stop.store(true, Relaxed);
        converted.unwrap();
    });
    assert_eq!(differences(&mut server.owner()), "");
}

#[test]
fn no_write_fails_or_is_lost_and_every_snapshot_is_right() {
    let server = server_with_lanes(Server::start());
    convert_under_load(&server, "", "");
    assert_eq!(server.owner().int("INSERT INTO users DEFAULT VALUES RETURNING id_shard(id)"), 5);
}
