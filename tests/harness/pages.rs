//! The SQL on the manual's pages.

use std::path::{Path, PathBuf};

pub fn project_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The page's `sql` code blocks in order, but for those fenced as `sql norun`.
pub fn sql_blocks(page: &str) -> Vec<String> {
    let text = std::fs::read_to_string(project_path(page)).unwrap();
    let blocks: Vec<String> = text
        .split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| block.strip_prefix("sql\n"))
        .map(String::from)
        .collect();
    assert!(!blocks.is_empty(), "{page} has no SQL");
    blocks
}
