//! A fake SMS provider, which serves both a generic webhook and Twilio's Messages API.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Form, Json, Router};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::wait_for;

type Fields = HashMap<String, String>;
type Shared = Arc<Mutex<ProviderState>>;

const MESSAGES: &str = "/2010-04-01/Accounts/AC1/Messages.json";
/// This is `AC1:hunter2` in base64.
const AUTHORIZATION: &str = "Basic QUMxOmh1bnRlcjI=";

/// A fake SMS provider that records every call, and responds to each as the test's policy says.
pub struct FakeSmsProvider {
    url: String,
    state: Shared,
    _runtime: Runtime,
}

/// A text as the provider received it.
#[derive(Clone, Debug)]
pub struct Text {
    pub to: String,
    pub body: String,
    pub idempotency_key: Option<String>,
    /// All of the request's fields, by the names that its API gives them.
    pub fields: Fields,
    pub at: jiff::Timestamp,
}

/// What the provider does with a text.
#[derive(Clone, Copy)]
pub enum SmsResponse {
    /// The text is delivered, and the response says so.
    Accept,
    /// The text is delivered, and no response is ever sent.
    AcceptAndHang,
    /// The text is delivered, but the response is a 502.
    AcceptAndFail,
    /// The text is refused with this HTTP status and this Twilio error code.
    Refuse(u16, u32),
}

struct ProviderState {
    /// Every text that was submitted, with refusals and repeats.
    calls: Vec<Text>,
    /// The texts that reached a guest. A repeat of an idempotency key does not.
    accepted: Vec<Text>,
    keys: HashSet<String>,
    policy: Box<dyn FnMut(&Text) -> SmsResponse + Send>,
    /// Whether Twilio's message list shows the accepted texts.
    is_listing: bool,
}

impl FakeSmsProvider {
    /// Starts a provider that calls `policy` to decide on each text.
    pub fn start(policy: impl FnMut(&Text) -> SmsResponse + Send + 'static) -> Self {
        let state = Arc::new(Mutex::new(ProviderState {
            calls: vec![],
            accepted: vec![],
            keys: HashSet::new(),
            policy: Box::new(policy),
            is_listing: true,
        }));
        let routes = Router::new()
            .route("/hook", post(receive_webhook))
            .route(MESSAGES, post(create_message).get(list_messages))
            .with_state(state.clone());
        let (url, runtime) = super::serve(routes);
        Self { url, state, _runtime: runtime }
    }

    /// Starts an SMS sender that uses this provider as a webhook.
    pub fn webhook_sender(&self, deployment: &super::Deployment, args: &[&str]) -> super::Process {
        let url = format!("{}/hook?secret=hunter2", self.url);
        deployment.sender(&[&["--provider", "webhook", "--webhook-url", &url], args].concat())
    }

    /// Starts an SMS sender that uses this provider as Twilio.
    pub fn twilio_sender(&self, deployment: &super::Deployment, args: &[&str]) -> super::Process {
        let account =
            ["--twilio-account-sid", "AC1", "--twilio-auth-token", "hunter2", "--twilio-from", "+12025550100"];
        deployment.sender(&[&["--provider", "twilio", "--twilio-url", &self.url][..], &account, args].concat())
    }

    /// Replaces the policy for all later texts.
    pub fn set_policy(&self, policy: impl FnMut(&Text) -> SmsResponse + Send + 'static) {
        self.state.lock().unwrap().policy = Box::new(policy);
    }

    /// Makes Twilio's message list show nothing, as it does while it lags.
    pub fn stop_listing(&self) {
        self.state.lock().unwrap().is_listing = false;
    }

    /// Returns every text that was submitted, whether or not it was delivered.
    pub fn calls(&self) -> Vec<Text> {
        self.state.lock().unwrap().calls.clone()
    }

    /// Waits until at least `count` texts have reached guests, and returns all that have.
    #[track_caller]
    pub fn delivered(&self, count: usize) -> Vec<Text> {
        wait_for(&format!("{count} texts"), || {
            Some(self.state.lock().unwrap().accepted.clone()).filter(|texts| texts.len() >= count)
        })
    }
}

async fn receive_webhook(State(state): State<Shared>, headers: HeaderMap, Json(fields): Json<Fields>) -> Response {
    let idempotency_key = Some(headers["Idempotency-Key"].to_str().unwrap().to_owned());
    let to = fields["to"].clone();
    let body = fields["body"].clone();
    respond(state, Text { to, body, idempotency_key, fields, at: jiff::Timestamp::now() }).await
}

async fn create_message(State(state): State<Shared>, headers: HeaderMap, Form(fields): Form<Fields>) -> Response {
    assert_eq!(headers["Authorization"], AUTHORIZATION);
    let to = fields["To"].clone();
    let body = fields["Body"].clone();
    respond(state, Text { to, body, idempotency_key: None, fields, at: jiff::Timestamp::now() }).await
}

/// Records a text, and responds as the policy says.
async fn respond(state: Shared, text: Text) -> Response {
    let answer = {
        let mut state = state.lock().unwrap();
        let answer = (state.policy)(&text);
        let is_taken = !matches!(answer, SmsResponse::Refuse(..));
        if is_taken && text.idempotency_key.clone().is_none_or(|key| state.keys.insert(key)) {
            state.accepted.push(text.clone());
        }
        state.calls.push(text.clone());
        answer
    };
    match answer {
        SmsResponse::Accept => (StatusCode::CREATED, Json(json!({"sid": "SM1", "status": "queued"}))).into_response(),
        SmsResponse::AcceptAndHang => std::future::pending().await,
        SmsResponse::AcceptAndFail => StatusCode::BAD_GATEWAY.into_response(),
        SmsResponse::Refuse(status, code) => {
            let fault = Json(json!({"code": code, "message": format!("cannot text {}", text.to)}));
            let retry_after_seconds = if status == 429 { "1" } else { "0" };
            (StatusCode::from_u16(status).unwrap(), [("Retry-After", retry_after_seconds)], fault).into_response()
        }
    }
}

/// Lists the texts to one number, newest first. A page has only one, so that the sender must follow the pages.
async fn list_messages(State(state): State<Shared>, headers: HeaderMap, Query(query): Query<Fields>) -> Json<Value> {
    assert_eq!(headers["Authorization"], AUTHORIZATION);
    let state = state.lock().unwrap();
    let page = query.get("Page").map_or(0, |page| page.parse().unwrap());
    let mut texts = state.accepted.iter().rev().filter(|text| state.is_listing && text.to == query["To"]).skip(page);
    let listed = |text: &Text| {
        let created = text.at.strftime("%a, %d %b %Y %T +0000").to_string();
        json!({"body": text.body, "date_sent": null, "date_created": created})
    };
    let messages = Vec::from_iter(texts.next().map(listed));
    let next = texts.next().map(|text| format!("{MESSAGES}?To={}&Page={}", text.to.replace('+', "%2B"), page + 1));
    Json(json!({"messages": messages, "next_page_uri": next}))
}
