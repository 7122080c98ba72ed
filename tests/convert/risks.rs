//! What may break on a 64-bit key is listed before and after, and stops a conversion until it is accepted.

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
    (r#"CREATE TABLE r ("UserIds" int[])"#, Some("stays integer[]")),
    ("CREATE TABLE r (reportable_type text, reportable_id int)", Some("reportable_id of public.r may hold keys of any table")),
    ("CREATE TABLE r (user_id int, day int) PARTITION BY LIST (day); CREATE TABLE p PARTITION OF r (user_id REFERENCES users) DEFAULT", None),
    ("CREATE TABLE r (user_id int REFERENCES users, editor_user_id bigint)", None),
    ("CREATE TABLE r (who bigint REFERENCES users); CREATE VIEW v AS SELECT who::int FROM r", Some("view public.v narrows")),
    ("CREATE TABLE r (who bigint REFERENCES users); CREATE INDEX i ON r ((who::int))", Some("index public.i narrows")),
    ("CREATE TABLE r (who int REFERENCES users, n int, CONSTRAINT c CHECK (who < n))", Some("constraint c of public.r tests a key together")),
    ("CREATE TABLE r (who int REFERENCES users, n int, CHECK (who <> n OR who IS NULL))", None),
    ("CREATE POLICY p ON users USING (id = current_setting('app.user')::int)", Some("policy p on table public.users may take a key from a cast to integer")),
    ("CREATE POLICY p ON users USING (id = current_setting('app.user')::bigint AND id <> -1)", None),
    ("CREATE FUNCTION me() RETURNS int LANGUAGE sql AS 'SELECT 1'; CREATE POLICY p ON users USING (id = me())", Some("may take a key from the result of public.me()")),
    ("CREATE TABLE r (who int DEFAULT current_setting('app.user')::int REFERENCES users)", Some("column who of table public.r may take a key from a cast")),
    ("CREATE FUNCTION made() RETURNS int LANGUAGE sql AS 'SELECT 1'; ALTER TABLE users ALTER id SET DEFAULT made() + nextval('users_id_seq')", None),
    ("CREATE FUNCTION f() RETURNS bigint LANGUAGE sql
      AS $$INSERT INTO users DEFAULT VALUES; SELECT currval(pg_get_serial_sequence('users', 'id'))$$", Some("public.f() calls currval")),
    ("CREATE FUNCTION f() RETURNS bigint LANGUAGE sql AS 'INSERT INTO users DEFAULT VALUES; SELECT LASTVAL()'", Some("public.f() calls lastval")),
    ("CREATE FUNCTION f() RETURNS bigint LANGUAGE sql AS $$SELECT nextval('public.users_id_seq'::regclass)$$", Some("calls nextval on the old sequence of public.users")),
    ("CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.id = 7; RETURN NEW; END';
      CREATE TRIGGER f BEFORE INSERT ON users FOR EACH ROW EXECUTE FUNCTION f()", Some("sets the key of public.users")),
    ("CREATE TABLE r (n bigint DEFAULT currval('users_id_seq'))", Some("calls currval on the old sequence")),
    ("CREATE TABLE r (n bigint DEFAULT nextval('users_id_seq'))", None),
    ("CREATE SEQUENCE s; CREATE FUNCTION f() RETURNS bigint LANGUAGE sql AS $$SELECT currval('s') FROM users$$", None),
    ("CREATE FUNCTION f() RETURNS SETOF int LANGUAGE plpgsql AS 'BEGIN RETURN QUERY SELECT DISTINCT u.id AS k FROM users u; END'", Some("in its result")),
    ("CREATE FUNCTION f() RETURNS SETOF int LANGUAGE plpgsql AS 'DECLARE r record; BEGIN FOR r IN TABLE users LOOP RETURN NEXT r.id; END LOOP; END'", Some("in its result")),
    ("CREATE FUNCTION f() RETURNS TABLE (a text, b int) LANGUAGE sql AS 'SELECT concat(name, 1), id FROM users'", Some("in its result")),
    ("CREATE FUNCTION f() RETURNS TABLE (a bigint, b int) LANGUAGE sql AS 'SELECT id, length(name) FROM users'", None),
    ("CREATE FUNCTION f() RETURNS int LANGUAGE sql AS 'SELECT 1 WHERE EXISTS (SELECT id FROM users)'", None),
    ("CREATE FUNCTION f() RETURNS void LANGUAGE plpgsql AS 'DECLARE t text; k int; BEGIN SELECT name, id INTO t, k FROM users; END'", Some("in k")),
    ("CREATE VIEW v AS SELECT to_char(id, 'FM000000') FROM users", Some("narrows a key in to_char")),
    ("CREATE VIEW v AS SELECT right('00000' || id, 6) FROM users", Some("view public.v narrows")),
    ("CREATE VIEW v AS SELECT id::varchar(12) FROM users", Some("view public.v narrows")),
    ("CREATE VIEW v AS SELECT lpad(id::text, 19, '0'), id::varchar(20), left(name, 3) FROM users", None),
    ("CREATE FUNCTION f() RETURNS text LANGUAGE sql AS 'SELECT substr(CAST(id AS text), 1, 8) FROM users'", Some("narrows a key in substr")),
    ("CREATE TABLE r (who bigint REFERENCES users, tag varchar(9) GENERATED ALWAYS AS ('u' || who::text) STORED)", Some("stores a key as character varying(9)")),
    ("CREATE TABLE r (userid int, valid int, user_count int)", Some("userid of public.r may hold keys of public.users")),
    ("CREATE TABLE r (created_by int)", Some("created_by of public.r may hold keys of public.users")),
    ("CREATE TABLE r (id_user smallint)", Some("id_user of public.r may hold keys of public.users")),
    ("ALTER TABLE users ADD parent_id int", Some("parent_id of public.users may hold keys")),
    ("CREATE SCHEMA audit; CREATE TABLE audit.users (LIKE users)", Some("id of audit.users seems to be a copy")),
    ("CREATE TABLE trail (LIKE users); CREATE PROCEDURE p() LANGUAGE sql AS 'INSERT INTO trail SELECT * FROM users'", Some("id of public.trail is given keys by function public.p()")),
    ("CREATE TABLE r (a int, b int); CREATE RULE x AS ON DELETE TO users DO ALSO INSERT INTO r (b, a) VALUES (OLD.id, 1)", Some("b of public.r is given keys by rule x")),
    ("CREATE TABLE r (a int, b int); CREATE TRIGGER f AFTER INSERT ON users FOR EACH ROW EXECUTE FUNCTION last()", Some("b of public.r is given keys")),
    ("ALTER SEQUENCE users_id_seq MINVALUE -9 RESTART -9; INSERT INTO users DEFAULT VALUES", Some("negative keys, down to -9")),
];

/// Words of the risks that do not stop a conversion.
const WARNINGS: [&str; 2] = ["tests a key together", "negative keys"];

#[test]
fn each_risk_is_listed_before_and_after_and_stops_a_conversion_until_it_is_accepted() {
    let server = Server::start();
    let mut db = server.owner();
    db.run(
        "CREATE TABLE users (id serial PRIMARY KEY, name text);
         CREATE FUNCTION last() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN UPDATE r SET a = a + 1, b = NEW.id; RETURN NEW; END'",
    );
    let listed = "FROM shardid.convert_risks('public') WHERE problem !~ 'passed over|other_id'";
    let list = format!("SELECT stops, problem {listed}");
    for (setup, words) in RISKS {
        db.run(&format!("BEGIN; {setup}"));
        let before = db.rows(&list);
        db.run("SELECT shardid.convert_plan('users', 5)");
        let planned = db.notices();
        let stops = words.is_some_and(|words| !WARNINGS.iter().any(|mild| words.contains(mild)));
        assert_eq!(before.iter().any(|risk| risk.starts_with("t|")), stops, "{setup}");
        if stops {
            db.run("SAVEPOINT refused");
            // The error begins each problem with a capital.
            let error = db.fails("SELECT shardid.convert('users', 5)", "55000");
            assert!(words.is_some_and(|words| error.contains(&words[1..])), "{setup}\n{error}");
            db.run("ROLLBACK TO refused");
        }
        convert(&mut db, &format!("'users', 5, accept => ARRAY(SELECT object {listed} AND stops)"));
        assert_eq!(db.notices().len(), usize::from(words.is_some() && !stops), "{setup}");
        for risks in [before, planned, db.rows(&list)] {
            assert_eq!(risks.len(), words.iter().len(), "{setup}\n{risks:#?}");
            assert!(words.is_none_or(|words| risks[0].contains(words)), "{setup}\n{risks:#?}");
        }
        db.run("ROLLBACK");
    }
}

#[test]
fn a_conversion_that_breaks_an_sql_function_unforeseen_is_undone() {
    let server = Server::start();
    let mut db = server.owner();
    db.run(
        "CREATE TABLE u (id serial PRIMARY KEY);
         CREATE FUNCTION ok(integer) RETURNS boolean LANGUAGE sql AS 'SELECT true';
         CREATE FUNCTION f() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM u WHERE ok((id + 1) / 2)';
         REVOKE TEMPORARY ON DATABASE app FROM PUBLIC, owner",
    );
    let error = db.fails("SELECT shardid.convert('u', 5)", "55000");
    assert!(error.contains("public.f() no longer runs: function ok(bigint) does not exist"));
    db.run("CALL shardid.convert_online_step('copy', 'u', 5)");
    let error = db.fails("CALL shardid.convert_online_step('swap', 'u', 5)", "55000");
    assert!(error.contains("public.f() no longer runs"));
    db.run("SELECT shardid.convert_online_cancel('u')");
    assert_eq!(db.int("INSERT INTO u DEFAULT VALUES RETURNING id"), 1);
    assert_eq!(db.int("SELECT f()"), 1);

    // One that was broken before is not the conversion's doing.
    db.run("DROP FUNCTION ok");
    assert!(!convert(&mut db, "'u', 5").is_empty());
}
