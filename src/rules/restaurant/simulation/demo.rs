//! Sets up the restaurants of `maitred demo`: three with simulated guests, and one for the visitor to run.

use jiff::civil::{Date, Weekday};
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::evening::{Evening, Plan};
use super::season;
use crate::history::HistoryRecord;
use crate::rules::demo::{self, Crowd, Demo, Story};
use crate::rules::restaurant::calendar;
use crate::rules::restaurant::published::{EVENTS, OUTCOMES, RestaurantEvent, kinds};
use crate::rules::restaurant::texts::{BOOKING_PAGE, DOOR_PAGE};
use crate::values::{Id, Time};
use crate::wire::{Format, Payload};

const SHOWROOM_ID: &str = "demo/corner";

pub fn demo(seed: u64, now: Time) -> Demo {
    let evening = Evening::new(Plan {
        joined_tables: false,
        seed,
        restaurants: 3,
        tables: 5,
        opens_at: now,
        minute_ms: 400.0,
        crowd: 1.8,
        patience: 1.0,
        unevenness: 0.1,
        busiest_share: None,
        deadlines: true,
        // Quotes would be far off, because the demo's meals are much shorter than a new restaurant assumes.
        quotes: false,
    });
    let showroom = showroom(now);
    Demo {
        crowd: Box::new(evening),
        showroom_id: SHOWROOM_ID,
        past: past(&showroom[0], seed, now),
        showroom,
        pages: |links, key| {
            vec![
                ("Host stand", format!("{}/host#key={key}", links.url)),
                ("Back office", format!("{}/office#key={key}", links.url)),
                ("Guest page", links.link(DOOR_PAGE, SHOWROOM_ID, "", 0)),
                ("Booking", links.link(BOOKING_PAGE, SHOWROOM_ID, "", 0)),
            ]
        },
    }
}

impl Crowd for Evening {
    fn next_event(&mut self, by: Time) -> Option<(Id, Vec<u8>)> {
        let event = self.next_by(by)?;
        Some((event.restaurant_id.0.clone(), EVENTS.to_bytes(&event, Format::Avro)))
    }

    fn on_outcome(&mut self, outcome: Payload<'_>) -> Option<Story> {
        let outcome = OUTCOMES.decode(outcome).ok()?;
        self.observe(&outcome);
        let party = outcome.party_id.unwrap_or_default();
        let table = outcome.table_id.unwrap_or_default();
        let hold = outcome.expires_at.map_or(0, |end| end.ms_since(outcome.at) / 1000);
        let words = match outcome.kind.as_str() {
            kinds::CONFIGURED => "the doors open".to_owned(),
            kinds::QUEUED => format!("{party}, a party of {}, joins the line", outcome.size.unwrap_or_default()),
            kinds::OFFERED => format!("{table} is held for {party} for {hold} s"),
            kinds::EXTENDED => format!("{party} is on the way, and has {hold} s"),
            kinds::SEATED => format!("{party} sits down at {table}"),
            kinds::FINISHED => format!("{party} leaves {table}"),
            kinds::CANCELLED => format!("{party} walks away"),
            kinds::EXPIRED => format!("{party} did not come, so {table} is free again"),
            _ => outcome.message.unwrap_or_default(),
        };
        Some(Story { at: outcome.at, venue_id: outcome.restaurant_id, kind: outcome.kind, words })
    }
}

/// Plays four weeks at the visitor's restaurant, so that its reports have something to show.
fn past(configure: &Value, seed: u64, now: Time) -> Vec<HistoryRecord> {
    let mut configure = configure.clone();
    (configure["event_id"], configure["restaurant_id"]) = ("past".into(), SHOWROOM_ID.into());
    let configure: RestaurantEvent = serde_json::from_value(configure).expect("the showroom is well formed");
    let zone = TimeZone::get(&demo::local_zone()).unwrap_or(TimeZone::UTC);
    let today = calendar::service_date(now, &zone);
    let days = (1..=28).rev().map(|back| today.saturating_sub(jiff::Span::new().days(back)));
    let evening = |day: Date| {
        let crowd = match day.weekday() {
            Weekday::Friday | Weekday::Saturday => 1.15,
            Weekday::Monday => 0.55,
            _ => 0.8,
        };
        Some((Time::from_ms(zone.to_timestamp(day.at(17, 0, 0, 0)).ok()?.as_millisecond()), crowd))
    };
    let mut records = season::play_with_bookings(configure, days.filter_map(evening), seed);
    records.iter_mut().for_each(|record| record.venue_id = SHOWROOM_ID.into());
    records
}

/// Returns the events that set up the visitor's restaurant, with reservations, seated parties and a line.
fn showroom(now: Time) -> Vec<Value> {
    const CAPACITIES: [u32; 12] = [2, 2, 2, 2, 4, 4, 4, 4, 6, 2, 2, 4];
    let tables =
        (1..).zip(CAPACITIES).map(|(number, capacity)| json!({"id": format!("T{number}"), "capacity": capacity}));
    let mut events = vec![json!({
        "type": "configure", "name": "The Corner Table", "timezone": demo::local_zone(), "phone_region": "US", "cleaning": true,
        "reservations": {"online": true, "hours": [{"from": "00:00", "until": "00:00"}], "currency": "USD",
            "deposits": [{"min_size": 5, "per_guest": 1000}], "refunds": [{"seconds_before": 3600, "percent": 100}]},
        "tables": Vec::from_iter(tables), "joinable": [{"tables": ["T1", "T2", "T3", "T4"]}, {"tables": ["T5", "T6"]}],
        "sections": [{"tables": ["T10", "T11", "T12"], "features": ["patio"]}, {"tables": ["T1", "T2", "T5", "T6", "T9"], "features": ["step_free"]}],
    })];
    for (name, size, quarters) in [("Okafor", 6, 2), ("Lindqvist", 2, 9), ("Moreau", 4, 10)] {
        events.push(json!({"type": "reserve", "party_id": name, "name": name, "size": size, "starts_at": demo::quarters_from(now, quarters)}));
    }
    for (number, size) in [(1, 2), (2, 2), (3, 1), (4, 2), (5, 4), (6, 3), (7, 4), (10, 2), (11, 2), (12, 3)] {
        events.push(json!({"type": "seat", "party_id": format!("walk-in {number}"), "table_id": format!("T{number}"), "size": size}));
    }
    let waiting = [("Ana", 4, ""), ("Ben", 2, "patio"), ("Chiara", 3, ""), ("Dev", 2, "step_free")];
    for (digits, (name, size, needs)) in (100..).zip(waiting) {
        events.push(json!({"type": "join", "party_id": name, "name": name, "size": size, "needs": needs, "phone": format!("+12025550{digits}")}));
    }
    events
}
