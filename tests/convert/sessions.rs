//! What the functions around a key meet, in sessions that were open before its conversion.

use harness::{Connection, Server, assert_shows};

use super::online::run_plan;

const FUNCTIONS: &str = "
    CREATE TABLE users (id serial PRIMARY KEY); CREATE VIEW people AS TABLE users; CREATE TABLE audit (who bigint);
    CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS 'BEGIN INSERT INTO audit VALUES (NEW.id); RETURN NEW; END';
    CREATE TRIGGER note AFTER INSERT ON users FOR EACH ROW EXECUTE FUNCTION note();
    CREATE PROCEDURE by_type() LANGUAGE plpgsql AS 'DECLARE v users.id%TYPE := (SELECT max(id) FROM users); BEGIN END';
    CREATE PROCEDURE by_view() LANGUAGE plpgsql AS 'DECLARE r record; BEGIN FOR r IN TABLE people LOOP PERFORM r.id + 1; END LOOP; END'";
const WORK: &str = "INSERT INTO users DEFAULT VALUES; CALL by_type(); CALL by_view()";

#[test]
fn an_open_session_compiles_its_functions_again() {
    let locked: fn(&mut Connection) = |db| db.run("SELECT shardid.convert('users', 5)");
    for convert in [locked, run_plan] {
        let server = Server::start();
        let (mut app, mut db) = (server.owner(), server.owner());
        app.run(FUNCTIONS);
        server
            .superuser()
            .run("CREATE PROCEDURE theirs() LANGUAGE plpgsql AS 'BEGIN PERFORM FROM users; END'");
        app.run(WORK);
        convert(&mut db);
        assert_shows(&db.notices().concat(), &["public.theirs() belongs to another role"]);
        app.run(WORK);
        assert_eq!(app.int("SELECT id_shard(max(who)) FROM audit"), 5);
        assert!(app.holds("SELECT prosecdef FROM pg_proc WHERE proname = 'note'"));
    }
}

#[test]
fn another_roles_trigger_that_reads_the_key_stops_it() {
    let server = Server::start();
    server.owner().run(FUNCTIONS);
    server.superuser().run("ALTER FUNCTION note OWNER TO postgres");
    let error = server.owner().fails("SELECT shardid.convert('users', 5)", "55000");
    assert_shows(&error, &["public.note() belongs to another role", "Renew the connections"]);
}
