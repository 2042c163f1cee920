//! Remembers the direct outcome of each event that a gateway has sent, which is the answer to its request.
//!
//! The processor drops a repeated event and writes no outcome for it, so a retry is answered from here.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Mutex, MutexGuard};

use axum::http::StatusCode;
use foldhash::HashMap;
use serde_json::Value;
use tokio::sync::watch;

use super::problem::{Problem, Reply};
use super::request_id::{EventId, RequestId};
use crate::engine::{Heading, OutcomeRecord, Published};
use crate::values::{Id, Time, chain_of};
use crate::wire::Format;

/// An answer's weight is its size in units of this many bytes, rounded up, so a large answer counts as several.
const BYTES_PER_WEIGHT: usize = 256;
/// How long a request with no outcome is remembered. Some never get one.
const UNANSWERED_KEPT_MS: i64 = 15 * 60_000;

/// The answers of the last dedup window. Their total weight never stays above `max_weight`.
pub struct AnswerCache {
    state: Mutex<CacheState>,
    window_ms: i64,
    max_weight: usize,
}

#[derive(Default)]
struct CacheState {
    by_id: HashMap<EventId, Answer>,
    /// This finds a request by its alias, which is a hash of the chain and the caller's own `event_id`.
    by_alias: BTreeSet<(u64, EventId)>,
    /// The requests that this gateway has sent, and that have no outcome yet.
    unanswered: HashMap<EventId, Unanswered>,
    /// Removing a sender from here wakes the requests that are waiting for that answer.
    wakers: HashMap<EventId, watch::Sender<()>>,
    chains: HashMap<Id, ChainShare>,
    weight: usize,
}

struct Unanswered {
    request: RequestId,
    sent_at: Time,
}

/// The part of the cache that one chain's answers take up.
#[derive(Default)]
struct ChainShare {
    oldest_first: VecDeque<ShareEntry>,
    weight: usize,
}

/// One answer in a chain's share. It keeps its weight until it leaves the queue, even if the answer is replaced.
struct ShareEntry {
    at: Time,
    id: EventId,
    weight: usize,
}

/// The direct outcome of one request. It is kept as Avro, which takes a third of the room of JSON.
struct Answer {
    request: RequestId,
    at: Time,
    /// Whether the venue did not exist. Such a venue remembers no event, so a retry is decided afresh.
    is_provisional: bool,
    avro: Box<[u8]>,
    to_json: fn(&[u8]) -> Value,
}

impl AnswerCache {
    pub fn new(window_ms: i64, max_weight: usize) -> Self {
        Self { state: Mutex::default(), window_ms, max_weight }
    }

    /// Takes an outcome from the topic. Only the first outcome of an event is kept, since that is its direct one.
    pub fn record<M: Published>(&self, outcome: &OutcomeRecord<M>) {
        let heading = M::heading(outcome);
        let encode = || M::outcome_codec().to_bytes(outcome, Format::Avro);
        self.keep(heading, heading.is_for_unknown(), encode, to_json::<M>);
    }

    /// Stores an answer and wakes whoever waits for it, unless its request already has a final answer.
    fn keep(
        &self,
        heading: Heading<'_>,
        is_provisional: bool,
        encode: impl FnOnce() -> Vec<u8>,
        to_json: fn(&[u8]) -> Value,
    ) {
        let Heading { venue_id, event_id, at, .. } = heading;
        let Some(request) = event_id.and_then(RequestId::read) else { return };
        let id = request.id;
        let state = &mut *self.lock();
        let is_answered =
            state.by_id.get(&id).is_some_and(|first| !first.is_provisional && at <= first.at.plus_ms(self.window_ms));
        if is_answered {
            return;
        }
        let avro = encode();
        let weight = avro.len().div_ceil(BYTES_PER_WEIGHT);

        state.forget(id);
        state.by_id.insert(id, Answer { request, at, is_provisional, avro: avro.into(), to_json });
        state.by_alias.extend(request.alias.map(|alias| (alias, id)));
        state.wakers.remove(&id);
        let chain = Id::from(chain_of(venue_id));
        let share = state.chains.entry(chain.clone()).or_default();
        share.oldest_first.push_back(ShareEntry { at, id, weight });
        share.weight += weight;
        state.weight += weight;
        while state.weight > self.max_weight {
            state.make_room(&chain, self.max_weight);
        }
    }

    /// Returns the answer that a request has had before, unless a retry would be decided afresh. It fails if the key
    /// was first used for another request.
    pub fn first(&self, request: RequestId) -> Reply<Option<Value>> {
        let state = self.lock();
        if let Some(answer) = self.unexpired(&state, request.id).filter(|answer| !answer.is_provisional) {
            return answer.for_request(request).map(Some);
        }
        match state.unanswered.get(&request.id) {
            Some(earlier) if earlier.request.conflicts_with(request) => Err(key_reused()),
            _ => Ok(None),
        }
    }

    /// Returns the latest answer to a request, even if it is provisional.
    pub fn latest(&self, request: RequestId) -> Reply<Option<Value>> {
        self.unexpired(&self.lock(), request.id).map(|answer| answer.for_request(request)).transpose()
    }

    /// Returns whether a request with this id is awaiting its outcome or has a final answer.
    pub fn is_used(&self, id: EventId) -> bool {
        let state = self.lock();
        state.unanswered.contains_key(&id) || self.unexpired(&state, id).is_some_and(|answer| !answer.is_provisional)
    }

    /// Returns the requests whose caller gave them the `event_id` that `alias` stands for.
    pub fn known_as(&self, alias: u64) -> Vec<RequestId> {
        let state = self.lock();
        let entries = state.by_alias.range((alias, EventId::FIRST)..).take_while(|(other, _)| *other == alias);
        let mut requests = Vec::new();
        for (_, id) in entries {
            let answered = self.unexpired(&state, *id).map(|answer| answer.request);
            let unanswered = state.unanswered.get(id).map(|sent| sent.request);
            requests.extend(answered.or(unanswered));
        }
        requests
    }

    /// Notes a request that is being sent, and drops the provisional answer to any earlier try.
    pub fn expect(&self, request: RequestId) {
        let state = &mut *self.lock();
        if self.unexpired(state, request.id).is_none_or(|answer| answer.is_provisional) {
            state.forget(request.id);
            state.unanswered.insert(request.id, Unanswered { request, sent_at: Time::now() });
            state.by_alias.extend(request.alias.map(|alias| (alias, request.id)));
        }
    }

    /// Waits until a request has an answer. If the venue is known to exist, a provisional answer is passed over, since
    /// it belongs to an earlier try at another gateway.
    pub async fn wait_for(&self, request: RequestId, venue_exists: bool) -> Reply<Value> {
        loop {
            // Subscribing comes before looking, so that an answer which arrives in between is not missed.
            let mut wakeup = self.lock().wakers.entry(request.id).or_default().subscribe();
            let answer = if venue_exists { self.first(request)? } else { self.latest(request)? };
            if let Some(outcome) = answer {
                return Ok(outcome);
            }
            wakeup.changed().await.ok();
        }
    }

    /// Forgets the answers that are older than the dedup window, and the requests that have gone unanswered too long.
    pub fn sweep(&self) {
        let state = &mut *self.lock();
        let now = Time::now();
        state.wakers.retain(|_, waker| !waker.is_closed());
        let overdue = state.unanswered.iter().filter(|(_, sent)| now.ms_since(sent.sent_at) > UNANSWERED_KEPT_MS);
        let overdue_ids = Vec::from_iter(overdue.map(|(id, _)| *id));
        for id in overdue_ids {
            state.forget(id);
        }
        let is_expired = |entry: &ShareEntry| now.ms_since(entry.at) > self.window_ms;
        for chain in Vec::from_iter(state.chains.keys().cloned()) {
            while state.chains[&chain].oldest_first.front().is_some_and(is_expired) {
                state.forget_oldest_of(&chain);
            }
        }
        state.chains.retain(|_, share| share.weight > 0);
    }

    fn lock(&self) -> MutexGuard<'_, CacheState> {
        self.state.lock().expect("no panic holds the lock")
    }

    fn unexpired<'a>(&self, state: &'a CacheState, id: EventId) -> Option<&'a Answer> {
        state.by_id.get(&id).filter(|answer| Time::now() <= answer.at.plus_ms(self.window_ms))
    }
}

impl CacheState {
    /// Forgets one answer of a chain that has more than an equal share. That is the chain with the `newest` answer if
    /// it qualifies, and otherwise the largest.
    fn make_room(&mut self, newest: &Id, max_weight: usize) {
        let is_over_its_share = self.chains[newest].weight > max_weight / self.chains.len();
        let largest = || self.chains.iter().max_by_key(|(_, share)| share.weight).map(|(chain, _)| chain.clone());
        let chain = if is_over_its_share { newest.clone() } else { largest().expect("the newest is there") };
        self.forget_oldest_of(&chain);
    }

    fn forget_oldest_of(&mut self, chain: &str) {
        let share = self.chains.get_mut(chain).expect("it has just been looked at");
        let ShareEntry { at, id, weight } = share.oldest_first.pop_front().expect("a share with weight has answers");
        share.weight -= weight;
        self.weight -= weight;
        // The id may have been used again since, and then the newer answer must stay.
        if self.by_id.get(&id).is_some_and(|answer| answer.at == at) {
            self.forget(id);
        }
    }

    fn forget(&mut self, id: EventId) {
        let answered = self.by_id.remove(&id).map(|answer| answer.request);
        let unanswered = self.unanswered.remove(&id).map(|sent| sent.request);
        for alias in [answered, unanswered].into_iter().flatten().filter_map(|request| request.alias) {
            self.by_alias.remove(&(alias, id));
        }
    }
}

impl Answer {
    /// Returns the outcome as JSON, unless `request` has reused the key with another body.
    fn for_request(&self, request: RequestId) -> Reply<Value> {
        if self.request.conflicts_with(request) { Err(key_reused()) } else { Ok((self.to_json)(&self.avro)) }
    }
}

pub fn key_reused() -> Problem {
    let detail = "this Idempotency-Key or event_id was first used for another request, and this one has had no effect";
    Problem::new(StatusCode::UNPROCESSABLE_ENTITY, "key_reused", detail)
}

fn to_json<M: Published>(avro: &[u8]) -> Value {
    let outcome = M::outcome_codec().decode(Some(avro)).expect("it was encoded here");
    serde_json::to_value(outcome).expect("an outcome can be written as JSON")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_busy_chain_pushes_out_only_its_own_answers() {
        let answers = AnswerCache::new(86_400_000, 100);
        let post = |venue_id: &str, number: u32| {
            let request = EventId::of(&[venue_id.as_bytes(), &number.to_le_bytes()]).with_body(1);
            let heading = Heading {
                kind: "queued",
                venue_kind: "restaurant",
                venue_id,
                event_id: Some(&request.to_string()),
                at: Time::now(),
                code: None,
            };
            answers.keep(heading, false, || vec![0; BYTES_PER_WEIGHT], |_| Value::Null);
            request
        };
        let early = Vec::from_iter((0..20).map(|number| post("quiet/1", number)));
        let flood = Vec::from_iter((0..1000).map(|number| post("busy/1", number)));
        let late = Vec::from_iter((20..40).map(|number| post("quiet/1", number)));
        let kept = |requests: &[RequestId]| requests.iter().filter(|it| answers.is_used(it.id)).count();
        assert_eq!([kept(&early), kept(&late), kept(&flood), kept(&flood[940..])], [20, 20, 60, 60]);
    }
}
