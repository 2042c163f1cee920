//! These modules test the cinema rules without a broker. `stories` explains the notation that most of them use.

mod halls;
mod misreading;
mod properties;
mod random;
mod records;
mod settings;
mod stories;
