//! Checks the invariants that span partitions, such as that a flight has the seats which an itinerary says it has.
//!
//! Each side enters its amounts with opposite signs, so an account must come to nothing once all messages have arrived.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use crate::engine::CLOCK_SLACK_SECONDS;
use crate::values::{Id, Time};

/// The two sides of an account are written at most about this far apart, unless a worker is down.
pub(super) const SIDES_APART_SECONDS: u32 = 60;

/// The accounts that are open, by their rule and the two ids that they are about.
#[derive(Debug, Default)]
pub struct Ledger(BTreeMap<(&'static str, Id, Id), Account>);

/// An invariant: its name, and the words for an account that breaks it by some amount.
#[derive(Clone, Copy, Debug)]
pub struct Rule(pub &'static str, pub fn(&Id, &Id, i64) -> String);

#[derive(Debug)]
struct Account {
    rule: Rule,
    balance: i64,
    first_at: Time,
    last_at: Time,
}

#[derive(Debug)]
pub struct Breach {
    /// The name of the invariant, as `docs/testing.md` lists it.
    pub rule: &'static str,
    pub detail: String,
}

/// What the open accounts come to.
#[derive(Debug, Default)]
pub struct Closing {
    pub breaches: Vec<Breach>,
    pub pending: u64,
    pub beyond_retention: u64,
}

impl Ledger {
    pub fn enter(&mut self, rule: Rule, (one, other): (&Id, &Id), amount: i64, at: Time) {
        let account = Account { rule, balance: amount, first_at: at, last_at: at };
        self.add((rule.0, one.clone(), other.clone()), account);
    }

    pub fn append(&mut self, other: Self) {
        other.0.into_iter().for_each(|(key, account)| self.add(key, account));
    }

    /// No message that is still on its way has a cause before `settled_before`. Outcomes may be missing up to
    /// `trimmed_to`.
    pub fn close(self, settled_before: Time, trimmed_to: Option<Time>) -> Closing {
        let mut closing = Closing::default();
        for ((rule, one, other), account) in self.0.into_iter().filter(|(_, account)| account.balance != 0) {
            if account.last_at.plus_seconds(CLOCK_SLACK_SECONDS) >= settled_before {
                closing.pending += 1;
            } else if trimmed_to.is_some_and(|to| account.first_at <= to.plus_seconds(SIDES_APART_SECONDS)) {
                closing.beyond_retention += 1;
            } else {
                closing.breaches.push(Breach { rule, detail: account.rule.1(&one, &other, account.balance) });
            }
        }
        closing
    }

    fn add(&mut self, key: (&'static str, Id, Id), more: Account) {
        match self.0.entry(key) {
            Entry::Vacant(vacant) => _ = vacant.insert(more),
            Entry::Occupied(mut known) => {
                let account = known.get_mut();
                account.balance += more.balance;
                account.first_at = account.first_at.min(more.first_at);
                account.last_at = account.last_at.max(more.last_at);
            }
        }
    }
}
