//! What a guest's reply by text could be about.

use super::RestaurantView;
use crate::engine::EntityId;
use crate::rules::restaurant::diary::Reservation;
use crate::rules::restaurant::state::Restaurant;
use crate::rules::restaurant::stored::Entity;
use crate::values::Time;

/// Long after a reservation was confirmed, a bare 9 is more likely a slip than its cancellation.
const CONFIRMATION_LASTS_SECONDS: u32 = 3600;

/// A visit or reservation, as far as replies are concerned.
#[derive(Clone, Copy)]
pub struct ReplyTarget {
    /// When its guest last had a text or an answer about it. A reply is about the latest.
    pub texted_at: Option<Time>,
    /// Whether its last text has asked for a yes: it has an offer, or its reminder is due.
    pub awaits_yes: bool,
    /// Whether a bare 9 or 1 is taken to be about it. Any other words are passed on for any party.
    pub takes_orders: bool,
}

impl RestaurantView<'_> {
    /// One that has ended, or sat down, still takes a 9. So one that comes late or twice cancels nothing else.
    pub fn reply_target(self, entity: EntityId) -> Option<ReplyTarget> {
        let Restaurant { room, diary, .. } = self.restaurant;
        let over = |texted_at: Option<Time>, ended_at: Time| ReplyTarget {
            texted_at: texted_at.map(|at| at.max(ended_at)),
            awaits_yes: false,
            takes_orders: texted_at.is_some(),
        };
        Some(match Entity::of(entity).ok()? {
            Entity::Visit(number) => match (room.get(number), room.departed().get(number)) {
                // Up to format 3, an offer's text left no time.
                (Some(it), _) => ReplyTarget {
                    texted_at: it.texted_at.or(it.offer().map(|_| it.touched_at)),
                    awaits_yes: it.offer().is_some(),
                    takes_orders: true,
                },
                (None, departed) => match departed? {
                    it if it.ended_meal.is_some() => over(it.texted_at, Time::EPOCH),
                    it => over(it.texted_at, it.touched_at),
                },
            },
            Entity::Reservation(number) => match (diary.get(number), diary.ended.get(number)) {
                (Some(it), _) => self.expected_target(Some(it).filter(|it| it.is_expected())?),
                (None, ended) => over(ended?.reservation.texted_at, Time::EPOCH),
            },
            _ => return None,
        })
    }

    fn expected_target(self, it: &Reservation) -> ReplyTarget {
        let reminder_at = self.restaurant.settings.reservations.reminder_ms().map(|ms| it.starts_at.plus_ms(-ms));
        let is_near = it.starts_at < self.now.plus_seconds(86_400) && it.remind_at.is_none() && reminder_at.is_some();
        let is_reminded = is_near || reminder_at.is_some_and(|at| at <= self.now);
        let is_fresh = it.texted_at.is_some_and(|at| self.now < at.plus_seconds(CONFIRMATION_LASTS_SECONDS));
        ReplyTarget { texted_at: it.texted_at, awaits_yes: is_reminded, takes_orders: is_reminded || is_fresh }
    }
}
