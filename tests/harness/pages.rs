//! The SQL on the manual's pages.

use std::path::{Path, PathBuf};

use crate::Edition;

pub fn project_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(path)
}

/// The page's `sql` code blocks in order, but for those fenced as `sql norun` and those that
/// the edition under test cannot run.
pub fn sql_blocks(page: &str) -> Vec<String> {
    let text = std::fs::read_to_string(project_path(page)).unwrap();
    let blocks: Vec<String> = text
        .split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| block.strip_prefix("sql\n"))
        .filter(|block| Edition::under_test().can_run(block))
        .map(String::from)
        .collect();
    assert!(!blocks.is_empty(), "{page} has no SQL");
    blocks
}

/// All the SQL blocks under one heading, for pages whose steps run on different servers.
#[track_caller]
pub fn steps<const N: usize>(page: &str, heading: &str) -> [String; N] {
    let text = std::fs::read_to_string(project_path(page)).unwrap();
    let section = text.split("\n## ").find(|section| section.starts_with(heading)).expect(heading);
    let blocks: Vec<String> = section
        .split("```")
        .filter_map(|block| block.strip_prefix("sql\n"))
        .map(String::from)
        .collect();
    blocks.try_into().expect("the test runs every block of the section")
}
