//! Fetches one loop's input into its [`Inbox`].

use std::time::{Duration, Instant};

use metrics::counter;
use rdkafka::{Message, Timestamp};

use super::worker::{Flow, Inbox, Waiting, Worker};
use super::{Failure, Options};
use crate::engine::{CLOCK_SLACK_SECONDS, Input, Postmark, Rules, SOURCE_HEADER, changelog};
use crate::outside::kafka::{FetchedRecord, Fetcher, Polled, Role};
use crate::values::Time;
use crate::wire::Payload;

/// This is more than the consumer keeps ready, so a round reaches a record that has come behind a burst.
const RECORDS_PER_ROUND: usize = 25_000;
const LAG_INTERVAL: Duration = Duration::from_millis(10);
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(1);
const WARNING_INTERVAL: Duration = Duration::from_secs(60);

pub struct Intake {
    pub inbox: Inbox<Received>,
    fetcher: Fetcher,
    lags_known_at: Instant,
    warned_of_clock_at: Option<Instant>,
}

/// A copy of a record, which takes a third of the memory of librdkafka's own.
pub struct Received {
    offset: i64,
    appended_at: Time,
    /// The key, and then the value.
    bytes: Box<[u8]>,
    key_len: Option<u32>,
    has_value: bool,
    headers: Option<Box<Headers>>,
}

struct Headers {
    schema: Option<Box<[u8]>>,
    postmark: Option<Postmark>,
    is_mapped: bool,
}

impl Intake {
    pub fn new<M: Rules>(Options { cluster, .. }: &Options) -> Result<Self, Failure> {
        let (group, topic) = (cluster.processor_group(M::VENUE), cluster.topic(Role::Events(M::VENUE)));
        // This leaves out `client.rack`, since a follower would hand each record over later than the leader.
        let fetcher = Fetcher::new(&cluster.announcing(changelog::FORMAT), &group, topic)?;
        Ok(Self { inbox: Inbox::new(&[]), fetcher, lags_known_at: Instant::now(), warned_of_clock_at: None })
    }

    /// Reads exactly these partitions from these offsets, and drops all that is waiting.
    pub fn fetch(&mut self, positions: &[(i32, i64)]) -> Result<(), Failure> {
        self.inbox = Inbox::new(positions);
        Ok(self.fetcher.fetch(positions)?)
    }

    /// Takes in what the consumer has, as far as the inbox wants it. Returns whether the consumer has run dry.
    pub fn fill<M: Rules>(&mut self, worker: &mut Worker<M>, wall: Time) -> Result<bool, Failure> {
        let now = Instant::now();
        if now - self.lags_known_at > LAG_INTERVAL {
            self.lags_known_at = now;
            self.inbox.look_up_lags(|partition, offset| self.fetcher.lag(partition, offset));
        }
        self.inbox.begin_round(now);
        let is_dry = self.poll(worker, wall)?;
        for flow in self.inbox.regulate() {
            match flow {
                Flow::Pause(partition) => self.fetcher.pause(partition)?,
                Flow::Resume { partition, offset } => self.fetcher.resume(partition, offset)?,
            }
        }
        Ok(is_dry)
    }

    fn poll<M: Rules>(&mut self, worker: &mut Worker<M>, wall: Time) -> Result<bool, Failure> {
        let Self { inbox, fetcher, warned_of_clock_at, .. } = self;
        for _ in 0..RECORDS_PER_ROUND {
            if !inbox.wants_more() {
                break;
            }
            match fetcher.poll() {
                Polled::Record(record) => {
                    let appended_at = time_of(record.timestamp(), wall, warned_of_clock_at);
                    inbox.push(record.partition(), Received::of(&record, appended_at));
                }
                Polled::End(partition) => worker.on_partition_end(partition),
                Polled::OutOfRange => {
                    let live = worker.committed_offsets().into_iter();
                    let bounds = |(number, _)| Some((number, fetcher.bounds(number, LOOKUP_TIMEOUT).ok()?));
                    worker.on_out_of_range(live.map_while(bounds))?;
                    break;
                }
                Polled::Failed(error) => return Err(error.into()),
                Polled::Nothing => return Ok(true),
                Polled::Assigned(..) | Polled::Revoked { .. } | Polled::Replaced => unreachable!("it is in no group"),
            }
        }
        Ok(false)
    }

    /// Returns the consumer's position on each partition that has no record waiting.
    pub fn positions(&self) -> impl Iterator<Item = (i32, i64)> {
        self.fetcher.positions().into_iter().filter(|(partition, _)| self.inbox.is_through(*partition))
    }

    pub fn knows_lag_of(&self, partition: i32) -> bool {
        self.fetcher.knows_end_of(partition)
    }

    pub fn lag(&self, partition: i32, offset: i64) -> i64 {
        self.fetcher.lag(partition, offset)
    }
}

impl Received {
    fn of(record: &impl FetchedRecord, appended_at: Time) -> Self {
        let (key, value) = (record.key(), record.payload());
        let headers = record.native_headers().map(|_| Headers {
            schema: record.content().schema_header.map(Into::into),
            postmark: record.postmark(),
            is_mapped: record.raw_header(SOURCE_HEADER).is_some(),
        });
        Self {
            offset: record.offset(),
            appended_at,
            bytes: [key.unwrap_or_default(), value.unwrap_or_default()].concat().into(),
            key_len: key.map(|key| key.len() as u32),
            has_value: value.is_some(),
            headers: headers.map(Box::new),
        }
    }

    /// Returns it as the engine takes it, though with its schema yet to be looked up.
    pub fn as_input(&self) -> Input<'_> {
        let (key, value) = self.bytes.split_at(self.key_len.unwrap_or(0) as usize);
        let headers = self.headers.as_deref();
        let schema_header = headers.and_then(|headers| headers.schema.as_deref());
        Input {
            offset: self.offset,
            appended_at: self.appended_at,
            key: self.key_len.map(|_| key),
            payload: Payload { schema_header, ..self.has_value.then_some(value).into() },
            postmark: headers.and_then(|headers| headers.postmark),
            is_mapped: headers.is_some_and(|headers| headers.is_mapped),
        }
    }
}

impl Waiting for Received {
    fn offset(&self) -> i64 {
        self.offset
    }

    fn bytes(&self) -> usize {
        let of_headers = |headers: &Headers| size_of::<Headers>() + headers.schema.as_ref().map_or(0, |it| it.len());
        size_of::<Self>() + self.bytes.len() + self.headers.as_deref().map_or(0, of_headers)
    }
}

/// Returns the time that a record counts as having been appended at.
fn time_of(timestamp: Timestamp, wall: Time, warned_at: &mut Option<Instant>) -> Time {
    match timestamp {
        // Taken at its word, such a record would end every hold and booking of the partition.
        Timestamp::LogAppendTime(ms) if Time::from_ms(ms) > wall.plus_seconds(CLOCK_SLACK_SECONDS) => {
            counter!("maitred_future_records_total").increment(1);
            if warned_at.is_none_or(|at| at.elapsed() > WARNING_INTERVAL) {
                *warned_at = Some(Instant::now());
                let appended_at = Time::from_ms(ms);
                tracing::error!(%appended_at, "the broker's clock is ahead of this worker's, so the worker's is used; set the wrong one right");
            }
            wall
        }
        Timestamp::LogAppendTime(ms) => Time::from_ms(ms),
        // The record is from the embedded broker, or from before the topic was set up.
        Timestamp::CreateTime(ms) => Time::from_ms(ms).min(wall),
        Timestamp::NotAvailable => Time::default(),
    }
}
