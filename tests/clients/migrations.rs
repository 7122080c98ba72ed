//! Migration tools run the SQL edition's file, in a transaction with the table that uses it.

use std::fs;

use harness::{Server, output_of, sql_file};

use super::Example;

/// A first run fails after the file, and must leave nothing.
fn migrates(server: &Server, mut migrate: impl FnMut() -> std::process::Command) {
    let mut db = server.owner();
    db.run("CREATE TABLE photos ()");
    super::assert_fails_saying(migrate(), "\"photos\" already exists");
    assert!(db.holds("SELECT to_regnamespace('shardid') IS NULL"));
    db.run("DROP TABLE photos");
    output_of(&mut migrate());
    assert_eq!(db.int("INSERT INTO photos (body) VALUES ('') RETURNING id_shard(id)"), 5);

    // The tool has passed the text on unchanged.
    let bodies = "SELECT md5(string_agg(prosrc, '' ORDER BY oid)) FROM pg_proc WHERE oid >= 16384";
    let installed = db.text(bodies);
    db.run(&fs::read_to_string(sql_file("")).unwrap());
    assert_eq!(db.text(bodies), installed);
}

#[test]
fn alembic_runs_the_file() {
    let example = Example::copy("sqlalchemy");
    example.edit(
        "migrations/versions/0001_initial.py",
        "\"CREATE EXTENSION IF NOT EXISTS pg_shardid\"",
        &format!("open({:?}).read()", sql_file("")),
    );
    migrates(&example.server, || example.python("-m alembic upgrade head"));
}

#[test]
fn rails_runs_the_file() {
    let example = Example::copy("rails");
    example.edit(
        "db/migrate/1_create_photos.rb",
        "enable_extension \"pg_shardid\"",
        &format!("execute File.read({:?})", sql_file("")),
    );
    migrates(&example.server, || example.command("ruby", "photos.rb"));
}
