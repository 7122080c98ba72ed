//! PostgreSQL, as the crate's counter sees it.

use std::cell::Cell;
use std::ffi::CString;
use std::sync::atomic::AtomicU64;

use shardid::counter::key::CounterKey;
use shardid::counter::policy::{LEASE_MS, Policy};
use shardid::counter::server::{Fence, LockedDatabase, SequenceName, Server};
use shardid::counter::shared::{Counter, Floor};
use shardid::counter::transaction::Transaction;
use shardid::internal::Shard;
use shardid::{Error, Result};

use crate::backend::cache::{self, Session};
use crate::backend::{random, settings, transaction};
use crate::pg::create_sequence::create_if_absent;
use crate::pg::fences::Fences;
use crate::pg::local::BackendLocal;
use crate::pg::marker::Marker;
use crate::pg::sequence::Sequence;
use crate::pg::{catalog, clock, lock, report, wal, xact};

/// Between the shards' numbers and the OTID counter's.
const FLOOR_NUMBER: u32 = 1 << 31;

/// When this backend last looked whether there are any fences, and whether there were none. Reading
/// the table is half of what a renewal costs.
static LAST_LOOK: BackendLocal<Cell<Option<(i64, bool)>>> = BackendLocal::new(Cell::new(None));

fn relation_name(name: SequenceName) -> CString {
    match name {
        SequenceName::Floor => catalog::FLOOR.into(),
        SequenceName::FloorCopy => catalog::FLOOR_COPY.into(),
        SequenceName::Own(key) => match key.shard() {
            Some(shard) => CString::new(format!("shard_{shard}")).unwrap_or_default(),
            None => c"otid_counter".into(),
        },
    }
}

fn key_of(name: CString) -> Option<CounterKey> {
    let number = name.to_str().ok()?.strip_prefix("shard_").and_then(|number| number.parse().ok());
    let key = number.and_then(Shard::new).map_or(CounterKey::OTID, CounterKey::from);
    (relation_name(SequenceName::Own(key)) == name).then_some(key)
}

fn create(session: &Session, name: SequenceName, wait: bool) {
    let number = if let SequenceName::Own(key) = name { key.bits() } else { FLOOR_NUMBER };
    if lock::sequence_name(session.installation.schema, number, wait) {
        create_if_absent(session.installation, &relation_name(name));
    }
}

impl Server for Session {
    type Word = AtomicU64;
    type Sequence = Sequence;

    fn transaction(&self) -> &Transaction {
        transaction::current()
    }

    fn policy(&self) -> Policy {
        settings::policy()
    }

    fn burst_lead_ms(&self) -> i64 {
        settings::burst_lead_ms()
    }

    fn is_on_standby(&self) -> bool {
        xact::is_on_standby()
    }

    fn now_ms(&self) -> i64 {
        clock::now_ms()
    }

    fn pause(&self) {
        clock::pause();
    }

    fn warn(&self, warning: Error) {
        if transaction::may_warn() {
            report::warn(warning);
        }
    }

    fn random_bits(&self) -> Result<u32> {
        random::bits()
    }

    fn margin_is_due(&self) -> bool {
        Marker::open(self.installation)
            .map_or_else(wal::started_by_recovery, |marker| marker.is_empty())
    }

    fn note_margin(&self) {
        Marker::open(self.installation).inspect(Marker::fill);
    }

    fn floor(&self) -> &Floor {
        self.database.floor()
    }

    fn counter(&self, key: CounterKey) -> Result<&Counter> {
        self.database.lock().find_or_add(key)
    }

    fn counters(&self) -> Vec<(CounterKey, &Counter)> {
        self.database.lock().all().collect()
    }

    fn lock(&self) -> impl LockedDatabase<AtomicU64> {
        self.database.lock()
    }

    fn open(&self, name: SequenceName) -> Result<Option<Sequence>> {
        // Each loop over renewals or counters comes through here.
        pgrx::check_for_interrupts!();
        let sequence = Sequence::open(self.installation.schema, &relation_name(name))?;
        Ok(sequence.inspect(|sequence| cache::watch(sequence.oid())))
    }

    fn keys_with_sequences(&self) -> Vec<CounterKey> {
        let (schema, otids) =
            (self.installation.schema, relation_name(SequenceName::Own(CounterKey::OTID)));
        // A colon sorts just above the digits.
        let shards = catalog::sequence_names(schema, c"shard_0", c"shard_:");
        shards
            .into_iter()
            .chain(catalog::sequence_names(schema, &otids, &otids))
            .filter_map(key_of)
            .collect()
    }

    /// In another extension's script, a new sequence would become a member of that extension.
    fn may_create(&self) -> bool {
        !xact::is_read_only() && !xact::is_in_extension_script()
    }

    fn attempt(&self, work: impl FnOnce() -> Result<()>) {
        xact::attempt(|| report::or_raise(work));
    }

    fn try_create(&self, name: SequenceName) -> bool {
        let exists =
            || catalog::relation_oid(self.installation.schema, &relation_name(name)).is_some();
        !exists() && {
            create(self, name, false);
            exists()
        }
    }

    fn create(&self, name: SequenceName) -> Result<()> {
        create(self, name, true);
        Ok(())
    }

    fn read_fence(&self, shard: Shard) -> Result<Fence> {
        let fences = Fences::open(self.installation)?;
        cache::watch(fences.oid());
        Ok(fences.of(shard))
    }

    fn try_read_fence(&self, shard: Shard) -> Result<Option<Fence>> {
        let now_ms = clock::now_ms();
        let recent =
            LAST_LOOK.get().filter(|(at_ms, _)| (*at_ms..at_ms + LEASE_MS).contains(&now_ms));
        if recent.is_some_and(|(_, empty)| empty) {
            return Ok(None);
        }
        let table = catalog::relation_oid(self.installation.schema, catalog::FENCES)
            .ok_or_else(|| catalog::missing(catalog::FENCES))?;
        let read = || {
            if recent.is_none() {
                LAST_LOOK.set(Some((now_ms, Fences::open(self.installation)?.is_empty())));
            }
            self.read_fence(shard)
        };
        lock::if_free(table, pgrx::pg_sys::AccessShareLock, read).transpose()
    }

    fn wait_for_issuers(&self) -> Result<()> {
        lock::wait_for_holders(self.installation.floor, self.database.area.issuer_lock);
        Ok(())
    }
}
