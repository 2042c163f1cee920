//! These modules test the restaurant rules without a broker. `stories` explains the notation that most of them use.

mod amending;
mod audit;
mod calendar;
mod copies;
mod delivery;
mod dining_room;
mod late;
mod misreading;
mod model;
mod night;
mod night_model;
mod properties;
mod quotes;
mod random;
mod records;
mod second_thoughts;
mod snapshots;
mod stories;
mod whole_room;
