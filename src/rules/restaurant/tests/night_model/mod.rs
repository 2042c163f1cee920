//! A reference model of every type of event, and the test that compares the rules with it.
//!
//! The model in `model` chooses tables too, and so has only the waitlist. This one takes the rules' choices from their
//! outcomes and checks each, keeps the whole restaurant in plain lists, and says how each event must be answered. Times
//! are minutes since midnight in UTC on the first day.

mod answers;
mod events;
mod following;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

use super::night::figures_of;
use crate::engine::{Published, Replay};
use crate::rules::restaurant::figures::Figure;
use crate::rules::restaurant::ids::PartyId;
use crate::rules::restaurant::view::RestaurantView;
use crate::rules::restaurant::{Restaurant, RestaurantOutcome};
use crate::rules::testing::{Seed, seeds};
use crate::values::Time;

/// This is 5 March 2027.
const FIRST_MIDNIGHT_MS: i64 = 1_804_204_800_000;
const DAY: i64 = 24 * 60;
const PARTIES: usize = 8;
/// Each table with its capacity. The first two are on the patio, and the last is their group.
const FLOOR: [(&str, i64); 5] = [("T0", 2), ("T1", 2), ("T2", 4), ("T3", 3), ("T0+T1", 4)];

#[derive(Default)]
struct Model {
    /// These are the fields of the last `configure`, with each later `amend` laid over them.
    settings: Option<Value>,
    is_paused: bool,
    is_line_paused: bool,
    closed_at: Option<i64>,
    opened_at: Option<i64>,
    /// Every visit and booking there has been stays, so that the figures can be counted from how each has ended.
    visits: Vec<Visit>,
    bookings: Vec<Booking>,
    blocked: BTreeSet<String>,
    blocks: Vec<(String, Range<i64>)>,
    awaiting_reset: BTreeSet<String>,
}

#[derive(Clone, Default)]
struct Visit {
    id: String,
    size: i64,
    has_phone: bool,
    has_joined: bool,
    is_booked: bool,
    /// Which of the bookings it came with.
    booking: Option<usize>,
    came_at: i64,
    /// The table that it holds or sits at, or last did.
    table: Option<String>,
    hold_ends_at: Option<i64>,
    has_confirmed: bool,
    sat_down_at: Option<i64>,
    stays_until: Option<i64>,
    /// The holds that it has let run out, and that no correction has taken back.
    lapses: i64,
    /// The type and code of the outcome that has ended it, and when.
    end: Option<(String, i64)>,
    can_be_put_back: bool,
}

#[derive(Clone, Default)]
struct Booking {
    id: String,
    size: i64,
    span: Range<i64>,
    tables: Vec<String>,
    is_private: bool,
    has_confirmed: bool,
    /// Whether a warning has named it since it last got a table.
    is_warned_of: bool,
    /// `expected`, `here`, `seated`, `gone`, `no_show` or `cancelled`.
    state: &'static str,
    ended_at: i64,
    /// When a host has last taken its arrival back, which gives it a new grace.
    taken_back_at: i64,
    can_be_put_back: bool,
}

fn time(minutes: i64) -> Time {
    Time::from_ms(FIRST_MIDNIGHT_MS + minutes * 60_000)
}

fn minutes(time: Time) -> i64 {
    (time.ms() - FIRST_MIDNIGHT_MS) / 60_000
}

fn overlap(one: &Range<i64>, other: &Range<i64>) -> bool {
    one.start < other.end && other.start < one.end
}

fn shares_a_table(one: &str, other: &str) -> bool {
    one.split('+').any(|own| other.split('+').any(|member| member == own))
}

fn turn(size: i64) -> i64 {
    if size <= 2 { 90 } else { 105 + 15 * i64::from(size > 4) }
}

impl Model {
    fn setting(&self, name: &str) -> &Value {
        self.settings.as_ref().map_or(&Value::Null, |settings| &settings[name])
    }

    fn visit(&self, id: &str) -> Option<&Visit> {
        self.visits.iter().rfind(|visit| visit.id == id && visit.end.is_none())
    }

    fn booking(&self, id: &str, state: &str) -> Option<&Booking> {
        self.bookings.iter().rfind(|booking| booking.id == id && booking.state == state)
    }

    fn visits_at(&self, table: &str) -> impl Iterator<Item = &Visit> {
        self.visits
            .iter()
            .filter(move |it| it.end.is_none() && it.table.as_ref().is_some_and(|own| shares_a_table(own, table)))
    }

    /// Whether a host's block, or a private party other than `own`, has a table during a span.
    fn is_kept(&self, table: &str, span: &Range<i64>, own: &str) -> bool {
        let has_it = |it: &Booking| it.tables.iter().any(|kept| shares_a_table(kept, table)) && overlap(&it.span, span);
        let is_live = |it: &&Booking| it.is_private && ["expected", "here", "seated"].contains(&it.state);
        self.blocks.iter().any(|(blocked, during)| shares_a_table(blocked, table) && overlap(during, span))
            || self.bookings.iter().filter(is_live).any(|it| it.id != own && has_it(it))
    }

    fn is_blocked(&self, table: &str) -> bool {
        table.split('+').any(|member| self.blocked.contains(member))
    }

    /// Returns 0 while anybody may join, 1 while only the public may not, 2 while nobody may, and 3 while no walk-in is
    /// called either. It goes through the minutes of the last days, as a host would live them.
    fn shut(&self, now: i64) -> u8 {
        let (has_hours, has_closing_time) =
            (!self.setting("walk_in_hours").is_null(), !self.setting("closes_at").is_null());
        let has_closed_date = !self.setting("reservations")["closed_dates"][0].is_null();
        let is_closed_day = |minute: i64| has_closed_date && (minute - 5 * 60).div_euclid(DAY) == 1;
        let (mut after_closing, mut is_forced_open) = (0, false);
        for minute in now - 3 * DAY..=now {
            let time_of_day = minute.rem_euclid(DAY);
            is_forced_open &= time_of_day != 5 * 60;
            if time_of_day == if has_hours { 12 * 60 } else { 5 * 60 } && !is_closed_day(minute) {
                after_closing = 0;
            }
            if has_closing_time && time_of_day == 23 * 60 {
                (after_closing, is_forced_open) = (3, false);
            }
            if self.closed_at == Some(minute) {
                after_closing = if has_hours || has_closing_time { 3 } else { 1 };
            }
            is_forced_open |= self.opened_at == Some(minute);
        }
        match () {
            () if is_forced_open => 0,
            () if is_closed_day(now) => 3,
            () if after_closing > 0 => after_closing,
            () => 2 * u8::from(has_hours && !(12 * 60..=22 * 60).contains(&now.rem_euclid(DAY))),
        }
    }

    /// Counts the figures from what has become of each visit and booking, and not from the corrections on the way.
    fn recount(&self) -> BTreeMap<Figure, i64> {
        let visits = |value: fn(&Visit) -> i64| self.visits.iter().map(value).sum();
        let bookings = |state: &str| self.bookings.iter().filter(|it| it.state == state).count() as i64;
        let sums = [
            (Figure::Joins, visits(|it| it.has_joined.into())),
            (Figure::Seatings, visits(|it| it.sat_down_at.is_some().into())),
            (Figure::Covers, visits(|it| it.sat_down_at.map_or(0, |_| it.size))),
            (Figure::WalkAways, visits(|it| it.end.as_ref().is_some_and(|(how, _)| how == "cancelled").into())),
            (Figure::Expiries, visits(|it| it.lapses)),
            (Figure::NoShows, bookings("no_show")),
            (Figure::Cancellations, bookings("cancelled")),
        ];
        sums.into_iter().filter(|(_, sum)| *sum != 0).collect()
    }

    /// Asserts that the outcomes have told all that the rules know.
    fn compare(&self, restaurant: &Restaurant) {
        let Restaurant { room, diary, .. } = restaurant;
        for id in (0..PARTIES).map(|number| format!("p{number}")) {
            let party = PartyId(id.as_str().into());
            let own = room.find(&party).map(|number| &room[number]);
            let own = own.map(|it| {
                (i64::from(it.size), it.stage.table().map(|table| room.plan()[table].id.to_string()), it.is_seated())
            });
            assert_eq!(own, self.visit(&id).map(|it| (it.size, it.table.clone(), it.sat_down_at.is_some())), "{id}");
            let own =
                diary.expected(&party).map(|(_, it)| (i64::from(it.size), minutes(it.starts_at)..minutes(it.ends_at)));
            assert_eq!(own, self.booking(&id, "expected").map(|it| (it.size, it.span.clone())), "{id}");
        }
    }

    fn check_deadlines(&self, now: i64) {
        assert!(
            self.bookings
                .iter()
                .all(|it| it.state != "expected" || it.is_private || now <= it.span.start.max(it.taken_back_at) + 15)
        );
        for visit in self.visits.iter().filter(|it| it.end.is_none()) {
            assert!(visit.table.is_some() || now <= visit.came_at + 6 * 60, "{} waits too long", visit.id);
            assert!(self.is_paused || visit.hold_ends_at.is_none_or(|end| now <= end), "{} holds too long", visit.id);
        }
    }

    /// Asserts that the host knows of each booking that cannot have its table.
    fn check_bookings(&self, restaurant: &Restaurant, now: i64) {
        let view = RestaurantView {
            restaurant,
            now: time(now),
            has_opted_out: &|_| false,
            public_id: &|_| "".into(),
            next_serial: 0,
        };
        let shown = serde_json::to_value(view.search("guest")).unwrap();
        for it in self.bookings.iter().filter(|it| it.state == "expected") {
            let table = it.tables.join("+");
            let is_out_of_use = it.tables.is_empty()
                || self.is_blocked(&table)
                || self.is_kept(&table, &(it.span.start.max(now)..it.span.end), &it.id);
            let stays_too_long =
                |other: &Visit| other.sat_down_at.is_some_and(|since| other.leaves_at(since) > it.span.start.max(now));
            let is_taken = !it.is_private && self.visits_at(&table).any(stays_too_long);
            assert!(!is_out_of_use || it.is_warned_of, "{} is silently without a table", it.id);
            let own = shown
                .as_array()
                .unwrap()
                .iter()
                .find(|party| party["party_id"] == *it.id && party["stage"] == "expected");
            let is_marked = own.expect("every booking can be found")["trouble"].is_string();
            assert!(is_marked || !is_out_of_use && !is_taken, "the stand does not mark {}", it.id);
        }
    }
}

impl Visit {
    fn leaves_at(&self, since: i64) -> i64 {
        self.stays_until.unwrap_or(since + turn(self.size))
    }
}

fn answer_of(outcome: &RestaurantOutcome) -> &str {
    if outcome.kind == "rejected" { outcome.code.as_deref().unwrap() } else { &outcome.kind }
}

#[test]
fn every_type_of_event_is_answered_as_a_plain_model_says_and_the_figures_equal_a_recount() {
    let (mut kinds, mut undone) = (BTreeSet::new(), BTreeSet::new());
    let seeds = seeds(150);
    for seed in seeds.clone() {
        let _seed = Seed(seed);
        let mut rng = SmallRng::seed_from_u64(seed);
        let (mut rules, mut model) = (Replay::<Restaurant>::new(0), Model::default());
        let mut all = Vec::new();
        let mut now = 17 * 60;
        for step in 0..400 {
            now += if rng.random_ratio(1, 60) { rng.random_range(0..600) } else { rng.random_range(0..5) };
            let mut play = |event: &Value| {
                let mut event = event.clone();
                (event["restaurant_id"], event["event_id"]) = ("r".into(), step.into());
                rules.apply(Restaurant::decode(Some(event.to_string().as_bytes()).into()).unwrap(), time(now)).outcomes
            };
            let tick = serde_json::json!({"type": "tick"});
            let due = play(&tick);
            due.iter().for_each(|outcome| model.follow(outcome, &tick));
            model.forget_by(now);
            model.check_deadlines(now);

            let event = events::random(&model, now, &mut rng);
            let allowed = model.answers(&event, now);
            let outcomes = play(&event);
            let answer = outcomes.first().map_or("", answer_of);
            println!("{now} {event} -> {:?}", Vec::from_iter(due.iter().chain(&outcomes).map(super::stories::summary)));
            assert!(allowed.split(' ').any(|allowed| allowed == answer), "{answer:?} is not {allowed:?}");
            outcomes.iter().for_each(|outcome| model.follow(outcome, &event));
            model.note_warnings(&outcomes);

            if outcomes.first().is_none_or(|first| first.kind != "rejected") {
                kinds.insert(event["type"].as_str().unwrap().to_owned());
            }
            undone.extend(outcomes.iter().filter_map(|outcome| outcome.undoes.clone()));
            all.extend(due.into_iter().chain(outcomes));
            assert_eq!(figures_of(&all), model.recount());
            if let Some(restaurant) = rules.machine("r").filter(|_| model.settings.is_some()) {
                model.compare(restaurant);
                model.check_bookings(restaurant, now);
            }
        }
    }
    if seeds.count() >= 100 {
        assert_eq!(kinds, BTreeSet::from_iter(events::types().into_iter().map(str::to_owned)));
        // Only a snapshot takes up a wait that has timed out, and too seldom for every run to reach it.
        undone.remove("timed_out");
        assert_eq!(Vec::from_iter(undone), ["cancelled", "closed", "finished", "lapsed", "left", "no_show", "removed"]);
    }
}
