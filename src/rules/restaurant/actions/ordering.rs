//! Keeps an event about a reservation from undoing a later one that has overtaken it.

use crate::rules::restaurant::command::{Command, Conditions, Snapshot};
use crate::rules::restaurant::ending::Ending;
use crate::rules::restaurant::ids::{PartyId, TableId};
use crate::rules::restaurant::last_heard::BookingStatus::{Arrived, Finished, Seated};
use crate::rules::restaurant::last_heard::{BookingStatus, DoneHere, Heard};
use crate::rules::restaurant::marks::Marks;
use crate::rules::restaurant::outcome::{Outcome, Step};
use crate::rules::restaurant::reading::Reading;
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
    Snapshot { status: BookingStatus, fingerprint: Option<i64>, table: Option<TableId>, row: Option<Marks> },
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
            Command::CancelReservation { party, .. } => {
                (party, conditions.and_then(|it| it.starts_at), Kind::Here(DoneHere::Cancelled))
            }
            Command::PutBack { party, .. }
                if diary.ended.find(party).is_some_and(|(_, it)| it.ending == Ending::Cancelled) =>
            {
                (party, None, Kind::Here(DoneHere::Changed))
            }
            Command::Arrive { party, .. } | Command::SeatAt { party, .. } | Command::PutBack { party, .. }
                if diary.expected(party).is_some() || diary.ended.find(party).is_some() =>
            {
                (party, None, Kind::Here(DoneHere::Came))
            }
            Command::TakeBack { party } if last_heard.of(party).is_some_and(|it| it.since == Some(DoneHere::Came)) => {
                (party, None, Kind::Here(DoneHere::Changed))
            }
            Command::Sync(snapshot) => {
                // A row's time says when it was booked, and not when it was last edited.
                at = at.filter(|_| !snapshot.is_row);
                let Snapshot { status, is_row, ref request, .. } = **snapshot;
                let Reading { fingerprint, marks, .. } = Reading::of(snapshot, settings);
                let (table, row) = (request.table.clone(), is_row.then_some(marks));
                (&request.party, request.starts_at, Kind::Snapshot { status, fingerprint, table, row })
            }
            _ => return Ok(None),
        };
        // A guest at the door is there, whatever has been done to the booking since.
        let has_come = matches!(kind, Kind::Here(DoneHere::Came));
        let is_present = matches!(kind, Kind::Snapshot { status: Arrived | Seated | Finished, .. });
        let is_newer = |heard: &Heard| match heard.since {
            // That a host here has just checked the party in does not undo its sitting down over there.
            Some(DoneHere::Came | DoneHere::Changed) if is_present => heard.has_newer_snapshot(at, version),
            _ => heard.supersedes(at, version),
        };
        if !has_come && last_heard.of(party).is_some_and(is_newer) {
            return Err(Refusal::Superseded);
        }
        let given_start = given_start.and_then(|when| when.resolve(settings.zone().as_ref()).ok());
        let starts_at = given_start.or_else(|| diary.expected(party).map(|(_, booked)| booked.starts_at));
        Ok(Some(Self { party: party.clone(), at, version: version.filter(|_| !has_come), starts_at, kind }))
    }

    /// A refused event leaves no trace, or a change that has overtaken its booking would shut the booking out.
    /// A cancellation that has done so is meant to.
    pub fn remember(mut self, restaurant: &mut Restaurant, answer: &Result<Option<Outcome>, Refusal>, now: Time) {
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
        heard.note(self.at, self.version, matches!(self.kind, Kind::Snapshot { .. }));
        match self.kind {
            Kind::Snapshot { status, fingerprint, table, row } => {
                let booking = restaurant.diary.expected(&heard.party_id).map(|(_, booking)| booking);
                let agrees = booking.map(|booking| row == Some(Marks::of(booking)) && table == booking.chosen_table);
                let is_unchanged = matches!(answer, Ok(Some(Outcome::Unchanged { .. })));
                let is_copy = heard.fingerprint == fingerprint;
                heard.since.take_if(|done| match done {
                    DoneHere::Displaced => !is_copy || !is_unchanged,
                    DoneHere::Changed if row.is_some() && agrees.is_some() => agrees == Some(true),
                    DoneHere::Came => !is_unchanged && status == BookingStatus::Booked,
                    DoneHere::Changed | DoneHere::Cancelled => !is_unchanged,
                });
                (heard.status, heard.fingerprint, heard.table, heard.row) = (Some(status), fingerprint, table, row);
                if heard.since.is_some() && (is_unchanged || booking.is_some()) {
                    // What was done here stands, and so does the time that it was done to.
                    self.starts_at = booking.map(|booking| booking.starts_at).or(heard.starts_at);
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
