//! Shared memory, as the size of the files that back it.

use crate::Bench;
use crate::harness::Server;
use crate::report::at_most;

const DATABASES: usize = 12;

fn megabytes(server: &Server) -> f64 {
    let files = std::fs::read_dir(server.data_dir().join("pg_dynshmem")).unwrap();
    files.map(|file| file.unwrap().metadata().unwrap().len()).sum::<u64>() as f64 / 1e6
}

pub fn per_database(_: &mut Bench) {
    // A new server, so that nothing is allocated yet.
    let server = Server::start();
    let before = megabytes(&server);
    println!("\n## Shared memory\n");
    for database in 1..=DATABASES {
        server.owner().run(&format!("CREATE DATABASE d{database}"));
        let mut db = server.connect("owner", &format!("d{database}"));
        db.run("CREATE EXTENSION pg_shardid");
        db.run("SELECT count(next_id(n)) FROM generate_series(0, 8191) n");
        if database == 1 {
            println!(
                "- With one database using 8,192 shards: {:.2} MB",
                megabytes(&server) - before
            );
        }
    }
    at_most(
        &format!("MB a database, with {DATABASES} such"),
        (megabytes(&server) - before) / DATABASES as f64,
        1.0,
    );
}
