//! How the rest of the program knows these rules.

use super::state::Restaurant;
use super::texts::RestaurantWording;
use super::{import, simulation};
use crate::rules::Definition;
use crate::rules::demo::Demo;
use crate::sheets::{Import, Input, Mapping};
use crate::texts::Wording;
use crate::values::Time;

impl Definition for Restaurant {
    const PLURAL: &'static str = "restaurants";
    const SUMMARY: &'static str = "The waitlist";
    const DEFAULT_STATE_DIR: &'static str = "maitred-state";
    const WORDING: &'static dyn Wording = &RestaurantWording;

    fn import(main: &Input<'_>, floor: Option<&Input<'_>>, mapping: &Mapping) -> Option<Result<Import, String>> {
        Some(import::events(main, floor, mapping))
    }

    fn demo(seed: u64, now: Time) -> Option<Demo> {
        Some(simulation::demo(seed, now))
    }
}
