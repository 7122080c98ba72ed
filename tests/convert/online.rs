//! `shardid.convert_online_plan` and `shardid.convert_online_cancel`.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use harness::{Connection, Server, assert_shows, wait_until};

use super::carrying::{assert_only_keys_changed, definitions, server_with_dependents};

const PLAN: &str = "SELECT statement FROM shardid.convert_online_plan('users', 5) ORDER BY step";
const PAIR: &str = "
    CREATE TABLE users (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, n int NOT NULL DEFAULT 0);
    CREATE TABLE posts (who int NOT NULL REFERENCES users ON DELETE CASCADE);
    CREATE INDEX ON posts (who);
    INSERT INTO users SELECT FROM generate_series(1, 1000);
    INSERT INTO posts SELECT id FROM users";

pub fn run_plan(db: &mut Connection) {
    db.rows(PLAN).iter().for_each(|step| db.run(step));
    assert_eq!(db.text(PLAN), "");
}

#[test]
fn everything_comes_through_and_a_cancel_restores_the_schema() {
    let server = server_with_dependents();
    let mut db = server.owner();
    let rows = r#"SELECT id, name, boss FROM users ORDER BY 1; SELECT n, "User Id" FROM "Other Side"."Posts" ORDER BY 1"#;
    let (exact, before, old_rows) =
        (definitions(&server, true), definitions(&server, false), db.rows(rows));
    let plan = db.rows(PLAN);
    assert_shows(
        &db.notices().concat(),
        &["move to the end", "cached plan must not change", "of free disk"],
    );
    let swap = plan.iter().position(|step| step.contains("_online_swap")).unwrap();

    plan[..swap].iter().for_each(|step| db.run(step));
    assert_shows(&db.notices().concat(), &["filled 100% of public.users"]);
    db.fails("SELECT shardid.convert('users', 5)", "0A000");
    db.fails("SELECT shardid.convert_plan('users', 5)", "0A000");
    db.run("SELECT shardid.convert_online_cancel('users')");
    assert_eq!(definitions(&server, true), exact);

    plan[..=swap].iter().for_each(|step| db.run(step));
    db.fails("SELECT shardid.convert_online_cancel('users')", "55000");
    assert_eq!(db.rows(PLAN).last(), plan.last());
    run_plan(&mut db);
    assert_only_keys_changed(&before, &definitions(&server, false));
    assert_eq!(db.rows(rows), old_rows);
    assert_eq!(db.int("INSERT INTO names DEFAULT VALUES RETURNING id_shard(id)"), 5);
}

/// Waits until the connection is held up by a lock, or is between two attempts to get one.
fn wait_until_held_up(watcher: &mut Connection, pid: i64) {
    let held_up = format!(
        "SELECT count(*) FROM pg_stat_activity WHERE pid = {pid} AND wait_event_type IN ('Lock', 'Timeout')"
    );
    wait_until("the step is held up", || watcher.int(&held_up) == 1);
}

#[test]
fn each_step_can_be_cancelled_killed_or_crashed_and_the_plan_goes_on() {
    let mut server = Server::start();
    server.owner().run(PAIR);
    let mut written = 0;
    while let Some(step) =
        server.owner().rows(PLAN).into_iter().find(|step| !step.starts_with("ANALYZE"))
    {
        for fault in ["pg_cancel_backend", "pg_terminate_backend", "crash"] {
            let (mut db, mut blocker, mut app) = (server.owner(), server.owner(), server.owner());
            blocker.run(if step.starts_with("CREATE") {
                // This lets the build begin, and so leave an invalid index.
                "BEGIN; LOCK users, posts IN ROW EXCLUSIVE MODE"
            } else {
                "BEGIN; LOCK users, posts IN SHARE UPDATE EXCLUSIVE MODE"
            });
            let pid = db.int("SELECT pg_backend_pid()");
            thread::scope(|scope| {
                let running = scope.spawn(|| db.client.batch_execute(&step));
                wait_until_held_up(&mut app, pid);
                match fault {
                    "crash" => server.crash_and_restart(),
                    _ => app.run(&format!("SELECT {fault}({pid})")),
                }
                assert!(running.join().unwrap().is_err(), "{step}");
            });
            drop(blocker);
            let mut app = server.owner();
            app.run("WITH u AS (INSERT INTO users (n) VALUES (1) RETURNING id) INSERT INTO posts (who) SELECT id FROM u");
            written += 1;
            if step.starts_with("CREATE") {
                let repair = app.rows(PLAN).remove(0);
                assert!(repair.starts_with("DROP INDEX CONCURRENTLY"), "{repair}");
                app.run(&repair);
            }
        }
        let mut db = server.owner();
        db.run(&step);
        // A table is filled again until its copy is proven.
        if step.contains("_online_fill") {
            let table = if step.contains("users") {
                "public.users VALIDATE"
            } else {
                "public.posts VALIDATE"
            };
            let proof = db.rows(PLAN).into_iter().find(|step| step.contains(table)).unwrap();
            db.run(&proof);
        }
    }
    let mut db = server.owner();
    assert_eq!(db.int("SELECT count(*) FROM users JOIN posts ON who = id"), 1000 + written);
    assert_eq!(db.int("INSERT INTO users DEFAULT VALUES RETURNING id_shard(id)"), 5);
    assert_eq!(db.text("SELECT conname FROM pg_constraint WHERE NOT convalidated"), "");
}

#[test]
fn when_any_step_is_left_out_the_others_lose_nothing() {
    let server = Server::start();
    let mut db = server.owner();
    db.run(PAIR);
    let steps = db.rows(PLAN).len();
    for left_out in 0..steps {
        db.run(&format!("DROP TABLE posts, users; {PAIR}"));
        for (_, step) in db.rows(PLAN).iter().enumerate().filter(|(number, _)| *number != left_out)
        {
            _ = db.client.batch_execute(step);
        }
        run_plan(&mut db);
        assert_eq!(
            db.int("SELECT sum(id) FROM users JOIN posts ON who = id"),
            500_500,
            "{left_out}"
        );
        assert_eq!(db.int("SELECT count(*) FROM pg_indexes WHERE schemaname = 'public'"), 2);
        assert_eq!(db.text("SELECT conname FROM pg_constraint WHERE NOT convalidated"), "");
    }
}

#[test]
fn writers_go_on_beside_a_long_reader_and_none_of_their_triggers_fires_for_the_filling() {
    for role in ["owner", "postgres"] {
        let server = Server::start();
        let (mut app, mut db) = (server.owner(), server.connect(role, "app"));
        app.run(PAIR);
        app.run(
            "CREATE FUNCTION count_up() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.n := OLD.n + 1; RETURN NEW; END';
             CREATE TRIGGER count_up BEFORE UPDATE ON users FOR EACH ROW EXECUTE FUNCTION count_up();
             CREATE RULE never AS ON UPDATE TO posts DO INSTEAD NOTHING; ALTER TABLE posts ENABLE ALWAYS RULE never",
        );
        let done = AtomicBool::new(false);
        let updates = thread::scope(|scope| {
            let writing = scope.spawn(|| {
                let (mut writer, mut updates) = (server.owner(), 0);
                while !done.load(Ordering::Relaxed) {
                    updates += 1;
                    writer.run(&format!(
                        "UPDATE users SET n = 0 WHERE id = {}; INSERT INTO users DEFAULT VALUES;
                         INSERT INTO posts (who) SELECT max(id) FROM users; SELECT pg_sleep(0.002)",
                        updates % 1000 + 1
                    ));
                }
                updates
            });
            let converting = scope.spawn(|| {
                let pid = db.int("SELECT pg_backend_pid()");
                for step in db.rows(PLAN) {
                    if !step.contains("_online_swap") {
                        db.run(&step);
                        continue;
                    }
                    thread::scope(|scope| {
                        // Made here, so that a failure ends its transaction and lets the step return.
                        let mut reader = server.owner();
                        reader.run("BEGIN; SELECT count(*) FROM users");
                        scope.spawn(|| db.run(&step));
                        wait_until_held_up(&mut server.superuser(), pid);
                        // Behind a lock that waited for the reader, this would time out.
                        let passed = app
                            .client
                            .batch_execute("SET lock_timeout = '20s'; SELECT count(*) FROM users");
                        reader.run("COMMIT");
                        passed.unwrap();
                    });
                }
            });
            let converted = converting.join();
            done.store(true, Ordering::Relaxed);
            converted.unwrap();
            writing.join().unwrap()
        });
        assert_eq!(
            db.text("SELECT sum(n), count(*) - 1000 FROM users JOIN posts ON who = id"),
            format!("{updates}|{updates}")
        );
        assert_eq!(db.text(PLAN), "");
        assert_eq!(db.notices().concat().contains("writers of public.users"), role == "owner");
    }
}

#[test]
fn a_resumed_filling_starts_with_one_page_as_a_new_one_does() {
    let server = Server::start();
    let mut db = server.owner();
    db.run(
        "CREATE TABLE users (id serial PRIMARY KEY) WITH (fillfactor = 10);
         INSERT INTO users SELECT FROM generate_series(1, 4000)",
    );
    let plan = db.rows(PLAN);
    db.run(&plan[0]);
    let a_page = db.int("SELECT count(*) FROM users WHERE ctid < '(1,0)'");
    db.run("UPDATE users SET shardid_new_id = id WHERE ctid < '(95,0)'");
    let first = db.int("SELECT min(id)::bigint FROM users WHERE shardid_new_id IS NULL");
    db.run(&plan[1]);
    let batch = format!(
        "SELECT count(*) FROM users WHERE xmin = (SELECT xmin FROM users WHERE id = {first})"
    );
    assert_eq!(db.int(&batch), a_page);
    assert_eq!(db.int("SELECT count(shardid_new_id) FROM users"), 4000);
}

#[test]
fn the_swap_reads_no_table() {
    let server = Server::start();
    let mut db = server.owner();
    db.run(PAIR);
    db.rows(PLAN)
        .iter()
        .take_while(|step| !step.contains("_online_swap"))
        .for_each(|step| db.run(step));
    let mut db = server.owner();
    db.run("BEGIN");
    assert!(db.holds("SELECT shardid._try_swap('users', 'id', 5, 'instagram', 'public')"));
    assert_eq!(db.int("SELECT sum(seq_scan + idx_scan)::bigint FROM pg_stat_xact_user_tables WHERE schemaname = 'public'"), 0);
}

#[test]
fn a_snapshot_from_before_the_filling_never_sees_the_copies() {
    let server = Server::start();
    let (mut db, mut reader) = (server.owner(), server.superuser());
    // The build of an index would wait for the snapshot by itself.
    db.run(&format!("{PAIR}; DROP INDEX posts_who_idx; ALTER TABLE users ALTER id TYPE bigint"));
    let pid = db.int("SELECT pg_backend_pid()");
    reader.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    let seen = thread::scope(|scope| {
        let converting = scope.spawn(|| run_plan(&mut db));
        let mut watcher = server.owner();
        let pausing = format!(
            "SELECT count(*) FROM pg_stat_activity WHERE pid = {pid} AND wait_event = 'PgSleep' AND query ~ '_online_swap'"
        );
        wait_until("the swap waits or is over", || {
            converting.is_finished() || watcher.int(&pausing) == 1
        });
        let seen = reader.int("SELECT count(who) FROM posts");
        reader.run("COMMIT");
        seen
    });
    assert_eq!(seen, 1000);
}

#[test]
fn a_copy_that_lost_its_trigger_is_refused_and_can_be_cancelled() {
    let server = Server::start();
    let mut db = server.owner();
    db.run(PAIR);
    let before = definitions(&server, true);
    let first = db.rows(PLAN).remove(0);
    db.run(&first);
    db.run(r#"DROP TRIGGER "~shardid_new_id" ON users"#);
    assert_shows(&db.fails(PLAN, "0A000"), &["without its trigger"]);
    db.run("SELECT shardid.convert_online_cancel('users')");
    assert_eq!(definitions(&server, true), before);
}

/// A function's result and body, and whether it relies on the order of the columns.
#[rustfmt::skip]
const BODIES: &[(&str, &str, bool)] = &[
    ("void", "INSERT INTO public.users VALUES (DEFAULT, 1)", true),
    ("void", "INSERT INTO users (SELECT 1, 1)", true),
    ("void", "INSERT INTO history SELECT now(), u.* FROM users u", true),
    ("users", "SELECT id, n FROM users", true),
    ("users", "SELECT * FROM users", false),
    ("TABLE (id bigint, n bigint)", "SELECT * FROM users", true),
    ("history", "SELECT u.* FROM users u", true),
    ("TABLE (id bigint, n bigint)", "WITH u AS (SELECT id, n FROM users) SELECT * FROM u", false),
    ("void", "SELECT * INTO a, b FROM users", true),
    ("void", "SELECT * INTO a FROM users", false),
    ("void", "INSERT INTO users (n) SELECT count(*) FROM users", false),
    ("void", "INSERT INTO history (at, n) SELECT now(), length(row_to_json(u.*)::text) FROM users u", false),
];

#[test]
fn functions_that_take_columns_by_position_are_named_first() {
    let server = Server::start();
    let mut db = server.owner();
    db.run(&format!("{PAIR}; CREATE TABLE history (at timestamptz, id bigint, n int); SET check_function_bodies = off"));
    for (result, body, positional) in BODIES {
        db.run(&format!(
            "BEGIN; CREATE FUNCTION f() RETURNS {result} LANGUAGE sql AS '{body}'; {PLAN}; ROLLBACK"
        ));
        assert_eq!(
            db.notices().concat().contains("public.f() seems to take"),
            *positional,
            "{body}"
        );
    }
}

/// What to add to the two tables, and words of the error.
#[rustfmt::skip]
const REFUSALS: &[(&str, &str)] = &[
    ("CREATE PUBLICATION p FOR TABLE posts", "is in publication p"),
    ("CREATE TABLE p (who int REFERENCES users) PARTITION BY HASH (who)", "is in the partition key"),
    ("CREATE TABLE p (who int REFERENCES users, day int) PARTITION BY HASH (day)", "public.p is partitioned"),
    ("CREATE TABLE p (who bigint REFERENCES users) PARTITION BY HASH (who)", "public.p has a foreign key that must be made again"),
    ("CREATE TABLE c () INHERITS (posts)", "has a parent or children"),
    ("CREATE MATERIALIZED VIEW m AS TABLE users", "public.m would be filled again"),
    ("CREATE VIEW v AS SELECT b FROM users u (a, b) WHERE a > 0", "public.v relies on the order"),
    ("CREATE FUNCTION f() RETURNS SETOF users LANGUAGE sql AS 'TABLE users'; CREATE VIEW v AS SELECT * FROM f()", "public.v relies on the order"),
    ("CREATE VIEW v AS SELECT u.* FROM unnest(ARRAY(SELECT users FROM users)) u WHERE id IN (SELECT id FROM users)", "public.v relies on the order"),
    ("CREATE VIEW v AS SELECT c.* FROM users u, coalesce(u, u) c WHERE u.id > 0", "public.v relies on the order"),
    ("CREATE DOMAIN d AS users; CREATE FUNCTION f() RETURNS SETOF d LANGUAGE plpgsql AS 'BEGIN END';
      CREATE VIEW v AS SELECT * FROM f()", "public.v relies on the order"),
    ("CREATE DOMAIN d AS users; CREATE DOMAIN e AS d; CREATE FUNCTION f() RETURNS SETOF e LANGUAGE plpgsql AS 'BEGIN END';
      CREATE VIEW v AS SELECT * FROM f()", "public.v relies on the order"),
    ("CREATE VIEW v AS SELECT to_jsonb(ROW(1, 2)::users)", "public.v relies on the order"),
    ("CREATE VIEW v AS SELECT to_jsonb('(1,2)'::users)", "public.v relies on the order"),
    ("CREATE TABLE p (id int REFERENCES users); CREATE VIEW v AS SELECT j.* FROM (users JOIN p USING (id)) j", "public.v relies on the order"),
    ("ALTER TABLE posts ADD id int; CREATE VIEW v AS SELECT j.n FROM (users JOIN posts ON who = users.id) j", "public.v relies on the order"),
    ("CREATE VIEW v AS SELECT (ROW(id, n)::users).n FROM users", "public.v relies on the order"),
    ("CREATE FUNCTION f() RETURNS SETOF users LANGUAGE sql AS 'TABLE users';
      CREATE POLICY p ON posts USING (who IN (SELECT id FROM f()))", "public.posts relies on the order"),
    ("CREATE TABLE l (a123456789b123456789c123456789d123456789e123456789_1 int REFERENCES users,
                      a123456789b123456789c123456789d123456789e123456789_2 int REFERENCES users)", "would get the same name"),
    ("ALTER TABLE posts ADD UNIQUE (who) DEFERRABLE", "deferrable"),
    ("ALTER TABLE posts ADD EXCLUDE (who WITH =)", "exclusion"),
    ("ALTER TABLE users ADD CONSTRAINT old CHECK (n > 0) NOT VALID", "has the check old"),
    ("ALTER TABLE posts ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY", "hides rows"),
    ("ALTER TABLE posts ALTER who ADD GENERATED ALWAYS AS IDENTITY", "is an identity"),
    ("CREATE TRIGGER \"über\" BEFORE UPDATE ON users FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()", "would fire after"),
];

#[test]
fn what_cannot_be_done_online_is_refused_at_the_start() {
    let server = Server::start();
    let mut db = server.owner();
    db.run(PAIR);
    for (setup, words) in REFUSALS {
        db.run(&format!("BEGIN; {setup}"));
        assert_shows(&db.fails(PLAN, "0A000"), &[words]);
        db.run("ROLLBACK");
    }
    // These take fields by their names, or list the columns of something else.
    db.run(
        "CREATE FUNCTION me() RETURNS users LANGUAGE sql AS 'TABLE users';
         CREATE POLICY p ON posts USING (who = (me()).id);
         CREATE POLICY q ON posts USING (who IN (SELECT j.id FROM (users JOIN generate_series(1, 7) day ON day = n) j));
         CREATE VIEW parsed AS SELECT (jsonb_populate_record(NULL::users, '{}')).n;
         CREATE VIEW joined AS SELECT id, day FROM users JOIN generate_series(1, 7) g (day) ON day = n;
         CREATE VIEW grouped AS SELECT who, to_jsonb(coalesce(array_agg(p), '{}')) FROM posts p GROUP BY who;
         CREATE VIEW aliased AS SELECT j.n, day FROM (users JOIN posts ON who = id) j, generate_series(1, 7) day",
    );
    let first = db.rows(PLAN).remove(0);
    db.fails(&format!("BEGIN; {first}"), "2D000");
}

#[test]
fn the_page_runs() {
    let server = Server::start();
    server.run_page("owner", "docs/guides/converting-online.md");
    let mut db = server.owner();
    assert_eq!(db.text(PLAN), "");
    assert_eq!(db.int("INSERT INTO users DEFAULT VALUES RETURNING id_shard(id)"), 5);
}
