//! What each command does. Every one checks first and changes after, so a refusal changes nothing.

use std::mem;
use std::num::NonZeroU64;

use super::command::{Command, Join, Settings};
use super::floor::{Floor, TableNo};
use super::line::MAX_WAITING;
use super::outcome::{CANCELLED, CONFIGURED, EXTENDED, FINISHED, Outcome, QUEUED, SEATED, WITHDRAWN};
use super::parties::{Arrival, Stage, Visit};
use super::{Refusal, Restaurant, Turn, measures, stored};
use crate::notification::OFFER_WITHDRAWN;
use crate::values::{Id, Phone};

impl Restaurant {
    pub(super) fn obey(&mut self, command: Command, turn: &mut Turn<'_>) -> Result<(), Refusal> {
        match command {
            Command::Configure { tables, settings } => self.configure(Floor::new(tables), *settings, turn),
            Command::Join(join) => self.join(join, turn),
            Command::Confirm { party } => self.confirm(self.find(&party)?, turn),
            Command::Seat { party } => self.seat_as_offered(self.find(&party)?, turn),
            Command::SeatAt { party, table, size } => self.seat_as_reported(party, &table, size, turn),
            Command::Cancel { party } => self.cancel(self.find(&party)?, turn),
            Command::FreeTable { table, party } => self.free_table(&table, party, turn),
            Command::Pause => self.pause(turn),
            Command::Resume => self.resume(turn),
            Command::Remove => self.remove(turn),
        }
    }

    fn configure(&mut self, mut floor: Floor, settings: Settings, turn: &mut Turn<'_>) -> Result<(), Refusal> {
        let mut kept = Vec::new();
        for table in self.floor.tables() {
            if let Some(arrival) = table.visit {
                let same = floor.find(&table.id).filter(|number| floor[*number].capacity == table.capacity);
                kept.push((arrival, same.ok_or_else(|| Refusal::TableInUse(table.id.clone()))?));
            }
        }
        // Visits are stored with their table's id, so a new number changes none of their records.
        for (arrival, number) in kept {
            let stage = &mut self.parties[arrival].stage;
            *stage = stage.renumbered(number);
            floor.claim(arrival, *stage);
        }
        (self.floor, self.settings) = (floor, settings);
        turn.changed(stored::FLOOR);
        turn.publish(Outcome::new(CONFIGURED, turn));
        Ok(())
    }

    fn join(&mut self, Join { party, size, phone, name, at }: Join, turn: &mut Turn<'_>) -> Result<(), Refusal> {
        if let (Some(at), Some(limit)) = (at, self.settings.max_join_age_seconds)
            && turn.at > at.plus_seconds(limit)
        {
            return Err(Refusal::JoinTooOld { age: turn.at.ms_since(at) / 1000, limit });
        }
        if self.parties.find(&party).is_some() {
            return Err(Refusal::PartyAlreadyActive);
        }
        if size > self.floor.largest_capacity() {
            return Err(Refusal::PartyTooLarge(self.floor.largest_capacity()));
        }
        if self.line.len() >= MAX_WAITING {
            return Err(Refusal::LineFull);
        }
        let phone = phone.map(|phone| Phone::parse(&phone, self.settings.phone_region)).transpose();
        let warning = phone
            .as_ref()
            .err()
            .map(|why| format!("this party will get no texts, because its phone is unusable: {why}"));
        let arrival = self.admit(party, size, turn);
        let visit = &mut self.parties[arrival];
        (visit.phone, visit.name) = (phone.unwrap_or(None), name.map(|name| name.as_str().into()));
        turn.count(measures::JOINS);
        turn.publish(Outcome { size: Some(size.cast_signed()), warning, ..self.about(arrival, QUEUED, turn) });
        Ok(())
    }

    fn confirm(&mut self, arrival: Arrival, turn: &mut Turn<'_>) -> Result<(), Refusal> {
        let Stage::Notified { table, serial, expires_at, confirmed } = self.parties[arrival].stage else {
            return Err(Refusal::NotNotified);
        };
        if confirmed {
            return Err(Refusal::AlreadyConfirmed);
        }
        let expires_at = expires_at.max(turn.hold_start.plus_seconds(self.settings.arrival_seconds));
        self.move_to(arrival, Stage::Notified { table, serial, expires_at, confirmed: true }, turn);
        turn.publish(Outcome { expires_at: Some(expires_at), ..self.about(arrival, EXTENDED, turn) });
        Ok(())
    }

    fn seat_as_offered(&mut self, arrival: Arrival, turn: &mut Turn<'_>) -> Result<(), Refusal> {
        let Stage::Notified { table, .. } = self.parties[arrival].stage else {
            return Err(Refusal::NotNotified);
        };
        self.sit(arrival, table, turn);
        Ok(())
    }

    /// The dining room is right and the state is wrong, so whoever had the table gives way.
    fn seat_as_reported(
        &mut self,
        party: Id,
        table: &str,
        size: Option<u32>,
        turn: &mut Turn<'_>,
    ) -> Result<(), Refusal> {
        let table = self.floor.find(table).ok_or(Refusal::UnknownTable)?;
        let arrival = match (self.parties.find(&party), size) {
            (Some(arrival), _) => arrival,
            (None, None) => return Err(Refusal::UnknownParty),
            (None, Some(size)) => {
                let walk_in = self.admit(party, size, turn);
                // It never waited, and a wait of zero would flatter the figures.
                self.parties[walk_in].called = true;
                walk_in
            }
        };
        if matches!(self.parties[arrival].stage, Stage::Seated { table: at, .. } if at == table) {
            return Err(Refusal::AlreadySeated);
        }
        let displaced =
            self.floor[table].visit.filter(|other| *other != arrival).map(|other| self.displace(other, turn));
        self.sit(arrival, table, turn);
        if let Some(outcome) = displaced {
            turn.publish(outcome);
        }
        Ok(())
    }

    fn displace(&mut self, arrival: Arrival, turn: &mut Turn<'_>) -> Outcome {
        let Stage::Notified { expires_at, .. } = self.parties[arrival].stage else {
            return self.end_visit(arrival, FINISHED, turn);
        };
        // The guest may be on the way for as long as the hold would have lasted.
        let stale_at = expires_at.max(turn.hold_start.plus_seconds(self.settings.hold_seconds));
        self.text(arrival, OFFER_WITHDRAWN, stale_at, turn);
        let outcome = self.about(arrival, WITHDRAWN, turn);
        self.move_to(arrival, Stage::Waiting, turn);
        outcome
    }

    fn sit(&mut self, arrival: Arrival, table: TableNo, turn: &mut Turn<'_>) {
        let outcome = Outcome {
            table_id: Some(self.floor[table].id.clone()),
            size: Some(self.parties[arrival].size.cast_signed()),
            ..self.about(arrival, SEATED, turn)
        };
        let since = if let Stage::Seated { since, .. } = self.parties[arrival].stage {
            since
        } else {
            turn.count(measures::SEATINGS);
            turn.at
        };
        self.move_to(arrival, Stage::Seated { table, since }, turn);
        turn.publish(outcome);
    }

    /// A cancellation that comes after the offer does not fail: it becomes a release.
    fn cancel(&mut self, arrival: Arrival, turn: &mut Turn<'_>) -> Result<(), Refusal> {
        if let Stage::Seated { .. } = self.parties[arrival].stage {
            return Err(Refusal::AlreadySeated);
        }
        let outcome = self.end_visit(arrival, CANCELLED, turn);
        turn.count(measures::WALK_AWAYS);
        turn.publish(outcome);
        Ok(())
    }

    fn free_table(&mut self, table: &str, party: Option<Id>, turn: &mut Turn<'_>) -> Result<(), Refusal> {
        let table = self.floor.find(table).ok_or(Refusal::UnknownTable)?;
        let is_seated = |arrival: &Arrival| matches!(self.parties[*arrival].stage, Stage::Seated { .. });
        let arrival = self.floor[table].visit.filter(is_seated).ok_or(Refusal::TableNotOccupied)?;
        if party.is_some_and(|party| party != self.parties[arrival].party) {
            return Err(Refusal::StaleSignal);
        }
        let outcome = self.end_visit(arrival, FINISHED, turn);
        turn.publish(outcome);
        Ok(())
    }

    fn find(&self, party: &str) -> Result<Arrival, Refusal> {
        self.parties.find(party).ok_or(Refusal::UnknownParty)
    }

    /// Starts a visit at the back of the line.
    fn admit(&mut self, party: Id, size: u32, turn: &mut Turn<'_>) -> Arrival {
        let arrival = Arrival(NonZeroU64::new(turn.next_serial()).expect("serials start at 1"));
        let (joined_at, stage) = (turn.at, Stage::Waiting);
        self.parties.add(
            arrival,
            Visit {
                party,
                size,
                phone: None,
                name: None,
                joined_at,
                touched_at: joined_at,
                called: false,
                requeued: false,
                stage,
            },
        );
        self.neglect.note(joined_at);
        self.take_place(arrival, size, stage);
        turn.changed(stored::visit(arrival));
        arrival
    }

    /// The one way in which a visit changes stage, so that party, line and floor move together.
    pub(super) fn move_to(&mut self, arrival: Arrival, stage: Stage, turn: &mut Turn<'_>) {
        let visit = &mut self.parties[arrival];
        if !mem::replace(&mut visit.called, true) {
            turn.sample(measures::wait_of(visit.size), turn.at.ms_since(visit.joined_at) as f64 / 1000.0);
        }
        visit.touched_at = turn.at;
        self.neglect.note(turn.at);
        let (size, before) = (visit.size, mem::replace(&mut visit.stage, stage));
        self.leave_place(arrival, size, before);
        self.take_place(arrival, size, stage);
        turn.changed(stored::visit(arrival));
    }

    pub(super) fn end_visit(&mut self, arrival: Arrival, kind: &'static str, turn: &mut Turn<'_>) -> Outcome {
        let outcome = self.about(arrival, kind, turn);
        let Visit { size, stage, .. } = self.parties[arrival];
        self.leave_place(arrival, size, stage);
        self.parties.remove(arrival);
        turn.changed(stored::visit(arrival));
        outcome
    }

    pub(super) fn take_place(&mut self, arrival: Arrival, size: u32, stage: Stage) {
        match stage {
            Stage::Waiting => self.line.enter(size, arrival),
            _ => self.floor.claim(arrival, stage),
        }
        self.guests_seated += stage.guests_seated(size);
    }

    fn leave_place(&mut self, arrival: Arrival, size: u32, stage: Stage) {
        match stage {
            Stage::Waiting => self.line.leave(size, arrival),
            _ => self.floor.release(stage),
        }
        self.guests_seated -= stage.guests_seated(size);
    }

    /// An outcome that names a visit's party, and its table and offer as they now are.
    pub(super) fn about(&self, arrival: Arrival, kind: &'static str, turn: &Turn<'_>) -> Outcome {
        let visit = &self.parties[arrival];
        Outcome {
            party_id: Some(visit.party.clone()),
            table_id: visit.stage.table().map(|table| self.floor[table].id.clone()),
            assignment_id: match visit.stage {
                Stage::Notified { serial, .. } => Some(turn.public_id(serial)),
                _ => None,
            },
            ..Outcome::new(kind, turn)
        }
    }
}
