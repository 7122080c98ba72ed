//! The code that the pages show is the code that the tests run.

use std::fs;
use std::process::Command;

use harness::{output_of, project_path};

fn without_spacing(code: &str) -> String {
    code.split_whitespace().collect()
}

#[test]
fn each_block_of_code_is_from_an_example() {
    let skipped =
        ["node_modules", "target", "__pycache__"].map(|dir| format!("--exclude-dir={dir}"));
    let mut every_line = Command::new("grep");
    every_line.args(["-rhI", ""]).args(skipped).arg(project_path("examples"));
    let examples = without_spacing(&output_of(&mut every_line));

    for page in ["guides/clients", "guides/decoding", "guides/citus", "operations/monitoring"] {
        let text = fs::read_to_string(project_path(&format!("docs/{page}.md"))).unwrap();
        let tested = text.split("\n## ").filter(|section| !section.starts_with("Hibernate"));
        let blocks = tested.flat_map(|section| section.split("```").skip(1).step_by(2));
        let code: Vec<_> = blocks
            .map(|block| block.split_once('\n').unwrap())
            .filter(|(language, _)| !["sql", "sh"].contains(language))
            .collect();
        assert!(!code.is_empty(), "{page} shows no code");
        for (_, block) in code {
            assert!(
                examples.contains(&without_spacing(block)),
                "no example has, from {page}:\n{block}"
            );
        }
    }
}
