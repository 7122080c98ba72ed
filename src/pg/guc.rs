//! What pgrx leaves out of settings: where a value came from, and setting one for a moment.

use std::ffi::CStr;

use pgrx::guc::GucFlags;
use pgrx::pg_sys::{self, GucSource};

/// Every setting needs this. Defining one sets it to what was configured, and the library may well
/// be loaded in the middle of a parallel query.
pub const FLAGS: GucFlags = GucFlags::from_bits_retain(pg_sys::GUC_ALLOW_IN_PARALLEL.cast_signed());

/// Later sources override earlier ones, and compare as greater.
#[derive(Clone, Copy)]
pub struct Sources {
    /// Of the present value.
    pub current: GucSource::Type,
    /// Of the value that `RESET` gives: the file's, the database's, the role's or the connection's.
    pub configured: GucSource::Type,
}

/// It finds a setting that is not defined yet too, if something has given it a value.
pub fn sources(name: &CStr) -> Sources {
    // SAFETY: nothing changes the settings meanwhile.
    let found = find(name).map(|setting| unsafe { &*setting });
    Sources {
        current: found.map_or(GucSource::PGC_S_DEFAULT, |setting| setting.source),
        configured: found.map_or(GucSource::PGC_S_DEFAULT, |setting| setting.reset_source),
    }
}

/// The record of a setting that this library has defined as an integer. It lasts as long as the process.
#[derive(Clone, Copy)]
pub struct Integer(*const pg_sys::config_generic);

impl Integer {
    /// # Safety
    /// This library has defined `name` as an integer.
    pub unsafe fn find(name: &CStr) -> Option<Self> {
        find(name).map(Self)
    }

    /// The value that `RESET` gives, and where that came from.
    pub fn configured(self) -> (i32, GucSource::Type) {
        // SAFETY: the record of an integer begins with the generic one.
        unsafe { ((*self.0.cast::<pg_sys::config_int>()).reset_val, (*self.0).reset_source) }
    }
}

fn find(name: &CStr) -> Option<*const pg_sys::config_generic> {
    // SAFETY: PostgreSQL gives that many settings, each with a name, and none changes meanwhile.
    unsafe {
        #[cfg(any(feature = "pg13", feature = "pg14", feature = "pg15"))]
        let (settings, count) = (pg_sys::get_guc_variables(), pg_sys::GetNumConfigOptions());
        #[cfg(any(feature = "pg16", feature = "pg17", feature = "pg18"))]
        let (settings, count) = {
            let mut count = 0;
            (pg_sys::get_guc_variables(&raw mut count), count)
        };
        (0..count as usize).map(|index| (*settings.add(index)).cast_const()).find(|setting| {
            CStr::from_ptr((**setting).name).to_bytes().eq_ignore_ascii_case(name.to_bytes())
        })
    }
}

/// Sets a value until the end of the caller's `NewGUCNestLevel`.
pub fn set_locally(name: &CStr, value: &CStr) {
    // SAFETY: both are C strings, which it copies.
    unsafe {
        pg_sys::set_config_option(
            name.as_ptr(),
            value.as_ptr(),
            pg_sys::GucContext::PGC_USERSET,
            GucSource::PGC_S_SESSION,
            pg_sys::GucAction::GUC_ACTION_SAVE,
            true,
            0,
            false,
        );
    }
}
