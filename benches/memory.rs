//! Shared memory, as the size of the files that back it.

use harness::Server;

use crate::Bench;
use crate::report::{at_most, table};

const DATABASES: usize = 12;

pub fn per_database(_: &mut Bench) {
    // A new server, so that nothing is allocated yet.
    let server = Server::start();
    let before = server.dynamic_shared_memory();
    let mut most = 0.0_f64;
    table("Shared memory", &["Databases using 8,192 shards", "MB", "MB a database"]);
    for databases in 1..=DATABASES {
        server.owner().run(&format!("CREATE DATABASE d{databases}"));
        let mut db = server.connect("owner", &format!("d{databases}"));
        db.run("CREATE EXTENSION pg_shardid");
        db.run("SELECT count(next_id(n)) FROM generate_series(0, 8191) n");
        let megabytes = (server.dynamic_shared_memory() - before) as f64 / 1e6;
        let each = megabytes / databases as f64;
        println!("| {databases} | {megabytes:.2} | {each:.2} |");
        most = most.max(each);
    }
    println!();
    at_most("MB a database, at the most", most, 1.0);
}
