//! Checks that no table has two parties, no party has two places, and a party that has left gets no table.

use foldhash::HashMap;

use crate::audit::{Asked, Evidence, Findings};
use crate::rules::restaurant::published::RestaurantOutcome;

/// Holds what the audit must know of an event besides its envelope.
#[derive(Clone)]
pub struct EventDetails {
    pub approval: crate::audit::money::Details,
    pub has_phone: bool,
    /// This is true if the event gives a table and a size, with which it may seat a party that is not in line.
    pub is_walk_in: bool,
}

/// Describes the offer of a table, for the check that its party was sent a text.
pub struct Offer<'a> {
    pub offset: i64,
    pub outcome: &'a RestaurantOutcome,
    /// This is `None` if retention has deleted the party's `join`, or if the party had a reservation.
    pub has_phone: Option<bool>,
}

/// Tracks one restaurant's parties and tables through the outcomes that have been read so far.
#[derive(Default)]
struct Room<'a> {
    parties: HashMap<&'a str, Party<'a>>,
    /// This maps each table to the party that has it.
    tables: HashMap<&'a str, &'a str>,
}

#[derive(Clone, Copy)]
struct Party<'a> {
    place: Place<'a>,
    has_phone: Option<bool>,
}

#[derive(Clone, Copy, PartialEq)]
enum Place<'a> {
    /// Retention may have deleted the outcome that would say where the party is.
    Unknown,
    Absent,
    InLine,
    /// The party holds or sits at the tables that this outcome names.
    At(&'a RestaurantOutcome),
}

/// Follows every party from place to place, and returns the offers that were made. `causes` has the input that each
/// outcome answers.
pub fn check<'a>(
    evidence: &'a Evidence<RestaurantOutcome, EventDetails>,
    causes: &[Option<&Asked<EventDetails>>],
    findings: &mut Findings,
) -> Vec<Offer<'a>> {
    let outcomes = &evidence.outcomes;
    let first_place = if outcomes.is_trimmed { Place::Unknown } else { Place::Absent };
    let unseen_party = Party { place: first_place, has_phone: None };
    let mut rooms = HashMap::<&str, Room<'_>>::default();
    let mut offers = Vec::new();
    for (index, ((offset, outcome), cause)) in outcomes.records.iter().zip(causes).enumerate() {
        if outcome.kind == "guest_forgotten" {
            // The outcome does not say whose phone has gone.
            let parties = rooms.entry(&outcome.restaurant_id).or_default().parties.values_mut();
            parties.for_each(|party| party.has_phone = None);
        }
        let RestaurantOutcome { kind, restaurant_id, party_id: Some(id), .. } = outcome else { continue };
        let room = rooms.entry(restaurant_id).or_default();
        let mut party = room.parties.get(id.as_str()).copied().unwrap_or(unseen_party);
        let mut breach = |rule, fault: &str| {
            findings.breach(rule, format!("outcome {offset}, {kind} for {id:?} at {restaurant_id:?}: {fault}"));
        };
        let before = party.place;
        party.place = match kind.as_str() {
            kind @ ("queued" | "arrived" | "put_back") => {
                if matches!(before, Place::InLine | Place::At(_)) {
                    breach("party_in_two_places", "the party already has a place");
                }
                party.has_phone = match kind {
                    "queued" => cause.map(|join| join.details.has_phone && !warns_of_phone(outcome)),
                    "put_back" => party.has_phone,
                    _ => None,
                };
                Place::InLine
            }
            "offered" | "extended" => {
                match before {
                    Place::Absent => breach("absent_party_has_table", "the party has left, or never joined"),
                    Place::At(other) if kind == "offered" || other.table_id != outcome.table_id => {
                        let other = other.table_id.as_deref().unwrap_or_default();
                        breach("party_in_two_places", &format!("the party already has the table {other:?}"));
                    }
                    _ => {}
                }
                if let Some((holder, table)) = room.find_holder(outcome, |holder| holder != id.as_str()) {
                    breach("table_given_twice", &format!("{holder:?} has the table {table:?}"));
                }
                if kind == "offered" {
                    offers.push(Offer { offset: *offset, outcome, has_phone: party.has_phone });
                }
                Place::At(outcome)
            }
            "seated" => {
                if before == Place::Absent {
                    let is_new = outcome.starts_at.is_none() && outcome.undoes.is_none();
                    party.has_phone = (is_new && outcome.code.is_none()).then_some(false);
                    if cause.is_some_and(|seat| !seat.details.is_walk_in) && is_new {
                        breach("absent_party_has_table", "the party has left, or never joined");
                    }
                }
                let later = &outcomes.records[index + 1..];
                let keeps_table = |holder: &str| {
                    holder != id.as_str() && !gives_way(later, holder, outcome).unwrap_or(evidence.may_be_cut())
                };
                if let Some((holder, table)) = room.find_holder(outcome, keeps_table) {
                    breach("table_given_twice", &format!("{holder:?} has the table {table:?}"));
                }
                Place::At(outcome)
            }
            "withdrawn" => Place::InLine,
            "expired" if outcome.requeued == Some(true) => Place::InLine,
            "expired" | "cancelled" | "finished" => Place::Absent,
            "corrected" => before,
            _ => continue,
        };
        // A snapshot may give, change or take away a phone at any stage.
        if kind == "corrected" || cause.is_some_and(|cause| cause.kind == "sync_reservation") {
            party.has_phone = None;
        }
        room.move_party(id, before, party);
    }
    offers
}

/// A join may also be warned of for being late, and its party is then still texted.
fn warns_of_phone(outcome: &RestaurantOutcome) -> bool {
    outcome.warning.as_deref().is_some_and(|warning| warning.contains("phone is unusable"))
}

impl<'a> Room<'a> {
    /// Returns the first party that has one of an outcome's tables and passes `is_wanted`, and then that table.
    fn find_holder(
        &self,
        outcome: &'a RestaurantOutcome,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Option<(&'a str, &'a str)> {
        for table in members(outcome) {
            if let Some(&holder) = self.tables.get(table)
                && is_wanted(holder)
            {
                return Some((holder, table));
            }
        }
        None
    }

    /// Frees the tables that a party still has at the place `from`, and gives it those of its new place.
    fn move_party(&mut self, id: &'a str, from: Place<'a>, party: Party<'a>) {
        if let Place::At(outcome) = from {
            for table in members(outcome) {
                if self.tables.get(table) == Some(&id) {
                    self.tables.remove(table);
                }
            }
        }
        if let Place::At(outcome) = party.place {
            self.tables.extend(members(outcome).map(|table| (table, id)));
        }
        self.parties.insert(id, party);
    }
}

/// Returns the id of each table that an outcome names. For joined tables, these are the tables in the group.
pub fn members(outcome: &RestaurantOutcome) -> impl Iterator<Item = &str> {
    outcome.table_ids.as_deref().unwrap_or(outcome.table_id.as_slice()).iter().map(|id| id.as_str())
}

/// Returns whether `holder` gives up its table to `seating`, or `None` if the log ends before that is known. A seating
/// that the host reports as a fact takes its tables, and the outcomes right after it say from whom.
fn gives_way(later: &[(i64, RestaurantOutcome)], holder: &str, seating: &RestaurantOutcome) -> Option<bool> {
    let follows = |next: &RestaurantOutcome| {
        (matches!(next.kind.as_str(), "withdrawn" | "finished" | "reserved") || next.code.as_deref() == Some("swapped"))
            && (&next.restaurant_id, &next.event_id) == (&seating.restaurant_id, &seating.event_id)
    };
    let mut later = later.iter().map(|(_, next)| next);
    later
        .find(|next| !follows(next) || next.party_id.as_deref() == Some(holder) && next.kind != "reserved")
        .map(follows)
}
