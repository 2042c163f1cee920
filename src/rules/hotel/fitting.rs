//! Gives each stay one room for all of its nights, around the nights that some rooms cannot be used.
//!
//! If stays take any free room in the order of their arrival, each finds one whenever the nights' counts allow. Only a
//! fixed span, such as an outage, spoils that, since it needs one room and no other. So each gap before such a span is
//! filled first, with a chain of stays that ends in time. The chain may leave its room empty only on nights when the
//! hotel has one to spare, which keeps the counts true for all other stays.
//!
//! With one gap that is exact. With several, the problem is NP-complete, and the gaps are tried in a few orders.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;

/// Nights are counted from the first that is planned.
pub type Nights = Range<usize>;

const MAX_TRIES: usize = 30;
/// All tries together look at about so many nights, which bounds their work.
const MAX_WORK: usize = 1_000_000;

/// The nights in which a room is free, up to one of its fixed spans.
#[derive(Clone)]
struct Gap {
    room: usize,
    nights: Nights,
}

/// What is left to do in one try.
#[derive(Clone)]
struct Fitting<'a> {
    stays: &'a [Nights],
    /// For each night, how many rooms can stay empty.
    spare: Vec<isize>,
    /// The stays that are yet to get a room, by their first night and then by their end, in the order of their claims.
    waiting: Vec<BTreeMap<usize, VecDeque<usize>>>,
    rooms: Vec<Option<usize>>,
}

/// Returns the index of each stay's room. The stays must be in the order of their first nights, and then of their claim
/// to a room. `fixed` has for each room the spans in which it cannot be used.
pub fn fit(fixed: &[Vec<Nights>], stays: &[Nights]) -> Vec<Option<usize>> {
    let end = stays.iter().map(|stay| stay.end).max().unwrap_or(0);
    let (mut gaps, free_from) = gaps_of(fixed, end);
    let all_free = gaps.iter().map(|gap| gap.nights.clone()).chain(free_from.iter().map(|first| *first..end));
    let start = Fitting::new(stays, all_free, end);
    let work = end + stays.len() + gaps.iter().map(|gap| gap.nights.len()).sum::<usize>();

    let mut best: Option<(usize, Fitting<'_>)> = None;
    for _ in 0..(MAX_WORK / work.max(1)).clamp(1, MAX_TRIES) {
        let mut fitting = start.clone();
        let losses = Vec::from_iter(gaps.iter().map(|gap| fitting.fill(gap)));
        let lost = losses.iter().sum();
        if best.as_ref().is_none_or(|(least, _)| lost < *least) {
            best = Some((lost, fitting));
        }
        // The gap that has cost a stay its room gets the first choice next time.
        let Some(place) = losses.iter().rposition(|lost| *lost > 0).filter(|place| *place > 0) else { break };
        gaps[..=place].rotate_right(1);
    }
    best.expect("there is at least one try").1.finish(&free_from)
}

/// Returns the gaps, those that end soonest first, and for each room the night from which nothing is fixed.
fn gaps_of(fixed: &[Vec<Nights>], end: usize) -> (Vec<Gap>, Vec<usize>) {
    let (mut gaps, mut free_from) = (Vec::new(), Vec::new());
    for (room, spans) in fixed.iter().enumerate() {
        let mut spans = Vec::from_iter(spans.iter().filter(|span| span.start < end));
        spans.sort_by_key(|span| span.start);
        let mut first = 0;
        for span in spans {
            gaps.extend((first < span.start).then_some(Gap { room, nights: first..span.start }));
            first = first.max(span.end.min(end));
        }
        free_from.push(first);
    }
    gaps.sort_by_key(|gap| gap.nights.end);
    (gaps, free_from)
}

impl<'a> Fitting<'a> {
    /// Leaves out the stays for which some night has too few rooms.
    fn new(stays: &'a [Nights], all_free: impl Iterator<Item = Nights>, end: usize) -> Self {
        let mut spare = vec![0; end + 1];
        for free in all_free {
            spare[free.start] += 1;
            spare[free.end] -= 1;
        }
        (1..end).for_each(|night| spare[night] += spare[night - 1]);
        let mut waiting = vec![BTreeMap::<_, VecDeque<_>>::new(); end];
        for (index, stay) in stays.iter().enumerate() {
            if spare[stay.clone()].iter().all(|rooms| *rooms > 0) {
                spare[stay.clone()].iter_mut().for_each(|rooms| *rooms -= 1);
                waiting[stay.start].entry(stay.end).or_default().push_back(index);
            }
        }
        Self { stays, spare, waiting, rooms: vec![None; stays.len()] }
    }

    /// Gives a gap the chain of stays that leaves it empty for the fewest nights. Where no chain gets through, a stay
    /// loses its room. Returns how many have.
    fn fill(&mut self, Gap { room, nights }: &Gap) -> usize {
        // Each night that a chain can reach has its empty nights so far, and its last link: where that began, and
        // whether it is a stay.
        let mut chains = vec![None; nights.len() + 1];
        chains[0] = Some((0, nights.start, false));
        let (mut furthest, mut lost) = (nights.start, 0);
        for night in nights.clone() {
            let Some((empty, ..)) = chains[night - nights.start] else { continue };
            let is_stuck = furthest == night && self.waiting[night].range(..=nights.end).next().is_none();
            if is_stuck && self.spare[night] == 0 {
                self.drop_last_on(night);
                lost += 1;
            }
            let stays = self.waiting[night].range(..=nights.end).map(|(end, _)| (*end, (empty, night, true)));
            for (end, link) in stays.chain((self.spare[night] > 0).then_some((night + 1, (empty + 1, night, false)))) {
                let known = &mut chains[end - nights.start];
                *known = Some(known.map_or(link, |known| link.min(known)));
                furthest = furthest.max(end);
            }
        }
        let mut end = nights.end;
        while end > nights.start {
            let (_, start, is_stay) = chains[end - nights.start].expect("a chain has got through");
            if is_stay {
                let index = self.take(start..end, VecDeque::pop_front);
                self.rooms[index] = Some(*room);
            } else {
                self.spare[start] -= 1;
            }
            end = start;
        }
        lost
    }

    /// Takes the room from the stay that has the weakest claim, of those that have this night.
    fn drop_last_on(&mut self, night: usize) {
        let last_from =
            |first: usize| self.waiting[first].range(night + 1..).filter_map(|(_, stays)| stays.back()).max();
        let index = *(0..=night).rev().find_map(last_from).expect("a night with no room to spare has a stay");
        self.take(self.stays[index].clone(), VecDeque::pop_back);
        self.spare[self.stays[index].clone()].iter_mut().for_each(|rooms| *rooms += 1);
    }

    fn take(&mut self, nights: Nights, which: fn(&mut VecDeque<usize>) -> Option<usize>) -> usize {
        let by_end = &mut self.waiting[nights.start];
        let index = by_end.get_mut(&nights.end).and_then(which).expect("such a stay is waiting");
        if by_end[&nights.end].is_empty() {
            by_end.remove(&nights.end);
        }
        index
    }

    /// Gives each of the other stays the first room that is free for good.
    fn finish(mut self, free_from: &[usize]) -> Vec<Option<usize>> {
        let mut busy = BTreeSet::from_iter(free_from.iter().copied().zip(0..));
        let mut free = BTreeSet::new();
        for index in BTreeSet::from_iter(self.waiting.iter().flat_map(BTreeMap::values).flatten().copied()) {
            let stay = &self.stays[index];
            free.extend(busy.extract_if(..(stay.start + 1, 0), |_| true).map(|(_, room)| room));
            self.rooms[index] = free.pop_first();
            busy.extend(self.rooms[index].map(|room| (stay.end, room)));
        }
        self.rooms
    }
}
