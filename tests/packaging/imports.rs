//! The source's imports point one way.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use harness::project_path;

type Imports = BTreeMap<String, BTreeSet<String>>;

/// The first names of the paths that follow `prefix`: `a` of `a::b`, or `a` and `c` of `{a, c::d}`.
fn names_after(source: &str, prefix: &str) -> Vec<String> {
    let first_name = |path: &str| {
        path.trim().chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect::<String>()
    };
    let names = |rest: &str| match rest.strip_prefix('{') {
        Some(list) => list.split(';').next().unwrap().split(',').map(first_name).collect(),
        None => vec![first_name(rest)],
    };
    source.split(prefix).skip(1).flat_map(names).collect()
}

/// What each file and folder in `dir` imports, by the folder's own path or by `super::`.
fn imports(dir: &Path, path: &str) -> Imports {
    fn source(path: &Path) -> String {
        match fs::read_dir(path) {
            Ok(entries) => entries.map(|entry| source(&entry.unwrap().path())).collect(),
            Err(_) => fs::read_to_string(path).unwrap(),
        }
    }
    let mut all = Imports::new();
    for entry in fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
        let (name, source) = (entry.file_stem().unwrap().to_str().unwrap(), source(&entry));
        let mut used = BTreeSet::from_iter(names_after(&source, path));
        if entry.is_dir() {
            assert_no_circle(&entry, &format!("{path}{name}::"));
        } else {
            used.extend(names_after(&source, "super::"));
        }
        used.remove(name);
        all.insert(name.into(), used);
    }
    all
}

/// What is left once the modules that import none of the others are taken away, over and over.
fn in_circles(mut imports: Imports) -> Vec<String> {
    loop {
        let left: Vec<String> = imports.keys().cloned().collect();
        imports.retain(|_, used| left.iter().any(|name| used.contains(name)));
        if imports.len() == left.len() {
            return left;
        }
    }
}

fn assert_no_circle(dir: &Path, path: &str) {
    assert_eq!(in_circles(imports(dir, path)), [""; 0], "in {}", dir.display());
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    assert_no_circle(&project_path("src"), "crate::");
    assert_no_circle(&project_path("crates/shardid/src"), "crate::");
}

#[test]
fn a_circle_would_be_found() {
    let dir = tempfile::tempdir().unwrap();
    for (file, source) in
        [("a.rs", "use super::{b, d};"), ("b.rs", "use crate::a::A;"), ("d.rs", "use std::fs;")]
    {
        fs::write(dir.path().join(file), source).unwrap();
    }
    assert_eq!(in_circles(imports(dir.path(), "crate::")), ["a", "b"]);
}
