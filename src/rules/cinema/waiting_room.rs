//! Decides whose turn it is to buy, when a show has a crowd.
//!
//! Each visitor has a number, and nothing is kept of any one of them. A number has a place in the queue, and visitors
//! are let in by moving one mark along the places. So the state is the same size for any crowd.

use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::booking::State;
use crate::values::Time;

pub const MAX_VISITORS: u32 = 100_000_000;
const SHUFFLE_ROUNDS: u64 = 6;

#[derive(Clone, Debug)]
pub struct WaitingRoom {
    pub pace: Pace,
    /// How many numbers have been given out. They count from 0.
    pub joined: u32,
    /// The numbers below this were given before sales opened, and their places are shuffled.
    pub early: u32,
    pub seed: u64,
    /// The places below this have been let in.
    pub let_in: u32,
    /// The places below this have had their time.
    pub lapsed: u32,
    pub next_wave_at: Time,
    /// Those whose time has not ended, earliest first.
    pub waves: VecDeque<Wave>,
}

#[derive(Clone, Copy, Debug)]
pub struct Pace {
    pub state: RoomState,
    pub per_minute: u32,
    /// The most visitors who are choosing seats or paying.
    pub at_once: u32,
    /// How long a visitor who is let in has to hold seats.
    pub choosing_seconds: u32,
}

/// The names are published and stored.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum RoomState {
    On,
    /// Nobody more is let in, and those who are in go on.
    Paused,
    /// Anybody may buy. The numbers are kept, in case it is turned on again.
    Off,
}

/// Some visitors who were let in together.
#[derive(Clone, Copy, Debug)]
pub struct Wave {
    /// The place after the last of them.
    pub until: u32,
    pub lapses_at: Time,
}

/// The places that have an active booking. This follows from the bookings, and is not stored.
#[derive(Default)]
pub struct Buyers {
    places: BTreeSet<u32>,
    paying: u32,
    /// How many of the places are at or after `lapsed`.
    recent: u32,
    lapsed: u32,
}

impl Pace {
    pub const USUAL: Self = Self { state: RoomState::On, per_minute: 600, at_once: 1000, choosing_seconds: 300 };
}

impl WaitingRoom {
    pub fn new(pace: Pace, seed: u64) -> Self {
        Self {
            pace,
            joined: 0,
            early: 0,
            seed,
            let_in: 0,
            lapsed: 0,
            next_wave_at: Time::EPOCH,
            waves: VecDeque::new(),
        }
    }

    pub fn is_in_use(&self) -> bool {
        self.pace.state != RoomState::Off
    }

    /// Gives out numbers. Once anybody has been let in, no place changes, even if the opening is put off.
    pub fn join(&mut self, visitors: u32, is_before_opening: bool) -> Range<u32> {
        let first = self.joined;
        self.joined += visitors;
        if is_before_opening && self.let_in == 0 {
            self.early = self.joined;
        }
        first..self.joined
    }

    /// Returns a number's place. That of an early one is not final until sales open.
    ///
    /// The shuffle is a Feistel network, which maps numbers of some bits one to one. Applying it again until the
    /// result is below `early` keeps that so for those numbers.
    pub fn place_of(&self, number: u32) -> u32 {
        if number >= self.early {
            return number;
        }
        let half = (u32::BITS - self.early.leading_zeros()).div_ceil(2).max(4);
        let mask = (1 << half) - 1;
        let shuffle = |value: &u32| {
            let round = |(left, right): (u32, u32), round| {
                (right, left ^ (xxh3_64_with_seed(&right.to_le_bytes(), self.seed ^ round) as u32 & mask))
            };
            let (left, right) = (0..SHUFFLE_ROUNDS).fold((value >> half, value & mask), round);
            Some(left << half | right)
        };
        let mut results = std::iter::successors(Some(number), shuffle).skip(1);
        results.find(|place| *place < self.early).expect("the number itself comes round at last")
    }

    /// Returns when the time of a place that has been let in ends, unless it has.
    pub fn lapses_at(&self, place: u32) -> Option<Time> {
        let wave = self.waves.get(self.waves.partition_point(|wave| wave.until <= place));
        wave.filter(|_| place >= self.lapsed).map(|wave| wave.lapses_at)
    }

    pub fn waiting(&self) -> u32 {
        self.joined - self.let_in
    }

    /// Counts those who have been let in, and have neither a booking nor run out of time.
    pub fn choosing(&self, buyers: &Buyers) -> u32 {
        (self.let_in - self.lapsed).saturating_sub(buyers.recent)
    }

    /// Returns when somebody is next let in or runs out of time.
    pub fn deadline(&self, opens_at: Option<Time>, buyers: &Buyers, places_left: u32) -> Option<Time> {
        let wave = (self.wave_size(buyers, places_left) > 0).then(|| self.next_wave_from(opens_at));
        wave.into_iter().chain(self.waves.front().map(|wave| wave.lapses_at)).min()
    }

    pub fn next_wave_from(&self, opens_at: Option<Time>) -> Time {
        self.next_wave_at.max(opens_at.unwrap_or(Time::EPOCH))
    }

    /// Returns how many may be let in at the next wave. No more are choosing than there are places left, so that
    /// nobody is let in for nothing, and nobody later can take the last place from somebody earlier.
    pub fn wave_size(&self, buyers: &Buyers, places_left: u32) -> u32 {
        let choosing = self.choosing(buyers);
        let space =
            self.pace.at_once.saturating_sub(choosing + buyers.paying).min(places_left.saturating_sub(choosing));
        let by_pace = if self.pace.state == RoomState::On { self.pace.per_minute.div_ceil(60) } else { 0 };
        self.waiting().min(space).min(by_pace)
    }

    /// Lets in a wave. `now` is the wall clock's time and not the log's, and the next wave comes only when the log has
    /// reached its time. So a processor that lags lets in fewer, and one that has been away does not catch up.
    pub fn let_in(&mut self, visitors: u32, now: Time) -> Range<u32> {
        let first = self.let_in;
        self.let_in += visitors;
        let pause_ms = (u64::from(visitors) * 60_000).div_ceil(self.pace.per_minute.into()).max(1000);
        self.next_wave_at = now.plus_ms(pause_ms.cast_signed());
        let not_before = self.waves.back().map_or(now, |wave| wave.lapses_at);
        let lapses_at = now.plus_seconds(self.pace.choosing_seconds).max(not_before);
        self.waves.push_back(Wave { until: self.let_in, lapses_at });
        first..self.let_in
    }

    pub fn lapse(&mut self, now: Time) {
        while let Some(wave) = self.waves.pop_front_if(|wave| wave.lapses_at <= now) {
            self.lapsed = wave.until;
        }
    }

    /// Guesses how long it takes until a place is let in, from the pace and from how fast the latest have gone.
    pub fn seconds_until(&self, place: u32, now: Time) -> u32 {
        let Pace { per_minute, at_once, choosing_seconds, .. } = self.pace;
        let window_ms = i64::from(choosing_seconds) * 1000;
        let since_first_ms = self.waves.front().map_or(0, |wave| now.ms_since(wave.lapses_at) + window_ms);
        let lately = f64::from(self.let_in - self.lapsed) * 1000.0 / since_first_ms.max(1) as f64;
        // Even if nobody buys, a full room empties within the time for choosing.
        let slowest = f64::from(at_once) / f64::from(choosing_seconds);
        let fastest = f64::from(per_minute) / 60.0;
        let per_second = if self.waves.is_empty() { fastest } else { lately.max(slowest).min(fastest) };
        (f64::from((place + 1).saturating_sub(self.let_in)) / per_second).ceil() as u32
    }
}

impl Buyers {
    pub fn has(&self, place: u32) -> bool {
        self.places.contains(&place)
    }

    pub fn paying(&self) -> u32 {
        self.paying
    }

    pub fn add(&mut self, place: u32, state: State) {
        self.places.insert(place);
        self.paying += u32::from(state == State::Pending);
        self.recent += u32::from(place >= self.lapsed);
    }

    /// Undoes [`Self::add`].
    pub fn remove(&mut self, place: u32, state: State) {
        self.places.remove(&place);
        self.paying -= u32::from(state == State::Pending);
        self.recent -= u32::from(place >= self.lapsed);
    }

    /// Takes note of how far the waiting room's places have lapsed, which never goes back.
    pub fn count_from(&mut self, lapsed: u32) {
        if lapsed > self.lapsed {
            self.recent -= self.places.range(self.lapsed..lapsed).count() as u32;
            self.lapsed = lapsed;
        }
    }
}
