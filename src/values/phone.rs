use std::fmt;
use std::num::NonZeroU64;
use std::str::FromStr;

use compact_str::CompactString;
use rlibphonenumber::{NumberLengthType, ParseError, PhoneNumber, PhoneNumberFormat, Region};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// Far above any number, however it is spaced.
const MAX_BYTES: usize = 250;

/// A number that can be texted, as its E.164 digits.
///
/// It prints masked, so that no log line can leak it; [`Phone::e164`] gives it whole.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Phone(NonZeroU64);

/// The country by which a number without a `+` is read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PhoneRegion(Region);

/// Why a phone cannot be texted. The messages never repeat the number.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Unusable {
    #[error("it has no country code, and no phone_region is configured")]
    NoRegion,
    #[error("it is not a phone number")]
    NotANumber,
    #[error("it has too few or too many digits for its country")]
    WrongLength,
    #[error("it has an extension")]
    Extension,
    #[error("it has words after its digits")]
    Words,
}

impl Phone {
    /// Reads a number as people write it.
    ///
    /// Only its length is checked: tables of assigned ranges lag behind the carriers, and a guest
    /// with a new number should still get a text.
    pub fn parse(text: &str, region: Option<PhoneRegion>) -> Result<Self, Unusable> {
        // The library panics on some misplaced parameters of a `tel:` URI, which no guest types.
        if text.len() > MAX_BYTES || text.contains(";phone-context=") {
            return Err(Unusable::NotANumber);
        }
        let number = PhoneNumber::parse(text, region.map(|region| region.0)).map_err(|error| match error {
            ParseError::InvalidCountryCode if region.is_none() && !text.contains('+') => Unusable::NoRegion,
            _ => Unusable::NotANumber,
        })?;
        if number.extension.is_some() {
            return Err(Unusable::Extension);
        }
        // From three letters on, the library dials them, and so would text a stranger.
        if text.chars().skip_while(|sign| !sign.is_numeric()).filter(char::is_ascii_alphabetic).count() >= 3 {
            return Err(Unusable::Words);
        }
        if number.is_possible_with_reason() != Ok(NumberLengthType::IsPossible) {
            return Err(Unusable::WrongLength);
        }
        Self::from_e164(&number.format_as(PhoneNumberFormat::E164)).ok_or(Unusable::WrongLength)
    }

    pub fn from_e164(text: &str) -> Option<Self> {
        let digits = text.strip_prefix('+')?;
        let fits = (7..=15).contains(&digits.len()) && digits.starts_with(|first| ('1'..='9').contains(&first));
        digits.parse().ok().filter(|_| fits).map(Self)
    }

    pub fn e164(self) -> CompactString {
        let mut text = CompactString::const_new("+");
        text.push_str(itoa::Buffer::new().format(self.0.get()));
        text
    }
}

impl fmt::Display for Phone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whole = self.e164();
        let hidden = whole.len() - 5;
        write!(f, "{}{}{}", &whole[..2], "*".repeat(hidden), &whole[2 + hidden..])
    }
}

impl fmt::Debug for Phone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Phone {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.e164())
    }
}

impl<'de> Deserialize<'de> for Phone {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_e164(&CompactString::deserialize(deserializer)?)
            .ok_or_else(|| de::Error::custom("the phone is not in E.164 form"))
    }
}

impl FromStr for PhoneRegion {
    type Err = String;

    fn from_str(code: &str) -> Result<Self, String> {
        code.to_ascii_uppercase()
            .parse()
            .ok()
            .filter(|_| code.len() == 2)
            .filter(|region| rlibphonenumber::PHONE_NUMBER_UTIL.get_country_code_for_region(*region).is_some())
            .map(Self)
            .ok_or_else(|| format!("{code:.20?} is not an ISO 3166 country code, such as GB or US"))
    }
}

impl Serialize for PhoneRegion {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0.as_region_str())
    }
}

impl fmt::Display for PhoneRegion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.as_region_str())
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::SmallRng;
    use rand::seq::IndexedRandom;

    use super::*;

    fn parse(text: &str, region: Option<&str>) -> Result<CompactString, Unusable> {
        Phone::parse(text, region.map(|code| code.parse().unwrap())).map(Phone::e164)
    }

    #[test]
    fn numbers_are_read_as_locals_write_them() {
        assert_eq!(parse("07700 900123", Some("GB")).unwrap(), "+447700900123");
        assert_eq!(parse("+44 (0)7700 900123", None).unwrap(), "+447700900123");
        assert_eq!(parse("(202) 555-0143", Some("us")).unwrap(), "+12025550143");
        assert_eq!(parse("Mobile: 202-555-0143 (m)", Some("US")).unwrap(), "+12025550143");
        assert_eq!(parse("+39 06 6988 4857", None).unwrap(), "+390669884857");
    }

    #[test]
    fn an_unusable_number_says_why() {
        assert_eq!(parse("07700 900123", None), Err(Unusable::NoRegion));
        assert_eq!(parse("ask at the bar", Some("GB")), Err(Unusable::NotANumber));
        assert_eq!(parse("555-0143", Some("US")), Err(Unusable::WrongLength));
        assert_eq!(parse("+1 202 555 0143 ext. 9", None), Err(Unusable::Extension));
        assert_eq!(parse("+49 171 2345678 Tom", None), Err(Unusable::Words));
        assert_eq!(parse("2025550143;phone-context=+1;tel:", Some("US")), Err(Unusable::NotANumber));
    }

    #[test]
    fn no_jumble_causes_a_panic() {
        let parts =
            "tel:|;phone-context=|;isub=|;ext=|+|＋|1|44|0|00|011|2025550143|٣|９|²|x|#|~|,|(|)|/| |é|доб|ABC|𝟗";
        let (parts, mut rng): (Vec<_>, _) = (parts.split('|').collect(), SmallRng::seed_from_u64(1));
        let mut usable = 0;
        for turn in 0..10_000 {
            let text: String = (0..=turn % 7).filter_map(|_| parts.choose(&mut rng).copied()).collect();
            usable += usize::from(parse(&text, [None, Some("US"), Some("BR"), Some("AR")][turn % 4]).is_ok());
        }
        assert!(usable > 0, "some jumbles get through every step");
    }

    #[test]
    fn a_phone_prints_masked() {
        let phone = Phone::parse("+12025550143", None).unwrap();
        assert_eq!(format!("{phone} {phone:?}"), "+1*******143 +1*******143");
    }

    #[test]
    fn a_region_must_be_a_country_code() {
        for code in ["UK", "ZZ", "001", "Britain", "é", ""] {
            assert!(code.parse::<PhoneRegion>().is_err(), "{code}");
        }
    }
}
