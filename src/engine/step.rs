//! One step of a machine: an event that is applied, or a deadline that fires.

use super::changelog::Gap;
use super::metrics::{Measurements, Metric, REFUSALS};
use crate::history::HistoryRecord;
use crate::notification::Notification;
use crate::payment::{Kind, PaymentOrder};
use crate::values::{Id, Time, chain_of};
use crate::wire::{Codec, Format, Record};

const REPEATS_COME_FOR_SECONDS: u32 = 7 * 86_400;

/// The rules' only link with the world. Time and ids come in through it, and decisions leave.
pub struct Step<'a, O: Outcome> {
    pub venue_id: &'a Id,
    /// The event that causes the step. It is `None` when a deadline does.
    pub event_id: Option<&'a Id>,
    /// The partition's clock, which is the broker's time for the event, or the deadline.
    pub at: Time,
    /// When a new hold starts. While a processor catches up this is later than `at`, so that no hold
    /// has run out before its guest is told.
    pub hold_start: Time,
    /// When the event says that it happened, if it does. No deadline may depend on this.
    pub own: Option<OwnTime>,
    pub(super) key_name: Option<&'a Id>,
    pub(super) gap: Option<Gap>,
    pub(super) serials: &'a mut Serials,
    pub(super) effects: &'a mut Effects<O>,
}

/// An event's own `at`. Producers' clocks are not the broker's, so it is compared only with that of other events.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OwnTime {
    pub at: Time,
    /// How long afterwards the event reached the log.
    pub delay_ms: i64,
}

impl OwnTime {
    /// No event can have happened after it was appended, so a clock that is ahead cannot outrank all others for good.
    /// The epoch is what producers write who have no time to give.
    pub(super) fn new(at: Option<Time>, appended_at: Time) -> Option<Self> {
        let at = at.filter(|at| *at != Time::EPOCH)?.min(appended_at);
        Some(Self { at, delay_ms: appended_at.ms_since(at) })
    }
}

/// The event that a venue owes an answer.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Asker {
    pub event_id: Id,
    pub key_name: Option<Id>,
}

/// What the rules have decided, as their own type.
pub trait Outcome: Send + 'static {
    /// The flat record that is published.
    type Record: Record;

    fn into_record(self, envelope: Envelope<'_>) -> Self::Record;
}

/// What an outcome's record says of the step that it comes from.
#[derive(Clone, Copy)]
pub struct Envelope<'a> {
    pub venue_id: &'a Id,
    pub event_id: Option<&'a Id>,
    pub key_name: Option<&'a Id>,
    pub at: Time,
    salt: u64,
}

/// What the rules have decided and the runtime has yet to carry out.
pub struct Effects<O: Outcome> {
    pub outcomes: Vec<O::Record>,
    pub notifications: Vec<Notification>,
    pub payment_orders: Vec<PaymentOrder>,
    pub history: Vec<HistoryRecord>,
    pub measurements: Measurements,
    /// Each message's venue, and its event.
    pub messages: Vec<(Id, Vec<u8>)>,
    /// Messages go to the input topic, so they are framed as its other events are.
    pub(super) message_format: Format,
    pub(super) new_state_bytes: usize,
}

/// The source of a venue's numbers and published ids.
#[derive(Default)]
pub struct Serials {
    pub salt: u64,
    pub next: u64,
}

impl<O: Outcome> Step<'_, O> {
    /// Returns a number that is above all that this venue has had before. The first is 1.
    pub fn next_serial(&mut self) -> u64 {
        self.serials.next += 1;
        self.serials.next - 1
    }

    pub fn own_at(&self) -> Option<Time> {
        self.own.map(|own| own.at)
    }

    /// See [`public_id`].
    pub fn public_id(&self, serial: u64) -> Id {
        self.envelope().public_id(serial)
    }

    /// Publishes an outcome that follows from the step, as opposed to its event's direct answer.
    pub fn publish(&mut self, outcome: O) {
        let record = outcome.into_record(self.envelope());
        self.effects.outcomes.push(record);
    }

    /// Does some work, and publishes the outcome that it returns ahead of those that follow from that.
    pub fn following(&mut self, work: impl FnOnce(&mut Self) -> O) {
        let first = self.published();
        let outcome = work(self);
        self.answer(first, outcome);
    }

    /// Returns a count that grows by one with each outcome that is published.
    pub fn published(&self) -> usize {
        self.effects.outcomes.len()
    }

    pub fn notify(&mut self, notification: Notification) {
        self.effects.notifications.push(notification);
    }

    pub fn record(&mut self, record: HistoryRecord) {
        self.effects.history.push(record);
    }

    /// Sends an event to a venue of the same rule set, which gets it exactly once, after this step has committed.
    /// Messages may take any time, and may overtake each other.
    pub fn send<T: Record>(&mut self, to: Id, codec: &Codec<T>, message: &T) {
        self.effects.messages.push((to, codec.to_bytes(message, self.effects.message_format)));
    }

    /// Names the step's event, so that a later step can answer it.
    pub fn asker(&self) -> Asker {
        Asker { event_id: self.event_id.cloned().unwrap_or_default(), key_name: self.key_name.cloned() }
    }

    /// Does what an earlier event has asked for. The outcome that `work` returns is that event's direct answer.
    pub fn answering(&mut self, asker: &Asker, work: impl FnOnce(&mut Step<'_, O>) -> Option<O>) {
        let Self { venue_id, at, hold_start, gap, serials, effects, .. } = self;
        let (event_id, key_name) = (Some(&asker.event_id), asker.key_name.as_ref());
        let mut step = Step {
            venue_id,
            event_id,
            key_name,
            at: *at,
            hold_start: *hold_start,
            own: None,
            gap: *gap,
            serials,
            effects,
        };
        let first = step.published();
        if let Some(answer) = work(&mut step) {
            step.answer(first, answer);
        }
    }

    /// After a restore, a buyer or a producer may pay again for what was paid for since the backup. The order then says
    /// where to look for that payment.
    pub fn order_payment(&mut self, mut order: PaymentOrder) {
        let may_repeat =
            |gap: &Gap| (gap.until..gap.until.plus_seconds(REPEATS_COME_FOR_SECONDS)).contains(&order.requested_at);
        if let Some(gap) = self.gap.filter(may_repeat).filter(|_| order.kind == Kind::Charge) {
            (order.forgotten_from, order.forgotten_until) = (Some(gap.from), Some(gap.until));
        }
        self.effects.payment_orders.push(order);
    }

    /// Keeps room in the transaction for a new entity that is far larger than the event that has made it.
    pub fn reserve_bytes(&mut self, bytes: usize) {
        self.effects.new_state_bytes += bytes;
    }

    /// Does work that an earlier event has left over, so that the outcomes name that event.
    pub fn on_behalf_of(&mut self, event_id: Option<&Id>, work: impl FnOnce(&mut Step<'_, O>)) {
        let Self { venue_id, at, hold_start, serials, effects, .. } = self;
        work(&mut Step {
            venue_id,
            event_id,
            at: *at,
            hold_start: *hold_start,
            own: None,
            key_name: None,
            gap: None,
            serials,
            effects,
        });
    }

    /// Adds one to a counter of this venue's chain.
    pub fn count(&mut self, metric: Metric) {
        self.effects.measurements.count(metric.of_chain(chain_of(self.venue_id)));
    }

    pub fn count_refusal(&mut self, code: &'static str) {
        self.count(REFUSALS.with("code", code));
    }

    /// Counts a refusal for a venue that does not exist. It has no chain, since a mistyped id would
    /// otherwise make a new series for good.
    pub fn count_refusal_without_chain(&mut self, code: &'static str) {
        self.effects.measurements.count(REFUSALS.with("code", code).overall());
    }

    /// Adds a sample to a histogram of this venue's chain.
    pub fn sample(&mut self, metric: Metric, value: f64) {
        self.effects.measurements.sample(metric.of_chain(chain_of(self.venue_id)), value);
    }

    /// Publishes an event's direct answer ahead of its consequences, which begin at `first`.
    pub(super) fn answer(&mut self, first: usize, outcome: O) {
        let record = outcome.into_record(self.envelope());
        self.effects.outcomes.insert(first, record);
    }

    fn envelope(&self) -> Envelope<'_> {
        let Self { venue_id, event_id, key_name, at, .. } = *self;
        Envelope { venue_id, event_id, key_name, at, salt: self.serials.salt }
    }
}

impl Envelope<'_> {
    /// See [`public_id`].
    pub fn public_id(&self, serial: u64) -> Id {
        public_id(self.salt, serial)
    }
}

/// Turns a serial into an id that no other venue gives out. It owes nothing to partitions, offsets
/// or clocks, so the same events give the same ids in any deployment.
pub fn public_id(salt: u64, serial: u64) -> Id {
    let mut digits = [0; 16];
    hex::encode_to_slice(salt.to_be_bytes(), &mut digits).expect("eight bytes are sixteen digits");
    let mut id = Id::from_utf8(digits).expect("hex digits are text");
    id.push('-');
    id.push_str(itoa::Buffer::new().format(serial));
    id
}

impl<O: Outcome> Effects<O> {
    /// Makes empty effects, whose messages will be written in this format.
    pub(super) fn sending(message_format: Format) -> Self {
        Self { message_format, ..Self::default() }
    }
}

impl<O: Outcome> Default for Effects<O> {
    fn default() -> Self {
        Self {
            outcomes: Vec::new(),
            notifications: Vec::new(),
            payment_orders: Vec::new(),
            history: Vec::new(),
            measurements: Measurements::default(),
            messages: Vec::new(),
            message_format: Format::Avro,
            new_state_bytes: 0,
        }
    }
}
