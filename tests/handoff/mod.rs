//! Moving a shard between servers with `shardid.release` and `shardid.adopt`.

mod fences;
mod interruptions;
mod moving;
mod refusals;
mod savepoints;
mod waiting;

use std::thread::{self, JoinHandle};

use harness::{Connection, Edition, Server, wait_until};
use postgres::SimpleQueryMessage;

fn release_sql(shard: i64) -> String {
    format!("CALL shardid.release({shard}, NULL)")
}

fn adopt_sql(token: &str) -> String {
    format!("SELECT shardid.adopt('{token}')")
}

#[track_caller]
fn release(server: &Server, shard: i64) -> String {
    server.owner().text(&release_sql(shard))
}

#[track_caller]
fn adopt(server: &Server, token: &str) -> i64 {
    server.owner().int(&adopt_sql(token))
}

#[track_caller]
fn next_id(db: &mut Connection, shard: i64) -> i64 {
    db.int(&format!("SELECT next_id({shard})"))
}

#[track_caller]
fn assert_refuses(db: &mut Connection, shard: i64) {
    let error = db.fails(&format!("SELECT next_id({shard})"), "55000");
    assert!(error.contains("shardid.adopt"), "{error}");
}

#[track_caller]
fn assert_fenced(server: &Server, shard: i64) {
    let mut db = server.owner();
    assert_refuses(&mut db, shard);
    assert_eq!(state(&mut db, shard), "fenced");
}

fn state(db: &mut Connection, shard: i64) -> String {
    db.text(&format!("SELECT state FROM shardid.status WHERE shard_id = {shard}"))
}

/// A server whose clock is an hour behind, so that only a token can put its IDs above another's.
fn slow_server() -> Server {
    let server = Server::with_movable_clock();
    server.set_clock("-3600");
    server
}

/// A statement that runs on a connection of its own while the test goes on.
struct Pending {
    pid: i64,
    observer: Connection,
    thread: JoinHandle<Result<String, postgres::Error>>,
}

impl Pending {
    fn start(server: &Server, mut db: Connection, sql: String) -> Self {
        let pid = db.int("SELECT pg_backend_pid()");
        let thread = thread::spawn(move || {
            let messages = db.client.simple_query(&sql)?;
            let values = messages.iter().filter_map(|message| match message {
                SimpleQueryMessage::Row(row) => row.get(0),
                _ => None,
            });
            Ok(values.collect())
        });
        Self { pid, observer: server.superuser(), thread }
    }

    fn release(server: &Server, shard: i64) -> Self {
        Self::start(server, server.owner(), release_sql(shard))
    }

    /// Takes a wait event of `pg_stat_activity`, or a type of them.
    fn is_waiting_for(&mut self, event: &str) -> bool {
        let pid = self.pid;
        // The SQL edition's release polls for the transactions that it waits for.
        let polls = Edition::under_test() == Edition::Sql && matches!(event, "Lock" | "virtualxid");
        self.observer.holds(&format!(
            "SELECT EXISTS (SELECT FROM pg_stat_activity WHERE pid = {pid}
               AND ('{event}' IN (wait_event, wait_event_type) OR {polls} AND wait_event = 'PgSleep'))"
        ))
    }

    #[track_caller]
    fn waiting_for(mut self, event: &str) -> Self {
        wait_until("the statement waits or ends", || {
            self.is_waiting_for(event) || self.thread.is_finished()
        });
        assert!(!self.thread.is_finished(), "it did not wait for {event}: {:?}", self.finish());
        self
    }

    fn cancel(&mut self) {
        self.observer.run(&format!("SELECT pg_cancel_backend({})", self.pid));
    }

    fn terminate(&mut self) {
        self.observer.run(&format!("SELECT pg_terminate_backend({})", self.pid));
    }

    fn finish(self) -> Result<String, postgres::Error> {
        wait_until("the statement ends", || self.thread.is_finished());
        self.thread.join().unwrap()
    }
}
