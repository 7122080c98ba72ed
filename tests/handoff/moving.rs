//! The whole hand-off, there and back.

use std::process::{Child, Stdio};

use harness::{Server, Setup, assert_increasing, wait_until};

use super::{adopt, assert_fenced, next_id, release, slow_server};

/// `pgbench` inserting IDs of shard 5 whenever the server allows it, and of a shard that stays.
struct Writers(Child);

impl Writers {
    fn start(server: &Server, staying_shard: i64) -> Self {
        server.owner().run(&format!(
            "ALTER ROLE owner SET client_min_messages = error;
             CREATE TABLE issued (id bigint);
             CREATE FUNCTION write() RETURNS void LANGUAGE plpgsql AS $$
             BEGIN
                 INSERT INTO issued VALUES (next_id({staying_shard}));
                 BEGIN
                     INSERT INTO issued SELECT next_id(5) FROM generate_series(1, 10);
                 EXCEPTION WHEN object_not_in_prerequisite_state THEN
                 END;
             END $$"
        ));
        // The pause leaves uncommitted IDs for the release to wait for.
        std::fs::write(
            server.dir().join("write.sql"),
            "BEGIN;\nSELECT write();\n\\sleep 20 ms\nCOMMIT;\n",
        )
        .unwrap();
        let mut pgbench = server.tool("pgbench");
        Self(
            pgbench
                .args(["-n", "-c", "4", "-T", "3600", "-f", "write.sql"])
                .stdout(Stdio::null())
                .spawn()
                .unwrap(),
        )
    }
}

impl Drop for Writers {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

fn issued(server: &Server, shard: i64) -> Vec<i64> {
    server.owner().ints(&format!("SELECT id FROM issued WHERE id_shard(id) = {shard} ORDER BY id"))
}

fn wait_for_more(server: &Server, shard: i64, rows: usize) {
    let before = issued(server, shard).len();
    wait_until("the writers have written", || issued(server, shard).len() >= before + rows);
}

#[test]
fn a_shard_moves_to_a_slower_clock_and_back_under_load() {
    let first = Server::with_movable_clock();
    let second =
        Setup { movable_clock: true, settings: &["shardid.shards = '2'"], ..Setup::default() }
            .start();
    second.set_clock("-10");
    let mut writers = [Writers::start(&first, 1), Writers::start(&second, 2)];
    wait_for_more(&first, 5, 1000);

    let token = release(&first, 5);
    let before = issued(&first, 5);
    assert_eq!(issued(&second, 5), [0; 0]);
    assert_eq!(adopt(&second, &token), 5);
    second.reconfigure(&["shardid.shards = '2,5'"]);
    wait_for_more(&second, 5, 1000);
    wait_for_more(&first, 1, 20);
    assert!(issued(&first, 5) == before, "the old owner committed IDs after its release");

    first.set_clock("-3600");
    let token = release(&second, 5);
    let away = issued(&second, 5);
    adopt(&first, &token);
    wait_for_more(&first, 5, 1000);
    wait_for_more(&second, 2, 20);
    assert!(issued(&second, 5) == away, "the old owner committed IDs after its release");
    assert_fenced(&second, 5);
    assert!(
        writers.iter_mut().all(|writers| writers.0.try_wait().unwrap().is_none()),
        "pgbench gave up"
    );

    let back = issued(&first, 5).split_off(before.len());
    assert_increasing(&[before, away, back].concat());
}

#[test]
fn a_token_covers_every_way_that_a_shard_has_issued() {
    let (old, new) = (Server::with_movable_clock(), slow_server());
    let mut db = old.owner();
    old.set_clock("+3600");
    let without_a_sequence = db.int("BEGIN; SELECT next_id(1); ROLLBACK");
    old.set_clock("+7200");
    let ahead_of_the_clock = next_id(&mut db, 2);
    let of_another_layout = db.int("SELECT next_id(3, 'twitter')");
    old.set_clock("+0");

    for shard in 1..=4 {
        assert_eq!(adopt(&new, &release(&old, shard)), shard);
        assert_fenced(&old, shard);
    }
    db.fails("SELECT next_id(3, 'twitter')", "55000");
    let mut db = new.owner();
    assert!(next_id(&mut db, 1) > without_a_sequence);
    assert!(next_id(&mut db, 2) > ahead_of_the_clock);
    assert!(db.int("SELECT next_id(3, 'twitter')") > of_another_layout);
    assert_eq!(db.int("SELECT id_shard(next_id(4))"), 4);
}
