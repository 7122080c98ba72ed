//! A server's movable clock: one word in a file that the test and the server's processes map.

use std::fs::{self, File};
use std::path::Path;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{SystemTime, UNIX_EPOCH};

use chrono::NaiveDateTime;
use memmap2::{MmapOptions, MmapRaw};

/// With this low bit, the rest of the word is the time in microseconds. Without it, an offset.
const FROZEN: i64 = 1;

pub struct Clock(MmapRaw);

impl Clock {
    /// Begins at the real time.
    pub(crate) fn create(path: &Path) -> Self {
        fs::write(path, 0_i64.to_ne_bytes()).unwrap();
        let file = File::options().read(true).write(true).open(path).unwrap();
        Self(MmapRaw::map_raw(&file).unwrap())
    }

    /// For reading only.
    pub fn open(path: &Path) -> Self {
        Self(MmapOptions::new().map_raw_read_only(&File::open(path).unwrap()).unwrap())
    }

    pub(crate) fn set(&self, text: &str) {
        let word = match NaiveDateTime::parse_from_str(text, "%F %T%.f") {
            Ok(time) => (time.and_utc().timestamp_micros() << 1) | FROZEN,
            Err(_) => (offset_seconds(text) * 1_000_000) << 1,
        };
        self.word().store(word, Relaxed);
    }

    /// Lets a frozen clock run on from where it stands.
    pub(crate) fn thaw(&self) {
        self.word().store((self.now() - real_time()) << 1, Relaxed);
    }

    /// Microseconds since 1970. It neither locks nor allocates, so a signal handler may call it.
    pub fn now(&self) -> i64 {
        let word = self.word().load(Relaxed);
        if word & FROZEN != 0 { word >> 1 } else { real_time() + (word >> 1) }
    }

    fn word(&self) -> &AtomicI64 {
        // SAFETY: the mapping is aligned to a page, lives as long as `self`, and is only used
        // atomically. A relaxed load is allowed on read-only memory.
        unsafe { AtomicI64::from_ptr(self.0.as_mut_ptr().cast()) }
    }
}

fn real_time() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_micros().try_into().unwrap()
}

fn offset_seconds(text: &str) -> i64 {
    let (count, unit) = [('d', 86_400), ('h', 3600)]
        .into_iter()
        .find_map(|(suffix, unit)| Some((text.strip_suffix(suffix)?, unit)))
        .unwrap_or((text, 1));
    count.parse::<i64>().unwrap_or_else(|_| panic!("{text:?} is no time and no offset")) * unit
}
