//! Parses the command line and runs a subcommand, most of which have a file of their own. This is the only place where
//! the other modules are wired together.

mod audit;
mod backup;
mod backup_file;
mod connect;
mod cut;
mod dead_letters;
mod demo;
mod event_file;
mod flags;
mod forget;
mod gateway;
mod generate;
mod history;
mod lines;
mod mapped_file;
mod new_home;
mod on_call;
mod opt_out;
mod payments;
mod process;
mod publisher;
mod rehearsal;
mod remap;
mod repartition;
mod replay;
mod report;
mod restore;
mod results;
mod send;
mod service;
mod setup;
mod sheets;
mod simulate;
mod sms;
mod source_files;
mod tail;
mod tally;

use std::io::{self, Write, stderr};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::outside::telemetry::{self, LogFormat};
use crate::sources;

macro_rules! examples {
    ($($line:literal),+ $(,)?) => {
        concat!("Examples:", $("\n  ", $line),+)
    };
}

#[derive(Parser)]
#[command(version, about, after_help = examples!(
    "maitred demo",
    "maitred replay examples/evening.jsonl",
    "maitred help process",
))]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// How logs are written to stderr
    #[arg(long, env = "MAITRED_LOG_FORMAT", global = true, default_value = "text", help_heading = "Logging")]
    log_format: LogFormat,

    /// A level, or a filter such as info,librdkafka=off [default: info for services, else error]
    #[arg(long, env = "MAITRED_LOG_LEVEL", global = true, value_name = "FILTER", help_heading = "Logging")]
    log_level: Option<String>,
}

#[derive(Subcommand)]
enum Command {
    /// Run everything in one process, on an embedded broker, with simulated guests
    #[command(after_help = examples!("maitred demo --seconds 30"))]
    Demo(demo::Args),
    /// Run the rules on a file of events with no broker, and print the outcomes
    #[command(after_help = examples!("maitred replay examples/evening.jsonl", "maitred replay examples/premiere.jsonl", "maitred generate --events 100 | maitred replay -"))]
    Replay(replay::Args),
    /// Create the topics, or check those that exist
    #[command(after_help = examples!("maitred setup --partitions 16 --replication-factor 3", "maitred setup --kafka-config client.properties --schema-registry https://registry.example.com"))]
    Setup(setup::Args),
    /// Run a stream processor
    #[command(after_help = examples!("maitred process restaurants --state-dir /var/lib/maitred --metrics-addr 0.0.0.0:9464", "maitred process cinemas hotels flights"))]
    Process(process::Args),
    /// Send each notification as a text; with no --provider, only print them
    #[command(after_help = examples!("maitred sms", "maitred sms --provider webhook --webhook-url https://sms.example.com/send --texts examples/texts.toml"))]
    Sms(Box<sms::Args>),
    /// Carry out the charges and refunds that the processors order
    #[command(after_help = examples!("maitred payments --stripe-accounts stripe.toml", "maitred payments --payment-provider test"))]
    Payments(payments::Args),
    /// Serve the HTTP API, the host stand, the guests' pages and the box office
    #[command(after_help = examples!("maitred gateway --keys keys.toml", "maitred gateway --keys keys.toml --listen 0.0.0.0:8080 --public-url https://wait.example.com --proxies 1"))]
    Gateway(Box<gateway::Args>),
    /// Keep ended visits and each party's story in SQL, for the reports
    #[command(after_help = examples!("maitred history", "maitred history --history postgres://maitred@db.example.com/maitred"))]
    History(history::Args),

    /// Print waits, covers, turns and no-shows from the history, or one party's story
    #[command(after_help = examples!("maitred report bistro --by restaurant", "maitred report bistro/soho --from 2027-03-05 --until 2027-03-05 --by hour", "maitred report bistro/soho --party ana"))]
    Report(report::Args),

    /// Read the chains' own topics, and turn their documents into events
    #[command(after_help = examples!("maitred connect --sources sources.toml"))]
    Connect(connect::Args),
    /// Run a mapping for another maitred process, which starts this by itself
    #[command(name = sources::CHILD_COMMAND, hide = true, after_help = examples!("maitred run-mapping"))]
    RunMapping,
    /// Make an API key for a chain, and print its entry for the gateway's --keys
    #[command(after_help = examples!("maitred key bistro >> keys.toml", "maitred key bistro --role host --name soho-tablet --venues bistro/soho --expires-at 2027-12-31T00:00:00Z >> keys.toml"))]
    Key(gateway::KeyArgs),
    /// Publish a file of events, and say what has come of them
    #[command(after_help = examples!("maitred send examples/evening.jsonl", "maitred send bookings.csv --column size=Guests --set restaurant_id=bistro/soho --set accepted=true"))]
    Send(send::Args),
    /// Print a topic's committed records as JSON Lines
    #[command(after_help = examples!("maitred tail restaurant-outcomes --follow"))]
    Tail(tail::Args),
    /// Check the invariants from the topics alone
    #[command(after_help = examples!("maitred audit --caught-up"))]
    Audit(audit::Args),
    /// Print the events of a simulated evening
    #[command(after_help = examples!("maitred generate --restaurants 100 --events 100000 | maitred send -"))]
    Generate(generate::Args),
    /// Compare seating settings on a floor plan, with simulated guests
    #[command(after_help = examples!("maitred simulate examples/floor.csv", "maitred simulate examples/floor.csv --arrivals 10,18,18,9 --aging-minutes 0,15,30 --hold-minutes 3,10"))]
    Simulate(simulate::Args),
    /// List the records that could not be used, or send some again
    #[command(after_help = examples!("maitred dead-letters", "maitred dead-letters --cause wrong_key --resend", "maitred dead-letters 3:17 3:18 --resend"))]
    DeadLetters(dead_letters::Args),
    /// Stop a chain's offers, and keep its holds from running out
    #[command(after_help = examples!("maitred pause bistro"))]
    Pause(on_call::ChainArgs),
    /// End a chain's pause; each hold starts afresh
    #[command(after_help = examples!("maitred resume bistro"))]
    Resume(on_call::ChainArgs),
    /// Remove a restaurant, and end its visits and reservations
    #[command(after_help = examples!("maitred remove bistro/soho"))]
    Remove(on_call::RestaurantArgs),
    /// Stop all texts to a phone
    #[command(after_help = examples!("maitred opt-out +447700900123", "maitred opt-out +447700900123 --undo"))]
    OptOut(opt_out::Args),
    /// Print all that is held for a phone, and erase it from the live state
    #[command(after_help = examples!("maitred forget +447700900123 > export.json", "maitred forget +447700900123 --only-chain bistro --dry-run"))]
    Forget(forget::Args),

    /// Copy all state and the opt-outs to a file, while the workers go on
    #[command(after_help = examples!("maitred backup friday.backup"))]
    Backup(backup::Args),
    /// Make new topics with the state of a backup
    #[command(after_help = examples!("maitred restore friday.backup --dry-run", "maitred restore friday.backup --brokers new-cluster:9092 --partitions 32 --replication-factor 3"))]
    Restore(restore::Args),
    /// Move a stopped deployment's state to new topics with more partitions
    #[command(after_help = examples!("maitred repartition --topic-prefix maitred. --to-prefix maitred2. --partitions 64"))]
    Repartition(repartition::Args),
    /// Print a shell's completion script
    #[command(after_help = examples!("maitred completions bash > ~/.local/share/bash-completion/completions/maitred"))]
    Completions { shell: clap_complete::Shell },
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let log_format = cli.log_format;
    match run(cli) {
        Ok(()) => return ExitCode::SUCCESS,
        // A closed pipe only means that the reader wants no more output, as with `head`.
        Err(error) if is_broken_pipe(&error) => return ExitCode::SUCCESS,
        Err(error) if matches!(log_format, LogFormat::Json) && tracing::enabled!(tracing::Level::ERROR) => {
            tracing::error!("{error:#}")
        }
        Err(error) => complain(format_args!("error: {error:#}")),
    }
    ExitCode::FAILURE
}

fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

fn run(cli: Cli) -> anyhow::Result<()> {
    let is_service = matches!(
        cli.command,
        Command::Process(_)
            | Command::Sms(_)
            | Command::Payments(_)
            | Command::Gateway(_)
            | Command::Connect(_)
            | Command::History(_)
    );
    let default_level = if is_service { "info" } else { "error,librdkafka=off" };
    telemetry::start_logging(cli.log_format, cli.log_level.as_deref().unwrap_or(default_level))?;
    match cli.command {
        Command::Replay(args) => replay::run(&args),
        Command::Generate(args) => generate::run(&args),
        Command::Simulate(args) => simulate::run(args),
        Command::Send(args) => send::run(args),
        Command::Audit(args) => audit::run(&args),
        Command::Tail(args) => tail::run(&args),
        Command::Demo(args) => on_tokio(demo::run(args)),
        Command::Setup(args) => setup::run(&args),
        Command::DeadLetters(args) => dead_letters::run(&args),
        Command::Pause(args) => on_call::tell_chain("pause", &args),
        Command::Resume(args) => on_call::tell_chain("resume", &args),
        Command::Remove(args) => on_call::remove(&args),
        Command::OptOut(args) => opt_out::run(&args),
        Command::Backup(args) => backup::run(&args),
        Command::Restore(args) => restore::run(&args),
        Command::Repartition(args) => repartition::run(&args),
        Command::Completions { shell } => {
            // The script is built in memory, because the generator would panic if it wrote to a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "maitred", &mut script);
            Ok(io::stdout().write_all(&script)?)
        }
        Command::Process(args) => on_tokio(process::run(args)),
        Command::Payments(args) => on_tokio(payments::run(args)),
        Command::Gateway(args) => on_tokio(gateway::run(*args)),
        Command::Connect(args) => on_tokio(connect::run(args)),
        Command::History(args) => on_tokio(history::run(args)),
        Command::Report(args) => on_tokio(report::run(args)),
        Command::Forget(args) => forget::run(&args),
        Command::RunMapping => Ok(sources::run_child()?),
        Command::Key(args) => gateway::generate_key(&args),
        Command::Sms(args) => on_tokio(sms::run(*args)),
    }
}

/// Runs a future on a runtime of its own, and does not wait for the tasks that it leaves behind.
fn on_tokio<T>(command: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(command);
    runtime.shutdown_background();
    result
}

/// Prints a line on stderr. Unlike `eprintln!`, it does not panic when stderr is closed.
fn complain(line: std::fmt::Arguments<'_>) {
    stderr().write_all(format!("{line}\n").as_bytes()).ok();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_flag_is_an_environment_variable_and_is_in_the_manual() {
        let manual = include_str!("../../docs/configuration.md");
        let cli = Cli::command();
        cli.clone().debug_assert();
        let commands = cli.get_subcommands().chain([&cli]);
        for flag in commands.flat_map(clap::Command::get_arguments) {
            let Some(long) = flag.get_long() else { continue };
            let variable = format!("MAITRED_{}", long.to_uppercase().replace('-', "_"));
            assert_eq!(flag.get_env(), Some(variable.as_ref()), "--{long}");
            assert!(manual.contains(&format!("`--{long}`")), "--{long} is not in docs/configuration.md");
        }
    }

    #[test]
    fn every_command_has_examples_that_parse() {
        for command in Cli::command().get_subcommands() {
            let examples = command.get_after_help().expect("there are examples").to_string();
            assert!(examples.contains(&format!("maitred {}", command.get_name())));
            for call in examples.split(['\n', '|', '>']).filter(|call| call.trim().starts_with("maitred")) {
                assert!(Cli::try_parse_from(call.split_whitespace()).is_ok(), "{call}");
            }
        }
    }
}
