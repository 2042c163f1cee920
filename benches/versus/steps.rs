//! Measures the longest single step that each of the costliest events takes. All chains on a loop wait for it.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::Size;
use crate::report::Figures;
use crate::workload::MAITRED;
use crate::worst_events::{LARGE, LIMITS, MAY_BE_REFUSED, STORIES, Story, TINY};

/// Runs the section `steps`.
pub fn measure(size: &Size) -> Result<()> {
    let scales = if size.name == "smoke" { &[TINY][..] } else { &[LARGE, LIMITS] };
    let mut figures = Figures::default();
    for scale in scales {
        let mut longest = Vec::<(&str, f64)>::new();
        for story in STORIES.map(|tell| tell(*scale)) {
            // An event's least time in all runs counts, since the others include time that went to other processes.
            let mut least = vec![f64::INFINITY; story.labels.len()];
            for _ in 0..size.runs {
                least.iter_mut().zip(replay(&story)?).for_each(|(least, ms)| *least = least.min(ms));
            }
            for (label, ms) in story.labels.into_iter().zip(least) {
                match longest.iter_mut().find(|(known, _)| *known == label) {
                    Some((_, most)) => *most = most.max(ms),
                    None => longest.push((label, ms)),
                }
            }
        }
        for (label, ms) in longest {
            figures.add(&format!("{}, ms", scale.name), label, ms);
        }
    }
    figures.print();
    Ok(())
}

/// Returns the longest step of each event, in milliseconds.
fn replay(story: &Story) -> Result<Vec<f64>> {
    #[derive(Deserialize)]
    struct Logged {
        longest_step_us: Option<f64>,
    }

    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, &story.json_lines)?;
    let flags = ["--log-level", "trace", "--log-format", "json"];
    let output = Command::new(MAITRED).arg("replay").arg(file.path()).args(flags).output()?;
    let (outcomes, log) = (String::from_utf8(output.stdout)?, String::from_utf8(output.stderr)?);
    ensure!(output.status.success(), "replay failed: {:?}", log.lines().find(|line| !line.contains("played")));
    // A refusal is cheap, and would pass for a good result.
    for refusal in outcomes.lines().filter(|outcome| outcome.contains(r#""type":"rejected""#)) {
        ensure!(MAY_BE_REFUSED.iter().any(|code| refusal.contains(code)), "an event was refused: {refusal}");
    }
    let logged = log.lines().map(serde_json::from_str).collect::<Result<Vec<Logged>, _>>()?;
    let steps = Vec::from_iter(logged.into_iter().filter_map(|line| Some(line.longest_step_us? / 1000.0)));
    ensure!(steps.len() == story.labels.len(), "{} of {} events were timed", steps.len(), story.labels.len());
    Ok(steps)
}
