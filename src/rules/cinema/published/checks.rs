//! The checks that make a command of an event.

use super::event::{self, CinemaEvent, ShowWish};
use super::settings;
use super::types::{EVENT_TYPES, MAX_JOINING};
use crate::booking::{BookingId, PaymentKey, Report, Tender, check_method};
use crate::engine::Event;
use crate::rules::cinema::command::{
    Block, BlockPlace, Canceller, Command, Conditions, Exchange, Hold, Portion, Request, Seats, WantedSeats,
};
use crate::rules::cinema::show::{ScreenId, ShowId};
use crate::values::Id;
use crate::wire::checks::{self, Checked, at_most, first_given, id, invalid, needed, optional_id, unless_blank};
use crate::wire::{self, Count, Text};

/// This keeps a booking's outcomes within a Kafka record, however JSON must escape the seats' names.
const MAX_SEATS_A_BOOKING: usize = 1_000;
const MAX_SHOWS_A_BOOKING: usize = 20;
const MAX_SEATS_A_BLOCK: usize = 2_000;

pub fn check(mut event: CinemaEvent) -> Checked<Event<Request>> {
    let guarded = event::guarded_on(&event.kind);
    if !guarded.is_empty() {
        wire::refuse_slips(event.unknown_fields.take(), guarded)?;
    }
    let request = match command(&mut event)? {
        Some(command) => Some(Request { conditions: conditions(&mut event, &command)?, command }),
        None => None,
    };
    Ok(Event {
        event_id: id("event_id", Some(event.event_id))?,
        venue_id: id("cinema_id", Some(event.cinema_id))?,
        at: event.at,
        key_name: id("key_name", event.key_name).ok(),
        command: request,
    })
}

/// Takes the fields that the event's type uses out of it, and leaves the others. A tick has no command.
fn command(event: &mut CinemaEvent) -> Checked<Option<Command>> {
    let mut booking_id = || id("booking_id", event.booking_id.take()).map(BookingId);
    let mut key = || id("payment_key", event.payment_key.take()).map(PaymentKey);
    Ok(Some(match event.kind.as_str() {
        "hold" => Command::Hold(Hold {
            booking_id: booking_id()?,
            user_id: id("user_id", event.user_id.take())?,
            phone: event.phone.take().map(|phone| phone.0),
            phone_region: checks::phone_region(event.phone_region.take())?,
            client: optional_id("client_hash", event.client_hash.take())?,
            // No visitor has a number that is out of range, so such a hold is refused where a number is needed.
            queue_number: event.queue_number.and_then(|number| number.try_into().ok()),
            is_at_counter: event.at_counter == Some(true),
            wanted: all_wanted_seats(event)?,
        }),
        "take_payment" => Command::TakePayment {
            booking_id: booking_id()?,
            tender: needed("tender", Tender::check(event.tender.take())?)?,
            amount: checks::amount("amount", event.amount)?,
        },
        "refund" => Command::Cancel { booking_id: booking_id()?, portions: portions(event)?, by: Canceller::Staff },
        "exchange" => Command::Exchange(Box::new(exchange(booking_id()?, event)?)),
        "hand_back" => Command::HandBack { booking_id: booking_id()?, amount: checks::amount("amount", event.amount)? },
        "admit" => Command::Admit { booking_id: booking_id()?, portions: portions(event)? },
        "resend_ticket" => Command::ResendTicket { booking_id: booking_id()? },
        "block_seats" | "unblock_seats" => Command::Block(Box::new(block(event)?)),
        "join_queue" => Command::JoinQueue {
            show_id: ShowId(id("show_id", event.show_id.take())?),
            quantity: checks::between(1, MAX_JOINING, "quantity", event.quantity.take().unwrap_or(Count(1)))?,
        },
        "amend_show" => settings::amend_show(event)?,
        "pay" => Command::Pay {
            booking_id: booking_id()?,
            key: key()?,
            method: check_method(event.method.take())?,
            amount: checks::amount("amount", event.amount)?,
        },
        "payment_result" | "refund_result" => {
            let CinemaEvent { booking_id, payment_key, provider_ref, reason, .. } = event;
            let result = event.result.take().map(Text);
            let fields = [booking_id.take(), payment_key.take(), result, provider_ref.take(), reason.take()];
            Command::Report(Report::check(&event.kind, fields, event.amount)?)
        }
        "forget_guest" => Command::ForgetGuest(checks::phone(event.phone.take(), event.phone_region.take())?),
        "cancel" => Command::Cancel {
            booking_id: booking_id()?,
            by: Canceller::Buyer { min_refund: event.min_refund.unwrap_or_default() },
            portions: portions(event)?,
        },
        "configure" => settings::configure(event)?,
        "amend" => settings::amend(event)?,
        "schedule_show" => settings::schedule_show(event)?,
        "cancel_show" => Command::CancelShow { show_id: ShowId(id("show_id", event.show_id.take())?) },
        "tick" => return Ok(None),
        other => return Err(EVENT_TYPES.unknown(other)),
    }))
}

/// Makes conditions of the fields that the command has left, and that would narrow it.
fn conditions(event: &mut CinemaEvent, command: &Command) -> Checked<Option<Box<Conditions>>> {
    let unsupported = match command {
        // A configure or amend has judged all of its fields. A result is a fact, which nothing narrows.
        Command::Configure(_) | Command::Amend(_) | Command::Report(_) => return Ok(None),
        Command::CancelShow { .. } | Command::Schedule(_) | Command::JoinQueue { .. } | Command::ForgetGuest(_) => {
            first_given(event.parts_of_a_show())
        }
        Command::AmendShow(_) => {
            first_given(event.parts_of_a_show()).or(first_given([("movie", event.movie.is_some())]))
        }
        Command::Block(block) => {
            let is_of_screen = matches!(block.place, BlockPlace::Screen(_));
            let of_a_show = [("starts_at", event.starts_at.is_some()), ("movie", event.movie.is_some())];
            first_given(event.parts_of_a_show()).or(first_given(of_a_show).filter(|_| is_of_screen))
        }
        // A refund is of whole tickets.
        Command::Cancel { by: Canceller::Staff, .. } => first_given([("amount", event.amount.is_some())]),
        _ => None,
    };
    let is_about_booking = !matches!(command, Command::Hold(_)) && command.subject().booking_id.is_some();
    let conditions = Conditions {
        unsupported: unsupported.or(first_given(event.settings())),
        user_id: unless_blank(event.user_id.take()),
        payment_key: unless_blank(event.payment_key.take()).filter(|_| is_about_booking).map(PaymentKey),
        portions: if is_about_booking { portions(event)? } else { Vec::new() },
        screen_id: unless_blank(event.screen_id.take()).map(ScreenId),
        movie_id: event.movie.take().map(|movie| movie.id.0),
        starts_at: event.starts_at,
        base_price: event.base_price,
        currency: checks::currency(event.currency.take())?,
    };
    Ok((conditions != Conditions::default()).then(|| Box::new(conditions)))
}

fn exchange(booking_id: BookingId, event: &mut CinemaEvent) -> Checked<Exchange> {
    let (seats, quantity) = (event.seats.take().filter(|seats| !seats.is_empty()), event.quantity.take());
    let mut from = portion(event.from_show_id.take(), event.from_seats.take(), None, None)?;
    from.quantity = quantity.map(|quantity| quantity.0);
    Ok(Exchange {
        booking_id,
        from,
        show_id: optional_id("show_id", event.show_id.take())?.map(ShowId),
        seats: seats
            .map(|seats| at_most(MAX_SEATS_A_BOOKING, "seats", seats))
            .transpose()?
            .map(names)
            .map(Seats::Named),
        seat_type: optional_id("seat_type", event.seat_type.take())?,
        tender: Tender::check(event.tender.take())?,
        amount: checks::amount("amount", event.amount)?,
    })
}

/// With both a show and a screen, the screen is only a condition.
fn block(event: &mut CinemaEvent) -> Checked<Block> {
    let place = match optional_id("show_id", event.show_id.take())? {
        Some(show_id) => BlockPlace::Show(ShowId(show_id)),
        None => BlockPlace::Screen(ScreenId(id("show_id or screen_id", event.screen_id.take())?)),
    };
    let seats = needed("seats", event.seats.take().filter(|seats| !seats.is_empty()))?;
    let seats = at_most(MAX_SEATS_A_BLOCK, "seats", seats)?.into_iter().map(|seat| id("a seat's name", Some(seat)));
    Ok(Block { place, seats: seats.collect::<Checked<_>>()?, is_blocked: event.kind == "block_seats" })
}

/// Reads what an event says of its booking's seats, in its own fields and in `shows`.
fn portions(event: &mut CinemaEvent) -> Checked<Vec<Portion>> {
    let own = portion(event.show_id.take(), event.seats.take(), event.quantity.take(), event.seat_type.take())?;
    let mut portions = Vec::from_iter((own != Portion::default()).then_some(own));
    for listed in at_most(MAX_SHOWS_A_BOOKING, "shows", event.shows.take().unwrap_or_default())? {
        portions.push(portion(Some(listed.show_id), listed.seats, listed.quantity, listed.seat_type)?);
    }
    Ok(portions)
}

fn portion(
    show_id: Option<Text>,
    seats: Option<Vec<Text>>,
    quantity: Option<Count>,
    seat_type: Option<Text>,
) -> Checked<Portion> {
    Ok(Portion {
        show_id: unless_blank(show_id).map(ShowId),
        seats: seats.map(|seats| at_most(MAX_SEATS_A_BOOKING, "seats", seats).map(names)).transpose()?,
        quantity: quantity.map(|quantity| quantity.0),
        seat_type: unless_blank(seat_type),
    })
}

/// A hold gives one show in its own fields, or several in `shows`.
fn all_wanted_seats(event: &mut CinemaEvent) -> Checked<Vec<WantedSeats>> {
    let (seats, quantity, seat_type) = (event.seats.take(), event.quantity, event.seat_type.take());
    let show_id = event.show_id.take();
    let Some(shows) = event.shows.take().filter(|shows| !shows.is_empty()) else {
        return Ok(vec![wanted_seats(ShowWish { show_id: needed("show_id", show_id)?, seats, quantity, seat_type })?]);
    };
    if show_id.is_some() || seats.is_some() || quantity.is_some() || seat_type.is_some() {
        let fault = "cannot stand beside show_id, seats, quantity or seat_type; give those in each of its entries";
        return Err(invalid("shows", fault));
    }
    let shows = at_most(MAX_SHOWS_A_BOOKING, "shows", shows)?;
    let wanted: Vec<_> = shows.into_iter().map(wanted_seats).collect::<Checked<_>>()?;
    let seats: u64 = wanted.iter().map(|wanted| u64::from(wanted.seats.count())).sum();
    if seats > MAX_SEATS_A_BOOKING as u64 {
        return Err(invalid("shows", &format!("has {seats} seats in all; the limit is {MAX_SEATS_A_BOOKING}")));
    }
    Ok(wanted)
}

/// Seats that are named count, with their `quantity` or without.
fn wanted_seats(given: ShowWish) -> Checked<WantedSeats> {
    let seats = match (given.seats, checks::at_least(0, "quantity", given.quantity)?) {
        (Some(seats), None) => Seats::Named(names(seats)),
        (Some(seats), Some(quantity)) if !seats.is_empty() => {
            if seats.len() != quantity as usize {
                return Err(invalid("quantity", &format!("is {quantity}, and seats names {}", seats.len())));
            }
            Seats::Named(names(seats))
        }
        (_, Some(quantity)) => Seats::Any { quantity },
        (None, None) => return Err(invalid("seats", "is missing, and so is quantity")),
    };
    Ok(WantedSeats {
        show_id: ShowId(id("show_id", Some(given.show_id))?),
        seats,
        seat_type: optional_id("seat_type", given.seat_type)?,
    })
}

fn names(seats: Vec<Text>) -> Vec<Id> {
    seats.into_iter().map(|seat| seat.0).collect()
}
