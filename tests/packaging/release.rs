//! What one release owes the next: frozen SQL, upgrades that equal a fresh install, one version
//! number, and a shared-memory format that another library recognises or refuses.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use harness::{
    Installation, Server, Spare, assert_increasing, built, extension_files_in, output_of,
    project_path,
};

const VERSION: &str = env!("CARGO_PKG_VERSION");

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(project_path("").join(path)).unwrap()
}

fn generated_sql() -> String {
    read(built().join(format!("pg_shardid--{VERSION}.sql")))
}

/// Each released version, with its install script.
fn releases() -> Vec<(String, String)> {
    let files = extension_files_in(&project_path("sql/released"));
    assert!(!files.is_empty(), "sql/released is empty");
    let version =
        |file: &Path| file.file_stem().unwrap().to_str().unwrap().replace("pg_shardid--", "");
    files.iter().map(|file| (version(file), read(file))).collect()
}

/// Without the comments between statements, in which pgrx names lines of the Rust source.
fn code_lines(sql: &str) -> Vec<&str> {
    sql.lines()
        .filter(|line| !(line.is_empty() || line.starts_with("--") || line.starts_with("/* <")))
        .collect()
}

/// A server on which scripts of any version can be tried against the library under test.
struct Rehearsal {
    server: Server,
    spare: Spare,
}

impl Rehearsal {
    fn start() -> Self {
        let spare = Spare::pristine();
        for file in extension_files_in(&built()) {
            let dir = if file.ends_with("pg_shardid.so") {
                &spare.library_dir
            } else {
                &spare.script_dir
            };
            fs::copy(&file, dir.join(file.file_name().unwrap())).unwrap();
        }
        Self { server: spare.start(), spare }
    }

    fn write_script(&self, versions: &str, sql: &str) {
        fs::write(self.spare.script_dir.join(format!("pg_shardid--{versions}.sql")), sql).unwrap();
    }

    /// Installs `sql` as `version`, uses it, updates it to `target`, and describes every object.
    fn objects(&self, version: &str, sql: &str, target: &str) -> BTreeSet<String> {
        self.write_script(version, sql);
        let mut db = self.server.owner();
        db.run(&format!("CREATE EXTENSION pg_shardid VERSION '{version}'"));
        let before = db.int("SELECT next_id(5)");
        db.run(&format!("ALTER EXTENSION pg_shardid UPDATE TO '{target}'"));
        assert_increasing(&[before, db.int("SELECT next_id(5)")]);

        // Only this mode of pg_dump prints an extension's members. It adds OIDs and XIDs, which may differ.
        let dump = output_of(self.server.tool("pg_dump").args([
            "-U",
            "postgres",
            "--schema-only",
            "--binary-upgrade",
        ]));
        let noise = [
            "binary_upgrade_set_next_",
            "binary_upgrade_create_empty_extension",
            "relfrozenxid",
            "pg_catalog.setval(",
            "restrict ",
        ];
        let lines: Vec<&str> =
            dump.lines().filter(|line| !noise.iter().any(|noise| line.contains(noise))).collect();
        let mut objects: BTreeSet<String> =
            lines.join("\n").split("\n--\n-- ").map(|entry| entry.trim().into()).collect();
        objects.extend(db.rows(
            "SELECT 'dumps the rows of', unnest(extconfig)::regclass, unnest(extcondition) FROM pg_extension WHERE extname = 'pg_shardid'",
        ));
        self.server.superuser().run("DROP EXTENSION pg_shardid; DROP SCHEMA shardid CASCADE");
        objects
    }
}

fn differences(upgraded: &BTreeSet<String>, fresh: &BTreeSet<String>) -> String {
    let upgraded_only =
        upgraded.difference(fresh).map(|object| format!("only when upgraded: {object}\n"));
    upgraded_only
        .chain(fresh.difference(upgraded).map(|object| format!("only when fresh: {object}\n")))
        .collect()
}

#[test]
fn a_released_version_generates_the_sql_that_it_was_released_with() {
    let generated = generated_sql();
    let releases = releases();
    let Some((_, frozen)) = releases.iter().find(|(version, _)| version == VERSION) else {
        let upgrades = extension_files_in(&built());
        let ending = format!("--{VERSION}.sql");
        let leads_here = |name: &str| name.ends_with(&ending) && name.matches("--").count() == 2;
        assert!(
            upgrades.iter().any(|file| leads_here(file.file_name().unwrap().to_str().unwrap())),
            "no upgrade script leads to {VERSION}"
        );
        return;
    };
    let (frozen, generated) = (code_lines(frozen), code_lines(&generated));
    if let Some(at) =
        (0..frozen.len().max(generated.len())).find(|&at| frozen.get(at) != generated.get(at))
    {
        panic!(
            "the SQL of {VERSION} has changed: see \"Making a release\" in docs/internals/formats.md\n   frozen: {:?}\ngenerated: {:?}",
            frozen.get(at),
            generated.get(at)
        );
    }
}

#[test]
fn the_install_script_has_only_one_possible_order() {
    let source: String = read("src/api/schema.rs").split_whitespace().collect();
    let files: Vec<_> = source.split("extension_sql_file!").skip(1).collect();
    // pgrx itself puts the first before all others, and the last after them.
    for pair in files[1..files.len() - 1].windows(2) {
        let name = pair[0].split('"').nth(3).unwrap();
        assert!(pair[1].contains(&format!("requires=[\"{name}\"]")), "{}", pair[1]);
    }
}

#[test]
fn freezing_refuses_to_replace_a_released_script() {
    let checkout = tempfile::tempdir().unwrap();
    let parts = ["scripts", "Cargo.toml", "pgrx.toml"].map(project_path);
    output_of(Command::new("cp").arg("-R").args(parts).arg(checkout.path()));
    let frozen = format!("sql/released/pg_shardid--{VERSION}.sql");
    let path = checkout.path().join(&frozen);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, "as released").unwrap();

    let output = Command::new(checkout.path().join("scripts/freeze")).output().unwrap();
    let error = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && error.contains(&format!("{frozen} exists")), "{error}");
    assert_eq!(read(path), "as released");
}

#[test]
fn every_release_upgrades_to_what_a_fresh_install_has() {
    let rehearsal = Rehearsal::start();
    let fresh = rehearsal.objects(VERSION, &generated_sql(), VERSION);
    for (version, sql) in releases() {
        let differences = differences(&rehearsal.objects(&version, &sql, VERSION), &fresh);
        assert!(
            differences.is_empty(),
            "upgrading {version} does not give a fresh {VERSION}:\n{differences}"
        );
    }
}

#[test]
fn the_comparison_finds_each_change_that_an_upgrade_script_forgets() {
    let changes = [
        (
            "CREATE FUNCTION shardid.added() RETURNS int LANGUAGE sql AS 'SELECT 1';",
            "shardid.added()",
        ),
        ("ALTER FUNCTION @extschema@.next_id(bigint) COST 77;", "COST 77"),
        ("COMMENT ON DOMAIN @extschema@.otid IS 'reworded';", "reworded"),
        ("CREATE INDEX by_generation ON shardid.fences (generation);", "by_generation"),
        ("GRANT TRIGGER ON shardid.fences TO PUBLIC;", "TRIGGER ON TABLE shardid.fences TO PUBLIC"),
        (
            "SELECT pg_catalog.pg_extension_config_dump('shardid.fences', 'WHERE fenced');",
            "WHERE fenced",
        ),
    ];
    let script = changes.map(|(change, _)| change).join("\n");
    let rehearsal = Rehearsal::start();
    let fresh = rehearsal.objects("next", &format!("{}\n{script}", generated_sql()), "next");
    let upgraded_by = |script: &str| {
        rehearsal.write_script(&format!("{VERSION}--next"), script);
        differences(&rehearsal.objects(VERSION, &generated_sql(), "next"), &fresh)
    };

    let forgotten = upgraded_by("");
    for (change, sign) in changes {
        assert!(forgotten.contains(sign), "{change} went unnoticed in:\n{forgotten}");
    }
    assert_eq!(upgraded_by(&script), "");
}

#[test]
fn every_file_names_the_same_versions() {
    let (cargo, pgrx) = (read("Cargo.toml"), read("pgrx.toml"));
    let setting = |name: &str| {
        pgrx.lines().find_map(|line| line.strip_prefix(&format!("{name} = "))).unwrap()
    };
    let pgrx_version = setting("pgrx").trim_matches('"');
    assert!(cargo.contains(&format!("\npgrx = {{ version = \"={pgrx_version}\"")));
    assert!(cargo.contains(&format!("\npgrx-tests = \"={pgrx_version}\"")));

    let majors: Vec<u32> = serde_json::from_str(setting("majors")).unwrap();
    let features =
        cargo.lines().filter_map(|line| line.strip_prefix("pg")?.split_once(" = ")?.0.parse().ok());
    assert_eq!(features.collect::<Vec<u32>>(), majors);
    assert!(read(".github/workflows/release.yml").contains(&format!("major: {majors:?}")));
    let targets: String = majors.iter().map(|major| format!(", test PG={major}")).collect();
    assert!(read(".github/workflows/test.yml").contains(&format!("[lint{targets}]")));

    let rust = cargo.lines().find_map(|line| line.strip_prefix("rust-version = ")).unwrap();
    assert!(read("Dockerfile").contains(&format!("rust:{}-", rust.trim_matches('"'))));

    let meta: serde_json::Value = serde_json::from_str(&read("META.json")).unwrap();
    assert_eq!(meta["version"], VERSION);
    assert_eq!(meta["provides"]["pg_shardid"]["version"], VERSION);
    let range = format!(">= {}.0.0, < {}.0.0", majors[0], majors[majors.len() - 1] + 1);
    assert_eq!(meta["prereqs"]["runtime"]["requires"]["PostgreSQL"], range);
}

#[test]
fn a_new_library_shares_the_counters_or_is_refused() {
    const FORMAT: &[u8] = b"pg_shardid/shm/2";
    let mut library = fs::read(
        Path::new(&Installation::under_test().config("--pkglibdir")).join("pg_shardid.so"),
    )
    .unwrap();
    let places: Vec<usize> =
        (0..library.len()).filter(|&at| library[at..].starts_with(FORMAT)).collect();
    assert_eq!(places.len(), 1, "the library names its format once");

    let mut server = Server::start();
    for (name, format) in [("same_format", b'2'), ("other_format", b'1')] {
        library[places[0] + FORMAT.len() - 1] = format;
        let path = server.dir().join(format!("{name}.so"));
        fs::write(&path, &library).unwrap();
        let definition = format!("AS '{}', 'next_id_wrapper' LANGUAGE c", path.display());
        server
            .superuser()
            .run(&format!("CREATE FUNCTION {name}(bigint) RETURNS bigint {definition}"));
    }

    // A counter ahead of the clock, so that a library with a counter of its own would fall behind.
    let mut old = server.owner();
    old.run("SELECT shardid.advance(5, id_floor(now() + interval '30 minutes'))");
    let mut new = server.owner();
    let mut ids: Vec<i64> = (0..100)
        .flat_map(|_| [old.int("SELECT next_id(5)"), new.int("SELECT same_format(5)")])
        .collect();

    let mut refused = server.owner();
    for _ in 0..2 {
        let error = refused.fails("SELECT other_format(5)", "55000");
        assert!(
            error.contains("shared memory") && error.to_lowercase().contains("restart"),
            "{error}"
        );
    }
    ids.push(old.int("SELECT next_id(5)"));

    server.restart();
    ids.push(server.owner().int("SELECT other_format(5)"));
    assert_increasing(&ids);
}

#[test]
fn the_examples_of_stored_formats_still_read() {
    let page = read("docs/internals/formats.md");
    let example = |row: &str| {
        let line = page.lines().find(|line| line.starts_with(&format!("| {row} |"))).unwrap();
        line.rsplit('`').nth(1).unwrap()
    };
    let server = Server::start();
    let mut db = server.owner();
    assert_eq!(
        db.text(&format!("SELECT '{}'::id_layout", example("A layout"))),
        example("A layout")
    );
    assert_eq!(
        db.int(&format!("SELECT id_from_base32('{}')", example("Base32"))),
        432511671823499267
    );
    assert_eq!(
        db.int(&format!("SELECT id_from_shortcode('{}')", example("A shortcode"))),
        2154602296692269830
    );
    assert_eq!(db.text("SELECT otid_thread_id(4194304)"), example("A thread's ID"));
    assert_eq!(db.int(&format!("SELECT shardid.adopt('{}')", example("A hand-off token"))), 5);
}
