//! What a rule set brings to the gateway.

use futures_util::future::BoxFuture;
use utoipa_axum::router::OpenApiRouter;

use super::pages::File;
use super::problem::Reply;
use super::replicas::dead_link;
use super::request_id::EventId;
use super::staff::Grants;
use super::till::Payable;
use super::{Gateway, Shared};
use crate::engine::{Change, Damage, EntityId, OutcomeRecord};
use crate::payment::{self, PaymentOrder};
use crate::rules::Definition;
use crate::texts::Contact;
use crate::values::{Id, Phone};

/// With the defaults, a chain's system can post the rule set's events and look up their outcomes.
pub trait Served: Definition {
    /// What the gateway counts from the outcomes of all venues of this kind. It may be `()`.
    type Figures: Default + Send + Sync;

    /// How far back the outcomes are read at the start, if the figures need more than the dedup window.
    const FIGURES_SPAN_MS: i64 = 0;

    const GRANTS: Grants = &[];
    /// Whether the start of each link's token serves as the short code of a ticket.
    const HAS_TICKETS: bool = false;

    fn routes() -> Routes {
        Routes::default()
    }

    /// Returns whom a stored entity is for, so that it can be found by a link or by a phone.
    fn contact_in(_entity: EntityId, _stored: &[u8]) -> Result<Option<Contact>, Damage> {
        Ok(None)
    }

    /// Brings a loaded copy up to date with one transaction's changes, which are in the order of
    /// their ids. It returns `false` if the copy must be loaded afresh instead.
    fn absorb(&mut self, _changes: &[(EntityId, Option<&[u8]>)]) -> bool {
        false
    }

    /// Adds to an event that comes with a key what only a gateway can know.
    fn complete(_event: &mut serde_json::Value) {}

    fn add_to_figures(_figures: &Self::Figures, _outcome: &OutcomeRecord<Self>) {}

    /// Keeps the figures up with what is stored, for what must be known of all venues at once.
    fn follow_state(_figures: &Self::Figures, _change: &Change<'_>) -> Result<(), Damage> {
        Ok(())
    }

    /// Finds the booking that a link opens, for the routes under `/v1/bookings`.
    fn open_payable<'a>(_gateway: &'a Gateway, _token: &str) -> Reply<Payable<'a>> {
        Err(dead_link())
    }

    /// Returns a booking's unpaid charges or its refunds, one of which a provider's webhook may be about.
    fn payment_orders(&self, _venue_id: &Id, _booking_id: &str, _kind: payment::Kind) -> Vec<PaymentOrder> {
        Vec::new()
    }

    /// Acts on a guest's text, and gives the words to answer with. It returns `None` for a text
    /// that means nothing to these rules.
    fn on_guest_text<'a>(_gateway: &'a Gateway, _text: &'a GuestText<'a>) -> Option<GuestAnswer<'a>> {
        None
    }

    /// Returns the venue that a guest who sends a text is dealing with, if that is clear.
    fn venue_of_guest(_gateway: &Gateway, _text: &GuestText<'_>) -> Option<Id> {
        None
    }
}

/// A rule set's own routes, by who calls them. Each kind has its own limit on the size of a body.
#[derive(Default)]
pub struct Routes {
    pub with_key: OpenApiRouter<Shared>,
    pub public: OpenApiRouter<Shared>,
    pub files: Vec<File>,
    /// Other sites may call the routes whose paths begin with one of these. No cookie may mean anything to such a route.
    pub open_to_other_sites: &'static [&'static str],
}

/// A text that a guest has sent to one of the senders.
pub struct GuestText<'a> {
    /// This is the same if the provider repeats its webhook.
    pub id: EventId,
    pub from: Phone,
    /// The number that it was sent to, and the Messaging Service that has that number.
    pub to: Vec<&'a str>,
    pub body: &'a str,
}

/// Gives the words that a guest is answered with, if there are any yet.
pub type GuestAnswer<'a> = BoxFuture<'a, Reply<Option<String>>>;
