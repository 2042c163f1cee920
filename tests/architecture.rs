//! The shape that `docs/architecture.md` promises, checked against the source.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

const RULE_SETS: [&str; 4] = ["restaurant", "cinema", "hotel", "flight"];
const PURE: [&str; 12] = [
    "history",
    "sheets",
    "forgetting",
    "values",
    "wire",
    "engine",
    "booking",
    "rules",
    "mapping",
    "audit",
    "notification",
    "payment",
];

/// Which modules each module uses.
type Graph = BTreeMap<String, BTreeSet<String>>;

/// A source file without its comments and tests.
struct Source {
    /// The path of its module, such as `["rules", "cinema", "show"]`.
    module: Vec<String>,
    code: String,
}

fn sources() -> Vec<Source> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let is_test = |name: &String| ["tests", "testing", "crash_simulation"].contains(&name.as_str());
    let read = |path: PathBuf| {
        let names = path.strip_prefix(&root).unwrap().with_extension("");
        let module = names.iter().map(|name| name.to_str().unwrap().to_owned()).filter(|name| name != "mod").collect();
        let text = fs::read_to_string(&path).unwrap();
        let lines = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
        Source { module, code: String::from_iter(lines.filter(|line| !line.trim().starts_with("//"))) }
    };
    files_under(&root).into_iter().map(read).filter(|source| !source.module.iter().any(is_test)).collect()
}

fn files_under(dir: &Path) -> Vec<PathBuf> {
    let paths = dir.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

impl Source {
    /// Lists the names that the code reaches directly under one of its ancestors, which is `depth` names long.
    fn uses_under(&self, depth: usize) -> BTreeSet<String> {
        let absolute = String::from_iter(self.module[..depth].iter().map(|name| format!("{name}::")));
        let prefixes = [format!("crate::{absolute}"), "super::".repeat(self.module.len() - depth)];
        let mut names = BTreeSet::new();
        for prefix in &prefixes {
            for (start, _) in self.code.match_indices(prefix).filter(|(start, _)| !self.code[..*start].ends_with("::"))
            {
                let rest = &self.code[start + prefix.len()..];
                let paths = rest
                    .strip_prefix('{')
                    .map_or(vec![rest], |list| list.split('}').next().unwrap().split(',').collect());
                let first_name =
                    |path: &str| path.trim().chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect();
                names.extend(paths.into_iter().map(first_name));
            }
        }
        names
    }
}

/// Returns how the children of one module use each other.
fn graph_under(parent: &[&str]) -> Graph {
    let depth = parent.len();
    let mut graph = Graph::new();
    for source in sources().iter().filter(|source| source.module.len() > depth && source.module[..depth] == *parent) {
        let own = &source.module[depth];
        graph.entry(own.clone()).or_default().extend(source.uses_under(depth).into_iter().filter(|name| name != own));
    }
    graph
}

/// Returns the modules that are in a circle of imports, or that use one.
fn in_circles(mut graph: Graph) -> Graph {
    while let Some(leaf) = graph.keys().find(|name| graph[*name].iter().all(|used| !graph.contains_key(used))).cloned()
    {
        graph.remove(&leaf);
    }
    graph
}

#[test]
fn no_imports_run_in_a_circle() {
    assert!(
        graph_under(&[])["processor"].contains("engine") && graph_under(&["rules", "cinema"])["show"].contains("hall")
    );
    let parents = [
        &[][..],
        &["engine"],
        &["booking"],
        &["rules", "restaurant"],
        &["rules", "cinema"],
        &["rules", "hotel"],
        &["rules", "flight"],
        &["rules", "restaurant", "room"],
    ];
    for parent in parents {
        assert_eq!(in_circles(graph_under(parent)), Graph::new(), "under {parent:?}");
    }
}

#[test]
fn what_decides_reads_no_clock_and_does_no_io() {
    let is_pure = |module: &[String]| {
        PURE.contains(&module[0].as_str()) || module.starts_with(&["processor".into(), "worker".into()])
    };
    for Source { module, code } in sources().into_iter().filter(|source| is_pure(&source.module)) {
        let impure = [
            "crate::outside",
            "rdkafka::",
            "tokio::",
            "sled::",
            "std::fs",
            "Time::now",
            "Instant::now",
            "rand::random",
        ];
        let found = Vec::from_iter(impure.into_iter().filter(|word| code.contains(word)));
        assert!(found.is_empty(), "{module:?} has {found:?}");
    }
}

#[test]
fn at_most_six_files_outside_a_rule_set_name_its_types() {
    for name in RULE_SETS {
        let is_own = |module: &[String]| {
            ["rules", "gateway"].contains(&module[0].as_str()) && module.get(1).is_some_and(|own| own == name)
        };
        let naming = sources()
            .into_iter()
            .filter(|source| !is_own(&source.module) && source.code.contains(&format!("{name}::")));
        let naming = Vec::from_iter(naming.map(|source| source.module.join("/")));
        assert!((1..=6).contains(&naming.len()), "{name} is named in {naming:?}");
    }
}
