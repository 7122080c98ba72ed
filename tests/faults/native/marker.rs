//! The table by which a recovery is noticed, and databases that have none.

use harness::{Server, Setup, assert_shows};

fn has_margin(server: &Server) -> bool {
    server.owner().holds("SELECT id_time(next_id(5)) > clock_timestamp() + '2 s'")
}

#[test]
fn a_database_that_is_not_updated_gets_the_margin_and_keeps_it_through_the_update() {
    for release in ["0.1.0", "0.2.0"] {
        let mut server = Setup { movable_clock: true, ..Setup::default() }.start_release(release);
        assert!(!has_margin(&server));
        server.crash_and_restart();
        server.set_clock("2030-01-01 00:00:00");
        assert!(has_margin(&server));

        server.crash_and_restart();
        server.set_clock("2030-01-01 00:01:00");
        server.owner().run("ALTER EXTENSION pg_shardid UPDATE");
        assert!(has_margin(&server));
        server.restart();
        server.set_clock("2030-01-01 00:02:00");
        assert!(!has_margin(&server));
    }
}

#[test]
fn an_update_adds_no_margin_to_a_server_that_has_had_no_recovery() {
    let server = Server::of_release("0.2.0");
    server.owner().run("ALTER EXTENSION pg_shardid UPDATE");
    assert!(!has_margin(&server));
}

#[test]
fn a_read_only_transaction_adds_the_margin_for_good() {
    let mut server = Server::with_movable_clock();
    server.crash_and_restart();
    server.set_clock("2030-01-01 00:00:00");
    let first = "BEGIN READ ONLY; SELECT otid_time(otid_generate()) > now() + '2 s'; ROLLBACK";
    assert!(server.owner().holds(first));
    server.superuser().run("VACUUM FULL shardid.recovery_marker");
    server.restart();
    server.set_clock("2030-01-01 00:01:00");
    assert!(!has_margin(&server));
}

#[test]
fn a_marker_that_would_outlast_a_recovery_is_not_believed() {
    let mut server = Server::with_movable_clock();
    server.superuser().run("ALTER TABLE shardid.recovery_marker SET LOGGED");
    server.crash_and_restart();
    server.set_clock("2030-01-01 00:00:00");
    assert!(has_margin(&server));
}

#[test]
fn a_sequence_that_is_refused_does_not_keep_the_margin_from_other_shards() {
    let mut server = Server::with_movable_clock();
    server.owner().run("SELECT next_id(6)");
    if server.installation.major() >= 15 {
        server.owner().run("ALTER SEQUENCE shardid.shard_6 SET UNLOGGED");
    }
    server.crash_and_restart();
    server.set_clock("2030-01-01 00:00:00");
    assert!(has_margin(&server));
}

#[test]
fn a_session_can_change_neither_the_margin_nor_the_lead_that_it_allows_for() {
    let narrow = "'41/13/2@2020-01-01'";
    let lead = format!("id_time(next_id(9, {narrow}), {narrow}) - clock_timestamp()");
    let burst = format!("SELECT max({lead}) <= '1 s' FROM generate_series(1, 12000)");
    for of_session in ["'20s'", "0"] {
        let mut server = Server::with_movable_clock();
        let set = format!("SET shardid.max_lead = {of_session}");
        assert!(server.superuser().holds(&format!("{set}; {burst}")));
        server.crash_and_restart();
        server.set_clock("2030-01-01 00:00:00");
        let margin = format!("{set}; SELECT id_time(next_id(5)) - now()");
        assert_eq!(server.superuser().text(&margin), "00:00:02.2");
    }
}

#[test]
fn a_role_that_cannot_see_the_servers_max_lead_does_not_add_the_margin() {
    let settings = &["shardid.max_lead = 20s"];
    let mut server = Setup { movable_clock: true, settings, ..Setup::default() }.start();
    server.superuser().run("ALTER ROLE postgres SET shardid.max_lead = 0");
    server.crash_and_restart();
    server.set_clock("2030-01-01 00:00:00");
    for call in [
        "SELECT next_id(5)",
        "SELECT otid_generate()",
        "SET shardid.max_lead = '20s'; SELECT next_id(5)",
        "SELECT shardid.advance(5, 1)",
        "CALL shardid.release(6, NULL)",
    ] {
        assert_shows(&server.superuser().fails(call, "55000"), &["max_lead", "ALTER ROLE"]);
    }
    server.superuser().run("TABLE shardid.status");
    assert_eq!(server.owner().text("SELECT id_time(next_id(5)) - now()"), "00:00:21.2");
}
