//! Hash partitions by `id_shard_ops` in a dump.

use harness::{Setup, output_of};

#[test]
fn partitioned_tables_dump_and_restore() {
    let server = Setup { without_extension: true, ..Setup::default() }.start();
    let mut db = server.owner();
    db.run(
        "CREATE SCHEMA ids; CREATE EXTENSION pg_shardid SCHEMA ids; SET search_path = public, ids",
    );
    db.run(
        "CREATE TABLE m3 (id bigint PRIMARY KEY) PARTITION BY HASH (id id_shard_ops);
         CREATE TABLE m3_0 PARTITION OF m3 FOR VALUES WITH (MODULUS 3, REMAINDER 0);
         CREATE TABLE m3_1 PARTITION OF m3 FOR VALUES WITH (MODULUS 3, REMAINDER 1);
         CREATE TABLE m3_2 PARTITION OF m3 FOR VALUES WITH (MODULUS 3, REMAINDER 2);
         INSERT INTO m3 SELECT id_make(at, shard, sequence) FROM generate_series(0, 8191) shard,
             (VALUES (timestamptz '2011-08-24 21:07:01.721Z', 0), ('2046-06-01Z', 1023)) ends (at, sequence)",
    );
    output_of(server.tool("pg_dump").args(["-Fc", "-f", "dump"]));
    db.run("CREATE DATABASE copy");
    output_of(server.tool("pg_restore").args(["-d", "copy", "-j2", "--exit-on-error", "dump"]));

    let mut copy = server.connect("owner", "copy");
    copy.run("SET search_path = public, ids");
    let in_place =
        "SELECT count(*) FROM m3 WHERE tableoid::regclass::text = 'm3_' || id_shard(id) % 3";
    assert_eq!(copy.int(in_place), 2 * 8192);
    assert_eq!(
        copy.text("INSERT INTO m3 VALUES (next_id(5)) RETURNING tableoid::regclass"),
        "m3_2"
    );
    let plan = copy.text("EXPLAIN SELECT * FROM m3 WHERE id = 4096");
    assert!(plan.contains(" on m3_1") && !plan.contains("Append"), "{plan}");
}
