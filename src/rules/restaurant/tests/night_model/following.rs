//! Keeps the model up to date with the outcomes, and checks each offer on the way. It reads neither `undoes` nor
//! `counted_size`, since those are what the recount checks.

use std::ops::Range;

use serde_json::Value;

use super::answers::time_in;
use super::{Booking, FLOOR, Model, Visit, minutes, turn};
use crate::rules::restaurant::RestaurantOutcome;

fn tables_of(outcome: &RestaurantOutcome) -> Vec<String> {
    outcome.table_ids.as_deref().unwrap_or(outcome.table_id.as_slice()).iter().map(ToString::to_string).collect()
}

impl Model {
    pub fn follow(&mut self, outcome: &RestaurantOutcome, event: &Value) {
        let (now, id) = (minutes(outcome.at), outcome.party_id.as_deref().unwrap_or_default());
        let period = || time_in(event, "starts_at").zip(time_in(event, "ends_at")).map(|(start, end)| start..end);
        match outcome.kind.as_str() {
            "configured" if event["type"] == "amend" => self.settings.as_mut().unwrap()["mode"] = event["mode"].clone(),

            "configured" => self.settings = Some(event.clone()),
            "removed" => {
                let (visits, bookings) = (std::mem::take(&mut self.visits), std::mem::take(&mut self.bookings));
                *self = Self { visits, bookings, ..Self::default() };
                self.forget_by(i64::MAX);
            }
            "paused" | "resumed" => self.is_paused = outcome.kind == "paused",
            "line_paused" | "line_resumed" => self.is_line_paused = outcome.kind == "line_paused",
            "closed" => {
                (self.closed_at, self.opened_at) = (outcome.event_id.as_ref().map(|_| now), None);
                (self.is_line_paused, self.awaiting_reset) = Default::default();
            }
            "opened" => (self.closed_at, self.opened_at) = (None, Some(now)),
            "table_set_aside" => self.awaiting_reset.extend(tables_of(outcome)),
            "table_reset" => self.awaiting_reset.retain(|table| !tables_of(outcome).contains(table)),
            "table_blocked" | "table_unblocked" if outcome.event_id.is_some() => {
                for table in tables_of(outcome) {
                    self.follow_block(table, outcome.kind == "table_blocked", period(), now);
                }
            }
            "reserved" | "confirmed" | "no_show" | "reservation_cancelled" => self.follow_booking(outcome, event),
            "unchanged" if event["status"] == "finished" && self.visit(id).is_none() => self.use_up(id, &["no_show"]),
            "queued" | "arrived" | "put_back" | "seated" if self.visit(id).is_none() => {
                self.begin_visit(outcome, event);
                self.follow_visit(outcome, event);
            }
            "offered" => {
                self.check_offer(outcome);
                self.follow_visit(outcome, event);
            }
            "seated" | "extended" | "withdrawn" | "expired" | "cancelled" | "finished" | "resized" | "corrected" => {
                self.follow_visit(outcome, event);
            }
            _ => {}
        }
    }

    /// Marks the bookings that an event's warnings have named.
    pub fn note_warnings(&mut self, outcomes: &[RestaurantOutcome]) {
        for outcome in outcomes {
            let Some(warning) = &outcome.warning else { continue };
            for booking in &mut self.bookings {
                let is_own = outcome.kind == "reserved" && outcome.party_id.as_deref() == Some(&booking.id);
                booking.is_warned_of |= is_own || warning.contains(&booking.id);
            }
        }
    }

    /// Ends the time in which what has ended can be put back.
    pub fn forget_by(&mut self, now: i64) {
        for visit in &mut self.visits {
            visit.can_be_put_back &= visit.end.as_ref().is_some_and(|(_, at)| now <= at + 30);
        }
        self.blocks.retain(|(_, span)| now <= span.end);
        for it in &mut self.bookings {
            it.can_be_put_back &= now <= it.span.end.max(it.ended_at) + 6 * 60;
        }
    }

    fn check_offer(&self, offer: &RestaurantOutcome) {
        let (now, table) = (minutes(offer.at), offer.table_id.as_deref().unwrap());
        let visit = self.visit(offer.party_id.as_ref().unwrap()).expect("only a party that is here is called");
        assert!(visit.table.is_none() && self.is_free(table), "a table is never given twice");
        assert!(visit.is_booked || self.shut(now) < 3, "nobody is called to a closed room");
        assert!(!self.is_paused && self.setting("mode") != "observe");
        if offer.code.is_none() && !visit.is_booked {
            let stay = now..now + turn(visit.size);
            assert!(FLOOR.iter().any(|(id, seats)| *id == table && visit.size <= *seats));
            assert!(
                !self.is_kept(table, &stay, "") && !self.bookings.iter().any(|it| it.wants(table, &stay)),
                "{table} is booked"
            );
        }
    }

    fn follow_block(&mut self, table: String, is_block: bool, period: Option<Range<i64>>, now: i64) {
        let Some(period) = period else {
            self.blocks.retain(|(own, span)| is_block || *own != table || !span.contains(&now));
            _ = if is_block { self.blocked.insert(table) } else { self.blocked.remove(&table) };
            return;
        };
        let cut = |(own, span): (String, Range<i64>)| match own == table {
            true => {
                vec![(own.clone(), span.start..span.end.min(period.start)), (own, span.start.max(period.end)..span.end)]
            }
            false => vec![(own, span)],
        };
        self.blocks =
            self.blocks.drain(..).flat_map(cut).filter(|(_, span)| !span.is_empty() && span.end > now).collect();
        self.blocks.extend(is_block.then_some((table, period)));
    }

    /// Notes that an ended booking in one of these states has been used after all.
    fn use_up(&mut self, id: &str, states: &[&str]) {
        if let Some(it) =
            self.bookings.iter_mut().rfind(|it| it.id == id && it.can_be_put_back && states.contains(&it.state))
        {
            (it.state, it.can_be_put_back) = ("gone", false);
        }
    }

    fn follow_booking(&mut self, outcome: &RestaurantOutcome, event: &Value) {
        let id = outcome.party_id.as_deref().unwrap();
        let span = minutes(outcome.starts_at.unwrap())..minutes(outcome.ends_at.unwrap());
        if self.booking(id, "expected").is_none() {
            assert_eq!(outcome.kind, "reserved");
            let old = self.ended_booking(id).cloned();
            if event["type"] != "take_back"
                && old.as_ref().is_some_and(|old| (old.span.start - span.start).abs() <= 6 * 60)
            {
                self.use_up(id, &["no_show", "cancelled"]);
            }
            self.bookings.iter_mut().filter(|it| it.id == id).for_each(|it| it.can_be_put_back = false);
            let old = old.filter(|_| event["type"] == "put_back").unwrap_or_default();
            let came_with = self.visit(id).and_then(|it| it.booking).filter(|_| event["type"] == "take_back");
            let is_private = old.is_private
                || event["private_party"] == true
                || came_with.is_some_and(|index| self.bookings[index].is_private);
            self.bookings.push(Booking { id: id.into(), state: "expected", is_private, can_be_put_back: false, ..old });
        }
        let it = self.bookings.iter_mut().rfind(|it| it.id == id && it.state == "expected").unwrap();
        it.has_confirmed = outcome.kind == "confirmed" || it.has_confirmed && it.span.start == span.start;
        it.is_warned_of &= it.tables == tables_of(outcome);
        if event["type"] == "take_back" && event["party_id"] == id {
            it.taken_back_at = minutes(outcome.at);
        }
        (it.size, it.span, it.tables) = (outcome.size.unwrap().into(), span, tables_of(outcome));
        it.state = match (outcome.kind.as_str(), outcome.code.as_deref()) {
            ("reserved" | "confirmed", _) => return,
            ("no_show", _) => "no_show",
            (_, None | Some("closed")) => "cancelled",
            (_, Some(_)) => "gone",
        };
        (it.ended_at, it.can_be_put_back) = (minutes(outcome.at), it.state != "gone");
    }

    /// Starts a visit, or takes up one that has ended.
    fn begin_visit(&mut self, outcome: &RestaurantOutcome, event: &Value) {
        let (now, id) = (minutes(outcome.at), outcome.party_id.as_deref().unwrap());
        let is_booked = outcome.kind == "arrived" || outcome.starts_at.is_some();
        let is_snapshot = event["type"] == "sync_reservation";
        let is_resumed = match event["type"].as_str().unwrap() {
            "join" => false,
            "seat" => !is_booked && self.comes_back(id, event["size"].as_i64(), now),
            _ => !is_booked || is_snapshot && self.booking(id, "expected").or(self.ended_booking(id)).is_none(),
        };
        let old = self.visits.iter().rposition(|it| it.id == id && it.can_be_put_back).filter(|_| is_resumed);
        let mut visit = old
            .map_or_else(|| Visit { id: id.into(), came_at: now, ..Visit::default() }, |old| self.visits.remove(old));
        self.visits.iter_mut().filter(|it| it.id == id).for_each(|it| it.can_be_put_back = false);
        visit.lapses -= i64::from(visit.end.take().is_some_and(|(how, _)| how == "expired"));
        (visit.table, visit.can_be_put_back) = (None, false);
        visit.has_joined |= outcome.kind == "queued";
        visit.has_phone |= event["phone"].is_string();
        if is_booked {
            let own = self.booking(id, "expected").or(self.ended_booking(id)).cloned();
            let own_end = own.as_ref().filter(|it| it.is_private && !is_snapshot).map(|it| it.span.end);
            visit = Visit {
                is_booked,
                came_at: now,
                has_phone: false,
                sat_down_at: None,
                stays_until: own_end.filter(|end| *end > now),
                ..visit
            };
            self.use_up(id, &["no_show", "cancelled"]);
            let own = self.bookings.iter().rposition(|it| it.id == id && it.state == "expected");
            own.into_iter().for_each(|index| self.bookings[index].state = "here");
            visit.booking = own.filter(|_| !is_snapshot);
        } else if let Some(it) = visit.booking.map(|index| &mut self.bookings[index]).filter(|it| it.span.end > now) {
            it.state = "here";
        }
        self.visits.push(visit);
    }

    fn follow_visit(&mut self, outcome: &RestaurantOutcome, event: &Value) {
        let (now, id, code) = (minutes(outcome.at), outcome.party_id.as_deref().unwrap(), outcome.code.as_deref());
        let visit = self.visits.iter_mut().rfind(|it| it.id == id && it.end.is_none()).expect("the party is here");
        let given_size = event["size"].as_i64().filter(|_| code == Some("undone") && outcome.kind == "withdrawn");
        visit.size = outcome.size.map(i64::from).or(given_size).unwrap_or(visit.size);
        visit.has_phone &= event["type"] != "sync_reservation"
            || event["party_id"] != id
            || outcome.link_stamp.is_none() && outcome.kind != "seated";
        visit.lapses += i64::from(outcome.kind == "expired");
        let mut booking_state = None;
        match outcome.kind.as_str() {
            "offered" | "extended" => {
                visit.has_confirmed = outcome.kind == "extended" && (visit.has_confirmed || code.is_none());
                (visit.table, visit.hold_ends_at) =
                    (outcome.table_id.as_deref().map(Into::into), outcome.expires_at.map(minutes));
            }
            "seated" => {
                (visit.table, visit.hold_ends_at) = (outcome.table_id.as_deref().map(Into::into), None);
                visit.sat_down_at.get_or_insert(now);
                self.awaiting_reset.retain(|table| code.is_some() || !tables_of(outcome).contains(table));
                booking_state = Some("seated");
            }
            "withdrawn" | "expired" if outcome.requeued != Some(false) => {
                (visit.table, visit.hold_ends_at, visit.sat_down_at) = (None, None, None)
            }
            "expired" | "cancelled" | "finished" => {
                let is_displaced = outcome.kind == "finished"
                    && (code == Some("displaced")
                        || code.is_none() && event["party_id"].is_string() && event["party_id"] != id);
                let how = if is_displaced {
                    "displaced".into()
                } else {
                    format!("{} {}", outcome.kind, code.unwrap_or_default())
                };
                (visit.end, visit.hold_ends_at) = (Some((how.trim().into(), now)), None);
                visit.sat_down_at = visit.sat_down_at.filter(|_| !matches!(code, Some("undone" | "rebooked")));
                let is_kept = matches!(code, None | Some("host" | "closed" | "displaced" | "undelivered"))
                    || how == "cancelled abandoned";
                let table = visit.table.clone().filter(|_| visit.sat_down_at.is_some() && is_kept);
                let own = self.visits.iter().rposition(|it| it.id == id).unwrap();
                // Only the last meal at a table is kept.
                for (index, other) in self.visits.iter_mut().enumerate() {
                    other.can_be_put_back &= table.is_none() || other.sat_down_at.is_none() || other.table != table;
                    other.can_be_put_back |= index == own && is_kept;
                }
                booking_state = Some("gone");
            }
            _ => {}
        }
        let own = self.bookings.iter_mut().rfind(|it| it.id == id && ["here", "seated"].contains(&it.state));
        if let Some((it, state)) = own.zip(booking_state) {
            it.state = state;
        }
    }
}
