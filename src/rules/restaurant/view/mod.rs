//! A restaurant as hosts and guests are shown it. These are published forms. A phone is shown only to its own guest,
//! and to a host who asks for it.

mod diary;
mod floor;
mod online;
mod parties;
mod replies;

use std::collections::BTreeMap;

use jiff::civil::Date;
use serde::Serialize;
use utoipa::ToSchema;

pub use diary::{DiaryView, GuestContact};
pub use floor::{GroupView, TableView};
pub use online::{DepositView, FreeTimes};
pub use parties::{LineView, Party, Wait};

use super::door::{self, Shut};
use super::ids::{TableNo, VisitNo};
use super::refusal::Refusal;
use super::room::WaitingParty;
use super::state::{Restaurant, Status};
use super::{availability, calendar};
use crate::values::{Id, Phone, PhoneRegion, Time};

/// A restaurant at one moment.
#[derive(Clone, Copy)]
pub struct RestaurantView<'a> {
    pub restaurant: &'a Restaurant,
    pub now: Time,
    pub has_opted_out: &'a dyn Fn(Phone) -> bool,
    /// Turns one of the restaurant's serials into the id that is published for it.
    pub public_id: &'a dyn Fn(u64) -> Id,
    /// The number that the next visit will get.
    pub next_serial: u64,
}

/// What anybody at the door may know.
#[derive(Serialize, ToSchema)]
pub struct Door {
    name: Option<String>,
    timezone: String,
    /// `live`, `suggest` or `observe`.
    mode: &'static str,
    /// No offers are made, and no hold runs out.
    paused: bool,
    /// No party may join.
    line_paused: bool,
    /// The public may not join now.
    closed: bool,
    /// A host's `join` is refused too, until `open`.
    refuses_joins: bool,
    /// When a door that is closed opens.
    #[serde(skip_serializing_if = "Option::is_none")]
    opens_at: Option<Time>,
    /// The most that any table or group seats.
    largest_party: u32,
    /// The most that may book by themselves. Missing if the restaurant takes no bookings online.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub largest_online_party: Option<u32>,
    /// The present day of service.
    today: String,
    /// What a party can ask for in `needs`.
    features: Vec<String>,
    /// The language of its texts, such as `en`.
    language: &'static str,
    /// What a form says beside its field for a phone.
    consent: String,
    /// The same in each language.
    consents: BTreeMap<&'static str, String>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, ToSchema)]
pub struct Prospect {
    /// The place in line that a party would have.
    position: usize,
    /// How many of those in front compete for its tables.
    ahead: usize,
    /// Missing if quotes are off, or no table is in sight.
    quote: Option<Wait>,
}

impl RestaurantView<'_> {
    pub fn name(self) -> Option<Id> {
        self.restaurant.settings.name.clone()
    }

    pub fn timezone(&self) -> String {
        self.restaurant.settings.timezone.as_deref().unwrap_or("UTC").into()
    }

    pub fn phone_region(self) -> Option<PhoneRegion> {
        self.restaurant.settings.phone_region
    }

    pub fn door(self, language: &'static str, consents: BTreeMap<&'static str, String>) -> Door {
        let Restaurant { settings, room, service, .. } = self.restaurant;
        let shut = self.restaurant.shut(self.now);
        Door {
            name: settings.name.as_deref().map(Into::into),
            timezone: self.timezone(),
            mode: settings.mode.into(),
            paused: service.status != Status::Open,
            line_paused: service.is_line_paused,
            closed: shut.is_some(),
            refuses_joins: shut > Some(Shut::ToPublic),
            opens_at: shut.and_then(|_| door::opens_at(settings, service.door, self.now)),
            largest_party: room.plan().largest_capacity(),
            largest_online_party: settings
                .books_online()
                .then(|| settings.reservations.max_online_size.unwrap_or(u32::MAX).min(room.plan().largest_capacity())),
            today: self.today().to_string(),
            features: strings(room.plan().features()),
            language,
            consent: consents["en"].clone(),
            consents,
        }
    }

    pub fn settings(self) -> serde_json::Value {
        super::published::settings_as_json(self.restaurant.room.plan(), &self.restaurant.settings)
    }

    /// Tells a party that has not joined what it could expect.
    pub fn prospect(self, size: u32, needs: &[Id]) -> Result<Prospect, Refusal> {
        let room = &self.restaurant.room;
        availability::check_seatable(room.plan(), size, needs)?;
        let party =
            WaitingParty::walk_in(VisitNo::stand_in_for(self.next_serial), room.plan().want(size, needs), self.now);
        let ahead = self.restaurant.chooser(self.now, self.now).count_rivals_ahead(party);
        Ok(Prospect { position: room.line().len() + 1, ahead, quote: self.quote(party) })
    }

    /// Returns when the present day of service began.
    pub fn dawn(self) -> Time {
        calendar::dawn_before(self.now, &self.restaurant.settings.zone_or_utc())
    }

    pub fn today(self) -> Date {
        calendar::service_date(self.now, &self.restaurant.settings.zone_or_utc())
    }

    /// While the restaurant is paused, nobody can say when a table will be offered.
    fn quote(self, party: WaitingParty) -> Option<Wait> {
        let Restaurant { forecast, service, .. } = self.restaurant;
        let quote = || forecast.quote(party, self.restaurant.chooser(self.now, self.now));
        (service.status == Status::Open).then(quote).flatten().map(Wait::from)
    }

    fn table_id(self, table: TableNo) -> String {
        self.restaurant.room.plan()[table].id.to_string()
    }
}

fn strings<T: ToString>(ids: impl IntoIterator<Item = T>) -> Vec<String> {
    ids.into_iter().map(|id| id.to_string()).collect()
}
