//! Stands in for a webhook and for Twilio's Messages API.

use std::collections::HashMap;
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
type Shared = Arc<Mutex<Books>>;

const MESSAGES: &str = "/2010-04-01/Accounts/AC1/Messages.json";
/// `AC1:hunter2`.
const AUTHORIZATION: &str = "Basic QUMxOmh1bnRlcjI=";

pub struct Provider {
    url: String,
    books: Shared,
    _runtime: Runtime,
}

#[derive(Clone, Debug)]
pub struct Text {
    pub to: String,
    pub body: String,
    pub idempotency_key: Option<String>,
    pub fields: Fields,
    pub at: jiff::Timestamp,
}

#[derive(Clone, Copy)]
pub enum Answer {
    Accept,
    AcceptAndHang,
    AcceptAndFail,
    /// With an HTTP status and a Twilio code.
    Refuse(u16, u32),
}

struct Books {
    calls: Vec<Text>,
    accepted: Vec<Text>,
    policy: Box<dyn FnMut(&Text) -> Answer + Send>,
    is_listing: bool,
}

impl Provider {
    pub fn start(policy: impl FnMut(&Text) -> Answer + Send + 'static) -> Self {
        let books =
            Arc::new(Mutex::new(Books { calls: vec![], accepted: vec![], policy: Box::new(policy), is_listing: true }));
        let routes =
            Router::new().route("/hook", post(hook)).route(MESSAGES, post(create).get(list)).with_state(books.clone());
        let (url, runtime) = super::serve(routes);
        Self { url, books, _runtime: runtime }
    }

    pub fn as_webhook(&self, deployment: &super::Deployment, args: &[&str]) -> super::Process {
        deployment.sender(
            &[&["--provider", "webhook", "--webhook-url", &format!("{}/hook?secret=hunter2", self.url)], args].concat(),
        )
    }

    pub fn as_twilio(&self, deployment: &super::Deployment, args: &[&str]) -> super::Process {
        let account =
            ["--twilio-account-sid", "AC1", "--twilio-auth-token", "hunter2", "--twilio-from", "+12025550100"];
        deployment.sender(&[&["--provider", "twilio", "--twilio-url", &self.url][..], &account, args].concat())
    }

    pub fn answer(&self, policy: impl FnMut(&Text) -> Answer + Send + 'static) {
        self.books.lock().unwrap().policy = Box::new(policy);
    }

    /// Makes the message list lag, so that it shows nothing.
    pub fn stop_listing(&self) {
        self.books.lock().unwrap().is_listing = false;
    }

    pub fn calls(&self) -> Vec<Text> {
        self.books.lock().unwrap().calls.clone()
    }

    /// All that guests have been sent, once there are at least so many.
    #[track_caller]
    pub fn delivered(&self, count: usize) -> Vec<Text> {
        wait_for(&format!("{count} texts"), || {
            Some(self.books.lock().unwrap().accepted.clone()).filter(|texts| texts.len() >= count)
        })
    }
}

async fn hook(State(books): State<Shared>, headers: HeaderMap, Json(fields): Json<Fields>) -> Response {
    let idempotency_key = Some(headers["Idempotency-Key"].to_str().unwrap().to_owned());
    take(
        books,
        Text {
            to: fields["to"].clone(),
            body: fields["body"].clone(),
            idempotency_key,
            fields,
            at: jiff::Timestamp::now(),
        },
    )
    .await
}

async fn create(State(books): State<Shared>, headers: HeaderMap, Form(fields): Form<Fields>) -> Response {
    assert_eq!(headers["Authorization"], AUTHORIZATION);
    take(
        books,
        Text {
            to: fields["To"].clone(),
            body: fields["Body"].clone(),
            idempotency_key: None,
            fields,
            at: jiff::Timestamp::now(),
        },
    )
    .await
}

async fn take(books: Shared, text: Text) -> Response {
    let answer = {
        let mut books = books.lock().unwrap();
        let answer = (books.policy)(&text);
        let is_repeat = books
            .accepted
            .iter()
            .any(|earlier| earlier.idempotency_key.is_some() && earlier.idempotency_key == text.idempotency_key);
        if !is_repeat && !matches!(answer, Answer::Refuse(..)) {
            books.accepted.push(text.clone());
        }
        books.calls.push(text.clone());
        answer
    };
    match answer {
        Answer::Accept => (StatusCode::CREATED, Json(json!({"sid": "SM1", "status": "queued"}))).into_response(),
        Answer::AcceptAndHang => std::future::pending().await,
        Answer::AcceptAndFail => StatusCode::BAD_GATEWAY.into_response(),
        Answer::Refuse(status, code) => {
            let fault = Json(json!({"code": code, "message": format!("cannot text {}", text.to)}));
            (StatusCode::from_u16(status).unwrap(), [("Retry-After", if status == 429 { "1" } else { "0" })], fault)
                .into_response()
        }
    }
}

/// Newest first, one to a page.
async fn list(State(books): State<Shared>, headers: HeaderMap, Query(query): Query<Fields>) -> Json<Value> {
    assert_eq!(headers["Authorization"], AUTHORIZATION);
    let (books, page) = (books.lock().unwrap(), query.get("Page").map_or(0, |page| page.parse().unwrap()));
    let mut texts = books.accepted.iter().rev().filter(|text| books.is_listing && text.to == query["To"]).skip(page);
    let listed = |text: &Text| json!({"body": text.body, "date_sent": null, "date_created": text.at.strftime("%a, %d %b %Y %T +0000").to_string()});
    let messages = Vec::from_iter(texts.next().map(listed));
    let next = texts.next().map(|text| format!("{MESSAGES}?To={}&Page={}", text.to.replace('+', "%2B"), page + 1));
    Json(json!({"messages": messages, "next_page_uri": next}))
}
