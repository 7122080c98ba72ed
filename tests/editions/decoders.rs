//! The decoders as the planner sees them, and under a `search_path` that hides PostgreSQL's own names.

use harness::{Setup, assert_shows};

use super::{empty_server, file, sql_server};

#[test]
fn decoders_serve_indexes_and_generated_columns_and_id_floor_prunes() {
    let server = sql_server(Setup::default());
    let mut db = server.owner();
    let layout = "'41/13/10@2020-01-01'";
    db.run(&format!(
        "SELECT shardid.allow_layout({layout});
         CREATE TABLE t (id bigint PRIMARY KEY, shard int GENERATED ALWAYS AS (id_shard(id, {layout})) STORED) PARTITION BY RANGE (id);
         CREATE TABLE past PARTITION OF t FOR VALUES FROM (0) TO (id_floor('2021-01-01Z', {layout}));
         CREATE TABLE present PARTITION OF t FOR VALUES FROM (id_floor('2021-01-01Z', {layout})) TO (MAXVALUE);
         CREATE INDEX by_time ON present (id_time(id, {layout}));
         INSERT INTO t VALUES (next_id(5, {layout}));
         SET enable_seqscan = off; SET enable_bitmapscan = off"
    ));
    assert_eq!(db.int("SELECT shard FROM t"), 5);
    let plan = db.text(&format!(
        "EXPLAIN SELECT * FROM t WHERE id >= id_floor(now() - interval '1 hour', {layout})"
    ));
    assert_shows(&plan, &["Subplans Removed: 1", "present_pkey", "Index Cond"]);
    let plan =
        db.text(&format!("EXPLAIN SELECT * FROM present WHERE id_time(id, {layout}) > now()"));
    assert_shows(&plan, &["by_time", "Index Cond"]);

    // A constant layout is read once, by the planner.
    for call in [
        "id_time(id",
        "id_shard(id",
        "id_sequence(id",
        "id_decode(id",
        "id_json(id",
        "next_id(5",
        "id_make(now(), 1, id",
    ] {
        let plan = db.text(&format!("EXPLAIN VERBOSE SELECT {call}, {layout}) FROM present"));
        assert!(!plan.contains("id_layout") && !plan.contains("_read_layout"), "{plan}");
    }
}

#[test]
fn nothing_follows_the_callers_search_path() {
    let server = sql_server(Setup::default());
    let mut db = server.owner();
    let pure = "SELECT public.id_decode(id), public.id_time(id), public.id_time(id, 'mastodon'), public.id_json(id, '41/13/10@2020-01-01 1:00Z'),
            public.id_floor(at), public.id_make(at, 1, 2), public.otid_time(id), public.otid_random(id), public.otid_floor(at),
            public.otid_make(at, 1), public.otid_cmp(id, 1), public.otid_thread_id(id), public.id_from_base32(public.id_to_base32(id)),
            public.id_from_shortcode(public.id_to_shortcode(id)), public.id_decrypt(public.id_encrypt(id, key), key)
        FROM (VALUES (11637205501278089, '2020-02-02Z'::pg_catalog.timestamptz, '0123456789abcdef'::pg_catalog.bytea)) AS given (id, at, key)";
    let expected = db.text(pure);

    // For each operator, type and function of pg_catalog that the edition's text names, one that cannot be used.
    db.run("CALL shardid.release(9, NULL)");
    db.run(
        "CREATE SCHEMA shadow;
         DO $$ DECLARE
             words text[] := ARRAY(SELECT DISTINCT regexp_split_to_table(prosrc, '\\W+') FROM pg_proc WHERE oid >= 16384);
             statement text;
         BEGIN
             FOR statement IN
                 SELECT format('CREATE FUNCTION shadow.%I(%s) RETURNS void LANGUAGE plpgsql AS ''BEGIN RAISE ''''shadowed''''; END''',
                               proname, oidvectortypes(proargtypes))
                 FROM pg_proc WHERE oid < 16384 AND proname::text = ANY (words) AND oidvectortypes(proargtypes) !~ 'internal|cstring|\"any\"'
                 UNION ALL
                 SELECT format('CREATE FUNCTION shadow.op%s(%s, %s) RETURNS void LANGUAGE plpgsql AS ''BEGIN RAISE ''''shadowed''''; END'';
                                CREATE OPERATOR shadow.%s (LEFTARG = %2$s, RIGHTARG = %3$s, FUNCTION = shadow.op%1$s)',
                               oid, oprleft::regtype, oprright::regtype, oprname)
                 FROM pg_operator WHERE oid < 16384 AND oprleft::regtype = ANY ('{int4,int8,float8,numeric,text,timestamp,timestamptz,interval}'::regtype[]) AND oprright <> 0
                 UNION ALL
                 SELECT format('CREATE TYPE shadow.%I AS ENUM ()', name) FROM unnest('{text,timestamptz,regclass,pg_lsn,bytea,jsonb}'::text[]) AS name
             LOOP
                 EXECUTE statement;
             END LOOP;
         END $$",
    );
    let mut db = server.owner();
    db.run("SET search_path = shadow, pg_catalog");
    assert_eq!(db.text(pure), expected);
    db.run("SET shardid.shard_id = 3; SELECT public.next_id(), public.next_id(5, 'js53'), public.otid_generate() FROM pg_catalog.generate_series(1, 300)");
    db.run("SELECT public.otid_generate('2020-01-01Z'), shardid.advance(5, 1), shardid.rewind(5); TABLE shardid.status");
    let token = db.text("CALL shardid.release(5, NULL)");
    db.run(&format!("SELECT shardid.adopt('{token}'), public.next_id(5)"));
}

#[test]
fn the_cipher_names_pgcrypto_when_it_is_missing() {
    let server = empty_server();
    let mut db = server.owner();
    db.run(&file());
    let call = "SELECT id_decrypt(id_encrypt(7, '0123456789abcdef'), '0123456789abcdef')";
    assert_shows(&db.fails(call, "42883"), &["CREATE EXTENSION pgcrypto"]);
    db.run("CREATE EXTENSION pgcrypto");
    assert_eq!(db.int(call), 7);
}
