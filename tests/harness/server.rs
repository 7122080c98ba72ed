//! One server, listening only on a socket in its own directory. Its database `app` belongs to
//! `owner`, who is no superuser; `postgres` is one.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::OnceLock;

use tempfile::TempDir;

use super::programs::{from_script, scratch_dir, unprivileged};
use super::{Clock, Connection, Edition, Installation, kill, output_of, sql_blocks, wait_until};

#[derive(Default)]
pub struct Setup<'a> {
    /// Allows `set_clock`.
    pub movable_clock: bool,
    pub without_extension: bool,
    /// Allows no layout but the database's, as in a new installation.
    pub one_layout: bool,
    /// In place of the one under test.
    pub edition: Option<Edition>,
    /// Lines for `postgresql.conf`.
    pub settings: &'a [&'a str],
    pub installation: Option<Installation>,
}

impl Setup<'_> {
    /// Like `start`, with a released script on the library under test.
    pub fn start_release(self, version: &str) -> Server {
        let edition = self.edition.unwrap_or_else(Edition::under_test);
        let server = Self { without_extension: true, ..self }.start();
        server.owner().run(&edition.installation_of(version));
        server
    }

    pub fn start(self) -> Server {
        static TEMPLATE: OnceLock<TempDir> = OnceLock::new();
        let mut server = Server::unborn(
            self.installation.clone().unwrap_or_else(Installation::under_test),
            self.movable_clock,
        );
        if self.installation.is_some() {
            server.initdb(&server.data_dir());
        } else {
            let template = TEMPLATE.get_or_init(|| {
                let dir = scratch_dir();
                server.initdb(&dir.path().join("data"));
                dir
            });
            output_of(
                unprivileged("cp", server.dir())
                    .arg("-a")
                    .arg(template.path().join("data"))
                    .arg("."),
            );
        }
        // The tests crash processes and never the machine, so what was written is as good as synced.
        server.configure(&[
            "fsync = off",
            "listen_addresses = ''",
            "dynamic_shared_memory_type = mmap",
        ]);
        server.configure(self.settings);
        server.start_again();
        let mut admin = server.connect("postgres", "postgres");
        admin.run("CREATE ROLE owner LOGIN CREATEDB");
        admin.run("CREATE DATABASE app OWNER owner");
        let edition = self.edition.unwrap_or_else(Edition::under_test);
        if self.one_layout {
            edition.install_with_one_layout(&mut server.owner());
        } else if !self.without_extension {
            edition.install(&mut server.owner());
        }
        server
    }
}

pub struct Server {
    pub installation: Installation,
    dir: TempDir,
    clock: Option<Clock>,
    postmaster: Option<Child>,
}

impl Server {
    pub fn start() -> Self {
        Setup::default().start()
    }

    pub fn with_movable_clock() -> Self {
        Setup { movable_clock: true, ..Setup::default() }.start()
    }

    /// Its database was made by that release, and has not been updated.
    pub fn of_release(version: &str) -> Self {
        Setup::default().start_release(version)
    }

    /// A server without a data directory, for the caller to fill.
    pub fn unborn(installation: Installation, movable_clock: bool) -> Self {
        let dir = scratch_dir();
        let clock = movable_clock.then(|| Clock::create(&dir.path().join("clock")));
        Self { installation, dir, clock, postmaster: None }
    }

    pub fn initdb(&self, data_dir: &Path) {
        output_of(
            self.tool("initdb")
                .args(["-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"])
                .arg(data_dir),
        );
    }

    /// Holds the socket, the log and the data directory. Tools run in it and may write to it.
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    pub fn data_dir(&self) -> PathBuf {
        self.dir().join("data")
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.dir().join("log")).unwrap_or_default()).into()
    }

    /// The bytes in all segments, PostgreSQL's own among them.
    pub fn dynamic_shared_memory(&self) -> u64 {
        let segments = fs::read_dir(self.data_dir().join("pg_dynshmem")).unwrap();
        segments.map(|segment| segment.unwrap().metadata().unwrap().len()).sum()
    }

    /// Appends to `postgresql.conf`, for the next start or reload.
    pub fn configure(&self, settings: &[&str]) {
        let mut file = fs::OpenOptions::new()
            .append(true)
            .open(self.data_dir().join("postgresql.conf"))
            .unwrap();
        writeln!(file, "{}", settings.join("\n")).unwrap();
    }

    /// Returns once new connections have the new settings. Open ones get them at their next statement.
    /// It watches the time of the reload, so a frozen clock must have moved since the last one.
    pub fn reconfigure(&self, settings: &[&str]) {
        let loaded = || self.superuser().text("SELECT pg_conf_load_time()");
        let before = loaded();
        self.configure(settings);
        self.signal(libc::SIGHUP);
        wait_until("the settings are reloaded", || loaded() != before);
    }

    #[track_caller]
    pub fn connect(&self, user: &str, database: &str) -> Connection {
        Connection::open(self.dir(), user, database).unwrap()
    }

    #[track_caller]
    pub fn owner(&self) -> Connection {
        self.connect("owner", "app")
    }

    #[track_caller]
    pub fn superuser(&self) -> Connection {
        self.connect("postgres", "app")
    }

    /// One of PostgreSQL's programs, aimed at `app` as `owner`.
    pub fn tool(&self, program: &str) -> Command {
        let mut command = unprivileged(self.installation.bindir.join(program), self.dir());
        command.env("PGHOST", self.dir()).env("PGUSER", "owner").env("PGDATABASE", "app");
        command
    }

    /// Runs a script as `psql -At` does, to its first error, and returns what it printed.
    #[track_caller]
    pub fn psql(&self, user: &str, script: &str) -> String {
        let path = self.dir().join("script.sql");
        fs::write(&path, Edition::under_test().adapt(script)).unwrap();
        output_of(
            self.tool("psql").args(["-XAtq", "-v", "ON_ERROR_STOP=1", "-U", user, "-f"]).arg(path),
        )
    }

    #[track_caller]
    pub fn run_page(&self, user: &str, page: &str) -> String {
        self.psql(user, &sql_blocks(page).join("\n"))
    }

    /// Takes `+0`, seconds such as `-5`, `-2h`, `+365d`, or `2030-01-01 00:00:00.5` to freeze the clock there.
    pub fn set_clock(&self, clock: &str) {
        self.clock().set(clock);
    }

    /// Lets a frozen clock run on, so that timeouts fire and deadlocks are found.
    pub fn thaw_clock(&self) {
        self.clock().thaw();
    }

    fn clock(&self) -> &Clock {
        self.clock.as_ref().expect("this server runs on the real clock")
    }

    pub fn start_again(&mut self) {
        assert!(self.postmaster.is_none(), "the server is running");
        let log =
            fs::OpenOptions::new().create(true).append(true).open(self.dir().join("log")).unwrap();
        let mut command = self.tool("postgres");
        command
            .arg("-D")
            .arg(self.data_dir())
            .arg("-k")
            .arg(self.dir())
            .stdout(log.try_clone().unwrap())
            .stderr(log);
        if self.clock.is_some() {
            command
                .env("LD_PRELOAD", from_script("SHARDID_PRELOAD"))
                .env("SHARDID_CLOCK", self.dir().join("clock"));
        }
        self.postmaster = Some(command.spawn().unwrap());
        self.wait_until_ready();
        // The loader only warns, and the server would run on the real clock.
        assert!(!self.log().contains("cannot be preloaded"), "the clock's library did not load");
    }

    fn wait_until_ready(&mut self) {
        wait_until("the server accepts connections", || {
            assert!(
                self.postmaster.as_mut().unwrap().try_wait().unwrap().is_none(),
                "the server exited"
            );
            Connection::open(self.dir(), "postgres", "postgres").is_ok()
        });
    }

    fn signal(&self, signal: i32) {
        if let Some(postmaster) = &self.postmaster {
            kill(postmaster.id().into(), signal);
        }
    }

    fn end(&mut self, signal: i32) {
        self.signal(signal);
        if let Some(mut postmaster) = self.postmaster.take() {
            postmaster.wait().unwrap();
        }
    }

    /// A clean shutdown.
    pub fn stop(&mut self) {
        self.end(libc::SIGINT);
    }

    /// An immediate shutdown: no checkpoint, and the WAL buffers are lost.
    pub fn crash(&mut self) {
        self.end(libc::SIGQUIT);
    }

    pub fn restart(&mut self) {
        self.stop();
        self.start_again();
    }

    pub fn crash_and_restart(&mut self) {
        self.crash();
        self.start_again();
    }

    /// `kill -9` of a backend. Returns when the server has recovered.
    pub fn kill_backend(&mut self, pid: i64) {
        let recoveries =
            |server: &Self| server.log().matches("all server processes terminated").count();
        let before = recoveries(self);
        kill(pid, libc::SIGKILL);
        wait_until("the server restarts", || recoveries(self) > before);
        self.wait_until_ready();
    }

    /// A streaming standby, whose `application_name` is `standby`.
    pub fn standby(&self) -> Self {
        let mut standby = Self::unborn(self.installation.clone(), self.clock.is_some());
        output_of(
            self.tool("pg_basebackup")
                .args([
                    "-U",
                    "postgres",
                    "-d",
                    "application_name=standby",
                    "-R",
                    "-c",
                    "fast",
                    "--no-sync",
                    "-D",
                ])
                .arg(standby.data_dir()),
        );
        standby.configure(&["synchronous_standby_names = ''"]);
        standby.start_again();
        standby
    }

    /// A standby that every commit here waits for.
    pub fn synchronous_standby(&self) -> Self {
        let standby = self.standby();
        self.reconfigure(&["synchronous_standby_names = 'standby'"]);
        let mut admin = self.superuser();
        wait_until("the standby is synchronous", || {
            admin.text(
                "SELECT sync_state FROM pg_stat_replication WHERE application_name = 'standby'",
            ) == "sync"
        });
        // Commits wait only once the checkpointer has read the setting, which it does before it works.
        admin.run("CHECKPOINT");
        standby
    }

    /// Not with `pg_promote`, whose snapshot can conflict with a vacuum still to be replayed.
    pub fn promote(&self) {
        output_of(self.tool("pg_ctl").args(["promote", "-t", "180", "-D"]).arg(self.data_dir()));
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.crash();
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<&str> = log.lines().collect();
            eprintln!(
                "--- the end of the server's log\n{}",
                lines[lines.len().saturating_sub(20)..].join("\n")
            );
        }
    }
}
