//! When each single table is reserved.

use std::ops::Range;

use crate::rules::restaurant::floor::FloorPlan;
use crate::rules::restaurant::ids::{ReservationNo, TableNo};
use crate::values::Time;

/// Has each single table's reservations in their order. They never overlap.
#[derive(Default)]
pub struct BookedSpans(Vec<Vec<Booked>>);

pub struct Booked {
    pub span: Range<Time>,
    pub number: ReservationNo,
}

impl BookedSpans {
    /// Returns the reservations of a single table that end after a time.
    pub fn after(&self, single: TableNo, time: Time) -> &[Booked] {
        let all = self.0.get(single.index()).map_or(&[][..], Vec::as_slice);
        &all[all.partition_point(|booked| booked.span.end <= time)..]
    }

    /// Returns the reservations that have a single table during a span.
    pub fn during(&self, single: TableNo, span: Range<Time>) -> impl Iterator<Item = &Booked> {
        self.after(single, span.start).iter().take_while(move |booked| booked.span.start < span.end)
    }

    pub fn is_clear(&self, plan: &FloorPlan, table: TableNo, span: Range<Time>, except: Option<ReservationNo>) -> bool {
        plan.members(table).all(|member| self.during(member, span.clone()).all(|booked| Some(booked.number) == except))
    }

    pub fn book(&mut self, plan: &FloorPlan, table: TableNo, span: Range<Time>, number: ReservationNo) {
        assert!(self.is_clear(plan, table, span.clone(), None), "a table is never booked twice");
        self.0.resize_with(plan.singles().len(), Vec::new);
        for member in plan.members(table) {
            let all = &mut self.0[member.index()];
            all.insert(
                all.partition_point(|booked| booked.span.end <= span.start),
                Booked { span: span.clone(), number },
            );
        }
    }

    pub fn release(&mut self, plan: &FloorPlan, table: TableNo, starts_at: Time, number: ReservationNo) {
        for member in plan.members(table) {
            let all = &mut self.0[member.index()];
            let from = all.partition_point(|booked| booked.span.start < starts_at);
            let place = all[from..].iter().position(|booked| booked.number == number);
            all.remove(from + place.expect("a reservation is at its table"));
        }
    }
}
