//! Makes the tables and the chart with which `simulate` compares settings.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use utoipa::ToSchema;

use super::scoring::QuoteScore;
use super::season::{self, Demand, Fate, Guest};
use crate::rules::restaurant::published::RestaurantEvent;
use crate::wire::Count;
use crate::wire::checks::Checked;

/// Sums up how one setting did over all the simulated evenings.
#[derive(Serialize, ToSchema)]
pub struct Trial {
    name: String,
    aging_seconds: u32,
    /// Whether tables were joined.
    joins_tables: bool,
    /// This is the number of guests served on an average evening.
    covers: f64,
    seats_in_use_percent: f64,
    walked_away_percent: f64,
    expired_percent: f64,
    /// This is the percentage of parties that fitted no table.
    refused_percent: f64,
    by_size: BTreeMap<u32, SizeFigures>,
}

/// Sums up how the parties of one size did. The waits are NaN if none of them was offered a table.
#[derive(Serialize, ToSchema)]
struct SizeFigures {
    #[schema(value_type = Option<f64>)]
    median_minutes: f64,
    #[schema(value_type = Option<f64>)]
    p95_minutes: f64,
    #[schema(value_type = Option<f64>)]
    worst_minutes: f64,
    walked_away_percent: f64,
}

/// Plays every combination of the holds and the thresholds of aging, which are in seconds. If the floor has tables that
/// can be joined, each is played without that and with it.
pub fn run(
    floor: &RestaurantEvent,
    demand: &Demand,
    (holds, agings): (&[u32], &[u32]),
    seed: u64,
    evenings: u32,
) -> Checked<Vec<Trial>> {
    let seats: f64 = floor.tables.iter().flatten().map(|table| f64::from(table.capacity.0)).sum();
    let seat_minutes = seats * 60.0 * demand.parties_per_hour.len() as f64;
    let can_join = floor.joinable.as_ref().is_some_and(|runs| !runs.is_empty());
    let join_choices: &[bool] = if can_join { &[false, true] } else { &[false] };
    let mut trials = Vec::new();
    for &joins_tables in join_choices {
        for &hold_seconds in holds {
            for &aging_seconds in agings {
                let settings = RestaurantEvent {
                    hold_seconds: Some(Count(hold_seconds.cast_signed())),
                    aging_seconds: Some(Count(aging_seconds.cast_signed())),
                    joinable: floor.joinable.clone().filter(|_| joins_tables),
                    quotes: Some(false),
                    ..floor.clone()
                };
                let guests = season::play(settings, demand, seed, evenings)?;
                let name = name_of(hold_seconds, aging_seconds, joins_tables);
                trials.push(Trial { aging_seconds, joins_tables, ..Trial::new(name, &guests, evenings, seat_minutes) });
            }
        }
    }
    Ok(trials)
}

fn name_of(hold_seconds: u32, aging_seconds: u32, joins_tables: bool) -> String {
    let [hold, aging] = [hold_seconds, aging_seconds].map(|seconds| (f64::from(seconds) / 6.0).round() / 10.0);
    let rule = if aging_seconds == 0 { "first-come".into() } else { format!("aging {aging} min") };
    format!("{rule}, hold {hold} min{}", if joins_tables { ", joined" } else { "" })
}

impl Trial {
    /// Sums up what became of `guests`. `seat_minutes` is what the room could hold in one evening, if always full.
    pub fn new(name: String, guests: &[Guest], evenings: u32, seat_minutes: f64) -> Self {
        let all = Vec::from_iter(guests);
        let mut by_size = BTreeMap::<u32, Vec<&Guest>>::new();
        for guest in guests.iter().filter(|guest| guest.fate != Fate::Refused) {
            by_size.entry(guest.size).or_default().push(guest);
        }
        Self {
            name,
            aging_seconds: 0,
            joins_tables: false,
            covers: nightly_total(guests, evenings, |guest| (guest.fate == Fate::Served).into()),
            seats_in_use_percent: 100.0 * nightly_total(guests, evenings, |guest| guest.minutes_seated) / seat_minutes,
            walked_away_percent: percent_with(Fate::WalkedAway, &all),
            expired_percent: percent_with(Fate::Expired, &all),
            refused_percent: percent_with(Fate::Refused, &all),
            by_size: by_size.into_iter().map(|(size, guests)| (size, SizeFigures::new(&guests))).collect(),
        }
    }

    /// Returns the highest value that a figure has for any party size.
    fn worst_size(&self, figure: fn(&SizeFigures) -> f64) -> f64 {
        self.by_size.values().map(figure).fold(0.0, f64::max)
    }

    /// Returns the text of one cell in the table of waits.
    fn waits_cell(&self, size: u32) -> String {
        match self.by_size.get(&size) {
            Some(SizeFigures { median_minutes, p95_minutes, worst_minutes, .. }) if !median_minutes.is_nan() => {
                format!("{median_minutes:.0}/{p95_minutes:.0}/{worst_minutes:.0}")
            }
            _ => "-".into(),
        }
    }
}

impl SizeFigures {
    fn new(guests: &[&Guest]) -> Self {
        let mut waits = Vec::from_iter(guests.iter().filter_map(|guest| guest.wait_seconds));
        waits.sort_by(f64::total_cmp);
        Self {
            median_minutes: quantile(&waits, 0.5) / 60.0,
            p95_minutes: quantile(&waits, 0.95) / 60.0,
            worst_minutes: quantile(&waits, 1.0) / 60.0,
            walked_away_percent: percent_with(Fate::WalkedAway, guests),
        }
    }
}

/// Returns the value that lies `share` of the way through a sorted list, or NaN if the list is empty.
fn quantile(sorted: &[f64], share: f64) -> f64 {
    let index = (sorted.len().saturating_sub(1) as f64 * share).round() as usize;
    sorted.get(index).copied().unwrap_or(f64::NAN)
}

fn percent_with(fate: Fate, guests: &[&Guest]) -> f64 {
    100.0 * guests.iter().filter(|guest| guest.fate == fate).count() as f64 / guests.len().max(1) as f64
}

/// Adds up a figure over every member of every party, and returns the average for one evening.
fn nightly_total(guests: &[Guest], evenings: u32, per_person: fn(&Guest) -> f64) -> f64 {
    guests.iter().map(|guest| per_person(guest) * f64::from(guest.size)).sum::<f64>() / f64::from(evenings)
}

/// Returns two tables with a row for each trial: one of overall figures, and one of waits by party size.
pub fn tables(trials: &[Trial]) -> String {
    let width = trials.iter().map(|trial| trial.name.len()).max().unwrap_or(0);
    let mut text =
        format!("{:width$}  Covers a night  Seats in use  Walked away  Hold ran out  No table fits\n", "Setting");
    for trial in trials {
        let Trial {
            name,
            covers,
            seats_in_use_percent: seats_in_use,
            walked_away_percent: walked,
            expired_percent: expired,
            refused_percent: refused,
            ..
        } = trial;
        text += &format!(
            "{name:width$}  {covers:14.1}  {seats_in_use:11.1}%  {walked:10.1}%  {expired:11.1}%  {refused:12.1}%\n"
        );
    }
    let sizes = BTreeSet::from_iter(trials.iter().flat_map(|trial| trial.by_size.keys()));
    text += &format!("\nMinutes to an offer, as median/95th percentile/worst, by party size\n{:width$}", "");
    text.extend(sizes.iter().map(|size| format!("{size:>11}")));
    for trial in trials {
        text += &format!("\n{:width$}", trial.name);
        text.extend(sizes.iter().map(|size| format!("{:>11}", trial.waits_cell(**size))));
    }
    text + "\n"
}

/// Returns a table that compares the quotes' error with that of other ways to guess. `whose` names the parties that
/// were scored.
pub fn quotes(score: &QuoteScore, whose: &str) -> String {
    let [last, of_size, all] = score.usual_errors.map(|seconds| seconds / 60.0);
    let own = score.error / 60.0;
    let hindsight = score.hindsight_error / 60.0;
    format!(
        "\nMean absolute error of a quote, over the {} {whose} that waited for an offer\n\
         {own:6.2} min  maitred: {:.0}% below the best of the next three, and {:.1}% of waits were within the range\n\
         {last:6.2} min  the last party's wait\n\
         {of_size:6.2} min  parties of its size ahead + 1, times the usual gap between offers to that size\n\
         {all:6.2} min  all parties ahead + 1, times the best time for each\n\
         {hindsight:6.2} min  parties of its size ahead + 1, times the time for that size that is best in hindsight\n",
        score.parties,
        100.0 * score.gain(),
        100.0 * score.share_within_range,
    )
}

/// Returns an SVG chart of four panels, each with a bar for every trial.
pub fn chart(trials: &[Trial]) -> String {
    type Panel = (&'static str, fn(&Trial) -> f64);
    const PANELS: [Panel; 4] = [
        ("Covers a night", |trial| trial.covers),
        ("Walked away, %", |trial| trial.walked_away_percent),
        ("Worst size: walked away, %", |trial| trial.worst_size(|size| size.walked_away_percent)),
        ("Worst size: 95th wait, min", |trial| trial.worst_size(|size| size.p95_minutes)),
    ];
    let height = 45 + 26 * trials.len();
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 1050 {height}\" font-family=\"sans-serif\" font-size=\"13\">\n\
         <rect width=\"1050\" height=\"{height}\" fill=\"white\"/>\n<text x=\"10\" y=\"22\" font-weight=\"bold\">Simulated</text>\n"
    );
    svg.extend(
        (0..).zip(trials).map(|(row, trial)| format!("<text x=\"10\" y=\"{}\">{}</text>\n", 50 + 26 * row, trial.name)),
    );
    for (x, (title, figure)) in (240..).step_by(200).zip(PANELS) {
        let most = trials.iter().map(figure).fold(f64::MIN_POSITIVE, f64::max);
        svg += &format!("<text x=\"{x}\" y=\"22\" font-weight=\"bold\">{title}</text>\n");
        for (y, value) in (36..).step_by(26).zip(trials.iter().map(figure)) {
            let width = (value / most * 135.0) as i32;
            svg += &format!("<rect x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"18\" fill=\"#b5332e\"/>");
            svg += &format!("<text x=\"{}\" y=\"{}\">{value:.1}</text>\n", x + width + 5, y + 14);
        }
    }
    svg + "</svg>\n"
}
