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
