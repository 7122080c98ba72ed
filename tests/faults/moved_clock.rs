//! The harness's clock, on which the other fault tests rely.

use std::thread;
use std::time::Duration;

use harness::{Server, kill, wait_until};

#[test]
fn a_signal_handler_may_read_it_at_any_moment() {
    let server = Server::with_movable_clock();
    let mut db = server.owner();
    let pid = db.int("SELECT pg_backend_pid()");
    // While a timeout is pending, the handler of SIGALRM reads the clock.
    db.run("SET statement_timeout = '1h'");
    let busy = thread::spawn(move || {
        db.int(
            "SELECT count(repeat('x', 9000 + n % 9000) || clock_timestamp())
             FROM generate_series(1, 200000) n",
        )
    });
    wait_until("the query ends", || {
        for _ in (0..1000).take_while(|_| !busy.is_finished()) {
            kill(pid, libc::SIGALRM);
            thread::sleep(Duration::from_micros(20));
        }
        busy.is_finished()
    });
    assert_eq!(busy.join().unwrap(), 200_000);
}

#[test]
fn a_timeout_fires_while_it_runs_ahead() {
    let server = Server::with_movable_clock();
    server.set_clock("+365d");
    server.owner().fails("SET statement_timeout = 100; SELECT pg_sleep(60)", "57014");
}

#[test]
fn it_runs_on_from_where_it_was_frozen() {
    let server = Server::with_movable_clock();
    server.set_clock("2020-01-01 00:00:00");
    server.thaw_clock();
    let mut db = server.owner();
    wait_until("the clock runs", || db.holds("SELECT now() > '2020-01-01 00:00:00.1'"));
    assert_eq!(db.text("SELECT current_date"), "2020-01-01");
}

#[test]
fn a_parallel_worker_reads_it_too() {
    let server = Server::with_movable_clock();
    server.set_clock("2030-01-01 00:00:00.5");
    let mut db = server.owner();
    db.run(&format!("SET {} = on", server.installation.force_parallel_setting()));
    assert_eq!(db.text("SELECT clock_timestamp()"), "2030-01-01 00:00:00.5+00");
}
