//! A page of event ids as it is kept in memory.

use crate::engine::changelog::IdPage;
use crate::values::Time;

pub const IDS_PER_PAGE: usize = 32;
/// A stored sighting is the hash of an id (8 bytes) and the milliseconds since its page began (4 bytes).
const SIGHTING_BYTES: usize = 12;
const TAG_BYTES: usize = 2;

/// It has the bytes of the stored form and no others. The first two of each hash, its *tag*, lie together, so that a
/// whole page is ruled out in a few instructions.
#[derive(Default)]
pub struct Page {
    tags: [u16; IDS_PER_PAGE],
    rests: Box<[[u8; SIGHTING_BYTES - TAG_BYTES]; IDS_PER_PAGE]>,
    since: Time,
    len: u8,
}

impl Page {
    /// Returns `None` if the stored page is too long or cut short.
    pub fn load(stored: &IdPage) -> Option<Self> {
        let (sightings, []) = stored.sightings.as_chunks() else { return None };
        let mut page = Self { since: stored.since, ..Self::default() };
        (sightings.len() <= IDS_PER_PAGE).then(|| {
            sightings.iter().for_each(|sighting| page.push(*sighting));
            page
        })
    }

    pub fn stored(&self) -> IdPage {
        let mut sightings = Vec::with_capacity(self.len() * SIGHTING_BYTES);
        for slot in 0..self.len() {
            sightings.extend_from_slice(&self.bytes_at(slot));
        }
        IdPage { since: self.since, sightings }
    }

    pub fn len(&self) -> usize {
        self.len.into()
    }

    pub fn hash_at(&self, slot: usize) -> u64 {
        u64::from_le_bytes(*self.bytes_at(slot).first_chunk().expect("a sighting has a hash"))
    }

    pub fn time_at(&self, slot: usize) -> Time {
        let after_ms = u32::from_le_bytes(*self.rests[slot].last_chunk().expect("a sighting has a time"));
        self.since.plus_ms(after_ms.into())
    }

    pub fn last_time(&self) -> Option<Time> {
        Some(self.time_at(self.len().checked_sub(1)?))
    }

    /// Returns the last slot that has this hash.
    #[inline]
    pub fn find(&self, hash: u64) -> Option<usize> {
        // With no branch in it, this compiles to vector instructions.
        let has_tag = self.tags.iter().fold(false, |found, tag| found | (*tag == hash as u16));
        if has_tag { (0..self.len()).rfind(|slot| self.hash_at(*slot) == hash) } else { None }
    }

    /// Adds a sighting, or returns `false` if the page is full or the time is out of the page's range.
    pub fn add(&mut self, hash: u64, at: Time) -> bool {
        if self.len == 0 {
            self.since = at;
        }
        let after_ms = u32::try_from(at.ms_since(self.since)).ok().filter(|_| self.len() < IDS_PER_PAGE);
        let Some(after_ms) = after_ms else { return false };
        let mut sighting = [0; SIGHTING_BYTES];
        sighting[..8].copy_from_slice(&hash.to_le_bytes());
        sighting[8..].copy_from_slice(&after_ms.to_le_bytes());
        self.push(sighting);
        true
    }

    fn push(&mut self, [low, high, rest @ ..]: [u8; SIGHTING_BYTES]) {
        let slot = self.len();
        (self.tags[slot], self.rests[slot]) = (u16::from_le_bytes([low, high]), rest);
        self.len += 1;
    }

    fn bytes_at(&self, slot: usize) -> [u8; SIGHTING_BYTES] {
        let mut sighting = [0; SIGHTING_BYTES];
        sighting[..TAG_BYTES].copy_from_slice(&self.tags[slot].to_le_bytes());
        sighting[TAG_BYTES..].copy_from_slice(&self.rests[slot]);
        sighting
    }
}
