//! Measures the backlog of restaurants that also join their tables and take reservations. Streams has no such rules.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, ensure};
use compact_str::CompactString;
use jiff::{SignedDuration, Timestamp};

use crate::Size;
use crate::backlog::{self, drain};
use crate::contender::{Contender, DAY_SECONDS};
use crate::deployment::Deployment;
use crate::report::Figures;
use crate::workload::{RestaurantEvent, Workload, generator};

/// One party in so many also books for later.
const JOINS_A_BOOKING: usize = 4;

/// Runs the section `reservations`.
pub fn measure(size: &Size) -> Result<()> {
    let workload = workload(size)?;
    let mut figures = Figures::default();
    for run in 0..size.runs {
        let deployment = Deployment::new()?;
        deployment.append(&workload, 0..size.events)?;
        let mut process = Contender::Maitred.start(&deployment, "a", DAY_SECONDS, &[])?;
        backlog::record(&mut figures, "maitred", drain(&deployment, &mut process, size.events, Duration::MAX)?);
        if run == 0 {
            check_outcomes(&deployment, size.events)?;
        }
    }
    figures.print();
    Ok(())
}

/// Returns the usual backlog on floors with joined tables, and with bookings for a week among its events. One booking in four
/// is moved by half an hour, and one in eight is cancelled.
///
/// The first begin in five hours. Quotes allow for those, but no walk-in loses a table to one, so the generator's guests
/// still act on the offers that they really get.
fn workload(size: &Size) -> Result<Workload> {
    let first_start = Timestamp::from_second(Timestamp::now().as_second() / 900 * 900 + 5 * 3600)?;
    let mut joins = 0;
    let mut command = generator(size.events, size.restaurants);
    Workload::from_generator_with(command.args(["--no-deadlines", "--joined-tables"]), |event| {
        joins += usize::from(event.kind == "join");
        if event.kind != "join" || joins % JOINS_A_BOOKING != 0 {
            return vec![event];
        }
        let number = (joins / JOINS_A_BOOKING) as i64;
        let starts_at = first_start + SignedDuration::from_mins(number % 7 * 24 * 60 + number % 13 * 15);
        let about = |kind: &str, starts_at: Option<Timestamp>| RestaurantEvent {
            event_id: format!("{}-{kind}", event.event_id),
            restaurant_id: event.restaurant_id.clone(),
            kind: kind.into(),
            party_id: Some(format!("b{number}")),
            starts_at: starts_at.map(|time| time.to_string()),
            ..RestaurantEvent::default()
        };
        let booking =
            RestaurantEvent { size: event.size, phone: event.phone.clone(), ..about("reserve", Some(starts_at)) };
        let second_thought = match number % 8 {
            0 | 4 => Some(about("change_reservation", Some(starts_at + SignedDuration::from_mins(30)))),
            1 => Some(about("cancel_reservation", None)),
            _ => None,
        };
        [event, booking].into_iter().chain(second_thought).collect()
    })
}

/// A refusal is cheap, and would pass for a good result.
fn check_outcomes(deployment: &Deployment, events: usize) -> Result<()> {
    #[derive(serde::Deserialize)]
    struct Outcome {
        #[serde(rename = "type")]
        kind: CompactString,
        table_id: Option<CompactString>,
    }

    let (mut kinds, mut at_groups) = (BTreeMap::<CompactString, usize>::new(), 0);
    deployment.read("restaurant-outcomes", |outcome: Outcome| {
        at_groups += usize::from(outcome.kind == "seated" && outcome.table_id.is_some_and(|id| id.contains('+')));
        *kinds.entry(outcome.kind).or_default() += 1;
    })?;
    println!("Outcomes: {kinds:?}. {at_groups} parties sat at joined tables.\n");
    let count = |kind| kinds.get(kind).copied().unwrap_or(0);
    ensure!(count("reserved") > events / 20 && count("rejected") < events / 50, "too many events were refused");
    Ok(())
}
