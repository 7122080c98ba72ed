//! What the update from 0.2.0 does about layouts and old keys.

use harness::{Edition, Server, assert_shows};

fn update(server: &Server) -> String {
    let mut db = server.owner();
    db.run(&Edition::under_test().update());
    db.notices().concat()
}

#[test]
fn a_databases_only_layout_becomes_its_own() {
    let server = Server::of_release("0.2.0");
    let mut db = server.owner();
    db.run("CREATE TABLE orders (id bigint DEFAULT next_id(5, 'discord'), message otid DEFAULT otid_generate())");
    db.run("INSERT INTO orders DEFAULT VALUES");
    assert_shows(&update(&server), &["WARNING", "now discord"]);
    db.run("INSERT INTO orders DEFAULT VALUES; DELETE FROM orders WHERE id_time(id) < now() - interval '1 day'");
    assert_eq!(db.int("SELECT count(*) FROM orders"), 2);
    if Edition::is_native() {
        db.run("DROP EXTENSION pg_shardid CASCADE; SELECT shardid_layouts()");
    }
}

#[test]
fn every_table_goes_on_taking_rows_and_no_call_changes_its_meaning() {
    let server = Server::of_release("0.2.0");
    let mut db = server.owner();
    db.run(
        "CREATE FUNCTION app_layout() RETURNS id_layout IMMUTABLE LANGUAGE sql AS $$ SELECT 'tsid@2025-01-01'::public.id_layout $$;
         CREATE DOMAIN key AS bigint DEFAULT next_id(5, 'js53');
         CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql
         AS $$ BEGIN /* it's here */ NEW.filled := next_id(5, 'pgedge'); RETURN NEW; END $$;
         CREATE TABLE t (plain bigint DEFAULT next_id(5), named bigint DEFAULT next_id(5, app_layout()), of_domain key,
                         wrapped text DEFAULT id_to_base32(next_id(5, 'twitter')), filled bigint, triggered bigint,
                         user_id int DEFAULT 1);
         CREATE TRIGGER fill BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION fill();
         CREATE TRIGGER id BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION next_id_trigger(triggered, user_id, 4, discord)",
    );
    assert_eq!(update(&server), "");
    assert_eq!(
        db.text("INSERT INTO t DEFAULT VALUES RETURNING id_shard(plain), shardid.layout()"),
        "5|instagram"
    );
    db.fails("SELECT next_id(0, 'mastodon')", "55000");
}

#[test]
fn stored_times_of_old_keys_are_repaired_or_stop_it() {
    let server = Server::of_release("0.2.0");
    let mut db = server.owner();
    db.run(
        "CREATE TABLE indexed (id bigint); CREATE INDEX ON indexed (id_time(id));
         CREATE TABLE generated (id bigint, made timestamptz GENERATED ALWAYS AS ((id_decode(id)).created_at) STORED);
         CREATE TABLE parted (id bigint) PARTITION BY RANGE (id_time(id, 'instagram'));
         CREATE TABLE early PARTITION OF parted FOR VALUES FROM (MINVALUE) TO ('2012-01-01');
         CREATE TABLE unharmed (id bigint DEFAULT next_id(5), n int, made timestamptz GENERATED ALWAYS AS (id_time(id)) STORED);
         INSERT INTO unharmed (n) VALUES (1);
         INSERT INTO indexed VALUES (next_id(5))",
    );
    db.run("INSERT INTO generated VALUES (7); INSERT INTO indexed VALUES (7); INSERT INTO parted VALUES (7)");

    let refusal = db.fails(&Edition::under_test().update(), "55000");
    assert_shows(
        &refusal,
        &["column made of public.generated", "partition key of public.parted", "Detach"],
    );
    assert!(!refusal.contains("unharmed"), "{refusal}");

    db.run("ALTER TABLE generated DROP made; ALTER TABLE parted DETACH PARTITION early");
    update(&server);
    let query = "SELECT id FROM indexed WHERE id_time(id) IS NULL";
    db.run("SET enable_seqscan = off");
    assert_shows(&db.text(&format!("EXPLAIN {query}")), &["indexed_id_time_idx"]);
    assert_eq!(db.int(query), 7);
}
