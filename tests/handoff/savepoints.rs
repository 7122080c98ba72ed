//! IDs that follow an adopt which a savepoint then undoes.

use harness::{Server, Setup};

use super::{adopt, adopt_sql, assert_fenced, release};

#[test]
fn ids_cannot_commit_without_the_adopt_that_allowed_them() {
    let server = Setup { settings: &["max_prepared_transactions = 1"], ..Setup::default() }.start();
    let mut db = server.owner();
    db.run("SELECT shardid.advance(5, id_floor(now() + interval '30 min'))");
    let token = release(&server, 5);
    let undone =
        format!("BEGIN; SAVEPOINT s; {}; SELECT next_id(5); ROLLBACK TO s", adopt_sql(&token));
    for end in ["COMMIT", "PREPARE TRANSACTION 'p'"] {
        db.run(&undone);
        let error = db.fails(end, "55000");
        assert!(error.contains("adoption of shard 5 was undone"), "{error}");
        assert_fenced(&server, 5);
    }
    db.run(&format!("{undone}; {}; COMMIT", adopt_sql(&token)));
    assert_eq!(db.int("SELECT id_shard(next_id(5))"), 5);
}

#[test]
fn ids_of_an_undone_adopt_cannot_commit_once_the_shard_has_been_away_and_back() {
    let (here, there) = (Server::start(), Server::start());
    let (token, mut db) = (release(&here, 5), here.owner());
    db.run(&format!("BEGIN; SAVEPOINT s; {}; SELECT next_id(5); ROLLBACK TO s", adopt_sql(&token)));
    adopt(&there, &token);
    adopt(&here, &release(&there, 5));
    db.fails("COMMIT", "55000");
}
