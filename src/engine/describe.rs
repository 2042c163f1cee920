//! Shows the records of a changelog to people.

use super::changelog::{CHECKPOINT, Damage, EntityId, HEAD, Key, MOVE, PAGE, PROBE, to_json};
use super::mailbox::{MAILBOX_ID, Mailbox};

/// Shows any changelog value as JSON, for people. `of_machine` does that for a rule set's own entities.
pub fn describe(
    key: &[u8],
    stored: &[u8],
    of_machine: fn(EntityId, &[u8]) -> Result<serde_json::Value, Damage>,
) -> Result<serde_json::Value, Damage> {
    match Key::parse(key)? {
        Key::Checkpoint => to_json(&CHECKPOINT, stored),
        Key::Probe => to_json(&PROBE, stored),
        Key::MovedIn | Key::MovedOut => to_json(&MOVE, stored),
        Key::Entity(MAILBOX_ID, entity) => Mailbox::describe(entity, stored),
        Key::Entity(_, EntityId::HEAD) => to_json(&HEAD, stored),
        Key::Entity(_, entity) if entity.kind() == EntityId::PAGE_KIND => to_json(&PAGE, stored),
        Key::Entity(_, entity) => of_machine(entity, stored),
    }
}
