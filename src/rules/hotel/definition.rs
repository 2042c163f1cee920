//! How the rest of the program knows these rules, with their metrics and their texts.

use super::house::{House, STAY_PAGE};
use super::published::{HotelOutcome, OUTCOMES};
use super::state::Hotel;
use super::{demo, import};
use crate::booking::metrics as booking;
use crate::booking::{Told, WholeWording};
use crate::engine::{Instruments, Measured, Metric};
use crate::rules::Definition;
use crate::rules::demo::Demo;
use crate::sheets::{Import, Input, Mapping};
use crate::texts::Wording;
use crate::values::Time;

const NIGHTS: Metric = Metric::new("maitred_room_nights");
const STAYS: Metric = Metric::new("maitred_stays_total");
const COUNTED: [Metric; 8] = [
    STAYS.with("outcome", "held"),
    STAYS.with("outcome", "confirmed"),
    STAYS.with("outcome", "booked"),
    STAYS.with("outcome", "expired"),
    STAYS.with("outcome", "cancelled"),
    STAYS.with("outcome", "checked_in"),
    STAYS.with("outcome", "rooms_unavailable"),
    STAYS.with("outcome", "no_room"),
];

impl Definition for Hotel {
    const PLURAL: &'static str = "hotels";
    const SUMMARY: &'static str = "Rooms by the night";
    const DEFAULT_STATE_DIR: &'static str = "maitred-hotel-state";
    const WORDING: &'static dyn Wording = &WholeWording {
        catalogue: include_str!("texts.toml"),
        page: STAY_PAGE,
        confirmation: House::TEXTS.confirmed,
        read: |outcome| OUTCOMES.decode(outcome).ok().and_then(|it| Some((it.kind, it.hotel_id, it.booking_id?))),
    };

    fn import(main: &Input<'_>, floor: Option<&Input<'_>>, mapping: &Mapping) -> Option<Result<Import, String>> {
        import::events(main, floor, mapping)
    }

    fn demo(seed: u64, now: Time) -> Option<Demo> {
        Some(demo::demo(seed, now))
    }
}

impl Measured for Hotel {
    const INSTRUMENTS: Instruments = Instruments {
        gauges: &[
            NIGHTS.with("state", "held"),
            NIGHTS.with("state", "booked"),
            Metric::new("maitred_rooms_in_use"),
            booking::CHARGING,
            booking::REFUNDING,
            booking::FAILED_REFUNDS,
            booking::OVERDUE,
        ],
        counters: &booking::with_counters::<8, 18>(COUNTED),
        histograms: &[],
        ranking: Metric::new("maitred_busiest_hotels"),
    };

    fn levels(&self) -> impl IntoIterator<Item = i64> {
        let own = [self.house.nights_held, self.house.nights_booked, self.house.rooms_in_use];
        own.into_iter().chain(self.bookings.open_payments().levels())
    }

    fn count(outcome: &HotelOutcome, add: impl FnMut(Metric, u64)) {
        booking::count_by_word(&COUNTED, (&outcome.kind, outcome.code.as_deref()), add);
    }

    fn rank(&self) -> i64 {
        self.house.nights_held
    }
}
