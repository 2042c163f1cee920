//! The rules of a restaurant's waitlist and reservations.
//!
//! A [`Restaurant`] has three parts, each of which owns its state: the `room` with its tables, line
//! and visits, the `diary` of reservations, and the `forecast` that quotes waits. Beside them are its
//! `deposits`, and what it keeps for guests who book `online`. `choosing`, `availability` and `repacking`
//! only read them, and `actions` has what each command does with them. `published`
//! and `stored` have the forms in which it all leaves.

mod actions;
mod amendment;
mod audit;
mod availability;
mod calendar;
mod choosing;
mod command;
mod definition;
mod deposits;
mod diary;
mod door;
mod ending;
pub mod figures;
mod floor;
mod forecast;
mod ids;
pub mod import;
mod last_heard;

mod marks;
mod metrics;
mod online;
mod origin;
mod outcome;
mod profile;
mod published;
mod reading;
mod refusal;
mod repacking;
mod room;
mod settings;
pub mod simulation;
mod state;
mod stored;
#[cfg(test)]
mod tests;
mod texts;
pub mod view;

pub use published::{RestaurantEvent, RestaurantOutcome, kinds};
pub use refusal::Refusal;
pub use state::Restaurant;
pub use stored::{FLOOR, absorb, contact_in};
pub use texts::{BOOKING_PAGE, DOOR_PAGE, VISIT_PAGE};
