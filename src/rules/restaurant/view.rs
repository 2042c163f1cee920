//! A restaurant as hosts and guests are shown it. These are published forms, and have no phones.

use std::num::NonZeroU64;

use jiff::civil::Date;
use serde::Serialize;
use utoipa::ToSchema;

use super::diary::Reservation;
use super::ids::{TableNo, VisitNo};
use super::refusal::Refusal;
use super::room::{Quote, Stage, TextFailure, Visit, WaitingParty};
use super::state::{Restaurant, Status};
use super::stored::Entity;
use super::{availability, calendar};
use crate::engine::EntityId;
use crate::notification::Stamp;
use crate::values::{Id, Phone, Time};

const MAX_LISTED: usize = 500;
const MAX_CHOICES: usize = 8;
const JUST_NOW_SECONDS: u32 = 600;
const DAY_SECONDS: u32 = 86_400;
/// This number is behind every party's, with room for the later ones that a quote imagines.
const AFTER_ALL: VisitNo = VisitNo(NonZeroU64::new(1 << 62).unwrap());

/// A restaurant at one moment.
#[derive(Clone, Copy)]
pub struct RestaurantView<'a> {
    pub restaurant: &'a Restaurant,
    pub now: Time,
    pub has_opted_out: &'a dyn Fn(Phone) -> bool,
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
    /// The most that any table or group seats.
    largest_party: u32,
    /// What a party can ask for in `needs`.
    features: Vec<String>,
    /// What a form says beside its field for a phone.
    consent: String,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, ToSchema)]
#[schema(as = Table)]
pub struct TableView {
    table_id: String,
    capacity: u32,
    /// `free`, `held`, `occupied`, `blocked` or `resetting`.
    state: &'static str,
    /// It stays blocked when its party leaves.
    blocked: bool,
    party: Option<Party>,
    /// The start of its next reservation within twelve hours.
    reserved_at: Option<Time>,
}

#[serde_with::skip_serializing_none]
#[derive(Default, Serialize, ToSchema)]
pub struct Party {
    pub party_id: String,
    name: Option<String>,
    size: u32,
    needs: Vec<String>,
    /// `expected`, `waiting`, `notified`, `seated` or `left`.
    pub stage: &'static str,
    /// When it joined or sat down or left; or the start of its reservation.
    since: Time,
    /// Whether it has a reservation.
    booked: bool,
    /// `on`, `no_phone`, `undelivered` or `opted_out`.
    texts: &'static str,
    /// Its offer ran out and it cannot be texted, or its coming was reported long afterwards.
    /// So it keeps its place until the host calls or seats it.
    awaits_host: Option<bool>,
    /// In line, from 1.
    position: Option<usize>,
    /// The first that it was given.
    quote: Option<Wait>,
    table_id: Option<String>,
    /// The end of its hold.
    expires_at: Option<Time>,
    confirmed: Option<bool>,
    /// For the host: the table that the rules would give it now.
    suggested_table: Option<String>,
    /// For the host: some free tables and groups that are large enough, smallest first.
    free_tables: Option<Vec<String>>,
    /// An event on a guest's behalf has it, and so cannot reach a later party with the same id.
    #[serde(skip)]
    pub link_stamp: Option<Stamp>,
}

/// A likely wait, and a range that holds about four in five.
#[derive(Serialize, ToSchema)]
pub struct Wait {
    wait_seconds: u32,
    min_wait_seconds: u32,
    max_wait_seconds: u32,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Line)]
pub struct LineView {
    length: usize,
    /// The first 500.
    waiting: Vec<Party>,
    notified: Vec<Party>,
    /// Those that can be put back, latest first.
    left: Vec<Party>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, ToSchema)]
pub struct Prospect {
    /// The place in line that a party would have.
    position: usize,
    /// Missing if quotes are off, or no table is in sight.
    quote: Option<Wait>,
}

/// What a guest's reply could be about, the likeliest last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ReplyTarget {
    /// A place in line, or a reservation whose reminder is due.
    Expecting,
    Offered {
        is_unanswered: bool,
        since: Time,
    },
    /// An offer that has lapsed or been given up.
    JustEnded,
}

impl RestaurantView<'_> {
    pub fn name(self) -> Option<Id> {
        self.restaurant.settings.name.clone()
    }

    pub fn door(self, consent: String) -> Door {
        let Restaurant { settings, room, service, .. } = self.restaurant;
        Door {
            name: settings.name.as_deref().map(Into::into),
            timezone: settings.timezone.as_deref().unwrap_or("UTC").into(),
            mode: settings.mode.into(),
            paused: service.status != Status::Open,
            line_paused: service.is_line_paused,
            largest_party: room.plan().largest_capacity(),
            features: strings(room.plan().features()),
            consent,
        }
    }

    pub fn settings(self) -> serde_json::Value {
        super::published::settings_as_json(self.restaurant.room.plan(), &self.restaurant.settings)
    }

    pub fn tables(self) -> Vec<TableView> {
        self.restaurant.room.plan().singles().map(|table| self.table(table)).collect()
    }

    pub fn line(self) -> LineView {
        let room = &self.restaurant.room;
        let plan = room.plan();
        let chooser = self.restaurant.chooser(self.now, self.now);
        let free_groups = plan.groups().filter(|group| chooser.is_free(*group));
        let free = Vec::from_iter(room.tables().free().seating(0).chain(free_groups));
        let with_free_tables = |visit: &Visit| {
            let fits = |table: &&TableNo| match plan.is_group(**table) {
                true => plan.suits(**table, plan.want(visit.size, &[])),
                false => plan[**table].capacity >= visit.size,
            };
            let ids = free.iter().filter(fits).take(MAX_CHOICES).map(|table| plan[*table].id.to_string());
            Party { free_tables: Some(ids.collect()), ..self.party(visit) }
        };

        let suggestions = chooser.suggestions();
        let waiting = (1..).zip(room.line().first(MAX_LISTED)).map(|(position, party)| {
            let suggestion = suggestions.iter().find(|choice| choice.party == party);
            let suggested_table = suggestion.map(|choice| plan[choice.table].id.to_string());
            Party { position: Some(position), suggested_table, ..with_free_tables(&room[party.visit]) }
        });
        let at_tables = room.tables().all_visits().into_iter().map(|number| &room[number]);
        let mut notified = Vec::from_iter(at_tables.filter(|visit| visit.offer().is_some()).map(with_free_tables));
        notified.sort_by_key(|party| party.expires_at);
        let left = room.departed().latest_first().take(MAX_LISTED).map(|visit| self.departed(visit)).collect();
        LineView { length: room.line().len(), waiting: waiting.collect(), notified, left }
    }

    /// Lists those that are expected on a day, which runs from dawn to dawn, or else in the next 24 hours.
    pub fn reservations(self, day: Option<Date>) -> Vec<Party> {
        let span = day.and_then(|day| calendar::service_day(day, &self.restaurant.settings.zone_or_utc()));
        let span = span.unwrap_or(Time::EPOCH..=self.now.plus_seconds(DAY_SECONDS));
        let by_start = self.restaurant.diary.iter().map(|(_, reservation)| reservation);
        let up_to_end = by_start.take_while(|reservation| reservation.starts_at <= *span.end());
        up_to_end.filter(|it| it.is_expected() && span.contains(&it.starts_at)).map(|it| self.expected(it)).collect()
    }

    pub fn availability(self, day: Date, size: u32, needs: &[Id]) -> Vec<Time> {
        availability::free_times(self.restaurant, day, size, needs, self.now)
    }

    /// Tells a party that has not joined what it could expect.
    pub fn prospect(self, size: u32, needs: &[Id]) -> Result<Prospect, Refusal> {
        let Restaurant { room, forecast, .. } = self.restaurant;
        availability::check_seatable(room.plan(), size, needs)?;
        let party = WaitingParty::walk_in(AFTER_ALL, room.plan().want(size, needs), self.now);
        let quote = forecast.quote(party, self.restaurant.chooser(self.now, self.now));
        Ok(Prospect { position: room.line().len() + 1, quote: quote.map(Wait::from) })
    }

    /// Returns when the present day of service began.
    pub fn dawn(self) -> Time {
        calendar::dawn_before(self.now, &self.restaurant.settings.zone_or_utc())
    }

    /// Shows the party of a visit or reservation, as its own guest may see it.
    pub fn guest(self, entity: EntityId) -> Option<Party> {
        let Restaurant { room, diary, .. } = self.restaurant;
        let number = match Entity::of(entity).ok()? {
            Entity::Visit(number) => number,
            Entity::Reservation(number) => {
                let reservation = diary.get(number)?;
                if reservation.is_expected() {
                    return Some(Party { link_stamp: Some(reservation.link_stamp), ..self.expected(reservation) });
                }
                room.find(&reservation.party_id)?
            }
            _ => return None,
        };
        let Some(visit) = room.get(number) else {
            let visit = room.departed().get(number)?;
            return Some(Party { link_stamp: Some(visit.link_stamp(number)), ..self.departed(visit) });
        };
        let position = (visit.stage == Stage::Waiting).then(|| room.line().ahead_of(room.waiting_party(number)) + 1);
        Some(Party { position, link_stamp: Some(visit.link_stamp(number)), ..self.party(visit) })
    }

    /// Returns `None` if no reply by text can be meant for this visit or reservation.
    pub fn reply_target(self, entity: EntityId) -> Option<ReplyTarget> {
        let Restaurant { room, diary, settings, .. } = self.restaurant;
        let number = match Entity::of(entity).ok()? {
            Entity::Visit(number) => number,
            Entity::Reservation(number) => {
                let reservation = diary.get(number)?;
                let is_reminded = reservation.starts_at <= self.now.plus_ms(settings.reservations.reminder_ms()?);
                return (is_reminded && reservation.is_expected()).then_some(ReplyTarget::Expecting);
            }
            _ => return None,
        };
        let Some(visit) = room.get(number) else {
            let visit = room.departed().get(number).filter(|visit| visit.was_called)?;
            return (self.now < visit.touched_at.plus_seconds(JUST_NOW_SECONDS)).then_some(ReplyTarget::JustEnded);
        };
        match visit.stage {
            Stage::Waiting => Some(ReplyTarget::Expecting),
            Stage::Notified(offer) => {
                let seconds = if offer.is_confirmed { settings.arrival_seconds } else { settings.hold_seconds };
                let since = offer.expires_at.plus_ms(-1000 * i64::from(seconds));
                Some(ReplyTarget::Offered { is_unanswered: !offer.is_confirmed, since })
            }
            Stage::Seated { .. } => None,
        }
    }

    fn table(self, table: TableNo) -> TableView {
        let Restaurant { room, diary, .. } = self.restaurant;
        let visit = room.tables().visit_at(table).map(|number| &room[number]);
        let aside = room.tables().aside(table);
        TableView {
            table_id: self.table_id(table),
            capacity: room.plan()[table].capacity,
            state: match visit {
                Some(visit) if visit.is_seated() => "occupied",
                Some(_) => "held",
                None if aside.is_blocked => "blocked",
                None if aside.awaits_reset => "resetting",
                None => "free",
            },
            blocked: aside.is_blocked,
            party: visit.map(|visit| self.party(visit)),
            reserved_at: diary.next_start(table, self.now).filter(|at| *at < self.now.plus_seconds(DAY_SECONDS / 2)),
        }
    }

    fn party(self, visit: &Visit) -> Party {
        let details = visit.details();
        let party = Party {
            party_id: visit.party_id.to_string(),
            name: visit.name.as_deref().map(Into::into),
            size: visit.size,
            needs: strings(&details.needs),
            stage: "waiting",
            since: visit.joined_at,
            booked: details.reservation.is_some(),
            texts: self.texts(visit.phone, visit.has_missed_a_text()),
            quote: details.quote.map(Wait::from),
            table_id: visit.stage.table().map(|table| self.table_id(table)),
            ..Party::default()
        };
        match visit.stage {
            Stage::Waiting => {
                let is_left_to_host = details.held_back_until == Some(Time::END);
                let awaits_host = is_left_to_host || details.text_failure == Some(TextFailure::Final);
                Party { awaits_host: awaits_host.then_some(true), ..party }
            }
            Stage::Notified(offer) => Party {
                stage: "notified",
                expires_at: Some(offer.expires_at),
                confirmed: Some(offer.is_confirmed),
                ..party
            },
            Stage::Seated { since, .. } => Party { stage: "seated", since, ..party },
        }
    }

    fn departed(self, visit: &Visit) -> Party {
        Party { stage: "left", since: visit.touched_at, ..self.party(visit) }
    }

    fn expected(self, reservation: &Reservation) -> Party {
        Party {
            party_id: reservation.party_id.to_string(),
            name: reservation.name.as_deref().map(Into::into),
            size: reservation.size,
            needs: strings(&reservation.needs),
            stage: "expected",
            since: reservation.starts_at,
            booked: true,
            texts: self.texts(reservation.phone, reservation.is_undelivered),
            table_id: reservation.table.map(|table| self.table_id(table)),
            ..Party::default()
        }
    }

    fn table_id(self, table: TableNo) -> String {
        self.restaurant.room.plan()[table].id.to_string()
    }

    fn texts(self, phone: Option<Phone>, is_undelivered: bool) -> &'static str {
        match phone {
            None => "no_phone",
            Some(phone) if (self.has_opted_out)(phone) => "opted_out",
            Some(_) if is_undelivered => "undelivered",
            Some(_) => "on",
        }
    }
}

impl From<Quote> for Wait {
    fn from(Quote { seconds, min_seconds, max_seconds }: Quote) -> Self {
        Self { wait_seconds: seconds, min_wait_seconds: min_seconds, max_wait_seconds: max_seconds }
    }
}

fn strings(ids: &[Id]) -> Vec<String> {
    ids.iter().map(Id::to_string).collect()
}
