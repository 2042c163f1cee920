//! What the routes share that read a chain's own files, or write files for it.

use axum::http::{HeaderMap, StatusCode, header};
use encoding_rs::Encoding;

use super::Gateway;
use super::problem::{Problem, Reply};
use super::staff::Staff;
use crate::history::report::Coverage;
use crate::wire::checks::invalid;

pub const CSV: &str = "text/csv; charset=utf-8";

pub fn accepts_csv(headers: &HeaderMap) -> bool {
    headers.get(header::ACCEPT).and_then(|value| value.to_str().ok()).is_some_and(|types| types.contains("text/csv"))
}

/// A list or a CSV has no other place for a report's warning than a header.
pub fn warning(coverage: &Coverage) -> Option<[(&'static str, String); 1]> {
    coverage.warning.clone().map(|warning| [("maitred-warning", warning)])
}

pub fn encoding(label: Option<String>) -> Reply<Option<&'static Encoding>> {
    let find = |label: String| Encoding::for_label_no_replacement(label.as_bytes());
    let known = label.filter(|label| !label.is_empty()).map(find);
    Ok(known.map(|known| known.ok_or_else(|| invalid("encoding", "must be such as windows-1252"))).transpose()?)
}

pub fn unusable(why: String) -> Problem {
    Problem::new(StatusCode::UNPROCESSABLE_ENTITY, "invalid_file", why)
}

impl Gateway {
    /// Does long work on a thread of its own, and for each chain one piece at a time.
    pub(super) async fn work_for<T: Send + 'static>(
        &self,
        staff: &Staff,
        work: impl FnOnce() -> Reply<T> + Send + 'static,
    ) -> Reply<T> {
        let turn = self.rate_limits.take_turn(&staff.chain).await;
        let done = tokio::task::spawn_blocking(move || (work(), turn).0).await;
        done.map_err(|_| {
            Problem::of_status(StatusCode::INTERNAL_SERVER_ERROR, "this has hit a bug, which the log reports")
        })?
    }
}
