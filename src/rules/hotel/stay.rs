//! What one booking has of a hotel.

use std::ops::Range;

use crate::booking::Priced;
use crate::values::{Day, Id, Money, Time};

pub const MAX_NIGHTS: i32 = 365;

#[derive(Clone, Debug)]
pub struct Stay {
    /// From `check_in` up to `check_out`, as it was booked.
    pub booked: Range<Day>,
    /// There is one for each room type, and at least one.
    pub lines: Vec<Line>,
    pub presence: Presence,
    /// The first night that it has given up, by leaving or by not coming.
    pub left_on: Option<Day>,
    /// Whether another system has sold it. That one takes the money, so nothing is due here.
    pub is_synced: bool,
    pub synced_at: Option<Time>,
    /// A hash of what that system last said of it, which tells a repeat from news.
    pub synced_as: Option<i64>,
}

#[derive(Clone, Debug)]
pub struct Line {
    pub room_type: Id,
    pub quantity: u32,
    /// For each night that was booked, the price of all of these rooms.
    pub prices: Vec<Money>,
    /// This is empty until the guest checks in.
    pub room_ids: Vec<Id>,
}

/// The names are stored, and shown by the gateway.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Presence {
    Expected,
    InHouse,
    Left,
    NoShow,
}

/// Some rooms of each of some types, for some nights.
#[derive(Clone, Debug, PartialEq)]
pub struct Wish {
    pub nights: Range<Day>,
    pub rooms: Vec<(Id, u32)>,
}

impl Stay {
    /// Returns the nights that it has now.
    pub fn nights(&self) -> Range<Day> {
        self.booked.start..self.left_on.unwrap_or(self.booked.end)
    }

    pub fn price(&self) -> Money {
        Money(self.lines.iter().flat_map(|line| &line.prices).map(|price| price.0).sum())
    }

    pub fn line(&self, room_type: &str) -> Option<&Line> {
        self.lines.iter().find(|line| line.room_type == room_type)
    }

    pub fn rooms(&self) -> Vec<(Id, u32)> {
        self.lines.iter().map(|line| (line.room_type.clone(), line.quantity)).collect()
    }

    pub fn room_ids(&self) -> Vec<Id> {
        self.lines.iter().flat_map(|line| line.room_ids.iter().cloned()).collect()
    }

    /// Whether it has exactly these rooms, in any order.
    pub fn has_rooms(&self, rooms: &[(Id, u32)]) -> bool {
        let has = |(room_type, quantity): &(Id, u32)| self.line(room_type).is_some_and(|it| it.quantity == *quantity);
        rooms.len() == self.lines.len() && rooms.iter().all(has)
    }

    /// Gives its first nights what they cost in the `old` stay, whatever rooms that had.
    pub fn keep_prices_of(&mut self, old: &Self, nights: usize) {
        for (place, line) in self.lines.iter_mut().enumerate() {
            for (night, price) in line.prices.iter_mut().enumerate().take(nights) {
                let all = old.lines.iter().filter_map(|line| line.prices.get(night)).map(|price| price.0).sum();
                *price = Money(if place == 0 { all } else { 0 });
            }
        }
    }

    /// Takes an amount off its price, beginning with the last night.
    pub fn waive(&mut self, Money(mut amount): Money) {
        for price in self.lines.iter_mut().flat_map(|line| &mut line.prices).rev() {
            let part = amount.min(price.0);
            (price.0, amount) = (price.0 - part, amount - part);
        }
    }

    /// Gives up the nights from `today` on.
    pub fn leave(&mut self, presence: Presence, today: Day) {
        (self.presence, self.left_on) = (presence, Some(today.clamp(self.booked.start, self.booked.end)));
    }
}

impl Priced for Stay {
    fn amount(&self) -> Money {
        if self.is_synced { Money(0) } else { self.price() }
    }
}
