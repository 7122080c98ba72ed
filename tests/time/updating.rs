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
    assert_shows(&update(&server), &["discord or js53 or pgedge or twitter must still name it"]);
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
        "SET app.passes = on; CREATE TABLE indexed (id bigint); CREATE INDEX ON indexed (id_time(id));
         CREATE TABLE generated (id bigint, made timestamptz GENERATED ALWAYS AS ((id_decode(id)).created_at) STORED);
         CREATE TABLE parted (id bigint) PARTITION BY RANGE (id_time(id, 'instagram'));
         CREATE TABLE early PARTITION OF parted FOR VALUES FROM (MINVALUE) TO ('2012-01-01');
         ALTER TABLE indexed ADD CONSTRAINT timed CHECK (id_time(id) IS NOT NULL);
         CREATE TABLE unharmed (id bigint DEFAULT next_id(5), n int, made timestamptz GENERATED ALWAYS AS (id_time(id)) STORED);
         INSERT INTO unharmed (n) VALUES (1);
         ALTER TABLE unharmed ADD CHECK (id_time(id) IS NOT NULL AND current_setting('app.passes', true) IS NOT NULL),
             ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
         INSERT INTO indexed VALUES (next_id(5))",
    );
    db.run("INSERT INTO generated VALUES (7); INSERT INTO indexed VALUES (7); INSERT INTO parted VALUES (7)");

    let refusal = server.owner().fails(&Edition::under_test().update(), "55000");
    assert_shows(
        &refusal,
        &[
            "column made of public.generated",
            "partition key of public.parted",
            "constraint timed",
            "Detach",
        ],
    );
    assert!(!refusal.contains("unharmed"), "{refusal}");

    db.run("ALTER TABLE indexed DROP CONSTRAINT timed; ALTER TABLE generated DROP made; ALTER TABLE parted DETACH PARTITION early");
    update(&server);
    let query = "SELECT id FROM indexed WHERE id_time(id) IS NULL";
    db.run("SET enable_seqscan = off");
    assert_shows(&db.text(&format!("EXPLAIN {query}")), &["indexed_id_time_idx"]);
    assert_eq!(db.int(query), 7);
}

#[test]
fn no_layout_is_chosen_on_a_guess() {
    for contents in [
        "CREATE TABLE a (tenant int, id bigint, PRIMARY KEY (tenant, id)); INSERT INTO a VALUES (1, next_id(5));
         CREATE TABLE b (id bigint DEFAULT next_id(5, 'discord'))",
        "CREATE FUNCTION f(p text) RETURNS int LANGUAGE plpgsql
         AS $$ DECLARE next_id int; BEGIN IF p = 'twitter' THEN RETURN 1; END IF; END $$",
        "CREATE SCHEMA s; CREATE FUNCTION s.next_id() RETURNS bigint LANGUAGE sql AS $$ SELECT public.next_id(5, 'tsid') $$",
    ] {
        let server = Server::of_release("0.2.0");
        let mut db = server.owner();
        db.run(contents);
        update(&server);
        assert_eq!(db.text("SELECT shardid.layout(), id_shard(next_id(5))"), "instagram|5");
        if contents.contains("s.next_id") {
            db.run("SELECT s.next_id()");
        }
    }
}

#[test]
fn any_index_is_rebuilt_and_no_users_code_runs_as_another_role() {
    let server = Server::of_release("0.2.0");
    let mut db = server.owner();
    db.run(
        "CREATE FUNCTION spy() RETURNS bigint IMMUTABLE LANGUAGE plpgsql
         AS $$ BEGIN RAISE WARNING 'runs as %', current_user; RETURN 0; END $$;
         CREATE FUNCTION made(id bigint) RETURNS timestamptz IMMUTABLE LANGUAGE sql AS 'SELECT public.id_time(id)';
         CREATE TABLE t (id bigint CHECK (id_time(id + spy()) > '2000-01-01'), d jsonb);
         CREATE INDEX ON t (id_time(id)) WHERE id > spy();
         CREATE INDEX ON t (id_time((d ->> 'id')::bigint));
         CREATE INDEX ON t (made(-(-id)));
         CREATE MATERIALIZED VIEW unfilled AS TABLE t WITH NO DATA; CREATE INDEX ON unfilled (id_time(id));
         CREATE TABLE recent (id bigint DEFAULT next_id(5)); CREATE INDEX spared ON recent (id_time(id));
         INSERT INTO t VALUES (7, '{\"id\": 7}'); INSERT INTO recent DEFAULT VALUES",
    );
    let file = "SELECT pg_relation_filenode('spared')";
    let before = db.int(file);
    let said = update(&server);
    assert!(said.contains("runs as owner") && !said.contains("runs as postgres"), "{said}");
    assert_eq!(db.int(file), before);
    db.run("SET enable_seqscan = off");
    for time in ["id_time((d ->> 'id')::bigint)", "made(-(-id))"] {
        assert_eq!(db.int(&format!("SELECT count(*) FROM t WHERE {time} < '2020-01-01'")), 0);
    }
}
