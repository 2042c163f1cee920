//! A booking, as its buyer and the staff see it.

use serde::Serialize;
use utoipa::ToSchema;

use super::Listing;
use super::seat_map::RefundView;
use crate::booking::{Booking, BookingId, BookingNo, State, Tender};
use crate::engine::EntityId;
use crate::notification::Stamp;
use crate::payment::{Kind, PaymentOrder};
use crate::rules::cinema::actions::{each_ticket, waived};
use crate::rules::cinema::show::ShowId;
use crate::rules::cinema::state::Cinema;
use crate::rules::cinema::tickets::{self, ShowTickets};
use crate::values::{Id, Money, Time};

#[serde_with::skip_serializing_none]
#[derive(Serialize, ToSchema)]
#[schema(as = Booking)]
pub struct BookingView {
    pub booking_id: String,
    /// `pending`, `confirmed`, `expired` or `cancelled`.
    pub state: &'static str,
    expires_at: Time,
    /// The price of the tickets that it has now.
    pub amount: Money,
    tickets: Vec<Tickets>,
    /// The state of each attempt at paying: `in_flight`, `unknown`, `declined`, `approved`, `refunding`, `refund_failed` or
    /// `refunded`. The last three may be about only a part of it.
    pub payments: Vec<&'static str>,
    /// The provider's code for why the latest attempt was declined, such as `insufficient_funds` or `provider_error`.
    decline_reason: Option<String>,
    /// `cash`, `terminal` or `free`, if it was sold at the counter or needed no card.
    tender: Option<&'static str>,
    /// How much of `amount` was paid at the counter, where it would go back first.
    paid_at_counter: Option<Money>,
    /// All that has gone back, or is on its way.
    refund: Option<Money>,
    /// How much of that the staff have yet to hand back.
    owed_at_counter: Option<Money>,
    /// How much of `owed_at_counter` goes back by the terminal. The rest is cash.
    owed_by_terminal: Option<Money>,
    /// What the terms have kept of tickets that were given back. Once it is cancelled, a manager's `refund` returns that.
    fee_kept: Option<Money>,
    /// What cancelling now would give back. Missing unless it is confirmed and refundable, and none of it has been used.
    refundable: Option<Money>,
    /// Its own terms, which are the cinema's when it was held.
    refunds: Vec<RefundView>,
    /// The last four digits of its phone.
    phone_ending: Option<String>,
    #[serde(skip)]
    pub stamp: Stamp,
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

impl Cinema {
    /// Returns the id of the booking that a link has led to.
    pub fn booking_id(&self, entity: EntityId) -> Option<&Id> {
        self.bookings.get(BookingNo(entity.number())).map(|booking| &booking.id.0)
    }

    pub fn booking(&self, cinema_id: &str, booking_id: &str, now: Time) -> Option<BookingView> {
        let (_, booking) = self.bookings.find(&BookingId(booking_id.into())).ok()?;
        let (all, attempts) = (&booking.items.0, &booking.attempts);
        let is_refundable = booking.state == State::Confirmed && all.iter().all(|tickets| tickets.admitted.is_empty());
        let phone = booking.phone.map(|phone| phone.e164());
        let price = if booking.state == State::Confirmed { booking.amount().0 } else { 0 };
        let fees = Money(booking.takings().map(|(_, kept)| kept.0).sum::<i64>() - price);
        let by_terminal = attempts.iter().filter(|it| it.tender == Some(Tender::Terminal)).map(|it| it.owed().0).sum();
        Some(BookingView {
            booking_id: booking_id.into(),
            state: booking.state.into(),
            expires_at: booking.expires_at,
            amount: booking.amount(),
            tickets: all.iter().map(|tickets| self.tickets(cinema_id, booking, tickets, now)).collect(),
            payments: attempts.iter().map(|attempt| attempt.state.into()).collect(),
            decline_reason: attempts.last().and_then(|attempt| attempt.reason.as_deref()).map(Into::into),
            tender: booking.tender().map(Into::into),
            refund: attempts.iter().filter_map(|attempt| attempt.refund).reduce(|all, refund| Money(all.0 + refund.0)),
            paid_at_counter: Some(booking.paid_at_counter()).filter(|paid| paid.0 > 0),
            owed_at_counter: Some(booking.owed_at_counter()).filter(|owed| owed.0 > 0),
            owed_by_terminal: (by_terminal > 0).then_some(Money(by_terminal)),
            fee_kept: (fees.0 > 0).then_some(fees),
            refundable: self.programme.refund_due(booking, all, now).filter(|_| is_refundable),
            refunds: RefundView::of(&booking.refund_terms),
            phone_ending: phone.map(|phone| phone[phone.len().saturating_sub(4)..].into()),
            stamp: booking.stamp(),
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
