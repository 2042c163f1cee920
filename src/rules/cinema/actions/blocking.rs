//! Takes seats off sale and puts them back, at one show or at every show of a screen. A booking that has such a seat
//! keeps it, and the outcome names it so that the staff can exchange it.

use std::collections::BTreeSet;

use super::{holding, scheduling};
use crate::rules::cinema::command::{Block, BlockPlace};
use crate::rules::cinema::outcome::{Outcome, Step};
use crate::rules::cinema::refusal::Refusal;
use crate::rules::cinema::show::{ScreenId, ShowId, ShowNo};
use crate::rules::cinema::state::Cinema;
use crate::values::Id;
use crate::wire::warnings;

/// This is the limit for one show, and for all screens together. It keeps each list within a Kafka record.
const MAX_BLOCKED: usize = 10_000;
const MAX_BLOCKED_BYTES: usize = 500_000;

pub fn block(
    cinema: &mut Cinema,
    Block { place, seats, is_blocked }: Block,
    step: &mut Step<'_>,
) -> Result<Outcome, Refusal> {
    let shows = match &place {
        BlockPlace::Show(show_id) => vec![at_show(cinema, show_id, &seats, is_blocked)?],
        BlockPlace::Screen(screen) => at_screen(cinema, screen, &seats, is_blocked, step)?,
    };
    let shows = Vec::from_iter(shows.into_iter().filter(|show| cinema.programme[*show].ends_at() > step.at));
    let warning =
        if is_blocked { name_bookings(cinema, &shows, &seats) } else { name_still_blocked(cinema, &shows, &seats) };
    Ok(Outcome::Blocked { place, seats, is_blocked, warning })
}

fn at_show(cinema: &mut Cinema, id: &ShowId, names: &[Id], is_blocked: bool) -> Result<ShowNo, Refusal> {
    let (number, show) = scheduling::find_show(&cinema.programme, id)?;
    let blocked = changed(&show.details.blocked, &holding::find_by_names(show, names)?, is_blocked);
    if blocked.len() > MAX_BLOCKED {
        return Err(Refusal::TooManyBlocks(MAX_BLOCKED));
    }
    cinema.programme.amend(number, |show| show.blocked = blocked);
    Ok(number)
}

/// Returns the screen's shows.
fn at_screen(
    cinema: &mut Cinema,
    screen: &ScreenId,
    names: &[Id],
    is_blocked: bool,
    step: &mut Step<'_>,
) -> Result<Vec<ShowNo>, Refusal> {
    let (all, hall) = (cinema.programme.screen_blocks(), cinema.catalog.hall(screen));
    let old = all.get(screen).map_or(&[][..], Vec::as_slice);
    if hall.is_none() && old.is_empty() {
        return Err(Refusal::UnknownScreen);
    }
    // A seat that the screen has lost since it was blocked can still be unblocked.
    let is_unknown = |name: &&Id| old.binary_search(name).is_err() && hall.is_none_or(|hall| hall.find(name).is_none());
    if names.iter().any(|name| is_unknown(&name)) {
        return Err(Refusal::unknown_seats(&ShowId(Id::default()), names.iter().filter(is_unknown), "the screen"));
    }
    let new = changed(old, names, is_blocked);
    let everywhere = || all.iter().filter(|(id, _)| *id != screen).flat_map(|(_, names)| names).chain(&new);
    let bytes = everywhere().map(|name| name.len() + 2).sum();
    if everywhere().count() > MAX_BLOCKED || bytes > MAX_BLOCKED_BYTES {
        return Err(Refusal::TooManyBlocks(MAX_BLOCKED));
    }
    step.reserve_bytes(bytes);
    cinema.programme.set_screen_blocks(screen, new);
    Ok(cinema.programme.shows_on(screen))
}

fn changed<T: Clone + Ord>(old: &[T], named: &[T], is_added: bool) -> Vec<T> {
    let (old, named) = (BTreeSet::from_iter(old), BTreeSet::from_iter(named));
    if is_added { &old | &named } else { &old - &named }.into_iter().cloned().collect()
}

fn name_bookings(cinema: &Cinema, shows: &[ShowNo], names: &[Id]) -> Option<String> {
    let mut found = BTreeSet::new();
    for &number in shows {
        let show = &cinema.programme[number];
        let seats = names.iter().filter_map(|name| show.hall()?.find(name));
        let taken = BTreeSet::from_iter(seats.filter(|seat| show.taken().contains(*seat as usize)));
        let has_any = |booking: &&_| {
            cinema.has_seats_at(**booking, number)
                && cinema.bookings[**booking]
                    .items
                    .at(number)
                    .is_some_and(|it| it.seats.iter().any(|seat| taken.contains(seat)))
        };
        if !taken.is_empty() {
            found.extend(show.bookings().iter().filter(has_any));
        }
    }
    let ids = found.into_iter().map(|number| &cinema.bookings[number].id);
    warnings::naming("these bookings have some of the seats, and keep them", ids)
}

fn name_still_blocked(cinema: &Cinema, shows: &[ShowNo], names: &[Id]) -> Option<String> {
    let shows = shows.iter().map(|number| &cinema.programme[*number]).filter(|show| {
        names.iter().filter_map(|name| show.hall()?.find(name)).any(|seat| show.blocked().contains(seat as usize))
    });
    warnings::naming(
        "another block, of the show or of its screen, keeps some of the seats off sale at these shows",
        shows.map(|it| &it.details.id),
    )
}
