//! Guests' links. A token is an HMAC of what it opens, so the sender and every gateway make the same one, and none stores it.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::notification::Stamp;
use crate::values::{Id, Phone};

#[derive(Clone)]
pub struct Links {
    /// The gateway's origin, with no slash at its end.
    pub url: String,
    mac: Hmac<Sha256>,
    /// Links that were made with this still open, and no new one is.
    other_mac: Option<Hmac<Sha256>>,
}

/// The kind of page that a link opens, by the first part of its path.
#[derive(Clone, Copy, PartialEq)]
pub struct Page(pub &'static str);

/// Whom something that is stored is for, so that a gateway can find it by a link or by a phone.
#[derive(PartialEq)]
pub struct Contact {
    pub id: Id,
    /// Each of these makes a link that opens it.
    pub links: Vec<(Page, Stamp)>,
    pub phone: Option<Phone>,
}

/// The last part of a link.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Token([u8; 16]);

impl Links {
    pub fn new(url: String, secret: &[u8]) -> Self {
        Self { url, mac: keyed(secret), other_mac: None }
    }

    /// Lets the links of another secret open too, while the secret is being changed.
    pub fn also_opening(self, secret: &[u8]) -> Self {
        Self { other_mac: Some(keyed(secret)), ..self }
    }

    /// Returns each token that opens something, beginning with the one that new links have. An id can return, so the
    /// stamp is part of it.
    pub fn tokens(&self, page: Page, venue_id: &str, id: &str, stamp: Stamp) -> impl Iterator<Item = Token> {
        [&self.mac].into_iter().chain(&self.other_mac).map(move |mac| {
            let mut mac = mac.clone().chain_update(stamp.to_le_bytes());
            for part in [page.0, venue_id, id] {
                mac = mac.chain_update((part.len() as u64).to_le_bytes()).chain_update(part);
            }
            Token(*mac.finalize().into_bytes().first_chunk().expect("SHA-256 has 32 bytes"))
        })
    }

    /// A name for a client's address that all gateways agree on, and from which the address cannot be worked out.
    pub fn pseudonym(&self, address: &str) -> String {
        hex::encode(&self.mac.clone().chain_update("client ").chain_update(address).finalize().into_bytes()[..8])
    }

    pub fn link(&self, page: Page, venue_id: &str, id: &str, stamp: Stamp) -> String {
        let Token(bytes) = self.tokens(page, venue_id, id, stamp).next().expect("there is always a secret");
        format!("{}/{}/{}", self.url, page.0, BASE64_URL_SAFE_NO_PAD.encode(bytes))
    }
}

fn keyed(secret: &[u8]) -> Hmac<Sha256> {
    Hmac::new_from_slice(secret).expect("an HMAC takes a key of any length")
}

impl Token {
    pub fn read(text: &str) -> Option<Self> {
        BASE64_URL_SAFE_NO_PAD.decode(text).ok()?.try_into().ok().map(Self)
    }
}
