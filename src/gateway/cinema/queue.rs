//! The routes of a show's waiting room.
//!
//! A visitor's ticket is a number and its signature, so a gateway keeps nothing for anybody. Visitors who come at about
//! the same time get their numbers with one event, and a poll is answered from the copy of the cinema.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::request::Parts;
use serde::Serialize;
use serde_json::json;
use tokio::sync::oneshot;
use utoipa::ToSchema;

use crate::gateway::clients::Client;
use crate::gateway::problem::{Problem, Reply};
use crate::gateway::replicas::VenueReplica;
use crate::gateway::request_id::EventId;
use crate::gateway::submitter::Decision;
use crate::gateway::{Gateway, Shared};
use crate::rules::cinema::view::Turn;
use crate::rules::cinema::{Cinema, QUEUE_PAGE};
use crate::texts::Token;
use crate::values::Time;

/// Visitors are gathered for this long, so a gateway sends at most twenty events a second for a show.
const GATHERING: Duration = Duration::from_millis(50);

/// Those who are waiting for a number, in the order in which they came.
type Gathered = Mutex<Vec<oneshot::Sender<Reply<u32>>>>;

#[derive(Serialize, ToSchema)]
pub struct Joined {
    /// Keep it: it is the visitor's place. Polls and the hold need it.
    ticket: String,
    turn: Turn,
}

/// Join a show's waiting room
///
/// Each request gives a new place. Those who join before sales open are put in a random order, and later ones follow as
/// they come.
#[utoipa::path(post, path = "/v1/cinemas/{id}/shows/{show_id}/queue", tag = "Waiting room", responses((status = OK, body = Joined)))]
pub async fn join_queue(
    State(gateway): State<Shared>,
    client: Client,
    Path((id, show_id)): Path<(String, String)>,
) -> Reply<Json<Joined>> {
    let venue = gateway.venues::<Cinema>().find(&id)?;
    let seed = room_seed(&venue, &show_id)?;
    gateway.rate_limits.admit_claim(client)?;
    let (sender, number) = oneshot::channel();
    let gathered = venue.shared_view::<Gathered>(&format!("queue {show_id}"));
    let is_first = {
        let mut gathered = gathered.lock().expect("no panic holds the lock");
        gathered.push(sender);
        gathered.len() == 1
    };
    if is_first {
        // This is a task of its own, since the first visitor may hang up.
        tokio::spawn(give_numbers(gateway.clone(), id.clone(), show_id.clone(), gathered));
    }
    let number = number.await.map_err(|_| not_joined())??;
    let token = signatures(&gateway, &id, &show_id, seed, number).next().expect("there is always a secret");
    Ok(Json(Joined { ticket: format!("{number}.{token}"), turn: read_turn(&venue, &show_id, number)? }))
}

async fn give_numbers(gateway: Shared, cinema_id: String, show_id: String, gathered: Arc<Gathered>) {
    tokio::time::sleep(GATHERING).await;
    let mut visitors = std::mem::take(&mut *gathered.lock().expect("no panic holds the lock"));
    visitors.retain(|visitor| !visitor.is_closed());
    if visitors.is_empty() {
        return;
    }
    let request = EventId::of(&[b"chance", &rand::random::<[u8; 16]>()]).into();
    let event = json!({"type": "join_queue", "cinema_id": cinema_id, "show_id": show_id, "quantity": visitors.len()});
    // Without an outcome the senders are dropped, which tells each visitor to try again.
    let Ok(Decision::Made(outcome)) = gateway.events::<Cinema>().post(request, event, &gateway).await else { return };
    for (index, visitor) in (0..).zip(visitors) {
        let number = outcome["queue_number"].as_u64().map(|first| first as u32 + index);
        _ = visitor.send(number.ok_or_else(|| Problem::rejected(outcome.clone())));
    }
}

/// Ask how a visitor stands
///
/// Ask again after its `poll_seconds`. Any gateway can answer.
#[utoipa::path(get, path = "/v1/cinemas/{id}/shows/{show_id}/queue/{ticket}", tag = "Waiting room", responses((status = OK, body = Turn)))]
pub async fn get_turn(
    State(gateway): State<Shared>,
    Path((id, show_id, ticket)): Path<(String, String, String)>,
    request: Parts,
) -> Reply<Json<Turn>> {
    let venue = gateway.venues::<Cinema>().find(&id);
    let turn = venue.and_then(|venue| read_turn(&venue, &show_id, number_on(&gateway, &venue, &show_id, &ticket)?));
    // Only a bad ticket counts against its address. Counting the good ones would take memory for each visitor, and
    // would turn away a crowd that shares a network.
    if turn.is_err() {
        gateway.rate_limits.admit_client(Client::of(&request, gateway.options.limits.proxies))?;
    }
    turn.map(Json)
}

/// Returns the number on a ticket, if a gateway has signed it for this waiting room.
pub fn number_on(gateway: &Gateway, venue: &VenueReplica<Cinema>, show_id: &str, ticket: &str) -> Reply<u32> {
    let seed = room_seed(venue, show_id)?;
    let parts = ticket.split_once('.').and_then(|(number, token)| number.parse().ok().zip(Token::read(token)));
    let is_signed = |&(number, token): &(u32, Token)| {
        signatures(gateway, &venue.id, show_id, seed, number).any(|own| own.is_same(token))
    };
    let forged = || Problem::refusal("unknown_ticket", "this ticket is not one of this waiting room");
    parts.filter(is_signed).map(|(number, _)| number).ok_or_else(forged)
}

fn signatures(
    gateway: &Gateway,
    cinema_id: &str,
    show_id: &str,
    seed: u64,
    number: u32,
) -> impl Iterator<Item = Token> {
    gateway.options.links.tokens(QUEUE_PAGE, cinema_id, show_id, (seed << 32 | u64::from(number)).cast_signed())
}

fn room_seed(venue: &VenueReplica<Cinema>, show_id: &str) -> Reply<u64> {
    venue.read(|cinema| cinema.room_seed(show_id).ok_or_else(no_room))
}

fn read_turn(venue: &VenueReplica<Cinema>, show_id: &str, number: u32) -> Reply<Turn> {
    venue.read(|cinema| cinema.turn(show_id, number, Time::now()).ok_or_else(no_room))
}

fn no_room() -> Problem {
    Problem::refusal("no_waiting_room", "there is no such show with a waiting room")
}

fn not_joined() -> Problem {
    Problem::unavailable("not_joined", "the waiting room has not answered in time; ask again")
}
