//! The first pages' SQL runs and says what its comments say, and the manual hangs together.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use harness::{Server, Setup, project_path, sql_blocks};

const GETTING_STARTED: &str = "docs/guides/getting-started.md";

fn read(page: &str) -> String {
    fs::read_to_string(project_path(page)).unwrap()
}

fn files_under(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_under(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.into()],
    }
}

fn docs() -> impl Iterator<Item = PathBuf> {
    let files = files_under(&project_path("docs")).into_iter();
    files.filter(|file| file.extension().is_some_and(|kind| kind == "md"))
}

fn pages() -> impl Iterator<Item = PathBuf> {
    docs().chain(["README.md", "CONTRIBUTING.md", "CHANGELOG.md"].map(project_path))
}

/// Runs the page in an empty database, and looks for the row that each comment shows.
fn run_as_commented(page: &str) -> Server {
    let server = Setup { without_extension: true, ..Setup::default() }.start();
    let printed = server.run_page("owner", page);
    let sql = sql_blocks(page).join("");
    let promised: Vec<_> = sql
        .lines()
        .filter_map(|line| Some(line.split_once("-- ")?.1.replace(" | ", "|")))
        .collect();
    assert!(!promised.is_empty());
    for row in promised {
        assert!(printed.lines().any(|line| line == row), "{row} is not in\n{printed}");
    }
    server
}

#[test]
fn the_readme_runs_as_a_database_owner() {
    let server = run_as_commented("README.md");
    assert_eq!(server.owner().int("SELECT count(DISTINCT id) FROM photos"), 1_000_000);
}

#[test]
fn the_readme_lists_every_page() {
    let readme = read("README.md");
    for page in docs() {
        let path = page.strip_prefix(project_path("docs")).unwrap().display();
        assert!(readme.contains(&format!("(docs/{path}) |")), "{path} is not in the table");
    }
}

#[test]
fn getting_started_runs_as_a_database_owner() {
    let server = run_as_commented(GETTING_STARTED);
    assert_eq!(server.owner().text("SELECT item FROM orders ORDER BY id"), "old order\nnew order");
}

#[test]
fn getting_started_leaves_the_counters_terms_to_the_reference() {
    let guide = read(GETTING_STARTED).to_lowercase().replace("id_floor", "");
    let reference = read("docs/reference/sql.md").to_lowercase();
    for term in ["floor", "lease", "ceiling", "generation", "fence"] {
        let mut words = guide.split(|c: char| !c.is_alphabetic());
        assert_eq!(words.find(|word| word.starts_with(term)), None);
        assert!(reference.contains(&format!("| **{term}** |")), "{term} is not defined");
    }
}

#[test]
fn the_reference_names_every_public_function_view_and_setting() {
    let reference = read("docs/reference/sql.md");
    let server = Server::start();
    let mut db = server.owner();
    db.run("SELECT id_shard(0)");
    let names = db.rows(
        "SELECT proname || '(' FROM pg_proc
         WHERE pronamespace IN ('public'::regnamespace, 'shardid'::regnamespace) AND proname !~ '^_'
         UNION SELECT format('`shardid.%s`', viewname) FROM pg_views WHERE schemaname = 'shardid' AND viewname !~ '^_'
         UNION SELECT format('| `%s` |', name) FROM pg_settings WHERE name LIKE 'shardid.%'",
    );
    assert!(names.contains(&"next_id(".to_string()));
    for name in names {
        assert!(reference.contains(&name), "{name} is not in the reference");
    }
}

fn source() -> String {
    let folders = ["src", "crates/shardid/src/counter", "sql"];
    let files = folders.into_iter().flat_map(|folder| files_under(&project_path(folder)));
    files.map(|file| fs::read_to_string(file).unwrap()).collect()
}

#[test]
fn the_errors_page_lists_each_sqlstate_that_the_source_raises() {
    let (source, page) = (source(), read("docs/reference/errors.md"));
    let names_after = |start: &'static str| {
        let is_in_name = |c: char| c.is_ascii_alphabetic() || c == '_';
        source.split(start).skip(1).filter_map(move |rest| rest.split(|c| !is_in_name(c)).next())
    };
    // PL/pgSQL knows the library's constants as conditions, in lower case.
    let of_sql = names_after("RAISE ").filter(|name| name.starts_with(char::is_lowercase));
    let of_library = names_after("=> PgSqlErrorCode::ERRCODE_");
    let conditions: BTreeSet<_> =
        of_sql.chain(of_library).map(|name| name.to_lowercase().replace("e_r_i_e_", "")).collect();
    assert!(conditions.contains("out_of_memory") && conditions.contains("program_limit_exceeded"));

    let listed: Vec<_> = page.lines().filter_map(|row| row.split('|').nth(1)).collect();
    let server = Server::start();
    let mut db = server.owner();
    for condition in conditions {
        let raise = format!("DO 'BEGIN RAISE {condition}; END'");
        let error = db.client.batch_execute(&raise).unwrap_err();
        let code = error.code().unwrap().code();
        assert!(listed.iter().any(|cell| cell.contains(code)), "no row has {code}, {condition}");
    }
}

#[test]
fn the_errors_page_quotes_only_messages_of_the_source() {
    let (source, page) = (source(), read("docs/reference/errors.md"));
    let messages: Vec<_> =
        page.lines().filter_map(|row| row.strip_prefix("| `")?.split('`').next()).collect();
    assert!(!messages.is_empty());
    for message in messages {
        let is_there = message.split('…').all(|part| source.contains(part.trim()));
        assert!(is_there, "no source has {message}");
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
