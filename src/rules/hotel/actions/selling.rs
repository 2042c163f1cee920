//! Holding a stay, and changing one. Either gets every room on every night, or nothing.

use std::collections::BTreeSet;
use std::ops::Range;

use jiff::ToSpan;

use crate::booking::{
    BookingId, BookingNo, BookingRefusal, Dealing, NewBooking, PaymentKey, Priced, State, Tender, Told, read_phone,
};
use crate::rules::hotel::command::{Hold, StayChange};
use crate::rules::hotel::house::House;
use crate::rules::hotel::outcome::{Outcome, StayIs, Step};
use crate::rules::hotel::planning::{self, Want};
use crate::rules::hotel::refusal::Refusal;
use crate::rules::hotel::settings::RoomType;
use crate::rules::hotel::state::Hotel;
use crate::rules::hotel::stay::{Line, MAX_NIGHTS, Presence, Stay, Wish};
use crate::values::{Day, Id, Money};

/// One network may hold one in so many of a hotel's rooms, or else the least.
const CLIENT_SHARE: u32 = 3;
const LEAST_CLIENT_ROOMS: u32 = 10;

pub fn hold(hotel: &mut Hotel, hold: Hold, step: &mut Step<'_>) -> Result<Outcome, Refusal> {
    let Hotel { house, bookings } = hotel;
    bookings.check_unused(&hold.booking_id)?;
    let settings = house.settings();
    Refusal::unless(hold.currency.is_none_or(|currency| currency == settings.currency), "currency")?;
    let today = settings.today(step.at);
    check_dates(&hold.wish.nights, today, None)?;
    check_guests(house, &hold.wish, hold.guests)?;
    check_left(house, &hold.wish, None, today)?;
    check_least_stay(house, &hold.wish)?;
    if let Some(client) = &hold.client {
        let all: u32 = settings.room_types.iter().map(|room_type| room_type.rooms.len() as u32).sum();
        let wanted: u32 = hold.wish.rooms.iter().map(|(_, quantity)| quantity).sum();
        if house.pending_of(client) + wanted > (all / CLIENT_SHARE).max(LEAST_CLIENT_ROOMS) {
            return Err(Refusal::ClientShare);
        }
    }
    let (phone, warning) = read_phone(hold.phone.as_deref(), hold.phone_region.or(settings.phone_region));
    let stay = priced(house, hold.wish, None, None)?;
    let new = NewBooking { phone, client: hold.client, ..new_booking(house, hold.booking_id, hold.user_id, stay) };
    Ok(Outcome::Booking { outcome: bookings.hold(new, house, step)?, warning })
}

pub fn new_booking(house: &House, id: BookingId, user_id: Id, stay: Stay) -> NewBooking<Stay> {
    let settings = house.settings();
    NewBooking {
        id,
        user_id,
        last_start: stay.booked.end.start(&settings.zone),
        items: stay,
        currency: settings.currency,
        refund_terms: settings.refund_terms.clone(),
        hold_seconds: settings.hold_seconds,
        phone: None,
        client: None,
    }
}

pub fn change_stay(
    hotel: &mut Hotel,
    number: BookingNo,
    change: StayChange,
    step: &mut Step<'_>,
) -> Result<Outcome, Refusal> {
    let Hotel { house, bookings } = hotel;
    let (booking, today) = (&bookings[number], house.settings().today(step.at));
    let old = &booking.items;
    if !booking.state.is_active() {
        return Err(BookingRefusal::BookingNotActive(booking.state.into()).into());
    } else if booking.is_being_charged() {
        return Err(BookingRefusal::PaymentInFlight.into());
    } else if old.left_on.is_some() && change.check_out.is_none_or(|day| day <= old.booked.end) {
        return Err(Refusal::GuestGone);
    }
    Refusal::unless(booking.currency == house.settings().currency, "currency")?;
    let nights = change.check_in.unwrap_or(old.booked.start)..change.check_out.unwrap_or(old.booked.end);
    let wish = Wish { nights, rooms: change.rooms.unwrap_or_else(|| old.rooms()) };
    check_dates(&wish.nights, today, Some(old.booked.start))?;
    check_guests(house, &wish, change.guests)?;
    // A guest who is to have other rooms gives these up, and gets those by checking in again.
    let is_moving =
        old.presence == Presence::InHouse && wish.nights.start == old.booked.start && !old.has_rooms(&wish.rooms);
    if is_moving {
        check_left(house, &wish, Some(old), today)?;
    } else {
        check_change(house, (number, old), &wish, today)?;
    }
    if old.presence == Presence::Expected && wish.nights != old.booked {
        check_least_stay(house, &wish)?;
    }
    let mut new = priced(house, wish, Some(old), None)?;
    if is_moving {
        new.presence = Presence::Expected;
        new.keep_prices_of(old, (today - old.booked.start).max(0) as usize);
    }
    let (paid, due) = (booking.paid(), Money(new.amount().0 - booking.paid().0));
    check_payment(change.payment.as_ref(), Money(due.0.max(0)), |key| booking.find_attempt(key).is_some())?;
    let mut payment = change.payment.filter(|_| due.0 > 0);
    let is_free = |payment: &mut Dealing| matches!(payment, Dealing::TakePayment { tender: Tender::Free, .. });
    if payment.take_if(is_free).is_some() {
        if booking.state == State::Pending {
            return Err(BookingRefusal::PaymentNeeded(due.0).into());
        }
        new.waive(due);
    }

    // Moving a stay to later must not bring back a refund that its terms have taken away.
    let is_later = new.booked.start > old.booked.start;
    let percent = booking.refund_terms.percent(step.at, house.starts_at(old));
    if is_later && booking.state == State::Confirmed {
        bookings.change_terms(number, booking.refund_terms.at_most(percent), house);
    }
    let ends_at = new.booked.end.start(&house.settings().zone);
    bookings.change_items(number, ends_at, house, |stay| *stay = new);
    let refund = Money(-due.0).0.clamp(0, paid.0);
    if refund > 0 {
        let refunds = bookings.refund_part(number, (Money(refund), Money(refund)), "stay_changed", house, step);
        refunds.into_iter().for_each(|outcome| step.publish(outcome.into()));
    }
    if bookings[number].state == State::Confirmed {
        house.text(&bookings[number], "stay_changed", Money(refund), step);
        house.record(number, &bookings[number], step);
    }
    let has_been_in = is_moving || !bookings[number].items.room_ids().is_empty();
    let needs_room = has_been_in && bookings[number].items.presence == Presence::Expected;
    let warning = needs_room.then(|| "the guest has no room until they are checked in again".to_owned());
    let mut answer = Outcome::of_stay(StayIs::StayChanged, &bookings[number], warning);
    match payment.map(|payment| bookings.deal(number, payment, house, step)) {
        Some(Ok(outcome)) => outcome.into_iter().for_each(|outcome| step.publish(outcome)),
        Some(Err(why)) => {
            answer = Outcome::of_stay(StayIs::StayChanged, &bookings[number], Some(format!("nothing was paid: {why}")));
        }
        None => {}
    }
    if let Outcome::Stay { stay, .. } = &mut answer {
        stay.due = stay.due.filter(|_| bookings[number].due().0 > 0);
    }
    Ok(answer)
}

/// Checks the payment that comes with a change, so that the change is not made without it.
fn check_payment(payment: Option<&Dealing>, due: Money, is_used: impl Fn(&PaymentKey) -> bool) -> Result<(), Refusal> {
    match payment {
        Some(Dealing::Pay { amount: Some(shown), .. } | Dealing::TakePayment { amount: Some(shown), .. })
            if *shown != due =>
        {
            Err(BookingRefusal::AmountChanged(due.0).into())
        }
        Some(Dealing::Pay { key, .. }) if due.0 > 0 && is_used(key) => Err(Refusal::PaymentKeyUsed),
        _ => Ok(()),
    }
}

/// Checks that a booking can have another stay. A guest who has checked in keeps their rooms, so those must be free.
pub fn check_change(house: &House, (number, old): (BookingNo, &Stay), wish: &Wish, today: Day) -> Result<(), Refusal> {
    check_left(house, wish, Some(old), today)?;
    if old.presence != Presence::InHouse {
        return Ok(());
    }
    if wish.nights.start != old.booked.start || !old.has_rooms(&wish.rooms) {
        return Err(Refusal::AlreadyCheckedIn(
            "so the arrival stays as it is, and only the desk can give them other rooms",
        ));
    }
    let rooms = old.room_ids();
    let is_free = |night: &Day| {
        let own = Want { booking: number, nights: *night..*night + 1 };
        rooms.iter().all(|room| planning::is_free(house, room, &own))
    };
    let taken =
        Vec::from_iter(Day::each(&(old.booked.end.max(today)..wish.nights.end)).filter(|night| !is_free(night)));
    if taken.is_empty() { Ok(()) } else { Err(Refusal::RoomsUnavailable(taken)) }
}

/// Checks the nights of a stay. One that has begun may keep its arrival, which is `begun`.
pub fn check_dates(nights: &Range<Day>, today: Day, begun: Option<Day>) -> Result<(), Refusal> {
    Err(Refusal::InvalidDates(match nights.end - nights.start {
        ..=0 => "check_out must be after check_in",
        _ if nights.start < today && Some(nights.start) != begun => "check_in is before today",
        _ if nights.end < today => "check_out is before today",
        length if length > MAX_NIGHTS => "a stay has at most 365 nights",
        _ if nights.start > last_arrival(today) => "check_in is over three years ahead",
        _ => return Ok(()),
    }))
}

pub fn last_arrival(today: Day) -> Day {
    today.date().saturating_add(3.years()).into()
}

/// Checks that each night from today on has enough of each type left, besides what a booking has as its `own`.
pub fn check_left(house: &House, wish: &Wish, own: Option<&Stay>, today: Day) -> Result<(), Refusal> {
    let mut short = BTreeSet::new();
    for (id, quantity) in &wish.rooms {
        let room_type = find_type(house, id)?;
        let own_on = |night| own.filter(|own| own.nights().contains(&night)).and_then(|own| own.line(id));
        let is_short =
            |night: &Day| house.left_on(room_type, *night) + own_on(*night).map_or(0, |it| it.quantity) < *quantity;
        short.extend(Day::each(&(wish.nights.start.max(today)..wish.nights.end)).filter(is_short));
    }
    if short.is_empty() { Ok(()) } else { Err(Refusal::RoomsUnavailable(short.into_iter().collect())) }
}

fn check_guests(house: &House, wish: &Wish, guests: Option<u32>) -> Result<(), Refusal> {
    let Some(guests) = guests else { return Ok(()) };
    let beds = wish.rooms.iter().map(|(id, quantity)| Ok(find_type(house, id)?.max_guests * quantity));
    let beds = beds.sum::<Result<u32, Refusal>>()?;
    if guests > beds { Err(Refusal::TooManyGuests(beds)) } else { Ok(()) }
}

fn check_least_stay(house: &House, wish: &Wish) -> Result<(), Refusal> {
    for (id, _) in &wish.rooms {
        let least = house.min_nights(id, wish.nights.start);
        if wish.nights.end - wish.nights.start < least.cast_signed() {
            return Err(Refusal::StayTooShort(id.clone(), least));
        }
    }
    Ok(())
}

/// Makes the stay that a wish asks for, which is like the `old` one in all else.
///
/// With no `agreed` price for a night, the rooms and nights that the old one has keep theirs, and others cost today's.
pub fn priced(house: &House, wish: Wish, old: Option<&Stay>, agreed: Option<Money>) -> Result<Stay, Refusal> {
    let step = i128::from(house.settings().currency.step());
    let mut lines = Vec::with_capacity(wish.rooms.len());
    for (id, quantity) in wish.rooms {
        let (room_type, old_line) = (find_type(house, &id)?, old.and_then(|old| old.line(&id)));
        let price_on = |night: Day| {
            let index = old.and_then(|old| usize::try_from(night - old.booked.start).ok()).filter(|_| agreed.is_none());
            let had = old_line.zip(index).and_then(|(line, index)| Some((line.quantity, *line.prices.get(index)?)));
            let (kept, of_kept) = had.map_or((0, 0), |(rooms, price)| {
                let kept = rooms.min(quantity);
                (kept, i128::from(price.0) * i128::from(kept) / i128::from(rooms) / step * step)
            });
            let each = agreed.unwrap_or_else(|| house.price_on(room_type, night));
            Money::within(of_kept + i128::from(each.0) * i128::from(quantity - kept))
        };
        let prices = Day::each(&wish.nights).map(price_on).collect::<Option<_>>().ok_or(Refusal::AmountTooLarge)?;
        let room_ids = old_line.filter(|line| line.quantity == quantity);
        lines.push(Line {
            room_type: id,
            quantity,
            prices,
            room_ids: room_ids.map(|it| it.room_ids.clone()).unwrap_or_default(),
        });
    }
    Money::sum(lines.iter().flat_map(|line: &Line| &line.prices).copied().map(Some)).ok_or(Refusal::AmountTooLarge)?;
    Ok(Stay {
        booked: wish.nights,
        lines,
        presence: old.map(|old| old.presence).filter(|it| *it == Presence::InHouse).unwrap_or(Presence::Expected),
        left_on: None,
        is_synced: old.is_some_and(|old| old.is_synced),
        synced_at: old.and_then(|old| old.synced_at),
        synced_as: old.and_then(|old| old.synced_as),
    })
}

pub fn find_type<'a>(house: &'a House, id: &Id) -> Result<&'a RoomType, Refusal> {
    let known = || house.settings().room_types.iter().map(|it| it.id.clone()).collect();
    house.settings().room_type(id).ok_or_else(|| Refusal::UnknownRoomType(id.clone(), known()))
}
