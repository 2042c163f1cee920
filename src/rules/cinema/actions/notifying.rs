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
    let all = &cinema.bookings[number].items;
    let refund = cinema.bookings[number].paid_by().map(|_| refund);
    match cancelled_show.and_then(|show| all.at(show)) {
        Some(tickets) => text(cinema, number, "show_cancelled", (tickets, all.0.len()), refund, step),
        None => text_about(cinema, number, "booking_cancelled", &all.0, refund, step),
    }
}

/// Texts a booking's guest about some of its tickets, and names the earliest show among them.
pub fn text_about(
    cinema: &Cinema,
    number: BookingNo,
    kind: &'static str,
    tickets: &[ShowTickets],
    amount: Option<Money>,
    step: &mut Step<'_>,
) {
    if let Some(earliest) = tickets.iter().min_by_key(|tickets| cinema.programme[tickets.show].details.starts_at) {
        text(cinema, number, kind, (earliest, tickets.len()), amount, step);
    }
}

/// Sends nothing if there is no phone. `shows` is how many shows the text is about.
fn text(
    cinema: &Cinema,
    number: BookingNo,
    kind: &'static str,
    (tickets, shows): (&ShowTickets, usize),
    amount: Option<Money>,
    step: &mut Step<'_>,
) {
    let Cinema { catalog, programme, bookings } = cinema;
    let booking = &bookings[number];
    let Some(phone) = booking.phone else { return };

    let details = &programme[tickets.show].details;
    let admission = Admission {
        cinema_id: step.venue_id.clone(),
        booking_id: booking.id.0.clone(),
        movie: details.title.clone(),
        starts_at: details.starts_at,
        shows: shows as i32,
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
