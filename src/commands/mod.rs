//! One file for each subcommand. This is the only place where modules are wired together.

mod audit;
mod demo;
mod event_file;
mod flags;
mod generate;
mod process;
mod replay;
mod send;
mod service;
mod setup;
mod sms;
mod tail;

use std::io::{self, Write, stderr};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::telemetry::{self, LogFormat};

#[derive(Parser)]
#[command(version, about)]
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
    Demo(demo::Args),
    /// Run the rules on a file of events with no broker, and print the outcomes
    Replay(replay::Args),
    /// Create the topics, or check those that exist
    Setup(setup::Args),
    /// Run a stream processor
    Process(process::Args),
    /// Send each notification as a text
    Sms(Box<sms::Args>),
    /// Publish a file of events
    Send(send::Args),
    /// Print a topic's committed records as JSON Lines
    Tail(tail::Args),
    /// Check the invariants from the topics alone
    Audit(audit::Args),
    /// Print the events of a simulated evening
    Generate(generate::Args),
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let log_format = cli.log_format;
    match run(cli) {
        Ok(()) => return ExitCode::SUCCESS,
        // The reader has had enough, as `head` does.
        Err(error)
            if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            return ExitCode::SUCCESS;
        }
        Err(error) if matches!(log_format, LogFormat::Json) && tracing::enabled!(tracing::Level::ERROR) => {
            tracing::error!("{error:#}")
        }
        Err(error) => complain(format_args!("error: {error:#}")),
    }
    ExitCode::FAILURE
}

fn run(cli: Cli) -> anyhow::Result<()> {
    let is_service = matches!(cli.command, Command::Process(_) | Command::Sms(_));
    telemetry::start_logging(
        cli.log_format,
        cli.log_level.as_deref().unwrap_or(if is_service { "info" } else { "error,librdkafka=off" }),
    )?;
    match cli.command {
        Command::Replay(args) => replay::run(&args),
        Command::Generate(args) => generate::run(&args),
        Command::Send(args) => send::run(&args),
        Command::Audit(args) => audit::run(&args),
        Command::Tail(args) => tail::run(&args),
        Command::Demo(args) => on_tokio(demo::run(args)),
        Command::Setup(args) => on_tokio(setup::run(args)),
        Command::Process(args) => on_tokio(process::run(args)),
        Command::Sms(args) => on_tokio(sms::run(*args)),
    }
}

fn on_tokio(command: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Runtime::new()?;
    let ended = runtime.block_on(command);
    runtime.shutdown_background();
    ended
}

/// Unlike `eprintln!`, does not panic when stderr is closed.
fn complain(line: std::fmt::Arguments<'_>) {
    stderr().write_all(format!("{line}\n").as_bytes()).ok();
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_flag_is_an_environment_variable_and_is_in_the_manual() {
        let manual = include_str!("../../docs/configuration.md");
        let cli = Cli::command();
        cli.clone().debug_assert();
        let commands = cli.get_subcommands().chain([&cli]);
        for (flag, long) in
            commands.flat_map(clap::Command::get_arguments).filter_map(|flag| Some((flag, flag.get_long()?)))
        {
            let variable = format!("MAITRED_{}", long.to_uppercase().replace('-', "_"));
            assert_eq!(flag.get_env(), Some(variable.as_ref()), "--{long}");
            assert!(manual.contains(&format!("`--{long}`")), "--{long} is not in docs/configuration.md");
        }
    }
}
