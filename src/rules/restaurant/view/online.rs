//! What a guest who books alone is shown: the times that are free, and the deposit.

use jiff::civil::Date;
use serde::Serialize;
use utoipa::ToSchema;

use super::RestaurantView;
use crate::booking::view::RefundView;
use crate::booking::{BookingId, RefundTerms, State};
use crate::engine::EntityId;
use crate::payment::{Kind, PaymentOrder};
use crate::rules::restaurant::calendar;
use crate::rules::restaurant::ids::ReservationNo;
use crate::rules::restaurant::refusal::Refusal;
use crate::rules::restaurant::state::Restaurant;
use crate::rules::restaurant::stored::Entity;
use crate::rules::restaurant::{availability, deposits, repacking};
use crate::values::{Id, Money, Time, When};

/// If a day has no free time, so many of the following days are looked at.
const DAYS_LOOKED_AT: usize = 7;
const OTHER_DAYS: usize = 3;

/// When a party could book on a day.
#[serde_with::skip_serializing_none]
#[derive(Serialize, ToSchema)]
pub struct FreeTimes {
    date: String,
    times: Vec<Time>,
    /// The times that the restaurant takes reservations for, and that are full. A guest can ask for an alert about them.
    full: Vec<Time>,
    /// What this party must pay on this day.
    deposit: Option<DepositTerms>,
    /// If there is no time, the next days that have some.
    other_days: Vec<OtherDay>,
}

#[derive(Serialize, ToSchema)]
struct OtherDay {
    date: String,
    times: Vec<Time>,
}

#[derive(Serialize, ToSchema)]
pub struct DepositTerms {
    /// In the currency's minor unit.
    pub amount: Money,
    currency: &'static str,
    /// How many digits the currency has after the decimal point.
    decimals: u32,
    /// Whether it goes back after the visit. Otherwise it is taken off the bill.
    no_show_fee: bool,
    /// What a cancellation gives back, earliest first. After the last, nothing does.
    refunds: Vec<RefundView>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, ToSchema)]
pub struct DepositView {
    pub booking_id: String,
    /// `due`, `paid`, `kept`, `expired` or `cancelled`.
    state: &'static str,
    pub terms: DepositTerms,
    /// When one that is due must have been paid.
    expires_at: Option<Time>,
    /// What a cancellation would give back now, of one that is paid.
    refundable: Option<Money>,
    /// The sum of its refunds.
    refund: Option<Money>,
    /// How each try at paying stands: `in_flight`, `unknown`, `declined`, `approved`, `refunding`, `refund_failed` or
    /// `refunded`.
    pub payments: Vec<&'static str>,
}

impl DepositView {
    pub fn amount(&self) -> Money {
        self.terms.amount
    }
}

impl RestaurantView<'_> {
    /// `changing` is the guest's own reservation, which is not in its own way.
    pub fn free_times(
        self,
        day: Date,
        size: u32,
        needs: &[Id],
        changing: Option<EntityId>,
    ) -> Result<FreeTimes, Refusal> {
        let Restaurant { settings, room, .. } = self.restaurant;
        let own = match changing.map(Entity::of) {
            Some(Ok(Entity::Reservation(number))) => self.restaurant.diary.get(number).map(|it| (number, it)),
            _ => None,
        };
        let needs = own.map_or(needs, |(_, it)| &it.needs);
        settings.check_online(if own.is_some_and(|(_, it)| size <= it.size) { 1 } else { size })?;
        availability::check_seatable(room.plan(), size, needs)?;
        let replaces = own.map(|(number, _)| number);
        let times_on = |day| repacking::free_times(self.restaurant, day, size, needs, replaces, self.now);
        let times = times_on(day);
        let starts = repacking::starts_on(self.restaurant, day);
        let is_in_hours = |start: Time| {
            let slot = availability::Slot::usual(self.restaurant, size, needs, start, replaces);
            start >= self.now && availability::check_hours(self.restaurant, &slot, self.now).is_ok()
        };
        let later_days =
            day.series(jiff::Span::new().days(1)).skip(1).take(if times.is_empty() { DAYS_LOOKED_AT } else { 0 });
        let other_days = later_days.map(|day| OtherDay { date: day.to_string(), times: times_on(day) });
        Ok(FreeTimes {
            date: day.to_string(),
            full: starts.iter().copied().filter(|start| !times.contains(start) && is_in_hours(*start)).collect(),
            deposit: starts.first().and_then(|start| self.deposit_due(size, *start)),
            other_days: other_days.filter(|day| !day.times.is_empty()).take(OTHER_DAYS).collect(),
            times,
        })
    }

    /// Reads a start as an event would give it, and returns it with its day of service.
    pub fn read_start(self, text: &str) -> Result<(Time, Date), Refusal> {
        let zone = self.restaurant.settings.zone_or_utc();
        let start = When::read(text).and_then(|when| when.resolve(Some(&zone))).map_err(Refusal::InvalidTime)?;
        Ok((start, calendar::service_date(start, &zone)))
    }

    pub fn deposit_due(self, size: u32, start: Time) -> Option<DepositTerms> {
        let settings = &self.restaurant.settings;
        let due = settings.deposit_due(size, start)?;
        Some(terms(due, &settings.reservations.refunds.clone().unwrap_or_else(RefundTerms::in_full)))
    }

    pub(super) fn deposit(self, reservation: Option<ReservationNo>) -> Option<DepositView> {
        let it = self.restaurant.deposits.of(reservation?)?;
        let due = deposits::DepositDue {
            amount: it.amount(),
            currency: it.currency,
            is_no_show_fee: it.items.is_no_show_fee,
        };
        let refunds = it.attempts.iter().filter_map(|attempt| attempt.refund);
        let is_closed = availability::is_closed_at(self.restaurant, it.items.starts_at);
        let state = match it.state {
            State::Pending => "due",
            State::Confirmed if it.items.is_kept => "kept",
            State::Confirmed => "paid",
            ended => ended.into(),
        };
        Some(DepositView {
            booking_id: it.id.to_string(),
            state,
            terms: terms(due, &it.refund_terms),
            expires_at: (state == "due").then_some(it.expires_at),
            refundable: (state == "paid")
                .then(|| if is_closed { it.amount() } else { deposits::refund_due(it, self.now) }),
            refund: refunds.reduce(|sum, refund| Money(sum.0 + refund.0)),
            payments: it.attempts.iter().map(|attempt| attempt.state.into()).collect(),
        })
    }
}

impl FreeTimes {
    pub fn times(&self) -> &[Time] {
        &self.times
    }
}

impl Restaurant {
    /// Returns a deposit's unpaid charges or its refunds, as the payment worker would get them now.
    pub fn open_orders(&self, restaurant_id: &Id, booking_id: &str, kind: Kind, now: Time) -> Vec<PaymentOrder> {
        self.deposits.bookings.open_orders(&BookingId(booking_id.into()), kind, restaurant_id, now)
    }
}

fn terms(due: deposits::DepositDue, refunds: &RefundTerms) -> DepositTerms {
    let refunds = RefundView::of(refunds);
    DepositTerms {
        amount: due.amount,
        currency: due.currency.code(),
        decimals: due.currency.decimals(),
        no_show_fee: due.is_no_show_fee,
        refunds,
    }
}
