//! The liveness and readiness that a service reports at `/healthz` and `/readyz`.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// After this many checks without a beat, the service is reported as not alive.
const CHECKS_UNTIL_UNHEALTHY: u32 = 60;
/// After this many checks without a beat, the service is not expected to recover.
const CHECKS_UNTIL_STUCK: u32 = 120;

/// A shared handle through which a service's main loop reports that it is running, and whether it is ready.
#[derive(Clone, Default)]
pub struct Health(Arc<HealthState>);

#[derive(Default)]
struct HealthState {
    ready: AtomicBool,
    missed_checks: AtomicU32,
    /// If a service has parts, they speak for it: it is ready or alive only if all of them are.
    parts: Mutex<Vec<Health>>,
}

impl Health {
    /// Returns the handle for one of several loops that make up the service.
    pub fn add_part(&self) -> Self {
        let part = Self::default();
        self.0.parts.lock().expect("no panic holds the lock").push(part.clone());
        part
    }

    /// Records that the main loop is still running. The loop must call this on every round.
    pub fn beat(&self) {
        self.0.missed_checks.store(0, Relaxed);
    }

    pub fn set_ready(&self, ready: bool) {
        self.0.ready.store(ready, Relaxed);
    }

    pub fn is_ready(&self) -> bool {
        self.all_are(|state| state.ready.load(Relaxed))
    }

    pub fn is_alive(&self) -> bool {
        self.all_are(|state| state.missed_checks.load(Relaxed) < CHECKS_UNTIL_UNHEALTHY)
    }

    fn all_are(&self, is_so: impl Fn(&HealthState) -> bool) -> bool {
        let parts = self.0.parts.lock().expect("no panic holds the lock");
        if parts.is_empty() { is_so(&self.0) } else { parts.iter().all(|part| is_so(&part.0)) }
    }

    /// Counts one check, and returns whether the main loop has missed too many to recover. It must be called once a
    /// second.
    ///
    /// Checks are counted and not timed, so that a process that was frozen as a whole is not taken for stuck when
    /// it wakes.
    pub fn is_stuck_for_good(&self) -> bool {
        let missed_checks = self.0.missed_checks.fetch_add(1, Relaxed);
        missed_checks >= CHECKS_UNTIL_STUCK
    }
}
