//! What a restaurant reports as metrics.

use super::command::Command;
use super::figures::{self, Figure};
use super::published::RestaurantOutcome;
use super::settings::Mode;
use super::state::{Restaurant, Status};
use crate::booking::metrics as payments;
use crate::engine::{DUPLICATES, Instruments, Measured, Metric};

pub const OFFERS: Metric = Metric::new("maitred_offers_total");
const CORRECTIONS: Metric = Metric::new("maitred_corrections_total");
pub const ABANDONED: Metric = Metric::new("maitred_abandoned_visits_total");
const RESERVATIONS: Metric = Metric::new("maitred_reservations_total");
pub const RESERVED: Metric = RESERVATIONS.with("result", "reserved");
pub const ARRIVALS: Metric = RESERVATIONS.with("result", "arrived");
const QUOTES: Metric = Metric::new("maitred_quotes_total");
pub const QUOTED_WELL: Metric = QUOTES.with("wait", "within");
pub const QUOTED_TOO_LONG: Metric = QUOTES.with("wait", "shorter");
pub const QUOTED_TOO_SHORT: Metric = QUOTES.with("wait", "longer");
pub const QUOTE_ERROR: Metric = Metric::new("maitred_quote_error_seconds");
const HOST_ACTIONS: Metric = Metric::new("maitred_host_actions_total");
const TABLES: Metric = Metric::new("maitred_tables");
const RESTAURANTS: Metric = Metric::new("maitred_restaurants");

const GAUGES: [Metric; 15] = [
    Metric::new("maitred_waiting_parties"),
    TABLES.with("state", "free"),
    TABLES.with("state", "held"),
    TABLES.with("state", "occupied"),
    TABLES.with("state", "aside"),
    Metric::new("maitred_reservations"),
    Metric::new("maitred_seats"),
    Metric::new("maitred_seated_guests"),
    RESTAURANTS.with("state", "live"),
    RESTAURANTS.with("state", "observing"),
    RESTAURANTS.with("state", "paused"),
    payments::CHARGING,
    payments::REFUNDING,
    payments::FAILED_REFUNDS,
    payments::OVERDUE,
];

impl Measured for Restaurant {
    const INSTRUMENTS: Instruments = Instruments {
        gauges: &GAUGES,
        counters: &[
            counter_of(Figure::Joins),
            counter_of(Figure::Seatings),
            counter_of(Figure::Covers),
            counter_of(Figure::WalkAways),
            counter_of(Figure::Expiries),
            counter_of(Figure::NoShows),
            counter_of(Figure::Cancellations),
            corrections_of(Figure::Seatings),
            corrections_of(Figure::Covers),
            corrections_of(Figure::WalkAways),
            corrections_of(Figure::Expiries),
            corrections_of(Figure::NoShows),
            corrections_of(Figure::Cancellations),
            OFFERS,
            ABANDONED,
            payments::UNKNOWN_PAYMENTS,
            DUPLICATES,
            RESERVED,
            ARRIVALS,
            QUOTED_WELL,
            QUOTED_TOO_LONG,
            QUOTED_TOO_SHORT,
        ],
        histograms: &[wait_of(2), wait_of(4), wait_of(6), wait_of(7), QUOTE_ERROR],
        ranking: Metric::new("maitred_longest_lines"),
    };

    fn levels(&self) -> impl IntoIterator<Item = i64> {
        let Self { room, diary, settings, service, .. } = self;
        let tables = room.tables().counts();
        let open = self.deposits.bookings.open_payments();
        let is_open = service.status == Status::Open;
        let levels: [i64; GAUGES.len()] = [
            room.line().len() as i64,
            tables.free as i64,
            tables.held as i64,
            tables.occupied as i64,
            tables.aside as i64,
            diary.len() as i64,
            room.plan().seats().cast_signed(),
            room.guests_seated().cast_signed(),
            (is_open && settings.mode != Mode::Observe).into(),
            (is_open && settings.mode == Mode::Observe).into(),
            (service.status == Status::Paused).into(),
            open.charging,
            open.refunding,
            open.failed_refunds,
            open.overdue,
        ];
        levels
    }

    fn count(outcome: &RestaurantOutcome, mut add: impl FnMut(Metric, u64)) {
        figures::count(outcome, |figure, change| {
            add(if change < 0 { corrections_of(figure) } else { counter_of(figure) }, change.unsigned_abs());
        });
    }

    fn rank(&self) -> i64 {
        self.room.line().len() as i64
    }
}

pub const fn counter_of(figure: Figure) -> Metric {
    match figure {
        Figure::Joins => Metric::new("maitred_joins_total"),
        Figure::Seatings => Metric::new("maitred_seatings_total"),
        Figure::Covers => Metric::new("maitred_covers_total"),
        Figure::WalkAways => Metric::new("maitred_walk_aways_total"),
        Figure::Expiries => Metric::new("maitred_expiries_total"),
        Figure::NoShows => RESERVATIONS.with("result", "no_show"),
        Figure::Cancellations => RESERVATIONS.with("result", "cancelled"),
    }
}

/// A counter cannot go down, so what is taken back from a figure has a counter of its own.
pub const fn corrections_of(figure: Figure) -> Metric {
    let name = match figure {
        Figure::Joins => "joins",
        Figure::Seatings => "seatings",
        Figure::Covers => "covers",
        Figure::WalkAways => "walk_aways",
        Figure::Expiries => "expiries",
        Figure::NoShows => "no_shows",
        Figure::Cancellations => "cancellations",
    };
    CORRECTIONS.with("figure", name)
}

/// Returns the counter of a command by which a host overrules the rules.
pub fn host_action(command: &Command) -> Option<Metric> {
    let action = match command {
        Command::Call { .. } => "call",
        Command::Withdraw { .. } => "withdraw",
        Command::TakeBack { .. } => "take_back",
        Command::Resize { .. } => "resize",
        Command::PutBack { .. } => "put_back",
        Command::TextAgain { .. } => "text_again",
        Command::Block { .. } => "block_table",
        Command::PauseLine => "pause_line",
        Command::Close => "close",
        Command::Open => "open",
        Command::Swap { .. } => "swap_tables",
        _ => return None,
    };
    Some(HOST_ACTIONS.with("action", action))
}

/// Returns the histogram of waits for parties of about this size.
pub const fn wait_of(size: u32) -> Metric {
    let band = match size {
        ..=2 => "1-2",
        3..=4 => "3-4",
        5..=6 => "5-6",
        7.. => "7+",
    };
    Metric::new("maitred_wait_seconds").with("party_size", band)
}
