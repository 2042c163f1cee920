//! What each loop says of itself, and the gauges and health that follow from all of them together.

use crate::engine::Metric;
use crate::outside::telemetry::{Health, set_share};
use crate::values::Id;

const PARTITIONS: Metric = Metric::new("maitred_partitions");

#[derive(Clone, Default)]
pub struct Survey {
    pub is_settled: bool,
    pub lag: i64,
    pub live: usize,
    pub restoring: usize,
    pub messages_waiting: usize,
    pub suspended: Vec<Id>,
}

/// The latest survey of each loop.
pub struct Surveys {
    venue: &'static str,
    latest: Vec<Survey>,
    /// Which loops have been heard from since the last beat. A worker is alive only while all of them are.
    heard: Vec<bool>,
    health: Health,
}

impl Surveys {
    pub fn new(venue: &'static str, loops: usize, health: Health) -> Self {
        Self { venue, latest: vec![Survey::default(); loops], heard: vec![false; loops], health }
    }

    pub fn is_settled(&self) -> bool {
        self.latest.iter().all(|survey| survey.is_settled)
    }

    pub fn take(&mut self, index: usize, survey: Survey) {
        if survey.suspended.len() > self.latest[index].suspended.len() {
            tracing::error!(venues = ?survey.suspended, "these are suspended until this worker restarts, and their events are dead-lettered");
        }
        self.latest[index] = survey;
        self.heard[index] = true;
        if !self.heard.contains(&false) {
            self.heard.fill(false);
            self.health.beat();
        }
        let show =
            |metric, part: fn(&Survey) -> usize| set_share(self.venue, metric, self.latest.iter().map(part).sum());
        show(Metric::new("maitred_lag_records"), |it| it.lag as usize);
        show(PARTITIONS.with("state", "live"), |it| it.live);
        show(PARTITIONS.with("state", "restoring"), |it| it.restoring);
        show(Metric::new("maitred_messages_waiting"), |it| it.messages_waiting);
        show(Metric::new("maitred_suspended_venues"), |it| it.suspended.len());
        self.health.set_ready(self.is_settled());
    }
}
