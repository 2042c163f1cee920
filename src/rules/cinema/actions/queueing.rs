//! Runs a show's waiting room: gives out numbers, lets visitors in, and checks whose turn it is.

use xxhash_rust::xxh3::xxh3_64;

use super::scheduling;
use crate::rules::cinema::command::PaceChange;
use crate::rules::cinema::outcome::{Outcome, Step};
use crate::rules::cinema::refusal::Refusal;
use crate::rules::cinema::show::{Show, ShowDetails, ShowId, ShowNo};
use crate::rules::cinema::state::Cinema;
use crate::rules::cinema::waiting_room::{MAX_VISITORS, Pace, WaitingRoom};

/// Gives a show a waiting room, or changes the one that it has. A faster pace holds at once.
pub fn set_pace(show: &mut ShowDetails, change: &PaceChange, step: &mut Step<'_>) {
    let room = show.waiting_room.get_or_insert_with(|| {
        let serial = step.next_serial();
        Box::new(WaitingRoom::new(Pace::USUAL, xxh3_64(step.public_id(serial).as_bytes())))
    });
    let old = room.pace;
    room.pace = change.applied_to(old);
    if room.pace.per_minute > old.per_minute {
        room.next_wave_at = room.next_wave_at.min(step.hold_start.plus_seconds(1));
    }
}

pub fn join(cinema: &mut Cinema, show_id: ShowId, visitors: u32, step: &Step<'_>) -> Result<Outcome, Refusal> {
    let (number, show) = scheduling::find_show(&cinema.programme, &show_id)?;
    match show.open_waiting_room() {
        None => return Err(Refusal::NoWaitingRoom(show_id)),
        Some(_) if step.at > cinema.catalog.sales_close_at(show) => return Err(Refusal::SalesClosed(show_id)),
        Some(room) if room.joined + visitors > MAX_VISITORS => return Err(Refusal::QueueFull(show_id, MAX_VISITORS)),
        Some(_) => {}
    }
    let is_early = show.details.sales_open_at.is_some_and(|opening| step.at < opening);
    let numbers = cinema.programme.amend(number, |show| room_of(show).join(visitors, is_early));
    Ok(Outcome::QueueJoined { show_id, numbers })
}

/// Ends the turns that have lasted their time, and lets in the next wave if that is due.
pub fn run(cinema: &mut Cinema, number: ShowNo, step: &mut Step<'_>) {
    cinema.programme.amend(number, |show| room_of(show).lapse(step.at));
    let show = &cinema.programme[number];
    let is_due = |room: &&WaitingRoom| room.next_wave_from(show.details.sales_open_at) <= step.at;
    let room = show.details.waiting_room.as_deref().filter(is_due);
    let (visitors, show_id) =
        (room.map_or(0, |room| room.wave_size(show.buyers(), show.places_left())), show.details.id.clone());
    if visitors > 0 {
        let places = cinema.programme.amend(number, |show| room_of(show).let_in(visitors, step.hold_start));
        step.publish(Outcome::LetIn { show_id, places });
    }
}

/// Returns the place with which a visitor may hold, if the show has a waiting room. That uses up the `number`.
pub fn check_turn(show: &Show, number: &mut Option<u32>) -> Result<Option<u32>, Refusal> {
    let Some(room) = show.open_waiting_room() else { return Ok(None) };
    let show_id = show.details.id.clone();
    match number.take().map(|number| room.place_of(number)).filter(|place| *place < room.let_in) {
        None => Err(Refusal::NotLetIn(show_id)),
        Some(place) if show.buyers().has(place) => Err(Refusal::TurnUsed(show_id)),
        Some(place) if place < room.lapsed => Err(Refusal::TurnOver(show_id)),
        place => Ok(place),
    }
}

fn room_of(show: &mut ShowDetails) -> &mut WaitingRoom {
    show.waiting_room.as_mut().expect("the show has a waiting room")
}
