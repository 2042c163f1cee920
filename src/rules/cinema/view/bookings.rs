//! A booking, as its buyer and the staff see it.

use serde::Serialize;
use utoipa::ToSchema;

use super::Listing;
use crate::booking::view::Account;
use crate::booking::{Booking, BookingId, BookingNo, State};
use crate::engine::EntityId;
use crate::payment::{Kind, PaymentOrder};
use crate::rules::cinema::actions::{each_ticket, waived};
use crate::rules::cinema::show::ShowId;
use crate::rules::cinema::state::Cinema;
use crate::rules::cinema::tickets::{self, ShowTickets};
use crate::values::{Id, Money, Time};

#[derive(Serialize, ToSchema)]
#[schema(as = Booking)]
pub struct BookingView {
    #[serde(flatten)]
    pub account: Account,
    tickets: Vec<Tickets>,
    /// Whether some show of it has yet to end.
    #[serde(skip)]
    pub is_ahead: bool,
}

#[derive(Serialize, ToSchema)]
pub struct Tickets {
    show: Listing,
    seats: Vec<String>,
    quantity: u32,
    /// What each has cost, in the order of `seats`.
    prices: Vec<Money>,
    /// How much of each one's price was a gift. An exchange takes it off the new seat's price.
    waived: Vec<Money>,
    /// Whether each has been used, in the same order.
    admitted: Vec<bool>,
    /// How much of a ticket's price a cancellation would give back now. The sum is rounded up.
    refund_percent: u32,
}

impl AsRef<Account> for BookingView {
    fn as_ref(&self) -> &Account {
        &self.account
    }
}

impl Cinema {
    /// Returns the id of the booking that a link has led to.
    pub fn booking_id(&self, entity: EntityId) -> Option<&Id> {
        self.bookings.get(BookingNo(entity.number())).map(|booking| &booking.id.0)
    }

    pub fn booking(&self, cinema_id: &str, booking_id: &str, now: Time) -> Option<BookingView> {
        let (_, booking) = self.bookings.find(&BookingId(booking_id.into())).ok()?;
        let all = &booking.items.0;
        let is_unused = all.iter().all(|tickets| tickets.admitted.is_empty());
        Some(BookingView {
            account: Account::of(booking, self.programme.refund_due(booking, all, now).filter(|_| is_unused)),
            tickets: all.iter().map(|tickets| self.tickets(cinema_id, booking, tickets, now)).collect(),
            is_ahead: all.iter().any(|tickets| self.programme[tickets.show].ends_at() > now),
        })
    }

    /// Lists the ids of a show's bookings that were paid for, latest first. With a `seat` it lists the active one that
    /// has that seat. It returns `None` if there is no such show.
    pub fn bookings_at(&self, show_id: &str, seat: Option<&str>, most: usize) -> Option<Vec<Id>> {
        let (number, show) = self.programme.find(&ShowId(show_id.into()))?;
        let seat =
            seat.map(|name| show.hall().and_then(|hall| hall.find(name).or_else(|| hall.find(&name.to_uppercase()))));
        let is_wanted = |booking: &&Booking<tickets::Tickets>| match (booking.items.at(number), seat) {
            (None, _) => false,
            (Some(own), Some(seat)) => booking.state.is_active() && seat.is_some_and(|seat| own.seats.contains(&seat)),
            (Some(_), None) => {
                booking.state == State::Confirmed || booking.attempts.iter().any(|it| it.refund.is_some())
            }
        };
        // A cancelled show has dropped its list, and its bookings are those that the counter may owe money for.
        let of_cancelled = show.is_cancelled().then(|| self.bookings.find_all(|booking| is_wanted(&booking)));
        let all =
            of_cancelled.as_deref().unwrap_or(show.bookings()).iter().rev().filter_map(|it| self.bookings.get(*it));
        Some(all.filter(is_wanted).take(most).map(|booking| booking.id.0.clone()).collect())
    }

    /// Returns a booking's unpaid charges, or its refunds, as the payment worker would be told of them.
    pub fn open_orders(&self, cinema_id: &Id, booking_id: &str, kind: Kind, now: Time) -> Vec<PaymentOrder> {
        self.bookings.open_orders(&BookingId(booking_id.into()), kind, cinema_id, now)
    }

    fn tickets(
        &self,
        cinema_id: &str,
        booking: &Booking<tickets::Tickets>,
        tickets: &ShowTickets,
        now: Time,
    ) -> Tickets {
        let (show, each) = (&self.programme[tickets.show], each_ticket(self, booking, tickets));
        Tickets {
            show: self.listing(cinema_id, show, now),
            seats: self.programme.name_seats(tickets).seats.into_iter().map(String::from).collect(),
            quantity: tickets.quantity,
            prices: each.iter().map(|ticket| ticket.price).collect(),
            waived: waived(self, booking, tickets.show, &each),
            admitted: each.iter().map(|ticket| ticket.is_admitted).collect(),
            refund_percent: booking.refund_terms.percent(now, show.details.starts_at),
        }
    }
}
