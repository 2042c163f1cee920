//! A show, and which of its seats are taken.

use std::borrow::{Borrow, Cow};
use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use foldhash::HashMap;
use foldhash::fast::FixedState;

use super::hall::{Hall, STANDARD, SeatNo};
pub use super::ids::ShowNo;
use super::layouts::LayoutNo;
use super::tickets::{ShowTickets, Tickets};
use super::waiting_room::{Buyers, WaitingRoom};
use crate::booking::{Booking, BookingNo, REMEMBERED_SECONDS, State};
use crate::engine::AT_ONCE;
use crate::values::{Currency, Id, Money, Phone, Time, id_type};

const USUAL_MINUTES: u32 = 30;
const LONG_FILM_SECONDS: u32 = 4 * 3600;
/// Three days is longer than any marathon.
pub const MAX_MINUTES: u32 = 3 * 24 * 60;

/// Only the details are stored. All else follows from the bookings, so the two can never disagree.
pub struct Show {
    pub details: ShowDetails,
    hall: Option<Arc<Hall>>,
    /// This grows as seats are taken, so a show that has sold nothing costs next to no memory.
    taken: FixedBitSet,
    places_taken: u32,
    places_held: u32,
    /// The seats that are off sale, at this show or at its whole screen, and how many of them are not taken.
    blocked: FixedBitSet,
    blocked_and_free: u32,
    pending_by_user: SeatCounts<Id>,
    pending_by_client: SeatCounts<Id>,
    /// These count booked seats too.
    all_by_user: SeatCounts<Id>,
    all_by_phone: SeatCounts<Phone>,
    buyers: Buyers,
    /// Its bookings in the order of their holds. Some of them may have been forgotten, or have left for another show.
    bookings: Vec<BookingNo>,
    remembered_bookings: usize,
}

#[derive(Clone, Debug)]
pub struct ShowDetails {
    pub id: ShowId,
    /// Only an unreserved show may have no screen.
    pub screen_id: Option<ScreenId>,
    pub movie_id: Id,
    pub title: Id,
    pub starts_at: Time,
    pub minutes: Option<u32>,
    pub base_price: Money,
    pub currency: Currency,
    pub capacity: u32,
    /// An unreserved show has no layout.
    pub layout: Option<LayoutNo>,
    /// The id of the event that cancelled it.
    pub cancelled_by: Option<Id>,
    pub sales_open_at: Option<Time>,
    /// The seats that are off sale at this show alone, in order.
    pub blocked: Vec<SeatNo>,
    /// After it has moved, the bookings with a lower number than this have yet to be told.
    pub tell_below: Option<BookingNo>,
    pub waiting_room: Option<Box<WaitingRoom>>,
}

/// What a show does when its deadline comes.
#[derive(Clone, Copy)]
pub enum Duty {
    CancelBookings,
    TellBookings,
    RunWaitingRoom,
    BeForgotten,
}

id_type! {
    /// The id that events know a show by.
    ShowId
}

id_type! {
    ScreenId
}

/// How many seats each user, client or phone has.
struct SeatCounts<K>(HashMap<K, u32>);

/// Returns when a show gives its screen back.
pub fn end_of(starts_at: Time, minutes: Option<u32>) -> Time {
    starts_at.plus_seconds(60 * minutes.unwrap_or(USUAL_MINUTES))
}

impl Show {
    pub fn new(details: ShowDetails, hall: Option<Arc<Hall>>) -> Self {
        Self {
            details,
            hall,
            taken: FixedBitSet::new(),
            places_taken: 0,
            places_held: 0,
            blocked: FixedBitSet::new(),
            blocked_and_free: 0,
            pending_by_user: SeatCounts(HashMap::default()),
            pending_by_client: SeatCounts(HashMap::default()),
            all_by_user: SeatCounts(HashMap::default()),
            all_by_phone: SeatCounts(HashMap::default()),
            buyers: Buyers::default(),
            bookings: Vec::new(),
            remembered_bookings: 0,
        }
    }

    /// An unreserved show has no hall.
    pub fn hall(&self) -> Option<&Hall> {
        self.hall.as_deref()
    }

    /// Has a bit for each seat that is held or booked.
    pub fn taken(&self) -> &FixedBitSet {
        &self.taken
    }

    pub fn blocked(&self) -> &FixedBitSet {
        &self.blocked
    }

    /// Has a bit for each seat that is taken or blocked.
    pub fn unavailable(&self) -> Cow<'_, FixedBitSet> {
        let mut all = Cow::Borrowed(&self.taken);
        if self.blocked_and_free > 0 {
            all.to_mut().union_with(&self.blocked);
        }
        all
    }

    pub fn places_left(&self) -> u32 {
        self.details.capacity - self.places_taken - self.blocked_and_free
    }

    pub fn places_held(&self) -> u32 {
        self.places_held
    }

    pub fn places_booked(&self) -> u32 {
        self.places_taken - self.places_held
    }

    /// Returns its waiting room, if buyers must go through one.
    pub fn open_waiting_room(&self) -> Option<&WaitingRoom> {
        self.details.waiting_room.as_deref().filter(|room| room.is_in_use())
    }

    /// Returns a number that changes with anything that a seat map shows, apart from sales. It is never stored.
    pub fn look(&self) -> u64 {
        let ShowDetails { screen_id, starts_at, minutes, base_price, layout, sales_open_at, .. } = &self.details;
        let details = (screen_id, starts_at.ms(), minutes, base_price.0, layout, sales_open_at.map(Time::ms));
        FixedState::default().hash_one((details, self.open_waiting_room().is_some(), self.blocked.as_slice()))
    }

    pub fn buyers(&self) -> &Buyers {
        &self.buyers
    }

    /// No booking may have a seat meanwhile.
    pub fn set_hall(&mut self, hall: Option<Arc<Hall>>) {
        self.hall = hall;
    }

    /// Works out which seats are off sale, given the names of those that its screen has blocked.
    pub fn find_blocked(&mut self, of_screen: &[Id]) {
        let named = of_screen.iter().filter_map(|name| self.hall.as_ref()?.find(name));
        self.blocked = self.details.blocked.iter().copied().chain(named).map(|seat| seat as usize).collect();
        self.blocked_and_free = self.blocked.difference_count(&self.taken) as u32;
    }

    /// This must follow any change of its waiting room.
    pub fn recount_buyers(&mut self) {
        self.buyers.count_from(self.details.waiting_room.as_ref().map_or(0, |room| room.lapsed));
    }

    /// Returns the most seats that a user or a phone has, held or booked.
    pub fn seats_of_buyer(&self, user_id: &str, phone: Option<Phone>) -> u32 {
        self.all_by_user.of(user_id).max(phone.map_or(0, |phone| self.all_by_phone.of(&phone)))
    }

    pub fn is_cancelled(&self) -> bool {
        self.details.cancelled_by.is_some()
    }

    pub fn ends_at(&self) -> Time {
        end_of(self.details.starts_at, self.details.minutes)
    }

    /// Whether not even the counter deals in it any more. Its `minutes` may be a guess, so this allows for a long film.
    pub fn is_over(&self, now: Time) -> bool {
        now > self.ends_at().max(self.details.starts_at.plus_seconds(LONG_FILM_SECONDS))
    }

    pub fn pending_of_user(&self, user_id: &str) -> u32 {
        self.pending_by_user.of(user_id)
    }

    pub fn pending_of_client(&self, client: &str) -> u32 {
        self.pending_by_client.of(client)
    }

    pub fn bookings(&self) -> &[BookingNo] {
        &self.bookings
    }

    /// Whether any booking still refers to it, so that it cannot be forgotten.
    pub fn has_bookings(&self) -> bool {
        self.remembered_bookings > 0
    }

    /// Every place of an unreserved show counts as a standard one.
    pub fn are_of_type(&self, seats: &[SeatNo], seat_type: &str) -> bool {
        self.hall().map_or(seat_type == STANDARD, |hall| seats.iter().all(|seat| hall.type_of(*seat) == seat_type))
    }

    pub fn has_room_for(&self, tickets: &ShowTickets) -> bool {
        let seat_count = self.hall().map_or(0, |hall| hall.seats().len());
        let is_free = |seat: &SeatNo| (*seat as usize) < seat_count && !self.taken.contains(*seat as usize);
        tickets.quantity <= self.details.capacity - self.places_taken && tickets.seats.iter().all(is_free)
    }

    /// Gives an active booking its seats at this show.
    pub fn take(&mut self, booking: &Booking<Tickets>, tickets: &ShowTickets) {
        assert!(self.has_room_for(tickets), "a seat is never sold twice");
        for seat in &tickets.seats {
            self.taken.grow_and_insert(*seat as usize);
            self.blocked_and_free -= u32::from(self.blocked.contains(*seat as usize));
        }
        self.places_taken += tickets.quantity;
        self.all_by_user.add(&booking.user_id, tickets.quantity);
        booking.phone.iter().for_each(|phone| self.all_by_phone.add(phone, tickets.quantity));
        tickets.queue_place.into_iter().for_each(|place| self.buyers.add(place, booking.state));
        if booking.state == State::Pending {
            self.places_held += tickets.quantity;
            self.pending_by_user.add(&booking.user_id, tickets.quantity);
            if let Some(client) = &booking.client {
                self.pending_by_client.add(client, tickets.quantity);
            }
        }
    }

    /// Undoes [`Show::take`].
    pub fn give_back(&mut self, booking: &Booking<Tickets>, tickets: &ShowTickets) {
        for seat in &tickets.seats {
            self.taken.remove(*seat as usize);
            self.blocked_and_free += u32::from(self.blocked.contains(*seat as usize));
        }
        self.places_taken -= tickets.quantity;
        self.all_by_user.remove(&booking.user_id, tickets.quantity);
        booking.phone.iter().for_each(|phone| self.all_by_phone.remove(phone, tickets.quantity));
        tickets.queue_place.into_iter().for_each(|place| self.buyers.remove(place, booking.state));
        if booking.state == State::Pending {
            self.places_held -= tickets.quantity;
            self.pending_by_user.remove(&booking.user_id, tickets.quantity);
            if let Some(client) = &booking.client {
                self.pending_by_client.remove(client, tickets.quantity);
            }
        }
    }

    pub fn remember(&mut self, booking: BookingNo) {
        if let Err(place) = self.bookings.binary_search(&booking) {
            self.bookings.insert(place, booking);
        }
        self.remembered_bookings += 1;
    }

    pub fn forget_booking(&mut self) {
        self.remembered_bookings -= 1;
    }

    /// Takes the latest booking off the list, for a cancelled show that is working through them.
    pub fn pop_booking(&mut self) -> Option<BookingNo> {
        self.bookings.pop()
    }

    pub fn deadline(&self) -> Option<Time> {
        self.next_duty().map(|(at, _)| at)
    }

    pub fn next_duty(&self) -> Option<(Time, Duty)> {
        let details = &self.details;
        if self.is_cancelled() && self.places_taken > 0 {
            return Some((AT_ONCE, Duty::CancelBookings));
        }
        if details.tell_below.is_some() {
            return Some((AT_ONCE, Duty::TellBookings));
        }
        let room = details.waiting_room.as_ref().filter(|_| !self.is_cancelled());
        let wave = room.and_then(|room| room.deadline(details.sales_open_at, &self.buyers, self.places_left()));
        let end = (!self.has_bookings()).then(|| details.starts_at.plus_seconds(REMEMBERED_SECONDS));
        let duties = [wave.map(|at| (at, Duty::RunWaitingRoom)), end.map(|at| (at, Duty::BeForgotten))];
        duties.into_iter().flatten().min_by_key(|(at, _)| *at)
    }
}

impl<K: Clone + Eq + Hash> SeatCounts<K> {
    fn of<Q: Eq + Hash + ?Sized>(&self, id: &Q) -> u32
    where
        K: Borrow<Q>,
    {
        self.0.get(id).copied().unwrap_or(0)
    }

    fn add(&mut self, id: &K, seats: u32) {
        *self.0.entry(id.clone()).or_default() += seats;
    }

    fn remove(&mut self, id: &K, seats: u32) {
        match self.0.get_mut(id) {
            Some(count) if *count > seats => *count -= seats,
            _ => drop(self.0.remove(id)),
        }
    }
}
