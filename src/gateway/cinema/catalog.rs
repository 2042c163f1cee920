//! The routes that show what is on. None of them needs a key.

use std::collections::{BTreeMap, BTreeSet};

use axum::Json;
use axum::extract::{Query, State};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::gateway::clients::Client;

use crate::gateway::{Gateway, Shared};
use crate::rules::cinema::Cinema;
use crate::rules::cinema::view::Listing;
use crate::values::Time;

const MAX_SHOWS: usize = 1000;

#[derive(Deserialize, IntoParams)]
pub struct CityQuery {
    city: String,
}

#[derive(Deserialize, IntoParams)]
pub struct MovieQuery {
    /// The movie's title. Ids are not used here, since each chain has its own.
    movie: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Movie {
    title: String,
    shows: usize,
}

/// List the cities that have a cinema
#[utoipa::path(get, path = "/v1/cities", tag = "Catalog", responses((status = OK, body = Vec<String>)))]
pub async fn list_cities(State(gateway): State<Shared>, _: Client) -> Json<BTreeSet<String>> {
    let mut cities = BTreeSet::new();
    for venue in gateway.venues::<Cinema>().all(|_| true) {
        if let Ok(city) = venue.read(|cinema| Ok(cinema.city().to_owned())) {
            cities.insert(city);
        }
    }
    Json(cities)
}

/// List the movies that are on sale in a city
#[utoipa::path(get, path = "/v1/movies", tag = "Catalog", params(CityQuery), responses((status = OK, body = Vec<Movie>)))]
pub async fn list_movies(State(gateway): State<Shared>, _: Client, Query(place): Query<CityQuery>) -> Json<Vec<Movie>> {
    let mut shows = BTreeMap::new();
    each_show(&gateway, &place.city, |show| *shows.entry(show.title).or_default() += 1);
    Json(shows.into_iter().map(|(title, shows)| Movie { title, shows }).collect())
}

/// List the next 1,000 shows that are on sale in a city
#[utoipa::path(get, path = "/v1/shows", tag = "Catalog", params(CityQuery, MovieQuery), responses((status = OK, body = Vec<Listing>)))]
pub async fn list_shows(
    State(gateway): State<Shared>,
    _: Client,
    Query(place): Query<CityQuery>,
    Query(film): Query<MovieQuery>,
) -> Json<Vec<Listing>> {
    let mut shows = Vec::new();
    each_show(&gateway, &place.city, |show| {
        if film.movie.as_ref().is_none_or(|title| *title == show.title) {
            shows.push(show);
        }
    });
    shows.sort_by(|one, other| one.order().cmp(&other.order()));
    shows.truncate(MAX_SHOWS);
    Json(shows)
}

/// Calls `on_show` with every show that is on sale in a city. A cinema that cannot be read is left out.
fn each_show(gateway: &Gateway, city: &str, mut on_show: impl FnMut(Listing)) {
    for venue in gateway.venues::<Cinema>().all(|_| true) {
        let listings = venue.read(|cinema| {
            if cinema.city() != city {
                return Ok(Vec::new());
            }
            Ok(Vec::from_iter(cinema.listings(&venue.id, Time::now())))
        });
        for show in listings.unwrap_or_default() {
            on_show(show);
        }
    }
}
