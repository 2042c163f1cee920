//! Who is offered which table, and what follows when a hold runs out.

use compact_str::format_compact;

use super::floor::TableNo;
use super::outcome::{EXPIRED, OFFERED, Outcome};
use super::parties::{Arrival, Stage};
use super::{Restaurant, Status, Turn, measures};
use crate::notification::{Notification, TABLE_READY, TABLE_STILL_HELD};
use crate::values::{Id, Time};

impl Restaurant {
    /// Free tables choose in turn. One that is too small for everybody now stays so for the rest
    /// of the round, so it is never looked at.
    pub(super) fn offer_free_tables(&mut self, turn: &mut Turn<'_>) {
        if self.settings.observe || self.status != Status::Open {
            return;
        }
        while let Some(table) = self.line.smallest_size().and_then(|size| self.floor.first_free_for(size)) {
            let arrival = self.choose(self.floor[table].capacity, turn.at).expect("the smallest party fits");
            self.offer(arrival, table, turn);
        }
    }

    fn choose(&self, capacity: u32, now: Time) -> Option<Arrival> {
        let mut exact = None;
        let fronts =
            self.line.fronts(capacity).inspect(|(size, arrival)| exact = (*size == capacity).then_some(*arrival));
        let earliest = fronts.map(|(_, arrival)| arrival).min()?;
        // The clock never runs backwards, so if any party that fits has aged, the earliest has.
        let has_aged = now > self.parties[earliest].joined_at.plus_seconds(self.settings.aging_seconds);
        Some(if has_aged { earliest } else { exact.unwrap_or(earliest) })
    }

    fn offer(&mut self, arrival: Arrival, table: TableNo, turn: &mut Turn<'_>) {
        let expires_at = turn.hold_start.plus_seconds(self.settings.hold_seconds);
        let serial = turn.next_serial();
        self.move_to(arrival, Stage::Notified { table, serial, expires_at, confirmed: false }, turn);
        turn.count(measures::OFFERS);
        turn.publish(Outcome {
            size: Some(self.parties[arrival].size.cast_signed()),
            expires_at: Some(expires_at),
            ..self.about(arrival, OFFERED, turn)
        });
        self.text(arrival, TABLE_READY, expires_at, turn);
    }

    /// When the first hold ends. While the restaurant is paused, none does.
    pub(super) fn first_hold_to_end(&self) -> Option<(Time, TableNo)> {
        self.floor.first_hold_to_end().filter(|_| self.status == Status::Open)
    }

    pub(super) fn expire_holds(&mut self, turn: &mut Turn<'_>) {
        let mut put_back = Vec::new();
        while let Some((_, table)) = self.first_hold_to_end().filter(|(deadline, _)| *deadline <= turn.at) {
            let arrival = self.floor[table].visit.expect("a held table has a party");
            let requeued = self.settings.requeue && !self.parties[arrival].requeued;
            let outcome = if requeued {
                let outcome = self.about(arrival, EXPIRED, turn);
                self.parties[arrival].requeued = true;
                self.move_to(arrival, Stage::Waiting, turn);
                put_back.push((self.parties[arrival].size, arrival));
                outcome
            } else {
                self.end_visit(arrival, EXPIRED, turn)
            };
            turn.count(measures::EXPIRIES);
            turn.publish(Outcome { requeued: Some(requeued), ..outcome });
        }
        // Everybody else has a turn before those who have just missed theirs.
        put_back.iter().for_each(|&(size, arrival)| self.line.leave(size, arrival));
        self.offer_free_tables(turn);
        put_back.iter().for_each(|&(size, arrival)| self.line.enter(size, arrival));
        self.offer_free_tables(turn);
    }

    /// Texts a notified party about its offer, if it has a phone.
    pub(super) fn text(&self, arrival: Arrival, kind: &'static str, expires_at: Time, turn: &mut Turn<'_>) {
        let visit = &self.parties[arrival];
        let (Some(phone), Stage::Notified { table, serial, .. }) = (visit.phone, visit.stage) else { return };
        if self.settings.observe {
            return;
        }
        let assignment_id = turn.public_id(serial);
        // Serials begin again in a new deployment, which may share its provider with the old one.
        let mut notification_id = format_compact!("{assignment_id}-{:x}-{kind}", visit.joined_at.ms());
        if kind == TABLE_STILL_HELD {
            // An offer can have several of these.
            notification_id += &format_compact!("-{}", turn.next_serial());
        }
        turn.notify(Notification {
            created_at: Some(turn.hold_start),
            restaurant_id: Some(turn.venue_id.clone()),
            party_id: Some(visit.party.clone()),
            table_id: Some(self.floor[table].id.clone()),
            assignment_id: Some(assignment_id),
            venue_name: self.settings.name.clone(),
            guest_name: visit.name.as_deref().map(Id::from),
            timezone: self.settings.timezone.clone(),
            ..Notification::new(notification_id, kind, phone, expires_at)
        });
    }
}
