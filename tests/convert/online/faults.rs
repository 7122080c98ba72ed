//! A conversion is stopped at every point, and goes on.

use std::thread;

use harness::{Server, wait_until};

use super::{COPY, PAIR, PLAN, run_plan};

/// The converting session stalls at the call that `test.stall_at` names: after a DDL command, or in a row of a copy.
const STALLING: &str = "
    CREATE SEQUENCE calls;
    GRANT ALL ON calls TO PUBLIC;
    CREATE FUNCTION stall() RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN
        IF current_setting('test.stall_at', true) <> '' THEN
            IF nextval('public.calls') = current_setting('test.stall_at')::bigint THEN
                PERFORM set_config('application_name', 'stalled', false), pg_sleep(600);
            END IF;
        END IF;
        RETURN true;
    END $$;
    CREATE FUNCTION after_ddl() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN PERFORM public.stall(); END';
    CREATE EVENT TRIGGER after_ddl ON ddl_command_end EXECUTE FUNCTION after_ddl();
    ALTER TABLE users ADD CHECK (name <> 'old' OR id <> 50 OR stall())";
const WRITE: &str = "WITH u AS (INSERT INTO users (name) VALUES ('new') RETURNING id) INSERT INTO posts SELECT id FROM u";

#[test]
fn a_cancel_a_kill_or_a_crash_anywhere_loses_nothing() {
    let mut server = Server::start();
    server.owner().run(PAIR);
    server.superuser().run(STALLING);
    let mut faults = ["pg_cancel_backend", "pg_terminate_backend", "crash"].into_iter().cycle();
    let (mut stall_at, mut written, mut last_state) = (1, 0, String::new());
    let mut stopped_steps = Vec::new();
    while let Some(step) = server.owner().rows(PLAN).into_iter().next() {
        let (mut db, mut app) = (server.owner(), server.owner());
        // Each piece of work is stopped after its first command, and then further and further in.
        let state = app.text(
            "SELECT count(*), sum(pg_relation_size(oid)) FILTER (WHERE relname = 'users') > 0,
                    (SELECT count(*) FROM pg_constraint WHERE convalidated)
             FROM pg_class",
        );
        stall_at = if state == last_state { stall_at * 3 } else { 1 };
        last_state = state;
        db.run(&format!("SELECT setval('calls', 1, false); SET test.stall_at = {stall_at}"));
        thread::scope(|scope| {
            let running = scope.spawn(|| db.client.batch_execute(&step));
            let stalled = "FROM pg_stat_activity WHERE application_name = 'stalled'";
            wait_until("the step stalls or ends", || {
                running.is_finished() || app.int(&format!("SELECT count(*) {stalled}")) == 1
            });
            if running.is_finished() {
                return running.join().unwrap().unwrap();
            }
            match faults.next().unwrap() {
                "crash" => server.crash_and_restart(),
                fault => app.run(&format!("SELECT {fault}(pid) {stalled}")),
            }
            assert!(running.join().unwrap().is_err(), "{step}");
            stopped_steps.push(step.split('\'').nth(1).unwrap().to_owned());
        });
        server.owner().run(WRITE);
        written += 1;
    }
    stopped_steps.dedup();
    assert_eq!(stopped_steps, ["copy", "swap", "validate"]);
    let mut db = server.owner();
    assert_eq!(db.int("SELECT count(*) FROM users FULL JOIN posts ON who = id"), 100 + written);
    assert_eq!(db.int("SELECT count(*) FROM users JOIN posts ON who = id"), 100 + written);
    assert_eq!(db.int("INSERT INTO users DEFAULT VALUES RETURNING id_shard(id)"), 5);
    assert_eq!(db.text("SELECT conname FROM pg_constraint WHERE NOT convalidated"), "");
    assert_eq!(db.text("SELECT nspname FROM pg_namespace WHERE nspname ~ '^shardid_'"), "");
}

#[test]
fn two_sessions_copy_each_row_once() {
    let server = Server::start();
    let mut db = server.owner();
    db.run(PAIR);
    db.run(COPY);
    db.run("VACUUM FULL users, posts");
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| server.owner().run(COPY));
        }
    });
    run_plan(&mut db);
    assert_eq!(db.int("SELECT count(*) FROM users JOIN posts ON who = id"), 100);
}

#[test]
fn a_step_that_waits_ends_when_the_conversion_is_cancelled() {
    let server = Server::start();
    let (mut db, mut other, mut reader) = (server.owner(), server.owner(), server.owner());
    db.run(PAIR);
    reader.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    db.run(COPY);
    thread::scope(|scope| {
        let swapping = scope.spawn(|| db.fails(super::SWAP, "55000"));
        wait_until("the swap waits", || {
            other.holds("SELECT EXISTS (SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep')")
        });
        other.run("SELECT shardid.convert_online_cancel('users')");
        assert!(
            swapping.join().unwrap().contains("no online conversion of public.users is under way")
        );
    });
}

#[test]
fn a_swap_that_waits_for_one_table_holds_no_other() {
    let server = Server::start();
    let (mut db, mut app, mut watcher) = (server.owner(), server.owner(), server.owner());
    db.run(PAIR);
    db.run("CREATE TABLE wide (who bigint REFERENCES users)");
    db.run(COPY);
    app.run("BEGIN; LOCK wide IN SHARE MODE");
    thread::scope(|scope| {
        scope.spawn(|| db.run(super::SWAP));
        wait_until("the swap waits", || {
            watcher.holds(
                "SELECT EXISTS (SELECT FROM pg_locks WHERE relation = 'wide'::regclass AND NOT granted)",
            )
        });
        let truncated = app.client.batch_execute("SET lock_timeout = 1; TRUNCATE posts");
        app.run("COMMIT");
        truncated.unwrap();
    });
    assert_eq!(db.text("SELECT count(*), (SELECT count(*) FROM posts) FROM users"), "100|0");
}
