//! A connection, as `sqllogictest` wants it.

use std::{error, fmt};

use harness::{Connection, Edition, Server, words};
use postgres::SimpleQueryMessage;
use sqllogictest::{DB, DBOutput, DefaultColumnType};

/// Begins a statement that sets the server's clock.
pub const CLOCK: &str = r"\clock ";
/// A query for the connection's notices and warnings since the last such query.
const NOTICES: &str = r"\notices";

pub struct Session<'a> {
    server: &'a Server,
    db: Connection,
}

impl<'a> Session<'a> {
    pub fn open(server: &'a Server, role: &str) -> Result<Self, Error> {
        Ok(Self { server, db: Connection::open(server.dir(), role, "app").map_err(Error)? })
    }
}

impl DB for Session<'_> {
    type Error = Error;
    type ColumnType = DefaultColumnType;

    fn run(&mut self, sql: &str) -> Result<DBOutput<DefaultColumnType>, Error> {
        if let Some(clock) = sql.strip_prefix(CLOCK) {
            self.server.set_clock(clock);
            return Ok(DBOutput::StatementComplete(0));
        }
        if sql == NOTICES {
            let rows = self.db.notices().iter().map(|text| vec![text.replace('\n', " ")]).collect();
            return Ok(DBOutput::Rows { types: Vec::new(), rows });
        }
        let (mut rows, mut count) = (Vec::new(), 0);
        let messages = self.db.client.simple_query(&Edition::under_test().adapt(sql));
        for message in messages.map_err(Error)? {
            match message {
                SimpleQueryMessage::Row(row) => {
                    rows.push((0..row.len()).map(|column| cell(row.get(column))).collect());
                }
                SimpleQueryMessage::CommandComplete(affected) => count = affected,
                _ => {}
            }
        }
        Ok(if rows.is_empty() {
            DBOutput::StatementComplete(count)
        } else {
            DBOutput::Rows { types: Vec::new(), rows }
        })
    }

    fn error_sql_state(error: &Error) -> Option<String> {
        error.0.code().map(|state| state.code().into())
    }
}

fn cell(value: Option<&str>) -> String {
    match value {
        None => "NULL",
        Some("") => "(empty)",
        Some(text) => text,
    }
    .into()
}

/// Reads as one line: the SQLSTATE, the message, the detail and the hint.
#[derive(Debug)]
pub struct Error(postgres::Error);

impl error::Error for Error {}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.as_db_error() {
            Some(error) => write!(f, "{} {}", error.code().code(), words(error).replace('\n', " ")),
            None => write!(f, "{:?}", self.0),
        }
    }
}
