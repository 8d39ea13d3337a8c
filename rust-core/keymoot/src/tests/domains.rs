use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::hash::Domain;

/// Leaves out tests, which may repeat a domain in order to play a party that cheats.
fn sources(path: &Path) -> Vec<PathBuf> {
    if path.file_stem().is_some_and(|stem| stem == "tests") {
        Vec::new()
    } else if path.is_dir() {
        fs::read_dir(path).unwrap().flat_map(|entry| sources(&entry.unwrap().path())).collect()
    } else {
        Vec::from_iter(path.extension().is_some_and(|extension| extension == "rs").then(|| path.to_owned()))
    }
}

#[test]
fn no_two_uses_share_a_domain() {
    let mut seen = BTreeMap::new();
    for path in sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("..")) {
        let source = fs::read_to_string(&path).unwrap().replace("struct Domain(", "");
        for rest in source.split("Domain(").skip(1) {
            let literal = rest.trim_start().strip_prefix('"').and_then(|rest| rest.split_once('"'));
            let (domain, _) = literal.unwrap_or_else(|| panic!("a domain in {path:?} is not a literal"));
            if let Some(other) = seen.insert(domain.to_owned(), path.clone()) {
                panic!("{domain} is in both {other:?} and {path:?}");
            }
        }
    }
    assert!(seen.contains_key("order/v1") && seen.contains_key("records/v1/mask"), "the search is broken");
}

#[test]
fn a_domain_cannot_run_into_the_value() {
    assert_ne!(Domain("a").hash(b"bc"), Domain("ab").hash(b"c"));
    assert_ne!(Domain("a").hash(b"c"), Domain("b").hash(b"c"));
    assert_ne!(Domain("a").hash(&("b", "cd")), Domain("a").hash(&("bc", "d")));
}
