//! A show, and which of its seats are taken.

use std::sync::Arc;

use foldhash::HashMap;
use serde::Serialize;

use super::booking::{Booking, Part, REMEMBERED_SECONDS, State};
use super::hall::Hall;
use crate::engine::AT_ONCE;
use crate::values::{Currency, Id, Money, Time};
use crate::wire;

/// What is stored of a show. `schemas/state-show.avsc` documents the fields.
#[derive(Debug, Serialize)]
#[serde(rename = "Show")]
pub struct Bill {
    pub show_id: Id,
    pub screen_id: Option<Id>,
    pub movie_id: Id,
    pub title: Id,
    pub starts_at: Time,
    pub base_price: Money,
    pub currency: Currency,
    pub capacity: u32,
    pub cancelled_by: Option<Id>,
    pub rows: Option<Arc<Hall>>,
}

wire::record!(Bill:
    show_id, screen_id, movie_id, title, starts_at, base_price, currency, capacity, cancelled_by, rows,
);

/// All but the bill follows from the bookings, so the two can never disagree.
pub struct Show {
    pub bill: Bill,
    pub taken: Vec<bool>,
    pub places_taken: u32,
    /// How many seats each user has pending.
    pending: HashMap<Id, u32>,
    /// In order, and with some that have been forgotten.
    pub bookings: Vec<i64>,
    pub remembered_bookings: usize,
}

impl Show {
    pub fn new(bill: Bill) -> Self {
        let taken = vec![false; bill.rows.as_ref().map_or(0, |hall| hall.seats().len())];
        Self { bill, taken, places_taken: 0, pending: HashMap::default(), bookings: Vec::new(), remembered_bookings: 0 }
    }

    pub fn pending_of(&self, user: &str) -> u32 {
        self.pending.get(user).copied().unwrap_or(0)
    }

    pub fn has_room_for(&self, part: &Part) -> bool {
        part.quantity <= self.bill.capacity - self.places_taken
            && part.seats.iter().all(|seat| self.taken.get(*seat as usize) == Some(&false))
    }

    /// Gives a booking its seats, if its state has any.
    pub fn admit(&mut self, booking: &Booking, part: &Part) {
        if booking.state.has_seats() {
            assert!(self.has_room_for(part), "a seat is never sold twice");
            part.seats.iter().for_each(|seat| self.taken[*seat as usize] = true);
            self.places_taken += part.quantity;
        }
        if booking.state == State::Pending {
            *self.pending.entry(booking.user_id.clone()).or_default() += part.quantity;
        }
    }

    /// Undoes [`Show::admit`].
    pub fn release(&mut self, booking: &Booking, part: &Part) {
        if booking.state.has_seats() {
            part.seats.iter().for_each(|seat| self.taken[*seat as usize] = false);
            self.places_taken -= part.quantity;
        }
        if booking.state == State::Pending {
            match self.pending.get_mut(&booking.user_id) {
                Some(seats) if *seats > part.quantity => *seats -= part.quantity,
                _ => drop(self.pending.remove(&booking.user_id)),
            }
        }
    }

    /// When it next has bookings to call off, or is forgotten.
    pub fn due(&self) -> Option<Time> {
        if self.bill.cancelled_by.is_some() && self.places_taken > 0 {
            return Some(AT_ONCE);
        }
        (self.remembered_bookings == 0).then(|| self.bill.starts_at.plus_seconds(REMEMBERED_SECONDS))
    }
}
