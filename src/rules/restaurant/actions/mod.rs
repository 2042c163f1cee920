//! What each command and deadline does.
//!
//! Every command checks first and changes after, so a refusal changes nothing. None of them needs to
//! think of who gets a table next: [`settle`] does that after each step that has changed something.

mod alerting;
mod assigning;
mod blocking;
mod closing;
mod conditions;
mod configuring;
mod correcting;
mod delivery;
mod displacing;
mod forgetting;
mod hosting;
mod lateness;
mod merging;
mod notifying;
mod offers;
mod ordering;
mod paying;
mod private;
mod public;
mod rebooking;
mod recording;
mod reminding;
mod reservations;
mod seating;
mod striking;
mod syncing;
mod undoing;
mod visits;
mod waitlist;
mod warnings;

use super::command::{Command, Request};
use super::deposits::Fate;
use super::ending::Ending;
use super::ids::{PartyId, VisitNo};
use super::metrics;
use super::outcome::{Outcome, Step};
use super::refusal::Refusal;
use super::repacking;
use super::room;
use super::settings::Mode;
use super::state::{Restaurant, Service, Status};
use crate::engine::{AT_ONCE, Machine};
use crate::values::Time;
use ordering::News;
use undoing::Counted;

impl Machine for Restaurant {
    type Command = Request;
    type Outcome = Outcome;

    fn open(request: Request, step: &mut Step<'_>) -> (Option<Self>, Option<Outcome>) {
        let subject = request.command.subject();
        let is_report = matches!(request.command, Command::Report(_));
        match configuring::found(request, step) {
            Ok((restaurant, configured)) => (Some(restaurant), Some(configured)),
            Err(refusal) => {
                step.count_refusal_without_chain(refusal.code());
                if is_report {
                    // Money may have moved, so this must raise the same alert as a result for an unknown deposit.
                    step.count_refusal_without_chain("unknown_payment");
                }
                (None, Some(Outcome::Rejected { refusal, subject }))
            }
        }
    }

    fn apply(&mut self, request: Request, step: &mut Step<'_>) -> Option<Outcome> {
        let subject = request.command.subject();
        apply(self, request, step).unwrap_or_else(|refusal| {
            step.count_refusal(refusal.code());
            Some(Outcome::Rejected { refusal, subject })
        })
    }

    fn next_deadline(&self) -> Option<Time> {
        if self.service.status == Status::Removing || self.service.is_closing {
            return Some(AT_ONCE);
        }
        let hold = self.room.tables().first_hold_ends_at().filter(|_| self.service.status == Status::Open);
        let reservation = self.diary.first_deadline().map(|(at, _)| at);
        let held_back = self.room.first_held_back().map(|(until, _)| until);
        let block = self.diary.blocks.iter().next().map(|(_, block)| block.span.end).filter(|end| *end != Time::END);
        let wait = self.room.line().earliest().map(|party| room::wait_ends_at(party.joined_at));
        let Service { closes_at, opens_at, .. } = *self.service;
        let deposit = self.deposits.bookings.first_deadline().map(|(at, _)| at);
        let online = self.online.next_deadline();
        let cleanups = [self.room.next_cleanup_at(), self.last_heard.next_deadline(), self.diary.ended.next_deadline()];
        [hold, reservation, held_back, block, wait, closes_at, opens_at, deposit, online]
            .into_iter()
            .chain(cleanups)
            .flatten()
            .min()
    }

    fn fire(&mut self, step: &mut Step<'_>) {
        let published = step.published();
        let mut has_released = false;
        if self.service.status == Status::Removing {
            closing::go_on_removing(self, step);
        } else if self.service.is_closing {
            closing::go_on_closing(self, step);
        } else if self.service.closes_at.is_some_and(|at| at <= step.at) {
            closing::close_on_time(self, step);
        } else if closing::end_abandoned_visits(self, step) {
            closing::forget_what_has_ended(self, step.at);
            has_released = lateness::release_held_back(self, step.at)
                | blocking::end_blocks(self, step.at, step)
                | self.service.opens_at.is_some_and(|at| at <= step.at);
            reminding::remind_and_strike_no_shows(self, step);
            offers::expire_holds(self, step);
            paying::fire(self, step);
            alerting::fire(self, step);
        } else {
            // More visits are abandoned than one step can end, and none of them may be offered a table.
            return paying::settle(self, step);
        }
        // A deadline that has only forgotten something frees no table.
        if step.published() > published || has_released {
            settle(self, step);
        }
    }

    fn is_removed(&self) -> bool {
        self.service.status == Status::Removing
            && !self.room.has_visits()
            && self.diary.is_empty()
            && self.last_heard.is_empty()
            && self.deposits.bookings.first_deadline().is_none()
            && self.diary.blocks.is_empty()
            && self.diary.ended.next_deadline().is_none()
            && self.room.departed().next_deadline().is_none()
    }
}

fn apply(restaurant: &mut Restaurant, request: Request, step: &mut Step<'_>) -> Result<Option<Outcome>, Refusal> {
    let Request { command, conditions, version } = request;
    let news = News::of(restaurant, &command, conditions.as_deref(), version, step)?;
    if let Some(conditions) = conditions {
        conditions::check(restaurant, &conditions, &command, step)?;
    }
    let host_action = metrics::host_action(&command);
    let counted = Counted::of(restaurant, &command);
    let owed_a_link = match &command {
        Command::Join(join) if join.sends_link => Some(join.party.clone()),
        // Its last text has said that it has no place any more.
        Command::PutBack { party, .. } => restaurant
            .room
            .departed()
            .find(party)
            .filter(|(_, it)| matches!(it.ending, Some(Ending::Closed | Ending::Lapsed)))
            .map(|_| party.clone()),
        _ => None,
    };
    let answer = execute(restaurant, command, step);
    if let Some(news) = news {
        news.remember(restaurant, &answer, step.at);
    }
    let answer = match (answer?, counted) {
        (Some(answer), Some(counted)) => Some(counted.mark(restaurant, answer, step)),
        (answer, _) => answer,
    };
    // A question changes nothing, and neither does a report that says nothing new.
    if !matches!(answer, None | Some(Outcome::Availability { .. } | Outcome::CodeSent { .. })) {
        if let Some(action) = host_action {
            step.count(action);
        }
        closing::plan_closing_time(restaurant, step.at);
        settle(restaurant, step);
    }
    // This comes last, since a party that has been offered a table at once has its link in that text.
    if let Some(number) = owed_a_link.and_then(|party| restaurant.room.find(&party)) {
        notifying::text_link(restaurant, number, step);
    }
    Ok(answer)
}

/// Moves the money of deposits, and tells the guests who wait for a table to book. Then it offers every free table that
/// some party can have or, where hosts make the offers, suggests them.
fn settle(restaurant: &mut Restaurant, step: &mut Step<'_>) {
    paying::settle(restaurant, step);
    alerting::settle(restaurant, step);
    closing::plan_opening(restaurant, step.at);
    offers::offer_free_tables(restaurant, &[], step);
    if restaurant.is_running(Mode::Suggest) {
        offers::suggest(restaurant, step);
    }
}

fn execute(it: &mut Restaurant, command: Command, step: &mut Step<'_>) -> Result<Option<Outcome>, Refusal> {
    Ok(Some(match command {
        Command::Configure(configuration) => configuring::configure(it, *configuration, step)?,
        Command::Amend { amendment, .. } => configuring::amend(it, *amendment, step)?,
        Command::Pause => configuring::pause(it),
        Command::Resume => configuring::resume(it, step),
        Command::Remove => closing::remove(it, step)?,
        Command::Close => {
            closing::close(it, step);
            it.service.edit().door.closed_at = Some(step.at);
            Outcome::Closed
        }
        Command::Open => closing::open(it, step.at),

        Command::Join(join) => waitlist::join(it, *join, step)?,
        Command::Confirm { party } => match (it.room.find(&party), it.diary.expected(&party)) {
            (None, Some((number, _))) => reservations::confirm(it, number)?,
            (visit, _) => waitlist::confirm(it, visit.ok_or(Refusal::UnknownParty)?, step)?,
        },
        Command::Cancel { party, by_host } => waitlist::cancel(it, active(it, &party)?, by_host, step)?,
        Command::Seat { party, sitting } => seating::seat_as_offered(it, active(it, &party)?, &sitting, step)?,
        Command::SeatAt { party, table, sitting, overrules } => {
            seating::seat_as_reported(it, party, &table, &sitting, overrules, step)?
        }
        Command::FreeTable { table, party } => seating::free_table(it, &table, party, step)?,

        Command::Reserve(request) => reservations::reserve(it, *request, step)?,
        Command::ChangeReservation(request) => reservations::change(it, *request, step)?,
        Command::CancelReservation { party, by_host, min_refund } => {
            let fate = if by_host { Fate::CancelledByRestaurant } else { paying::fate_of_cancelling(it, &party) };
            if let Some((number, _)) = it.diary.expected(&party).filter(|_| fate == Fate::CancelledByGuest) {
                paying::check_refund(&it.deposits, number, min_refund, step.at)?;
            }
            reservations::cancel(it, &party, false, fate, step)?
        }
        Command::SendCode { phone, code } => public::send_code(it, phone, code, step)?,
        Command::RequestAlert(request) => alerting::request(it, *request, step)?,
        Command::Pay(payment) => paying::pay(&mut it.deposits, *payment, step)?,
        Command::Report(report) => return paying::take_report(it, *report, step),
        Command::RefundDeposit { booking_id, amount } => paying::waive(it, &booking_id, amount, step)?,
        Command::ForgetGuest(phone) => forgetting::forget_guest(it, phone)?,
        Command::Sync(snapshot) => syncing::sync(it, *snapshot, step)?,
        Command::Arrive { party, size } => reservations::arrive(it, &party, size, step)?,
        Command::CheckAvailability { day, size, needs } => {
            Outcome::Availability { size, times: repacking::free_times(it, day, size, &needs, None, step.at) }
        }

        Command::Call { party, table } => hosting::call(it, active(it, &party)?, table, step)?,
        Command::Withdraw { party } => hosting::withdraw(it, active(it, &party)?, step)?,
        Command::TakeBack { party } => rebooking::take_back(it, active(it, &party)?, step)?,
        Command::Resize { party, size } => hosting::resize(it, active(it, &party)?, size, step)?,
        Command::PutBack { party, table, is_accepted } => undoing::put_back(it, &party, table, is_accepted, step)?,
        Command::ChangeParty(change) => correcting::change_party(it, active(it, &change.party)?, *change, step)?,
        Command::Swap { party, other } => seating::swap(it, active(it, &party)?, active(it, &other)?, step)?,
        Command::Reply { party, text } => correcting::note_reply(it, party, text, step)?,
        Command::TextAgain { party } => hosting::text_again(it, active(it, &party)?, step)?,
        Command::Block { table, period } => blocking::block(it, &table, period, step)?,
        Command::Unblock { table, period } => blocking::unblock(it, &table, period, step)?,
        Command::Reset { table } => hosting::reset(it, &table)?,
        Command::PauseLine => hosting::pause_line(it, true),
        Command::ResumeLine => hosting::pause_line(it, false),

        Command::Undelivered(report) => delivery::note_undelivered(it, *report, step)?,
        Command::Sent(report) => return Ok(delivery::note_sent(it, *report, step)),
    }))
}

/// Finds a party that is waiting, notified or seated.
fn active(restaurant: &Restaurant, party: &PartyId) -> Result<VisitNo, Refusal> {
    restaurant.room.find(party).ok_or(Refusal::UnknownParty)
}
