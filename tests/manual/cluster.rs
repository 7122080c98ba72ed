//! The recipes of docs/guides/cluster.md, and the trigger function that one of them uses.

use harness::{Edition, Server, Setup, assert_increasing, steps, wait_until};

const PAGE: &str = "docs/guides/cluster.md";
const REPLICATING: [&str; 2] = ["wal_level = logical", "wal_retrieve_retry_interval = 100ms"];

#[test]
fn recipes_on_one_server() {
    let server = Server::start();
    let mut db = server.owner();

    let [beside] = steps(PAGE, "Beside the parent");
    assert_eq!(db.ints(&beside), [0, 13]);

    let [schemas] = steps(PAGE, "A schema for each shard");
    assert_eq!(db.text(&schemas), "shard_13");

    let [trigger] = steps(PAGE, "The shard from another column");
    assert_eq!(db.int(&trigger), 1341);
    db.run("INSERT INTO comments (user_id, body) SELECT n % 50 * 1999, n FROM generate_series(1, 1000) n");
    assert_eq!(db.int("SELECT count(*) FROM comments WHERE id_shard(id) = user_id % 2000"), 1001);
    assert_increasing(
        &db.ints("SELECT id FROM comments WHERE user_id = 1999 ORDER BY body::integer"),
    );
    assert_eq!(db.int("INSERT INTO comments VALUES (7, 1) RETURNING id"), 7);
    assert_eq!(db.int("INSERT INTO comments VALUES (NULL, -1) RETURNING id_shard(id)"), 1999);
    assert_eq!(
        db.int("INSERT INTO comments VALUES (NULL, -9223372036854775808) RETURNING id_shard(id)"),
        i64::MIN.rem_euclid(2000)
    );
    server.psql("owner", "COPY comments (user_id, body) FROM STDIN;\n2007\tcopied\n\\.\n");
    assert_eq!(db.int("SELECT id_shard(id) FROM comments WHERE body = 'copied'"), 7);

    let [partitions] = steps(PAGE, "Partitions by shard");
    if !Edition::under_test().can_run(&partitions) {
        return;
    }
    let output = db.text(&partitions);
    assert!(
        output.starts_with("likes_1\n")
            && output.contains(" on likes_1")
            && !output.contains("likes_0"),
        "{output}"
    );
}

#[test]
fn the_trigger_changes_only_the_id_and_explains_mistakes() {
    let server = Setup { without_extension: true, ..Setup::default() }.start();
    let mut db = server.owner();
    db.run(r#"CREATE SCHEMA "Ids"; CREATE EXTENSION pg_shardid SCHEMA "Ids""#);
    db.run("SELECT shardid.allow_layout('twitter')");
    db.run(r#"CREATE TABLE t (gone int, "The Id" bigint, "user; id" integer, doc json, list int[], key uuid); ALTER TABLE t DROP gone"#);
    let attach = |when: &str, arguments: &str| {
        format!(
            r#"DROP TRIGGER IF EXISTS assign ON t; CREATE TRIGGER assign {when} EXECUTE FUNCTION "Ids".next_id_trigger({arguments});"#
        )
    };
    let per_row = "BEFORE INSERT ON t FOR EACH ROW";

    db.run(&attach(per_row, "'The Id', 'user; id', 1024, 'twitter'"));
    server.superuser().run("CREATE ROLE writer LOGIN; GRANT INSERT ON t TO writer");
    server.connect("writer", "app").run(r#"SET search_path = ''; INSERT INTO public.t VALUES (NULL, 2047, '{"b":  "\u0000"}', '[2:3]={1,2}')"#);
    assert_eq!(
        db.text(r#"SELECT "Ids".id_shard("The Id", 'twitter'), doc, list FROM t"#),
        r#"1023|{"b":  "\u0000"}|[2:3]={1,2}"#
    );
    assert!(db.fails("INSERT INTO t DEFAULT VALUES", "22004").contains(r#""user; id""#));

    for (when, arguments, sqlstate, words) in [
        ("AFTER INSERT ON t FOR EACH ROW", "'The Id', 'user; id', 4", "39P01", "BEFORE INSERT"),
        ("BEFORE INSERT ON t", "'The Id', 'user; id', 4", "39P01", "EACH ROW"),
        (per_row, "'The Id', 'user; id'", "22023", "3 or 4 arguments"),
        (per_row, "'The Id', 'user; id', 0", "22023", "1 to 8192"),
        (per_row, "'The Id', 'user; id', 8193", "22023", "8193"),
        (per_row, "'The Id', 'user; id', 'many'", "22023", "many"),
        (per_row, "'The Id', 'user; id', 2000, 'twitter'", "22023", "1 to 1024"),
        (per_row, "'The Id', 'user; id', 4, 'twiter'", "22P02", "twiter"),
        (per_row, "'no_id', 'user; id', 4", "42703", "no_id"),
        (per_row, "'The Id', 'no_user', 4", "42703", "no_user"),
        (per_row, "'The Id', 'key', 4", "42804", "uuid"),
        (per_row, "'user; id', 'The Id', 4", "42804", "must be bigint"),
        (per_row, "'ctid', 'user; id', 4", "42703", "ctid"),
    ] {
        let error =
            db.fails(&(attach(when, arguments) + "INSERT INTO t VALUES (NULL, 1)"), sqlstate);
        assert!(error.contains(words), "{error}");
    }
    db.fails(
        r#"SELECT "Ids".next_id_trigger()"#,
        if Edition::is_native() { "39P01" } else { "0A000" },
    );
}

#[test]
fn a_cut_over_continues_above_the_old_server() {
    let [last_id, advance] = steps(PAGE, "A cut-over");
    let old = Setup { settings: &REPLICATING, ..Setup::default() }.start();
    let new = Setup { settings: &REPLICATING, movable_clock: true, ..Setup::default() }.start();
    new.set_clock("-600");
    let (mut old_db, mut new_db) = (old.owner(), new.owner());
    let insert = "INSERT INTO orders (item) SELECT n FROM generate_series(1, 500) n RETURNING id";

    let table = "CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT next_id(5), item text)";
    old_db.run(table);
    new_db.run(table);
    let mut ids = old_db.ints(insert);
    old_db.run("CREATE PUBLICATION cutover FOR TABLE orders");
    let host = old.dir().display();
    new.superuser().run(&format!(
        "CREATE SUBSCRIPTION cutover CONNECTION 'host={host} user=postgres dbname=app' PUBLICATION cutover"
    ));
    ids.extend(old_db.ints(insert));
    old_db.run(&format!("DELETE FROM orders WHERE id > {}", ids[899]));
    let last_id = old_db.text(&last_id);
    wait_until("the rows have arrived", || {
        new_db.ints("SELECT id FROM orders ORDER BY id") == ids[..900]
    });
    assert!(new_db.int("SELECT next_id(5)") < ids[0], "the rows alone do not move the counter");

    new_db.run(&advance.replace(":last_id", &last_id));
    ids.extend(new_db.ints(insert));
    assert_increasing(&ids);
}

#[test]
fn two_writers_replicate_to_each_other() {
    let [publish, subscribe] = steps(PAGE, "Two writers");
    let servers = [0, 1].map(|shard| {
        let own = format!("shardid.shard_id = {shard}\nshardid.shards = '{shard}'");
        let server =
            Setup { settings: &[REPLICATING[0], REPLICATING[1], &own], ..Setup::default() }.start();
        server.owner().run(&publish.replace(":mine", &format!("notes_{shard}")));
        server
    });
    for (server, other) in servers.iter().zip(servers.iter().rev()) {
        server.psql(
            "postgres",
            &subscribe.replace(
                ":other",
                &format!("'host={} dbname=app user=postgres'", other.dir().display()),
            ),
        );
    }

    let mut writers = servers.each_ref().map(Server::owner);
    let mut ids = Vec::new();
    // Each round waits for the last, so a row that came back and stopped the subscription would show.
    for _ in 0..3 {
        std::thread::scope(|scope| {
            let inserts = writers.each_mut().map(|db| scope.spawn(|| db.ints("INSERT INTO notes (body) SELECT n FROM generate_series(1, 2000) n RETURNING id")));
            ids.extend(inserts.into_iter().flat_map(|insert| insert.join().unwrap()));
        });
        ids.sort_unstable();
        for db in &mut writers {
            wait_until("both have every row", || {
                db.ints("SELECT id FROM notes ORDER BY id") == ids
            });
        }
    }
    assert_increasing(&ids);
    writers[0].fails("SELECT next_id(1)", "55000");
}

#[test]
fn a_shard_moves() {
    let ([list], [release, adopt]) =
        (steps(PAGE, "Planning shards"), steps(PAGE, "Moving a shard"));
    let old = Server::start();
    let new =
        Setup { movable_clock: true, settings: &["shardid.shards = '4000'"], ..Setup::default() }
            .start();
    new.set_clock("-600");
    let before = old.owner().int("SELECT next_id(5)");
    new.owner().fails("SELECT next_id(5)", "55000");

    let token = old.owner().text(&release);
    old.owner().fails("SELECT next_id(5)", "55000");
    assert_eq!(new.owner().int(&adopt.replace(":'token'", &format!("'{token}'"))), 5);
    new.owner().fails("SELECT next_id(5)", "55000");
    new.psql("postgres", &list);
    wait_until("the list is reloaded", || {
        new.superuser().text("SHOW shardid.shards") == "0-1023,4000"
    });
    let after = new.owner().int("SELECT next_id(5)");

    new.connect("owner", "postgres").run("CREATE DATABASE clone TEMPLATE app");
    assert_increasing(&[before, after, new.connect("owner", "clone").int("SELECT next_id(5)")]);
}
