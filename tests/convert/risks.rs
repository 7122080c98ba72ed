//! What may break on a 64-bit key is listed before and after, and a conversion warns of it.

use harness::Server;

use super::convert;

/// What to create beside `users (id serial)`, and words of the only risk, if there is one.
#[rustfmt::skip]
const RISKS: &[(&str, Option<&str>)] = &[
    ("CREATE FUNCTION ok(int) RETURNS bool LANGUAGE sql AS 'SELECT true';
      CREATE FUNCTION f() RETURNS bigint LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT count(*) FROM users u WHERE OK(u.id)); END'", Some("passes u.id to public.ok(integer)")),
    ("CREATE FUNCTION ok(int) RETURNS bool LANGUAGE sql AS 'SELECT true'; CREATE FUNCTION ok(bigint) RETURNS bool LANGUAGE sql AS 'SELECT true';
      CREATE FUNCTION f() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM users WHERE ok(id)'", None),
    ("CREATE FUNCTION f(int) RETURNS text LANGUAGE sql AS 'SELECT name FROM users WHERE id = $1'", Some("integer for a key in $1")),
    ("CREATE FUNCTION f(p_user_id int) RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM users'", Some("in p_user_id")),
    ("CREATE FUNCTION f() RETURNS SETOF int LANGUAGE sql AS 'SELECT id FROM users'", Some("in its result")),
    ("CREATE FUNCTION f() RETURNS void LANGUAGE plpgsql AS 'DECLARE made int; BEGIN INSERT INTO users DEFAULT VALUES RETURNING id INTO made; END'", Some("in made")),
    ("CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'DECLARE k integer; BEGIN k := NEW.id; RETURN NEW; END';
      CREATE TRIGGER f AFTER INSERT ON users FOR EACH ROW EXECUTE FUNCTION f()", Some("in k")),
    ("CREATE FUNCTION f(most int) RETURNS SETOF bigint LANGUAGE sql AS 'SELECT id FROM users LIMIT most'", None),
    ("CREATE FUNCTION f() RETURNS text LANGUAGE sql AS 'SELECT CAST(id AS int)::text FROM users'", Some("narrows a key in CAST(id AS int)")),
    ("CREATE TABLE r (manager_user_id int, size int, other_id int)", Some("manager_user_id of public.r may hold keys of public.users")),
    (r#"CREATE TABLE r ("UserIds" int[])"#, Some("TYPE bigint[]")),
    ("CREATE TABLE r (reportable_type text, reportable_id int)", Some("reportable_id of public.r may hold keys of any table")),
    ("CREATE TABLE r (user_id int, day int) PARTITION BY LIST (day); CREATE TABLE p PARTITION OF r (user_id REFERENCES users) DEFAULT", None),
    ("CREATE TABLE r (user_id int REFERENCES users, editor_user_id bigint)", None),
    ("CREATE TABLE r (who bigint REFERENCES users); CREATE VIEW v AS SELECT who::int FROM r", Some("view public.v narrows")),
    ("CREATE TABLE r (who bigint REFERENCES users); CREATE INDEX i ON r ((who::int))", Some("index public.i narrows")),
    ("CREATE TABLE r (who int REFERENCES users, n int, CONSTRAINT c CHECK (who < n))", Some("constraint c of public.r tests a key together")),
    ("CREATE POLICY p ON users USING (id = current_setting('app.user')::int)", Some("policy p on table public.users may take a key from a cast to integer")),
    ("CREATE POLICY p ON users USING (id = current_setting('app.user')::bigint AND id <> -1)", None),
    ("CREATE FUNCTION me() RETURNS int LANGUAGE sql AS 'SELECT 1'; CREATE POLICY p ON users USING (id = me())", Some("may take a key from the result of public.me()")),
    ("CREATE TABLE r (who int DEFAULT current_setting('app.user')::int REFERENCES users)", Some("column who of table public.r may take a key from a cast")),
    ("CREATE FUNCTION made() RETURNS int LANGUAGE sql AS 'SELECT 1'; ALTER TABLE users ALTER id SET DEFAULT made() + nextval('users_id_seq')", None),
    ("CREATE FUNCTION f() RETURNS bigint LANGUAGE sql
      AS $$INSERT INTO users DEFAULT VALUES; SELECT currval(pg_get_serial_sequence('users', 'id'))$$", Some("public.f() calls currval")),
    ("CREATE FUNCTION f() RETURNS bigint LANGUAGE sql AS 'INSERT INTO users DEFAULT VALUES; SELECT LASTVAL()'", Some("public.f() calls lastval")),
    ("ALTER SEQUENCE users_id_seq MINVALUE -9 RESTART -9; INSERT INTO users DEFAULT VALUES", Some("negative keys, down to -9")),
];

#[test]
fn each_risk_is_listed_before_and_after_and_is_a_warning() {
    let server = Server::start();
    let mut db = server.owner();
    db.run("CREATE TABLE users (id serial PRIMARY KEY, name text)");
    let list = "SELECT problem, cure FROM shardid.convert_risks('public') WHERE problem !~ 'passed over|other_id'";
    for (setup, words) in RISKS {
        db.run(&format!("BEGIN; {setup}"));
        let before = db.rows(list);
        convert(&mut db, "'users', 5");
        for risks in [before, db.notices(), db.rows(list)] {
            assert_eq!(risks.len(), words.iter().len(), "{setup}\n{risks:#?}");
            assert!(words.is_none_or(|words| risks[0].contains(words)), "{setup}\n{risks:#?}");
        }
        db.run("ROLLBACK");
    }
}

#[test]
fn the_body_of_an_sql_function_is_checked_once_the_key_is_wide() {
    let server = Server::start();
    let mut db = server.owner();
    db.run(
        "CREATE TABLE u (id serial PRIMARY KEY);
         CREATE FUNCTION ok(integer) RETURNS boolean LANGUAGE sql AS 'SELECT true';
         CREATE FUNCTION f() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM u WHERE ok((id + 1) / 2)'",
    );
    convert(&mut db, "'u', 5");
    let broken = "function public.f() no longer runs: function ok(bigint) does not exist";
    assert!(db.notices().concat().contains(broken));
    assert_eq!(db.text("SELECT problem FROM shardid.convert_risks('public')"), broken);
}
