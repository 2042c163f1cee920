//! The checks on the events that carry settings: `configure`, `amend`, `schedule_show` and `amend_show`.

use std::sync::Arc;

use super::event::{self, CinemaEvent, EVENTS, Movie, RuleName};
use super::types::{
    AMEND, AMEND_SHOW, CHOOSING_SECONDS, MAX_CAPACITY, MAX_LATE_SECONDS, MAX_PACE, MAX_PERCENT, MAX_ROW_WIDTH,
    MAX_SEATS_A_USER, SCHEDULE_SHOW,
};
use crate::booking::RefundTerms;
use crate::rules::cinema::catalog::{Amendment, Catalog, FIRST_VERSION, Screen};
use crate::rules::cinema::command::{Command, NewShow, PaceChange, SettingsChange, ShowChange};
use crate::rules::cinema::hall::{Hall, Row, SeatNo, Zone};
use crate::rules::cinema::pricing::{PriceRule, PriceRuleKind};
use crate::rules::cinema::show::{MAX_MINUTES, ScreenId, ShowId};
use crate::values::{Id, Money};
use crate::wire::Text;
use crate::wire::checks::{self, Checked, at_most, between, first_given, invalid, needed};
use crate::wire::event_types::EventType;

const MAX_SCREENS: usize = 1_000;
const MAX_SEATS_IN_ALL: usize = 1_000_000;
const MAX_SEATS_A_SCREEN: usize = 100_000;
const MAX_ROWS: usize = 2_000;
const MAX_ROW_NAME_BYTES: usize = 64;
const MAX_LABEL_BYTES: usize = 64;
const MAX_PRICE_RULES: usize = 100;

const ENVELOPE: [&str; 4] = ["event_id", "cinema_id", "at", "type"];

pub fn configure(event: &mut CinemaEvent) -> Checked<Command> {
    let SettingsChange { settings: given, expected_version, warning } = given_settings(event)?;
    let catalog = Catalog {
        name: needed("name", given.name)?,
        city: needed("city", given.city)?,
        timezone: needed("timezone", given.timezone)?,
        currency: needed("currency", given.currency)?,
        phone_region: given.phone_region,
        hold_seconds: given.hold_seconds.unwrap_or(600),
        max_seats: given.max_seats.unwrap_or(10),
        max_tickets: given.max_tickets,
        late_sales_seconds: given.late_sales_seconds.unwrap_or(0),
        screens: needed("screens", given.screens)?,
        pricing: given.pricing.unwrap_or_default(),
        refund_terms: given.refund_terms.unwrap_or_else(RefundTerms::in_full),
        version: FIRST_VERSION,
    };
    Ok(Command::Configure(Box::new(SettingsChange { settings: catalog, expected_version, warning })))
}

pub fn amend(event: &mut CinemaEvent) -> Checked<Command> {
    Ok(Command::Amend(Box::new(given_settings(event)?)))
}

/// Checks each setting that a `configure` or `amend` gives. The two have the same fields.
fn given_settings(event: &mut CinemaEvent) -> Checked<SettingsChange<Amendment>> {
    let narrowing = [
        ("show_id", event.show_id.is_some()),
        ("screen_id", event.screen_id.is_some()),
        ("starts_at", event.starts_at.is_some()),
    ];
    if let Some(field) = first_given(narrowing) {
        return Err(invalid(field, "cannot be obeyed: settings apply at once, to the whole cinema"));
    }
    let mut misplaced = event.fields_of_bookings();
    misplaced.extend(event.parts_of_a_show());
    misplaced.extend([
        ("movie", event.movie.is_some()),
        ("base_price", event.base_price.is_some()),
        ("capacity", event.capacity.is_some()),
        ("minutes", event.minutes.is_some()),
        ("sales_open_at", event.sales_open_at.is_some()),
        ("waiting_room", event.waiting_room.is_some()),
        ("from_show_id", event.from_show_id.is_some()),
        ("from_seats", event.from_seats.is_some()),
    ]);
    let warning = judge_unknown(event, &misplaced, &AMEND)?;
    if let Some(version @ ..0) = event.expected_version {
        return Err(invalid("expected_version", &format!("must be at least 0, not {version}")));
    }
    let settings = Amendment {
        name: checks::name("name", event.name.take())?,
        city: checks::name("city", event.city.take())?,
        timezone: checks::timezone(event.timezone.take())?,
        currency: checks::currency(event.currency.take())?,
        phone_region: checks::phone_region(event.phone_region.take())?,
        hold_seconds: checks::at_least(1, "hold_seconds", event.hold_seconds)?,
        max_seats: event.max_seats.map(|seats| between(1, MAX_SEATS_A_USER, "max_seats", seats)).transpose()?,
        max_tickets: checks::at_least(1, "max_tickets", event.max_tickets)?,
        late_sales_seconds: event
            .late_sales_seconds
            .map(|it| between(0, MAX_LATE_SECONDS, "late_sales_seconds", it))
            .transpose()?,
        screens: event.screens.take().map(screens).transpose()?,
        pricing: event.pricing.take().map(pricing).transpose()?,
        refund_terms: event.refunds.take().map(RefundTerms::check).transpose()?,
    };
    Ok(SettingsChange { settings, expected_version: event.expected_version, warning })
}

/// Refuses a misspelling of one of the type's fields, and returns the warning for any other unknown or misplaced ones.
fn judge_unknown(event: &mut CinemaEvent, misplaced: &[(&str, bool)], kind: &EventType) -> Checked<Option<String>> {
    let own_fields = Vec::from_iter(ENVELOPE.into_iter().chain(kind.fields()));
    EVENTS.judge_unknown(event.unknown_fields.take(), misplaced, &own_fields)
}

/// Does for the events about one show what [`judge_unknown`] does.
fn judge_for_show(event: &mut CinemaEvent, kind: &EventType) -> Checked<Option<String>> {
    let mut misplaced = event.fields_of_bookings();
    misplaced.extend([
        ("name", event.name.is_some()),
        ("city", event.city.is_some()),
        ("timezone", event.timezone.is_some()),
        ("phone_region", event.phone_region.is_some()),
        ("version", event.version.is_some()),
    ]);
    judge_unknown(event, &misplaced, kind)
}

pub fn schedule_show(event: &mut CinemaEvent) -> Checked<Command> {
    let warning = judge_for_show(event, &SCHEDULE_SHOW)?;
    let Movie { id: movie_id, title } = needed("movie", event.movie.take())?;
    let capacity = event.capacity.take().map(|places| between(1, MAX_CAPACITY, "capacity", places)).transpose()?;
    let screen_id = checks::optional_id("screen_id", event.screen_id.take())?.map(ScreenId);
    Ok(Command::Schedule(Box::new(NewShow {
        id: ShowId(checks::id("show_id", event.show_id.take())?),
        screen_id: if capacity.is_some() { screen_id } else { Some(needed("screen_id", screen_id)?) },
        capacity,
        movie_id: checks::id("the movie's id", Some(movie_id))?,
        title: needed_name("the movie's title", Some(title))?,
        starts_at: needed("starts_at", event.starts_at.take())?,
        minutes: minutes(event)?,
        base_price: needed("base_price", base_price(event)?)?,
        sales_open_at: event.sales_open_at.take(),
        pace: event.waiting_room.take().map(pace).transpose()?,
        warning,
    })))
}

pub fn amend_show(event: &mut CinemaEvent) -> Checked<Command> {
    Ok(Command::AmendShow(Box::new(ShowChange {
        warning: judge_for_show(event, &AMEND_SHOW)?,
        id: ShowId(checks::id("show_id", event.show_id.take())?),
        screen_id: checks::optional_id("screen_id", event.screen_id.take())?.map(ScreenId),
        starts_at: event.starts_at.take(),
        base_price: base_price(event)?,
        minutes: minutes(event)?,
        sales_open_at: event.sales_open_at.take(),
        pace: event.waiting_room.take().map(pace).transpose()?,
    })))
}

fn minutes(event: &mut CinemaEvent) -> Checked<Option<u32>> {
    event.minutes.take().map(|minutes| between(1, MAX_MINUTES, "minutes", minutes)).transpose()
}

fn base_price(event: &mut CinemaEvent) -> Checked<Option<Money>> {
    let fault = || invalid("base_price", &format!("must be from 0 to {}", Money::MAX.0));
    event.base_price.take().map(|price| Money::within(price.0.into()).ok_or_else(fault)).transpose()
}

fn pace(given: event::WaitingRoom) -> Checked<PaceChange> {
    let within = |(least, most), field, number: Option<_>| number.map(|it| between(least, most, field, it)).transpose();
    let state = given.state.map(|state| state.parse()).transpose();
    Ok(PaceChange {
        state: state.map_err(|_| invalid("the waiting room's state", "must be on, paused or off"))?,
        per_minute: within((1, MAX_PACE), "the waiting room's per_minute", given.per_minute)?,
        at_once: within((1, MAX_PACE), "the waiting room's at_once", given.at_once)?,
        choosing_seconds: within(CHOOSING_SECONDS, "the waiting room's choosing_seconds", given.choosing_seconds)?,
    })
}

fn needed_name(field: &str, text: Option<Text>) -> Checked<Id> {
    needed(field, checks::name(field, text)?)
}

fn screens(given: Vec<event::Screen>) -> Checked<Vec<Screen>> {
    checks::distinct("screens", given.iter().map(|screen| &screen.id))?;
    let mut screens = Vec::new();
    let mut seats = 0;
    for screen in at_most(MAX_SCREENS, "screens", given)? {
        let id = ScreenId(checks::id("a screen's id", Some(screen.id))?);
        let hall = hall(screen.rows).map_err(|why| invalid(&format!("screen {id:?}:"), &why.detail))?;
        seats += hall.seats().len();
        if seats > MAX_SEATS_IN_ALL {
            return Err(invalid("screens", &format!("have more than the limit of {MAX_SEATS_IN_ALL} seats in all")));
        }
        screens.push(Screen { id, hall: Arc::new(hall) });
    }
    Ok(screens)
}

pub fn hall(given: Vec<event::Row>) -> Checked<Hall> {
    let given = at_most(MAX_ROWS, "rows", given)?;
    checks::distinct("rows", given.iter().map(|row| &row.row))?;
    let mut rows = Vec::new();
    for given_row in given {
        let name = checks::id("a row's name", Some(given_row.row.clone()))?;
        let name = checks::within(MAX_ROW_NAME_BYTES, "a row's name", name)?;
        rows.push(row(name.clone(), given_row).map_err(|why| invalid(&format!("row {name:?}:"), &why.detail))?);
    }
    let hall = Hall::new(rows)?;
    match hall.seats().len() {
        0 => return Err(invalid("a screen", "has no seats")),
        1..=MAX_SEATS_A_SCREEN => {}
        _ => return Err(invalid("a screen", &format!("has more than the limit of {MAX_SEATS_A_SCREEN} seats"))),
    }
    // Seat 11 of the row "1" and seat 1 of the row "11" would both be "111".
    let is_ambiguous = |seat: &SeatNo| hall.find(&hall.name_of(*seat)) != Some(*seat);
    if let Some(seat) = (0..hall.seats().len() as SeatNo).find(is_ambiguous) {
        let name = hall.name_of(seat);
        return Err(invalid(
            "rows",
            &format!("give two seats the name {name:?}; change a label, or end such rows' names with a dash"),
        ));
    }
    Ok(hall)
}

fn row(name: Id, given: event::Row) -> Checked<Row> {
    let zone = |zone: event::Zone| {
        Ok(Zone {
            seat_type: checks::id("a zone's seat_type", Some(zone.seat_type))?,
            first: between(1, u32::MAX, "a zone's first", zone.first)?,
            last: between(1, u32::MAX, "a zone's last", zone.last)?,
        })
    };
    let label = |label| checks::within(MAX_LABEL_BYTES, "a label", checks::id("a label", Some(label))?);
    let labels = |labels| at_most(MAX_ROW_WIDTH as usize, "labels", labels)?.into_iter().map(label).collect();
    Ok(Row {
        name,
        labels: given.labels.filter(|labels| !labels.is_empty()).map(labels).transpose()?,
        seats: given.seats.map(|seats| between(0, MAX_ROW_WIDTH, "seats", seats)).transpose()?,
        plan: given.plan.map(|plan| checks::within(MAX_ROW_WIDTH as usize, "plan", plan)).transpose()?,
        seat_type: checks::optional_id("seat_type", given.seat_type)?,
        zones: given.zones.into_iter().flatten().map(zone).collect::<Checked<_>>()?,
    })
}

fn pricing(given: Vec<event::PriceRule>) -> Checked<Vec<PriceRule>> {
    let rule = |given: event::PriceRule| {
        let percent = between(0, MAX_PERCENT, "a price rule's percent", given.percent)?;
        let (kind, seat_type) = match given.rule {
            RuleName::SeatType => {
                (PriceRuleKind::SeatType, Some(checks::id("a seat_type rule's seat_type", given.seat_type)?))
            }
            RuleName::Weekend => (PriceRuleKind::Weekend, given.seat_type.map(|name| name.0)),
        };
        Ok(PriceRule { kind, percent, seat_type, days: checks::weekdays("a price rule's days", given.days)? })
    };
    at_most(MAX_PRICE_RULES, "pricing", given)?.into_iter().map(rule).collect()
}
