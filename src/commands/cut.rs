//! Reads all partitions of a rule set as they were at one moment, with the messages that were then on their way.

use std::ops::ControlFlow;

use anyhow::{Context, ensure};
use rdkafka::Message;

use crate::engine::{Cut, Replica, Underway};
use crate::outside::kafka::{Cluster, FetchedRecord, Reader, Role};
use crate::outside::registry::SchemaCache;
use crate::rules::RuleSet;
use crate::values::Time;
use crate::wire::Payload;

/// Reads some of the `replicas` on, until all agree, and returns the messages that they have sent and not received.
///
/// The messages are JSON, since a Schema Registry's ids mean nothing in another deployment.
pub fn align(
    rules: &dyn RuleSet,
    (cluster, reader): (&Cluster, &Reader),
    schemas: &mut SchemaCache,
    replicas: &mut [Replica],
) -> anyhow::Result<Vec<Underway>> {
    let state_topic = cluster.topic(Role::State(rules.venue()));
    let mut cut = Cut::of(replicas)?;
    while let Some((partition, number)) = cut.behind().pop_first() {
        read_until_sent(reader, (&state_topic, partition), number, &mut replicas[partition as usize])
            .with_context(|| format!("partition {partition} of {state_topic} cannot be read"))?;
        cut = Cut::of(replicas)?;
    }

    let mut as_json = |payload: Payload<'_>| anyhow::Ok(rules.event_as_json(schemas.open(payload)?)?);
    let positions =
        (0..).zip(&*replicas).map(|(partition, it)| (partition, it.checkpoint().map_or(0, |at| at.next_offset)));
    let mut underway = Vec::new();
    reader.read_on(&cluster.topic(Role::Events(rules.venue())), positions, |record| {
        if let Some(postmark) = record.postmark().filter(|postmark| cut.is_underway(record.partition(), *postmark)) {
            let venue_id = String::from_utf8_lossy(record.key().unwrap_or_default()).into();
            let origin_time = postmark.origin_time;
            underway.push(as_json(record.content()).map(|value| Underway { venue_id, value, origin_time }));
        }
        ControlFlow::Continue(())
    })?;
    for (venue_id, payload, origin_time) in cut.unrelayed() {
        underway.push(as_json(payload).map(|value| Underway { venue_id: venue_id.clone(), value, origin_time }));
    }
    underway.into_iter().collect::<Result<_, _>>().context("a message between venues cannot be read")
}

/// Returns the time before which all that has happened has reached every venue that it concerns.
pub fn settled_before(underway: &[Underway], read_at: Time) -> Time {
    underway.iter().map(|message| message.origin_time).fold(read_at, Time::min)
}

fn read_until_sent(
    reader: &Reader,
    (topic, partition): (&str, i32),
    number: i64,
    replica: &mut Replica,
) -> anyhow::Result<()> {
    let from = replica.checkpoint_offset().map_or(0, |offset| offset + 1);
    let mut has_sent = Ok(false);
    reader.read_on(topic, [(partition, from)], |record| {
        let is_checkpoint = replica.read(record.offset(), record.key().unwrap_or_default(), record.payload(), |_| {});
        has_sent = is_checkpoint.and_then(|is_checkpoint| Ok(is_checkpoint && Cut::has_sent(replica, number)?));
        if has_sent == Ok(false) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    ensure!(has_sent?, "it lacks a message that another partition has received from it");
    ensure!(replica.matches_digest(), "it was compacted while it was being read. Run the command again");
    Ok(())
}
