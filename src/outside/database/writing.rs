//! Writes what has been read of a topic. The rows, the tallies and the topic's offsets change in one transaction, so
//! after any crash each record is there exactly once.

use std::collections::BTreeMap;

use sqlx::{AnyConnection, Row};
use strum::VariantArray;

use super::rows::{self, Column, VISIT_COLUMNS, Value, for_each_of, insert, statement, storable, text};
use super::{Database, Error};
use crate::history::story::Step;
use crate::history::tally::{Cells, Facet};
use crate::history::{HistoryRecord, UNDONE};
use crate::values::{Id, Time, chain_of};

/// Old steps are deleted for so much of the past at a time, so that no transaction is long.
const PRUNED_AT_ONCE_MS: i64 = 10 * 60_000;

/// How far a topic has been read.
#[derive(Clone, PartialEq)]
pub struct Position {
    pub topic_id: Id,
    /// The next offset of each partition.
    pub offsets: Vec<i64>,
}

pub struct Progress<'a> {
    pub topic: &'a str,
    /// What the database must have, or else another worker has written since.
    pub before: Option<&'a Position>,
    pub after: &'a Position,
    /// This is set once everything up to that time has been read.
    pub complete_until: Option<Time>,
    /// This is set if records have left the topic unread.
    pub lost_before: Option<Time>,
}

#[derive(Default)]
pub struct Rows {
    /// The latest record of each id, by the kind of venue and the venue.
    visits: BTreeMap<(Id, Id), BTreeMap<Id, HistoryRecord>>,
    steps: Vec<Vec<Value>>,
}

/// The records that one transaction counts in or out of each stored row of tallies, by its kind of venue, chain, facet
/// and period, and then by its venue.
type Changes<'a> = BTreeMap<(&'a str, &'a str, Facet, &'a str), BTreeMap<&'a str, Vec<(&'a HistoryRecord, i64)>>>;

impl Rows {
    pub fn add_record(&mut self, mut record: HistoryRecord) {
        for key in [&mut record.venue_kind, &mut record.venue_id, &mut record.id, &mut record.day] {
            *key = storable(key);
        }
        let venue = (record.venue_kind.clone(), record.venue_id.clone());
        self.visits.entry(venue).or_default().insert(record.id.clone(), record);
    }

    /// `offset` orders the steps of one instant.
    pub fn add_step(&mut self, step: Step, offset: i64) {
        let Step { venue_kind, venue_id, party_id, at, is_text, details } = step;
        let numbers = [at.ms(), is_text.into(), offset].map(|number| number.to_value());
        let ids = [venue_kind, venue_id, party_id].map(|id| id.to_value());
        self.steps.push(ids.into_iter().chain(numbers).chain([text(&details)]).collect());
    }
}

impl Position {
    fn values(&self) -> [Value; 2] {
        [text(&self.topic_id), text(&serde_json::json!(self.offsets).to_string())]
    }
}

impl Database {
    pub async fn position(&self, topic: &str) -> Result<Option<Position>, Error> {
        let query = statement("SELECT topic_id, offsets FROM maitred_positions WHERE topic = $1", [text(topic)]);
        let Some(row) = query.fetch_optional(&self.pool).await? else { return Ok(None) };
        let offsets = serde_json::from_str(&rows::read::<Id>(&row, "offsets")?).map_err(|_| Error::Damaged)?;
        Ok(Some(Position { topic_id: rows::read(&row, "topic_id")?, offsets }))
    }

    pub async fn write(&self, progress: Progress<'_>, Rows { visits, steps }: Rows) -> Result<(), Error> {
        let mut transaction = self.pool.begin().await?;
        // This makes any other worker wait, so that no two change the same tally.
        sqlx::query("UPDATE maitred_format SET version = version").execute(&mut *transaction).await?;
        advance(&mut transaction, progress).await?;
        insert(&mut transaction, "INSERT INTO maitred_steps VALUES {rows}", steps).await?;
        let mut replaced = Vec::new();
        for ((kind, venue_id), records) in &visits {
            let ids = Vec::from_iter(records.keys().map(|id| text(id)));
            let sql =
                "DELETE FROM maitred_visits WHERE venue_kind = $1 AND venue_id = $2 AND id IN ({list}) RETURNING *";
            for row in for_each_of(&mut transaction, sql, &[text(kind), text(venue_id)], &ids).await? {
                replaced.push(rows::read_visit(&row)?);
            }
        }
        let added = || visits.values().flat_map(BTreeMap::values).filter(|record| record.ending != UNDONE);
        let sql = format!("INSERT INTO maitred_visits ({VISIT_COLUMNS}) VALUES {{rows}}");
        insert(&mut transaction, &sql, added().map(rows::visit_values).collect()).await?;
        let mut changes = Changes::new();
        for (record, sign) in replaced.iter().map(|record| (record, -1)).chain(added().map(|record| (record, 1))) {
            for facet in Facet::VARIANTS {
                let row = (&*record.venue_kind, chain_of(&record.venue_id), *facet, facet.period_of(record));
                changes.entry(row).or_default().entry(&record.venue_id).or_default().push((record, sign));
            }
        }
        update_tallies(&mut transaction, changes).await?;
        Ok(transaction.commit().await?)
    }

    /// Deletes some of the steps from before a time, and returns whether more are left.
    pub async fn prune_steps(&self, before: Time) -> Result<bool, Error> {
        let oldest = statement("SELECT at FROM maitred_steps WHERE at < $1 ORDER BY at LIMIT 1", [before.to_value()]);
        let Some(row) = oldest.fetch_optional(&self.pool).await? else { return Ok(false) };
        let until = rows::read::<Time>(&row, "at")?.plus_ms(PRUNED_AT_ONCE_MS).min(before);
        statement("DELETE FROM maitred_steps WHERE at < $1", [until.to_value()]).execute(&self.pool).await?;
        Ok(until < before)
    }
}

async fn advance(connection: &mut AnyConnection, progress: Progress<'_>) -> Result<(), Error> {
    let Progress { topic, before, after, complete_until, lost_before } = progress;
    let sql = match before {
        None => "INSERT INTO maitred_positions VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING",
        Some(_) => {
            "UPDATE maitred_positions SET topic_id = $2, offsets = $3, complete_until = COALESCE($4, complete_until), \
             lost_before = COALESCE($5, lost_before) WHERE topic = $1 AND topic_id = $6 AND offsets = $7"
        }
    };
    let times = [complete_until.to_value(), lost_before.to_value()];
    let values = [text(topic)].into_iter().chain(after.values()).chain(times);
    let query = statement(sql, values.chain(before.into_iter().flat_map(Position::values)));
    if query.execute(connection).await?.rows_affected() == 1 { Ok(()) } else { Err(Error::Overtaken) }
}

async fn update_tallies(connection: &mut AnyConnection, changes: Changes<'_>) -> Result<(), Error> {
    let mut updated = Vec::new();
    for ((kind, chain, facet, period), by_venue) in changes {
        let key = [kind, chain, facet.into(), period].map(text);
        let venues = Vec::from_iter(by_venue.keys().map(|id| text(id)));
        let sql = "SELECT venue_id, cells FROM maitred_tallies \
                   WHERE venue_kind = $1 AND chain = $2 AND facet = $3 AND period = $4 AND venue_id IN ({list})";
        let mut stored = BTreeMap::<String, Vec<u8>>::new();
        for row in for_each_of(connection, sql, &key, &venues).await? {
            stored.insert(row.try_get(0)?, row.try_get(1)?);
        }
        for (venue_id, records) in by_venue {
            let mut cells = Cells::default();
            cells.add_stored(stored.get(venue_id).map_or(&[], Vec::as_slice), Some).ok_or(Error::Damaged)?;
            records.into_iter().for_each(|(record, sign)| cells.count(facet, record, sign));
            updated.push(key.iter().cloned().chain([text(venue_id), Value::Bytes(cells.to_bytes())]).collect());
        }
    }
    let sql = "INSERT INTO maitred_tallies VALUES {rows} \
               ON CONFLICT (venue_kind, chain, facet, period, venue_id) DO UPDATE SET cells = excluded.cells";
    insert(connection, sql, updated).await
}
