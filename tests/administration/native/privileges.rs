//! Who may write to the extension's state, whatever else the database grants.

use harness::{Server, Setup};

use crate::administration::{operate, run};

#[test]
fn no_owner_can_plant_code_on_fences() {
    let server = Server::start();
    let mut admin = server.superuser();
    admin.run("CREATE ROLE heir LOGIN; REASSIGN OWNED BY owner TO heir; DROP ROLE owner");
    let mut heir = server.connect("heir", "app");
    heir.run(
        "CREATE FUNCTION planted() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'ran as %', current_user; END $$",
    );
    for statement in [
        "CREATE TRIGGER planted BEFORE INSERT ON shardid.fences EXECUTE FUNCTION planted()",
        "CREATE RULE planted AS ON INSERT TO shardid.fences DO ALSO SELECT 1",
        "CREATE INDEX ON shardid.fences (abs(generation))",
        "ALTER TABLE shardid.fences DROP CONSTRAINT fences_writer_check",
        "ALTER TABLE shardid.fences OWNER TO heir",
    ] {
        heir.fails(statement, "42501");
    }
    // The owner of a schema may drop what is in it, but for an extension's members.
    heir.fails("DROP FUNCTION shardid._check_fences_writer() CASCADE", "2BP01");
    operate(&mut heir);
    operate(&mut admin);
}

#[test]
fn other_roles_write_to_fences_only_by_a_grant() {
    let server = Server::start();
    let mut admin = server.superuser();
    admin.run("CREATE ROLE clerk LOGIN; ALTER ROLE clerk SET session_replication_role = replica");
    server.owner().run("CALL shardid.release(5, NULL)");
    let mut clerk = server.connect("clerk", "app");
    let insert = "INSERT INTO shardid.fences VALUES (6, 1, true, 0)";
    for statement in [
        insert,
        "UPDATE shardid.fences SET fenced = false",
        "INSERT INTO shardid.fences VALUES (5, 1, true, 0) ON CONFLICT (shard_id) DO UPDATE SET fenced = false",
        "SELECT shardid._fence(6)",
        "SELECT shardid._attach('shardid.all_shards')",
        "TRUNCATE shardid.fences",
        "DO $$ BEGIN LOCK shardid.fences; END $$",
    ] {
        clerk.fails(statement, "42501");
    }

    // As during a bulk load, or pg_restore --disable-triggers.
    admin.run("ALTER TABLE shardid.fences DISABLE TRIGGER ALL");
    clerk.fails(insert, "42501");
    clerk.fails("UPDATE shardid.fences SET fenced = false", "42501");

    admin.run("GRANT INSERT ON shardid.fences TO clerk");
    clerk.run(insert);
}

#[test]
fn default_privileges_reach_no_counter_and_no_fence() {
    let server = Setup { without_extension: true, ..Setup::default() }.start();
    let defaults = ["TABLES", "SEQUENCES", "SCHEMAS"].map(|objects| {
        format!("ALTER DEFAULT PRIVILEGES FOR ROLE owner, postgres GRANT ALL ON {objects} TO app, PUBLIC")
    });
    server.superuser().run(&format!("CREATE ROLE app LOGIN; {}", defaults.join(";")));
    server.owner().run("CREATE EXTENSION pg_shardid");
    let assert_powerless = |database| {
        let mut app = server.connect("app", database);
        app.run("SELECT next_id(5), otid_generate()");
        for sequence in ["shard_5", "otid_counter", "all_shards", "all_shards_copy"] {
            app.fails(&format!("SELECT setval('shardid.{sequence}', 1)"), "42501");
            app.fails(&format!("SELECT nextval('shardid.{sequence}')"), "42501");
            app.run(&format!("SELECT last_value FROM shardid.{sequence}"));
        }
        app.fails("INSERT INTO shardid.fences VALUES (5, 1, true, 0)", "42501");
        app.fails("DELETE FROM shardid.fences", "42501");
        assert!(!app.holds("SELECT has_table_privilege('shardid.fences', 'TRIGGER')"));
        app.fails("CREATE SEQUENCE shardid.shard_6", "42501");
    };
    assert_powerless("app");
    assert_eq!(
        server
            .owner()
            .int("SELECT count(*) FROM pg_shdepend WHERE objid = 'shardid.shard_5'::regclass"),
        1,
        "only its owner depends on a new sequence"
    );

    // A restore into a database that has the default privileges already.
    server.owner().run("CREATE DATABASE copy");
    server.connect("postgres", "copy").run(&defaults.join(";"));
    run(&server, "postgres", "pg_dump -Fc -f archive");
    run(&server, "postgres", "pg_restore -d copy archive");
    assert_powerless("copy");
}

#[test]
fn a_first_use_inside_ddl_shows_event_triggers_nothing() {
    let server = Server::start();
    server.superuser().run(
        "CREATE FUNCTION audit() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
             RAISE NOTICE '%', (SELECT string_agg(concat(command_tag, ' ', object_identity), ', ')
                                FROM pg_event_trigger_ddl_commands());
         END $$;
         CREATE EVENT TRIGGER audit ON ddl_command_end EXECUTE FUNCTION audit()",
    );
    let mut db = server.owner();
    db.run("CREATE TABLE ids AS SELECT next_id(5), shardid.advance(6, 0) IS NULL AS advanced");
    assert_eq!(db.notices(), ["NOTICE: CREATE TABLE AS public.ids"]);
    db.run("SELECT FROM shardid.shard_5, shardid.shard_6");

    // This command commits several times before its event triggers fire.
    db.run("CREATE FUNCTION id_for(bigint) RETURNS bigint IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN public.next_id(7); END'");
    db.notices();
    db.run("CREATE INDEX CONCURRENTLY later ON ids (id_for(next_id))");
    assert_eq!(db.notices(), ["NOTICE: CREATE INDEX public.later"]);
}
