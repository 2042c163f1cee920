//! The nights that have a price or a least stay of their own.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::engine::TrackedMap;
use crate::values::{Day, Id, Money};

#[derive(Default)]
pub struct Rates {
    pub calendars: TrackedMap<u64, Calendar>,
    by_type: HashMap<Id, u64>,
}

/// The rates of one room type. It has at least one night.
pub struct Calendar {
    pub room_type: Id,
    pub nights: BTreeMap<Day, Rate>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rate {
    pub price: Option<Money>,
    /// This holds for those who arrive on that day.
    pub min_nights: Option<u32>,
}

impl Rates {
    pub fn of(&self, room_type: &str) -> Option<&Calendar> {
        self.by_type.get(room_type).map(|number| &self.calendars[*number])
    }

    pub fn on(&self, room_type: &str, night: Day) -> Rate {
        self.of(room_type).and_then(|calendar| calendar.nights.get(&night)).copied().unwrap_or_default()
    }

    /// Changes one type's nights, and drops those that then say nothing. `new_number` names a type's first calendar.
    pub fn change(
        &mut self,
        room_type: &Id,
        new_number: impl FnOnce() -> u64,
        change: impl FnOnce(&mut BTreeMap<Day, Rate>),
    ) {
        let number = self.by_type.get(room_type).copied().unwrap_or_else(new_number);
        let mut nights = self.remove(number).map(|calendar| calendar.nights).unwrap_or_default();
        change(&mut nights);
        nights.retain(|_, rate| *rate != Rate::default());
        if !nights.is_empty() {
            self.insert(number, Calendar { room_type: room_type.clone(), nights });
        }
    }

    pub fn keep_types(&mut self, is_kept: impl Fn(&str) -> bool) {
        let gone = Vec::from_iter(self.by_type.iter().filter(|(id, _)| !is_kept(id)).map(|(_, number)| *number));
        gone.into_iter().for_each(|number| _ = self.remove(number));
    }

    pub fn insert(&mut self, number: u64, calendar: Calendar) {
        self.by_type.insert(calendar.room_type.clone(), number);
        self.calendars.insert(number, calendar);
    }

    pub fn remove(&mut self, number: u64) -> Option<Calendar> {
        let calendar = self.calendars.remove(number)?;
        self.by_type.remove(&calendar.room_type);
        Some(calendar)
    }
}
