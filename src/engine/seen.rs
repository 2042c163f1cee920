//! Remembers the event ids that a venue has seen within the deduplication window, as 64-bit hashes in pages.
//!
//! Only the last page changes, so the bytes stored for an event do not grow with the window.

use std::collections::VecDeque;

use hashbrown::HashTable;
use xxhash_rust::xxh3::xxh3_64;

use super::changelog::{Damage, EntityId, IdPage};
use crate::values::Time;

const IDS_PER_PAGE: usize = 32;
/// A sighting is the hash of an id (8 bytes) and the milliseconds since its page began (4 bytes).
const SIGHTING_BYTES: usize = 12;
/// No venue has that many events, and arithmetic on such numbers is far from overflowing.
const MAX_PAGE_NUMBER: u64 = 1 << 48;
/// This bounds what one event adds to a transaction when a busy day's ids all leave the window at once.
const MAX_PAGES_FORGOTTEN_AT_ONCE: usize = 16;

/// Returns the part of an event id by which repeats are recognised.
///
/// An id from a gateway is `http-` and 32 digits for the request's idempotency key, and then a dot and digests of the
/// request. Only the part before the dot counts here. Outcomes carry the whole id, so that every gateway can tell a
/// retry from another request that reuses the key.
pub fn identity(event_id: &str) -> &str {
    const KEY_END: usize = "http-".len() + 32;
    let is_from_gateway = event_id.as_bytes().get(KEY_END) == Some(&b'.') && event_id.starts_with("http-");
    if is_from_gateway { &event_id[..KEY_END] } else { event_id }
}

/// The recent event ids of one venue, by which it drops repeated events.
pub struct SeenIds {
    /// The oldest page comes first. There is always at least one: the last is the open page, which takes new ids.
    pages: VecDeque<IdPage>,
    /// This is the number of the oldest page. The others are numbered consecutively.
    first_page: u64,
    /// This has the [`position`] of each id's latest sighting.
    index: HashTable<u32>,
}

impl IdPage {
    fn len(&self) -> usize {
        self.sightings.len() / SIGHTING_BYTES
    }

    /// Returns the hash of the id in a slot, and when it was seen.
    fn sighting(&self, slot: usize) -> (u64, Time) {
        let (hash, rest) = self.sightings[slot * SIGHTING_BYTES..].split_first_chunk().expect("a whole sighting");
        let after_ms = u32::from_le_bytes(*rest.first_chunk().expect("a whole sighting"));
        (u64::from_le_bytes(*hash), self.since.plus_ms(after_ms.into()))
    }

    /// Adds a sighting, or returns `false` if the page is full or the time is out of the page's range.
    fn add(&mut self, hash: u64, at: Time) -> bool {
        if self.sightings.is_empty() {
            self.since = at;
        }
        match u32::try_from(at.ms_since(self.since)) {
            Ok(after_ms) if self.len() < IDS_PER_PAGE => {
                self.sightings.reserve_exact(IDS_PER_PAGE * SIGHTING_BYTES - self.sightings.len());
                self.sightings.extend_from_slice(&hash.to_le_bytes());
                self.sightings.extend_from_slice(&after_ms.to_le_bytes());
                true
            }
            _ => false,
        }
    }
}

impl SeenIds {
    pub fn new() -> Self {
        Self { pages: VecDeque::from([IdPage::default()]), first_page: 0, index: HashTable::new() }
    }

    /// Rebuilds the set from stored pages. Their numbers must be consecutive, and the last is the open one.
    pub fn load(pages: Vec<(u64, IdPage)>) -> Result<Self, Damage> {
        let first_page = pages.first().map_or(0, |(number, _)| *number);
        if first_page > MAX_PAGE_NUMBER {
            return Err(Damage::unreadable("a page of event ids has an impossible number"));
        }
        for (expected, (number, page)) in (first_page..).zip(&pages) {
            let is_whole = page.len() <= IDS_PER_PAGE && page.sightings.len().is_multiple_of(SIGHTING_BYTES);
            if *number != expected || !is_whole {
                return Err(Damage::unreadable("a page of event ids is missing or cut short"));
            }
        }
        let index = HashTable::with_capacity(pages.iter().map(|(_, page)| page.len()).sum());
        let mut seen = Self { pages: pages.into_iter().map(|(_, page)| page).collect(), first_page, index };
        for page in 0..seen.pages.len() {
            for slot in 0..seen.pages[page].len() {
                seen.index_sighting(page, slot);
            }
        }
        Ok(seen)
    }

    /// Remembers an id, or returns `false` if it was already admitted within the window. Pages that are closed or
    /// forgotten are added to `changed`.
    pub fn admit(&mut self, event_id: &str, now: Time, window_ms: i64, changed: &mut Vec<EntityId>) -> bool {
        let hash = xxh3_64(identity(event_id).as_bytes());
        if self.has_hash(hash, now, window_ms) {
            return false;
        }
        while !self.pages.back_mut().expect("there is an open page").add(hash, now) {
            changed.push(EntityId::of_any_kind(EntityId::PAGE_KIND, self.open_page().0));
            self.pages.push_back(IdPage::default());
            self.forget_before(now.plus_ms(-window_ms), changed);
        }
        let last_page = self.pages.len() - 1;
        let last_slot = self.pages[last_page].len() - 1;
        self.index_sighting(last_page, last_slot);
        true
    }

    pub fn has(&self, event_id: &str, now: Time, window_ms: i64) -> bool {
        self.has_hash(xxh3_64(identity(event_id).as_bytes()), now, window_ms)
    }

    pub fn last_sighting(&self) -> Option<Time> {
        let (_, page) = self.open_page();
        let last_slot = page.len().checked_sub(1)?;
        let (_, seen_at) = page.sighting(last_slot);
        Some(seen_at)
    }

    /// Forgets a bounded number of the oldest pages, whatever their age. If only the open page is then left, it is
    /// emptied too.
    pub fn forget_some(&mut self, changed: &mut Vec<EntityId>) {
        self.forget_before(Time::END, changed);
        if self.pages.len() == 1 {
            *self = Self { first_page: self.first_page, ..Self::new() };
            changed.push(EntityId::HEAD);
        }
    }

    /// Returns the page that takes new ids, and its number.
    pub fn open_page(&self) -> (u64, &IdPage) {
        let last = self.pages.len() - 1;
        (self.first_page + last as u64, &self.pages[last])
    }

    pub fn closed_page(&self, number: u64) -> Option<&IdPage> {
        let at = usize::try_from(number.checked_sub(self.first_page)?).ok()?;
        self.pages.get(at).filter(|_| at + 1 < self.pages.len())
    }

    fn has_hash(&self, hash: u64, now: Time, window_ms: i64) -> bool {
        let sighting = |position: &u32| sighting_at(&self.pages, self.first_page, *position);
        let earlier = self.index.find(hash, |position| sighting(position).0 == hash);
        earlier.is_some_and(|position| now.ms_since(sighting(position).1) <= window_ms)
    }

    /// Makes this sighting the one that the index has for its id. `page` counts from the oldest page that is kept.
    fn index_sighting(&mut self, page: usize, slot: usize) {
        let hash_at = |position: &u32| sighting_at(&self.pages, self.first_page, *position).0;
        let position = position(self.first_page + page as u64, slot);
        let hash = hash_at(&position);
        self.index.entry(hash, |other| hash_at(other) == hash, hash_at).insert(position);
    }

    /// Forgets a bounded number of the oldest closed pages, as long as all their sightings are before `horizon`.
    fn forget_before(&mut self, horizon: Time, changed: &mut Vec<EntityId>) {
        for _ in 0..MAX_PAGES_FORGOTTEN_AT_ONCE {
            let page = &self.pages[0];
            if self.pages.len() == 1 || (0..page.len()).rev().any(|slot| page.sighting(slot).1 >= horizon) {
                break;
            }
            for slot in 0..page.len() {
                let position = position(self.first_page, slot);
                // An id that came again after the window is indexed by its later sighting.
                if let Ok(entry) = self.index.find_entry(page.sighting(slot).0, |other| *other == position) {
                    entry.remove();
                }
            }
            changed.push(EntityId::of_any_kind(EntityId::PAGE_KIND, self.first_page));
            self.pages.pop_front();
            self.first_page += 1;
        }
    }
}

/// Numbers a slot across all pages. The number may wrap, since only its distance from the oldest page is used.
fn position(page_number: u64, slot: usize) -> u32 {
    (page_number * IDS_PER_PAGE as u64 + slot as u64) as u32
}

fn sighting_at(pages: &VecDeque<IdPage>, first_page: u64, at: u32) -> (u64, Time) {
    let at = at.wrapping_sub(position(first_page, 0)) as usize;
    pages[at / IDS_PER_PAGE].sighting(at % IDS_PER_PAGE)
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use rand::rngs::SmallRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn a_page_with_a_damaged_number_is_refused() {
        assert!(SeenIds::load(vec![(u64::MAX, IdPage::default())]).is_err());
    }

    #[test]
    fn it_agrees_with_a_map_of_first_sightings_and_stays_small() {
        const WINDOW_MS: i64 = 1_000;
        let mut rng = SmallRng::seed_from_u64(1);
        // Starting here makes the positions wrap.
        let mut seen = SeenIds::load(vec![((1 << 27) - 20, IdPage::default())]).unwrap();
        let mut model = HashMap::new();
        let mut now = Time::default();
        for _ in 0..50_000 {
            now = now.plus_ms(if rng.random_ratio(1, 5_000) { 1 << 33 } else { rng.random_range(0..10) });
            let id = rng.random_range(0..600).to_string();
            let is_new = model.get(&id).is_none_or(|first| now.ms_since(*first) > WINDOW_MS);
            assert_eq!(seen.admit(&id, now, WINDOW_MS, &mut Vec::new()), is_new);
            if is_new {
                model.insert(id, now);
            }
            assert!(seen.pages.len() <= 12, "{} pages", seen.pages.len());
        }
    }
}
