//! Limits how much one chain or one member of the public may ask of one gateway.

use std::hash::Hash;
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex};

use axum::http::StatusCode;
use foldhash::HashMap;
use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, Quota};
use metrics::gauge;

use super::clients::Client;
use super::problem::{Problem, Reply};
use crate::texts::Token;
use crate::values::Phone;

pub const MAX_BODY_BYTES: usize = 1 << 20;
pub const MAX_WEBHOOK_BYTES: usize = 256 << 10;
pub const MAX_PUBLIC_BODY_BYTES: usize = 16 << 10;
pub const MAX_BATCH: u32 = 1000;
/// How many streams one address may have open. It is generous, since a restaurant's guests may all share an address.
const STREAMS_PER_CLIENT: usize = 100;
/// The streams of visits and bookings are counted apart, so that no crowd at the seat map keeps a buyer from paying.
const LINK_STREAMS_PER_CLIENT: usize = 500;
const LINK_QUOTA: Quota = Quota::per_second(NonZeroU32::new(10).unwrap()).allow_burst(NonZeroU32::new(50).unwrap());
/// Asking for a bank's challenge is limited, since each time uses up one of the chain's calls to Stripe.
const CHALLENGE_QUOTA: Quota = Quota::per_minute(NonZeroU32::new(10).unwrap());
/// Texts from one phone are limited, since the chain pays for the answer to each.
const REPLY_QUOTA: Quota = Quota::per_minute(NonZeroU32::new(10).unwrap());
/// A guest may try several restaurants, each of which has a lower limit of its own.
const PHONE_CODE_QUOTA: Quota = Quota::per_hour(NonZeroU32::new(8).unwrap());
/// A code costs a text to any number, so an address may ask for fewer of those than of claims.
const CLAIMS_PER_CODE: u32 = 10;
/// Each further try at paying counts as this many holds from its address. That slows down a tester of stolen cards.
const CLAIMS_PER_RETRY: usize = 5;

/// The limits that an operator can set. Each gateway applies them by itself.
pub struct Limits {
    /// How many events and reads one chain may ask for in a second.
    pub chain_rate: NonZeroU32,
    /// How many requests one address may make in a second.
    pub client_rate: NonZeroU32,
    /// How many holds and joins, together called claims, one address may make in an hour.
    pub client_claims: NonZeroU32,
    /// How many signed webhooks one provider may send in a second.
    pub webhook_rate: NonZeroU32,
    pub max_streams: usize,
    pub max_answers: usize,
    /// How many proxies in front of the gateway append to `X-Forwarded-For`.
    pub proxies: usize,
}

impl Limits {
    pub const DEFAULT: Self = Self {
        chain_rate: NonZeroU32::new(2000).unwrap(),
        client_rate: NonZeroU32::new(50).unwrap(),
        client_claims: NonZeroU32::new(600).unwrap(),
        webhook_rate: NonZeroU32::new(500).unwrap(),
        max_streams: 10_000,
        max_answers: 2_000_000,
        proxies: 0,
    };
}

/// Whom an open stream is counted against.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum StreamOwner {
    Chain(Arc<str>),
    Public(Client),
    LinkHolder(Client),
}

/// What each caller has used of its limits. An `admit_` method counts a request, or refuses it with a 429.
pub struct RateLimits {
    chains: DefaultKeyedRateLimiter<Arc<str>>,
    clients: DefaultKeyedRateLimiter<Client>,
    claims: DefaultKeyedRateLimiter<Client>,
    links: DefaultKeyedRateLimiter<Token>,
    challenges: DefaultKeyedRateLimiter<Token>,
    webhooks: DefaultKeyedRateLimiter<&'static str>,
    replies: DefaultKeyedRateLimiter<Phone>,
    codes_by_client: DefaultKeyedRateLimiter<Client>,
    codes_by_phone: DefaultKeyedRateLimiter<Phone>,
    turns: Mutex<HashMap<Arc<str>, Arc<tokio::sync::Mutex<()>>>>,
    max_streams: usize,
    streams: Arc<Mutex<Streams>>,
}

#[derive(Default)]
struct Streams {
    by_owner: HashMap<StreamOwner, usize>,
    /// The number of open streams for each kind of owner. The kinds are counted apart, so that no crowd can shut out a
    /// buyer or a host stand.
    open: [usize; 3],
}

/// Counts as an open stream until it is dropped.
pub struct StreamPermit {
    streams: Arc<Mutex<Streams>>,
    owner: StreamOwner,
}

impl RateLimits {
    pub fn new(limits: &Limits, max_connections: usize) -> Self {
        let at_least_one = |burst: u32| NonZeroU32::new(burst).unwrap_or(NonZeroU32::MIN);
        let Limits { chain_rate, client_rate, client_claims, webhook_rate, .. } = *limits;
        // Streams stay open, so all three kinds together must leave connections for other requests.
        let max_streams = limits.max_streams.min(max_connections / 4);
        if max_streams < limits.max_streams {
            tracing::warn!(max_streams, "the hard limit on open files allows fewer streams than --max-streams");
        }
        // A chain's burst must have room for a whole batch, or the largest batches could never be admitted.
        let chain_quota = Quota::per_second(chain_rate).allow_burst(chain_rate.max(at_least_one(MAX_BATCH)));
        let claim_quota = Quota::per_hour(client_claims).allow_burst(at_least_one(client_claims.get() / 6));
        let codes = at_least_one(client_claims.get() / CLAIMS_PER_CODE);
        let code_quota = Quota::per_hour(codes).allow_burst(at_least_one(codes.get() / 6));
        Self {
            chains: DefaultKeyedRateLimiter::keyed(chain_quota),
            clients: DefaultKeyedRateLimiter::keyed(Quota::per_second(client_rate)),
            claims: DefaultKeyedRateLimiter::keyed(claim_quota),
            links: DefaultKeyedRateLimiter::keyed(LINK_QUOTA),
            challenges: DefaultKeyedRateLimiter::keyed(CHALLENGE_QUOTA),
            webhooks: DefaultKeyedRateLimiter::keyed(Quota::per_second(webhook_rate)),
            replies: DefaultKeyedRateLimiter::keyed(REPLY_QUOTA),
            codes_by_client: DefaultKeyedRateLimiter::keyed(code_quota),
            codes_by_phone: DefaultKeyedRateLimiter::keyed(PHONE_CODE_QUOTA),
            turns: Mutex::default(),
            max_streams,
            streams: Arc::default(),
        }
    }

    pub fn admit_chain(&self, chain: &Arc<str>, requests: u32) -> Reply<()> {
        admit(&self.chains, chain, requests, "this chain is over its rate of events and reads")
    }

    pub fn admit_claim(&self, client: Client) -> Reply<()> {
        admit(&self.claims, &client, 1, "there have been too many holds or joins from this address")
    }

    /// Counts a further try at paying. The payment itself is never refused, so this only delays the address's later
    /// holds.
    pub fn note_payment_retry(&self, client: Client) {
        for _ in 0..CLAIMS_PER_RETRY {
            self.claims.check_key(&client).ok();
        }
    }

    pub fn admit_client(&self, client: Client) -> Reply<()> {
        admit(&self.clients, &client, 1, "there have been too many requests from this address")
    }

    pub fn admit_link(&self, token: Token) -> Reply<()> {
        admit(&self.links, &token, 1, "there have been too many requests with this link")
    }

    pub fn admit_challenge(&self, token: Token) -> Reply<()> {
        admit(&self.challenges, &token, 1, "the bank's challenge has been asked for too often")
    }

    pub fn admit_webhook(&self, provider: &'static str) -> Reply<()> {
        admit(&self.webhooks, &provider, 1, "this provider is over its rate of webhooks")
    }

    pub fn admit_reply(&self, phone: Phone) -> Reply<()> {
        admit(&self.replies, &phone, 1, "there have been too many texts from this phone")
    }

    pub fn admit_code(&self, client: Client, phone: Phone) -> Reply<()> {
        admit(&self.codes_by_client, &client, 1, "too many codes have been asked for from this address")?;
        admit(&self.codes_by_phone, &phone, 1, "too many codes have been texted to this phone")
    }

    /// Waits until no other long piece of work is being done for a chain, such as a report.
    pub async fn take_turn(&self, chain: &Arc<str>) -> tokio::sync::OwnedMutexGuard<()> {
        let turn = self.turns.lock().expect("no panic holds the lock").entry(chain.clone()).or_default().clone();
        turn.lock_owned().await
    }

    pub fn admit_stream(&self, owner: StreamOwner) -> Reply<StreamPermit> {
        let mut streams = self.streams.lock().expect("no panic holds the lock");
        let max_for_owner = match owner {
            StreamOwner::Chain(_) => self.max_streams.div_ceil(2),
            StreamOwner::Public(_) => STREAMS_PER_CLIENT,
            StreamOwner::LinkHolder(_) => LINK_STREAMS_PER_CLIENT,
        };
        let is_kind_full = streams.open[owner.kind_index()] >= self.max_streams;
        let is_owner_full = streams.by_owner.get(&owner).is_some_and(|open| *open >= max_for_owner);
        if is_kind_full || is_owner_full {
            return Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, "too_many_streams", "too many streams are open")
                .retry_after(5));
        }
        streams.open[owner.kind_index()] += 1;
        *streams.by_owner.entry(owner.clone()).or_default() += 1;
        gauge!("maitred_open_streams").increment(1);
        Ok(StreamPermit { streams: self.streams.clone(), owner })
    }

    /// Forgets the callers that have been quiet for long enough to have their whole allowance again.
    pub fn sweep(&self) {
        self.clients.retain_recent();
        self.claims.retain_recent();
        self.links.retain_recent();
        self.challenges.retain_recent();
        self.replies.retain_recent();
        self.codes_by_client.retain_recent();
        self.codes_by_phone.retain_recent();
    }
}

/// Counts `count` requests against a key, or refuses them and says how long to wait.
fn admit<K: Clone + Eq + Hash>(limiter: &DefaultKeyedRateLimiter<K>, key: &K, count: u32, detail: &str) -> Reply<()> {
    let Some(count) = NonZeroU32::new(count) else { return Ok(()) };
    limiter.check_key_n(key, count).expect("a burst has room for a batch").map_err(|until| {
        let seconds = until.wait_time_from(limiter.clock().now()).as_secs() + 1;
        Problem::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", detail).retry_after(seconds)
    })
}

impl StreamOwner {
    /// Returns the place of this kind of owner in `Streams::open`.
    fn kind_index(&self) -> usize {
        match self {
            Self::Public(_) => 0,
            Self::LinkHolder(_) => 1,
            Self::Chain(_) => 2,
        }
    }
}

impl Drop for StreamPermit {
    fn drop(&mut self) {
        let mut streams = self.streams.lock().expect("no panic holds the lock");
        streams.open[self.owner.kind_index()] -= 1;
        match streams.by_owner.get_mut(&self.owner) {
            Some(count @ 2..) => *count -= 1,
            _ => {
                streams.by_owner.remove(&self.owner);
            }
        }
        gauge!("maitred_open_streams").decrement(1);
    }
}
