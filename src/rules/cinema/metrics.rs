//! What a cinema reports as metrics.

use super::state::Cinema;
use crate::booking::metrics as booking;
use crate::engine::{Instruments, Measured, Metric};

const SEATS: Metric = Metric::new("maitred_show_seats");

impl Measured for Cinema {
    const INSTRUMENTS: Instruments = Instruments {
        gauges: &[
            SEATS.with("state", "held"),
            SEATS.with("state", "booked"),
            booking::CHARGING,
            booking::REFUNDING,
            booking::FAILED_REFUNDS,
            booking::OVERDUE,
            Metric::new("maitred_shows"),
        ],
        counters: &booking::with_counters::<0, 10>([]),
        histograms: &[],
        ranking: Metric::new("maitred_busiest_box_offices"),
    };

    fn levels(&self) -> impl IntoIterator<Item = i64> {
        let payments = self.bookings.open_payments();
        [
            self.programme.seats_held(),
            self.programme.seats_booked(),
            payments.charging,
            payments.refunding,
            payments.failed_refunds,
            payments.overdue,
            self.programme.len() as i64,
        ]
    }

    fn rank(&self) -> i64 {
        self.programme.seats_held()
    }
}
