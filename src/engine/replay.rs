//! Applies events to venues in memory, to show what the rules would do with them.

use std::collections::{BTreeSet, VecDeque};

use foldhash::HashMap;

use super::changelog::Damage;
use super::machine::{AT_ONCE, Event, Rules};
use super::mailbox::MAILBOX_ID;
use super::replica::Replica;
use super::step::{Effects, OwnTime};
use super::venue::{Moment, Venue};
use crate::values::{Id, Time};

/// Runs the rules with no broker. Each venue has its own clock, and nothing is stored.
pub struct Replay<M: Rules> {
    venues: HashMap<Id, (Venue<M>, Time)>,
    /// Where venues send messages, one's deadline matters to others. So this has them all, and some that have gone.
    alarms: BTreeSet<(Time, Id)>,
    dedup_window_ms: i64,
}

impl<M: Rules> Replay<M> {
    pub fn new(dedup_window_ms: i64) -> Self {
        Self { venues: HashMap::default(), alarms: BTreeSet::new(), dedup_window_ms }
    }

    /// Adds the venues of one partition's committed state.
    pub fn load(&mut self, replica: Replica) -> Result<(), Damage> {
        let clock = replica.checkpoint().map_or(Time::EPOCH, |checkpoint| checkpoint.clock);
        for (id, stored) in replica.into_venues().into_iter().filter(|(id, _)| id != MAILBOX_ID) {
            let venue = Venue::load(id.clone(), stored.iter().map(|(entity, record)| (*entity, &*record.value)))?;
            self.venues.insert(id.clone(), (venue, clock));
            self.set_alarm(&id);
        }
        Ok(())
    }

    pub fn machine(&self, venue_id: &str) -> Option<&M> {
        self.venues.get(venue_id).and_then(|(venue, _)| venue.machine.as_ref())
    }

    /// Fires the deadlines before `at`, applies the event, delivers all messages, and returns the effects. A venue's
    /// clock never goes back, so an event with an earlier time applies at the time that the clock has reached.
    pub fn apply(&mut self, event: Event<M::Command>, at: Time) -> Effects<M::Outcome> {
        self.apply_in_steps(event, at, || {})
    }

    /// This is [`Replay::apply`] for a caller that times each step.
    pub fn apply_in_steps(
        &mut self,
        event: Event<M::Command>,
        at: Time,
        mut after_step: impl FnMut(),
    ) -> Effects<M::Outcome> {
        let mut effects = Effects::default();
        while self.alarms.first().is_some_and(|(deadline, _)| *deadline < at)
            && let Some((deadline, venue_id)) = self.alarms.pop_first()
        {
            self.fire_before(deadline.plus_ms(1), &venue_id, &mut effects, &mut after_step);
            self.set_alarm(&venue_id);
            self.deliver(deadline, &mut effects, &mut after_step);
        }
        self.apply_one(event, at, &mut effects, &mut after_step);
        self.deliver(at, &mut effects, &mut after_step);
        effects
    }

    /// Delivers the messages of the steps so far, and those that they lead to.
    fn deliver(&mut self, at: Time, effects: &mut Effects<M::Outcome>, after_step: &mut impl FnMut()) {
        let mut waiting = VecDeque::from_iter(effects.messages.drain(..));
        while let Some((_, value)) = waiting.pop_front() {
            let message = M::decode(Some(&value[..]).into()).expect("the rules send only what they can read");
            self.apply_one(message, at, effects, after_step);
            waiting.extend(effects.messages.drain(..));
        }
    }

    /// Applies an event at its own venue alone, and leaves its messages in the `effects`.
    pub fn apply_one(
        &mut self,
        Event { event_id, venue_id, at: own_at, key_name, command }: Event<M::Command>,
        at: Time,
        effects: &mut Effects<M::Outcome>,
        after_step: &mut impl FnMut(),
    ) {
        let (dedup_window_ms, key_name) = (self.dedup_window_ms, key_name.as_ref());
        let moment = |clock| Moment { key_name, clock, wall: clock, own: OwnTime::new(own_at, clock), dedup_window_ms };
        self.fire_before(at, &venue_id, effects, after_step);
        if let Some((venue, clock)) = self.venues.get_mut(&venue_id) {
            *clock = at.max(*clock);
            if let Some(command) = command {
                venue.apply(&event_id, command, moment(*clock), effects);
            }
            while venue.next_deadline(dedup_window_ms) == Some(AT_ONCE) {
                after_step();
                venue.fire(*clock, *clock, dedup_window_ms, effects);
            }
            venue.changed.clear();
        } else if let Some(command) = command
            && let Some(venue) = Venue::open(&venue_id, &event_id, command, moment(at), effects)
        {
            self.venues.insert(venue_id.clone(), (venue, at));
        }
        self.set_alarm(&venue_id);
        after_step();
    }

    fn fire_before(
        &mut self,
        at: Time,
        venue_id: &Id,
        effects: &mut Effects<M::Outcome>,
        after_step: &mut impl FnMut(),
    ) {
        let Some((venue, clock)) = self.venues.get_mut(venue_id) else { return };
        let now = at.max(*clock);
        while let Some(deadline) = venue.next_deadline(self.dedup_window_ms).filter(|deadline| *deadline < now) {
            *clock = deadline.max(*clock);
            venue.fire(*clock, *clock, self.dedup_window_ms, effects);
            after_step();
        }
        if venue.is_gone() {
            self.venues.remove(venue_id);
        }
    }

    fn set_alarm(&mut self, venue_id: &Id) {
        if M::SENDS_MESSAGES
            && let Some((venue, _)) = self.venues.get(venue_id)
            && let Some(deadline) = venue.next_deadline(self.dedup_window_ms)
        {
            self.alarms.insert((deadline, venue_id.clone()));
        }
    }
}
