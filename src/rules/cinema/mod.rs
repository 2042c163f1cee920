//! The rules of a cinema's box office.
//!
//! A [`Cinema`] is a catalog, a programme of shows and its bookings. Holds, payments and refunds
//! are the booking core's, and the programme is the inventory that they take seats from. `actions`
//! has what each command does, and `published` and `stored` the forms in which it all leaves.

mod actions;
mod audit;
mod best_seats;
mod catalog;
mod command;
mod definition;
mod hall;
mod ids;
pub mod import;
mod layouts;
mod metrics;
mod outcome;
mod pricing;
mod programme;
mod published;
mod refusal;
mod show;
pub mod simulation;
mod state;
mod stored;
#[cfg(test)]
mod tests;
mod texts;
mod tickets;
pub mod view;
mod waiting_room;

pub use state::Cinema;
pub use stored::{absorb, contact_in};
pub use texts::{BOOKING_PAGE, QUEUE_PAGE};
