//! `generate` prints the events of a simulated evening as JSON Lines.

use std::io::{BufWriter, Write, stdout};

use clap::builder::BoolishValueParser;
use clap::value_parser;

use crate::engine::Published;
use crate::rules::restaurant::Restaurant;
use crate::rules::restaurant::simulation::{Plan, Rehearsal};
use crate::values::Time;
use crate::wire::Format;

#[derive(clap::Args)]
pub struct Args {
    /// How many events to print
    #[arg(long, env = "MAITRED_EVENTS", default_value_t = 1000)]
    events: usize,

    /// How many restaurants send them
    #[arg(long, env = "MAITRED_RESTAURANTS", default_value_t = 3, value_parser = value_parser!(u32).range(1..=1_000_000))]
    restaurants: u32,

    /// Tables in each restaurant
    #[arg(long, env = "MAITRED_TABLES", default_value_t = 40, value_parser = value_parser!(u32).range(1..=2_000))]
    tables: u32,

    /// Lets neighbouring tables be joined, in runs of four
    #[arg(long, env = "MAITRED_JOINED_TABLES", value_parser = BoolishValueParser::new())]
    joined_tables: bool,

    /// The same seed gives the same events
    #[arg(long, env = "MAITRED_SEED", default_value_t = 1)]
    seed: u64,

    /// Multiplies the rate of arrivals
    #[arg(long, env = "MAITRED_CROWD", default_value_t = 1.0, value_name = "FACTOR", value_parser = parse_factor)]
    crowd: f64,

    /// Multiplies how long parties will wait
    #[arg(long, env = "MAITRED_PATIENCE", default_value_t = 1.0, value_name = "FACTOR", value_parser = parse_factor)]
    patience: f64,

    /// Makes everything happen this many times as fast, holds and aging too
    #[arg(long, env = "MAITRED_SPEED", default_value_t = 1.0, value_name = "FACTOR", value_parser = parse_factor)]
    speed: f64,

    /// Gives the first restaurant about this percentage of all events
    #[arg(long, env = "MAITRED_BUSIEST_PERCENT", value_name = "PERCENT", value_parser = value_parser!(u8).range(1..=99))]
    busiest_percent: Option<u8>,

    /// Keeps holds and aging out of play, so that Kafka gives the outcomes that replay does
    #[arg(long, env = "MAITRED_NO_DEADLINES", value_parser = BoolishValueParser::new())]
    no_deadlines: bool,

    /// Leaves the restaurants' wait quotes on, which depend on the clock
    #[arg(long, env = "MAITRED_QUOTES", value_parser = BoolishValueParser::new())]
    quotes: bool,
}

fn parse_factor(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|factor| (0.001..=10_000.0).contains(factor))
        .ok_or("expected a number from 0.001 to 10000")
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let plan = Plan {
        seed: args.seed,
        restaurants: args.restaurants,
        tables: args.tables,
        joined_tables: args.joined_tables,
        opens_at: "2027-03-05T17:00:00Z".parse::<Time>().map_err(anyhow::Error::msg)?,
        minute_ms: 60_000.0 / args.speed,
        crowd: args.crowd,
        patience: args.patience,
        unevenness: 0.7,
        busiest_share: args.busiest_percent.map(|percent| f64::from(percent) / 100.0),
        deadlines: !args.no_deadlines,
        quotes: args.quotes,
    };
    let mut out = BufWriter::with_capacity(1 << 16, stdout().lock());
    let mut line = Vec::new();
    for event in Rehearsal::new(plan).take(args.events) {
        line.clear();
        Restaurant::event_codec().encode(&event, Format::Json, &mut line);
        line.push(b'\n');
        out.write_all(&line)?;
    }
    Ok(out.flush()?)
}
