//! The PostgreSQL programs under test, and the account that runs them.

use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

/// PostgreSQL refuses to run as root, so root runs it as `nobody`.
const NOBODY: u32 = 65534;

fn is_root() -> bool {
    // SAFETY: geteuid has no preconditions.
    unsafe { libc::geteuid() == 0 }
}

pub fn from_script(variable: &str) -> PathBuf {
    std::env::var_os(variable)
        .unwrap_or_else(|| panic!("{variable} is unset: run this through make"))
        .into()
}

/// A directory that belongs to the servers' account.
pub fn scratch_dir() -> TempDir {
    let dir =
        tempfile::Builder::new().prefix("").tempdir_in(from_script("SHARDID_SCRATCH")).unwrap();
    std::fs::set_permissions(&dir, std::fs::Permissions::from_mode(0o755)).unwrap();
    if is_root() {
        chown(&dir, Some(NOBODY), Some(NOBODY)).unwrap();
    }
    dir
}

/// A command for the servers' account, free of the caller's `PG*` variables.
pub fn unprivileged(program: impl AsRef<Path>, dir: &Path) -> Command {
    let mut command = Command::new(program.as_ref());
    command.env_clear().env("PATH", "/usr/bin:/bin").env("TZ", "UTC").current_dir(dir);
    if is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

/// Runs a command that must succeed, and returns what it printed.
#[track_caller]
pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let stdout = String::from_utf8_lossy(&output.stdout);
    assert!(
        output.status.success(),
        "{command:?} failed:\n{stdout}\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    stdout.into()
}

/// A copy of PostgreSQL with a release build of the extension in it.
#[derive(Clone)]
pub struct Installation {
    pub bindir: PathBuf,
}

impl Installation {
    pub fn under_test() -> Self {
        Self::named_by("SHARDID_BINDIR")
    }

    pub fn named_by(variable: &str) -> Self {
        Self { bindir: from_script(variable) }
    }

    pub fn config(&self, option: &str) -> String {
        output_of(Command::new(self.bindir.join("pg_config")).arg(option)).trim().into()
    }

    pub fn major(&self) -> u32 {
        let version = self.config("--version");
        version.split(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse().ok()).unwrap()
    }

    /// The setting that runs every query that can in parallel mode.
    pub fn force_parallel_setting(&self) -> &'static str {
        if self.major() < 16 { "force_parallel_mode" } else { "debug_parallel_query" }
    }
}

pub fn kill(pid: i64, signal: i32) {
    // SAFETY: kill touches no memory. The process is one that this test started.
    unsafe { libc::kill(pid.try_into().unwrap(), signal) };
}
