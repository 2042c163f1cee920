//! Stands in for a Schema Registry, with the routes that maitred and Confluent's Python client call.

use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::{Broker, Deployment};

/// `chain:hunter2`.
const AUTHORIZATION: &str = "Basic Y2hhaW46aHVudGVyMg==";

pub struct Registry {
    url: String,
    books: Arc<Mutex<Books>>,
    _runtime: Runtime,
}

#[derive(Default)]
struct Books {
    entries: Vec<Value>,
    outage: Option<StatusCode>,
}

impl Registry {
    pub fn start() -> Self {
        let books = Arc::<Mutex<Books>>::default();
        let (url, runtime) = super::serve(Router::new().fallback(answer).with_state(books.clone()));
        Self { url, books, _runtime: runtime }
    }

    /// One whose commands all use this registry.
    pub fn deployment(&self, partitions: i32) -> Deployment {
        let mut deployment = Deployment::without_topics(&Broker::shared(), partitions);
        deployment.variables = vec![
            ("MAITRED_SCHEMA_REGISTRY", self.url.clone()),
            ("MAITRED_SCHEMA_REGISTRY_AUTH", "chain:hunter2".into()),
        ];
        deployment.set_up();
        deployment
    }

    /// Answers with the bytes that begin a record of this schema.
    pub fn register(&self, subject: &str, entry: Value) -> Vec<u8> {
        let id = self.books.lock().unwrap().register(subject, entry)["id"].as_u64().unwrap() as u32;
        [&[0][..], &id.to_be_bytes()].concat()
    }

    /// Every call gets this status, until `None`.
    pub fn fail_with(&self, status: Option<u16>) {
        self.books.lock().unwrap().outage = status.map(|status| StatusCode::from_u16(status).unwrap());
    }
}

impl Books {
    fn find(&self, subject: &str, entry: &Value) -> Option<Value> {
        let parsed = |entry: &Value| serde_json::from_str::<Value>(entry["schema"].as_str().unwrap()).ok();
        self.entries.iter().find(|known| known["subject"] == subject && parsed(known) == parsed(entry)).cloned()
    }

    fn register(&mut self, subject: &str, mut entry: Value) -> Value {
        self.find(subject, &entry).unwrap_or_else(|| {
            let id = 100 + self.entries.len();
            entry["version"] = (1 + self.entries.iter().filter(|known| known["subject"] == subject).count()).into();
            (entry["subject"], entry["id"]) = (subject.into(), id.into());
            entry["guid"] = format!("00000000-0000-4000-8000-{id:012}").into();
            self.entries.push(entry.clone());
            entry
        })
    }

    fn last(&self, fields: Value) -> Option<Value> {
        let fits = |entry: &&Value| fields.as_object().unwrap().iter().all(|(name, value)| entry[name] == *value);
        self.entries.iter().rfind(fits).cloned()
    }
}

async fn answer(
    State(books): State<Arc<Mutex<Books>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> (StatusCode, Json<Value>) {
    let mut books = books.lock().unwrap();
    let fault = |status: StatusCode, code: u32| (status, Json(json!({"error_code": code, "message": "no"})));
    if let Some(status) = books.outage {
        return fault(status, status.as_u16().into());
    }
    if headers.get("Authorization").is_none_or(|given| given != AUTHORIZATION) {
        return fault(StatusCode::UNAUTHORIZED, 401);
    }
    let (body, number) = (serde_json::from_str(&body).unwrap_or_default(), |text: &str| text.parse::<u32>().unwrap());
    let found = match (method.as_str(), &Vec::from_iter(uri.path().split('/').skip(1))[..]) {
        ("POST", ["subjects", subject, "versions"]) => Some(books.register(subject, body)),
        ("POST", ["subjects", subject]) => books.find(subject, &body),
        ("GET", ["subjects", subject, "versions", "latest"]) => books.last(json!({"subject": subject})),
        ("GET", ["subjects", subject, "versions", at]) => {
            books.last(json!({"subject": subject, "version": number(at)}))
        }
        ("GET", ["schemas", "types"]) => Some(json!(["AVRO", "JSON"])),
        ("GET", ["schemas", "ids", id]) => books.last(json!({"id": number(id)})),
        ("GET", ["schemas", "guids", guid]) => books.last(json!({"guid": guid})),
        _ => return fault(StatusCode::NOT_FOUND, 404),
    };
    found.map_or(fault(StatusCode::NOT_FOUND, 40403), |entry| (StatusCode::OK, Json(entry)))
}
