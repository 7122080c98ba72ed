//! A word that lets other backends run just before each access, on one thread and so repeatably.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::atomic::Ordering;

use crate::counter::shared::Word;

thread_local! {
    /// What runs when a backend is preempted.
    pub static OTHERS: RefCell<Rc<dyn Fn()>> = RefCell::new(Rc::new(|| ()));
}

#[derive(Default)]
pub struct Preempted(Cell<u64>);

pub fn preempt() {
    OTHERS.with_borrow(Rc::clone)();
}

impl Word for Preempted {
    fn load(&self, _: Ordering) -> u64 {
        preempt();
        self.0.get()
    }

    fn store(&self, value: u64, _: Ordering) {
        preempt();
        self.0.set(value);
    }

    fn replace(&self, old: u64, new: u64, _: Ordering) -> bool {
        preempt();
        let unmoved = self.0.get() == old;
        if unmoved {
            self.0.set(new);
        }
        unmoved
    }
}
