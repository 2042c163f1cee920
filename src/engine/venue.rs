use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::changelog::{self, Damage, EntityId, HEAD, Head, PAGE};
use super::machine::{Effects, Machine, Serials, Turn};
use super::seen::Seen;
use super::tally::Measure;
use crate::values::{Id, Time};

const DUPLICATES: Measure = Measure::new("maitred_duplicates_total");

/// A machine with what the runtime keeps for it: the ids it has seen and the ids it gives out.
pub struct Venue<M> {
    pub id: Id,
    pub machine: M,
    /// The entities to store with the next commit, with repeats.
    pub changed: Vec<EntityId>,
    serials: Serials,
    seen: Seen,
}

/// The times at which an event applies.
#[derive(Clone, Copy)]
pub struct Moment {
    pub clock: Time,
    pub wall: Time,
    pub dedup_window_ms: i64,
}

impl<M: Machine> Venue<M> {
    /// Applies a command to a venue that does not exist. Unless the command founds it, nothing is
    /// remembered, so the event can be sent again.
    pub fn open(
        id: &Id,
        event_id: &Id,
        command: M::Command,
        now: Moment,
        effects: &mut Effects<M::Outcome>,
    ) -> Option<Self> {
        let mut serials = Serials { salt: xxh3_64_with_seed(id.as_bytes(), xxh3_64(event_id.as_bytes())), next: 1 };
        let mut changed = vec![EntityId::HEAD];
        let mut turn = Turn {
            venue_id: id,
            event_id: Some(event_id),
            at: now.clock,
            hold_start: now.clock.max(now.wall),
            serials: &mut serials,
            changed: &mut changed,
            effects,
        };
        let machine = M::open(command, &mut turn)?;
        let mut seen = Seen::new();
        seen.admit(event_id, now.clock, now.dedup_window_ms, &mut changed);
        Some(Self { id: id.clone(), machine, changed, serials, seen })
    }

    /// Every deadline before `now.clock` must have been fired.
    pub fn apply(&mut self, event_id: &Id, command: M::Command, now: Moment, effects: &mut Effects<M::Outcome>) {
        let is_new = self.seen.admit(event_id, now.clock, now.dedup_window_ms, &mut self.changed);
        let (machine, mut turn) = self.turn(Some(event_id), now.clock, now.wall, effects);
        if is_new {
            turn.changed(EntityId::HEAD);
            machine.apply(command, &mut turn);
        } else {
            turn.count(DUPLICATES);
        }
    }

    /// Fires the next deadline, which is `deadline`.
    pub fn fire(&mut self, deadline: Time, wall: Time, effects: &mut Effects<M::Outcome>) {
        let (machine, mut turn) = self.turn(None, deadline, wall, effects);
        turn.changed(EntityId::HEAD);
        machine.fire(&mut turn);
    }

    fn turn<'a>(
        &'a mut self,
        event_id: Option<&'a Id>,
        at: Time,
        wall: Time,
        effects: &'a mut Effects<M::Outcome>,
    ) -> (&'a mut M, Turn<'a, M::Outcome>) {
        let Self { id, machine, changed, serials, .. } = self;
        (machine, Turn { venue_id: id, event_id, at, hold_start: at.max(wall), serials, changed, effects })
    }

    /// Appends an entity's stored form, or answers `false` if it no longer exists.
    pub fn save(&self, entity: EntityId, out: &mut Vec<u8>) -> bool {
        if entity == EntityId::HEAD {
            let (open_page, page) = self.seen.open_page();
            let head = Head {
                salt: self.serials.salt.cast_signed(),
                next_serial: self.serials.next.cast_signed(),
                open_page: open_page.cast_signed(),
                page: page.clone(),
            };
            changelog::write(&HEAD, &head, out);
            true
        } else if entity.kind() == EntityId::PAGE_KIND {
            self.seen.closed_page(entity.number()).map(|page| changelog::write(&PAGE, page, out)).is_some()
        } else {
            self.machine.save(entity, out)
        }
    }

    /// Takes all of a venue's entities, in the order of their ids.
    pub fn load<'a>(id: Id, entities: impl Iterator<Item = (EntityId, &'a [u8])>) -> Result<Self, Damage> {
        let (mut head, mut pages, mut others) = (None, Vec::new(), Vec::new());
        for (entity, stored) in entities {
            if entity == EntityId::HEAD {
                head = Some(changelog::read(&HEAD, stored)?);
            } else if entity.kind() == EntityId::PAGE_KIND {
                pages.push((entity.number(), changelog::read(&PAGE, stored)?));
            } else {
                others.push((entity, stored));
            }
        }
        let head = head.ok_or_else(|| Damage::unreadable(format!("{id:?} has no head record")))?;
        pages.push((head.open_page.cast_unsigned(), head.page));
        Ok(Self {
            id,
            machine: M::load(others.into_iter())?,
            changed: Vec::new(),
            serials: Serials { salt: head.salt.cast_unsigned(), next: head.next_serial.cast_unsigned() },
            seen: Seen::load(pages)?,
        })
    }
}
