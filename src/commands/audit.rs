use std::io::{Write, stdout};
use std::ops::ControlFlow;

use anyhow::ensure;
use clap::builder::BoolishValueParser;
use rdkafka::Message;
use rdkafka::message::BorrowedMessage;

use super::flags::{Dedup, Hashing};
use crate::audit::{self, Evidence, Findings, Input, Log, Rule};
use crate::engine::{Machine, Routing};
use crate::kafka::{self, Admin, Cluster, Reader, Role};
use crate::notification;
use crate::restaurant::{OUTCOMES, Restaurant};
use crate::values::Time;
use crate::wire::BadRecord;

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
    cluster: Cluster,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let (cluster, admin) = (&args.cluster, Admin::new(&args.cluster)?);
    let input = admin.describe(EVENTS)?;
    let routing = Routing { partitions: input.partitions, partitioner: args.hashing.partitioner };
    Role::all_for(Restaurant::VENUE).into_iter().try_for_each(|role| admin.describe(role).map(drop))?;
    let reader = Reader::new(cluster, &cluster.processor_group(Restaurant::VENUE))?;

    // A reader that stops listening must not turn a breach into success, so no write can end this.
    let say = |line: String| drop(writeln!(stdout(), "{line}"));
    let (mut inputs, mut outcomes, mut texts, mut breaches, mut pending, mut beyond_retention) = (0, 0, 0, 0, 0, 0);
    for partition in 0..routing.partitions {
        let mut witness = Witness { reader: &reader, cluster, partition, unreadable: Findings::default() };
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
    cluster: &'a Cluster,
    partition: i32,
    unreadable: Findings,
}

impl Witness<'_> {
    fn gather(&mut self, routing: Routing, input_id: &str) -> Result<Evidence, kafka::Error> {
        let events = self.cluster.topic(EVENTS);
        Ok(Evidence {
            processed_to: self.reader.committed_offset(&events, self.partition)?.unwrap_or(0),
            notified_to: self.reader.decided_bounds(&self.cluster.topic(Role::Notifications), self.partition)?.1,
            outcomes: self.read(Role::Outcomes(Restaurant::VENUE), |record| Some(OUTCOMES.decode(record.payload())))?,
            notifications: self
                .read(Role::Notifications, |record| Some(notification::CODEC.decode(record.payload())))?,
            dead_letters: self.read(Role::DeadLetters, |record| {
                let is_of_input = kafka::header(record, "origin_topic") == Some(&events)
                    && kafka::header(record, "origin_topic_id").is_none_or(|id| id == input_id);
                kafka::header(record, "origin_offset")?.parse().ok().filter(|_| is_of_input).map(Ok)
            })?,
            inputs: self.read(EVENTS, |record| {
                let appended_at = Time::from_ms(record.timestamp().to_millis().unwrap_or(0));
                let is_at_home = record.key().is_some_and(|key| routing.partition_of(key) == record.partition());
                Some(Ok(Input::read(appended_at, record.key(), record.payload(), is_at_home)))
            })?,
        })
    }

    fn read<T>(
        &mut self,
        role: Role,
        decode: impl Fn(&BorrowedMessage<'_>) -> Option<Result<T, BadRecord>>,
    ) -> Result<Log<T>, kafka::Error> {
        let (topic, mut records) = (self.cluster.topic(role), Vec::new());
        self.reader.read_to_end(&topic, [self.partition], |record| {
            match decode(record) {
                Some(Ok(decoded)) => records.push((record.offset(), decoded)),
                Some(Err(why)) => {
                    let detail = format!("record {} of {topic}: {}", record.offset(), <&str>::from(why.cause));
                    self.unreadable.breach(Rule::UnreadableRecord, detail);
                }
                None => {}
            }
            ControlFlow::Continue(())
        })?;
        // Asked last, since retention may strike during the reading.
        Ok(Log { is_trimmed: self.reader.decided_bounds(&topic, self.partition)?.0 > 0, records })
    }
}
