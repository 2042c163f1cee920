//! These modules test the restaurant rules without a broker. `stories` explains the notation that most of them use.

mod amending;
mod audit;
mod booking_days;
mod calendar;
mod copies;
mod delivery;
mod dining_room;
mod history;
mod late;
mod misreading;
mod model;
mod night;
mod night_model;
mod online;
mod properties;
mod quotes;
mod random;
mod records;
mod repacking;
mod second_thoughts;
mod snapshots;
mod stories;
mod whole_room;
