//! Making IDs: the hot path, and the slow path that checks, renews and paces.

use std::cell::RefCell;
use std::ffi::CStr;

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::ledger::{Missing, with_account};
use super::local::BackendLocal;
use super::session::{self, Session};
use super::transaction::{self, Gate};
use super::{clock, fence, ownership, renewal, report, settings};
use crate::logic::counter::{Counter, Lease};
use crate::logic::error::{Error, Kind, Result};
use crate::logic::issue::{self, Host, Issued, Rule};
use crate::logic::layout::Layout;
use crate::logic::otid::Draw;
use crate::logic::shard::{CounterKey, Shard};
use crate::logic::tick::Tick;

#[inline(always)]
pub fn next_id(shard: Shard, layout: Layout) -> Result<i64> {
    if transaction::is_read_only() {
        transaction::require_writable(c"next_id()");
    }
    let tick = next_tick(shard.into(), layout, Gate::Issuing, c"next_id()")?;
    Ok(layout.join(tick.unix_ms(), shard, tick.number()))
}

#[inline]
pub fn next_otid() -> Result<i64> {
    let draw = Draw(random_bits()?);
    Ok(draw.otid(next_tick(CounterKey::OTID, draw, Gate::Reading, c"otid_generate()")?))
}

/// Seeded on first use, which is after the fork even if the library is preloaded.
#[inline]
pub fn random_bits() -> Result<u32> {
    static SOURCE: BackendLocal<RefCell<Option<StdRng>>> = BackendLocal::new(RefCell::new(None));
    let mut source = SOURCE.borrow_mut();
    match source.as_mut() {
        Some(source) => Ok(source.next_u32()),
        None => {
            let seeded = StdRng::try_from_rng(&mut rand::rngs::SysRng).map_err(|cause| {
                Error::new(Kind::WrongState, format!("could not get random bytes: {cause}"))
            })?;
            Ok(source.insert(seeded).next_u32())
        }
    }
}

/// One clock read, some loads and a compare-and-swap. It makes no call through `pg_sys`, each of
/// which costs a `sigsetjmp`.
#[inline(always)]
fn next_tick(key: CounterKey, rule: impl Rule, gate: Gate, command: &CStr) -> Result<Tick> {
    let hot = match session::ready(key, gate) {
        Some(counter) => issue::try_issue(counter, &rule, clock::now_ms(), settings::max_lead_ms()),
        None => None,
    };
    match hot {
        Some(issued) => Ok(rely_on(issued)),
        None => slow_path(key, rule, gate, command),
    }
}

#[inline(always)]
fn rely_on(issued: Issued) -> Tick {
    transaction::rely_on(issued.lsn);
    issued.tick
}

#[cold]
#[inline(never)]
fn slow_path(key: CounterKey, rule: impl Rule, gate: Gate, command: &CStr) -> Result<Tick> {
    transaction::require_not_parallel(command);
    let session = session::enter(gate)?;
    if !transaction::is_admitted(gate) {
        transaction::admit(gate);
    }
    let counter = match session::checked(key) {
        Some(counter) => counter,
        None => check(session, key)?,
    };
    let mut backend = Backend { session, key, counter };
    issue::issue(key, counter, &rule, settings::policy(), &mut backend).map(rely_on)
}

/// A backend trusts no lease until it has compared the counter with its sequences and its fence.
fn check(session: Session, key: CounterKey) -> Result<&'static Counter> {
    if let Some(shard) = key.shard() {
        ownership::require_listed(shard)?;
        fence::require_open(session.installation, shard)?;
    }
    if !transaction::is_on_standby() {
        with_account(session, key, Missing::Leave, |account, _| account.resume())?;
    }
    let counter = session.database.lock().find_or_add(key)?;
    session::mark_checked(key, counter);
    Ok(counter)
}

struct Backend {
    session: Session,
    key: CounterKey,
    counter: &'static Counter,
}

impl Host for Backend {
    fn now_ms(&mut self) -> i64 {
        clock::now_ms()
    }

    fn pause(&mut self) {
        clock::pause();
    }

    fn renew(&mut self) -> Result<Option<Lease>> {
        renewal::renew(self.session, self.key, self.counter)
    }

    fn warn(&mut self, warning: Error) {
        if transaction::may_warn() {
            report::warn(warning);
        }
    }
}
