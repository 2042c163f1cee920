//! The texts that a booking's guest is sent.

use crate::booking::{Approval, BookingNo};
use crate::notification::{Admission, Notification};
use crate::rules::cinema::outcome::Step;
use crate::rules::cinema::show::ShowNo;
use crate::rules::cinema::state::Cinema;
use crate::rules::cinema::tickets::ShowTickets;
use crate::values::Money;

const TEXT_LASTS_SECONDS: u32 = 86_400;

pub fn text_approval(cinema: &Cinema, number: BookingNo, approval: Approval, step: &mut Step<'_>) {
    let kind = match approval {
        Approval::Confirmed => "booking_confirmed",
        Approval::PaidTwice => "extra_payment_returned",
        Approval::TooLate => "payment_returned",
    };
    let booking = &cinema.bookings[number];
    text_about(cinema, number, kind, &booking.items.0, Some(booking.amount()), step);
}

/// This must come before the booking is cancelled, which may drop its phone.
pub fn text_cancellation(
    cinema: &Cinema,
    number: BookingNo,
    cancelled_show: Option<ShowNo>,
    refund: Money,
    step: &mut Step<'_>,
) {
    let kind = if cancelled_show.is_some() { "show_cancelled" } else { "booking_cancelled" };
    let booking = &cinema.bookings[number];
    let tickets =
        cancelled_show.and_then(|show| booking.items.at(show)).map_or(&booking.items.0[..], std::slice::from_ref);
    text_refund(cinema, number, kind, tickets, refund, step);
}

/// The text gives the amount only if that is on its way to a card. The booking's page says what the counter owes.
pub fn text_refund(
    cinema: &Cinema,
    number: BookingNo,
    kind: &'static str,
    tickets: &[ShowTickets],
    refund: Money,
    step: &mut Step<'_>,
) {
    let booking = &cinema.bookings[number];
    let is_by_card = booking.paid_by().is_some() && booking.paid_at_counter().0 == 0;
    text_about(cinema, number, kind, tickets, is_by_card.then_some(refund), step);
}

/// Texts a booking's guest, if there is a phone, about the earliest of some of its tickets.
pub fn text_about(
    cinema: &Cinema,
    number: BookingNo,
    kind: &'static str,
    tickets: &[ShowTickets],
    amount: Option<Money>,
    step: &mut Step<'_>,
) {
    let Cinema { catalog, programme, bookings } = cinema;
    let booking = &bookings[number];
    let earliest = tickets.iter().min_by_key(|tickets| programme[tickets.show].details.starts_at);
    let (Some(phone), Some(tickets)) = (booking.phone, earliest) else { return };

    let details = &programme[tickets.show].details;
    let admission = Admission {
        cinema_id: step.venue_id.clone(),
        booking_id: booking.id.0.clone(),
        movie: details.title.clone(),
        starts_at: details.starts_at,
        shows: booking.items.0.len() as i32,
        seats: programme.name_seats(tickets).seats,
        quantity: tickets.quantity.cast_signed(),
        amount,
        currency: booking.currency,
    };
    let serial = step.next_serial();
    let stale_at = step.hold_start.plus_seconds(TEXT_LASTS_SECONDS);
    step.notify(Notification {
        created_at: Some(step.hold_start),
        venue_name: Some(catalog.name.clone()),
        timezone: Some(catalog.timezone.clone()),
        admission: Some(Box::new(admission)),
        ..Notification::new(&step.public_id(serial), booking.stamp(), kind, phone, stale_at)
    });
}
