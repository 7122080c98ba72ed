//! A subscriber to a publication `FOR ALL TABLES`, which includes `shardid.fences`.

use harness::{Server, Setup, wait_until};

#[test]
fn a_subscriber_takes_over_a_shard_that_its_publisher_releases() {
    let publisher = Setup { settings: &["wal_level = logical"], ..Setup::default() }.start();
    let subscriber = Server::start();
    let (mut old, mut new) = (publisher.superuser(), subscriber.superuser());
    for db in [&mut old, &mut new] {
        db.run("CREATE TABLE photos (id bigint PRIMARY KEY)");
    }
    let mut catch_up = |old: &mut harness::Connection| {
        let id = old.int("INSERT INTO photos VALUES (next_id(1)) RETURNING id");
        let arrived = format!(
            "SELECT bool_and(srsubstate = 'r') AND {id} IN (SELECT id FROM photos) FROM pg_subscription_rel"
        );
        wait_until("the subscriber has caught up", || new.holds(&arrived));
    };

    // One fence comes with the first copy of the table, and one as a change.
    old.run("CALL shardid.release(4, NULL)");
    old.run("CREATE PUBLICATION everything FOR ALL TABLES");
    subscriber.superuser().run(&format!(
        "CREATE SUBSCRIPTION everything CONNECTION 'host={} user=postgres dbname=app' PUBLICATION everything",
        publisher.dir().display()
    ));
    catch_up(&mut old);
    let token = old.text("CALL shardid.release(5, NULL)");
    catch_up(&mut old);
    let mut db = subscriber.owner();
    assert_eq!(db.int("SELECT count(*) FROM shardid.fences"), 0);

    // Nor does a repeated release undo the adoption.
    db.run(&format!("SELECT shardid.adopt('{token}')"));
    old.run("CALL shardid.release(5, NULL)");
    catch_up(&mut old);
    assert_eq!(subscriber.owner().text("SELECT id_shard(next_id(4)), id_shard(next_id(5))"), "4|5");

    // Nor does a TRUNCATE lift the subscriber's own fences.
    db.run("CALL shardid.release(6, NULL)");
    let fences = db.rows("TABLE shardid.fences");
    old.run("TRUNCATE shardid.fences");
    catch_up(&mut old);
    assert_eq!(db.rows("TABLE shardid.fences"), fences);
    db.fails("SELECT next_id(6)", "55000");
    db.run("SELECT next_id(5)");
}

#[test]
fn a_fence_that_is_loaded_as_a_replica_holds() {
    let server = Server::start();
    server.superuser().run(
        "SET session_replication_role = replica; INSERT INTO shardid.fences VALUES (5, 1, true, NULL)",
    );
    server.owner().fails("SELECT next_id(5)", "55000");
}
