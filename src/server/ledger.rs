//! The sequences behind one counter, opened and locked before the database's LWLock is taken.

use std::ffi::{CStr, CString};

use super::catalog::{self, FLOOR, Installation};
use super::creation;
use super::sequence::Sequence;
use super::session::{self, Session};
use super::slots::Locked;
use super::transaction;
use crate::logic::counter::Lsn;
use crate::logic::error::Result;
use crate::logic::lease::{Account, Ledger};
use crate::logic::shard::{CounterKey, Shard};

/// The floor is a member of the extension and is dropped with it. This copy is not.
const FLOOR_COPY: &CStr = c"all_shards_copy";
/// Between the shards' numbers and the OTID counter's.
const FLOOR_COPY_NUMBER: u32 = 1 << 31;

/// What to do about a counter that has no sequence of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Missing {
    /// Nothing is created.
    Leave,
    /// It will lease on the floor, so the floor's copy is created if that costs no wait.
    StayOnFloor,
    CreateIfFree,
    Create,
}

pub struct Sequences {
    own: Option<Sequence>,
    /// The floor, and its copy if there is one.
    floors: Vec<Sequence>,
}

fn own_name(key: CounterKey) -> CString {
    match key.shard() {
        Some(shard) => CString::new(format!("shard_{shard}")).unwrap_or_default(),
        None => c"otid_counter".into(),
    }
}

pub fn keys_with_sequences(installation: Installation) -> Vec<CounterKey> {
    let key_of = |name: CString| {
        let number =
            name.to_str().ok()?.strip_prefix("shard_").and_then(|number| number.parse().ok());
        let key = number.and_then(Shard::new).map_or(CounterKey::OTID, CounterKey::from);
        (own_name(key) == name).then_some(key)
    };
    catalog::sequence_names(installation.schema).into_iter().filter_map(key_of).collect()
}

fn open(installation: Installation, name: &CStr) -> Result<Option<Sequence>> {
    let sequence = Sequence::open(installation.schema, name)?;
    Ok(sequence.inspect(|sequence| session::watch(sequence.oid())))
}

fn open_own(
    installation: Installation,
    key: CounterKey,
    missing: Missing,
) -> Result<Option<Sequence>> {
    let name = own_name(key);
    match (open(installation, &name)?, missing) {
        (None, Missing::Create) => creation::create(installation, &name, key.bits()),
        (None, Missing::CreateIfFree) if transaction::spend_creation() => {
            creation::try_create(installation, &name, key.bits());
        }
        (own, _) => return Ok(own),
    }
    open(installation, &name)
}

impl Sequences {
    pub fn open(installation: Installation, key: CounterKey, missing: Missing) -> Result<Self> {
        let own = open_own(installation, key, missing)?;
        let floor = open(installation, FLOOR)?.ok_or_else(|| catalog::missing(FLOOR))?;
        let mut copy = open(installation, FLOOR_COPY)?;
        // The copy stands in for all the sequences past the creation budget, so it is outside it.
        if copy.is_none()
            && missing != Missing::Leave
            && !own.as_ref().is_some_and(Sequence::is_committed)
        {
            creation::try_create(installation, FLOOR_COPY, FLOOR_COPY_NUMBER);
            copy = open(installation, FLOOR_COPY)?;
        }
        Ok(Self { own, floors: [floor].into_iter().chain(copy).collect() })
    }

    fn write_floors(&self, change: impl Fn(i64) -> i64) -> Lsn {
        self.floors.iter().map(|floor| floor.write_ms(&change)).max().unwrap_or(0)
    }
}

/// Runs `body` on a counter and its sequences, under the database's lock.
pub fn with_account<T>(
    session: Session,
    key: CounterKey,
    missing: Missing,
    body: impl FnOnce(&mut Account<'_, std::sync::atomic::AtomicU64, Sequences>, &Locked) -> T,
) -> Result<T> {
    let mut ledger = Sequences::open(session.installation, key, missing)?;
    let locked = session.database.lock();
    let mut account =
        Account { counter: locked.find_or_add(key)?, floor: locked.floor(), ledger: &mut ledger };
    Ok(body(&mut account, &locked))
}

impl Ledger for Sequences {
    fn own_ms(&self) -> Option<i64> {
        self.own.as_ref().map(Sequence::read_ms)
    }

    fn own_is_committed(&self) -> bool {
        self.own.as_ref().is_some_and(Sequence::is_committed)
    }

    fn floor_ms(&self) -> i64 {
        self.floors.iter().map(Sequence::read_ms).max().unwrap_or(0)
    }

    fn raise_own(&mut self, unix_ms: i64) -> Lsn {
        self.own.as_ref().map_or(0, |own| own.write_ms(|old_ms| old_ms.max(unix_ms)))
    }

    fn raise_floor(&mut self, unix_ms: i64) -> Lsn {
        let unix_ms = unix_ms.max(self.floor_ms());
        self.write_floors(|old_ms| old_ms.max(unix_ms))
    }

    fn reset_own(&mut self, unix_ms: i64) -> Lsn {
        self.own.as_ref().map_or(0, |own| own.write_ms(|_| unix_ms))
    }

    fn reset_floor(&mut self, unix_ms: i64) -> Lsn {
        self.write_floors(|_| unix_ms)
    }
}
