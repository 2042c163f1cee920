//! How a guest pays through a page, whatever for.

use axum::Json;
use axum::http::HeaderMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::Gateway;
use super::clients::LinkHolder;
use super::problem::{Problem, Reply};
use super::request_id::RequestId;
use super::site::Site;
use super::stripe_hooks::in_doubt;
use super::submitter::public_id;
use crate::outside::payments::PaymentProvider;
use crate::payment::{ATTENDED, Kind};
use crate::values::{Id, Money, Time};
use crate::wire;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Paying {
    /// A Stripe PaymentMethod's id.
    method: String,
    /// What the buyer was shown. If another amount is due, nothing is charged.
    amount: Option<Money>,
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
pub struct Payable<'a> {
    pub site: &'a Site,
    pub venue_id: Id,
    pub amount: Money,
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

    pub(super) fn check_till(&self, venue_kind: &str, venue_id: &str) -> Reply<()> {
        let refusal = || Problem::forbidden("no_till", &format!("this {venue_kind} takes no payment here"));
        self.till(venue_id).map(drop).ok_or_else(refusal)
    }
}

impl Payable<'_> {
    /// Posts an event about it, which needs only its own fields.
    pub async fn post(&self, request: RequestId, mut event: Value, gateway: &Gateway) -> Reply {
        (event[self.site.rules.id_field()], event["booking_id"]) =
            (self.venue_id.as_str().into(), self.booking_id.as_str().into());
        self.site.events.post(request, event, gateway).await?.reply(|outcome| outcome)
    }

    /// Asks for a charge. `body` must be a [`Paying`].
    pub async fn pay(
        self,
        gateway: &Gateway,
        holder: LinkHolder,
        token: &str,
        headers: &HeaderMap,
        body: &[u8],
    ) -> Reply {
        let Paying { method, amount } = wire::from_json(body)?;
        gateway.check_till(self.site.rules.venue(), &self.venue_id)?;
        let request = public_id(headers, &[token.as_bytes(), b"pay"], body)?;
        if self.has_been_tried && !gateway.answers.is_used(request.id) {
            gateway.rate_limits.note_payment_retry(holder.client);
        }
        let event =
            json!({"type": "pay", "payment_key": request.id.offspring(ATTENDED), "method": method, "amount": amount});
        self.post(request, event, gateway).await
    }

    pub async fn challenge(self, gateway: &Gateway, holder: LinkHolder) -> Reply<Json<Challenge>> {
        let charge = self.site.venues.payment_orders(&self.venue_id, &self.booking_id, Kind::Charge)?.pop();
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
