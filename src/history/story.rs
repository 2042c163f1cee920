//! One party's story: each outcome about it, and each text to it.

use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::report::{Coverage, VisitRow};
use crate::notification::Notification;
use crate::texts::Texts;
use crate::values::{Id, Time};

/// The `type` of a step that is a text.
const TEXT: &str = "text";

/// One outcome or text, with no name or phone.
pub struct Step {
    pub venue_kind: Id,
    pub venue_id: Id,
    pub party_id: Id,
    pub at: Time,
    pub is_text: bool,
    /// The record as JSON.
    pub details: String,
}

#[derive(Serialize, ToSchema)]
pub struct Story {
    /// The visits and reservations that have had this `party_id`, and have ended.
    pub visits: Vec<VisitRow>,
    /// Its outcomes and texts, oldest first. A text has the `type` `text`, with its `kind` and its `words`.
    #[schema(value_type = Vec<Object>)]
    pub steps: Vec<Value>,
    pub coverage: Coverage,
}

impl Step {
    /// Takes an outcome as JSON. It returns `None` for one that is about no party or booking, or has no `id_field`.
    pub fn of_outcome(venue_kind: &str, id_field: &str, json: &[u8]) -> Option<Self> {
        let mut fields: serde_json::Map<String, Value> = serde_json::from_slice(json).ok()?;
        fields.remove("link_stamp");
        let venue_id = fields.remove(id_field)?;
        let party_id = fields.remove("party_id").or_else(|| fields.remove("booking_id"))?;
        Some(Self {
            venue_kind: venue_kind.into(),
            venue_id: venue_id.as_str()?.into(),
            party_id: party_id.as_str()?.into(),
            at: fields.get("at")?.as_str()?.parse().ok()?,
            is_text: false,
            details: Value::from(fields).to_string(),
        })
    }

    /// Returns `None` for a text that is about no party or booking, such as a code.
    pub fn of_text(text: &Notification) -> Option<Self> {
        let party_id = text.party_id.as_deref().or(text.subject_id()).filter(|id| !id.is_empty())?;
        let Ok(Value::Object(mut fields)) = serde_json::to_value(text) else { return None };
        fields.retain(|field, _| field != "phone" && field != "guest_name");
        Some(Self {
            venue_kind: text.venue_kind().into(),
            venue_id: text.venue_id().into(),
            party_id: party_id.into(),
            at: text.created_at?,
            is_text: true,
            details: Value::from(fields).to_string(),
        })
    }

    /// Shows it to people. A text is worded anew, with no name or link.
    pub fn shown(&self, texts: &Texts) -> Value {
        let mut details: Value = serde_json::from_str(&self.details).unwrap_or_default();
        if !self.is_text || !details.is_object() {
            return details;
        }
        let kind = details["kind"].clone();
        // A notification cannot be without a phone, and no text has its number in it.
        (details["phone"], details["guest_name"]) = ("+12025550100".into(), "***".into());
        let text = serde_json::from_value(details).ok().and_then(|text| texts.compose(&text).ok());
        serde_json::json!({"type": TEXT, "at": self.at, "kind": kind, "words": text.map(|text| text.body)})
    }
}
