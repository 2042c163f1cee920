//! Gives every long-running command its metrics, its signal handling and a watchdog.

use std::thread;
use std::time::Duration;

use anyhow::{Context, bail};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;
use tokio::time::{MissedTickBehavior, interval, sleep};
use tokio_util::sync::CancellationToken;

use crate::outside::registry;
use crate::outside::telemetry::{self, Health};

/// How long a loop has to end after a signal. It is under the 10 s that container runtimes allow, and whatever is still
/// uncommitted by then is safe to abandon.
const STOP_TIMEOUT: Duration = Duration::from_secs(8);

#[derive(clap::Args)]
pub struct Flags {
    /// Where to serve /metrics, /healthz and /readyz [default: nowhere]
    #[arg(long, env = "MAITRED_METRICS_ADDR", value_name = "HOST:PORT")]
    metrics_addr: Option<String>,
}

/// What a long-running loop uses to report its health and to learn that it must stop.
#[derive(Clone)]
pub struct Service {
    pub health: Health,
    /// This is cancelled by SIGTERM or SIGINT.
    pub stop: CancellationToken,
}

impl Service {
    /// Listens for signals, and serves metrics and health checks if the flags give an address for them.
    pub async fn start(names: &[&'static str], flags: &Flags) -> anyhow::Result<Self> {
        crate::outside::http::make_room_for_connections();
        let service = Self::unwatched()?;
        if let Some(address) = &flags.metrics_addr {
            telemetry::serve(address, service.health.clone()).await?;
            names.iter().for_each(|name| metrics::gauge!("maitred_service", "service" => *name).set(1));
        }
        Ok(service)
    }

    /// Listens for signals, but serves no metrics or health checks.
    pub fn unwatched() -> anyhow::Result<Self> {
        let stop = CancellationToken::new();
        for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
            let mut signals = signal(kind)?;
            let stop = stop.clone();
            tokio::spawn(async move {
                signals.recv().await;
                stop.cancel();
            });
        }
        Ok(Self { health: Health::default(), stop })
    }

    /// Runs a blocking loop on a thread of its own, and does not wait for one that hangs.
    pub async fn run<E: Into<anyhow::Error> + Send + 'static>(
        &self,
        work: impl FnOnce(Self) -> Result<(), E> + Send + 'static,
    ) -> anyhow::Result<()> {
        let (report, ended) = oneshot::channel();
        let service = self.clone();
        thread::Builder::new().name("loop".into()).spawn(move || report.send(work(service)).ok())?;
        tokio::select! {
            result = ended => result.context("the loop hit the bug that is reported above")?.map_err(Into::into),
            () = self.until_stuck() => bail!("the loop has been stuck for two minutes. Nothing committed is lost: start it again"),
            () = self.until_stop_times_out() => {
                tracing::warn!("stopping without waiting any longer for the broker");
                Ok(())
            }
        }
    }

    /// Calls `ask` again each second for as long as the registry is down. Returns `None` if the service is stopped in
    /// the meantime.
    pub fn await_registry<T>(
        &self,
        ask: impl Fn() -> Result<T, registry::Error>,
    ) -> Result<Option<T>, registry::Error> {
        loop {
            match ask() {
                Err(_) if self.stop.is_cancelled() => return Ok(None),
                Err(error @ registry::Error::Down(_)) => tracing::warn!("cannot start yet: {error}"),
                answer => return answer.map(Some),
            }
            self.health.beat();
            thread::sleep(Duration::from_secs(1));
        }
    }

    async fn until_stop_times_out(&self) {
        self.stop.cancelled().await;
        sleep(STOP_TIMEOUT).await;
    }

    async fn until_stuck(&self) {
        let mut checks = interval(Duration::from_secs(1));
        checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        while !self.health.is_stuck_for_good() {
            checks.tick().await;
        }
    }
}
