//! `shardid.id_columns` and `shardid.layout_of`.

use harness::{Connection, Server, assert_shows};

use super::{OTID, RECENT};

fn listed(db: &mut Connection, table: &str) -> String {
    db.text(&format!(
        "SELECT column_name, shard_id, layout FROM shardid.id_columns WHERE tbl = '{table}'::regclass ORDER BY 1"
    ))
}

#[test]
fn each_way_to_fill_a_column_is_read_from_the_catalogs() {
    let server = Server::start();
    let mut db = server.owner();
    db.run(&format!(
        "CREATE DOMAIN plain AS bigint; CREATE DOMAIN keyed AS bigint DEFAULT next_id(9, '{RECENT}');
         CREATE DOMAIN rekeyed AS keyed; CREATE DOMAIN message AS otid;
         CREATE FUNCTION \"App layout\"() RETURNS id_layout IMMUTABLE LANGUAGE sql
             AS $$ SELECT '{RECENT}'::public.id_layout $$;
         CREATE FUNCTION in_plpgsql() RETURNS id_layout IMMUTABLE LANGUAGE plpgsql
             AS $$ BEGIN RETURN 'tsid'; END $$;
         CREATE FUNCTION computed() RETURNS id_layout IMMUTABLE LANGUAGE plpgsql
             AS $$ BEGIN RAISE 'ran'; RETURN 'tsid'; END $$;
         CREATE FUNCTION other(integer, id_layout) RETURNS id_layout LANGUAGE sql AS 'SELECT $2'"
    ));
    let mut cases = vec![
        ("bigint DEFAULT next_id(5)", "id|5|instagram"),
        ("bigint DEFAULT next_id('5')", "id|5|instagram"),
        ("bigint DEFAULT next_id(5::smallint)", "id|5|instagram"),
        ("bigint DEFAULT next_id()", "id||instagram"),
        ("bigint DEFAULT next_id(5 + pg_backend_pid() % 2)", "id||instagram"),
        ("bigint DEFAULT next_id(9999999999)", "id||instagram"),
        ("bigint DEFAULT next_id(5, 'RECENT')", "id|5|RECENT"),
        ("bigint DEFAULT next_id(shard_id => 5, layout => 'twitter')", "id|5|twitter"),
        ("bigint DEFAULT next_id(layout => 'twitter', shard_id => 5)", "id|5|twitter"),
        ("bigint DEFAULT next_id(shardid.current_shard(), 'twitter')", "id||twitter"),
        ("bigint DEFAULT next_id(id_shard(7, 'twitter'))", "id||instagram"),
        ("bigint DEFAULT next_id(5, \"App layout\"())", "id|5|RECENT"),
        ("bigint DEFAULT next_id(5, in_plpgsql())", "id|5|tsid"),
        ("bigint DEFAULT next_id(5, computed())", "id|5|"),
        ("bigint DEFAULT next_id(5, other(1, 'twitter'))", "id|5|"),
        ("plain DEFAULT next_id(5, 'twitter')", "id|5|twitter"),
        ("plain DEFAULT next_id(5, 'twitter')::plain", "id|5|twitter"),
        ("keyed", "id|9|RECENT"),
        ("rekeyed", "id|9|RECENT"),
        ("keyed DEFAULT next_id(1)", "id|1|instagram"),
        ("keyed DEFAULT 0", ""),
        ("otid", "id||OTID"),
        ("message", "id||OTID"),
        ("bigint DEFAULT otid_generate()", "id||OTID"),
        ("bigint DEFAULT next_id(5) / next_id(6)", ""),
        ("text DEFAULT next_id(5)", ""),
        ("bigserial", ""),
    ];
    if db.holds("SELECT current_setting('server_version_num')::int >= 140000") {
        db.run("CREATE FUNCTION standard() RETURNS id_layout IMMUTABLE RETURN 'tsid'::id_layout");
        db.run("CREATE FUNCTION atomic() RETURNS id_layout IMMUTABLE BEGIN ATOMIC SELECT 'js53'::id_layout; END");
        cases.push(("bigint DEFAULT next_id(5, standard())", "id|5|tsid"));
        cases.push(("bigint DEFAULT next_id(5, atomic())", "id|5|js53"));
    }
    db.run("SET quote_all_identifiers = on; SET standard_conforming_strings = off");
    let spell = |text: &str| text.replace("RECENT", RECENT).replace("OTID", OTID);
    for (column, expected) in cases {
        db.run(&format!("CREATE TABLE t (id {}, n bigint)", spell(column)));
        assert_eq!(listed(&mut db, "t"), spell(expected), "{column}");
        db.run("DROP TABLE t");
    }

    for (arguments, expected) in [
        ("'Größe', n, 16", "Größe||instagram"),
        ("'Größe', n, 1, 'RECENT'", "Größe|0|RECENT"),
        ("'Größe', n, 16, 'no such layout'", "Größe||"),
        ("missing, n, 16", ""),
    ] {
        db.run(&format!(
            "CREATE TABLE t (\"Größe\" bigint, n bigint);
             CREATE TRIGGER fill BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION next_id_trigger({})",
            spell(arguments)
        ));
        assert_eq!(listed(&mut db, "t"), spell(expected), "{arguments}");
        db.run("DROP TABLE t");
    }
}

#[test]
fn layout_of_finds_the_key_or_says_why_not() {
    let server = Server::start();
    let mut db = server.owner();
    db.run(&format!(
        "CREATE TABLE t (day date, id bigint DEFAULT next_id(5, '{RECENT}'), sent otid, n bigint, PRIMARY KEY (day, id))
             PARTITION BY RANGE (day);
         CREATE TABLE attached (sent otid, n bigint, id bigint NOT NULL, day date NOT NULL);
         ALTER TABLE t ATTACH PARTITION attached DEFAULT;
         CREATE TABLE keyless (id otid); CREATE TABLE pairs (a otid, b otid, PRIMARY KEY (a, b));
         CREATE VIEW v AS TABLE t"
    ));
    server.superuser().run("CREATE ROLE reader LOGIN");
    let mut db = server.connect("reader", "app");
    assert_eq!(db.int("SELECT count(*) FROM shardid.id_columns"), 7);
    assert_eq!(
        db.text("SELECT shardid.layout_of('t'), shardid.layout_of('attached'), shardid.layout_of('t', 'sent')"),
        format!("{RECENT}|{RECENT}|{OTID}")
    );
    for (arguments, sqlstate, words) in [
        ("'t', 'n'", "55000", "column n of public.t"),
        ("'t', 'ID'", "42703", "\"ID\""),
        ("'keyless'", "55000", "no primary key"),
        ("'pairs'", "42702", "a, b"),
        ("'v'", "42809", "public.v"),
        ("1", "42P01", "OID 1"),
        ("NULL", "22004", "tbl"),
    ] {
        assert_shows(
            &db.fails(&format!("SELECT shardid.layout_of({arguments})"), sqlstate),
            &[words],
        );
    }
}
