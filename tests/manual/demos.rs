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
