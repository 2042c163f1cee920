//! Finds which of a booking's tickets an event is about. In doubt it refuses, so that a `cancel` for one seat never
//! refunds three.

use crate::booking::{Booking, Tender};
use crate::rules::cinema::command::Portion;
use crate::rules::cinema::hall::SeatNo;
use crate::rules::cinema::outcome::OfBooking;
use crate::rules::cinema::refusal::Refusal;
use crate::rules::cinema::show::{Show, ShowNo};
use crate::rules::cinema::state::Cinema;
use crate::rules::cinema::tickets::{ShowTickets, Ticket, Tickets};
use crate::values::Money;

/// A booking's tickets at one show, each with whether the event is about it.
pub struct Choice {
    pub show: ShowNo,
    pub tickets: Vec<(Ticket, bool)>,
}

/// Says whether a number of tickets will do in place of the names of their seats.
#[derive(Clone, Copy, PartialEq)]
pub enum Naming {
    Needed,
    Optional,
}

impl Choice {
    pub fn chosen(&self) -> Vec<Ticket> {
        self.tickets.iter().filter(|(_, is_chosen)| *is_chosen).map(|(ticket, _)| *ticket).collect()
    }

    pub fn others(&self) -> Vec<Ticket> {
        self.tickets.iter().filter(|(_, is_chosen)| !is_chosen).map(|(ticket, _)| *ticket).collect()
    }

    pub fn as_tickets(&self) -> ShowTickets {
        ShowTickets::of(self.show, &self.chosen(), None)
    }
}

/// With no portions, all tickets are chosen. Otherwise the shows that none is about are left out.
pub fn choose(
    cinema: &Cinema,
    booking: &Booking<Tickets>,
    portions: &[Portion],
    naming: Naming,
) -> Result<Vec<Choice>, Refusal> {
    let Tickets(all) = &booking.items;
    if portions.is_empty() {
        return all.iter().map(|tickets| choose_at(cinema, booking, tickets, &Portion::default(), naming)).collect();
    }
    let mut choices = Vec::<Choice>::new();
    for portion in portions {
        let is_about = |tickets: &&ShowTickets| {
            portion.show_id.as_ref().is_none_or(|id| *id == cinema.programme[tickets.show].details.id)
        };
        let tickets = all.iter().find(is_about).ok_or(Refusal::FieldMismatch("show_id"))?;
        if portion.show_id.is_none() && all.len() > 1 || choices.iter().any(|choice| choice.show == tickets.show) {
            return Err(Refusal::PartOfBooking("it does not name each of its shows once"));
        }
        choices.push(choose_at(cinema, booking, tickets, portion, naming)?);
    }
    Ok(choices)
}

pub fn is_whole(booking: &Booking<Tickets>, choices: &[Choice]) -> bool {
    choices.len() == booking.items.0.len() && choices.iter().all(|choice| choice.others().is_empty())
}

pub fn each_ticket(cinema: &Cinema, booking: &Booking<Tickets>, tickets: &ShowTickets) -> Vec<Ticket> {
    let todays = cinema.catalog.prices(&cinema.programme[tickets.show], &tickets.seats, tickets.quantity);
    tickets.each(todays, booking.currency)
}

pub fn describe(cinema: &Cinema, booking: &Booking<Tickets>, tickets: &[ShowTickets]) -> OfBooking {
    let seats = tickets.iter().map(|tickets| cinema.programme.name_seats(tickets)).collect();
    OfBooking { booking_id: booking.id.clone(), currency: booking.currency, seats }
}

/// Refuses seats among which is only one half of a seat for two.
pub fn check_halves(show: &Show, seats: &[SeatNo]) -> Result<(), Refusal> {
    let Some(hall) = show.hall() else { return Ok(()) };
    let is_alone = |seat: &&SeatNo| hall.other_half(**seat).is_some_and(|other| !seats.contains(&other));
    let alone = Vec::from_iter(seats.iter().filter(is_alone).map(|seat| hall.name_of(*seat)));
    if alone.is_empty() { Ok(()) } else { Err(Refusal::HalfASeat(show.details.id.clone(), alone)) }
}

/// Refuses to part the halves of a seat for two. One that was sold by halves, before it was such a seat, may be.
pub fn check_pairs_stay(show: &Show, choice: &Choice) -> Result<(), Refusal> {
    let others = Vec::from_iter(choice.others().iter().filter_map(|ticket| ticket.seat));
    let is_parted =
        |seat: &SeatNo| show.hall().and_then(|hall| hall.other_half(*seat)).is_some_and(|it| others.contains(&it));
    check_halves(show, &Vec::from_iter(choice.chosen().iter().filter_map(|ticket| ticket.seat).filter(is_parted)))
}

/// Refuses to put a wheelchair place back on sale without the companion's seat that was bought with it.
pub fn check_companions_go(show: &Show, choice: &Choice) -> Result<(), Refusal> {
    let Some(hall) = show.hall() else { return Ok(()) };
    let [gone, kept] =
        [choice.chosen(), choice.others()].map(|all| Vec::from_iter(all.iter().filter_map(|it| it.seat)));
    let is_beside = |seat: SeatNo, places: &[SeatNo]| hall.wheelchairs_of(seat).any(|place| places.contains(&place));
    let alone = kept.iter().filter(|seat| is_beside(**seat, &gone) && !is_beside(**seat, &kept));
    let alone = Vec::from_iter(alone.map(|seat| hall.name_of(*seat)));
    if alone.is_empty() { Ok(()) } else { Err(Refusal::CompanionSeat(show.details.id.clone(), alone)) }
}

/// Returns how much of each ticket's price was a gift, which an exchange carries over. Only a free booking has any.
pub fn waived(cinema: &Cinema, booking: &Booking<Tickets>, show: ShowNo, tickets: &[Ticket]) -> Vec<Money> {
    let is_gift = booking.takings().any(|(tender, _)| tender == Some(Tender::Free));
    let seats = Vec::from_iter(tickets.iter().filter_map(|ticket| ticket.seat));
    let todays = cinema.catalog.prices(&cinema.programme[show], &seats, tickets.len() as u32).filter(|_| is_gift);
    let waived = |(index, ticket): (usize, &Ticket)| {
        todays.as_ref().map_or(Money(0), |todays| Money((todays[index].0 - ticket.price.0).max(0)))
    };
    tickets.iter().enumerate().map(waived).collect()
}

/// Refuses a choice among which is a ticket that has been used.
pub fn check_unused(cinema: &Cinema, choice: &Choice) -> Result<(), Refusal> {
    let used = Vec::from_iter(choice.chosen().into_iter().filter(|ticket| ticket.is_admitted));
    if used.is_empty() {
        return Ok(());
    }
    let named = cinema.programme.name_seats(&ShowTickets::of(choice.show, &used, None));
    Err(Refusal::AlreadyAdmitted(named.show_id, named.seats))
}

fn choose_at(
    cinema: &Cinema,
    booking: &Booking<Tickets>,
    tickets: &ShowTickets,
    portion: &Portion,
    naming: Naming,
) -> Result<Choice, Refusal> {
    let (show, each) = (&cinema.programme[tickets.show], each_ticket(cinema, booking, tickets));
    let quantity = portion.quantity.map(|quantity| quantity.max(0) as usize);
    let mut chosen = Vec::from_iter(0..each.len());
    if let Some(named) = portion.seats.as_ref().filter(|named| !named.is_empty() || show.hall().is_some()) {
        let own = cinema.programme.name_seats(tickets).seats;
        let mut foreign = named.iter().filter(|seat| !own.contains(seat)).peekable();
        if foreign.peek().is_some() {
            return Err(Refusal::unknown_seats(&show.details.id, foreign, "the booking"));
        }
        chosen.retain(|index| named.contains(&own[*index]));
    } else if let Some(quantity) = quantity.filter(|quantity| *quantity < each.len()) {
        if naming == Naming::Needed && show.hall().is_some() {
            return Err(Refusal::PartOfBooking("it does not name the seats"));
        }
        chosen.sort_by_key(|index| each[*index].is_admitted);
        chosen.truncate(quantity);
    }
    if quantity.is_some_and(|quantity| quantity != chosen.len()) {
        return Err(Refusal::FieldMismatch("quantity"));
    }
    let choice = Choice {
        show: tickets.show,
        tickets: (0..).zip(each).map(|(index, it)| (it, chosen.contains(&index))).collect(),
    };
    let is_of_type = |seat_type: &str| show.are_of_type(&choice.as_tickets().seats, seat_type);
    if chosen.is_empty() || !portion.seat_type.as_deref().is_none_or(is_of_type) {
        return Err(Refusal::PartOfBooking("it does not name the seats"));
    }
    Ok(choice)
}
