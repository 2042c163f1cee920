//! Applies events to venues in memory, to show what the rules would do with them.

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
    dedup_window_ms: i64,
}

impl<M: Rules> Replay<M> {
    pub fn new(dedup_window_ms: i64) -> Self {
        Self { venues: HashMap::default(), dedup_window_ms }
    }

    /// Adds the venues of one partition's committed state.
    pub fn load(&mut self, replica: Replica) -> Result<(), Damage> {
        let clock = replica.checkpoint().map_or(Time::EPOCH, |checkpoint| checkpoint.clock);
        for (id, stored) in replica.into_venues().into_iter().filter(|(id, _)| id != MAILBOX_ID) {
            let venue = Venue::load(id.clone(), stored.iter().map(|(entity, record)| (*entity, &*record.value)))?;
            self.venues.insert(id, (venue, clock));
        }
        Ok(())
    }

    pub fn machine(&self, venue_id: &str) -> Option<&M> {
        self.venues.get(venue_id).and_then(|(venue, _)| venue.machine.as_ref())
    }

    /// Fires the venue's deadlines before `at`, applies the event, and returns the effects of both. A venue's clock
    /// never goes back, so an event with an earlier time applies at the time that the clock has reached.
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
        let dedup_window_ms = self.dedup_window_ms;
        let key_name = event.key_name.as_ref();
        let moment =
            |clock| Moment { key_name, clock, wall: clock, own: OwnTime::new(event.at, clock), dedup_window_ms };
        if let Some((venue, clock)) = self.venues.get_mut(&event.venue_id) {
            let now = at.max(*clock);
            while let Some(deadline) = venue.next_deadline(self.dedup_window_ms).filter(|deadline| *deadline < now) {
                *clock = deadline.max(*clock);
                venue.fire(*clock, *clock, dedup_window_ms, &mut effects);
                after_step();
            }
            *clock = now;
            if let Some(command) = event.command {
                venue.apply(&event.event_id, command, moment(*clock), &mut effects);
            }
            while venue.next_deadline(self.dedup_window_ms) == Some(AT_ONCE) {
                after_step();
                venue.fire(now, now, dedup_window_ms, &mut effects);
            }
            venue.changed.clear();
        } else if let Some(command) = event.command
            && let Some(venue) = Venue::open(&event.venue_id, &event.event_id, command, moment(at), &mut effects)
        {
            self.venues.insert(event.venue_id, (venue, at));
        }
        after_step();
        effects
    }
}
