//! The floor plan: the tables, what sets them apart, and the groups that they can be joined into.
//! It is worked out once for each `configure`, and says nothing of who has a table.

use std::collections::BTreeMap;
use std::ops::Index;
use std::slice;

use super::ids::{TableId, TableNo};
use super::settings::{JoinableRun, Section};
use crate::values::Id;
use crate::wire::checks::{Checked, invalid};

/// Each feature is one bit of a `u32`, and the last bit is [`UNMET`].
const MAX_FEATURES: usize = 31;
/// The bit of a need that no table meets.
const UNMET: u32 = 1 << MAX_FEATURES;

static PLAIN: Traits =
    Traits { members: Vec::new(), groups: Vec::new(), min_size: 1, features: 0, walk_in_only: false };

/// A group of joined tables counts as one more table, such as `T1+T2`.
#[derive(Debug, Default, PartialEq)]
pub struct FloorPlan {
    /// The single tables in floor order, and then the groups, smallest first.
    tables: Vec<Table>,
    single_count: u16,
    /// By table number. A floor with no sections and no groups has none.
    traits: Vec<Traits>,
    features: Vec<Id>,
    /// Every table, in the order of their ids.
    by_id: Vec<TableNo>,
    /// The single tables by capacity, and then floor order.
    by_capacity: Vec<TableNo>,
    /// Each single table's place in `by_capacity`.
    ranks: Vec<u16>,
    /// By table number.
    kinds: Vec<TableKind>,
    /// The first table of each kind.
    examples: Vec<TableNo>,
    has_sections: bool,
    largest_capacity: u32,
    seats: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    pub id: TableId,
    pub capacity: u32,
    /// Where it is drawn on a plan of the room, from the left and from the top.
    pub place: Option<(u16, u16)>,
}

#[derive(Clone, Debug, PartialEq)]
struct Traits {
    /// This is empty for a table that is not a group.
    members: Vec<TableNo>,
    /// The groups that a single table is part of, smallest first.
    groups: Vec<TableNo>,
    min_size: u32,
    features: u32,
    walk_in_only: bool,
}

/// What a party asks of a table. Each need is a bit, by the floor's list of features.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Want {
    pub size: u32,
    pub needs: u32,
}

/// Tables of one kind suit the same parties. The kinds are numbered from 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TableKind(u16);

impl TableKind {
    pub fn index(self) -> usize {
        self.0.into()
    }
}

impl FloorPlan {
    /// The limit on groups is the caller's, so that a stored floor still loads after it has been lowered.
    pub fn new(tables: Vec<Table>, sections: &[Section], joinable: &[JoinableRun], max_groups: usize) -> Checked<Self> {
        let single_count = u16::try_from(tables.len()).map_err(|_| invalid("tables", "has too many entries"))?;
        let seats = tables.iter().map(|table| u64::from(table.capacity)).sum();
        let mut plan = Self { tables, single_count, seats, has_sections: !sections.is_empty(), ..Self::default() };
        let mut by_capacity = Vec::from_iter(plan.singles());
        by_capacity.sort_by_key(|number| plan[*number].capacity);
        plan.ranks = vec![0; by_capacity.len()];
        for (table, rank) in by_capacity.iter().zip(0..) {
            plan.ranks[table.index()] = rank;
        }
        plan.by_capacity = by_capacity;
        plan.index_tables()?;
        if !sections.is_empty() || !joinable.is_empty() {
            plan.traits = vec![PLAIN.clone(); plan.tables.len()];
            for section in sections {
                plan.add_section(section)?;
            }
            plan.add_groups(joinable, max_groups.min(usize::from(u16::MAX - single_count)))?;
            plan.index_tables()?;
        }
        plan.sort_into_kinds();
        Ok(plan)
    }

    /// In floor order.
    pub fn singles(&self) -> impl ExactSizeIterator<Item = TableNo> + use<> {
        (0..self.single_count).map(TableNo)
    }

    /// The smallest comes first.
    pub fn groups(&self) -> impl ExactSizeIterator<Item = TableNo> + use<> {
        (self.single_count..self.tables.len() as u16).map(TableNo)
    }

    pub fn is_group(&self, table: TableNo) -> bool {
        table.0 >= self.single_count
    }

    /// Returns the single tables of a group. A single table is its own only member.
    pub fn members(&self, table: TableNo) -> impl Iterator<Item = TableNo> + Clone {
        let members = match self.ranks.get(table.index()) {
            Some(rank) => slice::from_ref(&self.by_capacity[usize::from(*rank)]),
            None => &self.traits(table).members,
        };
        members.iter().copied()
    }

    /// Returns the groups that a single table is part of, smallest first.
    pub fn groups_with(&self, single: TableNo) -> &[TableNo] {
        &self.traits(single).groups
    }

    /// The single tables by capacity, and then floor order.
    pub fn by_capacity(&self) -> &[TableNo] {
        &self.by_capacity
    }

    /// Returns a single table's place in [`FloorPlan::by_capacity`].
    pub fn rank_of(&self, single: TableNo) -> usize {
        self.ranks[single.index()].into()
    }

    /// Returns the rank of the first single table that seats so many.
    pub fn first_rank_seating(&self, size: u32) -> usize {
        self.by_capacity.partition_point(|table| self[*table].capacity < size)
    }

    pub fn member_ids(&self, table: TableNo) -> Vec<TableId> {
        self.members(table).map(|member| self[member].id.clone()).collect()
    }

    /// Whether two tables or groups have a single table in common.
    pub fn overlap(&self, one: TableNo, other: TableNo) -> bool {
        self.members(one).any(|own| self.members(other).any(|member| member == own))
    }

    pub fn find(&self, id: &TableId) -> Option<TableNo> {
        let found = self.by_id.binary_search_by(|number| self[*number].id.cmp(id));
        found.ok().map(|index| self.by_id[index])
    }

    /// Finds a table that a booking names. Other systems list the tables of a group in any order.
    pub fn find_in_any_order(&self, id: &TableId) -> Option<TableNo> {
        self.find(id).or_else(|| {
            let named =
                id.split('+').map(|part| self.find(&TableId(part.trim().into()))).collect::<Option<Vec<_>>>()?;
            let has_all = |group: &TableNo| {
                let members = &self.traits(*group).members;
                members.len() == named.len() && members.iter().all(|member| named.contains(member))
            };
            self.groups_with(*named.first()?).iter().copied().find(has_all)
        })
    }

    pub fn features(&self) -> &[Id] {
        &self.features
    }

    pub fn features_of(&self, table: TableNo) -> impl Iterator<Item = &Id> {
        let own = self.traits(table).features;
        self.features.iter().enumerate().filter(move |(bit, _)| own >> bit & 1 == 1).map(|(_, feature)| feature)
    }

    pub fn largest_capacity(&self) -> u32 {
        self.largest_capacity
    }

    /// Counts the seats at the single tables.
    pub fn seats(&self) -> u64 {
        self.seats
    }

    pub fn min_size(&self, table: TableNo) -> u32 {
        self.traits(table).min_size
    }

    pub fn is_bookable(&self, table: TableNo) -> bool {
        !self.traits(table).walk_in_only
    }

    pub fn kind_of(&self, table: TableNo) -> TableKind {
        self.kinds[table.index()]
    }

    /// Returns one table of each kind, in the order of the kinds.
    pub fn one_of_each_kind(&self) -> &[TableNo] {
        &self.examples
    }

    pub fn want(&self, size: u32, needs: &[Id]) -> Want {
        let bit = |need| self.features.iter().position(|feature| feature == need).map_or(UNMET, |index| 1 << index);
        Want { size, needs: needs.iter().map(bit).fold(0, |all, bit| all | bit) }
    }

    pub fn meets_needs(&self, table: TableNo, want: Want) -> bool {
        want.needs & !self.traits(table).features == 0
    }

    /// Whether the party is neither too large nor too small for the table, and finds what it needs there.
    pub fn suits(&self, table: TableNo, want: Want) -> bool {
        want.size <= self[table].capacity && want.size >= self.min_size(table) && self.meets_needs(table, want)
    }

    /// Whether any table suits a party that is no larger than the largest.
    pub fn has_table_for(&self, size: u32, needs: &[Id]) -> bool {
        let is_plain = needs.is_empty() && !self.has_sections;
        is_plain || self.best_for(self.want(size, needs), |_| true).is_some()
    }

    /// Of the tables that suit and pass, returns the one that wastes least. Any single table comes before any group.
    pub fn best_for(&self, want: Want, passes: impl Fn(TableNo) -> bool) -> Option<TableNo> {
        self.large_enough_for(want).find(|table| self.suits(*table, want) && passes(*table))
    }

    /// Returns the tables that [`FloorPlan::best_for`] tries, in its order.
    pub fn large_enough_for(&self, want: Want) -> impl Iterator<Item = TableNo> {
        self.by_capacity[self.first_rank_seating(want.size)..].iter().copied().chain(self.groups())
    }

    fn traits(&self, table: TableNo) -> &Traits {
        self.traits.get(table.index()).unwrap_or(&PLAIN)
    }

    fn index_tables(&mut self) -> Checked<()> {
        let mut by_id = Vec::from_iter(self.singles().chain(self.groups()));
        by_id.sort_unstable_by_key(|number| &self[*number].id);
        if let Some(pair) = by_id.windows(2).find(|pair| self[pair[0]].id == self[pair[1]].id) {
            let id = &self[pair[0]].id;
            return Err(invalid("joinable", &format!("makes a group with the id {id:?}, which is taken")));
        }
        self.by_id = by_id;
        self.largest_capacity = self.tables.iter().map(|table| table.capacity).max().unwrap_or(0);
        Ok(())
    }

    fn sort_into_kinds(&mut self) {
        let mut known = BTreeMap::new();
        self.kinds.reserve_exact(self.tables.len());
        for table in self.singles().chain(self.groups()) {
            let Traits { min_size, features, .. } = *self.traits(table);
            let kind = known.entry((self[table].capacity, min_size, features)).or_insert_with(|| {
                self.examples.push(table);
                TableKind(self.examples.len() as u16 - 1)
            });
            self.kinds.push(*kind);
        }
    }

    fn find_all(&self, field: &str, ids: &[TableId]) -> Checked<Vec<TableNo>> {
        let unknown = |id| invalid(field, &format!("names {id:?}, which is not one of the tables"));
        ids.iter().map(|id| self.find(id).ok_or_else(|| unknown(id))).collect()
    }

    fn add_section(&mut self, section: &Section) -> Checked<()> {
        for feature in &section.features {
            if !self.features.contains(feature) {
                self.features.push(feature.clone());
            }
        }
        if self.features.len() > MAX_FEATURES {
            let fault = format!("has {} entries; the limit is {MAX_FEATURES}", self.features.len());
            return Err(invalid("the list of all features", &fault));
        }
        let features = self.want(1, &section.features).needs;
        for table in self.find_all("a section", &section.tables)? {
            let traits = &mut self.traits[table.index()];
            traits.features |= features;
            traits.min_size = section.min_size.unwrap_or(traits.min_size);
            traits.walk_in_only = section.walk_in_only.unwrap_or(traits.walk_in_only);
        }
        Ok(())
    }

    /// Makes a group of every two or more neighbours in each run.
    fn add_groups(&mut self, joinable: &[JoinableRun], max_groups: usize) -> Checked<()> {
        // Two runs can make the same group, in which case the first counts, unless a later one gives its capacity.
        let mut by_members = BTreeMap::new();
        for run in joinable {
            let tables = self.find_all("a joinable run", &run.tables)?;
            for members in (2..=tables.len()).flat_map(|length| tables.windows(length)) {
                let mut sorted = members.to_vec();
                sorted.sort_unstable();
                let (group, _) = by_members.entry(sorted).or_insert_with(|| self.join(members, run.lost_seats));
                group.capacity = run.capacity.filter(|_| members.len() == tables.len()).unwrap_or(group.capacity);
            }
            if by_members.len() > max_groups {
                return Err(invalid("joinable", &format!("makes more than the limit of {max_groups} groups")));
            }
        }
        let mut groups = Vec::from_iter(by_members.into_values());
        groups.sort_by_key(|(group, traits)| (group.capacity, traits.members.len()));
        for (group, traits) in groups {
            for member in &traits.members {
                self.traits[member.index()].groups.push(TableNo(self.tables.len() as u16));
            }
            self.tables.push(group);
            self.traits.push(traits);
        }
        Ok(())
    }

    /// A group has the features that all of its tables have, and takes no party that it could seat with one table less.
    fn join(&self, members: &[TableNo], lost_seats: i32) -> (Table, Traits) {
        let seats_at = |tables: &[TableNo]| {
            let all: i64 = tables.iter().map(|table| i64::from(self[*table].capacity)).sum();
            let lost = i64::from(lost_seats) * (tables.len() as i64 - 1);
            (all - lost).clamp(0, i32::MAX.into()) as u32
        };
        let ids = Vec::from_iter(members.iter().map(|table| &*self[*table].id));
        let traits = Traits {
            members: members.to_vec(),
            groups: Vec::new(),
            min_size: 1 + seats_at(&members[1..]).max(seats_at(&members[..members.len() - 1])),
            features: members.iter().fold(u32::MAX, |all, table| all & self.traits(*table).features),
            walk_in_only: members.iter().any(|table| !self.is_bookable(*table)),
        };
        (Table { id: TableId(ids.join("+").into()), capacity: seats_at(members), place: None }, traits)
    }
}

impl Index<TableNo> for FloorPlan {
    type Output = Table;

    fn index(&self, table: TableNo) -> &Table {
        &self.tables[table.index()]
    }
}
