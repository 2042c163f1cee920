//! The checks on an event's fields. Each error names the field that is at fault.

use foldhash::HashSet;
use jiff::civil::Weekday;

use super::{BadRecord, Cause, Count, Text};
use crate::values::{Currency, Day, Id, MAX_ID_BYTES, Money, Phone, PhoneRegion, weekday};

/// A value that has passed its checks, or the reason why its record cannot be used.
pub type Checked<T> = Result<T, BadRecord>;

const MAX_NAME_BYTES: usize = 1024;
const MAX_LABELS: usize = 31;

/// Makes the error for a bad field. `fault` continues a sentence that begins with the field's name.
pub fn invalid(field: &str, fault: &str) -> BadRecord {
    Cause::InvalidField.because(format!("{field} {fault}"))
}

/// Makes the error for an event whose type is `kind`, which is none of those listed in `known`.
pub fn unknown_type(kind: &str, known: &str) -> BadRecord {
    let kind: String = kind.chars().take(40).collect();
    Cause::UnknownType.because(format!("unknown type {kind:?}; expected {known}"))
}

/// Requires a field to be present.
pub fn needed<T>(field: &str, value: Option<T>) -> Checked<T> {
    value.ok_or_else(|| invalid(field, "is missing"))
}

/// Requires an id that is present, not empty and not too long.
pub fn id(field: &str, text: Option<Text>) -> Checked<Id> {
    match needed(field, text)?.0 {
        id if id.is_empty() => Err(invalid(field, "is empty")),
        id => within(MAX_ID_BYTES, field, id),
    }
}

/// Checks an id as [`id`] does, but allows it to be absent.
pub fn optional_id(field: &str, text: Option<Text>) -> Checked<Option<Id>> {
    text.map(|text| id(field, Some(text))).transpose()
}

/// Checks that a name, if there is one, is not too long.
pub fn name(field: &str, text: Option<Text>) -> Checked<Option<Id>> {
    text.map(|name| within(MAX_NAME_BYTES, field, name.0)).transpose()
}

/// Requires text to be at most `max_bytes` long.
pub fn within(max_bytes: usize, field: &str, text: Id) -> Checked<Id> {
    if text.len() > max_bytes {
        return Err(invalid(field, &format!("is {} bytes long; the limit is {max_bytes}", text.len())));
    }
    Ok(text)
}

/// Requires a number, if there is one, to be at least `least`.
pub fn at_least(least: u32, field: &str, number: Option<Count>) -> Checked<Option<u32>> {
    number.map(|number| between(least, u32::MAX, field, number)).transpose()
}

/// Requires a number to be from `least` to `most`, inclusive.
pub fn between(least: u32, most: u32, field: &str, Count(number): Count) -> Checked<u32> {
    match u32::try_from(number).ok().filter(|number| *number >= least) {
        None => Err(invalid(field, &format!("must be at least {least}, not {number}"))),
        Some(number) if number > most => Err(invalid(field, &format!("is {number}; the limit is {most}"))),
        Some(number) => Ok(number),
    }
}

/// Requires an amount, if there is one, to be from 0 to [`Money::MAX`].
pub fn amount(field: &str, units: Option<i64>) -> Checked<Option<Money>> {
    let check = |units: i64| {
        Money::within(units.into()).ok_or_else(|| invalid(field, "must be a whole number of minor units, from 0 up"))
    };
    units.map(check).transpose()
}

/// Requires a price that a card can be charged.
pub fn price(field: &str, price: Money, currency: Option<Currency>) -> Checked<Money> {
    amount(field, Some(price.0))?;
    match currency.map(Currency::step).filter(|step| !price.0.unsigned_abs().is_multiple_of(*step)) {
        Some(step) => {
            Err(invalid(field, &format!("must be a multiple of {step}, since cards are charged in such steps")))
        }
        None => Ok(price),
    }
}

pub fn currency(code: Option<Id>) -> Checked<Option<Currency>> {
    code.map(|code| code.parse()).transpose().map_err(|why: String| invalid("currency", &why))
}

pub fn day(field: &str, text: Option<Text>) -> Checked<Option<Day>> {
    text.map(|text| text.0.parse()).transpose().map_err(|why: String| invalid(field, &why))
}

/// Reads the `phone` of a `forget_guest`.
pub fn phone(typed: Option<Text>, region: Option<Id>) -> Checked<Phone> {
    let phone = Phone::parse(&needed("phone", typed)?.0, phone_region(region)?);
    phone.map_err(|why| invalid("phone", &format!("is unusable: {why}")))
}

/// Refuses an event of the type `kind` that has any of `fields`, which it could not obey.
pub fn none_given(kind: &str, fields: &[(&str, bool)]) -> Checked<()> {
    match fields.iter().find(|(_, is_given)| *is_given) {
        Some((field, _)) => Err(invalid(field, &format!("cannot be obeyed by a {kind}, so nothing was done"))),
        None => Ok(()),
    }
}

/// Lists some of an event's fields by name, each with whether it is given. After a `;` come the lists, which count only
/// if they have entries.
macro_rules! given {
    ($event:ident: $($field:ident),+; $($list:ident),+) => {
        [
            $((stringify!($field), $event.$field.is_some()),)+
            $((stringify!($list), $crate::wire::checks::has_entries(&$event.$list)),)+
        ]
    };
}
pub(crate) use given;

/// Requires a list to have at most `most` entries.
pub fn at_most<T>(most: usize, field: &str, entries: Vec<T>) -> Checked<Vec<T>> {
    if entries.len() > most {
        return Err(invalid(field, &format!("has {} entries; the limit is {most}", entries.len())));
    }
    Ok(entries)
}

/// Requires that no id appears twice.
pub fn distinct<'a>(field: &str, ids: impl IntoIterator<Item = &'a Text>) -> Checked<()> {
    let mut seen = HashSet::default();
    for Text(id) in ids {
        if !seen.insert(id) {
            return Err(invalid(field, &format!("has the id {id:?} twice")));
        }
    }
    Ok(())
}

/// Checks a list of labels, and drops the blank ones.
pub fn labels(field: &str, texts: &[Text]) -> Checked<Vec<Id>> {
    let given = at_most(MAX_LABELS, field, texts.iter().filter_map(|text| label(&text.0)).collect())?;
    given.into_iter().map(|label| within(MAX_ID_BYTES, field, label)).collect()
}

/// Normalizes a label as people type it: `Step-free` becomes `step_free`. It returns `None` for a blank one.
pub fn label(text: &str) -> Option<Id> {
    let text = text.trim();
    (!text.is_empty()).then(|| text.to_lowercase().replace([' ', '-'], "_").into())
}

/// Checks a list of days of the week.
pub fn weekdays(field: &str, names: Option<Vec<Id>>) -> Checked<Option<Vec<Weekday>>> {
    let Some(names) = names else { return Ok(None) };
    let days: Option<Vec<_>> = names.iter().map(|name| weekday(name)).collect();
    match days {
        Some(days) if days.len() <= 7 => Ok(Some(days)),
        _ => Err(invalid(field, "must be days of the week in English, such as friday")),
    }
}

/// Returns the name of the first field that has a value. Each of `fields` is a name, and whether that field has one.
pub fn first_given<const N: usize>(fields: [(&'static str, bool); N]) -> Option<&'static str> {
    fields.into_iter().find(|(_, is_given)| *is_given).map(|(field, _)| field)
}

/// Returns whether a list is present and not empty. Producers with a fixed record leave a list empty where they
/// have nothing to say.
pub fn has_entries<T>(list: &Option<Vec<T>>) -> bool {
    list.as_ref().is_some_and(|entries| !entries.is_empty())
}

/// Treats blank text as absent. This suits a field that describes something, but not one that identifies it.
pub fn unless_blank(text: Option<Text>) -> Option<Id> {
    text.map(|text| text.0).filter(|text| !text.trim().is_empty())
}

/// Requires a time zone, if there is one, to be in the IANA database.
pub fn timezone(name: Option<Id>) -> Checked<Option<Id>> {
    let is_known = |name: &Id| jiff::tz::db().get(name).is_ok_and(|zone| !zone.is_unknown());
    if name.as_ref().is_some_and(|name| !is_known(name)) {
        return Err(invalid("timezone", "is not an IANA time zone, such as Europe/London"));
    }
    Ok(name)
}

/// Parses the region in which phone numbers without a country code are read, if one is given.
pub fn phone_region(code: Option<Id>) -> Checked<Option<PhoneRegion>> {
    code.map(|code| code.parse()).transpose().map_err(|why: String| invalid("phone_region", &why))
}
