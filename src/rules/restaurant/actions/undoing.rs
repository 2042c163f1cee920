//! Takes back the end of a visit or a reservation, and marks each outcome that corrects what was counted before.

use super::{rebooking, recording, reservations, seating, visits};
use crate::rules::restaurant::command::{Command, ReservationRequest};
use crate::rules::restaurant::diary::Ended;
use crate::rules::restaurant::ending::Ending;
use crate::rules::restaurant::ids::{PartyId, ReservationNo, TableId, VisitNo};
use crate::rules::restaurant::outcome::{Outcome, Step, VisitRef};
use crate::rules::restaurant::refusal::Refusal;
use crate::rules::restaurant::room::{self, Visit};
use crate::rules::restaurant::state::Restaurant;
use crate::values::{Id, Time};

/// A reservation under an id that has ended is the same one if their starts are this close.
const SAME_BOOKING_MS: u64 = 6 * 3_600_000;
/// An id may return. Seated with its old size this soon after its meal has ended, it is still the same party.
const SAME_MEAL_SECONDS: u32 = 5 * 60;

/// What has been counted of the party that an event is about. It is taken before the event applies.
pub struct Counted {
    party: PartyId,
    /// The size of its meal, if it sits or has just finished one.
    size: Option<u32>,
    /// This and the next have the id that their ending has in the history.
    visit: Option<(VisitNo, Option<(Ending, Id)>)>,
    booking: Option<(Ending, Time, Id)>,
    /// Whether a visit that begins now goes on with the last one. A snapshot's id names one visit, unless it has been
    /// booked again since.
    is_one_visit: bool,
}

impl Counted {
    pub fn of(Restaurant { room, diary, .. }: &Restaurant, command: &Command) -> Option<Self> {
        use Command::*;
        if !matches!(command, SeatAt { .. } | Resize { .. } | PutBack { .. } | Arrive { .. } | Reserve(_) | Sync(_)) {
            return None;
        }
        let party = command.subject().party?;
        let departed = room.departed().find(&party);
        let departed = departed.as_ref().map(|(number, visit)| (*number, visit));
        let visit = room.find(&party).map(|number| (number, &room[number])).or(departed);
        let has_meal = |visit: &Visit| visit.is_seated() || visit.ended_meal.is_some();
        Some(Self {
            size: visit.filter(|(_, visit)| has_meal(visit)).map(|(_, visit)| visit.size),
            visit: visit
                .map(|(number, visit)| (number, visit.ending.map(|it| (it, recording::id_of_visit(number, visit))))),
            booking: diary.ended.find(&party).map(|(number, Ended { ending, reservation, .. })| {
                (*ending, reservation.starts_at, recording::id_of_reservation(number, reservation.origin))
            }),
            is_one_visit: matches!(command, Sync(_))
                && diary.expected(&party).is_none()
                && diary.ended.find(&party).is_none(),
            party,
        })
    }

    /// Has the event's answer say what it corrects, and takes that out of the history.
    pub fn mark(self, Restaurant { room, diary, .. }: &Restaurant, answer: Outcome, step: &mut Step<'_>) -> Outcome {
        let is_here = matches!(
            answer,
            Outcome::Seated { .. }
                | Outcome::Resized { .. }
                | Outcome::Corrected { .. }
                | Outcome::Arrived { .. }
                | Outcome::Queued { .. }
                | Outcome::PutBack { .. }
        );
        let is_same =
            |(number, _): &(VisitNo, _)| is_here && (self.is_one_visit || room.find(&self.party) == Some(*number));
        let visit = self.visit.filter(is_same);
        let is_taken_back = |(_, starts_at, _): &(Ending, Time, Id)| {
            let new_start = diary.expected(&self.party).map_or(*starts_at, |(_, new)| new.starts_at);
            diary.ended.find(&self.party).is_none() && new_start.ms().abs_diff(starts_at.ms()) <= SAME_BOOKING_MS
        };
        let booking = self.booking.filter(is_taken_back).map(|(ending, _, id)| (ending, id));
        let counted_size = self.size.filter(|_| visit.is_some());
        let undone = Vec::from_iter(booking.into_iter().chain(visit.and_then(|(_, ending)| ending)));
        undone.iter().for_each(|(_, id)| recording::take_back(id.clone(), &self.party, step));
        answer.correcting(undone.first().map(|(ending, _)| *ending), counted_size)
    }
}

/// Undoes the later of a party's endings, if it has had two.
pub fn put_back(
    restaurant: &mut Restaurant,
    party: &PartyId,
    table: Option<TableId>,
    is_accepted: bool,
    step: &mut Step<'_>,
) -> Result<Outcome, Refusal> {
    let Restaurant { room, diary, .. } = restaurant;
    if room.find(party).is_some() {
        return Err(Refusal::PartyAlreadyActive);
    }
    let visit = room.departed().find(party).map(|(_, visit)| visit);
    let is_later = |ended: &Ended| visit.as_ref().is_none_or(|visit| visit.touched_at <= ended.at);
    if let Some((number, _)) = diary.ended.find(party).filter(|(_, ended)| ended.is_whole && is_later(ended)) {
        return put_booking_back(restaurant, number, table, is_accepted, step);
    }
    let visit = visit.filter(|visit| visit.can_be_put_back(step.at)).ok_or(Refusal::NothingToPutBack)?;
    let Some(meal) = &visit.ended_meal else {
        if table.is_some() {
            return Err(Refusal::UnsupportedField("table_id"));
        }
        let number = room.put_back(party, step.at, Visit::forget_last_offer).expect("it was just found");
        rebooking::restore_booking(restaurant, number, step);
        let room = &restaurant.room;
        return Ok(Outcome::PutBack { visit: VisitRef::of(room, number), size: room[number].size, cause: None });
    };
    let id = table.unwrap_or_else(|| meal.table.clone());
    let table = restaurant.find_table(&id)?;
    if seating::others_at(&restaurant.room, table, None).any(|other| restaurant.room[other].is_seated()) {
        return Err(Refusal::TableNotFree);
    }
    let number = restaurant.room.put_back(party, step.at, Visit::forget_last_offer).expect("it was just found");
    let warning = rebooking::restore_booking(restaurant, number, step);
    Ok(seating::seat_at(restaurant, number, table, None, step).with_warning(warning))
}

/// Whether a `seat` is about a party whose visit has ended by mistake, and not about a new one with its id.
pub fn is_back(room: &room::Room, party: &PartyId, size: Option<u32>, now: Time) -> bool {
    room.departed().find(party).is_some_and(|(_, visit)| match visit.ending {
        Some(Ending::Finished | Ending::Closed) => {
            size.is_none_or(|size| size == visit.size && now <= visit.touched_at.plus_seconds(SAME_MEAL_SECONDS))
        }
        ending => ending != Some(Ending::TimedOut),
    })
}

/// Finds the reservation of a party that has become a no-show.
pub fn missed_booking(restaurant: &Restaurant, party: &PartyId) -> Option<ReservationNo> {
    let (number, ended) = restaurant.diary.ended.find(party)?;
    (ended.ending == Ending::NoShow && ended.is_whole).then_some(number)
}

/// Puts an ended reservation in the diary again with no table, for a party that is at the door.
pub fn revive(Restaurant { room, diary, .. }: &mut Restaurant, number: ReservationNo, now: Time) {
    let mut reservation = diary.ended.get(number).expect("it has ended").reservation.clone();
    (reservation.no_show_at, reservation.remind_at, reservation.chosen_table) = (Some(now), None, None);
    // A stay that was to end at a set time may have no time left.
    reservation.has_own_end &= reservation.ends_at > now;
    reservation.private_tables.clear();
    diary.add(number, reservation, room.plan());
}

fn put_booking_back(
    restaurant: &mut Restaurant,
    number: ReservationNo,
    table: Option<TableId>,
    is_accepted: bool,
    step: &mut Step<'_>,
) -> Result<Outcome, Refusal> {
    let ended = restaurant.diary.ended.get(number).expect("it has ended");
    let (ending, old) = (ended.ending, ended.reservation.clone());
    if ending != Ending::NoShow
        && step.at <= old.starts_at.plus_seconds(restaurant.settings.reservations.grace_seconds())
    {
        let request = ReservationRequest {
            party: old.party_id.clone(),
            table,
            is_accepted,
            sends_link: true,
            ..Default::default()
        };
        return reservations::book_again(restaurant, number, old, &request, step);
    }
    if table.is_some() {
        return Err(Refusal::UnsupportedField("table_id"));
    }
    revive(restaurant, number, step.at);
    let visit = reservations::receive(restaurant, number, None, step);
    Ok(visits::arrived(restaurant, visit, None))
}
