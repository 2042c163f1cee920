//! A cinema's events, and the means to follow one booking.

use serde_json::{Value, json};

use super::{Deployment, Process, event, wait_for};

/// An event with an id of its own, for `lumen/quay` unless the fields say otherwise.
pub fn at_cinema(kind: &str, fields: Value) -> Value {
    let mut event = event(kind, fields);
    let fields = event.as_object_mut().unwrap();
    fields.remove("restaurant_id");
    fields.entry("cinema_id").or_insert("lumen/quay".into());
    event
}

/// A cinema with one row of 1,000 seats, and tomorrow's show `s` at 1800 a seat. Half of that is refunded.
pub fn premiere(currency: &str, hold_seconds: u32) -> Vec<Value> {
    let screens = json!([{"id": "1", "rows": [{"row": "A", "seats": 1000}]}]);
    let starts_at = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(24);
    vec![
        at_cinema(
            "configure",
            json!({"name": "Lumen", "city": "Cork", "timezone": "UTC", "currency": currency, "screens": screens,
            "hold_seconds": hold_seconds, "refunds": [{"seconds_before": 0, "percent": 50}]}),
        ),
        at_cinema(
            "schedule_show",
            json!({"show_id": "s", "screen_id": "1", "movie": {"id": "m", "title": "Metropolis"},
            "starts_at": starts_at.to_string(), "base_price": 1800}),
        ),
    ]
}

pub fn hold(booking: &str, seats: &[&str]) -> Value {
    at_cinema(
        "hold",
        json!({"booking_id": booking, "user_id": booking, "show_id": "s", "seats": seats, "phone": "+12025550143"}),
    )
}

/// The card is also the key.
pub fn pay(booking: &str, card: &str) -> Value {
    at_cinema("pay", json!({"booking_id": booking, "payment_key": card, "method": card}))
}

pub fn cancel(booking: &str) -> Value {
    at_cinema("cancel", json!({"booking_id": booking}))
}

impl Deployment {
    pub fn box_office(&self, args: &[&str]) -> Process {
        let dir = self.path("box-office");
        self.service(&[&["process", "cinemas", "--state-dir", dir.to_str().unwrap()], args].concat())
    }

    /// The types of a booking's outcomes, each with any message, once the last is of this type.
    #[track_caller]
    pub fn await_booking(&self, booking: &str, kind: &str) -> Vec<String> {
        wait_for(&format!("{booking} to be {kind}"), || {
            let own = Vec::from_iter(
                self.tail("cinema-outcomes").into_iter().filter(|outcome| outcome["booking_id"] == booking),
            );
            let line = |outcome: &Value| {
                Vec::from_iter(["type", "message"].iter().filter_map(|field| outcome[field].as_str())).join(": ")
            };
            (own.last()?["type"] == kind).then(|| own.iter().map(line).collect())
        })
    }

    /// The audit's figures for the money, once all input is processed. The audit must pass.
    #[track_caller]
    pub fn takings(&self) -> String {
        let printed = wait_for("the box office to catch up", || {
            Some(self.output(&["audit"])).filter(|it| it.contains("processed: 0,"))
        });
        printed
            .lines()
            .filter(|line| line.contains("charged"))
            .collect::<Vec<_>>()
            .join("\n")
            .replace(" in minor units", "")
    }
}
