//! Stands between a worker and a one-node cluster, to stop one of its calls at an exact moment.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;

use super::wait_until;

pub struct Proxy {
    pub address: String,
    shared: Arc<(Mutex<State>, Condvar)>,
}

/// The steps of a transaction, by their keys in the Kafka protocol.
#[derive(Clone, Copy, Debug)]
pub enum Call {
    AddPartitions = 24,
    SendOffsets = 28,
    Commit = 26,
}

#[derive(Default)]
struct State {
    trap: Trap,
    streams: Vec<TcpStream>,
    cuts: u32,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Trap {
    #[default]
    None,
    Request(i16),
    AnswerToNext(i16),
    Answer {
        connection: usize,
        correlation: [u8; 4],
    },
    Sprung,
}

impl Proxy {
    pub fn to(broker: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, shared) = (listener.local_addr().unwrap().to_string(), Arc::<(Mutex<State>, Condvar)>::default());
        let (broker, own, theirs) = (broker.to_owned(), address.clone(), shared.clone());
        thread::spawn(move || {
            for (connection, client) in listener.incoming().flatten().enumerate() {
                let Ok(server) = TcpStream::connect(&broker) else { continue };
                let copy = |stream: &TcpStream| stream.try_clone().unwrap();
                theirs.0.lock().unwrap().streams.push(copy(&client));
                let relay = |from, to, rename| Relay { connection, from, to, rename, shared: theirs.clone() };
                for relay in [
                    relay(copy(&client), copy(&server), None),
                    relay(server, client, Some((on_wire(&broker), on_wire(&own)))),
                ] {
                    thread::spawn(move || relay.run());
                }
            }
        });
        Self { address, shared }
    }

    /// Returns once the worker has made this call and the broker has yet to see it.
    pub fn hold_before(&self, call: Call) {
        self.hold_before_when(call, || {});
    }

    /// The same, for a worker that is idle until `prompt`.
    pub fn hold_before_when(&self, call: Call, prompt: impl FnOnce()) {
        self.set(Trap::Request(call as i16));
        prompt();
        self.await_held();
    }

    /// Returns once the broker has carried out this call and the worker has yet to hear so.
    pub fn hold_after(&self, call: Call) {
        self.set(Trap::AnswerToNext(call as i16));
        self.await_held();
    }

    pub fn release(&self) {
        self.set(Trap::None);
    }

    /// Breaks every connection, and loses what was held.
    pub fn cut(&self) {
        let mut state = self.shared.0.lock().unwrap();
        state.streams.drain(..).for_each(|stream| drop(stream.shutdown(Shutdown::Both)));
        state.cuts += 1;
        drop(state);
        self.release();
    }

    fn set(&self, trap: Trap) {
        self.shared.0.lock().unwrap().trap = trap;
        self.shared.1.notify_all();
    }

    fn await_held(&self) {
        wait_until("the call to reach the proxy", || self.shared.0.lock().unwrap().trap == Trap::Sprung);
    }
}

struct Relay {
    connection: usize,
    from: TcpStream,
    to: TcpStream,
    /// For answers: the broker's address, and the proxy's to give in its place.
    rename: Option<(Vec<u8>, Vec<u8>)>,
    shared: Arc<(Mutex<State>, Condvar)>,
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
        if let Some((broker, proxy)) = &self.rename {
            while let Some(at) = memchr::memmem::find(&frame, broker) {
                frame[at..at + broker.len()].copy_from_slice(proxy);
            }
        }
        self.meet_trap(&frame)?;
        self.to.write_all(&[&length, frame.as_slice()].concat())
    }

    fn meet_trap(&self, frame: &[u8]) -> io::Result<()> {
        let mut state = self.shared.0.lock().unwrap();
        let request = self.rename.is_none().then(|| i16::from_be_bytes([frame[0], frame[1]]));
        let is_held = match state.trap {
            Trap::Request(key) => request == Some(key),
            Trap::AnswerToNext(key) if request == Some(key) => {
                state.trap = Trap::Answer { connection: self.connection, correlation: frame[4..8].try_into().unwrap() };
                false
            }
            Trap::Answer { connection, correlation } => {
                request.is_none() && connection == self.connection && frame[..4] == correlation
            }
            _ => false,
        };
        if is_held {
            state.trap = Trap::Sprung;
            let cuts = state.cuts;
            if self.shared.1.wait_while(state, |state| state.trap == Trap::Sprung).unwrap().cuts > cuts {
                return Err(io::ErrorKind::ConnectionAborted.into());
            }
        }
        Ok(())
    }
}

/// A host and port as Kafka's answers hold them.
fn on_wire(address: &str) -> Vec<u8> {
    let (host, port) = address.rsplit_once(':').unwrap();
    assert!(["127.0.0.1", "localhost"].contains(&host), "the proxy needs one broker on loopback, not {address}");
    [host.as_bytes(), &port.parse::<i32>().unwrap().to_be_bytes()].concat()
}
