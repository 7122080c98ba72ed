//! What does not convert says why, and is left as it was.

use harness::Server;

use super::{convert, dump};

/// What to create, the arguments, the SQLSTATE, and words of the error.
#[rustfmt::skip]
const CASES: &[(&str, &str, &str, &str)] = &[
    ("", "NULL, 5", "22004", "must not be null"),
    ("", "1, 5", "42P01", "OID 1"),
    ("", "'t', 8192", "22023", "0 to 8191"),
    ("", "'t', 5, layout => '41/13/10@2999-01-01'", "22023", "epoch"),
    ("", "'t', 5, layout => '31/13/10@2001-01-01'", "22023", "ended at 2001-01-25"),
    ("CREATE TABLE u AS SELECT id_floor(now() - interval '20 days', 'twitter') id", "'u', 5, 'id'", "22023", "under layout => 'twitter'"),
    ("CREATE TABLE u AS SELECT id_floor(now() - interval '20 days', 'tsid') id", "'u', 5, 'id'", "22023", "under layout => 'tsid'"),
    ("CREATE TABLE u (a int REFERENCES t, b int REFERENCES t, PRIMARY KEY (a, b))", "'u', 5", "0A000", "Each is a foreign key. Convert the tables"),
    ("CREATE TABLE u (a int REFERENCES t, b serial, PRIMARY KEY (a, b))", "'u', 5", "0A000", "column_name: 'b'."),
    ("CREATE FUNCTION f(text, int) RETURNS int LANGUAGE sql AS 'SELECT $2'; CREATE VIEW v AS SELECT f('', t_id) FROM r", "'t', 5", "55000", "View public.v would no longer be valid: function public.f(text, bigint)"),
    ("CREATE VIEW v AS TABLE t; CREATE TABLE u (copy v)", "'t', 5", "0A000", "Table public.u depends on a column that must widen, and cannot be made again"),
    ("CREATE VIEW v AS TABLE t; CREATE VIEW w AS TABLE v; CREATE OR REPLACE VIEW v AS TABLE t UNION TABLE w", "'t', 5", "0A000", "View public.w depends"),
    ("CREATE TABLE a (id int); CREATE TABLE u () INHERITS (t, a)", "'t', 5", "0A000", "inherited from several"),
    ("", "'viewed', 5", "0A000", "View public.their_view depends on a column that must widen, and belongs to postgres"),
    ("", "'t', 5, 'ctid'", "42703", "\"ctid\""),
    ("", "'t', 5, 'twitter'", "42703", "layout => "),
    ("CREATE FUNCTION f(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT $1'; CREATE INDEX ON t (f(id))", "'t', 5", "55000", "f(bigint)"),
    ("", "'theirs', 5", "42501", "Convert it as postgres"),
    ("CREATE VIEW v AS TABLE t", "'v', 5", "42809", "view public.v, which is not a table\nConvert the table"),
    ("CREATE TABLE u (id uuid PRIMARY KEY)", "'u', 5", "42804", "id_backfill"),
    ("CREATE TABLE u (id otid PRIMARY KEY)", "'u', 5", "42804", "of type public.otid"),
    ("CREATE TABLE u (a int, b int, PRIMARY KEY (a, b))", "'u', 5", "0A000", "composite primary key\nIts columns are a, b.\nName"),
    ("CREATE TABLE u (a int)", "'u', 5", "55000", "no primary key"),
    ("CREATE TABLE u (a bigint GENERATED ALWAYS AS (1) STORED)", "'u', 5, 'a'", "0A000", "DROP EXPRESSION"),
    ("ALTER TABLE t ADD twice int GENERATED ALWAYS AS (id * 2) STORED", "'t', 5", "0A000", "column twice of table public.t"),
    ("CREATE TABLE u (copies t[])", "'t', 5", "0A000", "row type, in public.u"),
    ("CREATE DOMAIN d AS int; CREATE TABLE u (id d REFERENCES t)", "'t', 5", "0A000", "of the domain public.d"),
    ("CREATE TYPE shape AS (id int); CREATE TABLE u OF shape", "'u', 5, 'id'", "0A000", "ALTER TYPE"),
    ("CREATE TABLE u (id int PRIMARY KEY) PARTITION BY HASH (id)", "'u', 5", "0A000", "is in the partition key"),
    ("CREATE TABLE u (id int REFERENCES t) PARTITION BY LIST ((id % 2))", "'t', 5", "0A000", "public.u is in the partition key"),
    ("", "'referred', 5", "0A000", "public.theirs belongs to postgres"),
    ("CREATE TABLE u (id bigint) PARTITION BY RANGE (id); CREATE TABLE p PARTITION OF u DEFAULT", "'p', 5", "42809", "Convert public.u"),
    ("CREATE TABLE u (id bigint) PARTITION BY RANGE (id); CREATE TABLE p PARTITION OF u FOR VALUES FROM (0) TO (99)", "'u', 5, 'id'", "23514", "no partition"),
    ("ALTER TABLE t ADD CONSTRAINT low CHECK (id < 1000)", "'t', 5", "23514", "constraint low"),
    ("CREATE DOMAIN d AS bigint CHECK (VALUE < 1000); CREATE TABLE u (id d PRIMARY KEY)", "'u', 5", "23514", "d_check"),
    ("ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY", "'t', 5", "42501", "NO FORCE"),
    ("REVOKE ALL ON t FROM owner; GRANT SELECT, INSERT ON t TO owner", "'t', 5", "42501", "GRANT UPDATE ON public.t TO owner"),
    ("REVOKE ALL ON r FROM owner", "'t', 5", "0A000", "GRANT UPDATE ON public.r TO owner"),
    ("REVOKE REFERENCES ON t FROM owner", "'t', 5", "0A000", "GRANT REFERENCES ON public.t TO owner"),
    ("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "'t', 5", "25000", "READ COMMITTED"),
    ("SET TRANSACTION ISOLATION LEVEL SERIALIZABLE", "'t', 5", "25000", "READ COMMITTED"),
    ("CREATE TABLE u AS SELECT id_floor(now(), 'discord') id; SELECT shardid.allow_layout('tsid')", "'u', 5, 'id', 'tsid'", "22023", "under layout => 'discord'"),
    ("CREATE TABLE u AS SELECT id_floor(now()) id", "'u', 5, 'id', 'twitter'", "22023", "under layout => 'instagram'"),
    ("CREATE TABLE u AS SELECT id_floor(now(), 'twitter') id", "'u', 5, 'id', 'js53'", "22023", "under layout => 'twitter'"),
    ("CREATE TABLE u AS SELECT 9223372036854775807 id", "'u', 5, 'id'", "22023", "No preset"),
];

#[test]
fn each_refusal_names_its_cause_and_a_late_failure_undoes_everything() {
    let server = Server::start();
    let mut db = server.owner();
    db.run("CREATE TABLE t (id serial PRIMARY KEY); CREATE TABLE r (t_id int REFERENCES t); INSERT INTO t DEFAULT VALUES");
    db.run("CREATE TABLE referred (id serial PRIMARY KEY); CREATE TABLE viewed (id serial PRIMARY KEY)");
    server.superuser().run("CREATE VIEW their_view AS TABLE viewed");
    server.superuser().run("CREATE TABLE theirs (id int PRIMARY KEY REFERENCES referred)");
    for (setup, arguments, sqlstate, words) in CASES {
        db.run(&format!("BEGIN; {setup}"));
        let error = db.fails(&format!("SELECT shardid.convert({arguments})"), sqlstate);
        assert!(error.contains(words), "{setup}\n{arguments}\n{error}");
        db.run("ROLLBACK");
    }

    let before = dump(&server);
    let mut reader = server.owner();
    reader.run("BEGIN; TABLE r");
    db.fails("SET lock_timeout = '50ms'; SELECT shardid.convert('t', 5)", "55P03");
    reader.run("COMMIT");
    server.reconfigure(&["shardid.shards = '7'"]);
    let mut db = server.owner();
    assert!(db.fails("SELECT shardid.convert('t', 5)", "55000").contains("shardid.shards"));
    assert_eq!(dump(&server), before);
    assert!(!convert(&mut db, "'t', 7").is_empty());
}
