//! The .deb, the tarball and `make uninstall`, on a copy of the server that never had the extension.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use harness::{
    Installation, Setup, Spare, built, extension_files_in, output_of, project_path, sql_blocks,
};
use tempfile::TempDir;

struct Dist(TempDir);

impl Dist {
    fn pack() -> Self {
        Self::pack_with(&mut Command::new(project_path("scripts/pack")))
    }

    fn pack_with(command: &mut Command) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let major = Installation::under_test().major().to_string();
        output_of(command.arg(major).arg(built()).arg(dir.path()));
        Self(dir)
    }

    fn dir(&self) -> &Path {
        self.0.path()
    }

    fn file(&self, ending: &str) -> PathBuf {
        let mut paths = fs::read_dir(self.dir()).unwrap().map(|entry| entry.unwrap().path());
        paths
            .find(|path| path.to_string_lossy().ends_with(ending))
            .unwrap_or_else(|| panic!("no {ending} was packed"))
    }

    fn unpack_installer(&self) -> PathBuf {
        output_of(bare("tar").arg("-xf").arg(self.file(".tar.gz")).arg("-C").arg(self.dir()));
        self.file(std::env::consts::ARCH).join("install.sh")
    }
}

/// A command with no Rust on its `PATH`.
fn bare(program: impl AsRef<Path>) -> Command {
    let mut command = Command::new(program.as_ref());
    command.env_clear().env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin").current_dir("/");
    command
}

/// Where this account may mount, the checkout, the build and Rust are empty directories for `work`
/// and every process that it starts.
fn without_rust_or_checkout(work: impl FnOnce() + Send) {
    let home = std::env::home_dir().unwrap();
    let toolchains =
        [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")].map(|(variable, usual)| {
            std::env::var_os(variable).map_or(home.join(usual), PathBuf::from)
        });
    let hidden = [toolchains, [built(), project_path("")]].concat();
    let hide_and_work = || {
        // SAFETY: unshare touches no memory, and changes only this thread's view of the mounts.
        if unsafe { libc::unshare(libc::CLONE_NEWNS) } == 0 {
            output_of(bare("mount").args(["--make-rprivate", "/"]));
            for dir in hidden.iter().filter(|dir| dir.exists()) {
                output_of(bare("mount").args(["-t", "tmpfs", "hidden"]).arg(dir));
            }
            assert!(!project_path("Cargo.toml").exists());
        } else {
            eprintln!("This account cannot mount, so Rust and the checkout are only off PATH.");
        }
        work();
    };
    std::thread::scope(|scope| scope.spawn(hide_and_work).join().unwrap());
}

fn assert_first_example_runs_after(spare: &Spare, install: &mut Command) {
    let example = sql_blocks("README.md").remove(0);
    without_rust_or_checkout(|| {
        let server = spare.start();
        let mut db = server.owner();
        assert!(!db.holds("SELECT 'pg_shardid' IN (SELECT name FROM pg_available_extensions)"));
        output_of(install);
        server.psql("owner", &example);
        assert_eq!(db.int("SELECT id_shard(next_id(5))"), 5);
    });
}

#[test]
fn the_deb_installs_runs_the_first_example_and_purges() {
    let (dist, spare) = (Dist::pack(), Spare::pristine());
    let major = spare.installation.major();
    let name = format!("postgresql-{major}-pg-shardid");
    let fields = output_of(bare("dpkg-deb").arg("--field").arg(dist.file(".deb")));
    assert!(fields.contains(&format!("Depends: postgresql-{major}, libc6 (>= 2.")), "{fields}");

    // A root of its own for dpkg, in which Debian's two directories lead into the copy.
    let root = dist.dir().join("root");
    for (kind, leaf, target) in
        [("lib", "lib", &spare.library_dir), ("share", "extension", &spare.script_dir)]
    {
        let parent = root.join(format!("usr/{kind}/postgresql/{major}"));
        fs::create_dir_all(&parent).unwrap();
        symlink(target, parent.join(leaf)).unwrap();
    }
    fs::create_dir_all(root.join("var/lib/dpkg/updates")).unwrap();
    fs::write(root.join("var/lib/dpkg/status"), "").unwrap();
    let dpkg = || {
        let mut command = bare("dpkg");
        command.arg("--root").arg(&root).args([
            "--force-not-root",
            "--force-depends",
            "--log=/dev/null",
        ]);
        command
    };

    assert_first_example_runs_after(&spare, dpkg().arg("--install").arg(dist.file(".deb")));
    output_of(dpkg().args(["--purge", &name]));
    assert_eq!(spare.extension_files(), Vec::<PathBuf>::new());
}

#[test]
fn the_deb_names_whoever_built_it_and_invents_no_address() {
    let in_git = [
        ("GIT_CONFIG_COUNT", "2"),
        ("GIT_CONFIG_KEY_0", "user.name"),
        ("GIT_CONFIG_VALUE_0", "Gil"),
        ("GIT_CONFIG_KEY_1", "user.email"),
        ("GIT_CONFIG_VALUE_1", "gil@example.org"),
    ];
    let cases: [(&[_], &[_], _); 4] = [
        (&[], &[], "the pg_shardid authors"),
        (&in_git, &[], "Gil <gil@example.org>"),
        (&in_git, &[("DEBEMAIL", "Deb Ian <deb@example.org>")], "Deb Ian <deb@example.org>"),
        (&[], &[("DEBFULLNAME", "Deb"), ("DEBEMAIL", "deb@example.org")], "Deb <deb@example.org>"),
    ];
    for (git, variables, maintainer) in cases {
        let mut pack = bare(project_path("scripts/pack"));
        // Hides the checkout's own configuration and the system's.
        pack.envs([
            ("GIT_DIR", "/nonexistent"),
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("HOME", "/nonexistent"),
        ]);
        let dist = Dist::pack_with(pack.envs([git, variables].concat()));
        let field = output_of(bare("dpkg-deb").arg("-f").arg(dist.file(".deb")).arg("Maintainer"));
        assert_eq!(field.trim(), maintainer);
    }
}

#[test]
fn the_tarball_installs_and_runs_the_first_example() {
    let (dist, spare) = (Dist::pack(), Spare::pristine());
    let pg_config = spare.installation.bindir.join("pg_config");
    assert_first_example_runs_after(&spare, bare(dist.unpack_installer()).arg(pg_config));
}

#[test]
fn the_tarball_refuses_another_major_and_an_older_c_library() {
    let dist = Dist::pack();
    let installer = dist.unpack_installer();
    let destination = dist.dir().join("destination");
    let program = |name: &str, body: &str| {
        fs::write(dist.dir().join("text"), format!("#!/bin/sh\n{body}\n")).unwrap();
        // A file that this process wrote may still be open in another thread's child, and so not run.
        output_of(bare("install").arg(dist.dir().join("text")).arg(dist.dir().join(name)));
        dist.dir().join(name)
    };
    let refusal = |pg_config: &Path| {
        let path = format!("{}:/usr/bin:/bin", dist.dir().display());
        let output = bare(&installer)
            .arg(pg_config)
            .env("PATH", path)
            .env("DESTDIR", &destination)
            .output()
            .unwrap();
        assert!(!output.status.success() && !destination.exists());
        String::from_utf8(output.stderr).unwrap()
    };

    assert!(refusal(&dist.dir().join("absent")).contains("cannot run"));
    assert!(
        refusal(&program("pg_config", "echo PostgreSQL 12.22")).contains("is of PostgreSQL 12.22")
    );
    let pg_config = Installation::under_test().bindir.join("pg_config");
    program("getconf", "echo glibc 2.9");
    assert!(refusal(&pg_config).contains("this machine has glibc 2.9"));
    program("getconf", "exit 1");
    assert!(refusal(&pg_config).contains("this machine has another C library"));
}

#[test]
fn packing_refuses_a_library_that_needs_too_new_a_c_library() {
    let dir = tempfile::tempdir().unwrap();
    let mut pack = Command::new(project_path("scripts/pack"));
    let output = pack.arg("15").arg(built()).arg(dir.path()).arg("2.9").output().unwrap();
    let error = String::from_utf8(output.stderr).unwrap();
    assert!(!output.status.success() && error.contains("must load with 2.9"), "{error}");
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 0);
}

#[test]
fn the_library_needs_only_what_the_deb_depends_on() {
    let headers = output_of(bare("objdump").arg("-p").arg(built().join("pg_shardid.so")));
    let needed: Vec<&str> = headers
        .lines()
        .filter_map(|line| line.trim().strip_prefix("NEEDED"))
        .map(str::trim)
        .collect();
    assert!(needed.contains(&"libc.so.6"), "{headers}");
    let allowed = ["libc.", "libm.", "libdl.", "libpthread.", "librt.", "ld-linux", "libgcc_s."];
    for library in needed {
        assert!(allowed.iter().any(|name| library.starts_with(name)), "it needs {library}");
    }
    assert!(!headers.contains("RUNPATH") && !headers.contains("RPATH"), "{headers}");
}

#[test]
fn uninstall_needs_no_rust_and_removes_only_what_install_put_there() {
    let destination = tempfile::tempdir().unwrap();
    let installation = Installation::under_test();
    let run = |script: &str| {
        let mut command = bare("bash");
        command.args(["-c", script]).current_dir(project_path("")).env("built", built());
        command
            .env("PG_CONFIG", installation.bindir.join("pg_config"))
            .env("DESTDIR", destination.path());
        output_of(command.env("SHARDID_CACHE", destination.path()));
    };
    let files = || {
        output_of(bare("find").arg(destination.path()).args(["-type", "f"]))
            .lines()
            .map(PathBuf::from)
            .collect::<Vec<_>>()
    };

    // The step of scripts/install that follows its build.
    run(r#"source scripts/lib/postgres.sh; install_extension "$PG_CONFIG""#);
    let installed = files();
    assert_eq!(installed.len(), extension_files_in(&built()).len());
    assert!(
        installed.iter().all(|file| file.metadata().unwrap().permissions().mode() & 0o044 == 0o044)
    );
    let control =
        installed.iter().find(|file| file.ends_with("extension/pg_shardid.control")).unwrap();
    let neighbour = control.with_file_name("pg_shardid_extras.control");
    fs::write(&neighbour, "").unwrap();

    run("scripts/uninstall && scripts/uninstall");
    assert_eq!(files(), [neighbour]);
}

#[test]
fn the_sql_on_the_installing_page_runs() {
    let server = Setup { without_extension: true, ..Setup::default() }.start();
    assert_eq!(
        server.run_page("owner", "docs/operations/installing.md").trim(),
        env!("CARGO_PKG_VERSION")
    );
    assert!(
        server
            .owner()
            .holds("SELECT to_regtype('otid') IS NULL AND to_regnamespace('shardid') IS NOT NULL")
    );
}

#[test]
fn a_missing_package_is_not_installed_if_that_would_update_a_running_server() {
    let mocks = tempfile::tempdir().unwrap();
    for (program, output) in [
        ("apt-get", "Inst postgresql-15 [15.18-0+deb12u1] (15.20-0+deb12u1 Debian:12 [amd64])"),
        ("pg_lsclusters", "15 main 5432 online postgres /var/lib/postgresql/15/main log"),
    ] {
        let path = mocks.path().join(program);
        fs::write(&path, format!("#!/bin/sh\necho '{output}'\n")).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }
    let output = Command::new(project_path("scripts/apt-install"))
        .arg("postgresql-server-dev-15")
        .env("PATH", format!("{}:/usr/bin:/bin", mocks.path().display()))
        .output()
        .unwrap();
    let error = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && error.contains("15, which is running"), "{error}");
}
