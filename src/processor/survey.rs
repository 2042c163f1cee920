//! What each loop says of itself, and the gauges and health that follow from all of them together.

use metrics::gauge;

use crate::outside::telemetry::Health;
use crate::values::Id;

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
    latest: Vec<Survey>,
    /// Which loops have been heard from since the last beat. A worker is alive only while all of them are.
    heard: Vec<bool>,
    health: Health,
}

impl Surveys {
    pub fn new(loops: usize, health: Health) -> Self {
        Self { latest: vec![Survey::default(); loops], heard: vec![false; loops], health }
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
        let total = |part: fn(&Survey) -> usize| self.latest.iter().map(part).sum::<usize>() as f64;
        gauge!("maitred_lag_records").set(total(|it| it.lag as usize));
        gauge!("maitred_partitions", "state" => "live").set(total(|it| it.live));
        gauge!("maitred_partitions", "state" => "restoring").set(total(|it| it.restoring));
        gauge!("maitred_messages_waiting").set(total(|it| it.messages_waiting));
        gauge!("maitred_suspended_venues").set(total(|it| it.suspended.len()));
        self.health.set_ready(self.is_settled());
    }
}
