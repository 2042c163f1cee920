//! The records that a loop has fetched and not yet applied, and whose turn it is.
//!
//! A consumer hands records over in the order in which they were fetched, so one partition's burst would hold up all the
//! others. While any partition is *current*, all that is fetched is therefore taken in, and a partition with too much waiting
//! is paused. Each round has a short turn for every current partition, and one for a partition that is *behind*. That is the
//! same one for many rounds, which is kinder to the CPU's caches and writes fewer records than mixing them would.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

/// So much is read ahead when all partitions are behind.
const READ_AHEAD_BYTES: usize = 1 << 20;
/// The partitions that have records waiting share so much, before they are paused.
const BURST_BYTES: usize = 8 << 20;
/// A partition with more waiting than these, here or at the broker, is behind.
const CURRENT_WITHIN_BYTES: usize = 64 << 10;
const CURRENT_WITHIN_RECORDS: i64 = 1000;
/// A partition that is behind has the turn of those for no longer than this.
const LONGEST_TURN: Duration = Duration::from_millis(500);

/// A current partition that has had a record within this time is likely to have more.
const BUSY_WITHIN: Duration = Duration::from_secs(1);

pub struct Inbox<R> {
    queues: BTreeMap<i32, Queue<R>>,
    /// The partitions that have records waiting, in the order of their turns.
    waiting: VecDeque<i32>,
    /// The one of those that are behind whose turn it is, and since when.
    favoured: Option<(i32, Instant)>,
    bytes: usize,
    /// Whether all that the consumer has is taken in, in case some of it should not wait.
    takes_all: bool,
}

/// Input that can wait in an inbox.
pub trait Waiting {
    fn offset(&self) -> i64;

    /// Returns how much memory it takes.
    fn bytes(&self) -> usize;
}

/// A change to what the consumer must fetch.
#[derive(Debug, PartialEq)]
pub enum Flow {
    Pause(i32),
    Resume { partition: i32, offset: i64 },
}

struct Queue<R> {
    records: VecDeque<R>,
    bytes: usize,
    /// The offset after the last record that was taken in.
    next_offset: i64,
    /// When it last had a turn and caught up.
    caught_up_at: Option<Instant>,
    is_lagging: bool,
    is_paused: bool,
}

impl<R: Waiting> Inbox<R> {
    /// Makes an empty inbox for partitions that are fetched from these offsets.
    pub fn new(positions: &[(i32, i64)]) -> Self {
        let queue = |next_offset| Queue {
            records: VecDeque::new(),
            bytes: 0,
            next_offset,
            caught_up_at: None,
            is_lagging: false,
            is_paused: false,
        };
        let queues = positions.iter().map(|&(partition, offset)| (partition, queue(offset))).collect();
        Self { queues, waiting: VecDeque::new(), favoured: None, bytes: 0, takes_all: true }
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    /// Whether all that the consumer has handed over for a partition has been applied.
    pub fn is_through(&self, partition: i32) -> bool {
        self.queues.get(&partition).is_some_and(|queue| queue.records.is_empty() && !queue.is_paused)
    }

    /// Asks how many records the broker has of each partition from an offset on.
    pub fn look_up_lags(&mut self, lag_from: impl Fn(i32, i64) -> i64) {
        for (&partition, queue) in &mut self.queues {
            queue.is_lagging = lag_from(partition, queue.next_offset) > CURRENT_WITHIN_RECORDS;
        }
    }

    pub fn begin_round(&mut self, now: Instant) {
        let has_overstayed = self.favoured.take_if(|(_, since)| now - *since > LONGEST_TURN);
        if let Some((partition, _)) = has_overstayed {
            self.send_to_the_back(partition);
        }
        // If its records are costly, the others' could be stuck behind them for minutes.
        self.takes_all = has_overstayed.is_some() || self.queues.values().any(Queue::is_current);
    }

    pub fn wants_more(&self) -> bool {
        self.takes_all || self.bytes < READ_AHEAD_BYTES
    }

    /// Takes a record in, unless it is left from an earlier fetch.
    pub fn push(&mut self, partition: i32, record: R) {
        let Some(queue) = self.queues.get_mut(&partition).filter(|queue| record.offset() >= queue.next_offset) else {
            return;
        };
        if queue.records.is_empty() {
            self.waiting.push_back(partition);
        }
        queue.next_offset = record.offset() + 1;
        queue.bytes += record.bytes();
        self.bytes += record.bytes();
        queue.records.push_back(record);
    }

    /// Pauses the partitions that have too much waiting, and resumes those that are running low. It is asked once the
    /// consumer has been emptied, since a pause drops what that still has.
    pub fn regulate(&mut self) -> Vec<Flow> {
        let most_bytes = (BURST_BYTES / self.waiting.len().max(1)).max(CURRENT_WITHIN_BYTES);
        let mut changes = Vec::new();
        for (&partition, queue) in &mut self.queues {
            if !queue.is_paused && self.takes_all && queue.bytes > most_bytes {
                queue.is_paused = true;
                changes.push(Flow::Pause(partition));
            } else if queue.is_paused && queue.bytes <= most_bytes / 2 {
                // What is left must last until the fetch in flight has ended, since that does not have the partition.
                queue.is_paused = false;
                changes.push(Flow::Resume { partition, offset: queue.next_offset });
            }
        }
        changes
    }

    /// Returns the partitions that have a turn in this round.
    pub fn turns(&mut self, now: Instant) -> Vec<i32> {
        let is_current = |partition: &i32| self.queues[partition].is_current();
        let behind = self.waiting.iter().copied().find(|partition| !is_current(partition));
        if self.favoured.map(|(partition, _)| partition) != behind {
            self.favoured = behind.map(|partition| (partition, now));
        }
        self.waiting.iter().copied().filter(is_current).chain(behind).collect()
    }

    /// Whether other partitions are keeping up with their input, and would be held up by a large commit of this one's.
    pub fn has_bystanders(&self, partition: i32, now: Instant) -> bool {
        let is_busy = |queue: &Queue<R>| queue.caught_up_at.is_some_and(|at| now - at < BUSY_WITHIN);
        self.queues.iter().any(|(other, queue)| *other != partition && queue.is_current() && is_busy(queue))
    }

    /// Offers `apply` a partition's records in order, until it returns `false` for one that it has not applied. Returns
    /// whether the partition has caught up, so that somebody may be waiting for its commit.
    pub fn take_turn(&mut self, partition: i32, now: Instant, mut apply: impl FnMut(&R) -> bool) -> bool {
        let queue = self.queues.get_mut(&partition).expect("a partition with a turn has a queue");
        while let Some(record) = queue.records.pop_front_if(|record| apply(record)) {
            queue.bytes -= record.bytes();
            self.bytes -= record.bytes();
        }
        let (is_current, is_empty) = (queue.is_current(), queue.records.is_empty());
        if is_empty {
            queue.caught_up_at = is_current.then_some(now);
            // A burst must not leave its memory behind.
            queue.records.shrink_to(64);
        }
        if is_current || is_empty {
            self.send_to_the_back(partition);
        }
        is_current && is_empty
    }

    fn send_to_the_back(&mut self, partition: i32) {
        self.waiting.retain(|other| *other != partition);
        self.waiting.extend((!self.queues[&partition].records.is_empty()).then_some(partition));
    }
}

impl<R> Queue<R> {
    fn is_current(&self) -> bool {
        !self.is_paused && !self.is_lagging && self.bytes < CURRENT_WITHIN_BYTES
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RECORD_BYTES: usize = 1 << 10;

    impl Waiting for i64 {
        fn offset(&self) -> i64 {
            *self
        }

        fn bytes(&self) -> usize {
            RECORD_BYTES
        }
    }

    /// Gives out a round's turns, each with time for so many records, and returns those that were applied.
    fn take_turns(inbox: &mut Inbox<i64>, now: Instant, records_a_turn: usize) -> Vec<(i32, i64)> {
        let mut applied = Vec::new();
        for partition in inbox.turns(now) {
            let end = applied.len() + records_a_turn;
            inbox.take_turn(partition, now, |offset| {
                let has_time = applied.len() < end;
                applied.extend(has_time.then_some((partition, *offset)));
                has_time
            });
        }
        applied
    }

    #[test]
    fn a_record_that_comes_behind_other_partitions_bursts_is_applied_first() {
        let (mut inbox, now) = (Inbox::new(&[(0, 0), (1, 0), (2, 7)]), Instant::now());
        inbox.begin_round(now);
        (0..2000).for_each(|offset| (0..2).for_each(|partition| inbox.push(partition, offset)));
        assert!(inbox.wants_more());
        inbox.push(2, 7);
        assert_eq!(inbox.turns(now), [2, 0]);
        assert!(inbox.take_turn(2, now, |offset| *offset == 7), "its commit is awaited");
        assert!(inbox.has_bystanders(0, now) && !inbox.has_bystanders(2, now));
        assert!(!inbox.has_bystanders(0, now + BUSY_WITHIN), "idle partitions do not slow a burst");
        assert!(!inbox.take_turn(0, now, |offset| *offset < 2));
        assert!(inbox.is_through(2) && !inbox.is_through(0));
    }

    #[test]
    fn a_burst_is_paused_and_resumed_with_no_record_lost_or_repeated() {
        const FETCHED_AT_ONCE: i64 = 1500;
        let (mut inbox, now) = (Inbox::new(&[(0, 0), (1, 0)]), Instant::now());
        let (mut fetching, mut pauses, mut applied) = (Some(0), 0, Vec::new());
        while applied.len() < 30_000 {
            inbox.begin_round(now);
            if let Some(from) = &mut fetching {
                (*from..*from + FETCHED_AT_ONCE).for_each(|offset| inbox.push(0, offset));
                *from += FETCHED_AT_ONCE;
            }
            for flow in inbox.regulate() {
                // A fetch may begin with records that have been seen.
                fetching = if let Flow::Resume { offset, .. } = flow { Some(offset - 3) } else { None };
                pauses += usize::from(flow == Flow::Pause(0));
            }
            assert!(inbox.bytes <= BURST_BYTES + FETCHED_AT_ONCE as usize * RECORD_BYTES);
            applied.extend(take_turns(&mut inbox, now, 500));
        }
        assert_eq!(applied, Vec::from_iter((0..30_000).map(|offset| (0, offset))));
        assert!(pauses > 2);
    }

    #[test]
    fn when_all_are_behind_little_is_read_ahead_and_a_partition_keeps_its_turn_for_a_while() {
        let (mut inbox, start) = (Inbox::new(&[(0, 0), (1, 0)]), Instant::now());
        inbox.look_up_lags(|_, _| 1_000_000);
        (0..600).for_each(|offset| (0..2).for_each(|partition| inbox.push(partition, offset)));
        let round_after = |ms| {
            let now = start + Duration::from_millis(ms);
            inbox.begin_round(now);
            (inbox.wants_more(), take_turns(&mut inbox, now, 1))
        };
        let expected = [(false, vec![(0, 0)]), (false, vec![(0, 1)]), (true, vec![(1, 0)]), (false, vec![(1, 1)])];
        assert_eq!([0, 400, 501, 502].map(round_after), expected);
    }
}
