//! IDs that other systems published. `vectors.tsv` names the source of each.

use std::io::Write;

use harness::{Connection, Server};

/// Checks every row that `filter` chooses, and that there are `rows` of them.
#[track_caller]
fn assert_rows(db: &mut Connection, rows: i64, filter: &str, check: &str) {
    assert_eq!(db.int(&format!("SELECT count(*) FROM vectors WHERE {filter}")), rows);
    assert_eq!(
        db.text(&format!(
            "SELECT * FROM vectors WHERE CASE WHEN {filter} THEN ({check}) IS NOT TRUE END"
        )),
        ""
    );
}

#[test]
fn published_ids_read_as_their_sources_say() {
    let server = Server::start();
    let db = &mut server.owner();
    db.run(
        "CREATE TABLE vectors (layout text, id bigint, unix_ms bigint, shard int, sequence int, text text, source text,
           created_at timestamptz GENERATED ALWAYS AS (to_timestamp(unix_ms / 1000.0)) STORED)",
    );
    let mut copy = db.client.copy_in("COPY vectors FROM STDIN (NULL '')").unwrap();
    for row in include_str!("vectors.tsv").lines().filter(|line| !line.starts_with('#')).skip(1) {
        writeln!(copy, "{row}").unwrap();
    }
    assert_eq!(copy.finish().unwrap(), 21);

    let layout = "layout::id_layout";
    assert_rows(
        db,
        11,
        "layout <> 'otid' AND unix_ms > 0",
        &format!("id_time(id, {layout}) = created_at"),
    );
    assert_rows(
        db,
        4,
        "shard >= 0",
        &format!("id_decode(id, {layout}) = (created_at, shard, sequence)::id_parts"),
    );
    assert_rows(
        db,
        4,
        "shard >= 0",
        &format!("id_make(created_at, shard, sequence, {layout}) = id"),
    );
    let remade = format!(
        "id_make(id_time(id, {layout}), id_shard(id, {layout}), id_sequence(id, {layout}), {layout})"
    );
    // The vector 10 is an old key, which has no time to make it from.
    assert_rows(db, 18, "layout <> 'otid' AND id <> 10", &format!("{remade} = id"));
    assert_rows(
        db,
        2,
        "layout = 'otid'",
        "otid_time(id) = created_at AND otid_make(created_at, otid_random(id)) = id",
    );
    assert_rows(
        db,
        8,
        "layout = 'instagram' AND text > ''",
        "id_to_shortcode(id) = text AND id_from_shortcode(text) = id",
    );
    assert_rows(db, 4, "layout = 'tsid'", "id_to_base32(id) = text AND id_from_base32(text) = id");
}
