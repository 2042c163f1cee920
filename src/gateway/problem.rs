//! Reports every refusal and fault as a problem document, in the form of RFC 9457.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::outside::database;
use crate::wire::{BadRecord, Cause};

pub const MEDIA_TYPE: &str = "application/problem+json";

pub type Reply<T = Response> = Result<T, Problem>;

/// Why a request was not carried out.
#[serde_with::skip_serializing_none]
#[derive(Debug, Serialize, ToSchema)]
pub struct Problem {
    title: &'static str,
    pub status: u16,
    /// The reason for programs to act on. It is a refusal's `code`, a dead letter's `cause`, or one of the gateway's
    /// own.
    pub code: String,
    /// The reason in words, for people to read.
    pub detail: String,
    /// The `rejected` outcome, if the rules refused it.
    #[schema(value_type = Option<Object>)]
    outcome: Option<Box<Value>>,
    #[serde(skip)]
    retry_after_seconds: Option<u64>,
}

impl Problem {
    pub fn new(status: StatusCode, code: &str, detail: impl ToString) -> Self {
        Self {
            title: status.canonical_reason().unwrap_or_default(),
            status: status.as_u16(),
            code: code.into(),
            detail: detail.to_string(),
            outcome: None,
            retry_after_seconds: None,
        }
    }

    /// Makes a problem whose code is just the name of its status. An empty `detail` is filled in with that name too.
    pub fn of_status(status: StatusCode, detail: &str) -> Self {
        let title = status.canonical_reason().unwrap_or_default().to_lowercase();
        let code = if status == StatusCode::PAYLOAD_TOO_LARGE { "too_large".into() } else { title.replace(' ', "_") };
        Self::new(status, &code, if detail.is_empty() { &title } else { detail })
    }

    /// Makes a problem from the code with which the rules refuse an event. The code decides the status.
    pub fn refusal(code: &str, detail: impl ToString) -> Self {
        let status = match code {
            _ if code.starts_with("unknown_") => StatusCode::NOT_FOUND,
            _ if code.starts_with("invalid_") => StatusCode::UNPROCESSABLE_ENTITY,
            "party_too_large" | "no_suitable_table" | "unsupported_field" | "capacity_too_large" => {
                StatusCode::UNPROCESSABLE_ENTITY
            }
            _ => StatusCode::CONFLICT,
        };
        Self::new(status, code, detail)
    }

    /// Makes a problem from a `rejected` outcome, and includes that outcome.
    pub fn rejected(outcome: Value) -> Self {
        let [code, message] = ["code", "message"].map(|field| outcome[field].as_str().unwrap_or_default());
        let problem = Self::refusal(code, if message.is_empty() { code } else { message });
        Self { outcome: Some(Box::new(outcome)), ..problem }
    }

    pub fn unknown(what: &str) -> Self {
        Self::refusal(&format!("unknown_{what}"), format!("there is no such {what}"))
    }

    pub fn forbidden(code: &str, detail: &str) -> Self {
        Self::new(StatusCode::FORBIDDEN, code, detail)
    }

    /// Makes a 503, which tells the caller to try again in a second.
    pub fn unavailable(code: &str, detail: &str) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, code, detail).retry_after(1)
    }

    pub fn retry_after(self, seconds: u64) -> Self {
        Self { retry_after_seconds: Some(seconds), ..self }
    }
}

impl From<BadRecord> for Problem {
    fn from(BadRecord { cause, detail }: BadRecord) -> Self {
        let status = if cause == Cause::TooLarge { StatusCode::PAYLOAD_TOO_LARGE } else { StatusCode::BAD_REQUEST };
        Self::new(status, cause.into(), detail)
    }
}

impl From<database::Error> for Problem {
    fn from(error: database::Error) -> Self {
        tracing::error!("{error}");
        let detail = "the history cannot be read; `maitred history` must be running, with the gateway's --history";
        Self::unavailable("no_history", detail).retry_after(10)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).expect("it was made from a status");
        let retry = self.retry_after_seconds.map(|seconds| [(header::RETRY_AFTER, seconds)]);
        let challenge = (status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (status, retry, challenge, [(header::CONTENT_TYPE, MEDIA_TYPE)], Json(self)).into_response()
    }
}
