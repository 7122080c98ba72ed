//! A word that lets other backends run just before each access, on one thread and so repeatably.

use std::cell::{Cell, RefCell};
use std::rc::Weak;
use std::sync::atomic::Ordering;

use super::world::World;
use crate::logic::counter::Word;

thread_local! {
    pub static WORLD: RefCell<Weak<World>> = const { RefCell::new(Weak::new()) };
}

#[derive(Default)]
pub struct Preempted(Cell<u64>);

fn preempt() {
    if let Some(world) = WORLD.with_borrow(Weak::upgrade) {
        world.preempt();
    }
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
