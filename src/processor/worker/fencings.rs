//! Tells a worker that has a rival with its id from one that an outage has made fence itself.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::processor::Failure;

/// A worker that is fenced so many times within [`WINDOW`] has a rival, and stops.
const MAX_FENCINGS: usize = 3;
const WINDOW: Duration = Duration::from_secs(60);
/// A member whose session has timed out asks for a new id, perhaps more than once. A request that was held up can
/// replace the id that another has brought, for about this long after the assignment.
const OWN_REQUESTS_LINGER: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Fencings {
    recent: VecDeque<Instant>,
}

/// What has become of the worker's session with its group.
#[derive(Clone, Copy, Default)]
pub enum Session {
    #[default]
    First,
    Lost,
    RegainedAt(Instant),
}

impl Session {
    pub fn on_lost(&mut self) {
        *self = Self::Lost;
    }

    pub fn on_assigned(&mut self, now: Instant) {
        if matches!(self, Self::Lost) {
            *self = Self::RegainedAt(now);
        }
    }

    /// Around an assignment a member can be fenced with no rival: one whose session timed out has forgotten its member id,
    /// which a broker that is just back from an outage still knows.
    pub fn may_have_fenced_itself(self, has_assignment: bool, now: Instant) -> bool {
        match self {
            _ if !has_assignment => true,
            Self::First => false,
            Self::Lost => true,
            Self::RegainedAt(at) => now - at < OWN_REQUESTS_LINGER,
        }
    }
}

impl Fencings {
    /// Counts a fencing by the broker, and fails once there have been too many.
    pub fn count(&mut self, now: Instant) -> Result<(), Failure> {
        self.recent.retain(|at| now - *at < WINDOW);
        self.recent.push_back(now);
        if self.recent.len() < MAX_FENCINGS { Ok(()) } else { Err(Failure::FencedAgain) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fencing_is_a_rivals_unless_a_session_was_lost_just_before() {
        let start = Instant::now();
        let after = |seconds| start + Duration::from_secs(seconds);
        let mut session = Session::default();
        assert!(session.may_have_fenced_itself(false, start));
        session.on_assigned(start);
        assert!(!session.may_have_fenced_itself(true, start));

        session.on_lost();
        assert!(session.may_have_fenced_itself(true, after(100)));
        session.on_assigned(after(100));
        assert!(session.may_have_fenced_itself(true, after(109)));
        // An ordinary rebalance does not begin the time again.
        session.on_assigned(after(109));
        assert!(!session.may_have_fenced_itself(true, after(110)));
    }

    #[test]
    fn the_third_fencing_in_a_minute_stops_the_worker() {
        let start = Instant::now();
        let mut fencings = Fencings::default();
        let goes_on = [0, 30, 60, 89].map(|seconds| fencings.count(start + Duration::from_secs(seconds)).is_ok());
        assert_eq!(goes_on, [true, true, true, false]);
    }
}
