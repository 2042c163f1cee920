//! These modules test a hotel's rules without a broker.

mod counting;
mod files;
mod random;
mod records;
mod rooms;
mod stories;
