//! The routes by which a chain reads its history.

use axum::Json;
use axum::body::Body;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, header};
use axum::response::IntoResponse;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::engine::Published;
use crate::gateway::Shared;
use crate::gateway::files::{CSV, accepts_csv, warning};
use crate::gateway::keys::KeyRole;
use crate::gateway::problem::{Problem, Reply};
use crate::gateway::staff::Staff;
use crate::history::report::{self, Grouping, Report, Scope, VisitRow};
use crate::history::sheet;
use crate::history::story::Story;
use crate::rules::restaurant::Restaurant;
use crate::values::Time;

/// A misspelt field would widen the report, so unknown ones are refused.
#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub struct ReportQuery {
    /// One restaurant's id. Without it, the report is of all that the key reaches.
    pub restaurant: Option<String>,
    /// The first day of service, such as 2027-03-05. It is four weeks before `until` by default.
    pub from: Option<String>,
    /// The last day of service, which is included. By default the report goes up to now.
    pub until: Option<String>,
    /// What each row of a summary is of. It is `day` by default.
    #[param(inline)]
    pub by: Option<Grouping>,
}

#[derive(Deserialize, IntoParams)]
pub struct StoryQuery {
    restaurant: String,
    party_id: String,
}

impl ReportQuery {
    /// Refuses a key that may not read these restaurants' history.
    pub fn scope(&self, staff: &Staff) -> Reply<Scope> {
        staff.check_is_one_of(&[KeyRole::Manager, KeyRole::Analyst])?;
        let named = self.restaurant.as_deref().filter(|id| !id.is_empty());
        named.map_or(Ok(()), |id| staff.check_owns(id))?;
        let (from, until) = report::days(self.from.as_deref(), self.until.as_deref(), Time::now())?;
        let venues = named.map(|id| vec![id.into()]).or_else(|| staff.venues.clone());
        Ok(Scope { venue_kind: Restaurant::VENUE, chain: (*staff.chain).into(), venues, from, until })
    }
}

/// Sum up waits, covers, turns, walk-aways and no-shows
#[utoipa::path(get, path = "/v1/reports/summary", tag = "Reports", security(("key" = [])), params(ReportQuery), responses((status = OK, content((Report = "application/json"), (String = "text/csv")))))]
pub async fn get_summary(
    State(gateway): State<Shared>,
    staff: Staff,
    Query(query): Query<ReportQuery>,
    headers: HeaderMap,
) -> Reply {
    let (scope, by) = (query.scope(&staff)?, query.by.unwrap_or_default());
    let _turn = gateway.rate_limits.take_turn(&staff.chain).await;
    let report = gateway.options.history.report(&scope, by).await?;
    if !accepts_csv(&headers) {
        return Ok(Json(report).into_response());
    }
    Ok((warning(&report.coverage), [(header::CONTENT_TYPE, CSV)], sheet::of_report(report, by)).into_response())
}

/// List each ended visit
///
/// They come by restaurant and then by time. A reservation that has ended with no visit has a row too.
#[utoipa::path(get, path = "/v1/reports/visits", tag = "Reports", security(("key" = [])), params(ReportQuery), responses((status = OK, content((Vec<VisitRow> = "application/json"), (String = "text/csv")))))]
pub async fn list_visits(
    State(gateway): State<Shared>,
    staff: Staff,
    Query(query): Query<ReportQuery>,
    headers: HeaderMap,
) -> Reply {
    let (scope, history) = (query.scope(&staff)?, &gateway.options.history);
    let permit = gateway.rate_limits.admit_stream(staff.watcher().owner)?;
    let _turn = gateway.rate_limits.take_turn(&staff.chain).await;
    let coverage = history.coverage(&scope).await?;
    let (media_type, start, end) = match accepts_csv(&headers) {
        true => (CSV, sheet::header_of_visits(), ""),
        false => ("application/json", "[".into(), "]"),
    };
    let mut separators = std::iter::once("").chain(std::iter::repeat(","));
    // An error ends the connection before the body is whole, so no client takes a part for all of it.
    let rows = history.visits(&scope).await?.map_ok(move |records| {
        let _open = &permit;
        let visits = records.into_iter().map(VisitRow::from);
        let as_json = |(visit, comma): (VisitRow, &str)| {
            comma.to_owned() + &serde_json::to_string(&visit).expect("a row is JSON")
        };
        if media_type == CSV {
            sheet::of_visits(visits.collect())
        } else {
            visits.zip(&mut separators).map(as_json).collect()
        }
    });
    let body = Body::from_stream(stream::iter([Ok(start)]).chain(rows).chain(stream::iter([Ok(end.to_owned())])));
    Ok((warning(&coverage), [(header::CONTENT_TYPE, media_type)], body).into_response())
}

/// Tell one party's story, with its texts
#[utoipa::path(get, path = "/v1/reports/story", tag = "Reports", security(("key" = [])), params(StoryQuery), responses((status = OK, body = Story)))]
pub async fn get_story(
    State(gateway): State<Shared>,
    staff: Staff,
    Query(query): Query<StoryQuery>,
) -> Reply<Json<Story>> {
    let scope = ReportQuery::default().scope(&staff)?;
    staff.check_owns(&query.restaurant)?;
    let story =
        gateway.options.history.story(&scope, &query.restaurant, &query.party_id, &gateway.options.texts).await?;
    if story.steps.is_empty() && story.visits.is_empty() { Err(Problem::unknown("party")) } else { Ok(Json(story)) }
}
