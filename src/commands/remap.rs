//! Puts the documents of `unmapped` dead letters through their mappings again, for `dead-letters --resend`.

use std::path::Path;

use anyhow::Context;
use rdkafka::Message;
use rdkafka::message::{Header, OwnedHeaders, OwnedMessage};

use super::publisher::event_framings;
use super::source_files::read_sources;
use crate::outside::kafka::{Cluster, FetchedRecord, Role};
use crate::outside::registry::Registry;
use crate::sources;
use crate::wire::Cause;

/// Replaces each `unmapped` letter with one letter of the same name for each event that its document now gives. Those
/// are then judged and sent like any other event's. `skip` is told the name of a letter that cannot be mapped, and why.
pub fn remap(
    letters: Vec<(String, OwnedMessage)>,
    sources_file: Option<&Path>,
    cluster: &Cluster,
    registry: Option<&Registry>,
    mut skip: impl FnMut(&str, &str),
) -> anyhow::Result<Vec<(String, OwnedMessage)>> {
    // A letter that was cut short is passed on, and refused as any such letter is.
    let is_document = |letter: &OwnedMessage| {
        letter.header("cause") == Some(Cause::Unmapped.into()) && letter.header("truncated").is_none()
    };
    if !letters.iter().any(|(_, letter)| is_document(letter)) {
        return Ok(letters);
    }
    let path = sources_file.context("unmapped letters go through their mappings again, so give --sources")?;
    let mut listed = read_sources(path)?;
    let formats = event_framings(cluster, registry)?;
    let mut remapped = Vec::new();
    for (name, letter) in letters {
        if !is_document(&letter) {
            remapped.push((name, letter));
            continue;
        }
        let Some(source) = listed.iter_mut().find(|source| letter.key() == Some(source.name.as_bytes())) else {
            skip(&name, &format!("its source is not in {}", path.display()));
            continue;
        };
        let mapped = source.mapper.map(letter.payload().unwrap_or_default())?;
        match mapped.and_then(|events| sources::check(&events, &formats)) {
            Ok(events) if events.is_empty() => super::complain(format_args!("{name} now maps to no event")),
            Ok(events) => {
                for (rule_set, event) in events {
                    let topic = cluster.topic(Role::Events(formats[rule_set].0.venue()));
                    remapped.push((name.clone(), letter_of_event(&letter, &topic, event.value)));
                }
            }
            Err(why) => skip(&name, &why.detail),
        }
    }
    Ok(remapped)
}

/// Makes the letter that an event would have had, if it had come on `topic` when its document came.
fn letter_of_event(of_document: &OwnedMessage, topic: &str, event: Vec<u8>) -> OwnedMessage {
    let headers = OwnedHeaders::new()
        .insert(Header { key: "origin_topic", value: Some(topic) })
        .insert(Header { key: "origin_time", value: of_document.header("origin_time") });
    let (partition, offset) = (of_document.partition(), of_document.offset());
    let letters_topic = of_document.topic().to_owned();
    OwnedMessage::new(Some(event), None, letters_topic, of_document.timestamp(), partition, offset, Some(headers))
}
