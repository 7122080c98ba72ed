//! How much shared memory the counters take, and that they give it back.

use harness::Server;

/// Checks that shared memory stays as the first few runs of `cycle` left it.
fn memory_stays_flat(server: &Server, cycles: u32, mut cycle: impl FnMut()) {
    let memory = || {
        // PostgreSQL's own hash tables take anonymous memory as the buffer pool fills.
        let named =
            "SELECT sum(allocated_size) FROM pg_shmem_allocations WHERE name <> '<anonymous>'";
        (server.connect("postgres", "postgres").int(named), server.dynamic_shared_memory())
    };
    (0..3).for_each(|_| cycle());
    let before = memory();
    (0..cycles).for_each(|_| cycle());
    assert_eq!(memory(), before);
}

#[test]
fn databases_that_use_every_shard_take_under_a_megabyte_each() {
    let server = Server::start();
    let mut db = server.connect("owner", "postgres");
    let before = server.dynamic_shared_memory();
    // The area grows in steps, of which these are the steepest.
    for databases in 1..=4 {
        db.run(&format!("CREATE DATABASE d{databases} TEMPLATE app"));
        server
            .connect("owner", &format!("d{databases}"))
            .run("SELECT count(next_id(n)) FROM generate_series(0, 8191) n");
        let bytes = server.dynamic_shared_memory() - before;
        assert!(bytes < databases * 1_000_000, "{databases} databases take {bytes} bytes");
    }
}

#[test]
fn dropped_extensions_leave_no_shared_memory() {
    let server = Server::start();
    let mut db = server.owner();
    // A table of counters left behind each time would outgrow the first segment by the 50th.
    memory_stays_flat(&server, 100, || {
        db.run(
            "DROP EXTENSION pg_shardid; DROP SCHEMA shardid CASCADE; CREATE EXTENSION pg_shardid",
        );
        db.run("SELECT next_id(5), otid_generate()");
    });
}

#[test]
fn dropped_databases_leave_no_shared_memory() {
    let server = Server::start();
    let mut db = server.connect("owner", "postgres");
    // Two of these databases would not fit in the first segment.
    memory_stays_flat(&server, 10, || {
        db.run("CREATE DATABASE brief TEMPLATE app");
        server
            .connect("owner", "brief")
            .run("SELECT count(next_id(n)) FROM generate_series(0, 8191) n");
        db.run("DROP DATABASE brief");
    });
}
