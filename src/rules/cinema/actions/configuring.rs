//! Making a cinema, and changing its settings.

use super::warnings;
use crate::rules::cinema::catalog::{Amendment, Catalog};
use crate::rules::cinema::command::SettingsChange;
use crate::rules::cinema::outcome::{Outcome, Step};
use crate::rules::cinema::published;
use crate::rules::cinema::refusal::Refusal;
use crate::rules::cinema::state::Cinema;
use crate::values::Time;
use crate::wire;

/// Carries out a `configure` for a cinema that does not exist, which counts as having version 0.
pub fn found(change: SettingsChange<Catalog>) -> Result<(Cinema, Outcome), Refusal> {
    let SettingsChange { settings: catalog, expected_version, mut warning } = change;
    check_version(expected_version, 0)?;
    wire::warnings::add(&mut warning, warnings::of_prices(&catalog));
    let outcome = Outcome::Configured { version: catalog.version, warning };
    Ok((Cinema::new(catalog), outcome))
}

pub fn configure(cinema: &mut Cinema, change: SettingsChange<Catalog>, step: &Step<'_>) -> Result<Outcome, Refusal> {
    check_version(change.expected_version, cinema.catalog.version)?;
    Ok(replace(cinema, change.settings, change.warning, step.at))
}

/// Does what a `configure` would do that had the given settings, and the present ones for the rest.
pub fn amend(cinema: &mut Cinema, change: SettingsChange<Amendment>, step: &mut Step<'_>) -> Result<Outcome, Refusal> {
    check_version(change.expected_version, cinema.catalog.version)?;
    let catalog = cinema.catalog.amended(change.settings);
    let bytes = published::check_size(&catalog).map_err(|why| Refusal::InvalidSettings(why.detail))?;
    // The whole catalog is stored again, however small the event was.
    step.reserve_bytes(bytes);
    Ok(replace(cinema, catalog, change.warning, step.at))
}

fn check_version(expected: Option<i64>, present: i64) -> Result<(), Refusal> {
    match expected {
        Some(expected) if expected != present => Err(Refusal::StaleVersion { expected, present }),
        _ => Ok(()),
    }
}

fn replace(cinema: &mut Cinema, mut catalog: Catalog, mut warning: Option<String>, now: Time) -> Outcome {
    let has_new_currency = catalog.currency != cinema.catalog.currency;
    catalog.version = cinema.catalog.version + 1;
    *cinema.catalog.edit() = catalog;
    wire::warnings::add(&mut warning, warnings::of_prices(&cinema.catalog));
    wire::warnings::add(&mut warning, warnings::of_screens(cinema, now));
    if has_new_currency {
        wire::warnings::add(&mut warning, warnings::of_currency(cinema, now));
    }
    Outcome::Configured { version: cinema.catalog.version, warning }
}
