//! Works out which room each stay of one type would get. It changes nothing.

use std::ops::Range;

use super::fitting;
use super::house::House;
use super::outages::overlap;
use super::settings::RoomType;
use crate::booking::BookingNo;
use crate::values::{Day, Id};

/// This many rooms of stays are planned in one step of the rules, which bounds its work.
pub const MAX_WANTS: usize = 20_000;
/// A check-in leaves room for the guests who arrive within so many days.
const LOOK_AHEAD_DAYS: i32 = 60;

/// One room that a booking needs.
#[derive(Clone)]
pub struct Want {
    pub booking: BookingNo,
    pub nights: Range<Day>,
}

/// Lists the stays that would have no room in the `nights`, and whether there were too many stays to look at all.
///
/// Rooms go to those who are in them, and then by the day of arrival, paid before unpaid, and in the order of booking.
pub fn without_room(house: &House, room_type: &RoomType, nights: Range<Day>, most: &mut usize) -> (Vec<Want>, bool) {
    let (wants, is_cut) = wants(house, room_type, nights.clone(), None, *most);
    *most = most.saturating_sub(wants.len());
    let fixed = Vec::from_iter(room_type.rooms.iter().map(|room| unavailable(house, room, nights.start, None)));
    let rooms = plan(nights.start, &fixed, &wants);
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
        let rooms = plan(tonight, &fixed, wants).into_iter().take(own_wants.len());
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

/// Returns the index of each want's room. The wants must be in the order of their first nights, and nothing may begin
/// before the `first` night.
fn plan(first: Day, fixed: &[Vec<Range<Day>>], wants: &[Want]) -> Vec<Option<usize>> {
    let counted =
        |nights: &Range<Day>| nights.start.0.abs_diff(first.0) as usize..nights.end.0.abs_diff(first.0) as usize;
    let fixed = Vec::from_iter(fixed.iter().map(|spans| spans.iter().map(counted).collect()));
    fitting::fit(&fixed, &Vec::from_iter(wants.iter().map(|want| counted(&want.nights))))
}
