//! These modules test the cinema rules without a broker.

mod counter;
mod files;
mod halls;
mod misreading;
mod properties;
mod random;
mod records;
mod settings;
mod stories;
mod waiting_room;
