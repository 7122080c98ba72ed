//! Marks on rare branches. A test fails if no seed of the simulation reaches one of them.

#[cfg(test)]
thread_local! {
    pub static REACHED: std::cell::RefCell<std::collections::BTreeSet<&'static str>> = Default::default();
}

#[inline(always)]
pub(super) fn reached(_branch: &'static str) {
    #[cfg(test)]
    REACHED.with_borrow_mut(|reached| reached.insert(_branch));
}
