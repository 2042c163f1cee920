//! What all of the plays for one party share: who could have each table, and when it comes free.

use std::cell::OnceCell;
use std::ops::Range;

use smallvec::SmallVec;

use super::agenda::Ends;
use super::cast::{Cast, Parties, Takers, before, only};
use super::chance::{Dice, Meal, PLAYS, Question, share_of_mean_meal};
use super::experience::{Experience, Patience};
use super::{Seconds, seconds_from};
use crate::rules::restaurant::choosing::Chooser;
use crate::rules::restaurant::floor::{FloorPlan, Want};
use crate::rules::restaurant::ids::TableNo;
use crate::rules::restaurant::room::{Phase, Use};

/// How long a table takes to be reset.
const RESET_SECONDS: f32 = 120.0;
/// Reservations and blocks that begin later than this are left out, and so are all but a table's first few of each.
const HORIZON_SECONDS: u32 = 12 * 3600;
const MAX_OBSTACLES: usize = 12;
/// Only so many groups are thought of for a party that no single table can seat.
const MAX_GROUPS_TO_KEEP: usize = 24;

/// The reservations and blocks of one single table, by their starts.
type Obstacles = SmallVec<[Range<Seconds>; 3]>;

pub struct Scenario<'a> {
    pub present: Chooser<'a>,
    pub plan: &'a FloorPlan,
    pub experience: &'a Experience,
    pub patience: &'a Patience,
    pub cast: Cast<'a>,
    pub dice: Dice,
    /// The parties that could be given a table that suits the quoted one, in its place.
    pub rivals: Parties,
    /// The parties in line that only a group can seat, in their order, with the groups that would waste least.
    pub large_parties: Vec<(usize, Vec<TableNo>)>,
    /// Whether there are no groups, reservations or blocks for a period, so that a table only has to suit a party.
    pub is_plain: bool,
    takers_by_kind: Vec<Takers>,
    /// The parties that have come for a reservation, by its table.
    owners: Vec<(TableNo, Parties)>,
    /// This and the next are empty if the diary is. Each table's are looked up when they are first needed.
    obstacles: Vec<OnceCell<Obstacles>>,
    /// For how long a table must be clear for some parties to be given it.
    turns: Vec<(Seconds, Parties)>,
}

impl<'a> Scenario<'a> {
    pub fn new(
        cast: Cast<'a>,
        present: Chooser<'a>,
        experience: &'a Experience,
        patience: &'a Patience,
        dice: Dice,
    ) -> Self {
        let Chooser { room, diary, settings, .. } = present;
        let plan = room.plan();
        let owners = cast.in_line.iter().enumerate().filter_map(|(party, it)| Some((it.own_table?, only(party))));
        let mut scenario = Self {
            present,
            plan,
            experience,
            patience,
            is_plain: plan.groups().len() == 0 && diary.is_empty() && diary.blocks.is_empty(),
            dice,
            rivals: 0,
            large_parties: Vec::new(),
            takers_by_kind: plan.one_of_each_kind().iter().map(|table| cast.takers_of(plan, *table)).collect(),
            owners: owners.collect(),
            obstacles: Vec::new(),
            turns: Vec::new(),
            cast,
        };
        if !diary.is_empty() || !diary.blocks.is_empty() {
            scenario.obstacles = vec![OnceCell::new(); plan.singles().len()];
            let turn = |want: &Want| settings.reservations.turn_seconds(want.size).cast_signed();
            scenario.turns = scenario.cast.by_want().iter().map(|(want, parties)| (turn(want), *parties)).collect();
        }
        if plan.groups().len() > 0 {
            scenario.large_parties = scenario.find_large_parties();
        }
        let quoted = scenario.cast.quoted;
        for takers in scenario.takers_by_kind.iter().filter(|takers| takers.all & only(quoted) != 0) {
            scenario.rivals |= takers.all & before(quoted + 1) | takers.exact;
        }
        scenario
    }

    /// Returns when each table that is in use comes free.
    pub fn ends(&self) -> Ends {
        let tables = self.present.room.tables();
        let in_use = tables.uses().filter(|party| self.bears_on_quote(party.table, Parties::MAX));
        let aside = tables.all_aside().into_iter();
        let to_reset = aside.filter(|(table, aside)| aside.awaits_reset && tables.visit_at(*table).is_none());
        let ends = in_use.map(|party| (party.table, self.ends_of(party)));
        Ends::new(self.plan.singles().len(), ends.chain(to_reset.map(|(table, _)| (table, [RESET_SECONDS; PLAYS]))))
    }

    /// Whether it matters who gets a table, while only these parties are or may come in line. On a plain floor it does not,
    /// once the table suits neither the quoted party nor a rival.
    #[inline(always)]
    pub fn bears_on_quote(&self, table: TableNo, parties: Parties) -> bool {
        !self.is_plain || self.takers_of(table).all & self.rivals & parties != 0
    }

    pub fn takers_of(&self, table: TableNo) -> Takers {
        self.takers_by_kind[self.plan.kind_of(table).index()]
    }

    pub fn owners_of(&self, table: TableNo) -> Parties {
        self.owners.iter().filter(|(own, _)| *own == table).fold(0, |all, (_, party)| all | party)
    }

    pub fn all_owners(&self) -> Parties {
        self.owners.iter().fold(0, |all, (_, party)| all | party)
    }

    /// Returns the parties whose meal would end before a reservation or a block needs the table.
    pub fn done_in_time(&self, table: TableNo, clock: Seconds) -> Parties {
        if self.obstacles.is_empty() {
            return Parties::MAX;
        }
        let starts = self.plan.members(table).filter_map(|member| self.next_obstacle(member, clock));
        let Some(start) = starts.map(|span| span.start).min() else { return Parties::MAX };
        self.turns.iter().filter(|(turn, _)| *turn <= start - clock).fold(0, |all, (_, parties)| all | parties)
    }

    /// Returns the first reservation or block of a single table that is not over.
    pub fn next_obstacle(&self, single: TableNo, clock: Seconds) -> Option<&Range<Seconds>> {
        let all = self.obstacles.get(single.index())?.get_or_init(|| self.look_up_obstacles(single));
        all.iter().find(|span| span.end > clock)
    }

    /// Returns for how long a party that has just been called keeps its table, at this `chance` from 0 to 1. It either
    /// lets its hold run out, or walks over and has its meal.
    #[inline(always)]
    pub fn stay(&self, size: u32, chance: f32) -> f32 {
        let Self { experience, present, .. } = self;
        let lapses = experience.share_of_lapses();
        if chance < lapses {
            return present.settings.hold_seconds as f32;
        }
        let meal = experience.mean_meal_seconds(size) * share_of_mean_meal((chance - lapses) / (1.0 - lapses));
        experience.walk_seconds() + meal + self.reset_seconds()
    }

    fn reset_seconds(&self) -> f32 {
        if self.present.settings.cleaning { RESET_SECONDS } else { 0.0 }
    }

    fn ends_of(&self, Use { table, size, phase, time }: Use) -> [f32; PLAYS] {
        let time = seconds_from(self.present.now, time) as f32;
        let passed = if let Phase::Seated = phase { -time } else { -self.experience.walk_seconds() };
        let meal = Meal::new(self.experience.mean_meal_seconds(size.into()), passed);
        let reset = self.reset_seconds();
        let mut ends = self.dice.roll_all(Question::MealAtTable, table.index());
        // An array's own `map` is not compiled to vector instructions.
        for end in &mut ends {
            *end = meal.rest(*end) + reset;
        }
        if let Phase::Called = phase {
            let lapses = self.experience.share_of_lapses_after(self.present.settings.hold_seconds as f32 - time);
            for (end, chance) in ends.iter_mut().zip(self.dice.roll_all(Question::LapseAtTable, table.index())) {
                *end = if chance < lapses { time.max(0.0) } else { *end };
            }
        }
        ends
    }

    fn find_large_parties(&self) -> Vec<(usize, Vec<TableNo>)> {
        let Self { plan, cast, present, .. } = self;
        let is_usable = |table: &TableNo| !present.room.tables().is_blocked(*table);
        let small = plan.singles().filter(is_usable).fold(0, |all, single| all | self.takers_of(single).all);
        let large =
            cast.in_line.iter().enumerate().filter(|(party, it)| small & only(*party) == 0 && it.own_table.is_none());
        let groups_for = |party| {
            let mut suitable = plan
                .groups()
                .filter(move |group| self.takers_of(*group).all & only(party) != 0)
                .filter(is_usable)
                .peekable();
            let least = suitable.peek().map(|group| plan[*group].capacity);
            suitable.take_while(|group| Some(plan[*group].capacity) == least).take(MAX_GROUPS_TO_KEEP).collect()
        };
        large.map(|(party, _)| (party, groups_for(party))).collect()
    }

    fn look_up_obstacles(&self, single: TableNo) -> Obstacles {
        let Chooser { diary, now, .. } = self.present;
        let horizon = now.plus_seconds(HORIZON_SECONDS);
        let booked = diary.spans_at(single, now).take_while(|span| span.start < horizon).take(MAX_OBSTACLES);
        let blocked = diary.blocks.at_table(&self.plan[single].id, now..horizon).map(|(_, span)| span);
        let spans = booked.chain(blocked.take(MAX_OBSTACLES));
        let mut obstacles =
            Obstacles::from_iter(spans.map(|span| seconds_from(now, span.start)..seconds_from(now, span.end)));
        obstacles.sort_unstable_by_key(|span| (span.start, span.end));
        obstacles
    }
}
