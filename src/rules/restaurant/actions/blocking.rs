//! Takes tables out of use, for now or for a period, and brings them back.

use std::ops::Range;

use super::{assigning, offers, warnings};
use crate::rules::restaurant::calendar;
use crate::rules::restaurant::command::Period;
use crate::rules::restaurant::diary::Block;
use crate::rules::restaurant::ids::{ReservationNo, TableId, TableNo};
use crate::rules::restaurant::outcome::{Outcome, Step, TableRef};
use crate::rules::restaurant::refusal::Refusal;
use crate::rules::restaurant::settings::Settings;
use crate::rules::restaurant::state::Restaurant;
use crate::values::Time;

const MAX_BLOCKS: usize = 20_000;
const BLOCKS_PER_STEP: usize = 5_000;

/// Whoever has the table keeps it. Its reservations move where there is room, and a warning names the rest.
pub fn block(
    restaurant: &mut Restaurant,
    id: &TableId,
    period: Option<Period>,
    step: &mut Step<'_>,
) -> Result<Outcome, Refusal> {
    let table = restaurant.find_table(id)?;
    let span = period.map(|period| span_of(&period, &restaurant.settings, step.at)).transpose()?;
    let Restaurant { room, diary, .. } = restaurant;
    if let Some(span) = &span {
        if diary.blocks.len() >= MAX_BLOCKS {
            return Err(Refusal::TooManyBlocks(MAX_BLOCKS));
        }
        for id in room.plan().member_ids(table) {
            lift(restaurant, &id, span.clone(), step);
            add(restaurant, &id, span.clone(), step);
        }
    } else {
        room.set_aside(table, |aside| aside.is_blocked = true);
    }
    let during = span.clone().unwrap_or(step.at..Time::END);
    assigning::rescue_from(restaurant, table, during.clone(), step);
    let warning = warnings::of_block(restaurant, table, during);
    Ok(Outcome::TableBlocked { table: TableRef::of(restaurant.room.plan(), table), span, warning })
}

/// With an end or a date, it frees the table for that period. Otherwise it ends the blocks that are in force at the
/// period's start, or now. Later blocks stand, so that a repeat does no harm.
pub fn unblock(
    restaurant: &mut Restaurant,
    id: &TableId,
    period: Option<Period>,
    step: &mut Step<'_>,
) -> Result<Outcome, Refusal> {
    let table = restaurant.find_table(id)?;
    let span = period.map(|period| span_of(&period, &restaurant.settings, step.at)).transpose()?;
    if span.is_some() && restaurant.room.tables().is_blocked(table) {
        return Err(Refusal::InvalidTime("this table is blocked with no end; unblock it with no time".into()));
    }
    restaurant.room.set_aside(table, |aside| aside.is_blocked = false);
    let from = span.as_ref().map_or(step.at, |span| span.start.max(step.at));
    for id in restaurant.room.plan().member_ids(table) {
        match span.clone().filter(|span| span.end != Time::END) {
            Some(span) => lift(restaurant, &id, span, step),
            None => {
                for (number, _) in hosts_blocks(restaurant, &id, from..from.plus_ms(1)) {
                    restaurant.diary.blocks.remove(number);
                }
            }
        }
    }
    offers::end_pauses_after_withdrawal(&mut restaurant.room);
    restaurant.online.note_freed(span.clone().unwrap_or(step.at..Time::END));
    assigning::move_stranded(restaurant, Time::END, step);
    let warning = warnings::of_other_blocks(restaurant, table, step.at);
    Ok(Outcome::TableUnblocked { table: TableRef::of(restaurant.room.plan(), table), span, warning })
}

/// Ends the blocks whose time is up, and returns whether there were any.
pub fn end_blocks(restaurant: &mut Restaurant, by: Time, step: &mut Step<'_>) -> bool {
    let blocks = &mut restaurant.diary.blocks;
    let due = blocks.iter().take_while(|(_, block)| block.span.end <= by).take(BLOCKS_PER_STEP);
    let due = Vec::from_iter(due.map(|(number, _)| number));
    for number in &due {
        let Block { mut tables, span, party } = blocks.remove(*number).expect("it was just found");
        if let Some(id) = tables.pop().filter(|_| party.is_none() && span.end <= step.at) {
            let table = TableRef { id, members: Vec::new() };
            step.publish(Outcome::TableUnblocked { table, span: Some(span), warning: None });
        }
    }
    !due.is_empty()
}

/// Whether a block or a private party has a table now. A party's own does not count.
pub fn is_in_force(restaurant: &Restaurant, table: TableNo, own: Option<ReservationNo>, now: Time) -> bool {
    !restaurant.diary.blocks.is_clear(restaurant.room.plan(), table, now..now.plus_ms(1), own)
}

/// Takes a span out of a table's blocks, so that no two of them overlap.
fn lift(restaurant: &mut Restaurant, id: &TableId, span: Range<Time>, step: &mut Step<'_>) {
    for (number, own) in hosts_blocks(restaurant, id, span.clone()) {
        restaurant.diary.blocks.remove(number);
        add(restaurant, id, own.start..span.start, step);
        add(restaurant, id, span.end..own.end, step);
    }
}

fn add(restaurant: &mut Restaurant, id: &TableId, span: Range<Time>, step: &mut Step<'_>) {
    if !span.is_empty() && span.end > step.at {
        let block = Block { tables: vec![id.clone()], span, party: None };
        restaurant.diary.blocks.add(ReservationNo(step.next_serial()), block);
    }
}

fn hosts_blocks(restaurant: &Restaurant, id: &TableId, span: Range<Time>) -> Vec<(ReservationNo, Range<Time>)> {
    let diary = &restaurant.diary;
    diary.blocks.at_table(id, span).filter(|(number, _)| diary.private_party_of(*number).is_none()).collect()
}

fn span_of(period: &Period, settings: &Settings, now: Time) -> Result<Range<Time>, Refusal> {
    let zone = settings.zone();
    let resolve = |when: Option<crate::values::When>| when.map(|it| it.resolve(zone.as_ref())).transpose();
    let (start, end) = (resolve(period.starts_at), resolve(period.ends_at));
    let (start, end) = (start.map_err(Refusal::InvalidTime)?, end.map_err(Refusal::InvalidTime)?);
    let invalid = |why: &str| Refusal::InvalidTime(why.into());
    let mut whole = now..Time::END;
    if let Some(date) = period.date {
        let zone = zone.as_ref().ok_or_else(|| invalid("there is no timezone to read the date in"))?;
        let day = calendar::service_day(date, zone).ok_or_else(|| invalid("that date is too far ahead"))?;
        if start.is_some_and(|start| !calendar::is_on(date, start, zone)) {
            return Err(invalid("starts_at is not on the date that this event gives"));
        }
        whole = *day.start()..day.end().plus_ms(1);
    }
    match start.unwrap_or(whole.start)..end.unwrap_or(whole.end) {
        span if span.end <= now => Err(invalid("that period has passed")),
        span if span.is_empty() => Err(invalid("ends_at must be after starts_at")),
        span => Ok(span),
    }
}
