//! The route by which a chain reads a cinema's settings back.

use axum::Json;
use axum::extract::{Path, State};
use serde_json::Value;

use crate::gateway::Shared;
use crate::gateway::problem::Reply;
use crate::gateway::staff::Staff;
use crate::rules::cinema::Cinema;

/// Read a cinema's settings
///
/// These are the fields of a `configure` that would make the cinema as it is, and their `version`. It takes a system key.
#[utoipa::path(get, path = "/v1/cinemas/{id}/settings", tag = "Catalog", security(("key" = [])),
    responses((status = OK, body = ref("#/components/schemas/CinemaSettings"))))]
pub async fn get_cinema_settings(
    State(gateway): State<Shared>,
    staff: Staff,
    Path(id): Path<String>,
) -> Reply<Json<Value>> {
    let venue = gateway.venue_for::<Cinema>(&staff, &id)?;
    venue.read(|cinema| Ok(cinema.settings())).map(Json)
}
