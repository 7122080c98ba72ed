//! A client that takes IDs in every way it can, and reconnects when its server goes.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::sleep;
use std::time::Duration;

use harness::{Connection, wait_until};
use postgres::error::SqlState;
use rand::rngs::StdRng;

use crate::audit::Audit;
use crate::cluster::Addresses;
use crate::transaction::{Savepoint, Transaction};

fn connect(addresses: &Addresses, site: usize) -> Option<Connection> {
    let address = addresses.lock().unwrap()[site].clone();
    Connection::open(&address, "owner", "app").ok()
}

#[track_caller]
fn assert_server_went(error: &postgres::Error) {
    assert!(
        matches!(error.code().map(SqlState::code), None | Some("57P01" | "57P02")),
        "{error:?}"
    );
}

/// Ends a prepared transaction that a fault may have left, as a transaction manager would.
fn recover(addresses: &Addresses, site: usize, ending: &str) {
    wait_until("a prepared transaction is ended", || {
        let Some(mut db) = connect(addresses, site) else { return false };
        let ended = db.client.batch_execute(ending).or_else(|error| match error.code() {
            // It may have ended here unconfirmed. This waits until the standby knows that too.
            Some(&SqlState::UNDEFINED_OBJECT) => {
                db.client.batch_execute("SELECT pg_logical_emit_message(true, 'soak', '')")
            }
            _ => Err(error),
        });
        ended.inspect_err(assert_server_went).is_ok()
    });
}

pub fn write(
    number: usize,
    addresses: &Addresses,
    audit: &Audit,
    stop: &AtomicBool,
    mut rng: StdRng,
) {
    let name = format!("writer {number}");
    let ending =
        |commits| format!("{} PREPARED '{name}'", if commits { "COMMIT" } else { "ROLLBACK" });
    let mut connections: [Option<Connection>; 2] = [None, None];
    while !stop.load(Relaxed) {
        let transaction = Transaction::random(&mut rng);
        let Transaction { site, ref series, prepares, commits, .. } = transaction;
        let Some(mut db) = connections[site].take().or_else(|| connect(addresses, site)) else {
            sleep(Duration::from_millis(20));
            continue;
        };
        let before = audit.before(series);
        let connected = match transaction.run(&mut db, &name) {
            Ok(ids) => {
                let interrupted = prepares
                    && db
                        .client
                        .batch_execute(&ending(commits))
                        .inspect_err(assert_server_went)
                        .is_err();
                if interrupted {
                    recover(addresses, site, &ending(commits));
                }
                if commits {
                    audit.commit(site, series, &before, ids, transaction.stores_rows());
                    if prepares {
                        audit.prepared(interrupted);
                    }
                    if transaction.savepoint == Some(Savepoint::RolledBack) {
                        audit.undone_by_savepoint();
                    }
                }
                !interrupted
            }
            Err(error)
                if error.code().map(SqlState::code) == Some("55000")
                    && transaction.may_be_fenced() =>
            {
                audit.fenced();
                db.client.batch_execute("ROLLBACK").is_ok()
            }
            Err(error) => {
                assert_server_went(&error);
                if prepares {
                    recover(addresses, site, &ending(false));
                }
                false
            }
        };
        db.notices();
        connections[site] = connected.then_some(db);
    }
}
