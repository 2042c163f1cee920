//! Works out which room each stay of one type would get. It changes nothing.
//!
//! If guests are given any free room in the order in which they arrive, each finds one for the whole stay whenever the
//! nights' counts allow. Only an outage spoils that, since it needs one room and no other. So a guest gets the room whose
//! next outage comes soonest after they leave, and if an outage still finds its room taken, two rooms trade guests.

use std::collections::BTreeSet;
use std::ops::Range;

use super::house::House;
use super::outages::{NEVER, overlap};
use super::settings::RoomType;
use crate::booking::BookingNo;
use crate::values::{Day, Id};

/// This many rooms of stays are planned in one step of the rules, which bounds its work.
pub const MAX_WANTS: usize = 20_000;
/// This many rooms are tried for a trade, for each outage.
const MAX_TRADES: usize = 200;
/// A check-in leaves room for the guests who arrive within so many days.
const LOOK_AHEAD_DAYS: i32 = 60;

/// One room that a booking needs.
#[derive(Clone)]
pub struct Want {
    pub booking: BookingNo,
    pub nights: Range<Day>,
}

/// Some nights of a room. They are for the want with an index, or else cannot be moved.
#[derive(Clone)]
struct Use {
    nights: Range<Day>,
    want: Option<usize>,
}

struct Plan {
    /// For each room, its outages and its present guests, latest first. Those that have begun are in `uses`.
    fixed: Vec<Vec<Range<Day>>>,
    uses: Vec<Vec<Use>>,
    /// The rooms that are free, by the night on which they next cannot be.
    free: BTreeSet<(Day, usize)>,
    /// The others, by the night on which they come free.
    busy: BTreeSet<(Day, usize)>,
}

/// Lists the stays that would have no room in the `nights`, and whether there were too many stays to look at all.
///
/// Rooms go to those who are in them, and then by the day of arrival, paid before unpaid, and in the order of booking.
pub fn without_room(house: &House, room_type: &RoomType, nights: Range<Day>, most: &mut usize) -> (Vec<Want>, bool) {
    let (wants, is_cut) = wants(house, room_type, nights.clone(), None, *most);
    *most = most.saturating_sub(wants.len());
    let fixed = room_type.rooms.iter().map(|room| unavailable(house, room, nights.start, None)).collect();
    let rooms = plan(fixed, &wants);
    (wants.into_iter().zip(rooms).filter(|(_, room)| room.is_none()).map(|(want, _)| want).collect(), is_cut)
}

/// Chooses `quantity` rooms that are free for all of the `nights`, for a guest who is at the desk.
///
/// With `avoids_overstays`, it takes no room whose last guest was to leave by now and has not checked out.
pub fn choose(
    house: &House,
    room_type: &RoomType,
    (own, quantity): (&Want, u32),
    avoids_overstays: bool,
) -> Option<Vec<Id>> {
    let tonight = own.nights.start;
    let fixed = Vec::from_iter(room_type.rooms.iter().map(|room| {
        let mut spans = unavailable(house, room, tonight, Some(own.booking));
        let is_in_use = house.guests_in(room).iter().any(|(number, _)| *number != own.booking);
        spans.extend((avoids_overstays && is_in_use).then(|| tonight..tonight + 1));
        spans
    }));
    let own_wants = vec![own.clone(); quantity as usize];
    let all_placed = |wants: &[Want]| {
        let rooms = plan(fixed.clone(), wants).into_iter().take(own_wants.len());
        rooms.map(|room| Some(room_type.rooms[room?].clone())).collect::<Option<Vec<_>>>()
    };
    let ahead = tonight..tonight + LOOK_AHEAD_DAYS;
    let last_outage = fixed.iter().flatten().map(|span| span.start).filter(|start| *start > tonight).max();
    let others = last_outage
        .map(|last| wants(house, room_type, tonight..ahead.end.min(last + 1), Some(own.booking), MAX_WANTS).0);
    others.and_then(|others| all_placed(&[own_wants.clone(), others].concat())).or_else(|| all_placed(&own_wants))
}

/// Whether a room is in service for all of the nights, and no other guest has it for any.
pub fn is_free(house: &House, room: &str, own: &Want) -> bool {
    !unavailable(house, room, own.nights.start, Some(own.booking)).iter().any(|span| overlap(span, &own.nights))
}

/// Lists a room's outages and the nights of its guests, from `first` on.
fn unavailable(house: &House, room: &str, first: Day, except: Option<BookingNo>) -> Vec<Range<Day>> {
    let guests = house.guests_in(room).iter().filter(|(number, _)| Some(*number) != except).map(|(_, nights)| nights);
    let spans = house.outages().of(room).iter().chain(guests).filter(|span| span.end > first);
    spans.map(|span| span.start.max(first)..span.end).collect()
}

fn wants(
    house: &House,
    room_type: &RoomType,
    nights: Range<Day>,
    except: Option<BookingNo>,
    most: usize,
) -> (Vec<Want>, bool) {
    let mut stays = house.expected(&room_type.id, nights.clone()).filter(|(_, number, _)| Some(*number) != except);
    let (mut found, mut rooms) = (Vec::new(), 0);
    while rooms < most
        && let Some(stay) = stays.next()
    {
        rooms += stay.2.quantity as usize;
        found.push(stay);
    }
    found.sort_by_key(|(check_in, _, stay)| (*check_in, !stay.is_paid));
    let wants = found.into_iter().flat_map(|(check_in, booking, stay)| {
        let want = Want { booking, nights: check_in.max(nights.start)..stay.check_out };
        std::iter::repeat_n(want, stay.quantity as usize)
    });
    (wants.collect(), stays.next().is_some())
}

/// Returns the index of each want's room. The wants must be in the order of their first nights.
fn plan(mut fixed: Vec<Vec<Range<Day>>>, wants: &[Want]) -> Vec<Option<usize>> {
    fixed.iter_mut().for_each(|spans| spans.sort_by_key(|span| std::cmp::Reverse(span.start)));
    let starts = fixed.iter().enumerate().flat_map(|(room, spans)| spans.iter().map(move |span| (span.start, room)));
    let mut starts = BTreeSet::from_iter(starts);
    let busy = (0..fixed.len()).map(|room| (Day(i32::MIN), room)).collect();
    let mut plan = Plan { uses: vec![Vec::new(); fixed.len()], fixed, free: BTreeSet::new(), busy };
    let mut waiting = wants.iter().enumerate().peekable();
    while let Some(night) =
        starts.first().map(|it| it.0).into_iter().chain(waiting.peek().map(|it| it.1.nights.start)).min()
    {
        plan.release(night);
        let taken = Vec::from_iter(starts.extract_if(..(night + 1, 0), |_| true));
        // None of these may be offered in a trade.
        taken.iter().for_each(|room| _ = plan.free.remove(room));
        taken.into_iter().for_each(|(_, room)| plan.take_out(room, night));
        while let Some((index, want)) = waiting.next_if(|(_, want)| want.nights.start == night) {
            plan.place(index, &want.nights);
        }
    }
    let mut rooms = vec![None; wants.len()];
    for (room, uses) in plan.uses.iter().enumerate() {
        uses.iter().filter_map(|it| it.want).for_each(|want| rooms[want] = Some(room));
    }
    rooms
}

impl Plan {
    fn release(&mut self, night: Day) {
        for (_, room) in self.busy.extract_if(..(night + 1, 0), |_| true) {
            self.free.insert((self.fixed[room].last().map_or(NEVER, |span| span.start), room));
        }
    }

    /// If no room is free for long enough, the want gets the one that is free for longest, in the hope of a trade.
    fn place(&mut self, want: usize, nights: &Range<Day>) {
        let Some(&best) = self.free.range((nights.end, 0)..).next().or(self.free.last()) else { return };
        self.free.remove(&best);
        self.uses[best.1].push(Use { nights: nights.clone(), want: Some(want) });
        self.busy.insert((nights.end, best.1));
    }

    /// Begins a room's fixed spans of this night. A want that is in their way moves to another room, or has none.
    fn take_out(&mut self, room: usize, night: Day) {
        let free_from = self.uses[room].last().map_or(night, |last| last.nights.end);
        self.busy.remove(&(free_from, room));
        if self.uses[room].last().is_some_and(|last| last.want.is_some() && last.nights.end > night) {
            let trade =
                self.free.iter().rev().take(MAX_TRADES).find_map(|other| Some((*other, self.cut(room, other.1)?)));
            match trade {
                Some((other, (own_place, its_place))) => {
                    let (own, its) = (self.uses[room].split_off(own_place), self.uses[other.1].split_off(its_place));
                    self.uses[room].extend(its);
                    self.uses[other.1].extend(own);
                    self.free.remove(&other);
                    self.busy.insert((free_from, other.1));
                }
                None => _ = self.uses[room].pop(),
            }
        }
        let mut end = self.uses[room].last().map_or(night, |last| last.nights.end);
        while let Some(span) = self.fixed[room].pop_if(|span| span.start == night) {
            end = end.max(span.end);
        }
        self.uses[room].push(Use { nights: night..end, want: None });
        self.busy.insert((end, room));
    }

    /// Finds the latest night before the last use of `room` on which both rooms are between guests, and returns how
    /// many uses each has before that. There is none if something that cannot be moved comes after it.
    fn cut(&self, room: usize, other: usize) -> Option<(usize, usize)> {
        let both = [&self.uses[room], &self.uses[other]];
        let mut places = both.map(Vec::len);
        let mut night = both[0].last()?.nights.start;
        while let Some(side) =
            (0..2).find(|side| both[*side][..places[*side]].last().is_some_and(|it| it.nights.end > night))
        {
            places[side] -= 1;
            let moved = &both[side][places[side]];
            moved.want?;
            night = night.min(moved.nights.start);
        }
        Some(places.into())
    }
}
