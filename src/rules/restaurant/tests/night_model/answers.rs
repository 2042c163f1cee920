//! Says how each event must be answered.

use std::ops::Range;

use serde_json::Value;

use super::{Booking, DAY, FLOOR, Model, Visit, minutes, overlap, shares_a_table, turn};

pub fn time_in(event: &Value, field: &str) -> Option<i64> {
    Some(minutes(event[field].as_str()?.parse().unwrap()))
}

/// Returns the first answer whose condition is true, or else `otherwise`.
fn first<const N: usize>(cases: [(bool, &'static str); N], otherwise: &'static str) -> &'static str {
    cases.into_iter().find(|(applies, _)| *applies).map_or(otherwise, |(_, answer)| answer)
}

impl Model {
    /// Returns the type of an event's direct outcome, or the code of its refusal. Where that depends on the rules'
    /// own choice, it returns each that is allowed, with spaces between them.
    pub fn answers(&self, event: &Value, now: i64) -> &'static str {
        let (kind, id) = (event["type"].as_str().unwrap(), event["party_id"].as_str().unwrap_or_default());
        let (size, table) = (event["size"].as_i64(), event["table_id"].as_str());
        let (visit, booking) = (self.visit(id), self.booking(id, "expected"));
        let is_seated = |visit: Option<&Visit>| visit.is_some_and(|it| it.sat_down_at.is_some());
        let unknown = (visit.is_none(), "unknown_party");
        let no_offer = (visit.is_none_or(|it| it.hold_ends_at.is_none()), "not_notified");
        let too_large = (size > Some(4), "party_too_large");
        let missed = self.ended_booking(id).filter(|it| it.state == "no_show");
        match kind {
            "tick" => "",
            "configure" => "configured",
            _ if self.settings.is_none() => "unknown_restaurant",
            "amend" => "configured",
            "join" => {
                let is_shut = self.shut(now) > u8::from(event["from_door"] != true);
                first(
                    [
                        (visit.is_some(), "party_already_active"),
                        too_large,
                        (is_shut, "closed"),
                        (self.is_line_paused, "line_paused"),
                    ],
                    "queued",
                )
            }
            "confirm" => match (visit, booking) {
                (None, Some(booking)) => first([(booking.has_confirmed, "already_confirmed")], "confirmed"),
                _ => first(
                    [unknown, no_offer, (visit.is_some_and(|it| it.has_confirmed), "already_confirmed")],
                    "extended",
                ),
            },
            "seat" if table.is_none() => first([unknown, no_offer], "seated"),
            "seat" => {
                let is_taken =
                    event["only_if_free"] == true && self.visits_at(table.unwrap()).any(|other| other.id != id);
                let is_there = is_seated(visit) && visit.unwrap().table.as_deref() == table;
                let is_due = booking.is_some_and(|it| it.span.start <= now + 120) || missed.is_some();
                let is_known = visit.is_some() || is_due || size.is_some() || self.comes_back(id, None, now);
                first(
                    [(is_taken, "table_not_free"), (is_there, "already_seated"), (!is_known, "unknown_party")],
                    "seated",
                )
            }
            "cancel" => first([unknown, (is_seated(visit), "already_seated")], "cancelled"),
            "free_table" => {
                let has_all = |it: &Visit| {
                    table.unwrap().split('+').all(|member| shares_a_table(it.table.as_ref().unwrap(), member))
                };
                first(
                    [(!is_seated(self.visits_at(table.unwrap()).find(|it| has_all(it))), "table_not_occupied")],
                    "finished",
                )
            }
            "reserve" if booking.is_some() => "already_reserved",
            "change_reservation" if booking.is_none() => "unknown_reservation",
            "reserve" | "change_reservation" => self.answer_booking(event, booking, now),
            "cancel_reservation" => first([(booking.is_none(), "unknown_reservation")], "reservation_cancelled"),
            "sync_reservation" => match event["status"].as_str().unwrap() {
                "booked" => "reserved unchanged",
                "arrived" => "arrived corrected withdrawn unchanged",
                "seated" => "seated arrived corrected unchanged",
                _ if booking.is_none() => "finished cancelled unchanged",
                "no_show" => "no_show",
                _ => "reservation_cancelled",
            },
            "arrive" => {
                let is_early = booking.or(missed).is_some_and(|it| it.span.start > now + 120);
                first(
                    [
                        (booking.or(missed).is_none(), "unknown_reservation"),
                        (visit.is_some(), "party_already_active"),
                        (is_early, "too_early"),
                    ],
                    "arrived",
                )
            }
            "check_availability" => "availability",
            "call" => {
                let is_idle = self.is_paused || self.setting("mode") == "observe";
                let is_closed = self.shut(now) == 3 && visit.is_some_and(|it| !it.is_booked);
                // A private party that is still expected is another party, even under the same id.
                let own = if booking.is_some_and(|it| it.is_private) { "" } else { id };
                let is_usable = |table| self.is_free(table) && !self.is_kept(table, &(now..now + 1), own);
                let otherwise = table
                    .map_or("offered table_not_free", |table| first([(is_usable(table), "offered")], "table_not_free"));
                first(
                    [
                        unknown,
                        (visit.is_some_and(|it| it.table.is_some()), "not_waiting"),
                        (is_idle, "no_offers"),
                        (is_closed, "closed"),
                    ],
                    otherwise,
                )
            }
            "withdraw" => first([unknown, no_offer], "withdrawn"),
            "take_back" => {
                // No outcome gives the times of a booking that a snapshot has made as its party came.
                let own = visit.and_then(|it| it.booking).map(|index| &self.bookings[index]);
                let is_booked = visit.is_some_and(|it| it.is_booked) && booking.is_none();
                let as_walk_in = if is_seated(visit) { "withdrawn" } else { "not_seated" };
                first(
                    [
                        unknown,
                        (is_booked && own.is_none(), "reserved withdrawn not_seated"),
                        (is_booked && own.is_some_and(|it| it.span.end > now), "reserved"),
                    ],
                    as_walk_in,
                )
            }
            "resize" if is_seated(visit) => "resized",
            "resize" if visit.is_some_and(|it| it.is_booked) => "resized party_too_large no_suitable_table",
            "resize" => first([unknown, too_large], "resized"),
            "put_back" if visit.is_some() => "party_already_active",
            "put_back" => self.answer_put_back(id, now),
            "change_party" => first([unknown], "corrected"),
            "swap_tables" => {
                let other = self.visit(event["other_party_id"].as_str().unwrap());
                first(
                    [
                        unknown,
                        (other.is_none(), "unknown_party"),
                        (!is_seated(visit) || !is_seated(other), "not_seated"),
                    ],
                    "swapped",
                )
            }
            "text_again" => {
                let is_silent = visit.is_some_and(|it| !it.has_phone) || self.setting("mode") == "observe";
                first([unknown, no_offer, (is_silent, "no_phone")], "texted")
            }
            "report_reply" => {
                let is_known = visit.is_some()
                    || booking.is_some()
                    || self.ended_visit(id).is_some()
                    || self.ended_booking(id).is_some();
                first([(is_known, "replied")], "unknown_party")
            }
            "report_undelivered" if visit.is_some() || booking.is_some() => "undelivered",
            "report_undelivered" => {
                first([(self.ended_visit(id).is_some(), "undelivered unknown_party")], "unknown_party")
            }
            "report_sent" => first([(visit.is_some() || booking.is_some(), "text_sent ")], ""),
            "block_table" => "table_blocked",
            "unblock_table" => first(
                [(!event["ends_at"].is_null() && self.is_blocked(table.unwrap()), "invalid_time")],
                "table_unblocked",
            ),
            "reset_table" => "table_reset",
            "pause_line" => "line_paused",
            "resume_line" => "line_resumed",
            "close" => "closed",
            "open" => "opened",
            "pause" => "paused",
            "resume" => "resumed",
            "remove" => "removed",
            other => panic!("the model has no {other}"),
        }
    }

    pub fn is_free(&self, table: &str) -> bool {
        let awaits_reset = table.split('+').any(|member| self.awaiting_reset.contains(member));
        self.visits_at(table).next().is_none() && !self.is_blocked(table) && !awaits_reset
    }

    pub fn ended_visit(&self, id: &str) -> Option<&Visit> {
        self.visits.iter().rfind(|it| it.id == id && it.can_be_put_back)
    }

    pub fn ended_booking(&self, id: &str) -> Option<&Booking> {
        self.bookings.iter().rfind(|it| it.id == id && it.can_be_put_back)
    }

    /// Whether a `seat` is about a visit that has ended, and not about a new party with its id.
    pub fn comes_back(&self, id: &str, size: Option<i64>, now: i64) -> bool {
        self.ended_visit(id).is_some_and(|it| match it.end.as_ref().map(|(how, at)| (how.as_str(), *at)).unwrap() {
            ("finished" | "finished closed" | "cancelled closed", at) => {
                size.is_none_or(|size| size == it.size && now <= at + 5)
            }
            (how, _) => how != "cancelled abandoned",
        })
    }

    fn answer_put_back(&self, id: &str, now: i64) -> &'static str {
        let visit = self.ended_visit(id);
        let is_later = |booking: &&Booking| visit.is_none_or(|it| it.end.as_ref().unwrap().1 <= booking.ended_at);
        match (self.ended_booking(id).filter(is_later), visit) {
            (Some(it), _) if it.state == "no_show" || now > it.span.start + 15 => "arrived",
            (Some(it), _) => self.answer_request(it, now),
            (None, Some(Visit { sat_down_at: Some(_), table: Some(table), .. })) => {
                first([(self.visits_at(table).any(|other| other.sat_down_at.is_some()), "table_not_free")], "seated")
            }
            (None, Some(it)) if now < it.came_at + 6 * 60 => "put_back",
            _ => "nothing_to_put_back",
        }
    }

    fn answer_booking(&self, event: &Value, old: Option<&Booking>, now: i64) -> &'static str {
        let (size, start) = (event["size"].as_i64().unwrap(), time_in(event, "starts_at").unwrap());
        let is_private = event["private_party"] == true || old.is_some_and(|old| old.is_private);
        let usual_end =
            start + old.filter(|old| old.is_private).map_or(turn(size), |old| old.span.end - old.span.start);
        let span = start..time_in(event, "ends_at").unwrap_or(usual_end);
        let new =
            Booking { id: event["party_id"].as_str().unwrap().into(), size, span, is_private, ..Booking::default() };
        let is_same_start = old.is_some_and(|old| old.span.start == start);
        let is_taken = event["accepted"] == true || is_same_start && old.unwrap().size >= size;
        first([(is_taken, "reserved"), (start < now && !is_same_start, "invalid_time")], self.answer_request(&new, now))
    }

    fn answer_request(&self, new: &Booking, now: i64) -> &'static str {
        // No outcome says which table is being kept for a booked party that has arrived.
        let is_awaited = self.visits.iter().any(|it| it.is_booked && it.end.is_none() && it.sat_down_at.is_none());
        // Whether moving others can make room is for the solver in `repacking` to say.
        let is_open = is_awaited || !self.has_room(new, now, Others::Stay);
        first(
            [(!self.has_room(new, now, Others::Vanish), "no_availability"), (is_open, "reserved no_availability")],
            "reserved",
        )
    }

    /// Tries every table for a booking that is a request.
    fn has_room(&self, new: &Booking, now: i64, movable: Others) -> bool {
        let has_closed_date = !self.setting("reservations")["closed_dates"][0].is_null();
        let is_closed = has_closed_date && (new.span.start - 5 * 60).div_euclid(DAY) == 1;
        let has_hours = !self.setting("walk_in_hours").is_null();
        let is_shut_by_host = |at: i64| {
            let starts_a_day =
                |minute: i64| minute.rem_euclid(DAY) == 5 * 60 || has_hours && minute.rem_euclid(DAY) == 12 * 60;
            let opens =
                |minute: i64| starts_a_day(minute) && !(has_closed_date && (minute - 5 * 60).div_euclid(DAY) == 1);
            at <= new.span.start && !(at + 1..=new.span.start).any(opens)
        };
        let is_closed =
            is_closed || !self.setting("closes_at").is_null() && self.closed_at.is_some_and(is_shut_by_host);
        let is_clear = |table: &str| {
            let is_left =
                |it: &Visit| it.leaves_at(it.sat_down_at.unwrap_or(now)) <= new.span.start && now < new.span.start;
            let is_own = |it: &Booking| it.id == new.id && it.state == "expected";
            let is_gone = |it: &Booking| movable == Others::Vanish && !it.is_private && it.span.start >= now + 30;
            let mut others =
                self.bookings.iter().filter(|it| !is_own(it) && !is_gone(it) && it.wants(table, &new.span));
            let is_blocked =
                self.blocks.iter().any(|(blocked, span)| shares_a_table(blocked, table) && overlap(span, &new.span));
            others.next().is_none() && !is_blocked && !self.is_blocked(table) && self.visits_at(table).all(is_left)
        };
        let usable = Vec::from_iter(["T0", "T1"].into_iter().filter(|table| !self.is_blocked(table)));
        !is_closed
            && match new.is_private {
                true => !usable.is_empty() && usable.into_iter().all(is_clear),
                false => FLOOR.iter().any(|(table, seats)| {
                    new.size <= *seats && (new.size > 2 || !table.contains('+')) && is_clear(table)
                }),
            }
    }
}

/// What becomes of the bookings that may be moved.
#[derive(Clone, Copy, PartialEq)]
enum Others {
    Stay,
    Vanish,
}

impl Booking {
    /// Whether it needs a table at some time in a span.
    pub fn wants(&self, table: &str, span: &Range<i64>) -> bool {
        let is_live = self.state == "expected" || self.is_private && ["here", "seated"].contains(&self.state);
        is_live && overlap(&self.span, span) && self.tables.iter().any(|own| shares_a_table(own, table))
    }
}
