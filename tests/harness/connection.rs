//! A connection whose methods fail the test with the statement and the server's words.

use std::path::Path;
use std::sync::{Arc, Mutex};

use postgres::error::DbError;
use postgres::{Client, NoTls, SimpleQueryMessage};

use crate::Edition;

pub struct Connection {
    /// For parameters, cancelling, and statements that may fail.
    pub client: Client,
    notices: Arc<Mutex<Vec<DbError>>>,
}

impl Connection {
    pub fn open(socket_dir: &Path, user: &str, database: &str) -> Result<Self, postgres::Error> {
        let notices = Arc::new(Mutex::new(Vec::new()));
        let sink = Arc::clone(&notices);
        let client = postgres::Config::new()
            .host_path(socket_dir)
            .user(user)
            .dbname(database)
            .notice_callback(move |notice| sink.lock().unwrap().push(notice))
            .connect(NoTls)?;
        Ok(Self { client, notices })
    }

    #[track_caller]
    pub fn run(&mut self, sql: &str) {
        self.rows(sql);
    }

    /// Every row of every statement, as `psql -At` prints it.
    #[track_caller]
    pub fn rows(&mut self, sql: &str) -> Vec<String> {
        let messages = match self.client.simple_query(&Edition::under_test().adapt(sql)) {
            Ok(messages) => messages,
            Err(error) => panic!("{sql}\n{error:?}"),
        };
        let rows = messages.iter().filter_map(|message| match message {
            SimpleQueryMessage::Row(row) => {
                Some((0..row.len()).map(|i| row.get(i).unwrap_or("")).collect::<Vec<_>>().join("|"))
            }
            _ => None,
        });
        rows.collect()
    }

    #[track_caller]
    pub fn text(&mut self, sql: &str) -> String {
        self.rows(sql).join("\n")
    }

    #[track_caller]
    pub fn int(&mut self, sql: &str) -> i64 {
        let ints = self.ints(sql);
        assert_eq!(ints.len(), 1, "{sql}");
        ints[0]
    }

    #[track_caller]
    pub fn ints(&mut self, sql: &str) -> Vec<i64> {
        self.rows(sql)
            .iter()
            .map(|row| row.parse().unwrap_or_else(|_| panic!("{sql}\ngave {row:?}")))
            .collect()
    }

    #[track_caller]
    pub fn holds(&mut self, sql: &str) -> bool {
        match self.text(sql).as_str() {
            "t" => true,
            "f" => false,
            other => panic!("{sql}\ngave {other:?}"),
        }
    }

    /// Expects the SQLSTATE, and returns the message, the detail and the hint, a line each.
    #[track_caller]
    pub fn fails(&mut self, sql: &str, sqlstate: &str) -> String {
        let result = self.client.batch_execute(&Edition::under_test().adapt(sql));
        let Err(error) = result else { panic!("{sql}\nsucceeded") };
        let Some(error) = error.as_db_error() else { panic!("{sql}\n{error:?}") };
        assert_eq!(error.code().code(), sqlstate, "{sql}\n{error}");
        words(error)
    }

    /// The notices and warnings since the last call.
    pub fn notices(&mut self) -> Vec<String> {
        self.notices
            .lock()
            .unwrap()
            .drain(..)
            .map(|notice| format!("{}: {}", notice.severity(), words(&notice)))
            .collect()
    }
}

/// The message, the detail and the hint, a line each.
pub fn words(error: &DbError) -> String {
    [Some(error.message()), error.detail(), error.hint()]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join("\n")
}
