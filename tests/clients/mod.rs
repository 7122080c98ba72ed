//! The programs under `examples/`, and the SQL of their page.

mod decoders;
mod jdbc;
mod migrations;
mod monitoring;
mod node;
mod pages;

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use harness::{
    Edition, Server, Setup, assert_increasing, assert_shows, from_script, output_of, project_path,
};

/// A copy of one example that a test may edit, and a server where it has yet to create the extension.
struct Example {
    server: Server,
    dir: PathBuf,
}

impl Example {
    fn copy(name: &str) -> Self {
        let server = Setup { without_extension: true, ..Setup::default() }.start();
        let dir = server.dir().join(name);
        output_of(Command::new("cp").arg("-R").arg(project_path("examples").join(name)).arg(&dir));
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

    fn python(&self, arguments: &str) -> Command {
        self.command(from_script("SHARDID_PYTHON"), arguments)
    }

    fn edit(&self, file: &str, from: &str, to: &str) {
        let text = fs::read_to_string(self.dir.join(file)).unwrap();
        assert!(text.contains(from), "{file} has no {from}");
        fs::write(self.dir.join(file), text.replace(from, to)).unwrap();
    }
}

#[track_caller]
fn assert_fails_saying(mut command: Command, words: &str) {
    let output = command.output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(!output.status.success() && printed.contains(words), "{command:?} printed:\n{printed}");
}

fn all_own_rows(table: &str) -> String {
    format!("{table}: 5000 of 5000 keys select their own row\n")
}

#[test]
fn sqlalchemy_gives_each_object_its_own_key_and_alembic_finds_no_change() {
    let example = Example::named("sqlalchemy");
    output_of(&mut example.python("-m alembic upgrade head"));
    assert_eq!(
        output_of(&mut example.python("-m alembic check")),
        "No new upgrade operations detected.\n"
    );
    assert_eq!(
        output_of(&mut example.python("bulk_insert.py")),
        all_own_rows("photos") + &all_own_rows("comments")
    );
    let mut db = example.server.owner();
    for (table, statements) in [("photos", 5000), ("comments", 5)] {
        let stored = db.text(&format!(
            "SELECT id_shard(id), count(DISTINCT cmin::text) FROM {table} GROUP BY 1"
        ));
        assert_eq!(stored, format!("5|{statements}"));
    }

    example.edit("models.py", "next_id((5)::bigint)", "next_id(5)");
    assert_fails_saying(example.python("-m alembic check"), "modify_default");

    for table in ["photos", "comments"] {
        db.run(&format!(
            "ALTER TABLE {table} ALTER id SET DEFAULT next_id((random() * 7)::integer)"
        ));
    }
    let mixed_shards = output_of(&mut example.python("bulk_insert.py"));
    assert!(mixed_shards.starts_with(&all_own_rows("photos")), "{mixed_shards}");
    assert!(
        !mixed_shards.ends_with(&all_own_rows("comments")),
        "the page's warning is out of date"
    );
}

#[test]
fn django_gives_each_object_its_own_key_and_makemigrations_finds_no_change() {
    let example = Example::named("django");
    if example.server.installation.major() < 14 {
        return assert_fails_saying(example.python("manage.py migrate"), "PostgreSQL 14 or later");
    }
    let check = "manage.py makemigrations --check --dry-run";
    output_of(&mut example.python("manage.py migrate"));
    assert_eq!(output_of(&mut example.python(check)), "No changes detected\n");
    assert_eq!(output_of(&mut example.python("manage.py bulk_insert")), all_own_rows("photos"));
    let stored =
        example.server.owner().text("SELECT id_shard(id), count(*) FROM photos_photo GROUP BY 1");
    assert_eq!(stored, "5|5000");

    example.edit("photos/models.py", "Func(5,", "Func(6,");
    assert_fails_saying(example.python(check), "Alter field id on photo");
}

#[test]
#[ignore = "needs Python 3.12"]
fn django_needs_no_field_of_its_own_from_6_0() {
    let python = from_script("SHARDID_DJANGO_6_PYTHON");
    let example = Example::named("django");
    let django_6 = |arguments| example.command(&python, arguments);
    if example.server.installation.major() < 14 {
        return assert_fails_saying(django_6("manage.py migrate"), "PostgreSQL 14 or later");
    }
    output_of(&mut django_6("manage.py migrate"));
    assert_eq!(output_of(&mut django_6("manage.py bulk_insert")), all_own_rows("photos"));

    for file in ["photos/models.py", "photos/migrations/0001_initial.py"] {
        example.edit(file, "ShardedIdField(", "models.BigIntegerField(");
    }
    let check = "manage.py makemigrations --check --dry-run";
    assert_eq!(output_of(&mut django_6(check)), "No changes detected\n");
    assert_eq!(output_of(&mut django_6("manage.py bulk_insert")), all_own_rows("photos"));
    assert_fails_saying(example.python("manage.py bulk_insert"), "DatabaseDefault");
}

#[test]
fn rails_gives_each_row_its_own_key_and_schema_rb_keeps_the_default_but_not_otid() {
    let example = Example::named("rails");
    let mut db = example.server.owner();
    let run = || output_of(&mut example.command("ruby", "photos.rb"));
    assert_shows(&run(), &["CreatePhotos: migrated", &all_own_rows("photos")]);
    assert_eq!(run(), all_own_rows("photos"));
    assert_eq!(db.text("SELECT id_shard(id), count(*) FROM photos GROUP BY 1"), "5|10000");

    db.run("CREATE TABLE messages (sent otid)");
    let dump = r#"
        require "logger"
        require "active_record"
        ActiveRecord::Base.establish_connection(adapter: "postgresql")
        ActiveRecord::SchemaDumper.dump"#;
    let schema = output_of(example.command("ruby", "-e").arg(dump));
    assert_shows(&schema, &[r#"default: -> { "next_id((5)::bigint)" }"#, r#""sent""#]);
    assert!(!schema.contains("otid"), "the page's warning is out of date:\n{schema}");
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
fn copy_fills_the_key_from_the_default() {
    let server = Server::start();
    assert_eq!(server.run_page("owner", "docs/guides/clients.md"), "5|first\n5|second\n");

    let mut db = server.owner();
    db.run("TRUNCATE photos");
    let mut copy = db.client.copy_in("COPY photos (body) FROM STDIN").unwrap();
    (0..100_000).for_each(|n| writeln!(copy, "{n}").unwrap());
    assert_eq!(copy.finish().unwrap(), 100_000);
    assert_increasing(&db.ints("SELECT id FROM photos ORDER BY body::integer"));
}
