//! What only the SQL edition has, and in `both` the two editions side by side.

mod both;
mod decoders;
mod install;
mod managed;
mod privileges;
mod raising;
mod repair;
mod settings;
mod status;
mod updating;

use harness::{Edition, Server, Setup, output_of, sql_file};

fn sql_server(setup: Setup) -> Server {
    Setup { edition: Some(Edition::Sql), ..setup }.start()
}

fn empty_server() -> Server {
    Setup { without_extension: true, ..Setup::default() }.start()
}

fn file() -> String {
    std::fs::read_to_string(sql_file("")).unwrap()
}

/// A dump of `app`, less the random keys that pg_dump prints.
fn dump_with(server: &Server, options: &[&str]) -> String {
    let dump = output_of(server.tool("pg_dump").args(["-U", "postgres"]).args(options));
    dump.lines().filter(|line| !line.contains("restrict ")).collect::<Vec<_>>().join("\n")
}

fn dump(server: &Server) -> String {
    dump_with(server, &[])
}

fn dump_of_schemas(server: &Server) -> String {
    dump_with(server, &["--schema-only"])
}
