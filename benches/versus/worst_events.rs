//! Stories of the costliest events that are legal. The part of an event's id before `#` says what it is.

use std::fmt::Write;

use serde_json::{Value, json};

const MINUTE_MS: i64 = 60_000;
const HOUR_MS: i64 = 60 * MINUTE_MS;
/// This is 17:00 UTC on 5 March 2027.
pub const OPENING_MS: i64 = 1_804_266_000_000;
const CAPACITIES: [u32; 8] = [2, 2, 4, 2, 4, 4, 6, 2];

/// How large the venues of a story are.
#[derive(Clone, Copy)]
pub struct Scale {
    pub name: &'static str,
    tables: usize,
    /// So many runs of so many tables can be joined.
    runs: (usize, usize),
    bookings: usize,
    parties: usize,
    screens: usize,
    /// The rows of a screen, and the seats in each.
    rows: (usize, usize),
    seats_a_hold: usize,
}

pub const LARGE: Scale = Scale {
    name: "Large",
    tables: 400,
    runs: (50, 8),
    bookings: 20_000,
    parties: 300,
    screens: 1,
    rows: (400, 250),
    seats_a_hold: 20,
};
pub const LIMITS: Scale = Scale {
    name: "At the limits",
    tables: 2_000,
    runs: (10, 32),
    bookings: 20_000,
    parties: 5_000,
    screens: 10,
    rows: (100, 1_000),
    seats_a_hold: 500,
};
pub const TINY: Scale = Scale {
    name: "Tiny",
    tables: 16,
    runs: (2, 8),
    bookings: 200,
    parties: 20,
    screens: 1,
    rows: (40, 50),
    seats_a_hold: 10,
};

pub const STORIES: [fn(Scale) -> Story; 4] = [booked_out_night, full_day, particular_guests, on_sale];

pub const RENAMING: &str = "Every table is renamed";

/// These refusals come only after a whole search.
pub const MAY_BE_REFUSED: [&str; 2] = ["no_availability", "no_adjacent_seats"];

/// The events of one venue.
pub struct Story {
    pub json_lines: String,
    /// What each event is.
    pub labels: Vec<&'static str>,
    id_field: &'static str,
    now_ms: i64,
}

impl Story {
    fn new(id_field: &'static str) -> Self {
        Self { json_lines: String::new(), labels: Vec::new(), id_field, now_ms: OPENING_MS }
    }

    fn add(&mut self, label: &'static str, kind: &str, mut event: Value) {
        event["type"] = kind.into();
        event["event_id"] = format!("{label}#{}", self.labels.len()).into();
        event[self.id_field] = "worst/1".into();
        event["at"] = self.now_ms.into();
        writeln!(self.json_lines, "{event}").expect("a string takes all");
        self.labels.push(label);
    }

    pub fn without(mut self, label: &str) -> Self {
        let kept = self.json_lines.split_inclusive('\n').zip(&self.labels).filter(|(_, own)| **own != label);
        self.json_lines = kept.map(|(line, _)| line).collect();
        self.labels.retain(|own| *own != label);
        self
    }

    fn go_to_minute(&mut self, minute: i64) {
        self.now_ms = OPENING_MS + minute * MINUTE_MS;
    }
}

/// Returns the settings of a floor whose tables' ids begin with `prefix`.
fn floor(scale: Scale, prefix: &str) -> Value {
    let id = |table: usize| format!("{prefix}{table}");
    let tables = (0..scale.tables).map(|table| json!({"id": id(table), "capacity": CAPACITIES[table % 8]}));
    let (runs, length) = scale.runs;
    let joinable = (0..runs).map(|run| json!({"tables": Vec::from_iter((run * length..(run + 1) * length).map(id))}));
    json!({"tables": Vec::from_iter(tables), "joinable": Vec::from_iter(joinable), "timezone": "UTC"})
}

fn guest(party: String, size: usize) -> Value {
    json!({"party_id": party, "size": size, "phone": "+12025550143"})
}

fn booking(number: usize, size: usize, starts_at_ms: i64) -> Value {
    let mut booking = guest(format!("b{number}"), size);
    booking["starts_at"] = starts_at_ms.into();
    booking
}

/// Every table is taken, and booked twice more. Then the meals end, and no table can be offered.
pub fn booked_out_night(scale: Scale) -> Story {
    let mut story = Story::new("restaurant_id");
    story.add("A floor", "configure", floor(scale, "T"));
    for number in 0..scale.bookings - 1 {
        let sitting = (number / scale.tables) as i64;
        let starts_at_ms = OPENING_MS + 90 * MINUTE_MS + sitting / 2 * 24 * HOUR_MS + sitting % 2 * 2 * HOUR_MS;
        story.add("A reservation", "reserve", booking(number, 2, starts_at_ms));
    }
    for table in 0..scale.tables {
        let seating = json!({"party_id": format!("s{table}"), "size": 2, "table_id": format!("T{table}")});
        story.add("A seating", "seat", seating);
    }
    story.go_to_minute(5);
    for party in 0..scale.parties.min(300) {
        story.add("A join, with every table taken and booked", "join", guest(format!("w{party}"), 1 + party % 12));
    }
    story.add("A reservation that does not fit", "reserve", booking(scale.bookings, 8, OPENING_MS + 2 * HOUR_MS));
    story.go_to_minute(35);
    for number in (0..scale.tables).step_by(2).take(200) {
        story.add("An arrival, with every table taken", "arrive", json!({"party_id": format!("b{number}")}));
    }
    story.go_to_minute(40);
    for table in 0..scale.tables.min(400) {
        story.add("A table is freed, but booked", "free_table", json!({"table_id": format!("T{table}")}));
    }
    for size in 1..=12 {
        story.add("A join, with tables free but booked", "join", guest(format!("x{size}"), size));
    }
    story.add("A change of mode", "amend", json!({"mode": "suggest"}));
    story.add("A join, with suggestions", "join", guest("y".into(), 2));
    story.add("A change of mode", "amend", json!({"mode": "live"}));
    story.add("A table is blocked", "block_table", json!({"table_id": "T1"}));
    story.add("A table is unblocked", "unblock_table", json!({"table_id": "T1"}));
    story.add("Closing", "close", json!({}));
    story.add(RENAMING, "amend", floor(scale, "U"));
    story.add("Removal", "remove", json!({}));
    story
}

/// Every table is booked for the whole of a day.
fn full_day(scale: Scale) -> Story {
    let mut story = Story::new("restaurant_id");
    story.add("A floor", "configure", floor(scale, "T"));
    let dawn_ms = OPENING_MS + 12 * HOUR_MS;
    for table in 0..scale.tables {
        let mut all_day = booking(table, 2, dawn_ms);
        all_day["ends_at"] = (dawn_ms + 24 * HOUR_MS).into();
        all_day["table_id"] = format!("T{table}").into();
        story.add("A reservation", "reserve", all_day);
    }
    for size in [2, 8] {
        story.add("The free times of a full day", "check_availability", json!({"date": "2027-03-06", "size": size}));
    }
    for number in 0..scale.parties.min(300) {
        let mut promised = booking(scale.tables + number, 2 + number % 7, dawn_ms + 14 * HOUR_MS);
        promised["accepted"] = true.into();
        story.add("An overbooking", "reserve", promised);
    }
    story.add("A cancellation on an overbooked day", "cancel_reservation", json!({"party_id": "b0"}));
    story
}

/// No two parties need the same, and half of the tables suit none of them.
fn particular_guests(scale: Scale) -> Story {
    let features = Vec::from_iter((0..13).map(|feature| format!("f{feature}")));
    let mut settings = floor(scale, "T");
    let fine_tables = Vec::from_iter((scale.tables / 2..scale.tables).map(|table| format!("T{table}")));
    settings["sections"] = json!([{"name": "fine", "tables": fine_tables, "features": features}]);
    let mut story = Story::new("restaurant_id");
    story.add("A floor", "configure", settings);
    story.add("A change of mode", "pause", json!({}));
    for party in 1..=scale.parties {
        let mut join = guest(format!("w{party}"), 2);
        join["needs"] = (0..13).filter(|bit| party >> bit & 1 == 1).map(|bit| features[bit].as_str()).collect();
        story.add("A join with needs of its own", "join", join);
    }
    story.add("Resuming, with an offer for half of the tables", "resume", json!({}));
    story.go_to_minute(6);
    story.add("All those holds run out", "tick", json!({}));
    story
}

/// One show is sold until it is full, and in another every second seat is a wheelchair place.
fn on_sale(scale: Scale) -> Story {
    let (rows, width) = scale.rows;
    let screen = |screen: usize| {
        let plan =
            |row| json!({"row": format!("R{row}-"), "plan": if screen == 0 { "##" } else { "#W" }.repeat(width / 2)});
        let plain = |row| json!({"row": format!("R{row}-"), "seats": width});
        json!({"id": screen, "rows": Vec::from_iter((0..rows).map(|row| if screen == 1 { plan(row) } else { plain(row) }))})
    };
    let settings = json!({
        "name": "Lumen", "city": "Cork", "timezone": "Europe/Dublin", "currency": "EUR", "max_seats": scale.seats_a_hold,
        "screens": Vec::from_iter((0..scale.screens).map(screen)),
        "pricing": vec![json!({"rule": "seat_type", "seat_type": "standard", "percent": 100}); 10 * scale.screens],
    });
    let mut story = Story::new("cinema_id");
    story.add("A cinema's screens", "configure", settings);
    for show in 0..scale.screens.min(2) {
        let starts_at_ms = OPENING_MS + 24 * HOUR_MS;
        let movie = json!({"id": "m", "title": "Metropolis"});
        let details =
            json!({"show_id": show, "screen_id": show, "movie": movie, "starts_at": starts_at_ms, "base_price": 1100});
        story.add("A show", "schedule_show", details);
        for buyer in 0..if show == 0 { rows * width / 3 } else { 10 } {
            let quantity = if buyer < 5 { scale.seats_a_hold } else { 1 + buyer % 6 };
            let hold = json!({"booking_id": format!("{show}-{buyer}"), "user_id": buyer, "show_id": show, "quantity": quantity});
            story.add("Best available", "hold", hold);
        }
    }
    story.add("A full show is cancelled", "cancel_show", json!({"show_id": 0}));
    story
}
