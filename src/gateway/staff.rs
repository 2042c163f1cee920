//! Decides what the holder of an API key may do.

use std::ops::Deref;
use std::sync::Arc;

use axum::Json;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{StatusCode, header};

use super::Shared;
use super::clients::Client;
use super::keys::{self, KeyHash, KeyHolder, KeyRole, Keys};
use super::problem::{Problem, Reply};
use crate::values::{Time, chain_of};

/// The roles that may read a rule set's venues, each with lists of the events that it may send. A system key needs no
/// entry, and any other is refused a new event until it is listed.
pub type Grants = &'static [(KeyRole, &'static [&'static [&'static str]])];

/// A caller that has shown a chain's key. Extracting it counts one request against the chain's rate.
#[derive(Clone)]
pub struct Staff {
    holder: Arc<KeyHolder>,
    hash: KeyHash,
}

/// Read what this key is for
#[utoipa::path(get, path = "/v1/key", tag = "Keys", security(("key" = [])), responses((status = OK, body = KeyHolder)))]
pub async fn get_key(staff: Staff) -> Json<KeyHolder> {
    Json(KeyHolder::clone(&staff))
}

impl Staff {
    /// Whether a person acts with this key, now, and not a system that reports what has happened.
    pub fn is_person(&self) -> bool {
        self.role != KeyRole::System
    }

    pub fn owns(&self, venue_id: &str) -> bool {
        self.check_owns(venue_id).is_ok()
    }

    /// Refuses a venue that the key does not reach. The refusal is the same whether or not the venue exists.
    pub fn check_owns(&self, venue_id: &str) -> Reply<()> {
        if chain_of(venue_id) != &*self.chain {
            return Err(Problem::forbidden("other_chain", "this key is for another chain"));
        }
        match &self.venues {
            Some(own) if own.binary_search_by(|id| id.as_str().cmp(venue_id)).is_err() => {
                Err(Problem::forbidden("other_venue", "this key is for other venues of the chain"))
            }
            _ => Ok(()),
        }
    }

    pub fn check_may_send(&self, kind: &str, grants: Grants) -> Reply<()> {
        let mut own = grants.iter().filter(|(role, _)| *role == self.role).flat_map(|(_, lists)| *lists);
        self.check_role(own.any(|events| events.contains(&kind)))
    }

    pub fn check_may_read(&self, grants: Grants) -> Reply<()> {
        self.check_role(grants.iter().any(|(role, _)| *role == self.role))
    }

    pub fn check_is_one_of(&self, roles: &[KeyRole]) -> Reply<()> {
        self.check_role(roles.contains(&self.role))
    }

    /// Refuses a key that has been revoked or changed, or has ended, since it was shown.
    pub fn check_still_valid(&self, keys: &Keys) -> Reply<()> {
        match keys.find(&self.hash) {
            Some(holder) if holder != self.holder => {
                Err(Problem::unavailable("key_changed", "this key has changed; ask again"))
            }
            Some(holder) if holder.expires_at.is_some_and(|end| end <= Time::now()) => {
                Err(Problem::new(StatusCode::UNAUTHORIZED, "key_expired", "this key has ended; ask for a new one"))
            }
            Some(_) => Ok(()),
            None => Err(no_key()),
        }
    }

    fn check_role(&self, is_granted: bool) -> Reply<()> {
        match self.role {
            role if role == KeyRole::System || is_granted => Ok(()),
            KeyRole::Host => Err(Problem::forbidden("host_key", "a host's key may not do this")),
            role => Err(Problem::forbidden(
                "other_role",
                &format!("a key with the role {} may not do this", <&str>::from(role)),
            )),
        }
    }
}

impl Deref for Staff {
    type Target = KeyHolder;

    fn deref(&self) -> &KeyHolder {
        &self.holder
    }
}

impl FromRequestParts<Shared> for Staff {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, gateway: &Shared) -> Reply<Self> {
        let keys = &gateway.options.keys;
        let found = bearer_key(request).map(keys::hash).and_then(|hash| Some(Self { holder: keys.find(&hash)?, hash }));
        let Some(staff) = found else {
            // A request without a valid key counts against its address, so that guessing keys is limited.
            Client::from_request_parts(request, gateway).await?;
            return Err(no_key());
        };
        staff.check_still_valid(keys)?;
        gateway.rate_limits.admit_chain(&staff.chain, 1)?;
        Ok(staff)
    }
}

/// Returns the key in a request's `Authorization: Bearer` header.
fn bearer_key(request: &Parts) -> Option<&str> {
    let authorization = request.headers.get(header::AUTHORIZATION)?.to_str().ok()?;
    let (scheme, key) = authorization.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(key.trim())
}

fn no_key() -> Problem {
    Problem::new(StatusCode::UNAUTHORIZED, "no_key", "send a chain's key as Authorization: Bearer KEY")
}
