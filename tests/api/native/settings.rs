//! However the library is loaded, each setting has its configured value, or no ID is made.

use harness::{Server, Setup, output_of};

use crate::api::shard_list::{assert_issues, assert_unlisted, server_with};

const CONFIGURED: [(&str, &str); 4] =
    [("shards", "0-3"), ("shard_id", "2"), ("max_lead", "7ms"), ("on_clock_behind", "error")];

/// What psql prints, errors too, for statements in one new connection of the superuser.
fn session(server: &Server, options: &str, statements: &[&str]) -> String {
    let mut psql = server.tool("psql");
    psql.env("PGOPTIONS", options).args(["-XAtq", "-U", "postgres"]);
    statements.iter().for_each(|statement| _ = psql.args(["-c", statement]));
    let output = psql.output().unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[test]
fn settings_hold_when_the_library_loads_in_a_parallel_query() {
    let server = Server::start();
    server.owner().run(
        "CREATE FUNCTION shard_of(id bigint) RETURNS bigint LANGUAGE plpgsql PARALLEL SAFE
         AS 'BEGIN RETURN id_shard(id) + shardid.current_shard(); END'",
    );
    let force = server.installation.force_parallel_setting();
    let check = |options: &str, first: &str| {
        // Without workers, the leader loads it in parallel mode. With one, the worker does.
        for workers in [0, 1] {
            let parallel =
                format!("{first} SET {force} = on; SET max_parallel_workers = {workers}");
            let shown = "SELECT string_agg(current_setting('shardid.' || name), ' ')
                         FROM unnest('{shards,shard_id,max_lead,on_clock_behind}'::text[]) name";
            let statements = [
                &parallel,
                "SELECT shard_of(1024)",
                "SELECT next_id(5)",
                shown,
                "SELECT id_shard(next_id())",
            ];
            let printed = session(&server, options, &statements);
            let expected = "3\n0-3 2 7ms error\n2\nERROR:  shard 5 is not in shardid.shards\n";
            assert!(printed.starts_with(expected), "{options}{first}: {printed}");
        }
    };
    let each = |form: fn(&str, &str) -> String| CONFIGURED.map(|(name, value)| form(name, value));
    // This one is no option for a connection.
    let options = each(|name, value| format!("-c shardid.{name}={value} ")).concat();
    check(&options.replace("-c shardid.max_lead=7ms", ""), "SET shardid.max_lead = '7ms';");
    check("", &each(|name, value| format!("SET shardid.{name} = '{value}';")).concat());
    server.reconfigure(&[&each(|name, value| format!("shardid.{name} = '{value}'\n")).concat()]);
    check("", "");
}

#[test]
fn a_value_that_was_turned_down_stops_ids_until_it_is_corrected() {
    for (name, wrong, right) in [("on_clock_behind", "eror", "error"), ("max_lead", "1 sec", "1s")]
    {
        let setting = format!("shardid.{name} = '{wrong}'");
        let server = Setup { settings: &[&setting], ..Setup::default() }.start();
        let mut db = server.owner();
        for call in ["next_id(5)", "otid_generate()"] {
            let error = db.fails(&format!("SELECT {call}"), "55000");
            assert!(error.contains(&format!("shardid.{name} does not have")), "{error}");
        }
        server.reconfigure(&[&format!("shardid.{name} = '{right}'")]);
        assert_eq!(db.int("SELECT id_shard(next_id(5))"), 5);
    }
}

#[test]
fn a_connection_option_cannot_displace_the_servers_max_lead() {
    let server = Setup { settings: &["shardid.max_lead = 0"], ..Setup::default() }.start();
    let mut psql = server.tool("psql");
    psql.env("PGOPTIONS", "-c shardid.max_lead=1h").args(["-Xc", "SELECT next_id(5)"]);
    let errors = String::from_utf8(psql.output().unwrap().stderr).unwrap();
    assert!(errors.contains("shardid.max_lead does not have its configured value"), "{errors}");
}

#[test]
fn an_ordinary_role_cannot_widen_the_list() {
    let server = server_with(&["shardid.shards = '0-7'"]);
    // Until a connection loads the library, PostgreSQL lets any role set any name with a dot in it.
    for early in [
        "SET shardid.shards = 'all'",
        "SET shardid.shards = 'x'",
        "SELECT set_config('shardid.shards', '8', false)",
    ] {
        let mut db = server.owner();
        db.run(early);
        assert_unlisted(&mut db, 8);
        assert_unlisted(&mut db, 8);
        db.fails("SET shardid.shards = 'all'", "42501");
        db.run("RESET ALL");
        assert_unlisted(&mut db, 8);
        assert_issues(&mut db, 7);
    }
    let mut db = server.owner();
    db.run("BEGIN; SET LOCAL shardid.shards = 'all'");
    assert_unlisted(&mut db, 8);
    db.run("ROLLBACK");
    assert_unlisted(&mut db, 8);

    // A connection option also replaces the value that PostgreSQL would fall back to.
    for list in ["all", "8", ""] {
        let mut psql = server.tool("psql");
        psql.env("PGOPTIONS", format!("-c shardid.shards={list}")).arg("-XAtq");
        for statement in ["SELECT next_id(8)", "RESET ALL", "SELECT next_id(8)"] {
            psql.args(["-c", statement]);
        }
        let refused = psql.output().unwrap();
        let errors = String::from_utf8_lossy(&refused.stderr);
        assert_eq!(errors.matches("shard 8 is not in shardid.shards").count(), 2, "{refused:?}");
    }
    let mut psql = server.tool("psql");
    psql.env("PGOPTIONS", "-c shardid.shards=8").args(["-XAt", "-U", "postgres"]);
    assert_eq!(output_of(psql.args(["-c", "SELECT id_shard(next_id(8))"])), "8\n");
}
