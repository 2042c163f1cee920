//! A day's reservations, and finding a party by its name or phone.

use jiff::civil::Date;
use serde::Serialize;
use utoipa::ToSchema;

use super::{Party, RestaurantView};
use crate::rules::restaurant::ids::{PartyId, VisitNo};
use crate::rules::restaurant::room::Visit;
use crate::rules::restaurant::state::Restaurant;
use crate::rules::restaurant::{calendar, repacking};
use crate::values::{Id, Phone, Time};

const DAY_SECONDS: u32 = 86_400;
const MAX_FOUND: usize = 50;
const MIN_DIGITS: usize = 3;

#[serde_with::skip_serializing_none]
#[derive(Serialize, ToSchema)]
#[schema(as = Diary)]
pub struct DiaryView {
    date: String,
    /// The day runs from dawn to dawn.
    from: Time,
    until: Time,
    /// Whether it is one of the closed dates.
    closed: bool,
    /// Missing if the restaurant has no hours for reservations.
    services: Option<Vec<ServiceView>>,
    /// Those that are expected, that are here or have just left, or that have ended unused, by their starts.
    reservations: Vec<Party>,
    blocks: Vec<BlockView>,
}

/// The first and the last start of a service.
#[derive(Serialize, ToSchema)]
struct ServiceView {
    from: Time,
    until: Time,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, ToSchema)]
struct BlockView {
    table_id: String,
    starts_at: Option<Time>,
    ends_at: Option<Time>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, ToSchema)]
pub struct GuestContact {
    phone: Option<String>,
    email: Option<String>,
}

impl RestaurantView<'_> {
    /// Lists those that are expected on a day, which runs from dawn to dawn, or else in the next 24 hours.
    pub fn reservations(self, day: Option<Date>) -> Vec<Party> {
        let span = day.and_then(|day| calendar::service_day(day, &self.restaurant.settings.zone_or_utc()));
        let span = span.unwrap_or(Time::EPOCH..=self.now.plus_seconds(DAY_SECONDS));
        let up_to_end = self.restaurant.diary.iter().take_while(|(_, it)| it.starts_at <= *span.end());
        let expected = up_to_end.filter(|(_, it)| it.is_expected() && span.contains(&it.starts_at));
        expected.map(|(number, it)| self.expected(number, it)).collect()
    }

    /// Returns `None` for a day beyond the calendar.
    pub fn diary(self, day: Date) -> Option<DiaryView> {
        let Restaurant { room, diary, settings, .. } = self.restaurant;
        let days = settings.booking_calendar();
        let span = calendar::service_day(day, &days.zone)?;
        let (from, until) = (*span.start(), span.end().plus_ms(1));
        let start_of = |party: &Party| party.starts_at.unwrap_or(party.since);

        let booked_visits = self.visits_here().filter(|number| room[*number].details().reservation.is_some());
        let ended = diary.ended.iter().filter(|it| span.contains(&it.reservation.starts_at));
        let mut reservations = self.reservations(Some(day));
        reservations.extend(
            booked_visits.map(|number| self.visit(number, &room[number])).filter(|it| span.contains(&start_of(it))),
        );
        let departed = room.departed().latest_first().map(|(number, visit)| self.visit(number, &visit));
        reservations.extend(departed.filter(|it| it.starts_at.is_some_and(|start| span.contains(&start))));
        reservations.extend(ended.map(|it| self.ended(it)));
        reservations.sort_by_key(start_of);

        let for_good = room.tables().all_aside().into_iter().filter(|(_, aside)| aside.is_blocked && self.now < until);
        let mut blocks = Vec::from_iter(for_good.map(|(table, _)| BlockView {
            table_id: self.table_id(table),
            starts_at: None,
            ends_at: None,
        }));
        let for_a_period = diary.blocks.iter().map(|(_, block)| block);
        for block in for_a_period.filter(|it| it.party.is_none() && it.span.start < until && from < it.span.end) {
            let (starts_at, ends_at) = (Some(block.span.start), Some(block.span.end).filter(|end| *end != Time::END));
            blocks.extend(block.tables.iter().map(|id| BlockView { table_id: id.to_string(), starts_at, ends_at }));
        }
        let services =
            days.services(day).into_iter().map(|starts| ServiceView { from: *starts.start(), until: *starts.end() });
        let services = days.hours.map(|_| services.collect());
        Some(DiaryView {
            date: day.to_string(),
            from,
            until,
            closed: days.is_closed_on(day),
            services,
            reservations,
            blocks,
        })
    }

    /// `changing` is the party whose own reservation is not in its way.
    pub fn availability(self, day: Date, size: u32, needs: &[Id], changing: Option<&str>) -> Vec<Time> {
        let own = changing.and_then(|id| self.restaurant.diary.expected(&PartyId(id.into()))).map(|(number, _)| number);
        repacking::free_times(self.restaurant, day, size, needs, own, self.now)
    }

    /// Finds parties by the words of a name in any order, or by a part of a phone. Those that are here come first.
    pub fn search(self, text: &str) -> Vec<Party> {
        let Restaurant { room, diary, .. } = self.restaurant;
        let words = plain(text);
        let digits = String::from_iter(words.chars().filter(char::is_ascii_digit));
        // A number that is typed as it is dialled begins with zeros that are not stored.
        let digits = Some(digits.trim_start_matches('0'))
            .filter(|_| digits.len() >= MIN_DIGITS && !words.contains(char::is_alphabetic));
        let is_found = |name: Option<&str>, phone: Option<Phone>| {
            let has_words = |name: String| words.split_whitespace().all(|word| name.contains(word));
            !words.trim().is_empty() && name.map(plain).is_some_and(has_words)
                || phone.zip(digits).is_some_and(|(phone, digits)| !digits.is_empty() && phone.e164().contains(digits))
        };
        let show = |number, it: &Visit| is_found(it.name.as_deref(), it.phone).then(|| self.visit(number, it));
        let departed = room.departed().latest_first().filter_map(|(number, it)| show(number, &it));
        let visits = self.visits_here().filter_map(|number| show(number, &room[number])).chain(departed);
        let expected = diary.iter().filter(|(_, it)| it.is_expected() && is_found(it.name.as_deref(), it.phone));
        let ended = diary.ended.iter().filter(|it| is_found(it.reservation.name.as_deref(), it.reservation.phone));
        let bookings = expected.map(|(number, it)| self.expected(number, it)).chain(ended.map(|it| self.ended(it)));
        visits.chain(bookings).take(MAX_FOUND).collect()
    }

    pub fn contact(self, party_id: &str) -> Option<GuestContact> {
        let Restaurant { room, diary, .. } = self.restaurant;
        let id = PartyId(party_id.into());
        let here = room.find(&id).map(|number| &room[number]).map(|it| (it.phone, &it.details().profile));
        let expected = || diary.expected(&id).map(|(_, it)| (it.phone, &it.profile));
        let departed = room.departed().find(&id);
        let departed = || departed.as_ref().map(|(_, it)| (it.phone, &it.details().profile));
        let ended = || diary.ended.find(&id).map(|(_, it)| (it.reservation.phone, &it.reservation.profile));
        let (phone, profile) = here.or_else(expected).or_else(departed).or_else(ended)?;
        Some(GuestContact {
            phone: phone.map(|phone| phone.e164().into()),
            email: profile.email.as_deref().map(Into::into),
        })
    }

    fn visits_here(self) -> impl Iterator<Item = VisitNo> {
        let room = &self.restaurant.room;
        room.line().iter().map(|party| party.visit).chain(room.tables().all_visits())
    }
}

/// Leaves out case, accents and apostrophes, which a host in a hurry does not type.
fn plain(text: &str) -> String {
    deunicode::deunicode(text).to_lowercase().replace('\'', "")
}
