//! The warnings of a change that was carried out, and that leaves some guest without a table or an opening hour.

use std::ops::Range;

use crate::rules::restaurant::ids::{TableNo, VisitNo};
use crate::rules::restaurant::room::Room;
use crate::rules::restaurant::settings::Settings;
use crate::rules::restaurant::state::Restaurant;
use crate::values::Time;
use crate::wire::warnings;

/// Names the reservations that were within the opening hours of `before`, and no longer are.
pub fn of_new_hours(Restaurant { settings, diary, .. }: &Restaurant, before: &Settings) -> Option<String> {
    let (old, new) = (before.booking_calendar(), settings.booking_calendar());
    if (old.hours, old.closed_dates, &old.zone) == (new.hours, new.closed_dates, &new.zone) {
        return None;
    }
    let is_shut_out = |time| old.is_open(time) && !new.is_open(time);
    let shut_out =
        diary.iter().map(|(_, reservation)| reservation).filter(|it| it.is_expected() && is_shut_out(it.starts_at));
    warnings::naming("these reservations stand, and are now outside the opening hours", shut_out.map(|it| &it.party_id))
}

/// Names the reservations that a new time zone shows at another time of day.
pub fn of_new_zone(Restaurant { settings, diary, .. }: &Restaurant, before: &Settings) -> Option<String> {
    let (old, new) = (before.zone()?, settings.zone().filter(|_| settings.timezone != before.timezone)?);
    let is_shifted = |time: Time| old.to_offset(time.timestamp()) != new.to_offset(time.timestamp());
    let shifted = diary.iter().map(|(_, it)| it).filter(|it| it.is_expected() && is_shifted(it.starts_at));
    let words = "these reservations keep their instants, so send them again if they were meant in the new time zone";
    warnings::naming(words, shifted.map(|it| &it.party_id))
}

/// Names the waiting parties that no table of the floor suits.
pub fn of_new_floor(room: &Room) -> Option<String> {
    let line = Vec::from_iter(room.line().iter());
    // The line is ordered by what its parties want, so each want is looked for once.
    let queues = line.chunk_by(|one, next| one.want == next.want);
    let stranded = queues.filter(|queue| room.plan().best_for(queue[0].want, |_| true).is_none()).flatten();
    let ids = stranded.map(|party| &room[party.visit].party_id);
    warnings::naming("these parties are in line, and no table suits them now", ids)
}

/// Names the reservations that are left on a table that has been blocked.
pub fn of_block(Restaurant { room, diary, .. }: &Restaurant, table: TableNo, span: Range<Time>) -> Option<String> {
    let blocks =
        room.plan().members(table).flat_map(|member| diary.blocks.at_table(&room.plan()[member].id, span.clone()));
    let mut ids = Vec::from_iter(blocks.filter_map(|(number, _)| diary.private_party_of(number)));
    ids.extend(diary.at_table(room.plan(), table, span).into_iter().map(|number| &diary[number].party_id));
    ids.sort_unstable();
    ids.dedup();
    warnings::naming("these reservations are on this table, and have none while it is blocked", ids)
}

/// Says when a table that has been unblocked is still out of use.
pub fn of_other_blocks(
    Restaurant { room, diary, settings, .. }: &Restaurant,
    table: TableNo,
    now: Time,
) -> Option<String> {
    let blocks =
        room.plan().members(table).flat_map(|member| diary.blocks.at_table(&room.plan()[member].id, now..Time::END));
    let zone = settings.zone_or_utc();
    let starts =
        blocks.map(|(_, span)| zone.to_datetime(span.start.timestamp()).strftime("%Y-%m-%d %H:%M").to_string());
    warnings::naming("this table is still blocked, or a private party's, from these times", starts)
}

/// Names the reservations that need a party's table before it is likely to have left.
pub fn of_taking(Restaurant { room, diary, settings, .. }: &Restaurant, number: VisitNo, now: Time) -> Option<String> {
    if diary.is_empty() {
        return None;
    }
    let visit = &room[number];
    let stay = now..visit.likely_leaves_at(&settings.reservations, now);
    let booked = diary.at_table(room.plan(), visit.stage.table()?, stay);
    let others = booked.into_iter().filter(|booked| Some(*booked) != visit.details().reservation);
    let ids = others.map(|other| &diary[other].party_id);
    warnings::naming("these reservations need this table before this party is likely to leave", ids)
}
