//! Dumps, restores and dropped extensions, each with the clock set back.

use harness::{History, Server, Setup, many_shards, output_of};

/// Shards with and without a sequence. The floor is an hour below the sequences, so that it cannot
/// stand in for them.
fn used_database(server: &Server) -> History {
    let (mut db, mut history) = (server.owner(), History::default());
    history.take_all(&mut db);
    server.set_clock("+3600");
    history.take(&mut db, &many_shards());
    assert!(db.holds("SELECT to_regclass('shardid.shard_199') IS NULL"));
    server.set_clock("+7200");
    history.take_all(&mut db);
    history
}

fn continues(server: &Server, database: &str, history: &mut History) {
    let mut db = server.connect("owner", database);
    history.take_all(&mut db);
    history.take(&mut db, &many_shards());
}

fn dumps_restore_as(user: &str) {
    let mut server = Server::with_movable_clock();
    let history = used_database(&server);
    let table = "CREATE TABLE photos (id bigint PRIMARY KEY DEFAULT next_id(5), message otid DEFAULT otid_generate())";
    server.owner().run(&format!("{table}; INSERT INTO photos SELECT FROM generate_series(1, 100)"));
    let run = |program: &str, arguments: &str| {
        output_of(server.tool(program).args(["-U", user]).args(arguments.split(' ')))
    };
    run("pg_dump", "-f plain.sql");
    run("pg_dump", "-Fc -f archive");
    server.set_clock("-3600");

    let restores = [
        ("plain", "psql", "-X -v ON_ERROR_STOP=1 -f plain.sql"),
        ("parallel", "pg_restore", "-j2 archive"),
        ("cleaned", "pg_restore", "--clean --if-exists archive"),
    ];
    let mut histories = Vec::new();
    for (database, program, arguments) in restores {
        server.owner().run(&format!("CREATE DATABASE {database}"));
        // This one stays open, with whatever it remembers of the counters that are replaced.
        let mut db = server.connect("owner", database);
        if database == "cleaned" {
            db.run(&format!(
                "CREATE EXTENSION pg_shardid; {table}; INSERT INTO photos DEFAULT VALUES"
            ));
        }
        run(program, &format!("-d {database} {arguments}"));
        assert!(db.holds(
            "WITH new AS (INSERT INTO photos DEFAULT VALUES RETURNING *)
             SELECT count(*) = 100 FROM new, photos old WHERE new.id > old.id AND new.message > old.message"
        ));
        let mut history = history.clone();
        continues(&server, database, &mut history);
        histories.push((database, history));
    }
    server.restart();
    for (database, mut history) in histories {
        continues(&server, database, &mut history);
    }
}

#[test]
fn dumps_restore_as_the_owner() {
    dumps_restore_as("owner");
}

#[test]
fn dumps_restore_as_a_superuser() {
    dumps_restore_as("postgres");
}

#[test]
fn a_database_is_restored_over_itself() {
    let server = Server::with_movable_clock();
    let mut history = used_database(&server);
    output_of(server.tool("pg_dump").args(["-Fc", "-f", "archive"]));
    server.set_clock("-3600");
    output_of(server.tool("pg_restore").args(["--clean", "-d", "app", "archive"]));
    continues(&server, "app", &mut history);
}

#[test]
fn a_dump_of_data_alone_restores_once_the_counters_have_sequences() {
    let server = Server::with_movable_clock();
    let mut history = used_database(&server);
    output_of(server.tool("pg_dump").args(["--data-only", "-f", "data.sql"]));
    server.set_clock("-3600");
    server.owner().run("CREATE DATABASE copy");
    let mut db = server.connect("owner", "copy");
    db.run("CREATE EXTENSION pg_shardid; SELECT shardid.advance_otid(0)");
    harness::allow_test_layouts(&mut db);
    for shard in server.owner().ints("SELECT shard_id FROM shardid.status WHERE kind = 'shard'") {
        db.run(&format!("SELECT shardid.advance({shard}, 0)"));
    }
    output_of(server.tool("psql").args([
        "-X",
        "-vON_ERROR_STOP=1",
        "-d",
        "copy",
        "-f",
        "data.sql",
    ]));
    continues(&server, "copy", &mut history);
}

#[test]
fn counters_outlive_the_extension() {
    let mut server = Server::with_movable_clock();
    let mut history = used_database(&server);
    server.set_clock("-3600");
    server.owner().run("DROP EXTENSION pg_shardid");
    server.restart();
    server.owner().run("CREATE EXTENSION pg_shardid");
    continues(&server, "app", &mut history);

    let (mut db, mut bystander) = (server.owner(), server.owner());
    history.take_all(&mut bystander);
    db.run("DROP EXTENSION pg_shardid; CREATE EXTENSION pg_shardid");
    history.take_all(&mut bystander);
    continues(&server, "app", &mut history);
    server.crash_and_restart();
    continues(&server, "app", &mut history);
}

#[test]
fn a_dropped_extension_is_rolled_back() {
    let mut server = Server::with_movable_clock();
    let mut history = used_database(&server);
    server.set_clock("-3600");
    let (mut db, mut bystander) = (server.owner(), server.owner());
    for schema_too in ["", "DROP SCHEMA shardid CASCADE;"] {
        history.take_all(&mut bystander);
        db.run(&format!(
            "BEGIN; DROP EXTENSION pg_shardid; {schema_too} CREATE EXTENSION pg_shardid"
        ));
        db.run("SELECT next_id(5), next_id(199), otid_generate(); ROLLBACK");
        history.take_all(&mut bystander);
        history.take_all(&mut db);
        continues(&server, "app", &mut history);
    }
    server.crash_and_restart();
    continues(&server, "app", &mut history);
}

#[test]
fn ids_of_a_first_use_that_was_undone_outlive_the_extension() {
    let mut server = Server::with_movable_clock();
    let (mut db, mut history) = (server.owner(), History::default());
    db.run("BEGIN; SAVEPOINT s");
    history.take_all(&mut db);
    db.run("ROLLBACK TO s; COMMIT");
    server.set_clock("-3600");
    db.run("DROP EXTENSION pg_shardid");
    server.restart();
    server.owner().run("CREATE EXTENSION pg_shardid");
    history.take_all(&mut server.owner());
}

#[test]
fn ids_on_the_floor_outlive_the_extension_in_a_schema_that_was_there_before() {
    let mut server =
        Setup { movable_clock: true, without_extension: true, ..Setup::default() }.start();
    let (mut db, mut history) = (server.owner(), History::default());
    db.run("CREATE SCHEMA shardid; CREATE EXTENSION pg_shardid");
    // The shards past the transaction's budget get no sequence.
    history.take(&mut db, &many_shards());
    assert!(db.holds("SELECT to_regclass('shardid.shard_199') IS NULL"));
    server.set_clock("-3600");
    db.run("DROP EXTENSION pg_shardid");
    server.restart();
    server.owner().run("CREATE EXTENSION pg_shardid");
    history.take(&mut server.owner(), &many_shards());
}
