//! Layouts in a driver, in a dump and in the manual.

use harness::{Edition, Server, output_of};

#[test]
fn a_driver_passes_a_layout_as_text() {
    let server = Server::start();
    let mut db = server.owner();
    let row = db.client.query_one(
        "SELECT id_shard($1, $2::text::id_layout)",
        &[&175_928_847_299_117_063_i64, &"discord"],
    );
    assert_eq!(row.unwrap().get::<_, i32>(0), 32);
}

#[test]
fn objects_that_name_a_layout_restore_under_other_settings() {
    let server = Server::start();
    let layout = "'41/13/10@2024-02-03 04:05:06.789+02'";
    let mut db = server.owner();
    db.run(&format!(
        "SELECT shardid.allow_layout({layout});
         CREATE TABLE events (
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
