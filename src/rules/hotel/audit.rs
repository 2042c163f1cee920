//! Checks from a hotel's outcomes that no night is sold beyond its allowance, and that no room has two guests.

use std::ops::Range;

use foldhash::HashMap;
use jiff::tz::TimeZone;

use super::published::{HotelEvent, HotelOutcome};
use super::state::Hotel;
use crate::audit::money::{self, Approval, MoneyOutcome};
use crate::audit::{Answers, Asked, Audited, EvidenceOf, Findings};
use crate::engine::Published;
use crate::values::{Day, Id};

impl Audited for Hotel {
    type EventDetails = money::Details;

    fn asked(event: HotelEvent) -> Asked<Self::EventDetails> {
        let result = event.result.as_ref().map(|result| result.0.as_str());
        Asked {
            details: Approval::of(&event.kind, result, event.booking_id, event.payment_key),
            may_go_unanswered: event.kind.ends_with("_result"),
            venue_id: event.hotel_id.0,
            event_id: event.event_id.0,
            kind: event.kind,
        }
    }

    fn is_direct(outcome: &HotelOutcome, previous: Option<&HotelOutcome>) -> bool {
        // A change that is paid for at once has the outcome of that payment next.
        let follows_change = previous.is_some_and(|it| it.kind == "stay_changed" && it.event_id == outcome.event_id);
        let is_payment = matches!(outcome.kind.as_str(), "charge_requested" | "confirmed" | "difference_paid");
        !(follows_change && is_payment) && money_in(outcome).is_direct(previous.map(money_in))
    }

    fn can_answer(outcome: &HotelOutcome, event: &str) -> bool {
        money::can_answer(&outcome.kind, event)
            || matches!(
                (event, outcome.kind.as_str()),
                ("configure" | "amend", "configured")
                    | ("set_rates", "rates_set")
                    | ("clear_rates", "rates_cleared")
                    | ("block_rooms", "rooms_blocked")
                    | ("unblock_rooms", "rooms_unblocked")
                    | ("change_stay" | "sync_stay", "stay_changed")
                    | ("check_in", "checked_in")
                    | ("check_out" | "sync_stay", "checked_out")
                    | ("no_show" | "sync_stay", "no_show")
                    | ("sync_stay", "booked" | "cancelled" | "unchanged")
            )
    }

    fn audit(evidence: &EvidenceOf<Self>, answers: &Answers<'_, Self::EventDetails>, findings: &mut Findings) {
        let mut hotels = HashMap::<&str, Count<'_>>::default();
        for (offset, outcome) in &evidence.outcomes.records {
            if let Some((rule, fault)) = hotels.entry(&outcome.hotel_id).or_default().enter(outcome) {
                let (kind, id) = (&outcome.kind, outcome.booking_id.as_deref().unwrap_or_default());
                findings
                    .breach(rule, format!("outcome {offset}, {kind} for {id:?} at {:?}, {fault}", outcome.hotel_id));
            }
        }
        money::check(evidence, money_in, answers, findings);
    }
}

fn money_in(outcome: &HotelOutcome) -> MoneyOutcome<'_> {
    money::read_outcome!(outcome, Hotel::heading(outcome))
}

/// What one hotel's outcomes have sold so far. Where the earliest are missing, it is at least this.
#[derive(Default)]
struct Count<'a> {
    zone: Option<TimeZone>,
    allowances: HashMap<&'a str, i32>,
    sold: HashMap<(&'a str, Day), i32>,
    /// The latest outcome that says what each active booking has.
    stays: HashMap<&'a str, &'a HotelOutcome>,
    /// The booking that was last given each room.
    rooms: HashMap<&'a str, &'a str>,
}

impl<'a> Count<'a> {
    /// Returns the rule that the outcome breaks, and how.
    fn enter(&mut self, outcome: &'a HotelOutcome) -> Option<(&'static str, String)> {
        if let Some(types) = &outcome.room_types {
            self.zone = TimeZone::get(outcome.timezone.as_deref()?).ok();
            let allowances =
                types.iter().map(|it| (it.id.as_str(), it.rooms + it.rooms * it.overbooking_percent / 100));
            self.allowances = allowances.collect();
        }
        let id = outcome.booking_id.as_deref().filter(|_| outcome.rooms.is_some())?;
        let old = self.stays.remove(id);
        let before = HashMap::from_iter(old.into_iter().flat_map(rooms_by_night));
        before.iter().for_each(|(place, rooms)| *self.sold.entry(*place).or_default() -= rooms);
        if matches!(outcome.kind.as_str(), "expired" | "cancelled") {
            return None;
        }
        self.stays.insert(id, outcome);
        let today = self.zone.as_ref().map(|zone| Day::of(outcome.at, zone));
        // A booking whose beginning is missing may have had its nights from before the allowance fell.
        let takes_nights = old.is_some() || matches!(outcome.kind.as_str(), "held" | "booked");
        let mut fault = None;
        for (place @ (room_type, night), rooms) in rooms_by_night(outcome) {
            let sold = self.sold.entry(place).or_default();
            *sold += rooms;
            let is_new = takes_nights && before.get(&place).is_none_or(|had| *had < rooms);
            if is_new
                && today.is_some_and(|today| night >= today)
                && *sold > *self.allowances.get(room_type).unwrap_or(&0)
            {
                fault = Some(("room_oversold", format!("makes {sold} of the type {room_type:?} on {night}")));
            }
        }
        let given = outcome.room_ids.iter().flatten().filter(|_| outcome.kind == "checked_in");
        for room in given {
            let last = self.rooms.insert(room, id).filter(|last| *last != id);
            if let Some(last) = last.filter(|last| today.is_some_and(|today| self.is_in(last, room, today))) {
                fault = Some(("room_given_twice", format!("gives the room {room:?}, which {last:?} has")));
            }
        }
        fault
    }

    fn is_in(&self, booking_id: &str, room: &Id, today: Day) -> bool {
        self.stays.get(booking_id).is_some_and(|stay| {
            let has_room = stay.room_ids.as_ref().is_some_and(|rooms| rooms.contains(room));
            has_room && stay.kind != "checked_out" && nights(stay).is_some_and(|nights| nights.end > today)
        })
    }
}

fn nights(outcome: &HotelOutcome) -> Option<Range<Day>> {
    Some(outcome.check_in.as_ref()?.parse().ok()?..outcome.check_out.as_ref()?.parse().ok()?)
}

fn rooms_by_night(outcome: &HotelOutcome) -> impl Iterator<Item = ((&str, Day), i32)> {
    let nights = nights(outcome).unwrap_or_default();
    let lines = outcome.rooms.iter().flatten();
    lines.flat_map(move |line| Day::each(&nights).map(|night| ((line.room_type.as_str(), night), line.quantity)))
}
