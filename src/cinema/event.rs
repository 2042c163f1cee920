//! The published form of an event, and the checks that make it a command.

use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::catalog::{self, Catalog};
use super::command::{Command, Hold, Report, Screening, Seats, Verdict, Wish};
use super::hall::{Hall, Row};
use super::tariff::{self, PriceRule, RefundTier};
use crate::engine::Event;
use crate::values::{Id, Money, Time};
use crate::wire::checks::{self, Checked, at_least, at_most, id, invalid, needed, optional_id};
use crate::wire::{self, Codec, Count, Text};

const MAX_SCREENS: usize = 1_000;
const MAX_SEATS_IN_ALL: usize = 1_000_000;
const MAX_SEATS_A_SHOW: u32 = 500;
/// Keeps a booking's outcomes within a Kafka record, however JSON must escape the seats' names.
const MAX_SEATS_A_BOOKING: u64 = 1_000;
const MAX_SHOWS_A_BOOKING: usize = 20;
const MAX_CAPACITY: u32 = 10_000_000;

pub static EVENTS: LazyLock<Codec<CinemaEvent>> =
    LazyLock::new(|| Codec::new(include_str!("../../schemas/cinema-event.avsc")));

/// `schemas/cinema-event.avsc` documents the fields of this and the records within it.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CinemaEvent {
    pub event_id: Text,
    pub cinema_id: Text,
    pub at: Option<Time>,
    #[serde(rename = "type")]
    pub kind: Id,
    pub booking_id: Option<Text>,
    pub show_id: Option<Text>,
    pub user_id: Option<Text>,
    pub seats: Option<Vec<Text>>,
    pub quantity: Option<Count>,
    pub seat_type: Option<Text>,
    pub shows: Option<Vec<ShowWish>>,
    #[serde(default, deserialize_with = "Text::or_noise")]
    pub phone: Option<Text>,
    pub payment_key: Option<Text>,
    pub method: Option<Text>,
    pub result: Option<Id>,
    pub provider_ref: Option<Text>,
    #[serde(default, deserialize_with = "Text::or_noise")]
    pub reason: Option<Text>,
    pub screen_id: Option<Text>,
    pub movie: Option<Movie>,
    pub starts_at: Option<Time>,
    pub base_price: Option<Money>,
    pub capacity: Option<Count>,
    pub name: Option<Text>,
    pub city: Option<Text>,
    pub timezone: Option<Id>,
    pub currency: Option<Id>,
    pub phone_region: Option<Id>,
    pub screens: Option<Vec<Screen>>,
    pub hold_seconds: Option<Count>,
    pub max_seats: Option<Count>,
    pub pricing: Option<Vec<PriceRule>>,
    pub refunds: Option<Vec<RefundTier>>,
    pub min_refund: Option<Money>,
}

wire::record!(CinemaEvent:
    event_id, cinema_id, at, kind, booking_id, show_id, user_id, seats, quantity, seat_type, shows, phone, payment_key,
    method, result, provider_ref, reason, screen_id, movie, starts_at, base_price, capacity, name, city, timezone,
    currency, phone_region, screens, hold_seconds, max_seats, pricing, refunds;
    min_refund,
);

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ShowWish {
    show_id: Text,
    seats: Option<Vec<Text>>,
    quantity: Option<Count>,
    seat_type: Option<Text>,
}

wire::record!(ShowWish: show_id, seats, quantity, seat_type);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Movie {
    id: Text,
    title: Text,
}

wire::record!(Movie: id, title);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Screen {
    id: Text,
    rows: Vec<Row>,
}

wire::record!(Screen: id, rows);

impl CinemaEvent {
    /// The values of fields that the event's type does not use are ignored.
    pub(super) fn check(mut self) -> Checked<Event<Command>> {
        let command = self.command()?;
        Ok(Event {
            event_id: id("event_id", Some(self.event_id))?,
            venue_id: id("cinema_id", Some(self.cinema_id))?,
            at: self.at,
            command,
        })
    }

    fn command(&mut self) -> Checked<Option<Command>> {
        let (booking, key) = (self.booking_id.take(), self.payment_key.take());
        let (booking, key) = (|| id("booking_id", booking), || id("payment_key", key));
        Ok(Some(match self.kind.as_str() {
            "hold" => Command::Hold(Hold {
                booking: booking()?,
                user: id("user_id", self.user_id.take())?,
                phone: self.phone.take().map(|phone| phone.0),
                wishes: self.wishes()?,
            }),
            "pay" => Command::Pay { booking: booking()?, key: key()?, method: id("method", self.method.take())? },
            // A detail that cannot be used must not cost the result.
            "payment_result" | "refund_result" => Command::Report(Report {
                booking: booking()?,
                key: key()?,
                verdict: self.verdict()?,
                provider_ref: id("provider_ref", self.provider_ref.take()).ok(),
                reason: id("reason", self.reason.take()).ok(),
            }),
            "cancel" => Command::Cancel { booking: booking()?, min_refund: self.min_refund.unwrap_or_default() },
            "configure" => Command::Configure(Box::new(self.catalog()?)),
            "schedule_show" => Command::Schedule(Box::new(self.screening()?)),
            "cancel_show" => Command::CancelShow { show: id("show_id", self.show_id.take())? },
            "tick" => return Ok(None),
            other => {
                let known =
                    "configure, schedule_show, cancel_show, hold, pay, payment_result, cancel, refund_result or tick";
                return Err(checks::unknown_type(other, known));
            }
        }))
    }

    fn wishes(&mut self) -> Checked<Vec<Wish>> {
        let (seats, quantity, seat_type) = (self.seats.take(), self.quantity, self.seat_type.take());
        match (self.show_id.take(), self.shows.take().filter(|shows| !shows.is_empty())) {
            (show_id, None) => {
                Ok(vec![ShowWish { show_id: needed("show_id", show_id)?, seats, quantity, seat_type }.check()?])
            }
            (None, Some(shows)) if seats.is_none() && quantity.is_none() => {
                let shows = at_most(MAX_SHOWS_A_BOOKING, "shows", shows)?;
                let wishes: Vec<_> = shows.into_iter().map(ShowWish::check).collect::<Checked<_>>()?;
                match wishes.iter().map(|wish| u64::from(wish.seats.count())).sum() {
                    ..=MAX_SEATS_A_BOOKING => Ok(wishes),
                    seats => {
                        Err(invalid("shows", &format!("has {seats} seats in all; the limit is {MAX_SEATS_A_BOOKING}")))
                    }
                }
            }
            _ => Err(invalid(
                "shows",
                "cannot stand beside show_id, seats or quantity; give those in each of its entries",
            )),
        }
    }

    fn verdict(&self) -> Checked<Verdict> {
        let result = needed("result", self.result.as_deref())?;
        let own = || Verdict::VARIANTS.iter().filter(|verdict| verdict.words().0 == self.kind);
        own().find(|verdict| verdict.words().1 == result).copied().ok_or_else(|| {
            let known: Vec<_> = own().map(|verdict| verdict.words().1).collect();
            invalid("result", &format!("must be one of {}", known.join(", ")))
        })
    }

    fn screening(&mut self) -> Checked<Screening> {
        let Movie { id: movie, title } = needed("movie", self.movie.take())?;
        let capacity = self.capacity.map(|places| checks::between(1, MAX_CAPACITY, "capacity", places)).transpose()?;
        let (screen, price) =
            (optional_id("screen_id", self.screen_id.take())?, needed("base_price", self.base_price)?);
        Ok(Screening {
            show: id("show_id", self.show_id.take())?,
            screen: if capacity.is_some() { screen } else { Some(needed("screen_id", screen)?) },
            capacity,
            movie: id("the movie's id", Some(movie))?,
            title: name("the movie's title", Some(title))?,
            starts_at: needed("starts_at", self.starts_at)?,
            base_price: Money::within(price.0.into())
                .ok_or_else(|| invalid("base_price", &format!("must be from 0 to {}", Money::MAX.0)))?,
        })
    }

    fn catalog(&mut self) -> Checked<Catalog> {
        let max_seats = checks::between(1, MAX_SEATS_A_SHOW, "max_seats", self.max_seats.unwrap_or(Count(10)))?;
        Ok(Catalog {
            name: name("name", self.name.take())?,
            city: name("city", self.city.take())?,
            timezone: needed("timezone", checks::timezone(self.timezone.take())?)?,
            currency: needed("currency", self.currency.take())?
                .parse()
                .map_err(|why: String| invalid("currency", &why))?,
            phone_region: checks::phone_region(self.phone_region.take())?,
            hold_seconds: at_least(1, "hold_seconds", self.hold_seconds)?.unwrap_or(600),
            max_seats,
            screens: screens(needed("screens", self.screens.take())?)?,
            pricing: tariff::check_pricing(self.pricing.take())?,
            refunds: Arc::new(tariff::check_refunds(self.refunds.take())?),
        })
    }
}

impl ShowWish {
    /// Seats that are named count, with their `quantity` or without.
    fn check(self) -> Checked<Wish> {
        let seats = match (self.seats, at_least(0, "quantity", self.quantity)?) {
            (Some(names), None) => Seats::Named(names.into_iter().map(|name| name.0).collect()),
            (Some(names), Some(quantity)) if !names.is_empty() => {
                if names.len() != quantity as usize {
                    return Err(invalid("quantity", &format!("is {quantity}, and seats names {}", names.len())));
                }
                Seats::Named(names.into_iter().map(|name| name.0).collect())
            }
            (_, Some(quantity)) => Seats::Any { quantity, seat_type: optional_id("seat_type", self.seat_type)? },
            (None, None) => return Err(invalid("seats", "is missing, and so is quantity")),
        };
        Ok(Wish { show: id("show_id", Some(self.show_id))?, seats })
    }
}

fn name(field: &str, text: Option<Text>) -> Checked<Id> {
    needed(field, checks::name(field, text)?)
}

fn screens(screens: Vec<Screen>) -> Checked<Vec<catalog::Screen>> {
    checks::distinct("screens", screens.iter().map(|screen| &screen.id))?;
    let mut seats = 0;
    let check = |screen: Screen| {
        let id = id("a screen's id", Some(screen.id))?;
        let hall = Hall::new(screen.rows).map_err(|why| invalid(&format!("screen {id:?}:"), &why.detail))?;
        seats += hall.seats().len();
        if seats > MAX_SEATS_IN_ALL {
            return Err(invalid("screens", &format!("have more than the limit of {MAX_SEATS_IN_ALL} seats in all")));
        }
        Ok(catalog::Screen { id, rows: Arc::new(hall) })
    };
    at_most(MAX_SCREENS, "screens", screens)?.into_iter().map(check).collect()
}
