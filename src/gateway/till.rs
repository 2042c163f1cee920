//! How a guest pays through a page, whatever for.

use std::sync::Arc;

use axum::Json;
use axum::http::HeaderMap;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::Gateway;
use super::clients::LinkHolder;
use super::problem::{Problem, Reply};
use super::replicas::VenueReplica;
use super::served::Served;
use super::stripe_hooks::in_doubt;
use super::submitter::public_id;
use crate::outside::payments::PaymentProvider;
use crate::payment::{ATTENDED, Kind};
use crate::values::Time;
use crate::wire;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Paying {
    /// A Stripe PaymentMethod's id.
    method: String,
}

/// How a page takes a card.
#[derive(Serialize, ToSchema)]
#[serde(tag = "provider", rename_all = "lowercase")]
pub enum Till {
    Test,
    Stripe { publishable_key: String, account: Option<String> },
}

#[derive(Serialize, ToSchema)]
pub struct Challenge {
    /// The secret with which Stripe.js shows the bank's challenge. It is null if the bank asks for nothing.
    client_secret: Option<String>,
}

/// A booking or a deposit that a guest's link has opened.
pub struct Payable<R> {
    pub venue: Arc<VenueReplica<R>>,
    pub booking_id: String,
    pub has_been_tried: bool,
}

impl Gateway {
    /// Returns how a venue's page takes a card, or `None` if it takes no payment here.
    pub(super) fn till(&self, venue_id: &str) -> Option<Till> {
        let PaymentProvider::Stripe(stripe) = self.options.payment_provider.as_ref()? else { return Some(Till::Test) };
        let account = stripe.accounts.of(venue_id)?;
        Some(Till::Stripe {
            publishable_key: account.publishable_key?.into(),
            account: account.connected.map(Into::into),
        })
    }

    pub(super) fn check_till<R: Served>(&self, venue_id: &str) -> Reply<()> {
        let refusal = || Problem::forbidden("no_till", &format!("this {} takes no payment here", R::VENUE));
        self.till(venue_id).map(drop).ok_or_else(refusal)
    }
}

impl<R: Served> Payable<R> {
    /// Asks for a charge. `body` must be a [`Paying`].
    pub async fn pay(
        self,
        gateway: &Gateway,
        holder: LinkHolder,
        token: &str,
        headers: &HeaderMap,
        body: &[u8],
    ) -> Reply {
        let Paying { method } = wire::from_json(body)?;
        gateway.check_till::<R>(&self.venue.id)?;
        let request = public_id(headers, &[token.as_bytes(), b"pay"], body)?;
        if self.has_been_tried && !gateway.answers.is_used(request.id) {
            gateway.rate_limits.note_payment_retry(holder.client);
        }
        let event = json!({
            "type": "pay",
            format!("{}_id", R::VENUE): self.venue.id,
            "booking_id": self.booking_id,
            "payment_key": request.id.offspring(ATTENDED),
            "method": method,
        });
        gateway.events::<R>().post(request, event, gateway).await?.reply(|outcome| outcome)
    }

    pub async fn challenge(self, gateway: &Gateway, holder: LinkHolder) -> Reply<Json<Challenge>> {
        let Self { venue, booking_id, .. } = self;
        let charge = venue.read(|machine| Ok(machine.payment_orders(&venue.id, &booking_id, Kind::Charge).pop()))?;
        let charge =
            charge.filter(|charge| charge.payment_key.starts_with(ATTENDED) && charge.may_charge_at(Time::now()));
        let (Some(PaymentProvider::Stripe(stripe)), Some(charge)) = (&gateway.options.payment_provider, charge) else {
            return Ok(Json(Challenge { client_secret: None }));
        };
        gateway.rate_limits.admit_challenge(holder.token)?;
        let client_secret = stripe.challenge(&charge).await.map_err(in_doubt)?;
        Ok(Json(Challenge { client_secret }))
    }
}
