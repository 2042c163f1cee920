//! The stored form of what was last heard of a reservation. `schemas/state-heard.avsc` documents its fields.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::engine::Damage;
use crate::rules::restaurant::ids::{PartyId, TableId};
use crate::rules::restaurant::last_heard::Heard;
use crate::rules::restaurant::marks::{Mark, Marks};
use crate::values::{Id, Time};
use crate::wire::{Codec, Datum, codec, derive};

pub static HEARD: LazyLock<Codec<StoredHeard>> = LazyLock::new(|| codec!("state-heard"));

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Heard")]
pub struct StoredHeard {
    party_id: Id,
    snapshot_at: Option<Time>,
    other_at: Option<Time>,
    version: Option<i64>,
    version_at: Option<Time>,
    fingerprint: Option<i64>,
    status: Option<Id>,
    table_id: Option<Id>,
    since: Option<Id>,
    starts_at: Option<Time>,
    forget_at: Time,
    row: Option<StoredRow>,
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Row")]
struct StoredRow {
    size: Option<u32>,
    starts_at: Option<Time>,
    ends_at: Option<Time>,
    name: Option<u32>,
    phone: Option<u32>,
    needs: u32,
    profile: u32,
}

impl StoredHeard {
    pub fn of(heard: &Heard) -> Self {
        let Heard { snapshot_at, other_at, version, version_at, fingerprint, starts_at, forget_at, .. } = *heard;
        let status = heard.status.map(|status| Id::const_new(status.into()));
        let since = heard.since.map(|done| Id::const_new(done.into()));
        let party_id = heard.party_id.0.clone();
        let table_id = heard.table.clone().map(|id| id.0);
        let row = heard.row.map(|Marks { size, starts_at, ends_at, name, phone, needs, profile }| StoredRow {
            size,
            starts_at,
            ends_at,
            name: name.map(|mark| mark.0),
            phone: phone.map(|mark| mark.0),
            needs: needs.0,
            profile: profile.0,
        });
        Self {
            row,
            party_id,
            snapshot_at,
            other_at,
            version,
            version_at,
            fingerprint,
            status,
            table_id,
            since,
            starts_at,
            forget_at,
        }
    }

    pub fn load(self) -> Result<Heard, Damage> {
        let Self { snapshot_at, other_at, version, version_at, fingerprint, starts_at, forget_at, .. } = self;
        let unknown = |_| Damage::unreadable("a reservation was last heard of in an unknown state");
        let status = self.status.map(|status| status.parse()).transpose().map_err(unknown)?;
        let since = self.since.map(|done| done.parse()).transpose().map_err(unknown)?;
        let party_id = PartyId(self.party_id);
        let table = self.table_id.map(TableId);
        let row = self.row.map(|StoredRow { size, starts_at, ends_at, name, phone, needs, profile }| Marks {
            size,
            starts_at,
            ends_at,
            name: name.map(Mark),
            phone: phone.map(Mark),
            needs: Mark(needs),
            profile: Mark(profile),
        });
        Ok(Heard {
            row,
            party_id,
            snapshot_at,
            other_at,
            version,
            version_at,
            fingerprint,
            status,
            table,
            since,
            starts_at,
            forget_at,
        })
    }
}
