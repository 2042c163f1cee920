//! Acts on a guest's reply by text. A yes confirms, a 9 cancels, and anything else is shown to the host.

use serde_json::Value;

use super::guests::GuestAction;
use crate::engine::Published;
use crate::gateway::Gateway;
use crate::gateway::problem::Reply;
use crate::gateway::replicas::{Address, GuestKey, dead_link};
use crate::gateway::served::GuestText;
use crate::gateway::submitter::Decision;
use crate::rules::restaurant::{Restaurant, kinds};

const YES: [&str; 21] = [
    "1",
    "yes",
    "y",
    "yeah",
    "yep",
    "yup",
    "ok",
    "okay",
    "k",
    "sure",
    "confirm",
    "confirmed",
    "coming",
    "omw",
    "ja",
    "si",
    "vale",
    "oui",
    "daccord",
    "certo",
    "bene",
];
/// These say nothing by themselves. Any other word may change the meaning, as in "1 more guest" or "9 pm?".
const COURTESIES: [&str; 24] = [
    "thanks", "thank", "you", "thx", "ty", "please", "pls", "great", "perfect", "sorry", "on", "our", "my", "the",
    "way", "danke", "bitte", "gracias", "por", "favor", "merci", "svp", "grazie", "va",
];

/// Returns what a text asks for, if it says only that.
fn action_in(body: &str) -> Option<GuestAction> {
    let text = deunicode::deunicode(&body.replace('👍', " ok ")).to_lowercase().replace('\'', "");
    if text.contains('?') {
        return None;
    }
    let is_on_the_way = ["on our way", "on my way", "on the way"].iter().any(|phrase| text.contains(phrase));
    let words = text.split(|sign: char| !sign.is_ascii_alphanumeric());
    let words = Vec::from_iter(words.filter(|word| !word.is_empty() && !COURTESIES.contains(word)));
    if words == ["9"] {
        return Some(GuestAction::Cancel);
    }
    ((is_on_the_way || !words.is_empty()) && words.iter().all(|word| YES.contains(word)))
        .then_some(GuestAction::Confirm)
}

/// Whether a text is any restaurant's to answer.
pub fn is_for_restaurants(gateway: &Gateway, text: &GuestText<'_>) -> bool {
    ["1", "9"].contains(&text.body.trim_matches(|sign: char| !sign.is_alphanumeric()))
        || find_party(gateway, text, None).is_some()
}

/// Sends the event that a reply stands for, and returns what the guest is told.
pub async fn carry_out(gateway: &Gateway, text: &GuestText<'_>) -> Reply<Option<String>> {
    let action = action_in(text.body);
    // An order that is about nothing in particular is passed on like any other words.
    let found = action.and_then(|_| Some((action, find_party(gateway, text, action)?)));
    // A repeated webhook gets its first answer again, so that it cannot act on the guest's next visit.
    let decision =
        match (gateway.first_answer(text.id.into())?, found.or_else(|| Some((None, find_party(gateway, text, None)?))))
        {
            (Some(first), _) => first,
            (None, Some((action, (venue, entity)))) => {
                let (party, stamp) =
                    gateway.view_restaurant(&venue, |view| view.guest(entity).ok_or_else(dead_link))?;
                // A yes from a party that has been asked nothing, as after "you are in line", is only a courtesy.
                let action = action.filter(|action| *action == GuestAction::Cancel || party.stage != "waiting");
                let mut event = action.unwrap_or(GuestAction::Reply).event(&venue.id, &party, stamp);
                if action.is_none() {
                    event["reply_text"] = text.body.trim().into();
                }
                gateway.events::<Restaurant>().post(text.id.into(), event, gateway).await?
            }
            (None, None) => Decision::Made(Value::Null),
        };
    let Decision::Made(outcome) = decision else { return Ok(None) };
    let field = |name: &str| outcome[name].as_str().unwrap_or_default();
    let phrase = match (field("type"), field("code")) {
        (kinds::EXTENDED | kinds::CONFIRMED, _) | (_, "already_confirmed") => "confirmed",
        (kinds::CANCELLED | kinds::RESERVATION_CANCELLED, _) => "cancelled",
        (kinds::REPLIED, _) => "passed_on",
        _ => "nothing_done",
    };
    let restaurant_id = field("restaurant_id");
    let name = match gateway.venues::<Restaurant>().find(restaurant_id) {
        Ok(venue) => gateway.view_restaurant(&venue, |view| Ok(view.name())).unwrap_or_default(),
        Err(_) => None,
    };
    let kind = Restaurant::VENUE;
    Ok(Some(gateway.options.texts.answer((kind, phrase), kind, restaurant_id, name.as_deref())))
}

/// Finds what a reply is about, among the restaurants that text from the number that it was sent to. That is the party
/// that was texted last, or else the guest's only one.
pub fn find_party(gateway: &Gateway, text: &GuestText<'_>, action: Option<GuestAction>) -> Option<Address<Restaurant>> {
    let mut candidates = Vec::new();
    for (venue, entity) in gateway.venues::<Restaurant>().look_up(GuestKey::Phone(text.from)) {
        let sender = gateway.options.texts.sender_of(Restaurant::VENUE, &venue.id);
        let is_its_number = sender.is_none_or(|sender| text.to.contains(&sender.as_str()));
        if let Ok(Some(target)) = gateway.view_restaurant(&venue, |view| Ok(view.reply_target(entity)))
            && is_its_number
        {
            candidates.push((target, (venue, entity)));
        }
    }
    // A yes can do no harm, so it passes over later texts that have asked for none.
    if action == Some(GuestAction::Confirm) && candidates.iter().any(|(target, _)| target.awaits_yes) {
        candidates.retain(|(target, _)| target.awaits_yes);
    }
    let is_only = candidates.len() == 1;
    let (target, address) = candidates.into_iter().max_by_key(|(target, _)| target.texted_at)?;
    (action.is_none() || target.takes_orders && (is_only || target.texted_at.is_some())).then_some(address)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_is_an_order_only_if_it_says_nothing_else() {
        for text in ["1", "Yes", "OK!", "1 thanks", "Sí, gracias", "d’accord", "👍", "On our way", "yes, coming"] {
            assert!(action_in(text) == Some(GuestAction::Confirm), "{text}");
        }
        for text in ["9", " 9. ", "9 sorry"] {
            assert!(action_in(text) == Some(GuestAction::Cancel), "{text}");
        }
        for text in ["", "thanks", "9 pm", "9?", "we are 9", "1 more guest", "not ok", "1 9", "19", "yes but late"] {
            assert!(action_in(text).is_none(), "{text}");
        }
    }
}
