//! The flat records in which a cloakroom's events and outcomes travel.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::rules::{Cloakroom, Command, Decision};
use crate::engine::{Envelope, Event, Heading, Outcome, Published};
use crate::values::{Id, Phone, Time};
use crate::wire::checks::{self, Checked};
use crate::wire::event_types::{Allows, EventType, EventTypes};
use crate::wire::{Codec, Count, Datum, Text, derive};

const MAX_HOOKS: u32 = 1000;

// For a schema that is in `schemas/`, `codec!("cloakroom-event")` says the same.
static EVENTS: LazyLock<Codec<CloakroomEvent>> =
    LazyLock::new(|| Codec::new(include_str!("cloakroom-event.avsc"), &[]));
static OUTCOMES: LazyLock<Codec<CloakroomOutcome>> =
    LazyLock::new(|| Codec::new(include_str!("cloakroom-outcome.avsc"), &[]));

#[serde_with::skip_serializing_none]
#[derive(Clone, Serialize, Deserialize, Datum!)]
pub struct CloakroomEvent {
    pub event_id: Text,
    pub cloakroom_id: Text,
    #[serde(rename = "type")]
    pub kind: Id,
    pub at: Option<Time>,
    pub hooks: Option<Count>,
    pub coat_id: Option<Text>,
    pub phone: Option<Text>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, Deserialize, Datum!)]
pub struct CloakroomOutcome {
    pub cloakroom_id: Id,
    #[serde(rename = "type")]
    pub kind: Id,
    pub event_id: Option<Id>,
    pub at: Time,
    pub hook: Option<i32>,
    pub code: Option<Id>,
}

impl Published for Cloakroom {
    const VENUE: &'static str = "cloakroom";
    const EVENT_TYPES: EventTypes = EventTypes {
        all: &[
            EventType::new("configure", "Gives the cloakroom its hooks.").required(&["hooks"]),
            EventType::new("hang", "Puts a coat on a free hook.").required(&["coat_id"]).optional(&["phone"]),
            EventType::new("collect", "Takes a coat off its hook.").required(&["coat_id"]),
            EventType::TICK,
        ],
        limits: &[("hooks", Allows::Between(1, MAX_HOOKS as i64))],
    };

    type EventRecord = CloakroomEvent;

    fn event_codec() -> &'static Codec<CloakroomEvent> {
        &EVENTS
    }

    fn outcome_codec() -> &'static Codec<CloakroomOutcome> {
        &OUTCOMES
    }

    fn check(event: CloakroomEvent) -> Checked<Event<Command>> {
        let command = match event.kind.as_str() {
            "configure" => Some(Command::Configure {
                hooks: checks::between(1, MAX_HOOKS, "hooks", checks::needed("hooks", event.hooks)?)?,
            }),
            "hang" => {
                let phone = event.phone.map(|phone| Phone::parse(&phone.0, None)).transpose();
                let phone = phone.map_err(|why| checks::invalid("phone", &format!("is unusable: {why}")))?;
                Some(Command::Hang { coat_id: checks::id("coat_id", event.coat_id)?, phone })
            }
            "collect" => Some(Command::Collect { coat_id: checks::id("coat_id", event.coat_id)? }),
            "tick" => None,
            other => return Err(Self::EVENT_TYPES.unknown(other)),
        };
        let event_id = checks::id("event_id", Some(event.event_id))?;
        let venue_id = checks::id("cloakroom_id", Some(event.cloakroom_id))?;
        Ok(Event { event_id, venue_id, at: event.at, key_name: None, command })
    }

    fn heading(outcome: &CloakroomOutcome) -> Heading<'_> {
        let CloakroomOutcome { cloakroom_id, kind, event_id, at, code, .. } = outcome;
        Heading {
            kind,
            venue_kind: Self::VENUE,
            venue_id: cloakroom_id,
            event_id: event_id.as_deref(),
            at: *at,
            code: code.as_deref(),
        }
    }
}

impl Outcome for Decision {
    type Record = CloakroomOutcome;

    fn into_record(self, envelope: Envelope<'_>) -> CloakroomOutcome {
        let (kind, hook, code) = match self {
            Self::Configured => ("configured", None, None),
            Self::Hung { hook } => ("hung", Some(hook), None),
            Self::Collected { hook } => ("collected", Some(hook), None),
            Self::Rejected { code } => ("rejected", None, Some(code)),
        };
        CloakroomOutcome {
            cloakroom_id: envelope.venue_id.clone(),
            kind: kind.into(),
            event_id: envelope.event_id.cloned(),
            at: envelope.at,
            hook: hook.map(u32::cast_signed),
            code: code.map(Id::from),
        }
    }
}

#[test]
fn the_list_of_types_agrees_with_the_checks() {
    crate::rules::testing::check_event_types::<Cloakroom>(&serde_json::json!({"hooks": 2, "coat_id": "red"}));
}
