//! How the rest of the program knows these rules, with their metrics and their texts.

use super::itinerary::{Flights, TRIP_PAGE};
use super::published::{FlightRecord, OUTCOMES};
use super::state::FlightVenue;
use super::{demo, import};
use crate::booking::metrics as booking;
use crate::booking::{State, Told, WholeWording};
use crate::engine::{Instruments, Measured, Metric};
use crate::rules::Definition;
use crate::rules::demo::Demo;
use crate::sheets::{Import, Input, Mapping};
use crate::texts::Wording;
use crate::values::Time;

const ITINERARIES: Metric = Metric::new("maitred_itineraries");
const OUTCOME_COUNTS: Metric = Metric::new("maitred_itineraries_total");
const COUNTED: [Metric; 6] = [
    OUTCOME_COUNTS.with("outcome", "held"),
    OUTCOME_COUNTS.with("outcome", "confirmed"),
    OUTCOME_COUNTS.with("outcome", "expired"),
    OUTCOME_COUNTS.with("outcome", "cancelled"),
    OUTCOME_COUNTS.with("outcome", "sold_out"),
    OUTCOME_COUNTS.with("outcome", "timed_out"),
];

impl Definition for FlightVenue {
    const PLURAL: &'static str = "flights";
    const SUMMARY: &'static str = "Flights, and itineraries of several legs";
    const DEFAULT_STATE_DIR: &'static str = "maitred-flight-state";
    const WORDING: &'static dyn Wording = &WholeWording {
        catalogue: include_str!("texts.toml"),
        page: TRIP_PAGE,
        confirmation: Flights::TEXTS.confirmed,
        read: |outcome| OUTCOMES.decode(outcome).ok().and_then(|it| Some((it.kind, it.itinerary_id?, it.booking_id?))),
    };

    fn import(main: &Input<'_>, floor: Option<&Input<'_>>, mapping: &Mapping) -> Option<Result<Import, String>> {
        import::events(main, floor, mapping)
    }

    fn demo(seed: u64, now: Time) -> Option<Demo> {
        Some(demo::demo(seed, now))
    }
}

impl Measured for FlightVenue {
    const INSTRUMENTS: Instruments = Instruments {
        gauges: &[
            Metric::new("maitred_flights"),
            Metric::new("maitred_flight_seats"),
            ITINERARIES.with("state", "asking"),
            ITINERARIES.with("state", "held"),
            ITINERARIES.with("state", "booked"),
            booking::CHARGING,
            booking::REFUNDING,
            booking::FAILED_REFUNDS,
            booking::OVERDUE,
        ],
        counters: &booking::with_counters::<6, 16>(COUNTED),
        histograms: &[],
        ranking: Metric::new("maitred_fullest_flights"),
    };

    fn levels(&self) -> impl IntoIterator<Item = i64> {
        let (own, payments) = match self {
            Self::Flight(flight) => ([1, flight.sold_in_all(), 0, 0, 0], [0; 4]),
            Self::Itinerary(itinerary) => {
                let is = |state| i64::from(itinerary.booking().is_some_and(|(_, booking)| booking.state == state));
                let own = [0, 0, itinerary.asking.is_some().into(), is(State::Pending), is(State::Confirmed)];
                (own, itinerary.bookings.open_payments().levels())
            }
        };
        own.into_iter().chain(payments)
    }

    fn count(outcome: &FlightRecord, add: impl FnMut(Metric, u64)) {
        booking::count_by_word(&COUNTED, (&outcome.kind, outcome.code.as_deref()), add);
    }

    fn rank(&self) -> i64 {
        match self {
            Self::Flight(flight) => flight.sold_in_all(),
            Self::Itinerary(_) => 0,
        }
    }
}
