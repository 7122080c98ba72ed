//! A subscriber loses and repeats no row.

use harness::{Installation, Server, Setup, wait_until};

use super::writers::{TABLES, convert_under_load, server_with_lanes};

const ROWS: &str = "SELECT * FROM users ORDER BY 1; SELECT * FROM posts ORDER BY 1, 3; SELECT * FROM visits ORDER BY 1, 3";

/// Only a superuser may own a publication of more than tables, and the swap leaves such a one alone.
fn publish(what: &str) -> String {
    let owner = if what.starts_with("FOR TABLE ") { "owner" } else { "postgres" };
    format!(
        "DROP PUBLICATION IF EXISTS p; CREATE PUBLICATION p {what}; ALTER PUBLICATION p OWNER TO {owner}"
    )
}

fn each_partition() -> &'static str {
    match Installation::under_test().major() {
        ..15 => "FOR TABLE users, posts, visits",
        _ => "FOR TABLES IN SCHEMA public",
    }
}

fn assert_subscriber_follows(publication: &str, before: &str, after: &str) {
    let setup = Setup { settings: &["wal_level = logical"], ..Setup::default() };
    let (publisher, subscriber) = (server_with_lanes(setup.start()), Server::start());
    let (mut here, mut there) = (publisher.superuser(), subscriber.superuser());
    let tables = TABLES.replace("INT", "bigint");
    for schema in ["expected", "public"] {
        for table in ["posts", "visits", "old_visits", "new_visits"] {
            here.run(&format!("ALTER TABLE {schema}.{table} REPLICA IDENTITY FULL"));
        }
        there.run(&format!(
            "CREATE SCHEMA IF NOT EXISTS {schema}; SET search_path = {schema}; {tables}"
        ));
    }
    here.run(&publish(publication));
    there.run(&format!(
        "CREATE SUBSCRIPTION s CONNECTION 'host={} user=postgres dbname=app' PUBLICATION p",
        publisher.dir().display()
    ));
    wait_until("the subscriber has its first copy", || {
        there.holds("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel")
    });

    convert_under_load(&publisher, before, after);
    let last = here.int("INSERT INTO users DEFAULT VALUES RETURNING id");
    wait_until("the subscriber has the last row", || {
        assert!(!subscriber.log().contains("ERROR"), "{}", subscriber.log());
        there.int(&format!("SELECT count(*) FROM users WHERE id = {last}")) == 1
    });
    assert_eq!(there.rows(ROWS), here.rows(ROWS));
}

#[test]
fn of_each_partition() {
    assert_subscriber_follows(each_partition(), "", "");
}

#[test]
fn of_a_partitioned_table_as_one() {
    assert_subscriber_follows(
        "FOR TABLE users, posts, visits WITH (publish_via_partition_root)",
        "",
        "",
    );
}

#[test]
fn of_all_tables_when_another_publication_has_the_name_meanwhile() {
    let all = "FOR ALL TABLES";
    assert_subscriber_follows(all, &publish(each_partition()), &publish(all));
}
