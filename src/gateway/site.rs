//! All that a gateway has for one rule set, behind an interface that names none of its types.

use std::any::Any;
use std::sync::Arc;

use super::problem::Reply;
use super::replicas::{Partitions, VenueReplica, Venues};
use super::served::{GuestAnswer, GuestText, Routes, Served};
use super::staff::{Grants, Staff};
use super::submitter::EventSubmitter;
use super::till::Payable;
use super::{Gateway, Options};
use crate::engine::Damage;
use crate::forgetting::Held;
use crate::outside::kafka::Producer;
use crate::payment::{self, PaymentOrder};
use crate::rules::{self, RuleSet};
use crate::texts::Token;
use crate::values::{Id, Phone};
use crate::wire::{BadRecord, Format, Payload};

pub struct Site {
    pub rules: &'static dyn RuleSet,
    pub events: EventSubmitter,
    pub venues: Box<dyn AnyVenues>,
    pub partitions: Arc<Partitions>,
    pub grants: Grants,
    pub figures_span_ms: i64,
    pub complete: fn(&mut serde_json::Value),
    pub open_payable: for<'a> fn(&'a Gateway, &str) -> Reply<Payable<'a>>,
}

/// Makes a rule set's site, given the format in which its events are written.
#[derive(Clone, Copy)]
pub struct SiteBuilder(pub(super) fn(&Options, Format, &Producer) -> Site);

impl SiteBuilder {
    pub fn of<R: Served>() -> Self {
        Self(|options, format, producer| {
            let rules = rules::erase::<R>();
            let partitions = Arc::new(Partitions::new(options.routing));
            Site {
                rules,
                events: EventSubmitter::new(rules, partitions.clone(), &options.cluster, format, producer),
                venues: Box::new(Venues::<R>::new(partitions.clone(), options.links.clone())),
                partitions,
                grants: R::GRANTS,
                figures_span_ms: R::FIGURES_SPAN_MS,
                complete: R::complete,
                open_payable: R::open_payable,
            }
        })
    }
}

/// What the shared routes and the followers need of any rule set's [`Venues`].
pub trait AnyVenues: Any + Send + Sync {
    fn routes(&self) -> Routes;
    fn on_state_record(&self, partition: i32, offset: i64, key: &[u8], value: Option<&[u8]>) -> Result<(), Damage>;
    fn on_outcome(&self, gateway: &Gateway, payload: Payload<'_>) -> Result<(), BadRecord>;
    fn has_link(&self, token: Token) -> bool;

    /// Returns each entity that has a phone, of the venues that are wanted.
    fn held_for(&self, phone: Phone, is_wanted: &dyn Fn(&str) -> bool) -> Reply<Vec<Held>>;
    fn payment_orders(&self, venue_id: &str, booking_id: &str, kind: payment::Kind) -> Reply<Vec<PaymentOrder>>;
    fn on_guest_text<'a>(&self, gateway: &'a Gateway, text: &'a GuestText<'a>) -> Option<GuestAnswer<'a>>;
    fn venue_of_guest(&self, gateway: &Gateway, text: &GuestText<'_>) -> Option<Id>;
}

impl<R: Served> AnyVenues for Venues<R> {
    fn routes(&self) -> Routes {
        R::routes()
    }

    fn on_state_record(&self, partition: i32, offset: i64, key: &[u8], value: Option<&[u8]>) -> Result<(), Damage> {
        self.follow(partition, offset, key, value)
    }

    fn on_outcome(&self, gateway: &Gateway, payload: Payload<'_>) -> Result<(), BadRecord> {
        let outcome = R::outcome_codec().decode(payload)?;
        R::add_to_figures(&self.figures, &outcome);
        gateway.answers.record::<R>(&outcome);
        // The outcome may come just after its state, and the venue's streams show its figures too.
        if let Some(venue) = self.get(R::heading(&outcome).venue_id).filter(|_| R::FIGURES_SPAN_MS > 0) {
            venue.note_change();
        }
        Ok(())
    }

    fn has_link(&self, token: Token) -> bool {
        self.has_token(token)
    }

    fn held_for(&self, phone: Phone, is_wanted: &dyn Fn(&str) -> bool) -> Reply<Vec<Held>> {
        let own = self.all_with_phone(phone)?.into_iter().filter(|(venue, _)| is_wanted(&venue.id));
        let held =
            own.filter_map(|(venue, entity)| Some(Held::new(R::VENUE, venue.id.clone(), venue.describe(entity)?)));
        Ok(held.collect())
    }

    fn payment_orders(&self, venue_id: &str, booking_id: &str, kind: payment::Kind) -> Reply<Vec<PaymentOrder>> {
        let venue = self.find(venue_id)?;
        venue.read(|machine| Ok(machine.payment_orders(&venue.id, booking_id, kind)))
    }

    fn on_guest_text<'a>(&self, gateway: &'a Gateway, text: &'a GuestText<'a>) -> Option<GuestAnswer<'a>> {
        R::on_guest_text(gateway, text)
    }

    fn venue_of_guest(&self, gateway: &Gateway, text: &GuestText<'_>) -> Option<Id> {
        R::venue_of_guest(gateway, text)
    }
}

impl Gateway {
    /// Returns the copies of one rule set's venues.
    pub(super) fn venues<R: Served>(&self) -> &Venues<R> {
        let venues: &dyn Any = &*self.site::<R>().venues;
        venues.downcast_ref().expect("a site has the venues of its own rule set")
    }

    /// Finds a venue for a caller with a key, which must be of its chain and allowed to read it. Every
    /// route that shows a venue to such a caller goes through this.
    pub(super) fn venue_for<R: Served>(&self, staff: &Staff, id: &str) -> Reply<Arc<VenueReplica<R>>> {
        staff.check_owns(id)?;
        staff.check_may_read(R::GRANTS)?;
        self.venues::<R>().find(id)
    }

    /// Returns the way to send events to one rule set's venues.
    pub(super) fn events<R: Served>(&self) -> &EventSubmitter {
        &self.site::<R>().events
    }

    /// Finds the site of an event or outcome, which is the first whose id field the record has.
    pub(super) fn site_for(&self, record: &serde_json::Value) -> Option<&Site> {
        self.sites.iter().find(|site| site.rules.key_in(record).is_some())
    }

    pub(super) fn site<R: Served>(&self) -> &Site {
        self.sites.iter().find(|site| site.rules.venue() == R::VENUE).expect("only a listed rule set has routes")
    }
}
