//! A call that is inside an earlier release's generator when the update commits finds the helpers that it needs.

use std::thread;

use harness::{Edition, History, Setup, releases, wait_until};

use super::file;

#[test]
fn a_call_that_is_under_way_finishes_with_the_new_helpers() {
    // Each stops a call at another step: as it enters, draws, locks its counter, and raises the floor.
    let stalls = [
        "ALTER SEQUENCE shardid.issuers OWNED BY NONE",
        "ALTER SEQUENCE shardid.ticks_5 OWNED BY NONE; ALTER SEQUENCE shardid.ticks_6 OWNED BY NONE;
         ALTER SEQUENCE shardid.ticks_otid OWNED BY NONE",
        "SELECT shardid._lock(5), shardid._lock(6), shardid._lock(64)",
        "SELECT shardid._lock(65)",
    ];
    let calls = ["next_id(5)", "next_id(6, 'twitter')", "otid_generate()"];
    for (release, stall) in releases(Edition::Sql).iter().flat_map(|r| stalls.map(|s| (r, s))) {
        let setup = Setup { edition: Some(Edition::Sql), movable_clock: true, ..Setup::default() };
        let server = setup.start_release(release);
        let (mut db, mut history) = (server.owner(), History::default());
        db.run("CREATE TABLE t (id bigint DEFAULT next_id(5), tweet bigint DEFAULT next_id(6, 'twitter'))");
        history.take(&mut db, &calls);
        server.set_clock("+60");

        db.run(&format!("BEGIN; {stall}"));
        let writers = calls.map(|call| {
            let mut writer = server.owner();
            thread::spawn(move || writer.int(&format!("SELECT {call}")))
        });
        wait_until("they stall", || db.int("SELECT count(*) FROM pg_locks WHERE NOT granted") == 3);
        db.run(&format!("{} COMMIT", file()));
        for (call, writer) in calls.iter().zip(writers) {
            history.record(call, writer.join().unwrap());
        }
        history.take(&mut db, &calls);
    }
}
