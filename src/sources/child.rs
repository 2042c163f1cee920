//! The process that runs one mapping, under limits of time and memory.
//!
//! jaq cannot be interrupted, and running out of stack or memory aborts a process. So a mapping that passes a limit
//! ends this process, and the parent learns which limit it was from the exit status.

use std::io::{self, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{process, thread};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::time::{ClockId, clock_gettime};

use super::frames;
use crate::mapping::Mapping;

/// The hidden subcommand that runs [`serve`].
pub const COMMAND: &str = "run-mapping";
/// The CPU time that one document may take. Waiting is not counted, so that a busy machine makes no dead letters.
pub const TIME_LIMIT: Duration = Duration::from_secs(1);
pub const OUT_OF_TIME_STATUS: i32 = 3;
pub const MEMORY_LIMIT_MIB: u64 = 256;
/// The mapping has a thread of its own, so that its depth of recursion does not depend on the shell's `ulimit`.
const STACK_BYTES: usize = 16 << 20;
const CHECK_INTERVAL: Duration = Duration::from_millis(50);
/// After this long the child answers what it has, so that slow documents cannot keep the parent from its other duties.
const TURN: Duration = Duration::from_millis(50);

/// This grows by one when a document is begun and by one when it is done, so it is odd while one is being mapped.
static STEP: AtomicU64 = AtomicU64::new(0);

/// Maps the documents that come on stdin, which must be a socket. It returns when the parent has closed that socket,
/// as happens however the parent ends.
pub fn serve() -> io::Result<()> {
    // A core file would hold guests' data.
    lower_limit(Resource::Core, 0)?;
    // Only Linux counts mapped memory against this limit. Elsewhere the limit of time is what ends a growing value.
    if cfg!(target_os = "linux") {
        lower_limit(Resource::Data, MEMORY_LIMIT_MIB << 20)?;
    }
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let (report, ended) = mpsc::channel();
    thread::Builder::new().stack_size(STACK_BYTES).spawn(move || report.send(answer_all(&socket)).ok())?;

    let mut watched_step = 0;
    let mut cpu_at_start = Duration::ZERO;
    loop {
        match ended.recv_timeout(CHECK_INTERVAL) {
            Ok(Err(error)) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(()),
            Ok(result) => return result,
            Err(RecvTimeoutError::Disconnected) => return Err(io::Error::other("the mapping has panicked")),
            Err(RecvTimeoutError::Timeout) => {}
        }
        let step = STEP.load(Relaxed);
        let cpu: Duration = clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap_or_default();
        if step != watched_step {
            watched_step = step;
            cpu_at_start = cpu;
        } else if step % 2 == 1 && cpu.saturating_sub(cpu_at_start) > TIME_LIMIT {
            process::exit(OUT_OF_TIME_STATUS);
        }
    }
}

fn lower_limit(resource: Resource, most: u64) -> io::Result<()> {
    let limit = Some(getrlimit(resource).current.map_or(most, |current| current.min(most)));
    Ok(setrlimit(resource, Rlimit { current: limit, maximum: limit })?)
}

fn answer_all(mut socket: &UnixStream) -> io::Result<()> {
    let mut requests = BufReader::with_capacity(1 << 16, socket);
    let mut reply = Vec::new();
    let mapping = compile(&frames::read(&mut requests)?);
    frames::write(&mut reply, mapping.as_ref().err().map(String::as_bytes).as_slice());
    socket.write_all(&reply)?;
    let Ok(mapping) = mapping else { return Ok(()) };
    loop {
        let documents = frames::read(&mut requests)?;
        let started = Instant::now();
        let mut reply = Vec::new();
        for document in &documents {
            STEP.fetch_add(1, Relaxed);
            let answer = mapping.map(document);
            STEP.fetch_add(1, Relaxed);
            frames::write_answer(&mut reply, &answer);
            if started.elapsed() > TURN || reply.len() > 1 << 20 {
                break;
            }
        }
        frames::write(&mut reply, &[]);
        socket.write_all(&reply)?;
    }
}

fn compile(message: &[Vec<u8>]) -> Result<Mapping, String> {
    let mut texts = message.iter().map(|part| String::from_utf8_lossy(part).into_owned());
    let code = texts.next().unwrap_or_default();
    let chain = texts.next().unwrap_or_default();
    Mapping::compile(&code, &chain, texts.map(|fields| fields.split(' ').map(String::from).collect()).collect())
}
