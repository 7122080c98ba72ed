//! Runs each `.slt` file of this folder as a test, on a server of its own. CONTRIBUTING.md has the format.

mod session;

use std::cell::RefCell;
use std::future::ready;
use std::path::Path;

use harness::{Edition, Installation, Setup, project_path};
use sqllogictest::harness::{Arguments, Failed, Trial, glob, run};
use sqllogictest::{Condition, Connection, Record, Runner, parse_file};

use session::Session;

fn main() {
    let tests = project_path("tests");
    let files = glob(&format!("{}/sql/**/*.slt", tests.display())).unwrap();
    let trials = files.map(Result::unwrap).map(|path| {
        let name = path.strip_prefix(&tests).unwrap().with_extension("");
        let name = name.to_str().unwrap().replace('/', "::");
        let ignored = name.contains(if Edition::is_native() { "::plain::" } else { "::native::" });
        Trial::test(name, move || run_file(&path)).with_ignored_flag(ignored)
    });
    run(&Arguments::from_args(), trials.collect()).exit();
}

/// What `onlyif` and `skipif` may name, and whether each holds.
fn labels() -> Vec<(String, bool)> {
    let (native, major) = (Edition::is_native(), Installation::under_test().major());
    let majors = (14..=19).map(|first| (format!("pg{first}+"), major >= first));
    majors.chain([("native".into(), native), ("sql".into(), !native)]).collect()
}

fn run_file(path: &Path) -> Result<(), Failed> {
    let records = parse_file(path)?;
    let movable_clock = records.iter().any(
        |record| matches!(record, Record::Statement { sql, .. } if sql.starts_with(session::CLOCK)),
    );
    let server = Setup { one_layout: true, movable_clock, ..Setup::default() }.start();
    // The runner opens a connection when a record first names it, and does not pass the name on.
    let role = RefCell::new(String::from("owner"));
    let mut runner = Runner::new(|| ready(Session::open(&server, &role.borrow())));
    let labels = labels();
    labels.iter().filter(|(_, holds)| *holds).for_each(|(label, _)| runner.add_label(label));

    for record in records {
        match &record {
            Record::Condition(Condition::OnlyIf { label } | Condition::SkipIf { label })
                if !labels.iter().any(|(known, _)| known == label) =>
            {
                return Err(format!("no condition is named {label}").into());
            }
            Record::Statement { connection, .. }
            | Record::Query { connection, .. }
            | Record::Let { connection, .. } => {
                role.replace(match connection {
                    Connection::Default => "owner".into(),
                    Connection::Named(name) => name.split('.').next().unwrap().into(),
                });
            }
            _ => {}
        }
        runner.run(record).map_err(|error| error.display(false).to_string())?;
    }
    Ok(())
}
