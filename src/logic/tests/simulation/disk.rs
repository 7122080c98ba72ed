//! Sequences behind a write-ahead log, of which a crash keeps only a prefix.

use crate::logic::counter::Lsn;
use crate::logic::lease::Ledger;

pub const COUNTERS: usize = 3;

#[derive(Clone, Copy)]
pub struct Sequence {
    pub unix_ms: i64,
    /// The backend whose open transaction made it. No other sees it.
    pub creator: Option<usize>,
}

#[derive(Clone, Copy, Default)]
pub struct Sequences {
    pub own: [Option<Sequence>; COUNTERS],
    pub floor_ms: i64,
}

#[derive(Default)]
pub struct Disk {
    pub current: Sequences,
    /// The state after each record. An LSN is a number of records.
    log: Vec<Sequences>,
    flushed: Lsn,
}

impl Disk {
    pub fn write(&mut self, change: impl FnOnce(&mut Sequences)) -> Lsn {
        change(&mut self.current);
        self.log.push(self.current);
        self.log.len() as Lsn
    }

    pub fn flush(&mut self, lsn: Lsn) {
        self.flushed = self.flushed.max(lsn);
    }

    pub fn unflushed(&self) -> usize {
        self.log.len() - self.flushed as usize
    }

    pub fn crash(&mut self, records_lost: usize) {
        self.log.truncate(self.log.len() - records_lost);
        self.current = self.log.last().copied().unwrap_or_default();
        self.flushed =
            self.write(|all| all.own = all.own.map(|own| own.filter(|own| own.creator.is_none())));
    }

    pub fn end_transaction(&mut self, backend: usize, commit: bool) {
        let made = |own: &Option<Sequence>| own.is_some_and(|own| own.creator == Some(backend));
        if self.current.own.iter().any(made) {
            let lsn = self.write(|all| {
                for own in all.own.iter_mut().filter(|own| made(own)) {
                    *own = own.filter(|_| commit).map(|own| Sequence { creator: None, ..own });
                }
            });
            self.flush(if commit { lsn } else { 0 });
        }
    }
}

/// One counter's sequences as one backend sees them.
pub struct View<'a> {
    pub disk: &'a std::cell::RefCell<Disk>,
    pub backend: usize,
    pub counter: usize,
}

impl View<'_> {
    fn own(&self) -> Option<Sequence> {
        self.disk.borrow().current.own[self.counter]
            .filter(|own| own.creator.is_none_or(|by| by == self.backend))
    }
}

impl Ledger for View<'_> {
    fn own_ms(&self) -> Option<i64> {
        self.own().map(|own| own.unix_ms)
    }

    fn own_is_committed(&self) -> bool {
        self.own().is_some_and(|own| own.creator.is_none())
    }

    fn floor_ms(&self) -> i64 {
        self.disk.borrow().current.floor_ms
    }

    fn raise_own(&mut self, unix_ms: i64) -> Lsn {
        self.reset_own(unix_ms.max(self.own_ms().unwrap_or(0)))
    }

    fn raise_floor(&mut self, unix_ms: i64) -> Lsn {
        self.reset_floor(unix_ms.max(self.floor_ms()))
    }

    fn reset_own(&mut self, unix_ms: i64) -> Lsn {
        let Some(own) = self.own() else { return 0 };
        self.disk
            .borrow_mut()
            .write(|all| all.own[self.counter] = Some(Sequence { unix_ms, ..own }))
    }

    fn reset_floor(&mut self, unix_ms: i64) -> Lsn {
        self.disk.borrow_mut().write(|all| all.floor_ms = unix_ms)
    }
}
