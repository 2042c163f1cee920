//! A proxy between a worker and its brokers. It reads Kafka's protocol, so it can stop one of the worker's calls
//! at an exact moment, or alter it.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream, ToSocketAddrs};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use super::{Trio, wait_until};

/// It puts its own addresses in the brokers' responses, so a client that starts here stays here.
pub struct Proxy {
    /// The bootstrap servers.
    pub address: String,
    shared: Arc<Shared>,
}

/// The requests that make up a transaction. Each one's value is its API key in the Kafka protocol.
#[derive(Clone, Copy, Debug)]
pub enum TransactionCall {
    AddPartitions = 24,
    SendOffsets = 28,
    Commit = 26,
}

/// What the proxy shares with the threads that relay its connections.
#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    /// Wakes a relay that is keeping a frame back.
    intercept_changed: Condvar,
}

#[derive(Default)]
struct State {
    intercept: Intercept,
    /// The last frame that was kept back.
    caught: Vec<u8>,
    address_rewrites: Vec<Rewrite>,
    clients: Vec<TcpStream>,
    /// How often the connections have been cut. A relay drops the frame that it kept back if this has risen meanwhile.
    cuts: u32,
    is_closed: bool,
    /// Each applies to the requests that have the API key beside it.
    request_rewrites: Vec<(i16, Rewrite)>,
    response_rewrites: Vec<Rewrite>,
}

/// A replacement of some bytes in a frame by as many others.
struct Rewrite {
    from: Vec<u8>,
    to: Vec<u8>,
}

/// A plain TCP forwarder whose address stays the same while the broker behind it moves, as a name in DNS does.
pub struct Forwarder {
    pub address: String,
    target: Arc<Mutex<String>>,
}

/// Which frame the proxy is to keep back next.
#[derive(Clone, Copy, Default, PartialEq)]
enum Intercept {
    #[default]
    None,
    /// The next request that has this API key is to be kept back.
    Request(i16),
    /// The next request that has this API key is to pass, and its response is to be kept back.
    ResponseToNext(i16),
    /// That request has passed, and these identify its response.
    Response { connection: usize, correlation_id: [u8; 4] },
    /// A frame is being kept back now.
    Caught,
}

impl Proxy {
    /// Starts a proxy in front of the broker at this address.
    pub fn to(broker: &str) -> Self {
        let shared = Arc::new(Shared::default());
        Self { address: listen_for(broker, &shared), shared }
    }

    pub fn to_cluster(trio: &Trio) -> Self {
        let shared = Arc::new(Shared::default());
        trio.all_addresses().iter().for_each(|broker| drop(listen_for(broker, &shared)));
        let addresses = Vec::from_iter(trio.bootstrap().split(',').map(|name| listen_for(name, &shared)));
        Self { address: addresses.join(","), shared }
    }

    /// Returns the frame that is being kept back, or was last.
    pub fn caught(&self) -> Vec<u8> {
        self.shared.lock().caught.clone()
    }

    /// Keeps back the next such request. Returns once the worker has sent it and the broker has yet to see it.
    pub fn intercept_before(&self, call: TransactionCall) {
        self.intercept_before_when(call, || {});
    }

    /// Does the same as [`Self::intercept_before`], for a worker that is idle until `trigger` gives it work.
    pub fn intercept_before_when(&self, call: TransactionCall, trigger: impl FnOnce()) {
        self.set_intercept(Intercept::Request(call as i16));
        trigger();
        self.await_intercepted();
    }

    /// Keeps back the response to the next such request. Returns once the broker has carried the request out and the
    /// worker has yet to learn so.
    pub fn intercept_after(&self, call: TransactionCall) {
        self.set_intercept(Intercept::ResponseToNext(call as i16));
        self.await_intercepted();
    }

    /// Lets the frame that was kept back go on its way.
    pub fn release(&self) {
        self.set_intercept(Intercept::None);
    }

    /// Breaks every connection, and drops any frame that was kept back. Clients can connect again.
    pub fn cut(&self) {
        let mut state = self.shared.lock();
        for client in state.clients.drain(..) {
            client.shutdown(Shutdown::Both).ok();
        }
        state.cuts += 1;
        drop(state);
        self.release();
    }

    /// Breaks every connection, and stops listening for good.
    pub fn close(&self) {
        self.shared.lock().is_closed = true;
        // One more connection wakes the accepting thread, which then sees the flag.
        TcpStream::connect(&self.address).ok();
        self.cut();
    }

    /// Replaces `from` with `to` in every later request that has this API key. They must be of the same length.
    pub fn rewrite(&self, api_key: i16, from: &[u8], to: &[u8]) {
        assert_eq!(from.len(), to.len());
        let rewrite = Rewrite { from: from.to_vec(), to: to.to_vec() };
        self.shared.lock().request_rewrites.push((api_key, rewrite));
    }

    /// Sets whether the times that the broker stamps on new records look about a year later than they are.
    pub fn put_clock_ahead(&self, is_ahead: bool) {
        // The first five bytes of a timestamp stay the same for over four hours. The next such period is rewritten
        // too, in case it begins during the test.
        const PERIOD_MS: i64 = 1 << 24;
        const ABOUT_A_YEAR_MS: i64 = 1 << 35;
        let first_bytes = |ms: i64| ms.to_be_bytes()[..5].to_vec();
        let now_ms = jiff::Timestamp::now().as_millisecond();
        let mut rewrites = Vec::new();
        if is_ahead {
            for ms in [now_ms, now_ms + PERIOD_MS] {
                rewrites.push(Rewrite { from: first_bytes(ms), to: first_bytes(ms + ABOUT_A_YEAR_MS) });
            }
        }
        self.shared.lock().response_rewrites = rewrites;
    }

    fn set_intercept(&self, intercept: Intercept) {
        self.shared.lock().intercept = intercept;
        self.shared.intercept_changed.notify_all();
    }

    fn await_intercepted(&self) {
        wait_until("the call to reach the proxy", || self.shared.lock().intercept == Intercept::Caught);
    }
}

/// Relays connections to one broker, and returns the address that it takes them at.
fn listen_for(broker: &str, shared: &Arc<Shared>) -> String {
    static CONNECTIONS: AtomicUsize = AtomicUsize::new(0);
    // An address is rewritten in place, so the proxy takes one of the same length on loopback.
    let host = broker.rsplit_once(':').unwrap().0.replace("localhost", "127.0.0.1").replacen("198.", "127.", 1);
    assert!(host.starts_with("127."), "the proxy needs a broker on this machine, not {broker}");
    let listener = TcpListener::bind((host, 0)).unwrap();
    let address = listener.local_addr().unwrap().to_string();
    shared.lock().address_rewrites.push(Rewrite { from: encode_address(broker), to: encode_address(&address) });
    let (broker, shared) = (broker.to_owned(), shared.clone());
    thread::spawn(move || {
        for client in listener.incoming().flatten().take_while(|_| !shared.lock().is_closed) {
            let (broker, shared) = (broker.clone(), shared.clone());
            thread::spawn(move || {
                let Ok(server) = TcpStream::connect(&broker) else { return };
                shared.lock().clients.push(client.try_clone().unwrap());
                let connection = CONNECTIONS.fetch_add(1, Relaxed);
                let (from, to) = (client.try_clone().unwrap(), server.try_clone().unwrap());
                let requests = Relay { connection, from, to, direction: Direction::Requests, shared: shared.clone() };
                thread::spawn(move || requests.run());
                Relay { connection, from: server, to: client, direction: Direction::Responses, shared }.run();
            });
        }
    });
    address
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl Forwarder {
    pub fn to(broker: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let target = Arc::new(Mutex::new(broker.to_owned()));
        let current_target = target.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let target = current_target.lock().unwrap().to_socket_addrs().unwrap().next().unwrap();
                let Ok(server) = TcpStream::connect_timeout(&target, Duration::from_secs(1)) else { continue };
                server.set_nodelay(true).and(client.set_nodelay(true)).ok();
                for (mut from, mut to) in [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)]
                {
                    thread::spawn(move || {
                        io::copy(&mut from, &mut to).ok();
                        to.shutdown(Shutdown::Both).ok();
                    });
                }
            }
        });
        Self { address, target }
    }

    /// Sends all later connections to another broker.
    pub fn point_to(&self, broker: &str) {
        broker.clone_into(&mut self.target.lock().unwrap());
    }
}

/// Copies the frames of one connection in one direction.
struct Relay {
    connection: usize,
    from: TcpStream,
    to: TcpStream,
    direction: Direction,
    shared: Arc<Shared>,
}

enum Direction {
    Requests,
    Responses,
}

impl Relay {
    fn run(mut self) {
        self.to.set_nodelay(true).ok();
        while self.pass_frame().is_ok() {}
        self.to.shutdown(Shutdown::Both).ok();
    }

    fn pass_frame(&mut self) -> io::Result<()> {
        let mut length = [0; 4];
        self.from.read_exact(&mut length)?;
        let mut frame = vec![0; u32::from_be_bytes(length) as usize];
        self.from.read_exact(&mut frame)?;
        self.apply_rewrites(&mut frame);
        self.wait_if_intercepted(&frame)?;
        self.to.write_all(&[&length, frame.as_slice()].concat())
    }

    fn apply_rewrites(&self, frame: &mut [u8]) {
        let state = self.shared.lock();
        match &self.direction {
            Direction::Requests => {
                let api_key = api_key_of(frame);
                for (wanted_key, rewrite) in &state.request_rewrites {
                    if *wanted_key == api_key {
                        // The first eight bytes are the API key, its version and the correlation id.
                        rewrite.apply(&mut frame[8..]);
                    }
                }
            }
            Direction::Responses => {
                for rewrite in state.address_rewrites.iter().chain(&state.response_rewrites) {
                    rewrite.apply(frame);
                }
            }
        }
    }

    /// Blocks until the test lets go, if this is the frame to keep back. Fails if the connections are cut meanwhile.
    fn wait_if_intercepted(&self, frame: &[u8]) -> io::Result<()> {
        let mut state = self.shared.lock();
        let request_key = matches!(self.direction, Direction::Requests).then(|| api_key_of(frame));
        let is_caught = match state.intercept {
            Intercept::Request(api_key) => request_key == Some(api_key),
            Intercept::ResponseToNext(api_key) if request_key == Some(api_key) => {
                let correlation_id = frame[4..8].try_into().unwrap();
                state.intercept = Intercept::Response { connection: self.connection, correlation_id };
                false
            }
            Intercept::Response { connection, correlation_id } => {
                request_key.is_none() && connection == self.connection && frame[..4] == correlation_id
            }
            _ => false,
        };
        if is_caught {
            state.intercept = Intercept::Caught;
            state.caught = frame.to_vec();
            let cuts_before = state.cuts;
            let state =
                self.shared.intercept_changed.wait_while(state, |state| state.intercept == Intercept::Caught).unwrap();
            if state.cuts > cuts_before {
                return Err(io::ErrorKind::ConnectionAborted.into());
            }
        }
        Ok(())
    }
}

impl Rewrite {
    fn apply(&self, bytes: &mut [u8]) {
        while let Some(start) = memchr::memmem::find(bytes, &self.from) {
            bytes[start..start + self.from.len()].copy_from_slice(&self.to);
        }
    }
}

fn api_key_of(request: &[u8]) -> i16 {
    i16::from_be_bytes([request[0], request[1]])
}

/// Returns a host and port in the form that Kafka's responses give them.
fn encode_address(address: &str) -> Vec<u8> {
    let (host, port) = address.rsplit_once(':').unwrap();

    [host.as_bytes(), &port.parse::<i32>().unwrap().to_be_bytes()].concat()
}
