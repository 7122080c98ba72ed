//! A client that takes IDs in every way it can, and reconnects when its server goes.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::sleep;
use std::time::Duration;

use harness::Connection;
use postgres::SimpleQueryMessage;
use rand::RngExt;
use rand::rngs::StdRng;

use crate::audit::{Audit, Series};
use crate::cluster::{Addresses, MOVING, RESIDENT};

struct Transaction {
    site: usize,
    series: Vec<Series>,
    ids_each: u32,
    inserts: bool,
    /// It stays open for a while, so that others commit on the leases that it renewed.
    lingers: bool,
    commits: bool,
}

impl Transaction {
    fn random(rng: &mut StdRng) -> Self {
        let site = rng.random_range(0..2);
        let layout = if rng.random_bool(0.7) { "instagram" } else { "twitter" };
        let resident = RESIDENT[site].clone();
        let series = match rng.random_range(0..100) {
            0..20 => vec![Series::Otid { site }],
            // Either site is asked, so only the fence keeps the two apart.
            20..60 => vec![Series::Shard { shard: rng.random_range(MOVING), layout }],
            60..98 => vec![Series::Shard { shard: rng.random_range(resident), layout }],
            _ => {
                let first = rng.random_range(resident.start..=resident.end - 50);
                (first..first + 50).map(|shard| Series::Shard { shard, layout }).collect()
            }
        };
        Self {
            site,
            ids_each: if series.len() == 1 && rng.random_bool(0.02) {
                2000
            } else {
                rng.random_range(1..10)
            },
            series,
            inserts: rng.random_bool(0.3),
            lingers: rng.random_bool(0.05),
            commits: rng.random_bool(0.9),
        }
    }

    /// The IDs of each series.
    fn run(&self, db: &mut Connection) -> Result<Vec<Vec<i64>>, postgres::Error> {
        let statement = |series: &Series| {
            let select =
                format!("SELECT {} FROM generate_series(1, {})", series.call(), self.ids_each);
            if self.inserts {
                format!("INSERT INTO stored {select} RETURNING id;")
            } else {
                select + ";"
            }
        };
        let statements: String = self.series.iter().map(statement).collect();
        let explicit = self.lingers || !self.commits;
        let messages = db
            .client
            .simple_query(&format!("{}{statements}", if explicit { "BEGIN;" } else { "" }))?;
        if self.lingers {
            sleep(Duration::from_millis(50));
        }
        if explicit {
            db.client.batch_execute(if self.commits { "COMMIT" } else { "ROLLBACK" })?;
        }
        let id = |message: &SimpleQueryMessage| match message {
            SimpleQueryMessage::Row(row) => Some(row.get(0).unwrap().parse().unwrap()),
            _ => None,
        };
        let ids: Vec<i64> = messages.iter().filter_map(id).collect();
        assert_eq!(ids.len(), self.series.len() * self.ids_each as usize);
        Ok(ids.chunks(self.ids_each as usize).map(Vec::from).collect())
    }

    fn may_be_fenced(&self) -> bool {
        matches!(self.series[..], [Series::Shard { shard, .. }] if MOVING.contains(&shard))
    }
}

pub fn write(addresses: &Addresses, audit: &Audit, stop: &AtomicBool, mut rng: StdRng) {
    let mut connections: [Option<Connection>; 2] = [None, None];
    while !stop.load(Relaxed) {
        let transaction = Transaction::random(&mut rng);
        let site = transaction.site;
        let connect = || {
            let address = addresses.lock().unwrap()[site].clone();
            Connection::open(&address, "owner", "app").ok()
        };
        let Some(mut db) = connections[site].take().or_else(connect) else {
            sleep(Duration::from_millis(20));
            continue;
        };
        let highest_before = audit.highest(&transaction.series);
        match transaction.run(&mut db) {
            Ok(ids) if transaction.commits => {
                audit.commit(site, &transaction.series, &highest_before, ids, transaction.inserts)
            }
            Ok(_) => {}
            Err(error) => match error.code().map(|code| code.code()) {
                Some("55000") if transaction.may_be_fenced() => {
                    audit.fenced();
                    if db.client.batch_execute("ROLLBACK").is_err() {
                        continue;
                    }
                }
                None | Some("57P01" | "57P02") => continue,
                Some(_) => panic!("{error:?}"),
            },
        }
        db.notices();
        connections[site] = Some(db);
    }
}
