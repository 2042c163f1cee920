//! The words of each text.

use jiff::tz::TimeZone;
use xxhash_rust::xxh3::xxh3_64;

use crate::notification::{Notification, OFFER_WITHDRAWN, TABLE_READY};
use crate::wire::{BadRecord, Cause};

/// Longer names are cut, so that no name can make a text too long to send.
const MAX_NAME_CHARS: usize = 40;

/// The same notification always gives the same words, and no other gives them: a provider with no
/// idempotency key is asked by these words whether the text has gone out.
pub fn body(text: &Notification) -> Result<String, BadRecord> {
    let venue = text.venue_name.as_deref().map(plain).filter(|name| !name.is_empty());
    let venue = venue.map(|name| format!("{name}: ")).unwrap_or_default();
    let news = match text.kind.as_str() {
        TABLE_READY => {
            let table = text.table_id.as_deref().map(|table| format!(" ({})", plain(table))).unwrap_or_default();
            format!("Your table{table} is ready. We will hold it until {}.", local_time(text))
        }
        OFFER_WITHDRAWN => {
            "Sorry, the table we offered you is no longer available. You keep your place in line.".into()
        }
        other => return Err(Cause::UnknownType.because(format!("this release has no text of the kind {other:?}"))),
    };
    Ok(format!("{venue}{news} Ref {:06X}", xxh3_64(text.notification_id.as_bytes()) >> 40))
}

fn local_time(text: &Notification) -> String {
    let zone = text.timezone.as_ref().and_then(|zone| TimeZone::get(zone).ok());
    let pattern = if zone.is_some() { "%H:%M" } else { "%H:%M UTC" };
    zone.unwrap_or(TimeZone::UTC).to_datetime(text.expires_at.timestamp()).strftime(pattern).to_string()
}

/// One line with no control characters, so that a name cannot pose as another message.
fn plain(name: &str) -> String {
    let words =
        name.split(|letter: char| letter.is_control() || letter.is_whitespace()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ").chars().take(MAX_NAME_CHARS).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn words(mut fields: serde_json::Value) -> String {
        fields["phone"] = "+12025550143".into();
        fields["expires_at"] = "2027-07-05T18:57:40Z".into();
        body(&serde_json::from_value(fields).unwrap()).unwrap()
    }

    #[test]
    fn a_table_ready_text_gives_the_local_time() {
        let text = words(json!({"notification_id": "a", "kind": "table_ready", "table_id": "T8",
            "venue_name": " Bistro\n\u{1b}Soho", "timezone": "Europe/London"}));
        assert_eq!(text, "Bistro Soho: Your table (T8) is ready. We will hold it until 19:57. Ref E6C632");
    }

    #[test]
    fn without_a_zone_the_time_is_marked_as_utc() {
        assert!(words(json!({"notification_id": "a", "kind": "table_ready"})).contains("until 18:57 UTC."));
    }

    #[test]
    fn two_notifications_never_read_the_same() {
        let withdrawn = |id| words(json!({"notification_id": id, "kind": "offer_withdrawn"}));
        assert_ne!(withdrawn("a"), withdrawn("b"));
    }
}
