//! The stored form of a show, with its waiting room.

use serde::{Deserialize, Serialize};

use crate::booking::BookingNo;
use crate::engine::Damage;
use crate::rules::cinema::layouts::LayoutNo;
use crate::rules::cinema::show::{ScreenId, ShowDetails, ShowId};
use crate::rules::cinema::waiting_room::{MAX_VISITORS, Pace, WaitingRoom, Wave};
use crate::values::{Currency, Id, Money, Time};
use crate::wire::{Datum, derive};

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Show")]
pub struct StoredShow {
    show_id: Id,
    screen_id: Option<Id>,
    movie_id: Id,
    title: Id,
    starts_at: Time,
    base_price: Money,
    currency: Currency,
    capacity: u32,
    cancelled_by: Option<Id>,
    minutes: Option<u32>,
    layout: Option<i64>,
    sales_open_at: Option<Time>,
    blocked: Option<Vec<u32>>,
    tell_below: Option<i64>,
    waiting_room: Option<StoredWaitingRoom>,
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "WaitingRoom")]
struct StoredWaitingRoom {
    state: Id,
    per_minute: u32,
    at_once: u32,
    choosing_seconds: u32,
    joined: u32,
    early: u32,
    seed: i64,
    let_in: u32,
    lapsed: u32,
    next_wave_at: Time,
    waves: Vec<StoredWave>,
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Wave")]
struct StoredWave {
    until: u32,
    lapses_at: Time,
}

impl StoredShow {
    pub fn of(details: &ShowDetails) -> Self {
        Self {
            show_id: details.id.0.clone(),
            screen_id: details.screen_id.clone().map(|screen| screen.0),
            movie_id: details.movie_id.clone(),
            title: details.title.clone(),
            starts_at: details.starts_at,
            base_price: details.base_price,
            currency: details.currency,
            capacity: details.capacity,
            cancelled_by: details.cancelled_by.clone(),
            minutes: details.minutes,
            layout: details.layout.map(|layout| layout.0.cast_signed()),
            sales_open_at: details.sales_open_at,
            blocked: Some(details.blocked.clone()).filter(|seats| !seats.is_empty()),
            tell_below: details.tell_below.map(|number| number.0.cast_signed()),
            waiting_room: details.waiting_room.as_deref().map(StoredWaitingRoom::of),
        }
    }

    pub fn load(self) -> Result<ShowDetails, Damage> {
        Ok(ShowDetails {
            id: ShowId(self.show_id),
            screen_id: self.screen_id.map(ScreenId),
            movie_id: self.movie_id,
            title: self.title,
            starts_at: self.starts_at,
            minutes: self.minutes,
            base_price: self.base_price,
            currency: self.currency,
            capacity: self.capacity,
            layout: self.layout.map(|layout| LayoutNo(layout.cast_unsigned())),
            cancelled_by: self.cancelled_by,
            sales_open_at: self.sales_open_at,
            blocked: self.blocked.unwrap_or_default(),
            tell_below: self.tell_below.map(|number| BookingNo(number.cast_unsigned())),
            waiting_room: self.waiting_room.map(StoredWaitingRoom::load).transpose()?.map(Box::new),
        })
    }
}

impl StoredWaitingRoom {
    fn of(room: &WaitingRoom) -> Self {
        let WaitingRoom { pace, joined, early, seed, let_in, lapsed, next_wave_at, .. } = *room;
        let Pace { state, per_minute, at_once, choosing_seconds } = pace;
        let (state, seed) = (Id::const_new(state.into()), seed.cast_signed());
        let waves = room.waves.iter().map(|&Wave { until, lapses_at }| StoredWave { until, lapses_at }).collect();
        Self { state, per_minute, at_once, choosing_seconds, joined, early, seed, let_in, lapsed, next_wave_at, waves }
    }

    fn load(self) -> Result<WaitingRoom, Damage> {
        let Self { per_minute, at_once, choosing_seconds, joined, early, let_in, lapsed, next_wave_at, .. } = self;
        let marks =
            [lapsed].into_iter().chain(self.waves.iter().map(|wave| wave.until)).chain([let_in, joined, MAX_VISITORS]);
        let is_sound = marks.is_sorted() && early <= joined && per_minute > 0;
        let state = self.state.parse().ok().filter(|_| is_sound);
        let state = state.ok_or_else(|| Damage::unreadable("a waiting room makes no sense"))?;
        let (pace, seed) = (Pace { state, per_minute, at_once, choosing_seconds }, self.seed.cast_unsigned());
        let waves = self.waves.into_iter().map(|StoredWave { until, lapses_at }| Wave { until, lapses_at }).collect();
        Ok(WaitingRoom { pace, joined, early, seed, let_in, lapsed, next_wave_at, waves })
    }
}
