//! Reads the file that lists the sources, and the mappings.

use std::path::Path;

use anyhow::{Context, anyhow};

use super::flags::read_settings;
use crate::rule_sets;
use crate::sources::{self, Mapper, Source, SourceEntry};

/// Reads a `--sources` file, and fails unless each of its mappings compiles.
pub fn read_sources(path: &Path) -> anyhow::Result<Vec<Source>> {
    let entries = sources::parse_list(&read_settings(path)?).map_err(|why| anyhow!("{}: {why}", path.display()))?;
    let folder = path.parent().unwrap_or(Path::new(""));
    let mut sources = Vec::new();
    for SourceEntry { name, chain, mapping, signature, topic } in entries {
        let mapper = read_mapping(&folder.join(mapping), &chain)?;
        sources.push(Source { name, chain: chain.into(), mapper, signature, topic });
    }
    Ok(sources)
}

/// Reads a mapping. If it does not compile, the error names the file, the line and the cause.
pub fn read_mapping(path: &Path, chain: &str) -> anyhow::Result<Mapper> {
    // jq ends a comment only at LF, so with CR alone a file's first comment would swallow the rest of it.
    let code = read_settings(path)?.replace("\r\n", "\n").replace('\r', "\n");
    Mapper::new(&code, chain, rule_sets::all()).with_context(|| path.display().to_string())
}
