//! The built-in texts. Each fits one GSM-7 segment with the longest names, so its wording avoids
//! the letters that GSM-7 lacks.

use serde::Deserialize;
use strum::VariantArray;

use crate::notification::{OFFER_WITHDRAWN, TABLE_READY, TABLE_STILL_HELD};

pub const KINDS: [&str; 3] = [TABLE_READY, TABLE_STILL_HELD, OFFER_WITHDRAWN];

#[derive(Clone, Copy, Debug, Default, Deserialize, VariantArray)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    #[default]
    En,
    De,
    Es,
    Fr,
    It,
}

impl Language {
    /// The name of its template for a kind of text.
    pub fn template(self, kind: &str) -> String {
        format!("{self:?} {kind}")
    }

    /// In the order of [`KINDS`]. `#` is the table, and `@` the end of the hold.
    fn sentences(self) -> [&'static str; 3] {
        match self {
            Self::En => [
                "Your table# is ready. We will hold it until @.",
                "We are still holding your table#, now until @.",
                "Sorry, the table we offered you is no longer available. You keep your place in line.",
            ],
            Self::De => [
                "Ihr Tisch# ist bereit. Wir halten ihn bis @ frei.",
                "Wir halten Ihren Tisch# weiter frei, jetzt bis @.",
                "Der angebotene Tisch ist leider nicht mehr frei. Sie behalten Ihren Platz auf der Warteliste.",
            ],
            Self::Es => [
                "Ya tiene su mesa#. Se la guardamos hasta las @.",
                "Seguimos guardando su mesa#, ahora hasta las @.",
                "Lo sentimos, ya no podemos ofrecerle esa mesa. Conserva su lugar en la lista de espera.",
            ],
            Self::Fr => [
                "Votre table# vous attend. Nous la gardons jusqu'à @.",
                "Nous gardons toujours votre table#, jusqu'à @.",
                "Désolés, la table proposée n'est plus libre. Vous gardez votre place sur la liste d'attente.",
            ],
            Self::It => [
                "Il vostro tavolo# è pronto. Lo teniamo fino alle @.",
                "Teniamo ancora il vostro tavolo#, ora fino alle @.",
                "Ci dispiace, il tavolo proposto non è più libero. Mantenete il vostro posto in lista d'attesa.",
            ],
        }
    }
}

/// The name and source of each.
pub fn templates() -> impl Iterator<Item = (String, String)> {
    Language::VARIANTS.iter().flat_map(|language| {
        KINDS.into_iter().zip(language.sentences()).map(|(kind, sentence)| {
            let sentence = sentence.replace('#', "{% if table %} ({{ table | gsm }}){% endif %}");
            let heading = "{% if restaurant | gsm %}{{ restaurant | gsm }}: {% endif %}";
            (language.template(kind), format!("{heading}{}", sentence.replace('@', "{{ time }}")))
        })
    })
}
