//! The README's SQL runs and says what its comments say, and the manual hangs together.

use std::fs;
use std::path::PathBuf;

use harness::{Server, Setup, project_path, sql_blocks};

fn pages() -> Vec<PathBuf> {
    let entries = |dir| fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    let files = entries(project_path("docs")).flat_map(entries);
    let docs = files.filter(|file| file.extension().is_some_and(|kind| kind == "md"));
    docs.chain(["README.md", "CONTRIBUTING.md"].map(project_path)).collect()
}

#[test]
fn the_readme_runs_as_a_database_owner() {
    let server = Setup { without_extension: true, ..Setup::default() }.start();
    let printed = server.run_page("owner", "README.md");
    let sql = sql_blocks("README.md").join("");
    let promised: Vec<_> = sql
        .lines()
        .filter_map(|line| Some(line.split_once("-- ")?.1.replace(" | ", "|")))
        .collect();
    assert!(!promised.is_empty());
    for row in promised {
        assert!(printed.lines().any(|line| line == row), "{row} is not in\n{printed}");
    }
    assert_eq!(server.owner().int("SELECT count(DISTINCT id) FROM photos"), 1_000_000);
}

#[test]
fn the_reference_names_every_public_function() {
    let reference = fs::read_to_string(project_path("docs/reference/sql.md")).unwrap();
    let server = Server::start();
    let names = server.owner().rows(
        "SELECT DISTINCT proname FROM pg_proc JOIN pg_depend ON objid = oid AND classid = 'pg_proc'::regclass
         WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'pg_shardid')
           AND proname !~ '^_'",
    );
    assert!(names.contains(&"next_id".to_string()));
    for name in names {
        assert!(reference.contains(&format!("{name}(")), "{name} is not in the reference");
    }
}

#[test]
fn the_reference_lets_an_owner_set_the_databases_shard() {
    let server = Server::start();
    server.run_page("owner", "docs/reference/sql.md");
    assert_eq!(server.owner().int("SELECT id_shard(next_id())"), 7);
}

fn anchor(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.chars().filter(|c| c.is_alphanumeric() || "-_".contains(*c)).collect()
}

#[test]
fn every_link_leads_somewhere() {
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (path, fragment) = link.split_once('#').unwrap_or((link, ""));
            let target = if path.is_empty() { page.clone() } else { page.with_file_name(path) };
            assert!(target.exists(), "{}: {link}", page.display());
            if !fragment.is_empty() {
                let target = fs::read_to_string(target).unwrap();
                let mut headings = target.lines().filter(|line| line.starts_with('#'));
                assert!(
                    headings.any(|heading| anchor(heading) == fragment),
                    "{}: {link}",
                    page.display()
                );
            }
        }
    }
}
