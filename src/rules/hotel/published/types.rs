//! The types of a hotel's events, with the fields that each one has.

use crate::rules::hotel::stay::MAX_NIGHTS;
use crate::values::Money;
use crate::wire::event_types::Allows::{AtLeast, Between, SomeEntries, Words};
use crate::wire::event_types::{AlsoRequired, EventType, EventTypes, Limit, WEEKDAYS};

pub const EVENT_TYPES: EventTypes = EventTypes { all: TYPES, limits: LIMITS };

pub const MAX_ROOMS_A_STAY: u32 = 1_000;
pub const MAX_GUESTS_A_ROOM: u32 = 1_000;

pub const AMEND: EventType = EventType::new(
    "amend",
    "Replaces the settings that it gives, and keeps the rest. With enough, it creates the hotel.",
)
.optional(&[
    "name",
    "city",
    "timezone",
    "currency",
    "room_types",
    "phone_region",
    "hold_seconds",
    "refunds",
    "expected_version",
]);

pub const SET_RATES: EventType = EventType::new("set_rates", "Gives some nights a price, a least stay, or both.")
    .required(&["from", "until"])
    .optional(&["room_type", "days", "nightly_price", "min_nights", "currency"])
    .also_required(AlsoRequired::AnyOf(&[&["nightly_price"], &["min_nights"]]));

const fn of_booking(name: &'static str, summary: &'static str) -> EventType {
    EventType::new(name, summary).required(&["booking_id"])
}

const fn block(name: &'static str, summary: &'static str) -> EventType {
    EventType::new(name, summary)
        .required(&["room_ids"])
        .optional(&["from", "until"])
        .limits(&[("room_ids", SomeEntries)])
}

const TYPES: &[EventType] = &[
    EventType::new("configure", "Creates the hotel, or replaces all of its settings.")
        .required(&["name", "city", "timezone", "currency", "room_types"])
        .optional(&["phone_region", "hold_seconds", "refunds", "expected_version"]),
    AMEND,
    SET_RATES,
    EventType::new("clear_rates", "Gives some nights their type's usual price again, and no least stay.")
        .required(&["from", "until"])
        .optional(&["room_type", "days"]),
    block("block_rooms", "Takes rooms out of service."),
    block("unblock_rooms", "Puts rooms back in service."),
    EventType::new("hold", "Starts a booking, with every room on every night or nothing.")
        .required(&["booking_id", "user_id", "check_in", "check_out", "rooms"])
        .optional(&["guests", "phone", "phone_region", "client_hash"]),
    EventType::new(
        "pay",
        "Asks for a charge of what is due. A payment_key that the booking has seen never charges again.",
    )
    .required(&["booking_id", "payment_key", "method"])
    .optional(&["user_id", "amount"]),
    EventType::PAYMENT_RESULT,
    EventType::new("take_payment", "Notes that the desk has been paid what is due.")
        .required(&["booking_id", "tender"])
        .optional(&["amount"]),
    of_booking("cancel", "Gives up a booking, by its terms.").optional(&["min_refund", "user_id"]),
    of_booking("refund", "Cancels a booking, and gives back all that was paid."),
    of_booking("hand_back", "Notes that the desk has given back what is owed there.").optional(&["amount"]),
    EventType::REFUND_RESULT,
    of_booking("change_stay", "Gives a booking other dates or rooms, and refunds or charges the difference.")
        .optional(&["check_in", "check_out", "rooms", "guests", "payment_key", "method", "tender", "amount", "user_id"])
        .also_required(AlsoRequired::AnyOf(&[&["check_in"], &["check_out"], &["rooms"]])),
    of_booking("check_in", "Gives the guest their rooms.").optional(&["room_ids"]),
    of_booking("check_out", "Takes the rooms back, and frees any nights that are left."),
    of_booking("no_show", "Frees the nights of a guest who has not come, and keeps the money."),
    EventType::new("sync_stay", "Makes, changes or ends a booking that another system has sold, to match that system.")
        .required(&["booking_id", "status"])
        .optional(&["check_in", "check_out", "rooms", "nightly_price", "currency", "only_if_new"])
        .also_required(AlsoRequired::Fields {
            fields: &["check_in", "check_out", "rooms"],
            when: "status",
            is: &["booked"],
        })
        .limits(&[("status", Words(&["booked", "cancelled", "no_show", "finished"]))]),
    EventType::FORGET_GUEST,
    EventType::TICK,
];

const LIMITS: &[Limit] = &[
    ("rooms.quantity", Between(1, MAX_ROOMS_A_STAY as i64)),
    ("guests", AtLeast(0)),
    ("room_types", SomeEntries),
    ("room_types.max_guests", Between(1, MAX_GUESTS_A_ROOM as i64)),
    ("room_types.nightly_price", Between(0, Money::MAX.0)),
    ("room_types.overbooking_percent", Between(0, 100)),
    ("nightly_price", Between(0, Money::MAX.0)),
    ("min_nights", Between(1, MAX_NIGHTS as i64)),
    ("days", Words(WEEKDAYS)),
    ("hold_seconds", AtLeast(1)),
    ("tender", Words(&["cash", "terminal", "free"])),
    ("refunds.seconds_before", AtLeast(0)),
    ("refunds.percent", Between(0, 100)),
];
