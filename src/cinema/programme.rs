//! Shows: scheduling one, calling it off, and forgetting it.

use super::booking::Booking;
use super::command::Screening;
use super::outcome::{CinemaOutcome, SHOW_CANCELLED, SHOW_SCHEDULED};
use super::register::Entry;
use super::show::Bill;
use super::{Cinema, Refusal, Turn, stored};
use crate::values::Id;

const MAX_SHOWS: usize = 100_000;
/// Keeps a step within one transaction.
const BOOKINGS_PER_STEP: usize = 200;

impl Cinema {
    pub(super) fn schedule(&mut self, screening: Screening, turn: &mut Turn<'_>) -> Result<(), Refusal> {
        let Screening { show, screen, capacity, movie, title, starts_at, base_price } = screening;
        if self.register.find_show(&show).is_some() {
            return Err(Refusal::ShowExists);
        }
        let hall = screen.as_ref().map(|screen| self.catalog.hall(screen).ok_or(Refusal::UnknownScreen)).transpose()?;
        if self.register.sizes().0 >= MAX_SHOWS {
            return Err(Refusal::TooManyShows(MAX_SHOWS));
        }
        let rows = hall.filter(|_| capacity.is_none()).cloned();
        let capacity = capacity.or(rows.as_ref().map(|hall| hall.seats().len() as u32)).unwrap_or(0);
        let (number, currency) = (turn.next_serial().cast_signed(), self.catalog.currency);
        turn.publish(CinemaOutcome {
            show_id: Some(show.clone()),
            capacity: Some(capacity.cast_signed()),
            currency: Some(currency),
            ..CinemaOutcome::new(SHOW_SCHEDULED, turn)
        });
        let (show_id, screen_id, movie_id) = (show, screen, movie);
        let bill = Bill {
            show_id,
            screen_id,
            movie_id,
            title,
            starts_at,
            base_price,
            currency,
            capacity,
            cancelled_by: None,
            rows,
        };
        self.register.add_show(number, bill);
        turn.changed(stored::entity(Entry::Show(number)));
        Ok(())
    }

    pub(super) fn cancel_show(&mut self, id: &Id, turn: &mut Turn<'_>) -> Result<(), Refusal> {
        let (number, show) = self.register.find_show(id).ok_or_else(|| Refusal::UnknownShow(id.clone()))?;
        if show.bill.cancelled_by.is_some() {
            return Err(Refusal::ShowCancelled(id.clone()));
        }
        self.register.amend_show(number, |show| show.bill.cancelled_by = turn.event_id.cloned());
        turn.changed(stored::entity(Entry::Show(number)));
        turn.publish(CinemaOutcome { show_id: Some(id.clone()), ..CinemaOutcome::new(SHOW_CANCELLED, turn) });
        self.call_off_some(number, turn);
        Ok(())
    }

    pub(super) fn attend_to_show(&mut self, number: i64, turn: &mut Turn<'_>) {
        if self.register.show(number).remembered_bookings > 0 {
            return self.call_off_some(number, turn);
        }
        self.register.forget_show(number);
        turn.changed(stored::entity(Entry::Show(number)));
    }

    /// The latest bookings go first, since those that are done can then be dropped from the end of the list.
    fn call_off_some(&mut self, number: i64, turn: &mut Turn<'_>) {
        let (mut left, cause) = (BOOKINGS_PER_STEP, self.register.show(number).bill.cancelled_by.clone());
        while left > 0
            && let Some(&last) = self.register.show(number).bookings.last()
        {
            self.register.amend_show(number, |show| _ = show.bookings.pop());
            if let Some(amount) = self.register.get_booking(last).filter(|it| it.state.has_seats()).map(Booking::amount)
            {
                turn.on_behalf_of(cause.as_ref(), |turn| self.call_off(last, Some(number), amount, turn));
                left -= 1;
            }
        }
    }
}
