//! What each command, message and deadline does. Every command checks first and changes after.

mod asking;
mod flying;
mod selling;
mod travelling;

use super::command::{Command, FlightCommand, TripAction};
use super::itinerary::{Flights, Itinerary};
use super::message::{LegRefusal, Message, Says};
use super::outcome::{FlightOutcome, Outcome, Step, rejected};
use super::refusal::Refusal;
use super::seating::Flight;
use super::state::FlightVenue;
use crate::booking::{BookingRefusal, Dealing};
use crate::engine::{Asker, Machine};
use crate::values::Time;

impl Machine for FlightVenue {
    const LEAVES_NO_TRACE: bool = true;

    type Command = Command;
    type Outcome = Outcome;

    fn open(command: Command, step: &mut Step<'_>) -> (Option<Self>, Option<Outcome>) {
        let (refusal, payment_key) = match command {
            Command::Hold(hold) => {
                let (itinerary, answer) = asking::begin(*hold, step);
                return (Some(Self::Itinerary(Box::new(itinerary))), answer);
            }
            Command::OfFlight(FlightCommand::Configure { schedule, expected_version: None | Some(0), warning }) => {
                let flight = Flight::new(*schedule);
                let configured = flying::configured(&flight, warning, step.at);
                return (Some(Self::Flight(Box::new(flight))), Some(configured.into()));
            }
            Command::OfFlight(_) => {
                step.count_refusal_without_chain("unknown_flight");
                return (None, Some(FlightOutcome::Rejected(Refusal::UnknownFlight(step.venue_id.clone())).into()));
            }
            Command::Message(message, asker) => {
                receive(None, None, *message, &asker, step);
                return (None, None);
            }
            Command::OfTrip(request) => {
                if matches!(request.action, TripAction::Deal(Dealing::Report(_))) {
                    // Money may have moved, so this must raise the same alert as a result for an unknown charge.
                    step.count_refusal_without_chain("unknown_payment");
                }
                (Refusal::UnknownItinerary, request.action.payment_key())
            }
            Command::ForgetGuest(_) => (Refusal::UnknownItinerary, None),
        };
        step.count_refusal_without_chain(refusal.code());
        (None, Some(Outcome::Rejected { refusal, payment_key }))
    }

    fn apply(&mut self, command: Command, step: &mut Step<'_>) -> Option<Outcome> {
        match (self, command) {
            (Self::Flight(flight), Command::Message(message, asker)) => {
                receive(Some(flight), None, *message, &asker, step)
            }
            (Self::Itinerary(own), Command::Message(message, asker)) => {
                receive(None, Some(own), *message, &asker, step)
            }
            (Self::Flight(flight), Command::OfFlight(command)) => {
                return Some(
                    flying::execute(flight, command, step).unwrap_or_else(|why| refuse_flight(why, step)).into(),
                );
            }
            (Self::Flight(_), _) => return Some(rejected(Refusal::IdInUse("a flight"), None, step)),
            (Self::Itinerary(_), Command::OfFlight(_)) => {
                return Some(refuse_flight(Refusal::IdInUse("an itinerary"), step).into());
            }
            (Self::Itinerary(_), Command::Hold(_)) => {
                return Some(rejected(BookingRefusal::BookingExists.into(), None, step));
            }
            (Self::Itinerary(itinerary), Command::OfTrip(request)) => {
                return travelling::request(itinerary, *request, step);
            }
            (Self::Itinerary(itinerary), Command::ForgetGuest(phone)) => {
                itinerary.bookings.forget_phone(phone, &mut Flights);
                if itinerary.asking.as_ref().is_some_and(|asking| asking.phone == Some(phone)) {
                    itinerary.asking.edit().iter_mut().for_each(|asking| asking.phone = None);
                }
                return Some(Outcome::GuestForgotten);
            }
        }
        None
    }

    fn next_deadline(&self) -> Option<Time> {
        match self {
            Self::Flight(flight) => Some(flying::deadline(flight)),
            Self::Itinerary(itinerary) => match &*itinerary.asking {
                Some(asking) => Some(asking.gives_up_at),
                None => itinerary.bookings.first_deadline().map(|(at, _)| at),
            },
        }
    }

    fn fire(&mut self, step: &mut Step<'_>) {
        match self {
            Self::Flight(flight) => flying::fire(flight, step),
            Self::Itinerary(itinerary) if itinerary.asking.is_some() => {
                asking::give_up(itinerary, Refusal::TimedOut, step)
            }
            Self::Itinerary(itinerary) => travelling::fire(itinerary, step),
        }
    }

    fn is_removed(&self) -> bool {
        match self {
            Self::Flight(flight) => flight.is_forgotten,
            Self::Itinerary(itinerary) => itinerary.asking.is_none() && itinerary.booking().is_none(),
        }
    }
}

fn refuse_flight(refusal: Refusal, step: &mut Step<'_>) -> FlightOutcome {
    step.count_refusal(refusal.code());
    FlightOutcome::Rejected(refusal)
}

/// A message may find no venue, or one of the other kind. Whoever waits for something is answered all the same.
fn receive(
    flight: Option<&mut Flight>,
    itinerary: Option<&mut Itinerary>,
    message: Message,
    asker: &Asker,
    step: &mut Step<'_>,
) {
    match message.says {
        Says::Take => selling::take(flight, message, step),
        Says::Free => flight.into_iter().for_each(|flight| selling::free(flight, &message, step)),
        Says::CheckIn => selling::check_in(flight, message, asker, step),
        Says::Answer => asking::on_answer(itinerary, message, step),
        Says::CheckInAnswer => travelling::on_check_in(itinerary, message, asker, step),
        Says::LegChanged | Says::LegCancelled => {
            let Some(itinerary) = itinerary else { return };
            match (itinerary.asking.as_ref().map(|asking| asking.hold == message.hold), message.says) {
                (Some(false), _) => {}
                (Some(true), Says::LegCancelled) => {
                    asking::give_up(itinerary, Refusal::of_leg(LegRefusal::Cancelled, message.sender), step);
                }
                (Some(true), _) if message.refusal.is_some() => {
                    asking::give_up(itinerary, Refusal::of_leg(LegRefusal::Closed, message.sender), step);
                }
                (Some(true), _) => asking::on_change(itinerary, message),
                (None, _) => travelling::on_news(itinerary, message, step),
            }
        }
    }
}
