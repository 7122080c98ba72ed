//! Tokens, callers and arguments that are turned away, and change nothing.

use harness::Server;

use super::{adopt, adopt_sql, assert_fenced, next_id, release, release_sql};

#[test]
fn a_stale_token_is_refused() {
    let (first, second) = (Server::start(), Server::start());
    let assert_stale = |server: &Server, token: &str| {
        let error = server.owner().fails(&adopt_sql(token), "55000");
        assert!(error.contains("stale") && error.contains("has seen hand-off"), "{error}");
    };
    let there = release(&first, 5);
    adopt(&second, &there);
    let back = release(&second, 5);
    assert_stale(&second, &there);
    adopt(&first, &back);
    assert_stale(&first, &there);
    assert_fenced(&second, 5);

    let there_again = release(&first, 5);
    adopt(&second, &there_again);
    assert_stale(&first, &there);
    assert_stale(&first, &back);
    assert_fenced(&first, 5);
}

#[test]
fn a_damaged_token_or_the_wrong_caller_changes_nothing() {
    let server = Server::start();
    let mut db = server.owner();
    let token = release(&server, 5);
    let stored = "SELECT * FROM shardid.fences; SELECT shard_id, ceiling FROM shardid.status";
    let before = db.rows(stored);

    for (damaged, cause) in [
        (token.replacen(".5.", ".6.", 1), "checksum"),
        (token[..token.len() - 1].into(), "checksum"),
        (token.repeat(2), "checksum"),
        (token.replace("shardid1", "shardid2"), "later release"),
        (String::new(), "empty"),
        (token.clone() + &"0".repeat(1 << 20), "long"),
    ] {
        let error = db.fails(&adopt_sql(&damaged), "22P02");
        assert!(error.contains(cause) && error.len() < 500, "{error}");
    }
    db.fails("SELECT shardid.adopt(NULL)", "22004");
    db.fails("CALL shardid.release(NULL, NULL)", "22004");
    db.fails(&release_sql(-1), "22023");
    db.fails(&release_sql(8192), "22023");
    db.fails(&format!("BEGIN; {}", release_sql(6)), "2D000");
    db.run("ROLLBACK");

    server.superuser().run("CREATE ROLE clerk LOGIN");
    let mut clerk = server.connect("clerk", "app");
    for statement in
        [&release_sql(5), &release_sql(6), &adopt_sql(&token), "DELETE FROM shardid.fences"]
    {
        clerk.fails(statement, "42501");
    }
    assert_eq!(db.rows(stored), before);
    assert_fenced(&server, 5);
    next_id(&mut clerk, 6);

    assert_eq!(adopt(&server, &format!(" \t{token}\r\n")), 5);
    assert_eq!(clerk.int("SELECT id_shard(next_id(5))"), 5);
}
