//! Turns records into rows and back, and writes the statements whose length depends on their values.

use sqlx::any::{AnyArguments, AnyRow};
use sqlx::query::Query;
use sqlx::{Any, AnyConnection, AssertSqlSafe, Row};

use super::Error;
use crate::history::HistoryRecord;
use crate::values::{Currency, Id, Money, Time};

/// SQLite takes the square of a statement's number of values to bind them, so statements are kept short.
const VALUES_A_STATEMENT: usize = 250;

#[derive(Clone)]
pub enum Value {
    Number(Option<i64>),
    Text(Option<String>),
    Bytes(Vec<u8>),
}

/// A type that is stored as a number or as text.
pub trait Column: Sized {
    const IS_TEXT: bool;

    fn to_value(&self) -> Value;

    fn from_value(value: Value) -> Option<Self>;
}

/// Makes columns of types, by a function for each direction.
macro_rules! columns {
    ($variant:ident, $is_text:literal: $($name:ty => $to:expr, $from:expr;)+) => {$(
        impl Column for $name {
            const IS_TEXT: bool = $is_text;

            fn to_value(&self) -> Value {
                Value::$variant(Some(self).map($to))
            }

            fn from_value(value: Value) -> Option<Self> {
                if let Value::$variant(Some(stored)) = value { Some(stored).and_then($from) } else { None }
            }
        }
    )+};
}

columns! { Number, false:
    i64 => |number| *number, Some;
    i32 => |number| (*number).into(), |number| number.try_into().ok();
    Time => |time| time.ms(), |ms| Some(Time::from_ms(ms));
    Money => |money| money.0, |units| Some(Money(units));
}

columns! { Text, true:
    Id => |id| storable(id).into(), |text| Some(text.into());
    Currency => |currency| currency.code().into(), |code| code.parse().ok();
}

impl<T: Column> Column for Option<T> {
    const IS_TEXT: bool = T::IS_TEXT;

    fn to_value(&self) -> Value {
        self.as_ref().map_or(if T::IS_TEXT { Value::Text(None) } else { Value::Number(None) }, T::to_value)
    }

    fn from_value(value: Value) -> Option<Self> {
        Some(T::from_value(value))
    }
}

/// Gives each field of a record a column of its name.
macro_rules! visit_columns {
    ($($field:ident),+) => {
        pub const VISIT_COLUMNS: &str = stringify!($($field),+);

        pub fn visit_definitions() -> String {
            let record = HistoryRecord::default();
            [$(format!("{} {}", stringify!($field), type_of(&record.$field))),+].join(", ")
        }

        pub fn visit_values(HistoryRecord { $($field),+ }: &HistoryRecord) -> Vec<Value> {
            vec![$($field.to_value()),+]
        }

        pub fn read_visit(row: &AnyRow) -> Result<HistoryRecord, Error> {
            Ok(HistoryRecord { $($field: read(row, stringify!($field))?),+ })
        }
    };
}

visit_columns! {
    venue_kind, venue_id, id, party_id, ending, source, day, hour, timezone, size, ended_at, booked_at, starts_at, came_at,
    seated_at, quoted_seconds, waited_seconds, meal_seconds, table_id, tables, amount, currency, item_id, title, admitted
}

fn type_of<T: Column>(_: &T) -> &'static str {
    if T::IS_TEXT { "TEXT" } else { "BIGINT" }
}

pub fn read<T: Column>(row: &AnyRow, column: &str) -> Result<T, Error> {
    let value = if T::IS_TEXT { Value::Text(row.try_get(column)?) } else { Value::Number(row.try_get(column)?) };
    T::from_value(value).ok_or(Error::Damaged)
}

/// PostgreSQL refuses text with a NUL in it, and one such id would stop the history of every chain.
pub fn storable(text: &str) -> Id {
    if text.contains('\0') { text.replace('\0', "\u{fffd}").into() } else { text.into() }
}

pub fn text(text: &str) -> Value {
    Value::Text(Some(storable(text).into()))
}

/// Makes a statement whose values are all bound. Its `{list}`, if it has one, stands for the values after the last that
/// it names.
pub fn statement(sql: &str, values: impl IntoIterator<Item = Value>) -> Query<'static, Any, AnyArguments> {
    let values = Vec::from_iter(values);
    let list = placeholders(sql.matches('$').count(), values.len());
    values.into_iter().fold(sqlx::query(AssertSqlSafe(sql.replace("{list}", &list))), bind)
}

/// Runs a statement for each of some chunks of a list, and returns the rows of all.
pub async fn for_each_of(
    connection: &mut AnyConnection,
    sql: &str,
    values: &[Value],
    list: &[Value],
) -> Result<Vec<AnyRow>, Error> {
    let mut rows = Vec::new();
    for chunk in list.chunks(VALUES_A_STATEMENT) {
        rows.extend(statement(sql, values.iter().chain(chunk).cloned()).fetch_all(&mut *connection).await?);
    }
    Ok(rows)
}

/// Inserts rows. `{rows}` stands for them in the statement.
pub async fn insert(connection: &mut AnyConnection, sql: &str, rows: Vec<Vec<Value>>) -> Result<(), Error> {
    let width = rows.first().map_or(1, Vec::len);
    let mut rows = rows.into_iter().peekable();
    while rows.peek().is_some() {
        let values = Vec::from_iter(rows.by_ref().take(VALUES_A_STATEMENT / width).flatten());
        let tuples = (0..values.len()).step_by(width).map(|first| format!("({})", placeholders(first, first + width)));
        let sql = sql.replace("{rows}", &Vec::from_iter(tuples).join(","));
        values.into_iter().fold(sqlx::query(AssertSqlSafe(sql)), bind).execute(&mut *connection).await?;
    }
    Ok(())
}

fn placeholders(after: usize, last: usize) -> String {
    Vec::from_iter((after + 1..=last).map(|number| format!("${number}"))).join(",")
}

fn bind(query: Query<'static, Any, AnyArguments>, value: Value) -> Query<'static, Any, AnyArguments> {
    match value {
        Value::Number(number) => query.bind(number),
        Value::Text(text) => query.bind(text),
        Value::Bytes(bytes) => query.bind(bytes),
    }
}
