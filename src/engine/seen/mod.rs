//! Remembers the event ids that a venue has seen within the deduplication window, as 64-bit hashes in pages.
//!
//! Only the last page changes, so the bytes stored for an event do not grow with the window.

mod page;

use std::collections::VecDeque;

use hashbrown::HashTable;
use xxhash_rust::xxh3::xxh3_64;

use super::changelog::{Damage, EntityId, IdPage};
use crate::values::Time;
use page::{IDS_PER_PAGE, Page};

/// No venue has that many events, and arithmetic on such numbers is far from overflowing.
const MAX_PAGE_NUMBER: u64 = 1 << 48;
/// This bounds what one step adds to a transaction when a busy day's ids all leave the window at once.
const MAX_PAGES_FORGOTTEN_AT_ONCE: usize = 16;
/// Up to so many pages are looked through for each id. A venue with more has an index, which costs memory.
const MAX_PAGES_WITHOUT_INDEX: usize = 768;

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
    pages: VecDeque<Page>,
    /// This is the number of the oldest page. The others are numbered consecutively.
    first_page: u64,
    /// This has the [`position`] of each id's latest sighting.
    index: Option<HashTable<u32>>,
}

impl SeenIds {
    pub fn new() -> Self {
        Self { pages: VecDeque::from([Page::default()]), first_page: 0, index: None }
    }

    /// Rebuilds the set from stored pages. Their numbers must be consecutive, and the last is the open one.
    pub fn load(stored: &[(u64, IdPage)]) -> Result<Self, Damage> {
        let first_page = stored.first().map_or(0, |(number, _)| *number);
        if first_page > MAX_PAGE_NUMBER {
            return Err(Damage::unreadable("a page of event ids has an impossible number"));
        }
        let mut pages = VecDeque::with_capacity(stored.len());
        for (expected, (number, page)) in (first_page..).zip(stored) {
            let page = Page::load(page).filter(|_| *number == expected);
            pages.push_back(page.ok_or_else(|| Damage::unreadable("a page of event ids is missing or cut short"))?);
        }
        let mut seen = Self { pages, first_page, index: None };
        seen.fit_to_size();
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
            changed.push(EntityId::of_any_kind(EntityId::PAGE_KIND, self.open_number()));
            // Doubling would leave much of the list empty.
            if self.pages.len() == self.pages.capacity() {
                self.pages.reserve_exact(1 + self.pages.len() / 8);
            }
            self.pages.push_back(Page::default());
            self.forget_before(now.plus_ms(-window_ms), changed);
        }
        let last_page = self.pages.len() - 1;
        self.index_sighting(last_page, self.pages[last_page].len() - 1);
        true
    }

    pub fn has(&self, event_id: &str, now: Time, window_ms: i64) -> bool {
        self.has_hash(xxh3_64(identity(event_id).as_bytes()), now, window_ms)
    }

    pub fn last_sighting(&self) -> Option<Time> {
        self.pages.back()?.last_time()
    }

    /// Returns when to call [`SeenIds::forget_before`] if no new page has done so by then. That is an eighth of the
    /// window after the oldest closed page has left it, so that one call forgets many.
    pub fn next_cleanup(&self, window_ms: i64) -> Option<Time> {
        let oldest = self.pages.front().filter(|_| self.pages.len() > 1)?;
        Some(oldest.last_time().unwrap_or_default().plus_ms(window_ms + window_ms / 8 + 1))
    }

    /// Forgets a bounded number of the oldest closed pages, as long as their last sightings are before `horizon`.
    pub fn forget_before(&mut self, horizon: Time, changed: &mut Vec<EntityId>) {
        for _ in 0..MAX_PAGES_FORGOTTEN_AT_ONCE.min(self.pages.len() - 1) {
            let Some(page) = self.pages.pop_front_if(|page| page.last_time().is_none_or(|last| last < horizon)) else {
                break;
            };
            if let Some(index) = &mut self.index {
                for slot in 0..page.len() {
                    // An id that came again after the window is indexed by its later sighting.
                    let own = position(self.first_page, slot);
                    if let Ok(entry) = index.find_entry(page.hash_at(slot), |other| *other == own) {
                        entry.remove();
                    }
                }
            }
            changed.push(EntityId::of_any_kind(EntityId::PAGE_KIND, self.first_page));
            self.first_page += 1;
        }
        self.fit_to_size();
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
    pub fn open_page(&self) -> (u64, IdPage) {
        (self.open_number(), self.pages[self.pages.len() - 1].stored())
    }

    pub fn closed_page(&self, number: u64) -> Option<IdPage> {
        let at = usize::try_from(number.checked_sub(self.first_page)?).ok()?;
        self.pages.get(at).filter(|_| at + 1 < self.pages.len()).map(Page::stored)
    }

    fn open_number(&self) -> u64 {
        self.first_page + self.pages.len() as u64 - 1
    }

    fn has_hash(&self, hash: u64, now: Time, window_ms: i64) -> bool {
        let latest = match &self.index {
            Some(index) => {
                let locate = |position: &u32| locate(&self.pages, self.first_page, *position);
                index.find(hash, |position| hash_at(locate(position)) == hash).map(locate)
            }
            None => self.pages.iter().rev().find_map(|page| Some((page, page.find(hash)?))),
        };
        latest.is_some_and(|(page, slot)| now.ms_since(page.time_at(slot)) <= window_ms)
    }

    /// Makes or drops the index, and gives back the memory of a list that has shrunk.
    fn fit_to_size(&mut self) {
        let count = self.pages.len();
        if count < self.pages.capacity() / 2 {
            self.pages.shrink_to(count + count / 8);
        }
        if count < MAX_PAGES_WITHOUT_INDEX / 2 {
            self.index = None;
        } else if count > MAX_PAGES_WITHOUT_INDEX && self.index.is_none() {
            self.index = Some(HashTable::with_capacity(count * IDS_PER_PAGE));
            for page in 0..count {
                (0..self.pages[page].len()).for_each(|slot| self.index_sighting(page, slot));
            }
        }
    }

    /// Makes this sighting the one that the index has for its id. `page` counts from the oldest page that is kept.
    fn index_sighting(&mut self, page: usize, slot: usize) {
        let Some(index) = &mut self.index else { return };
        let hash_of = |position: &u32| hash_at(locate(&self.pages, self.first_page, *position));
        let hash = self.pages[page].hash_at(slot);
        index
            .entry(hash, |other| hash_of(other) == hash, hash_of)
            .insert(position(self.first_page + page as u64, slot));
    }
}

/// Numbers a slot across all pages. The number may wrap, since only its distance from the oldest page is used.
fn position(page_number: u64, slot: usize) -> u32 {
    (page_number * IDS_PER_PAGE as u64 + slot as u64) as u32
}

fn locate(pages: &VecDeque<Page>, first_page: u64, at: u32) -> (&Page, usize) {
    let at = at.wrapping_sub(position(first_page, 0)) as usize;
    (&pages[at / IDS_PER_PAGE], at % IDS_PER_PAGE)
}

fn hash_at((page, slot): (&Page, usize)) -> u64 {
    page.hash_at(slot)
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use rand::rngs::SmallRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn a_page_with_a_damaged_number_is_refused() {
        assert!(SeenIds::load(&[(u64::MAX, IdPage::default())]).is_err());
    }

    #[test]
    fn it_agrees_with_a_map_of_first_sightings_and_stays_small() {
        const WINDOW_MS: i64 = 1_000;
        let mut rng = SmallRng::seed_from_u64(1);
        // Starting here makes the positions wrap.
        let mut seen = SeenIds::load(&[((1 << 27) - 20, IdPage::default())]).unwrap();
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

    #[test]
    fn it_has_an_index_only_while_it_is_large_and_answers_the_same_with_it_and_after_a_load() {
        const WINDOW_MS: i64 = 1_000;
        // Starting here makes the positions wrap.
        let mut seen = SeenIds::load(&[((1 << 27) - 20, IdPage::default())]).unwrap();
        let at = |number: usize| Time::from_ms(number as i64 / 40);
        let full = (MAX_PAGES_WITHOUT_INDEX + 2) * IDS_PER_PAGE;
        for number in 0..full {
            assert!(seen.admit(&number.to_string(), at(number), WINDOW_MS, &mut Vec::new()));
        }
        let mut stored =
            Vec::from_iter((seen.first_page..).map_while(|number| Some((number, seen.closed_page(number)?))));
        stored.push(seen.open_page());

        for mut seen in [SeenIds::load(&stored).unwrap(), seen] {
            assert!(seen.index.is_some());
            for (now_ms, has_index) in [(1_200, true), (1_550, false)] {
                let now = Time::from_ms(now_ms);
                while seen.next_cleanup(WINDOW_MS).is_some_and(|due| due <= now) {
                    seen.forget_before(now.plus_ms(-WINDOW_MS), &mut Vec::new());
                }
                assert_eq!(seen.index.is_some(), has_index);
                for number in (0..full).step_by(37) {
                    assert_eq!(seen.has(&number.to_string(), now, WINDOW_MS), now.ms_since(at(number)) <= WINDOW_MS);
                }
            }
        }
    }
}
