//! What each command and deadline does. Every command checks first and changes after, so a refusal changes nothing.

mod blocking;
mod cancelling;
mod conditions;
mod configuring;
mod counter;
mod holding;
mod notifying;
mod portions;
mod queueing;
mod recording;
mod reseating;
mod scheduling;
mod warnings;

use super::command::{Command, Request};
use super::outcome::{Outcome, Step};
use super::refusal::Refusal;
use super::show::Duty;
use super::state::Cinema;
use crate::booking::{Approval, Report};
use crate::engine::Machine;
use crate::values::Time;

pub use portions::{each_ticket, waived};

impl Machine for Cinema {
    type Command = Request;
    type Outcome = Outcome;

    fn open(Request { command, .. }: Request, step: &mut Step<'_>) -> (Option<Self>, Option<Outcome>) {
        let subject = command.subject();
        let refusal = match command {
            Command::Configure(change) => match configuring::found(*change) {
                Ok((cinema, outcome)) => return (Some(cinema), Some(outcome)),
                Err(refusal) => refusal,
            },
            Command::Report(_) => {
                // Money may have moved, so this must raise the same alert as a result for an unknown booking.
                step.count_refusal_without_chain("unknown_payment");
                Refusal::UnknownCinema
            }
            _ => Refusal::UnknownCinema,
        };
        step.count_refusal_without_chain(refusal.code());
        (None, Some(Outcome::Rejected { refusal, subject }))
    }

    fn apply(&mut self, request: Request, step: &mut Step<'_>) -> Option<Outcome> {
        let subject = request.command.subject();
        execute(self, request, step).unwrap_or_else(|refusal| {
            step.count_refusal(refusal.code());
            Some(Outcome::Rejected { refusal, subject })
        })
    }

    fn next_deadline(&self) -> Option<Time> {
        let of_bookings = self.bookings.first_deadline().map(|(at, _)| at);
        let of_shows = self.programme.first_deadline().map(|(at, _)| at);
        of_bookings.into_iter().chain(of_shows).min()
    }

    /// Of a booking and a show that are due at the same time, the booking goes first.
    fn fire(&mut self, step: &mut Step<'_>) {
        let show = self.programme.first_deadline();
        let booking = self.bookings.first_deadline().filter(|(at, _)| show.is_none_or(|(show_at, _)| *at <= show_at));
        if let Some((_, number)) = booking {
            if let Some(expired) = self.bookings.fire(number, &mut self.programme, step) {
                step.publish(expired.into());
            }
        } else if let Some((_, number)) = show {
            match self.programme[number].next_duty().expect("it has a deadline").1 {
                Duty::CancelBookings => cancelling::cancel_some_bookings(self, number, step),
                Duty::TellBookings => scheduling::tell_some_bookings(self, number, step),
                Duty::RunWaitingRoom => queueing::run(self, number, step),
                Duty::BeForgotten => {
                    let layout = self.programme.forget_show(number);
                    layout.into_iter().for_each(|layout| self.programme.forget_layout_if_unused(layout));
                }
            }
        }
    }
}

fn execute(cinema: &mut Cinema, request: Request, step: &mut Step<'_>) -> Result<Option<Outcome>, Refusal> {
    if let Some(conditions) = &request.conditions {
        conditions::check(cinema, conditions, &request.command)?;
    }
    Ok(Some(match request.command {
        Command::Configure(change) => configuring::configure(cinema, *change, step)?,
        Command::Amend(change) => configuring::amend(cinema, *change, step)?,
        Command::Schedule(show) => scheduling::schedule(cinema, *show, step)?,
        Command::CancelShow { show_id } => cancelling::cancel_show(cinema, show_id, step)?,
        Command::Hold(hold) => holding::hold(cinema, hold, step)?,
        Command::AmendShow(change) => scheduling::amend(cinema, *change, step)?,
        Command::Block(block) => blocking::block(cinema, *block, step)?,
        Command::JoinQueue { show_id, quantity } => queueing::join(cinema, show_id, quantity, step)?,
        Command::TakePayment { booking_id, tender, amount } => {
            counter::take_payment(cinema, &booking_id, (tender, amount), step)?
        }
        Command::Cancel { booking_id, portions, by } => cancelling::cancel(cinema, &booking_id, &portions, by, step)?,
        Command::Exchange(exchange) => counter::exchange(cinema, *exchange, step)?,
        Command::HandBack { booking_id, amount } => counter::hand_back(cinema, &booking_id, amount, step)?,
        Command::Admit { booking_id, portions } => counter::admit(cinema, &booking_id, portions, step)?,
        Command::ResendTicket { booking_id } => counter::resend_ticket(cinema, booking_id, step)?,
        Command::Pay { booking_id, key, method, amount } => {
            cinema.bookings.find(&booking_id)?.1.check_shown(&key, amount)?;
            cinema.bookings.pay(&booking_id, key, method, &mut cinema.programme, step)?.into()
        }
        Command::ForgetGuest(phone) => {
            cinema.bookings.forget_phone(phone, &mut cinema.programme);
            Outcome::GuestForgotten
        }
        Command::Report(report) => return take_report(cinema, report, step),
    }))
}

fn take_report(cinema: &mut Cinema, report: Report, step: &mut Step<'_>) -> Result<Option<Outcome>, Refusal> {
    let Some(reported) = cinema.bookings.report(report, &mut cinema.programme, step)? else { return Ok(None) };
    if let Some(approval) = reported.approval {
        notifying::text_approval(cinema, reported.number, approval, step);
    }
    if reported.approval == Some(Approval::Confirmed) {
        recording::record_all(cinema, reported.number, step);
    }
    Ok(Some(reported.outcome.into()))
}
