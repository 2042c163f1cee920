//! Gives a show's bookings the seats of the same names in another hall.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::booking::{BookingNo, Bookings};
use crate::rules::cinema::hall::{Hall, SPECIAL_TYPES, SeatNo};
use crate::rules::cinema::programme::Programme;
use crate::rules::cinema::refusal::Refusal;
use crate::rules::cinema::show::{Show, ShowNo};
use crate::rules::cinema::tickets::Tickets;

/// They all change in one step, which must fit one transaction.
const MAX_BOOKINGS: usize = 3_000;
const MAX_NAMED: usize = 500;

pub struct Reseating {
    pub hall: Arc<Hall>,
    /// All that refer to the show, whether or not they are active.
    pub bookings: Vec<BookingNo>,
    show: ShowNo,
    /// For each seat of the old hall, that of the new one which has its name and is of no other special type.
    new_seats: Vec<Option<SeatNo>>,
}

impl Reseating {
    /// Refuses a hall that lacks any seat which is taken.
    pub fn plan(show: &Show, number: ShowNo, bookings: &Bookings<Programme>, hall: Arc<Hall>) -> Result<Self, Refusal> {
        let old = show.hall().expect("only a show with seats is reseated");
        let special = |hall: &Hall, seat| SPECIAL_TYPES.iter().position(|it| *it == hall.type_of(seat));
        let find = |seat| hall.find(&old.name_of(seat)).filter(|new| special(&hall, *new) == special(old, seat));
        let new_seats = Vec::from_iter((0..old.seats().len() as SeatNo).map(find));
        let lost = show.taken().ones().filter(|seat| new_seats[*seat].is_none()).take(MAX_NAMED);
        let lost = Vec::from_iter(lost.map(|seat| old.name_of(seat as SeatNo)));
        if !lost.is_empty() {
            return Err(Refusal::SeatsSold(show.details.id.clone(), lost));
        }
        let refers = |booking: &BookingNo| bookings.get(*booking).is_some_and(|it| it.items.at(number).is_some());
        let bookings = Vec::from_iter(show.bookings().iter().copied().filter(refers));
        if bookings.len() > MAX_BOOKINGS {
            return Err(Refusal::InvalidShow(format!(
                "a show with over {MAX_BOOKINGS} bookings can move only to a screen with the same rows"
            )));
        }
        Ok(Self { hall, bookings, show: number, new_seats })
    }

    pub fn blocked(&self, old: &[SeatNo]) -> Vec<SeatNo> {
        BTreeSet::from_iter(old.iter().filter_map(|seat| self.new_seats[*seat as usize])).into_iter().collect()
    }

    /// A booking that has ended, and had a seat that is gone, keeps only the number of its tickets.
    pub fn apply(&self, Tickets(all): &mut Tickets) {
        for tickets in all.iter_mut().filter(|tickets| tickets.show == self.show) {
            let seats: Option<Vec<_>> = tickets.seats.iter().map(|seat| self.new_seats[*seat as usize]).collect();
            tickets.seats = seats.unwrap_or_default();
        }
    }
}
