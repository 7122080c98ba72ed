//! `pgcopydb clone` carries the counters and the fences.

use harness::{History, Setup, output_of};

#[test]
#[ignore = "needs pgcopydb"]
fn a_clone_carries_on() {
    for user in ["owner", "postgres"] {
        let source = Setup::default().start();
        let target = Setup { without_extension: true, ..Setup::default() }.start();
        let (mut db, mut history) = (source.owner(), History::default());
        db.run(
            "CREATE TABLE photos AS SELECT next_id(5) AS id FROM generate_series(1, 100);
             SELECT shardid.advance_all('10 min'), shardid.advance(5, id_make(now() + '50 min', 5, 0))",
        );
        db.run("CALL shardid.release(8, NULL)");
        history.take_all(&mut db);
        // Only the floor knows of this one.
        db.run("BEGIN");
        history.take(&mut db, &["next_id(9)"]);
        db.run("ROLLBACK");

        let [from, to] = [&source, &target]
            .map(|server| format!("host={} user={user} dbname=app", server.dir().display()));
        output_of(
            (source.tool("/usr/bin/pgcopydb").args(["clone", "--source", &from, "--target", &to]))
                .env("PATH", format!("{}:/usr/bin:/bin", source.installation.bindir.display()))
                .env("HOME", source.dir())
                .arg("--dir")
                .arg(source.dir().join("clone")),
        );
        let mut copy = target.owner();
        assert_eq!(copy.int("SELECT count(DISTINCT id) FROM photos"), 100);
        history.take_all(&mut copy);
        history.take(&mut copy, &["next_id(9)"]);
        copy.fails("SELECT next_id(8)", "55000");
    }
}
