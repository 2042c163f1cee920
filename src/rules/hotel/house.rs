//! A hotel's rooms, and how many of each type are sold for each night. It is the inventory of the booking core.

use std::collections::BTreeMap;
use std::ops::Range;

use compact_str::{ToCompactString, format_compact};
use foldhash::HashMap;

use super::outages::{OutCount, Outages};
use super::rates::Rates;
use super::settings::{RoomType, Settings};
use super::stay::{Presence, Stay, Wish};
use crate::booking::{Booking, BookingNo, Inventory, Particulars, State, TextKinds, Told};
use crate::engine::Tracked;
use crate::texts::Page;
use crate::values::{Day, Id, Money, Time};

pub const STAY_PAGE: Page = Page("s");

pub struct House {
    settings: Tracked<Settings>,
    outages: Tracked<Outages>,
    pub rates: Rates,
    /// By room type. This and all that follows is worked out from the above, and from the bookings.
    out: HashMap<Id, OutCount>,
    sales: HashMap<Id, Sales>,
    /// The guests who have checked in to each room and not out, each with their nights.
    guests: HashMap<Id, Vec<(BookingNo, Range<Day>)>>,
    pending_by_client: HashMap<Id, u32>,
    pub nights_held: i64,
    pub nights_booked: i64,
    pub rooms_in_use: i64,
}

/// What is sold of one room type.
#[derive(Default)]
struct Sales {
    by_night: HashMap<Day, u32>,
    /// The stays that have yet to check in, by their first night.
    expected: BTreeMap<(Day, BookingNo), Expected>,
    /// None of those has more nights.
    longest: i32,
}

#[derive(Clone, Copy)]
pub struct Expected {
    pub check_out: Day,
    pub quantity: u32,
    pub is_paid: bool,
}

impl House {
    pub fn new(settings: Settings) -> Self {
        Self {
            settings: Tracked::new(settings),
            outages: Tracked::default(),
            rates: Rates::default(),
            out: HashMap::default(),
            sales: HashMap::default(),
            guests: HashMap::default(),
            pending_by_client: HashMap::default(),
            nights_held: 0,
            nights_booked: 0,
            rooms_in_use: 0,
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn outages(&self) -> &Outages {
        &self.outages
    }

    pub fn set_settings(&mut self, settings: Settings) {
        *self.settings.edit() = settings;
        self.count_outages();
    }

    pub fn set_outages(&mut self, outages: Outages) {
        *self.outages.edit() = outages;
        self.count_outages();
    }

    /// Returns whether the settings, and then whether the outages, have changed since the last call.
    pub fn take_changes(&mut self) -> (bool, bool) {
        (self.settings.take_change(), self.outages.take_change())
    }

    pub fn out_on(&self, room_type: &str, night: Day) -> u32 {
        self.out.get(room_type).map_or(0, |out| out.on(night))
    }

    pub fn sold_on(&self, room_type: &str, night: Day) -> u32 {
        self.sales.get(room_type).and_then(|sales| sales.by_night.get(&night)).copied().unwrap_or(0)
    }

    /// Lists the nights for which any of a type are sold, in no order.
    pub fn sold(&self, room_type: &str) -> impl Iterator<Item = (Day, u32)> {
        self.sales.get(room_type).into_iter().flat_map(|sales| &sales.by_night).map(|(night, sold)| (*night, *sold))
    }

    pub fn left_on(&self, room_type: &RoomType, night: Day) -> u32 {
        room_type.allowance(self.out_on(&room_type.id, night)).saturating_sub(self.sold_on(&room_type.id, night))
    }

    pub fn price_on(&self, room_type: &RoomType, night: Day) -> Money {
        self.rates.on(&room_type.id, night).price.unwrap_or(room_type.nightly_price)
    }

    pub fn min_nights(&self, room_type: &str, check_in: Day) -> u32 {
        self.rates.on(room_type, check_in).min_nights.unwrap_or(1)
    }

    pub fn guests_in(&self, room: &str) -> &[(BookingNo, Range<Day>)] {
        self.guests.get(room).map_or(&[], Vec::as_slice)
    }

    /// Lists the stays that have yet to check in and have some of the `nights`, by their first night and their number.
    pub fn expected(&self, room_type: &str, nights: Range<Day>) -> impl Iterator<Item = (Day, BookingNo, Expected)> {
        let Range { start, end } = nights;
        let all = self.sales.get(room_type).into_iter().flat_map(move |sales| {
            sales.expected.range((start + -sales.longest, BookingNo(0))..(end.max(start), BookingNo(0)))
        });
        all.filter(move |(_, stay)| stay.check_out > start)
            .map(|((check_in, number), stay)| (*check_in, *number, *stay))
    }

    /// Returns how many rooms one network has on hold.
    pub fn pending_of(&self, client: &str) -> u32 {
        self.pending_by_client.get(client).copied().unwrap_or(0)
    }

    fn count_outages(&mut self) {
        let count = |room_type: &RoomType| (room_type.id.clone(), self.outages.count(&room_type.rooms));
        self.out = self.settings.room_types.iter().map(count).collect();
    }

    /// Counts an active booking in with a `sign` of 1, or out with -1.
    fn count(&mut self, number: BookingNo, booking: &Booking<Stay>, sign: i32) {
        let (stay, nights, is_paid) = (&booking.items, booking.items.nights(), booking.state == State::Confirmed);
        for line in &stay.lines {
            let rooms = sign * line.quantity.cast_signed();
            let sales = self.sales.entry(line.room_type.clone()).or_default();
            Day::each(&nights).for_each(|night| add_to(&mut sales.by_night, night, rooms));
            let gauge = if is_paid { &mut self.nights_booked } else { &mut self.nights_held };
            *gauge += i64::from(rooms * (nights.end - nights.start));
            if let Some(client) = &booking.client {
                add_to(&mut self.pending_by_client, client.clone(), rooms);
            }
            match (stay.presence, sign) {
                (Presence::Expected, 1) => {
                    sales.longest = sales.longest.max(nights.end - nights.start);
                    let expected = Expected { check_out: nights.end, quantity: line.quantity, is_paid };
                    sales.expected.insert((nights.start, number), expected);
                }
                (Presence::Expected, _) => _ = sales.expected.remove(&(nights.start, number)),
                (Presence::InHouse, _) => {
                    self.rooms_in_use += i64::from(rooms);
                    for room in &line.room_ids {
                        let guests = self.guests.entry(room.clone()).or_default();
                        guests.retain(|(other, _)| *other != number);
                        guests.extend((sign == 1).then(|| (number, nights.clone())));
                    }
                }
                (Presence::Left | Presence::NoShow, _) => {}
            }
        }
    }
}

/// Changes a count, and keeps none that is zero.
fn add_to<K: Eq + std::hash::Hash>(counts: &mut HashMap<K, u32>, key: K, change: i32) {
    use std::collections::hash_map::Entry;
    match counts.entry(key) {
        Entry::Vacant(none) => _ = none.insert(change.cast_unsigned()),
        Entry::Occupied(count) if count.get().cast_signed() == -change => _ = count.remove(),
        Entry::Occupied(mut count) => *count.get_mut() = count.get().saturating_add_signed(change),
    }
}

impl Inventory for House {
    const VENUE: &'static str = "hotel";

    type Items = Stay;
    type Description = Wish;

    fn take(&mut self, number: BookingNo, booking: &Booking<Stay>) {
        self.count(number, booking, 1);
    }

    fn give_back(&mut self, number: BookingNo, booking: &Booking<Stay>) {
        self.count(number, booking, -1);
    }

    fn describe(&self, stay: &Stay) -> Wish {
        Wish { nights: stay.nights(), rooms: stay.rooms() }
    }
}

impl Told for House {
    const RULE_SET: &'static str = Self::VENUE;
    const TEXTS: TextKinds = TextKinds {
        confirmed: "stay_confirmed",
        cancelled: "stay_cancelled",
        too_late: "stay_payment_returned",
        paid_twice: "stay_paid_twice",
    };

    fn starts_at(&self, stay: &Stay) -> Time {
        stay.booked.start.start(&self.settings.zone)
    }

    fn particulars(&self, stay: &Stay) -> Particulars {
        let rooms: u32 = stay.lines.iter().map(|line| line.quantity).sum();
        let nights = stay.booked.end - stay.booked.start;
        Particulars {
            timezone: self.settings.timezone.clone(),
            local_start: stay.booked.start.date().into(),
            item_id: stay.lines[0].room_type.clone(),
            title: format_compact!("{} to {}", stay.booked.start, stay.booked.end),
            size: rooms.cast_signed() * nights,
            paid_elsewhere: stay.is_synced.then(|| stay.price()),
            details: vec![
                ("hotel", self.settings.name.clone()),
                ("check_out", stay.booked.end.to_compact_string()),
                ("rooms", rooms.to_compact_string()),
            ],
        }
    }
}
