//! `shardid.convert_online_plan`, its steps, and `shardid.convert_online_cancel`.

mod faults;
mod replication;
mod schemas;
mod snapshots;
mod writers;

use harness::Connection;

/// The publications are accepted, while a key that must widen makes them a risk.
const PLAN: &str = "
    SELECT statement FROM shardid.convert_online_plan('users', 5, 'id', accept => ARRAY(
        SELECT 'publication ' || pubname FROM pg_publication WHERE pg_typeof((NULL::users).id) <> 'bigint'::regtype))
    ORDER BY step";
const COPY: &str = "CALL shardid.convert_online_step('copy', 'users', 5)";
const SWAP: &str = "CALL shardid.convert_online_step('swap', 'users', 5)";
const PAIR: &str = "
    CREATE TABLE users (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name text NOT NULL DEFAULT 'old');
    CREATE TABLE posts (who int NOT NULL REFERENCES users ON DELETE CASCADE);
    INSERT INTO users SELECT FROM generate_series(1, 100);
    INSERT INTO posts SELECT id FROM users";

pub fn run_plan(db: &mut Connection) {
    db.rows(PLAN).iter().for_each(|step| db.run(step));
    assert_eq!(db.text(PLAN), "");
}
