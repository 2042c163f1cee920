//! The small values that everything else is made of: ids, times, money and phone numbers.

mod day;
mod id;
mod money;
mod phone;
mod time;
mod when;

pub use day::Day;
pub(crate) use id::id_type;
pub use id::{Id, MAX_ID_BYTES, chain_of, check_chain};
pub use money::{Currency, Money};
pub use phone::{Phone, PhoneRegion, Unusable};
pub use time::{Time, weekday, weekday_name, weekday_names};
pub use when::{When, instant};
