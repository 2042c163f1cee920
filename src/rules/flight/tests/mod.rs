//! These modules test flights and itineraries without a broker.

mod messages;
mod random;
mod records;
mod search;
mod stories;
