//! Sets up the cinemas of `maitred demo`: one with simulated buyers, and one that sells to the visitor.

use serde_json::{Value, json};

use super::box_office::BoxOffice;
use crate::rules::cinema::published::{EVENTS, OUTCOMES};
use crate::rules::demo::{self, Crowd, Demo, Story};
use crate::values::{Id, Time};
use crate::wire::{Format, Payload};

pub fn demo(seed: u64, now: Time) -> Demo {
    Demo {
        crowd: Box::new(BoxOffice::new(seed, now)),
        showroom_id: "demo/rialto",
        showroom: showroom(now),
        past: Vec::new(),
        pages: |links, key| {
            vec![("Box office", format!("{}/", links.url)), ("Cinema staff", format!("{}/cinema#key={key}", links.url))]
        },
    }
}

impl Crowd for BoxOffice {
    fn next_event(&mut self, by: Time) -> Option<(Id, Vec<u8>)> {
        let event = self.next_by(by)?;
        Some((event.cinema_id.0.clone(), EVENTS.to_bytes(&event, Format::Avro)))
    }

    fn on_outcome(&mut self, outcome: Payload<'_>) -> Option<Story> {
        let outcome = OUTCOMES.decode(outcome).ok()?;
        self.observe(&outcome);
        let buyer = outcome.booking_id.unwrap_or_default();
        let seats = outcome.seats.unwrap_or_default().join(" ");
        let amount = outcome.amount.zip(outcome.currency).map(|(amount, currency)| amount.written_in(currency));
        let amount = amount.unwrap_or_default();
        let words = match outcome.kind.as_str() {
            "configured" => "the box office opens".to_owned(),
            "show_scheduled" => format!("{} seats go on sale", outcome.capacity.unwrap_or_default()),
            "held" => format!("{buyer} holds {seats} for {amount}"),
            "charge_requested" => format!("{buyer} gives a test card"),
            "declined" => format!("{buyer} must try another card"),
            "confirmed" => format!("{buyer} has bought {seats}"),
            "expired" => format!("{buyer} did not pay, so {seats} can be sold again"),
            "cancelled" => format!("{buyer} gives back {seats}"),
            "refund_requested" => format!("{buyer} is owed {amount}"),
            "refunded" => format!("{buyer} has {amount} back"),
            _ => outcome.message.unwrap_or_default(),
        };
        Some(Story { at: outcome.at, venue_id: outcome.cinema_id, kind: outcome.kind, words })
    }
}

/// Returns the events that set up the visitor's cinema, with one screen and six shows.
fn showroom(now: Time) -> Vec<Value> {
    let row = |row, plan, seat_type| json!({"row": row, "plan": plan, "seat_type": seat_type});
    let rows = [
        row("A", "WW|####|WW", "standard"),
        row("B", "##|####|##", "standard"),
        row("C", "##|####|##", "standard"),
        row("D", "##|####|##", "premium"),
        row("E", "##########", "premium"),
    ];
    let mut events = vec![json!({
        "type": "configure", "name": "The Rialto", "city": "Amsterdam", "timezone": demo::local_zone(), "currency": "EUR", "phone_region": "NL",
        "screens": [{"id": "1", "rows": rows}], "hold_seconds": 180,
        "pricing": [{"rule": "seat_type", "seat_type": "premium", "percent": 150}],
        "refunds": [{"seconds_before": 7200, "percent": 100}, {"seconds_before": 0, "percent": 50}],
    })];
    for (show, title) in (0..6).zip(["Sherlock Jr.", "Sunrise", "The Kid"].into_iter().cycle()) {
        events.push(
            json!({"type": "schedule_show", "show_id": show, "screen_id": "1", "movie": {"id": title, "title": title},
            "starts_at": demo::quarters_from(now, 6 + 9 * show), "base_price": 1100}),
        );
    }
    events
}
