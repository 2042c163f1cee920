//! Reads the file that lists the sources. Nothing here has `Debug`, since it holds secrets.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use super::signature::{Settings, Signature};
use crate::outside::kafka::legal_name;
use crate::values::check_chain;

/// One source of the file, whose mapping has yet to be read.
pub struct SourceEntry {
    pub name: String,
    pub chain: String,
    /// The path of its mapping, relative to the file.
    pub mapping: PathBuf,
    pub signature: Option<Signature>,
    pub topic: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    sources: BTreeMap<String, Written>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    chain: String,
    mapping: PathBuf,
    webhook: Option<Settings>,
    topic: Option<String>,
}

/// Parses and checks the TOML of a `--sources` file. No error quotes a value from it, since that may be a secret.
pub fn parse(toml: &str) -> Result<Vec<SourceEntry>, String> {
    let file: File = toml::from_str(toml).map_err(|error| {
        let start = error.span().map_or(0, |span| span.start);
        let line = 1 + toml.bytes().take(start).filter(|byte| *byte == b'\n').count();
        let names_only_fields = ["unknown field", "missing field"].iter().any(|own| error.message().starts_with(own));
        let usual = "expected [sources.NAME] once for each source, with text in quotes, and secrets in a list";
        format!("line {line}: {}", if names_only_fields { error.message() } else { usual })
    })?;
    if file.sources.is_empty() {
        return Err("it has no [sources.NAME]".into());
    }
    let checked = |(name, written): (String, Written)| {
        check(&name, written).map_err(|fault| format!("the source {name:?}: {fault}"))
    };
    file.sources.into_iter().map(checked).collect()
}

fn check(name: &str, written: Written) -> Result<SourceEntry, String> {
    let Written { chain, mapping, webhook, topic } = written;
    // The name becomes part of a URL and of a consumer group's name.
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    if !(1..=64).contains(&name.len()) || !name.bytes().all(is_plain) {
        return Err("its name must be 1 to 64 letters, digits, '-' and '_'".into());
    }
    check_chain(&chain)?;
    if webhook.is_none() && topic.is_none() {
        return Err("it needs a webhook or a topic".into());
    }
    if topic.as_deref().is_some_and(|topic| topic.is_empty() || legal_name(topic).is_err()) {
        return Err("its topic must be 1 to 200 letters, digits, '.', '_' and '-'".into());
    }
    let signature = webhook.map(Signature::new).transpose().map_err(|fault| format!("its webhook {fault}"))?;
    Ok(SourceEntry { name: name.to_owned(), chain, mapping, signature, topic })
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIST: &str = r#"[sources.tock]
chain = "bistro"
mapping = "tock.jq"
topic = "tock.reservations"
webhook = { scheme = "hmac-sha256", header = "X-Signature", secret = "hunter2" }
"#;

    #[test]
    fn a_source_may_have_both_a_webhook_and_a_topic() {
        let [source] = &parse(LIST).unwrap()[..] else { panic!("there is one source") };
        assert_eq!((source.name.as_str(), source.chain.as_str()), ("tock", "bistro"));
        assert!(source.signature.is_some() && source.topic.is_some());
    }

    #[test]
    fn a_mistake_is_named_and_no_secret_is_quoted() {
        for (right, wrong, words) in [
            ("mapping =", "maping =", "line 3: unknown field `maping`"),
            ("secret =", "secrets =", "line 5: expected"),
            ("\"hunter2\"", "hunter2", "line 5: expected"),
            ("\"hunter2\"", "\" \"", "needs a secret"),
            ("hmac-sha256", "hunter2", "needs the scheme"),
            ("hmac-sha256", "fixed-secret", "at least 16 characters"),
            ("hmac-sha256", "waitwhile", "needs the url"),
            ("bistro", "bistro/soho", "a chain is the part"),
            ("sources.tock", "sources.\"a b\"", "its name must be"),
            ("tock.reservations", "^tock", "its topic must be"),
        ] {
            let why = parse(&LIST.replace(right, wrong)).err().unwrap();
            assert!(why.contains(words) && !why.contains("hunter2"), "{wrong}: {why}");
        }
    }
}
