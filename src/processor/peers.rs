//! Looks up the other workers of a processor's group.

use super::worker::Peer;
use crate::outside::kafka::{OffsetReader, Roster};

/// Releases that announce no format can read this one at most.
const UNANNOUNCED_FORMAT: u8 = 3;

pub struct Group {
    pub members: Vec<Peer>,
    pub is_stable: bool,
}

/// Returns `None` if the brokers have not answered.
pub fn look_up(group: &str, asker: &OffsetReader) -> Option<Group> {
    let roster = Roster::of(group, asker)
        .inspect_err(|error| tracing::warn!("cannot see the other workers yet: {error}"))
        .ok()?;
    let members = roster.members.iter().map(|member| {
        let (format, zone) = member.announcement().unwrap_or((UNANNOUNCED_FORMAT, None));
        Peer { id: member.instance_id.clone(), zone: zone.map(Into::into), format }
    });
    Some(Group { members: members.collect(), is_stable: roster.is_stable })
}
