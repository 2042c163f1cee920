//! A show's seats, which say nothing of who has them.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use serde::Serialize;
use utoipa::ToSchema;

use super::Listing;
use crate::booking::view::RefundView;
use crate::rules::cinema::hall::{STANDARD, SeatNo};
use crate::rules::cinema::show::{Show, ShowId, ShowNo};
use crate::rules::cinema::state::Cinema;
use crate::values::{Id, Money, Time};

#[serde_with::skip_serializing_none]
#[derive(Serialize, ToSchema)]
pub struct SeatMap {
    show: Listing,
    /// The most that one buyer may hold.
    max_seats: u32,
    /// The most that one buyer may have in all.
    max_tickets: Option<u32>,
    hold_seconds: u32,
    /// By the type of seat.
    prices: BTreeMap<String, Money>,
    refunds: Vec<RefundView>,
    /// From the screen to the back. An unreserved show has none.
    rows: Vec<Vec<Seat>>,
    /// One for each row.
    row_names: Vec<String>,
    /// What a form says beside its field for a phone.
    pub consent: String,
    /// Whether the public can pay here.
    pub has_till: bool,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, ToSchema)]
pub struct Seat {
    name: String,
    /// From the middle of its row, in half seats.
    across: i16,
    seat_type: String,
    /// It is held, booked or blocked.
    taken: bool,
    blocked: Option<bool>,
    /// The other half of a seat for two.
    pair: Option<String>,
}

/// All that a seat map depends on, in little memory.
#[derive(Clone, PartialEq)]
pub struct MapVersion {
    frame: MapFrame,
    seats_left: u32,
    taken: FixedBitSet,
}

/// What all but the taken seats of a map depend on.
#[derive(Clone, Copy, PartialEq)]
struct MapFrame {
    show: ShowNo,
    state: &'static str,
    catalog_version: i64,
    look: u64,
}

/// How a seat map differs from an earlier version of it.
pub enum MapNews {
    None,
    Seats(SeatChanges, MapVersion),
    All,
}

#[derive(Serialize)]
pub struct SeatChanges {
    taken: Vec<Id>,
    freed: Vec<Id>,
    seats_left: u32,
}

impl MapVersion {
    fn of(frame: MapFrame, show: &Show) -> Self {
        Self { frame, seats_left: show.places_left(), taken: show.unavailable().into_owned() }
    }
}

impl Cinema {
    /// The caller fills in `consent` and `has_till`.
    pub fn seat_map(&self, cinema_id: &str, show_id: &str, now: Time) -> Option<(SeatMap, MapVersion)> {
        let (show_number, show) = self.programme.find(&ShowId(show_id.into()))?;
        let version = MapVersion::of(self.map_frame(show_number, now), show);
        let price_of = |seats: &[SeatNo]| self.catalog.prices(show, seats, 1)?.pop();
        let (mut prices, mut rows) = (BTreeMap::new(), Vec::new());
        if let Some(hall) = show.hall() {
            rows.resize_with(hall.rows().len(), Vec::new);
            for (number, seat) in (0 as SeatNo..).zip(hall.seats()) {
                let seat_type = hall.type_of(number).to_owned();
                if !prices.contains_key(&seat_type) {
                    prices.extend(price_of(&[number]).map(|price| (seat_type.clone(), price)));
                }
                rows[usize::from(seat.row)].push(Seat {
                    name: hall.name_of(number).into(),
                    across: seat.across,
                    seat_type,
                    taken: version.taken.contains(number as usize),
                    blocked: show.blocked().contains(number as usize).then_some(true),
                    pair: hall.other_half(number).map(|other| hall.name_of(other).into()),
                });
            }
        } else {
            prices.extend(price_of(&[]).map(|price| (STANDARD.to_owned(), price)));
        }
        let map = SeatMap {
            show: self.listing(cinema_id, show, now),
            max_seats: self.catalog.max_seats,
            max_tickets: self.catalog.max_tickets,
            hold_seconds: self.catalog.hold_seconds,
            prices,
            refunds: RefundView::of(&self.catalog.refund_terms),
            rows,
            row_names: show.hall().iter().flat_map(|hall| hall.rows()).map(|row| row.name.to_string()).collect(),
            consent: String::new(),
            has_till: false,
        };
        Some((map, version))
    }

    /// Compares a show's map with one that a viewer has, if it has any. It returns `None` if there is no such show.
    pub fn map_news(&self, show_id: &str, shown: Option<&MapVersion>, now: Time) -> Option<MapNews> {
        let (number, show) = self.programme.find(&ShowId(show_id.into()))?;
        let frame = self.map_frame(number, now);
        let Some(shown) = shown.filter(|shown| shown.frame == frame) else { return Some(MapNews::All) };
        let new_in = |one: &FixedBitSet, other| {
            let mut new = one.clone();
            new.difference_with(other);
            Vec::from_iter(new.ones().filter_map(|seat| Some(show.hall()?.name_of(seat as SeatNo))))
        };
        let unavailable = show.unavailable();
        let (taken, freed) = (new_in(&unavailable, &shown.taken), new_in(&shown.taken, &unavailable));
        if taken.is_empty() && freed.is_empty() && shown.seats_left == show.places_left() {
            return Some(MapNews::None);
        }
        Some(MapNews::Seats(SeatChanges { taken, freed, seats_left: show.places_left() }, MapVersion::of(frame, show)))
    }

    fn map_frame(&self, number: ShowNo, now: Time) -> MapFrame {
        let show = &self.programme[number];
        MapFrame {
            show: number,
            state: self.state_of(show, now),
            catalog_version: self.catalog.version,
            look: show.look(),
        }
    }
}
