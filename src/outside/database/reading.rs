//! Answers the reports.

use futures_util::{Stream, TryStreamExt, stream};
use sqlx::Row;
use sqlx::any::AnyRow;

use super::rows::{self, Value, statement, text};
use super::{Database, Error};
use crate::history::HistoryRecord;
use crate::history::report::{Coverage, Grouping, Reading, Report, ReportBuilder, Scope};
use crate::history::sales::SalesPart;
use crate::history::story::{Step, Story};
use crate::history::tally::Facet;
use crate::texts::Texts;
use crate::values::{Id, Time};

/// An id such as "walk-in 1" may be used every night, so a story has only the latest.
const MAX_STEPS: usize = 1000;
const MAX_VISITS_OF_A_PARTY: usize = 100;

impl Database {
    pub async fn report(&self, scope: &Scope, by: Grouping) -> Result<Report, Error> {
        let coverage = self.coverage(scope).await?;
        let mut builder = ReportBuilder::new(scope.clone(), by);
        for reading in builder.readings() {
            let add = |row: AnyRow| {
                let (venue_id, period, cells) = (row.try_get(0)?, row.try_get(1)?, row.try_get(2)?);
                builder.add(reading.facet, venue_id, period, cells).ok_or(Error::Damaged)
            };
            self.read_tallies("venue_id, period, cells", scope, &reading, add).await?;
        }
        Ok(builder.finish(coverage))
    }

    /// Returns the visits of one venue and day at a time, in the order of the venues' ids and then of their times.
    pub async fn visits(
        &self,
        scope: &Scope,
    ) -> Result<impl Stream<Item = Result<Vec<HistoryRecord>, Error>> + use<>, Error> {
        let mut days = Vec::<(Id, Id)>::new();
        let add = |row: AnyRow| {
            days.push((rows::read(&row, "venue_id")?, rows::read(&row, "period")?));
            Ok(())
        };
        self.read_tallies("venue_id, period", scope, &scope.days(Facet::SizesOfDay), add).await?;
        days.sort_unstable();
        let (database, kind) = (self.clone(), scope.venue_kind);
        Ok(stream::iter(days.into_iter().map(Ok)).and_then(move |(venue_id, day)| {
            let database = database.clone();
            async move { database.records("day = $3", [kind, &venue_id, &day]).await }
        }))
    }

    /// Sums up one venue's tickets by show. The database does the summing, since a show may have 100,000 records.
    pub async fn sales(&self, scope: &Scope, venue_id: &str) -> Result<Vec<SalesPart>, Error> {
        let sql = "SELECT item_id, currency, source, ending, MAX(day) AS day, MAX(title) AS title, MAX(starts_at) AS starts_at, \
                   COUNT(*) AS records, CAST(SUM(size) AS BIGINT) AS size, CAST(SUM(amount) AS BIGINT) AS amount, \
                   CAST(COALESCE(SUM(admitted), 0) AS BIGINT) AS admitted FROM maitred_visits \
                   WHERE venue_kind = $1 AND venue_id = $2 AND day >= $3 AND day <= $4 \
                   GROUP BY item_id, currency, source, ending, starts_at";
        let values = [scope.venue_kind, venue_id, &scope.from.to_string(), &scope.until.to_string()].map(text);
        let read = |row: &AnyRow| {
            Ok(SalesPart {
                show_id: rows::read(row, "item_id")?,
                title: rows::read(row, "title")?,
                day: rows::read(row, "day")?,
                starts_at: rows::read(row, "starts_at")?,
                currency: rows::read(row, "currency")?,
                source: rows::read(row, "source")?,
                ending: rows::read(row, "ending")?,
                records: rows::read(row, "records")?,
                tickets: rows::read(row, "size")?,
                admitted: rows::read(row, "admitted")?,
                amount: rows::read(row, "amount")?,
            })
        };
        statement(sql, values).fetch_all(&self.pool).await?.iter().map(read).collect()
    }

    pub async fn story(&self, scope: &Scope, venue_id: &str, party_id: &str, texts: &Texts) -> Result<Story, Error> {
        let coverage = self.coverage(scope).await?;
        let key = [scope.venue_kind, venue_id, party_id];
        let latest = format!("party_id = $3 ORDER BY ended_at DESC LIMIT {MAX_VISITS_OF_A_PARTY}");
        let visits = self.records(&latest, key).await?.into_iter().map(Into::into).collect();
        let sql = format!(
            "SELECT at, is_text, details FROM maitred_steps WHERE venue_kind = $1 AND venue_id = $2 AND party_id = $3 \
             ORDER BY at DESC, is_text DESC, place DESC LIMIT {MAX_STEPS}"
        );
        let mut steps = Vec::new();
        for row in statement(&sql, key.map(text)).fetch_all(&self.pool).await?.iter().rev() {
            let [venue_kind, venue_id, party_id] = key.map(Id::from);
            let (at, is_text) = (rows::read(row, "at")?, rows::read::<i64>(row, "is_text")? == 1);
            steps.push(
                Step { venue_kind, venue_id, party_id, at, is_text, details: row.try_get("details")? }.shown(texts),
            );
        }
        Ok(Story { visits, steps, coverage })
    }

    /// After a move to new topics the old ones keep their rows, so the latest of all counts.
    pub async fn coverage(&self, scope: &Scope) -> Result<Coverage, Error> {
        let sql = "SELECT complete_until, lost_before FROM maitred_positions WHERE topic LIKE '%history'";
        let (mut complete_until, mut lost_before) = (None::<Time>, None::<Time>);
        for row in statement(sql, []).fetch_all(&self.pool).await? {
            complete_until = complete_until.max(rows::read(&row, "complete_until")?);
            lost_before = lost_before.max(rows::read(&row, "lost_before")?);
        }
        // A report that begins after a loss lacks nothing. A day begins in some zone a day before it does in UTC.
        let day_of = |time: &Time| jiff::tz::TimeZone::UTC.to_datetime(time.plus_seconds(86_400).timestamp()).date();
        Ok(Coverage::new(complete_until, lost_before.filter(|time| scope.from <= day_of(time)), Time::now()))
    }

    /// Reads the visits of one venue that meet a condition, in the order of their times.
    async fn records(&self, condition: &str, values: [&str; 3]) -> Result<Vec<HistoryRecord>, Error> {
        let sql = format!("SELECT * FROM maitred_visits WHERE venue_kind = $1 AND venue_id = $2 AND {condition}");
        let found = statement(&sql, values.map(text)).fetch_all(&self.pool).await?;
        let mut records = found.iter().map(rows::read_visit).collect::<Result<Vec<_>, _>>()?;
        records.sort_unstable_by_key(|it| (it.starts_at.or(it.came_at), it.id.clone()));
        Ok(records)
    }

    async fn read_tallies(
        &self,
        columns: &str,
        scope: &Scope,
        Reading { facet, first, last }: &Reading,
        mut each: impl FnMut(AnyRow) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let venues: Vec<Value> = scope.venues.iter().flatten().map(|id| text(id)).collect();
        let only = if scope.venues.is_some() { "AND venue_id IN ({list})" } else { "" };
        let sql = format!(
            "SELECT {columns} FROM maitred_tallies \
             WHERE venue_kind = $1 AND chain = $2 AND facet = $3 AND period >= $4 AND period <= $5 {only}"
        );
        let key = [scope.venue_kind, &scope.chain, facet.into(), first, last].map(text);
        let mut found = statement(&sql, key.into_iter().chain(venues)).fetch(&self.pool);
        while let Some(row) = found.try_next().await? {
            each(row)?;
        }
        Ok(())
    }
}
