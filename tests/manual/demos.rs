//! `make demo` and `make demo-cluster`.

use std::path::Path;
use std::process::Command;

use harness::{assert_shows, project_path};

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
fn the_cluster_demo_grows_one_server_and_loses_nothing() {
    let printed = run_demo("scripts/demo-cluster");
    assert_shows(&printed, &["photos_1 | a", "shardid1.1.1.", "1 | fenced"]);
    let (before, audit) = printed
        .split_once("written | refused | extra | duplicates | not_found | apart | out_of_order")
        .expect(&printed);

    let places: Vec<_> = before.rsplit("their_users").next().unwrap().split(" photos_").collect();
    let places: Vec<_> = places[1..].iter().map(|row| row.rsplit_once(" | ").unwrap().0).collect();
    let expected = [
        "0 | users_0 | a",
        "0 | users_old | a",
        "1 | users_1 | b",
        "2 | users_2 | b",
        "3 | users_3 | b",
        "old | users_old | a",
    ];
    assert_eq!(places, expected);
    let counts: Vec<u32> = audit.split(' ').filter_map(|word| word.parse().ok()).take(7).collect();
    assert!(matches!(counts[..], [(4800..), (1..), 0, 0, 0, 0, 0]), "{audit}");

    assert_shows(
        audit,
        &[
            "Foreign Scan on photos_old",
            "3000 | 1500 | photo of user 1500",
            "Foreign Scan on photos_0",
            "| 7 | sunset",
            r#"could not connect to server "b""#,
        ],
    );
    assert_eq!(printed.matches("Foreign Scan").count(), 2, "{printed}");
}
