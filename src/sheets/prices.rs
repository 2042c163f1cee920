//! Reads a price as people write it, without guessing whether a comma or a point comes before the decimals.

use std::sync::LazyLock;

use regex::Regex;

use super::words::{pattern, plain, quoted};
use crate::values::{Currency, Money};

static PRICE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?<before>[\p{L}\p{Sc} ]*)(?<whole>\d{1,3}([ ',.]\d{3})+|\d{1,15})([.,](?<part>\d{1,2}|[-–]))?(?<after>[\p{L}\p{Sc} .]*)$",
    )
});

pub fn read(cell: &str, currency: Currency) -> Result<Money, String> {
    let (text, decimals) = (plain(cell), currency.decimals() as usize);
    if text.eq_ignore_ascii_case("free") {
        return Ok(Money(0));
    }
    let unreadable = || format!("{} is not a price in {}", quoted(cell), currency.code());
    let found = PRICE.captures(&text).ok_or_else(unreadable)?;
    let sign = format!("{}{}", &found["before"], &found["after"]).replace([' ', '.'], "");
    if !is_sign_of(&sign, currency) {
        return Err(unreadable());
    }
    let mut whole = &found["whole"];
    let mut part = found.name("part").map(|part| part.as_str().trim_matches(['-', '–']));
    if part.is_none() && whole.matches([',', '.']).count() == 1 && decimals > 0 {
        if decimals != 3 {
            return Err(format!("{} is ambiguous; write it with no sign between the thousands", quoted(cell)));
        }
        (whole, part) = whole.split_once([',', '.']).map(|(whole, part)| (whole, Some(part))).ok_or_else(unreadable)?;
    }
    let part = Some(part.unwrap_or_default().trim_end_matches('0')).filter(|part| part.len() <= decimals);
    let digits = format!("{}{:0<decimals$}", whole.replace([' ', '\'', ',', '.'], ""), part.ok_or_else(unreadable)?);
    digits.parse().ok().and_then(Money::within).ok_or_else(unreadable)
}

/// A price in another currency must not pass for one in this. Signs such as $ and kr stand for many, so they pass.
fn is_sign_of(sign: &str, currency: Currency) -> bool {
    match sign {
        "€" => currency.code() == "EUR",
        "$" => !["EUR", "GBP", "JPY", "CHF"].contains(&currency.code()),
        "£" => !["EUR", "USD", "JPY", "CHF"].contains(&currency.code()),
        _ => sign.eq_ignore_ascii_case(currency.code()) || sign.chars().count() < 3,
    }
}
