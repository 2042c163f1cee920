use std::io::{IsTerminal, stderr};

use anyhow::Context;
use tracing_subscriber::EnvFilter;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

/// Logs go to stderr, so that stdout holds only a command's result.
pub fn start_logging(format: LogFormat, filter: &str) -> anyhow::Result<()> {
    let filter = EnvFilter::try_new(filter)
        .context("--log-level is neither a level nor a filter such as info,librdkafka=off")?;
    // The HTTP client's own logs hold URLs, and those hold phones and secrets.
    let filter = ["reqwest=off", "hyper_util=off"]
        .into_iter()
        .try_fold(filter, |filter, off| off.parse().map(|off| filter.add_directive(off)))?;
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(stderr).log_internal_errors(false);
    match format {
        LogFormat::Text => logs.with_ansi(stderr().is_terminal()).with_target(false).init(),
        LogFormat::Json => logs.json().flatten_event(true).init(),
    }
    Ok(())
}
