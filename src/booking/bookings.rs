//! A venue's bookings. Every change goes through here, so that items, deadlines and gauges move together.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::metrics::{self, OpenPayments};
use super::model::{Booking, BookingId, BookingNo, Priced, State};
use super::outcome::{BookingOutcome, Change};
use super::refunds::RefundTerms;
use super::refusal::BookingRefusal;
use crate::engine::{Outcome, Step, TrackedMap};
use crate::payment::{Kind, PaymentOrder};
use crate::values::{Currency, Id, Phone, PhoneRegion, Time};

const MAX_BOOKINGS: usize = 10_000_000;

pub struct Bookings<I: Inventory> {
    by_number: TrackedMap<BookingNo, Box<Booking<I::Items>>>,
    by_id: HashMap<BookingId, BookingNo>,
    /// Equal deadlines are in the order in which the holds were made.
    deadlines: BTreeSet<(Time, BookingNo)>,
    open_payments: OpenPayments,
}

/// The things that a venue sells.
///
/// Around each change to a booking it is told to give back what the booking had, and then to take
/// what it has now. So what is taken always follows from the bookings, and need not be stored.
pub trait Inventory {
    /// The kind of venue, which tells the payment worker where its answers go.
    const VENUE: &'static str;

    /// What one booking has of it.
    type Items: Priced;
    /// The same, as outcomes show it.
    type Description;

    /// Takes an active booking's items, which must be free.
    fn take(&mut self, number: BookingNo, booking: &Booking<Self::Items>);

    /// Undoes [`Inventory::take`].
    fn give_back(&mut self, number: BookingNo, booking: &Booking<Self::Items>);

    fn describe(&self, items: &Self::Items) -> Self::Description;

    /// Hears of a new booking. Whatever its items refer to must be kept until it is forgotten.
    fn remember(&mut self, _number: BookingNo, _items: &Self::Items) {}

    fn forget(&mut self, _items: &Self::Items) {}
}

/// A hold whose items the rule set has found free, and priced.
pub struct NewBooking<T> {
    pub id: BookingId,
    pub user_id: Id,
    pub items: T,
    pub currency: Currency,
    pub refund_terms: RefundTerms,
    pub hold_seconds: u32,
    /// When the last of the items begins. The booking is remembered until well after that.
    pub last_start: Time,
    pub phone: Option<Phone>,
    pub client: Option<Id>,
}

/// Reads the phone of a hold. One that cannot be used does not cost the hold, but gives a warning.
pub fn read_phone(typed: Option<&str>, region: Option<PhoneRegion>) -> (Option<Phone>, Option<String>) {
    match typed.map(|typed| Phone::parse(typed, region)).transpose() {
        Ok(phone) => (phone, None),
        Err(why) => (None, Some(format!("this booking will get no texts, because its phone is unusable: {why}"))),
    }
}

impl<I: Inventory> Bookings<I> {
    pub fn get(&self, number: BookingNo) -> Option<&Booking<I::Items>> {
        self.by_number.get(number).map(Box::as_ref)
    }

    pub fn find(&self, id: &BookingId) -> Result<(BookingNo, &Booking<I::Items>), BookingRefusal> {
        let number = *self.by_id.get(id).ok_or(BookingRefusal::UnknownBooking { venue: I::VENUE })?;
        Ok((number, &self[number]))
    }

    /// Returns the numbers of the bookings that pass, in the order of their holds. It looks at every booking.
    pub fn find_all(&self, passes: impl Fn(&Booking<I::Items>) -> bool) -> Vec<BookingNo> {
        let mut found = Vec::from_iter(self.by_number.iter().filter(|(_, it)| passes(it)).map(|(number, _)| number));
        found.sort_unstable();
        found
    }

    /// Returns a booking's unpaid charges or its refunds, as the payment worker would get them now.
    pub fn open_orders(&self, id: &BookingId, kind: Kind, venue_id: &Id, now: Time) -> Vec<PaymentOrder> {
        self.find(id).map_or_else(|_| Vec::new(), |(_, booking)| booking.open_orders(kind, (I::VENUE, venue_id), now))
    }

    /// The order is not defined.
    pub fn iter(&self) -> impl Iterator<Item = (BookingNo, &Booking<I::Items>)> {
        self.by_number.iter().map(|(number, booking)| (number, &**booking))
    }

    pub fn open_payments(&self) -> OpenPayments {
        self.open_payments
    }

    pub fn first_deadline(&self) -> Option<(Time, BookingNo)> {
        self.deadlines.first().copied()
    }

    pub fn take_changes(&mut self) -> impl Iterator<Item = BookingNo> {
        self.by_number.take_changes()
    }

    /// A rule set calls this before it looks for items, so that a retry is not told that its own are taken.
    pub fn check_unused(&self, id: &BookingId) -> Result<(), BookingRefusal> {
        if self.by_id.contains_key(id) { Err(BookingRefusal::BookingExists) } else { Ok(()) }
    }

    /// Starts a booking, which has its items until it is paid for or its hold ends. Its id must be unused.
    pub fn hold(
        &mut self,
        new: NewBooking<I::Items>,
        inventory: &mut I,
        step: &mut Step<'_, impl Outcome>,
    ) -> Result<BookingOutcome<I::Description>, BookingRefusal> {
        let number = self.start(new, State::Pending, inventory, step)?;
        let booking = &self[number];
        step.count(metrics::HOLDS);
        let held = Change::Held { items: inventory.describe(&booking.items), expires_at: booking.expires_at };
        Ok(BookingOutcome::new(booking, held))
    }

    /// Starts a booking in any state, with no outcome. One that another system has sold begins as confirmed.
    pub fn start(
        &mut self,
        new: NewBooking<I::Items>,
        state: State,
        inventory: &mut I,
        step: &mut Step<'_, impl Outcome>,
    ) -> Result<BookingNo, BookingRefusal> {
        if self.by_number.len() >= MAX_BOOKINGS {
            return Err(BookingRefusal::TooManyBookings { venue: I::VENUE, limit: MAX_BOOKINGS });
        }
        let booking = Booking {
            id: new.id,
            user_id: new.user_id,
            items: new.items,
            currency: new.currency,
            refund_terms: new.refund_terms,
            state,
            expires_at: step.hold_start.plus_seconds(new.hold_seconds),
            quiet_from: new.last_start,
            phone: new.phone,
            client: new.client,
            attempts: Vec::new(),
        };
        let number = BookingNo(step.next_serial());
        self.add(number, booking, inventory);
        Ok(number)
    }

    /// Adds a booking as it is, such as one that was stored. If it is active, its items must be free.
    pub fn add(&mut self, number: BookingNo, booking: Booking<I::Items>, inventory: &mut I) {
        let earlier = self.by_id.insert(booking.id.clone(), number);
        assert!(earlier.is_none(), "two bookings never have one id");
        inventory.remember(number, &booking.items);
        self.file(number, Box::new(booking), inventory);
    }

    /// Drops a booking, with no outcome.
    pub fn forget(&mut self, number: BookingNo, inventory: &mut I) {
        let booking = self.unfile(number, inventory);
        inventory.forget(&booking.items);
        self.by_id.remove(&booking.id);
    }

    /// Changes what was booked, and has the booking remembered for as long as if it were for `last_start`. If its price
    /// falls below what was paid, the difference must be released in the same step.
    pub fn change_items(
        &mut self,
        number: BookingNo,
        last_start: Time,
        inventory: &mut I,
        change: impl FnOnce(&mut I::Items),
    ) {
        let mut booking = self.unfile(number, inventory);
        inventory.forget(&booking.items);
        change(&mut booking.items);
        booking.quiet_from = booking.quiet_from.max(last_start);
        inventory.remember(number, &booking.items);
        self.file(number, booking, inventory);
    }

    /// Changes the items of several bookings together with the inventory itself, which none of them has meanwhile.
    pub fn change_together(
        &mut self,
        numbers: &[BookingNo],
        inventory: &mut I,
        change_inventory: impl FnOnce(&mut I),
        mut change: impl FnMut(&mut I::Items),
    ) {
        let bookings = Vec::from_iter(numbers.iter().map(|number| (*number, self.unfile(*number, inventory))));
        change_inventory(inventory);
        for (number, mut booking) in bookings {
            change(&mut booking.items);
            self.file(number, booking, inventory);
        }
    }

    pub fn change_terms(&mut self, number: BookingNo, terms: RefundTerms, inventory: &mut I) {
        self.amend(number, inventory, |booking| booking.refund_terms = terms);
    }

    pub fn forget_phone(&mut self, phone: Phone, inventory: &mut I) {
        for number in self.find_all(|booking| booking.phone == Some(phone)) {
            self.amend(number, inventory, |booking| (booking.phone, booking.client) = (None, None));
        }
    }

    /// This is the only way to change a booking.
    pub(super) fn amend<R>(
        &mut self,
        number: BookingNo,
        inventory: &mut I,
        change: impl FnOnce(&mut Booking<I::Items>) -> R,
    ) -> R {
        let mut booking = self.unfile(number, inventory);
        let result = change(&mut booking);
        self.file(number, booking, inventory);
        result
    }

    fn file(&mut self, number: BookingNo, booking: Box<Booking<I::Items>>, inventory: &mut I) {
        if booking.state.is_active() {
            inventory.take(number, &booking);
        }
        self.deadlines.insert((booking.deadline(), number));
        self.open_payments.count(&booking.attempts, 1);
        self.by_number.insert(number, booking);
    }

    fn unfile(&mut self, number: BookingNo, inventory: &mut I) -> Box<Booking<I::Items>> {
        let booking = self.by_number.remove(number).expect("only a known booking is changed");
        if booking.state.is_active() {
            inventory.give_back(number, &booking);
        }
        self.deadlines.remove(&(booking.deadline(), number));
        self.open_payments.count(&booking.attempts, -1);
        booking
    }
}

impl<I: Inventory> std::ops::Index<BookingNo> for Bookings<I> {
    type Output = Booking<I::Items>;

    fn index(&self, number: BookingNo) -> &Self::Output {
        &self.by_number[number]
    }
}

impl<I: Inventory> Default for Bookings<I> {
    fn default() -> Self {
        Self {
            by_number: TrackedMap::default(),
            by_id: HashMap::default(),
            deadlines: BTreeSet::new(),
            open_payments: OpenPayments::default(),
        }
    }
}
