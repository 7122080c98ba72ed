//! The packages of `clients/`, installed from their archives. Each has its tests in its own language.

use std::os::unix::fs::symlink;
use std::process::Command;

use harness::{Edition, Server, from_script, output_of, project_path};

use super::Example;

const WHEEL: &str = "-py3-none-any.whl";
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// A copy of the packages' tests with no source beside them.
fn tests_of(package: &str) -> Example {
    let mut example = Example::empty();
    output_of(Command::new("cp").arg(project_path("clients/vectors.jsonl")).arg(&example.dir));
    example.dir.push(package);
    std::fs::create_dir(&example.dir).unwrap();
    let tests = project_path("clients").join(package).join("tests");
    output_of(Command::new("cp").arg("-R").arg(tests).arg(&example.dir));
    example
}

fn edition() -> &'static str {
    if Edition::is_native() { "native" } else { "sql" }
}

/// Installs the archive whose name has that ending, and gives pytest the arguments.
fn pytest(python: &str, archive: &str, arguments: &str) {
    let (example, python) = (tests_of("python"), from_script(python));
    let archive = from_script("SHARDID_PACKAGES").join(format!("pg_shardid-{VERSION}{archive}"));
    let install = "-m pip install -q --no-index --no-build-isolation --target site";
    output_of(example.command(&python, install).arg(archive));
    for page in ["clients.md", "urls.md"] {
        std::fs::copy(project_path("docs/guides").join(page), example.dir.join(page)).unwrap();
    }
    let mut pytest = example.command(&python, &format!("-m pytest -q {arguments}"));
    output_of(pytest.env("PYTHONPATH", example.dir.join("site")).env("SHARDID_EDITION", edition()));
}

fn node_test(modules: &str, files: &str) {
    let (example, modules) = (tests_of("js"), from_script(modules));
    std::fs::write(example.dir.join("package.json"), r#"{"type": "module"}"#).unwrap();
    let archive = from_script("SHARDID_PACKAGES").join(format!("pg-shardid-{VERSION}.tgz"));
    output_of(
        example.command("npm", "install --offline --no-audit --no-update-notifier").arg(archive),
    );
    symlink(&modules, example.dir.with_file_name("node_modules")).unwrap();
    let path = format!("{}/.bin:{}", modules.display(), from_script("PATH").display());
    // Optimizing PGlite's WebAssembly costs more time than its test could gain.
    let options = "--liftoff-only --test --test-concurrency=1";
    let mut node = example.command("node", &format!("{options} {files}"));
    output_of(node.env("PATH", path).env("SHARDID_EDITION", edition()));
}

#[test]
fn the_bundled_sql_updates_an_earlier_release() {
    let server = Server::of_release("0.2.0");
    let mut db = server.owner();
    let before = db.int("SELECT next_id(5)");
    let bundle = server.dir().join("sql.json");
    output_of(Command::new(project_path("clients/bundle-sql")).arg(&bundle));
    let bundle: serde_json::Value =
        serde_json::from_slice(&std::fs::read(bundle).unwrap()).unwrap();
    for statement in bundle["full"].as_array().unwrap() {
        db.client.batch_execute(statement.as_str().unwrap()).unwrap();
    }
    assert!(db.int("SELECT next_id(5, shardid.layout())") > before);
}

#[test]
fn python_functions_and_pages_from_the_source_archive() {
    let files = "tests/test_functions.py --doctest-glob=*.md clients.md urls.md";
    pytest("SHARDID_PYTHON", ".tar.gz", files);
}

#[test]
fn sqlalchemy_and_alembic() {
    pytest("SHARDID_PYTHON", WHEEL, "tests/test_sqlalchemy.py");
}

#[test]
#[ignore = "needs PostgreSQL 14"]
fn django_5() {
    pytest("SHARDID_PYTHON", WHEEL, "tests/test_django.py");
}

#[test]
#[ignore = "needs PostgreSQL 14 and Python 3.12"]
fn django_6() {
    pytest("SHARDID_DJANGO_6_PYTHON", WHEEL, "tests/test_django.py");
}

#[test]
fn javascript_functions_and_installing() {
    node_test("SHARDID_JS_MODULES", "tests/functions.test.js tests/install.test.js");
}

#[test]
fn drizzle_0() {
    node_test("SHARDID_JS_MODULES", "tests/drizzle.test.js");
}

#[test]
fn drizzle_1() {
    node_test("SHARDID_DRIZZLE_1_MODULES", "tests/drizzle.test.js");
}
