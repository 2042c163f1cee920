//! Finding and pricing the seats that a hold asks for. It gets all of them, or none.

use std::borrow::Cow;

use fixedbitset::FixedBitSet;
use foldhash::HashSet;

use super::{portions, queueing, scheduling};
use crate::booking::{NewBooking, read_phone};
use crate::rules::cinema::best_seats;
use crate::rules::cinema::catalog::Catalog;
use crate::rules::cinema::command::{Hold, Seats, WantedSeats};
use crate::rules::cinema::hall::SeatNo;
use crate::rules::cinema::outcome::{Outcome, Step};
use crate::rules::cinema::programme::Programme;
use crate::rules::cinema::refusal::Refusal;
use crate::rules::cinema::show::Show;
use crate::rules::cinema::state::Cinema;
use crate::rules::cinema::tickets::{ShowTickets, Ticket, Tickets};
use crate::values::{Id, Money, Phone, Time};

/// One client may hold one in so many of a show's seats. That is room for a crowd on one wifi, and
/// leaves most of the show to others when a script takes all that it can.
const CLIENT_SHARE: u32 = 3;
/// This keeps a booking's outcomes within a Kafka record.
const MAX_SEATS_AT_COUNTER: u32 = 1_000;

/// What a show has to choose from.
pub struct Offer<'a> {
    show: &'a Show,
    unavailable: Cow<'a, FixedBitSet>,
    places_left: u32,
}

impl<'a> Offer<'a> {
    pub fn of(show: &'a Show) -> Self {
        Self { show, unavailable: show.unavailable(), places_left: show.places_left() }
    }

    /// Adds seats that are being given back, unless they are blocked.
    pub fn count_as_free(&mut self, tickets: &ShowTickets) {
        for seat in tickets.seats.iter().map(|seat| *seat as usize).filter(|seat| !self.show.blocked().contains(*seat))
        {
            self.unavailable.to_mut().remove(seat);
        }
        self.places_left += tickets.quantity;
    }

    fn is_free(&self, seat: SeatNo) -> bool {
        !self.unavailable.contains(seat as usize)
    }
}

pub fn hold(cinema: &mut Cinema, hold: Hold, step: &mut Step<'_>) -> Result<Outcome, Refusal> {
    let Cinema { catalog, programme, bookings } = cinema;
    bookings.check_unused(&hold.booking_id)?;
    let (phone, warning) = read_phone(hold.phone.as_deref(), hold.phone_region.or(catalog.phone_region));
    let tickets = find_tickets(catalog, programme, &hold, phone, step.at)?;
    let shows = || tickets.iter().map(|tickets| &programme[tickets.show].details);
    let currency = programme[tickets[0].show].details.currency;
    if shows().any(|show| show.currency != currency) {
        return Err(Refusal::MixedCurrencies);
    }
    Money::sum(tickets.iter().map(|tickets| Some(tickets.amount))).ok_or(Refusal::AmountTooLarge)?;
    let queue_place = tickets.iter().find_map(|tickets| tickets.queue_place);
    let new = NewBooking {
        id: hold.booking_id,
        user_id: hold.user_id,
        last_start: shows().map(|show| show.starts_at).max().unwrap_or_default(),
        items: Tickets(tickets),
        currency,
        refund_terms: catalog.refund_terms.clone(),
        hold_seconds: catalog.hold_seconds,
        phone,
        client: hold.client,
    };
    let outcome = bookings.hold(new, programme, step)?;
    Ok(Outcome::Held { outcome, queue_place, is_at_counter: hold.is_at_counter, warning })
}

fn find_tickets(
    catalog: &Catalog,
    programme: &Programme,
    hold: &Hold,
    phone: Option<Phone>,
    now: Time,
) -> Result<Vec<ShowTickets>, Refusal> {
    let mut found: Vec<ShowTickets> = Vec::with_capacity(hold.wanted.len());
    // A number is that of one waiting room.
    let mut queue_number = hold.queue_number;
    for wanted in &hold.wanted {
        let (number, show) = scheduling::find_show(programme, &wanted.show_id)?;
        if show.is_over(now) && hold.is_at_counter {
            return Err(Refusal::SalesClosed(wanted.show_id.clone()));
        }
        let mut queue_place = None;
        if !hold.is_at_counter {
            check_on_sale(catalog, show, now)?;
            queue_place = queueing::check_turn(show, &mut queue_number)?;
        }
        if found.iter().any(|tickets| tickets.show == number) {
            return Err(Refusal::InvalidSeats(wanted.show_id.clone(), "a booking names each show once"));
        }
        let offer = Offer::of(show);
        let named = find_named(show, wanted)?;
        check_number(catalog, show, hold, phone, wanted.seats.count())?;
        let tickets = ShowTickets::of(number, &pick_from(catalog, &offer, wanted, named)?, queue_place);
        let share = (show.details.capacity / CLIENT_SHARE).max(catalog.max_seats);
        if hold.client.as_ref().is_some_and(|client| show.pending_of_client(client) + tickets.quantity > share) {
            return Err(Refusal::ClientShare(wanted.show_id.clone()));
        }
        if !hold.is_at_counter {
            check_companions(&offer, &tickets.seats)?;
        }
        found.push(tickets);
    }
    Ok(found)
}

fn check_on_sale(catalog: &Catalog, show: &Show, now: Time) -> Result<(), Refusal> {
    match show.details.sales_open_at {
        _ if now > catalog.sales_close_at(show) => Err(Refusal::SalesClosed(show.details.id.clone())),
        Some(opening) if now < opening => Err(Refusal::SalesNotOpen(show.details.id.clone(), opening)),
        _ => Ok(()),
    }
}

/// Checks the limits on how many seats one buyer takes.
fn check_number(
    catalog: &Catalog,
    show: &Show,
    hold: &Hold,
    phone: Option<Phone>,
    quantity: u32,
) -> Result<(), Refusal> {
    let show_id = || show.details.id.clone();
    if hold.is_at_counter {
        return if quantity > MAX_SEATS_AT_COUNTER {
            Err(Refusal::TooManySeats(show_id(), MAX_SEATS_AT_COUNTER))
        } else {
            Ok(())
        };
    }
    if show.pending_of_user(&hold.user_id) + quantity > catalog.max_seats {
        return Err(Refusal::TooManySeats(show_id(), catalog.max_seats));
    }
    let broken = catalog.max_tickets.filter(|most| show.seats_of_buyer(&hold.user_id, phone) + quantity > *most);
    broken.map_or(Ok(()), |most| Err(Refusal::TooManyTickets(show_id(), most)))
}

/// A companion's seat is kept for as long as a wheelchair place beside it is free, unless it is taken with such a place.
fn check_companions(offer: &Offer<'_>, seats: &[SeatNo]) -> Result<(), Refusal> {
    let Some(hall) = offer.show.hall() else { return Ok(()) };
    let is_kept = |seat: &&SeatNo| {
        hall.wheelchairs_of(**seat).any(|place| offer.is_free(place))
            && !hall.wheelchairs_of(**seat).any(|place| seats.contains(&place))
    };
    let kept = Vec::from_iter(seats.iter().filter(is_kept).map(|seat| hall.name_of(*seat)));
    if kept.is_empty() { Ok(()) } else { Err(Refusal::CompanionSeat(offer.show.details.id.clone(), kept)) }
}

/// Finds and prices the seats that are wanted, with no regard to who wants them.
pub fn pick(catalog: &Catalog, offer: &Offer<'_>, wanted: &WantedSeats) -> Result<Vec<Ticket>, Refusal> {
    pick_from(catalog, offer, wanted, find_named(offer.show, wanted)?)
}

/// An unreserved show gives no seats, so for one this only checks that there is room.
fn pick_from(
    catalog: &Catalog,
    offer: &Offer<'_>,
    wanted: &WantedSeats,
    named: Vec<SeatNo>,
) -> Result<Vec<Ticket>, Refusal> {
    let (show_id, quantity) = (|| wanted.show_id.clone(), wanted.seats.count());
    let seats = match (&wanted.seats, offer.show.hall()) {
        (Seats::Named(names), _) => {
            let taken = names.iter().zip(&named).filter(|(_, seat)| !offer.is_free(**seat));
            let taken = Vec::from_iter(taken.map(|(name, _)| name.clone()));
            if !taken.is_empty() {
                return Err(Refusal::SeatsUnavailable(show_id(), taken));
            }
            portions::check_halves(offer.show, &named)?;
            named
        }
        (Seats::Any { .. }, Some(hall)) => {
            let best = best_seats::choose(hall, &offer.unavailable, quantity, wanted.seat_type.as_deref());
            best.ok_or_else(|| Refusal::NoAdjacentSeats(show_id()))?.collect()
        }
        (Seats::Any { .. }, None) if offer.places_left < quantity => {
            return Err(Refusal::SoldOut(show_id(), offer.places_left));
        }
        (Seats::Any { .. }, None) => Vec::new(),
    };
    let prices = catalog.prices(offer.show, &seats, quantity);
    let prices = prices
        .filter(|prices| Money::sum(prices.iter().copied().map(Some)).is_some())
        .ok_or(Refusal::AmountTooLarge)?;
    let ticket = |(index, price)| Ticket { seat: seats.get::<usize>(index).copied(), price, is_admitted: false };
    Ok(prices.into_iter().enumerate().map(ticket).collect())
}

/// Returns the seats that are asked for by name, if any are.
fn find_named(show: &Show, wanted: &WantedSeats) -> Result<Vec<SeatNo>, Refusal> {
    let invalid = |why| Refusal::InvalidSeats(wanted.show_id.clone(), why);
    if wanted.seats.count() == 0 {
        return Err(invalid("a hold needs at least one seat"));
    }
    let named = if let Seats::Named(names) = &wanted.seats { find_by_names(show, names)? } else { Vec::new() };
    if wanted.seat_type.as_ref().is_some_and(|seat_type| !show.are_of_type(&named, seat_type)) {
        return Err(invalid("some of these seats are not of that seat_type"));
    }
    Ok(named)
}

pub fn find_by_names(show: &Show, names: &[Id]) -> Result<Vec<SeatNo>, Refusal> {
    let show_id = &show.details.id;
    let mut seen = HashSet::with_capacity_and_hasher(names.len(), Default::default());
    if !names.iter().all(|name| seen.insert(name)) {
        return Err(Refusal::InvalidSeats(show_id.clone(), "a seat is named twice"));
    }
    let Some(hall) = show.hall() else {
        return Err(Refusal::InvalidSeats(
            show_id.clone(),
            "this show is unreserved, so it has a quantity and no seats",
        ));
    };
    let seats: Option<Vec<SeatNo>> = names.iter().map(|name| hall.find(name)).collect();
    seats.ok_or_else(|| {
        Refusal::unknown_seats(show_id, names.iter().filter(|name| hall.find(name).is_none()), "the show")
    })
}
