//! A worker's place in its group. The steward changes it, and a loop asks about it when a commit has failed.

use std::mem;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use super::worker::Session;
use super::{Failure, Options};
use crate::engine::{Rules, changelog};
use crate::outside::kafka::{self, Member, Role};

pub struct Standing(Mutex<Place>);

struct Place {
    /// It is given partitions, and reads none of them.
    member: Arc<Member>,
    session: Session,
    has_assignment: bool,
}

impl Standing {
    /// The calling thread is unparked whenever the member has something to poll.
    pub fn join<M: Rules>(options: &Options, id: &str) -> Result<Self, Failure> {
        let member = new_member::<M>(options, id)?;
        Ok(Self(Mutex::new(Place { member, session: Session::default(), has_assignment: false })))
    }

    pub fn join_again<M: Rules>(&self, options: &Options, id: &str) -> Result<(), Failure> {
        let member = new_member::<M>(options, id)?;
        let mut place = self.lock();
        place.session.on_lost();
        kafka::close_in_background(mem::replace(&mut place.member, member));
        Ok(())
    }

    pub fn member(&self) -> Arc<Member> {
        self.lock().member.clone()
    }

    pub fn has_assignment(&self) -> bool {
        self.lock().has_assignment
    }

    pub fn on_assigned(&self, has_generation: bool) {
        let mut place = self.lock();
        place.has_assignment = has_generation;
        place.session.on_assigned(Instant::now());
    }

    pub fn on_session_lost(&self) {
        self.lock().session.on_lost();
    }

    pub fn on_released(&self) {
        self.lock().has_assignment = false;
    }

    pub fn may_have_fenced_itself(&self) -> bool {
        let place = self.lock();
        place.session.may_have_fenced_itself(place.has_assignment && place.member.is_in_group(), Instant::now())
    }

    fn lock(&self) -> MutexGuard<'_, Place> {
        self.0.lock().expect("no panic holds the lock")
    }
}

fn new_member<M: Rules>(Options { cluster, .. }: &Options, id: &str) -> Result<Arc<Member>, Failure> {
    let (group, topic) = (cluster.processor_group(M::VENUE), cluster.topic(Role::Events(M::VENUE)));
    Ok(Arc::new(Member::join(&cluster.announcing(changelog::FORMAT), &group, Some(id), topic)?))
}
