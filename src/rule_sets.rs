//! The one list of rule sets. The commands, the gateway, the audit and the texts all iterate over it.

use std::sync::LazyLock;

use tokio_util::sync::CancellationToken;

use crate::engine::{Damage, EntityId};
use crate::gateway::{Served, SiteBuilder};
use crate::outside::kafka::Role;
use crate::outside::telemetry::Health;
use crate::processor::{self, Failure};
use crate::rules::cinema::Cinema;
use crate::rules::flight::FlightVenue;
use crate::rules::hotel::Hotel;
use crate::rules::restaurant::Restaurant;
use crate::rules::{self, RuleSet};
use crate::texts::{Contact, Texts};

/// An event belongs to the first of these whose id field it has.
pub static ALL: LazyLock<Vec<Listed>> = LazyLock::new(|| {
    #[allow(unused_mut)]
    let mut all = vec![listed::<Restaurant>(), listed::<Cinema>(), listed::<Hotel>(), listed::<FlightVenue>()];
    // The fault suite's build has the example of `docs/rule-sets.md`, for the one test that asks for it.
    #[cfg(feature = "broker-tests")]
    all.extend(std::env::var_os("MAITRED_TEST_CLOAKROOMS").map(|_| listed::<rules::cloakroom::Cloakroom>()));
    all
});

/// One rule set, with the two services that need its own types.
pub struct Listed {
    pub rules: &'static dyn RuleSet,
    pub run_processor: fn(processor::Options, Health, &CancellationToken) -> Result<(), Failure>,
    pub site: SiteBuilder,
    pub contact_in: fn(EntityId, &[u8]) -> Result<Option<Contact>, Damage>,
}

fn listed<R: Served>() -> Listed {
    Listed {
        rules: rules::erase::<R>(),
        run_processor: processor::run::<R>,
        site: SiteBuilder::of::<R>(),
        contact_in: R::contact_in,
    }
}

pub fn all() -> impl Iterator<Item = &'static dyn RuleSet> {
    ALL.iter().map(|listed| listed.rules)
}

/// Returns the built-in texts of all rule sets.
pub fn texts() -> Texts {
    Texts::new(all().map(RuleSet::text_source).collect())
}

/// Lists every topic of a deployment.
pub fn all_topics() -> Vec<Role> {
    let mut topics = Vec::new();
    for role in all().flat_map(topics_of).chain([Role::OptOuts]) {
        if !topics.contains(&role) {
            topics.push(role);
        }
    }
    topics
}

/// Lists the topics that keep guests' names and phones until their retention has passed.
pub fn topics_with_phones() -> Vec<Role> {
    all().map(|rules| Role::Events(rules.venue())).chain([Role::Notifications, Role::DeadLetters]).collect()
}

/// Lists the topics that a rule set's processor uses.
pub fn topics_of(rules: &dyn RuleSet) -> Vec<Role> {
    Role::of_processor(rules.venue(), rules.takes_payments())
}

/// Finds the rule set that owns a topic. The others are shared.
pub fn owner_of(topic: Role) -> Option<&'static dyn RuleSet> {
    let (Role::Events(venue) | Role::Outcomes(venue) | Role::State(venue)) = topic else { return None };
    all().find(|rules| rules.venue() == venue)
}
