//! The words of each text, and whom it is from.

mod catalogue;
mod claims;
mod facts;
mod gsm;
mod house_style;
mod links;
#[cfg(test)]
mod tests;
mod wording;

use std::collections::BTreeMap;

use minijinja::Environment;
use strum::VariantArray;
use xxhash_rust::xxh3::xxh3_64;

pub use catalogue::SHARED;
pub use claims::{Claim, Claims, Standing};
pub use facts::Facts;
pub use links::{Contact, Links, Page, TicketCode, Token};
pub use wording::{FollowUp, TextSource, Wording};

use crate::notification::Notification;
use crate::wire::{BadRecord, Cause};
use catalogue::{Catalogue, Language};
use facts::{MAX_NAME_CHARS, Values};
use house_style::{HouseStyle, MAX_OPT_OUT_CHARS, OwnTemplate, Style};

const REFERENCE_CHARS: usize = " Ref 123456".len();
/// This is Twilio's limit, less what is appended.
const MAX_CHARS: usize = 1600 - REFERENCE_CHARS - 1 - MAX_OPT_OUT_CHARS;
const SEGMENT_PLACES: usize = 160;
/// The lengths to which a built-in text cuts its names, in turn, until it fits one segment.
const NAME_ROOMS: [usize; 5] = [32, 26, 20, 15, 10];

pub struct Texts {
    rule_sets: Vec<TextSource>,
    catalogue: Catalogue,
    style: HouseStyle,
    own_templates: Environment<'static>,
    /// With these, each text links to its guest's page.
    pub links: Option<Links>,
    /// Whether a gateway hears replies, so that texts may ask for them.
    pub is_two_way: bool,
    /// The sender for venues whose style names none.
    pub sender: Option<String>,
}

pub struct ComposedText {
    pub body: String,
    /// This ends the body, and differs between notifications. A provider with no idempotency key is
    /// asked by it whether the text has gone out.
    pub reference: String,
    pub sender: Option<String>,
}

impl Texts {
    /// Has only the built-in texts.
    pub fn new(rule_sets: Vec<TextSource>) -> Self {
        Self {
            catalogue: Catalogue::new(rule_sets.iter().map(|rule_set| (rule_set.venue, rule_set.wording.catalogue()))),
            rule_sets,
            style: HouseStyle::default(),
            own_templates: catalogue::environment(),
            links: None,
            is_two_way: false,
            sender: None,
        }
    }

    /// Takes the TOML of a `--texts` file, and tries each of its templates.
    pub fn with_style(mut self, toml: &str) -> Result<Self, String> {
        let style = HouseStyle::parse(toml, &self.rule_sets)?;
        for template in style.templates() {
            let added = self.own_templates.add_template_owned(template.name.clone(), template.source.to_owned());
            added.map_err(|error| error.to_string())?;
            self.try_out(&template)?;
        }
        Ok(Self { style, ..self })
    }

    /// Finds the rule set that a text is from, which must know its kind.
    pub fn source_of(&self, text: &Notification) -> Result<TextSource, BadRecord> {
        let source = self.senders_of(&text.kind).find(|rule_set| rule_set.venue == text.venue_kind());
        source
            .ok_or_else(|| Cause::UnknownType.because(format!("this release has no text of the kind {:?}", text.kind)))
    }

    pub fn compose(&self, notification: &Notification) -> Result<ComposedText, BadRecord> {
        let TextSource { venue, wording, .. } = self.source_of(notification)?;
        let kind = notification.kind.as_str();
        let style = self.style.choose(venue, notification.venue_id(), kind);
        let link = self.link_in(notification, wording).unwrap_or_default();
        let declared = self.catalogue.variables(venue);
        let values = wording.facts(notification)?.into_values(notification.timezone.as_deref(), &link);
        // A text must not go out with a blank where its table or seat should be.
        if let Some(missing) = declared.keys().find(|variable| !values.contains_key(*variable)) {
            return Err(Cause::InvalidField.because(format!("a text of the kind {kind:?} has no value for {missing}")));
        }

        // Any text can be a guest's first, since an earlier one may have failed, so each says how to stop them.
        let opt_out = self.opt_out(&style, style.language);
        let words = if let Some(words) = self.own_words(&style, &values) {
            // A guest who is called STOP must not cost the text its sentence.
            let says_stop = words.contains("STOP") && !values.values().any(|value| value.to_string().contains("STOP"));
            if says_stop || words.contains(&opt_out) { words } else { format!("{words} {opt_out}") }
        } else {
            let hears_replies = self.is_two_way && self.takes_replies(&style);
            let mut ending =
                Vec::from_iter(self.catalogue.prompt(venue, kind, style.language).filter(|_| hears_replies));
            ending.extend((!link.is_empty()).then(|| link.clone()));
            ending.push(opt_out);
            let ending = ending.join(" ");
            let with_room =
                |room| format!("{} {ending}", self.catalogue.text(venue, kind, style.language, &values, room));
            // A link never fits one segment, so there is nothing to gain by cutting names.
            if link.is_empty() { shortened(with_room) } else { with_room(MAX_NAME_CHARS) }
        };
        let reference = format!("Ref {:06X}", xxh3_64(notification.notification_id.as_bytes()) >> 40);
        Ok(ComposedText { body: format!("{words} {reference}"), reference, sender: style.sender })
    }

    /// Returns what a venue's forms say beside the field for a phone. It is in English, unless the venue has its own.
    pub fn consent(&self, venue: &str, venue_id: &str) -> String {
        self.consent_in(&self.style.choose(venue, venue_id, ""), Language::En)
    }

    /// Returns the code of a venue's language, and its words of consent by the code of each language.
    pub fn consents(&self, venue: &str, venue_id: &str) -> (&'static str, BTreeMap<&'static str, String>) {
        let style = self.style.choose(venue, venue_id, "");
        let in_each = Language::VARIANTS.iter().map(|language| (language.into(), self.consent_in(&style, *language)));
        (style.language.into(), in_each.collect())
    }

    fn consent_in(&self, style: &Style, language: Language) -> String {
        let built_in =
            || format!("{} {}", self.catalogue.phrase(SHARED, "consent", language), self.opt_out(style, language));
        style.consent.clone().unwrap_or_else(built_in)
    }

    /// Returns the number, name or Messaging Service that a venue's texts come from, if that is known.
    pub fn sender_of(&self, venue: &str, venue_id: &str) -> Option<String> {
        self.style.choose(venue, venue_id, "").sender.or_else(|| self.sender.clone())
    }

    /// Returns the answer to a guest's reply, in a venue's language and under its name. The phrase is
    /// named with its owner, which is the kind of venue or [`SHARED`].
    pub fn answer(
        &self,
        (owner, phrase): (&str, &str),
        venue: &str,
        venue_id: &str,
        venue_name: Option<&str>,
    ) -> String {
        let words = self.catalogue.phrase(owner, phrase, self.style.choose(venue, venue_id, "").language);
        let name = gsm::fold(&facts::plain(venue_name.unwrap_or_default()), MAX_NAME_CHARS);
        if name.is_empty() { words } else { format!("{name}: {words}") }
    }

    /// Returns the rule sets that have a kind of text.
    fn senders_of(&self, kind: &str) -> impl Iterator<Item = TextSource> {
        self.rule_sets
            .iter()
            .copied()
            .filter(move |rule_set| self.catalogue.kinds(rule_set.venue).any(|known| known == kind))
    }

    fn opt_out(&self, style: &Style, language: Language) -> String {
        let built_in = if self.takes_replies(style) { "opt_out_by_reply" } else { "opt_out_by_asking" };
        style
            .opt_out
            .as_ref()
            .map_or_else(|| self.catalogue.phrase(SHARED, built_in, language), |own| own.trim().into())
    }

    /// Nobody can reply to a sender that is a name.
    fn takes_replies(&self, style: &Style) -> bool {
        let is_name =
            |sender: &String| sender.len() <= 11 && sender.contains(|letter: char| letter.is_ascii_alphabetic());
        !style.sender.as_ref().or(self.sender.as_ref()).is_some_and(is_name)
    }

    fn link_in(&self, text: &Notification, wording: &dyn Wording) -> Option<String> {
        Some(self.links.as_ref()?.link(wording.page(&text.kind)?, text.venue_id(), text.subject_id()?, text.stamp()?))
    }

    /// Returns `None` if the venue has no template of its own for this text, or that fails.
    fn own_words(&self, style: &Style, values: &Values) -> Option<String> {
        let name = style.template.as_ref()?;
        let words = self.render_own(name, values);
        // The fault may quote a guest's name, so it is not logged.
        words.inspect_err(|_| tracing::warn!(name, "a template failed, so the built-in text is sent")).ok()
    }

    fn render_own(&self, name: &str, values: &Values) -> Result<String, String> {
        let words = self.own_templates.get_template(name).and_then(|template| template.render(values));
        let words = words.map_err(|error| format!("fails: {error}"))?;
        match words.trim().chars().count() {
            0 => Err("gives an empty text".into()),
            1..=MAX_CHARS => Ok(words.trim().replace("\r\n", "\n")),
            length => Err(format!("can give {length} characters; the limit is {MAX_CHARS}")),
        }
    }

    /// Checks a template against the least and the most that it can be given.
    fn try_out(&self, OwnTemplate { name, kind, .. }: &OwnTemplate<'_>) -> Result<(), String> {
        let Some(rule_set) = self.senders_of(kind).next() else {
            let kinds = Vec::from_iter(self.rule_sets.iter().flat_map(|rule_set| self.catalogue.kinds(rule_set.venue)));
            let expected = format!("language, sender, consent, opt_out, {}", kinds.join(", "));
            return Err(format!("{name}: unknown field `{kind}`, expected one of {expected}"));
        };
        let specimens = facts::specimens(self.catalogue.variables(rule_set.venue));
        let known = Vec::from_iter(specimens[0].keys().cloned());
        let used = self.own_templates.get_template(name).expect("it was just added").undeclared_variables(false);
        if let Some(unknown) = used.iter().filter(|variable| !known.contains(variable)).min() {
            return Err(format!("{name} uses {unknown}, which is not one of {}", known.join(", ")));
        }
        for values in &specimens {
            self.render_own(name, values).map_err(|fault| format!("{name} {fault}"))?;
        }
        Ok(())
    }
}

/// Cuts the names in a text, but only where that saves a second segment.
fn shortened(with_room: impl Fn(usize) -> String) -> String {
    let fits = |words: &String| {
        let places: Option<usize> = words.chars().map(gsm::places).sum();
        places.is_some_and(|places| places + REFERENCE_CHARS <= SEGMENT_PLACES)
    };
    let whole = with_room(MAX_NAME_CHARS);
    if fits(&whole) { whole } else { NAME_ROOMS.into_iter().map(with_room).find(fits).unwrap_or(whole) }
}
