//! A cloakroom's routes. In a real rule set this file is `src/gateway/cloakroom/mod.rs`.

use axum::Json;
use axum::extract::{Path, State};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::Shared;
use super::problem::Reply;
use super::served::{Routes, Served};
use super::staff::Staff;
use crate::rules::cloakroom::Cloakroom;

impl Served for Cloakroom {
    type Figures = ();

    fn routes() -> Routes {
        Routes { with_key: OpenApiRouter::new().routes(routes!(count_coats)), ..Routes::default() }
    }
}

/// Count a cloakroom's coats
#[utoipa::path(get, path = "/v1/cloakrooms/{id}/coats", tag = "Cloakrooms", security(("key" = [])),
    responses((status = OK, body = i64)))]
async fn count_coats(State(gateway): State<Shared>, staff: Staff, Path(id): Path<String>) -> Reply<Json<i64>> {
    gateway.venue_for::<Cloakroom>(&staff, &id)?.read(|cloakroom| Ok(Json(cloakroom.coats())))
}
