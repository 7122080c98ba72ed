//! Two sites, each a primary with a synchronous standby, and what goes wrong with them.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::thread::sleep;
use std::time::Duration;

use harness::{Edition, Server, Setup, wait_until};
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;

use crate::audit::{Audit, Series};

/// Four IDs a millisecond, so that a short burst takes a counter to `shardid.max_lead`.
const NARROW: &str = "41/13/2@2020-01-01";

/// The shards that are handed back and forth.
pub const MOVING: Range<u32> = 0..16;
/// The shards that stay at each site.
pub const RESIDENT: [Range<u32>; 2] = [16..512, 512..1024];

/// Where each site's primary listens.
pub type Addresses = Arc<Mutex<[PathBuf; 2]>>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    KillBackend,
    ImmediateShutdown,
    CleanRestart,
    ClockStep,
    Promotion,
    PromotionAfterOutage,
    AsynchronousFailover,
    HandOff,
    InterruptedHandOff,
}

impl Fault {
    const ALL: [Self; 9] = [
        Self::KillBackend,
        Self::ImmediateShutdown,
        Self::CleanRestart,
        Self::ClockStep,
        Self::Promotion,
        Self::PromotionAfterOutage,
        Self::AsynchronousFailover,
        Self::HandOff,
        Self::InterruptedHandOff,
    ];

    /// Each fault at each site, in a random order.
    pub fn round(rng: &mut StdRng) -> Vec<(Self, usize)> {
        let mut round: Vec<_> =
            Self::ALL.iter().flat_map(|&fault| [(fault, 0), (fault, 1)]).collect();
        round.shuffle(rng);
        round
    }

    pub fn plural(self) -> &'static str {
        match self {
            Self::KillBackend => "backends killed",
            Self::ImmediateShutdown => "immediate shutdowns",
            Self::CleanRestart => "clean restarts",
            Self::ClockStep => "clock steps alone",
            Self::Promotion => "promotions",
            Self::PromotionAfterOutage => "promotions of a standby that was down",
            Self::AsynchronousFailover => "asynchronous failovers",
            Self::HandOff => "hand-offs",
            Self::InterruptedHandOff => "hand-offs with both sides crashed",
        }
    }
}

struct Site {
    primary: Server,
    standby: Server,
}

impl Site {
    fn start(resident: &Range<u32>, edition: Edition) -> Self {
        let shards = format!(
            "'{}-{},{}-{}'",
            MOVING.start,
            MOVING.end - 1,
            resident.start,
            resident.end - 1
        );
        let settings = &[
            // A step of the clock would trip the timeouts.
            "wal_sender_timeout = 0",
            "wal_receiver_timeout = 0",
            "wal_retrieve_retry_interval = 100ms",
            "wal_keep_size = 128MB",
            "max_wal_size = 128MB",
            "max_prepared_transactions = 16",
            "log_min_messages = error",
        ];
        let primary =
            Setup { movable_clock: true, settings, edition: Some(edition), ..Setup::default() }
                .start();
        match edition {
            Edition::Native => primary.reconfigure(&[&format!("shardid.shards = {shards}")]),
            Edition::Sql => {
                primary.owner().run(&format!("SELECT shardid.configure('shards', {shards})"))
            }
        }
        primary.owner().run("CREATE TABLE stored (id bigint NOT NULL)");
        Self { standby: primary.synchronous_standby(), primary }
    }

    fn set_clock(&self, offset_s: i64) {
        self.primary.set_clock(&format!("{offset_s:+}"));
        self.standby.set_clock(&format!("{offset_s:+}"));
    }
}

fn take_narrow_ids(server: &Server, site: usize, audit: &Audit, count: u32) {
    let series = [Series::Shard { shard: RESIDENT[site].start, layout: NARROW }];
    let before = audit.before(&series);
    let select = format!("SELECT {} FROM generate_series(1, {count})", series[0].call());
    audit.commit(site, &series, &before, vec![server.owner().ints(&select)], false);
}

pub struct Cluster {
    sites: [Site; 2],
    addresses: Addresses,
    /// The site of each moving shard.
    owners: Vec<usize>,
    /// The furthest that any clock has been ahead.
    peak_s: i64,
}

impl Cluster {
    pub fn start() -> Self {
        let second = if std::env::var_os("SHARDID_SQL_SITE").is_some() {
            Edition::Sql
        } else {
            Edition::Native
        };
        println!("editions: Native and {second:?}");
        let sites = [Site::start(&RESIDENT[0], Edition::Native), Site::start(&RESIDENT[1], second)];
        let addresses =
            Arc::new(Mutex::new(sites.each_ref().map(|site| site.primary.dir().into())));
        let mut cluster = Self {
            sites,
            addresses,
            owners: MOVING.map(|shard| shard as usize % 2).collect(),
            peak_s: 0,
        };
        // Until its first hand-off, a shard is fenced nowhere.
        MOVING.for_each(|shard| cluster.hand_off(shard, false));
        cluster
    }

    pub fn addresses(&self) -> Addresses {
        self.addresses.clone()
    }

    /// Puts the clocks past every counter, so that the next fault meets fresh leases. A counter can
    /// have had a burst, and the margins of two crashes.
    pub fn advance_clocks(&mut self) {
        self.peak_s += 7;
        self.sites.iter().for_each(|site| site.set_clock(self.peak_s));
    }

    /// Every fault that loses no commit comes with the clocks set far back.
    pub fn suffer(&mut self, fault: Fault, number: usize, audit: &Audit, rng: &mut StdRng) {
        if fault == Fault::PromotionAfterOutage {
            self.lease_without_standby(number);
        }
        if fault != Fault::AsynchronousFailover {
            let mut set_back =
                |site: &Site| site.set_clock(self.peak_s - rng.random_range(60..1800));
            self.sites.iter().for_each(&mut set_back);
        }
        let site = &mut self.sites[number];
        match fault {
            Fault::KillBackend => {
                let mut victim = site.primary.owner();
                site.primary.kill_backend(victim.int("SELECT pg_backend_pid()"));
            }
            Fault::ImmediateShutdown => site.primary.crash_and_restart(),
            Fault::CleanRestart => site.primary.restart(),
            Fault::ClockStep => {}
            Fault::Promotion | Fault::PromotionAfterOutage => {
                site.primary.crash();
                if fault == Fault::PromotionAfterOutage {
                    site.standby.start_again();
                }
                site.standby.promote();
                self.switch_to_standby(number);
            }
            Fault::AsynchronousFailover => {
                audit.with_rows_at_risk(number, || self.lose_commits(number, audit));
                self.switch_to_standby(number);
            }
            Fault::HandOff => self.hand_off(rng.random_range(MOVING), false),
            Fault::InterruptedHandOff => self.hand_off(rng.random_range(MOVING), true),
        }
    }

    fn switch_to_standby(&mut self, number: usize) {
        let site = &mut self.sites[number];
        std::mem::swap(&mut site.primary, &mut site.standby);
        self.addresses.lock().unwrap()[number] = site.primary.dir().into();
        site.standby = site.primary.synchronous_standby();
        // It is owed the commits from before it was synchronous. This waits for them.
        site.primary.superuser().run("SELECT pg_logical_emit_message(true, 'soak', '')");
    }

    /// The primary commits without its standby, and crashes at the end of a burst. The standby takes
    /// over in no time, with a clock that is a second behind.
    fn lose_commits(&mut self, number: usize, audit: &Audit) {
        self.sites[number].standby.crash();
        self.sites[number].primary.reconfigure(&["synchronous_standby_names = ''"]);
        self.advance_clocks();
        let before = audit.commits()[number];
        wait_until("the primary commits alone", || audit.commits()[number] > before + 20);
        take_narrow_ids(&self.sites[number].primary, number, audit, 4500);

        let [site, other] = self.sites.get_disjoint_mut([number, 1 - number]).unwrap();
        let mut witness = other.primary.owner();
        site.primary.crash();
        let clock = witness.text("SELECT (clock_timestamp() - interval '1 s')::timestamp");
        site.standby.start_again();
        site.standby.promote();
        // Their writers have been told that they ended.
        let mut db = site.standby.owner();
        for name in db.rows("SELECT gid FROM pg_prepared_xacts") {
            db.run(&format!("COMMIT PREPARED '{name}'"));
        }
        site.standby.set_clock(&clock);
        site.standby.thaw_clock();
        take_narrow_ids(&site.standby, number, audit, 10);
    }

    /// A running standby gets each lease within microseconds, whether or not anyone waits for it.
    /// This one misses some, so no ID under them may be seen to commit.
    fn lease_without_standby(&mut self, number: usize) {
        self.sites[number].standby.crash();
        self.advance_clocks();
        sleep(Duration::from_millis(200));
    }

    fn hand_off(&mut self, shard: u32, interrupted: bool) {
        let from = self.owners[shard as usize];
        let [giver, taker] = self.sites.get_disjoint_mut([from, 1 - from]).unwrap();
        let release = format!("CALL shardid.release({shard}, NULL)");
        if interrupted {
            giver.primary.owner().run(&release);
            giver.primary.crash_and_restart();
        }
        let token = giver.primary.owner().text(&release);
        taker.primary.owner().run(&format!("SELECT shardid.adopt('{token}')"));
        if interrupted {
            taker.primary.crash_and_restart();
        }
        self.owners[shard as usize] = 1 - from;
    }

    /// The IDs in each site's table, in order.
    pub fn stored_rows(&self) -> [Vec<i64>; 2] {
        self.sites
            .each_ref()
            .map(|site| site.primary.owner().ints("SELECT id FROM stored ORDER BY id"))
    }
}
