//! What goes wrong in the soak test.

use rustix::process::Signal;

use super::site::{LIVE_PARTITIONS, Site, WORKERS};
use crate::crashes::{copy_dir, truncate_store};
use crate::harness::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    Kill,
    KillBeforeCommit,
    KillAfterCommit,
    /// The worker's connections are cut, and it keeps running.
    CutBeforeCommit,
    CutAfterCommit,
    DeleteState,
    TruncateState,
    /// The first such fault saves a copy of a state directory, and each later one puts that copy in a worker's place.
    StaleState,
    /// The worker's state directory is replaced by a copy of another worker's.
    CopyState,
    /// The worker is suspended until the others have taken its partitions.
    Freeze,
    /// The worker stays away until the others commit on its partitions.
    StopForAWhile,
    KillForAWhile,

    KillBoxOffice,
    KillSender,
    KillPayments,
    KillGateway,

    /// The broker stays away until every partition commits and a buyer is served without it, as with the next two.
    KillBroker,
    FreezeBroker,
    IsolateBroker,
    KillTwoBrokers,
    RestartBrokersInTurn,
    MoveBrokers,
}
use Fault::*;

/// So many of the first of [`WEIGHTS`] are done to a restaurants' worker.
pub const OF_WORKERS: usize = 12;

/// How likely each fault is, relative to the others. The slow ones are rare.
pub const WEIGHTS: [(Fault, u32); 22] = [
    (Kill, 40),
    (KillBeforeCommit, 30),
    (KillAfterCommit, 30),
    (CutBeforeCommit, 40),
    (CutAfterCommit, 40),
    (DeleteState, 6),
    (TruncateState, 6),
    (StaleState, 6),
    (CopyState, 6),
    (Freeze, 3),
    (StopForAWhile, 20),
    (KillForAWhile, 4),
    (KillBoxOffice, 30),
    (KillSender, 20),
    (KillPayments, 10),
    (KillGateway, 4),
    (KillBroker, 3),
    (FreezeBroker, 3),
    (IsolateBroker, 2),
    (KillTwoBrokers, 1),
    (RestartBrokersInTurn, 1),
    (MoveBrokers, 1),
];

impl Site<'_> {
    /// Applies a fault to one of three workers or brokers, and has everything running again when it returns.
    pub fn inject(&mut self, fault: Fault, victim: usize) {
        let deployment = self.deployment;
        match fault {
            KillBoxOffice => {
                self.box_offices[victim % 2].kill();
                self.box_offices[victim % 2] = self.start_box_office(victim % 2).ready();
            }
            KillSender => {
                self.sender.kill();
                self.sender = self.sms.webhook_sender(deployment, &[]);
            }
            KillPayments => {
                self.payments.kill();
                self.payments = self.stripe.payment_worker(deployment, &[]);
            }
            KillGateway => {
                self.gateway.process.kill();
                self.gateway = deployment.gateway(&[]);
                self.buyers.as_ref().unwrap().go_to(&self.gateway);
            }
            _ if fault >= KillBroker => self.inject_in_brokers(fault, BROKERS[victim]),
            _ => self.inject_in_worker(fault, victim),
        }
    }

    fn inject_in_brokers(&mut self, fault: Fault, broker: i32) {
        let Self { trio, deployment, buyers, sender, payments, .. } = self;
        // A service that finds no broker at its start ends, and leaves it to whoever has started it to try again.
        sender.await_ready();
        payments.await_ready();
        let serve_without = |broker, away, back| {
            trio.run(away, &[broker]);
            deployment.await_progress();
            buyers.as_ref().unwrap().await_decision();
            trio.run(back, &[broker]);
            trio.await_whole();
        };
        match fault {
            KillBroker => serve_without(broker, "kill", "start"),
            FreezeBroker => serve_without(broker, "freeze", "thaw"),
            IsolateBroker => serve_without(broker, "cut", "heal"),
            RestartBrokersInTurn => BROKERS.into_iter().for_each(|broker| serve_without(broker, "term", "start")),
            KillTwoBrokers => {
                let both = [broker, broker % 3 + 1];
                both.iter().for_each(|broker| drop(trio.run("kill", &[*broker])));
                trio.run("start", &both);
                trio.await_whole();
            }
            _ => {
                trio.move_all();
                trio.await_whole();
            }
        }
    }

    fn inject_in_worker(&mut self, fault: Fault, victim: usize) {
        let proxy = &self.proxies[victim];
        let neighbour = (victim + 1) % 3;
        let [dir, neighbour_dir, old] =
            [WORKERS[victim], WORKERS[neighbour], "old"].map(|name| self.deployment.path(name));

        // Some faults wait for an exact moment.
        match fault {
            KillBeforeCommit | CutBeforeCommit => proxy.intercept_before(TransactionCall::Commit),
            KillAfterCommit | CutAfterCommit => proxy.intercept_after(TransactionCall::Commit),
            _ => {}
        }

        // The faults that leave the worker running end here. The others stop it.
        let worker = &mut self.workers[victim];
        match fault {
            CutBeforeCommit | CutAfterCommit => return proxy.cut(),
            Freeze => {
                worker.signal(Signal::STOP);
                self.workers[neighbour].await_metric(LIVE_PARTITIONS, 3);
                self.deployment.await_progress();
                return self.workers[victim].signal(Signal::CONT);
            }
            StopForAWhile | DeleteState | StaleState | CopyState => worker.stop(),
            _ => worker.kill(),
        }
        proxy.cut();

        // This happens while the worker is down.
        match fault {
            DeleteState => std::fs::remove_dir_all(dir).unwrap(),
            TruncateState => truncate_store(&dir),
            StaleState if old.exists() => copy_dir(&old, &dir),
            StaleState => copy_dir(&dir, &old),
            CopyState => {
                self.workers[neighbour].signal(Signal::STOP);
                copy_dir(&neighbour_dir, &dir);
                self.workers[neighbour].signal(Signal::CONT);
            }
            StopForAWhile | KillForAWhile => self.deployment.await_progress(),
            _ => {}
        }
        self.workers[victim] = self.start_worker(victim).ready();
    }
}
