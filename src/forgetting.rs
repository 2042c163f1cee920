//! What is told of a guest who asks what is held about them, or to be forgotten.

use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::values::{Id, Phone, Time};

#[derive(Serialize, ToSchema)]
pub struct GuestExport {
    /// Every record of the live state that has the phone, as it was before anything was erased.
    pub held: Vec<Held>,
    /// Whether the phone has stopped texts. That is never erased, or the guest could be texted again.
    pub opted_out: bool,
    pub erased: bool,
    /// When the topics will have dropped every copy that they have now. It is null if nothing was erased, or if a topic
    /// keeps its records for ever.
    pub topics_drop_by: Option<Time>,
}

#[derive(Serialize, ToSchema)]
pub struct Held {
    pub venue_kind: &'static str,
    #[schema(value_type = String)]
    pub venue_id: Id,
    #[schema(value_type = Object)]
    record: Value,
}

impl Held {
    /// An export is handed to whoever has asked, so it has nothing by which they could act as the guest.
    pub fn new(venue_kind: &'static str, venue_id: Id, mut record: Value) -> Self {
        remove_secrets(&mut record);
        Self { venue_kind, venue_id, record }
    }
}

fn remove_secrets(value: &mut Value) {
    if let Value::Object(fields) = value {
        fields.retain(|name, _| name != "code" && name != "link_stamp");
        fields.values_mut().for_each(remove_secrets);
    }
}

/// Makes the event that erases a guest from one venue, without its envelope.
pub fn event(phone: Phone) -> Value {
    serde_json::json!({"type": "forget_guest", "phone": phone.e164()})
}

/// Kafka deletes only closed segments, and `setup` has each closed after a seventh of the retention. A changelog is
/// compacted sooner than that.
pub fn topics_drop_by(retention_seconds: Option<u32>, now: Time) -> Option<Time> {
    retention_seconds.filter(|seconds| *seconds != u32::MAX).map(|seconds| now.plus_ms(i64::from(seconds) * 8000 / 7))
}
