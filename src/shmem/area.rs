//! One dynamic shared area for the whole server, found through a small header, with no preloading.

use std::cell::Cell;
use std::ffi::CStr;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr::NonNull;

use pgrx::pg_sys::panic::CaughtError;
use pgrx::{PgMemoryContexts, PgSqlErrorCode, pg_sys};
use shardid::{Error, Kind, Result};

use crate::pg::local::BackendLocal;
use crate::pg::lwlock::Held;
use crate::pg::report;

/// Change this with the layout or the meaning of anything in shared memory.
static FORMAT: [u8; 16] = *b"pg_shardid/shm/3";
/// The format before differs only in which lock its issuers take, so this library can join it.
const FORMAT_BEFORE: u8 = b'2';
const NAME: &CStr = c"pg_shardid";
/// PostgreSQL keeps about 100 kB spare for late requests. Every format asks for this size and
/// starts with its name, so that any library can read the name.
const HEADER_BYTES: usize = 128;
/// Room for one database that uses all 8,192 shards. `dsa_create` would take 1 MiB.
const FIRST_SEGMENT_BYTES: usize = 768 * 1024;
/// `AddinShmemInitLock` is a macro for this index, in 13 to 18.
const ADDIN_SHMEM_INIT_LOCK: usize = 21;

#[repr(C)]
struct Header {
    /// Zeroes until the area exists.
    format: [u8; 16],
    tranche: i32,
    first_segment: pg_sys::dsm_handle,
    directory_lock: pg_sys::LWLock,
    first_database: pg_sys::dsa_pointer,
}

const _: () = assert!(size_of::<Header>() <= HEADER_BYTES);

/// This backend's mapping of the area, which lasts as long as the backend.
#[derive(Clone, Copy)]
pub struct Area {
    header: *mut Header,
    dsa: *mut pg_sys::dsa_area,
    /// The lock on the floor that tells `shardid.release` of a transaction that may hold IDs. It was
    /// `RowExclusiveLock`, which a look at `pg_sequences` takes too.
    pub issuer_lock: u32,
}

static ATTACHED: BackendLocal<Cell<Option<Area>>> = BackendLocal::new(Cell::new(None));

impl Area {
    pub fn get() -> Result<Self> {
        if let Some(area) = ATTACHED.get() {
            return Ok(area);
        }
        // SAFETY: the mapping's bookkeeping must outlive the transaction, as TopMemoryContext does.
        let area = unsafe { PgMemoryContexts::TopMemoryContext.switch_to(|_| Self::attach()) }?;
        ATTACHED.set(Some(area));
        Ok(area)
    }

    fn attach() -> Result<Self> {
        // Read from the library's data, where a test can alter it, and not folded into the code.
        let format = *std::hint::black_box(&FORMAT);
        let mut format_before = format;
        format_before[15] = FORMAT_BEFORE;
        // SAFETY: the header has room for `Header`, and is only read or written under the lock.
        unsafe {
            let _held = Held::exclusive(
                &raw mut (*pg_sys::MainLWLockArray.add(ADDIN_SHMEM_INIT_LOCK)).lock,
            );
            let mut found = false;
            let header = pg_sys::ShmemInitStruct(NAME.as_ptr(), HEADER_BYTES, &raw mut found)
                .cast::<Header>();
            if !found {
                header.write_bytes(0, 1);
            }
            let (segment, dsa) = if (*header).format == [0; 16] {
                // The format is set last, so after a failure here the next backend starts over.
                (*header).tranche = pg_sys::LWLockNewTrancheId();
                pg_sys::LWLockInitialize(&raw mut (*header).directory_lock, (*header).tranche);
                let (segment, dsa) = create((*header).tranche);
                (*header).first_segment = pg_sys::dsm_segment_handle(segment);
                (*header).format = format;
                (segment, dsa)
            } else if (*header).format == format || (*header).format == format_before {
                let segment = mapping(|| pg_sys::dsm_attach((*header).first_segment));
                if segment.is_null() {
                    return Err(gone());
                }
                (
                    segment,
                    pg_sys::dsa_attach_in_place(pg_sys::dsm_segment_address(segment), segment),
                )
            } else {
                return Err(other_format((*header).format, format));
            };
            // Not sooner: after an error the abort must detach it, or we could never attach again.
            pg_sys::dsm_pin_mapping(segment);
            pg_sys::dsa_pin_mapping(dsa);
            pg_sys::LWLockRegisterTranche((*header).tranche, NAME.as_ptr());
            let is_older = (*header).format == format_before;
            let issuer_lock =
                if is_older { pg_sys::RowExclusiveLock } else { pg_sys::RowShareLock };
            Ok(Self { header, dsa, issuer_lock })
        }
    }

    /// Runs `body` on the head of the list of databases, under the lock that guards the list.
    pub fn with_directory<T>(self, body: impl FnOnce(&mut pg_sys::dsa_pointer) -> T) -> T {
        // SAFETY: `attach` initialised the lock, which makes the reference exclusive.
        unsafe {
            let _held = Held::exclusive(&raw mut (*self.header).directory_lock);
            body(&mut (*self.header).first_database)
        }
    }

    /// # Safety
    /// `lock` is in the area, and not yet in use.
    pub unsafe fn initialize_lock(self, lock: *mut pg_sys::LWLock) {
        // SAFETY: the caller's promise. The tranche does not change once it is set.
        unsafe { pg_sys::LWLockInitialize(lock, (*self.header).tranche) };
    }

    /// Zeroed memory for a `T`.
    pub fn allocate<T>(self) -> pg_sys::dsa_pointer {
        // SAFETY: the area is attached. Running out of memory raises an error.
        mapping(|| unsafe {
            pg_sys::dsa_allocate_extended(
                self.dsa,
                size_of::<T>(),
                pg_sys::DSA_ALLOC_ZERO.cast_signed(),
            )
        })
    }

    /// # Safety
    /// `pointer` is zero or came from `allocate::<T>`, and is not freed.
    pub unsafe fn address<T>(self, pointer: pg_sys::dsa_pointer) -> Option<NonNull<T>> {
        // SAFETY: the caller's promise. Zero maps to null.
        NonNull::new(mapping(|| unsafe { pg_sys::dsa_get_address(self.dsa, pointer) }).cast())
    }

    /// # Safety
    /// `pointer` came from `allocate`, and no backend will use it again.
    pub unsafe fn free(self, pointer: pg_sys::dsa_pointer) {
        // SAFETY: the caller's promise.
        unsafe { pg_sys::dsa_free(self.dsa, pointer) };
    }
}

/// An area and its first segment, both pinned until the server stops.
fn create(tranche: i32) -> (*mut pg_sys::dsm_segment, *mut pg_sys::dsa_area) {
    let size = FIRST_SEGMENT_BYTES;
    // SAFETY: any tranche will do, and the segment is new and of that size. The sizes of later
    // segments are those that the macro `dsa_create_in_place` passes.
    unsafe {
        let segment = pg_sys::dsm_create(size, 0);
        let place = pg_sys::dsm_segment_address(segment);
        #[cfg(any(feature = "pg17", feature = "pg18"))]
        let dsa = pg_sys::dsa_create_in_place_ext(place, size, tranche, segment, 1 << 20, 1 << 40);
        #[cfg(any(feature = "pg13", feature = "pg14", feature = "pg15", feature = "pg16"))]
        let dsa = pg_sys::dsa_create_in_place(place, size, tranche, segment);
        pg_sys::dsa_pin(dsa);
        pg_sys::dsm_pin_segment(segment);
        (segment, dsa)
    }
}

/// Runs a call that may map a segment. Something may have removed its file, as systemd's RemoveIPC does.
fn mapping<T>(call: impl FnOnce() -> T) -> T {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|payload| match payload.downcast_ref() {
        Some(CaughtError::PostgresError(caught))
            if caught.sql_error_code() == PgSqlErrorCode::ERRCODE_UNDEFINED_FILE =>
        {
            report::raise(gone())
        }
        _ => resume_unwind(payload),
    })
}

fn gone() -> Error {
    Error::new(Kind::WrongState, "pg_shardid's shared memory is gone")
        .detail("Its file was removed while the server was running.")
        .hint("Restart the server. The counters are kept.")
}

fn other_format(found: [u8; 16], ours: [u8; 16]) -> Error {
    Error::new(
        Kind::WrongState,
        "another release of pg_shardid has set up this server's shared memory",
    )
    .detail(format!(
        "Its format is \"{}\", and this library's is \"{}\".",
        found.escape_ascii(),
        ours.escape_ascii()
    ))
    .hint("Restart the server to finish the upgrade. The counters are kept.")
}
