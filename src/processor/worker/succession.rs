//! Which partitions a worker keeps warm, and when a new one may join the group.
//!
//! The group's `range` assignor sorts the workers by id and deals the partitions out in runs. So each worker can work out
//! what it would be given after any change, and nobody has to choose standbys.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::{Duration, Instant};

/// A worker that was killed stays in the group until its session ends, so one that is there for longer is running.
const SURELY_RUNNING: Duration = Duration::from_secs(10);

/// A member of the processors' group.
#[derive(Clone, Debug, PartialEq)]
pub struct Peer {
    pub id: String,
    pub zone: Option<String>,
    /// The newest format of the changelog that it can read.
    pub format: u8,
}

/// Returns the partitions that `me` has among the `others`, or would have if any one of them were lost, or any other
/// zone, or if one more worker joined.
pub fn partitions_in_reach(me: &Peer, others: &[Peer], partitions: i32) -> BTreeSet<i32> {
    let neighbours_without = |is_lost: &dyn Fn(&Peer) -> bool| {
        let (before, after): (Vec<_>, Vec<_>) = others.iter().filter(|it| !is_lost(it)).partition(|it| it.id < me.id);
        (before.len() as i32, after.len() as i32)
    };
    let (before, after) = neighbours_without(&|_| false);
    let mut futures = vec![(before, after), (before + 1, after), (before, after + 1)];
    futures.extend([((before - 1).max(0), after), (before, (after - 1).max(0))]);
    let zones =
        BTreeSet::from_iter(others.iter().map(|it| &it.zone).filter(|zone| zone.is_some() && **zone != me.zone));
    futures.extend(zones.into_iter().map(|zone| neighbours_without(&|it| it.zone == *zone)));
    futures.into_iter().flat_map(|(before, after)| share(before, after, partitions)).collect()
}

/// Returns what the assignor gives a worker that has so many others before and after it.
fn share(before: i32, after: i32, partitions: i32) -> Range<i32> {
    let workers = before + 1 + after;
    let start_of = |place: i32| place * (partitions / workers) + place.min(partitions % workers);
    start_of(before)..start_of(before + 1)
}

/// Decides when a worker that has just started joins the group.
pub struct Admission {
    me: Peer,
    /// Whether the operator has said that this release's format may be written.
    may_write_format: bool,
    has_seen_group_at_work: bool,
    older_seen_at: Option<Instant>,
    has_run_beside_older: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Entry {
    Join,
    WarmUp,
    /// A member could not read what this worker would write.
    AwaitOlderWorkers,
    /// Those members have gone, but they may only have crashed, and the first commit would lock them out for good.
    AwaitOperator,
}

impl Admission {
    pub fn new(me: Peer, may_write_format: bool) -> Self {
        Self { me, may_write_format, has_seen_group_at_work: false, older_seen_at: None, has_run_beside_older: false }
    }

    /// Takes the group's members, whether each has its partitions, and whether this worker's standbys have caught up.
    pub fn decide(&mut self, members: &[Peer], is_stable: bool, is_warm: bool, now: Instant) -> Entry {
        if members.iter().any(|it| it.id != self.me.id && it.format < self.me.format) {
            self.has_run_beside_older |= now - *self.older_seen_at.get_or_insert(now) > SURELY_RUNNING;
            return Entry::AwaitOlderWorkers;
        }
        if members.is_empty() && self.has_run_beside_older && !self.may_write_format {
            return Entry::AwaitOperator;
        }
        // Workers that start together must join together, or the first would be given everything.
        self.has_seen_group_at_work |= is_stable;
        // The partitions of this worker's last run stand still until it joins.
        let is_awaited = members.is_empty() || members.iter().any(|it| it.id == self.me.id);
        if is_warm || is_awaited || !self.has_seen_group_at_work { Entry::Join } else { Entry::WarmUp }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn peer(id: &str, zone: Option<&str>, format: u8) -> Peer {
        Peer { id: id.into(), zone: zone.map(Into::into), format }
    }

    /// Deals the partitions out one by one, as librdkafka's assignor describes it.
    fn deal(workers: &[&Peer], partitions: usize) -> Vec<String> {
        let mut ids = Vec::from_iter(workers.iter().map(|it| it.id.clone()));
        ids.sort();
        let count = |place| partitions / ids.len() + usize::from(place < partitions % ids.len());
        ids.iter().enumerate().flat_map(|(place, id)| vec![id.clone(); count(place)]).collect()
    }

    #[test]
    fn whoever_is_given_a_partition_after_the_loss_of_a_worker_or_a_zone_has_it_in_reach() {
        for (count, partitions) in [(2, 16), (3, 16), (5, 4), (7, 50), (12, 400)] {
            let zone = |place: usize| ["x", "y", "z"][place * place % 5 % 3];
            let all = Vec::from_iter((0..count).map(|place| peer(&format!("w{place}"), Some(zone(place)), 4)));
            let reach = |id: &str| {
                let (me, others): (Vec<_>, Vec<_>) = all.iter().cloned().partition(|it| it.id == id);
                partitions_in_reach(&me[0], &others, partitions as i32)
            };
            for lost in &all {
                let but_one = Vec::from_iter(all.iter().filter(|it| it.id != lost.id));
                let but_a_zone = Vec::from_iter(all.iter().filter(|it| it.zone != lost.zone));
                for survivors in [but_one, but_a_zone] {
                    for (partition, owner) in (0..).zip(deal(&survivors, partitions)) {
                        assert!(reach(&owner).contains(&partition), "{owner} of {count} lacks {partition}");
                    }
                }
            }
        }
    }

    #[test]
    fn with_no_zones_a_worker_keeps_under_three_shares() {
        let all = Vec::from_iter((10..26).map(|number| peer(&format!("w{number}"), None, 4)));
        for me in &all {
            let others = Vec::from_iter(all.iter().filter(|it| *it != me).cloned());
            assert!(partitions_in_reach(me, &others, 400).len() < 75);
        }
    }

    #[test]
    fn a_worker_warms_up_only_while_others_serve_its_partitions() {
        let (me, other, now) = (peer("a", None, 4), peer("b", None, 4), Instant::now());
        let first_look = |members: &[&Peer], is_stable| {
            let members = Vec::from_iter(members.iter().copied().cloned());
            Admission::new(me.clone(), false).decide(&members, is_stable, false, now)
        };
        assert_eq!(first_look(&[], false), Entry::Join);
        assert_eq!(first_look(&[&other], false), Entry::Join);
        assert_eq!(first_look(&[&me, &other], true), Entry::Join);
        assert_eq!(first_look(&[&other], true), Entry::WarmUp);
    }

    #[test]
    fn a_worker_that_has_run_beside_an_older_release_takes_over_only_when_it_is_told_to() {
        let (older, start) = ([peer("b", None, 3)], Instant::now());
        for (seconds, may_write_format, then) in
            [(6, false, Entry::Join), (11, false, Entry::AwaitOperator), (11, true, Entry::Join)]
        {
            let mut admission = Admission::new(peer("a", None, 4), may_write_format);
            let later = start + Duration::from_secs(seconds);
            for now in [start, later] {
                assert_eq!(admission.decide(&older, true, true, now), Entry::AwaitOlderWorkers);
            }
            assert_eq!(admission.decide(&[], false, true, later), then);
            assert_eq!(admission.decide(&[peer("c", None, 4)], true, true, later), Entry::Join);
        }
    }
}
