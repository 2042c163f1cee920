//! Two real workers and three partitions, on a model of the broker, the group and the disks, with a
//! seeded fault at any step.
//!
//! After each commit the topics must pass the audit, and equal byte for byte what a twin has written
//! that never failed and was given only the calls whose batches committed. In the end the faults
//! stop, everything must be processed, and what spans partitions must agree.

mod broker;
mod disk;
mod group;
mod process;
mod relays;
mod transactions;

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use rand::rngs::SmallRng;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{RngExt, SeedableRng};

use crate::audit::ledger::Ledger;
use crate::audit::{self, Audited, Route};
use crate::engine::{Config, Formats, Parcel, Partition, Partitioner, Restore, Routing, Rules, Verdict};
use crate::processor::worker::{COMMIT_IS_STUCK, Settings, Worker};
use crate::rules::testing::{Reached, Seed, seeds};
use crate::values::Time;
use crate::wire::Format;
use broker::Logs;
use disk::Disk;
use group::Group;
use process::Process;
use transactions::Transaction;

const NODES: usize = 2;
const PARTITIONS: i32 = 3;
const STEPS: usize = 4000;
const DEDUP_WINDOW_MS: i64 = 40_000;
const STORE_ID: i64 = 7;
/// Two of these share a partition. The last is not founded at the start.
pub const VENUES: [&str; 5] = ["a", "b", "f", "g", "z"];

/// What has to happen at least once over all seeds, besides each kind of step.
const CONSEQUENCES: [&str; 13] = [
    "promote a standby whose venues sleep",
    "abort",
    "choke",
    "lose a message",
    "reorder messages",
    "relay for nobody",
    "commit with nobody waiting",
    "fence a worker that has lost its partitions",
    "find that another worker has had the partition",
    "read on behind the probe",
    "share a batch among partitions",
    "start over",
    "tick",
];

/// A rule set that can make random events.
pub trait Simulated: Rules + Audited {
    const DEFAULT_SEEDS: u64 = 20;
    /// The types and codes of outcomes that must come up over all seeds.
    const MUST_REACH: &'static str = "";

    fn founding_event(venue_id: &str, rng: &mut SmallRng) -> Self::EventRecord;

    /// `number` counts the events that the venue has had. The event may be for a new venue that deals with this one.
    fn random_event(venue_id: &str, number: u32, now: Time, rng: &mut SmallRng) -> Self::EventRecord;
}

struct World<R: Simulated> {
    rng: SmallRng,
    /// The broker's clock.
    now: Time,
    instant: Instant,
    logs: Vec<Logs<R>>,
    group: Group,
    transactions: Vec<Transaction>,
    /// The parcels that are on their way, each with the node that has sent it. They outlive its process.
    parcels: Vec<(usize, Parcel)>,
    /// How many sets of producers have been started.
    committers: u64,
    nodes: Vec<Node<R>>,
    twins: Vec<Partition<R>>,
    events_sent: HashMap<&'static str, u32>,
    /// Whether the events and faults have ended.
    is_calm: bool,
    met: BTreeMap<&'static str, u64>,
}

struct Node<R: Simulated> {
    process: Option<Process<R>>,
    disks: Vec<Disk>,
    /// How far its clock is from the broker's.
    skew_ms: i64,
    /// Whether the group has put its worker out, which has yet to hear of that.
    is_out_unawares: bool,
}

/// A kind of step: its name, its weight, and what it does on a node. It returns `None` if it cannot happen now.
type Step<R> = (&'static str, u32, fn(&mut World<R>, usize) -> Option<()>);

fn config() -> Config {
    Config {
        quarantine: crate::engine::Quarantine::new(PARTITIONS),
        routing: Routing { partitions: PARTITIONS, partitioner: Partitioner::Murmur2 },
        input_topic_id: "input".into(),
        accept_input_loss: false,
        dedup_window_ms: DEDUP_WINDOW_MS,
        formats: Formats::without_registry(Format::Avro),
    }
}

impl<R: Simulated> World<R> {
    /// These go on after the faults have ended.
    const WORK: [Step<R>; 10] = [
        ("relay a parcel", 100, Self::relay_parcel),
        ("run a round", 300, Self::run_round),
        ("go on committing", 150, Self::go_on_committing),
        ("go on restoring", 200, Self::go_on_restoring),
        ("write a snapshot", 40, Self::write_snapshot),
        ("start a committer", 50, Self::start_committer),
        ("time a transaction out", 10, Self::time_out_transaction),
        ("start a process", 30, Self::start_process),
        ("end a rebalance", 50, |world, _| world.end_rebalance()),
        ("tell a worker of its loss", 10, Self::tell_of_loss),
    ];

    const EVENTS_AND_FAULTS: [Step<R>; 15] = [
        ("stand by", 15, Self::stand_by),
        ("send", 120, |world, _| world.send()),
        ("let a day pass", 1, |world, _| world.let_a_day_pass()),
        ("crash", 3, Self::crash),
        ("rebalance", 3, |world, _| world.begin_rebalance()),
        ("end a session", 3, Self::put_out),
        ("fail a commit", 8, Self::fail_commit),
        ("let a commit hang", 6, Self::let_commit_hang),
        ("panic in the rules", 3, Self::fail_step),
        ("redeliver", 5, Self::redeliver),
        ("jump a wall clock", 5, Self::jump_clock),
        ("compact", 6, |world, _| world.compact()),
        ("spoil a disk", 6, Self::spoil_disk),
        ("scrub", 3, Self::scrub),
        ("delete the group's offsets", 3, |world, _| world.delete_offsets()),
    ];

    fn new(seed: u64) -> Self {
        let new_twin = |number| {
            let empty = Box::new(Restore::from_store::<&[u8], &[u8]>(number, config(), []));
            let Verdict::Ready { partition, .. } = empty.conclude(None, STORE_ID) else {
                panic!("nothing is wrong yet")
            };
            *partition
        };
        let new_node = |_| {
            let disks = (0..PARTITIONS).map(|_| Disk::default()).collect();
            Node { process: None, disks, skew_ms: 0, is_out_unawares: false }
        };
        let mut world = Self {
            rng: SmallRng::seed_from_u64(seed),
            now: Time::from_ms(1_800_000_000_000),
            instant: Instant::now(),
            logs: (0..PARTITIONS).map(|_| Logs::new()).collect(),
            group: Group::default(),
            transactions: Vec::new(),
            parcels: Vec::new(),
            committers: 0,
            nodes: (0..NODES).map(new_node).collect(),
            twins: (0..PARTITIONS).map(new_twin).collect(),
            events_sent: HashMap::new(),
            is_calm: false,
            met: BTreeMap::new(),
        };
        for id in &VENUES[..VENUES.len() - 1] {
            let event = R::founding_event(id, &mut world.rng);
            world.append(id, R::event_codec().to_bytes(&event, Format::Avro));
        }
        world
    }

    fn take_step(&mut self, steps: &[Step<R>]) {
        let (name, _, act) = steps.choose_weighted(&mut self.rng, |(_, weight, _)| *weight).unwrap();
        let node = self.rng.random_range(0..NODES);
        self.instant += Duration::from_millis(20);
        if act(self, node).is_some() {
            self.note(name);
        }
    }

    fn note(&mut self, what: &'static str) {
        *self.met.entry(what).or_default() += 1;
    }

    fn append(&mut self, venue_id: &str, value: Vec<u8>) {
        let home = config().routing.partition_of(venue_id.as_bytes());
        let partition = if self.rng.random_ratio(1, 6) { self.rng.random_range(0..PARTITIONS) } else { home };
        let route = if partition == home { Route::Direct } else { Route::Astray };
        self.logs[partition as usize].append(self.now, venue_id, value, route);
    }

    fn send(&mut self) -> Option<()> {
        self.now = self.now.plus_ms(self.rng.random_range(-100..600));
        for _ in 0..self.rng.random_range(1..4) {
            let id = *VENUES.choose(&mut self.rng)?;
            let number = self.events_sent.entry(id).or_default();
            *number += 1;
            let event = R::random_event(id, *number, self.now, &mut self.rng);
            let mut value = R::event_codec().to_bytes(&event, *[Format::Avro, Format::Json].choose(&mut self.rng)?);
            if self.rng.random_ratio(1, 50) {
                value.truncate(12);
            }
            self.append(&R::asked(event).venue_id, value);
        }
        Some(())
    }

    fn start_process(&mut self, node: usize) -> Option<()> {
        self.nodes[node].process.is_none().then_some(())?;
        let settings = Settings {
            batch_records: 1..=*[3, 40, 1000, 1000].choose(&mut self.rng)?,
            snapshot_interval: Duration::from_secs(1),
            entities_woken_per_round: 1,
            max_outbox_bytes: *[1000, 1 << 20].choose(&mut self.rng)?,
            accept_input_loss: false,
            has_topic_ids: true,
        };
        self.committers += 1;
        self.nodes[node].process = Some(Process::new(Worker::new(settings, self.instant), self.committers));
        self.begin_rebalance();
        Some(())
    }

    fn crash(&mut self, node: usize) -> Option<()> {
        self.nodes[node].process.as_ref()?;
        self.put_out(node);
        self.nodes[node].process = None;
        self.nodes[node].is_out_unawares = false;
        self.drop_unsent(node);
        Some(())
    }

    /// The worker gives the commit up, but its thread lives, and may yet go through with it.
    fn let_commit_hang(&mut self, node: usize) -> Option<()> {
        self.nodes[node].process.as_ref().filter(|process| process.worker.is_committing())?;
        self.instant += COMMIT_IS_STUCK;
        self.run_round(node)
    }

    fn fail_step(&mut self, node: usize) -> Option<()> {
        self.nodes[node].process.as_mut().map(|process| process.worker.on_step_failed())
    }

    fn redeliver(&mut self, node: usize) -> Option<()> {
        let process = self.nodes[node].process.as_mut()?;
        let offset = process.fetching.values_mut().choose(&mut self.rng)?;
        *offset = self.rng.random_range((*offset - 20).max(0)..=*offset);
        Some(())
    }

    fn let_a_day_pass(&mut self) -> Option<()> {
        self.now = self.now.plus_seconds(self.rng.random_range(20..50) * 3600);
        Some(())
    }

    fn jump_clock(&mut self, node: usize) -> Option<()> {
        self.nodes[node].skew_ms = *[0, 0, -3_600_000, -5_000, 5_000, 60_000].choose(&mut self.rng)?;
        Some(())
    }

    fn spoil_disk(&mut self, node: usize) -> Option<()> {
        self.nodes[node].disks[self.rng.random_range(0..PARTITIONS as usize)].spoil(&mut self.rng)
    }

    /// A real broker keeps tombstones for a day, which is longer than any restore.
    fn compact(&mut self) -> Option<()> {
        self.partition_at_rest().map(Logs::compact)
    }

    /// A real group's offsets can be deleted only while it has no members.
    fn delete_offsets(&mut self) -> Option<()> {
        self.partition_at_rest()?.group_offset.take().map(drop)
    }

    /// Picks a partition, and returns it unless it is being restored.
    fn partition_at_rest(&mut self) -> Option<&mut Logs<R>> {
        let number = self.rng.random_range(0..PARTITIONS);
        let mut processes = self.nodes.iter().filter_map(|node| node.process.as_ref());
        let is_restoring = processes.any(|process| process.restores.contains_key(&number));
        (!is_restoring).then_some(&mut self.logs[number as usize])
    }

    /// Whether all is processed, and each partition's gauges are shown by one worker and are right.
    fn has_come_to_rest(&self) -> bool {
        let shows_gauges = |(number, twin): (i32, &Partition<R>)| {
            let processes = self.nodes.iter().filter_map(|node| node.process.as_ref());
            let shown = Vec::from_iter(processes.filter_map(|process| process.gauges.get(&number)));
            let is_right = |(series, level)| shown[0].get(&series).copied().unwrap_or(0) == level;
            twin.mailbox().waiting() == 0 && shown.len() == 1 && twin.levels().levels.into_iter().all(is_right)
        };
        self.logs.iter().all(Logs::is_all_processed) && (0..).zip(&self.twins).all(shows_gauges)
    }
}

/// Runs the simulation for each seed, and panics at the first fault that it finds.
pub fn run<R: Simulated>() {
    let all_steps = [World::<R>::WORK.as_slice(), &World::<R>::EVENTS_AND_FAULTS].concat();
    let mut met = BTreeMap::<_, u64>::new();
    let mut reached = Reached::default();
    let seeds = seeds(R::DEFAULT_SEEDS);
    for seed in seeds.clone() {
        let _seed = Seed(seed);
        let mut world = World::<R>::new(seed);
        for _ in 0..STEPS {
            world.take_step(&all_steps);
        }
        world.is_calm = true;
        let mut steps_left = 100 * STEPS;
        while !world.has_come_to_rest() {
            world.take_step(&World::WORK);
            steps_left = steps_left.checked_sub(1).expect("the workers catch up once the faults have ended");
        }
        let findings = Vec::from_iter(world.logs.iter().map(|logs| audit::check::<R>(&logs.evidence, DEDUP_WINDOW_MS)));
        assert!(findings.iter().all(|findings| findings.pending == 0));
        relays::check_each_arrived_once_and_in_order(&findings);
        let mut ledger = Ledger::default();
        findings.into_iter().for_each(|findings| ledger.append(findings.ledger));
        let breaches = ledger.close(Time::END, None).breaches;
        assert!(breaches.is_empty(), "{breaches:#?}");
        world.logs.iter().for_each(|logs| reached.add::<R>(&logs.evidence));
        world.met.into_iter().for_each(|(what, times)| *met.entry(what).or_default() += times);
    }
    println!("seeds {seeds:?}: {met:#?}");
    if seeds.count() >= 20 {
        reached.assert_has(R::MUST_REACH);
        for name in all_steps.iter().map(|(name, ..)| name).chain(&CONSEQUENCES) {
            assert!(met.contains_key(name), "this never happened: {name}");
        }
    }
}

#[test]
fn every_partition_has_a_venue_from_the_start() {
    let homes = VENUES[..VENUES.len() - 1].iter().map(|id| config().routing.partition_of(id.as_bytes()));
    assert_eq!(std::collections::BTreeSet::from_iter(homes).len(), PARTITIONS as usize);
}
