//! `shardid.convert_schema`.

use harness::{Server, assert_shows};

use super::dump;

const SHOP: &str = "
    CREATE SCHEMA audit;
    CREATE TABLE customers (id serial PRIMARY KEY, last_order int);
    CREATE TABLE items (id smallint GENERATED ALWAYS AS IDENTITY PRIMARY KEY);
    CREATE TABLE orders (id serial PRIMARY KEY, customer int REFERENCES customers, item smallint REFERENCES items);
    ALTER TABLE customers ADD FOREIGN KEY (last_order) REFERENCES orders;
    CREATE TABLE payments (day int DEFAULT 1, id serial, paid int REFERENCES orders, PRIMARY KEY (day, id)) PARTITION BY LIST (day);
    CREATE TABLE payments_1 PARTITION OF payments DEFAULT;
    CREATE TABLE events (id bigserial PRIMARY KEY);
    CREATE TABLE likes (customer int REFERENCES customers, item int REFERENCES items, PRIMARY KEY (customer, item));
    CREATE TABLE profiles (customer int PRIMARY KEY REFERENCES customers);
    CREATE TABLE codes (code int PRIMARY KEY);
    CREATE TABLE letters (id text PRIMARY KEY DEFAULT 'L' || nextval('events_id_seq'));
    CREATE TABLE log (id serial);
    CREATE TABLE audit.seen (id serial PRIMARY KEY, customer int REFERENCES customers, seen int REFERENCES orders)";

#[test]
fn every_generated_key_converts_with_one_rewrite_and_the_rest_say_why_not() {
    let server = Server::start();
    let mut db = server.owner();
    db.run(SHOP);
    server.superuser().run(
        "CREATE TABLE audit.rewrites (tbl regclass); GRANT ALL ON audit.rewrites TO owner;
         CREATE FUNCTION audit.note() RETURNS event_trigger LANGUAGE plpgsql
             AS 'BEGIN INSERT INTO audit.rewrites VALUES (pg_event_trigger_table_rewrite_oid()); END';
         CREATE EVENT TRIGGER note ON table_rewrite EXECUTE FUNCTION audit.note()",
    );
    let before = dump(&server);
    let plan =
        db.rows("SELECT statement FROM shardid.convert_schema_plan('public', 5) ORDER BY step");
    let reasons = [
        "codes is passed over, because no default",
        "letters is passed over, because its key is of type text",
        "likes is passed over, because its key refers to public.customers",
        "log is passed over, because it has no primary key",
        "profiles is passed over, because its key refers to",
    ];
    assert_shows(&db.notices().concat(), &reasons);
    assert_shows(&db.text("SELECT problem FROM shardid.convert_risks('public')"), &reasons);
    db.fails("SELECT shardid.convert_schema(NULL, 5)", "22004");
    assert_eq!(db.text("SELECT shardid.convert_schema('information_schema', 5)"), "");

    // One table that cannot convert stops them all.
    db.run("BEGIN; ALTER TABLE likes ADD twice int GENERATED ALWAYS AS (item * 2) STORED");
    assert_shows(
        &db.text("SELECT problem FROM shardid.convert_risks('public')"),
        &["refused, because column item of public.likes"],
    );
    db.fails("SELECT shardid.convert_schema('public', 5)", "0A000");
    db.run("ROLLBACK");
    assert_eq!(dump(&server), before);

    assert_eq!(db.rows("SELECT shardid.convert_schema('public', 5)"), plan);
    assert_eq!(
        db.rows("SELECT tbl::text FROM audit.rewrites ORDER BY 1"),
        ["audit.seen", "customers", "items", "likes", "orders", "payments_1", "profiles"]
    );
    for table in ["customers", "items", "orders", "payments", "events"] {
        assert_eq!(
            db.int(&format!("INSERT INTO {table} DEFAULT VALUES RETURNING id_shard(id)")),
            5
        );
    }
    assert_eq!(db.int("INSERT INTO audit.seen (customer, seen) SELECT c.id, o.id FROM customers c, orders o RETURNING id"), 1);
    assert_eq!(db.text("SELECT shardid.convert_schema('public', 5)"), "");
}

#[test]
fn too_many_locks_are_refused_at_the_start_and_the_named_setting_is_enough() {
    let settings =
        ["max_locks_per_transaction = 10", "max_connections = 10", "max_wal_senders = 0"];
    let mut server = Server::start();
    server.configure(&settings);
    server.restart();
    let mut db = server.owner();
    for n in 1..=30 {
        let above = (n / 2).max(1);
        db.run(&format!(
            "CREATE TABLE t{n} (id serial PRIMARY KEY, above int REFERENCES t{above}, name text UNIQUE);
             CREATE INDEX ON t{n} (above); CREATE VIEW v{n} AS TABLE t{n}"
        ));
    }
    assert!(db.int("SELECT count(*) FROM shardid.convert_schema_plan('public', 5)") > 30);
    assert_shows(&db.notices().concat(), &["max_locks_per_transaction"]);
    let error = db.fails("SELECT shardid.convert_schema('public', 5)", "53200");
    let number_after = |words: &str| -> i64 {
        error.split_once(words).unwrap().1.split(' ').next().unwrap().parse().unwrap()
    };

    server.configure(&[&format!(
        "max_locks_per_transaction = {}",
        number_after("max_locks_per_transaction to ")
    )]);
    server.restart();
    let mut db = server.owner();
    db.run("BEGIN; SELECT shardid.convert_schema('public', 5)");
    let held = db.int("SELECT count(DISTINCT (locktype, relation, classid, objid)) FROM pg_locks WHERE pid = pg_backend_pid()");
    let counted = number_after("takes up to ");
    assert!(held <= counted && counted < held * 3 / 2, "{held} locks held, and {counted} counted");
}
