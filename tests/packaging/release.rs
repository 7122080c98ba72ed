//! What one release owes the next: upgrades that equal a fresh install, one version
//! number, and a shared-memory format that another library recognises or refuses.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use harness::{
    Edition, Installation, Server, Spare, assert_increasing, built, extension_files_in, output_of,
    project_path, releases, script,
};

const VERSION: &str = env!("CARGO_PKG_VERSION");

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(project_path("").join(path)).unwrap()
}

fn generated_sql() -> String {
    read(built().join(format!("pg_shardid--{VERSION}.sql")))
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
fn every_release_upgrades_to_what_a_fresh_install_has() {
    let rehearsal = Rehearsal::start();
    let fresh = rehearsal.objects(VERSION, &generated_sql(), VERSION);
    for version in releases(Edition::Native) {
        let sql = script(&format!("extension/pg_shardid--{version}.sql"));
        let differences = differences(&rehearsal.objects(&version, &sql, VERSION), &fresh);
        assert!(
            differences.is_empty(),
            "upgrading {version} does not give a fresh {VERSION}:\n{differences}"
        );
    }
}

/// A connection keeps its library through an update.
#[test]
fn the_generators_need_nothing_that_the_library_of_0_2_0_lacks() {
    let symbols = Server::start().owner().rows(
        "SELECT DISTINCT used.prosrc FROM pg_proc AS generator, pg_proc AS used
         WHERE generator.proname IN ('next_id', 'otid_generate') AND used.oid IN (generator.oid, generator.prosupport)
           AND used.prosrc ~ '^[a-z_]+_wrapper$'",
    );
    assert!(symbols.contains(&"next_id_wrapper".into()));
    let earlier = script("extension/pg_shardid--0.2.0.sql");
    for symbol in symbols {
        assert!(earlier.contains(&format!("'{symbol}'")), "{symbol}");
    }
}

#[test]
fn an_update_takes_over_a_function_that_the_owner_planted_under_a_new_name() {
    let server = Server::of_release("0.1.0");
    let mut db = server.owner();
    db.run(
        "CREATE FUNCTION id_to_prefixed(id bigint, prefix text) RETURNS text LANGUAGE sql AS 'SELECT $2';
         ALTER EXTENSION pg_shardid ADD FUNCTION id_to_prefixed; ALTER EXTENSION pg_shardid UPDATE",
    );
    db.fails("ALTER FUNCTION id_to_prefixed CALLED ON NULL INPUT", "42501");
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
    const FORMAT: &[u8] = b"pg_shardid/shm/3";
    let mut library = fs::read(
        Path::new(&Installation::under_test().config("--pkglibdir")).join("pg_shardid.so"),
    )
    .unwrap();
    let places: Vec<usize> =
        (0..library.len()).filter(|&at| library[at..].starts_with(FORMAT)).collect();
    assert_eq!(places.len(), 1, "the library names its format once");

    let mut server = Server::start();
    for (name, format) in [("same_format", b'3'), ("format_before", b'2'), ("other_format", b'1')] {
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

    // Where a library of the format before came first, a release still waits for its transactions.
    server.restart();
    let mut before = server.owner();
    ids.push(before.int("BEGIN; SELECT format_before(5)"));
    ids.push(server.owner().int("SELECT next_id(5)"));
    let mut releasing = server.owner();
    releasing.run("SET lock_timeout = 100");
    releasing.fails("CALL shardid.release(5, NULL)", "55P03");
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
