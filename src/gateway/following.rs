//! One thread for each topic that a gateway follows. It is ready once all have caught up.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use anyhow::Context;
use rdkafka::Message;
use rdkafka::message::BorrowedMessage;
use serde_json::json;

use super::Gateway;
use super::answers::EventId;
use super::mirror::{Mirror, Mirrored, Pending};
use super::tonight::KEPT_MS;
use crate::cinema::{self, Cinema};
use crate::engine::Machine;
use crate::kafka::{Fetched, Follower, Role};
use crate::notification;
use crate::registry::Schemas;
use crate::restaurant::{self, Restaurant};
use crate::values::Time;
use crate::wire::{Cause, Payload};

/// Older failures of a text are no news to a host.
const LETTERS_KEPT_MS: i64 = 15 * 60_000;

type Ear<'a> = Box<dyn FnMut(&BorrowedMessage<'_>) -> anyhow::Result<()> + Send + 'a>;

/// Blocks until the gateway stops, and stops it if a topic cannot be followed.
pub fn follow(gateway: &Gateway) -> anyhow::Result<()> {
    let window_ms = gateway.options.dedup_window_ms;
    let topics: [(Role, Option<i64>, Ear<'_>); 6] = [
        (Role::State(Restaurant::VENUE), None, for_state(gateway, &gateway.restaurants.mirror)),
        (Role::State(Cinema::VENUE), None, for_state(gateway, &gateway.cinemas.mirror)),
        (Role::Outcomes(Restaurant::VENUE), Some(window_ms.max(KEPT_MS)), decoding(gateway, hear_restaurant)),
        (Role::Outcomes(Cinema::VENUE), Some(window_ms), decoding(gateway, hear_cinema)),
        (Role::DeadLetters, Some(LETTERS_KEPT_MS), for_letters(gateway)),
        (Role::OptOuts, None, for_opt_outs(gateway)),
    ];
    let behind = &AtomicUsize::new(topics.len());
    thread::scope(|scope| {
        let threads = topics.map(|(role, back_ms, ear)| {
            let topic = move || format!("cannot follow {}", gateway.options.cluster.topic(role));
            scope.spawn(move || listen(gateway, role, back_ms, ear, behind).with_context(topic))
        });
        for round in (0u64..).take_while(|_| !gateway.stop.is_cancelled()) {
            gateway.health.beat();
            if round % 100 == 0 {
                gateway.answers.sweep();
                gateway.turnstiles.sweep();
            }
            thread::sleep(Duration::from_millis(100));
        }
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().ok().context("a thread hit the bug that is reported above")?)
    })
}

fn listen(
    gateway: &Gateway,
    role: Role,
    back_ms: Option<i64>,
    mut ear: Ear<'_>,
    behind: &AtomicUsize,
) -> anyhow::Result<()> {
    let (_stop_the_rest, options) = (gateway.stop.drop_guard_ref(), &gateway.options);
    let since = back_ms.filter(|_| options.seeks_by_time).map(|ms| Time::now().plus_ms(-ms));
    let partitions = if role == Role::OptOuts { 1 } else { options.routing.partitions };
    let mut follower = Follower::new(&options.cluster, role, partitions, since)?;
    while !gateway.stop.is_cancelled() {
        let was_behind = !follower.has_caught_up();
        follower.poll().map_or(Ok(()), |record| ear(&record))?;
        if was_behind && follower.has_caught_up() && behind.fetch_sub(1, Relaxed) == 1 {
            tracing::info!("caught up, and answering");
            gateway.health.set_ready(true);
        }
    }
    Ok(())
}

fn for_state<'a, M: Mirrored>(gateway: &'a Gateway, mirror: &'a Mirror<M>) -> Ear<'a> {
    let mut pending = vec![Pending::new(); gateway.options.routing.partitions as usize];
    Box::new(move |record| {
        let (partition, key) = (record.partition() as usize, record.key().unwrap_or_default());
        Ok(mirror.hear(partition, (key, record.payload()), &mut pending[partition], &gateway.options.links)?)
    })
}

fn for_opt_outs(gateway: &Gateway) -> Ear<'_> {
    Box::new(|record| {
        gateway.opt_outs.hear(record.key(), record.payload());
        Ok(())
    })
}

/// Waits for the registry, since a skipped outcome would leave its request unanswered.
fn decoding(gateway: &Gateway, hear: fn(&Gateway, Payload<'_>)) -> Ear<'_> {
    let mut schemas = Schemas::new(gateway.options.registry.clone());
    Box::new(move |record| {
        while let Err(error) = schemas.open(record.content()).map(|payload| hear(gateway, payload))
            && !gateway.stop.is_cancelled()
        {
            tracing::warn!("a record is waiting for its schema: {error}");
            thread::sleep(Duration::from_secs(1));
        }
        Ok(())
    })
}

fn hear_restaurant(gateway: &Gateway, payload: Payload<'_>) {
    let Ok(outcome) = restaurant::OUTCOMES.decode(payload).inspect_err(unreadable) else { return };
    gateway.nights.hear(&outcome);
    gateway.answers.hear::<Restaurant>(outcome.event_id.as_deref(), outcome.at, &outcome);
    // Its figures may come just after its state.
    gateway.restaurants.mirror.get(&outcome.restaurant_id).inspect(|venue| venue.changes.send_replace(()));
}

fn hear_cinema(gateway: &Gateway, payload: Payload<'_>) {
    let Ok(outcome) = cinema::OUTCOMES.decode(payload).inspect_err(unreadable) else { return };
    gateway.answers.hear::<Cinema>(outcome.event_id.as_deref(), outcome.at, &outcome);
}

fn unreadable(why: &crate::wire::BadRecord) {
    tracing::warn!(cause = <&str>::from(why.cause), "an outcome cannot be read");
}

/// A text that the provider would not take is shown to the host too. Every gateway reports it, under one id.
fn for_letters(gateway: &Gateway) -> Ear<'_> {
    let mut report = decoding(gateway, |gateway, payload| {
        let Ok(text) = notification::CODEC.decode(payload) else { return };
        let event =
            json!({"type": "report_undelivered", "restaurant_id": text.restaurant_id, "party_id": text.party_id});
        let slip = gateway.restaurants.check(EventId::of(&[b"letter", text.notification_id.as_bytes()]), event);
        drop(slip.map(|slip| gateway.restaurants.send(slip, gateway)));
    });
    let is_text = |cause: &str| [Cause::TextRefused, Cause::TextGivenUp].map(<&str>::from).contains(&cause);
    Box::new(move |record| if record.header("cause").is_some_and(is_text) { report(record) } else { Ok(()) })
}
