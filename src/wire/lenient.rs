//! Types for the fields that JSON producers write in more than one way. In Avro each has a single type.

use std::fmt;

use compact_str::{CompactString, ToCompactString};
use serde::{Deserialize, Deserializer, Serialize, de};

/// Text, which JSON may give as a whole number: table `12` is table `"12"`.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Text(pub CompactString);

/// A whole number, which JSON may give as `4`, `4.0` or `"4"`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Count(pub i32);

#[derive(Deserialize)]
#[serde(untagged)]
enum OrNoise<T> {
    Value(T),
    Noise(de::IgnoredAny),
}

impl<T> OrNoise<T> {
    fn value(self) -> Option<T> {
        if let Self::Value(value) = self { Some(value) } else { None }
    }
}

impl Text {
    /// Deserializes a field whose faults must not cost the whole record. A value that is not text is read as `?`.
    pub fn or_noise<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Self>, D::Error> {
        Ok(Option::<OrNoise<Self>>::deserialize(deserializer)?.map(|any| any.value().unwrap_or("?".into())))
    }

    /// Does what [`unless_noise`] does, for a field of several words.
    pub fn list_unless_noise<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<Self>>, D::Error> {
        #[derive(Deserialize)]
        struct Words(#[serde(deserialize_with = "Text::one_or_more")] Option<Vec<Text>>);
        Ok(OrNoise::<Words>::deserialize(deserializer)?.value().and_then(|words| words.0))
    }

    /// Deserializes several words, given either as a list, whose nulls are skipped, or as text with commas.
    pub fn one_or_more<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<Self>>, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected a list of words, or words with commas between them")]
        enum Any {
            List(Vec<Option<Text>>),
            Text(Text),
        }
        Ok(Option::deserialize(deserializer)?.map(|any| match any {
            Any::List(texts) => texts.into_iter().flatten().collect(),
            Any::Text(Self(text)) => text.split(',').map(Self::from).collect(),
        }))
    }
}

/// Deserializes a field that a producer may have for a purpose of its own. A value of another type is left out.
pub fn unless_noise<'de, T: Deserialize<'de>, D: Deserializer<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    Ok(OrNoise::deserialize(deserializer)?.value())
}

/// Deserializes a number from 0 up, which may be written as text. Anything else is read as -1.
pub fn number_or_noise<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<i64>, D::Error> {
    Ok(Text::or_noise(deserializer)?.map(|Text(text)| text.trim().parse().unwrap_or(-1)))
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TextVisitor)
    }
}

struct TextVisitor;

impl de::Visitor<'_> for TextVisitor {
    type Value = Text;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Text, E> {
        Ok(text.into())
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Text, E> {
        Ok(Text(number.to_compact_string()))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Text, E> {
        Ok(Text(number.to_compact_string()))
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Text, E> {
        // Beyond 2^53 the digits that were written are no longer known.
        if number.fract() == 0.0 && number.abs() < 2f64.powi(53) {
            self.visit_i64(number as i64)
        } else {
            Err(E::invalid_value(de::Unexpected::Float(number), &self))
        }
    }
}

impl<'de> Deserialize<'de> for Count {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(CountVisitor)
    }
}

struct CountVisitor;

impl de::Visitor<'_> for CountVisitor {
    type Value = Count;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a whole number up to {}", i32::MAX)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Count, E> {
        text.trim().parse().map(Count).map_err(|_| E::invalid_value(de::Unexpected::Str(text), &self))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Count, E> {
        number.try_into().map(Count).map_err(|_| E::invalid_value(de::Unexpected::Unsigned(number), &self))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Count, E> {
        number.try_into().map(Count).map_err(|_| E::invalid_value(de::Unexpected::Signed(number), &self))
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Count, E> {
        let whole = number as i32;
        if f64::from(whole) == number {
            Ok(Count(whole))
        } else {
            Err(E::invalid_value(de::Unexpected::Float(number), &self))
        }
    }
}
