//! The two demos, and the procedures of docs/operations.md.

use std::path::Path;
use std::process::Command;

use crate::harness::{Server, Setup, assert_increasing, project_path, wait_until};
use crate::recipes::steps;

const PAGE: &str = "docs/operations.md";

/// What the demo prints, with single spaces between words. It must leave no server behind.
fn run_demo(script: &str) -> String {
    // A demo that heeded this setting of its caller's could not write.
    let output = Command::new(project_path(script))
        .env("PGOPTIONS", "-c default_transaction_read_only=on")
        .output()
        .unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{printed}");

    let dirs: Vec<&str> = printed
        .lines()
        .filter_map(|line| {
            line.strip_prefix("==> Starting the throwaway server")?.rsplit(' ').next()
        })
        .collect();
    assert!(!dirs.is_empty(), "{printed}");
    let working_dirs: Vec<_> = std::fs::read_dir("/proc")
        .unwrap()
        .filter_map(|process| process.ok()?.path().join("cwd").read_link().ok())
        .collect();
    for dir in dirs {
        assert!(
            !Path::new(dir).exists() && !working_dirs.iter().any(|cwd| cwd.starts_with(dir)),
            "{dir} is left"
        );
    }
    printed.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_shows(printed: &str, expected: &[&str]) {
    for text in expected {
        assert!(printed.contains(text), "no {text:?} in {printed}");
    }
}

#[test]
fn the_demo_shows_the_first_queries() {
    let printed = run_demo("scripts/demo");
    assert_shows(
        &printed,
        &[
            "owner | off",
            "INSERT 0 1000000",
            "2011-09-09 22:28:04.721+00 | 1341 | 905",
            "photo 1000000",
            "root:",
        ],
    );
}

#[test]
fn the_cluster_demo_moves_a_shard_and_loses_nothing() {
    let printed = run_demo("scripts/demo-cluster");
    assert_shows(
        &printed,
        &[
            "photos_1 | a",
            "Foreign Scan on photos_1",
            "| 1001 | first photo",
            r#"could not connect to server "b""#,
        ],
    );
    assert_eq!(printed.matches("Foreign Scan").count(), 1, "{printed}");
    assert_shows(&printed, &["shardid1.1.1.", "1 | fenced", "photos_0 | a |", "photos_1 | b |"]);

    let audit = printed
        .split("written | refused | duplicates | lost | out_of_order")
        .nth(1)
        .expect(&printed);
    let counts: Vec<u32> = audit.split(' ').filter_map(|word| word.parse().ok()).take(5).collect();
    assert!(matches!(counts[..], [(800..), (1..), 0, 0, 0]), "{audit}");
}

#[test]
fn the_operations_page_cures_a_wrong_clock_and_a_lossy_failover() {
    let ([watch], [rewind], [advance]) =
        (steps(PAGE, "What to watch"), steps(PAGE, "A wrong clock"), steps(PAGE, "Failover"));
    let server = Server::with_movable_clock();
    let mut db = server.owner();
    server.set_clock("2030-01-01 00:00:00");
    db.run("SELECT next_id(5), otid_generate()");
    assert_eq!(db.text(&watch), "");

    server.set_clock("2031-01-01 00:00:00");
    db.run("SELECT next_id(5), otid_generate()");
    server.set_clock("2030-01-01 00:00:10");
    assert_shows(&db.text(&watch), &["shard|5|clock_behind", "otid||clock_behind"]);
    db.run(&rewind);
    assert_eq!(db.text(&watch), "");
    assert!(
        db.holds("SELECT greatest(id_time(next_id(5)), otid_time(otid_generate())) < '2030-01-02'")
    );

    db.run(&advance);
    assert!(db.holds("SELECT id_time(next_id(5)) >= '2030-01-01 00:00:15Z'"));
    assert_shows(&db.text(&watch), &["shard|5|clock_behind"]);
}

#[test]
fn the_operations_page_moves_a_shard() {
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
