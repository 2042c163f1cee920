//! What a snapshot says, in a form that can be kept and compared with the next one.
//!
//! Times and phones are read first. So a file that was only saved in another way says the same as before, and one that
//! is read in a corrected time zone does not.

use xxhash_rust::xxh3::xxh3_64;

use super::command::{GivenPhone, Snapshot};
use super::marks::{Mark, Marks};
use super::profile::Profile;
use super::settings::Settings;
use crate::values::{Phone, When};

/// A snapshot as a restaurant's settings have it read.
#[derive(Clone, Copy)]
pub struct Reading {
    /// Snapshots with the same fingerprint are copies of one. With no time, version or row, a copy cannot be told.
    pub fingerprint: Option<i64>,
    pub marks: Marks,
    pub phone: Option<Phone>,
}

impl Reading {
    pub fn of(snapshot: &Snapshot, settings: &Settings) -> Self {
        let Snapshot { status, request, is_walk_in, is_row, stated_at, version } = snapshot;
        let zone = settings.zone();
        let time = |when: Option<When>| when?.resolve(zone.as_ref()).ok();
        let parse = |GivenPhone { text, region }: &_| Phone::parse(text, region.or(settings.phone_region)).ok();
        let phone = request.phone.as_ref().and_then(parse);
        let marks = Marks {
            size: request.size,
            starts_at: time(request.starts_at),
            ends_at: time(request.ends_at),
            name: request.name.as_deref().map(Mark::of),
            phone: phone.map(Mark::of_phone),
            needs: Mark::of_needs(request.needs.as_deref().unwrap_or_default()),
            profile: Mark::of_profile(&Profile::NONE.with(&request.profile)),
        };
        // Fingerprints are stored, so what goes into one must not change. A row's time says when it was booked, which
        // is no part of the booking.
        let all_it_says = (
            (<&str>::from(status), is_walk_in, stated_at.filter(|_| !is_row), version),
            (marks.size, marks.starts_at, marks.ends_at, request.table.as_deref()),
            (
                request.name.as_deref(),
                phone,
                marks.needs.0,
                &request.profile.notes,
                &request.profile.tags,
                &request.profile.email,
                request.is_private,
            ),
        );
        let hash = || xxh3_64(&serde_json::to_vec(&all_it_says).expect("these are plain values")).cast_signed();
        Self { fingerprint: (*is_row || stated_at.is_some() || version.is_some()).then(hash), marks, phone }
    }
}
