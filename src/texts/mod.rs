//! The words of each text, and whom it is from.

mod gsm;
mod house_style;
mod languages;
#[cfg(test)]
mod tests;

use jiff::tz::TimeZone;
use minijinja::{Environment, UndefinedBehavior};
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use crate::notification::Notification;
use crate::wire::{BadRecord, Cause};
use house_style::HouseStyle;

/// Longer names are cut, so that no name can make a text too long to send.
const MAX_NAME_CHARS: usize = 40;
/// Twilio's limit, less the reference.
const MAX_CHARS: usize = 1600 - " Ref 123456".len();

pub struct Texts {
    templates: Environment<'static>,
    style: HouseStyle,
}

pub struct Text {
    pub body: String,
    /// Ends the body, and differs between notifications. A provider with no idempotency key is
    /// asked by this whether the text has gone out.
    pub reference: String,
    pub sender: Option<String>,
}

/// What a template may use. Values are only ever inserted, never read as templates.
#[derive(Serialize)]
struct Facts {
    restaurant: String,
    guest: String,
    table: String,
    time: String,
    time_12h: String,
}

impl Default for Texts {
    fn default() -> Self {
        let mut templates = Environment::new();
        templates.set_undefined_behavior(UndefinedBehavior::Strict);
        templates.set_auto_escape_callback(|_| minijinja::AutoEscape::None);
        templates.add_filter("gsm", |name: &str| gsm::fold(name, MAX_NAME_CHARS));
        for (name, source) in languages::templates() {
            templates.add_template_owned(name, source).expect("a built-in template is valid");
        }
        Self { templates, style: HouseStyle::default() }
    }
}

impl Texts {
    /// Takes the TOML of a `--texts` file, and tries each of its templates.
    pub fn parse(toml: &str) -> Result<Self, String> {
        let mut texts = Self { style: HouseStyle::parse(toml)?, ..Self::default() };
        for (name, source) in texts.style.templates() {
            texts.templates.add_template_owned(name.clone(), source).map_err(|error| error.to_string())?;
            texts.try_out(&name).map_err(|fault| format!("{name} {fault}"))?;
        }
        Ok(texts)
    }

    pub fn compose(&self, notification: &Notification) -> Result<Text, BadRecord> {
        let kind = notification.kind.as_str();
        if !languages::KINDS.contains(&kind) {
            return Err(Cause::UnknownType.because(format!("this release has no text of the kind {kind:?}")));
        }
        let choice = self.style.choose(notification.restaurant_id.as_deref().unwrap_or_default(), kind);
        let facts = Facts::of(notification);
        let own = choice.template.and_then(|name| {
            // The fault may quote a name, so it is not logged.
            let words = self.render(&name, &facts);
            words.inspect_err(|_| tracing::warn!(name, "a template failed, so the built-in text is sent")).ok()
        });
        let built_in = || self.render(&choice.language.template(kind), &facts).expect("a built-in template renders");
        let reference = format!("Ref {:06X}", xxh3_64(notification.notification_id.as_bytes()) >> 40);
        Ok(Text { body: format!("{} {reference}", own.unwrap_or_else(built_in)), reference, sender: choice.sender })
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

    fn try_out(&self, name: &str) -> Result<(), String> {
        const KNOWN: [&str; 5] = ["restaurant", "guest", "table", "time", "time_12h"];
        let used = self.templates.get_template(name).expect("it was just added").undeclared_variables(false);
        if let Some(unknown) = used.iter().filter(|used| !KNOWN.contains(&used.as_str())).min() {
            return Err(format!("uses {unknown}, which is not one of {}", KNOWN.join(", ")));
        }
        // Every name can be missing.
        [0, MAX_NAME_CHARS].into_iter().try_for_each(|length| {
            let [restaurant, guest, table] = ["R", "G", "T"].map(|letter| letter.repeat(length));
            let (time, time_12h) = ("23:59 UTC".into(), "11:59 PM UTC".into());
            self.render(name, &Facts { restaurant, guest, table, time, time_12h }).map(drop)
        })
    }
}

impl Facts {
    fn of(text: &Notification) -> Self {
        let zone = text.timezone.as_ref().and_then(|zone| TimeZone::get(zone).ok());
        let mark = if zone.is_some() { "" } else { " UTC" };
        let local = zone.unwrap_or(TimeZone::UTC).to_datetime(text.expires_at.timestamp());
        let [time, time_12h] = ["%H:%M", "%-I:%M %p"].map(|pattern| format!("{}{mark}", local.strftime(pattern)));
        let [restaurant, guest, table] =
            [&text.venue_name, &text.guest_name, &text.table_id].map(|name| plain(name.as_deref().unwrap_or_default()));
        Self { restaurant, guest, table, time, time_12h }
    }
}

/// One line with no control characters, so that a name cannot pose as another message.
fn plain(name: &str) -> String {
    let is_break = |letter: char| {
        letter.is_control()
            || letter.is_whitespace()
            || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let words: Vec<_> = name.split(is_break).filter(|word| !word.is_empty()).collect();
    words.join(" ").chars().take(MAX_NAME_CHARS).collect()
}
