//! Runs one maitred service as a child process, and reads its log and its metrics.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};

use rustix::process::{Pid, Signal, kill_process};

use super::{json_lines, wait_for, wait_until};

/// A running service. It is killed when this is dropped, and a failing test shows its log.
pub struct Process {
    child: Child,
    log: PathBuf,
}

impl Process {
    /// Starts the command with its stderr in the file `log`, and its stdout in a file beside it.
    pub fn start(command: Command, log: PathBuf) -> Self {
        Self::start_on("127.0.0.1", command, log)
    }

    pub(super) fn start_on(host: &str, mut command: Command, log: PathBuf) -> Self {
        command.args(["--log-format", "json", "--metrics-addr", &format!("{host}:0")]);
        command.stdout(File::create(log.with_extension("out")).unwrap()).stderr(File::create(&log).unwrap());
        Self { child: command.spawn().unwrap(), log }
    }

    /// Returns the log so far, without a last line that is still being written.
    pub fn log(&self) -> String {
        let mut log = fs::read_to_string(&self.log).unwrap();
        log.truncate(log.rfind('\n').map_or(0, |end| end + 1));
        log
    }

    /// Returns what the service has written to stdout so far.
    pub fn stdout(&self) -> String {
        fs::read_to_string(self.stdout_path()).unwrap()
    }

    pub fn stdout_path(&self) -> PathBuf {
        self.log.with_extension("out")
    }

    #[track_caller]
    pub fn await_log(&self, words: &str) {
        wait_until(&format!("{words:?} in the log"), || self.log().contains(words));
    }

    /// Waits until `/readyz` reports that the service is ready. The service must not exit first.
    #[track_caller]
    pub fn ready(mut self) -> Self {
        self.await_ready();
        self
    }

    #[track_caller]
    pub fn await_ready(&mut self) {
        self.await_log("serving metrics");
        wait_until("readiness", || {
            assert!(self.is_running(), "it ended before it was ready");
            self.get("/readyz").starts_with("HTTP/1.0 200")
        });
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Returns the address at which the service serves its metrics and health checks.
    pub fn metrics_address(&self) -> String {
        self.address_logged_as("serving metrics")
    }

    /// Waits for a log line that contains `words`, and returns its `address` field.
    pub fn address_logged_as(&self, words: &str) -> String {
        self.field_logged_as(words, "address")
    }

    pub fn field_logged_as(&self, words: &str, field: &str) -> String {
        let first_line = wait_for(words, || self.log().lines().find(|line| line.contains(words)).map(json_lines));
        first_line[0][field].as_str().unwrap().to_owned()
    }

    /// Requests a path at the metrics address. Returns the whole response with its status line, or an empty string if
    /// the request fails.
    pub fn get(&self, path: &str) -> String {
        let request = || {
            let mut stream = TcpStream::connect(self.metrics_address())?;
            let mut response = String::new();
            stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes())?;
            stream.read_to_string(&mut response).map(|_| response)
        };
        request().unwrap_or_default()
    }

    /// Returns the sum of all series whose name and labels begin with `series`.
    pub fn metric(&self, series: &str) -> f64 {
        let page = self.get("/metrics");
        assert!(page.starts_with("HTTP/1.0 200"), "no metrics were served");
        page.lines()
            .filter(|line| line.starts_with(series))
            .map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap())
            .sum()
    }

    /// Waits until [`Self::metric`] returns exactly `value`.
    #[track_caller]
    pub fn await_metric(&self, series: &str, value: impl Into<f64>) {
        let value = value.into();
        wait_until(&format!("{series} to be {value}"), || self.metric(series) == value);
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// Sends SIGKILL, and waits for the process to end.
    pub fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    /// Sends SIGTERM, and waits for the process to end. It must exit with success.
    #[track_caller]
    pub fn stop(&mut self) {
        self.signal(Signal::TERM);
        let status = self.await_exit();
        assert!(status.success(), "it stopped with {status}");
    }

    /// Waits for the service to exit with code 1. The last error that it logged must contain all of `words`.
    #[track_caller]
    pub fn fails_saying(&mut self, words: &[&str]) {
        assert_eq!(self.await_exit().code(), Some(1));
        let log = self.log();
        let last =
            log.lines().rfind(|line| line.contains("\"ERROR\"") && !line.contains("librdkafka")).unwrap_or_default();
        assert!(words.iter().all(|words| last.contains(words)), "{last} lacks one of {words:?}");
    }

    #[track_caller]
    fn await_exit(&mut self) -> ExitStatus {
        wait_for("the process to end", || self.child.try_wait().unwrap())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let log = fs::read_to_string(&self.log).unwrap_or_default();
            let lines: Vec<_> = log.lines().collect();
            let last_lines = &lines[lines.len().saturating_sub(40)..];
            eprintln!("--- {}\n{}", self.log.display(), last_lines.join("\n"));
        }
    }
}

/// A child process that is killed when this is dropped.
pub struct KillOnDrop(pub Child);

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}
