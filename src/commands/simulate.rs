//! `simulate` plays the same simulated guests against several seating settings, and compares the results.

use std::fs;
use std::io::{Write, stdout};
use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use clap::builder::BoolishValueParser;
use clap::value_parser;
use rand::distr::weighted::WeightedIndex;

use super::event_file::{EventFile, FileFlags};
use super::sheets::SheetFlags;
use crate::engine::Published;
use crate::rule_sets;
use crate::rules::restaurant::simulation::comparison;
use crate::rules::restaurant::simulation::{self, Demand, Habits, habits};
use crate::rules::restaurant::{Restaurant, RestaurantEvent};

#[derive(clap::Args)]
pub struct Args {
    /// A floor plan in CSV or a workbook, or events whose first is a configure
    file: PathBuf,

    /// Parties that come in each hour of an average evening [default: five hours, about as many as the floor can turn]
    #[arg(long, env = "MAITRED_ARRIVALS", value_name = "N,…", value_delimiter = ',', value_parser = parse_amount)]
    arrivals: Vec<f64>,

    /// The shares of parties of one, two and so on [default: 10,52,15,13,4.5,3,1.5,1]
    #[arg(long, env = "MAITRED_SIZES", value_name = "SHARE,…", value_delimiter = ',', value_parser = parse_amount)]
    sizes: Vec<f64>,

    /// How long a party of two sits, on average; larger ones sit longer
    #[arg(long, env = "MAITRED_MEAL_MINUTES", default_value_t = 46, value_name = "N", value_parser = value_parser!(u16).range(1..=600))]
    meal_minutes: u16,

    /// The standard deviation of a meal's length, as a percentage of its average
    #[arg(long, env = "MAITRED_MEAL_SPREAD_PERCENT", default_value_t = 30, value_name = "N", value_parser = value_parser!(u8).range(1..=100))]
    meal_spread_percent: u8,

    /// How long a party waits before it leaves, on average [default: 68% wait 30 minutes, 26% an hour, and the rest two]
    #[arg(long, env = "MAITRED_PATIENCE_MINUTES", value_name = "N", value_parser = value_parser!(u16).range(1..=360))]
    patience_minutes: Option<u16>,

    /// The percentage of parties that do not come when they are called
    #[arg(long, env = "MAITRED_NO_SHOW_PERCENT", default_value_t = 6, value_name = "N", value_parser = value_parser!(u8).range(0..=100))]
    no_show_percent: u8,

    /// The thresholds to compare; 0 is plain first-come
    #[arg(
        long,
        env = "MAITRED_AGING_MINUTES",
        default_value = "0,10,20,30,60",
        value_name = "N,…",
        value_delimiter = ','
    )]
    aging_minutes: Vec<u16>,

    /// The lengths of a hold to compare
    #[arg(long, env = "MAITRED_HOLD_MINUTES", default_value = "5", value_name = "N,…", value_delimiter = ',', value_parser = value_parser!(u16).range(1..))]
    hold_minutes: Vec<u16>,

    /// How many evenings each setting is tried on
    #[arg(long, env = "MAITRED_EVENINGS", default_value_t = 100, value_name = "N", value_parser = value_parser!(u32).range(1..=10_000))]
    evenings: u32,

    /// The same seed brings the same guests
    #[arg(long, env = "MAITRED_SEED", default_value_t = 1)]
    seed: u64,

    /// Also score the wait quotes, with the floor's own settings
    #[arg(long, env = "MAITRED_SCORE_QUOTES", value_parser = BoolishValueParser::new())]
    score_quotes: bool,

    /// Where the chart is written
    #[arg(long, env = "MAITRED_CHART", default_value = "simulation.svg", value_name = "FILE")]
    chart: PathBuf,

    #[command(flatten)]
    sheets: SheetFlags,
}

fn parse_amount(text: &str) -> Result<f64, &'static str> {
    text.trim()
        .parse()
        .ok()
        .filter(|amount| (0.0..=10_000.0).contains(amount))
        .ok_or("expected a number from 0 to 10000")
}

pub fn run(mut args: Args) -> anyhow::Result<()> {
    args.sheets.set.insert(0, ("restaurant_id".into(), "simulated".into()));
    let floor = read_floor(&args)?;
    let demand = demand_for(&floor, &args)?;
    let [holds, agings] =
        [&args.hold_minutes, &args.aging_minutes].map(|all| Vec::from_iter(all.iter().map(|it| u32::from(*it) * 60)));
    let trials = comparison::run(&floor, &demand, (&holds, &agings), args.seed, args.evenings)?;
    write!(
        stdout(),
        "Simulated guests, the same for each setting, over {} evenings.\n\n{}",
        args.evenings,
        comparison::tables(&trials)
    )?;
    if args.score_quotes {
        print_quote_scores(floor, &demand, &args)?;
    }
    fs::write(&args.chart, comparison::chart(&trials))
        .with_context(|| format!("cannot write {}", args.chart.display()))?;
    Ok(writeln!(stdout(), "\nThe chart is in {}.", args.chart.display())?)
}

/// Returns the file's first event, which must be a valid `configure` of a restaurant.
fn read_floor(args: &Args) -> anyhow::Result<RestaurantEvent> {
    let flags = FileFlags::from(args.sheets.clone());
    let mut file = EventFile::open(&args.file, &flags, |raw, _| raw)?;
    if let Some(line) = file.next()?.transpose()?
        && rule_sets::ALL[line.rule_set].rules.venue() == Restaurant::VENUE
    {
        let mut event = Restaurant::event_codec().decode_json(line.json)?;
        // A floor plan makes its restaurant if there is none, and in a simulation there never is.
        if event.kind == "amend" && event.create_if_missing.take() == Some(true) {
            event.kind = "configure".into();
        }
        if event.kind == "configure" {
            event.clone().check().with_context(|| args.file.display().to_string())?;
            return Ok(event);
        }
    }
    bail!("{} is neither a floor plan nor events that begin with a restaurant's configure", args.file.display())
}

/// Returns how many parties come and of what sizes. Arrivals that the flags do not give are scaled to the floor.
fn demand_for(floor: &RestaurantEvent, args: &Args) -> anyhow::Result<Demand> {
    let habits = Habits {
        meal_factor: f64::from(args.meal_minutes) / habits::usual_meal(2),
        meal_variation: f64::from(args.meal_spread_percent) / 100.0,
        patience_minutes: args.patience_minutes.map(f64::from),
        no_show_share: f64::from(args.no_show_percent) / 100.0,
    };
    let mut demand = Demand::usual(floor.tables.as_ref().map_or(0, Vec::len), habits);
    if !args.arrivals.is_empty() {
        demand.parties_per_hour = args.arrivals.clone();
    }
    if !args.sizes.is_empty() {
        demand.sizes = WeightedIndex::new(&args.sizes).ok().context("--sizes are all zero")?;
    }
    let parties = demand.parties_per_hour.iter().sum::<f64>() * f64::from(args.evenings);
    ensure!(parties <= 10e6, "that is {parties:.0} parties, and the limit is 10,000,000; try fewer --evenings");
    Ok(demand)
}

/// Plays the floor's own settings with wait quotes on, and prints how close the quotes came to the waits.
fn print_quote_scores(floor: RestaurantEvent, demand: &Demand, args: &Args) -> anyhow::Result<()> {
    let settings = RestaurantEvent { quotes: Some(true), ..floor };
    let guests = simulation::play(settings, demand, args.seed, args.evenings)?;
    // A party that gives up has no wait to score, so long waits are missing from the score of all parties. The most
    // patient ones are therefore scored on their own too.
    let most_patience = demand.habits.patience_minutes.map_or(habits::MOST_PATIENCE, |mean| 2.0 * mean);
    for (whose, patience) in [("parties", 0.0), ("most patient parties", most_patience)] {
        let text = match simulation::score_quotes(&guests, |guest| guest.patience_minutes >= patience) {
            Some(score) => comparison::quotes(&score, whose),
            None => format!("\nNo {whose} had to wait.\n"),
        };
        write!(stdout(), "{text}")?;
    }
    Ok(())
}
