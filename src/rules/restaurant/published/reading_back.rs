//! Writes a restaurant's floor and settings as the fields of a `configure`.

use serde_json::Value;

use super::event::{Dates, DepositRule, Policy, RestaurantEvent, Run, Section, Service, Table, TurnTime};
use crate::booking::RefundTier;
use crate::rules::restaurant::calendar::{self, OpeningHours};
use crate::rules::restaurant::deposits;
use crate::rules::restaurant::floor::FloorPlan;
use crate::rules::restaurant::ids::TableId;
use crate::rules::restaurant::settings::{self, ReservationPolicy, Settings};
use crate::values::weekday_names;
use crate::wire::{Count, Text};

/// Returns what a `configure` would need besides its envelope, and the `version`.
pub fn settings_as_json(plan: &FloorPlan, settings: &Settings) -> Value {
    let table = |number| Table {
        id: Text(plan[number].id.0.clone()),
        capacity: count(plan[number].capacity),
        x: plan[number].place.map(|(x, _)| count(x.into())),
        y: plan[number].place.map(|(_, y)| count(y.into())),
    };
    let section = |it: &settings::Section| Section {
        tables: ids(&it.tables),
        features: Some(it.features.iter().cloned().map(Text).collect()),
        min_size: it.min_size.map(count),
        walk_in_only: it.walk_in_only,
    };
    let run = |it: &settings::JoinableRun| Run {
        tables: ids(&it.tables),
        lost_seats: Some(Count(it.lost_seats)),
        capacity: it.capacity.map(count),
    };
    let event = RestaurantEvent {
        name: settings.name.clone().map(Text),
        tables: Some(plan.singles().map(table).collect()),
        timezone: settings.timezone.clone(),
        phone_region: settings.phone_region.map(|region| region.to_string().into()),
        hold_seconds: Some(count(settings.hold_seconds)),
        arrival_seconds: Some(count(settings.arrival_seconds)),
        aging_seconds: Some(count(settings.aging_seconds)),
        on_expiry: Some(if settings.requeue { "requeue" } else { "drop" }.into()),
        mode: Some(<&str>::from(settings.mode).into()),
        max_join_age_seconds: settings.max_join_age_seconds.map(count),
        sections: Some(settings.sections.iter().map(section).collect()),
        joinable: Some(settings.joinable.iter().map(run).collect()),
        reservations: Some(Box::new(policy(&settings.reservations))),
        closes_at: settings.closes_at.map(calendar::written),
        walk_in_hours: settings.walk_in_hours.as_deref().map(services),
        cleaning: Some(settings.cleaning),
        quotes: Some(settings.quotes),
        version: Some(settings.version),
        ..RestaurantEvent::default()
    };
    let mut json = serde_json::to_value(event).expect("an event can be written as JSON");
    let fields = json.as_object_mut().expect("an event is an object");
    fields.retain(|field, _| !["event_id", "restaurant_id", "type"].contains(&field.as_str()));
    json
}

fn policy(policy: &ReservationPolicy) -> Policy {
    let turn = |it: &settings::TurnTime| TurnTime { up_to: count(it.up_to), seconds: count(it.seconds) };
    let dates = |it: &std::ops::RangeInclusive<jiff::civil::Date>| Dates {
        from: it.start().to_string().into(),
        until: Some(it.end().to_string().into()),
    };
    let tier = |(seconds, percent)| RefundTier { seconds_before: count(seconds), percent: count(percent) };
    Policy {
        turn_times: Some(policy.turn_times.iter().map(turn).collect()),
        hours: policy.hours.as_deref().map(services),
        covers_per_quarter_hour: policy.covers_per_quarter_hour.map(count),
        grace_seconds: policy.grace_seconds.map(count),
        reminder_seconds: policy.reminder_seconds.map(count),
        closed_dates: (!policy.closed_dates.is_empty()).then(|| policy.closed_dates.iter().map(dates).collect()),
        min_notice_seconds: policy.min_notice_seconds.map(count),
        max_days_ahead: policy.max_days_ahead.map(count),
        online: policy.online,
        max_online_size: policy.max_online_size.map(count),
        currency: policy.currency.map(|currency| currency.code().into()),
        deposits: (!policy.deposits.is_empty()).then(|| policy.deposits.iter().map(deposit_rule).collect()),
        refunds: policy.refunds.as_ref().map(|terms| terms.tiers().map(tier).collect()),
    }
}

fn deposit_rule(rule: &deposits::DepositRule) -> DepositRule {
    DepositRule {
        per_guest: rule.per_guest,
        min_size: rule.min_size.map(count),
        days: rule.days.as_deref().map(weekday_names),
        date: rule.date.map(|date| date.to_string().into()),
        no_show_fee: rule.is_no_show_fee.then_some(true),
    }
}

fn services(hours: &[OpeningHours]) -> Vec<Service> {
    let service = |hours: &OpeningHours| {
        let (from, until) = hours.written();
        let days = hours.days.as_deref().map(weekday_names);
        Service { days, from, until, date: hours.date.map(|date| date.to_string().into()) }
    };
    hours.iter().map(service).collect()
}

fn count(number: u32) -> Count {
    Count(number.cast_signed())
}

fn ids(ids: &[TableId]) -> Vec<Text> {
    ids.iter().map(|id| Text(id.0.clone())).collect()
}
