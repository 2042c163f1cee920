//! Checks that a waiting room lets its places in one after the other, and that each hold of the public has a place of
//! its own among those.

use foldhash::HashMap;

use super::seats::shows_in;
use crate::audit::{Findings, Log};
use crate::rules::cinema::published::CinemaOutcome;

/// A show whose scheduling has been read. Others are not checked.
#[derive(Default)]
struct Room<'a> {
    is_in_use: bool,
    joined: i64,
    let_in: i64,
    /// The booking that each place has, and the place that each live booking has.
    bookings: HashMap<i64, &'a str>,
    places: HashMap<&'a str, i64>,
}

pub fn check(outcomes: &Log<CinemaOutcome>, findings: &mut Findings) {
    let mut rooms = HashMap::<(&str, &str), Room<'_>>::default();
    for (offset, outcome) in &outcomes.records {
        let (kind, cinema) = (outcome.kind.as_str(), outcome.cinema_id.as_str());
        let booking = outcome.booking_id.as_deref().unwrap_or_default();
        // These outcomes do not say whether the booking has any tickets left, so its place may be free again.
        let returned = outcome.returned.iter().flatten().map(|part| (part.show_id.as_str(), 0));
        for (id, quantity) in shows_in(outcome).map(|(id, _, quantity)| (id, i64::from(quantity))).chain(returned) {
            if kind == "show_scheduled" {
                rooms.insert((cinema, id), Room::default());
            }
            let Some(room) = rooms.get_mut(&(cinema, id)) else { continue };
            let mut is_sound = true;
            match kind {
                "show_scheduled" | "show_amended" => {
                    room.is_in_use = outcome.state.as_ref().is_some_and(|it| it != "off")
                }
                "queue_joined" => {
                    is_sound = outcome.queue_number == Some(room.joined);
                    room.joined += quantity;
                }
                "let_in" => {
                    is_sound = outcome.queue_place == Some(room.let_in) && room.let_in + quantity <= room.joined;
                    room.let_in += quantity;
                }
                "held" if room.is_in_use && outcome.at_counter.is_none() => {
                    let place = outcome.queue_place.filter(|place| *place < room.let_in);
                    is_sound = place.is_some_and(|place| room.bookings.insert(place, booking).is_none());
                    room.places.extend(place.map(|place| (booking, place)));
                }
                "expired" | "cancelled" | "seats_returned" | "exchanged" => {
                    room.places.remove(booking).into_iter().for_each(|place| _ = room.bookings.remove(&place));
                }
                _ => {}
            }
            if !is_sound {
                findings.breach(
                    "out_of_turn",
                    format!("outcome {offset}, {kind} at {cinema:?}, show {id:?}, is out of turn"),
                );
            }
        }
    }
}
