//! A shard's sequence that was tampered with.

use crate::faults::crash::{Fault, Story};

#[test]
fn setval_is_noticed() {
    let mut story = Story::with_sequences();
    let mut db = story.server.owner();
    let set_all = |unix_ms: i64| {
        format!(
            "SELECT setval('shardid.' || s, {unix_ms}) FROM unnest('{{shard_5,shard_6,shard_7,otid_counter}}'::text[]) s"
        )
    };
    story.history.take_all(&mut db);

    // Lowered, a sequence is written again before a new connection takes an ID.
    db.run(&set_all(1));
    story.history.take_all(&mut story.server.owner());
    db = story.suffer(Fault::ImmediateShutdown);
    story.history.take_all(&mut db);

    // Raised, it is followed from the next lease on.
    db.run(&set_all(2_114_380_800_000));
    story.expire_leases();
    assert!(
        db.holds(
            "SELECT least(id_time(next_id(5)), otid_time(otid_generate())) >= '2037-01-01+00'"
        )
    );
    story.history.take_all(&mut db);
}

#[test]
fn a_sequence_that_could_forget_is_refused() {
    let story = Story::with_sequences();
    let (mut db, mut history) = (story.server.owner(), story.history);
    for (name, call) in [("shard_5", "next_id(5)"), ("otid_counter", "otid_generate()")] {
        let mut harms = vec![
            (format!("ALTER SEQUENCE shardid.{name} RESTART"), "55000"),
            (
                format!("DROP SEQUENCE shardid.{name}; CREATE TABLE shardid.{name} (n bigint)"),
                "42809",
            ),
            (
                format!("DROP SEQUENCE shardid.{name}; CREATE VIEW shardid.{name} AS SELECT 1"),
                "42809",
            ),
        ];
        if story.server.installation.major() >= 15 {
            harms.push((
                format!("DROP SEQUENCE shardid.{name}; CREATE UNLOGGED SEQUENCE shardid.{name}"),
                "55000",
            ));
        }
        for (harm, sqlstate) in harms {
            history.take(&mut db, &[call]);
            db.run(&format!("BEGIN; {harm}"));
            let refusal = db.fails(&format!("SELECT {call}"), sqlstate);
            assert!(refusal.contains(name), "{refusal}");
            db.run("ROLLBACK");
        }
    }
    history.take_all(&mut db);
}
