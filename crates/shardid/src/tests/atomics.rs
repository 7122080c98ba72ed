//! The counter's atomics, under every interleaving and every reordering that loom knows.

use std::sync::Arc;
use std::sync::atomic::Ordering::{self, Relaxed};

use loom::sync::Mutex;
use loom::sync::atomic::AtomicU64;
use loom::thread::{self, JoinHandle};

use crate::counter::issue::{Issued, try_issue};
use crate::counter::shared::{Counter, Lease, Word};
use crate::counter::tick::Tick;
use crate::layout::Layout;

impl Word for AtomicU64 {
    fn load(&self, order: Ordering) -> u64 {
        self.load(order)
    }

    fn store(&self, value: u64, order: Ordering) {
        self.store(value, order);
    }

    fn replace(&self, old: u64, new: u64, order: Ordering) -> bool {
        self.compare_exchange(old, new, order, Relaxed).is_ok()
    }
}

type Shared = Arc<Counter<AtomicU64>>;

/// A counter at `unix_ms`, with 100 ms leased under LSN 1.
fn leased(unix_ms: i64) -> Shared {
    let counter = Shared::default();
    counter.raise(Tick::new(unix_ms, 0));
    counter.publish(Lease { ceiling_ms: unix_ms + 100, lsn: 1 }, 0);
    counter
}

/// In the one layout that has IDs in its first hour.
fn take(counter: &Shared, now_ms: i64) -> Option<Issued> {
    try_issue(counter, &Layout::OTID, now_ms, 1_000_000)
}

fn taker(counter: &Shared, now_ms: i64) -> JoinHandle<Option<Issued>> {
    let counter = Arc::clone(counter);
    thread::spawn(move || take(&counter, now_ms))
}

#[test]
fn takers_never_share_or_skip_a_tick() {
    loom::model(|| {
        let counter = leased(1000);
        let other = taker(&counter, 1000);
        let mine = [take(&counter, 1000), take(&counter, 1000)];
        let mut numbers =
            [mine[0], mine[1], other.join().unwrap()].map(|issued| issued.unwrap().tick.number());
        assert!(numbers[0] < numbers[1]);
        numbers.sort_unstable();
        assert_eq!(numbers, [1, 2, 3]);
    });
}

#[test]
fn a_tick_under_a_new_ceiling_comes_with_its_lsn() {
    loom::model(|| {
        let counter = leased(1000);
        let other = taker(&counter, 1150);
        counter.publish(Lease { ceiling_ms: 1250, lsn: 2 }, 0);
        assert!(other.join().unwrap().is_none_or(|issued| issued.lsn == 2));
        assert_eq!(take(&counter, 1150).unwrap().lsn, 2);
    });
}

#[test]
fn raising_never_undoes_a_take() {
    loom::model(|| {
        let counter = leased(1000);
        let other = taker(&counter, 1050);
        counter.raise(Tick::new(1020, 0));
        let issued = other.join().unwrap().unwrap();
        assert_eq!(counter.last(), issued.tick);
    });
}

#[test]
fn a_rewind_reports_the_last_tick_and_leaves_no_lease() {
    loom::model(|| {
        let counter = leased(5000);
        let other = taker(&counter, 1000);
        let highest = counter.rewind(Tick::new(1000, 0));
        let taken = other.join().unwrap().map(|issued| issued.tick);
        assert_eq!(highest, taken.unwrap_or(Tick::new(5000, 0)));
        assert_eq!(counter.last(), Tick::new(1000, 0));
    });
}

#[test]
fn a_renewal_that_missed_the_fence_publishes_nothing() {
    loom::model(|| {
        let counter = leased(1000);
        let locks = Arc::new((Mutex::new(false), Mutex::new(())));
        let renewer = thread::spawn({
            let (counter, locks) = (Arc::clone(&counter), Arc::clone(&locks));
            move || {
                let (fence, database) = &*locks;
                let revocations = counter.revocations();
                let fenced = *fence.lock().unwrap();
                if !fenced {
                    let _lock = database.lock().unwrap();
                    counter.publish(Lease { ceiling_ms: 1200, lsn: 2 }, revocations);
                }
            }
        });
        let (fence, database) = &*locks;
        *fence.lock().unwrap() = true;
        let lock = database.lock().unwrap();
        counter.revoke();
        drop(lock);
        renewer.join().unwrap();
        assert!(take(&counter, 1000).is_none());
    });
}
