//! The programs that are measured, and their settings.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, kill_process};

use crate::baseline;
use crate::deployment::{Deployment, brokers};
use crate::workload::MAITRED;

/// A program that processes the benchmark's events.
#[derive(Clone)]
pub enum Contender {
    /// maitred runs with its default settings, and with a fixed worker id because Streams has one too.
    Maitred,
    /// Another build of maitred, by the path of its binary.
    OtherBuild(String),
    /// The same rules on Kafka Streams, from `benches/streams`.
    Streams(Streams),
    /// A bare Kafka loop that does no work, which shows the least that any processor can cost.
    Baseline(baseline::Plan),
}

/// The settings that vary between runs of Kafka Streams.
#[derive(Clone, Copy)]
pub struct Streams {
    /// This is one of [`STORES`].
    pub store: &'static str,
    pub tuning: &'static [&'static str],
    pub heap_mib: u32,
}

pub const STORES: [&str; 2] = ["rocksdb", "memory"];
pub const DAY_SECONDS: u32 = 86_400;

/// Every run of Streams has these, which give it the same guarantee, timeouts and static membership as maitred.
const COMMON_SETTINGS: &[&str] = &[
    "processing.guarantee=exactly_once_v2",
    "enable.transactional.statestores=true",
    "main.consumer.session.timeout.ms=6000",
    "main.consumer.heartbeat.interval.ms=100",
    "producer.transaction.timeout.ms=5000",
    "enable.metrics.push=false",
    "restore.consumer.max.poll.records=10000",
];
/// With these, Streams commits rarely and in large batches, to clear a backlog fastest.
pub const FOR_THROUGHPUT: &[&str] = &[
    "num.stream.threads=2",
    "commit.interval.ms=1000",
    "statestore.cache.max.bytes=33554432",
    "producer.linger.ms=50",
    "producer.batch.size=262144",
    "consumer.max.poll.records=10000",
];
/// With these, Streams batches as much as it can while its latency stays under 250 ms.
pub const FOR_A_CEILING: &[&str] = &[
    "num.stream.threads=1",
    "commit.interval.ms=50",
    "poll.ms=10",
    "producer.linger.ms=50",
    "producer.batch.size=65536",
    "consumer.max.poll.records=2000",
];
/// These give Streams its lowest latency at 1,000 events a second. More frequent commits make it fall behind.
pub const FOR_LATENCY: &[&str] = &[
    "num.stream.threads=1",
    "commit.interval.ms=10",
    "poll.ms=1",
    "producer.linger.ms=5",
    "producer.retry.backoff.ms=5",
];
/// With these, Streams commits as soon as it can, which it can afford only at a low rate.
pub const FOR_A_TRICKLE: &[&str] = &[
    "num.stream.threads=1",
    "commit.interval.ms=0",
    "poll.ms=1",
    "producer.linger.ms=0",
    "producer.retry.backoff.ms=1",
];

/// A process that is being measured. It is killed when this is dropped.
pub struct Process {
    child: Child,
    log: PathBuf,
}

impl Contender {
    /// Returns the heading of this contender's column.
    pub fn name(&self) -> String {
        match self {
            Self::Maitred => "maitred".into(),
            Self::OtherBuild(path) => path.clone(),
            Self::Streams(streams) => {
                format!("Streams, {}", if streams.store == "memory" { "in memory" } else { "RocksDB" })
            }
            Self::Baseline(_) => "Floor".into(),
        }
    }

    /// Starts a command with its stderr in the file `log`.
    pub fn start(&self, deployment: &Deployment, worker: &str, dedup_seconds: u32, extra: &[&str]) -> Result<Process> {
        let state_dir = deployment.dir.path().join(worker).display().to_string();
        let command = match self {
            Self::Maitred | Self::OtherBuild(_) => {
                let path = if let Self::OtherBuild(path) = self { path } else { MAITRED };
                let flags = [
                    "--state-dir",
                    &state_dir,
                    "--worker-id",
                    worker,
                    "--metrics-addr",
                    "127.0.0.1:0",
                    "--dedup-seconds",
                    &dedup_seconds.to_string(),
                ];
                deployment.run_build(path, &[&["process", &format!("{}s", deployment.venue)], &flags[..]].concat())
            }
            Self::Streams(Streams { store, tuning, heap_mib }) => {
                let built = concat!(env!("CARGO_MANIFEST_DIR"), "/target/streams");
                let mut java = Command::new("java");
                java.args([
                    format!("-Xms{heap_mib}m"),
                    format!("-Xmx{heap_mib}m"),
                    "-cp".into(),
                    format!("{built}/classes:{built}/dependency/*"),
                ]);
                // G1 keeps pauses short, and the parallel collector does more work in all.
                java.arg(if *tuning == FOR_THROUGHPUT { "-XX:+UseParallelGC" } else { "-XX:+UseG1GC" });
                java.args([
                    "-XX:+ExitOnOutOfMemoryError",
                    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
                    "peer.Main",
                ])
                .args(COMMON_SETTINGS)
                .args(*tuning)
                .args(extra);
                java.args([
                    format!("bootstrap.servers={}", brokers()),
                    format!("prefix={}", deployment.prefix),
                    format!("store={store}"),
                ]);
                java.args([
                    format!("state.dir={state_dir}"),
                    format!("main.consumer.group.instance.id={worker}"),
                    format!("dedup.ms={dedup_seconds}000"),
                ]);
                java.args(std::env::var("BENCH_STREAMS").unwrap_or_default().split_whitespace())
                    .env("MALLOC_ARENA_MAX", "2");
                java
            }
            Self::Baseline(plan) => {
                let mut baseline = Command::new(std::env::current_exe()?);
                baseline.args([
                    "floor",
                    &serde_json::to_string(&baseline::Plan { prefix: deployment.prefix.clone(), ..plan.clone() })?,
                ]);
                baseline
            }
        };
        Process::start(command, deployment.dir.path().join(format!("{worker}.log")))
    }
}

impl Process {
    pub fn start(mut command: Command, log: PathBuf) -> Result<Self> {
        Ok(Self { child: command.stderr(File::create(&log)?).spawn()?, log })
    }

    /// Fails, with the start of the log, if the process has ended.
    pub fn check_alive(&mut self) -> Result<()> {
        match self.child.try_wait()? {
            None => Ok(()),
            Some(status) => bail!("a contender ended with {status}: {:.3000}", fs::read_to_string(&self.log)?),
        }
    }

    pub fn kill(&mut self) -> Result<()> {
        self.child.kill()?;
        Ok(self.child.wait().map(drop)?)
    }

    /// Sends SIGTERM, and waits for the process to end.
    pub fn stop(&mut self) -> Result<()> {
        kill_process(Pid::from_child(&self.child), Signal::TERM)?;
        Ok(self.child.wait().map(drop)?)
    }

    pub fn cpu_seconds(&self) -> Result<f64> {
        cpu_seconds(&self.child.id().to_string())
    }

    /// Returns a field of the process's status in MiB. `VmHWM` is the peak resident size, and `VmRSS` is the present
    /// one.
    pub fn memory_mib(&self, field: &str) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id()))?;
        let kib = status
            .lines()
            .find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1))
            .context("the process has ended")?;
        Ok(kib.parse::<f64>()? / 1024.0)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.child.kill().is_ok() {
            self.child.wait().ok();
        }
    }
}

/// A new PostgreSQL server with its default settings. It stops when this is dropped.
pub struct Postgres {
    script: Child,
    pub url: String,
}

impl Postgres {
    pub fn start() -> Result<Self> {
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/postgres"));
        let mut script = script.arg(port.to_string()).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let url =
            BufReader::new(script.stdout.take().context("no output")?).lines().next().context("no PostgreSQL")??;
        Ok(Self { script, url })
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        // Waiting closes the script's input, which ends it.
        self.script.wait().ok();
    }
}

pub fn broker_cpu_seconds() -> Result<f64> {
    cpu_seconds(&std::env::var("BENCH_BROKER_PID")?)
}

/// Returns the user and system time that a process has used.
fn cpu_seconds(pid: &str) -> Result<f64> {
    const TICKS_PER_SECOND: f64 = 100.0;
    let stat = fs::read_to_string(format!("/proc/{pid}/stat"))?;
    // The name in parentheses may contain spaces, so the fields are counted from its end.
    let after_name = stat.rsplit(')').next().unwrap_or_default();
    let user_and_system_ticks = after_name.split_whitespace().skip(11).take(2);
    Ok(user_and_system_ticks.map(str::parse::<f64>).sum::<Result<f64, _>>()? / TICKS_PER_SECOND)
}
