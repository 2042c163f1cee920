//! Starts a worker's threads, and speaks for all of its loops in the group.
//!
//! To the group a worker is one member, however many loops it has. Every loop commits under the member's generation, so
//! the partitions go back to the group only once each loop has settled its last commit.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};
use std::{mem, thread};

use metrics::counter;
use tokio_util::sync::CancellationToken;

use super::driver::{Common, Driver};
use super::overruns::OverrunWatch;
use super::restorer::Restorer;
use super::standbys::Standbys;
use super::standing::Standing;
use super::state_dir::StateDir;
use super::store::Store;
use super::survey::Surveys;
use super::topic_watcher::TopicWatcher;
use super::worker::{Fencings, Peer};
use super::{Failure, News, Note, Options, Reporter, Share, entering};
use crate::engine::Rules;
use crate::engine::changelog::{self, PROBE_KEY};
use crate::outside::kafka::{Polled, Producer, Role};
use crate::outside::telemetry::{Health, Meter};
use crate::values::Time;

/// The longest that the steward sleeps. The group and the loops wake it sooner, but a signal does not.
const NAP: Duration = Duration::from_millis(50);

struct Steward<M: Rules> {
    common: Arc<Common<M>>,
    loops: Vec<Reporter<News<M>>>,
    notes: mpsc::Receiver<Note>,
    surveys: Surveys,
    fencings: Fencings,
    /// The partitions of the last assignment.
    partitions: BTreeSet<i32>,
    scrub_at: Instant,
}

/// Processes the partitions that the group gives this worker, until `stop`.
pub fn run<M: Rules>(options: Options, health: Health, stop: &CancellationToken) -> Result<(), Failure> {
    let dir = StateDir::open(&options.state_dir)?;
    let cluster = &options.cluster;
    let group = cluster.processor_group(M::VENUE);
    let id = format!("{group}-{}", options.worker_id.as_ref().unwrap_or(&dir.worker_id));
    tracing::info!(worker = id, loops = options.loops, "starting");
    // A counter that first appears at 1 shows no increase.
    counter!("maitred_failed_commits_total").increment(0);
    counter!("maitred_future_records_total").increment(0);
    counter!("maitred_forwarded_total").increment(0);
    counter!("maitred_fenced_workers_total").increment(0);
    counter!("maitred_renewed_producers_total").increment(0);

    let (reporter, notes) = Reporter::to_this_thread();
    let producer = Arc::new(Producer::low_latency(cluster)?);
    let scrub_at = Instant::now() + options.scrub_interval.saturating_sub(dir.store_age());
    let _overruns = OverrunWatch::start(M::VENUE, options.engine.quarantine.clone(), options.step_limit, &reporter);
    let (store, store_thread) = Store::start(dir, M::VENUE, &reporter);
    let me = Peer { id: id.clone(), zone: cluster.zone().map(Into::into), format: changelog::FORMAT };
    let standbys = Standbys::<M>::start(me, &options, store.clone(), &reporter)?;
    let restorer = Restorer::start(&id, &options, store.clone(), standbys.clone(), producer.clone(), &reporter)?;
    let _topic_watcher = (!options.is_embedded).then(|| TopicWatcher::start::<M>(cluster, &reporter)).transpose()?;
    let entered = entering::await_turn(&standbys, &notes, &options, &health, stop);
    if entered.is_err() || stop.is_cancelled() {
        store.close();
        store_thread.join().ok();
        mem::forget((producer, restorer, standbys));
        return entered;
    }

    let standing = Standing::join::<M>(&options, &id)?;
    let meter = Mutex::new(Meter::new::<M>(options.max_chains));
    let loops = options.loops;
    let common = Arc::new(Common { id, options, standing, restorer, standbys, store, producer, meter });
    let mut steward = Steward {
        loops: Share::all(loops).map(|share| start_loop(share, common.clone(), &reporter)).collect(),
        common,
        notes,
        surveys: Surveys::new(M::VENUE, loops, health.clone()),
        fencings: Fencings::default(),
        partitions: BTreeSet::new(),
        scrub_at,
    };
    let served = steward.serve(stop);
    health.set_ready(false);
    let ended = steward.end(served);
    steward.common.store.close();
    store_thread.join().ok();
    // Closing a client can block for as long as the broker is away, and the process is ending.
    mem::forget(steward);
    ended
}

fn start_loop<M: Rules>(share: Share, common: Arc<Common<M>>, steward: &Reporter<Note>) -> Reporter<News<M>> {
    let (sender, news) = mpsc::channel();
    let own_sender = sender.clone();
    let thread = steward.spawn(&format!("loop-{}", share.index), move |steward| {
        Driver::new(share, common, (Reporter(own_sender, thread::current()), news), steward.clone())?.run()?;
        steward.tell(Note::Ended);
        Ok(())
    });
    Reporter(sender, thread.thread().clone())
}

impl<M: Rules> Steward<M> {
    fn serve(&mut self, stop: &CancellationToken) -> Result<(), Failure> {
        while !stop.is_cancelled() {
            while let Ok(note) = self.notes.try_recv() {
                self.on_note(note)?;
            }
            self.scrub_if_due();
            let member = self.common.standing.member();
            match member.poll() {
                Polled::Assigned(partitions, generation) => {
                    tracing::info!(?partitions, "assigned");
                    self.common.standing.on_assigned(generation.is_some());
                    for (share, reporter) in Share::all(self.loops.len()).zip(&self.loops) {
                        let own = partitions.iter().copied().filter(|number| share.has(*number));
                        reporter.tell(News::Assigned(own.collect(), generation.clone()));
                    }
                    if generation.is_some() {
                        self.partitions = partitions.into_iter().collect();
                    }
                }
                Polled::Revoked { lost } => {
                    tracing::info!(lost, "revoked");
                    if lost {
                        self.common.standing.on_session_lost();
                    }
                    self.revoke(lost)?;
                    member.release()?;
                }
                Polled::Replaced if self.common.standing.may_have_fenced_itself() => self.join_again()?,
                Polled::Replaced => return Err(Failure::Replaced),
                Polled::Failed(error) => return Err(error.into()),
                Polled::Nothing => thread::park_timeout(NAP),
                Polled::Record(_) | Polled::End(_) | Polled::OutOfRange => unreachable!("it reads no partition"),
            }
        }
        tracing::info!("stopping");
        // A worker that stops was not asked for its partitions, so it does not release them but leaves the group.
        self.revoke(false)
    }

    fn end(&mut self, served: Result<(), Failure>) -> Result<(), Failure> {
        if served.is_err() {
            // A loop may be stuck, so none is waited for. What it might still commit is fenced once the worker has left.
            self.tell_all(|| News::End { saves: false });
        }
        // The group hears first, so that another worker can start while this one writes its store.
        self.common.standing.member().leave();
        served?;
        self.tell_all(|| News::End { saves: true });
        self.await_all(|note| matches!(note, Note::Ended))
    }

    /// Returns once every loop has given up its partitions.
    fn revoke(&mut self, lost: bool) -> Result<(), Failure> {
        self.tell_all(|| News::Revoked { lost });
        self.await_all(|note| matches!(note, Note::Released))?;
        self.common.standing.on_released();
        Ok(())
    }

    fn join_again(&mut self) -> Result<(), Failure> {
        self.fencings.count(Instant::now())?;
        tracing::warn!("the group has fenced this worker between assignments; joining again");
        let common = self.common.clone();
        common.standing.join_again::<M>(&common.options, &common.id)?;
        if common.standing.has_assignment() { self.revoke(true) } else { Ok(()) }
    }

    fn tell_all(&self, news: impl Fn() -> News<M>) {
        self.loops.iter().for_each(|reporter| reporter.tell(news()));
    }

    /// Waits for an answer from each loop.
    fn await_all(&mut self, is_answer: impl Fn(&Note) -> bool) -> Result<(), Failure> {
        let mut answers = 0;
        while answers < self.loops.len() {
            let note = self.notes.recv().map_err(|_| Failure::Bug)?;
            answers += usize::from(is_answer(&note));
            self.on_note(note)?;
        }
        Ok(())
    }

    fn on_note(&mut self, note: Note) -> Result<(), Failure> {
        match note {
            Note::Surveyed(index, survey) => {
                entering::show(M::VENUE, &self.common.standbys.warmth());
                self.surveys.take(index, survey);
            }
            Note::Released | Note::Ended => {}
            Note::Failed(failure) => return Err(failure),
        }
        Ok(())
    }

    /// Rids the local store and the changelog of deleted data. The store keeps only the worker's own partitions.
    fn scrub_if_due(&mut self) {
        let Common { options, store, standbys, producer, .. } = &*self.common;
        if self.scrub_at > Instant::now() || !self.surveys.is_settled() {
            return;
        }
        self.scrub_at = Instant::now() + options.scrub_interval;
        // Kafka compacts a segment only once a later record has closed it, which on a quiet partition would be never.
        let state_topic = options.cluster.topic(Role::State(M::VENUE));
        for &partition in &self.partitions {
            producer.send(&state_topic, partition, PROBE_KEY, &changelog::probe(Time::now()), drop);
        }
        store.scrub(self.partitions.clone());
        standbys.on_scrub();
    }
}
