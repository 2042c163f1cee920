//! Visits that end with no event of their own: the abandoned, and those of a restaurant that is removed.

use super::outcome::{CANCELLED, FINISHED, Outcome, REMOVED};
use super::parties::{Arrival, Stage};
use super::{Refusal, Restaurant, Status, Turn, measures, stored};
use crate::values::Id;

/// Keeps a step within one transaction.
const VISITS_PER_STEP: usize = 5_000;
const ABANDONED: &str = "abandoned";

impl Restaurant {
    pub(super) fn remove(&mut self, turn: &mut Turn<'_>) -> Result<(), Refusal> {
        self.status = Status::Closing;
        turn.publish(Outcome::new(REMOVED, turn));
        self.clear_out(turn);
        Ok(())
    }

    pub(super) fn clear_out(&mut self, turn: &mut Turn<'_>) {
        let at_tables = self.floor.tables().iter().filter_map(|table| table.visit);
        for arrival in self.line.iter().chain(at_tables).take(VISITS_PER_STEP).collect::<Vec<_>>() {
            self.see_out(arrival, REMOVED, turn);
        }
        turn.changed(stored::FLOOR);
    }

    /// Answers `false` if more remain, to whom no table may be offered meanwhile.
    pub(super) fn end_abandoned_visits(&mut self, turn: &mut Turn<'_>) -> bool {
        for _ in 0..VISITS_PER_STEP {
            let Some(arrival) = self.neglect.first_abandoned(turn.at, &self.parties) else { break };
            turn.count(measures::ABANDONED);
            self.see_out(arrival, ABANDONED, turn);
        }
        self.neglect.first_abandoned(turn.at, &self.parties).is_none()
    }

    fn see_out(&mut self, arrival: Arrival, code: &'static str, turn: &mut Turn<'_>) {
        let kind = if let Stage::Seated { .. } = self.parties[arrival].stage { FINISHED } else { CANCELLED };
        let outcome = self.end_visit(arrival, kind, turn);
        turn.publish(Outcome { code: Some(Id::const_new(code)), ..outcome });
    }
}
