//! Any role may take IDs. Only the owner may move a counter, and nobody runs code as the owner.

use harness::{assert_increasing, assert_shows};

use super::{empty_server, file};

#[test]
fn a_role_with_only_insert_can_insert_and_no_more_whatever_the_default_privileges() {
    let server = empty_server();
    let mut owner = server.owner();
    server.superuser().run("CREATE ROLE writer LOGIN");
    owner.run(
        "ALTER DEFAULT PRIVILEGES GRANT ALL ON SEQUENCES TO writer;
         ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO writer;
         ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO writer;
         ALTER DEFAULT PRIVILEGES REVOKE ALL ON FUNCTIONS FROM PUBLIC",
    );
    owner.run(&file());
    owner.run(
        "CREATE TABLE photos (id bigint DEFAULT next_id(5), otid otid DEFAULT otid_generate())",
    );
    let mut writer = server.connect("writer", "app");
    writer.run("INSERT INTO photos SELECT FROM generate_series(1, 3000)");

    let counters = "SELECT shard_id, state, counter_time FROM shardid.status";
    let before = writer.rows(counters);
    for statement in [
        "SELECT shardid.advance(5, id_floor(now() + '1 minute'))",
        "SELECT shardid.advance_otid(otid_floor(now() + '1 minute'))",
        "SELECT shardid._advance(5, 4000000000000)",
        "SELECT shardid.rewind(5)",
        "SELECT shardid.rewind_otid()",
        "CALL shardid.release(5, NULL)",
        "SELECT shardid.adopt('shardid1.5.1.0.0')",
        "SELECT shardid.configure('max_lead', '1h')",
        "SELECT shardid.setup()",
        "SELECT shardid.uninstall()",
        "INSERT INTO shardid.fences VALUES (5, 1, true, 0)",
        "INSERT INTO shardid.settings VALUES ('shards', 'none')",
        "SELECT shardid._define('shardid._is_open(bigint)', 'boolean', 'SELECT false')",
        "SELECT setval('shardid.ticks_5', 1)",
        "SELECT setval('shardid.ticks_otid', 1)",
        "SELECT setval('shardid.all_shards', 3)",
        "SELECT nextval('shardid.all_shards_copy')",
        "ALTER SEQUENCE shardid.ticks_5 RESTART",
        "CREATE SEQUENCE shardid.shard_5",
    ] {
        writer.fails(statement, "42501");
    }
    assert_eq!(writer.rows(counters), before);

    // Whatever it is given, the function that runs as the owner only brings a counter to the present.
    for (tick, max_number) in [(0, i64::MAX), (1, -1), (i64::MAX, 0), (i64::MIN, 1 << 40)] {
        let layout = format!("('x', 0, {}, 0, 0, 0, 0, 0, 0, 0, {max_number})", i64::MAX);
        writer.run(&format!("SELECT shardid._raise(5, {tick}, {layout})"));
        writer.run("INSERT INTO photos DEFAULT VALUES");
    }
    assert_increasing(&owner.ints("SELECT id FROM photos"));
    assert!(owner.holds("SELECT id_time(max(id)) < now() + '1 s' FROM photos"));
    assert_eq!(
        owner.rows("SELECT proname, proconfig FROM pg_proc WHERE prosecdef ORDER BY 1"),
        ["_raise", "_require_setup"]
            .map(|name| format!(r#"{name}|{{"search_path=pg_catalog, pg_temp"}}"#))
    );
}

/// That role could replace the functions that `_raise` calls with the installer's rights.
#[test]
fn the_file_does_not_install_into_a_schema_shardid_of_another_role() {
    let server = empty_server();
    server.owner().run("CREATE SCHEMA shardid");
    let mut admin = server.superuser();
    assert_shows(&admin.fails(&file(), "42501"), &["SET ROLE owner"]);
    admin.run(&format!("SET ROLE owner; {}", file()));
    server.owner().run("CALL shardid.release(5, NULL)");
}
