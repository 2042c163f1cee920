//! Avro's binary encoding for records whose schema is known when the code is compiled.
//!
//! A library must walk the schema for every record, which slows the whole processor by more than
//! a tenth; `docs/performance.md` has the figure. Debug builds, and so all tests, check each record
//! that is written here against apache-avro.

use compact_str::CompactString;

use super::{Count, Text};
use crate::values::{Currency, Money, Phone, Time};

/// A type with this trait has an Avro encoding. A struct gets one with `#[derive(Datum!)]`.
pub trait Datum: Sized {
    fn write(&self, out: &mut Vec<u8>);

    /// Takes a value off the front of `bytes`. It returns `None` if they are cut short or damaged.
    fn read(bytes: &mut &[u8]) -> Option<Self>;
}

/// Derives [`Datum`] for a struct whose fields are in the order of its schema.
macro_rules! derive_datum {
    ($(#[$_about:meta])* $_visibility:vis struct $name:ident {
        $($(#[$_field_about:meta])* $_field_visibility:vis $field:ident: $_kind:ty),+ $(,)?
    }) => {
        impl $crate::wire::Datum for $name {
            fn write(&self, out: &mut Vec<u8>) {
                $($crate::wire::Datum::write(&self.$field, out);)+
            }

            fn read(bytes: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: $crate::wire::Datum::read(bytes)?),+ })
            }
        }
    };
}
pub(crate) use derive_datum;

/// Declares an enum that is written as its variant's name in snake case. An Avro enum could not
/// gain a symbol without breaking its readers.
macro_rules! words {
    ($(#[$about:meta])* $visibility:vis enum $name:ident { $($variant:ident),+ }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::IntoStaticStr, serde::Deserialize)]
        #[strum(serialize_all = "snake_case")]
        #[serde(rename_all = "snake_case")]
        $visibility enum $name { $($variant),+ }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.into())
            }
        }

        impl $crate::wire::Datum for $name {
            fn write(&self, out: &mut Vec<u8>) {
                $crate::wire::Datum::write(&$crate::values::Id::const_new(self.into()), out);
            }

            fn read(bytes: &mut &[u8]) -> Option<Self> {
                <$crate::values::Id as $crate::wire::Datum>::read(bytes)?.parse().ok()
            }
        }
    };
}
pub(crate) use words;

/// Encodes each type as another that has an encoding, by a function for each direction.
macro_rules! encoded_as {
    ($($name:ty => $stored:ty, $to:expr, $from:expr;)+) => {$(
        impl Datum for $name {
            #[inline]
            fn write(&self, out: &mut Vec<u8>) {
                let to: fn(&Self) -> $stored = $to;
                to(self).write(out);
            }

            #[inline]
            fn read(bytes: &mut &[u8]) -> Option<Self> {
                let from: fn($stored) -> Option<Self> = $from;
                from(<$stored>::read(bytes)?)
            }
        }
    )+};
}

encoded_as! {
    i32 => i64, |number| (*number).into(), |number| number.try_into().ok();
    u32 => i64, |number| (*number).into(), |number| number.try_into().ok();
    usize => i64, |length| *length as i64, |length| length.try_into().ok();
    Count => i32, |count| count.0, |number| Some(Count(number));
    Time => i64, |time| time.ms(), |ms| Some(Time::from_ms(ms));
    Text => CompactString, |text| text.0.clone(), |text| Some(Text(text));
    String => CompactString, |text| text.into(), |text| Some(text.into());
    Phone => CompactString, |phone| phone.e164(), |text| Phone::from_e164(&text);
    Money => i64, |money| money.0, |units| Some(Money(units));
    Currency => CompactString, |currency| currency.code().into(), |code| code.parse().ok();
}

impl<T: Datum> Datum for Box<T> {
    fn write(&self, out: &mut Vec<u8>) {
        T::write(self, out);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        T::read(bytes).map(Self::new)
    }
}

/// Avro writes a number in zigzag form, which keeps small negative numbers short, and seven bits to a byte.
impl Datum for i64 {
    #[inline]
    fn write(&self, out: &mut Vec<u8>) {
        let mut zigzag = ((self << 1) ^ (self >> 63)).cast_unsigned();
        while zigzag >= 0x80 {
            out.push(zigzag as u8 | 0x80);
            zigzag >>= 7;
        }
        out.push(zigzag as u8);
    }

    #[inline]
    fn read(bytes: &mut &[u8]) -> Option<Self> {
        let mut zigzag = 0;
        for shift in (0..64).step_by(7) {
            let byte = *bytes.split_off_first()?;
            zigzag |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some((zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed());
            }
        }
        None
    }
}

impl Datum for bool {
    fn write(&self, out: &mut Vec<u8>) {
        out.push((*self).into());
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        bytes.split_off_first().filter(|byte| **byte <= 1).map(|byte| *byte == 1)
    }
}

impl Datum for Vec<u8> {
    fn write(&self, out: &mut Vec<u8>) {
        write_bytes(self, out);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        read_bytes(bytes).map(Vec::from)
    }
}

impl Datum for CompactString {
    #[inline]
    fn write(&self, out: &mut Vec<u8>) {
        write_bytes(self.as_bytes(), out);
    }

    #[inline]
    fn read(bytes: &mut &[u8]) -> Option<Self> {
        Self::from_utf8(read_bytes(bytes)?).ok()
    }
}

/// An option is written as a union of null and `T`, in that order.
impl<T: Datum> Datum for Option<T> {
    #[inline]
    fn write(&self, out: &mut Vec<u8>) {
        i64::from(self.is_some()).write(out);
        if let Some(value) = self {
            value.write(out);
        }
    }

    #[inline]
    fn read(bytes: &mut &[u8]) -> Option<Self> {
        match i64::read(bytes)? {
            0 => Some(None),
            1 => T::read(bytes).map(Some),
            _ => None,
        }
    }
}

/// A list is written as blocks of items. Each block begins with its count, and a count of zero ends the list.
impl<T: Datum> Datum for Vec<T> {
    fn write(&self, out: &mut Vec<u8>) {
        if !self.is_empty() {
            self.len().write(out);
            self.iter().for_each(|item| item.write(out));
        }
        out.push(0);
    }

    /// Allocates only for the items that are really there, because damaged bytes can claim any count.
    fn read(bytes: &mut &[u8]) -> Option<Self> {
        let mut items = Vec::new();
        loop {
            let count = i64::read(bytes)?;
            if count == 0 {
                return Some(items);
            }
            if count < 0 {
                // A negative count is followed by the block's size in bytes, which is not needed.
                i64::read(bytes)?;
            }
            for _ in 0..count.unsigned_abs() {
                items.push(T::read(bytes)?);
            }
        }
    }
}

#[inline]
fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    bytes.len().write(out);
    out.extend_from_slice(bytes);
}

/// Takes a text or a string of bytes off the front of `bytes`, without copying it.
#[inline]
pub fn read_bytes<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = usize::read(bytes)?;
    bytes.split_off(..length)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_as_the_specification_shows_them() {
        let lowest = [[0xff; 9].as_slice(), &[1]].concat();
        for (number, bytes) in
            [(0, &[0][..]), (-1, &[1]), (1, &[2]), (-64, &[0x7f]), (64, &[0x80, 1]), (i64::MIN, &lowest)]
        {
            let mut written = Vec::new();
            number.write(&mut written);
            assert_eq!((written.as_slice(), i64::read(&mut &*bytes)), (bytes, Some(number)));
        }
        assert_eq!(i64::read(&mut [0x80; 11].as_slice()), None);
    }

    #[test]
    fn an_array_may_come_in_blocks_with_or_without_their_sizes() {
        assert_eq!(Vec::<i64>::read(&mut [3, 4, 2, 4, 2, 6, 0].as_slice()), Some(vec![1, 2, 3]));
    }
}
