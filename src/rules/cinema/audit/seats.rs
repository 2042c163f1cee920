//! Checks that no seat is in two live bookings, no show is oversold, only a live booking is confirmed, and a paid
//! ticket admits once. A booking is live from its hold until it expires or is cancelled.

use foldhash::{HashMap, HashSet};

use crate::audit::{Findings, Log};
use crate::rules::cinema::published::CinemaOutcome;
use crate::values::Id;

/// Tracks one show's seats through the outcomes that have been read so far.
#[derive(Default)]
struct Show<'a> {
    /// This is `None` if retention has deleted the outcome that scheduled the show.
    capacity: Option<i32>,
    /// This maps each seat to the booking that has it.
    holders: HashMap<&'a str, &'a str>,
    live: HashMap<&'a str, Booking>,
    places_taken: i64,
    admitted_seats: HashSet<&'a str>,
    /// The seats that are blocked at this show alone.
    blocked: HashSet<&'a str>,
}

#[derive(Clone, Copy, Default)]
struct Booking {
    places: i32,
    is_paid: bool,
    admitted: i32,
}

/// The seats and the number of places that an outcome names at one show.
type Part<'a> = (&'a str, &'a [Id], i32);
/// The name of the rule that is broken, and the words that say how.
type Faults = Vec<(&'static str, String)>;

pub fn check(outcomes: &Log<CinemaOutcome>, findings: &mut Findings) {
    let mut shows = HashMap::<(&str, &str), Show<'_>>::default();
    for (offset, outcome) in &outcomes.records {
        let (kind, cinema) = (outcome.kind.as_str(), outcome.cinema_id.as_str());
        let booking = outcome.booking_id.as_deref().unwrap_or_default();
        for part in outcome.returned.iter().flatten() {
            let show = shows.entry((cinema, &part.show_id)).or_default();
            show.give_back(booking, (&part.show_id, &part.seats, part.quantity));
        }
        for part @ (id, seats, quantity) in shows_in(outcome) {
            let (show, mut faults) = (shows.entry((cinema, id)).or_default(), Faults::new());
            match kind {
                "show_scheduled" => *show = Show { capacity: outcome.capacity, ..Show::default() },
                "show_amended" => show.capacity = show.capacity.and(outcome.capacity),
                "seats_blocked" => show.blocked.extend(seats.iter().map(Id::as_str)),
                "seats_unblocked" => seats.iter().for_each(|seat| _ = show.blocked.remove(seat.as_str())),
                "held" | "confirmed" | "exchanged" => show.take(kind, booking, part, &mut faults),
                "expired" | "cancelled" => show.give_back(booking, (id, seats, i32::MAX)),
                "seats_returned" => show.give_back(booking, part),
                "admitted" => show.admit(booking, seats, quantity, &mut faults),
                _ => {}
            }
            for (rule, fault) in faults {
                findings.breach(
                    rule,
                    format!("outcome {offset}, {kind} for {booking:?} at {cinema:?}, show {id:?}: {fault}"),
                );
            }
        }
    }
}

impl<'a> Show<'a> {
    fn take(&mut self, kind: &str, booking: &'a str, (_, seats, quantity): Part<'a>, faults: &mut Faults) {
        if kind == "confirmed" && !self.live.contains_key(booking) && self.capacity.is_some() {
            faults.push(("ended_booking_has_seats", "the booking has ended, or was never held".into()));
        }
        for seat in seats {
            match self.holders.insert(seat, booking) {
                Some(other) if other != booking => {
                    faults.push(("seat_sold_twice", format!("{other:?} has the seat {seat:?}")))
                }
                None if self.blocked.contains(seat.as_str()) && self.capacity.is_some() => {
                    faults.push(("blocked_seat_sold", format!("the seat {seat:?} is blocked")));
                }
                _ => {}
            }
        }
        let own = self.live.entry(booking).or_default();
        self.places_taken += i64::from(quantity) - i64::from(own.places);
        (own.places, own.is_paid) = (quantity, kind != "held");
        if let Some(capacity) = self.capacity.filter(|capacity| self.places_taken > i64::from(*capacity)) {
            faults.push(("show_oversold", format!("{} places are taken, of {capacity}", self.places_taken)));
        }
    }

    fn give_back(&mut self, booking: &str, (_, seats, quantity): Part<'_>) {
        let mut used = 0;
        for seat in seats {
            if self.holders.get(seat.as_str()) == Some(&booking) {
                self.holders.remove(seat.as_str());
            }
            used += i32::from(self.admitted_seats.remove(seat.as_str()));
        }
        let Some(own) = self.live.get_mut(booking) else { return };
        let released = quantity.min(own.places);
        own.places -= released;
        own.admitted = (own.admitted - used).clamp(0, own.places);
        self.places_taken -= i64::from(released);
        if own.places == 0 {
            self.live.remove(booking);
        }
    }

    fn admit(&mut self, booking: &str, seats: &'a [Id], quantity: i32, faults: &mut Faults) {
        let is_new = seats.iter().filter(|seat| !self.admitted_seats.insert(seat)).count() == 0;
        let is_own = seats.iter().all(|seat| self.holders.get(seat.as_str()) == Some(&booking));
        match self.live.get_mut(booking).filter(|own| own.is_paid && is_own) {
            Some(own) => {
                own.admitted += quantity;
                // Reserved tickets are told apart by their seats, and others can only be counted.
                if !is_new || seats.is_empty() && own.admitted > own.places {
                    faults.push(("admitted_twice", "a ticket has been used before".into()));
                }
            }
            None if self.capacity.is_some() => {
                faults.push(("admitted_unpaid", "the booking has paid for no such ticket".into()))
            }
            None => {}
        }
    }
}

/// Returns the id of each show that an outcome names, with the seats and the number of places in it.
pub fn shows_in(outcome: &CinemaOutcome) -> impl Iterator<Item = Part<'_>> {
    let seats = outcome.seats.as_deref().unwrap_or_default();
    let quantity = outcome.quantity.unwrap_or(0);
    let single = outcome.show_id.as_deref().map(|id| (id, seats, quantity));
    let several =
        outcome.shows.iter().flatten().map(|part| (part.show_id.as_str(), part.seats.as_slice(), part.quantity));
    single.into_iter().chain(several)
}
