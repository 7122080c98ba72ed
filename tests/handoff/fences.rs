//! A fence binds every connection, and lasts.

use harness::{Edition, Server, output_of};

use super::{
    adopt, adopt_sql, assert_fenced, assert_refuses, next_id, release, release_sql, state,
};

/// A clock behind the counter makes a lease last, so that its running out hides no fault.
fn server_with_lasting_leases() -> Server {
    let server = Server::with_movable_clock();
    next_id(&mut server.owner(), 5);
    server.set_clock("-3600");
    server
}

#[test]
fn a_fence_stops_connections_that_have_a_lease_or_an_older_snapshot() {
    let server = server_with_lasting_leases();
    let (mut leaseholder, mut old_snapshot) = (server.owner(), server.owner());
    next_id(&mut leaseholder, 5);
    old_snapshot.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM shardid.fences");
    let token = release(&server, 5);
    assert_refuses(&mut leaseholder, 5);
    assert_refuses(&mut old_snapshot, 5);

    adopt(&server, &token);
    assert_eq!(leaseholder.int("SELECT id_shard(next_id(5))"), 5);
    assert_ne!(state(&mut leaseholder, 5), "fenced");
}

#[test]
fn an_adopt_that_is_rolled_back_leaves_the_shard_fenced_for_everyone() {
    let server = server_with_lasting_leases();
    let (mut adopter, mut bystander) = (server.owner(), server.owner());
    next_id(&mut bystander, 5);
    let token = release(&server, 5);
    for (begin, undo) in [("BEGIN", "ROLLBACK"), ("BEGIN; SAVEPOINT s", "ROLLBACK TO s")] {
        adopter.run(&format!("{begin}; {}", adopt_sql(&token)));
        if Edition::is_native() || undo == "ROLLBACK" {
            next_id(&mut adopter, 5);
        }
        assert_refuses(&mut bystander, 5);
        adopter.run(undo);
        assert_refuses(&mut adopter, 5);
        adopter.run("ROLLBACK");
        assert_refuses(&mut bystander, 5);
        assert_fenced(&server, 5);
    }
}

#[test]
fn a_fence_survives_a_crash_a_restart_and_a_restore() {
    let mut server = Server::start();
    let last = next_id(&mut server.owner(), 5);
    let mut db = server.owner();
    db.run("SET synchronous_commit = off");
    let token = db.text(&release_sql(5));
    for stop in [Server::crash, Server::stop] {
        stop(&mut server);
        server.start_again();
        assert_fenced(&server, 5);
    }

    output_of(server.tool("pg_dump").args(["-Fc", "-f", "dump"]));
    for (user, copy) in [("owner", "by_owner"), ("postgres", "by_superuser")] {
        server.owner().run(&format!("CREATE DATABASE {copy}"));
        output_of(server.tool("pg_restore").args([
            "--exit-on-error",
            "-U",
            user,
            "-d",
            copy,
            "dump",
        ]));
        let mut db = server.connect(user, copy);
        assert_refuses(&mut db, 5);
        assert_eq!(state(&mut db, 5), "fenced");
        assert_eq!(db.text(&release_sql(5)), token);
        db.run(&adopt_sql(&token));
        assert!(next_id(&mut db, 5) > last);
    }
    output_of(server.tool("pg_restore").args(["--exit-on-error", "--clean", "-d", "app", "dump"]));
    assert_fenced(&server, 5);
}

#[test]
fn a_fence_that_no_release_wrote_stops_a_busy_shard_once_its_lease_runs_out() {
    let server = Server::with_movable_clock();
    let mut db = server.owner();
    for second in 0..3 {
        server.set_clock(&format!("2030-01-01 00:00:0{second}"));
        next_id(&mut db, 5);
    }
    // As logical replication would bring it.
    server.superuser().run("INSERT INTO shardid.fences VALUES (5, 1, true, NULL)");
    server.set_clock("2030-01-01 00:00:03");
    assert_refuses(&mut db, 5);
}
