//! Everyday work on roles, privileges and dumps. See docs/operations/administration.md.

mod earlier_manual;
mod margins;
mod native;
mod pgcopydb;
mod standard;

use harness::{Connection, Edition, Server, output_of};

/// Runs one of PostgreSQL's programs as `user`. No argument has a space in it.
#[track_caller]
fn run(server: &Server, user: &str, command: &str) -> String {
    let mut words = command.split_whitespace();
    output_of(server.tool(words.next().unwrap()).env("PGUSER", user).args(words))
}

/// Expects the program to fail, and returns its complaint.
#[track_caller]
fn refused(server: &Server, user: &str, command: &str) -> String {
    let mut words = command.split_whitespace();
    let output =
        server.tool(words.next().unwrap()).env("PGUSER", user).args(words).output().unwrap();
    assert!(!output.status.success(), "{command} succeeded");
    String::from_utf8_lossy(&output.stderr).into()
}

/// Moves a shard out and in again, and raises the floor as the failover recipe of 0.1.0 does.
#[track_caller]
fn operate(db: &mut Connection) {
    let token = db.text("CALL shardid.release(6, NULL)");
    assert_eq!(db.int(&format!("SELECT shardid.adopt('{token}')")), 6);
    db.run("SELECT setval('shardid.all_shards', last_value + 1) FROM shardid.all_shards");
    if !Edition::is_native() {
        db.run("SELECT shardid.setup()");
    }
}

/// Each role but the bootstrap superuser that `pg_init_privs` names, with the object.
fn roles_in_initial_privileges(db: &mut Connection) -> Vec<String> {
    db.rows(
        "SELECT DISTINCT pg_describe_object(classoid, objoid, objsubid), initprivs
         FROM pg_init_privs, aclexplode(initprivs)
         WHERE privtype = 'e' AND (grantor <> 10 OR grantee NOT IN (0, 10))",
    )
}
