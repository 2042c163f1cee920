//! A rule set's types of event, as data. The OpenAPI document and the message for an unknown type are made from it.
//!
//! The checks are still written by hand. `rules::testing::check_event_types` keeps the two in agreement.

use super::{BadRecord, checks};

/// The names that a day of the week can have in an event.
pub const WEEKDAYS: &[&str] = &[
    "monday",
    "tuesday",
    "wednesday",
    "thursday",
    "friday",
    "saturday",
    "sunday",
    "mon",
    "tue",
    "wed",
    "thu",
    "fri",
    "sat",
    "sun",
];

/// Every type of event that a rule set takes.
#[derive(Clone, Copy)]
pub struct EventTypes {
    pub all: &'static [EventType],
    /// What these fields allow, on whichever type has them.
    pub limits: &'static [Limit],
}

/// One type of event. Its lists leave out the envelope, which is `event_id`, the venue's id, `at` and `type`.
#[derive(Clone, Copy)]
pub struct EventType {
    pub name: &'static str,
    pub summary: &'static str,
    /// The kind of venue that it is for, unless that is the rule set's first.
    pub venue_kind: Option<&'static str>,
    pub required: &'static [&'static str],
    pub optional: &'static [&'static str],
    /// Says when some of the optional fields are needed after all.
    pub also_required: Option<AlsoRequired>,
    /// What its top-level fields allow on this type alone.
    pub limits: &'static [Limit],
}

#[derive(Clone, Copy)]
pub enum AlsoRequired {
    /// The event must have every field of at least one of these lists.
    AnyOf(&'static [&'static [&'static str]]),
    /// The event must have `fields` if the required field `when` is one of the words in `is`.
    Fields { fields: &'static [&'static str], when: &'static str, is: &'static [&'static str] },
}

/// The path of a field, such as `tables.capacity`, and what the field allows.
pub type Limit = (&'static str, Allows);

#[derive(Clone, Copy)]
pub enum Allows {
    AtLeast(i64),
    /// Both ends are included.
    Between(i64, i64),
    /// The field is one of these words, or a list of them.
    Words(&'static [&'static str]),
    /// The field is a list with at least one entry.
    SomeEntries,
}

impl EventTypes {
    /// Makes the error for an event whose type is none of these.
    pub fn unknown(&self, kind: &str) -> BadRecord {
        let names = Vec::from_iter(self.all.iter().map(|known| known.name));
        let (last, others) = names.split_last().expect("every rule set takes a tick");
        checks::unknown_type(kind, &format!("{} or {last}", others.join(", ")))
    }
}

impl EventType {
    /// Every rule set takes this one.
    pub const TICK: Self = Self::new("tick", "Only moves the clock. It has no outcome.");

    /// Every rule set that takes payments takes this one and the next.
    pub const PAYMENT_RESULT: Self = Self::new("payment_result", "Reports a charge's result.")
        .required(&["booking_id", "payment_key", "result"])
        .optional(&["provider_ref", "reason"])
        .limits(&[("result", Allows::Words(&["approved", "declined", "unknown"]))]);
    pub const REFUND_RESULT: Self = Self::new("refund_result", "Reports a refund's result.")
        .required(&["booking_id", "payment_key", "result"])
        .optional(&["reason", "amount"])
        .limits(&[("result", Allows::Words(&["succeeded", "failed", "unknown"]))]);

    /// Every rule set that keeps phones takes this one.
    pub const FORGET_GUEST: Self =
        Self::new("forget_guest", "Erases all that says who the guest with a phone is. Their bookings stand.")
            .required(&["phone"])
            .optional(&["phone_region"]);

    /// Makes a type that has only the envelope.
    pub const fn new(name: &'static str, summary: &'static str) -> Self {
        Self { name, summary, venue_kind: None, required: &[], optional: &[], also_required: None, limits: &[] }
    }

    pub const fn of_kind(self, venue_kind: &'static str) -> Self {
        Self { venue_kind: Some(venue_kind), ..self }
    }

    pub const fn required(self, required: &'static [&'static str]) -> Self {
        Self { required, ..self }
    }

    pub const fn optional(self, optional: &'static [&'static str]) -> Self {
        Self { optional, ..self }
    }

    pub const fn also_required(self, rule: AlsoRequired) -> Self {
        Self { also_required: Some(rule), ..self }
    }

    pub const fn limits(self, limits: &'static [Limit]) -> Self {
        Self { limits, ..self }
    }

    /// Lists its required fields, and then its optional ones.
    pub fn fields(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.required.iter().chain(self.optional).copied()
    }
}
