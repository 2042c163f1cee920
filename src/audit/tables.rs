//! No table has two parties, no party has two places, and a party that has left gets no table.

use foldhash::HashMap;

use super::{Asked, Evidence, Findings, Rule};
use crate::restaurant::Outcome;

pub struct Offer<'a> {
    pub offset: i64,
    pub outcome: &'a Outcome,
    /// `None` if retention has deleted the party's `join`.
    pub has_phone: Option<bool>,
}

#[derive(Default)]
struct Room<'a> {
    parties: HashMap<&'a str, Party<'a>>,
    tables: HashMap<&'a str, &'a str>,
}

#[derive(Clone, Copy)]
struct Party<'a> {
    place: Place<'a>,
    has_phone: Option<bool>,
}

#[derive(Clone, Copy, PartialEq)]
enum Place<'a> {
    /// Retention has deleted the outcome that would say.
    Unknown,
    Absent,
    InLine,
    At(&'a str),
}

pub fn check<'a>(
    evidence: &'a Evidence<Outcome>,
    causes: &[Option<&Asked>],
    findings: &mut Findings,
) -> Vec<Offer<'a>> {
    let outcomes = &evidence.outcomes;
    let stranger = Party { place: if outcomes.is_trimmed { Place::Unknown } else { Place::Absent }, has_phone: None };
    let (mut rooms, mut offers) = (HashMap::<&str, Room<'_>>::default(), Vec::new());
    for (place, ((offset, outcome), cause)) in outcomes.records.iter().zip(causes).enumerate() {
        let Outcome { kind, restaurant_id, party_id: Some(id), .. } = outcome else { continue };
        let table = outcome.table_id.as_deref().unwrap_or_default();
        let room = rooms.entry(restaurant_id).or_default();
        let mut party = room.parties.get(id.as_str()).copied().unwrap_or(stranger);
        let holder = room.tables.get(table).copied().filter(|holder| holder != id);
        let mut breach = |rule, fault: &str| {
            findings.breach(rule, format!("outcome {offset}, {kind} for {id:?} at {restaurant_id:?}: {fault}"));
        };
        let taken = |holder| format!("{holder:?} has the table {table:?}");
        let before = party.place;
        party.place = match kind.as_str() {
            "queued" => {
                if matches!(before, Place::InLine | Place::At(_)) {
                    breach(Rule::PartyInTwoPlaces, "the party already has a place");
                }
                party.has_phone = cause.map(|join| join.has_phone && outcome.warning.is_none());
                Place::InLine
            }
            "offered" | "extended" => {
                match before {
                    Place::Absent => breach(Rule::AbsentPartyHasTable, "the party has left, or never joined"),
                    Place::At(other) if kind == "offered" || other != table => {
                        breach(Rule::PartyInTwoPlaces, &format!("the party already has the table {other:?}"));
                    }
                    _ => {}
                }
                if let Some(holder) = holder {
                    breach(Rule::TableGivenTwice, &taken(holder));
                }
                offers.extend((kind == "offered").then_some(Offer {
                    offset: *offset,
                    outcome,
                    has_phone: party.has_phone,
                }));
                Place::At(table)
            }
            "seated" => {
                if before == Place::Absent {
                    party.has_phone = Some(false);
                    if cause.is_some_and(|seat| !seat.is_walk_in) {
                        breach(Rule::AbsentPartyHasTable, "the party has left, or never joined");
                    }
                }
                let next = outcomes.records.get(place + 1).map(|(_, next)| next);
                if let Some(holder) =
                    holder.filter(|holder| !next.map_or(evidence.may_be_cut(), |next| gives_way(next, holder, outcome)))
                {
                    breach(Rule::TableGivenTwice, &taken(holder));
                }
                Place::At(table)
            }
            "withdrawn" => Place::InLine,
            "expired" if outcome.requeued == Some(true) => Place::InLine,
            "expired" | "cancelled" | "finished" => Place::Absent,
            _ => continue,
        };
        room.shift(id, before, party);
    }
    offers
}

impl<'a> Room<'a> {
    fn shift(&mut self, id: &'a str, from: Place<'a>, party: Party<'a>) {
        if let Place::At(table) = from
            && self.tables.get(table) == Some(&id)
        {
            self.tables.remove(table);
        }
        if let Place::At(table) = party.place {
            self.tables.insert(table, id);
        }
        self.parties.insert(id, party);
    }
}

/// A seating that is reported as a fact takes the table, and its very next outcome says from whom.
fn gives_way(next: &Outcome, holder: &str, seating: &Outcome) -> bool {
    matches!(next.kind.as_str(), "withdrawn" | "finished")
        && next.party_id.as_deref() == Some(holder)
        && (&next.restaurant_id, &next.event_id) == (&seating.restaurant_id, &seating.event_id)
}
