//! What the engine needs of a rule set. Each trait is one concern: deciding, storing, publishing and measuring.

use super::changelog::{Damage, EntityId};
use super::metrics::{Instruments, Metric};
use super::step::{Outcome, Step};
use crate::values::{Id, Time};
use crate::wire::event_types::EventTypes;
use crate::wire::{BadRecord, Cause, Codec, Format, Payload, Record};

/// The deadline of work that one step could not finish. It is done before the next event.
pub const AT_ONCE: Time = Time::EPOCH;

/// The rules and state of one venue.
///
/// An implementation is pure: it reads no clock, does no I/O, and iterates in a defined order.
pub trait Machine: Sized + Send + 'static {
    /// What a well-formed event asks for.
    type Command;
    type Outcome: Outcome;

    /// Whether a removed venue's id and serials are deleted too, once its events have left the dedup window. Venues that
    /// come and go in millions need this, and must not rely on their serials alone for an id.
    const LEAVES_NO_TRACE: bool = false;

    /// Answers a command for a venue that does not exist, and returns the venue if the command founds it.
    fn open(command: Self::Command, step: &mut Step<'_, Self::Outcome>) -> (Option<Self>, Option<Self::Outcome>);

    /// Carries out a command and returns its direct answer. That is published ahead of whatever the
    /// step has published as a consequence. There is none for a message, for a report that says nothing new, or if the
    /// venue must ask another first, and will answer with [`Step::answering`].
    fn apply(&mut self, command: Self::Command, step: &mut Step<'_, Self::Outcome>) -> Option<Self::Outcome>;

    /// Nothing is due before this time. It must be the same for a venue that has been stored and loaded again.
    fn next_deadline(&self) -> Option<Time>;

    /// Does what is due by `step.at`. Large work is done in parts, and stays due until it is finished.
    fn fire(&mut self, step: &mut Step<'_, Self::Outcome>);

    /// Once this is true, the engine drops the venue and deletes all that is stored of it.
    fn is_removed(&self) -> bool {
        false
    }
}

/// How a venue is stored: as *entities*, each of which is one record of the changelog.
pub trait Stored: Sized {
    /// Appends the entities that were added, changed or removed since the last call.
    fn take_changes(&mut self, changed: &mut Vec<EntityId>);

    /// Appends an entity's stored form, or returns `false` if it does not exist.
    fn save(&self, entity: EntityId, out: &mut Vec<u8>) -> bool;

    /// Rebuilds a venue from its entities, which come in the order of their ids. Any release may
    /// have written them, so this is where old forms are upgraded.
    fn load<'a>(entities: impl Iterator<Item = (EntityId, &'a [u8])>) -> Result<Self, Damage>;

    /// Shows a stored entity as JSON, for people.
    fn describe(entity: EntityId, stored: &[u8]) -> Result<serde_json::Value, Damage>;
}

/// The flat records in which a venue's events and outcomes travel.
pub trait Published: Machine {
    /// What a venue is called. It begins the names of its topics, and `<VENUE>_id` is the key of its events.
    const VENUE: &'static str;
    /// The kinds of venue that share its topics. An event's key is `<kind>_id`, for the first kind whose field it has.
    /// That first kind is also the one that has guests and payments.
    const KINDS: &'static [&'static str] = &[Self::VENUE];
    /// Whether its venues send each other messages, with [`Step::send`].
    const SENDS_MESSAGES: bool = false;
    /// Whether the rules write to the `payments` topic.
    const TAKES_PAYMENTS: bool = false;
    /// The types of event that [`Published::check`] takes, with their fields.
    const EVENT_TYPES: EventTypes;

    /// An event as it is written, before any check.
    type EventRecord: Record + Clone;

    fn event_codec() -> &'static Codec<Self::EventRecord>;

    fn outcome_codec() -> &'static Codec<OutcomeRecord<Self>>;

    /// Turns a record into a command, or says what is malformed about it.
    fn check(event: Self::EventRecord) -> Result<Event<Self::Command>, BadRecord>;

    fn heading(outcome: &OutcomeRecord<Self>) -> Heading<'_>;

    /// Whether a command is a message from another venue. Such an event is taken only from a partition's mailbox.
    fn is_message(_command: &Self::Command) -> bool {
        false
    }

    /// Lists the other venues that a command would reach by messages. Its answer then comes in a later step.
    fn reaches(_command: &Self::Command) -> Vec<Id> {
        Vec::new()
    }

    /// Lists what an event replaces, so that a dead letter is not sent again over a later event.
    fn overwrites(_event: &Self::EventRecord) -> Vec<Overwrite> {
        Vec::new()
    }

    fn decode(payload: Payload<'_>) -> Result<Event<Self::Command>, BadRecord> {
        Self::check(Self::event_codec().decode(payload)?)
    }

    /// Refuses a message that has come from anybody but a venue.
    fn check_sender(event: Event<Self::Command>) -> Result<Event<Self::Command>, BadRecord> {
        if event.command.as_ref().is_some_and(Self::is_message) {
            return Err(Cause::UnknownType.because("only the processor writes messages between venues"));
        }
        Ok(event)
    }

    /// Encodes the event that only moves the clock.
    fn encode_tick(venue_id: &str, event_id: &str, format: Format) -> Vec<u8> {
        let mut tick = serde_json::json!({"type": "tick", "event_id": event_id});
        tick[format!("{}_id", Self::KINDS[0])] = venue_id.into();
        let tick = serde_json::from_value(tick).expect("an event needs only its envelope");
        Self::event_codec().to_bytes(&tick, format)
    }
}

/// What a venue reports as metrics.
pub trait Measured: Machine {
    const INSTRUMENTS: Instruments;

    /// Returns what the venue adds to each of its chain's [`Instruments::gauges`], in their order.
    fn levels(&self) -> impl IntoIterator<Item = i64>;

    /// Tells `add` what an outcome adds to its chain's counters, besides what the rules have counted in their step.
    fn count(_outcome: &OutcomeRecord<Self>, _add: impl FnMut(Metric, u64)) {}

    /// Returns the venue's value in [`Instruments::ranking`].
    fn rank(&self) -> i64;
}

/// All that it takes to run on a partition.
pub trait Rules: Published + Stored + Measured {}

impl<M: Published + Stored + Measured> Rules for M {}

/// The flat record that a machine's outcomes are published as.
pub type OutcomeRecord<M> = <<M as Machine>::Outcome as Outcome>::Record;

/// A well-formed event.
#[derive(Debug, PartialEq)]
pub struct Event<C> {
    pub event_id: Id,
    pub venue_id: Id,
    pub at: Option<Time>,
    /// The name of the API key that has sent it.
    pub key_name: Option<Id>,
    /// A tick has no command.
    pub command: Option<C>,
}

/// The fields that the outcomes of every rule set have.
#[derive(Clone, Copy)]
pub struct Heading<'a> {
    pub kind: &'a str,
    /// One of the rule set's [`Published::KINDS`].
    pub venue_kind: &'static str,
    pub venue_id: &'a str,
    pub event_id: Option<&'a str>,
    pub at: Time,
    pub code: Option<&'a str>,
}

impl Heading<'_> {
    /// Whether the event was refused because its venue does not exist. Nothing remembers such an event, so it is decided
    /// afresh if it is sent again.
    pub fn is_for_unknown(&self) -> bool {
        self.code.and_then(|code| code.strip_prefix("unknown_")) == Some(self.venue_kind)
    }
}

/// Something in a venue that an event sets, whatever it was before.
pub struct Overwrite {
    /// Names the thing for people, such as "the settings".
    pub what: &'static str,
    /// Tells the thing from others of its kind. It is empty if the venue has only one.
    pub id: Id,
    pub kind: OverwriteKind,
}

impl Overwrite {
    /// Keeps an old event from bringing back a guest who has since been forgotten. A phone may be written with or
    /// without its country's code, so only its last digits are compared.
    pub fn of_guest(event_type: &str, phone: &str) -> Self {
        let id = phone.chars().rev().filter(char::is_ascii_digit).take(7).collect();
        let kind = if event_type == "forget_guest" { OverwriteKind::Ends } else { OverwriteKind::Adds };
        Self { what: "forgetting the same guest", id, kind }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum OverwriteKind {
    /// The event only adds to the thing, or is refused where that exists, so it can undo nothing but the thing's end.
    Adds,
    Changes,
    Ends,
}
