//! Reservations, from their making to the party's arrival.

use super::assigning::{self, assign_table, move_stranded};
use super::{alerting, lateness, notifying, paying, private, public, reminding, striking, undoing, visits};
use crate::booking::State;
use crate::notification::{self, Stamp};
use crate::rules::restaurant::availability::{self, Slot};
use crate::rules::restaurant::calendar;
use crate::rules::restaurant::command::{GivenPhone, ReservationRequest};
use crate::rules::restaurant::deposits::Fate;
use crate::rules::restaurant::diary::{Diary, Reservation};
use crate::rules::restaurant::ending::Ending;
use crate::rules::restaurant::ids::{PartyId, ReservationNo, VisitNo};
use crate::rules::restaurant::metrics;
use crate::rules::restaurant::origin::{Origin, Source};
use crate::rules::restaurant::outcome::{Cause, Outcome, ReservationRef, Step};
use crate::rules::restaurant::refusal::Refusal;
use crate::rules::restaurant::room::{BookedAs, Visit, VisitDetails};
use crate::rules::restaurant::settings::Settings;
use crate::rules::restaurant::state::Restaurant;
use crate::rules::restaurant::texts::{RESERVATION_CANCELLED, RESERVATION_CONFIRMED};
use crate::values::{Time, When};
use crate::wire::warnings;

/// This keeps the moves that a new floor causes within one transaction.
const MAX_RESERVATIONS: usize = 20_000;
/// The longest that an event's own `ends_at` may make a stay.
pub const MAX_OWN_LENGTH_SECONDS: u32 = 86_400;
const EARLIEST_ARRIVAL_SECONDS: u32 = 2 * 3600;

pub fn reserve(
    restaurant: &mut Restaurant,
    request: ReservationRequest,
    step: &mut Step<'_>,
) -> Result<Outcome, Refusal> {
    let mut new = check_new(restaurant, &request, step)?;
    let source = if request.is_public { Source::Online } else { Source::Booking };
    new.origin = Origin { source, booked_at: Some(step.at) };
    if request.is_public {
        public::check_new(restaurant, &request, &new, step.at)?;
    } else if request.takes_deposit {
        paying::check_textable(&restaurant.settings, &new, request.phone.clone())?;
    }
    let evicted = make_way(restaurant, &new, None, &request, step.at);
    let (mut warning, moves) = assign_table(restaurant, &mut new, None, &request, step.at)
        .map_err(|refusal| public::with_other_times(restaurant, refusal, &request, &new, step.at))?;
    warnings::add(&mut warning, set_phone(&mut new, request.phone, &restaurant.settings));
    new.name = request.name;

    let number = ReservationNo(step.next_serial());
    new.link_stamp = fresh_stamp(&new, number, step);
    let held =
        (request.is_public || request.takes_deposit).then(|| paying::hold(restaurant, number, &new, step)).flatten();
    step.count(metrics::RESERVED);
    alerting::drop_fulfilled(restaurant, new.phone, new.starts_at);
    assigning::make_moves(restaurant, &moves, step);
    let has_been_told = held.is_none() && request.is_accepted && !request.sends_link;
    let reservation = write_down(restaurant, number, new, has_been_told, step);
    warnings::add(&mut warning, assigning::rehouse(restaurant, evicted, step));
    held.into_iter().for_each(|held| step.publish(held));
    Ok(Outcome::Reserved { reservation, cause: None, warning })
}

/// Books a cancelled reservation again, with its old link.
pub fn book_again(
    restaurant: &mut Restaurant,
    number: ReservationNo,
    mut it: Reservation,
    request: &ReservationRequest,
    step: &mut Step<'_>,
) -> Result<Outcome, Refusal> {
    check_room_in_diary(&restaurant.diary)?;
    set_deadlines(&mut it, false, &restaurant.settings, step)?;
    let evicted = make_way(restaurant, &it, Some(number), request, step.at);
    let (mut warning, moves) = assign_table(restaurant, &mut it, Some(number), request, step.at)?;
    if restaurant.deposits.of(number).is_some_and(|deposit| !deposit.state.is_active()) {
        warnings::add(&mut warning, Some("its deposit was refunded or never paid, so it now has none".into()));
    }
    assigning::make_moves(restaurant, &moves, step);
    let reservation = write_down(restaurant, number, it, false, step);
    warnings::add(&mut warning, assigning::rehouse(restaurant, evicted, step));
    Ok(Outcome::Reserved { reservation, cause: None, warning })
}

pub fn confirm(Restaurant { room, diary, .. }: &mut Restaurant, number: ReservationNo) -> Result<Outcome, Refusal> {
    if diary[number].is_confirmed {
        return Err(Refusal::AlreadyConfirmed);
    }
    diary.amend(number, room.plan(), |reservation| reservation.is_confirmed = true);
    Ok(Outcome::Confirmed(ReservationRef::of(room.plan(), &diary[number])))
}

fn check_room_in_diary(diary: &Diary) -> Result<(), Refusal> {
    if diary.len() < MAX_RESERVATIONS { Ok(()) } else { Err(Refusal::DiaryFull(MAX_RESERVATIONS)) }
}

/// Returns a new reservation with its party and times, unless something other than the room stands against it.
pub fn check_new(
    restaurant: &Restaurant,
    request: &ReservationRequest,
    step: &Step<'_>,
) -> Result<Reservation, Refusal> {
    if restaurant.diary.expected(&request.party).is_some() {
        return Err(Refusal::AlreadyReserved);
    }
    check_room_in_diary(&restaurant.diary)?;
    let mut new = as_requested(request, &restaurant.settings)?;
    availability::check_horizon(&restaurant.settings.reservations, new.starts_at, step.at)?;
    set_deadlines(&mut new, !request.is_accepted, &restaurant.settings, step)?;
    Ok(new)
}

/// Returns a reservation that has only the party and the times of a request.
pub fn as_requested(request: &ReservationRequest, settings: &Settings) -> Result<Reservation, Refusal> {
    with_party_and_times(Reservation { party_id: request.party.clone(), ..Reservation::default() }, request, settings)
}

/// Only a fact, or a private party that is accepted, takes its tables from others,
/// since nothing can refuse it afterwards.
fn make_way(
    restaurant: &mut Restaurant,
    it: &Reservation,
    replaces: Option<ReservationNo>,
    request: &ReservationRequest,
    now: Time,
) -> Vec<ReservationNo> {
    if it.wants_all_tables && request.is_accepted {
        return private::make_way(restaurant, it, &Slot::of(restaurant.room.plan(), it, replaces));
    }
    let named = request
        .table
        .as_ref()
        .filter(|_| request.is_fact() && !private::is_private(restaurant, it, true))
        .and_then(|id| restaurant.room.plan().find_in_any_order(id));
    named.map_or_else(Vec::new, |table| assigning::make_way(restaurant, it, replaces, table, now))
}

/// What the request leaves out stays as it is, unless the request is the whole booking.
pub fn change(
    restaurant: &mut Restaurant,
    request: ReservationRequest,
    step: &mut Step<'_>,
) -> Result<Outcome, Refusal> {
    let (number, old) = restaurant.diary.expected(&request.party).ok_or(Refusal::UnknownReservation)?;
    let old = old.clone();
    let mut kept = old.clone();
    if request.is_whole {
        (kept.phone, kept.name, kept.has_own_end, kept.chosen_table) = Default::default();
        // Without its needs, a party that a host has given a section would take the room.
        kept.needs.retain(|_| old.wants_all_tables);
    }
    let mut new = with_party_and_times(kept, &request, &restaurant.settings)?;
    if request.is_public {
        public::check_change(restaurant, number, &request, &new, step.at)?;
    }
    let has_usual_length = request.ends_at.is_none() && new.has_own_end == old.has_own_end;
    let is_same_slot = (new.size, &new.needs, new.starts_at, new.wants_all_tables)
        == (old.size, &old.needs, old.starts_at, old.wants_all_tables)
        && (has_usual_length || new.ends_at == old.ends_at);
    let named = request.table.as_ref().and_then(|id| restaurant.room.plan().find_in_any_order(id));
    let own_table = named.filter(|table| request.is_whole && Some(*table) == old.table);
    let mut warning = None;
    let (mut evicted, mut moves) = (Vec::new(), Vec::new());
    if is_same_slot && (request.table.is_none() || own_table.is_some()) {
        new.chosen_table = own_table
            .filter(|_| !old.is_private())
            .map(|table| restaurant.room.plan()[table].id.clone())
            .or(new.chosen_table);
        // A new name or phone must not cost the table, even if turn times or hours have changed since.
        new.ends_at = old.ends_at;
    } else {
        // A party that is on its way within the grace period may still change its size.
        let must_be_ahead = !request.is_accepted && new.starts_at != old.starts_at;
        let policy = &restaurant.settings.reservations;
        if !availability::is_beyond_horizon(policy, old.starts_at, step.at) {
            availability::check_horizon(policy, new.starts_at, step.at)?;
        }
        set_deadlines(&mut new, must_be_ahead, &restaurant.settings, step)?;
        evicted = make_way(restaurant, &new, Some(number), &request, step.at);
        let is_only_smaller = new.size < old.size
            && (&new.needs, new.starts_at, new.wants_all_tables) == (&old.needs, old.starts_at, old.wants_all_tables)
            && new.ends_at <= old.ends_at
            && request.table.is_none();
        let mut assigned = new.clone();
        match assign_table(restaurant, &mut assigned, Some(number), &request, step.at) {
            Ok(found) => (new, (warning, moves)) = (assigned, found),
            // Fewer guests ask for nothing new, so they keep what they have, even in an overbooked hour.
            Err(Refusal::NoAvailability(..)) if is_only_smaller => {}
            Err(refusal) => return Err(public::with_other_times(restaurant, refusal, &request, &new, step.at)),
        }
    }
    warnings::add(&mut warning, set_phone(&mut new, request.phone, &restaurant.settings));
    new.name = request.name.or(new.name).filter(|name| request.is_whole || !name.trim().is_empty());
    if new.starts_at != old.starts_at {
        // A guest who has chosen the new time need not be told of the old one.
        (new.moved_from, new.is_confirmed) = ((!request.is_public).then_some(old.starts_at), false);
    }
    if new.phone != old.phone {
        // A link that went to a mistyped number must not open the reservation.
        new.link_stamp = fresh_stamp(&new, number, step);
    } else if request.is_whole {
        new.is_undelivered = old.is_undelivered;
    }
    if request.is_whole && new == old {
        return Ok(Outcome::Unchanged { party: request.party, warning });
    }
    restaurant.diary.remove(number, restaurant.room.plan());
    assigning::make_moves(restaurant, &moves, step);
    if !is_same_slot {
        restaurant.online.note_freed(old.span());
    }
    // The guest has no use for a text about a new spelling, note or table.
    let is_same_to_guest = (new.size, new.starts_at, new.phone) == (old.size, old.starts_at, old.phone);
    let has_been_told = is_same_to_guest && !old.is_undelivered || request.is_accepted && !request.sends_link;
    let reservation = write_down(restaurant, number, new, has_been_told, step);
    warnings::add(&mut warning, assigning::rehouse(restaurant, evicted, step));
    move_stranded(restaurant, Time::END, step);
    Ok(Outcome::Reserved { reservation, cause: Some(Cause::Changed), warning })
}

/// The guest is texted, unless the cancellation `is_accepted` by another system, which has done so.
pub fn cancel(
    restaurant: &mut Restaurant,
    party: &PartyId,
    is_accepted: bool,
    fate: Fate,
    step: &mut Step<'_>,
) -> Result<Outcome, Refusal> {
    let Restaurant { room, diary, settings, .. } = restaurant;
    let (number, _) = diary.expected(party).ok_or(Refusal::UnknownReservation)?;
    if !is_accepted {
        diary.amend(number, room.plan(), |it| {
            _ = notifying::text_reservation(it, RESERVATION_CANCELLED, settings, step)
        });
    }
    let reservation = striking::strike(restaurant, number, Ending::Cancelled, fate, step);
    move_stranded(restaurant, Time::END, step);
    Ok(Outcome::ReservationCancelled { reservation, cause: None })
}

pub fn arrive(
    restaurant: &mut Restaurant,
    party: &PartyId,
    size: Option<u32>,
    step: &mut Step<'_>,
) -> Result<Outcome, Refusal> {
    let missed = undoing::missed_booking(restaurant, party);
    let as_missed = missed.and_then(|number| Some((number, &restaurant.diary.ended.get(number)?.reservation)));
    let (number, reservation) = restaurant.diary.expected(party).or(as_missed).ok_or(Refusal::UnknownReservation)?;
    if restaurant.room.find(party).is_some() {
        return Err(Refusal::PartyAlreadyActive);
    }
    if !is_due(reservation.starts_at, step.at) {
        return Err(Refusal::TooEarly);
    }
    if let Some(size) = size.filter(|size| *size > reservation.size && !reservation.is_private()) {
        availability::check_seatable(restaurant.room.plan(), size, &reservation.needs)?;
    }
    if missed.is_some() {
        undoing::revive(restaurant, number, step.at);
    }
    let visit = receive(restaurant, number, size, step);
    let holding = lateness::hold_back(restaurant, step);
    let room = &mut restaurant.room;
    let mut warning = None;
    room.amend(visit, |visit| warning = holding.apply_to(visit));
    Ok(visits::arrived(restaurant, visit, warning))
}

pub fn is_due(starts_at: Time, now: Time) -> bool {
    starts_at <= now.plus_seconds(EARLIEST_ARRIVAL_SECONDS)
}

/// Starts the visit of a party as a snapshot has it, whether or not its booking is in the diary. It returns a warning
/// too if the phone is unusable.
pub fn receive_as_told(
    restaurant: &mut Restaurant,
    request: ReservationRequest,
    mut new: Reservation,
    step: &mut Step<'_>,
) -> (VisitNo, Option<String>) {
    let known = restaurant.diary.expected(&request.party).map(|(number, _)| number);
    let old = known.and_then(|number| restaurant.diary.remove(number, restaurant.room.plan()));
    let ended = restaurant.diary.ended.find(&request.party).map(|(number, ended)| (number, ended.reservation.clone()));
    let number =
        known.or(ended.as_ref().map(|(number, _)| *number)).unwrap_or_else(|| ReservationNo(step.next_serial()));
    let old = old.or(ended.map(|(_, reservation)| reservation));
    new.origin = old.as_ref().map_or(Origin { booked_at: Some(step.at), ..new.origin }, |old| old.origin);
    if let Some(old) = &old {
        (new.profile, new.texted_at) = (old.profile.clone().with(&request.profile), old.texted_at);
        new.wants_all_tables = request.is_private.unwrap_or(old.wants_all_tables);
        if new.wants_all_tables && request.needs.is_none() {
            new.needs = old.needs.clone();
        }
    }
    restaurant.diary.ended.take(&request.party);
    let table = request.table.or_else(|| Some(restaurant.room.plan()[old.as_ref()?.table?].id.clone()));
    let request = ReservationRequest { table, is_accepted: true, ..request };
    let evicted = if new.wants_all_tables { make_way(restaurant, &new, None, &request, step.at) } else { Vec::new() };
    let (_, moves) = assign_table(restaurant, &mut new, None, &request, step.at).expect("a fact is not refused");
    assigning::make_moves(restaurant, &moves, step);
    let warning = set_phone(&mut new, request.phone, &restaurant.settings);
    new.name = request.name;
    new.link_stamp = match old {
        Some(old) if old.phone == new.phone => old.link_stamp,
        _ => fresh_stamp(&new, number, step),
    };
    restaurant.diary.add(number, new, restaurant.room.plan());
    let _ = assigning::rehouse(restaurant, evicted, step);
    (receive(restaurant, number, None, step), warning)
}

/// Finds a party's reservation, unless it is too early for that.
pub fn due_now(diary: &Diary, party: &PartyId, now: Time) -> Option<ReservationNo> {
    let (number, reservation) = diary.expected(party)?;
    is_due(reservation.starts_at, now).then_some(number)
}

/// Starts a booked party's visit. Its table stays in the diary until it sits down.
pub fn receive(restaurant: &mut Restaurant, number: ReservationNo, size: Option<u32>, step: &mut Step<'_>) -> VisitNo {
    let reservation = &restaurant.diary[number];
    let table = reservation.table.map(|table| restaurant.room.plan()[table].id.clone());
    let booked_as = BookedAs {
        span: reservation.span(),
        has_own_end: reservation.has_own_end,
        is_table_chosen: table.is_some() && table == reservation.chosen_table,
        table,
        wants_all_tables: reservation.wants_all_tables,
        private_tables: reservation.private_tables.clone(),
        origin: reservation.origin,
    };
    let details = VisitDetails {
        booked_as: Some(Box::new(booked_as)),
        needs: reservation.needs.clone(),
        reservation: Some(number),
        link_stamp: Some(reservation.link_stamp),
        stays_until: reservation.has_own_end.then_some(reservation.ends_at),
        is_undelivered: reservation.is_undelivered,
        profile: reservation.profile.clone(),
        ..VisitDetails::NONE
    };
    let mut visit = Visit::new(reservation.party_id.clone(), size.unwrap_or(reservation.size), step.at, details);
    // Its wait is not the line's, and would flatter the figures.
    visit.was_called = true;
    restaurant.diary.amend(number, restaurant.room.plan(), |reservation| {
        visit.phone = reservation.phone.take();
        visit.name = reservation.name.take().map(|name| name.as_str().into());
        visit.texted_at = reservation.texted_at;
        (reservation.no_show_at, reservation.profile) = (None, Default::default());
    });
    restaurant.deposits.note(number, Fate::Arrived);
    step.count(metrics::ARRIVALS);
    visits::begin(restaurant, visit, step)
}

/// Applies the size, needs, notes and times that a request gives. A reservation that was given its own end
/// keeps that length when it moves.
fn with_party_and_times(
    mut it: Reservation,
    request: &ReservationRequest,
    settings: &Settings,
) -> Result<Reservation, Refusal> {
    it.size = request.size.unwrap_or(it.size);
    it.needs = request.needs.clone().unwrap_or(it.needs);

    it.profile = it.profile.with(&request.profile);
    it.wants_all_tables = request.is_private.unwrap_or(it.wants_all_tables);
    let zone = settings.zone();
    let resolve =
        |when: Option<When>| when.map(|when| when.resolve(zone.as_ref())).transpose().map_err(Refusal::InvalidTime);
    let starts_at = resolve(request.starts_at)?.unwrap_or(it.starts_at);
    let own_end = resolve(request.ends_at)?;
    if own_end.is_some_and(|end| end <= starts_at || end > starts_at.plus_seconds(MAX_OWN_LENGTH_SECONDS)) {
        return Err(Refusal::InvalidTime("ends_at must be after starts_at, by a day at most".into()));
    }
    if let Some(date) = request.date
        && !calendar::is_on(date, starts_at, &settings.zone_or_utc())
    {
        return Err(Refusal::InvalidTime(format!("it would not start on the date {date}; give the day in starts_at")));
    }
    it.ends_at = match own_end {
        Some(end) => end,
        None if it.has_own_end => starts_at.plus_ms(it.ends_at.ms_since(it.starts_at)),
        None => starts_at.plus_seconds(settings.reservations.turn_seconds(it.size)),
    };
    it.starts_at = starts_at;
    it.has_own_end |= own_end.is_some();
    Ok(it)
}

/// Works out when the party is reminded and when it is a no-show, and refuses a time that has passed.
/// Unless the start `must_be_ahead`, it may lie within the grace period.
fn set_deadlines(
    it: &mut Reservation,
    must_be_ahead: bool,
    settings: &Settings,
    step: &Step<'_>,
) -> Result<(), Refusal> {
    let policy = &settings.reservations;
    let no_show_at = it.starts_at.plus_seconds(policy.grace_seconds());
    if no_show_at < step.at || must_be_ahead && it.starts_at < step.at || it.span().is_empty() {
        return Err(Refusal::InvalidTime(format!("{} has passed", it.starts_at)));
    }
    it.no_show_at = Some(no_show_at);
    it.remind_at = reminding::reminder_time(it.starts_at, settings, step.hold_start);
    Ok(())
}

/// Replaces the phone if one is given, and returns a warning if that is unusable.
fn set_phone(reservation: &mut Reservation, given: Option<GivenPhone>, settings: &Settings) -> Option<String> {
    let (phone, warning) = notifying::read_phone(Some(given?).filter(|given| !given.text.trim().is_empty()), settings);
    reservation.phone = phone;
    reservation.is_undelivered = false;
    warning
}

/// The stamp owes nothing to a clock, so the same events give the same links in any deployment.
fn fresh_stamp(reservation: &Reservation, number: ReservationNo, step: &Step<'_>) -> Stamp {
    let origin = format!("{} {} {:?}", reservation.link_stamp, reservation.starts_at, step.event_id);
    notification::fresh_stamp(number.0, origin.as_bytes())
}

/// Adds a reservation to the diary and confirms it to the guest, unless the guest `has_been_told`.
fn write_down(
    Restaurant { room, diary, settings, deposits, .. }: &mut Restaurant,
    number: ReservationNo,
    mut reservation: Reservation,
    has_been_told: bool,
    step: &mut Step<'_>,
) -> ReservationRef {
    match deposits.in_state(number, State::Pending) {
        _ if has_been_told => {}
        Some(deposit) => notifying::text_deposit_due(&mut reservation, deposit, settings, step),
        None => _ = notifying::text_reservation(&mut reservation, RESERVATION_CONFIRMED, settings, step),
    }
    deposits.note(number, Fate::Expected { starts_at: reservation.starts_at });
    diary.add(number, reservation, room.plan());
    ReservationRef::of(room.plan(), &diary[number])
}
