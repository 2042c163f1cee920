//! The rules of a hotel.
//!
//! What is sold is a room type on a night, and a room is chosen only at check-in. Holds, payments and refunds are the
//! booking core's, and the `house` is the inventory that they take nights from. `planning` finds the rooms.

mod actions;
mod audit;
mod command;
mod definition;
mod demo;
mod fitting;
mod house;
mod import;
mod outages;
mod outcome;
mod planning;
mod published;
mod rates;
mod refusal;
mod settings;
mod state;
mod stay;
mod stored;
#[cfg(test)]
mod tests;
pub mod view;

pub use house::STAY_PAGE;
pub use state::Hotel;
pub use stored::{absorb, contact_in};
