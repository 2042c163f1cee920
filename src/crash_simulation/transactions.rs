//! The transaction coordinator, and the twin that every commit is compared with.

use std::collections::HashMap;

use rand::RngExt;

use super::process::{Process, Report};
use super::{DEDUP_WINDOW_MS, Simulated, World};
use crate::audit;
use crate::engine::{Applied, Batch, Record, Topic};
use crate::processor::worker::Receipts;
use crate::values::Time;

pub struct Transaction {
    node: usize,
    committer: u64,
    generation: u64,
    batch: Box<Batch>,
    calls: Vec<Call>,
    /// Once the group has accepted its offsets it can still commit, whatever becomes of its worker.
    are_offsets_accepted: bool,
}

/// One thing that a worker was given, and that has gone into a batch.
pub enum Call {
    Record { partition: i32, offset: i64, wall: Time },
    Relayed(Receipts),
}

impl Transaction {
    pub fn new(node: usize, committer: u64, generation: u64, batch: Box<Batch>, calls: Vec<Call>) -> Self {
        Self { node, committer, generation, batch, calls, are_offsets_accepted: false }
    }

    pub fn holds_offset_of(&self, partition: i32) -> bool {
        self.are_offsets_accepted && self.batch.progress.iter().any(|progress| progress.partition == partition)
    }
}

impl<R: Simulated> World<R> {
    /// Takes a node's transaction a step further: its offsets reach the group, or it commits.
    pub fn go_on_committing(&mut self, node: usize) -> Option<()> {
        let mut transaction = self.take_transaction(node)?;
        let committer = transaction.committer;
        if transaction.are_offsets_accepted {
            let checkpoint_offsets = self.publish(&transaction);
            match self.owner_of(node, committer) {
                Some(process) => process.reports.push_back(Report::Committed(transaction.batch, checkpoint_offsets)),
                None => self.note("commit with nobody waiting"),
            }
        } else if self.group.accepts(node, transaction.generation) {
            transaction.are_offsets_accepted = true;
            self.transactions.push(transaction);
        } else {
            self.abort(&transaction);
            self.note("fence a worker that has lost its partitions");
            self.owner_of(node, committer)?.reports.push_back(Report::Failed);
        }
        Some(())
    }

    /// The worker is told of a failure, and cannot know what will become of the transaction.
    pub fn fail_commit(&mut self, node: usize) -> Option<()> {
        let committer = self.transactions.iter().find(|transaction| transaction.node == node)?.committer;
        let process = self.owner_of(node, committer)?;
        process.reports.push_back(Report::Failed);
        // Its thread has ended, so nothing more is heard from it.
        process.committer = 0;
        self.drop_unsent(node);
        Some(())
    }

    /// New producers reach the broker, which settles whatever their predecessors have left open.
    pub fn start_committer(&mut self, node: usize) -> Option<()> {
        self.nodes[node].process.as_ref().filter(|process| !process.is_committer_ready)?;
        while let Some(transaction) = self.take_transaction(node) {
            if transaction.are_offsets_accepted && self.rng.random() {
                self.publish(&transaction);
            } else {
                self.abort(&transaction);
            }
        }
        let process = self.process(node);
        process.is_committer_ready = true;
        process.reports.push_back(Report::Ready);
        Some(())
    }

    /// A transaction whose worker has given it up, or has died, times out.
    pub fn time_out_transaction(&mut self, node: usize) -> Option<()> {
        let committer = self.transactions.iter().find(|transaction| transaction.node == node)?.committer;
        self.owner_of(node, committer).is_none().then_some(())?;
        let transaction = self.take_transaction(node)?;
        self.abort(&transaction);
        Some(())
    }

    /// Drops a transaction whose offsets have not been sent, now that no thread is left to send them.
    pub fn drop_unsent(&mut self, node: usize) {
        self.transactions.retain(|transaction| transaction.node != node || transaction.are_offsets_accepted);
    }

    fn take_transaction(&mut self, node: usize) -> Option<Transaction> {
        let place = self.transactions.iter().position(|transaction| transaction.node == node)?;
        Some(self.transactions.remove(place))
    }

    /// Returns the process that is waiting to hear from a committer, if one is.
    fn owner_of(&mut self, node: usize, committer: u64) -> Option<&mut Process<R>> {
        self.nodes[node].process.as_mut().filter(|process| process.committer == committer)
    }

    fn abort(&mut self, transaction: &Transaction) {
        for progress in &transaction.batch.progress {
            self.logs[progress.partition as usize].abort(&transaction.batch);
        }
        self.note("abort");
    }

    /// Commits a transaction, and returns the changelog offset of each partition's checkpoint.
    fn publish(&mut self, Transaction { batch, calls, .. }: &Transaction) -> HashMap<i32, i64> {
        let mut expected = Batch::default();
        expected.reset(batch.max_records());
        for call in calls {
            match *call {
                Call::Record { partition, offset, wall } => {
                    let input = self.logs[partition as usize].input(offset).unwrap();
                    let (Applied::Done | Applied::BatchFull) =
                        self.twins[partition as usize].apply(&input, wall, &mut expected);
                }
                Call::Relayed(ref receipts) => {
                    let last = receipts.last_delivered().unwrap();
                    assert!(self.twins[receipts.from as usize].forget_delivered(receipts.to, last, &mut expected));
                }
            }
        }
        self.twins.iter_mut().for_each(|twin| twin.seal(&mut expected));
        assert_eq!(in_order(batch), in_order(&expected));

        let mut checkpoint_offsets = HashMap::new();
        for progress in &batch.progress {
            let logs = &mut self.logs[progress.partition as usize];
            checkpoint_offsets.insert(progress.partition, logs.commit(batch, progress));
            let breaches = audit::check::<R>(&logs.evidence, DEDUP_WINDOW_MS).breaches;
            assert!(breaches.is_empty(), "{breaches:#?}");
        }
        checkpoint_offsets
    }
}

/// The order of a transaction's entities means nothing, and a deadline that changes nothing can shift it.
fn in_order(batch: &Batch) -> Vec<Record<'_>> {
    let mut records = Vec::from_iter(batch.records());
    records.sort_by_key(|record| (record.topic == Topic::State).then_some((record.partition, record.key)));
    records
}
