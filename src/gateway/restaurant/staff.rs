//! The routes by which a chain reads its restaurants.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::tonight::Quarter;
use crate::engine::{Published, Serials, public_id};
use crate::gateway::live::once_or_live;
use crate::gateway::problem::{Problem, Reply};
use crate::gateway::replicas::VenueReplica;
use crate::gateway::staff::Staff;
use crate::gateway::{Gateway, Shared};
use crate::rules::restaurant::view::{
    DiaryView, Door, GroupView, GuestContact, LineView, Party, Prospect, RestaurantView, TableView,
};
use crate::rules::restaurant::{DOOR_PAGE, Restaurant};
use crate::values::{Id, MAX_ID_BYTES, Time};
use crate::wire::checks::{self, Checked, invalid};
use crate::wire::{self, Count, Text};

/// All that a host stand shows.
#[derive(Serialize, ToSchema)]
pub struct Stand {
    restaurant: Door,
    /// Where guests can join the line by themselves.
    join_link: String,
    /// The present day of service.
    today: String,
    floor: Vec<TableView>,
    groups: Vec<GroupView>,
    line: LineView,
    /// The reservations of the next 24 hours.
    reservations: Vec<Party>,
    /// The figures for each quarter of an hour since 05:00.
    tonight: Vec<Quarter>,
}

#[derive(Deserialize, IntoParams)]
pub struct PartyQuery {
    size: i32,
    /// The features that the table must have, separated by commas.
    needs: Option<String>,
}

#[derive(Deserialize, IntoParams)]
pub struct Day {
    /// The day of service, such as 2027-03-05. Service past midnight belongs to the day before.
    date: Option<String>,
}

#[derive(Deserialize, IntoParams)]
pub struct Changing {
    /// The party whose reservation is being changed, and so is not in its own way.
    party_id: Option<String>,
}

#[derive(Deserialize, IntoParams)]
pub struct WhichParty {
    party_id: String,
}

#[derive(Deserialize, ToSchema)]
pub struct Search {
    /// Words of a name, or three or more digits of a phone.
    text: String,
}

#[derive(Serialize, ToSchema)]
pub struct Chain {
    restaurants: Vec<NamedRestaurant>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, ToSchema)]
struct NamedRestaurant {
    id: String,
    name: Option<String>,
    timezone: String,
}

impl Gateway {
    /// Calls `look` with a view of a restaurant as it is now. The restaurant is locked meanwhile.
    pub fn view_restaurant<T>(
        &self,
        venue: &VenueReplica<Restaurant>,
        look: impl FnOnce(RestaurantView<'_>) -> Reply<T>,
    ) -> Reply<T> {
        let sender = self.options.texts.sender_of(Restaurant::VENUE, &venue.id);
        let has_opted_out = &|phone| self.opt_outs.has(phone, sender.as_deref());
        let Serials { salt, next: next_serial } = venue.serials();
        let public_id = &|serial| public_id(salt, serial);
        venue.read(|restaurant| {
            look(RestaurantView { restaurant, now: Time::now(), has_opted_out, public_id, next_serial })
        })
    }

    /// Returns what the public may see of a restaurant, with the words by which a guest consents to texts.
    pub fn door(&self, restaurant_id: &str, view: RestaurantView<'_>) -> Door {
        let (language, consents) = self.options.texts.consents(Restaurant::VENUE, restaurant_id);
        view.door(language, consents)
    }

    /// Reads a restaurant for a caller with a key, and refuses one that is not of the caller's chain.
    fn view_for_staff<T>(
        &self,
        staff: &Staff,
        id: &str,
        look: impl FnOnce(RestaurantView<'_>) -> Reply<T>,
    ) -> Reply<Json<T>> {
        let venue = self.venue_for::<Restaurant>(staff, id)?;
        self.view_restaurant(&venue, look).map(Json)
    }
}

impl PartyQuery {
    /// Returns the party's size and the features that it needs, if both are valid.
    pub fn check(self) -> Checked<(u32, Vec<Id>)> {
        let needs = Vec::from_iter(self.needs.iter().flat_map(|needs| needs.split(',')).map(Text::from));
        let size = checks::between(1, u32::MAX, "size", Count(self.size))?;
        let needs = checks::labels("needs", &needs)?;
        Ok((size, needs))
    }
}

impl Day {
    pub fn check(self) -> Checked<Option<Date>> {
        let Some(date) = self.date else { return Ok(None) };
        let day = date.parse().ok().filter(|day: &Date| (1970..9999).contains(&day.year()));
        day.map(Some).ok_or_else(|| invalid("date", "must be such as 2027-03-05"))
    }
}

/// List the ids of the chain's restaurants
#[utoipa::path(get, path = "/v1/restaurants", tag = "Restaurants", security(("key" = [])), responses((status = OK, body = Vec<String>)))]
pub async fn list_restaurants(State(gateway): State<Shared>, staff: Staff) -> Json<Vec<Id>> {
    let own = gateway.venues::<Restaurant>().all(|id| staff.owns(id));
    Json(own.iter().filter(|venue| venue.exists()).map(|venue| venue.id.clone()).collect())
}

/// List the chain's restaurants with their names
#[utoipa::path(get, path = "/v1/chain", tag = "Restaurants", security(("key" = [])),
    responses((status = OK, body = Chain)))]
pub async fn get_chain(State(gateway): State<Shared>, staff: Staff) -> Json<Chain> {
    let own = gateway.venues::<Restaurant>().all(|id| staff.owns(id));
    let named = own.iter().filter_map(|venue| {
        let (name, timezone) = gateway.view_restaurant(venue, |view| Ok((view.name(), view.timezone()))).ok()?;
        Some(NamedRestaurant { id: venue.id.to_string(), name: name.map(Into::into), timezone })
    });
    Json(Chain { restaurants: named.collect() })
}

/// Read or follow a whole restaurant
#[utoipa::path(get, path = "/v1/restaurants/{id}", tag = "Restaurants", security(("key" = [])),
    responses((status = OK, content((Stand = "application/json"), (Stand = "text/event-stream")))))]
pub async fn get_restaurant(
    State(gateway): State<Shared>,
    staff: Staff,
    Path(id): Path<String>,
    headers: HeaderMap,
) -> Reply {
    let venue = gateway.venue_for::<Restaurant>(&staff, &id)?;
    let join_link = gateway.options.links.link(DOOR_PAGE, &id, "", 0);
    once_or_live(gateway, &headers, staff.watcher(), (venue, "stand"), move |gateway, venue| {
        read_stand(gateway, venue, &join_link)
    })
}

fn read_stand(gateway: &Gateway, venue: &VenueReplica<Restaurant>, join_link: &str) -> Reply<Stand> {
    gateway.view_restaurant(venue, |view| {
        Ok(Stand {
            restaurant: gateway.door(&venue.id, view),
            join_link: join_link.to_owned(),
            today: view.today().to_string(),
            floor: view.tables(),
            groups: view.groups(),
            line: view.line(),
            reservations: view.reservations(None),
            tonight: gateway.venues::<Restaurant>().figures.since(&venue.id, view.dawn()),
        })
    })
}

/// Read the settings
///
/// The reply has what a `configure` would need to make the restaurant as it is, and the `version` to give as `expected_version`.
#[utoipa::path(get, path = "/v1/restaurants/{id}/settings", tag = "Restaurants", security(("key" = [])), responses((status = OK, body = ref("#/components/schemas/RestaurantSettings"))))]
pub async fn get_settings(
    State(gateway): State<Shared>,
    staff: Staff,
    Path(id): Path<String>,
) -> Reply<Json<serde_json::Value>> {
    gateway.view_for_staff(&staff, &id, |view| Ok(view.settings()))
}

/// Read the floor
#[utoipa::path(get, path = "/v1/restaurants/{id}/floor", tag = "Restaurants", security(("key" = [])), responses((status = OK, body = Vec<TableView>)))]
pub async fn get_floor(
    State(gateway): State<Shared>,
    staff: Staff,
    Path(id): Path<String>,
) -> Reply<Json<Vec<TableView>>> {
    gateway.view_for_staff(&staff, &id, |view| Ok(view.tables()))
}

/// Read the line
#[utoipa::path(get, path = "/v1/restaurants/{id}/line", tag = "Restaurants", security(("key" = [])), responses((status = OK, body = LineView)))]
pub async fn get_line(State(gateway): State<Shared>, staff: Staff, Path(id): Path<String>) -> Reply<Json<LineView>> {
    gateway.view_for_staff(&staff, &id, |view| Ok(view.line()))
}

/// Quote a wait for a party that has not joined
#[utoipa::path(get, path = "/v1/restaurants/{id}/quote", tag = "Restaurants", security(("key" = [])), params(PartyQuery), responses((status = OK, body = Prospect)))]
pub async fn get_quote(
    State(gateway): State<Shared>,
    staff: Staff,
    Path(id): Path<String>,
    Query(party): Query<PartyQuery>,
) -> Reply<Json<Prospect>> {
    let (size, needs) = party.check()?;
    gateway.view_for_staff(&staff, &id, |view| Ok(view.prospect(size, &needs)?))
}

/// List a day's reservations, or those of the next 24 hours
#[utoipa::path(get, path = "/v1/restaurants/{id}/reservations", tag = "Restaurants", security(("key" = [])), params(Day), responses((status = OK, body = Vec<Party>)))]
pub async fn list_reservations(
    State(gateway): State<Shared>,
    staff: Staff,
    Path(id): Path<String>,
    Query(day): Query<Day>,
) -> Reply<Json<Vec<Party>>> {
    gateway.view_for_staff(&staff, &id, |view| Ok(view.reservations(day.check()?)))
}

/// Read or follow a day's diary
#[utoipa::path(get, path = "/v1/restaurants/{id}/diary", tag = "Restaurants", security(("key" = [])), params(Day),
    responses((status = OK, content((DiaryView = "application/json"), (DiaryView = "text/event-stream")))))]
pub async fn get_diary(
    State(gateway): State<Shared>,
    staff: Staff,
    Path(id): Path<String>,
    Query(day): Query<Day>,
    headers: HeaderMap,
) -> Reply {
    let venue = gateway.venue_for::<Restaurant>(&staff, &id)?;
    let day = day.check()?;
    let name = format!("diary {day:?}");
    once_or_live(gateway, &headers, staff.watcher(), (venue, &name), move |gateway, venue| {
        gateway.view_restaurant(venue, |view| {
            Ok(view.diary(day.unwrap_or(view.today())).ok_or_else(|| invalid("date", "is too far ahead"))?)
        })
    })
}

/// Find parties and reservations by name or phone
///
/// It is a POST so that no phone is in a URL. The reply has at most 50.
#[utoipa::path(post, path = "/v1/restaurants/{id}/search", tag = "Restaurants", security(("key" = [])),
    request_body = Search, responses((status = OK, body = Vec<Party>)))]
pub async fn search(
    State(gateway): State<Shared>,
    staff: Staff,
    Path(id): Path<String>,
    body: Bytes,
) -> Reply<Json<Vec<Party>>> {
    let Search { text } = wire::from_json(&body)?;
    let text = checks::within(MAX_ID_BYTES, "text", text.into())?;
    gateway.view_for_staff(&staff, &id, |view| Ok(view.search(&text)))
}

/// Read a party's phone and email
#[utoipa::path(get, path = "/v1/restaurants/{id}/contact", tag = "Restaurants", security(("key" = [])),
    params(WhichParty), responses((status = OK, body = GuestContact)))]
pub async fn get_contact(
    State(gateway): State<Shared>,
    staff: Staff,
    Path(id): Path<String>,
    Query(which): Query<WhichParty>,
) -> Reply<Json<GuestContact>> {
    gateway.view_for_staff(&staff, &id, |view| view.contact(&which.party_id).ok_or_else(|| Problem::unknown("party")))
}

/// List the times that a party could book on a day
#[utoipa::path(get, path = "/v1/restaurants/{id}/availability", tag = "Restaurants", security(("key" = [])), params(Day, PartyQuery, Changing), responses((status = OK, body = Vec<Time>)))]
pub async fn get_availability(
    State(gateway): State<Shared>,
    staff: Staff,
    Path(id): Path<String>,
    Query(day): Query<Day>,
    Query(party): Query<PartyQuery>,
    Query(changing): Query<Changing>,
) -> Reply<Json<Vec<Time>>> {
    let day = checks::needed("date", day.check()?)?;
    let (size, needs) = party.check()?;
    gateway.view_for_staff(&staff, &id, |view| Ok(view.availability(day, size, &needs, changing.party_id.as_deref())))
}
