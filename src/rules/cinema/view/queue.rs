//! A waiting room, as one visitor and the staff see it.

use serde::Serialize;
use utoipa::ToSchema;

use crate::rules::cinema::show::Show;
use crate::rules::cinema::state::Cinema;
use crate::rules::cinema::waiting_room::RoomState;
use crate::values::Time;

const MAX_POLL_SECONDS: u32 = 30;

/// How one visitor stands.
#[serde_with::skip_serializing_none]
#[derive(Default, Serialize, ToSchema)]
pub struct Turn {
    /// `not_open`, `waiting`, `paused`, `all_held` (every seat left is in somebody's hold), `sold_out`, `let_in`, `used`
    /// (it has a booking), `over` (join again), `open_to_all`, `started` or `cancelled`.
    pub state: &'static str,
    /// How many are before this visitor. Those who came early have no place until sales open.
    ahead: Option<u32>,
    /// About how long it will be.
    wait_seconds: Option<u32>,
    sales_open_at: Option<Time>,
    /// When the time for choosing seats ends.
    until: Option<Time>,
    /// How long to wait before asking again.
    poll_seconds: u32,
    seats_left: u32,
}

#[derive(Serialize, ToSchema)]
pub struct RoomView {
    /// `on`, `paused` or `off`.
    state: &'static str,
    per_minute: u32,
    at_once: u32,
    choosing_seconds: u32,
    joined: u32,
    waiting: u32,
    choosing: u32,
    paying: u32,
}

impl RoomView {
    pub(super) fn of(show: &Show) -> Option<Self> {
        let room = show.details.waiting_room.as_ref()?;
        Some(Self {
            state: room.pace.state.into(),
            per_minute: room.pace.per_minute,
            at_once: room.pace.at_once,
            choosing_seconds: room.pace.choosing_seconds,
            joined: room.joined,
            waiting: room.waiting(),
            choosing: room.choosing(show.buyers()),
            paying: show.buyers().paying(),
        })
    }
}

impl Cinema {
    /// Returns what tells a show's waiting room from that of any other show that has had its id.
    pub fn room_seed(&self, show_id: &str) -> Option<u64> {
        Some(self.show(show_id)?.details.waiting_room.as_ref()?.seed)
    }

    /// Returns `None` if there is no such show, or it has never had a waiting room.
    pub fn turn(&self, show_id: &str, number: u32, now: Time) -> Option<Turn> {
        let show = self.show(show_id)?;
        let (room, seats_left) = (show.details.waiting_room.as_ref()?, show.places_left());
        let place = room.place_of(number);
        let state = match self.state_of(show, now) {
            "on_sale" if !room.is_in_use() => "open_to_all",
            "on_sale" if show.buyers().has(place) => "used",
            "on_sale" if seats_left == 0 && show.places_held() == 0 => "sold_out",
            "on_sale" if place < room.lapsed => "over",
            "on_sale" if place < room.let_in => "let_in",
            "on_sale" if seats_left == 0 => "all_held",
            "on_sale" if room.pace.state == RoomState::Paused => "paused",
            "on_sale" => "waiting",
            other => other,
        };
        let wait_seconds = (state == "waiting").then(|| room.seconds_until(place, now));
        let sales_open_at = show.details.sales_open_at.filter(|_| state == "not_open");
        // At the opening every page asks again, so each waits a few seconds more of its own.
        let until_opening =
            sales_open_at.map(|opening| (opening.ms_since(now) / 1000).min(3600) as u32 + 1 + number % 5);
        // Whoever is let in must hear of it while most of their time is left.
        let longest = MAX_POLL_SECONDS.min(room.pace.choosing_seconds / 4).max(1);
        Some(Turn {
            state,
            ahead: matches!(state, "waiting" | "paused" | "all_held").then(|| place - room.let_in),
            wait_seconds,
            sales_open_at,
            until: room.lapses_at(place).filter(|_| state == "let_in"),
            poll_seconds: until_opening
                .or(wait_seconds.map(|seconds| seconds / 4))
                .unwrap_or(longest)
                .clamp(1, longest),
            seats_left,
        })
    }
}
