//! A copy of the server that tests install files into, one test at a time.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{Installation, Server, Setup};

pub struct Spare {
    pub installation: Installation,
    pub library_dir: PathBuf,
    pub script_dir: PathBuf,
    _turn: MutexGuard<'static, ()>,
}

impl Spare {
    /// Has no trace of the extension.
    pub fn pristine() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let installation = Installation::named_by("SHARDID_SPARE_BINDIR");
        let spare = Self {
            library_dir: installation.config("--pkglibdir").into(),
            script_dir: Path::new(&installation.config("--sharedir")).join("extension"),
            installation,
            _turn: TURN.lock().unwrap_or_else(PoisonError::into_inner),
        };
        // Files are about to be deleted, so make sure that these are not the machine's own directories.
        let copy = spare
            .installation
            .bindir
            .ancestors()
            .find(|dir| dir.join("programs").exists())
            .unwrap();
        assert!(spare.library_dir.starts_with(copy) && spare.script_dir.starts_with(copy));
        spare.extension_files().iter().for_each(|file| fs::remove_file(file).unwrap());
        spare
    }

    pub fn extension_files(&self) -> Vec<PathBuf> {
        [extension_files_in(&self.library_dir), extension_files_in(&self.script_dir)].concat()
    }

    pub fn start(&self) -> Server {
        Setup {
            installation: Some(self.installation.clone()),
            without_extension: true,
            ..Setup::default()
        }
        .start()
    }
}

pub fn extension_files_in(dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir).unwrap().map(Result::unwrap);
    entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with("pg_shardid"))
        .map(|entry| entry.path())
        .collect()
}

/// The files of the release build under test.
pub fn built() -> PathBuf {
    crate::from_script("SHARDID_BUILT")
}
