//! Parties at every stage, and the line.

use std::cmp::Reverse;

use serde::Serialize;
use utoipa::ToSchema;

use super::{DepositView, RestaurantView, strings};
use crate::engine::EntityId;
use crate::notification::Stamp;
use crate::rules::restaurant::availability::{self, Slot};
use crate::rules::restaurant::diary::{Ended, Reservation};
use crate::rules::restaurant::ending::Ending;
use crate::rules::restaurant::ids::{ReservationNo, TableNo, VisitNo};
use crate::rules::restaurant::origin::{Origin, Source};
use crate::rules::restaurant::profile::Profile;
use crate::rules::restaurant::room::{Quote, Stage, TextFailure, Visit, WaitingParty};
use crate::rules::restaurant::state::Restaurant;
use crate::rules::restaurant::stored::Entity;
use crate::values::{Phone, Time};

const MAX_LISTED: usize = 500;
const MAX_CHOICES: usize = 8;
/// Each quote plays the evening forward, so a host is shown only so many.
const MAX_QUOTED: usize = 20;
/// The line lists the reservations that have ended this recently, and the diary has the rest.
const LATELY_SECONDS: u32 = 3 * 3600;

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
    pub(super) since: Time,
    /// `left`, `removed`, `lapsed`, `closed`, `timed_out`, `finished`, `cancelled`, `no_show` or `unpaid`.
    left_because: Option<&'static str>,
    /// Whether `put_back` can undo that.
    can_put_back: Option<bool>,
    /// Whether it has a reservation.
    booked: bool,
    /// The start of that reservation, until the party sits down.
    pub(super) starts_at: Option<Time>,
    ends_at: Option<Time>,
    /// The start before the last change of time.
    moved_from: Option<Time>,
    /// It is a private party, and has all of `table_ids`.
    private: Option<bool>,
    /// `on`, `no_phone`, `undelivered` or `opted_out`.
    texts: &'static str,
    /// Its offer ran out and it cannot be texted, or its coming was reported long afterwards.
    /// So it keeps its place until the host calls or seats it.
    awaits_host: Option<bool>,
    /// It is back in line after its hold has run out.
    hold_lapsed: Option<bool>,
    /// It is back in line after a host has taken its offer back.
    offer_withdrawn: Option<bool>,
    /// In line, from 1.
    position: Option<usize>,
    /// How many of those in front compete for its tables.
    ahead: Option<usize>,
    /// The wait that is left. A host is shown it for the first 20 in line.
    quote: Option<Wait>,
    /// The wait that it was told of when it joined.
    first_quote: Option<Wait>,
    table_id: Option<String>,
    /// The single tables of a group or a private party.
    table_ids: Option<Vec<String>>,
    /// The end of its hold.
    expires_at: Option<Time>,
    /// Whether its guest has confirmed its offer or its reservation.
    confirmed: Option<bool>,
    /// Whether its guest has booked it alone.
    online: Option<bool>,
    pub deposit: Option<DepositView>,
    /// For the guest: their own number.
    phone: Option<String>,
    /// For the host, as are all fields below: the table that the rules would give it now.
    suggested_table: Option<String>,
    /// Some free tables and groups that are large enough, smallest first.
    free_tables: Option<Vec<String>>,
    notes: Option<String>,
    tags: Option<Vec<String>>,
    message: Option<GuestMessage>,
    /// What a reservation lacks: `no_table`, `table_blocked`, `table_taken`, `closed` or `outside_hours`.
    trouble: Option<&'static str>,
    /// An event that has this cannot reach a later party with the same id.
    pub link_stamp: Option<Stamp>,
    /// An event that has this cannot reach a later offer.
    assignment_id: Option<String>,
}

/// The guest's last text that was neither a yes nor a no.
#[derive(Serialize, ToSchema)]
struct GuestMessage {
    text: String,
    at: Time,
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
    /// The visits and reservations that have lately ended, latest first.
    left: Vec<Party>,
}

impl RestaurantView<'_> {
    pub fn line(self) -> LineView {
        let Restaurant { room, diary, .. } = self.restaurant;
        let plan = room.plan();
        let chooser = self.restaurant.chooser(self.now, self.now);
        let free_groups = plan.groups().filter(|group| chooser.is_free(*group));
        let mut free = Vec::from_iter(room.tables().free().seating(room.plan(), 0).chain(free_groups));
        free.retain(|table| diary.blocks.is_clear(plan, *table, self.now..self.now.plus_ms(1), None));
        let with_free_tables = |number: VisitNo| {
            let size = room[number].size;
            let fits = |table: &&TableNo| match plan.is_group(**table) {
                true => plan.suits(**table, plan.want(size, &[])),
                false => plan[**table].capacity >= size,
            };
            let ids = free.iter().filter(fits).take(MAX_CHOICES).map(|table| self.table_id(*table));
            Party { free_tables: Some(ids.collect()), ..self.visit(number, &room[number]) }
        };
        let suggestions = chooser.suggestions();
        let mut first = room.line().first(MAX_LISTED);
        first.sort_by_key(|party| chooser.precedence(*party));
        let waiting = (1..).zip(first).map(|(position, party)| {
            let suggestion = suggestions.iter().find(|choice| choice.party == party);
            let suggested_table = suggestion.map(|choice| self.table_id(choice.table));
            let shown = Party { position: Some(position), suggested_table, ..with_free_tables(party.visit) };
            if position <= MAX_QUOTED { self.with_prospects(party.visit, shown) } else { shown }
        });
        let at_tables = room.tables().all_visits().into_iter();
        let mut notified =
            Vec::from_iter(at_tables.filter(|number| room[*number].offer().is_some()).map(with_free_tables));
        notified.sort_by_key(|party| party.expires_at);

        let visits = room.departed().latest_first().take(MAX_LISTED);
        let bookings = diary.ended.iter().filter(|ended| self.now < ended.at.plus_seconds(LATELY_SECONDS));
        let mut left = Vec::from_iter(
            visits.map(|(number, visit)| self.visit(number, &visit)).chain(bookings.map(|it| self.ended(it))),
        );
        left.sort_by_key(|party| Reverse(party.since));
        left.truncate(MAX_LISTED);
        LineView { length: room.line().len(), waiting: waiting.collect(), notified, left }
    }

    /// Shows the party of a visit or reservation as its own guest may see it, with the stamp that the guest's events need.
    pub fn guest(self, entity: EntityId) -> Option<(Party, Stamp)> {
        let Restaurant { room, diary, .. } = self.restaurant;
        let of_visit = |number| {
            let departed = room.departed().get(number);
            let visit = room.get(number).or(departed.as_ref())?;
            let mut party = self.visit(number, visit);
            if party.stage == "waiting" {
                let (chooser, own) = (self.restaurant.chooser(self.now, self.now), room.waiting_party(number));
                party.position = Some(1 + chooser.count_ahead(own, |_| true));
                party = self.with_prospects(number, party);
            }
            Some((party, visit.phone))
        };
        let (mut party, phone) = match Entity::of(entity).ok()? {
            Entity::Visit(number) => of_visit(number)?,
            Entity::Reservation(number) => match (diary.get(number), diary.ended.get(number)) {
                (Some(it), _) if it.is_expected() => (self.expected(number, it), it.phone),
                (Some(it), _) => of_visit(room.find(&it.party_id)?)?,
                (None, ended) => (self.ended(ended?), ended?.reservation.phone),
            },
            _ => return None,
        };
        let stamp = party.link_stamp.take()?;
        let phone = phone.map(|phone| phone.e164().into());
        // A guest need not hear of trouble with tables, which the staff will mend.
        let trouble = party.trouble.filter(|trouble| *trouble == "closed");
        Some((Party { phone, notes: None, tags: None, message: None, trouble, assignment_id: None, ..party }, stamp))
    }

    /// Shows a visit that is going on, or that has ended.
    pub(super) fn visit(self, number: VisitNo, visit: &Visit) -> Party {
        let details = visit.details();
        let diary = &self.restaurant.diary;
        let booking = details.reservation.and_then(|number| diary.get(number));
        let private_tables =
            booking.map(|it| &it.private_tables).or_else(|| Some(&diary.blocks.get(details.reservation?)?.tables));
        let private_tables = private_tables.filter(|tables| !tables.is_empty());
        let party = Party {
            party_id: visit.party_id.to_string(),
            name: visit.name.as_deref().map(Into::into),
            size: visit.size,
            needs: strings(&details.needs),
            stage: "waiting",
            since: visit.joined_at,
            booked: details.reservation.is_some(),
            starts_at: booking.map(|it| it.starts_at).or(details.booked_as.as_ref().map(|it| it.span.start)),
            ends_at: booking.map(|it| it.ends_at),
            private: private_tables.map(|_| true),
            texts: self.texts(visit.phone, visit.has_missed_a_text()),
            first_quote: visit.quote.map(Wait::from),
            table_id: visit.stage.table().map(|table| self.table_id(table)),
            table_ids: private_tables.map(strings).or_else(|| self.members(visit.stage.table()?)),
            link_stamp: Some(visit.link_stamp(number)),
            online: details.booked_as.as_ref().and_then(|it| is_online(it.origin)),
            deposit: self.deposit(details.reservation),
            ..with_profile(&details.profile)
        };
        if let Some(ending) = visit.ending {
            let table_id = visit.ended_meal.as_ref().map(|meal| meal.table.to_string());
            // Whatever has ended a meal, its guests have had it.
            let left_because =
                Some(if table_id.is_some() && ending == Ending::Removed { Ending::Finished } else { ending }.into());
            let can_put_back = Some(visit.can_be_put_back(self.now));
            return Party { stage: "left", since: visit.touched_at, left_because, can_put_back, table_id, ..party };
        }
        match visit.stage {
            Stage::Waiting => {
                let is_left_to_host = details.held_back_until == Some(Time::END);
                let awaits_host = is_left_to_host || details.text_failure == Some(TextFailure::Final);
                Party {
                    awaits_host: awaits_host.then_some(true),
                    hold_lapsed: details.lapsed_offer.map(|_| true),
                    offer_withdrawn: details.was_withdrawn.then_some(true),
                    ..party
                }
            }
            Stage::Notified(offer) => Party {
                stage: "notified",
                expires_at: Some(offer.expires_at),
                confirmed: Some(offer.is_confirmed),
                assignment_id: Some((self.public_id)(offer.number.0).into()),
                ..party
            },
            Stage::Seated { since, .. } => Party { stage: "seated", since, ..party },
        }
    }

    pub(super) fn expected(self, number: ReservationNo, it: &Reservation) -> Party {
        let slot = Slot::of(self.restaurant.room.plan(), it, Some(number));
        let others = it.private_tables.iter().filter_map(|id| self.restaurant.room.plan().find(id));
        let is_blocked = |table| availability::is_blocked(self.restaurant, table, &slot);
        let trouble = match it.table {
            _ if availability::is_closed_at(self.restaurant, it.starts_at) => Some("closed"),
            None => Some("no_table"),
            Some(table) if others.chain([table]).any(is_blocked) => Some("table_blocked"),
            Some(table) if !availability::is_ready(self.restaurant, table, &slot, self.now) => Some("table_taken"),
            Some(_) => (!self.restaurant.settings.booking_calendar().is_open(it.starts_at)).then_some("outside_hours"),
        };
        Party { trouble, deposit: self.deposit(Some(number)), ..self.booking(it) }
    }

    pub(super) fn ended(self, ended: &Ended) -> Party {
        let (left_because, can_put_back) = (Some(ended.ending.into()), Some(ended.is_whole));
        Party {
            stage: "left",
            since: ended.at,
            left_because,
            can_put_back,
            table_ids: None,
            deposit: self
                .deposit(self.restaurant.diary.ended.find(&ended.reservation.party_id).map(|(number, _)| number)),
            ..self.booking(&ended.reservation)
        }
    }

    fn booking(self, it: &Reservation) -> Party {
        Party {
            party_id: it.party_id.to_string(),
            name: it.name.as_deref().map(Into::into),
            size: it.size,
            needs: strings(&it.needs),
            stage: "expected",
            since: it.starts_at,
            booked: true,
            starts_at: Some(it.starts_at),
            ends_at: Some(it.ends_at),
            moved_from: it.moved_from,
            private: (it.is_private() || it.wants_all_tables).then_some(true),
            texts: self.texts(it.phone, it.is_undelivered),
            table_id: it.table.map(|table| self.table_id(table)),
            table_ids: if it.is_private() {
                Some(strings(&it.private_tables))
            } else {
                it.table.and_then(|table| self.members(table))
            },
            confirmed: it.is_confirmed.then_some(true),
            link_stamp: Some(it.link_stamp),
            online: is_online(it.origin),
            ..with_profile(&it.profile)
        }
    }

    /// Adds how a waiting party stands now. One that the rules pass over only for a moment is quoted as any other.
    fn with_prospects(self, number: VisitNo, shown: Party) -> Party {
        let party = WaitingParty { is_unreachable: false, ..self.restaurant.room.waiting_party(number) };
        let ahead = Some(self.restaurant.chooser(self.now, self.now).count_rivals_ahead(party));
        Party { ahead, quote: shown.awaits_host.is_none().then(|| self.quote(party)).flatten(), ..shown }
    }

    fn members(self, table: TableNo) -> Option<Vec<String>> {
        let plan = self.restaurant.room.plan();
        plan.is_group(table).then(|| strings(plan.member_ids(table)))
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

fn is_online(origin: Origin) -> Option<bool> {
    (origin.source == Source::Online).then_some(true)
}

fn with_profile(Profile { notes, tags, message, .. }: &Profile) -> Party {
    Party {
        notes: notes.as_deref().map(Into::into),
        tags: (!tags.is_empty()).then(|| strings(tags)),
        message: message.as_ref().map(|it| GuestMessage { text: it.text.to_string(), at: it.at }),
        ..Party::default()
    }
}

impl From<Quote> for Wait {
    fn from(Quote { seconds, min_seconds, max_seconds }: Quote) -> Self {
        Self { wait_seconds: seconds, min_wait_seconds: min_seconds, max_wait_seconds: max_seconds }
    }
}
