//! The tables, as the host stand shows them.

use serde::Serialize;
use utoipa::ToSchema;

use super::{Party, RestaurantView, strings};
use crate::rules::restaurant::ids::TableNo;
use crate::rules::restaurant::state::Restaurant;
use crate::values::Time;

const SOON_SECONDS: u32 = 12 * 3600;

#[serde_with::skip_serializing_none]
#[derive(Serialize, ToSchema)]
#[schema(as = Table)]
pub struct TableView {
    table_id: String,
    capacity: u32,
    min_size: u32,
    features: Vec<String>,
    /// Its place on the plan of the room, from the left.
    x: Option<u16>,
    /// Its place from the top.
    y: Option<u16>,
    /// `free`, `held`, `occupied`, `blocked` or `resetting`.
    state: &'static str,
    /// It stays blocked when its party leaves.
    blocked: bool,
    /// The end of its block, if that has one.
    blocked_until: Option<Time>,
    /// The `party_id` of a private party that has it now.
    kept_for: Option<String>,
    party: Option<Party>,
    /// The start of its next reservation within twelve hours.
    reserved_at: Option<Time>,
    /// The name on that reservation.
    reserved_for: Option<String>,
}

/// Tables that can be joined.
#[derive(Serialize, ToSchema)]
#[schema(as = Group)]
pub struct GroupView {
    table_id: String,
    table_ids: Vec<String>,
    capacity: u32,
}

impl RestaurantView<'_> {
    pub fn tables(self) -> Vec<TableView> {
        self.restaurant.room.plan().singles().map(|table| self.table(table)).collect()
    }

    pub fn groups(self) -> Vec<GroupView> {
        let plan = self.restaurant.room.plan();
        let show = |group| GroupView {
            table_id: self.table_id(group),
            table_ids: strings(plan.member_ids(group)),
            capacity: plan[group].capacity,
        };
        plan.groups().map(show).collect()
    }

    fn table(self, table: TableNo) -> TableView {
        let Restaurant { room, diary, .. } = self.restaurant;
        let (plan, aside, soon) = (room.plan(), room.tables().aside(table), self.now.plus_seconds(SOON_SECONDS));
        let visit = room.tables().visit_at(table);
        let block = diary.blocks.at_table(&plan[table].id, self.now..self.now.plus_ms(1)).next();
        let kept_for = block.as_ref().and_then(|(number, _)| diary.private_party_of(*number));
        let private =
            diary.blocks.at_table(&plan[table].id, self.now..soon).filter_map(|(number, _)| diary.get(number));
        let next = private
            .chain(diary.next_at(table, self.now))
            .filter(|it| it.starts_at < soon)
            .min_by_key(|it| it.starts_at);
        let name_at_door = || room[room.find(&next?.party_id)?].name.as_deref();
        TableView {
            table_id: self.table_id(table),
            capacity: plan[table].capacity,
            min_size: plan.min_size(table),
            features: strings(plan.features_of(table)),
            x: plan[table].place.map(|(x, _)| x),
            y: plan[table].place.map(|(_, y)| y),
            state: match visit {
                Some(number) if room[number].is_seated() => "occupied",
                Some(_) => "held",
                None if aside.is_blocked || block.is_some() => "blocked",
                None if aside.awaits_reset => "resetting",
                None => "free",
            },
            blocked: aside.is_blocked || block.is_some() && kept_for.is_none(),
            blocked_until: block.map(|(_, span)| span.end).filter(|end| *end != Time::END && !aside.is_blocked),
            kept_for: kept_for.map(ToString::to_string),
            party: visit.map(|number| self.visit(number, &room[number])),
            reserved_at: next.map(|it| it.starts_at),
            reserved_for: next.and_then(|it| it.name.as_deref()).or_else(name_at_door).map(Into::into),
        }
    }
}
