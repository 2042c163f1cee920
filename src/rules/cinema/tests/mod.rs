//! These modules test the cinema rules without a broker. `stories` explains the notation that most of them use.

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
