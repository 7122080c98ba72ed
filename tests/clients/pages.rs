//! The code that the pages show is the code that the tests run.

use std::fs;
use std::process::Command;

use harness::{output_of, project_path};

fn without_spacing(code: &str) -> String {
    code.split_whitespace().collect()
}

#[test]
fn each_line_of_code_is_from_an_example_or_a_test() {
    let mut every_line = Command::new("grep");
    every_line.args(["-rhI", "", "--exclude-dir=node_modules"]);
    every_line.args(["examples", "clients/js/tests", "clients/python/tests"].map(project_path));
    let tested = without_spacing(&output_of(&mut every_line));

    for page in ["guides/clients", "operations/monitoring"] {
        let text = fs::read_to_string(project_path(&format!("docs/{page}.md"))).unwrap();
        let blocks = text.split("```").skip(1).step_by(2);
        // Other tests run the blocks of SQL and the sessions of Python.
        let code: Vec<_> = blocks
            .map(|block| block.split_once('\n').unwrap())
            .filter(|(language, _)| !["sql", "sh", "pycon"].contains(language))
            .collect();
        assert!(!code.is_empty(), "{page} shows no code");
        for line in code.iter().flat_map(|(_, block)| block.lines()) {
            assert!(tested.contains(&without_spacing(line)), "nothing runs, from {page}: {line}");
        }
    }
}
