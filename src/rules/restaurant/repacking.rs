//! Finds a table for a reservation, and moves others if that makes room. Nothing here changes anything.
//!
//! Both searches put the new reservation at a table, take off whatever is in its way, and go on with those until all
//! have a table. They differ in what they may take off. See [`Search::by_penalties`] and [`Search::by_starts`].

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use jiff::civil::Date;

use super::availability::{self, Obstacle, Slot};
use super::calendar::QUARTER_HOUR_MS;
use super::ids::{ReservationNo, TableNo};
use super::state::Restaurant;
use crate::values::{Id, Time};

/// A reservation that starts within this time keeps its table, which may be laid for it already.
const ABOUT_TO_ARRIVE_SECONDS: u32 = 30 * 60;
const MAX_MOVES: usize = 200;
/// How many tables one search by penalties may look at.
const LOOKS_A_SEARCH: usize = 20_000;
/// How many all searches of one step may look at together.
const LOOKS_A_STEP: usize = 400_000;
/// The tables are counted at no more instants of one stay than this.
const MAX_INSTANTS: usize = 16;

/// A table for a reservation, and the moves of others that clear it. They must all be made at once.
pub struct Placement {
    pub table: TableNo,
    pub moves: Moves,
}

pub type Moves = Vec<(ReservationNo, TableNo)>;

/// How many more tables the searches of one step may look at.
pub struct Effort(usize);

/// Stands for a reservation in a search. The new one has no number.
type Who = Option<ReservationNo>;

/// The diary, with the changes that one search has made laid over it.
struct Search<'a> {
    restaurant: &'a Restaurant,
    slot: &'a Slot,
    now: Time,
    /// Those that have left their own table, each with the one that it has now.
    lifted: BTreeMap<Who, Option<TableNo>>,
    /// Whom the search has put at each single table.
    placed: Vec<Vec<(Range<Time>, Who)>>,
    looks: usize,
}

impl Default for Effort {
    fn default() -> Self {
        Self(LOOKS_A_STEP)
    }
}

/// Finds the table that wastes least among those that are clear, or else one that moves can clear.
pub fn find_table(restaurant: &Restaurant, slot: &Slot, now: Time, effort: &mut Effort) -> Result<Placement, Obstacle> {
    let obstacle = match availability::best_table(restaurant, slot, now) {
        Ok(table) => return Ok(Placement { table, moves: Vec::new() }),
        Err(obstacle) if effort.0 == 0 => return Err(obstacle),
        Err(obstacle) => obstacle,
    };
    let placed = vec![Vec::new(); restaurant.room.plan().singles().len()];
    let mut search = Search { restaurant, slot, now, lifted: BTreeMap::new(), placed, looks: 0 };
    let is_found = search.has_enough_tables() && (search.by_penalties() || search.by_starts());
    effort.0 = effort.0.saturating_sub(search.looks);
    if is_found { Ok(search.into_placement()) } else { Err(obstacle) }
}

/// Lists the times on a day, a quarter of an hour apart, at which a party could book.
pub fn free_times(
    restaurant: &Restaurant,
    day: Date,
    size: u32,
    needs: &[Id],
    replaces: Option<ReservationNo>,
    now: Time,
) -> Vec<Time> {
    let (mut times, mut effort) = (starts_on(restaurant, day), Effort::default());
    times.retain(|start| {
        can_book(restaurant, &Slot::usual(restaurant, size, needs, *start, replaces), now, &mut effort)
    });
    times
}

/// Lists the times on a day, a quarter of an hour apart, at which reservations start.
pub fn starts_on(restaurant: &Restaurant, day: Date) -> Vec<Time> {
    let mut times = Vec::new();
    for starts in restaurant.settings.booking_calendar().services(day) {
        let each_quarter = (starts.start().ms()..=starts.end().ms()).step_by(QUARTER_HOUR_MS as usize);
        times.extend(each_quarter.map(Time::from_ms));
    }
    times.sort_unstable();
    times.dedup();
    times
}

pub fn can_book(restaurant: &Restaurant, slot: &Slot, now: Time, effort: &mut Effort) -> bool {
    slot.span.start >= now
        && availability::check_policy(restaurant, slot, now).is_ok()
        && find_table(restaurant, slot, now, effort).is_ok()
}

impl Search<'_> {
    /// Counts parties against tables at some instants of the stay. That rules out most of what cannot fit, at little
    /// cost, and nothing that can.
    fn has_enough_tables(&mut self) -> bool {
        let Restaurant { room, diary, .. } = self.restaurant;
        let (plan, span) = (room.plan(), &self.slot.span);
        let mut instants = vec![span.start];
        instants.extend(diary.starts_within(span.clone()));
        instants.dedup();
        instants.truncate(MAX_INSTANTS);
        self.looks += instants.len() * plan.singles().len();
        let largest_single = plan.by_capacity().last().map_or(0, |table| plan[*table].capacity);
        // A party that no single table seats takes at least two.
        let demand_of = |size: u32| std::iter::repeat_n(size, if size > largest_single { 2 } else { 1 });
        instants.into_iter().all(|at| {
            let instant = Slot { span: at..at.plus_ms(1), ..*self.slot };
            let (mut sizes, mut capacities) = (Vec::from_iter(demand_of(self.slot.want.size)), Vec::new());
            for single in plan.singles() {
                let booked = diary.at_single(single, instant.span.clone()).find(|it| Some(*it) != self.slot.replaces);
                match booked.map(|number| (number, &diary[number])) {
                    Some((number, _)) if !self.is_movable(number) => continue,
                    Some((_, it)) if it.table.is_some_and(|table| plan.members(table).next() == Some(single)) => {
                        sizes.extend(demand_of(it.size));
                    }
                    None if !availability::is_ready(self.restaurant, single, &instant, self.now) => continue,
                    _ => {}
                }
                let bookable = plan.groups_with(single).iter().rfind(|group| plan.is_bookable(**group));
                let own = plan.is_bookable(single).then_some(&single);
                capacities.extend(own.into_iter().chain(bookable).map(|table| plan[*table].capacity).max());
            }
            sizes.sort_unstable_by_key(|size| Reverse(*size));
            capacities.sort_unstable_by_key(|capacity| Reverse(*capacity));
            sizes.len() <= capacities.len() && sizes.iter().zip(&capacities).all(|(size, capacity)| size <= capacity)
        })
    }

    /// Takes off whichever reservations have been easiest to place so far. One that finds no clear table gains a
    /// penalty, so those that are hard to place settle first and the search does not go round in a circle.
    fn by_penalties(&mut self) -> bool {
        let most_looks = self.looks + LOOKS_A_SEARCH;
        let mut penalties = BTreeMap::<Who, usize>::new();
        let mut homeless = vec![None];
        while let Some(who) = homeless.pop() {
            let cost = |other: Who| Some(1 + penalties.get(&other).unwrap_or(&0));
            let Some((table, in_the_way)) = self.cheapest_table(who, cost) else { return false };
            *penalties.entry(who).or_default() += usize::from(!in_the_way.is_empty());
            self.place(who, table, &in_the_way);
            homeless.extend(in_the_way);
            if self.lifted.len() > MAX_MOVES || self.looks > most_looks && !homeless.is_empty() {
                return false;
            }
        }
        true
    }

    /// Goes through the evening in order, and takes off only reservations that start later. Where all tables are alike,
    /// this finds a place whenever there are never more parties than tables.
    fn by_starts(&mut self) -> bool {
        self.lifted.clear();
        self.placed.iter_mut().for_each(Vec::clear);
        let mut homeless = BTreeSet::from([(self.slot.span.start, None)]);
        for _ in 0..MAX_MOVES {
            let Some((start, who)) = homeless.pop_first() else { break };
            let (restaurant, new_start) = (self.restaurant, self.slot.span.start);
            let start_of = |who: Who| who.map_or(new_start, |number| restaurant.diary[number].starts_at);
            let cost = |other| (start_of(other) > start).then_some(1);
            let Some((table, in_the_way)) = self.cheapest_table(who, cost) else { return false };
            self.place(who, table, &in_the_way);
            homeless.extend(in_the_way.into_iter().map(|other| (start_of(other), other)));
        }
        homeless.is_empty()
    }

    /// Returns the table at which least is in the way, and whom that is. `cost` is `None` for one that must stay.
    fn cheapest_table(&mut self, who: Who, cost: impl Fn(Who) -> Option<usize>) -> Option<(TableNo, Vec<Who>)> {
        let (plan, slot) = (self.restaurant.room.plan(), self.slot_of(who));
        let own = who.and_then(|number| self.restaurant.diary[number].table);
        let (mut best, mut least) = (None, usize::MAX);
        let mut in_the_way = Vec::new();
        for table in own.into_iter().chain(plan.large_enough_for(slot.want)) {
            self.looks += 1;
            if !plan.suits(table, slot.want) || !plan.is_bookable(table) {
                continue;
            }
            self.list_at(table, &slot.span, &mut in_the_way);
            let cost_of = |other: &Who| cost(*other).filter(|_| other.is_none_or(|number| self.is_movable(number)));
            if let Some(total) = in_the_way.iter().map(cost_of).sum::<Option<usize>>().filter(|total| *total < least)
                && availability::is_ready(self.restaurant, table, &slot, self.now)
            {
                (best, least) = (Some((table, in_the_way.clone())), total);
            }
            if least == 0 {
                break;
            }
        }
        best
    }

    /// Replaces `found` with those who have any member of a table during a span.
    fn list_at(&self, table: TableNo, span: &Range<Time>, found: &mut Vec<Who>) {
        found.clear();
        for member in self.restaurant.room.plan().members(table) {
            let booked = self.restaurant.diary.at_single(member, span.clone()).map(Some);
            found.extend(booked.filter(|who| *who != self.slot.replaces && !self.lifted.contains_key(who)));
            let overlaps = |(own, _): &&(Range<Time>, Who)| own.start < span.end && span.start < own.end;
            found.extend(self.placed[member.index()].iter().filter(overlaps).map(|(_, who)| *who));
        }
        found.sort_unstable();
        found.dedup();
    }

    fn place(&mut self, who: Who, table: TableNo, in_the_way: &[Who]) {
        let plan = self.restaurant.room.plan();
        for other in in_the_way.iter().chain([&who]) {
            let left = self.lifted.insert(*other, None).flatten();
            for member in left.into_iter().flat_map(|left| plan.members(left)) {
                self.placed[member.index()].retain(|(_, placed)| placed != other);
            }
        }
        self.lifted.insert(who, Some(table));
        let span = self.slot_of(who).span;
        plan.members(table).for_each(|member| self.placed[member.index()].push((span.clone(), who)));
    }

    /// A search wanders, so each reservation whose own table has ended up clear goes back there.
    fn into_placement(mut self) -> Placement {
        let diary = &self.restaurant.diary;
        let mut found = Vec::new();
        let mut moves = self.moves();
        let mut count = usize::MAX;
        while moves.len() < count {
            count = moves.len();
            for (number, _) in moves {
                let own = diary[number].table.expect("only a reservation with a table is in the way");
                self.list_at(own, &diary[number].span(), &mut found);
                if found.iter().all(|who| *who == Some(number)) {
                    self.place(Some(number), own, &[]);
                }
            }
            moves = self.moves();
        }
        Placement { table: self.lifted[&None].expect("the search has succeeded"), moves }
    }

    fn moves(&self) -> Moves {
        let placed = self.lifted.iter().filter_map(|(who, table)| who.zip(*table));
        placed.filter(|(number, table)| self.restaurant.diary[*number].table != Some(*table)).collect()
    }

    fn is_movable(&self, number: ReservationNo) -> bool {
        let (it, plan) = (&self.restaurant.diary[number], self.restaurant.room.plan());
        it.is_expected()
            && it.starts_at > self.now.plus_seconds(ABOUT_TO_ARRIVE_SECONDS)
            && it.chosen_table.is_none()
            && !(it.is_private() || it.wants_all_tables || it.is_stranded)
            && it.table.is_some_and(|table| plan.is_bookable(table) && plan.suits(table, plan.want(it.size, &it.needs)))
    }

    fn slot_of(&self, who: Who) -> Slot {
        match who {
            Some(number) => Slot::of(self.restaurant.room.plan(), &self.restaurant.diary[number], self.slot.replaces),
            None => Slot { span: self.slot.span.clone(), ..*self.slot },
        }
    }
}
