//! Guests' links. A token is an HMAC of what it opens, so the sender and every gateway make the same one, and none stores it.

use std::fmt;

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

/// What a guest shows at the door. It is the first 40 bits of their link's token, which leaves 88 that it does not tell.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TicketCode(u64);

/// This is Crockford's base 32, which lacks the letters that look like digits.
const CODE_SIGNS: &str = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";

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
        format!("{}/{}/{}", self.url, page.0, self.token(page, venue_id, id, stamp))
    }

    pub fn token(&self, page: Page, venue_id: &str, id: &str, stamp: Stamp) -> Token {
        self.tokens(page, venue_id, id, stamp).next().expect("there is always a secret")
    }
}

fn keyed(secret: &[u8]) -> Hmac<Sha256> {
    Hmac::new_from_slice(secret).expect("an HMAC takes a key of any length")
}

impl TicketCode {
    /// Reads a code as an usher types it, in either case and with or without its dash.
    pub fn read(text: &str) -> Option<Self> {
        let signs = text.to_uppercase().replace([' ', '-'], "").replace('O', "0").replace(['I', 'L'], "1");
        let add = |code: u64, sign: char| Some(code << 5 | CODE_SIGNS.find(sign)? as u64);
        signs.chars().try_fold(0, add).filter(|_| signs.len() == 8).map(Self)
    }
}

impl From<Token> for TicketCode {
    fn from(Token(bytes): Token) -> Self {
        Self((u128::from_be_bytes(bytes) >> 88) as u64)
    }
}

impl fmt::Display for TicketCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let signs = String::from_iter(
            (0..8).rev().map(|place| char::from(CODE_SIGNS.as_bytes()[(self.0 >> (5 * place) & 31) as usize])),
        );
        write!(f, "{}-{}", &signs[..4], &signs[4..])
    }
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&BASE64_URL_SAFE_NO_PAD.encode(self.0))
    }
}

impl Token {
    /// Compares two tokens in a time that does not tell where they differ.
    pub fn is_same(self, other: Self) -> bool {
        u128::from_ne_bytes(self.0) ^ u128::from_ne_bytes(other.0) == 0
    }
    pub fn read(text: &str) -> Option<Self> {
        BASE64_URL_SAFE_NO_PAD.decode(text).ok()?.try_into().ok().map(Self)
    }
}
