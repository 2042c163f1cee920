//! Sums up the tickets that a venue has sold, by show or by the day of the show.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::values::{Currency, Id, Time};

/// The sums of those records of one show that have the same source and ending.
pub struct SalesPart {
    pub show_id: Id,
    pub title: Id,
    pub day: Id,
    pub starts_at: Time,
    pub currency: Currency,
    pub source: Id,
    pub ending: Id,
    pub records: i64,
    pub tickets: i64,
    pub admitted: i64,
    pub amount: i64,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum SalesGrouping {
    #[default]
    Show,
    Day,
}

/// Amounts are in the currency's minor unit, and are what is left after refunds. A day has a row for each currency.
#[derive(Default, Serialize, ToSchema)]
pub struct SalesRow {
    pub day: String,
    pub show_id: Option<String>,
    pub title: Option<String>,
    pub starts_at: Option<Time>,
    pub bookings: i64,
    pub tickets: i64,
    /// How many of those were given away, or were for a free show.
    pub free_tickets: i64,
    pub admitted: i64,
    pub currency: &'static str,
    pub decimals: u32,
    /// The tickets' price and the fees together. The next three add up to it, by how it was paid.
    pub takings: i64,
    pub online: i64,
    pub cash: i64,
    pub terminal: i64,
    /// How much of the takings was kept of tickets that were given back.
    pub fees: i64,
}

/// Returns the rows in the order of their times.
pub fn sum_up(parts: Vec<SalesPart>, by: SalesGrouping) -> Vec<SalesRow> {
    let mut rows = BTreeMap::<_, SalesRow>::new();
    for part in parts {
        let show = (by == SalesGrouping::Show).then_some(&part);
        let key = (part.day.clone(), show.map(|it| (it.starts_at, it.show_id.clone())), part.currency.code());
        let row = rows.entry(key).or_insert_with(|| SalesRow {
            day: part.day.to_string(),
            show_id: show.map(|it| it.show_id.to_string()),
            title: show.map(|it| it.title.to_string()),
            starts_at: show.map(|it| it.starts_at),
            currency: part.currency.code(),
            decimals: part.currency.decimals(),
            ..SalesRow::default()
        });
        row.bookings += if part.ending == "sold" { part.records } else { 0 };
        row.fees += if part.ending == "fee" { part.amount } else { 0 };
        (row.tickets, row.admitted, row.takings) =
            (row.tickets + part.tickets, row.admitted + part.admitted, row.takings + part.amount);
        match part.source.as_str() {
            "online" => row.online += part.amount,
            "terminal" => row.terminal += part.amount,
            _ => row.cash += part.amount,
        }
        row.free_tickets += if part.source == "free" { part.tickets } else { 0 };
    }
    // A show that has moved leaves behind the records of bookings that were cancelled before.
    rows.into_values().filter(|row| row.tickets > 0 || row.takings != 0).collect()
}
