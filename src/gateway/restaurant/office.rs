//! The routes that the back office needs for setting a restaurant up. The settings themselves are posted as events.

use std::collections::BTreeMap;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};

use super::reports::ReportQuery;
use crate::engine::Published;
use crate::gateway::Shared;
use crate::gateway::files::{self, unusable};
use crate::gateway::keys::KeyRole;
use crate::gateway::problem::Reply;
use crate::gateway::qr::Qr;
use crate::gateway::staff::Staff;
use crate::rules::restaurant::import;
use crate::rules::restaurant::simulation::own_demand::{self, Comparison};
use crate::rules::restaurant::{BOOKING_PAGE, DOOR_PAGE, Restaurant};
use crate::sheets::{Input, Mapping};
use crate::values::weekday;
use crate::wire::checks::invalid;

/// The demand of a comparison is that of so many weeks.
const WEEKS_OF_DEMAND: i64 = 8;

#[derive(Serialize, ToSchema)]
pub struct DoorLinks {
    /// It joins the line and books, and is meant for the door.
    join: DoorLink,
    /// It only books, and is meant to be published.
    booking: DoorLink,
    /// The HTML that puts the page for booking on another site.
    embed: String,
}

#[derive(Serialize, ToSchema)]
struct DoorLink {
    url: String,
    qr: Qr,
}

#[derive(Deserialize, IntoParams)]
pub struct Upload {
    /// The restaurant whose floor it is. That need not exist yet.
    restaurant: String,
    /// The sheet to read, in a workbook that has several.
    sheet: Option<String>,
    /// The encoding of a CSV file that is not UTF-8, such as windows-1252.
    encoding: Option<String>,
    /// The header of the tables' names, where it is not a usual one.
    table_column: Option<String>,
    /// The header of their seats, likewise.
    capacity_column: Option<String>,
}

/// A floor as a spreadsheet has it, in the fields of a `configure`. What the sheet has no column for is left out.
#[serde_with::skip_serializing_none]
#[derive(Serialize, ToSchema)]
pub struct FloorPreview {
    #[schema(value_type = Vec<Object>)]
    tables: Value,
    #[schema(value_type = Option<Vec<Object>>)]
    sections: Option<Value>,
    #[schema(value_type = Option<Vec<Object>>)]
    joinable: Option<Value>,
    /// How the file was read.
    notes: Vec<String>,
}

#[derive(Deserialize, IntoParams)]
pub struct WhichDays {
    /// Take the demand of this day of the week alone, such as friday.
    weekday: Option<String>,
}

/// Get a restaurant's links for guests, with their QR codes
#[utoipa::path(get, path = "/v1/restaurants/{id}/links", tag = "Back office", security(("key" = [])), responses((status = OK, body = DoorLinks)))]
pub async fn get_links(State(gateway): State<Shared>, staff: Staff, Path(id): Path<String>) -> Reply<Json<DoorLinks>> {
    gateway.venue_for::<Restaurant>(&staff, &id)?.read(|_| Ok(()))?;
    let [join, booking] = [DOOR_PAGE, BOOKING_PAGE].map(|page| {
        let url = gateway.options.links.link(page, &id, "", 0);
        DoorLink { qr: Qr::of(&url), url }
    });
    let style = "width:100%;max-width:480px;height:720px;border:0";
    let embed =
        format!(r#"<iframe src="{}" title="Book a table" allow="payment" style="{style}"></iframe>"#, booking.url);
    Ok(Json(DoorLinks { join, booking, embed }))
}

/// Read a floor plan from a spreadsheet
///
/// The body is a CSV file or a workbook. Nothing changes until you post what it returns in a `configure` or an `amend`.
#[utoipa::path(post, path = "/v1/floor-plans", tag = "Back office", security(("key" = [])), params(Upload), request_body(content = String, content_type = "application/octet-stream"), responses((status = OK, body = FloorPreview)))]
pub async fn read_floor_plan(
    State(gateway): State<Shared>,
    staff: Staff,
    Query(upload): Query<Upload>,
    body: Bytes,
) -> Reply<Json<FloorPreview>> {
    staff.check_is_one_of(&[KeyRole::Manager])?;
    staff.check_owns(&upload.restaurant)?;
    gateway.work_for(&staff, move || preview(upload, &body)).await.map(Json)
}

fn preview(upload: Upload, bytes: &[u8]) -> Reply<FloorPreview> {
    let [sheet, table_column, capacity_column] =
        [upload.sheet, upload.table_column, upload.capacity_column].map(|it| it.filter(|it| !it.is_empty()));
    let encoding = files::encoding(upload.encoding)?;
    let columns = [("table_id", table_column), ("capacity", capacity_column)];
    let columns = columns.into_iter().filter_map(|(field, header)| Some((field.to_owned(), header?))).collect();
    let input = Input { name: "the file", bytes, sheet: sheet.as_deref(), sheet_flag: "--sheet" };
    let read = import::floor(&input, &upload.restaurant, &Mapping { columns, encoding, ..Mapping::default() })
        .map_err(unusable)?;
    let mut floors = BTreeMap::new();
    for row in read.rows {
        let event: Value = serde_json::from_str(&row.event?).expect("an imported event is JSON");
        floors.insert(event["restaurant_id"].as_str().unwrap_or_default().to_owned(), event);
    }
    // A file may call its one restaurant by any name.
    let own = floors
        .remove(&upload.restaurant)
        .or_else(|| floors.pop_first().filter(|_| floors.is_empty()).map(|(_, it)| it));
    let several = || unusable(format!("the file has several restaurants, and none is {:?}", upload.restaurant));
    let mut event = own.ok_or_else(several)?;
    let [tables, sections, joinable] = ["tables", "sections", "joinable"].map(|field| event[field].take());
    let configure = json!({"event_id": "preview", "restaurant_id": "preview", "type": "configure", "tables": tables, "sections": sections, "joinable": joinable});
    Restaurant::decode(Some(configure.to_string().as_bytes()).into()).map_err(|why| unusable(why.detail))?;
    let given = |list: Value| Some(list).filter(|list| !list.is_null());
    Ok(FloorPreview { tables, sections: given(sections), joinable: given(joinable), notes: read.notes })
}

/// Compare seating settings on the restaurant's floor
///
/// Simulated guests come as the restaurant's own have in the last eight weeks. With under 50 of those, a usual evening is assumed.
#[utoipa::path(post, path = "/v1/restaurants/{id}/simulation", tag = "Back office", security(("key" = [])), params(WhichDays), responses((status = OK, body = Comparison)))]
pub async fn simulate(
    State(gateway): State<Shared>,
    staff: Staff,
    Path(id): Path<String>,
    Query(days): Query<WhichDays>,
) -> Reply<Json<Comparison>> {
    let venue = gateway.venue_for::<Restaurant>(&staff, &id)?;
    let mut scope = ReportQuery { restaurant: Some(id), ..ReportQuery::default() }.scope(&staff)?;
    let only = days.weekday.filter(|name| !name.is_empty());
    let only =
        only.map(|name| weekday(&name).ok_or_else(|| invalid("weekday", "must be such as friday"))).transpose()?;
    let (settings, today) = gateway.view_restaurant(&venue, |view| Ok((view.settings(), view.today())))?;
    // Today is not over, and would count as a quiet day.
    scope.until = today.saturating_sub(jiff::Span::new().days(1));
    scope.from = today.saturating_sub(jiff::Span::new().weeks(WEEKS_OF_DEMAND));
    let mut seen = own_demand::Seen::on(only);
    let add = |records: Vec<_>| {
        seen.add_day(&records);
        std::future::ready(Ok(()))
    };
    gateway.options.history.visits(&scope).await?.try_for_each(add).await?;
    gateway.work_for(&staff, move || Ok(own_demand::compare(settings, &seen)?)).await.map(Json)
}
