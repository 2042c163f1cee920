//! What follows when a text does not reach its guest.
//!
//! An offer never waits for its text. The sender reports a failure afterwards, and a party whose
//! offer runs out unsent keeps its place in line, since it never had its chance.

use super::recording;
use crate::rules::restaurant::command::TextReport;
use crate::rules::restaurant::diary::{Diary, Reservation};
use crate::rules::restaurant::ending::Ending;
use crate::rules::restaurant::ids::{OfferNo, ReservationNo, VisitNo};
use crate::rules::restaurant::outcome::{Cause, Outcome, Step, VisitRef};
use crate::rules::restaurant::refusal::Refusal;
use crate::rules::restaurant::room::{Room, Stage, TextFailure, Visit};
use crate::rules::restaurant::state::Restaurant;

/// Marks the party, for the host to see. It changes no assignment.
pub fn note_undelivered(
    restaurant: &mut Restaurant,
    report: TextReport,
    step: &mut Step<'_>,
) -> Result<Outcome, Refusal> {
    let Restaurant { room, diary, .. } = restaurant;
    let has_lapsed = |(number, visit): (VisitNo, Visit)| {
        visit.can_be_put_back(step.at)
            && is_about_visit(&report, number, &visit)
            && is_about_offer(&report, visit.details().lapsed_offer, step)
    };
    if let Some(number) = reported_visit(room, &report) {
        room.amend(number, |visit| mark_active(visit, &report, step));
    } else if let Some((number, _)) = reported_reservation(diary, &report) {
        diary.amend(number, room.plan(), |reservation| reservation.is_undelivered = true);
    } else if room.departed().find(&report.party).is_some_and(has_lapsed) {
        // The sender was away or behind, so the hold ran out before anybody knew.
        let number =
            room.put_back(&report.party, step.at, |visit| mark(visit, &report, true)).expect("it was just found");
        recording::take_back(recording::id_of_visit(number, &room[number]), &report.party, step);
        let visit = VisitRef::of(room, number);
        let put_back = Outcome::PutBack { visit, size: room[number].size, cause: Some(Cause::Undelivered) };
        step.publish(put_back.correcting(Some(Ending::Lapsed), None));
    } else {
        return Err(Refusal::UnknownParty);
    }
    Ok(Outcome::Undelivered { party: report.party, assignment_id: report.assignment_id, reason: report.reason })
}

/// Takes back a report of failure. With none to take back, it has no outcome.
pub fn note_sent(
    Restaurant { room, diary, .. }: &mut Restaurant,
    report: TextReport,
    step: &Step<'_>,
) -> Option<Outcome> {
    let is_taken_back = |visit: &Visit| {
        let is_current =
            report.assignment_id.is_none() || is_about_offer(&report, visit.offer().map(|it| it.number), step);
        // A text that the provider has had for a while may have failed for good since.
        let is_outweighed = !report.is_temporary || visit.details().text_failure == Some(TextFailure::Temporary);
        is_current && visit.has_missed_a_text() && is_outweighed
    };
    if let Some(number) = reported_visit(room, &report).filter(|number| is_taken_back(&room[*number])) {
        room.amend(number, |visit| {
            visit.details_mut().text_failure = None;
            visit.details_mut().is_undelivered = false;
        });
    } else {
        let (number, _) =
            reported_reservation(diary, &report).filter(|(_, it)| it.is_undelivered && !report.is_temporary)?;
        diary.amend(number, room.plan(), |reservation| reservation.is_undelivered = false);
    }
    Some(Outcome::TextSent { party: report.party, assignment_id: report.assignment_id })
}

fn reported_visit(room: &Room, report: &TextReport) -> Option<VisitNo> {
    room.find(&report.party).filter(|number| is_about_visit(report, *number, &room[*number]))
}

fn reported_reservation<'a>(diary: &'a Diary, report: &TextReport) -> Option<(ReservationNo, &'a Reservation)> {
    let (number, reservation) = diary.expected(&report.party).filter(|_| report.assignment_id.is_none())?;
    report.link_stamp.is_none_or(|stamp| stamp == reservation.link_stamp).then_some((number, reservation))
}

/// A party's id can return, and a late report must not mark the next guest who has it. The time of
/// joining is the stamp of a text that was decided in format 3 or earlier.
fn is_about_visit(report: &TextReport, number: VisitNo, visit: &Visit) -> bool {
    report.link_stamp.is_none_or(|stamp| stamp == visit.link_stamp(number) || stamp == visit.joined_at.ms())
}

/// A report that names neither an offer nor a link is taken to be about the party's latest offer.
fn is_about_offer(report: &TextReport, offer: Option<OfferNo>, step: &Step<'_>) -> bool {
    offer.is_some_and(|offer| match &report.assignment_id {
        Some(id) => *id == step.public_id(offer.0),
        None => report.link_stamp.is_none(),
    })
}

fn mark_active(visit: &mut Visit, report: &TextReport, step: &Step<'_>) {
    let is_held = is_about_offer(report, visit.offer().map(|offer| offer.number), step);
    let has_lapsed = visit.stage == Stage::Waiting && is_about_offer(report, visit.details().lapsed_offer, step);
    if has_lapsed && visit.details().text_failure.is_none() {
        // An offer that the party never heard of has used up its second chance, which it now gets back.
        visit.was_requeued = false;
    }
    mark(visit, report, is_held || has_lapsed);
}

fn mark(visit: &mut Visit, report: &TextReport, is_latest_offer: bool) {
    if is_latest_offer {
        visit.details_mut().text_failure =
            Some(if report.is_temporary { TextFailure::Temporary } else { TextFailure::Final });
    }
    if !report.is_temporary {
        visit.details_mut().is_undelivered = true;
    }
}
