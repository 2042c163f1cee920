//! A fake Stripe. It is strict wherever money depends on it: idempotency keys, an intent's states, saved cards, and the
//! limits on refunds and on calls. One account cannot see another's payments.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use axum::extract::{Path, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Form, Json, Router};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::{Deployment, Gateway, Process};

type Fields = BTreeMap<String, String>;
/// An HTTP status and a JSON body.
type ApiResponse = (u16, Value);

/// The calls a second that an account may make to one endpoint.
const CALLS_PER_SECOND: f64 = 25.0;
/// The only card that belongs to a customer. Stripe charges it only if that customer is named.
const SAVED_CARD: &str = "pm_saved";
const SAVED_CARD_CUSTOMER: &str = "cus_1";

/// A fake Stripe, whose state a test can read and change. The card decides how a charge goes: `pm_declined` is
/// declined, `pm_slow` stays in processing, `pm_challenged` needs the buyer to act, and other `pm_` cards succeed.
pub struct FakeStripe {
    pub url: String,
    state: Arc<Mutex<StripeState>>,
    _runtime: Runtime,
}

/// The kinds of call that Stripe takes. The first four are on a payment intent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StripeCall {
    Create,
    Update,
    Confirm,
    Cancel,
    Refund,
    /// This is any GET, including a search.
    Get,
}

/// A way in which one call can go wrong.
#[derive(Clone, Copy)]
pub enum StripeFault {
    /// The call is carried out, and no response is ever sent.
    Hang,
    /// The call is carried out, but the response is a 500. A retry with the same idempotency key gets that 500 again.
    Fail,
    /// The call is not carried out, and the response is a 429.
    Busy,
    /// The call is refused with a 400 before its idempotency key is looked at.
    Invalid,
    /// The call is refused with a 400. A retry with the same idempotency key gets that 400 again.
    Refuse,
}

/// A payment intent. The one at index N of [`StripeState::intents`] has the id `pi_N`.
#[derive(Clone, Debug)]
pub struct Intent {
    pub account: String,
    pub fields: Fields,
    pub status: &'static str,
    pub refunds: Vec<Refund>,
    created: jiff::Timestamp,
}

#[derive(Clone, Copy, Debug)]
pub struct Refund {
    pub amount: i64,
    pub status: &'static str,
}

/// All that the fake knows. A test changes it to play the part of a bank, or of time passing.
pub struct StripeState {
    pub intents: Vec<Intent>,
    /// Every call so far, in order.
    pub calls: Vec<StripeCall>,
    /// The first request and its response, by account and idempotency key.
    pub idempotency_keys: HashMap<(String, String), (Fields, ApiResponse)>,
    /// The status that each new refund gets.
    pub refund_status: &'static str,
    /// How many calls were over the rate limit.
    pub rate_limited_calls: usize,
    /// There is one for each account and kind of call.
    rate_limits: HashMap<String, TokenBucket>,
    /// Decides whether each call goes wrong, and how.
    pub policy: Box<dyn FnMut(StripeCall) -> Option<StripeFault> + Send>,
}

struct TokenBucket {
    tokens: f64,
    refilled_at: Instant,
}

impl FakeStripe {
    /// Starts a fake that calls `policy` to decide whether each call goes wrong.
    pub fn start(policy: impl FnMut(StripeCall) -> Option<StripeFault> + Send + 'static) -> Self {
        let state = Arc::new(Mutex::new(StripeState {
            intents: Vec::new(),
            calls: Vec::new(),
            idempotency_keys: HashMap::new(),
            refund_status: "succeeded",
            rate_limited_calls: 0,
            rate_limits: HashMap::new(),
            policy: Box::new(policy),
        }));
        let (url, runtime) = super::serve(
            Router::new()
                .route("/challenge/{secret}", get(pass_challenge))
                .fallback(handle_request)
                .with_state(state.clone()),
        );
        Self { url, state, _runtime: runtime }
    }

    /// Starts a fake in which each of these faults happens once, at the next call of its kind.
    pub fn with_faults(faults: &[(StripeCall, StripeFault)]) -> Self {
        let mut pending = faults.to_vec();
        Self::start(move |call| {
            let index = pending.iter().position(|(faulty_call, _)| *faulty_call == call)?;
            let (_, fault) = pending.remove(index);
            Some(fault)
        })
    }

    /// Starts a payment worker that uses this fake.
    pub fn payment_worker(&self, deployment: &Deployment, args: &[&str]) -> Process {
        deployment
            .service(&[&["payments", "--stripe-key", "sk_test_hunter2", "--stripe-url", &self.url], args].concat())
    }

    /// Starts a gateway that uses this fake, and takes webhooks that are signed with `whsec_hunter2`.
    pub fn gateway(&self, deployment: &Deployment, args: &[&str]) -> Gateway {
        let keys = [
            "--stripe-key",
            "sk_test_hunter2",
            "--stripe-publishable-key",
            "pk_test",
            "--stripe-webhook-secret",
            "whsec_hunter2",
        ];
        deployment.gateway(&[&keys[..], &["--stripe-url", &self.url], args].concat())
    }

    /// Locks the fake's state. No call is served until the guard is dropped.
    pub fn state(&self) -> MutexGuard<'_, StripeState> {
        self.state.lock().unwrap()
    }

    /// Returns the total that has been charged and the total that has been refunded, in minor units.
    pub fn charged_and_refunded(&self) -> (i64, i64) {
        let state = self.state();
        let paid = || state.intents.iter().filter(|intent| intent.status == "succeeded");
        (paid().map(Intent::amount).sum(), paid().map(|intent| intent.refunded(&["succeeded"])).sum())
    }
}

impl Intent {
    /// Returns the metadata that maitred gave this intent, as a JSON object.
    pub fn metadata(&self) -> Value {
        let own = self
            .fields
            .iter()
            .filter_map(|(name, value)| Some((name.strip_prefix("metadata[")?.strip_suffix(']')?, value.as_str())));
        own.collect()
    }

    fn amount(&self) -> i64 {
        self.fields["amount"].parse().unwrap()
    }

    /// Returns the sum of the refunds that have one of these statuses.
    fn refunded(&self, statuses: &[&str]) -> i64 {
        self.refunds.iter().filter(|refund| statuses.contains(&refund.status)).map(|refund| refund.amount).sum()
    }
}

/// Completes a payment that is waiting, as the buyer and the bank would between them. The browser tests call it.
async fn pass_challenge(State(state): State<Arc<Mutex<StripeState>>>, Path(secret): Path<String>) {
    let number: usize = secret.split('_').nth(1).unwrap().parse().unwrap();
    let intent = &mut state.lock().unwrap().intents[number];
    assert!(["requires_action", "processing"].contains(&intent.status));
    assert!(intent.fields.contains_key("use_stripe_sdk"), "Stripe.js can finish only what was confirmed for it");
    intent.status = "succeeded";
}

async fn handle_request(
    State(state): State<Arc<Mutex<StripeState>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    Form(fields): Form<Fields>,
) -> Response {
    let header = |name| headers.get(name).map(|value| value.to_str().unwrap().to_owned());
    assert_eq!(header("Stripe-Version").unwrap(), "2026-12-16.endive");
    let account = header("Stripe-Account").or(header("Authorization")).unwrap().replace("Bearer ", "");
    let path: Vec<_> = uri.path().strip_prefix("/v1/").unwrap().split('/').collect();
    let call = match path[..] {
        _ if method == Method::GET => StripeCall::Get,
        ["payment_intents"] => StripeCall::Create,
        ["payment_intents", _] => StripeCall::Update,
        ["payment_intents", _, "confirm"] => StripeCall::Confirm,
        ["payment_intents", _, "cancel"] => StripeCall::Cancel,
        ["refunds"] => StripeCall::Refund,
        _ => panic!("there is no route {uri}"),
    };
    let key = header("Idempotency-Key").map(|key| (account.clone(), key));
    assert_eq!(key.is_some(), matches!(call, StripeCall::Create | StripeCall::Refund), "{call:?}");

    // The lock must be released before a call hangs.
    let (fault, is_replay, (status, body)) = {
        let mut state = state.lock().unwrap();
        let fault = (state.policy)(call);
        let earlier = key.as_ref().and_then(|key| state.idempotency_keys.get(key)).cloned();
        state.calls.push(call);
        let is_admitted = state.admit(format!("{account} {call:?}"));
        match (fault, earlier) {
            _ if !is_admitted => (None, false, error_response(429, "rate_limit")),
            (Some(StripeFault::Busy), _) => (fault, false, error_response(429, "rate_limit")),
            (Some(StripeFault::Invalid), _) => (fault, false, error_response(400, "parameter_unknown")),
            (_, Some((first, _))) if first != fields => {
                (None, false, (400, json!({"error": {"type": "idempotency_error"}})))
            }
            (_, Some((_, response))) => (fault, true, response),
            (_, None) => {
                let response = match fault {
                    Some(StripeFault::Refuse) => error_response(400, "balance_insufficient"),
                    _ => state.execute(call, &account, &path, &fields),
                };
                let response =
                    if matches!(fault, Some(StripeFault::Fail)) { error_response(500, "api_error") } else { response };
                if let Some(key) = key {
                    state.idempotency_keys.insert(key, (fields, response.clone()));
                }
                (fault, false, response)
            }
        }
    };
    if matches!(fault, Some(StripeFault::Hang)) {
        std::future::pending::<()>().await;
    }
    (StatusCode::from_u16(status).unwrap(), [("Idempotent-Replayed", is_replay.to_string())], Json(body))
        .into_response()
}

impl StripeState {
    /// Returns whether a call to this endpoint is within the rate limit, and counts it.
    fn admit(&mut self, endpoint: String) -> bool {
        let full = TokenBucket { tokens: CALLS_PER_SECOND, refilled_at: Instant::now() };
        let bucket = self.rate_limits.entry(endpoint).or_insert(full);
        let refill = bucket.refilled_at.elapsed().as_secs_f64() * CALLS_PER_SECOND;
        bucket.tokens = CALLS_PER_SECOND.min(bucket.tokens + refill);
        bucket.refilled_at = Instant::now();
        if bucket.tokens < 1.0 {
            self.rate_limited_calls += 1;
            return false;
        }
        bucket.tokens -= 1.0;
        true
    }

    /// Does what a call asks, as Stripe would with nothing going wrong, and returns the response.
    fn execute(&mut self, call: StripeCall, account: &str, path: &[&str], fields: &Fields) -> ApiResponse {
        let intent_json = |number: usize, intent: &Intent| {
            let error = (intent.status == "requires_payment_method")
                .then(|| json!({"type": "card_error", "decline_code": "insufficient_funds"}));
            json!({"id": format!("pi_{number}"), "status": intent.status, "last_payment_error": error,
                "client_secret": format!("pi_{number}_secret"), "metadata": intent.metadata(),
                "created": intent.created.as_second(), "amount": intent.amount(), "currency": intent.fields["currency"]})
        };
        let refund_json = |refund: &Refund| json!({"amount": refund.amount, "status": refund.status});

        if path[0] == "payment_methods" {
            return (200, json!({"customer": (path[1] == SAVED_CARD).then_some(SAVED_CARD_CUSTOMER)}));
        }
        if call == StripeCall::Create {
            assert!(!fields.contains_key("payment_method_types[]"));
            assert!(!fields.contains_key("confirm"));
            if !fields["payment_method"].starts_with("pm_") {
                return error_response(400, "resource_missing");
            }
            self.intents.push(Intent {
                account: account.into(),
                fields: fields.clone(),
                status: "requires_confirmation",
                refunds: vec![],
                created: jiff::Timestamp::now(),
            });
            return (200, intent_json(self.intents.len() - 1, self.intents.last().unwrap()));
        }

        // Every other call searches this account's intents, or is about one of them.
        let mut own = self.intents.iter_mut().enumerate().filter(|(_, intent)| intent.account == account);
        if let Some(query) = fields.get("query") {
            let found = own.filter(|(_, intent)| {
                let metadata = intent.metadata();
                let facts =
                    metadata.as_object().unwrap().iter().map(|(name, value)| format!("metadata[\"{name}\"]:{value}"));
                let facts = Vec::from_iter(facts);
                query.split(" AND ").all(|clause| facts.iter().any(|fact| fact.eq_ignore_ascii_case(clause)))
            });
            return (200, json!({"data": Vec::from_iter(found.map(|(number, intent)| intent_json(number, intent)))}));
        }
        let id = fields.get("payment_intent").map_or_else(|| path[1], String::as_str);
        let Some((number, intent)) = own.find(|(number, _)| id == format!("pi_{number}")) else {
            return error_response(404, "resource_missing");
        };
        if matches!(call, StripeCall::Update | StripeCall::Confirm) {
            intent.fields.extend(fields.clone());
        }

        intent.status = match (call, intent.status) {
            (StripeCall::Get, _) if path[0] == "refunds" => {
                return (200, json!({"data": Vec::from_iter(intent.refunds.iter().map(refund_json))}));
            }
            (StripeCall::Get | StripeCall::Update, status) => status,
            (StripeCall::Refund, "succeeded") => {
                let amount = fields["amount"].parse::<i64>().unwrap();
                if amount + intent.refunded(&["succeeded", "pending"]) > intent.amount() {
                    return error_response(400, "amount_too_large");
                }
                let refund = Refund { amount, status: self.refund_status };
                intent.refunds.push(refund);
                return (200, refund_json(&refund));
            }
            (StripeCall::Confirm, "requires_confirmation") => match intent.fields["payment_method"].as_str() {
                "pm_declined" => {
                    intent.status = "requires_payment_method";
                    return error_response(402, "card_declined");
                }
                card if card == SAVED_CARD
                    && intent.fields.get("customer").is_none_or(|id| id != SAVED_CARD_CUSTOMER) =>
                {
                    return error_response(400, "parameter_missing");
                }
                "pm_slow" => "processing",
                "pm_challenged" => "requires_action",
                _ => "succeeded",
            },
            (StripeCall::Cancel, status) if status.starts_with("requires_") => "canceled",
            _ => return error_response(400, "payment_intent_unexpected_state"),
        };
        (200, intent_json(number, intent))
    }
}

/// Returns an error whose message quotes the secret key, so that a test can check that maitred never logs it.
fn error_response(status: u16, code: &str) -> ApiResponse {
    (
        status,
        json!({"error": {"type": "invalid_request_error", "code": code, "message": "with the key sk_test_hunter2"}}),
    )
}
