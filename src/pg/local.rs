//! Statics that belong to one backend.

/// Like `thread_local!`, without the call that each access to one costs in a shared library.
pub struct BackendLocal<T>(T);

// SAFETY: a backend has one thread, and this library starts no other.
unsafe impl<T> Sync for BackendLocal<T> {}

impl<T> BackendLocal<T> {
    pub const fn new(value: T) -> Self {
        Self(value)
    }
}

impl<T> std::ops::Deref for BackendLocal<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0
    }
}
