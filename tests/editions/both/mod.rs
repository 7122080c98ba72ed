//! The native edition in database `app`, and the SQL edition beside it.

mod differential;
mod moving;
mod pg_tle;

use harness::{Connection, Edition, Server, assert_shows, project_path};

use super::{dump, file};

fn create_database(server: &Server, name: &str) -> Connection {
    server.owner().run(&format!("CREATE DATABASE {name}"));
    server.connect("owner", name)
}

fn side_by_side(server: &Server) -> [Connection; 2] {
    let mut sql = create_database(server, "plain");
    Edition::Sql.install(&mut sql);
    [server.owner(), sql]
}

#[test]
fn the_public_names_are_the_same_but_for_those_that_the_manual_lists() {
    let public = "
        SELECT proname, pronamespace::regnamespace, prokind, regexp_replace(pg_get_function_arguments(oid), '::(text|id_layout)', '', 'g'),
               pg_get_function_result(oid), provolatile, proparallel, obj_description(oid)
        FROM pg_proc WHERE pronamespace::regnamespace IN ('public', 'shardid') AND proname !~ '^_';
        SELECT relname, array_agg((attname, atttypid::regtype) ORDER BY attnum) FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
        WHERE relnamespace::regnamespace IN ('public', 'shardid') AND relkind IN ('v', 'c') AND relname !~ '^_' GROUP BY 1";
    let server = Server::start();
    let [native, sql] = side_by_side(&server).map(|mut db| db.rows(public));
    let page = std::fs::read_to_string(project_path("docs/operations/editions.md")).unwrap();
    assert!(native.len() > 30);
    for row in native.iter().chain(&sql).filter(|row| native.contains(row) != sql.contains(row)) {
        let name = row.split('|').next().unwrap();
        let in_both = [&native, &sql]
            .iter()
            .all(|rows| rows.iter().any(|row| row.starts_with(&format!("{name}|"))));
        assert!(!in_both && page.contains(name), "the editions differ in {row}");
    }
}

#[test]
fn neither_edition_installs_beside_the_other() {
    let server = Server::start();
    let [mut native, mut sql] = side_by_side(&server);
    let before = dump(&server);
    assert_shows(&native.fails(&file(), "42710"), &["as an extension"]);
    assert_eq!(dump(&server), before);
    assert!(sql.client.batch_execute("CREATE EXTENSION pg_shardid").is_err());
    sql.run("SELECT next_id(5)");
}
