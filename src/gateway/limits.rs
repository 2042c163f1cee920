//! How much one chain or one member of the public may ask of one gateway.

use std::hash::Hash;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex};

use axum::extract::{ConnectInfo, FromRequestParts};
use axum::http::StatusCode;
use axum::http::request::Parts;
use foldhash::HashMap;
use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, Quota};
use metrics::gauge;

use super::Shared;
use super::problem::{Problem, Reply};

pub const MAX_BODY_BYTES: usize = 1 << 20;
pub const MAX_WEBHOOK_BYTES: usize = 256 << 10;
pub const MAX_PUBLIC_BODY_BYTES: usize = 16 << 10;
pub const MAX_BATCH: u32 = 1000;
/// A restaurant's guests may all be behind one address.
const STREAMS_PER_CLIENT: usize = 100;

pub struct Limits {
    /// Events and reads a second.
    pub chain_rate: NonZeroU32,
    /// Requests a second.
    pub client_rate: NonZeroU32,
    /// Holds, joins and tries at paying an hour.
    pub client_claims: NonZeroU32,
    pub max_streams: usize,
    pub max_answers: usize,
    /// How many proxies in front of the gateway append to `X-Forwarded-For`.
    pub proxies: usize,
}

impl Limits {
    pub const DEFAULT: Self = Self {
        chain_rate: NonZeroU32::new(2000).unwrap(),
        client_rate: NonZeroU32::new(50).unwrap(),
        client_claims: NonZeroU32::new(120).unwrap(),
        max_streams: 10_000,
        max_answers: 2_000_000,
        proxies: 0,
    };
}

/// A member of the public, by address. In IPv6 that is a /64, since one machine can use all of it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Client(IpAddr);

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Watcher {
    Chain(Arc<str>),
    Public(Client),
}

pub struct Turnstiles {
    chains: DefaultKeyedRateLimiter<Arc<str>>,
    clients: DefaultKeyedRateLimiter<Client>,
    claims: DefaultKeyedRateLimiter<Client>,
    max_streams: usize,
    streams: Arc<Mutex<Streams>>,
}

#[derive(Default)]
struct Streams {
    by_watcher: HashMap<Watcher, usize>,
    /// The public's and the chains' are counted apart, so that no crowd can shut out a host stand.
    open: [usize; 2],
}

/// Counts as an open stream until it is dropped.
pub struct Pass(Arc<Mutex<Streams>>, Watcher);

impl Turnstiles {
    pub fn new(limits: &Limits) -> Self {
        let at_least = |burst: u32| NonZeroU32::new(burst).unwrap_or(NonZeroU32::MIN);
        let Limits { chain_rate, client_rate, client_claims, max_streams, .. } = *limits;
        Self {
            chains: DefaultKeyedRateLimiter::keyed(
                Quota::per_second(chain_rate).allow_burst(chain_rate.max(at_least(MAX_BATCH))),
            ),
            clients: DefaultKeyedRateLimiter::keyed(Quota::per_second(client_rate)),
            claims: DefaultKeyedRateLimiter::keyed(
                Quota::per_hour(client_claims).allow_burst(at_least(client_claims.get() / 6)),
            ),
            max_streams,
            streams: Arc::default(),
        }
    }

    pub fn admit_chain(&self, chain: &Arc<str>, requests: u32) -> Reply<()> {
        admit(&self.chains, chain, requests, "this chain is over its rate of events and reads")
    }

    pub fn admit_claim(&self, client: Client) -> Reply<()> {
        admit(&self.claims, &client, 1, "there have been too many holds, joins or payments from this address")
    }

    pub fn admit_stream(&self, watcher: Watcher) -> Reply<Pass> {
        let mut streams = self.streams.lock().expect("no panic holds the lock");
        let most = if let Watcher::Chain(_) = watcher { self.max_streams.div_ceil(2) } else { STREAMS_PER_CLIENT };
        if streams.open[watcher.side()] >= self.max_streams || streams.by_watcher.get(&watcher) >= Some(&most) {
            return Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, "too_many_streams", "too many streams are open")
                .retry_after(5));
        }
        streams.open[watcher.side()] += 1;
        *streams.by_watcher.entry(watcher.clone()).or_default() += 1;
        gauge!("maitred_open_streams").increment(1);
        Ok(Pass(self.streams.clone(), watcher))
    }

    /// Forgets those who have been quiet.
    pub fn sweep(&self) {
        self.clients.retain_recent();
        self.claims.retain_recent();
    }
}

fn admit<K: Clone + Eq + Hash>(limiter: &DefaultKeyedRateLimiter<K>, key: &K, count: u32, detail: &str) -> Reply<()> {
    let Some(count) = NonZeroU32::new(count) else { return Ok(()) };
    limiter.check_key_n(key, count).expect("a burst has room for a batch").map_err(|until| {
        let seconds = until.wait_time_from(limiter.clock().now()).as_secs() + 1;
        Problem::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", detail).retry_after(seconds)
    })
}

impl Watcher {
    fn side(&self) -> usize {
        matches!(self, Self::Chain(_)).into()
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        let mut streams = self.0.lock().expect("no panic holds the lock");
        streams.open[self.1.side()] -= 1;
        match streams.by_watcher.get_mut(&self.1) {
            Some(count @ 2..) => *count -= 1,
            _ => _ = streams.by_watcher.remove(&self.1),
        }
        gauge!("maitred_open_streams").decrement(1);
    }
}

impl FromRequestParts<Shared> for Client {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, gateway: &Shared) -> Reply<Self> {
        let ConnectInfo(peer) =
            request.extensions.get::<ConnectInfo<SocketAddr>>().expect("the server records each peer");
        // Only the entries that our own proxies appended can be believed.
        let hops =
            request.headers.get_all("x-forwarded-for").iter().flat_map(|it| it.as_bytes().split(|sign| *sign == b','));
        let hop =
            gateway.options.limits.proxies.checked_sub(1).and_then(|back| str::from_utf8(hops.rev().nth(back)?).ok());
        let forwarded =
            hop.map(str::trim).and_then(|hop| hop.parse().or(hop.parse::<SocketAddr>().map(|it| it.ip())).ok());
        let client = Self(match forwarded.unwrap_or(peer.ip()).to_canonical() {
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address => address,
        });
        admit(&gateway.turnstiles.clients, &client, 1, "there have been too many requests from this address")
            .map(|()| client)
    }
}
