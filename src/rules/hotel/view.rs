//! What buyers and the desk see of a hotel.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::actions::check_dates;
use super::outages::{NEVER, overlap};
use super::planning;
use super::settings::RoomType;
use super::state::Hotel;
use super::stay::{Presence, Stay};
use crate::booking::view::{Account, RefundView};
use crate::booking::{Booking, BookingId, BookingNo, State, Told};
use crate::engine::EntityId;
use crate::payment::{Kind, PaymentOrder};
use crate::values::{Day, Id, Money, PhoneRegion, Time};

/// The desk's list looks at so many rooms of stays. It runs in a gateway, so it can take longer than a step.
const MAX_PLANNED: usize = 500_000;

#[derive(Serialize, ToSchema)]
pub struct HotelListing {
    hotel_id: String,
    name: String,
    pub city: String,
    timezone: String,
    /// The first date that can be a `check_in`.
    today: Day,
    currency: &'static str,
    /// How many of the digits of an amount come after the point.
    decimals: u32,
}

#[derive(Serialize, ToSchema)]
pub struct Vacancies {
    hotel: HotelListing,
    room_types: Vec<TypeVacancy>,
    hold_seconds: u32,
    /// They are counted back from `refunds_from`, when the day of arrival begins.
    refunds: Vec<RefundView>,
    refunds_from: Time,
    /// What a form says beside its field for a phone.
    pub consent: String,
    /// Whether the public can pay here.
    pub has_till: bool,
}

#[derive(Serialize, ToSchema)]
pub struct TypeVacancy {
    id: String,
    max_guests: u32,
    /// How many are left on every one of the nights.
    left: u32,
    /// The price of one for all of the nights. It is null if that is over the limit.
    price: Option<Money>,
    /// The least stay for this `check_in`.
    min_nights: u32,
    nights: Vec<NightVacancy>,
}

#[derive(Serialize, ToSchema)]
pub struct NightVacancy {
    night: Day,
    left: u32,
    price: Money,
    /// The least stay for those who arrive then.
    min_nights: u32,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Stay)]
pub struct StayView {
    #[serde(flatten)]
    pub account: Account,
    hotel: HotelListing,
    check_in: Day,
    check_out: Day,
    rooms: Vec<StayRooms>,
    /// `expected`, `in_house`, `left` or `no_show`.
    presence: &'static str,
    /// When the day of arrival begins, from which `refunds` are counted back.
    refunds_from: Time,
    /// Whether another system has sold it, and takes the money.
    is_synced: bool,
}

#[derive(Serialize, ToSchema)]
pub struct StayRooms {
    room_type: String,
    quantity: u32,
    /// The price of all of them, for each night.
    prices: Vec<Money>,
    /// It is empty until the guest checks in.
    room_ids: Vec<String>,
}

/// One day at the front desk.
#[derive(Serialize, ToSchema)]
pub struct Desk {
    date: Day,
    /// The confirmed stays that have this night, and have not checked in.
    arrivals: Vec<DeskEntry>,
    /// The guests who have checked in and not out, whatever the date.
    in_house: Vec<DeskEntry>,
    /// The stays that would have no room, from this night up to `until`.
    no_room: Vec<DeskEntry>,
    /// Whether there were too many stays for `no_room` to look at all. Ask for fewer nights then.
    is_cut_short: bool,
    /// The outages that have this night or a later one.
    out_of_service: Vec<OutageView>,
}

#[derive(Serialize, ToSchema)]
pub struct DeskEntry {
    booking_id: String,
    state: &'static str,
    check_in: Day,
    check_out: Day,
    room_type: String,
    /// In `no_room`, it is how many of its rooms are lacking.
    quantity: u32,
    room_ids: Vec<String>,
    due: Money,
}

#[derive(Serialize, ToSchema)]
pub struct OutageView {
    room_id: String,
    from: Day,
    /// Its last night. It is null if it has no end.
    until: Option<Day>,
}

impl AsRef<Account> for StayView {
    fn as_ref(&self) -> &Account {
        &self.account
    }
}

impl Hotel {
    pub fn listing(&self, hotel_id: &str, now: Time) -> HotelListing {
        let settings = self.house.settings();
        HotelListing {
            hotel_id: hotel_id.into(),
            name: settings.name.to_string(),
            city: settings.city.to_string(),
            timezone: settings.timezone.to_string(),
            today: settings.today(now),
            currency: settings.currency.code(),
            decimals: settings.currency.decimals(),
        }
    }

    /// Its cost is that of its types times its nights, however many bookings there are. The error is for people.
    pub fn vacancies(&self, hotel_id: &str, nights: Range<Day>, now: Time) -> Result<Vacancies, String> {
        let (house, settings) = (&self.house, self.house.settings());
        check_dates(&nights, settings.today(now), None).map_err(|why| why.to_string())?;
        let of_type = |room_type: &RoomType| {
            let each = Vec::from_iter(Day::each(&nights).map(|night| NightVacancy {
                night,
                left: house.left_on(room_type, night),
                price: house.price_on(room_type, night),
                min_nights: house.min_nights(&room_type.id, night),
            }));
            TypeVacancy {
                id: room_type.id.to_string(),
                max_guests: room_type.max_guests,
                left: each.iter().map(|night| night.left).min().unwrap_or(0),
                price: Money::sum(each.iter().map(|night| Some(night.price))),
                min_nights: each[0].min_nights,
                nights: each,
            }
        };
        Ok(Vacancies {
            hotel: self.listing(hotel_id, now),
            room_types: settings.room_types.iter().map(of_type).collect(),
            hold_seconds: settings.hold_seconds,
            refunds: RefundView::of(&settings.refund_terms),
            refunds_from: nights.start.start(&settings.zone),
            consent: String::new(),
            has_till: false,
        })
    }

    /// Returns the id of the booking that a link has led to.
    pub fn booking_id(&self, entity: EntityId) -> Option<&Id> {
        self.bookings.get(BookingNo(entity.number())).map(|booking| &booking.id.0)
    }

    pub fn stay(&self, hotel_id: &str, booking_id: &str, now: Time) -> Option<StayView> {
        let (_, booking) = self.bookings.find(&BookingId(booking_id.into())).ok()?;
        let (stay, refunds_from) = (&booking.items, self.house.starts_at(&booking.items));
        let rooms = stay.lines.iter().map(|line| StayRooms {
            room_type: line.room_type.to_string(),
            quantity: line.quantity,
            prices: line.prices.clone(),
            room_ids: line.room_ids.iter().map(Id::to_string).collect(),
        });
        Some(StayView {
            account: Account::of(booking, booking.refund_due(refunds_from, now).filter(|_| stay.room_ids().is_empty())),
            hotel: self.listing(hotel_id, now),
            check_in: stay.booked.start,
            check_out: stay.booked.end,
            rooms: rooms.collect(),
            presence: stay.presence.into(),
            refunds_from,
            is_synced: stay.is_synced,
        })
    }

    /// The list of who has no room covers 30 nights, unless there is an `until`. The error is for people.
    pub fn desk(&self, date: Option<Day>, until: Option<Day>, now: Time) -> Result<Desk, String> {
        let (house, today) = (&self.house, self.house.settings().today(now));
        let date = date.unwrap_or(today);
        if date < today || until.is_some_and(|until| until < date) {
            return Err(format!("date must be from {today} on, and until from that date on"));
        }
        let (mut arrivals, mut no_room, mut guests) = (Vec::new(), Vec::new(), BTreeMap::new());
        let (mut most, mut is_cut_short) = (MAX_PLANNED, false);
        for room_type in &house.settings().room_types {
            let entry = |number, quantity| desk_entry(&self.bookings[number], &room_type.id, quantity);
            let expected = house.expected(&room_type.id, date..date + 1).filter(|(_, _, stay)| stay.is_paid);
            arrivals.extend(expected.map(|(_, number, stay)| entry(number, stay.quantity)));
            for (number, _) in room_type.rooms.iter().flat_map(|room| house.guests_in(room)) {
                let quantity = self.bookings[*number].items.line(&room_type.id).map_or(0, |line| line.quantity);
                guests.entry((*number, &room_type.id)).or_insert_with(|| entry(*number, quantity));
            }
            let is_out = |room: &Id, nights: &Range<Day>| {
                house.outages().of(room).iter().any(|span| overlap(span, nights) && span.end.min(nights.end) > date)
            };
            let in_blocked_rooms = room_type
                .rooms
                .iter()
                .flat_map(|room| house.guests_in(room).iter().filter(move |(_, nights)| is_out(room, nights)));
            no_room.extend(in_blocked_rooms.map(|(number, _)| entry(*number, 1)));
            // The plan begins today, since who gets a room then decides who can have it later.
            let nights = today..until.map_or(date + 30, |until| until + 1);
            let (wants, is_cut) = planning::without_room(house, room_type, nights, &mut most);
            let lacking =
                wants.chunk_by(|one, other| one.booking == other.booking).filter(|it| it[0].nights.end > date);
            no_room.extend(lacking.map(|wants| entry(wants[0].booking, wants.len() as u32)));
            is_cut_short |= is_cut;
        }
        no_room.sort_by_key(|entry| entry.check_in);
        let outages = house.outages().all().filter(|(_, span)| span.end > date).map(|(room, span)| OutageView {
            room_id: room.to_string(),
            from: span.start,
            until: (span.end < NEVER).then(|| span.end + -1),
        });
        Ok(Desk {
            date,
            arrivals,
            in_house: guests.into_values().collect(),
            no_room,
            is_cut_short,
            out_of_service: outages.collect(),
        })
    }

    /// Returns the fields of a `configure` that would make the hotel as it is, and their `version`.
    pub fn settings(&self) -> Value {
        let settings = self.house.settings();
        let room_types = settings.room_types.iter().map(|it| {
            json!({"id": it.id, "rooms": it.rooms, "max_guests": it.max_guests, "nightly_price": it.nightly_price,
                "overbooking_percent": it.overbooking_percent})
        });
        json!({
            "name": settings.name,
            "city": settings.city,
            "timezone": settings.timezone,
            "currency": settings.currency,
            "phone_region": settings.phone_region.map(|region| region.to_string()),
            "hold_seconds": settings.hold_seconds,
            "refunds": RefundView::of(&settings.refund_terms),
            "room_types": Vec::from_iter(room_types),
            "version": settings.version,
        })
    }

    pub fn phone_region(&self) -> Option<PhoneRegion> {
        self.house.settings().phone_region
    }

    /// Returns a booking's unpaid charges, or its refunds, as the payment worker would be told of them.
    pub fn open_orders(&self, hotel_id: &Id, booking_id: &str, kind: Kind, now: Time) -> Vec<PaymentOrder> {
        self.bookings.open_orders(&BookingId(booking_id.into()), kind, hotel_id, now)
    }
}

fn desk_entry(booking: &Booking<Stay>, room_type: &Id, quantity: u32) -> DeskEntry {
    let stay = &booking.items;
    let rooms =
        stay.line(room_type).filter(|_| stay.presence == Presence::InHouse).map_or(&[][..], |line| &line.room_ids);
    DeskEntry {
        booking_id: booking.id.to_string(),
        state: booking.state.into(),
        check_in: stay.booked.start,
        check_out: stay.booked.end,
        room_type: room_type.to_string(),
        quantity,
        room_ids: rooms.iter().map(Id::to_string).collect(),
        due: if booking.state == State::Confirmed { booking.due() } else { booking.amount() },
    }
}
