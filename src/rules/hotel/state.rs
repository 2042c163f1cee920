//! One hotel's state.

use super::house::House;
use super::settings::Settings;
use crate::booking::Bookings;

/// What a hotel has, and what it has sold.
pub struct Hotel {
    pub(super) house: House,
    pub(super) bookings: Bookings<House>,
}

impl Hotel {
    pub(super) fn new(settings: Settings) -> Self {
        Self { house: House::new(settings), bookings: Bookings::default() }
    }
}
