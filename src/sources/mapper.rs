//! Runs a mapping in a child process, so that nothing it does can harm this one.

use std::env;
use std::io::{self, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::Signal;

use super::child::{COMMAND, MEMORY_LIMIT_MIB, OUT_OF_TIME_STATUS, TIME_LIMIT};
use super::frames;
use crate::mapping::{MAX_DOCUMENT_BYTES, MappedEvent};
use crate::rules::RuleSet;
use crate::wire::Cause;
use crate::wire::checks::Checked;

/// Documents go to the child many at a time, because switching between the processes costs as much as mapping one.
const MAX_BATCH_DOCUMENTS: usize = 256;
const MAX_BATCH_BYTES: usize = 1 << 20;
/// The child keeps its own limit of time. This one is for a child that does not run at all, as when it is frozen.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(30);

/// A document's events, or the reason why it must become a dead letter.
pub type Mapped = Checked<Vec<MappedEvent>>;

/// Maps the documents of one source. Its calls block. The child is started when it is first needed, and again after a
/// document has ended it.
pub struct Mapper {
    /// The first message to each child, which has the program.
    greeting: Vec<u8>,
    process: Option<Process>,
    /// After a batch has ended the child, this many documents go one at a time, to find the one that did it.
    suspects: usize,
}

/// A failure that is no document's fault.
#[derive(Debug, thiserror::Error)]
pub enum MapperError {
    #[error("{0}")]
    DoesNotCompile(String),
    #[error("the process that runs the mapping {0}")]
    Process(String),
}

impl Mapper {
    /// Checks that a program compiles. `rule_sets` are those that its events may be for.
    pub fn new(
        code: &str,
        chain: &str,
        rule_sets: impl Iterator<Item = &'static dyn RuleSet>,
    ) -> Result<Self, MapperError> {
        let mut parts = vec![code.as_bytes(), chain.as_bytes()];
        let fields = Vec::from_iter(rule_sets.map(|rules| rules.event_fields().join(" ")));
        parts.extend(fields.iter().map(String::as_bytes));
        let mut greeting = Vec::new();
        frames::write(&mut greeting, &parts);
        Process::start(&greeting)?;
        Ok(Self { greeting, process: None, suspects: 0 })
    }

    pub fn map(&mut self, document: &[u8]) -> Result<Mapped, MapperError> {
        let mut is_first_try = true;
        loop {
            let status = match self.ask(&[document])? {
                Ok(mut answers) => return Ok(answers.swap_remove(0)),
                Err(status) => status,
            };
            let why = if status.code() == Some(OUT_OF_TIME_STATUS) {
                format!("the mapping took more than the limit of {TIME_LIMIT:?} of CPU time")
            } else if is_first_try {
                // Somebody may have killed the child before this document came, so only a new child's end is blamed on
                // it.
                is_first_try = false;
                continue;
            } else if [Signal::ABORT, Signal::SEGV].iter().any(|signal| status.signal() == Some(signal.as_raw())) {
                format!("the mapping recursed too deeply, or needed more than the limit of {MEMORY_LIMIT_MIB} MiB")
            } else {
                format!("the mapping crashed on this document, with {status}")
            };
            return Ok(Err(Cause::Unmapped.because(why)));
        }
    }

    /// Maps the first few documents, and at least one unless there is none. The caller passes the rest again, so that
    /// no call takes much longer than one document may.
    pub fn map_some<'a>(&mut self, documents: impl Iterator<Item = &'a [u8]>) -> Result<Vec<Mapped>, MapperError> {
        let mut batch = Vec::new();
        let mut bytes = 0;
        for document in documents.take(if self.suspects > 0 { 1 } else { MAX_BATCH_DOCUMENTS }) {
            batch.push(document);
            bytes += document.len();
            if bytes > MAX_BATCH_BYTES {
                break;
            }
        }
        let Some(&first) = batch.first() else { return Ok(Vec::new()) };
        if batch.len() > 1 {
            match self.ask(&batch)? {
                Ok(answers) => return Ok(answers),
                Err(_) => self.suspects = batch.len(),
            }
        }
        self.suspects = self.suspects.saturating_sub(1);
        Ok(vec![self.map(first)?])
    }

    /// Returns the child's answers to the first few documents, or its exit status if it has ended instead.
    fn ask(&mut self, documents: &[&[u8]]) -> Result<Result<Vec<Mapped>, ExitStatus>, MapperError> {
        let mut process = match self.process.take() {
            Some(process) => process,
            None => Process::start(&self.greeting)?,
        };
        match process.exchange(documents) {
            Ok(answers) => {
                self.process = Some(process);
                Ok(Ok(answers))
            }
            Err(error) => process.exit_status(&error).map(Err),
        }
    }
}

/// A child that has compiled its program. It is killed when this is dropped.
struct Process {
    child: Child,
    socket: BufReader<UnixStream>,
}

impl Process {
    fn start(greeting: &[u8]) -> Result<Self, MapperError> {
        let mut process = Self::spawn().map_err(|error| MapperError::Process(format!("cannot be started: {error}")))?;
        match process.socket.get_mut().write_all(greeting).and_then(|()| frames::read(&mut process.socket)) {
            Ok(reply) => match reply.first() {
                None => Ok(process),
                Some(why) => Err(MapperError::DoesNotCompile(String::from_utf8_lossy(why).into_owned())),
            },
            Err(error) => {
                let status = process.exit_status(&error)?;
                Err(MapperError::Process(format!("ended with {status} before it had compiled it")))
            }
        }
    }

    fn spawn() -> io::Result<Self> {
        let (socket, childs_socket) = UnixStream::pair()?;
        socket.set_read_timeout(Some(SILENCE_TIMEOUT))?;
        socket.set_write_timeout(Some(SILENCE_TIMEOUT))?;
        // On Linux this is the running binary even after an upgrade has replaced its file.
        let program = if cfg!(target_os = "linux") { PathBuf::from("/proc/self/exe") } else { env::current_exe()? };
        let child = Command::new(program)
            .arg0("maitred")
            .arg(COMMAND)
            .env_clear()
            // The binary may need this to find its libraries.
            .envs(env::vars_os().filter(|(name, _)| name == "LD_LIBRARY_PATH"))
            // By default the allocator reserves a gibibyte at once, which would count against the limit of memory.
            .env("MIMALLOC_ARENA_RESERVE", "32MiB")
            .stdin(OwnedFd::from(childs_socket))
            .stdout(Stdio::null())
            // A panic's message could quote a guest's data.
            .stderr(Stdio::null())
            .spawn()?;
        Ok(Self { child, socket: BufReader::with_capacity(1 << 16, socket) })
    }

    fn exchange(&mut self, documents: &[&[u8]]) -> io::Result<Vec<Mapped>> {
        // One byte past the limit is enough for the child to refuse a document.
        let cut = Vec::from_iter(documents.iter().map(|bytes| &bytes[..bytes.len().min(MAX_DOCUMENT_BYTES + 1)]));
        let mut request = Vec::new();
        frames::write(&mut request, &cut);
        self.socket.get_mut().write_all(&request)?;
        let mut answers = Vec::new();
        while let Some(answer) = frames::read_answer(&mut self.socket)? {
            answers.push(answer.map_err(|why| Cause::Unmapped.because(why)));
        }
        Ok(answers)
    }

    /// Returns how the child has ended, given the error with which its socket has failed.
    fn exit_status(mut self, error: &io::Error) -> Result<ExitStatus, MapperError> {
        use io::ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
        if !matches!(error.kind(), BrokenPipe | ConnectionReset | UnexpectedEof) {
            return Err(MapperError::Process(format!("does not answer: {error}")));
        }
        self.child.wait().map_err(|error| MapperError::Process(format!("cannot be waited for: {error}")))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
