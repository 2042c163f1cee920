//! Makes charges and refunds through Stripe's PaymentIntents and Refunds APIs.
//!
//! A charge is made in two steps. The first, under the attempt's idempotency key, only creates an
//! intent, so it can be repeated at any time to find that intent. The second confirms it, or once
//! the hold has lapsed cancels it. Stripe lets only one of those happen, and only once.

use reqwest::{Client, Method, RequestBuilder, Url};

use super::accounts::{Account, Accounts};
use super::pacing::Pacer;
use super::stripe_answers::{ApiError, CallError, Intent, List, PaymentMethod, Refund, call};
use super::{Finding, HOLD_LAPSED, Unanswered};
use crate::payment::{ATTENDED, Kind, PaymentOrder};
use crate::values::Time;

const API_VERSION: &str = "2026-12-16.endive";
/// Stripe keeps an idempotency key for 24 hours. One hour is taken off, in case the clocks differ.
const KEY_LASTS_SECONDS: u32 = 23 * 3600;
/// A new intent can take this long to appear in Stripe's search.
const SEARCH_LAG_MS: i64 = 3_600_000;
/// Stripe's clock and that of a backup are taken to agree within this.
const CLOCKS_DIFFER_MS: i64 = 60_000;
/// A refund tries at most this many idempotency keys, which is more than a booking uses up while a key lasts.
const MAX_REFUND_KEYS: usize = 200;
/// After this many failed refunds of one charge no more are sent, and a person must look into it.
const MAX_FAILED_REFUNDS: usize = 3;
/// Stripe gives one of these reasons when it refuses a saved card that comes without its customer. The second is the
/// error's type, which serves as the reason when there is no code.
const WANTS_CUSTOMER: [&str; 2] = ["parameter_missing", "invalid_request_error"];
const WITHOUT_DECIMALS: [&str; 15] =
    ["BIF", "CLP", "DJF", "GNF", "JPY", "KMF", "KRW", "MGA", "PYG", "RWF", "VND", "VUV", "XAF", "XOF", "XPF"];
const WITH_THREE_DECIMALS: [&str; 5] = ["BHD", "JOD", "KWD", "OMR", "TND"];

pub struct Stripe {
    pub client: Client,
    pub url: Url,
    pub accounts: Accounts,
    pub pacer: Pacer,
}

/// Makes the calls for one order, with the account of its venue.
struct Session<'a> {
    stripe: &'a Stripe,
    account: Account<'a>,
    order: &'a PaymentOrder,
    /// This is the order's amount in Stripe's units.
    amount: i64,
}

impl Stripe {
    pub async fn execute(&self, order: &PaymentOrder, maybe_seen: bool) -> Result<Finding, Unanswered> {
        let Some(session) = self.session(order)? else { return Ok(Finding::Refused("invalid_amount".into())) };
        match order.kind {
            Kind::Charge => session.charge(maybe_seen).await,
            Kind::Refund => session.refund().await,
        }
    }

    /// Returns the secret with which a page shows the bank's challenge, if a charge is waiting for one.
    pub async fn challenge(&self, order: &PaymentOrder) -> Result<Option<String>, Unanswered> {
        let Some(session) = self.session(order)? else { return Ok(None) };
        if !order.may_charge_at(Time::now()) {
            return Ok(None);
        }
        let created = session.create().await?;
        let intent = session.read(&created).await?;
        Ok(intent.client_secret.filter(|_| intent.status == "requires_action"))
    }

    /// Returns the metadata of an intent, which has the ids of its payment, venue and booking.
    pub async fn metadata_of(&self, account: Account<'_>, intent_id: &str) -> Result<serde_json::Value, Unanswered> {
        let request = self.request(&account, Method::GET, &["payment_intents", intent_id]).await;
        let intent: Intent = call(request).await?;
        Ok(intent.metadata)
    }

    /// Returns where a charge or refund stands, by the intent that a webhook has named. Returns `None` if the intent is
    /// not this order's, or if the next step is for the payments worker to take.
    pub async fn revisit(&self, order: &PaymentOrder, intent_id: &str) -> Result<Option<Finding>, Unanswered> {
        let Some(session) = self.session(order)? else { return Ok(None) };
        if order.kind == Kind::Refund {
            // This only reports on the refunds that exist. Sending another is left to the payments worker.
            let refunds = session.refunds(intent_id).await?;
            return Ok(match session.amount_owed(&refunds) {
                Ok(_) => refunds.iter().map(Refund::finding).find(|finding| matches!(finding, Finding::Refused(_))),
                Err(finding) => Some(finding),
            });
        }
        let request = session.request(Method::GET, &["payment_intents", intent_id]).await;
        let intent: Intent = call(request).await?;
        let is_for_this_order = intent.metadata["payment_id"] == order.payment_id.as_str();
        // Confirming is left to the payments worker.
        if !is_for_this_order || intent.status == "requires_confirmation" {
            return Ok(None);
        }
        session.conclude(intent).await.map(Some)
    }

    /// Waits for the account's rate limit, and begins a request.
    async fn request(&self, account: &Account<'_>, method: Method, path: &[&str]) -> RequestBuilder {
        self.pacer.wait_for_turn(account, endpoint(&method, path)).await;
        let mut url = self.url.clone();
        url.path_segments_mut().expect("an HTTP URL has a path").pop_if_empty().push("v1").extend(path);
        let request = self.client.request(method, url).bearer_auth(account.key).header("Stripe-Version", API_VERSION);
        match account.connected {
            Some(connected) => request.header("Stripe-Account", connected),
            None => request,
        }
    }

    /// Finds the account and amount for an order. Returns `None` if the amount cannot be given in Stripe's units.
    fn session<'a>(&'a self, order: &'a PaymentOrder) -> Result<Option<Session<'a>>, Unanswered> {
        let account = self.accounts.of(&order.venue_id).ok_or("this cinema's chain has no Stripe account")?;
        Ok(in_stripes_units(order).map(|amount| Session { stripe: self, account, order, amount }))
    }
}

impl Session<'_> {
    /// Creates the order's intent or finds the one that an earlier try made, and then concludes it.
    async fn charge(&self, maybe_seen: bool) -> Result<Finding, Unanswered> {
        let intent = if Time::now() < self.order.requested_at.plus_seconds(KEY_LASTS_SECONDS) {
            match self.create().await {
                // A repeated call returns the intent as it first was, so its present state must be read.
                Ok(created) => self.read(&created).await?,
                // Stripe refused before it looked at the key, so an earlier try may still have made an intent.
                Err(CallError::Refused { reason, is_replay: false }) if maybe_seen => match self.search().await? {
                    Some(found) => self.read(&found).await?,
                    None if self.order.may_charge_at(Time::now().plus_ms(-SEARCH_LAG_MS)) => return Err(reason),
                    None => return Ok(Finding::Refused(reason)),
                },
                Err(CallError::Refused { reason, .. }) => return Ok(Finding::Refused(reason)),
                // There may be an intent, but nobody has its id to confirm it with.
                Err(CallError::ReplayedServerError) => return Ok(Finding::Refused("provider_error".into())),
                Err(error) => return Err(error.into()),
            }
        } else {
            // The key may have expired, but the search can be trusted by now: it lags by an hour at most, and the last
            // chance to charge was at least eleven hours ago.
            let Some(found) = self.search().await? else { return Ok(Finding::Refused(HOLD_LAPSED.into())) };
            self.read(&found).await?
        };
        // This order's own intent comes first, so that a repeat of the order cannot pass over one that has been confirmed.
        let is_unused = ["requires_confirmation", "canceled"].contains(&intent.status.as_str());
        if is_unused && let Some(earlier) = self.forgotten_payment().await? {
            if intent.status != "canceled" {
                self.post(&["payment_intents", &intent.id, "cancel"], &[]).await?;
            }
            return Ok(Finding::Done(Some(earlier.id)));
        }
        self.conclude(intent).await
    }

    /// Finds a payment for the same booking that a restore has made its venue forget, unless that was refunded.
    async fn forgotten_payment(&self) -> Result<Option<Intent>, CallError> {
        let order = self.order;
        let Some((from, until)) = order.forgotten_from.zip(order.forgotten_until) else { return Ok(None) };
        let gap = (from.ms() - CLOCKS_DIFFER_MS) / 1000..=(until.ms() + CLOCKS_DIFFER_MS) / 1000;
        let venue_field = format!("{}_id", order.venue_kind);
        let wanted = [(venue_field.as_str(), order.venue_id.as_str()), ("booking_id", &order.booking_id)];
        // The search pays no heed to case, and ids do.
        let is_it = |intent: &Intent| {
            wanted.iter().all(|(field, value)| intent.metadata[field] == *value)
                && (intent.status == "succeeded" && gap.contains(&intent.created))
                && (intent.amount == self.amount && intent.currency.eq_ignore_ascii_case(order.currency.code()))
        };
        let found = match self.search_by(&wanted).await {
            // Some countries' accounts have no search, and they must be able to go on selling.
            Err(CallError::Refused { .. }) => return Ok(None),
            found => found?,
        };
        for intent in found.into_iter().filter(is_it) {
            if self.refunds(&intent.id).await?.iter().all(|refund| matches!(refund.finding(), Finding::Refused(_))) {
                return Ok(Some(intent));
            }
        }
        Ok(None)
    }

    /// Confirms an intent while the hold lasts, cancels it if it must not succeed later, and returns where it stands.
    async fn conclude(&self, mut intent: Intent) -> Result<Finding, Unanswered> {
        let mut reason = None;
        if intent.status == "requires_confirmation" && self.order.may_charge_at(Time::now()) {
            intent = match self.confirm(&intent).await {
                Ok(confirmed) => confirmed,
                Err(CallError::Refused { reason: why, .. }) => {
                    reason = Some(why);
                    self.read(&intent).await?
                }
                Err(error) => return Err(error.into()),
            };
        }
        let is_attended = self.is_attended();
        reason = intent.last_payment_error.take().map(ApiError::reason).or(reason);
        let must_cancel = match intent.status.as_str() {
            "requires_action" if is_attended && self.order.may_charge_at(Time::now()) => false,
            "requires_action" => {
                reason.get_or_insert("authentication_required".into());
                true
            }
            "requires_confirmation" => true,
            // A page that has the intent's secret could try another card on it.
            "requires_payment_method" => is_attended,
            _ => false,
        };
        if must_cancel {
            intent = self.post(&["payment_intents", &intent.id, "cancel"], &[]).await?;
        }
        Ok(match intent.status.as_str() {
            "succeeded" => Finding::Done(Some(intent.id)),
            "requires_payment_method" | "canceled" => Finding::Refused(reason.unwrap_or(HOLD_LAPSED.into())),
            _ => Finding::Pending,
        })
    }

    /// Sends back what is still owed. The idempotency key includes the number of refunds that exist, so workers that
    /// have seen the same refunds make only one more between them.
    async fn refund(&self) -> Result<Finding, Unanswered> {
        let intent_id = match &self.order.provider_ref {
            Some(id) => Some(id.clone()),
            None => self.search().await?.map(|intent| intent.id),
        };
        let Some(intent_id) = intent_id else { return Ok(Finding::Refused("charge_not_found".into())) };
        let refunds = self.refunds(&intent_id).await?;
        let owed = match self.amount_owed(&refunds) {
            Ok(owed) => owed.to_string(),
            Err(finding) => return Ok(finding),
        };
        let form = [
            ("payment_intent", intent_id.as_str()),
            ("amount", &owed),
            ("metadata[payment_id]", &self.order.payment_id),
        ];
        for refusals in 0..MAX_REFUND_KEYS {
            let key = format!("{}-refund-{}-{refusals}", self.order.payment_id, refunds.len());
            let request = self.request(Method::POST, &["refunds"]).await;
            let request = request.header("Idempotency-Key", key).form(&form);
            return match call::<Refund>(request).await {
                Ok(refund) => Ok(refund.finding()),
                // The cause of an old refusal may have been mended, and only a new key can show that.
                Err(CallError::Refused { is_replay: true, .. }) => continue,
                // An earlier order of the same charge was for less. If that has made no refund, it was refused.
                Err(CallError::KeyTaken) if self.refunds(&intent_id).await?.len() == refunds.len() => continue,
                Err(CallError::Refused { reason, .. }) => Ok(Finding::Refused(reason)),
                Err(error) => Err(error.into()),
            };
        }
        Err("every key of this refund has been refused today".into())
    }

    async fn refunds(&self, intent_id: &str) -> Result<Vec<Refund>, CallError> {
        let request = self.request(Method::GET, &["refunds"]).await;
        let list: List<Refund> = call(request.query(&[("payment_intent", intent_id), ("limit", "100")])).await?;
        Ok(list.data)
    }

    /// Returns the amount to send back now. If no refund should be sent, the error says where the order stands.
    fn amount_owed(&self, refunds: &[Refund]) -> Result<i64, Finding> {
        let mut owed = self.amount;
        let mut failed = 0;
        let mut is_under_way = false;
        for refund in refunds {
            match refund.finding() {
                Finding::Done(_) => owed = owed.saturating_sub(refund.amount),
                Finding::Refused(_) => failed += 1,
                Finding::Pending => is_under_way = true,
            }
        }
        match owed {
            ..=0 => Err(Finding::Done(None)),
            _ if is_under_way => Err(Finding::Pending),
            _ if failed >= MAX_FAILED_REFUNDS => Err(Finding::Refused("too_many_failed_refunds".into())),
            _ => Ok(owed),
        }
    }

    /// Creates the order's intent. A repeat returns the same one.
    ///
    /// The customer is added only after a refusal, which every repeat meets again. If the customer were looked up
    /// first, a card that was saved between two tries would make a second intent.
    async fn create(&self) -> Result<Intent, CallError> {
        let created = self.create_for(None).await;
        match self.wanted_customer(&created).await? {
            Some(customer) => self.create_for(Some(&customer)).await,
            None => created,
        }
    }

    async fn confirm(&self, intent: &Intent) -> Result<Intent, CallError> {
        let path = ["payment_intents", &intent.id, "confirm"];
        // This field lets Stripe.js show the bank's challenge on the buyer's page.
        let form: &[_] = if self.is_attended() { &[("use_stripe_sdk", "true")] } else { &[] };
        let confirmed = self.post(&path, form).await;
        let Some(customer) = self.wanted_customer(&confirmed).await? else { return confirmed };
        self.post(&path[..2], &[("customer", &customer)]).await?;
        self.post(&path, form).await
    }

    /// Returns the customer of a saved card, if Stripe has refused a step because the customer was missing.
    ///
    /// An attended order never gets one. The public page makes a new card each time, and must not be able to charge
    /// somebody's saved card.
    async fn wanted_customer(&self, step: &Result<Intent, CallError>) -> Result<Option<String>, CallError> {
        let needs_customer =
            matches!(step, Err(CallError::Refused { reason, .. }) if WANTS_CUSTOMER.contains(&reason.as_str()));
        if !needs_customer || self.is_attended() {
            return Ok(None);
        }
        let Some(method) = self.order.method.as_ref() else { return Ok(None) };
        let request = self.request(Method::GET, &["payment_methods", method]).await;
        match call::<PaymentMethod>(request).await {
            Ok(found) => Ok(found.customer),
            Err(CallError::Refused { .. } | CallError::Missing) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Returns whether the buyer is at a page that can show a bank's challenge.
    fn is_attended(&self) -> bool {
        self.order.payment_key.starts_with(ATTENDED)
    }

    /// Asks Stripe to create an intent. Every repeat under one idempotency key must have the same fields, so a call
    /// with a customer has a key of its own.
    async fn create_for(&self, customer: Option<&str>) -> Result<Intent, CallError> {
        let order = self.order;
        let venue_field = format!("metadata[{}_id]", order.venue_kind);
        let form: [(&str, &str); 7] = [
            ("amount", &self.amount.to_string()),
            ("currency", &order.currency.code().to_lowercase()),
            ("payment_method", order.method.as_deref().unwrap_or_default()),
            ("allowed_payment_method_types[]", "card"),
            ("metadata[payment_id]", &order.payment_id),
            (&venue_field, &order.venue_id),
            ("metadata[booking_id]", &order.booking_id),
        ];
        let form = Vec::from_iter(form.into_iter().chain(customer.map(|id| ("customer", id))));
        let key = format!("{}{}", order.payment_id, if customer.is_some() { "-saved" } else { "" });
        let request = self.request(Method::POST, &["payment_intents"]).await;
        call(request.header("Idempotency-Key", key).form(&form)).await
    }

    async fn post(&self, path: &[&str], form: &[(&str, &str)]) -> Result<Intent, CallError> {
        call(self.request(Method::POST, path).await.form(form)).await
    }

    async fn read(&self, intent: &Intent) -> Result<Intent, CallError> {
        call(self.request(Method::GET, &["payment_intents", &intent.id]).await).await
    }

    /// Finds the order's intent by its metadata, and prefers one that has succeeded. A new one may not be found yet.
    async fn search(&self) -> Result<Option<Intent>, CallError> {
        let found = self.search_by(&[("payment_id", &self.order.payment_id)]).await?;
        Ok(found.into_iter().max_by_key(|intent| intent.status == "succeeded"))
    }

    async fn search_by(&self, metadata: &[(&str, &str)]) -> Result<Vec<Intent>, CallError> {
        let quoted = |value: &str| value.replace('\\', "\\\\").replace('"', "\\\"");
        let clauses = metadata.iter().map(|(field, value)| format!("metadata[\"{field}\"]:\"{}\"", quoted(value)));
        let query = Vec::from_iter(clauses).join(" AND ");
        let request = self.request(Method::GET, &["payment_intents", "search"]).await;
        let found: List<Intent> = call(request.query(&[("query", query.as_str()), ("limit", "100")])).await?;
        Ok(found.data)
    }

    async fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        self.stripe.request(&self.account, method, path).await
    }
}

/// Names the endpoint whose rate limit a call counts against. All objects of a kind share one, whatever their ids.
fn endpoint(method: &Method, path: &[&str]) -> String {
    let mut segments = path.to_vec();
    if segments.len() > 1 && segments[1] != "search" {
        segments[1] = "id";
    }
    format!("{method} {}", segments.join("/"))
}

/// Converts an order's amount to Stripe's units, or returns `None` if it overflows or is not a whole number of them.
/// Stripe's unit is not ISO 4217's for every currency: it counts ISK in hundredths, and MGA whole.
fn in_stripes_units(PaymentOrder { amount, currency, .. }: &PaymentOrder) -> Option<i64> {
    let decimals = match currency.code() {
        code if WITHOUT_DECIMALS.contains(&code) => 0,
        code if WITH_THREE_DECIMALS.contains(&code) => 3,
        _ => 2,
    };
    let scaled = amount.0.checked_mul(10_i64.pow(decimals))?;
    let unit = 10_i64.pow(currency.decimals());
    (scaled % unit == 0).then_some(scaled / unit)
}
