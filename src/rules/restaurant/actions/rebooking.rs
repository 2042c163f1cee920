//! Gives a party's reservation its place in the diary again, when a host undoes what has taken it out.

use super::{assigning, hosting, offers, visits};
use crate::rules::restaurant::availability::{self, Slot};
use crate::rules::restaurant::deposits::Fate;
use crate::rules::restaurant::diary::Reservation;
use crate::rules::restaurant::ids::{ReservationNo, VisitNo};
use crate::rules::restaurant::outcome::{Cause, Outcome, ReservationRef, Step, VisitRef};
use crate::rules::restaurant::refusal::Refusal;
use crate::rules::restaurant::room::{Stage, Visit};
use crate::rules::restaurant::state::Restaurant;
use crate::values::{Id, Time};

/// Undoes a `seat` or an `arrive` that was meant for another party.
pub fn take_back(restaurant: &mut Restaurant, number: VisitNo, step: &mut Step<'_>) -> Result<Outcome, Refusal> {
    let visit = &restaurant.room[number];
    let booking = booking_of(visit, step.at).filter(|_| restaurant.diary.expected(&visit.party_id).is_none());
    let Some((booked, mut it)) = booking else {
        if !visit.is_seated() {
            return Err(Refusal::NotSeated);
        }
        let (size, visit) = (visit.size, VisitRef::of(&restaurant.room, number));
        visits::move_to(restaurant, number, Stage::Waiting, step);
        hosting::pause_offers_to(restaurant, number, step);
        return Ok(Outcome::Withdrawn { visit, cause: Some(Cause::Undone) }.correcting(None, Some(size)));
    };
    (it.name, it.phone, it.texted_at) = (visit.name.as_deref().map(Id::from), visit.phone, visit.texted_at);
    (it.profile, it.is_undelivered) = (visit.details().profile.clone(), visit.details().is_undelivered);
    // It would be a no-show at once if the mistake has lasted beyond its grace.
    let grace_ends_at = it.starts_at.max(step.at).plus_seconds(restaurant.settings.reservations.grace_seconds());
    it.no_show_at = Some(if it.is_private() { grace_ends_at.max(it.ends_at) } else { grace_ends_at });
    let table = visit.details().booked_as.as_ref().and_then(|it| restaurant.room.plan().find(it.table.as_ref()?));
    it.table = table;

    visits::force_end(restaurant, number, Cause::Rebooked, step);
    restaurant.deposits.note(booked, Fate::Expected { starts_at: it.starts_at });
    let mut warning = write_down(restaurant, booked, it, step);
    let reservation = ReservationRef::of(restaurant.room.plan(), &restaurant.diary[booked]);
    if reservation.table.is_none() {
        warning = Some("this is an overbooking: its table has gone to another".into());
    }
    Ok(Outcome::Reserved { reservation, cause: None, warning })
}

/// Gives a party that has been put back what its reservation gave it: a table that is kept for it, or a room.
pub fn restore_booking(restaurant: &mut Restaurant, number: VisitNo, step: &mut Step<'_>) -> Option<String> {
    let visit = &restaurant.room[number];
    let has_sat_down = visit.ended_meal.is_some();
    let (booked, mut it) = booking_of(visit, step.at).filter(|(_, it)| it.is_private() || !has_sat_down)?;
    it.table = visit.details().booked_as.as_ref().and_then(|it| restaurant.room.plan().find(it.table.as_ref()?));
    write_down(restaurant, booked, it, step)
}

/// Returns the reservation that a party came with, with no table and no guest, unless its time is over.
fn booking_of(visit: &Visit, now: Time) -> Option<(ReservationNo, Reservation)> {
    let details = visit.details();
    let booked_as = details.booked_as.as_ref().filter(|it| it.span.end > now)?;
    let reservation = Reservation {
        party_id: visit.party_id.clone(),
        size: visit.size,
        needs: details.needs.clone(),
        starts_at: booked_as.span.start,
        ends_at: booked_as.span.end,
        has_own_end: booked_as.has_own_end,
        chosen_table: booked_as.table.clone().filter(|_| booked_as.is_table_chosen),
        link_stamp: details.link_stamp?,
        wants_all_tables: booked_as.wants_all_tables,
        private_tables: booked_as.private_tables.clone(),
        origin: booked_as.origin,
        ..Reservation::default()
    };
    Some((details.reservation?, reservation))
}

/// An ordinary reservation keeps its table if that will still do. A private party takes its own from whoever has
/// been promised them since, and the warning names the reservations that are left with none.
fn write_down(
    restaurant: &mut Restaurant,
    number: ReservationNo,
    mut it: Reservation,
    step: &mut Step<'_>,
) -> Option<String> {
    let slot = Slot::of(restaurant.room.plan(), &it, None);
    if !it.is_private() {
        let own = it.table.filter(|table| availability::check_table(restaurant, *table, &slot, step.at).is_ok());
        it.table = own.or_else(|| availability::best_table(restaurant, &slot, step.at).ok());
        restaurant.diary.add(number, it, restaurant.room.plan());
        return None;
    }
    let Restaurant { room, diary, .. } = restaurant;
    let plan = room.plan();
    let tables =
        it.private_tables.iter().filter_map(|id| plan.find(id)).filter(|table| !room.tables().is_blocked(*table));
    let tables = Vec::from_iter(tables.filter(|table| diary.blocks.is_clear(plan, *table, it.span(), None)));
    let mut evicted = Vec::new();
    for table in &tables {
        for other in diary.at_table(plan, *table, it.span()) {
            diary.amend(other, plan, |other| other.table = None);
            evicted.push(other);
        }
    }
    it.table = it.table.filter(|table| tables.contains(table)).or(tables.first().copied());
    it.private_tables = tables.iter().map(|table| plan[*table].id.clone()).collect();
    let has_begun = it.starts_at <= step.at;
    diary.add(number, it, plan);
    for table in tables.into_iter().filter(|_| has_begun) {
        let room = &restaurant.room;
        if let Some(other) = room.tables().visit_at(table).filter(|other| room[*other].offer().is_some()) {
            let withdrawn = offers::withdraw(restaurant, other, Some(Cause::Displaced), step);
            step.publish(withdrawn);
        }
    }
    assigning::rehouse(restaurant, evicted, step)
}
