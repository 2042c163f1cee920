//! A machine, with what the engine keeps for it: the event ids that it has seen, and the ids that it gives out.

use std::mem;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::changelog::{self, Damage, EntityId, Gap, HEAD, Head, PAGE};
use super::machine::Rules;
use super::metrics::DUPLICATES;
use super::seen::SeenIds;
use super::step::{Effects, OwnTime, Serials, Step};
use crate::values::{Id, Time, chain_of};

pub struct Venue<M> {
    pub id: Id,
    /// This is `None` once the venue is removed. Its serials stay, so that no id is given out twice if it returns.
    pub machine: Option<M>,
    /// The entities to store with the next commit. One may be listed more than once.
    pub changed: Vec<EntityId>,
    /// Whether a machine was removed since the last commit, so that all of its entities must be looked at.
    pub was_removed: bool,
    serials: Serials,
    seen: SeenIds,
    gap: Option<Gap>,
    /// The machine's next deadline as of its last step, which is stored in the head.
    quiet_until: Option<Time>,
    /// The same by this release's rules. It is kept because it is asked for several times between two steps.
    deadline: Option<Time>,
}

/// The times at which an event applies, and who has sent it.
#[derive(Clone, Copy)]
pub struct Moment<'a> {
    pub key_name: Option<&'a Id>,
    pub clock: Time,
    pub wall: Time,
    pub own: Option<OwnTime>,
    pub dedup_window_ms: i64,
}

/// Finds in a venue's stored head what its numbers and published ids come from.
pub(super) fn serials_in(head: &[u8]) -> Option<Serials> {
    let head = changelog::read(&HEAD, head).ok()?;
    Some(Serials { salt: head.salt.cast_unsigned(), next: head.next_serial.cast_unsigned() })
}

impl<M: Rules> Venue<M> {
    /// Applies a command to a venue that does not exist. Unless the command founds it, nothing is
    /// remembered, so the event can be sent again.
    pub fn open(
        id: &Id,
        event_id: &Id,
        command: M::Command,
        now: Moment<'_>,
        effects: &mut Effects<M::Outcome>,
    ) -> Option<Self> {
        let salt = xxh3_64_with_seed(id.as_bytes(), xxh3_64(event_id.as_bytes()));
        let mut venue = Self::new(id.clone(), None, Serials { salt, next: 1 }, SeenIds::new());
        venue.apply(event_id, command, now, effects);
        venue.machine.is_some().then_some(venue)
    }

    fn new(id: Id, machine: Option<M>, serials: Serials, seen: SeenIds) -> Self {
        let deadline = machine.as_ref().and_then(M::next_deadline);
        Self {
            id,
            machine,
            changed: Vec::new(),
            was_removed: false,
            serials,
            seen,
            gap: None,
            quiet_until: None,
            deadline,
        }
    }

    /// Whether nothing is left of it, so that it must behave like a venue that has never existed.
    pub fn is_gone(&self) -> bool {
        M::LEAVES_NO_TRACE && self.machine.is_none() && self.seen.last_sighting().is_none()
    }

    /// Puts a new venue in the place of one that is gone, whose deletions may have yet to be stored.
    pub fn replace_with(&mut self, new: Self) {
        let old = mem::replace(self, new);
        self.changed.extend(old.changed);
        self.was_removed |= old.was_removed;
    }

    /// Applies a command unless its event is a repeat. Every deadline before `now.clock` must have been fired.
    pub fn apply(&mut self, event_id: &Id, command: M::Command, now: Moment<'_>, effects: &mut Effects<M::Outcome>) {
        let Moment { key_name, clock, wall, own, dedup_window_ms } = now;
        // The mailbox has dropped a message's repeats, and nobody awaits an answer to it.
        let is_message = M::is_message(&command);
        let next_serial = self.serials.next;
        let is_new = match self.machine {
            _ if is_message => true,
            Some(_) => self.seen.admit(event_id, clock, dedup_window_ms, &mut self.changed),
            None => !self.seen.has(event_id, clock, dedup_window_ms),
        };
        let (machine, mut step) = self.begin_step((!is_message).then_some(event_id), clock, wall, effects);
        if !is_new {
            return step.count(DUPLICATES);
        }
        (step.own, step.key_name) = (own, key_name.filter(|_| !is_message));
        let first = step.published();
        if let Some(machine) = machine {
            if let Some(answer) = machine.apply(command, &mut step) {
                step.answer(first, answer);
            }
            #[cfg(feature = "broker-tests")]
            super::quarantine::provoke(event_id);
        } else {
            let (founded, answer) = M::open(command, &mut step);
            if let Some(answer) = answer {
                step.answer(first, answer);
            }
            if founded.is_none() {
                return;
            }
            self.machine = founded;
            self.seen.admit(event_id, clock, dedup_window_ms, &mut self.changed);
        }
        if !is_message || self.serials.next != next_serial {
            self.changed.push(EntityId::HEAD);
        }
        self.end_step(first, effects);
    }

    /// A removed venue goes on dropping repeats until the last of its event ids has left the window.
    pub fn next_deadline(&self, dedup_window_ms: i64) -> Option<Time> {
        match &self.machine {
            Some(machine) => {
                debug_assert_eq!(self.deadline, machine.next_deadline());
                self.deadline.into_iter().chain(self.seen.next_cleanup(dedup_window_ms)).min()
            }
            None => self.seen.last_sighting().map(|last| last.plus_ms(dedup_window_ms)),
        }
    }

    /// Fires the next deadline, which must not be after `at`. One that is not the machine's is for forgetting event ids.
    pub fn fire(&mut self, at: Time, wall: Time, dedup_window_ms: i64, effects: &mut Effects<M::Outcome>) {
        if self.machine.is_some() && self.next_deadline(dedup_window_ms) != self.deadline {
            return self.seen.forget_before(at.plus_ms(-dedup_window_ms), &mut self.changed);
        }
        let next_serial = self.serials.next;
        let (machine, mut step) = self.begin_step(None, at, wall, effects);
        let Some(machine) = machine else { return self.seen.forget_some(&mut self.changed) };
        let first = step.published();
        machine.fire(&mut step);
        #[cfg(feature = "broker-tests")]
        super::quarantine::provoke(step.venue_id);
        if self.serials.next != next_serial {
            self.changed.push(EntityId::HEAD);
        }
        self.end_step(first, effects);
    }

    fn begin_step<'a>(
        &'a mut self,
        event_id: Option<&'a Id>,
        at: Time,
        wall: Time,
        effects: &'a mut Effects<M::Outcome>,
    ) -> (Option<&'a mut M>, Step<'a, M::Outcome>) {
        let Self { id, machine, serials, gap, .. } = self;
        (
            machine.as_mut(),
            Step {
                venue_id: id,
                event_id,
                at,
                hold_start: at.max(wall),
                own: None,
                key_name: None,
                gap: *gap,
                serials,
                effects,
            },
        )
    }

    /// The step's outcomes begin at `first`.
    fn end_step(&mut self, first: usize, effects: &mut Effects<M::Outcome>) {
        for outcome in &effects.outcomes[first..] {
            M::count(outcome, |metric, amount| effects.measurements.add(metric.of_chain(chain_of(&self.id)), amount));
        }
        let Some(machine) = &mut self.machine else { return };
        machine.take_changes(&mut self.changed);
        if machine.is_removed() {
            self.machine = None;
            self.was_removed = true;
        }
        self.deadline = self.machine.as_ref().and_then(M::next_deadline);
        let quiet_until = self.machine.is_some().then(|| self.deadline.unwrap_or(Time::END));
        if mem::replace(&mut self.quiet_until, quiet_until) != quiet_until {
            self.changed.push(EntityId::HEAD);
        }
    }

    /// Appends an entity's stored form, or returns `false` if it does not exist.
    pub fn save(&self, entity: EntityId, out: &mut Vec<u8>) -> bool {
        if self.is_gone() {
            false
        } else if entity == EntityId::HEAD {
            let (open_page, page) = self.seen.open_page();
            let head = Head {
                salt: self.serials.salt.cast_signed(),
                next_serial: self.serials.next.cast_signed(),
                open_page: open_page.cast_signed(),
                page,
                gap: self.gap,
                quiet_until: self.quiet_until,
            };
            changelog::write(&HEAD, &head, out);
            true
        } else if entity.kind() == EntityId::PAGE_KIND {
            changelog::write_if_some(&PAGE, self.seen.closed_page(entity.number()).as_ref(), out)
        } else {
            self.machine.as_ref().is_some_and(|machine| machine.save(entity, out))
        }
    }

    /// Takes all of a venue's entities, in the order of their ids. Afterwards `changed` has the
    /// entities that an upgrade has split off from old ones, and that the changelog does not have yet.
    pub fn load<'a>(id: Id, entities: impl Iterator<Item = (EntityId, &'a [u8])>) -> Result<Self, Damage> {
        let mut head = None;
        let mut pages = Vec::new();
        let mut of_machine = Vec::new();
        for (entity, stored) in entities {
            if entity == EntityId::HEAD {
                head = Some(changelog::read(&HEAD, stored)?);
            } else if entity.kind() == EntityId::PAGE_KIND {
                pages.push((entity.number(), changelog::read(&PAGE, stored)?));
            } else {
                of_machine.push((entity, stored));
            }
        }
        let head = head.ok_or_else(|| Damage::unreadable(format!("{id:?} has no head record")))?;
        pages.push((head.open_page.cast_unsigned(), head.page));
        let serials = Serials { salt: head.salt.cast_unsigned(), next: head.next_serial.cast_unsigned() };
        let machine = if of_machine.is_empty() { None } else { Some(M::load(of_machine.iter().copied())?) };

        let mut venue = Self {
            gap: head.gap,
            quiet_until: head.quiet_until,
            ..Self::new(id, machine, serials, SeenIds::load(&pages)?)
        };
        if let Some(machine) = &mut venue.machine {
            machine.take_changes(&mut venue.changed);
        }
        let is_new = |entity: &EntityId| of_machine.binary_search_by_key(entity, |(stored, _)| *stored).is_err();
        venue.changed = mem::take(&mut venue.changed).iter().copied().filter(is_new).collect();
        Ok(venue)
    }
}
