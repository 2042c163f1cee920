//! Simulates one dining room over many evenings. Who comes, and how each party behaves, depends on the seed
//! alone, so settings are compared on the same guests.

use std::collections::BTreeMap;

use compact_str::ToCompactString;
use rand::distr::weighted::WeightedIndex;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use rand_distr::Exp1;

use super::habits;
use crate::engine::Replay;
use crate::history::HistoryRecord;
use crate::rules::restaurant::kinds::{CANCELLED, EXPIRED, OFFERED, QUEUED, SEATED, TABLE_SET_ASIDE};
use crate::rules::restaurant::{Restaurant, RestaurantEvent, RestaurantOutcome};
use crate::values::{Id, Time};
use crate::wire::{BadRecord, Count, Text};

const MINUTE_MS: f64 = 60_000.0;
const RESET_MINUTES: f64 = 2.0;
/// The coefficient of variation of the parties' patience, where its mean is given.
const PATIENCE_VARIATION: f64 = 0.6;

/// Describes who comes to the restaurant, and how long they stay.
pub struct Demand {
    /// This has the arrivals in each hour of an average evening. An evening is up to a quarter busier or quieter.
    pub parties_per_hour: Vec<f64>,
    /// These are the weights of parties of one, two and so on.
    pub sizes: WeightedIndex<f64>,
    pub habits: Habits,
}

impl Demand {
    /// Makes an evening of five hours, with about as many parties as so many tables can turn.
    pub fn usual(tables: usize, habits: Habits) -> Self {
        let turns_per_hour = tables as f64 * 60.0 / (habits::TURN_MINUTES * habits.meal_factor);
        let parties_per_hour = [0.75, 1.05, 1.05, 1.05, 0.75].map(|share| share * turns_per_hour).to_vec();
        let sizes = WeightedIndex::new(habits::SIZES.map(|(share, _)| share)).expect("the shares are above zero");
        Self { parties_per_hour, sizes, habits }
    }
}

/// How the guests of one restaurant behave.
#[derive(Clone, Copy)]
pub struct Habits {
    /// This scales how long meals last.
    pub meal_factor: f64,
    /// The coefficient of variation of a meal's length.
    pub meal_variation: f64,
    /// How long a party waits before it leaves, on average. `None` follows [`habits::patience`].
    pub patience_minutes: Option<f64>,
    /// The share of parties that do not come when they are called.
    pub no_show_share: f64,
}

impl Default for Habits {
    fn default() -> Self {
        Self { meal_factor: 1.0, meal_variation: habits::MEAL_VARIATION, patience_minutes: None, no_show_share: 0.06 }
    }
}

/// Holds one party's habits, and what became of it.
#[derive(Default)]
pub struct Guest {
    pub size: u32,
    pub joins_at: Time,
    meal_minutes: f64,
    pub patience_minutes: f64,
    /// The party takes this long to come when it is called. It is `None` if the party will not come.
    walk_minutes: Option<f64>,
    is_in_line: bool,
    pub fate: Fate,
    /// The party waited this long for its first offer. It is `None` if there was no offer.
    pub wait_seconds: Option<f64>,
    /// This is the likely, the shortest and the longest wait that the party was quoted, in seconds.
    pub quote: Option<[f64; 3]>,
    pub outlook: Outlook,
    /// The party sat at its table for this long while others were still arriving.
    pub minutes_seated: f64,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Fate {
    #[default]
    Refused,
    WalkedAway,
    Expired,
    Served,
}

/// Holds what a host with a clipboard would know when a party joins.
#[derive(Clone, Copy, Default)]
pub struct Outlook {
    pub last_wait_seconds: f64,
    pub ahead: u32,
    pub ahead_of_its_size: u32,
}

enum Act {
    Join(usize),
    GiveUp(usize),
    Sit(usize),
    Leave(Id),
    Reset(Id),
    Tick,
    Reserve(usize),
    Arrive(usize),
    CancelReservation(usize),
}

struct Season {
    rules: Replay<Restaurant>,
    guests: Vec<Guest>,
    /// These are the acts to come, ordered by time and then by when they were planned.
    agenda: BTreeMap<(Time, u64), Act>,
    planned: u64,
    /// This maps each party size to the number of such parties in line.
    in_line: BTreeMap<u32, u32>,
    last_wait_seconds: f64,
    doors_close_at: Time,
    /// This is kept only if it is wanted.
    history: Option<Vec<HistoryRecord>>,
}

/// Plays so many evenings against the rules, and returns every party that came. The restaurant learns from one evening
/// to the next, as a real one would.
pub fn play(configure: RestaurantEvent, demand: &Demand, seed: u64, evenings: u32) -> Result<Vec<Guest>, BadRecord> {
    let mut season = Season::new(configure)?;
    let mut rng = SmallRng::seed_from_u64(seed);
    let mut clock = Time::EPOCH;
    for _ in 0..evenings {
        season.invite(demand, clock.plus_seconds(12 * 3600), &mut rng);
        clock = season.play_out().unwrap_or(clock);
    }
    Ok(season.guests)
}

/// Plays evenings on which a quarter of the parties have booked, and returns their history. Each evening is given by when
/// it opens and how busy it is.
pub fn play_with_bookings(
    configure: RestaurantEvent,
    evenings: impl Iterator<Item = (Time, f64)>,
    seed: u64,
) -> Vec<HistoryRecord> {
    let tables = configure.tables.as_ref().map_or(0, Vec::len);
    let mut season = Season { history: Some(Vec::new()), ..Season::new(configure).expect("the floor is well formed") };
    let mut rng = SmallRng::seed_from_u64(seed);
    for (opens_at, crowd) in evenings {
        let mut demand = Demand::usual(tables, Habits::default());
        demand.parties_per_hour.iter_mut().for_each(|parties| *parties *= crowd);
        season.invite(&demand, opens_at, &mut rng);
        for (key, act) in std::mem::take(&mut season.agenda) {
            let guest = match act {
                Act::Join(guest) if rng.random_ratio(1, 4) => guest,
                _ => {
                    season.agenda.insert(key, act);
                    continue;
                }
            };
            season.plan(opens_at, -300.0, Act::Reserve(guest));
            match rng.random_range(0..100) {
                0..7 => season.plan(key.0, 20.0, Act::Tick),
                7..17 => season.plan(opens_at, -120.0, Act::CancelReservation(guest)),
                _ => season.plan(key.0, 0.0, Act::Arrive(guest)),
            }
        }
        season.play_out();
    }
    season.history.unwrap_or_default()
}

impl Season {
    /// The hours of the restaurant's door do not apply, since the demand says when guests come.
    fn new(configure: RestaurantEvent) -> Result<Self, BadRecord> {
        let mut configure = RestaurantEvent {
            restaurant_id: "r".into(),
            mode: None,
            closes_at: None,
            walk_in_hours: None,
            ..configure
        };
        configure.reservations.iter_mut().for_each(|policy| policy.closed_dates = None);
        let mut rules = Replay::new(0);
        rules.apply(configure.check()?, Time::EPOCH);
        Ok(Self {
            rules,
            guests: Vec::new(),
            agenda: BTreeMap::new(),
            planned: 0,
            in_line: BTreeMap::new(),
            last_wait_seconds: 0.0,
            doors_close_at: Time::default(),
            history: None,
        })
    }

    /// Performs all that is planned, and returns the time of the last act.
    fn play_out(&mut self) -> Option<Time> {
        let mut clock = None;
        while let Some(((at, number), act)) = self.agenda.pop_first() {
            clock = Some(at);
            self.perform(act, at, number);
        }
        clock
    }
    /// Draws all of an evening's parties and their habits in advance, so that no outcome can affect the draws.
    fn invite(&mut self, demand: &Demand, opens_at: Time, rng: &mut SmallRng) {
        let Habits { meal_factor, meal_variation, patience_minutes: mean_patience, no_show_share } = demand.habits;
        let crowd = rng.random_range(0.8..1.3) / 1.05;
        for (hour, parties) in (0..).zip(&demand.parties_per_hour) {
            let from = opens_at.plus_seconds(hour * 3600);
            let mut minute = 0.0;
            self.doors_close_at = from.plus_seconds(3600);
            loop {
                minute += rng.sample::<f64, _>(Exp1) * 60.0 / (parties * crowd);
                if minute >= 60.0 {
                    break;
                }
                let joins_at = from.plus_ms((minute * MINUTE_MS) as i64);
                let size = rng.sample(&demand.sizes) as u32 + 1;
                let meal_minutes = habits::meal(size.cast_signed(), meal_variation, rng) * meal_factor;
                let patience_minutes = match mean_patience {
                    Some(mean) => habits::spread(mean, PATIENCE_VARIATION, rng),
                    None => habits::patience(rng),
                };
                let walk_minutes = habits::spread(2.0, 0.8, rng);
                let will_come = !rng.random_bool(no_show_share);
                self.plan(joins_at, 0.0, Act::Join(self.guests.len()));
                self.guests.push(Guest {
                    meal_minutes,
                    patience_minutes,
                    walk_minutes: will_come.then_some(walk_minutes),
                    size,
                    joins_at,
                    ..Guest::default()
                });
            }
        }
        self.last_wait_seconds = 0.0;
    }

    /// Sends the event for an act to the rules, and reacts to its outcomes. `number` gives the event its id.
    fn perform(&mut self, act: Act, at: Time, number: u64) {
        let (kind, party, table) = match act {
            Act::Join(guest) => ("join", Some(guest), None),
            Act::GiveUp(guest) if !self.guests[guest].is_in_line => return,
            Act::GiveUp(guest) => ("cancel", Some(guest), None),
            Act::Sit(guest) => ("seat", Some(guest), None),
            Act::Leave(table) => ("free_table", None, Some(table)),
            Act::Reset(table) => ("reset_table", None, Some(table)),
            Act::Tick => ("tick", None, None),
            Act::Reserve(guest) => ("reserve", Some(guest), None),
            Act::Arrive(guest) => ("arrive", Some(guest), None),
            Act::CancelReservation(guest) => ("cancel_reservation", Some(guest), None),
        };
        let event = RestaurantEvent {
            party_id: party.map(|guest| Text(guest.to_compact_string())),
            size: party.map(|guest| Count(self.guests[guest].size.cast_signed())),
            table_id: table.map(Text),
            starts_at: party
                .filter(|_| kind == "reserve")
                .map(|guest| Text(self.guests[guest].joins_at.to_compact_string())),
            ..RestaurantEvent::new(kind, "r", &format!("e{number}"))
        };
        let effects = self.rules.apply(event.check().expect("a simulated event is well formed"), at);
        if let Some(history) = &mut self.history {
            history.extend(effects.history);
        }
        for outcome in effects.outcomes {
            self.observe(outcome);
        }
    }

    /// Notes what an outcome means for its party, and plans what the party or the staff do next.
    fn observe(&mut self, outcome: RestaurantOutcome) {
        let at = outcome.at;
        let table = outcome.table_id.unwrap_or_default();
        let Some(number) = outcome.party_id.and_then(|id| id.parse::<usize>().ok()) else {
            if outcome.kind == TABLE_SET_ASIDE {
                self.plan(at, RESET_MINUTES, Act::Reset(table));
            }
            return;
        };
        let guest = &mut self.guests[number];
        let Guest { patience_minutes, meal_minutes, walk_minutes, .. } = *guest;
        let is_in_line = outcome.kind == QUEUED || outcome.requeued == Some(true);
        let ahead = self.in_line.values().sum();
        let of_its_size = self.in_line.entry(guest.size).or_default();
        if outcome.kind == QUEUED {
            guest.outlook =
                Outlook { last_wait_seconds: self.last_wait_seconds, ahead, ahead_of_its_size: *of_its_size };
        }
        *of_its_size += u32::from(is_in_line);
        *of_its_size -= u32::from(guest.is_in_line);
        guest.is_in_line = is_in_line;
        match outcome.kind.as_str() {
            QUEUED => {
                let range = outcome.min_wait_seconds.zip(outcome.max_wait_seconds);
                guest.quote =
                    outcome.wait_seconds.zip(range).map(|(likely, (least, most))| [likely, least, most].map(f64::from));
                self.plan(at, patience_minutes, Act::GiveUp(number));
            }
            OFFERED => {
                let waited_seconds = at.ms_since(guest.joins_at) as f64 / 1000.0;
                let first_wait_seconds = *guest.wait_seconds.get_or_insert(waited_seconds);
                self.last_wait_seconds = first_wait_seconds;
                if let Some(minutes) = walk_minutes {
                    self.plan(at, minutes, Act::Sit(number));
                }
                // Only events move the rules' clock here, so a tick is needed for the hold to expire.
                self.plan(outcome.expires_at.unwrap_or(at).plus_ms(1), 0.0, Act::Tick);
            }
            SEATED => {
                let minutes_until_close = self.doors_close_at.ms_since(at) as f64 / MINUTE_MS;
                guest.fate = Fate::Served;
                guest.minutes_seated = meal_minutes.min(minutes_until_close).max(0.0);
                self.plan(at, meal_minutes, Act::Leave(table));
            }
            CANCELLED => guest.fate = Fate::WalkedAway,
            EXPIRED => guest.fate = Fate::Expired,
            _ => {}
        }
    }

    fn plan(&mut self, from: Time, minutes: f64, act: Act) {
        self.planned += 1;
        self.agenda.insert((from.plus_ms((minutes * MINUTE_MS) as i64), self.planned), act);
    }
}
