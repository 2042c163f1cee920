//! Reservations that were cancelled or missed. They are kept so that a host can undo that, and so that the guest's
//! page can say what has happened.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::Reservation;
use crate::engine::TrackedMap;
use crate::rules::restaurant::ending::Ending;
use crate::rules::restaurant::ids::{PartyId, ReservationNo};
use crate::rules::restaurant::profile::Profile;
use crate::values::{Phone, Time};

const KEPT_AFTER_ITS_TIME_SECONDS: u32 = 6 * 3600;
/// After so long, nothing is kept that says who the guest is.
const UNDO_SECONDS: u32 = 24 * 3600;
/// Beyond this many, the one whose deadline is next goes at once.
const MAX_ENDED: usize = 20_000;

#[derive(Default)]
pub struct EndedReservations {
    all: TrackedMap<ReservationNo, Ended>,
    by_party: HashMap<PartyId, ReservationNo>,
    deadlines: BTreeSet<(Time, ReservationNo)>,
}

/// Its reservation has no table, since that would not outlast a new floor plan.
pub struct Ended {
    pub reservation: Reservation,
    pub ending: Ending,
    pub at: Time,
    /// Whether it still has its guest's details, without which it cannot be put back.
    pub is_whole: bool,
}

impl Ended {
    fn forget_at(&self) -> Time {
        self.reservation.ends_at.max(self.at).plus_seconds(KEPT_AFTER_ITS_TIME_SECONDS)
    }

    fn deadline(&self) -> Time {
        if self.is_whole { self.forget_at().min(self.at.plus_seconds(UNDO_SECONDS)) } else { self.forget_at() }
    }
}

impl EndedReservations {
    pub fn get(&self, number: ReservationNo) -> Option<&Ended> {
        self.all.get(number)
    }

    pub fn find(&self, party_id: &PartyId) -> Option<(ReservationNo, &Ended)> {
        self.by_party.get(party_id).map(|number| (*number, &self.all[*number]))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Ended> {
        self.deadlines.iter().map(|(_, number)| &self.all[*number])
    }

    pub fn next_deadline(&self) -> Option<Time> {
        self.deadlines.first().map(|(at, _)| *at)
    }

    pub fn add(&mut self, number: ReservationNo, mut ended: Ended) {
        self.take(&ended.reservation.party_id);
        if self.all.len() >= MAX_ENDED {
            self.forget_by(Time::END, 1);
        }
        ended.reservation.table = None;
        self.by_party.insert(ended.reservation.party_id.clone(), number);
        self.deadlines.insert((ended.deadline(), number));
        self.all.insert(number, ended);
    }

    pub fn take(&mut self, party_id: &PartyId) -> Option<Ended> {
        let number = self.by_party.remove(party_id)?;
        let ended = self.all.remove(number)?;
        self.deadlines.remove(&(ended.deadline(), number));
        Some(ended)
    }

    /// Forgets at most `limit` of those that are due by `time`, or only their guests.
    pub fn forget_by(&mut self, time: Time, limit: usize) {
        for _ in 0..limit {
            let Some(&(_, number)) = self.deadlines.first().filter(|(at, _)| *at <= time) else { return };
            let ended = self.take(&self.all[number].reservation.party_id.clone()).expect("it has a deadline");
            if ended.forget_at() > time {
                self.add_without_guest(number, ended);
            }
        }
    }

    /// Forgets the guest of each that has this phone, and returns their parties.
    pub fn forget_guest(&mut self, phone: Phone) -> Vec<PartyId> {
        let own = self.iter().map(|ended| &ended.reservation).filter(|it| it.phone == Some(phone));
        let parties = Vec::from_iter(own.map(|it| it.party_id.clone()));
        for party in &parties {
            let number = self.by_party[party];
            let ended = self.take(party).expect("it was just found");
            self.add_without_guest(number, ended);
        }
        parties
    }

    fn add_without_guest(&mut self, number: ReservationNo, mut ended: Ended) {
        let reservation = &mut ended.reservation;
        (reservation.name, reservation.phone, reservation.profile) = (None, None, Profile::NONE);
        self.add(number, Ended { is_whole: false, ..ended });
    }

    pub fn take_changes(&mut self) -> impl Iterator<Item = ReservationNo> {
        self.all.take_changes()
    }
}
