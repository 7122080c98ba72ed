//! The layout of a conversion that is given none.

use harness::{Server, assert_shows};

use super::convert;

#[test]
fn a_column_keeps_its_layout_and_unknown_large_keys_get_a_question() {
    let server = Server::start();
    let mut db = server.owner();
    db.run("SELECT shardid.allow_layout('41/13/10@2020-02-02')");
    db.notices();
    db.run("CREATE TABLE t (id bigint PRIMARY KEY DEFAULT next_id(5, '41/13/10@2020-02-02')); INSERT INTO t DEFAULT VALUES");
    let filled = "SELECT shard_id, layout FROM shardid.id_columns WHERE tbl = 't'::regclass";
    convert(&mut db, "'t', 6");
    assert_eq!(db.text(filled), "6|41/13/10@2020-02-02");
    db.run("SELECT shardid.convert_schema('public', 7, NULL)");
    assert_eq!(db.text(filled), "7|41/13/10@2020-02-02");
    assert_eq!(db.notices(), [""; 0]);

    for (key, layout, asks) in [
        ("2000000000", "NULL", false),
        ("id_floor(now() - interval '20 days')", "NULL", false),
        ("id_floor(now() - interval '40 days', 'tsid')", "NULL", true),
        ("id_floor(now(), 'tsid')", "'instagram'", false),
    ] {
        db.run(&format!("DROP TABLE t; CREATE TABLE t AS SELECT {key}::bigint AS id"));
        convert(&mut db, &format!("'t', 5, 'id', {layout}"));
        assert_eq!(db.text(filled), "5|instagram");
        let warnings = db.notices();
        assert_eq!(warnings.len(), usize::from(asks), "{key}: {warnings:?}");
        warnings.iter().for_each(|warning| assert_shows(warning, &["what is their epoch?"]));
    }
}
