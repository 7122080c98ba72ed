//! The random bits of OTIDs.

use std::cell::RefCell;

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use shardid::{Error, Kind, Result};

use crate::pg::local::BackendLocal;

/// Seeded on first use, which is after the fork even if the library is preloaded.
#[inline]
pub fn bits() -> Result<u32> {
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
