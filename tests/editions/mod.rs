//! What only the SQL edition has, and in `both` the two editions side by side.

mod both;
mod decoders;
mod install;
mod privileges;
mod raising;
mod settings;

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

/// All of `app`, less the random keys that pg_dump prints.
fn dump(server: &Server) -> String {
    let dump = output_of(server.tool("pg_dump").args(["-U", "postgres"]));
    dump.lines().filter(|line| !line.contains("restrict ")).collect::<Vec<_>>().join("\n")
}
