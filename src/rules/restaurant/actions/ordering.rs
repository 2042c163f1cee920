//! Keeps an event about a reservation from undoing a later one that has overtaken it.

use crate::rules::restaurant::command::{Command, Conditions, Snapshot};
use crate::rules::restaurant::ids::{PartyId, TableId};
use crate::rules::restaurant::last_heard::{BookingStatus, DoneHere, Heard};
use crate::rules::restaurant::outcome::{Outcome, Step};
use crate::rules::restaurant::refusal::Refusal;
use crate::rules::restaurant::state::Restaurant;
use crate::values::Time;

/// How long after its start a booking is remembered. No stay lasts over a day, and its last news may be a day late.
const KEPT_AFTER_START_SECONDS: u32 = 2 * 86_400;
const KEPT_WITH_NO_START_SECONDS: u32 = 30 * 86_400;

/// What an event says about a reservation's history. It is taken before the event applies, and remembered afterwards.
pub struct News {
    party: PartyId,
    at: Option<Time>,
    version: Option<i64>,
    starts_at: Option<Time>,
    kind: Kind,
}

enum Kind {
    Snapshot { status: BookingStatus, fingerprint: Option<i64>, table: Option<TableId> },
    Made,
    Here(DoneHere),
}

impl News {
    /// Returns `None` for an event that is about no reservation, and refuses one that is out of date.
    pub fn of(
        Restaurant { diary, last_heard, settings, .. }: &Restaurant,
        command: &Command,
        conditions: Option<&Conditions>,
        version: Option<i64>,
        step: &Step<'_>,
    ) -> Result<Option<Self>, Refusal> {
        let mut at = step.own_at();
        let (party, given_start, kind) = match command {
            Command::Reserve(request) => (&request.party, request.starts_at, Kind::Made),
            Command::ChangeReservation(request) => (&request.party, request.starts_at, Kind::Here(DoneHere::Changed)),
            Command::CancelReservation { party } => {
                (party, conditions.and_then(|it| it.starts_at), Kind::Here(DoneHere::Cancelled))
            }
            Command::Arrive { party, .. } | Command::SeatAt { party, .. } if diary.expected(party).is_some() => {
                (party, None, Kind::Here(DoneHere::Came))
            }
            Command::Sync(snapshot) => {
                // A row's time says when it was booked, and not when it was last edited.
                at = at.filter(|_| !snapshot.is_row);
                let Snapshot { status, fingerprint, ref request, .. } = **snapshot;
                (
                    &request.party,
                    request.starts_at,
                    Kind::Snapshot { status, fingerprint, table: request.table.clone() },
                )
            }
            _ => return Ok(None),
        };
        // A guest at the door is there, whatever has been done to the booking since.
        let has_come = matches!(kind, Kind::Here(DoneHere::Came));
        if !has_come && last_heard.of(party).is_some_and(|heard| heard.supersedes(at, version)) {
            return Err(Refusal::Superseded);
        }
        let given_start = given_start.and_then(|when| when.resolve(settings.zone().as_ref()).ok());
        let starts_at = given_start.or_else(|| diary.expected(party).map(|(_, booked)| booked.starts_at));
        Ok(Some(Self { party: party.clone(), at, version: version.filter(|_| !has_come), starts_at, kind }))
    }

    /// A refused event leaves no trace, or a change that has overtaken its booking would shut the booking out.
    /// A cancellation that has done so is meant to.
    pub fn remember(self, restaurant: &mut Restaurant, answer: &Result<Option<Outcome>, Refusal>, now: Time) {
        let counts = match (answer, &self.kind) {
            (Ok(_), _) => true,
            (Err(Refusal::UnknownReservation), Kind::Here(DoneHere::Cancelled)) => {
                restaurant.room.find(&self.party).is_none()
            }
            (Err(_), _) => false,
        };
        let known = restaurant.last_heard.of(&self.party);
        let has_order = self.at.is_some() || self.version.is_some() || matches!(self.kind, Kind::Snapshot { .. });
        if !counts || known.is_none() && !has_order {
            return;
        }
        let mut heard = known.cloned().unwrap_or_else(|| Heard { party_id: self.party, ..Heard::default() });
        heard.note(self.at, self.version);
        match self.kind {
            Kind::Snapshot { status, fingerprint, table } => {
                (heard.status, heard.fingerprint, heard.table) = (Some(status), fingerprint, table);
                if matches!(answer, Ok(Some(Outcome::Unchanged { .. }))) {
                    if heard.since.is_some() {
                        // What was done here stands, and so does the time that it was done to.
                        return restaurant.last_heard.put(heard);
                    }
                } else {
                    heard.since.take_if(|done| *done != DoneHere::Came || status == BookingStatus::Booked);
                }
            }
            Kind::Made => (heard.status, heard.since) = (None, heard.fingerprint.map(|_| DoneHere::Changed)),
            // It does not undo an arrival, or a cancellation by the other system, that it comes too late for.
            Kind::Here(_) if answer.is_err() => {}
            Kind::Here(done) => heard.since = Some(done),
        }
        heard.starts_at = self.starts_at.or(heard.starts_at);
        heard.forget_at = heard.forget_at.max(match heard.starts_at {
            Some(start) => start.max(now).plus_seconds(KEPT_AFTER_START_SECONDS),
            None => now.plus_seconds(KEPT_WITH_NO_START_SECONDS),
        });
        restaurant.last_heard.put(heard);
    }
}
