//! Finds the booking that a spreadsheet's row stands for, where the row has no id and has been edited since it was sent.
//!
//! Such a row's id is made up from its cells, so an edit gives it another. It is then matched by its
//! guest and time with a booking whose id was also made up, and that no other row of the file accounts for.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::Imported;
use super::guests::{Clue, Guest};
use crate::rules::restaurant::calendar::DAY_MS;
use crate::rules::restaurant::command::Command;
use crate::rules::restaurant::diary::Reservation;
use crate::rules::restaurant::ids::PartyId;
use crate::rules::restaurant::last_heard::BookingStatus;
use crate::rules::restaurant::marks::Marks;
use crate::rules::restaurant::published::{EVENTS, RestaurantEvent};
use crate::rules::restaurant::reading::Reading;
use crate::rules::restaurant::state::Restaurant;
use crate::values::{Id, Time};
use crate::wire::{Cause, Text, warnings};

/// Nobody books two meals in one restaurant that begin within this of each other.
const SAME_MEAL_MS: i64 = 3 * 3_600_000 - 1;

/// Only so many bookings are looked at for one row and one clue, which keeps the cost linear.
const MAX_COMPARED: usize = 50;

/// One of a restaurant's rows.
struct Row {
    line: u64,
    party: PartyId,
    has_made_up_id: bool,
    fingerprint: Option<i64>,
    marks: Marks,
    guest: Guest,
    starts_at: Time,
    is_called_off: bool,
}

enum Verdict {
    /// The row is sent with the id that it has.
    AsItIs,
    SendAs(Id),
    /// The row is refused, for this reason.
    Unsure(String),
}

impl Row {
    /// Returns `None` for an event that is no snapshot with a time, since the rules will say what is wrong with that.
    fn of(row: &Imported, restaurant: &Restaurant) -> Option<Self> {
        let Imported { line, has_made_up_id, .. } = *row;
        let Command::Sync(snapshot) = event_of(row)?.check().ok()?.command?.command else { return None };
        let Reading { fingerprint, marks, phone } = Reading::of(&snapshot, &restaurant.settings);
        Some(Self {
            line,
            has_made_up_id,
            fingerprint,
            marks,
            guest: Guest::new(phone, snapshot.request.name.as_deref()),
            party: snapshot.request.party,
            starts_at: marks.starts_at?,
            is_called_off: matches!(snapshot.status, BookingStatus::Cancelled | BookingStatus::NoShow),
        })
    }
}

fn event_of(row: &Imported) -> Option<RestaurantEvent> {
    EVENTS.decode_json(row.event.as_ref().ok()?.as_bytes()).ok()
}

/// Lists the places of each restaurant's reservations among the rows.
pub fn by_restaurant(rows: &[Imported]) -> BTreeMap<Id, Vec<usize>> {
    let mut places = BTreeMap::<Id, Vec<usize>>::new();
    for (place, row) in rows.iter().enumerate() {
        if let Some(event) = event_of(row).filter(|event| event.is_row == Some(true)) {
            places.entry(event.restaurant_id.0).or_default().push(place);
        }
    }
    places
}

/// Gives one restaurant's rows the ids of their bookings, and refuses those that cannot be matched for sure. It returns
/// notes on what the file leaves in doubt.
pub fn match_rows(all: &mut [Imported], places: &[usize], restaurant: &Restaurant) -> Vec<String> {
    let read = |&place: &usize| Some((place, Row::of(&all[place], restaurant)?));
    let (places, rows): (Vec<_>, Vec<_>) = places.iter().filter_map(read).unzip();
    let (verdicts, notes) = decide(&rows, restaurant);
    for (place, verdict) in places.into_iter().zip(verdicts) {
        all[place].event = match verdict {
            Verdict::AsItIs => continue,
            Verdict::SendAs(id) => {
                let event = RestaurantEvent { party_id: Some(Text(id)), ..event_of(&all[place]).expect("it was read") };
                Ok(serde_json::to_string(&event).expect("an event can be written as JSON"))
            }
            Verdict::Unsure(why) => Err(Cause::InvalidField.because(why)),
        };
    }
    notes
}

fn decide(rows: &[Row], restaurant: &Restaurant) -> (Vec<Verdict>, Vec<String>) {
    let mut matcher = Matcher {
        rows,
        restaurant,
        verdicts: rows.iter().map(|_| None).collect(),
        claimed: HashSet::default(),
        index: BTreeMap::new(),
        is_known_file: false,
        edits: Vec::new(),
    };
    matcher.claim_unedited();
    matcher.match_as_last_sent();
    matcher.index_unclaimed();
    matcher.doubt_duplicates();
    let starts = || rows.iter().map(|row| row.starts_at);
    let days = starts().min().unwrap_or_default().plus_ms(-DAY_MS / 2)
        ..=starts().max().unwrap_or_default().plus_ms(DAY_MS / 2);
    matcher.match_guests(|row| row.starts_at..=row.starts_at, Reach::SameMeal);
    matcher.match_guests(|row| around(row, SAME_MEAL_MS), Reach::SameMeal);
    if matcher.is_known_file {
        // A file that has been sent before has all of its days' rows, so a guest who has left one day has moved to another.
        matcher.match_guests(|_| days.clone(), Reach::OwnDays);
        matcher.match_guests(|_| Time::EPOCH..=Time::END, Reach::Beyond);
    } else {
        matcher.match_guests(|row| around(row, DAY_MS / 2), Reach::Beyond);
    }
    matcher.doubt_misspellings();
    let notes = matcher.notes(days);
    let verdicts = (0..rows.len()).map(|place| matcher.verdicts[place].take().unwrap_or_else(|| matcher.as_new(place)));
    (verdicts.collect(), notes)
}

type Span = std::ops::RangeInclusive<Time>;

/// How far from a row's time its booking is looked for.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    /// The row may have a new name or a new phone too.
    SameMeal,
    OwnDays,
    /// The guest may as well have a second booking, so a match is only a doubt.
    Beyond,
}

struct Matcher<'a> {
    rows: &'a [Row],
    restaurant: &'a Restaurant,
    verdicts: Vec<Option<Verdict>>,
    /// The bookings that a row stands for.
    claimed: HashSet<PartyId>,
    /// The other bookings that are expected, by each of their clues and then by start.
    index: BTreeMap<Clue, Vec<&'a Reservation>>,
    /// Whether some row has been sent before as it is, which makes this an edit of an earlier file.
    is_known_file: bool,
    /// Says which booking each edited row has been matched with.
    edits: Vec<String>,
}

impl<'a> Matcher<'a> {
    /// Settles the rows that have an id, or that have been sent before as they are.
    fn claim_unedited(&mut self) {
        let Restaurant { diary, last_heard, room, .. } = self.restaurant;
        let is_known =
            |id: &PartyId| diary.expected(id).is_some() || last_heard.of(id).is_some() || room.find(id).is_some();
        let was_sent = |row: &Row| last_heard.of(&row.party).is_some_and(|heard| heard.fingerprint == row.fingerprint);
        self.doubt_reused_ids();
        self.claim_own_ids(|row| if row.has_made_up_id { was_sent(row) } else { is_known(&row.party) });
        // These were edited before an earlier sending, and go on with the ids that they were matched to then.
        let mut by_hash = HashMap::<_, Vec<_>>::default();
        for heard in last_heard.iter().filter(|it| is_made_up(&it.party_id) && !self.claimed.contains(&it.party_id)) {
            by_hash.entry(heard.fingerprint).or_default().push(&heard.party_id);
        }
        for place in self.open_rows() {
            if let Some(id) = by_hash.get_mut(&self.rows[place].fingerprint).and_then(Vec::pop) {
                self.claim(place, id);
            }
        }
        // A new status alone does not change a made-up id.
        self.claim_own_ids(|row| is_known(&row.party));
        self.is_known_file = !self.claimed.is_empty();
    }

    /// Some files number their rows from 1, and a row of the next file must not overwrite another guest's booking.
    fn doubt_reused_ids(&mut self) {
        for (place, row) in self.rows.iter().enumerate().filter(|(_, row)| !row.has_made_up_id) {
            let Some((_, booking)) = self.restaurant.diary.expected(&row.party) else { continue };
            let last_row = self.restaurant.last_heard.of(&row.party).and_then(|heard| heard.row);
            let keeps_its_time =
                [Some(booking.starts_at), last_row.and_then(|last| last.starts_at)].contains(&Some(row.starts_at));
            if !keeps_its_time && row.guest.is_other_than(&Guest::of(booking)) {
                self.verdicts[place] = Some(Verdict::Unsure(format!(
                    "this row has the id of {}, which is another guest's. Give it an id of its own, or cancel that \
                     booking first",
                    self.describe(booking)
                )));
            }
        }
    }

    /// Matches rows that have the time and the guest that they were last sent with. This finds a booking that has been
    /// moved or has ended here, which the diary no longer has as the row says.
    fn match_as_last_sent(&mut self) {
        let Restaurant { diary, last_heard, .. } = self.restaurant;
        let keys = |it: &Marks| {
            [it.name, it.phone].into_iter().flatten().map({
                let start = it.starts_at;
                move |mark| (start, mark)
            })
        };
        let mut earlier = HashMap::<_, Vec<_>>::default();
        for heard in last_heard.iter().filter(|it| is_made_up(&it.party_id) && !self.claimed.contains(&it.party_id)) {
            let Some(last) = heard.row.filter(|_| heard.since.is_some()) else { continue };
            keys(&last).for_each(|key| earlier.entry(key).or_default().push((&heard.party_id, last)));
        }
        for place in self.open_rows() {
            let new = self.rows[place].marks;
            let is_same_guest = |last: &Marks| self.is_known_file || (last.name, last.phone) == (new.name, new.phone);
            let found =
                keys(&new).filter_map(|key| earlier.get(&key)).flat_map(|found| found.iter().take(MAX_COMPARED));
            if let Some((id, _)) =
                found.into_iter().find(|(id, last)| !self.claimed.contains(*id) && is_same_guest(last))
            {
                self.edits.extend(diary.expected(id).map(|(_, booking)| self.describe_edit(place, booking)));
                self.claim(place, id);
            }
        }
    }

    /// A file that has gained or lost its column of ids would book each guest a second time.
    fn doubt_duplicates(&mut self) {
        for (place, row) in self.rows.iter().enumerate() {
            if self.verdicts[place].is_some() {
                continue;
            }
            let is_twin = |it: &&Reservation| {
                is_made_up(&it.party_id) != row.has_made_up_id && row.guest.agrees_with(&Guest::of(it))
            };
            let Some(twin) = self.find(&row.guest.clues(), &(row.starts_at..=row.starts_at)).into_iter().find(is_twin)
            else {
                continue;
            };
            if row.has_made_up_id {
                self.doubt(place, twin);
            } else {
                self.verdicts[place] = Some(Verdict::Unsure(format!(
                    "this guest has {} already, from a row with no id. Send the file without its ids, with --column \
                     party_id=, or cancel that booking first",
                    self.describe(twin)
                )));
            }
        }
    }

    fn claim_own_ids(&mut self, is_own: impl Fn(&Row) -> bool) {
        for (place, row) in self.rows.iter().enumerate() {
            if self.verdicts[place].is_none() && !self.claimed.contains(&row.party) && is_own(row) {
                self.claim(place, &row.party);
            }
        }
    }

    fn claim(&mut self, place: usize, id: &PartyId) {
        let is_own = *id == self.rows[place].party;
        self.verdicts[place] = Some(if is_own { Verdict::AsItIs } else { Verdict::SendAs(id.0.clone()) });
        self.claimed.insert(id.clone());
    }

    /// Lists the rows with no id that are yet to be decided.
    fn open_rows(&self) -> Vec<usize> {
        (0..self.rows.len())
            .filter(|place| self.rows[*place].has_made_up_id && self.verdicts[*place].is_none())
            .collect()
    }

    fn index_unclaimed(&mut self) {
        let all = self.restaurant.diary.iter().map(|(_, booking)| booking);
        for booking in all.filter(|booking| booking.is_expected() && !self.claimed.contains(&booking.party_id)) {
            for clue in Guest::of(booking).clues().into_iter().chain([Clue::Anybody]) {
                self.index.entry(clue).or_default().push(booking);
            }
        }
    }

    /// Returns some of the unclaimed bookings that have one of these clues and start within a span.
    fn find(&self, clues: &[Clue], span: &Span) -> Vec<&'a Reservation> {
        let mut found = Vec::new();
        for bookings in clues.iter().filter_map(|clue| self.index.get(clue)) {
            let from = bookings.partition_point(|booking| booking.starts_at < *span.start());
            let within = bookings[from..].iter().take(MAX_COMPARED).take_while(|it| it.starts_at <= *span.end());
            found.extend(within.filter(|booking| !self.claimed.contains(&booking.party_id)));
        }
        found.sort_by_key(|booking: &&Reservation| &booking.party_id);
        found.dedup_by_key(|booking| &booking.party_id);
        found
    }

    /// Pairs each open row with the booking of the same guest within a span, if neither has another to pair with.
    fn match_guests(&mut self, span_of: impl Fn(&Row) -> Span, reach: Reach) {
        let mut suitors = HashMap::<&PartyId, usize>::default();
        let mut rivals = Vec::new();
        for place in self.open_rows() {
            let row = &self.rows[place];
            // A cancelled row may be the old copy of a booking that has been made again for another time.
            let span = if row.is_called_off { row.starts_at..=row.starts_at } else { span_of(row) };
            let mut found = self.find(&row.guest.clues(), &span);
            found.retain(|booking| is_made_up(&booking.party_id));
            // A booking that only shares a phone or a name does not count beside one that is plainly this guest's.
            if reach != Reach::SameMeal || found.iter().any(|booking| row.guest.agrees_with(&Guest::of(booking))) {
                found.retain(|booking| row.guest.agrees_with(&Guest::of(booking)));
            }
            found.iter().for_each(|booking| *suitors.entry(&booking.party_id).or_default() += 1);
            rivals.push((place, found));
        }
        for (place, found) in rivals {
            let Some(first) = found.first() else { continue };
            let guest = &self.rows[place].guest;
            let is_same_guest = guest.agrees_with(&Guest::of(first)) || self.is_known_file && !guest.is_nobody();
            if found.len() == 1 && suitors[&first.party_id] == 1 && is_same_guest && reach != Reach::Beyond {
                self.edits.push(self.describe_edit(place, first));
                self.claim(place, &first.party_id);
            } else {
                self.doubt(place, first);
            }
        }
        self.is_known_file |= !self.claimed.is_empty();
    }

    /// A row at the very time of a booking that has lost its row may be that, with its name put right or put in.
    fn doubt_misspellings(&mut self) {
        for place in self.open_rows() {
            let row = &self.rows[place];
            let found = self.find(&[Clue::Anybody], &(row.starts_at..=row.starts_at));
            let is_like = |it: &&Reservation| is_made_up(&it.party_id) && row.guest.may_be_misspelt(&Guest::of(it));
            if let Some(booking) = found.into_iter().find(is_like) {
                self.doubt(place, booking);
            }
        }
    }

    fn doubt(&mut self, place: usize, booking: &Reservation) {
        self.verdicts[place] = Some(Verdict::Unsure(format!(
            "this row has no id, and may or may not be an edit of {}. In a column party_id, give it that id to change \
             that booking, or any other id to book it as well",
            self.describe(booking)
        )));
    }

    fn describe(&self, booking: &Reservation) -> String {
        let start = self.restaurant.settings.zone_or_utc().to_datetime(booking.starts_at.timestamp());
        format!("the booking {} for {} on {}", booking.party_id, booking.size, start.strftime("%Y-%m-%d at %H:%M"))
    }

    fn describe_edit(&self, place: usize, booking: &Reservation) -> String {
        format!("line {} of {}", self.rows[place].line, self.describe(booking))
    }

    /// The id of a new row may be that of a booking which has been edited into another row since.
    fn as_new(&self, place: usize) -> Verdict {
        let own = &self.rows[place].party;
        let is_taken = |id: &PartyId| self.claimed.contains(id) || self.restaurant.last_heard.of(id).is_some();
        if !self.claimed.contains(own) {
            return Verdict::AsItIs;
        }
        let mut others = (2..).map(|number| PartyId(format!("{own}-{number}").into()));
        Verdict::SendAs(others.find(|id| !is_taken(id)).expect("some number is free").0)
    }

    fn notes(&self, days: Span) -> Vec<String> {
        let mut beside = Vec::new();
        for (row, verdict) in self.rows.iter().zip(&self.verdicts) {
            let clues = row.guest.clues();
            if verdict.is_some() || row.is_called_off || row.guest.is_nobody() {
                continue;
            }
            let may_have_moved = |it: &Reservation| row.has_made_up_id && is_made_up(&it.party_id);
            let mut found = self.find(&clues, &around(row, SAME_MEAL_MS));
            found.extend(self.find(&clues, &(Time::EPOCH..=Time::END)).into_iter().filter(|it| may_have_moved(it)));
            beside.extend(found.first().map(|booking| format!("line {} and {}", row.line, booking.party_id)));
        }
        let on_its_days =
            self.index.get(&Clue::Anybody).into_iter().flatten().filter(|it| days.contains(&it.starts_at));
        let left_out = on_its_days.map(|booking| &booking.party_id);
        let left_out = left_out.filter(|id| self.is_known_file && is_made_up(id) && !self.claimed.contains(*id));
        let notes = [
            warnings::naming("these rows have no id, and are taken for edits", &self.edits),
            warnings::naming("these new rows are for guests who have another booking, which stands", beside),
            warnings::naming("these bookings from an earlier file have no row in this one, and stand", left_out),
        ];
        notes.into_iter().flatten().collect()
    }
}

fn around(row: &Row, ms: i64) -> Span {
    row.starts_at.plus_ms(-ms)..=row.starts_at.plus_ms(ms)
}

/// A made-up id is 16 hex digits, a hyphen and a number.
fn is_made_up(id: &PartyId) -> bool {
    let Some((hash, number)) = id.split_once('-') else { return false };
    hash.len() == 16
        && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
        && number.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-')
}
