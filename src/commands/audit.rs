use std::io::{Write, stdout};
use std::ops::ControlFlow;

use anyhow::ensure;
use clap::builder::BoolishValueParser;
use rdkafka::Message;
use rdkafka::message::BorrowedMessage;

use super::flags::{Dedup, Hashing, Kafka};
use crate::audit::{self, Evidence, Findings, Input, Log, Rule};
use crate::engine::changelog::MOVED_IN_KEY;
use crate::engine::{Machine, Routing};
use crate::kafka::{Admin, Cluster, Fetched, RESENT_HEADER, Reader, Role};
use crate::notification;
use crate::registry::Schemas;
use crate::restaurant::{OUTCOMES, Restaurant};
use crate::values::Time;
use crate::wire::{BadRecord, Payload};

const EVENTS: Role = Role::Events(Restaurant::VENUE);
const MAX_SHOWN_PER_PARTITION: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// Also fail if some input has yet to be processed
    #[arg(long, env = "MAITRED_CAUGHT_UP", value_parser = BoolishValueParser::new())]
    caught_up: bool,

    #[command(flatten)]
    dedup: Dedup,

    #[command(flatten)]
    hashing: Hashing,

    #[command(flatten)]
    kafka: Kafka,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let (cluster, mut schemas) = (&args.kafka.cluster()?, Schemas::new(args.kafka.registry()?));
    let admin = Admin::new(cluster)?;
    let input = admin.describe(EVENTS)?;
    let routing = Routing { partitions: input.partitions, partitioner: args.hashing.partitioner };
    Role::all_for(Restaurant::VENUE).into_iter().try_for_each(|role| admin.describe(role).map(drop))?;
    let reader = Reader::new(cluster, &cluster.processor_group(Restaurant::VENUE))?;

    // A reader that stops listening must not turn a breach into success, so no write can end this.
    let say = |line: String| drop(writeln!(stdout(), "{line}"));
    let (mut inputs, mut outcomes, mut texts, mut breaches, mut pending, mut beyond_retention) = (0, 0, 0, 0, 0, 0);
    for partition in 0..routing.partitions {
        let mut witness =
            Witness { reader: &reader, schemas: &mut schemas, cluster, partition, unreadable: Findings::default() };
        let evidence = witness.gather(routing, &input.id)?;
        let mut findings = audit::check(&evidence, args.dedup.window_ms());
        findings.breaches.append(&mut witness.unreadable.breaches);
        for breach in findings.breaches.iter().take(MAX_SHOWN_PER_PARTITION) {
            say(format!("{}: partition {partition}: {}", breach.rule, breach.detail));
        }
        inputs += evidence.inputs.records.len();
        outcomes += evidence.outcomes.records.len();
        texts += evidence.notifications.records.len();
        breaches += findings.breaches.len();
        pending += findings.pending;
        beyond_retention += findings.beyond_retention;
    }
    say(format!(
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

struct Witness<'a> {
    reader: &'a Reader,
    schemas: &'a mut Schemas,
    cluster: &'a Cluster,
    partition: i32,
    unreadable: Findings,
}

impl Witness<'_> {
    fn gather(&mut self, routing: Routing, input_id: &str) -> anyhow::Result<Evidence> {
        let events = self.cluster.topic(EVENTS);
        let mut evidence = Evidence {
            processed_to: self.reader.committed_offset(&events, self.partition)?.map_or(0, |(offset, _)| offset),
            notified_to: self.reader.decided_bounds(&self.cluster.topic(Role::Notifications), self.partition)?.1,
            outcomes: self.read(Role::Outcomes(Restaurant::VENUE), |_, payload| Some(OUTCOMES.decode(payload)))?,
            notifications: self.read(Role::Notifications, |record, payload| {
                record.header(RESENT_HEADER).is_none().then(|| notification::CODEC.decode(payload))
            })?,
            dead_letters: self.read(Role::DeadLetters, |record, _| {
                let is_of_input = record.header("origin_topic") == Some(&events)
                    && record.header("origin_topic_id").is_none_or(|id| id == input_id);
                record.header("origin_offset")?.parse().ok().filter(|_| is_of_input).map(Ok)
            })?,
            inputs: self.read(EVENTS, |record, payload| {
                let appended_at = Time::from_ms(record.timestamp().to_millis().unwrap_or(0));
                let is_at_home = record.key().is_some_and(|key| routing.partition_of(key) == record.partition());
                Some(Ok(Input::read(appended_at, record.key(), payload, is_at_home)))
            })?,
        };
        evidence.outcomes.is_trimmed |= self.was_moved_in()?;
        Ok(evidence)
    }

    fn was_moved_in(&self) -> anyhow::Result<bool> {
        let mut was_moved_in = false;
        self.reader.read_to_end(&self.cluster.topic(Role::State(Restaurant::VENUE)), [self.partition], |first| {
            was_moved_in = first.key() == Some(MOVED_IN_KEY);
            ControlFlow::Break(())
        })?;
        Ok(was_moved_in)
    }

    fn read<T>(
        &mut self,
        role: Role,
        decode: impl Fn(&BorrowedMessage<'_>, Payload<'_>) -> Option<Result<T, BadRecord>>,
    ) -> anyhow::Result<Log<T>> {
        let (topic, mut records, mut outage) = (self.cluster.topic(role), Vec::new(), None);
        self.reader.read_to_end(&topic, [self.partition], |record| {
            match self.schemas.open(record.content()).map(|payload| decode(record, payload)) {
                Ok(Some(Ok(decoded))) => records.push((record.offset(), decoded)),
                Ok(Some(Err(why))) => {
                    let detail = format!("record {} of {topic}: {}", record.offset(), <&str>::from(why.cause));
                    self.unreadable.breach(Rule::UnreadableRecord, detail);
                }
                Ok(None) => {}
                Err(error) => outage = Some(error),
            }
            if outage.is_none() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        outage.map_or(Ok(()), Err)?;
        // Asked last, since retention may strike during the reading.
        Ok(Log { is_trimmed: self.reader.decided_bounds(&topic, self.partition)?.0 > 0, records })
    }
}
