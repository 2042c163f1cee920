//! Keeps the history in SQLite or PostgreSQL. The same statements serve both.

mod reading;
mod rows;
mod writing;

use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sqlx::any::{AnyConnectOptions, AnyPoolOptions};
use sqlx::{AnyPool, AssertSqlSafe, ConnectOptions};

pub use writing::{Position, Progress, Rows};

/// The version of the tables. A database with a later one is left alone.
const FORMAT: i64 = 1;
const READERS: u32 = 8;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// `BYTES` stands for each database's own type, and `VISIT_COLUMNS` for those of a record.
const TABLES: [&str; 9] = [
    "CREATE TABLE IF NOT EXISTS maitred_format (version BIGINT PRIMARY KEY)",
    "CREATE TABLE IF NOT EXISTS maitred_positions (topic TEXT PRIMARY KEY, topic_id TEXT NOT NULL, \
     offsets TEXT NOT NULL, complete_until BIGINT, lost_before BIGINT)",
    "CREATE TABLE IF NOT EXISTS maitred_visits (VISIT_COLUMNS, PRIMARY KEY (venue_id, id, venue_kind))",
    "CREATE INDEX IF NOT EXISTS maitred_visits_by_day ON maitred_visits (venue_id, day)",
    "CREATE INDEX IF NOT EXISTS maitred_visits_by_party ON maitred_visits (venue_id, party_id)",
    "CREATE TABLE IF NOT EXISTS maitred_tallies (venue_kind TEXT, chain TEXT, facet TEXT, period TEXT, venue_id TEXT, \
     cells BYTES NOT NULL, PRIMARY KEY (venue_kind, chain, facet, period, venue_id))",
    "CREATE TABLE IF NOT EXISTS maitred_steps (venue_kind TEXT NOT NULL, venue_id TEXT NOT NULL, \
     party_id TEXT NOT NULL, at BIGINT NOT NULL, is_text BIGINT NOT NULL, place BIGINT NOT NULL, details TEXT NOT NULL)",
    "CREATE INDEX IF NOT EXISTS maitred_steps_by_party ON maitred_steps (venue_id, party_id)",
    "CREATE INDEX IF NOT EXISTS maitred_steps_by_time ON maitred_steps (at)",
];

#[derive(Clone)]
pub struct Database {
    pool: AnyPool,
    is_postgres: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("--history must be a file's path, or a URL that begins with postgres://")]
    BadLocation,
    #[error("the history has format {0}, which a later release has written. Run that release")]
    LaterFormat(i64),
    #[error("another history worker is writing to this database, and one is enough")]
    Overtaken,
    #[error("the history has a row that cannot be read")]
    Damaged,
    #[error("the history's database: {0}")]
    Sql(String),
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self::Sql(match error {
            sqlx::Error::PoolTimedOut => "it does not answer".into(),
            error => error.to_string(),
        })
    }
}

impl Database {
    /// Connects when it is first read. It must be called within a tokio runtime.
    pub fn for_reading(location: &str) -> Result<Self, Error> {
        Self::new(location, "ro", READERS)
    }

    /// One connection makes a worker's own writers take turns.
    pub fn for_writing(location: &str) -> Result<Self, Error> {
        Self::new(location, "rwc", 1)
    }

    fn new(location: &str, mode: &str, connections: u32) -> Result<Self, Error> {
        sqlx::any::install_default_drivers();
        let location = location.trim();
        let (url, is_postgres) = match location.split_once("://") {
            Some(("postgres" | "postgresql", _)) => (location.to_owned(), true),
            None if !location.is_empty() => {
                (format!("sqlite:{}?mode={mode}", utf8_percent_encode(location, NON_ALPHANUMERIC)), false)
            }
            _ => return Err(Error::BadLocation),
        };
        let options: AnyConnectOptions = url.parse().map_err(|_| Error::BadLocation)?;
        let pool = AnyPoolOptions::new().max_connections(connections).acquire_timeout(CONNECT_TIMEOUT);
        Ok(Self { pool: pool.connect_lazy_with(options.disable_statement_logging()), is_postgres })
    }

    /// Makes the tables that are missing.
    pub async fn prepare(&self) -> Result<(), Error> {
        let mut connection = self.pool.acquire().await?;
        if !self.is_postgres {
            // With a write-ahead log, no reader holds up the writer.
            sqlx::raw_sql("PRAGMA journal_mode = WAL; PRAGMA cache_size = -65536").execute(&mut *connection).await?;
        }
        for (index, statement) in TABLES.into_iter().enumerate() {
            let statement = statement.replace("BYTES", if self.is_postgres { "BYTEA" } else { "BLOB" });
            let statement = statement.replace("VISIT_COLUMNS", &rows::visit_definitions());
            sqlx::raw_sql(AssertSqlSafe(statement)).execute(&mut *connection).await?;
            if index == 0 {
                let versions = sqlx::query_scalar("SELECT version FROM maitred_format WHERE version > $1").bind(FORMAT);
                versions
                    .fetch_optional(&mut *connection)
                    .await?
                    .map_or(Ok(()), |later| Err(Error::LaterFormat(later)))?;
            }
        }
        let stamp = sqlx::query("INSERT INTO maitred_format VALUES ($1) ON CONFLICT DO NOTHING").bind(FORMAT);
        stamp.execute(&mut *connection).await?;
        Ok(())
    }
}
