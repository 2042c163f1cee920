//! Checks that no table is booked twice, and that none is offered while it is due to a reservation or set aside.

use foldhash::{HashMap, HashSet};

use super::tables::members;
use crate::audit::{Findings, Log};
use crate::rules::restaurant::published::RestaurantOutcome;

/// Tracks one restaurant's reservations and unusable tables through the outcomes that have been read so far.
#[derive(Default)]
struct Room<'a> {
    /// This maps each party that is expected to the outcome that made its reservation.
    expected: HashMap<&'a str, &'a RestaurantOutcome>,
    /// This maps each table to the expected parties that have booked it.
    by_table: HashMap<&'a str, HashSet<&'a str>>,
    blocked: HashSet<&'a str>,
    /// These tables are set aside until they are reset.
    awaiting_reset: HashSet<&'a str>,
}

pub fn check(outcomes: &Log<RestaurantOutcome>, findings: &mut Findings) {
    let mut rooms = HashMap::<&str, Room<'_>>::default();
    // This is where the latest run of moves ends, and the place of each party's last move in it.
    let mut moved_to = 0;
    let mut last_moves = HashMap::default();
    for (index, (offset, outcome)) in outcomes.records.iter().enumerate() {
        let room = rooms.entry(&outcome.restaurant_id).or_default();
        let kind = outcome.kind.as_str();
        let party = outcome.party_id.as_deref().unwrap_or_default();
        let mut breach = |rule, fault: String| {
            findings.breach(
                rule,
                format!("outcome {offset}, {kind} for {party:?} at {:?}: {fault}", outcome.restaurant_id),
            );
        };
        // The reservations that one step moves all move at once, so one may take the old table of another.
        if matches!(kind, "reserved" | "configured") && index >= moved_to {
            last_moves.clear();
            let later = outcomes.records[index + 1..].iter().map(|(_, next)| next);
            let is_move = |next: &&RestaurantOutcome| {
                next.restaurant_id == outcome.restaurant_id
                    && matches!(next.code.as_deref(), Some("moved" | "rebooked"))
            };
            moved_to = index + 1;
            for next in later.take_while(is_move) {
                if next.kind == "reserved" {
                    let moved = next.party_id.as_deref().unwrap_or_default();
                    room.remove_reservation(moved);
                    last_moves.insert(moved, moved_to);
                }
                moved_to += 1;
            }
        }
        match kind {
            // It moves again in the same step, so it never is where this says.
            "reserved" if last_moves.get(party).is_some_and(|last| index < *last) => {}
            "reserved" => {
                room.remove_reservation(party);
                let overlaps =
                    |other: &RestaurantOutcome| other.starts_at < outcome.ends_at && outcome.starts_at < other.ends_at;
                if let Some(other) = room.booked_by(outcome, overlaps) {
                    breach("table_booked_twice", format!("{other:?} has booked its table"));
                }
                room.expected.insert(party, outcome);
                for table in members(outcome) {
                    room.by_table.entry(table).or_default().insert(party);
                }
            }
            "offered" => {
                if let Some(table) = members(outcome).find(|table| room.is_aside(table)) {
                    breach("table_was_aside", format!("{table:?} is blocked, or has yet to be reset"));
                }
                let is_now =
                    |other: &RestaurantOutcome| other.starts_at <= Some(outcome.at) && Some(outcome.at) < other.ends_at;
                // A party that becomes a no-show at this moment is earlier in the log, and so is no longer expected.
                // An offer with a code is the host's own choice, which may overrule a reservation.
                if let Some(other) = room.booked_by(outcome, is_now).filter(|_| outcome.code.is_none()) {
                    breach("table_was_booked", format!("{other:?} is due at its table"));
                }
            }
            "reminded" if !room.expected.contains_key(party) && !outcomes.is_trimmed => {
                breach("reminder_without_reservation", "it is not expected".into());
            }
            "arrived" | "no_show" | "reservation_cancelled" => room.remove_reservation(party),
            "seated" => {
                remove_tables(&mut room.awaiting_reset, outcome);
                if outcome.starts_at.is_some() {
                    room.remove_reservation(party);
                }
            }
            // A block for a period need not be in force yet.
            "table_blocked" | "table_unblocked" if outcome.starts_at.is_some() => {}
            "table_blocked" => room.blocked.extend(members(outcome)),
            "table_unblocked" => remove_tables(&mut room.blocked, outcome),
            "table_set_aside" => room.awaiting_reset.extend(members(outcome)),
            "table_reset" => remove_tables(&mut room.awaiting_reset, outcome),
            "closed" => room.awaiting_reset.clear(),
            "configured" | "removed" => {
                // A table may have left the floor, and may come back as a new one.
                room.blocked.clear();
                room.awaiting_reset.clear();
            }
            _ => {}
        }
    }
}

impl<'a> Room<'a> {
    /// Returns a party that has booked one of an outcome's tables, with a reservation that passes `clashes`.
    fn booked_by(&self, outcome: &RestaurantOutcome, clashes: impl Fn(&RestaurantOutcome) -> bool) -> Option<&'a str> {
        members(outcome)
            .filter_map(|table| self.by_table.get(table))
            .flatten()
            .copied()
            .filter(|other| clashes(self.expected[other]))
            .min()
    }

    fn is_aside(&self, table: &str) -> bool {
        self.blocked.contains(table) || self.awaiting_reset.contains(table)
    }

    fn remove_reservation(&mut self, party: &str) {
        let Some(reservation) = self.expected.remove(party) else { return };
        for table in members(reservation) {
            self.by_table.entry(table).or_default().remove(party);
        }
    }
}

/// Takes the tables that an outcome names out of a set.
fn remove_tables(tables: &mut HashSet<&str>, outcome: &RestaurantOutcome) {
    for table in members(outcome) {
        tables.remove(table);
    }
}
