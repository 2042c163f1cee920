//! Simulates guests and hosts who send events, and act on the outcomes that they are shown.

use std::collections::BTreeMap;

use compact_str::{ToCompactString, format_compact};
use foldhash::HashMap;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::habits;
use crate::rules::restaurant::kinds::{CANCELLED, EXPIRED, OFFERED, QUEUED, SEATED};
use crate::rules::restaurant::published::{RestaurantEvent, RestaurantOutcome, Run, Table};
use crate::values::{Id, Time};
use crate::wire::{Count, Text};

const CHAINS: [&str; 5] = ["bistro", "trattoria", "izakaya", "cantina", "brasserie"];
const TABLES_A_RUN: usize = 4;
/// A deadline of this length is never reached, because no run lasts so long.
const NEVER_SECONDS: i32 = 365 * 86_400;

/// Describes the restaurants and the crowd of a simulated evening.
#[derive(Clone)]
pub struct Plan {
    pub seed: u64,
    pub restaurants: u32,
    pub tables: u32,
    /// Whether neighbouring tables can be joined.
    pub joined_tables: bool,
    pub opens_at: Time,
    /// A simulated minute lasts this long.
    pub minute_ms: f64,
    /// This scales the arrivals. At 1, they peak at 0.8 to 1.3 times what a floor can serve.
    pub crowd: f64,
    /// This scales how long parties wait before they leave.
    pub patience: f64,
    /// This is how much the restaurants differ in pace, as a coefficient of variation.
    pub unevenness: f64,
    /// If this is given, the first restaurant sends about that share of all events.
    pub busiest_share: Option<f64>,
    /// If this is false, every party answers its offer, no hold expires and aging never applies.
    pub deadlines: bool,
    pub quotes: bool,
}

/// Makes an endless stream of events for several restaurants. The caller must show it their outcomes.
pub struct Evening {
    plan: Plan,
    rng: SmallRng,
    rooms: Vec<Room>,
    by_id: HashMap<Id, usize>,
    /// These are the acts to come, each with the index of its room. They are ordered by time, and then by when they
    /// were planned.
    agenda: BTreeMap<(Time, u64), (usize, Act)>,
    planned: u64,
}

struct Room {
    id: Id,
    minute_ms: f64,
    peak_per_minute: f64,
    /// This many parties have yet to arrive in the rush that fills the floor at opening time.
    early_birds: u32,
    parties: u32,
    events: u32,
    /// This has each party that has yet to sit down. The value is true while it is in line, and false once it has an
    /// offer.
    waiting: HashMap<Id, bool>,
}

enum Act {
    Open,
    Arrive,
    GiveUp(Id),
    Confirm(Id),
    Decline(Id),
    /// If the table and the party's size are given, the seating is reported as a fact, which needs no offer.
    Sit(Id, Option<(Id, i32)>),
    Leave {
        party: Id,
        table: Id,
    },
}

impl Evening {
    pub fn new(plan: Plan) -> Self {
        let mut rng = SmallRng::seed_from_u64(plan.seed);
        let others = f64::from(plan.restaurants - 1).max(1.0);
        let room = |number: u32| {
            let pace = match plan.busiest_share {
                Some(share) if number == 0 => others * share / (1.0 - share),
                _ => habits::spread(1.0, plan.unevenness, &mut rng),
            };
            Room {
                id: format_compact!("{}/{}", CHAINS[number as usize % CHAINS.len()], number + 1),
                minute_ms: plan.minute_ms / pace,
                peak_per_minute: plan.crowd * rng.random_range(0.8..1.3) * f64::from(plan.tables)
                    / habits::TURN_MINUTES,
                early_birds: plan.tables,
                parties: 0,
                events: 0,
                waiting: HashMap::default(),
            }
        };
        let rooms: Vec<_> = (0..plan.restaurants).map(room).collect();
        let by_id = rooms.iter().map(|room| room.id.clone()).zip(0..).collect();
        let mut evening = Self { plan, rng, rooms, by_id, agenda: BTreeMap::new(), planned: 0 };
        for room in 0..evening.rooms.len() {
            evening.plan_for(room, evening.plan.opens_at, 0.0, Act::Open);
        }
        evening
    }

    /// Returns the next event, with its `at` set, if one happens by `time`.
    pub fn next_by(&mut self, time: Time) -> Option<RestaurantEvent> {
        loop {
            let due = self.agenda.first_entry().filter(|first| first.key().0 <= time)?;
            let ((at, _), (room, act)) = due.remove_entry();
            if let Some(event) = self.perform(room, at, act) {
                let room = &mut self.rooms[room];
                room.events += 1;
                let event_id = Text(format_compact!("e{}-{}", self.plan.seed, room.events));
                return Some(RestaurantEvent { event_id, restaurant_id: Text(room.id.clone()), at: Some(at), ..event });
            }
        }
    }

    /// Plans what a party does after this outcome.
    pub fn observe(&mut self, outcome: &RestaurantOutcome) {
        let Some(&room) = self.by_id.get(&outcome.restaurant_id) else { return };
        let Some(party) = outcome.party_id.clone() else { return };
        let waiting = &mut self.rooms[room].waiting;
        let at = outcome.at;
        match outcome.kind.as_str() {
            QUEUED => {
                waiting.insert(party.clone(), true);
                let patience = habits::patience(&mut self.rng) * self.plan.patience;
                self.plan_for(room, at, patience, Act::GiveUp(party));
            }
            OFFERED => {
                waiting.insert(party.clone(), false);
                // If holds can expire, the processor may have given the table away by the time that the party sits
                // down, so the seating is reported as a fact.
                let fact = outcome.table_id.clone().zip(outcome.size).filter(|_| self.plan.deadlines);
                self.answer_offer(room, at, party, fact);
            }
            SEATED => {
                waiting.remove(&party);
                let table = outcome.table_id.clone().unwrap_or_default();
                let meal = habits::meal(outcome.size.unwrap_or(2), habits::MEAL_VARIATION, &mut self.rng);
                // Now and then both the till and the host report that the party has left.
                if self.rng.random_ratio(1, 50) {
                    self.plan_for(room, at, meal + 0.2, Act::Leave { party: party.clone(), table: table.clone() });
                }
                self.plan_for(room, at, meal, Act::Leave { party, table });
            }
            EXPIRED | CANCELLED => {
                waiting.remove(&party);
            }
            _ => {}
        }
    }

    /// Plans a party's reply to an offer: it stays away, declines, confirms and comes later, or comes at once.
    fn answer_offer(&mut self, room: usize, at: Time, party: Id, fact: Option<(Id, i32)>) {
        let walk = self.rng.random_range(0.5..3.0);
        match self.rng.random_range(0..100) {
            0..6 if self.plan.deadlines => {}
            0..9 => self.plan_for(room, at, walk, Act::Decline(party)),
            9..35 => {
                self.plan_for(room, at, walk / 3.0, Act::Confirm(party.clone()));
                self.plan_for(room, at, walk * 2.0, Act::Sit(party, fact));
            }
            _ => self.plan_for(room, at, walk, Act::Sit(party, fact)),
        }
    }

    /// Plans an act for so many of the room's simulated minutes after `from`.
    fn plan_for(&mut self, room: usize, from: Time, minutes: f64, act: Act) {
        self.planned += 1;
        let at = from.plus_ms((minutes * self.rooms[room].minute_ms) as i64);
        self.agenda.insert((at, self.planned), (room, act));
    }

    /// Returns the event for an act, without its envelope. It returns `None` if a party would give up but is no longer
    /// in line.
    fn perform(&mut self, room: usize, at: Time, act: Act) -> Option<RestaurantEvent> {
        let about = |kind: &str, party| RestaurantEvent {
            kind: kind.into(),
            party_id: Some(Text(party)),
            ..Default::default()
        };
        Some(match act {
            Act::Open => {
                self.plan_for(room, at, 0.0, Act::Arrive);
                self.configuration(room)
            }
            Act::Arrive => {
                let party = self.admit(room, at);
                // 555-0100 to 555-0199 are kept for fiction in every area code.
                let area = self.rng.random_range(201..990);
                let line = self.rng.random_range(100..200);
                let phone = Some(Text(format_compact!("+1{area}5550{line}")));
                let size = Some(Count(habits::party_size(&mut self.rng)));
                RestaurantEvent { size, phone, ..about("join", party) }
            }
            Act::GiveUp(party) if self.rooms[room].waiting.get(&party) != Some(&true) => return None,
            Act::GiveUp(party) | Act::Decline(party) => about("cancel", party),
            Act::Confirm(party) => about("confirm", party),
            Act::Sit(party, fact) => {
                let (table_id, size) = fact.map(|(table, size)| (Text(table), Count(size))).unzip();
                RestaurantEvent { table_id, size, ..about("seat", party) }
            }
            Act::Leave { party, table } => {
                RestaurantEvent { table_id: Some(Text(table)), ..about("free_table", party) }
            }
        })
    }

    /// Returns an id for the party that has arrived, and plans the next arrival.
    fn admit(&mut self, number: usize, at: Time) -> Id {
        let room = &mut self.rooms[number];
        room.parties += 1;
        room.early_birds = room.early_birds.saturating_sub(1);
        let minute = at.ms_since(self.plan.opens_at) as f64 / room.minute_ms;
        let rush = if room.early_birds > 0 { 5.0 } else { 1.0 };
        let gap = habits::gap(room.peak_per_minute * rush, minute, &mut self.rng);
        let party = format_compact!("p{}", room.parties);
        self.plan_for(number, at, gap, Act::Arrive);
        party
    }

    fn configuration(&self, room: usize) -> RestaurantEvent {
        let Room { id, minute_ms, .. } = &self.rooms[room];
        let seconds = |minutes: f64| {
            let seconds = (minutes * minute_ms / 1000.0).ceil() as i32;
            Some(Count(if self.plan.deadlines { seconds.max(1) } else { NEVER_SECONDS }))
        };
        let table = |(number, capacity): (u32, &i32)| Table {
            x: None,
            y: None,
            id: Text(format_compact!("T{number}")),
            capacity: Count(*capacity),
        };
        let tables = Vec::from_iter((1..=self.plan.tables).zip(habits::FLOOR.iter().cycle()).map(table));
        let run = |tables: &[Table]| Run {
            tables: tables.iter().map(|table| table.id.clone()).collect(),
            lost_seats: None,
            capacity: None,
        };
        RestaurantEvent {
            kind: "configure".into(),
            joinable: self.plan.joined_tables.then(|| tables.chunks_exact(TABLES_A_RUN).map(run).collect()),
            name: Some(Text(id.replace('/', " ").to_compact_string())),
            tables: Some(tables),
            hold_seconds: seconds(5.0),
            arrival_seconds: seconds(10.0),
            aging_seconds: seconds(30.0),
            quotes: Some(self.plan.quotes),
            ..Default::default()
        }
    }
}
