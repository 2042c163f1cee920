//! The checks that make a command of an event. Each takes the fields that it uses, and one that is left is refused if it
//! would have limited what the event does.

use super::event::{self, EVENTS, FlightEvent, MESSAGE};
use super::types::{CONFIGURE, EVENT_TYPES, MAX_PASSENGERS, MAX_SEATS};
use crate::booking::{Dealing, RefundTerms, read_phone};
use crate::engine::{Asker, Event};
use crate::rules::flight::command::{Command, Conditions, FlightCommand, Hold, TripAction, TripRequest};
use crate::rules::flight::leg::{LocalTime, MAX_LEGS, Route, WantedLeg};
use crate::rules::flight::seating::{Cabin, Schedule, Status};
use crate::values::{Currency, Id};
use crate::wire::checks::{self, Checked, at_most, between, id, invalid, needed};
use crate::wire::{self, Count, Format, Text};

const DEFAULT_HOLD_SECONDS: u32 = 600;
const MAX_CABINS: usize = 50;
const MAX_AIRPORT_BYTES: usize = 32;
const MAX_FLIGHT_MS: i64 = 7 * 86_400_000;
/// If a slip in one of these names were passed over, the event would do more than was meant.
const GUARDED: &[&str] = &["itinerary_id", "flight_id", "passengers", "legs", "hold_seconds", "amount", "min_refund"];

pub fn check(mut event: FlightEvent) -> Checked<Event<Command>> {
    let kind = event.kind.clone();
    let listed = EVENT_TYPES.all.iter().find(|known| known.name == kind);
    let takes_either = kind == "tick" || kind == MESSAGE;
    if listed.is_none() && kind != MESSAGE {
        return Err(EVENT_TYPES.unknown(&kind));
    }
    let is_of_flight =
        if takes_either { event.itinerary_id.is_none() } else { listed.is_some_and(|it| it.venue_kind.is_some()) };
    let encoded = (Dealing::TYPES.contains(&kind.as_str()) || kind == "check_in").then(|| encode_to_wait(&event));
    let venue_id = if is_of_flight {
        id("flight_id", event.flight_id.take())?
    } else {
        id("itinerary_id", event.itinerary_id.take())?
    };
    let event_id = id("event_id", Some(event.event_id.clone()))?;
    let key_name = id("key_name", event.key_name.take()).ok();
    let command = match kind.as_str() {
        "tick" => None,
        MESSAGE => {
            let asker = Asker { event_id: event_id.clone(), key_name: key_name.clone() };
            Some(Command::Message(
                needed("message", event.message.take()).map_err(|_| EVENT_TYPES.unknown(&kind))?,
                asker,
            ))
        }
        "configure" => Some(Command::OfFlight(configure(&mut event)?)),
        _ => Some(other_command(&mut event, &venue_id, encoded.unwrap_or_default())?),
    };
    Ok(Event { event_id, venue_id, at: event.at, key_name, command })
}

/// Reads an event that has waited for its hold's answer.
pub fn read_waiting(encoded: &[u8]) -> Option<(Asker, Command)> {
    let Event { event_id, key_name, command, .. } = check(EVENTS.decode(Some(encoded)).ok()?).ok()?;
    Some((Asker { event_id, key_name }, command?))
}

/// It keeps only what the event can use, each field of which has a limit, so that it is small and has no phone.
fn encode_to_wait(event: &FlightEvent) -> Vec<u8> {
    let short = |text: &Option<Text>| text.clone().filter(|text| text.0.len() <= crate::values::MAX_ID_BYTES);
    let is_result = event.kind.ends_with("_result");
    let kept = FlightEvent {
        event_id: event.event_id.clone(),
        itinerary_id: event.itinerary_id.clone(),
        flight_id: short(&event.flight_id),
        kind: event.kind.clone(),
        passengers: event.passengers,
        legs: event.legs.clone().filter(|_| !is_result),
        user_id: short(&event.user_id),
        payment_key: short(&event.payment_key),
        method: short(&event.method),
        result: short(&event.result),
        provider_ref: short(&event.provider_ref),
        reason: short(&event.reason),
        tender: short(&event.tender),
        amount: event.amount,
        min_refund: event.min_refund,
        currency: event.currency.clone().filter(|_| !is_result),
        key_name: short(&event.key_name),
        ..FlightEvent::default()
    };
    EVENTS.to_bytes(&kept, Format::Avro)
}

fn other_command(event: &mut FlightEvent, venue_id: &Id, encoded: Vec<u8>) -> Checked<Command> {
    let kind = event.kind.clone();
    // A result is a fact, which nothing narrows.
    let is_result = kind.ends_with("_result");
    if !is_result {
        wire::refuse_parts(&kind, event.unknown_fields.as_deref())?;
        wire::refuse_slips(event.unknown_fields.take(), GUARDED)?;
    }
    event.booking_id.take_if(|booking_id| booking_id.0 == *venue_id);
    let command = match kind.as_str() {
        "close_flight" => Command::OfFlight(FlightCommand::Close),
        "reopen_flight" => Command::OfFlight(FlightCommand::Reopen),
        "cancel_flight" => Command::OfFlight(FlightCommand::Cancel),
        "hold" => Command::Hold(Box::new(hold(event)?)),
        "forget_guest" => Command::ForgetGuest(checks::phone(event.phone.take(), event.phone_region.take())?),
        _ => {
            let action = match kind.as_str() {
                "check_in" => TripAction::CheckIn { flight_id: id("flight_id", event.flight_id.take())? },
                _ => TripAction::Deal(Dealing::check(&kind, venue_id, event.dealing_fields())?),
            };
            let conditions = if is_result { Conditions::default() } else { conditions(event)? };
            Command::OfTrip(Box::new(TripRequest { action, conditions, encoded }))
        }
    };
    if !is_result {
        checks::none_given(&kind, &event.limiting_fields())?;
    }
    Ok(command)
}

fn hold(event: &mut FlightEvent) -> Checked<Hold> {
    let region = checks::phone_region(event.phone_region.take())?;
    let (phone, warning) = read_phone(checks::unless_blank(event.phone.take()).as_deref(), region);
    checks::none_given("hold", &[("currency", event.currency.is_some())])?;
    Ok(Hold {
        user_id: id("user_id", event.user_id.take())?,
        passengers: needed("passengers", passengers(event)?)?,
        legs: needed("legs", legs(event)?)?,
        hold_seconds: checks::at_least(1, "hold_seconds", event.hold_seconds.take())?.unwrap_or(DEFAULT_HOLD_SECONDS),
        phone,
        warning,
        client: checks::optional_id("client_hash", event.client_hash.take())?,
    })
}

fn conditions(event: &mut FlightEvent) -> Checked<Conditions> {
    Ok(Conditions {
        user_id: checks::optional_id("user_id", checks::unless_blank(event.user_id.take()).map(Text))?,
        passengers: passengers(event)?,
        legs: legs(event)?,
        currency: checks::currency(event.currency.take())?,
    })
}

fn passengers(event: &mut FlightEvent) -> Checked<Option<u32>> {
    event.passengers.take().map(|count| between(1, MAX_PASSENGERS, "passengers", count)).transpose()
}

fn legs(event: &mut FlightEvent) -> Checked<Option<Vec<WantedLeg>>> {
    let Some(given) = event.legs.take().filter(|legs| !legs.is_empty()) else { return Ok(None) };
    let check = |leg: event::Leg| {
        Ok(WantedLeg {
            flight_id: id("a leg's flight_id", Some(leg.flight_id))?,
            cabin: id("a leg's cabin", Some(leg.cabin))?,
        })
    };
    at_most(MAX_LEGS, "legs", given)?.into_iter().map(check).collect::<Checked<_>>().map(Some)
}

fn configure(event: &mut FlightEvent) -> Checked<FlightCommand> {
    checks::none_given("configure", &[("itinerary_id", event.itinerary_id.is_some())])?;
    let (from, to, departs, arrives) =
        (event.from.take(), event.to.take(), event.departs_at.take(), event.arrives_at.take());
    let (currency, cabins, refunds) = (event.currency.take(), event.cabins.take(), event.refunds.take());
    let expected_version = event.expected_version.take();
    // This comes first, so that a misspelt field is named, and not reported as missing.
    let warning = EVENTS.judge_unknown(
        event.unknown_fields.take(),
        &event.limiting_fields(),
        &Vec::from_iter(CONFIGURE.fields()),
    )?;
    let (departs, arrives) = (time("departs_at", departs)?, time("arrives_at", arrives)?);
    let route = Route {
        from: airport("from", from)?,
        to: airport("to", to)?,
        departs_at: departs.at,
        departs_offset: departs.offset_seconds,
        arrives_at: arrives.at,
        arrives_offset: arrives.offset_seconds,
    };
    if !(1..=MAX_FLIGHT_MS).contains(&route.arrives_at.ms_since(route.departs_at)) {
        return Err(invalid("arrives_at", "must be after departs_at, and within a week of it"));
    }
    let currency = needed("currency", checks::currency(currency)?)?;
    let schedule = Schedule {
        route,
        currency,
        cabins: check_cabins(needed("cabins", cabins.filter(|cabins| !cabins.is_empty()))?, currency)?,
        refund_terms: refunds.map(RefundTerms::check).transpose()?,
        version: 1,
        status: Status::Open,
        tell_from: None,
    };
    Ok(FlightCommand::Configure { schedule: Box::new(schedule), expected_version, warning })
}

/// An airport's code is kept in capitals, since a connection compares two of them.
fn airport(field: &str, text: Option<Text>) -> Checked<Id> {
    let code = id(field, text.map(|text| text.0.trim().to_uppercase().as_str().into()))?;
    checks::within(MAX_AIRPORT_BYTES, field, code)
}

fn time(field: &str, text: Option<Text>) -> Checked<LocalTime> {
    needed(field, text)?.0.parse().map_err(|why: String| invalid(field, &why))
}

fn check_cabins(given: Vec<event::Cabin>, currency: Currency) -> Checked<Vec<Cabin>> {
    let given = at_most(MAX_CABINS, "cabins", given)?;
    checks::distinct("cabins", given.iter().map(|cabin| &cabin.id))?;
    let check = |cabin: event::Cabin| {
        Ok(Cabin {
            id: id("a cabin's id", Some(cabin.id))?,
            seats: between(0, MAX_SEATS, "seats", cabin.seats)?,
            fare: checks::price("fare", cabin.fare, Some(currency))?,
            overbooking_percent: between(0, 100, "overbooking_percent", cabin.overbooking_percent.unwrap_or(Count(0)))?,
        })
    };
    given.into_iter().map(check).collect()
}
