//! The client packages, the programs under `examples/`, and the code of their pages.

mod jdbc;
mod monitoring;
mod node;
mod packages;
mod pages;
mod rails;
mod vectors;

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use harness::{Edition, Server, Setup, assert_increasing, from_script, output_of, project_path};

/// A copy of one example that a test may edit, and a server where it has yet to create the extension.
struct Example {
    server: Server,
    dir: PathBuf,
}

impl Example {
    fn empty() -> Self {
        let server = Setup { without_extension: true, ..Setup::default() }.start();
        let dir = server.dir().join("example");
        fs::create_dir(&dir).unwrap();
        Self { server, dir }
    }

    fn copy(name: &str) -> Self {
        let Self { server, dir } = Self::empty();
        output_of(Command::new("cp").arg("-RT").arg(project_path("examples").join(name)).arg(&dir));
        output_of(Command::new("chmod").args(["-R", "a+rX"]).arg(&dir));
        Self { server, dir }
    }

    fn named(name: &str) -> Self {
        let Self { server, dir } = Self::copy(name);
        // With the SQL edition's file in, an example is left to create an extension that is there.
        if Edition::under_test() == Edition::Sql {
            Edition::Sql.install(&mut server.owner());
            let edit = "s/pg_shardid/plpgsql/";
            let sed = ["-type", "f", "-exec", "sed", "-i", edit, "{}", "+"];
            output_of(Command::new("find").arg(&dir).args(sed));
        }
        Self { server, dir }
    }

    /// Runs as the caller, whose interpreters the servers' account may be unable to read.
    fn command(&self, program: impl AsRef<OsStr>, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().current_dir(&self.dir).args(arguments.split(' '));
        command.envs(
            self.server.tool("psql").get_envs().filter_map(|(name, value)| Some((name, value?))),
        );
        command.env("PATH", from_script("PATH")).env("PYTHONDONTWRITEBYTECODE", "1");
        command.env("HOME", self.server.dir()).env("TMPDIR", self.server.dir());
        command
    }

    fn edit(&self, file: &str, from: &str, to: &str) {
        let text = fs::read_to_string(self.dir.join(file)).unwrap();
        assert!(text.contains(from), "{file} has no {from}");
        fs::write(self.dir.join(file), text.replace(from, to)).unwrap();
    }
}

fn all_own_rows(table: &str) -> String {
    format!("{table}: 5000 of 5000 keys select their own row\n")
}

#[test]
fn pgbouncer_serves_50_clients_from_5_connections() {
    let Example { server, dir } = Example::named("pgbouncer");
    let path =
        format!("{}:{}", server.installation.bindir.display(), from_script("PATH").display());
    let mut run = server.tool(dir.join("run").to_str().unwrap());
    assert_eq!(
        output_of(run.env("PATH", path).env("TMPDIR", server.dir())),
        "5000 IDs from 50 clients on 5 connections\n"
    );

    let mut db = server.owner();
    assert_eq!(db.int("SELECT count(*) FROM pooled WHERE id_shard(id) <> client % 8"), 0);
    assert!(
        db.int("SELECT count(DISTINCT (client, backend)) FROM pooled") > 50,
        "no client changed connection"
    );
    for client in 0..50 {
        assert_increasing(
            &db.ints(&format!("SELECT id FROM pooled WHERE client = {client} ORDER BY arrival")),
        );
    }
}

#[test]
fn the_pages_run_and_copy_fills_the_key_from_the_default() {
    let server = Server::start();
    assert_eq!(server.run_page("owner", "docs/guides/clients.md"), "1314220021721\n");

    let mut db = server.owner();
    assert_eq!(db.text("SELECT id_shard(id), body FROM photos ORDER BY id"), "5|first\n5|second");
    db.run("TRUNCATE photos");
    let mut copy = db.client.copy_in("COPY photos (body) FROM STDIN").unwrap();
    (0..100_000).for_each(|n| writeln!(copy, "{n}").unwrap());
    assert_eq!(copy.finish().unwrap(), 100_000);
    assert_increasing(&db.ints("SELECT id FROM photos ORDER BY body::integer"));
}
