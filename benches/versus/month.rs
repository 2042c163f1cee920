//! Measures whether memory and disk use level off. The events of a month are sent in minutes, and the dedup window
//! shrinks to match.

use std::path::Path;
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::{fs, thread};

use anyhow::Result;

use crate::Size;
use crate::contender::Contender;
use crate::deployment::Deployment;
use crate::workload::Workload;

/// This is low enough for the worker to keep up, so that no backlog of fetched records counts as state.
const EVENTS_PER_SECOND: f64 = 50_000.0;
/// The run lasts this many dedup windows.
const WINDOWS: f64 = 10.0;

/// Runs the section `month`.
pub fn measure(size: &Size) -> Result<()> {
    let workload = Workload::backlog(size.events * 3 / 2, size.restaurants / 100, &[])?;
    let deployment = Deployment::new()?;
    let seconds = workload.len() as f64 / EVENTS_PER_SECOND;
    let window_seconds = (seconds / WINDOWS).ceil() as u32;
    let dir = deployment.dir.path().join("a");
    fs::create_dir_all(&dir)?;
    let mut process = Contender::Maitred.start(&deployment, "a", window_seconds, &[])?;

    let mut memory = Vec::new();
    let mut disk = Vec::new();
    thread::scope(|scope| {
        let feeder =
            scope.spawn(|| deployment.feed(&workload, 0..workload.len(), EVENTS_PER_SECOND, &AtomicBool::new(false)));
        for tenth in 1..=10 {
            crate::wait_until("another tenth", || {
                process.check_alive()?;
                Ok(deployment.committed()?.iter().sum::<i64>() as usize >= workload.len() * tenth / 10)
            })?;
            memory.push(process.memory_mib("VmRSS")?);
            disk.push(disk_mib(&dir)?);
        }
        feeder.join().expect("the feeder does not panic")
    })?;
    println!("At each tenth of {} events, with a dedup window of {window_seconds} s in {seconds:.0}:", workload.len());
    println!("memory {memory:.0?} MiB\ndisk {disk:.0?} MiB\n");
    Ok(())
}

fn disk_mib(dir: &Path) -> Result<f64> {
    // A file that goes while it is being counted makes `du` fail, but not its total.
    let printed = String::from_utf8(Command::new("du").arg("-sk").arg(dir).output()?.stdout)?;
    Ok(printed.split_whitespace().next().unwrap_or_default().parse::<f64>()? / 1024.0)
}
