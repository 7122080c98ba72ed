//! Servers that are set up as managed services are.

use harness::{Setup, assert_increasing, assert_shows, sql_blocks};

use super::{empty_server, file, sql_server};

/// As on Aurora.
const NO_WAL_FUNCTIONS: &str = "REVOKE EXECUTE ON FUNCTION
    pg_current_wal_flush_lsn, pg_current_wal_insert_lsn, pg_current_wal_lsn FROM PUBLIC";

#[test]
fn a_shard_is_released_where_the_wal_functions_are_refused() {
    let server = sql_server(Setup::default());
    server.superuser().run(NO_WAL_FUNCTIONS);
    let mut db = server.owner();
    let last = db.int("SELECT next_id(5)");
    let token = db.text("CALL shardid.release(5, NULL)");
    db.run(&format!("SELECT shardid.adopt('{token}')"));
    assert!(db.int("SELECT next_id(5)") > last);

    // Nothing could then tell that a standby has the fence, so none is made.
    let _standby = server.synchronous_standby();
    let mut db = server.owner();
    db.fails("CALL shardid.release(5, NULL)", "42501");
    db.run("SELECT next_id(5)");
}

/// As on Supabase, where a request calls one function of `public` with arguments of its choice.
#[test]
fn an_anonymous_caller_cannot_push_a_counter_ahead() {
    let server = Setup { movable_clock: true, without_extension: true, ..Setup::default() }.start();
    server.superuser().run("CREATE ROLE anon LOGIN; CREATE ROLE authenticated LOGIN");
    let mut db = server.owner();
    for kind in ["FUNCTIONS", "TABLES", "SEQUENCES"] {
        db.run(&format!(
            "ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON {kind} TO anon, authenticated"
        ));
    }
    db.run(&file());
    let volatile = "SELECT DISTINCT proname FROM pg_proc
                    WHERE pronamespace = 'public'::regnamespace AND provolatile = 'v' ORDER BY 1";
    assert_eq!(
        db.rows(volatile),
        ["next_id", "next_id_parent_trigger", "next_id_trigger", "otid_generate"]
    );

    server.set_clock("2030-01-01 00:00:00");
    let mut anon = server.connect("anon", "app");
    for _ in 0..50 {
        anon.run("SELECT next_id(5); SELECT otid_generate(); SELECT otid_generate('2039-01-01')");
        for layout in ["41/22/0@2020-01-01", "41/13/10@2040-01-01", "js53"] {
            anon.fails(&format!("SELECT next_id(5, '{layout}')"), "55000");
        }
    }
    assert!(db.holds("SELECT max(lead) <= '1 ms' FROM shardid.status"));
}

#[test]
fn the_manuals_set_up_for_supabase_keeps_keys_whole_and_the_generators_private() {
    let server = empty_server();
    server.superuser().run("CREATE ROLE anon LOGIN; CREATE ROLE authenticated LOGIN");
    let mut db = server.owner();
    db.run("CREATE SCHEMA extensions; GRANT USAGE ON SCHEMA extensions TO anon, authenticated");
    db.run("ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON TABLES TO anon, authenticated");
    db.run(&format!(
        "SET search_path = extensions; {} SET search_path = public, extensions",
        file()
    ));
    db.run(&sql_blocks("docs/operations/editions.md")[0]);

    let mut user = server.connect("authenticated", "app");
    let as_javascript_reads_them = "INSERT INTO posts (body) SELECT 'a' FROM generate_series(1, 300) RETURNING id::float8::bigint";
    let ids = user.ints(as_javascript_reads_them);
    assert_increasing(&ids);
    assert_eq!(db.ints("SELECT id FROM posts ORDER BY id"), ids);
    assert_eq!(
        db.int("SELECT count(*) FROM pg_proc WHERE pronamespace = 'public'::regnamespace"),
        0
    );
}

#[test]
fn the_file_warns_of_another_id_decode() {
    let server = empty_server();
    let mut db = server.owner();
    db.run("CREATE FUNCTION id_decode(text) RETURNS bigint[] LANGUAGE sql AS 'SELECT ARRAY[1::bigint]'");
    db.run(&file());
    assert_shows(&db.notices().concat(), &["share their names with public.id_decode(text)"]);
}
