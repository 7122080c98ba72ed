//! `id_shard_ops`: hash partitions that follow the shard inside the ID.

use harness::{Connection, Server, Setup, output_of};

/// Two IDs of every shard, at both ends of the other fields.
const EVERY_SHARD: &str = "SELECT id_make(at, shard, sequence) AS id FROM generate_series(0, 8191) shard,
    (VALUES (timestamptz '2011-08-24 21:07:01.721Z', 0), ('2046-06-01Z', 1023)) ends (at, sequence)";

/// Makes the table `m<modulus>`, with a partition `m<modulus>_<remainder>` for each remainder given.
fn partitioned(db: &mut Connection, modulus: i64, remainders: impl IntoIterator<Item = i64>) {
    db.run(&format!(
        "CREATE TABLE m{modulus} (id bigint PRIMARY KEY) PARTITION BY HASH (id id_shard_ops)"
    ));
    let mut filled = Vec::new();
    for remainder in remainders {
        db.run(&format!("CREATE TABLE m{modulus}_{remainder} PARTITION OF m{modulus} FOR VALUES WITH (MODULUS {modulus}, REMAINDER {remainder})"));
        filled.push(remainder);
    }
    db.run(&format!("INSERT INTO m{modulus} SELECT id FROM ({EVERY_SHARD}) ids WHERE id_shard(id) % {modulus} = ANY (ARRAY{filled:?})"));
}

fn rows_in_place(db: &mut Connection, modulus: i64) -> i64 {
    db.int(&format!("SELECT count(*) FROM m{modulus} WHERE tableoid::regclass::text = 'm{modulus}_' || id_shard(id) % {modulus}"))
}

fn partitions_read(db: &mut Connection, query: &str) -> Vec<String> {
    let plan = db.rows(&format!("EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF) {query}"));
    let scans = plan
        .iter()
        .filter(|line| !line.contains("never executed") && !line.contains("Bitmap Index Scan"));
    scans.filter_map(|line| Some(line.split(" on ").nth(1)?.split(' ').next()?.into())).collect()
}

#[test]
fn a_shard_goes_to_its_remainder() {
    let server = Server::start();
    let mut db = server.owner();
    for modulus in [2, 3, 16] {
        partitioned(&mut db, modulus, 0..modulus);
        assert_eq!(rows_in_place(&mut db, modulus), 2 * 8192);
    }

    // Making 8,192 partitions takes minutes, so most are checked by the function that is their constraint.
    partitioned(&mut db, 8192, [0, 1, 1341, 4096, 8191]);
    assert_eq!(rows_in_place(&mut db, 8192), 2 * 5);
    let accepted = format!(
        "SELECT count(*) FROM ({EVERY_SHARD}) ids WHERE satisfies_hash_partition('m8192'::regclass, 8192, id_shard(id), id)"
    );
    assert_eq!(db.int(&accepted), 2 * 8192);
    db.fails("INSERT INTO m8192 VALUES (next_id(2))", "23514");
    assert_eq!(
        partitions_read(&mut db, "SELECT * FROM m8192 WHERE id = 11637205501278089"),
        ["m8192_1341"]
    );
}

#[test]
fn a_lookup_by_id_reads_one_partition() {
    let server = Server::start();
    let mut db = server.owner();
    partitioned(&mut db, 16, 0..16);
    let id = db.int("INSERT INTO m16 VALUES (next_id(1341)) RETURNING id");
    let small = 13 << 10;
    db.run("SET plan_cache_mode = force_generic_plan");
    db.run("PREPARE by_bigint (bigint) AS SELECT * FROM m16 WHERE id = $1; PREPARE by_integer (integer) AS SELECT * FROM m16 WHERE id = $1");

    for (query, found) in [
        (format!("SELECT * FROM m16 WHERE id = {id}"), id),
        (format!("SELECT * FROM m16 WHERE id = '{id}'"), id),
        (format!("SELECT * FROM m16 WHERE id = (SELECT {id})"), id),
        (format!("SELECT * FROM m16 WHERE id IN ({id}, {id} + 1)"), id),
        (format!("EXECUTE by_bigint ({id})"), id),
        (format!("SELECT * FROM m16 WHERE id = {small}"), small),
        (format!("SELECT * FROM m16 WHERE {small} = id"), small),
        (format!("SELECT * FROM m16 WHERE id = {small}::smallint"), small),
        (format!("EXECUTE by_integer ({small})"), small),
    ] {
        assert_eq!(partitions_read(&mut db, &query), ["m16_13"], "{query}");
        assert_eq!(db.ints(&query), [found], "{query}");
    }
    assert_eq!(partitions_read(&mut db, &format!("SELECT * FROM m16 WHERE id >= {id}")).len(), 16);

    // No ID is negative, but a key can be, and every width of it must lead to the same partition.
    db.run("INSERT INTO m16 VALUES (-5000)");
    for width in ["smallint", "integer", "bigint"] {
        assert_eq!(db.ints(&format!("SELECT * FROM m16 WHERE id = (-5000)::{width}")), [-5000]);
    }
}

#[test]
fn the_class_is_valid_and_leaves_other_hashing_alone() {
    let server = Server::start();
    let mut db = server.owner();
    assert!(
        db.holds("SELECT bool_and(amvalidate(oid)) FROM pg_opclass WHERE opcname = 'id_shard_ops'")
    );
    assert_eq!(db.notices(), [""; 0]);

    db.run(&format!("CREATE TABLE ids AS {EVERY_SHARD}; CREATE INDEX by_hash ON ids USING hash (id id_shard_ops)"));
    db.run("SET enable_seqscan = off");
    assert!(db.text("EXPLAIN SELECT * FROM ids WHERE id = 1024").contains("by_hash"));
    assert_eq!(db.ints("SELECT * FROM ids WHERE id = 1024"), [1024]);

    // The class shares its operators with bigint's own, so a hash join may take its functions from either.
    db.run("RESET enable_seqscan; SET enable_mergejoin = off; SET enable_nestloop = off");
    assert_eq!(
        db.int("SELECT count(*) FROM ids JOIN generate_series(0, 10 * 1024) n ON id = n"),
        11
    );
}

#[test]
fn partitioned_tables_dump_and_restore() {
    let server = Setup { without_extension: true, ..Setup::default() }.start();
    let mut db = server.owner();
    db.run(
        "CREATE SCHEMA ids; CREATE EXTENSION pg_shardid SCHEMA ids; SET search_path = public, ids",
    );
    partitioned(&mut db, 3, 0..3);
    output_of(server.tool("pg_dump").args(["-Fc", "-f", "dump"]));
    db.run("CREATE DATABASE copy");
    output_of(server.tool("pg_restore").args(["-d", "copy", "-j2", "--exit-on-error", "dump"]));

    let mut copy = server.connect("owner", "copy");
    copy.run("SET search_path = public, ids");
    assert_eq!(rows_in_place(&mut copy, 3), 2 * 8192);
    assert_eq!(
        copy.text("INSERT INTO m3 VALUES (next_id(5)) RETURNING tableoid::regclass"),
        "m3_2"
    );
    assert_eq!(partitions_read(&mut copy, "SELECT * FROM m3 WHERE id = 4096"), ["m3_1"]);
}
