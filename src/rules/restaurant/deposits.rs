//! The deposits of reservations. The booking core takes and refunds the money, and the diary keeps the tables.

use foldhash::HashMap;
use jiff::civil::{Date, Weekday};

use super::ids::ReservationNo;
use crate::booking::{Booking, BookingNo, Bookings, Inventory, Priced, State};
use crate::values::{Currency, Money, Time};

#[derive(Default)]
pub struct Deposits {
    /// A booking's `user_id` is its party's id.
    pub bookings: Bookings<ByReservation>,
    pub by_reservation: ByReservation,
    /// What the present step has done to reservations that have a deposit. It is empty between steps.
    fates: Vec<(BookingNo, Fate)>,
}

#[derive(Debug)]
pub struct Deposit {
    pub reservation: ReservationNo,
    pub amount: Money,
    /// The start of the reservation, by which a refund is worked out.
    pub starts_at: Time,
    pub is_no_show_fee: bool,
    /// Whether the guest has lost it. No money moves for that, so it can be undone.
    pub is_kept: bool,
}

/// What has become of a reservation, as far as its deposit is concerned.
#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    /// It has been changed, or put back.
    Expected {
        starts_at: Time,
    },
    Arrived,
    /// Its party has been here, and has left.
    Over,
    NoShow,
    CancelledByGuest,
    CancelledByRestaurant,
}

#[derive(Default)]
pub struct ByReservation(HashMap<ReservationNo, BookingNo>);

/// What some reservations must pay when they are made.
#[derive(Clone, Debug, PartialEq)]
pub struct DepositRule {
    pub per_guest: Money,
    pub min_size: Option<u32>,
    /// With neither days nor a date, it holds on every day.
    pub days: Option<Vec<Weekday>>,
    pub date: Option<Date>,
    pub is_no_show_fee: bool,
}

/// What one reservation must pay.
#[derive(Clone, Copy)]
pub struct DepositDue {
    pub amount: Money,
    pub currency: Currency,
    pub is_no_show_fee: bool,
}

impl DepositRule {
    pub fn applies_to(&self, size: u32, day: Date) -> bool {
        self.min_size.is_none_or(|least| size >= least)
            && self.days.as_ref().is_none_or(|days| days.contains(&day.weekday()))
            && self.date.is_none_or(|date| date == day)
    }
}

impl Deposits {
    pub fn of(&self, reservation: ReservationNo) -> Option<&Booking<Deposit>> {
        self.bookings.get(*self.by_reservation.0.get(&reservation)?)
    }

    /// Returns a reservation's deposit, if it is in this state.
    pub fn in_state(&self, reservation: ReservationNo, state: State) -> Option<&Booking<Deposit>> {
        self.of(reservation).filter(|deposit| deposit.state == state)
    }

    /// The money follows when the step has published all that it has to say of tables.
    pub fn note(&mut self, reservation: ReservationNo, fate: Fate) {
        self.fates.extend(self.by_reservation.0.get(&reservation).map(|number| (*number, fate)));
    }

    pub fn take_fates(&mut self) -> Vec<(BookingNo, Fate)> {
        std::mem::take(&mut self.fates)
    }
}

/// Returns what a cancellation by the guest would give back now.
pub fn refund_due(deposit: &Booking<Deposit>, now: Time) -> Money {
    deposit.amount().share(deposit.refund_terms.percent(now, deposit.items.starts_at), deposit.currency)
}

impl Priced for Deposit {
    fn amount(&self) -> Money {
        self.amount
    }
}

/// A deposit takes nothing by itself, since its reservation has the table.
impl Inventory for ByReservation {
    const VENUE: &'static str = "restaurant";
    type Items = Deposit;
    type Description = ();

    fn take(&mut self, _: BookingNo, _: &Booking<Deposit>) {}

    fn give_back(&mut self, _: BookingNo, _: &Booking<Deposit>) {}

    fn describe(&self, _: &Deposit) {}

    fn remember(&mut self, number: BookingNo, deposit: &Deposit) {
        self.0.insert(deposit.reservation, number);
    }

    fn forget(&mut self, deposit: &Deposit) {
        self.0.remove(&deposit.reservation);
    }
}
