//! Presets and custom layouts.

use harness::{Edition, Server, assert_increasing, output_of};

#[test]
fn every_preset_and_custom_layout_generates_and_decodes() {
    let server = Server::start();
    let mut db = server.owner();
    let presets = db.rows("SELECT name FROM shardid.layouts ORDER BY name");
    assert_eq!(presets, ["discord", "instagram", "js53", "mastodon", "pgedge", "tsid", "twitter"]);
    for layout in
        presets.iter().map(String::as_str).chain(["41/13/10@2024-01-01", "43/20/0@0", "42/0/21@0"])
    {
        let shard = db.int(&format!("SELECT shards - 1 FROM shardid.describe('{layout}')"));
        let before = db.text("SELECT date_trunc('milliseconds', clock_timestamp())");
        let ids =
            db.ints(&format!("SELECT next_id({shard}, '{layout}') FROM generate_series(1, 300)"));
        assert_increasing(&ids);
        assert!(db.holds(&format!(
            "SELECT shard_id = {shard} AND created_at BETWEEN '{before}' AND clock_timestamp() + '1 s' FROM id_decode({}, '{layout}')",
            ids[299]
        )));
        let refusal = db.fails(&format!("SELECT next_id({shard} + 1, '{layout}')"), "22023");
        assert!(refusal.contains(&format!("0 to {shard}.")), "{refusal}");
    }
    assert_eq!(db.int("SELECT max_id FROM shardid.layouts WHERE name = 'js53'"), (1 << 53) - 1);
    assert_eq!(
        db.text("SELECT last_time::date, shards, ids_per_ms FROM shardid.describe('instagram')"),
        "2046-06-27|8192|1024"
    );

    assert!(
        db.fails("SELECT next_id(5, '41/13/10@2999-01-01')", "22023")
            .contains("does not begin until 2999-01-01")
    );
    assert!(
        db.fails("SELECT next_id(5, '30/13/10@2020-01-01')", "2200H")
            .contains("ended at 2020-01-13")
    );
    assert!(
        db.fails("SELECT id_time(9007199254740992, 'js53')", "22023")
            .contains("0 to 9007199254740991")
    );
}

#[test]
fn layouts_are_read_as_typed_or_refused_with_the_cause() {
    let server = Server::start();
    let mut db = server.owner();
    db.run("SET TimeZone = 'Asia/Tokyo'; SET DateStyle = 'SQL, DMY'");
    for typed in [
        " 41 / 13 / 10 @ 2026-01-02 ",
        "41/13/10@2026-01-02 02:00+02",
        "41/13/10@2026-01-02t00:00:00z",
    ] {
        assert_eq!(
            db.text(&format!("SELECT layout FROM shardid.describe('{typed}')")),
            "41/13/10@2026-01-02"
        );
        if Edition::is_native() {
            assert_eq!(db.text(&format!("SELECT '{typed}'::id_layout")), "41/13/10@2026-01-02");
        }
    }
    assert!(db.holds(
        "SELECT ' Twitter'::id_layout = '41/10/12@1288834974657' AND 'tsid'::id_layout <> 'discord'"
    ));
    let row = db.client.query_one(
        "SELECT id_shard($1, $2::text::id_layout)",
        &[&175_928_847_299_117_063_i64, &"discord"],
    );
    assert_eq!(row.unwrap().get::<_, i32>(0), 32);
    for (typed, cause) in [
        ("snowflake", "instagram, twitter"),
        ("42/13/10@2026-01-01", "65 bits"),
        ("41/13/10@2026-01-01 10:00", "no offset"),
        ("41/13/10@1767225600", "seconds"),
    ] {
        let refusal = db.fails(&format!("SELECT next_id(5, '{typed}')"), "22P02");
        assert!(refusal.contains(typed) && refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn objects_that_name_a_layout_restore_under_other_settings() {
    let server = Server::start();
    let layout = "'41/13/10@2024-02-03 04:05:06.789+02'";
    let mut db = server.owner();
    db.run(&format!(
        "CREATE TABLE events (
           id bigint PRIMARY KEY DEFAULT next_id(5, {layout}),
           created_at timestamptz GENERATED ALWAYS AS (id_time(id, {layout})) STORED,
           layout id_layout DEFAULT {layout});
         CREATE INDEX by_shard ON events (id_shard(id, 'twitter'), id_time(id, {layout}));
         CREATE VIEW decoded AS SELECT id, id_json(id, '41/13/10@2024-02-03') FROM events;
         INSERT INTO events SELECT FROM generate_series(1, 100)"
    ));
    db.run("CREATE DATABASE copy");
    output_of(
        server
            .tool("pg_dump")
            .args(["-f", "dump.sql"])
            .envs([("PGTZ", "Asia/Tokyo"), ("PGDATESTYLE", "SQL, DMY")]),
    );
    output_of(
        server
            .tool("psql")
            .args(["-X", "-v", "ON_ERROR_STOP=1", "-U", "postgres", "-d", "copy", "-f", "dump.sql"])
            .envs([("PGTZ", "America/Denver"), ("PGDATESTYLE", "Postgres, MDY")]),
    );

    let mut copy = server.connect("owner", "copy");
    let everything = "SELECT * FROM events JOIN decoded USING (id) ORDER BY id;
                      SELECT pg_get_indexdef('by_shard'::regclass), pg_get_viewdef('decoded');
                      SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef ORDER BY adnum";
    assert_eq!(copy.rows(everything), db.rows(everything));
    if Edition::is_native() {
        assert!(copy.text(everything).contains("'41/13/10@2024-02-03T02:05:06.789Z'::id_layout"));
    }
    assert!(
        copy.int("INSERT INTO events DEFAULT VALUES RETURNING id")
            > db.int("SELECT max(id) FROM events")
    );
}

#[test]
fn the_page_on_layouts_runs() {
    let printed = Server::start().run_page("owner", "docs/guides/layouts.md");
    let page = include_str!("../../docs/guides/layouts.md");
    for result in ["2016-04-30 11:18:25.796+00|32|7", "2060-11-03|8192|1024"] {
        assert!(
            printed.contains(result) && page.contains(&result.replace('|', " | ")),
            "{result} in {printed}"
        );
    }
}

#[test]
fn the_pages_table_of_presets_is_true() {
    let rows = Server::start().owner().rows(
        "SELECT format('| `%s` | %s/%s/%s | %s | %s | %s | %s |', name, time_bits, shard_bits, sequence_bits, epoch::date,
                       last_time::date, to_char(shards, 'FM9,999'), to_char(ids_per_ms, 'FM99,999')) FROM shardid.layouts",
    );
    assert_eq!(rows.len(), 7);
    for row in rows {
        assert!(include_str!("../../docs/guides/layouts.md").contains(&row), "{row}");
    }
}

#[test]
fn a_layout_is_passed_by_one_name_and_as_a_cast_string() {
    let server = Server::start();
    let mut db = server.owner();
    let names = db.rows(
        "SELECT DISTINCT name FROM pg_proc, unnest(proargtypes::oid[], proargnames) AS argument (type, name)
         WHERE type = 'id_layout'::regtype AND proname !~ '^_'",
    );
    assert_eq!(names, ["layout"]);
    assert_eq!(
        db.int("SELECT shards FROM shardid.describe(layout => 'twitter'::varchar::id_layout)"),
        1024
    );
}
