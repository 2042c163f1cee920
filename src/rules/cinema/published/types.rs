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
pub const MAX_LATE_SECONDS: u32 = 86_400;
/// This is the highest `per_minute`, and the highest `at_once`.
pub const MAX_PACE: u32 = 1_000_000;
/// A waiting room keeps a few bytes for each second of this.
pub const CHOOSING_SECONDS: (u32, u32) = (5, 1800);
/// This is the most visitors that one `join_queue` stands for.
pub const MAX_JOINING: u32 = 100_000;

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
        "max_tickets",
        "late_sales_seconds",
        "pricing",
        "refunds",
        "expected_version",
        "version",
    ]);

pub const SCHEDULE_SHOW: EventType = EventType::new("schedule_show", "Puts a show on sale.")
    .required(&["show_id", "movie", "starts_at", "base_price"])
    .optional(&["screen_id", "capacity", "minutes", "currency", "sales_open_at", "waiting_room"])
    .also_required(AlsoRequired::AnyOf(&[&["screen_id"], &["capacity"]]));

pub const AMEND_SHOW: EventType =
    EventType::new("amend_show", "Moves a show, or changes its price or its waiting room.")
        .required(&["show_id"])
        .optional(&["starts_at", "screen_id", "minutes", "base_price", "sales_open_at", "waiting_room"]);

/// These name some of a booking's tickets.
const PORTION: &[&str] = &["show_id", "seats", "quantity", "shows"];

const fn block(name: &'static str, summary: &'static str) -> EventType {
    EventType::new(name, summary)
        .required(&["seats"])
        .optional(&["show_id", "screen_id"])
        .also_required(AlsoRequired::AnyOf(&[&["show_id"], &["screen_id"]]))
}

const TYPES: &[EventType] = &[
    EventType::new("configure", "Creates the cinema, or replaces all of its settings.")
        .required(&["name", "city", "timezone", "currency", "screens"])
        .optional(&[
            "phone_region",
            "hold_seconds",
            "max_seats",
            "max_tickets",
            "late_sales_seconds",
            "pricing",
            "refunds",
            "expected_version",
            "version",
        ]),
    AMEND,
    SCHEDULE_SHOW,
    AMEND_SHOW,
    block("block_seats", "Takes seats off sale, at one show or at every show of a screen."),
    block("unblock_seats", "Puts blocked seats on sale again."),
    EventType::new("join_queue", "Gives out numbers in a show's waiting room.")
        .required(&["show_id"])
        .optional(&["quantity"])
        .limits(&[("quantity", Between(1, MAX_JOINING as i64))]),
    EventType::new("cancel_show", "Cancels a show, and refunds its bookings in full.").required(&["show_id"]),
    EventType::new("hold", "Starts a booking, with all of the seats or none.")
        .required(&["booking_id", "user_id"])
        .optional(&[
            "show_id",
            "seats",
            "quantity",
            "seat_type",
            "shows",
            "phone",
            "phone_region",
            "client_hash",
            "queue_number",
            "at_counter",
        ])
        .also_required(AlsoRequired::AnyOf(&[&["show_id", "seats"], &["show_id", "quantity"], &["shows"]])),
    EventType::new("pay", "Asks for a charge. A payment_key that the booking has seen never charges again.")
        .required(&["booking_id", "payment_key", "method"])
        .optional(&["user_id", "amount"]),
    EventType::PAYMENT_RESULT,
    EventType::new("take_payment", "Confirms a hold that the staff have been paid for, with no charge.")
        .required(&["booking_id", "tender"])
        .optional(&["amount"]),
    EventType::new("cancel", "Gives back some or all of a booking's tickets, by its terms.")
        .required(&["booking_id"])
        .optional(&["min_refund", "user_id", "show_id", "seats", "quantity", "shows"]),
    EventType::new("refund", "Takes back some or all of a booking's tickets for their whole price.")
        .required(&["booking_id"])
        .optional(PORTION),
    EventType::new("exchange", "Gives a booking other seats, and refunds or takes the difference.")
        .required(&["booking_id"])
        .optional(&["from_show_id", "from_seats", "show_id", "seats", "quantity", "seat_type", "tender", "amount"]),
    EventType::new("hand_back", "Notes that the staff have given back what is owed at the counter.")
        .required(&["booking_id"])
        .optional(&["amount"]),
    EventType::new("admit", "Lets in some or all of a booking's tickets, once.")
        .required(&["booking_id"])
        .optional(PORTION),
    EventType::new("resend_ticket", "Texts a booking's ticket again.").required(&["booking_id"]),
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
    ("max_tickets", AtLeast(1)),
    ("late_sales_seconds", Between(0, MAX_LATE_SECONDS as i64)),
    ("waiting_room.state", Words(&["on", "paused", "off"])),
    ("waiting_room.per_minute", Between(1, MAX_PACE as i64)),
    ("waiting_room.at_once", Between(1, MAX_PACE as i64)),
    ("waiting_room.choosing_seconds", Between(CHOOSING_SECONDS.0 as i64, CHOOSING_SECONDS.1 as i64)),
    ("tender", Words(&["cash", "terminal", "free"])),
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
