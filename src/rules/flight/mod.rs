//! The rules of flights, and of the itineraries that need seats on several of them.
//!
//! A flight and an itinerary are each a venue, so they lie on different partitions and talk by `message`. An itinerary
//! sends one request along its legs in the order of their ids, and each flight takes seats and passes it on, or refuses.
//! The answer goes back to the itinerary, which alone decides: it becomes a booking of the booking core, or frees all.
//! A flight gives seats up only when it is told to, so no leg can lapse under a payment.

mod actions;
mod audit;
mod command;
mod definition;
mod demo;
mod import;
mod itinerary;
mod leg;
mod message;
mod outcome;
mod published;
mod refusal;
mod seating;
mod state;
mod stored;
#[cfg(test)]
mod tests;
pub mod timetable;
pub mod view;

pub use itinerary::TRIP_PAGE;
pub use state::FlightVenue;
pub use stored::contact_in;
