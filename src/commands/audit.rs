//! `audit` reads all the topics, and has each partition checked against the invariants.

use std::collections::{BTreeMap, HashMap};
use std::io::{Write, stdout};
use std::ops::ControlFlow;

use anyhow::ensure;
use clap::builder::BoolishValueParser;
use rdkafka::Message;
use rdkafka::message::BorrowedMessage;

use super::cut;
use super::flags::{Dedup, Kafka, PartitionerFlag};
use super::rehearsal::read_replica;
use crate::audit::ledger::Ledger;
use crate::audit::{Auditor, Findings, Input, Log, Route, SharedTopics, Takings};
use crate::engine::Routing;
use crate::engine::changelog::MOVED_IN_KEY;
use crate::outside::kafka::{Admin, Cluster, FetchedRecord, RESENT_HEADER, Reader, Role};
use crate::outside::registry::SchemaCache;
use crate::rules::RuleSet;
use crate::values::Time;
use crate::wire::{BadRecord, Payload};
use crate::{notification, payment, rule_sets};

const MAX_SHOWN_PER_PARTITION: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// Also fail if some input has yet to be processed
    #[arg(long, env = "MAITRED_CAUGHT_UP", value_parser = BoolishValueParser::new())]
    caught_up: bool,

    #[command(flatten)]
    dedup: Dedup,

    #[command(flatten)]
    hashing: PartitionerFlag,

    #[command(flatten)]
    kafka: Kafka,
}

/// What the audit has counted so far, over all rule sets and partitions.
#[derive(Default)]
struct Totals {
    inputs: usize,
    outcomes: usize,
    texts: usize,
    breaches: usize,
    pending: u64,
    beyond_retention: u64,
    /// By the words that follow a currency's code, which say where the money has moved, and then by that code.
    takings: BTreeMap<(&'static str, &'static str), Takings>,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let cluster = &args.kafka.cluster()?;
    let mut schemas = SchemaCache::new(args.kafka.registry()?);
    let mut totals = Totals::default();
    for rules in rule_sets::all() {
        audit_rule_set(rules, args, cluster, &mut schemas, &mut totals)?;
    }
    let Totals { inputs, outcomes, texts, breaches, pending, beyond_retention, takings } = totals;
    for ((place, currency), Takings { charged, booked, refunds, fees, owed }) in takings {
        let owed = if owed == 0 { String::new() } else { format!(", refunds yet to be paid: {owed}") };
        print_line(format!(
            "{currency}{place} in minor units: charged: {charged}, booked: {booked}, refunds: {refunds}, fees: {fees}{owed}"
        ));
    }
    print_line(format!(
        "inputs: {inputs}, outcomes: {outcomes}, notifications: {texts}, not yet processed: {pending}, \
         beyond retention: {beyond_retention}, breaches: {breaches}"
    ));
    ensure!(
        breaches == 0,
        "the audit has failed; up to {MAX_SHOWN_PER_PARTITION} breaches of each partition are shown"
    );
    ensure!(pending == 0 || !args.caught_up, "the processor has not caught up");
    Ok(())
}

/// Audits each partition of one rule set, prints its breaches, and adds its counts to `totals`.
fn audit_rule_set(
    rules: &dyn RuleSet,
    args: &Args,
    cluster: &Cluster,
    schemas: &mut SchemaCache,
    totals: &mut Totals,
) -> anyhow::Result<()> {
    let admin = Admin::new(cluster)?;
    let venue = rules.venue();
    let input = admin.describe(Role::Events(venue))?;
    let routing = Routing { partitions: input.partitions, partitioner: args.hashing.partitioner };
    for role in rule_sets::topics_of(rules) {
        admin.describe(role)?;
    }
    let reader = Reader::new(cluster, &cluster.processor_group(venue))?;
    let mut astray = HashMap::new();
    let mut arrived = Vec::new();
    let mut trimmed_to = None;
    let (mut ledger, mut outcomes_trimmed_to) = (Ledger::default(), None);
    let settled_before = settled_before(rules, (cluster, &reader), schemas, routing.partitions)?;
    for partition in 0..routing.partitions {
        let mut partition_reader =
            PartitionReader { reader: &reader, schemas, cluster, partition, unreadable: Findings::default() };
        let mut auditor = rules.auditor();
        let evidence = partition_reader.gather(rules, &mut *auditor, routing, &input.id)?;
        totals.inputs += evidence.inputs.records.len();
        totals.outcomes += evidence.outcomes.records.len();
        totals.texts += evidence.notifications.records.len();
        if evidence.inputs.is_trimmed {
            let first = evidence.inputs.records.first().map_or(Time::END, |(_, first)| first.appended_at);
            trimmed_to = trimmed_to.max(Some(first));
        }
        if evidence.outcomes.is_trimmed {
            outcomes_trimmed_to = outcomes_trimmed_to.max(Some(auditor.first_outcome_at().unwrap_or(Time::END)));
        }
        let mut findings = auditor.check(evidence, args.dedup.window_ms());
        astray.extend(findings.astray.iter().map(|&(offset, at)| ((partition, offset), at)));
        arrived.append(&mut findings.arrived);
        ledger.append(findings.ledger);
        findings.breaches.append(&mut partition_reader.unreadable.breaches);
        for breach in findings.breaches.iter().take(MAX_SHOWN_PER_PARTITION) {
            print_line(format!("{}: partition {partition}: {}", breach.rule, breach.detail));
        }
        totals.breaches += findings.breaches.len();
        totals.pending += findings.pending;
        totals.beyond_retention += findings.beyond_retention;
        for (place, sums) in [("", findings.takings), (" at counters", findings.counter_takings)] {
            for (currency, takings) in sums {
                *totals.takings.entry((place, currency)).or_default() += takings;
            }
        }
    }
    let closing = ledger.close(settled_before, outcomes_trimmed_to);
    for breach in closing.breaches.iter().take(MAX_SHOWN_PER_PARTITION) {
        print_line(format!("{}: {}", breach.rule, breach.detail));
    }
    totals.breaches += closing.breaches.len();
    totals.pending += closing.pending;
    totals.beyond_retention += closing.beyond_retention;
    for origin in arrived {
        astray.remove(&origin);
    }
    for at in astray.into_values() {
        *(if Some(at) <= trimmed_to { &mut totals.beyond_retention } else { &mut totals.pending }) += 1;
    }
    Ok(())
}

/// Finds the time before which no message between venues can explain a difference between two partitions. This must come
/// before their outcomes are read.
fn settled_before(
    rules: &dyn RuleSet,
    (cluster, reader): (&Cluster, &Reader),
    schemas: &mut SchemaCache,
    partitions: i32,
) -> anyhow::Result<Time> {
    let read_at = Time::now();
    if !rules.sends_messages() {
        return Ok(read_at);
    }
    let topic = cluster.topic(Role::State(rules.venue()));
    let read = |partition| Ok(read_replica(reader, &topic, partition)??);
    let mut replicas = (0..partitions).map(read).collect::<anyhow::Result<Vec<_>>>()?;
    Ok(cut::settled_before(&cut::align(rules, (cluster, reader), schemas, &mut replicas)?, read_at))
}

/// Returns whether a record of a shared topic is audited with the kind of venue `venue`. `named` is the kind that the
/// record names. A record that cannot be read, or that names none of the topic's `writers`, is audited with the first
/// of them, so that it is reported exactly once.
fn is_audited_with(venue: &str, named: Option<&str>, writers: impl Iterator<Item = &'static dyn RuleSet>) -> bool {
    let writers = Vec::from_iter(writers);
    let owner = writers.iter().find(|rules| named.is_some_and(|named| rules.kinds().contains(&named)));
    owner.unwrap_or(&writers[0]).venue() == venue
}

/// Prints a line, and ignores a failure to do so. A closed pipe ends a command with success, which would hide a breach.
fn print_line(line: String) {
    writeln!(stdout(), "{line}").ok();
}

/// Reads the partition of one number from each topic.
struct PartitionReader<'a> {
    reader: &'a Reader,
    schemas: &'a mut SchemaCache,
    cluster: &'a Cluster,
    partition: i32,
    /// This has a breach for each record that could not be decoded.
    unreadable: Findings,
}

impl PartitionReader<'_> {
    /// Gives the outcomes and inputs to the auditor, and returns the rest. The order of reading matters: see `Evidence`.
    fn gather(
        &mut self,
        rules: &dyn RuleSet,
        auditor: &mut dyn Auditor,
        routing: Routing,
        input_id: &str,
    ) -> anyhow::Result<SharedTopics> {
        let venue = rules.venue();
        let events = self.cluster.topic(Role::Events(venue));
        let end_of = |role| self.reader.decided_bounds(&self.cluster.topic(role), self.partition).map(|(_, end)| end);
        let mut evidence = SharedTopics {
            processed_to: self.reader.committed_offset(&events, self.partition)?.map_or(0, |(offset, _)| offset),
            read_at: Time::now(),
            notified_to: end_of(Role::Notifications)?,
            ordered_to: if rules.takes_payments() { end_of(Role::Payments)? } else { 0 },
            ..SharedTopics::default()
        };
        evidence.outcomes =
            self.read(Role::Outcomes(venue), |record, payload| Some(auditor.add_outcome(record.offset(), payload)))?;
        evidence.notifications = self.read(Role::Notifications, |record, payload| {
            let text = notification::CODEC.decode(payload);
            let named = text.as_ref().ok().map(|text| text.venue_kind());
            let is_own = is_audited_with(venue, named, rule_sets::all());
            (is_own && record.header(RESENT_HEADER).is_none()).then_some(text)
        })?;
        if rules.takes_payments() {
            evidence.orders = self.read(Role::Payments, |_, payload| {
                let order = payment::ORDERS.decode(payload);
                let writers = rule_sets::all().filter(|rules| rules.takes_payments());
                let named = order.as_ref().ok().map(|order| order.venue_kind.as_str());
                is_audited_with(venue, named, writers).then_some(order)
            })?;
        }
        evidence.dead_letters = self.read(Role::DeadLetters, |record, _| {
            let is_of_input = record.header("origin_topic") == Some(&events)
                && record.header("origin_topic_id").is_none_or(|id| id == input_id);
            let origin_offset = record.header("origin_offset")?.parse().ok()?;
            is_of_input.then_some(Ok(origin_offset))
        })?;
        evidence.inputs = self.read(Role::Events(venue), |record, payload| {
            let appended_at = Time::from_ms(record.timestamp().to_millis().unwrap_or(0));
            let route = match record.postmark() {
                _ if record.key().is_some_and(|key| routing.partition_of(key) != record.partition()) => Route::Astray,
                Some(postmark) => Route::Forwarded(postmark),
                None => Route::Direct,
            };
            auditor.add_input(record.offset(), appended_at, record.key(), payload, route);
            Some(Ok(Input { appended_at, event: None, route }))
        })?;

        evidence.outcomes.is_trimmed |= self.was_moved_in(venue)?;
        Ok(evidence)
    }

    /// Returns whether `repartition` brought this partition's state here, in which case its earlier outcomes are on
    /// other topics.
    fn was_moved_in(&self, venue: &'static str) -> anyhow::Result<bool> {
        let mut was_moved_in = false;
        self.reader.read_to_end(&self.cluster.topic(Role::State(venue)), [self.partition], |first| {
            was_moved_in = first.key() == Some(MOVED_IN_KEY);
            ControlFlow::Break(())
        })?;
        Ok(was_moved_in)
    }

    /// Reads the partition of one topic to its end. `decode` returns `None` for a record that is to be left out.
    fn read<T>(
        &mut self,
        role: Role,
        mut decode: impl FnMut(&BorrowedMessage<'_>, Payload<'_>) -> Option<Result<T, BadRecord>>,
    ) -> anyhow::Result<Log<T>> {
        let topic = self.cluster.topic(role);
        let mut records = Vec::new();
        let mut registry_error = None;
        self.reader.read_to_end(&topic, [self.partition], |record| {
            let payload = match self.schemas.open(record.content()) {
                Ok(payload) => payload,
                Err(error) => {
                    registry_error = Some(error);
                    return ControlFlow::Break(());
                }
            };
            match decode(record, payload) {
                Some(Ok(decoded)) => records.push((record.offset(), decoded)),
                Some(Err(why)) => {
                    let detail = format!("record {} of {topic}: {}", record.offset(), <&str>::from(why.cause));
                    self.unreadable.breach("unreadable_record", detail);
                }
                None => {}
            }
            ControlFlow::Continue(())
        })?;
        if let Some(error) = registry_error {
            return Err(error.into());
        }
        // The first offset is looked up last, because retention may delete records while they are being read.
        let (first_offset, _) = self.reader.decided_bounds(&topic, self.partition)?;
        Ok(Log { is_trimmed: first_offset > 0, records })
    }
}
