//! The types of a cinema's events, with the fields that each one has.

use crate::rules::cinema::show::MAX_MINUTES;
use crate::values::Money;
use crate::wire::event_types::Allows::{AtLeast, Between, Words};
use crate::wire::event_types::{AlsoRequired, EventType, EventTypes, Limit, WEEKDAYS};

pub const EVENT_TYPES: EventTypes = EventTypes { all: TYPES, limits: LIMITS };

pub const MAX_ROW_WIDTH: u32 = 1_000;
/// This is the highest `max_seats`.
pub const MAX_SEATS_A_USER: u32 = 500;
pub const MAX_CAPACITY: u32 = 10_000_000;
pub const MAX_PERCENT: u32 = 10_000;

pub const AMEND: EventType = EventType::new("amend", "Replaces the settings that it gives, and keeps the rest.")
    .optional(&[
        "name",
        "city",
        "timezone",
        "currency",
        "screens",
        "phone_region",
        "hold_seconds",
        "max_seats",
        "pricing",
        "refunds",
        "expected_version",
        "version",
    ]);

pub const SCHEDULE_SHOW: EventType = EventType::new("schedule_show", "Puts a show on sale.")
    .required(&["show_id", "movie", "starts_at", "base_price"])
    .optional(&["screen_id", "capacity", "minutes", "currency"])
    .also_required(AlsoRequired::AnyOf(&[&["screen_id"], &["capacity"]]));

const TYPES: &[EventType] = &[
    EventType::new("configure", "Creates the cinema, or replaces all of its settings.")
        .required(&["name", "city", "timezone", "currency", "screens"])
        .optional(&["phone_region", "hold_seconds", "max_seats", "pricing", "refunds", "expected_version", "version"]),
    AMEND,
    SCHEDULE_SHOW,
    EventType::new("cancel_show", "Cancels a show, and refunds its bookings in full.").required(&["show_id"]),
    EventType::new("hold", "Starts a booking, with all of the seats or none.")
        .required(&["booking_id", "user_id"])
        .optional(&["show_id", "seats", "quantity", "seat_type", "shows", "phone", "phone_region", "client_hash"])
        .also_required(AlsoRequired::AnyOf(&[&["show_id", "seats"], &["show_id", "quantity"], &["shows"]])),
    EventType::new("pay", "Asks for a charge. A payment_key that the booking has seen never charges again.")
        .required(&["booking_id", "payment_key", "method"])
        .optional(&["user_id"]),
    EventType::PAYMENT_RESULT,
    EventType::new("cancel", "Cancels a whole booking.").required(&["booking_id"]).optional(&["min_refund", "user_id"]),
    EventType::REFUND_RESULT,
    EventType::FORGET_GUEST,
    EventType::TICK,
];

const LIMITS: &[Limit] = &[
    ("quantity", AtLeast(0)),
    ("shows.quantity", AtLeast(0)),
    ("base_price", Between(0, Money::MAX.0)),
    ("capacity", Between(1, MAX_CAPACITY as i64)),
    ("minutes", Between(1, MAX_MINUTES as i64)),
    ("hold_seconds", AtLeast(1)),
    ("max_seats", Between(1, MAX_SEATS_A_USER as i64)),
    ("screens.rows.seats", Between(0, MAX_ROW_WIDTH as i64)),
    ("screens.rows.zones.first", AtLeast(1)),
    ("screens.rows.zones.last", AtLeast(1)),
    ("pricing.rule", Words(&["seat_type", "weekend"])),
    ("pricing.percent", Between(0, MAX_PERCENT as i64)),
    ("pricing.days", Words(WEEKDAYS)),
    ("refunds.seconds_before", AtLeast(0)),
    ("refunds.percent", Between(0, 100)),
    ("expected_version", AtLeast(0)),
];
