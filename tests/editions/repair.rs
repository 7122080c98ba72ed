//! Installing again after a migration tool has dropped schema `shardid`, or what is in it.

use harness::{History, Setup, assert_shows};

use super::{dump_of_schemas, file, sql_server};

const DROP_RELATIONS: &str = "DO $$ DECLARE statement text; BEGIN
    FOR statement IN SELECT format('DROP %s IF EXISTS %s CASCADE',
                                   CASE relkind WHEN 'r' THEN 'TABLE' WHEN 'v' THEN 'VIEW' ELSE 'SEQUENCE' END, oid::regclass)
                     FROM pg_class WHERE relnamespace = 'shardid'::regnamespace AND relkind IN ('r', 'v', 'S')
    LOOP EXECUTE statement; END LOOP; END $$";

#[test]
fn the_file_puts_back_what_was_dropped_and_starts_above_the_stored_ids() {
    for damage in ["DROP SCHEMA shardid CASCADE", DROP_RELATIONS] {
        let server = sql_server(Setup { movable_clock: true, ..Setup::default() });
        let (mut db, mut history) = (server.owner(), History::default());
        server.set_clock("2030-01-01 00:00:00");
        db.run(
            "CREATE TABLE t (id bigint DEFAULT next_id(5), tweet bigint DEFAULT next_id(6, 'twitter'),
                             message otid DEFAULT otid_generate());
             CREATE TABLE likes (id bigint, user_id int);
             CREATE TRIGGER ids BEFORE INSERT ON likes FOR EACH ROW EXECUTE FUNCTION next_id_trigger(id, user_id, 64);
             INSERT INTO t VALUES (7, -1, otid_floor('2039-01-01'))",
        );
        history.take(&mut db, &["next_id(20)"]);
        server.set_clock("2030-01-01 00:30:00");
        db.run("INSERT INTO t DEFAULT VALUES; INSERT INTO likes (user_id) VALUES (9)");
        let before = dump_of_schemas(&server);
        server.set_clock("2030-01-01 00:00:00");

        db.run(damage);
        db.run(&file());
        assert_shows(&db.notices().concat(), &["is repaired"]);
        assert_eq!(dump_of_schemas(&server), before);
        assert!(db.holds(
            "SELECT next_id(5) > t.id AND next_id(6, 'twitter') > tweet AND next_id(9) > likes.id
                    AND otid_generate() BETWEEN message + 1 AND otid_floor('2030-01-02')
             FROM t, likes WHERE t.id > 7"
        ));
        history.take(&mut db, &["next_id(20)"]);
        assert!(db.holds("SELECT id_time(next_id(20)) BETWEEN now() + '2 s' AND now() + '3 s'"));
        db.run("CALL shardid.release(5, NULL)");
        db.fails("SELECT next_id(5)", "55000");
    }
}
