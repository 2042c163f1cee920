//! `dead-letters` lists the records that could not be used, and can send them to their topics again.

use std::collections::{BTreeSet, HashMap};
use std::io::{Write, stdout};
use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::{bail, ensure};
use clap::builder::BoolishValueParser;
use rdkafka::Message;
use rdkafka::message::{BorrowedMessage, OwnedMessage};

use super::flags::{Dedup, Kafka, PartitionerFlag};
use super::publisher::{Publisher, counted};
use super::remap::remap;
use crate::engine::{Overwrite, OverwriteKind};
use crate::outside::kafka::{Admin, Cluster, FetchedRecord, RESENT_HEADER, Reader, Role};
use crate::outside::registry::SchemaCache;
use crate::rules::RuleSet;
use crate::values::{Id, Time};
use crate::wire::{Cause, Payload};
use crate::{notification, rule_sets};

#[derive(clap::Args)]
pub struct Args {
    /// Only these letters, as the list names them
    #[arg(value_name = "PARTITION:OFFSET", value_parser = parse_letter_name)]
    letters: Vec<(i32, i64)>,

    /// Only the letters with this cause
    #[arg(long, env = "MAITRED_CAUSE")]
    cause: Option<Cause>,

    /// Send the chosen letters again, each with the right key and to the right partition
    #[arg(long, env = "MAITRED_RESEND", value_parser = BoolishValueParser::new())]
    resend: bool,

    /// The chains' own systems, through whose mappings unmapped letters are sent again
    #[arg(long, env = "MAITRED_SOURCES", value_name = "FILE")]
    sources: Option<PathBuf>,

    #[command(flatten)]
    dedup: Dedup,

    #[command(flatten)]
    hashing: PartitionerFlag,

    #[command(flatten)]
    kafka: Kafka,
}

fn parse_letter_name(text: &str) -> Result<(i32, i64), &'static str> {
    const EXPECTED: &str = "expected a partition and an offset, such as 3:17";
    let (partition, offset) = text.split_once(':').ok_or(EXPECTED)?;
    partition.parse().ok().zip(offset.parse().ok()).ok_or(EXPECTED)
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let cluster = &args.kafka.cluster()?;
    if args.resend { resend(args, cluster) } else { list(args, cluster) }
}

fn list(args: &Args, cluster: &Cluster) -> anyhow::Result<()> {
    let mut count = 0;
    for_each_chosen(args, cluster, |name, letter| {
        if count == 0 {
            writeln!(stdout(), "{:<10} {:<20} {:<16} {:<24} DETAIL", "LETTER", "WRITTEN", "CAUSE", "KEY")?;
        }
        count += 1;
        let written_at = Time::from_ms(written_at(letter).ms() / 1000 * 1000).to_string();
        let cause = printable(letter.raw_header("cause"));
        let key = printable(letter.key());
        let detail = printable(letter.raw_header("detail"));
        Ok(writeln!(stdout(), "{name:<10} {written_at:<20} {cause:<16} {key:<24} {detail}")?)
    })?;
    Ok(writeln!(stdout(), "{}", counted(count, "dead letter"))?)
}

/// Turns a producer's bytes into short text without control characters, so that they cannot steer the terminal.
fn printable(bytes: Option<&[u8]>) -> String {
    let text = bytes.map_or("-".into(), String::from_utf8_lossy);
    text.chars()
        .take(500)
        .map(|character| if character.is_control() { char::REPLACEMENT_CHARACTER } else { character })
        .collect()
}

/// Sends each chosen letter to the topic that it came from. It fails at the end if any had to be skipped.
fn resend(args: &Args, cluster: &Cluster) -> anyhow::Result<()> {
    ensure!(args.cause.is_some() || !args.letters.is_empty(), "--resend needs a choice: name letters, or give --cause");
    let open = |role| Publisher::new(cluster, role, args.hashing.partitioner);
    let texts = open(Role::Notifications)?;
    let registry = args.kafka.registry()?;
    let mut skipped = 0;
    let mut skip = |name: &str, why: &str| {
        skipped += 1;
        super::complain(format_args!("{name} is not sent again: {}", printable(Some(why.as_bytes()))));
    };
    let chosen = letters_to_resend(args, cluster)?;
    let letters = remap(chosen, args.sources.as_deref(), cluster, registry.as_ref(), &mut skip)?;
    let mut schemas = SchemaCache::new(registry);
    let origin_times = read_origin_times(cluster)?;
    let mut inputs = Vec::new();
    for rules in rule_sets::all() {
        let input = open(Role::Events(rules.venue()))?;
        let history = InputHistory::read(rules, cluster, &input, &letters, &origin_times, &mut schemas)?;
        inputs.push((input, history));
    }
    // An error here is returned only after the letters that are already queued have been flushed and counted.
    let queued = letters.iter().try_for_each(|(name, letter)| {
        let payload = schemas.open(letter.content())?;
        match destination_of(letter, payload, cluster, &inputs, &texts) {
            Ok((publisher, key)) => {
                let place = (publisher.topic.as_str(), publisher.routing.partition_of(key.as_bytes()));
                publisher.producer.send_with_origin(
                    place,
                    key.as_bytes(),
                    payload,
                    (RESENT_HEADER, name),
                    publisher.receipt(),
                );
            }
            Err(why) => skip(name, &why),
        }
        anyhow::Ok(())
    });
    let remedy = "Run the command again: repeats are dropped";
    let mut events_sent = 0;
    for (input, _) in &inputs {
        events_sent += input.flush(remedy)?;
    }
    let texts_sent = texts.flush(remedy)?;
    writeln!(stdout(), "sent {} and {} again", counted(events_sent, "event"), counted(texts_sent, "text"))?;
    queued?;
    ensure!(skipped == 0, "skipped {}", counted(skipped, "dead letter"));
    Ok(())
}

/// Returns the publisher and the key with which a letter is sent again, or the reason why it must not be.
fn destination_of<'a>(
    letter: &OwnedMessage,
    payload: Payload<'_>,
    cluster: &Cluster,
    inputs: &'a [(Publisher, InputHistory)],
    texts: &'a Publisher,
) -> Result<(&'a Publisher, Id), String> {
    if letter.header("truncated").is_some() {
        return Err("it was cut short".into());
    }
    let topic = letter.header("origin_topic").unwrap_or_default();
    if let Some((input, history)) = inputs.iter().find(|(input, _)| input.topic == topic) {
        Ok((input, history.event_key(payload, origin_time(letter))?))
    } else if topic == cluster.topic(Role::Payments) {
        Err("its venue asks again by itself".into())
    } else if topic == texts.topic {
        Ok((texts, text_key(payload)?))
    } else {
        Err("it is from none of this deployment's topics".into())
    }
}

/// Returns the chosen letters with their names, in the order in which their records were first written. They have to be
/// sorted, because a producer with the wrong key scatters one venue's events over the partitions.
fn letters_to_resend(args: &Args, cluster: &Cluster) -> anyhow::Result<Vec<(String, OwnedMessage)>> {
    let mut letters = Vec::new();
    let mut too_old = 0;
    for_each_chosen(args, cluster, |name, letter| {
        // A letter this old may have been sent again before, and the processor would no longer see that it is a repeat.
        // It is therefore sent only if it is named.
        if args.letters.is_empty() && Time::now().ms_since(written_at(letter)) > args.dedup.window_ms() {
            too_old += 1;
        } else {
            letters.push((name.to_owned(), letter.detach()));
        }
        Ok(())
    })?;
    if too_old > 0 {
        let count = counted(too_old, "dead letter");
        super::complain(format_args!("passing over {count} from before the dedup window; name those that are wanted"));
    }
    letters.sort_by_cached_key(|(_, letter)| origin_time(letter));
    Ok(letters)
}

fn written_at(letter: &impl Message) -> Time {
    Time::from_ms(letter.timestamp().to_millis().unwrap_or(0))
}

/// Returns when a letter's record was first written, or the letter's own time if it does not say.
fn origin_time(letter: &impl FetchedRecord) -> Time {
    letter.header("origin_time").and_then(|at| at.parse().ok()).unwrap_or(written_at(letter))
}

/// Returns the [`origin_time`] of every dead letter, by the letter's name.
fn read_origin_times(cluster: &Cluster) -> anyhow::Result<HashMap<String, Time>> {
    let partitions = 0..Admin::new(cluster)?.describe(Role::DeadLetters)?.partitions;
    let mut origin_times = HashMap::new();
    Reader::for_tool(cluster)?.read_to_end(&cluster.topic(Role::DeadLetters), partitions, |letter| {
        origin_times.insert(format!("{}:{}", letter.partition(), letter.offset()), origin_time(letter));
        ControlFlow::Continue(())
    })?;
    Ok(origin_times)
}

/// When an input topic last changed each thing that the chosen letters would overwrite. It keeps an old letter from
/// undoing a newer event.
struct InputHistory {
    rules: &'static dyn RuleSet,
    /// The key is the thing's venue, its kind and its id.
    changes: HashMap<(Id, &'static str, Id), LastChange>,
}

/// When one thing was last changed in any way, and when it was last ended.
#[derive(Default)]
struct LastChange {
    set_at: Time,
    ended_at: Time,
}

impl LastChange {
    fn note(&mut self, kind: OverwriteKind, time: Time) {
        self.set_at = time.max(self.set_at);
        if kind == OverwriteKind::Ends {
            self.ended_at = time.max(self.ended_at);
        }
    }
}

impl InputHistory {
    /// Finds what the letters from `input` would overwrite, and then reads when the topic last changed those things.
    fn read(
        rules: &'static dyn RuleSet,
        cluster: &Cluster,
        input: &Publisher,
        letters: &[(String, OwnedMessage)],
        origin_times: &HashMap<String, Time>,
        schemas: &mut SchemaCache,
    ) -> anyhow::Result<Self> {
        let mut history = Self { rules, changes: HashMap::new() };
        for (_, letter) in letters.iter().filter(|(_, letter)| letter.header("origin_topic") == Some(&input.topic)) {
            if let Ok((venue_id, overwrites)) = read_event(rules, schemas.open(letter.content())?) {
                for Overwrite { what, id, .. } in overwrites {
                    history.changes.insert((venue_id.clone(), what, id), LastChange::default());
                }
            }
        }
        history.read_changes(cluster, input, origin_times, schemas)?;
        Ok(history)
    }

    /// Fills in the times in `changes`, from the partitions that their venues belong to.
    fn read_changes(
        &mut self,
        cluster: &Cluster,
        input: &Publisher,
        origin_times: &HashMap<String, Time>,
        schemas: &mut SchemaCache,
    ) -> anyhow::Result<()> {
        let venues = BTreeSet::from_iter(self.changes.keys().map(|(venue_id, ..)| venue_id.as_bytes().to_vec()));
        let partitions = BTreeSet::from_iter(venues.iter().map(|venue_id| input.routing.partition_of(venue_id)));
        let mut result = Ok(());
        Reader::for_tool(cluster)?.read_to_end(&input.topic, partitions, |record| {
            // A record in the wrong partition has changed nothing.
            if let Some(key) = record.key()
                && venues.contains(key)
                && input.routing.partition_of(key) == record.partition()
            {
                match schemas.open(record.content()) {
                    Ok(payload) => self.note_event(key, payload, first_written_at(record, origin_times)),
                    Err(error) => result = Err(error),
                }
            }
            if result.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        Ok(result?)
    }

    /// Notes what an event changed. One that is malformed, or whose key is not its venue's id, has changed nothing.
    fn note_event(&mut self, key: &[u8], payload: Payload<'_>, time: Time) {
        let Ok((venue_id, overwrites)) = read_event(self.rules, payload) else { return };
        if venue_id.as_bytes() != key {
            return;
        }
        for Overwrite { what, id, kind } in overwrites {
            if let Some(change) = self.changes.get_mut(&(venue_id.clone(), what, id)) {
                change.note(kind, time);
            }
        }
    }

    /// Returns the key with which an event is sent again. An event that is still bad is refused, since it would only
    /// become a dead letter again, and so is one that would undo something that came after `origin`.
    fn event_key(&self, payload: Payload<'_>, origin: Time) -> Result<Id, String> {
        let (venue_id, overwrites) = read_event(self.rules, payload)?;
        for Overwrite { what, id, kind } in overwrites {
            let Some(change) = self.changes.get(&(venue_id.clone(), what, id)) else { continue };
            let changed_at = if kind == OverwriteKind::Adds { change.ended_at } else { change.set_at };
            if changed_at > origin {
                return Err(format!("it would undo a newer event, which was about {what} at {changed_at}"));
            }
        }
        Ok(venue_id)
    }
}

/// Returns the time of an input record. One that was sent again counts as being as old as its dead letter says.
fn first_written_at(record: &BorrowedMessage<'_>, origin_times: &HashMap<String, Time>) -> Time {
    let origin = record.header(RESENT_HEADER).and_then(|letter| origin_times.get(letter).copied());
    origin.unwrap_or(written_at(record))
}

/// Returns an event's venue and the things that it overwrites, or the reason why it cannot be used.
fn read_event(rules: &dyn RuleSet, payload: Payload<'_>) -> Result<(Id, Vec<Overwrite>), String> {
    let event = rules.inspect_event(payload).map_err(|why| why.detail)?;
    Ok((event.venue_id, event.overwrites))
}

/// Returns the key with which a notification is sent again, unless it is unreadable or has expired.
fn text_key(payload: Payload<'_>) -> Result<Id, String> {
    let text = notification::CODEC.decode(payload).map_err(|why| why.detail)?;
    if text.expires_at < Time::now() {
        return Err(format!("the text went stale at {}", text.expires_at));
    }
    Ok(text.venue_id().into())
}

/// Passes each letter that the arguments choose to `each`, with its name. It fails if a named letter does not exist.
fn for_each_chosen(
    args: &Args,
    cluster: &Cluster,
    mut each: impl FnMut(&str, &BorrowedMessage<'_>) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let topic = cluster.topic(Role::DeadLetters);
    let reader = Reader::for_tool(cluster)?;
    let mut unseen = BTreeSet::from_iter(args.letters.iter().copied());
    for partition in 0..Admin::new(cluster)?.describe(Role::DeadLetters)?.partitions {
        let mut result = anyhow::Ok(());
        reader.read_to_end(&topic, [partition], |letter| {
            let is_named = unseen.remove(&(partition, letter.offset())) || args.letters.is_empty();
            if is_named && args.cause.is_none_or(|cause| letter.header("cause") == Some(cause.into())) {
                result = each(&format!("{partition}:{}", letter.offset()), letter);
            }
            if result.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        result?;
    }
    if let Some((partition, offset)) = unseen.first() {
        bail!("there is no dead letter {partition}:{offset}");
    }
    Ok(())
}
