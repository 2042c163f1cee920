//! One restaurant's state.

use super::choosing::Chooser;
use super::deposits::Deposits;
use super::diary::Diary;
use super::door::{self, DoorSwitch, Shut};
use super::floor::FloorPlan;
use super::forecast::Forecast;
use super::ids::{TableId, TableNo};
use super::last_heard::LastHeard;
use super::online::Online;
use super::refusal::Refusal;
use super::room::Room;
use super::settings::{Mode, Settings};
use crate::engine::Tracked;
use crate::values::Time;

/// Each part keeps its own fields to itself, and notes its own changes for storing.
pub struct Restaurant {
    /// The settings and the room's floor plan are replaced together, and stored as one entity.
    pub(super) settings: Tracked<Settings>,
    pub(super) service: Tracked<Service>,
    pub(super) room: Room,
    pub(super) diary: Diary,
    pub(super) last_heard: LastHeard,
    pub(super) forecast: Forecast,
    pub(super) deposits: Deposits,
    pub(super) online: Online,
}

/// Whether the restaurant is open, and what lasts only until closing time.
#[derive(Clone, Copy, Default)]
pub struct Service {
    pub status: Status,
    pub is_line_paused: bool,
    /// Whether closing has more visits to end than one step could take.
    pub is_closing: bool,
    /// When it next closes by itself.
    pub closes_at: Option<Time>,
    /// Until then, events may be the rest of an upload whose earlier ones were late.
    pub late_until: Option<Time>,
    pub door: DoorSwitch,
    /// When the restaurant opens, if parties are waiting for that.
    pub opens_at: Option<Time>,
}

/// The names are stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    #[default]
    Open,
    /// It makes no offers, and no hold ends.
    Paused,
    /// It has been removed, and is ending its visits and reservations.
    Removing,
}

impl Restaurant {
    pub(super) fn new(plan: FloorPlan, settings: Settings) -> Self {
        Self {
            settings: Tracked::new(settings),
            service: Tracked::default(),
            room: Room::new(plan),
            diary: Diary::default(),
            last_heard: LastHeard::default(),
            forecast: Forecast::default(),
            deposits: Deposits::default(),
            online: Online::default(),
        }
    }

    /// Counts the reservations that are expected, and the parties that are here.
    pub fn guests(&self) -> (u64, u64) {
        let expected = self.diary.iter().filter(|(_, reservation)| reservation.is_expected()).count();
        (expected as u64, (self.room.line().len() + self.room.tables().all_visits().len()) as u64)
    }

    /// Whether the rules are at work in this mode, and neither paused nor closing.
    pub(super) fn is_running(&self, mode: Mode) -> bool {
        self.settings.mode == mode && self.service.status == Status::Open && !self.service.is_closing
    }

    pub(super) fn shut(&self, now: Time) -> Option<Shut> {
        door::shut(&self.settings, self.service.door, now)
    }

    pub(super) fn find_table(&self, id: &TableId) -> Result<TableNo, Refusal> {
        self.room.plan().find_in_any_order(id).ok_or(Refusal::UnknownTable)
    }

    /// `meal_from` is when a meal that is offered now would begin.
    pub(super) fn chooser(&self, now: Time, meal_from: Time) -> Chooser<'_> {
        let Self { room, diary, settings, .. } = self;
        let is_closed = self.shut(now) == Some(Shut::ForTheDay);
        Chooser { room, diary, settings, free: room.tables().free(), line: room.line(), now, meal_from, is_closed }
    }
}
