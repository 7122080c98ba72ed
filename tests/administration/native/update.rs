//! What the update repairs in a database of 0.1.0, beyond the stories of `standard.rs`.

use harness::{Server, Setup};

use crate::administration::{operate, refused, roles_in_initial_privileges, run};

#[test]
fn what_a_restore_brought_is_repaired_and_what_was_granted_by_hand_stays() {
    let server = Setup { without_extension: true, ..Setup::default() }.start();
    let (mut admin, mut db) = (server.superuser(), server.owner());
    admin.run(
        "CREATE ROLE app LOGIN; CREATE ROLE ops LOGIN;
         ALTER DEFAULT PRIVILEGES FOR ROLE owner, postgres GRANT UPDATE ON SEQUENCES TO app",
    );
    // As a dump of 0.1.0 has it.
    db.run(
        "CREATE SCHEMA shardid; CREATE EXTENSION pg_shardid VERSION '0.1.0';
         CREATE SEQUENCE shardid.all_shards_copy;
         CREATE SEQUENCE shardid.shard_9; GRANT SELECT ON shardid.shard_9 TO PUBLIC",
    );
    admin.run("GRANT UPDATE ON shardid.all_shards, shardid.fences, shardid.shard_9 TO ops");
    assert!(refused(&server, "app", "pg_dump").contains("all_shards_copy"));
    let (mut app, mut ops) = (server.connect("app", "app"), server.connect("ops", "app"));
    let writes =
        ["shard_9", "all_shards"].map(|name| format!("SELECT setval('shardid.{name}', 1)"));
    writes.iter().for_each(|write| app.run(write));
    operate(&mut db);

    db.run("ALTER EXTENSION pg_shardid UPDATE");
    assert_eq!(db.notices(), [""; 0]);
    assert_eq!(roles_in_initial_privileges(&mut db), [""; 0]);
    run(&server, "app", "pg_dump");
    for write in writes {
        app.fails(&write, "42501");
        ops.run(&write);
    }
    ops.run("UPDATE shardid.fences SET fenced = fenced");
    operate(&mut db);
    db.run("DROP EXTENSION pg_shardid; DROP SCHEMA shardid");
}

#[test]
fn a_view_that_the_owner_added_to_the_extension_gains_no_rights() {
    let server = Server::of_release("0.1.0");
    let mut db = server.owner();
    db.run(
        "CREATE VIEW shardid.secrets AS SELECT rolpassword FROM pg_authid; GRANT SELECT ON shardid.secrets TO PUBLIC;
         ALTER EXTENSION pg_shardid ADD VIEW shardid.secrets; ALTER EXTENSION pg_shardid UPDATE",
    );
    db.fails("SELECT * FROM shardid.secrets", "42501");
}
