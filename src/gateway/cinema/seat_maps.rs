//! Serves a show's seat map to a crowd. The whole map is written once for all who follow it, and a viewer may ask for
//! only the seats that change.

use std::sync::{Arc, Mutex};

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use axum::response::IntoResponse;
use serde::Deserialize;
use tokio::time::Instant;
use utoipa::IntoParams;

use crate::engine::Published;
use crate::gateway::clients::Client;
use crate::gateway::limits::StreamOwner;
use crate::gateway::live::{self, MIN_READ_INTERVAL, News};
use crate::gateway::problem::{Problem, Reply};
use crate::gateway::replicas::VenueReplica;
use crate::gateway::{Gateway, Shared};
use crate::rules::cinema::Cinema;
use crate::rules::cinema::view::{MapNews, MapVersion, SeatMap};
use crate::values::Time;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct MapQuery {
    /// If this is true, a stream sends `seats` events in place of the whole map, while only seats change. Each has the
    /// names of the seats that are `taken` and `freed`, and `seats_left`.
    changes: Option<bool>,
}

/// The latest whole map of a show, which its streams share.
type Latest = Mutex<Option<Rendering>>;

#[derive(Clone)]
struct Rendering {
    version: MapVersion,
    event: Bytes,
    made_at: Instant,
}

/// One stream of a map.
struct Viewer {
    venue: Arc<VenueReplica<Cinema>>,
    show_id: String,
    latest: Arc<Latest>,
    takes_changes: bool,
    /// What it has been sent so far.
    shown: Option<MapVersion>,
}

/// Read or follow a seat map
#[utoipa::path(get, path = "/v1/cinemas/{id}/shows/{show_id}", tag = "Catalog", params(MapQuery),
    responses((status = OK, content((SeatMap = "application/json"), (SeatMap = "text/event-stream")))))]
pub async fn get_seat_map(
    State(gateway): State<Shared>,
    client: Client,
    Path((id, show_id)): Path<(String, String)>,
    Query(query): Query<MapQuery>,
    headers: HeaderMap,
) -> Reply {
    let venue = gateway.venues::<Cinema>().find(&id)?;
    if !live::accepts_stream(&headers) {
        return Ok(Json(read_map(&gateway, &venue, &show_id)?.0).into_response());
    }
    // A stream that must fail gets an error status.
    venue.read(|cinema| cinema.map_news(&show_id, None, Time::now()).ok_or_else(unknown_show))?;
    let (changes, latest) = (venue.changes.subscribe(), venue.shared_view(&format!("map {show_id}")));
    let mut viewer = Viewer { venue, show_id, latest, takes_changes: query.changes == Some(true), shown: None };
    live::open_stream(gateway, StreamOwner::Public(client), changes, move |gateway| viewer.look(gateway))
}

impl Viewer {
    fn look(&mut self, gateway: &Gateway) -> Reply<News> {
        match self.news_since(self.shown.as_ref())? {
            MapNews::None => return Ok(News::default()),
            MapNews::Seats(changes, version) if self.takes_changes => {
                self.shown = Some(version);
                return Ok(News { event: Some(live::event("seats", &changes)), is_behind: false });
            }
            MapNews::Seats(..) | MapNews::All => {}
        }
        let (Rendering { version, event, .. }, is_behind) = self.recent_rendering(gateway)?;
        let is_new = self.shown.as_ref() != Some(&version);
        self.shown = Some(version);
        Ok(News { event: is_new.then_some(event), is_behind })
    }

    /// Returns the whole map as it was at most one read interval ago, and whether it has changed since.
    fn recent_rendering(&self, gateway: &Gateway) -> Reply<(Rendering, bool)> {
        let mut latest = self.latest.lock().expect("no panic holds the lock");
        if let Some(rendering) = &*latest {
            let is_behind = !matches!(self.news_since(Some(&rendering.version))?, MapNews::None);
            if !is_behind || rendering.made_at.elapsed() < MIN_READ_INTERVAL {
                return Ok((rendering.clone(), is_behind));
            }
        }
        let made_at = Instant::now();
        let (map, version) = read_map(gateway, &self.venue, &self.show_id)?;
        Ok((latest.insert(Rendering { version, event: live::event("state", &map), made_at }).clone(), false))
    }

    fn news_since(&self, version: Option<&MapVersion>) -> Reply<MapNews> {
        self.venue.read(|cinema| cinema.map_news(&self.show_id, version, Time::now()).ok_or_else(unknown_show))
    }
}

fn read_map(gateway: &Gateway, venue: &VenueReplica<Cinema>, show_id: &str) -> Reply<(SeatMap, MapVersion)> {
    let (mut map, version) =
        venue.read(|cinema| cinema.seat_map(&venue.id, show_id, Time::now()).ok_or_else(unknown_show))?;
    (map.consent, map.has_till) =
        (gateway.options.texts.consent(Cinema::VENUE, &venue.id), gateway.till(&venue.id).is_some());
    Ok((map, version))
}

fn unknown_show() -> Problem {
    Problem::unknown("show")
}
