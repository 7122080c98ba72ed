//! One random transaction that takes IDs.

use std::thread::sleep;
use std::time::Duration;

use harness::Connection;
use postgres::SimpleQueryMessage;
use rand::RngExt;
use rand::rngs::StdRng;

use crate::audit::Series;
use crate::cluster::{MOVING, RESIDENT};

/// What becomes of the savepoint that the IDs are taken in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Savepoint {
    Released,
    RolledBack,
}

pub struct Transaction {
    pub site: usize,
    pub series: Vec<Series>,
    ids_each: u32,
    inserts: bool,
    /// It stays open for a while, so that others commit on the leases that it renewed.
    lingers: bool,
    pub savepoint: Option<Savepoint>,
    pub prepares: bool,
    pub commits: bool,
}

impl Transaction {
    pub fn random(rng: &mut StdRng) -> Self {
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
            savepoint: match rng.random_range(0..100) {
                0..5 => Some(Savepoint::Released),
                5..20 => Some(Savepoint::RolledBack),
                _ => None,
            },
            prepares: rng.random_bool(0.1),
            commits: rng.random_bool(0.9),
        }
    }

    /// The IDs of each series. If it prepares, it is left prepared under `name`.
    pub fn run(&self, db: &mut Connection, name: &str) -> Result<Vec<Vec<i64>>, postgres::Error> {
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
        let statements = match self.savepoint {
            Some(Savepoint::Released) => format!("SAVEPOINT s; {statements} RELEASE s"),
            Some(Savepoint::RolledBack) => format!("SAVEPOINT s; {statements} ROLLBACK TO s"),
            None => statements,
        };
        let explicit = self.lingers || self.savepoint.is_some() || self.prepares || !self.commits;
        let messages = db
            .client
            .simple_query(&format!("{}{statements}", if explicit { "BEGIN;" } else { "" }))?;
        if self.prepares {
            db.client.batch_execute(&format!("PREPARE TRANSACTION '{name}'"))?;
        }
        if self.lingers {
            sleep(Duration::from_millis(50));
        }
        if explicit && !self.prepares {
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

    pub fn stores_rows(&self) -> bool {
        self.inserts && self.savepoint != Some(Savepoint::RolledBack)
    }

    pub fn may_be_fenced(&self) -> bool {
        matches!(self.series[..], [Series::Shard { shard, .. }] if MOVING.contains(&shard))
    }
}
