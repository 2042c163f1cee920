//! Turns a cinema's settings back into the `configure` that would make them.

use compact_str::ToCompactString;

use super::event::{self, CinemaEvent, EVENTS, RuleName};
use crate::rules::cinema::catalog::{Catalog, Screen};
use crate::rules::cinema::hall::{Row, Zone};
use crate::rules::cinema::pricing::{PriceRule, PriceRuleKind};
use crate::values::weekday_name;
use crate::wire::checks::{Checked, invalid};
use crate::wire::{Count, Format, MAX_RECORD_BYTES, Text};

/// The event has every setting, even one that is at its default, and the version. Its ids are empty.
pub fn as_configure(catalog: &Catalog) -> CinemaEvent {
    let tier = |(seconds_before, percent)| crate::booking::RefundTier {
        seconds_before: count(seconds_before),
        percent: count(percent),
    };
    CinemaEvent {
        kind: "configure".into(),
        name: Some(Text(catalog.name.clone())),
        city: Some(Text(catalog.city.clone())),
        timezone: Some(catalog.timezone.clone()),
        currency: Some(catalog.currency.code().into()),
        phone_region: catalog.phone_region.map(|region| region.to_compact_string()),
        screens: Some(catalog.screens.iter().map(screen).collect()),
        hold_seconds: Some(count(catalog.hold_seconds)),
        max_seats: Some(count(catalog.max_seats)),
        max_tickets: catalog.max_tickets.map(count),
        late_sales_seconds: Some(count(catalog.late_sales_seconds)),
        pricing: Some(catalog.pricing.iter().map(price_rule).collect()),
        refunds: Some(catalog.refund_terms.tiers().map(tier).collect()),
        version: Some(catalog.version),
        ..CinemaEvent::default()
    }
}

/// Refuses settings that no `configure` could carry, and otherwise returns their size in bytes. They are stored as one
/// record, so several amendments that each fit must not add up to more than that.
pub fn check_size(catalog: &Catalog) -> Checked<usize> {
    let bytes = EVENTS.to_bytes(&as_configure(catalog), Format::Avro).len();
    if bytes > MAX_RECORD_BYTES {
        return Err(invalid(
            "the settings",
            &format!("would take {bytes} bytes in all; the limit is {MAX_RECORD_BYTES}"),
        ));
    }
    Ok(bytes)
}

fn screen(screen: &Screen) -> event::Screen {
    event::Screen { id: Text(screen.id.0.clone()), rows: screen.hall.rows().iter().map(row).collect() }
}

fn row(row: &Row) -> event::Row {
    let zone = |zone: &Zone| event::Zone {
        first: count(zone.first),
        last: count(zone.last),
        seat_type: Text(zone.seat_type.clone()),
    };
    event::Row {
        row: Text(row.name.clone()),
        seats: row.seats.map(count),
        seat_type: row.seat_type.clone().map(Text),
        plan: row.plan.clone(),
        labels: row.labels.as_ref().map(|labels| labels.iter().cloned().map(Text).collect()),
        zones: (!row.zones.is_empty()).then(|| row.zones.iter().map(zone).collect()),
    }
}

fn price_rule(rule: &PriceRule) -> event::PriceRule {
    event::PriceRule {
        rule: match rule.kind {
            PriceRuleKind::SeatType => RuleName::SeatType,
            PriceRuleKind::Weekend => RuleName::Weekend,
        },
        percent: count(rule.percent),
        seat_type: rule.seat_type.clone().map(Text),
        days: rule.days.as_ref().map(|days| days.iter().map(|day| weekday_name(*day).into()).collect()),
    }
}

/// Every number in the settings was once a count, so it fits.
fn count(number: u32) -> Count {
    Count(number.cast_signed())
}
