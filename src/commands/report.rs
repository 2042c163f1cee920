//! `report` prints figures, visits or one party's story from the history.

use std::io::{BufWriter, Write, stdout};
use std::path::PathBuf;
use std::pin::pin;

use anyhow::{Context, ensure};
use clap::builder::BoolishValueParser;
use futures_util::TryStreamExt;
use serde_json::Value;

use super::flags::{HistoryFlag, read_texts};
use crate::history::report::{self, Coverage, Grouping, Scope, VisitRow};
use crate::history::sheet;
use crate::outside::database::Database;
use crate::rule_sets;
use crate::values::{Time, chain_of};

#[derive(clap::Args)]
pub struct Args {
    /// A chain, or the whole id of a restaurant
    of: String,

    /// The first day of service, such as 2027-03-05 [default: four weeks before --until]
    #[arg(long, env = "MAITRED_FROM", value_name = "DAY")]
    from: Option<String>,

    /// The last day of service [default: up to now]
    #[arg(long, env = "MAITRED_UNTIL", value_name = "DAY")]
    until: Option<String>,

    /// What each row is of
    #[arg(long, env = "MAITRED_BY", default_value = "day")]
    by: Grouping,

    /// List each ended visit, as CSV unless the format is json
    #[arg(long, env = "MAITRED_VISITS", value_parser = BoolishValueParser::new(), conflicts_with = "by")]
    visits: bool,

    /// Tell this party's story, with its texts
    #[arg(long, env = "MAITRED_PARTY", value_name = "ID", conflicts_with_all = ["by", "visits", "from", "until"])]
    party: Option<String>,

    /// How it is printed; json is JSON Lines
    #[arg(long = "output", env = "MAITRED_OUTPUT", value_name = "FORMAT", default_value = "table")]
    format: Format,

    /// The senders' own file, by which a story's texts are worded
    #[arg(long, env = "MAITRED_TEXTS", value_name = "FILE")]
    texts: Option<PathBuf>,

    #[command(flatten)]
    history: HistoryFlag,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Table,
    Csv,
    Json,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let database = Database::for_reading(&args.history.history)?;
    let (from, until) = report::days(args.from.as_deref(), args.until.as_deref(), Time::now())?;
    let is_of_one = args.of.contains('/') || args.party.is_some();
    let scope = Scope {
        venue_kind: rule_sets::ALL[0].rules.venue(),
        chain: if is_of_one { chain_of(&args.of) } else { &args.of }.into(),
        venues: is_of_one.then(|| vec![args.of.as_str().into()]),
        from,
        until,
    };
    let advice = "cannot read the history. Run `maitred history`, and give both commands the same --history";
    let Coverage { warning, .. } = database.coverage(&scope).await.context(advice)?;
    warning.into_iter().for_each(|warning| super::complain(format_args!("warning: {warning}")));
    let out = &mut BufWriter::new(stdout());
    let is_empty = match &args.party {
        Some(party) => return print_story(&database, &scope, party, &args, out).await,
        None if args.visits => print_visits(&database, &scope, args.format, out).await?,
        None => print_figures(&database, &scope, &args, out).await?,
    };
    out.flush()?;
    if is_empty {
        super::complain(format_args!(
            "no visit of {:?} has ended for the days from {from} until {until}; a report has only restaurants",
            args.of
        ));
    }
    Ok(())
}

/// Returns whether there are none.
async fn print_figures(database: &Database, scope: &Scope, args: &Args, out: &mut impl Write) -> anyhow::Result<bool> {
    let report = database.report(scope, args.by).await?;
    let is_empty = report.rows.is_empty();
    match args.format {
        Format::Json => print_json(report.rows.iter().chain([&report.total]), out)?,
        Format::Csv => write!(out, "{}", sheet::of_report(report, args.by))?,
        Format::Table => print_table(&sheet::of_report(report, args.by), out)?,
    }
    Ok(is_empty)
}

/// Returns whether there are none.
async fn print_visits(
    database: &Database,
    scope: &Scope,
    format: Format,
    out: &mut impl Write,
) -> anyhow::Result<bool> {
    let mut days = pin!(database.visits(scope).await?);
    if format != Format::Json {
        write!(out, "{}", sheet::header_of_visits())?;
    }
    let mut is_empty = true;
    while let Some(records) = days.try_next().await? {
        is_empty &= records.is_empty();
        let visits = records.into_iter().map(VisitRow::from);
        if format == Format::Json {
            print_json(visits, out)?
        } else {
            write!(out, "{}", sheet::of_visits(visits.collect()))?
        }
    }
    Ok(is_empty)
}

async fn print_story(
    database: &Database,
    scope: &Scope,
    party: &str,
    args: &Args,
    out: &mut impl Write,
) -> anyhow::Result<()> {
    ensure!(args.format != Format::Csv, "a story has no columns, so its --output is table or json");
    let story = database.story(scope, &args.of, party, &read_texts(args.texts.as_deref(), None)?).await?;
    ensure!(!story.steps.is_empty() || !story.visits.is_empty(), "the history has no party {party:?} at {:?}", args.of);
    if args.format == Format::Json {
        print_json([story], out)?;
        return Ok(out.flush()?);
    }
    let visits = story.visits.iter().map(|visit| serde_json::json!(visit));
    for step in story.steps.into_iter().chain(visits) {
        let (at, kind) = (step["at"].as_str().or(step["ended_at"].as_str()), step["type"].as_str());
        let is_shown = |(name, value): &(&String, &Value)| {
            !value.is_null() && !["at", "type", "event_id"].contains(&name.as_str())
        };
        let details =
            step.as_object().into_iter().flatten().filter(is_shown).map(|(name, value)| format!(" {name}={value}"));
        writeln!(out, "{:24}  {:21}{}", at.unwrap_or_default(), kind.unwrap_or("in all"), String::from_iter(details))?;
    }
    Ok(out.flush()?)
}

fn print_json(rows: impl IntoIterator<Item = impl serde::Serialize>, out: &mut impl Write) -> anyhow::Result<()> {
    rows.into_iter().try_for_each(|row| Ok(writeln!(out, "{}", serde_json::to_string(&row)?)?))
}

/// Lines the columns of a CSV up, under short headers.
fn print_table(csv: &str, out: &mut impl Write) -> anyhow::Result<()> {
    let mut rows = Vec::new();
    for record in csv::ReaderBuilder::new().has_headers(false).from_reader(csv.as_bytes()).records() {
        let shorten = |cell: &str| {
            if rows.is_empty() { cell.replace("_minutes", "") } else { cell.replace(char::is_control, " ") }
        };
        rows.push(Vec::from_iter(record?.iter().map(shorten)));
    }
    let width_of = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths = Vec::from_iter((0..rows[0].len()).map(width_of));
    for row in &rows {
        let figures = row.iter().zip(&widths).skip(1).map(|(cell, width)| format!("  {cell:>width$}"));
        writeln!(out, "{:width$}{}", row[0], String::from_iter(figures), width = widths[0])?;
    }
    Ok(writeln!(out, "Waits, the error of quotes and meals are in minutes.")?)
}
