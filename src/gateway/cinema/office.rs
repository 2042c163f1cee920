//! The routes that a cinema's staff need for setting it up and running it. The changes themselves are posted as events.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, header};
use axum::response::IntoResponse;
use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use crate::engine::Published;
use crate::gateway::Shared;
use crate::gateway::files::{self, CSV, accepts_csv, unusable, warning};
use crate::gateway::keys::KeyRole;
use crate::gateway::problem::Reply;
use crate::gateway::staff::Staff;
use crate::history::report::{self, Coverage, Scope};
use crate::history::sales::{self, SalesGrouping, SalesRow};
use crate::history::sheet;
use crate::rules::cinema::Cinema;
use crate::rules::cinema::import::pretix;
use crate::rules::cinema::import::schedule::{self, Schedule};
use crate::rules::cinema::view::{BlockedSeats, NamedCinema, ProgrammeEntry};
use crate::sheets::{Clock, Input, Mapping};
use crate::values::Time;
use crate::wire::checks::invalid;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub struct ShowDays {
    /// The first day in the cinema's zone, such as 2027-03-05. It is today by default.
    from: Option<String>,
    /// The last day, which is included. It is six days later by default.
    until: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub struct SalesQuery {
    /// The first day on which shows start, such as 2027-03-05. It is four weeks before `until` by default.
    from: Option<String>,
    /// The last such day, which is included. It is about today by default.
    until: Option<String>,
    /// What each row is of. It is `show` by default.
    #[param(inline)]
    by: Option<SalesGrouping>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub struct ScheduleUpload {
    /// The sheet to read, in a workbook that has several.
    sheet: Option<String>,
    /// The encoding of a CSV file that is not UTF-8, such as windows-1252.
    encoding: Option<String>,
    /// The form of dates that could be read in two ways, such as %d/%m/%Y.
    date_format: Option<String>,
    /// The year of dates that have none.
    year: Option<i16>,
    /// `24h` or `pm`, for times such as 7:30.
    clock: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Programme {
    shows: Vec<ProgrammeEntry>,
    /// The seats that are off sale at every show of their screen.
    blocked: Vec<BlockedSeats>,
}

#[derive(Serialize, ToSchema)]
pub struct Sales {
    from: String,
    until: String,
    rows: Vec<SalesRow>,
    coverage: Coverage,
}

#[derive(Serialize, ToSchema)]
pub struct SeatingPlan {
    /// A screen's `rows`, as a `configure` has them.
    #[schema(value_type = Vec<Object>)]
    rows: Value,
}

/// List the chain's cinemas with their names
#[utoipa::path(get, path = "/v1/cinemas", tag = "Cinema staff", security(("key" = [])), responses((status = OK, body = Vec<NamedCinema>)))]
pub async fn list_cinemas(State(gateway): State<Shared>, staff: Staff) -> Reply<Json<Vec<NamedCinema>>> {
    staff.check_is_one_of(&[KeyRole::Manager, KeyRole::Counter, KeyRole::Usher, KeyRole::Analyst])?;
    let own = gateway.venues::<Cinema>().all(|id| staff.owns(id));
    Ok(Json(own.iter().filter_map(|venue| venue.read(|cinema| Ok(cinema.named(&venue.id))).ok()).collect()))
}

/// Read a cinema's settings
///
/// These are the fields of a `configure` that would make the cinema as it is, and their `version`.
#[utoipa::path(get, path = "/v1/cinemas/{id}/settings", tag = "Cinema staff", security(("key" = [])), responses((status = OK, body = ref("#/components/schemas/CinemaSettings"))))]
pub async fn get_cinema_settings(
    State(gateway): State<Shared>,
    staff: Staff,
    Path(id): Path<String>,
) -> Reply<Json<Value>> {
    gateway.venue_for::<Cinema>(&staff, &id)?.read(|cinema| Ok(cinema.settings())).map(Json)
}

/// List the shows of some days, with their sales and waiting rooms
#[utoipa::path(get, path = "/v1/cinemas/{id}/programme", tag = "Cinema staff", security(("key" = [])), params(ShowDays), responses((status = OK, body = Programme)))]
pub async fn get_programme(
    State(gateway): State<Shared>,
    staff: Staff,
    Path(id): Path<String>,
    Query(days): Query<ShowDays>,
) -> Reply<Json<Programme>> {
    let days = (report::day("from", days.from.as_deref())?, report::day("until", days.until.as_deref())?);
    let venue = gateway.venue_for::<Cinema>(&staff, &id)?;
    venue.read(|cinema| {
        Ok(Json(Programme { shows: cinema.programme(&id, days, Time::now()), blocked: cinema.blocked_seats() }))
    })
}

/// Sum up sales by show or by day, from the history
#[utoipa::path(get, path = "/v1/cinemas/{id}/sales", tag = "Reports", security(("key" = [])), params(SalesQuery), responses((status = OK, content((Sales = "application/json"), (String = "text/csv")))))]
pub async fn get_sales(
    State(gateway): State<Shared>,
    staff: Staff,
    Path(id): Path<String>,
    Query(query): Query<SalesQuery>,
    headers: HeaderMap,
) -> Reply {
    staff.check_is_one_of(&[KeyRole::Manager, KeyRole::Analyst])?;
    staff.check_owns(&id)?;
    let (from, until) = report::days(query.from.as_deref(), query.until.as_deref(), Time::now())?;
    let scope = Scope { venue_kind: Cinema::VENUE, chain: (*staff.chain).into(), venues: None, from, until };
    let _turn = gateway.rate_limits.take_turn(&staff.chain).await;
    let coverage = gateway.options.history.coverage(&scope).await?;
    let rows = sales::sum_up(gateway.options.history.sales(&scope, &id).await?, query.by.unwrap_or_default());
    Ok(match accepts_csv(&headers) {
        true => (warning(&coverage), [(header::CONTENT_TYPE, CSV)], sheet::of_sales(rows)).into_response(),
        false => Json(Sales { from: from.to_string(), until: until.to_string(), rows, coverage }).into_response(),
    })
}

/// Read a hall from a seating plan of pretix
///
/// Nothing changes until you post the rows that it returns as a screen's, in a `configure` or an `amend`.
#[utoipa::path(post, path = "/v1/seating-plans", tag = "Cinema staff", security(("key" = [])), request_body = Object, responses((status = OK, body = SeatingPlan)))]
pub async fn read_seating_plan(State(gateway): State<Shared>, staff: Staff, body: Bytes) -> Reply<Json<SeatingPlan>> {
    staff.check_is_one_of(&[KeyRole::Manager])?;
    let rows = gateway.work_for(&staff, move || pretix::rows(&body).map_err(unusable)).await?;
    Ok(Json(SeatingPlan { rows: serde_json::json!(rows) }))
}

/// Read a schedule from a spreadsheet
///
/// The body is a CSV file or a workbook. Nothing changes until you post each show that it returns as a `schedule_show`.
#[utoipa::path(post, path = "/v1/cinemas/{id}/schedules", tag = "Cinema staff", security(("key" = [])), params(ScheduleUpload), request_body(content = String, content_type = "application/octet-stream"), responses((status = OK, body = Schedule)))]
pub async fn read_schedule(
    State(gateway): State<Shared>,
    staff: Staff,
    Path(id): Path<String>,
    Query(upload): Query<ScheduleUpload>,
    body: Bytes,
) -> Reply<Json<Schedule>> {
    staff.check_is_one_of(&[KeyRole::Manager])?;
    let setting = gateway.venue_for::<Cinema>(&staff, &id)?.read(|cinema| Ok(cinema.schedule_setting()))?;
    let [sheet, date_format, clock] =
        [upload.sheet, upload.date_format, upload.clock].map(|it| it.filter(|it| !it.is_empty()));
    let clock = clock
        .map(|name| Clock::from_str(&name, true))
        .transpose()
        .map_err(|_| invalid("clock", "must be 24h or pm"))?;
    let mapping = Mapping {
        encoding: files::encoding(upload.encoding)?,
        date_format,
        year: upload.year,
        clock,
        ..Mapping::default()
    };
    let read = move || {
        let input = Input { name: "the file", bytes: &body, sheet: sheet.as_deref(), sheet_flag: "--sheet" };
        schedule::read(&input, &mapping, &setting).map_err(unusable)
    };
    gateway.work_for(&staff, read).await.map(Json)
}
