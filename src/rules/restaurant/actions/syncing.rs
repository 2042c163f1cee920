//! Makes a booking match a snapshot of it from another system, whatever it was before.
//!
//! Snapshots may skip any stage, and may take one back. They take back only what their own system has
//! said: a guest whom a host here has checked in is not sent away because the other system knows nothing of it.

use super::{
    assigning, correcting, displacing, lateness, merging, notifying, offers, reservations, seating, striking, visits,
    waitlist,
};
use crate::rules::restaurant::command::{Join, ReservationRequest, Snapshot};
use crate::rules::restaurant::deposits::Fate;
use crate::rules::restaurant::diary::Reservation;
use crate::rules::restaurant::ending::Ending;
use crate::rules::restaurant::ids::{PartyId, TableNo, VisitNo};
use crate::rules::restaurant::last_heard::{BookingStatus, DoneHere, Heard};
use crate::rules::restaurant::marks::Marks;
use crate::rules::restaurant::origin::Source;

use crate::rules::restaurant::outcome::{Cause, Outcome, Step, VisitRef};
use crate::rules::restaurant::reading::Reading;
use crate::rules::restaurant::refusal::Refusal;
use crate::rules::restaurant::room::Stage;
use crate::rules::restaurant::state::Restaurant;
use crate::values::Time;
use crate::wire::warnings;

const OVERSTAY_SECONDS: u32 = 2 * 3600;
/// No party is here this long before its time.
const FAR_AHEAD_SECONDS: u32 = 12 * 3600;

/// Where a snapshot's party stands here.
struct Standing {
    heard: Heard,
    visit: Option<VisitNo>,
    /// Whether that visit is at its present stage because the other system has said so.
    is_theirs: bool,
}

pub fn sync(restaurant: &mut Restaurant, mut snapshot: Snapshot, step: &mut Step<'_>) -> Result<Outcome, Refusal> {
    let party = snapshot.request.party.clone();
    let standing = Standing::of(restaurant, &party);
    let Reading { fingerprint, marks, .. } = Reading::of(&snapshot, &restaurant.settings);
    if fingerprint.is_some() && fingerprint == standing.heard.fingerprint {
        return Ok(unchanged(party, standing.kept_because()));
    }
    let mut warning = None;
    if matches!(snapshot.status, BookingStatus::Arrived | BookingStatus::Seated)
        && marks.starts_at > Some(step.at.plus_seconds(FAR_AHEAD_SECONDS))
    {
        snapshot.status = BookingStatus::Booked;
        warning = Some("its time is over 12 hours away, so it is booked and not put in the room".into());
    }
    let visit = restaurant.room.find(&party).map(|number| &restaurant.room[number]);
    let was_here = visit.is_some();
    // A party that has finished did sit there, whereas any other change may correct a mistake.
    let sat_at =
        visit.filter(|it| it.is_seated() && snapshot.status != BookingStatus::Finished).and_then(|it| it.stage.table());
    let is_here = matches!(snapshot.status, BookingStatus::Arrived | BookingStatus::Seated);
    let answer = match snapshot.status {
        BookingStatus::Booked => book(restaurant, snapshot, marks, &standing, step)?.with_warning(warning),
        BookingStatus::Arrived | BookingStatus::Seated => bring_in(restaurant, snapshot, &standing, step)?,
        BookingStatus::Finished => finish(restaurant, party, &standing, step),
        BookingStatus::NoShow | BookingStatus::Cancelled => call_off(restaurant, snapshot, &standing, step)?,
    };
    if let Some(table) = sat_at {
        displacing::restore(restaurant, table, step);
    }
    // The table that this party has left may be one that an earlier snapshot has given to another.
    if was_here || is_here {
        assigning::move_to_chosen_tables(restaurant, Time::END, step);
    }
    Ok(answer)
}

impl Standing {
    fn of(Restaurant { room, diary, last_heard, .. }: &Restaurant, party: &PartyId) -> Self {
        let heard = last_heard.of(party).cloned().unwrap_or_default();
        // A guest who is expected later may be eating here now under the same id, which is another matter.
        let visit = room.find(party).filter(|_| diary.expected(party).is_none());
        let is_theirs = match heard.status {
            Some(BookingStatus::Seated) => true,
            Some(BookingStatus::Arrived) => visit.is_some_and(|number| !room[number].is_seated()),
            _ => false,
        };
        Self { heard, visit, is_theirs }
    }

    /// Says why the booking is not as a snapshot that says nothing new has it.
    fn kept_because(&self) -> Option<&'static str> {
        match self.heard.since? {
            DoneHere::Changed => Some("it has been changed here since, and stays so"),
            DoneHere::Cancelled => Some("it has been cancelled here since, and stays so"),
            DoneHere::Came | DoneHere::Displaced => None,
        }
    }

    /// Says what a snapshot that changes the booking has thereby undone.
    fn undone(&self) -> Option<String> {
        match self.heard.since? {
            DoneHere::Changed => Some("this replaces a change that was made here".into()),
            DoneHere::Cancelled => Some("it had been cancelled here, and is booked again".into()),
            DoneHere::Came | DoneHere::Displaced => None,
        }
    }

    /// Whether this has been done here to the booking that a snapshot has for this time.
    fn was(&self, done: DoneHere, starts_at: Time) -> bool {
        let row_start = self.heard.row.and_then(|row| row.starts_at);
        self.heard.since == Some(done) && [self.heard.starts_at, row_start].contains(&Some(starts_at))
    }
}

fn unchanged(party: PartyId, warning: Option<&str>) -> Outcome {
    Outcome::Unchanged { party, warning: warning.map(String::from) }
}

fn book(
    restaurant: &mut Restaurant,
    Snapshot { mut request, is_row, .. }: Snapshot,
    marks: Marks,
    standing: &Standing,
    step: &mut Step<'_>,
) -> Result<Outcome, Refusal> {
    let party = request.party.clone();
    let starts_at = reservations::as_requested(&request, &restaurant.settings)?.starts_at;
    let is_here = standing.visit.is_some() && !standing.is_theirs && reservations::is_due(starts_at, step.at);
    if is_here || standing.visit.is_none() && standing.was(DoneHere::Came, starts_at) {
        return Ok(unchanged(party, None));
    }
    // Whoever corrects a name in a file does not mean to book a guest again who has cancelled.
    if is_row && standing.was(DoneHere::Cancelled, starts_at) {
        return Ok(unchanged(party, standing.kept_because()));
    }
    let their_visit = standing.visit.filter(|_| standing.is_theirs);
    let has_passed = starts_at.plus_seconds(restaurant.settings.reservations.grace_seconds()) < step.at;
    if has_passed && request.is_accepted && !is_row {
        return Ok(match their_visit {
            Some(number) => visits::end_because(restaurant, number, Cause::Passed, step),
            None => strike(restaurant, &party, Cause::Passed, step)
                .unwrap_or_else(|| unchanged(party, Some("its time has passed, so it is not booked"))),
        });
    }
    if let Some((_, booking)) = restaurant.diary.expected(&party) {
        let undoes = !is_row || merging::keep_what_is_unedited(&mut request, marks, &standing.heard, booking);
        return Ok(reservations::change(restaurant, request, step)?.with_warning(standing.undone().filter(|_| undoes)));
    }
    let Some(number) = their_visit else {
        return Ok(reservations::reserve(restaurant, request, step)?.with_warning(standing.undone()));
    };
    // The visit is in the way of its own booking, so it ends first, and then nothing may refuse the booking.
    let request = ReservationRequest { is_accepted: true, ..request };
    reservations::check_new(restaurant, &request, step)?;
    visits::force_end(restaurant, number, Cause::Rebooked, step);
    reservations::reserve(restaurant, request, step)
}

fn bring_in(
    restaurant: &mut Restaurant,
    Snapshot { status, mut request, is_walk_in, is_row, .. }: Snapshot,
    standing: &Standing,
    step: &mut Step<'_>,
) -> Result<Outcome, Refusal> {
    let party = request.party.clone();
    let mut booking = reservations::as_requested(&request, &restaurant.settings)?;
    booking.origin.source = if is_walk_in { Source::WalkIn } else { Source::Booking };
    let starts_at = booking.starts_at;
    let active = restaurant.room.find(&party);
    // Only what the other system says anew counts, since a host here may have moved the party or ended its visit.
    let was_displaced = standing.heard.since == Some(DoneHere::Displaced);
    let is_old_news = standing.heard.status == Some(status)
        && !was_displaced
        && (status == BookingStatus::Arrived || standing.heard.table == request.table)
        && restaurant.diary.expected(&party).is_none();
    let named = request.table.as_ref().and_then(|id| restaurant.room.plan().find_in_any_order(id));
    let unknown_table = request.table.as_ref().filter(|_| named.is_none()).map(assigning::no_such_table);
    if is_old_news {
        request.table = None;
    }
    let table = (status == BookingStatus::Seated).then(|| table_for(restaurant, &request, &booking, step)).flatten();
    let is_taken_since = table.is_some_and(|table| displacing::is_anothers_since(restaurant, table, active, step));
    // Guests come late and stay long, so news that is fresh is believed for a while after the stay should have ended.
    let is_fresh = step.own.is_some() && !is_row && !lateness::is_late(&restaurant.settings, step);
    let is_over = booking.ends_at.plus_seconds(if is_fresh { OVERSTAY_SECONDS } else { 0 }) <= step.at;
    if active.is_none() && is_over && restaurant.diary.expected(&party).is_none() {
        return Ok(unchanged(party, Some("its stay is over, so it is not put in the room")));
    }
    if is_taken_since || active.is_none() && is_over {
        return Ok(finish(restaurant, party, standing, step));
    }
    let Some(number) = active else {
        if is_old_news || standing.was(DoneHere::Came, starts_at) {
            return Ok(unchanged(party, None));
        }
        return Ok(match table {
            Some(table) => {
                let (number, _) = reservations::receive_as_told(restaurant, request, booking, step);
                displacing::seat(restaurant, number, table, Some(starts_at), step).with_warning(unknown_table)
            }
            None => queue(restaurant, request, booking, status, is_walk_in, step),
        });
    };
    // A party in line keeps its place in the diary, where it should wait for the table that it is now meant for.
    let Restaurant { room, diary, .. } = restaurant;
    if let Some(booked) = room[number].details().reservation.filter(|booked| diary.get(*booked).is_some()) {
        let chosen = named.map(|table| room.plan()[table].id.clone());
        if chosen != diary[booked].chosen_table {
            diary.amend(booked, room.plan(), |booked| booked.chosen_table = chosen);
        }
    }
    let old_size = restaurant.room[number].size;
    let corrected = correct(restaurant, number, request, step);
    let visit = &restaurant.room[number];
    let sits_at = visit.stage.table().filter(|_| visit.is_seated());
    if let Some(table) = table.filter(|table| Some(*table) != sits_at) {
        return Ok(displacing::seat(restaurant, number, table, None, step).with_warning(unknown_table));
    }
    if status == BookingStatus::Arrived && sits_at.is_some() && standing.is_theirs {
        let visit = VisitRef::of(&restaurant.room, number);
        visits::move_to(restaurant, number, Stage::Waiting, step);
        return Ok(Outcome::Withdrawn { visit, cause: Some(Cause::Undone) }.correcting(None, Some(old_size)));
    }
    if status == BookingStatus::Seated && sits_at.is_none() {
        restaurant.room.amend(number, |visit| visit.details_mut().held_back_until = Some(Time::END));
    }
    offers::withdraw_if_unsuitable(restaurant, number, false, step);
    Ok(corrected.unwrap_or_else(|| unchanged(party, None)))
}

/// Returns the table that a snapshot names. Failing that it is the party's own, or a free one that suits.
fn table_for(
    restaurant: &Restaurant,
    request: &ReservationRequest,
    booking: &Reservation,
    step: &Step<'_>,
) -> Option<TableNo> {
    let Restaurant { room, diary, .. } = restaurant;
    let plan = room.plan();
    let visit = room.find(&request.party).map(|number| &room[number]);
    let booked = visit.and_then(|visit| diary.get(visit.details().reservation?));
    let booked = booked.or_else(|| diary.expected(&request.party).map(|(_, booked)| booked));
    let is_free = |table| room.tables().free().contains(plan, table);
    let stay = || step.at..booking.ends_at.max(step.at);
    let is_unbooked =
        |table| diary.is_clear(plan, table, stay(), None) && diary.blocks.is_clear(plan, table, stay(), None);
    let want = plan.want(booking.size, &booking.needs);
    (request.table.as_ref().and_then(|id| plan.find_in_any_order(id)))
        .or_else(|| visit?.stage.table())
        .or_else(|| booked?.table.filter(|table| is_free(*table)))
        .or_else(|| plan.best_for(want, |table| is_free(table) && is_unbooked(table)))
        .or_else(|| plan.best_for(want, is_free))
}

/// Puts a party in line. One that the other system has seated is there only for want of a free table.
fn queue(
    restaurant: &mut Restaurant,
    request: ReservationRequest,
    booking: Reservation,
    status: BookingStatus,
    is_walk_in: bool,
    step: &mut Step<'_>,
) -> Outcome {
    if is_walk_in && status == BookingStatus::Arrived && restaurant.diary.expected(&request.party).is_none() {
        let ReservationRequest { party, phone, name, profile, .. } = request;
        let join = Join { party, size: booking.size, phone, name, needs: booking.needs, profile, ..Join::default() };
        return waitlist::enqueue(restaurant, join, step.own.map(|own| own.at.min(booking.starts_at)), step);
    }
    let (number, mut warning) = reservations::receive_as_told(restaurant, request, booking, step);
    let holding = lateness::hold_back(restaurant, step);
    let room = &mut restaurant.room;
    room.amend(number, |visit| {
        if status == BookingStatus::Seated {
            visit.details_mut().held_back_until = Some(Time::END);
            warnings::add(&mut warning, Some("no table is free here for this party, so a host must seat it".into()));
        } else {
            warnings::add(&mut warning, holding.apply_to(visit));
        }
    });
    visits::arrived(restaurant, number, warning)
}

/// Gives a party that is here the details of its snapshot. It returns `None` if it has them already.
fn correct(
    restaurant: &mut Restaurant,
    number: VisitNo,
    request: ReservationRequest,
    step: &mut Step<'_>,
) -> Option<Outcome> {
    let (phone, warning) = notifying::read_phone(request.phone, &restaurant.settings);
    let visit = &restaurant.room[number];
    let size = request.size.unwrap_or(visit.size);
    let profile = visit.details().profile.clone().with(&request.profile);
    if (size, phone, request.name.as_deref(), &profile)
        == (visit.size, visit.phone, visit.name.as_deref(), &visit.details().profile)
    {
        return None;
    }
    restaurant.room.amend(number, |visit| {
        (visit.size, visit.name) = (size, request.name.map(|name| name.as_str().into()));
        visit.details_mut().profile = profile;
    });
    let link_stamp = correcting::set_phone(restaurant, number, phone, step);
    Some(Outcome::Corrected { visit: VisitRef::of(&restaurant.room, number), size, link_stamp, warning })
}

fn finish(restaurant: &mut Restaurant, party: PartyId, standing: &Standing, step: &mut Step<'_>) -> Outcome {
    match standing.visit {
        Some(number) if restaurant.room[number].is_seated() => seating::finish(restaurant, number, step),
        Some(number) => visits::end_because(restaurant, number, Cause::Finished, step),
        None => strike(restaurant, &party, Cause::Finished, step).unwrap_or_else(|| {
            // A party that has finished its meal was no no-show.
            if let Some(missed) = super::undoing::missed_booking(restaurant, &party) {
                restaurant.deposits.note(missed, Fate::Over);
                restaurant.diary.ended.take(&party);
            }
            unchanged(party, None)
        }),
    }
}

fn call_off(
    restaurant: &mut Restaurant,
    Snapshot { status, request, .. }: Snapshot,
    standing: &Standing,
    step: &mut Step<'_>,
) -> Result<Outcome, Refusal> {
    let party = request.party;
    match standing.visit {
        Some(_) if !standing.is_theirs => {
            Ok(unchanged(party, Some("a host here has checked the party in, so it stays")))
        }
        Some(number) if restaurant.room[number].is_seated() => {
            Ok(visits::end_because(restaurant, number, Cause::Undone, step))
        }
        Some(number) => waitlist::cancel(restaurant, number, false, step),
        None if restaurant.diary.expected(&party).is_none() => Ok(unchanged(party, None)),
        None if status == BookingStatus::Cancelled => {
            let fate = super::paying::fate_of_cancelling(restaurant, &party);
            reservations::cancel(restaurant, &party, request.is_accepted, fate, step)
        }
        None => {
            let (number, _) = restaurant.diary.expected(&party).expect("it is expected");
            let no_show = Outcome::NoShow(striking::strike(restaurant, number, Ending::NoShow, Fate::NoShow, step));
            assigning::move_stranded(restaurant, Time::END, step);
            Ok(no_show)
        }
    }
}

/// Takes a party's reservation out of the diary with no text. It returns `None` if the party is not expected.
fn strike(restaurant: &mut Restaurant, party: &PartyId, cause: Cause, step: &mut Step<'_>) -> Option<Outcome> {
    let (number, _) = restaurant.diary.expected(party)?;
    let (ending, fate) = match cause {
        Cause::Finished => (Ending::Finished, Fate::Over),
        _ => (Ending::Removed, Fate::CancelledByRestaurant),
    };
    let reservation = striking::strike(restaurant, number, ending, fate, step);
    assigning::move_stranded(restaurant, Time::END, step);
    Some(Outcome::ReservationCancelled { reservation, cause: Some(cause) })
}
