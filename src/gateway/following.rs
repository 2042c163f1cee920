//! Follows the topics that a gateway reads, with one thread for each. It is ready once all have caught up.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Context;
use rdkafka::Message;
use rdkafka::message::BorrowedMessage;

use super::Gateway;
use super::site::Site;
use crate::outside::kafka::{FetchedRecord, Follower, Role, Tailer};
use crate::outside::registry::SchemaCache;
use crate::values::Time;

const PROBE_INTERVAL: Duration = Duration::from_secs(2);
/// Probes are counted and not timed, so that a gateway that was frozen does not blame the broker when it wakes.
const FAILED_PROBES: u32 = 4;
const ROUND: Duration = Duration::from_millis(100);
const KEYS_INTERVAL: Duration = Duration::from_millis(500);
const ROUNDS_PER_SWEEP: u64 = 100;

/// One topic that is followed.
struct Source<'a> {
    role: Role,
    /// How far back reading begins. With `None`, the whole topic is read.
    back_ms: Option<i64>,
    on_record: RecordHandler<'a>,
}

type RecordHandler<'a> = Box<dyn FnMut(&BorrowedMessage<'_>) -> anyhow::Result<()> + Send + 'a>;

/// Returns how many topics a gateway with so many sites follows.
pub fn topic_count(sites: usize) -> usize {
    2 * sites + 1
}

/// Blocks until the gateway stops, and stops it if a topic cannot be followed.
pub fn follow(gateway: &Gateway) -> anyhow::Result<()> {
    let of_sites = gateway.sites.iter().flat_map(|site| [state(site), outcomes(gateway, site)]);
    let sources = of_sites.chain([opt_outs(gateway)]);
    thread::scope(|scope| {
        let mut threads = vec![scope.spawn(|| probe(gateway).context("cannot watch the broker"))];
        for (number, source) in sources.enumerate() {
            let failure = format!("cannot follow {}", gateway.options.cluster.topic(source.role));
            threads.push(scope.spawn(move || read(gateway, number, source).context(failure)));
        }
        scope.spawn(|| keep_keys_fresh(gateway));
        for round in (0u64..).take_while(|_| !gateway.stop.is_cancelled()) {
            report_health(gateway);
            if round % ROUNDS_PER_SWEEP == 0 {
                sweep(gateway);
            }
            thread::sleep(ROUND);
        }
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().ok().context("a thread hit the bug that is reported above")?)
    })
}

fn keep_keys_fresh(gateway: &Gateway) {
    metrics::gauge!("maitred_keys_unusable").set(0);
    while !gateway.stop.is_cancelled() {
        thread::sleep(KEYS_INTERVAL);
        gateway.options.keys.refresh();
    }
}

fn report_health(gateway: &Gateway) {
    gateway.health.beat();
    let is_fresh = gateway.freshness.check().is_ok();
    if is_fresh && !gateway.health.is_ready() {
        tracing::info!("caught up, and answering");
    }
    gateway.health.set_ready(is_fresh);
    metrics::gauge!("maitred_gateway_stale").set(u8::from(!is_fresh));
}

fn sweep(gateway: &Gateway) {
    gateway.answers.sweep();
    gateway.rate_limits.sweep();
    // Before the end of a compacted changelog, a digest that does not match is no fault.
    for site in gateway.sites.iter().filter(|_| gateway.health.is_ready()) {
        for partition in site.partitions.damaged() {
            let topic = gateway.options.cluster.topic(Role::State(site.rules.venue()));
            tracing::error!(topic, partition, "the state does not match its digest, so its venues cannot be read");
        }
    }
}

/// A topic with nothing new looks just like a broker that is gone, so the broker is asked where a changelog ends.
fn probe(gateway: &Gateway) -> anyhow::Result<()> {
    let _stop_the_rest = gateway.stop.drop_guard_ref();
    let options = &gateway.options;
    let tailer = Tailer::new(&options.cluster, Role::State(gateway.sites[0].rules.venue()))?;
    let mut failures = 0;
    while !gateway.stop.is_cancelled() {
        let started = Instant::now();
        failures = if tailer.ends(0..options.routing.partitions).is_ok() { 0 } else { failures + 1 };
        gateway.freshness.note_broker(failures < FAILED_PROBES);
        while started.elapsed() < PROBE_INTERVAL && !gateway.stop.is_cancelled() {
            tailer.poll(ROUND);
        }
    }
    Ok(())
}

/// `number` is the topic's place among those that are followed.
fn read(gateway: &Gateway, number: usize, mut source: Source<'_>) -> anyhow::Result<()> {
    let _stop_the_rest = gateway.stop.drop_guard_ref();
    let options = &gateway.options;
    let since = source.back_ms.filter(|_| options.seeks_by_time).map(|ms| Time::now().plus_ms(-ms));
    let partitions = if source.role == Role::OptOuts { 1 } else { options.routing.partitions };
    let mut follower = Follower::new(&options.cluster, source.role, partitions, since)?;
    let mut reconnections = 0;
    while !gateway.stop.is_cancelled() {
        if reconnections < gateway.freshness.reconnections() {
            reconnections = gateway.freshness.reconnections();
            follower.catch_up_again()?;
        }
        if let Some(record) = follower.poll() {
            (source.on_record)(&record)?;
        }
        if follower.has_caught_up() {
            gateway.freshness.note_caught_up(number, reconnections);
        }
    }
    Ok(())
}

fn state(site: &Site) -> Source<'_> {
    let on_record: RecordHandler<'_> = Box::new(|record| {
        let key = record.key().unwrap_or_default();
        Ok(site.venues.on_state_record(record.partition(), record.offset(), key, record.payload())?)
    });
    Source { role: Role::State(site.rules.venue()), back_ms: None, on_record }
}

fn outcomes<'a>(gateway: &'a Gateway, site: &'a Site) -> Source<'a> {
    let mut schemas = SchemaCache::new(gateway.options.registry.clone());
    let on_record: RecordHandler<'_> = Box::new(move |record| {
        // This waits for the registry, since a skipped outcome would leave its request unanswered.
        while !gateway.stop.is_cancelled() {
            match schemas.open(record.content()).map(|payload| site.venues.on_outcome(gateway, payload)) {
                Ok(Ok(())) => break,
                Ok(Err(why)) => {
                    tracing::warn!(cause = <&str>::from(why.cause), "an outcome cannot be read");
                    break;
                }
                Err(error) => {
                    tracing::warn!("a record is waiting for its schema: {error}");
                    thread::sleep(Duration::from_secs(1));
                }
            }
        }
        Ok(())
    });
    let back_ms = gateway.options.dedup_window_ms.max(site.figures_span_ms);
    Source { role: Role::Outcomes(site.rules.venue()), back_ms: Some(back_ms), on_record }
}

fn opt_outs(gateway: &Gateway) -> Source<'_> {
    let on_record: RecordHandler<'_> = Box::new(|record| {
        gateway.opt_outs.apply(record.key(), record.payload());
        Ok(())
    });
    Source { role: Role::OptOuts, back_ms: None, on_record }
}
