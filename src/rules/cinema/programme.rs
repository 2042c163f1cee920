//! A cinema's shows, which are the inventory that its bookings take seats from.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Index;
use std::sync::Arc;

use foldhash::HashMap;

use super::hall::Hall;
use super::layouts::{LayoutNo, Layouts};
use super::show::{MAX_MINUTES, ScreenId, Show, ShowDetails, ShowId, ShowNo};
use super::tickets::{ShowTickets, Tickets};
use crate::booking::{Booking, BookingNo, Inventory, State};
use crate::engine::TrackedMap;
use crate::values::{Id, Money, Time};

#[derive(Default)]
pub struct Programme {
    shows: TrackedMap<ShowNo, Show>,
    by_id: HashMap<ShowId, ShowNo>,
    layouts: Layouts,
    /// The screen, start and number of each show that has a screen.
    timetable: BTreeSet<(ScreenId, Time, ShowNo)>,
    deadlines: BTreeSet<(Time, ShowNo)>,
    screen_blocks: ScreenBlocks,
    have_screen_blocks_changed: bool,
    seats_held: i64,
    seats_booked: i64,
}

/// The names of the seats that are off sale at every show of a screen, in order. No list is empty.
pub type ScreenBlocks = BTreeMap<ScreenId, Vec<Id>>;

/// A booking's seats at one show, by the names that people know.
#[derive(Debug)]
pub struct NamedSeats {
    pub show_id: ShowId,
    pub seats: Vec<Id>,
    pub quantity: u32,
    pub amount: Money,
}

impl Programme {
    pub fn len(&self) -> usize {
        self.shows.len()
    }

    pub fn get(&self, number: ShowNo) -> Option<&Show> {
        self.shows.get(number)
    }

    pub fn find(&self, id: &ShowId) -> Option<(ShowNo, &Show)> {
        self.by_id.get(id).map(|number| (*number, &self[*number]))
    }

    /// The order is not defined.
    pub fn shows(&self) -> impl Iterator<Item = &Show> {
        self.shows.iter().map(|(_, show)| show)
    }

    pub fn layouts(&self) -> &Layouts {
        &self.layouts
    }

    pub fn first_deadline(&self) -> Option<(Time, ShowNo)> {
        self.deadlines.first().copied()
    }

    pub fn seats_held(&self) -> i64 {
        self.seats_held
    }

    pub fn seats_booked(&self) -> i64 {
        self.seats_booked
    }

    pub fn screen_blocks(&self) -> &ScreenBlocks {
        &self.screen_blocks
    }

    /// Lists the shows that have a screen, earliest first.
    pub fn shows_on(&self, screen: &ScreenId) -> Vec<ShowNo> {
        let from_first = self.timetable.range((screen.clone(), Time::from_ms(i64::MIN), ShowNo(0))..);
        from_first.take_while(|(its, ..)| its == screen).map(|(.., number)| *number).collect()
    }

    /// Finds a show, other than `own`, that has a screen at some time from `start` until just before `end`.
    pub fn show_on(&self, screen: &ScreenId, (start, end): (Time, Time), own: &ShowId) -> Option<&Show> {
        let earliest = start.plus_ms(-60_000 * i64::from(MAX_MINUTES));
        let near = self.timetable.range((screen.clone(), earliest, ShowNo(0))..(screen.clone(), end, ShowNo(0)));
        let mut others = near.rev().map(|(.., number)| &self[*number]).filter(|show| show.details.id != *own);
        others.find(|show| !show.is_cancelled() && show.ends_at() > start)
    }

    pub fn name_seats(&self, tickets: &ShowTickets) -> NamedSeats {
        let show = &self[tickets.show];
        let seats = show.hall().map(|hall| tickets.seats.iter().map(|seat| hall.name_of(*seat)).collect());
        NamedSeats {
            show_id: show.details.id.clone(),
            seats: seats.unwrap_or_default(),
            quantity: tickets.quantity,
            amount: tickets.amount,
        }
    }

    /// Returns what giving up some of a booking's tickets now would give back, or `None` once its terms have closed for
    /// all of their shows.
    pub fn refund_due(&self, booking: &Booking<Tickets>, all: &[ShowTickets], now: Time) -> Option<Money> {
        let percent = |tickets: &ShowTickets| booking.refund_terms.percent(now, self[tickets.show].details.starts_at);
        let refund = all.iter().map(|tickets| tickets.amount.share(percent(tickets), booking.currency).0).sum();
        all.iter().any(|tickets| percent(tickets) > 0).then_some(Money(refund))
    }

    pub fn add_layout(&mut self, number: LayoutNo, hall: Arc<Hall>) {
        self.layouts.add(number, hall);
    }

    pub fn forget_layout_if_unused(&mut self, number: LayoutNo) {
        self.layouts.forget_if_unused(number);
    }

    /// The show's layout must have been added.
    pub fn add(&mut self, number: ShowNo, details: ShowDetails) {
        self.by_id.insert(details.id.clone(), number);
        if let Some(screen) = &details.screen_id {
            self.timetable.insert((screen.clone(), details.starts_at, number));
        }
        let hall = details.layout.map(|layout| self.layouts.share(layout));
        let mut show = Show::new(details, hall);
        show.find_blocked(blocked_at(&self.screen_blocks, &show.details));
        show.recount_buyers();
        self.deadlines.extend(show.deadline().map(|at| (at, number)));
        self.shows.insert(number, show);
    }

    /// This is the only way to change a show's details. Its id must stay, and so must its layout while any seat is taken.
    pub fn amend<R>(&mut self, number: ShowNo, change: impl FnOnce(&mut ShowDetails) -> R) -> R {
        let show = self.shows.edit(number);
        let (deadline, ShowDetails { screen_id, starts_at, layout, blocked, .. }) = (show.deadline(), &show.details);
        let (old_slot, old_layout, old_blocked) = (screen_id.clone().zip(Some(*starts_at)), *layout, blocked.clone());
        let result = change(&mut show.details);
        let new_slot = show.details.screen_id.clone().zip(Some(show.details.starts_at));
        if show.details.layout != old_layout {
            old_layout.into_iter().for_each(|layout| self.layouts.release(layout));
            show.set_hall(show.details.layout.map(|layout| self.layouts.share(layout)));
        }
        if (&new_slot, show.details.layout, &show.details.blocked) != (&old_slot, old_layout, &old_blocked) {
            show.find_blocked(blocked_at(&self.screen_blocks, &show.details));
            old_slot.into_iter().for_each(|(screen, start)| _ = self.timetable.remove(&(screen, start, number)));
            self.timetable.extend(new_slot.map(|(screen, start)| (screen, start, number)));
        }
        show.recount_buyers();
        self.move_deadline(number, deadline, self[number].deadline());
        result
    }

    /// Replaces the names of a screen's blocked seats.
    pub fn set_screen_blocks(&mut self, screen: &ScreenId, names: Vec<Id>) {
        for number in self.shows_on(screen) {
            self.update_sales(number, |show| show.find_blocked(&names));
        }
        self.screen_blocks.remove(screen);
        self.screen_blocks.extend((!names.is_empty()).then(|| (screen.clone(), names)));
        self.have_screen_blocks_changed = true;
    }

    pub fn take_screen_blocks_change(&mut self) -> bool {
        std::mem::take(&mut self.have_screen_blocks_changed)
    }

    /// See [`Show::pop_booking`].
    pub fn pop_booking(&mut self, number: ShowNo) -> Option<BookingNo> {
        self.shows.edit_derived(number).pop_booking()
    }

    /// Drops a show that has no bookings, and returns the layout that it had.
    pub fn forget_show(&mut self, number: ShowNo) -> Option<LayoutNo> {
        let show = self.shows.remove(number).expect("only a known show is forgotten");
        self.move_deadline(number, show.deadline(), None);
        let ShowDetails { id, screen_id, starts_at, layout, .. } = show.details;
        self.by_id.remove(&id);
        if let Some(screen) = screen_id {
            self.timetable.remove(&(screen, starts_at, number));
        }
        if let Some(layout) = layout {
            self.layouts.release(layout);
        }
        layout
    }

    pub fn take_changed_shows(&mut self) -> impl Iterator<Item = ShowNo> {
        self.shows.take_changes()
    }

    pub fn take_changed_layouts(&mut self) -> impl Iterator<Item = LayoutNo> {
        self.layouts.take_changes()
    }

    /// Changes what a show derives from its bookings, which can move its deadline.
    fn update_sales(&mut self, number: ShowNo, change: impl FnOnce(&mut Show)) {
        let show = self.shows.edit_derived(number);
        let before = show.deadline();
        change(show);
        let after = show.deadline();
        self.move_deadline(number, before, after);
    }

    fn move_deadline(&mut self, number: ShowNo, before: Option<Time>, after: Option<Time>) {
        if before == after {
            return;
        }
        if let Some(at) = before {
            self.deadlines.remove(&(at, number));
        }
        self.deadlines.extend(after.map(|at| (at, number)));
    }

    fn gauge_for(&mut self, state: State) -> &mut i64 {
        if state == State::Pending { &mut self.seats_held } else { &mut self.seats_booked }
    }
}

fn blocked_at<'a>(blocks: &'a ScreenBlocks, show: &ShowDetails) -> &'a [Id] {
    show.screen_id.as_ref().and_then(|screen| blocks.get(screen)).map_or(&[], Vec::as_slice)
}

impl Inventory for Programme {
    const VENUE: &'static str = "cinema";

    type Items = Tickets;
    type Description = Vec<NamedSeats>;

    fn take(&mut self, _: BookingNo, booking: &Booking<Tickets>) {
        for tickets in &booking.items.0 {
            self.update_sales(tickets.show, |show| show.take(booking, tickets));
            *self.gauge_for(booking.state) += i64::from(tickets.quantity);
        }
    }

    fn give_back(&mut self, _: BookingNo, booking: &Booking<Tickets>) {
        for tickets in &booking.items.0 {
            self.update_sales(tickets.show, |show| show.give_back(booking, tickets));
            *self.gauge_for(booking.state) -= i64::from(tickets.quantity);
        }
    }

    fn describe(&self, items: &Tickets) -> Vec<NamedSeats> {
        items.0.iter().map(|tickets| self.name_seats(tickets)).collect()
    }

    fn remember(&mut self, number: BookingNo, items: &Tickets) {
        for tickets in &items.0 {
            self.update_sales(tickets.show, |show| show.remember(number));
        }
    }

    fn forget(&mut self, items: &Tickets) {
        for tickets in &items.0 {
            self.update_sales(tickets.show, Show::forget_booking);
        }
    }
}

impl Index<ShowNo> for Programme {
    type Output = Show;

    fn index(&self, number: ShowNo) -> &Show {
        &self.shows[number]
    }
}
