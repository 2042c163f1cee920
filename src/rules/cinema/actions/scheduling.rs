//! Putting a show on sale, and moving it.

use std::sync::Arc;

use super::cancelling::BOOKINGS_PER_STEP;
use super::reseating::Reseating;
use super::{notifying, queueing, recording};
use crate::booking::{BookingNo, RefundTerms, State};
use crate::rules::cinema::catalog::Catalog;
use crate::rules::cinema::command::{NewShow, ShowChange};
use crate::rules::cinema::hall::Hall;
use crate::rules::cinema::layouts::LayoutNo;
use crate::rules::cinema::outcome::{Outcome, Step};
use crate::rules::cinema::programme::Programme;
use crate::rules::cinema::refusal::Refusal;
use crate::rules::cinema::show::{self, Show, ShowDetails, ShowId, ShowNo};
use crate::rules::cinema::state::Cinema;
use crate::values::{Currency, Money, Time};

const MAX_SHOWS: usize = 100_000;
/// This is many times what the largest cinema that can be configured takes.
const MAX_LAYOUT_BYTES: usize = 64 << 20;

/// Finds a show that has not been cancelled.
pub fn find_show<'a>(programme: &'a Programme, id: &ShowId) -> Result<(ShowNo, &'a Show), Refusal> {
    match programme.find(id) {
        None => Err(Refusal::UnknownShow(id.clone())),
        Some((_, show)) if show.is_cancelled() => Err(Refusal::ShowCancelled(id.clone())),
        Some(found) => Ok(found),
    }
}

pub fn schedule(cinema: &mut Cinema, new: NewShow, step: &mut Step<'_>) -> Result<Outcome, Refusal> {
    let Cinema { catalog, programme, .. } = cinema;
    if programme.find(&new.id).is_some() {
        return Err(Refusal::ShowExists);
    }
    let mut details = ShowDetails {
        id: new.id,
        screen_id: new.screen_id,
        movie_id: new.movie_id,
        title: new.title,
        starts_at: new.starts_at,
        minutes: new.minutes,
        base_price: new.base_price,
        currency: catalog.currency,
        capacity: new.capacity.unwrap_or(0),
        layout: None,
        cancelled_by: None,
        sales_open_at: new.sales_open_at,
        blocked: Vec::new(),
        tell_below: None,
        waiting_room: None,
    };
    let hall = find_hall(catalog, &details)?;
    check_start(&details, step.at)?;
    check_capacity(&details, hall.as_deref())?;
    check_price(details.base_price, details.currency)?;
    check_times(programme, &details)?;
    if programme.len() >= MAX_SHOWS {
        return Err(Refusal::TooManyShows(MAX_SHOWS));
    }
    let reserved_hall = hall.filter(|_| new.capacity.is_none());
    reserved_hall.iter().try_for_each(|hall| check_room_for_layout(programme, hall))?;

    let number = ShowNo(step.next_serial());
    if let Some(hall) = reserved_hall {
        details.capacity = hall.seats().len() as u32;
        details.layout = Some(find_or_add_layout(programme, hall, number, step));
    }
    new.pace.iter().for_each(|pace| queueing::set_pace(&mut details, pace, step));
    programme.add(number, details.clone());
    Ok(Outcome::Show { details: Box::new(details), is_new: true, warning: new.warning })
}

/// Changes a show's time, screen, price or waiting room. Bookings keep their seats and what they have paid.
pub fn amend(cinema: &mut Cinema, change: ShowChange, step: &mut Step<'_>) -> Result<Outcome, Refusal> {
    let Cinema { catalog, programme, bookings } = cinema;
    let (number, show) = find_show(programme, &change.id)?;
    let old = &show.details;
    let mut new = ShowDetails {
        screen_id: change.screen_id.or_else(|| old.screen_id.clone()),
        starts_at: change.starts_at.unwrap_or(old.starts_at),
        minutes: change.minutes.or(old.minutes),
        base_price: change.base_price.unwrap_or(old.base_price),
        sales_open_at: change.sales_open_at.or(old.sales_open_at),
        ..old.clone()
    };
    if new.starts_at != old.starts_at {
        check_start(&new, step.at)?;
    }
    check_price(new.base_price, new.currency)?;
    let has_moved = (&new.screen_id, new.starts_at) != (&old.screen_id, old.starts_at);
    if has_moved || (new.minutes, new.sales_open_at) != (old.minutes, old.sales_open_at) {
        check_times(programme, &new)?;
    }
    let hall = if new.screen_id == old.screen_id { None } else { find_hall(catalog, &new)? };
    let other_hall = match show.hall() {
        Some(own) => hall.filter(|hall| **hall != *own),
        None => check_capacity(&new, hall.as_deref()).map(|()| None)?,
    };
    let reseating = other_hall.map(|hall| {
        check_room_for_layout(programme, &hall).and_then(|()| Reseating::plan(show, number, bookings, hall))
    });
    let reseating = reseating.transpose()?;

    let old_layout = old.layout;
    if has_moved && show.has_bookings() {
        new.tell_below = Some(BookingNo(step.next_serial()));
    }
    change.pace.iter().for_each(|pace| queueing::set_pace(&mut new, pace, step));
    match reseating {
        None => programme.amend(number, |details| *details = new.clone()),
        Some(reseating) => {
            new.capacity = reseating.hall.seats().len() as u32;
            new.blocked = reseating.blocked(&new.blocked);
            new.layout = Some(find_or_add_layout(programme, reseating.hall.clone(), ShowNo(step.next_serial()), step));
            let change_show = |programme: &mut Programme| programme.amend(number, |details| *details = new.clone());
            bookings.change_together(&reseating.bookings, programme, change_show, |tickets| reseating.apply(tickets));
        }
    }
    old_layout.into_iter().for_each(|layout| programme.forget_layout_if_unused(layout));
    tell_some_bookings(cinema, number, step);
    Ok(Outcome::Show { details: Box::new(new), is_new: false, warning: change.warning })
}

/// Tells one step's share of a moved show's bookings, latest first. They did not choose the new time or place, so from
/// now on they can cancel for all of their money.
pub fn tell_some_bookings(cinema: &mut Cinema, show: ShowNo, step: &mut Step<'_>) {
    let ShowDetails { tell_below: Some(below), starts_at, .. } = cinema.programme[show].details else { return };
    let all = cinema.programme[show].bookings();
    let untold = all[..all.partition_point(|number| *number < below)].iter().rev().copied();
    let share = Vec::from_iter(untold.filter(|number| cinema.has_seats_at(*number, show)).take(BOOKINGS_PER_STEP));
    let rest_below = share.last().copied().filter(|_| share.len() == BOOKINGS_PER_STEP);
    let in_full = RefundTerms::in_full();
    for number in share {
        cinema.bookings.change_items(number, starts_at, &mut cinema.programme, |_| {});
        cinema.bookings.change_terms(number, in_full.clone(), &mut cinema.programme);
        let booking = &cinema.bookings[number];
        if booking.state == State::Confirmed {
            notifying::text_about(cinema, number, "show_moved", booking.items.at(show).cloned().as_slice(), None, step);
            recording::record(cinema, number, [show].into_iter(), step);
        }
    }
    cinema.programme.amend(show, |details| details.tell_below = rest_below);
}

/// Returns the hall of the show's screen, if it has a screen.
fn find_hall(catalog: &Catalog, show: &ShowDetails) -> Result<Option<Arc<Hall>>, Refusal> {
    show.screen_id.as_ref().map(|screen| catalog.hall(screen).cloned().ok_or(Refusal::UnknownScreen)).transpose()
}

fn check_start(show: &ShowDetails, now: Time) -> Result<(), Refusal> {
    if show.starts_at < now { Err(Refusal::InvalidTime(show.starts_at)) } else { Ok(()) }
}

fn check_capacity(show: &ShowDetails, hall: Option<&Hall>) -> Result<(), Refusal> {
    let too_few = hall.map(|hall| hall.seats().len() as u32).filter(|seats| show.capacity > *seats);
    too_few.map_or(Ok(()), |seats| Err(Refusal::CapacityTooLarge(seats)))
}

fn check_price(price: Money, currency: Currency) -> Result<(), Refusal> {
    if price.0.unsigned_abs().is_multiple_of(currency.step()) {
        Ok(())
    } else {
        Err(Refusal::InvalidPrice(currency.step()))
    }
}

fn check_times(programme: &Programme, show: &ShowDetails) -> Result<(), Refusal> {
    if show.sales_open_at.is_some_and(|opening| opening > show.starts_at) {
        return Err(Refusal::InvalidShow("sales_open_at is after the show's start".into()));
    }
    let span = (show.starts_at, show::end_of(show.starts_at, show.minutes));
    match show.screen_id.as_ref().and_then(|screen| programme.show_on(screen, span, &show.id)) {
        Some(other) => Err(Refusal::ScreenBusy(other.details.id.clone(), other.details.starts_at, other.ends_at())),
        None => Ok(()),
    }
}

fn check_room_for_layout(programme: &Programme, hall: &Hall) -> Result<(), Refusal> {
    let layouts = programme.layouts();
    let has_room = layouts.find(hall).is_some() || layouts.bytes() + hall.bytes() <= MAX_LAYOUT_BYTES;
    if has_room { Ok(()) } else { Err(Refusal::TooManyLayouts) }
}

fn find_or_add_layout(programme: &mut Programme, hall: Arc<Hall>, show: ShowNo, step: &mut Step<'_>) -> LayoutNo {
    if let Some(known) = programme.layouts().find(&hall) {
        return known;
    }
    step.reserve_bytes(hall.stored_bytes());
    programme.add_layout(LayoutNo(show.0), hall);
    LayoutNo(show.0)
}
