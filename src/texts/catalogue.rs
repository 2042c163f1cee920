//! Every built-in message, by its name and language.
//!
//! Each rule set brings one TOML file, and `shared.toml` has what all of them use. A message is a
//! table with one MiniJinja template for each language, or one for `all`. A file has these sections:
//!
//! - `variables` lists what the rule set's templates may use, each as a `name` (any short text), `number` or
//!   `list`. Every text must be given all of them.
//! - `texts` has a message for each kind of notification.
//! - `fragments` has messages that its texts use as variables.
//! - `phrases` has messages that stand alone, and use no variables.
//! - `prompts` names, for some kinds of text, the phrase that asks for a reply.

use std::collections::BTreeMap;

use minijinja::{Environment, UndefinedBehavior, Value};
use serde::Deserialize;
use strum::VariantArray;

use super::facts::{self, MAX_NAME_CHARS, Values, VariableKind};
use super::gsm;

/// Stands for the rule set in the name of a shared message.
pub const SHARED: &str = "shared";

pub struct Catalogue {
    /// A template's name is such as `restaurant.table_ready.de`.
    templates: Environment<'static>,
    /// By the kind of venue.
    files: BTreeMap<&'static str, File>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, VariantArray, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Language {
    #[default]
    En,
    De,
    Es,
    Fr,
    It,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    variables: BTreeMap<String, VariableKind>,
    texts: BTreeMap<String, Message>,
    fragments: BTreeMap<String, Message>,
    phrases: BTreeMap<String, Message>,
    prompts: BTreeMap<String, String>,
}

/// A message's template in each language.
type Message = BTreeMap<String, String>;

/// Makes the environment in which built-in templates and users' own are rendered.
pub fn environment() -> Environment<'static> {
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates.set_auto_escape_callback(|_| minijinja::AutoEscape::None);
    templates.add_filter("gsm", |name: &str, room: Option<usize>| gsm::fold(name, room.unwrap_or(MAX_NAME_CHARS)));
    templates
}

impl Catalogue {
    /// Takes each kind of venue with its file. The files are built in, so a fault in one is a bug.
    pub fn new(sources: impl IntoIterator<Item = (&'static str, &'static str)>) -> Self {
        let mut catalogue = Self { templates: environment(), files: BTreeMap::new() };
        let parse = |source| toml::from_str::<File>(source).expect("a built-in catalogue is valid");
        let mut shared = parse(include_str!("shared.toml"));
        let about_amounts = std::mem::take(&mut shared.fragments);
        for (venue, mut file) in
            sources.into_iter().map(|(venue, source)| (venue, parse(source))).chain([(SHARED, shared)])
        {
            if file.variables.contains_key("amount") {
                file.fragments = about_amounts.clone().into_iter().chain(file.fragments).collect();
            }
            for (name, message) in file.texts.iter().chain(&file.fragments).chain(&file.phrases) {
                for &language in Language::VARIANTS {
                    let template = message.get(<&str>::from(language)).or(message.get("all"));
                    let template = template.unwrap_or_else(|| panic!("{venue}.{name} has nothing for {language:?}"));
                    let added =
                        catalogue.templates.add_template_owned(full_name(venue, name, language), template.clone());
                    added.expect("a built-in template is valid");
                }
            }
            catalogue.files.insert(venue, file);
            catalogue.check_variables(venue);
        }
        catalogue
    }

    /// Lists the kinds of text that a kind of venue sends.
    pub fn kinds(&self, venue: &str) -> impl Iterator<Item = &str> {
        self.files[venue].texts.keys().map(String::as_str)
    }

    pub fn variables(&self, venue: &str) -> &BTreeMap<String, VariableKind> {
        &self.files[venue].variables
    }

    pub fn phrase(&self, venue: &str, name: &str, language: Language) -> String {
        self.render(venue, name, language, &Values::new())
    }

    /// Returns the phrase that asks for a reply to a kind of text, if it takes one.
    pub fn prompt(&self, venue: &str, kind: &str, language: Language) -> Option<String> {
        self.files[venue].prompts.get(kind).map(|phrase| self.phrase(venue, phrase, language))
    }

    /// Renders a text, with its names cut to `room` characters.
    pub fn text(&self, venue: &str, kind: &str, language: Language, values: &Values, room: usize) -> String {
        let mut values = values.clone();
        values.insert("room".into(), room.into());
        for fragment in self.files[venue].fragments.keys() {
            let rendered = self.render(venue, fragment, language, &values);
            values.insert(fragment.clone(), Value::from(rendered));
        }
        self.render(venue, kind, language, &values).trim().to_owned()
    }

    /// Stops a service as it starts, and not at its first text, if a built-in template uses a variable that it will never get.
    fn check_variables(&self, venue: &str) {
        let file = &self.files[venue];
        let [given, _] = facts::specimens(&file.variables);
        let is_known = |variable: &String| {
            given.contains_key(variable) || file.fragments.contains_key(variable) || variable == "room"
        };
        for (name, template) in self.templates.templates().filter(|(name, _)| name.starts_with(&format!("{venue}."))) {
            let unknown =
                Vec::from_iter(template.undeclared_variables(false).into_iter().filter(|used| !is_known(used)));
            assert!(unknown.is_empty(), "the message {name} uses {unknown:?}, which its file does not declare");
        }
    }

    fn render(&self, venue: &str, name: &str, language: Language, values: &Values) -> String {
        let template = self.templates.get_template(&full_name(venue, name, language));
        template.and_then(|template| template.render(values)).expect("a built-in message is there, and renders")
    }
}

fn full_name(venue: &str, name: &str, language: Language) -> String {
    format!("{venue}.{name}.{}", <&str>::from(language))
}
