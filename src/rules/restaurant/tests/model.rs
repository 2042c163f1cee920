//! This is the reference model that `properties` compares the rules with. It implements the waitlist a second time,
//! as plainly as possible and with no regard for speed. Times are in seconds, and an outcome is a line such as
//! `offered ana T1`.

use std::collections::HashMap;

use crate::rules::restaurant::RestaurantEvent;
use crate::wire::{Count, Text};

/// A visit that has no outcome for this long is ended as abandoned.
const TWO_DAYS: i64 = 48 * 3600;
/// So is a wait of this length.
const SIX_HOURS: i64 = 6 * 3600;

/// The model holds the state of one restaurant. Its methods name a party by its index in `parties`.
#[derive(Default)]
pub struct Model {
    /// This is the latest `configure` event, or `None` while the restaurant does not exist.
    configuration: Option<RestaurantEvent>,
    /// The parties are kept in order of arrival.
    parties: Vec<Party>,
    /// These have lately left, each at its time, and can still be seated.
    departed: Vec<(i64, Party)>,
    joins: u32,
    /// This maps each event id to the time at which its deduplication window began.
    seen: HashMap<String, i64>,
    clock: i64,
    is_paused: bool,
    /// The outcomes of the current event collect here.
    outcomes: Vec<String>,
}

/// A party waits if it has no table, holds an offer if it has a table and a deadline, and is otherwise seated.
#[derive(Default)]
struct Party {
    number: u32,
    id: String,
    size: i32,
    joined_at: i64,
    /// The own time of the latest event that has seated it, of those that had one.
    sat_down_at: Option<i64>,
    touched_at: i64,
    table: Option<String>,
    deadline: Option<i64>,
    confirmed: bool,
    has_finished: bool,
    requeued: bool,
}

impl Party {
    fn is_seated(&self) -> bool {
        self.table.is_some() && self.deadline.is_none()
    }
}

fn refuse_if(condition: bool, code: &'static str) -> Result<(), &'static str> {
    if condition { Err(code) } else { Ok(()) }
}

fn text(field: &Option<Text>) -> Option<String> {
    field.as_ref().map(|text| text.0.to_string())
}

/// Returns the id and the capacity of each table in a `configure` event.
fn tables(configuration: &RestaurantEvent) -> Vec<(String, i32)> {
    configuration.tables.iter().flatten().map(|table| (table.id.0.to_string(), table.capacity.0)).collect()
}

impl Model {
    /// Handles the deadlines that have passed and then the event, and returns the outcomes of both.
    pub fn apply(&mut self, event: &RestaurantEvent, at: i64, dedup_seconds: i64) -> Vec<String> {
        let now = at.max(self.clock);
        while let Some(deadline) = self.deadlines().min().filter(|end| *end < now) {
            self.clock = self.clock.max(deadline);
            let has_waited_too_long =
                |party: &Party| party.table.is_none() && party.joined_at + SIX_HOURS <= self.clock;
            if let Some(party) = self.parties.iter().position(has_waited_too_long) {
                self.force_end(party, "abandoned");
                continue;
            }
            while let Some(party) = self.parties.iter().position(|party| party.touched_at + TWO_DAYS == deadline) {
                self.force_end(party, "abandoned");
            }
            self.expire_holds();
        }
        let id = event.event_id.0.to_string();
        let is_known = self.configuration.is_some() || event.kind == "configure";
        if is_known || !self.seen.is_empty() {
            self.clock = now;
        }
        let is_new = self.seen.get(&id).is_none_or(|first| now - first > dedup_seconds);
        if event.kind != "tick" && is_new {
            self.seen.extend(is_known.then_some((id, now)));
            let result = if is_known { self.execute(event) } else { Err("unknown_restaurant") };
            match result {
                Ok(()) => self.offer_tables(&[]),
                Err(code) => self.outcomes.push(format!("rejected {code}")),
            }
        }
        std::mem::take(&mut self.outcomes)
    }

    /// Returns the times at which holds expire and visits are abandoned. Holds do not expire during a pause.
    fn deadlines(&self) -> impl Iterator<Item = i64> {
        let mut deadlines = Vec::new();
        for party in &self.parties {
            if !self.is_paused {
                deadlines.extend(party.deadline);
            }
            deadlines.push(party.touched_at + TWO_DAYS);
            deadlines.extend(party.table.is_none().then_some(party.joined_at + SIX_HOURS));
        }
        deadlines.into_iter()
    }

    /// Returns the id and the capacity of each table that the restaurant has now.
    fn floor(&self) -> Vec<(String, i32)> {
        self.configuration.as_ref().map(tables).unwrap_or_default()
    }

    /// Returns a setting from the latest `configure` event, or `default` if that left it out.
    fn setting(&self, field: impl Fn(&RestaurantEvent) -> Option<Count>, default: i32) -> i64 {
        self.configuration.as_ref().and_then(field).map_or(default, |count| count.0).into()
    }

    /// Returns the party that sits at the table or has been offered it.
    fn party_at(&self, table: &str) -> Option<usize> {
        self.parties.iter().position(|party| party.table.as_deref() == Some(table))
    }

    /// Records an outcome about a party, which also postpones the time at which its visit is abandoned.
    fn record(&mut self, kind: &str, party: usize) {
        self.parties[party].touched_at = self.clock;
        let Party { id, table, .. } = &self.parties[party];
        let line = format!("{kind} {id} {}", table.as_deref().unwrap_or_default());
        self.outcomes.push(line.trim_end().to_owned());
    }

    /// Adds a party to the end of the line, and returns its index.
    fn add_party(&mut self, id: String, size: i32) -> usize {
        self.departed.retain(|(_, party)| party.id != id);
        self.joins += 1;
        self.parties.push(Party { number: self.joins, id, size, joined_at: self.clock, ..Party::default() });
        self.parties.len() - 1
    }

    /// Returns a party that has left by mistake to its old place. After a meal, a size may show that it is another.
    fn take_back(&mut self, id: &str, size: Option<i32>) -> Option<usize> {
        let is_back = |(at, party): &(i64, Party)| {
            let is_same = !party.has_finished || size.is_none_or(|size| size == party.size && self.clock <= at + 300);
            party.id == id && self.clock <= at + 1800 && is_same
        };
        let (_, party) = self.departed.remove(self.departed.iter().position(is_back)?);
        let sat_down_at = party.sat_down_at.filter(|_| party.is_seated());
        let place = self.parties.partition_point(|other| other.number < party.number);
        self.parties.insert(place, Party { table: None, sat_down_at, has_finished: false, ..party });
        Some(place)
    }

    /// Records the last outcome of a visit, and takes the party out.
    fn end_visit(&mut self, kind: &str, party: usize) {
        self.record(kind, party);
        let party = self.parties.remove(party);
        self.departed.retain(|(_, other)| !(party.is_seated() && other.is_seated() && other.table == party.table));
        self.departed.push((self.clock, party));
    }

    /// Appends a cause to the latest outcome.
    fn add_cause(&mut self, code: &str) {
        self.outcomes.last_mut().unwrap().push_str(&format!(" ({code})"));
    }

    /// Ends a visit at any stage, and gives `code` as the cause.
    fn force_end(&mut self, party: usize, code: &str) {
        let kind = if self.parties[party].is_seated() { "finished" } else { "cancelled" };
        self.record(kind, party);
        self.parties.remove(party);
        self.add_cause(code);
    }

    /// Returns the smallest party that waits, and the earliest one if several have that size.
    fn smallest_waiting(&self) -> Option<usize> {
        let waiting = (0..self.parties.len()).filter(|party| self.parties[*party].table.is_none());
        waiting.min_by_key(|party| self.parties[*party].size)
    }

    /// Removes the restaurant, after ending the visits of those who wait and then of those who have a table.
    fn remove(&mut self) {
        self.outcomes.push("removed".into());
        while let Some(party) = self.smallest_waiting() {
            self.force_end(party, "removed");
        }
        for (table, _) in self.floor() {
            if let Some(party) = self.party_at(&table) {
                self.force_end(party, "removed");
            }
        }
        self.configuration = None;
        self.departed.clear();
        self.is_paused = false;
    }

    /// Ends a pause, and gives every open offer its full time again.
    fn resume(&mut self) {
        self.outcomes.push("resumed".into());
        if !self.is_paused {
            return;
        }
        self.is_paused = false;
        let hold = self.setting(|config| config.hold_seconds, 300);
        let arrival = self.setting(|config| config.arrival_seconds, 600);
        for (table, _) in self.floor() {
            if let Some(party) = self.party_at(&table).filter(|party| self.parties[*party].deadline.is_some()) {
                let Party { deadline, confirmed, .. } = &mut self.parties[party];
                let seconds = if *confirmed { hold.max(arrival) } else { hold };
                *deadline = (*deadline).max(Some(self.clock + seconds));
                self.record("extended", party);
                self.add_cause("resumed");
            }
        }
    }

    /// Takes an offer away from a party, which then waits at its old place in line.
    fn put_back(&mut self, kind: &str, party: usize) {
        self.record(kind, party);
        self.parties[party].table = None;
        self.parties[party].deadline = None;
    }

    fn has_table(&self, id: &str) -> bool {
        self.floor().iter().any(|(table, _)| table == id)
    }

    /// Returns whether any table, free or not, is large enough for a party of this size.
    fn has_table_for(&self, size: i32) -> bool {
        self.floor().iter().any(|(_, capacity)| *capacity >= size)
    }

    /// Carries out an event, or returns the code with which it is refused.
    fn execute(&mut self, event: &RestaurantEvent) -> Result<(), &'static str> {
        let id = text(&event.party_id);
        let size = event.size.map(|size| size.0);
        let party = self.parties.iter().position(|party| Some(&party.id) == id.as_ref()).ok_or("unknown_party");
        let table = text(&event.table_id);
        let own_time = event.at.map(|at| (at.ms() / 1000).min(self.clock)).filter(|at| *at > 0);
        let sitting = table.as_deref().and_then(|table| self.party_at(table)).map(|party| &self.parties[party]);
        let is_stale = own_time.is_some() && sitting.is_some_and(|sitting| sitting.sat_down_at > own_time);
        refuse_if(table.as_deref().is_some_and(|table| !self.has_table(table)), "unknown_table")?;
        match (event.kind.as_str(), table) {
            ("configure", _) => {
                let is_lost =
                    |table: &(String, i32)| self.party_at(&table.0).is_some() && !tables(event).contains(table);
                refuse_if(self.floor().iter().any(is_lost), "table_in_use")?;
                self.configuration = Some(event.clone());
                let is_anyone_stranded =
                    self.parties.iter().any(|party| party.table.is_none() && !self.has_table_for(party.size));
                self.outcomes.push(if is_anyone_stranded { "configured with a warning" } else { "configured" }.into());
            }
            ("pause", _) => {
                self.is_paused = true;
                self.outcomes.push("paused".into());
            }
            ("resume", _) => self.resume(),
            ("remove", _) => self.remove(),
            ("join", _) => {
                let age = event.at.map_or(0, |at| self.clock - at.ms() / 1000);
                refuse_if(age > self.setting(|config| config.max_join_age_seconds, i32::MAX), "join_too_old")?;
                refuse_if(party.is_ok(), "party_already_active")?;
                refuse_if(self.floor().iter().all(|table| Some(table.1) < size), "party_too_large")?;
                let party = self.add_party(id.unwrap(), size.unwrap());
                self.record("queued", party);
                if text(&event.phone).is_some_and(|phone| phone == "none") {
                    self.outcomes.last_mut().unwrap().push_str(" with a warning");
                }
            }
            ("confirm", _) => {
                let later = self.clock + self.setting(|config| config.arrival_seconds, 600);
                let Party { deadline, confirmed, .. } = &mut self.parties[party?];
                let hold_ends_at = deadline.ok_or("not_notified")?;
                refuse_if(*confirmed, "already_confirmed")?;
                *deadline = Some(hold_ends_at.max(later));
                *confirmed = true;
                self.record("extended", party?);
            }
            ("seat", None) => {
                self.parties[party?].deadline.take().ok_or("not_notified")?;
                self.parties[party?].sat_down_at = own_time;
                self.record("seated", party?);
            }
            ("seat", Some(table)) => {
                refuse_if(is_stale && self.party_at(&table) != party.ok(), "stale_signal")?;
                let party = match (party.ok().or_else(|| self.take_back(id.as_deref()?, size)), size) {
                    (Some(party), _) => party,
                    (None, Some(size)) => self.add_party(id.unwrap(), size),
                    (None, None) => return Err("unknown_party"),
                };
                let other = self.party_at(&table);
                refuse_if(other == Some(party) && self.parties[party].deadline.is_none(), "already_seated")?;
                self.parties[party].table = Some(table);
                self.parties[party].deadline = None;
                self.parties[party].size = size.unwrap_or(self.parties[party].size);
                self.parties[party].sat_down_at = own_time.or(self.parties[party].sat_down_at);
                self.record("seated", party);
                match other.filter(|other| *other != party) {
                    Some(other) if self.parties[other].deadline.is_some() => self.put_back("withdrawn", other),
                    Some(other) => self.end_visit("finished", other),
                    None => {}
                }
            }
            ("cancel", _) => {
                refuse_if(self.parties[party?].is_seated(), "already_seated")?;
                self.end_visit("cancelled", party?);
            }
            // The only type of event that remains is `free_table`.
            (_, table) => {
                let occupant =
                    self.party_at(&table.unwrap()).filter(|occupant| self.parties[*occupant].deadline.is_none());
                let occupant = occupant.ok_or("table_not_occupied")?;
                refuse_if(is_stale || id.is_some() && party != Ok(occupant), "stale_signal")?;
                self.parties[occupant].has_finished = true;
                self.end_visit("finished", occupant);
            }
        }
        Ok(())
    }

    /// Ends the holds that run out now, and offers their tables again.
    fn expire_holds(&mut self) {
        if self.is_paused {
            return;
        }
        let mut put_back = Vec::new();
        for (table, _) in self.floor() {
            let Some(party) = self.party_at(&table).filter(|party| self.parties[*party].deadline == Some(self.clock))
            else {
                continue;
            };
            if self.configuration.as_ref().is_some_and(|config| config.on_expiry.is_some())
                && !self.parties[party].requeued
                && self.clock < self.parties[party].joined_at + SIX_HOURS
            {
                self.parties[party].requeued = true;
                put_back.push(self.parties[party].id.clone());
                self.put_back("expired", party);
            } else {
                self.end_visit("expired", party);
            }
        }
        // The other parties get the first chance at the tables, before those whose holds have just expired.
        self.offer_tables(&put_back);
        self.offer_tables(&[]);
    }

    /// Offers each free table, from the smallest up, to a waiting party whose id is not in `except`.
    fn offer_tables(&mut self, except: &[String]) {
        if self.is_paused || self.configuration.as_ref().is_some_and(|config| config.mode.is_some()) {
            return;
        }
        let hold = self.setting(|config| config.hold_seconds, 300);
        let mut floor = self.floor();
        floor.sort_by_key(|(_, capacity)| *capacity);
        for (table, capacity) in floor {
            if self.party_at(&table).is_some() {
                continue;
            }
            if let Some(chosen) = self.choose_party(capacity, except) {
                let party = &mut self.parties[chosen];
                party.table = Some(table);
                party.deadline = Some(self.clock + hold);
                party.confirmed = false;
                self.record("offered", chosen);
            }
        }
    }

    /// Chooses among the waiting parties that fit a table. It prefers the earliest that has waited beyond the aging
    /// limit, then the earliest that fills the table exactly, and then the earliest of all.
    fn choose_party(&self, capacity: i32, except: &[String]) -> Option<usize> {
        let aging = self.setting(|config| config.aging_seconds, 1800);
        let fits = |party: &Party| party.table.is_none() && party.size <= capacity && !except.contains(&party.id);
        let aged = self.parties.iter().position(|party| fits(party) && self.clock - party.joined_at > aging);
        let exact = self.parties.iter().position(|party| fits(party) && party.size == capacity);
        let earliest = self.parties.iter().position(fits);
        aged.or(exact).or(earliest)
    }
}
