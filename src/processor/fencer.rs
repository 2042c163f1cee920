//! Ends the transaction that a lost worker has left open, which the broker could take 15 s to time out.
//!
//! A producer that starts with a worker's transactional id makes the broker settle that worker's transaction. It is
//! started only for a worker that is out of the group, and so has no partition to be disturbed in, or for a loop that this
//! worker had in its last run and has no more.

use std::collections::{BTreeSet, HashMap};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use rdkafka::TopicPartitionList;
use rdkafka::consumer::Consumer;

use super::committer::{Writer, transactional_ids};
use super::{Failure, Note, Options, Reporter, peers};
use crate::engine::{OffsetNote, Rules};
use crate::outside::kafka::{Cluster, OffsetReader, Role, TransactionalProducer};

const LOOKUP_TIMEOUT: Duration = Duration::from_secs(1);
/// A worker is fenced at most once in this time, since one that has returned meanwhile would lose a commit each time.
const PAUSE: Duration = Duration::from_secs(5);

/// A handle on the thread that fences. The thread ends when this is dropped.
pub struct Fencer(mpsc::Sender<i32>);

impl Fencer {
    pub fn start<M: Rules>(own_id: &str, options: &Options, reporter: &Reporter<Note>) -> Result<Self, Failure> {
        let (requests, inbox) = mpsc::channel();
        if options.is_embedded {
            return Ok(Self(requests));
        }
        let (cluster, own_id, loops) = (options.cluster.clone(), own_id.to_owned(), options.loops);
        let (group, topic) = (cluster.processor_group(M::VENUE), cluster.topic(Role::Events(M::VENUE)));
        let reader = cluster.uncommitted_offset_reader(&group)?;
        reporter.spawn("fencer", move |_| {
            let mut fenced_at = HashMap::<Writer, Instant>::new();
            loop {
                // The client's log lines would pile up if it were never polled.
                while reader.poll(Duration::ZERO).is_some() {}
                let first = match inbox.recv_timeout(Duration::from_secs(1)) {
                    Ok(partition) => partition,
                    Err(RecvTimeoutError::Timeout) => continue,
                    Err(RecvTimeoutError::Disconnected) => return Ok(()),
                };
                let mut owners = last_owners(&reader, &topic, inbox.try_iter().chain([first]).collect());
                fenced_at.retain(|_, at| at.elapsed() < PAUSE);
                owners.retain(|owner| owner.0.starts_with(&group) && !fenced_at.contains_key(owner));
                if !owners.is_empty()
                    && let Some(present) = peers::look_up(&group, &reader)
                {
                    let is_gone = |(id, index): &Writer| {
                        present.members.iter().all(|it| it.id != *id) || *id == own_id && *index >= loops
                    };
                    for owner in owners.into_iter().filter(is_gone) {
                        fence(&cluster, &owner);
                        fenced_at.insert(owner, Instant::now());
                    }
                }
            }
        });
        Ok(Self(requests))
    }

    /// Takes the news that some open transaction holds up a partition's restore.
    pub fn unblock(&self, partition: i32) {
        self.0.send(partition).ok();
    }
}

/// Returns the loops that have last committed on these partitions, as far as the broker says.
fn last_owners(reader: &OffsetReader, topic: &str, partitions: BTreeSet<i32>) -> BTreeSet<Writer> {
    let mut list = TopicPartitionList::new();
    for partition in partitions {
        list.add_partition(topic, partition);
    }
    let committed = reader.committed_offsets(list, LOOKUP_TIMEOUT).unwrap_or_default();
    committed.elements().iter().filter_map(|it| it.metadata().parse::<OffsetNote>().ok()?.writer).collect()
}

/// It does not wait for the result. If this fails, the broker's own timeout still ends the transaction.
fn fence(cluster: &Cluster, writer: &Writer) {
    tracing::info!(worker = writer.0, "loop" = writer.1, "ending any transaction that this worker has left open");
    metrics::counter!("maitred_fenced_workers_total").increment(1);
    for id in transactional_ids(writer) {
        let cluster = cluster.clone();
        thread::spawn(move || {
            let fenced = TransactionalProducer::new(&cluster, &id).and_then(|producer| Ok(producer.init()?));
            if let Err(error) = fenced {
                tracing::warn!("cannot end the transaction of {id}, so it will have to time out: {error}");
            }
        });
    }
}
