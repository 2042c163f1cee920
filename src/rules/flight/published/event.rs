//! An event as it is written, before any check. A message between venues is one too.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::booking::{DealingFields, RefundTier};
use crate::engine::Asker;
use crate::rules::flight::message::{Message, Says};
use crate::rules::flight::outcome::Step;
use crate::values::{Id, Money, Time};
use crate::wire::checks::given;
use crate::wire::{Codec, Count, Datum, Text, codec, derive};

pub const MESSAGE: &str = "message";

pub static EVENTS: LazyLock<Codec<FlightEvent>> = LazyLock::new(|| {
    let codec: Codec<FlightEvent> = codec!("flight-event");
    codec.noting_unknown_fields(|event| Some(&mut event.unknown_fields))
});

/// `schemas/flight-event.avsc` documents the fields of this and the records within it.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, Datum!)]
pub struct FlightEvent {
    pub event_id: Text,
    pub itinerary_id: Option<Text>,
    pub flight_id: Option<Text>,
    pub at: Option<Time>,
    #[serde(rename = "type")]
    pub kind: Id,
    pub booking_id: Option<Text>,
    pub passengers: Option<Count>,
    pub legs: Option<Vec<Leg>>,
    pub hold_seconds: Option<Count>,
    pub user_id: Option<Text>,
    #[serde(default, deserialize_with = "Text::or_noise")]
    pub phone: Option<Text>,
    pub phone_region: Option<Id>,
    pub client_hash: Option<Text>,
    pub payment_key: Option<Text>,
    pub method: Option<Text>,
    pub result: Option<Text>,
    pub provider_ref: Option<Text>,
    #[serde(default, deserialize_with = "Text::or_noise")]
    pub reason: Option<Text>,
    pub tender: Option<Text>,
    #[serde(default, deserialize_with = "crate::wire::number_or_noise")]
    pub amount: Option<i64>,
    pub min_refund: Option<Money>,
    pub from: Option<Text>,
    pub to: Option<Text>,
    pub departs_at: Option<Text>,
    pub arrives_at: Option<Text>,
    pub currency: Option<Id>,
    pub cabins: Option<Vec<Cabin>>,
    pub refunds: Option<Vec<RefundTier>>,
    pub expected_version: Option<i64>,
    pub unknown_fields: Option<Vec<Text>>,
    #[serde(default, deserialize_with = "crate::wire::unless_noise")]
    pub key_name: Option<Text>,
    /// Producers may have a `message` of their own, of any type.
    #[serde(default, deserialize_with = "crate::wire::unless_noise")]
    pub message: Option<Box<Message>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, Datum!)]
pub struct Leg {
    pub flight_id: Text,
    pub cabin: Text,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, Datum!)]
pub struct Cabin {
    pub id: Text,
    pub seats: Count,
    pub fare: Money,
    pub overbooking_percent: Option<Count>,
}

impl FlightEvent {
    pub(super) fn dealing_fields(&mut self) -> DealingFields<'_> {
        let Self { payment_key, method, result, provider_ref, reason, tender, amount, min_refund, .. } = self;
        DealingFields { payment_key, method, result, provider_ref, reason, tender, amount, min_refund }
    }

    /// Lists the fields that would limit what an event does, each with whether it is still there.
    pub(super) fn limiting_fields(&self) -> [(&'static str, bool); 19] {
        given!(self: itinerary_id, flight_id, booking_id, passengers, hold_seconds, user_id, payment_key, method, tender,
            amount, min_refund, from, to, departs_at, arrives_at, expected_version; legs, cabins, refunds)
    }
}

pub fn send(step: &mut Step<'_>, to: Id, message: Message) {
    send_for(&Asker { event_id: Id::const_new(MESSAGE), key_name: None }, step, to, message);
}

/// Sends a message that carries the event which is to be answered in the end.
pub fn send_for(asker: &Asker, step: &mut Step<'_>, to: Id, message: Message) {
    let (key, is_for_flight) = (Some(Text(to.clone())), message.is_for_flight());
    let (flight_id, itinerary_id) = if is_for_flight { (key, None) } else { (None, key) };
    let event = FlightEvent {
        event_id: Text(asker.event_id.clone()),
        itinerary_id,
        flight_id,
        kind: Id::const_new(MESSAGE),
        key_name: asker.key_name.clone().map(Text),
        message: Some(Box::new(message)),
        ..FlightEvent::default()
    };
    step.send(to, &EVENTS, &event);
}

/// Tells some flights that one hold of this itinerary has ended.
pub fn free<'a>(step: &mut Step<'_>, hold: i64, flights: impl Iterator<Item = &'a Id>) {
    flights.for_each(|flight_id| send(step, flight_id.clone(), Message::new(Says::Free, step.venue_id, hold)));
}
