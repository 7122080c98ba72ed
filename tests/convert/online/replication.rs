//! A subscriber loses and repeats no row.

use harness::{Installation, Server, Setup, wait_until};

use super::writers::{TABLES, convert_under_load, server_with_lanes};

const ROWS: &str = "SELECT * FROM users ORDER BY 1; SELECT * FROM posts ORDER BY 1, 3; SELECT * FROM visits ORDER BY 1, 3";

fn assert_subscriber_follows(publication: &str) {
    let setup = Setup { settings: &["wal_level = logical"], ..Setup::default() };
    let (publisher, subscriber) = (server_with_lanes(setup.start()), Server::start());
    let (mut here, mut there) = (publisher.superuser(), subscriber.superuser());
    for table in ["posts", "visits", "old_visits", "new_visits"] {
        here.run(&format!("ALTER TABLE {table} REPLICA IDENTITY FULL"));
    }
    here.run(&format!("CREATE PUBLICATION p {publication}"));
    // Only a superuser may own a publication of schemas, and the swap leaves that one alone.
    if !publication.contains("IN SCHEMA") {
        here.run("ALTER PUBLICATION p OWNER TO owner");
    }
    there.run(&TABLES.replace("INT", "bigint"));
    there.run(&format!(
        "CREATE SUBSCRIPTION s CONNECTION 'host={} user=postgres dbname=app' PUBLICATION p",
        publisher.dir().display()
    ));
    wait_until("the subscriber has its first copy", || {
        there.holds("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel")
    });

    convert_under_load(&publisher);
    let last = here.int("INSERT INTO users DEFAULT VALUES RETURNING id");
    wait_until("the subscriber has the last row", || {
        assert!(!subscriber.log().contains("ERROR"), "{}", subscriber.log());
        there.int(&format!("SELECT count(*) FROM users WHERE id = {last}")) == 1
    });
    assert_eq!(there.rows(ROWS), here.rows(ROWS));
}

#[test]
fn of_each_partition() {
    assert_subscriber_follows(match Installation::under_test().major() {
        ..15 => "FOR TABLE users, posts, visits",
        _ => "FOR TABLES IN SCHEMA public",
    });
}

#[test]
fn of_a_partitioned_table_as_one() {
    assert_subscriber_follows("FOR TABLE users, posts, visits WITH (publish_via_partition_root)");
}
