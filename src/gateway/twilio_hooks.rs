//! Takes Twilio's webhooks, which bring guests' replies and reports of texts that did not arrive.

use std::collections::{BTreeMap, BTreeSet};

use axum::Form;
use axum::extract::{FromRequest, Query, Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use reqwest::Url;
use serde::Deserialize;
use serde_json::json;
use sha1::Sha1;
use sha2::Sha256;
use tokio::sync::oneshot;
use utoipa::IntoParams;

use super::problem::{Problem, Reply};
use super::request_id::EventId;
use super::served::GuestText;
use super::stripe_hooks::forged;
use super::submitter::not_written;
use super::{Gateway, Shared};
use crate::opt_outs::{self, OptRequest};
use crate::outside::kafka::Role;
use crate::texts::SHARED;
use crate::values::Phone;

/// Twilio's codes for a text that failed through no fault of the phone: its queue overflowed, the account
/// is suspended, the sender is unregistered, or the text was still queued when it went stale.
const TEMPORARY_FAILURES: [u32; 4] = [30001, 30002, 30034, 30036];

/// The fields of a request that Twilio has signed.
pub struct Signed(BTreeSet<(String, String)>);

/// Whom a text was for. The sender puts this, and the venue's id, in the address that Twilio reports to.
#[derive(Deserialize, IntoParams)]
pub struct Recipient {
    party_id: String,
    assignment_id: Option<String>,
    link_stamp: Option<i64>,
}

/// Take a guest's text
///
/// 1 or yes confirms, 9 cancels, and words such as STOP and START opt out and in. Any other text is shown to the host.
/// The reply is TwiML.
#[utoipa::path(post, path = "/webhooks/twilio/inbound", tag = "Webhooks",
    request_body(content = Object, content_type = "application/x-www-form-urlencoded"),
    params(("X-Twilio-Signature" = String, Header)), responses((status = OK, body = String, content_type = "text/xml")))]
pub async fn twilio_inbound(State(gateway): State<Shared>, fields: Signed) -> Reply {
    let request = match fields.get("OptOutType") {
        "STOP" => Some(OptRequest::Stop { is_keyword: true }),
        "START" => Some(OptRequest::Start),
        _ => opt_outs::request_in(fields.get("Body")),
    };
    let answer = if let Some(from) = Phone::from_e164(fields.get("From")) {
        let text = GuestText {
            id: EventId::of(&[b"inbound", fields.get("MessageSid").as_bytes()]),
            from,
            to: [fields.get("To"), fields.get("MessagingServiceSid")].into_iter().filter(|to| !to.is_empty()).collect(),
            body: fields.get("Body"),
        };
        answer_to(&gateway, &text, request).await?
    } else {
        gateway.rate_limits.admit_webhook("twilio")?;
        None
    };
    let message = answer.map(|words| format!("<Message>{}</Message>", quick_xml::escape::escape(words)));
    let twiml = format!("<Response>{}</Response>", message.unwrap_or_default());
    Ok(([(header::CONTENT_TYPE, "text/xml")], twiml).into_response())
}

/// Take a report of a text's delivery
#[utoipa::path(post, path = "/webhooks/twilio/status", tag = "Webhooks",
    request_body(content = Object, content_type = "application/x-www-form-urlencoded"),
    params(Recipient, ("X-Twilio-Signature" = String, Header)), responses((status = NO_CONTENT)))]
pub async fn twilio_status(
    State(gateway): State<Shared>,
    Query(to): Query<Recipient>,
    Query(query): Query<BTreeMap<String, String>>,
    report: Signed,
) -> Reply<StatusCode> {
    let site = gateway.site_for(&json!(query));
    let site = site.ok_or_else(|| Problem::of_status(StatusCode::BAD_REQUEST, "the query names no venue"))?;
    if ["undelivered", "failed"].contains(&report.get("MessageStatus")) {
        gateway.rate_limits.admit_webhook("twilio")?;
        let code = report.get("ErrorCode").parse::<u32>().ok();
        let error = code.map(|code| format!(": error {code}")).unwrap_or_default();
        let id_field = site.rules.id_field();
        let event = json!({
            "type": "report_undelivered",
            &id_field: query[&id_field],
            "party_id": to.party_id,
            "assignment_id": to.assignment_id,
            "link_stamp": to.link_stamp,
            "reason": format!("Twilio could not deliver it{error}"),
            "is_temporary": code.is_some_and(|code| TEMPORARY_FAILURES.contains(&code)),
        });
        let id = EventId::of(&[b"status", report.get("MessageSid").as_bytes()]);
        site.events.append(id, event, &gateway).await?;
    }
    Ok(StatusCode::NO_CONTENT)
}

/// Acts on a guest's text, and returns what the guest is told.
async fn answer_to(gateway: &Gateway, text: &GuestText<'_>, request: Option<OptRequest>) -> Reply<Option<String>> {
    // No limit may keep a guest from stopping texts.
    if let Some(OptRequest::Stop { is_keyword }) = request {
        let is_new_opt_out = text.to.iter().any(|sender| !gateway.opt_outs.has(text.from, Some(sender)));
        write_opt_out(gateway, text.from, &text.to, true).await?;
        // Whoever writes CANCEL most likely means the table, so the host is shown the word. The opt-out stands even if
        // that fails.
        if text.body.to_lowercase().contains("cancel") && gateway.rate_limits.admit_reply(text.from).is_ok() {
            let passing_on = gateway.sites.iter().find_map(|site| site.venues.on_guest_text(gateway, text));
            if let Some(passing_on) = passing_on {
                _ = passing_on.await;
            }
        }
        // Twilio itself answers the keywords that it knows, so a second answer is not sent.
        return Ok((is_new_opt_out && !is_keyword).then(|| confirmation_of_stop(gateway, text)));
    }
    gateway.rate_limits.admit_webhook("twilio")?;
    // To Twilio a YES is a START. From a guest who gets texts already, it is an answer.
    let is_opted_out = text.to.iter().any(|sender| gateway.opt_outs.has(text.from, Some(sender)));
    let is_answer = !is_opted_out && text.body.to_lowercase().contains("yes");
    if request == Some(OptRequest::Start) && !is_answer {
        gateway.rate_limits.admit_reply(text.from)?;
        write_opt_out(gateway, text.from, &text.to, false).await?;
        return Ok(None);
    }
    let Some(answer) = gateway.sites.iter().find_map(|site| site.venues.on_guest_text(gateway, text)) else {
        return Ok(None);
    };
    gateway.rate_limits.admit_reply(text.from)?;
    answer.await
}

/// Returns the answer to a request to stop, in the language of the venue that the guest is dealing with.
fn confirmation_of_stop(gateway: &Gateway, text: &GuestText<'_>) -> String {
    let mut sites = gateway.sites.iter();
    let found = sites.find_map(|site| Some((site.rules.venue(), site.venues.venue_of_guest(gateway, text)?)));
    let (venue, venue_id) = found.unwrap_or_default();
    gateway.options.texts.answer((SHARED, "stopped"), venue, &venue_id, None)
}

/// Writes that a phone has opted out of each sender's texts, or back in, and waits until Kafka has taken that.
async fn write_opt_out(gateway: &Gateway, phone: Phone, senders: &[&str], is_out: bool) -> Reply<()> {
    let topic = gateway.options.cluster.topic(Role::OptOuts);
    for sender in senders {
        let key = opt_outs::key(phone, sender);
        let (sent, delivery) = oneshot::channel();
        let receipt = |result| _ = sent.send(result);
        if is_out {
            gateway.producer.send(&topic, opt_outs::PARTITION, key.as_bytes(), opt_outs::STOP, receipt);
        } else {
            gateway.producer.send_tombstone(&topic, opt_outs::PARTITION, key.as_bytes(), Box::new(receipt));
        }
        delivery.await.ok().and_then(Result::ok).ok_or_else(not_written)?;
    }
    Ok(())
}

impl Signed {
    /// Returns the value of a field, or an empty string if the request does not have it.
    fn get(&self, name: &str) -> &str {
        self.0.iter().find(|(field, _)| field == name).map_or("", |(_, value)| value)
    }
}

fn verify<M: Mac + KeyInit>(secret: &str, signed: &str, signature: &[u8]) -> bool {
    let mac = M::new_from_slice(secret.as_bytes()).expect("an HMAC takes a key of any length");
    mac.chain_update(signed).verify_slice(signature).is_ok()
}

/// Returns the signature algorithm that a request names, in upper case.
fn algorithm_in(headers: &HeaderMap) -> Option<String> {
    let header = headers.get("x-twilio-webhooks-signature-settings")?.to_str().ok()?;
    let mut settings = header.split(',').filter_map(|setting| setting.split_once('='));
    let (_, algorithm) = settings.find(|(name, _)| name.trim() == "algorithm")?;
    Some(algorithm.trim().to_uppercase())
}

/// Returns the text that Twilio signs, which is the URL followed by each field's name and value in sorted order.
fn signed_text(origin: &str, path: &str, fields: &BTreeSet<(String, String)>) -> String {
    let mut text = format!("{origin}{path}");
    for (name, value) in fields {
        text.push_str(name);
        text.push_str(value);
    }
    text
}

impl FromRequest<Shared> for Signed {
    type Rejection = Problem;

    async fn from_request(request: Request, gateway: &Shared) -> Reply<Self> {
        let algorithm = algorithm_in(request.headers());
        let verify = match algorithm.as_deref() {
            None | Some("HMAC_SHA1") => verify::<Hmac<Sha1>>,
            Some("HMAC_SHA256") => verify::<Hmac<Sha256>>,
            Some(_) => return Err(forged()),
        };
        let encoded = request.headers().get("x-twilio-signature").ok_or_else(forged)?;
        let signature = BASE64_STANDARD.decode(encoded).map_err(|_| forged())?;
        let path = request.uri().path_and_query().map(ToString::to_string).unwrap_or_default();
        let Form(fields) = Form::<Vec<(String, String)>>::from_request(request, gateway)
            .await
            .map_err(|fault| Problem::of_status(fault.status(), "the body is not a form within the limit"))?;
        let fields = BTreeSet::from_iter(fields);
        // The URL is the gateway's public one, whatever a proxy says. Twilio may sign it with or without its port.
        let url: Url = gateway.options.links.url.parse().map_err(|_| forged())?;
        let without_port = format!("{}://{}", url.scheme(), url.host_str().unwrap_or_default());
        let with_port = format!("{without_port}:{}", url.port_or_known_default().unwrap_or_default());
        for origin in [with_port, without_port] {
            let signed = signed_text(&origin, &path, &fields);
            if gateway.options.twilio_secrets.iter().any(|secret| verify(secret, &signed, &signature)) {
                return Ok(Self(fields));
            }
        }
        Err(forged())
    }
}
