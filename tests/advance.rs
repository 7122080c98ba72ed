//! `shardid.advance` moves one counter, for good, and no other.

use crate::harness::Server;

#[test]
fn a_shard_sent_far_ahead_leaves_the_others_in_the_present() {
    let mut server = Server::start();
    // One transaction, so the ID is taken while the shard's sequence is uncommitted.
    let ahead = server.owner().ints(
        "DO $$ BEGIN PERFORM shardid.advance(7, id_make(now() + interval '5 years', 7, 0), force => true); END $$;
         SELECT next_id(7) FROM generate_series(1, 3000)",
    );
    server.crash();
    server.start_again();
    let mut db = server.owner();
    assert!(db.int("SELECT next_id(7)") > *ahead.last().unwrap());
    assert!(db.holds("SELECT id_time(next_id(8)) < now() + interval '1 hour'"));
    assert!(db.holds("SELECT otid_time(otid_generate()) < now() + interval '1 hour'"));
}

#[test]
fn later_ids_are_above_an_id_of_any_shard_and_an_old_id_lowers_nothing() {
    let server = Server::start();
    let mut db = server.owner();
    for (shard, of_shard) in [(10, 9), (20, 20), (30, 31)] {
        let past = db.int(&format!("SELECT id_make(now() + interval '30 min', {of_shard}, 1023)"));
        db.run(&format!("SELECT shardid.advance({shard}, {past})"));
        let next = db.int(&format!("SELECT next_id({shard})"));
        assert!(next > past);
        db.run(&format!("SELECT shardid.advance({shard}, 1)"));
        assert!(db.int(&format!("SELECT next_id({shard})")) > next);
    }
    let past = db.int("SELECT otid_make(now() + interval '30 min', 4194303)");
    db.run(&format!("SELECT shardid.advance_otid({past})"));
    assert!(db.int("SELECT otid_generate()") > past);
}
