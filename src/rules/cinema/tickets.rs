//! What a booking has. Its tickets are kept together by show, and are taken apart only when some of them change.

use super::hall::SeatNo;
use super::ids::ShowNo;
use crate::booking::Priced;
use crate::values::{Currency, Money};

/// Seats at each of one or more shows. Each show is there once, with at least one ticket.
#[derive(Debug)]
pub struct Tickets(pub Vec<ShowTickets>);

#[derive(Clone, Debug)]
pub struct ShowTickets {
    pub show: ShowNo,
    /// This is empty for an unreserved show.
    pub seats: Vec<SeatNo>,
    pub quantity: u32,
    pub amount: Money,
    /// What each has cost. This is empty if they have all cost the same, or were held before prices were kept.
    pub prices: Vec<Money>,
    /// Those that have been used, counting from 0.
    pub admitted: Vec<u32>,
    /// The place in the show's waiting room that has bought them.
    pub queue_place: Option<u32>,
    /// Whether an exchange has added this show to the booking, which then was not bought as a double bill.
    pub is_split_off: bool,
}

#[derive(Clone, Copy)]
pub struct Ticket {
    pub seat: Option<SeatNo>,
    pub price: Money,
    pub is_admitted: bool,
}

impl ShowTickets {
    /// The prices must add up to no more than the limit on money.
    pub fn of(show: ShowNo, tickets: &[Ticket], queue_place: Option<u32>) -> Self {
        let is_even = tickets.windows(2).all(|pair| pair[0].price == pair[1].price);
        Self {
            show,
            seats: tickets.iter().filter_map(|ticket| ticket.seat).collect(),
            quantity: tickets.len() as u32,
            amount: Money(tickets.iter().map(|ticket| ticket.price.0).sum()),
            prices: if is_even { Vec::new() } else { tickets.iter().map(|ticket| ticket.price).collect() },
            admitted: (0..).zip(tickets).filter(|(_, ticket)| ticket.is_admitted).map(|(index, _)| index).collect(),
            queue_place,
            is_split_off: false,
        }
    }

    /// Takes them apart. Where no prices were kept, `todays` are used if they add up to what was paid.
    pub fn each(&self, todays: Option<Vec<Money>>, currency: Currency) -> Vec<Ticket> {
        let adds_up = |prices: &Vec<Money>| Money::sum(prices.iter().copied().map(Some)) == Some(self.amount);
        let kept = Some(self.prices.clone()).filter(|prices| !prices.is_empty());
        let prices = kept.or(todays.filter(adds_up)).unwrap_or_else(|| share_out(self.amount, self.quantity, currency));
        let ticket = |(index, price): (u32, Money)| Ticket {
            seat: self.seats.get(index as usize).copied(),
            price,
            is_admitted: self.admitted.binary_search(&index).is_ok(),
        };
        (0..).zip(prices).map(ticket).collect()
    }
}

impl Tickets {
    pub fn at(&self, show: ShowNo) -> Option<&ShowTickets> {
        self.0.iter().find(|tickets| tickets.show == show)
    }

    /// Replaces the tickets at one show. There may be none before, or none after.
    pub fn put(&mut self, show: ShowNo, tickets: &[Ticket]) {
        match self.0.iter_mut().find(|own| own.show == show) {
            Some(own) => {
                *own = ShowTickets { is_split_off: own.is_split_off, ..ShowTickets::of(show, tickets, own.queue_place) }
            }
            None => self.0.push(ShowTickets { is_split_off: true, ..ShowTickets::of(show, tickets, None) }),
        }
        self.0.retain(|own| own.quantity > 0);
    }
}

impl Priced for Tickets {
    fn amount(&self) -> Money {
        Money(self.0.iter().map(|tickets| tickets.amount.0).sum())
    }
}

/// Divides an amount as evenly as a card can be refunded. The first share has what is left over.
pub fn share_out(amount: Money, shares: u32, currency: Currency) -> Vec<Money> {
    let (count, step) = (i64::from(shares), currency.step().cast_signed());
    let each = amount.0 / count.max(1) / step * step;
    (0..count).map(|index| Money(if index == 0 { amount.0 - each * (count - 1) } else { each })).collect()
}
