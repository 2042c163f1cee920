//! The types of a restaurant's events, with the fields that each one has.

use crate::wire::event_types::Allows::{AtLeast, Between, SomeEntries, Words};
use crate::wire::event_types::{AlsoRequired, EventType, EventTypes, Limit, WEEKDAYS};

pub const EVENT_TYPES: EventTypes = EventTypes { all: TYPES, limits: LIMITS };

/// This is the highest deposit for one guest, in minor units.
pub const MAX_PER_GUEST: i64 = 1_000_000_000;

const PARTY: &[&str] = &["party_id"];
const TABLE: &[&str] = &["table_id"];
const PERIOD: &[&str] = &["starts_at", "ends_at", "date", "timezone"];
/// These keep a late event from reaching a later offer, or a later guest with the same `party_id`.
const STAMPS: &[&str] = &["assignment_id", "link_stamp"];

/// The fields of an `amend`. A `configure` needs the first, and has no use for the last.
pub const SETTINGS: &[&str] = &[
    "tables",
    "name",
    "timezone",
    "phone_region",
    "hold_seconds",
    "arrival_seconds",
    "aging_seconds",
    "on_expiry",
    "mode",
    "max_join_age_seconds",
    "sections",
    "joinable",
    "reservations",
    "closes_at",
    "walk_in_hours",
    "cleaning",
    "quotes",
    "expected_version",
    "version",
    "create_if_missing",
];

const TYPES: &[EventType] = &[
    EventType::new("configure", "Creates the restaurant, or replaces its floor and all of its settings.")
        .required(&["tables"])
        .optional(match SETTINGS {
            [_, optional @ .., _] => optional,
            _ => unreachable!(),
        }),
    EventType::new("amend", "Replaces the settings that it gives, and keeps the rest.").optional(SETTINGS),
    EventType::new("join", "Puts a party at the back of the line.").required(&["party_id", "size"]).optional(&[
        "phone",
        "phone_region",
        "name",
        "needs",
        "notes",
        "tags",
        "email",
        "send_link",
        "from_door",
        "second_party",
    ]),
    EventType::new("change_party", "Changes the details of a party that is here.").required(PARTY).optional(&[
        "phone",
        "phone_region",
        "name",
        "needs",
        "notes",
        "tags",
        "email",
        "link_stamp",
    ]),
    EventType::new("swap_tables", "Has two seated parties change places.")
        .required(&["party_id", "other_party_id"])
        .optional(&["link_stamp"]),
    EventType::new("report_reply", "Shows a guest's text to the host.")
        .required(&["party_id", "reply_text"])
        .optional(&["link_stamp"]),
    EventType::new("confirm", "Says that a party with an offer is on its way, or that a booked one will come.")
        .required(PARTY)
        .optional(STAMPS),
    EventType::new("seat", "Seats a party at the table that is held for it, or at the one that is named.")
        .required(PARTY)
        .optional(&[
            "table_id",
            "size",
            "ends_at",
            "timezone",
            "accepted",
            "only_if_free",
            "assignment_id",
            "link_stamp",
        ]),
    EventType::new("cancel", "Takes a party out of the line, or releases its hold.").required(PARTY).optional(&[
        "by_host",
        "assignment_id",
        "link_stamp",
    ]),
    EventType::new("free_table", "Says that the party at a table has left.").required(TABLE).optional(&[
        "party_id",
        "assignment_id",
        "link_stamp",
    ]),
    EventType::new("reserve", "Books a table.").required(&["party_id", "size", "starts_at"]).optional(&[
        "ends_at",
        "date",
        "timezone",
        "phone",
        "phone_region",
        "name",
        "needs",
        "notes",
        "tags",
        "email",
        "table_id",
        "private_party",
        "accepted",
        "send_link",
        "version",
        "from_door",
        "code",
        "take_deposit",
    ]),
    EventType::new("change_reservation", "Changes the fields of a reservation that it gives.")
        .required(PARTY)
        .optional(&[
            "size",
            "starts_at",
            "ends_at",
            "date",
            "timezone",
            "phone",
            "phone_region",
            "name",
            "needs",
            "notes",
            "tags",
            "email",
            "table_id",
            "private_party",
            "accepted",
            "send_link",
            "version",
            "link_stamp",
            "from_door",
        ]),
    EventType::new("cancel_reservation", "Cancels a reservation.").required(PARTY).optional(&[
        "version",
        "link_stamp",
        "by_host",
        "min_refund",
    ]),
    EventType::new("sync_reservation", "Makes, changes or ends a booking, so that it is as another system now has it.")
        .required(&["party_id", "status"])
        .optional(&[
            "size",
            "starts_at",
            "ends_at",
            "date",
            "timezone",
            "phone",
            "phone_region",
            "name",
            "needs",
            "notes",
            "tags",
            "email",
            "table_id",
            "private_party",
            "accepted",
            "send_link",
            "walk_in",
            "version",
            "is_row",
        ])
        .also_required(AlsoRequired::Fields {
            fields: &["size", "starts_at"],
            when: "status",
            is: &["booked", "arrived", "seated"],
        })
        .limits(&[
            ("status", Words(&["booked", "arrived", "seated", "finished", "no_show", "cancelled"])),
            ("version", AtLeast(0)),
        ]),
    EventType::new("arrive", "Puts a booked party at the front of the line.")
        .required(PARTY)
        .optional(&["size", "link_stamp"]),
    EventType::new("check_availability", "Asks which times can be booked on a day.")
        .required(&["date", "size"])
        .optional(&["needs"]),
    EventType::new("call", "Offers a party the best free table, or the one that is named.")
        .required(PARTY)
        .optional(&["table_id", "link_stamp"]),
    EventType::new("withdraw", "Takes back an offer. The party regains its place.").required(PARTY).optional(STAMPS),
    EventType::new("take_back", "Undoes a `seat` or an `arrive` that was meant for another party.")
        .required(PARTY)
        .optional(STAMPS),
    EventType::new("resize", "Changes a party's size, and keeps its place.")
        .required(&["party_id", "size"])
        .optional(STAMPS),
    EventType::new("put_back", "Undoes the end of a visit or a reservation.").required(PARTY).optional(&[
        "table_id",
        "accepted",
        "link_stamp",
    ]),
    EventType::new("text_again", "Texts a party that its table is still held.").required(PARTY).optional(STAMPS),
    EventType::new("report_undelivered", "Reports that a text has failed.").required(PARTY).optional(&[
        "assignment_id",
        "link_stamp",
        "is_temporary",
        "reason",
    ]),
    EventType::new("report_sent", "Takes back a report that a text has failed.").required(PARTY).optional(&[
        "assignment_id",
        "link_stamp",
        "is_temporary",
    ]),
    EventType::new("block_table", "Stops a table from being offered or booked.").required(TABLE).optional(PERIOD),
    EventType::new("unblock_table", "Ends a table's block.").required(TABLE).optional(PERIOD),
    EventType::new("reset_table", "Says that a table that was set aside is ready again.").required(TABLE),
    EventType::new("pause_line", "Refuses new joins. Offers continue."),
    EventType::new("resume_line", "Accepts joins again."),
    EventType::new("close", "Ends every visit, resets the tables and shuts the door."),
    EventType::new("open", "Opens the door, whatever the hours say."),
    EventType::new("pause", "Stops offers and freezes holds."),
    EventType::new("resume", "Ends the pause."),
    EventType::new("remove", "Ends every visit and reservation without a text, and deletes the restaurant."),
    EventType::new("send_code", "Texts a guest the code by which they confirm their phone.")
        .required(&["phone", "code"])
        .optional(&["phone_region"]),
    EventType::new("request_alert", "Has a guest texted if a table comes free that starts from starts_at to ends_at.")
        .required(&["party_id", "size", "starts_at", "phone", "code"])
        .optional(&["ends_at", "timezone", "phone_region", "needs"]),
    EventType::new("pay", "Asks for a deposit to be charged. A payment_key that it has seen never charges again.")
        .required(&["booking_id", "payment_key", "method"])
        .optional(&["amount"]),
    EventType::PAYMENT_RESULT,
    EventType::new("refund_deposit", "Gives all of a deposit back, or waives one that is due. The reservation stands.")
        .required(&["booking_id"])
        .optional(&["amount"]),
    EventType::REFUND_RESULT,
    EventType::FORGET_GUEST,
    EventType::TICK,
];

const DAY_SECONDS: i64 = 86_400;

const LIMITS: &[Limit] = &[
    ("size", AtLeast(1)),
    ("tables", SomeEntries),
    ("tables.capacity", AtLeast(1)),
    ("hold_seconds", AtLeast(1)),
    ("arrival_seconds", AtLeast(0)),
    ("aging_seconds", AtLeast(0)),
    ("max_join_age_seconds", AtLeast(1)),
    ("on_expiry", Words(&["drop", "requeue"])),
    ("mode", Words(&["live", "suggest", "observe"])),
    ("sections.min_size", AtLeast(1)),
    ("joinable.capacity", AtLeast(1)),
    ("walk_in_hours.days", Words(WEEKDAYS)),
    ("reservations.min_notice_seconds", AtLeast(0)),
    ("reservations.max_days_ahead", AtLeast(0)),
    ("reservations.turn_times.up_to", AtLeast(1)),
    ("reservations.turn_times.seconds", Between(1, DAY_SECONDS)),
    ("reservations.hours.days", Words(WEEKDAYS)),
    ("reservations.covers_per_quarter_hour", AtLeast(1)),
    ("reservations.grace_seconds", Between(0, DAY_SECONDS)),
    ("reservations.reminder_seconds", AtLeast(0)),
    ("reservations.max_online_size", AtLeast(1)),
    ("reservations.deposits.per_guest", Between(1, MAX_PER_GUEST)),
    ("reservations.deposits.min_size", AtLeast(1)),
    ("reservations.deposits.days", Words(WEEKDAYS)),
    ("reservations.refunds.seconds_before", AtLeast(0)),
    ("reservations.refunds.percent", Between(0, 100)),
];

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::rules::restaurant::Restaurant;
    use crate::rules::testing::check_event_types;

    #[test]
    fn the_list_of_types_agrees_with_the_checks() {
        check_event_types::<Restaurant>(&json!({
            "party_id": "ana", "table_id": "T1", "size": 2, "starts_at": "2027-03-05 19:30", "date": "2027-03-05",
            "status": "booked", "version": 1, "timezone": "UTC", "on_expiry": "drop", "mode": "live",
            "hold_seconds": 60, "arrival_seconds": 60, "aging_seconds": 60, "max_join_age_seconds": 60,
            "tables": [{"id": "T1", "capacity": 2}, {"id": "T2", "capacity": 2}],
            "sections": [{"tables": ["T1"], "min_size": 1}],
            "joinable": [{"tables": ["T1", "T2"], "capacity": 4}], "other_party_id": "ben", "reply_text": "Hello",
            "phone": "+12025550143", "code": "123456", "booking_id": "b", "payment_key": "k", "method": "pm_card",
        "walk_in_hours": [{"days": ["friday"], "from": "17:00", "until": "22:00"}],
            "reservations": {
                "max_online_size": 6, "currency": "EUR", "refunds": [{"seconds_before": 0, "percent": 50}],
                "deposits": [{"per_guest": 500, "min_size": 2, "days": ["friday"]}],
                "turn_times": [{"up_to": 2, "seconds": 3600}],
                "hours": [{"days": ["friday"], "from": "17:00", "until": "22:00"}],
                "covers_per_quarter_hour": 8, "grace_seconds": 60, "reminder_seconds": 60,
                "min_notice_seconds": 60, "max_days_ahead": 60,
            },
        }));
    }
}
