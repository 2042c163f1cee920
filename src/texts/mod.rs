//! The words of each text, and whom it is from.

mod facts;
mod gsm;
mod house_style;
mod languages;
mod links;
#[cfg(test)]
mod tests;

use minijinja::{Environment, UndefinedBehavior};
use xxhash_rust::xxh3::xxh3_64;

use crate::notification::{CLOSED_FOR_THE_NIGHT, Notification, RESERVATION_CANCELLED};
use crate::wire::BadRecord;
use facts::{Facts, MAX_NAME_CHARS};
use house_style::HouseStyle;
pub use languages::Receipt;
pub use links::{Links, Page, Token};

/// Twilio's limit, less the reference.
const MAX_CHARS: usize = 1600 - " Ref 123456".len();

pub struct Texts {
    templates: Environment<'static>,
    style: HouseStyle,
    /// With these, each text links to its guest's page.
    pub links: Option<Links>,
    /// Whether a gateway hears replies, so that texts may ask for them.
    pub is_two_way: bool,
    /// For venues whose style names none.
    pub sender: Option<String>,
}

pub struct Text {
    pub body: String,
    /// Ends the body, and differs between notifications. A provider with no idempotency key is
    /// asked by this whether the text has gone out.
    pub reference: String,
    pub sender: Option<String>,
}

impl Default for Texts {
    fn default() -> Self {
        let mut templates = Environment::new();
        templates.set_undefined_behavior(UndefinedBehavior::Strict);
        templates.set_auto_escape_callback(|_| minijinja::AutoEscape::None);
        templates.add_filter("gsm", |name: &str, room: Option<usize>| gsm::fold(name, room.unwrap_or(MAX_NAME_CHARS)));
        for (name, source) in languages::templates() {
            templates.add_template_owned(name, source).expect("a built-in template is valid");
        }
        Self { templates, style: HouseStyle::default(), links: None, is_two_way: false, sender: None }
    }
}

impl Texts {
    /// Takes the TOML of a `--texts` file, and tries each of its templates.
    pub fn parse(toml: &str) -> Result<Self, String> {
        let mut texts = Self { style: HouseStyle::parse(toml)?, ..Self::default() };
        for (kind, name, source) in texts.style.templates() {
            texts.templates.add_template_owned(name.clone(), source).map_err(|error| error.to_string())?;
            texts.try_out(kind, &name).map_err(|fault| format!("{name} {fault}"))?;
        }
        Ok(texts)
    }

    pub fn compose(&self, notification: &Notification) -> Result<Text, BadRecord> {
        let kind = notification.kind.as_str();
        let choice = self.style.choose(notification.venue_id(), notification.admission.is_some(), kind);
        let facts = Facts::of(notification, self.link_in(notification).unwrap_or_default())?;
        let own = choice.template.and_then(|name| {
            // The fault may quote a name, so it is not logged.
            let words = self.render(&name, &facts);
            words.inspect_err(|_| tracing::warn!(name, "a template failed, so the built-in text is sent")).ok()
        });
        let built_in = || {
            let words = self.render(&choice.language.template(kind), &facts).expect("a built-in template renders");
            let can_reply =
                self.is_two_way && choice.sender.as_ref().or(self.sender.as_ref()).is_none_or(|it| takes_replies(it));
            let parts = [Some(&*words), choice.language.prompt(kind).filter(|_| can_reply), Some(&*facts.link)];
            Vec::from_iter(parts.into_iter().flatten().filter(|part| !part.is_empty())).join(" ")
        };
        let reference = format!("Ref {:06X}", xxh3_64(notification.notification_id.as_bytes()) >> 40);
        Ok(Text { body: format!("{} {reference}", own.unwrap_or_else(built_in)), reference, sender: choice.sender })
    }

    /// The number, name or Messaging Service that a restaurant's texts come from, if that is known.
    pub fn sender_of(&self, restaurant_id: &str) -> Option<String> {
        self.style.choose(restaurant_id, false, "").sender.or_else(|| self.sender.clone())
    }

    /// The answer to a guest's reply, in a restaurant's language.
    pub fn receipt(&self, restaurant_id: &str, name: Option<&str>, receipt: Receipt) -> String {
        let words = self.style.choose(restaurant_id, false, "").language.receipt(receipt);
        let name = gsm::fold(&facts::plain(name.unwrap_or_default()), MAX_NAME_CHARS);
        if name.is_empty() { words.into() } else { format!("{name}: {words}") }
    }

    /// None for a text that ends its visit or reservation.
    fn link_in(&self, text: &Notification) -> Option<String> {
        let (page, id) = match (&text.admission, text.kind.as_str()) {
            (Some(admission), _) => (Page::Booking, &admission.booking_id),
            (None, CLOSED_FOR_THE_NIGHT | RESERVATION_CANCELLED) => return None,
            (None, _) => (Page::Visit, text.party_id.as_ref()?),
        };
        Some(self.links.as_ref()?.link(page, text.venue_id(), id, text.stamp()?))
    }

    fn render(&self, name: &str, facts: &Facts) -> Result<String, String> {
        let words = self.templates.get_template(name).and_then(|template| template.render(facts));
        let words = words.map_err(|error| format!("fails: {error}"))?;
        match words.trim().chars().count() {
            0 => Err("gives an empty text".into()),
            1..=MAX_CHARS => Ok(words.trim().replace("\r\n", "\n")),
            length => Err(format!("can give {length} characters; the limit is {MAX_CHARS}")),
        }
    }

    fn try_out(&self, kind: &str, name: &str) -> Result<(), String> {
        let (specimens, template) =
            (Facts::specimens(kind), self.templates.get_template(name).expect("it was just added"));
        let known = specimens[0].names();
        if let Some(unknown) = template.undeclared_variables(false).iter().filter(|used| !known.contains(used)).min() {
            return Err(format!("uses {unknown}, which is not one of {}", known.join(", ")));
        }
        specimens.iter().try_for_each(|facts| self.render(name, facts).map(drop))
    }
}

/// Nobody can reply to a name.
fn takes_replies(sender: &str) -> bool {
    sender.len() > 11 || !sender.contains(|letter: char| letter.is_ascii_alphabetic())
}
