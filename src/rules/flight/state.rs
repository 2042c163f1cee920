//! The state of one venue, which is either a flight or an itinerary.

use super::itinerary::Itinerary;
use super::seating::Flight;

/// Both kinds share their topics, and so their ids.
pub enum FlightVenue {
    Flight(Box<Flight>),
    Itinerary(Box<Itinerary>),
}
