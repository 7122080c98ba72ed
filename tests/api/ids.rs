//! Sharded IDs in everyday use.

use harness::{Server, assert_increasing, wait_until};

#[test]
fn fields_go_in_and_come_out_under_any_settings() {
    let server = Server::start();
    let mut db = server.owner();
    assert_eq!(
        db.text("SELECT * FROM id_decode(11637205501278089)"),
        "2011-09-09 22:28:04.721+00|1341|905"
    );
    for settings in ["RESET ALL", "SET TimeZone = 'Asia/Kathmandu'; SET DateStyle = 'German'"] {
        db.run(settings);
        for fact in [
            "id_time(11637205501278089) = '2011-09-09 22:28:04.721Z'",
            "(id_shard(11637205501278089), id_sequence(11637205501278089)) = (1341, 905)",
            "id_make('2011-09-09 22:28:04.721999Z', 1341, 905) = 11637205501278089",
            "id_make('1999-12-31 23:59:59.9995Z', 0, 0, 'mastodon') = 946684799999 << 16",
            "id_floor('2011-09-09 22:28:04.7219Z') = 1387263000::bigint << 23",
            "id_floor('-infinity') = 0 AND id_floor('4000-01-01 BC') = 0 AND id_floor('2000-01-01') = 0",
            "id_floor('infinity') = 9223372036854775807 AND id_floor('294276-01-01') = 9223372036854775807",
            "id_time(0) = '2011-08-24 21:07:01.721Z' AND id_time(9223372036854775807) = '2046-06-27 17:00:49.496Z'",
            "id_time(4503599627370495, '52/0/0@9999-12-31') > '150000-01-01'",
            r#"id_json(11637205501278089) = '{"id": "11637205501278089", "created_at": "2011-09-09T22:28:04.721Z",
                                              "shard_id": 1341, "sequence": 905}'"#,
            "num_nulls(id_time(NULL), id_json(NULL), id_make(now(), NULL, 0), id_floor(NULL), id_shard(1, NULL)) = 5",
        ] {
            assert!(db.holds(&format!("SELECT {fact}")), "{fact}");
        }
    }
}

#[test]
fn the_shard_is_an_argument_of_any_integer_type_or_a_setting() {
    let server = Server::start();
    let mut db = server.owner();
    assert_increasing(&db.ints(
        "SELECT next_id(5::smallint); SELECT next_id(5); SELECT next_id(5::bigint); SELECT next_id('5');
         SET shardid.shard_id = 5; SELECT next_id(); SELECT next_id(5, 'instagram')",
    ));
    assert_eq!(
        db.text("SET shardid.shard_id = 8191; SELECT id_shard(next_id()), id_shard(next_id(0))"),
        "8191|0"
    );
    assert_eq!(
        db.ints("SELECT id_shard(next_id(n % 3)) FROM generate_series(1, 6) n"),
        [1, 2, 0, 1, 2, 0]
    );
}

#[test]
fn ids_in_one_transaction_follow_the_wall_clock() {
    let server = Server::start();
    let mut db = server.owner();
    db.run("BEGIN");
    for (generator, time) in [("next_id(5)", "id_time"), ("otid_generate()", "otid_time")] {
        let first = db.int(&format!("SELECT {generator}"));
        let later = format!("{time}({first}) + '300 ms'");
        wait_until("the lease has run out", || {
            db.holds(&format!("SELECT clock_timestamp() > {later}"))
        });
        let second = db.int(&format!("SELECT {generator}"));
        assert!(
            db.holds(&format!("SELECT {time}({second}) BETWEEN {later} AND clock_timestamp()"))
        );
    }
}

#[test]
fn a_new_column_gives_each_row_its_own_id() {
    let server = Server::start();
    let mut db = server.owner();
    db.run("CREATE TABLE old AS SELECT generate_series(1, 5000) AS n");
    db.run(
        "ALTER TABLE old ADD id bigint DEFAULT next_id(5), ADD otid otid DEFAULT otid_generate()",
    );
    assert_eq!(db.text("SELECT count(DISTINCT id), count(DISTINCT otid) FROM old"), "5000|5000");
}
