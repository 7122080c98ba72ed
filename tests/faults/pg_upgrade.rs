//! `pg_upgrade` to the major under test, from the one that scripts/lib/pg-upgrade.sh stages.

use std::process::Command;

use harness::{Connection, Edition, Installation, Server, Setup, assert_increasing, output_of};

const TABLES: &str = "
    SELECT shardid.allow_layout('41/10/12@2020-02-02T02:02:02Z');
    CREATE TABLE photos (id bigint PRIMARY KEY DEFAULT next_id(5));
    CREATE TABLE tweets (id bigint PRIMARY KEY DEFAULT next_id(6, '41/10/12@2020-02-02T02:02:02Z'));
    CREATE TABLE messages (id otid PRIMARY KEY DEFAULT otid_generate());
    CREATE TABLE formats AS SELECT '41/10/12@2020-02-02T02:02:02Z'::id_layout AS layout;
    CREATE TABLE by_shard (id bigint) PARTITION BY HASH (id id_shard_ops);
    CREATE TABLE even PARTITION OF by_shard FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    CREATE TABLE odd PARTITION OF by_shard FOR VALUES WITH (MODULUS 2, REMAINDER 1);
    CREATE TABLE by_time (id bigint DEFAULT next_id(8)) PARTITION BY RANGE (id);
    CREATE TABLE past PARTITION OF by_time FOR VALUES FROM (MINVALUE) TO (id_floor('2020-01-01Z'));
    CREATE TABLE present PARTITION OF by_time FOR VALUES FROM (id_floor('2020-01-01Z')) TO (MAXVALUE);";

/// The IDs of each counter, in the order they were issued.
fn write_rows(db: &mut Connection) -> Vec<Vec<i64>> {
    let defaults = ["photos", "tweets", "messages", "by_time"];
    let mut ids = Vec::from(defaults.map(|table| {
        db.ints(&format!("INSERT INTO {table} SELECT FROM generate_series(1, 2000) RETURNING id"))
    }));
    // More shards than one transaction makes sequences for, so some rest on the shared floor.
    let shards = db.ints("INSERT INTO by_shard SELECT next_id(shard) FROM generate_series(100, 199) shard RETURNING id");
    ids.extend(shards.into_iter().map(|id| vec![id]));
    ids
}

/// PostgreSQL 15.20 puts an option on every column that the other majors' earlier minor releases
/// cannot restore, with or without this extension.
fn drop_column_versions_unless_known(old: &Server, new: &Installation) {
    let pg_dump = std::fs::read(new.bindir.join("pg_dump")).unwrap();
    if !String::from_utf8_lossy(&pg_dump).contains("pg_attver") {
        old.superuser().run(
            "UPDATE pg_attribute SET attoptions = NULL
             WHERE attrelid >= 16384 AND attoptions[1] LIKE 'pg_attver=%'",
        );
    }
}

pub fn upgrade(mut old: Server) -> Server {
    drop_column_versions_unless_known(&old, &Installation::under_test());
    let checksums = old.superuser().text("SHOW data_checksums") == "on";
    old.stop();
    let mut new = Server::unborn(Installation::under_test(), false);
    new.initdb(&new.data_dir());
    if !checksums && new.installation.major() >= 18 {
        output_of(new.tool("pg_checksums").args(["--disable", "--no-sync"]).arg(new.data_dir()));
    }
    new.configure(&["fsync = off", "listen_addresses = ''", "dynamic_shared_memory_type = mmap"]);
    let mut pg_upgrade = new.tool("pg_upgrade");
    pg_upgrade
        .args(["-U", "postgres", "-b"])
        .arg(&old.installation.bindir)
        .arg("-B")
        .arg(&new.installation.bindir);
    if new.installation.major() >= 15 {
        pg_upgrade.arg("--no-sync");
    }
    println!("upgrading {} to {}", old.installation.major(), new.installation.major());
    let output =
        pg_upgrade.arg("-d").arg(old.data_dir()).arg("-D").arg(new.data_dir()).output().unwrap();
    // It leaves the cause of a failure in log files, which go when the server's directory does.
    let logs = || {
        output_of(Command::new("find").arg(new.dir()).args([
            "-name",
            "pg_upgrade_*.log",
            "-exec",
            "tail",
            "-n20",
            "{}",
            "+",
        ]))
    };
    assert!(output.status.success(), "{}\n{}", String::from_utf8_lossy(&output.stdout), logs());
    new.start_again();
    new
}

#[test]
fn with_the_clock_set_back_repeats_no_id_and_keeps_fences_defaults_and_partitions() {
    let installation = Some(Installation::named_by("SHARDID_OLD_BINDIR"));
    let old = Setup { movable_clock: true, installation, ..Setup::default() }.start();
    old.set_clock("+1d");
    let mut db = old.owner();
    // The SQL edition has no id_shard_ops, and puts each shard in its place by another key.
    let by_list = TABLES
        .replace("HASH (id id_shard_ops)", "LIST ((id_shard(id) % 2))")
        .replace("WITH (MODULUS 2, REMAINDER ", "IN (");
    db.run(if Edition::is_native() { TABLES } else { &by_list });
    let fenced_id = db.int("SELECT next_id(7)");
    let token = db.text("CALL shardid.release(7, NULL)");
    let before = write_rows(&mut db);
    let definitions = "SELECT adrelid::regclass::text, pg_get_expr(adbin, adrelid) FROM pg_attrdef
        UNION ALL SELECT relname, pg_get_expr(relpartbound, oid) FROM pg_class WHERE relispartition
        UNION ALL SELECT 'formats', layout::text FROM formats ORDER BY 1, 2";
    let defined = db.rows(definitions);

    let new = upgrade(old);
    let mut db = new.owner();
    assert!(
        db.holds("SELECT id_time(min(id)) > now() + interval '23 hours' FROM photos"),
        "the clock is not behind"
    );
    assert_eq!(db.rows(definitions), defined);
    for (before, after) in before.into_iter().zip(write_rows(&mut db)) {
        assert_increasing(&[before, after].concat());
    }

    assert_eq!(db.int("SELECT count(*) FROM present"), 4000);
    let placed = "SELECT tableoid::regclass, id_shard(id) % 2, count(*) FROM by_shard GROUP BY 1, 2 ORDER BY 2";
    assert_eq!(db.rows(placed), ["even|0|100", "odd|1|100"]);
    let id = db.int("SELECT min(id) FROM odd");
    let plan = db.text(&format!("EXPLAIN SELECT FROM by_shard WHERE id = {id}"));
    if Edition::is_native() {
        assert!(plan.contains("odd") && !plan.contains("even"), "{plan}");
    }

    db.fails("SELECT next_id(7)", "55000");
    assert_eq!(db.text("SELECT state FROM shardid.status WHERE shard_id = 7"), "fenced");
    assert_eq!(db.text("CALL shardid.release(7, NULL)"), token);
    db.run(&format!("SELECT shardid.adopt('{token}')"));
    assert_increasing(&[fenced_id, db.int("SELECT next_id(7)")]);
}
