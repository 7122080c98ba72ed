//! Each step cut short in each way. Both servers never issue, and repeating the step finishes it.

use std::process::Stdio;

use harness::{Server, wait_until};

use super::{Pending, adopt, adopt_sql, assert_fenced, next_id, release, release_sql, slow_server};

#[derive(Clone, Copy, Debug)]
enum Fault {
    Cancel,
    Terminate,
    KillBackend,
    Crash,
}

const FAULTS: [Fault; 4] = [Fault::Cancel, Fault::Terminate, Fault::KillBackend, Fault::Crash];

fn interrupt(server: &mut Server, mut pending: Pending, fault: Fault) {
    match fault {
        Fault::Cancel => pending.cancel(),
        Fault::Terminate => pending.terminate(),
        Fault::KillBackend => server.kill_backend(pending.pid),
        Fault::Crash => server.crash_and_restart(),
    }
    pending.finish().expect_err(&format!("the step went on after {fault:?}"));
}

/// The old owner and the new, which is fenced, so that nothing but a finished adopt lets it issue.
fn servers(shards: std::ops::Range<i64>) -> (Server, Server) {
    let (old, new) = (Server::start(), slow_server());
    for shard in shards {
        adopt(&old, &release(&new, shard));
    }
    (old, new)
}

#[test]
fn an_interrupted_release_is_finished_by_repeating_it() {
    let (mut old, new) = servers(0..4);
    for (shard, fault) in (0..).zip(FAULTS) {
        let mut blocker = old.superuser();
        blocker.run("BEGIN; LOCK shardid.fences IN SHARE MODE");
        let before_the_fence = Pending::release(&old, shard).waiting_for("Lock");
        interrupt(&mut old, before_the_fence, fault);
        drop(blocker);

        let mut holder = old.owner();
        holder.run("BEGIN");
        let last = next_id(&mut holder, shard);
        let after_the_fence = Pending::release(&old, shard).waiting_for("virtualxid");
        interrupt(&mut old, after_the_fence, fault);
        assert_fenced(&old, shard);
        assert_fenced(&new, shard);
        drop(holder);

        adopt(&new, &release(&old, shard));
        assert!(next_id(&mut new.owner(), shard) > last, "after {fault:?}");
        assert_fenced(&old, shard);
    }
}

#[test]
fn a_token_that_never_reached_its_client_is_given_again() {
    let (mut old, new) = servers(5..6);
    let mut holder = old.owner();
    holder.run("BEGIN");
    let last = next_id(&mut holder, 5);
    let mut psql =
        old.tool("psql").args(["-Xc", &release_sql(5)]).stdout(Stdio::null()).spawn().unwrap();
    let mut admin = old.superuser();
    wait_until("the release waits", || {
        assert!(psql.try_wait().unwrap().is_none(), "the release did not wait");
        admin.holds("SELECT EXISTS (SELECT FROM pg_stat_activity WHERE wait_event IN ('virtualxid', 'PgSleep'))")
    });
    psql.kill().unwrap();
    psql.wait().unwrap();

    // The first call is still running, so the two overlap.
    let repeat = Pending::release(&old, 5).waiting_for("Lock");
    holder.run("COMMIT");
    let token = repeat.finish().unwrap();
    assert_eq!(release(&old, 5), token);
    old.crash_and_restart();
    assert_fenced(&old, 5);
    assert_eq!(release(&old, 5), token);
    adopt(&new, &token);
    assert!(next_id(&mut new.owner(), 5) > last);
}

#[test]
fn an_interrupted_adopt_is_finished_by_repeating_it() {
    let (old, mut new) = servers(0..4);
    for (shard, fault) in (0..).zip(FAULTS) {
        let last = next_id(&mut old.owner(), shard);
        let token = release(&old, shard);
        let uncommitted = format!("{}; SELECT pg_sleep(3600)", adopt_sql(&token));
        let pending = Pending::start(&new, new.owner(), uncommitted).waiting_for("PgSleep");
        assert_fenced(&new, shard);
        interrupt(&mut new, pending, fault);
        assert_fenced(&new, shard);
        assert_fenced(&old, shard);

        adopt(&new, &token);
        new.crash_and_restart();
        let first = next_id(&mut new.owner(), shard);
        assert!(first > last, "after {fault:?}");
        adopt(&new, &token);
        assert!(next_id(&mut new.owner(), shard) > first, "a repeated adopt lowered the counter");
    }
}
