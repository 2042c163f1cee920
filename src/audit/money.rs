//! Checks that the money adds up, for any rule set that uses the booking core.
//!
//! For each charge, what the provider approved must equal what bought something, plus what is refunded,
//! plus the fee that was kept. The first comes from the input, and the rest from the outcomes.

use foldhash::{HashMap, HashSet};

use super::answers::Answers;
use super::evidence::{Asked, Evidence, Findings, Takings};
use crate::engine::Heading;
use crate::payment::Kind;
use crate::values::{Currency, Id, Money};
use crate::wire::Text;

/// Identifies the charge that an event reports as approved by the payment provider.
#[derive(Clone)]
pub struct Approval {
    pub booking_id: Id,
    pub payment_key: Id,
}

impl Approval {
    /// Returns what an event approves, if it is a `payment_result` with the result `approved`.
    pub fn of(kind: &str, result: Option<&str>, booking_id: Option<Text>, key: Option<Text>) -> Details {
        let (Text(booking_id), Text(payment_key)) = booking_id.zip(key)?;
        (kind == "payment_result" && result == Some("approved")).then(|| Box::new(Self { booking_id, payment_key }))
    }
}

/// Holds the fields of an outcome that bear on money, in a form that is the same for every rule set.
#[derive(Clone, Copy)]
pub struct MoneyOutcome<'a> {
    pub heading: Heading<'a>,
    pub booking_id: Option<&'a str>,
    pub payment_key: Option<&'a str>,
    pub amount: Option<Money>,
    pub fee: Option<Money>,
    pub currency: Option<Currency>,
    pub tender: Option<&'a str>,
}

/// Makes a [`MoneyOutcome`] of a rule set's record, which has fields of the same names, and of its heading.
macro_rules! read_outcome {
    ($outcome:expr, $heading:expr) => {
        $crate::audit::money::MoneyOutcome {
            heading: $heading,
            booking_id: $outcome.booking_id.as_deref(),
            payment_key: $outcome.payment_key.as_deref(),
            amount: $outcome.amount,
            fee: $outcome.fee,
            tender: $outcome.tender.as_deref(),
            currency: $outcome.currency,
        }
    };
}
pub(crate) use read_outcome;

/// This is present only for an event that approves a charge.
pub type Details = Option<Box<Approval>>;

/// What a rule set knows of an event includes whether it approves a charge.
pub trait MayApprove {
    fn approval(&self) -> Option<&Approval>;
}

impl MayApprove for Details {
    fn approval(&self) -> Option<&Approval> {
        self.as_deref()
    }
}

/// Holds the bookings and charges of the outcomes that have been read so far.
struct Accounts<'a> {
    /// The key is a venue id and a booking id.
    bookings: HashMap<(&'a str, &'a str), Booking<'a>>,
    charges: Vec<Charge<'a>>,
    /// This is true if the earliest outcomes are missing.
    is_trimmed: bool,
}

#[derive(Default)]
struct Booking<'a> {
    /// This is `None` if retention has deleted the outcome that held the booking.
    price: Option<i128>,
    state: Standing,
    /// Whether it may have become dearer than what has been paid.
    may_owe: bool,
    /// This maps each payment key to the index of its charge in [`Accounts::charges`].
    charges: HashMap<&'a str, usize>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Standing {
    #[default]
    Unpaid,
    Paid,
    /// The buyer has lost the price, with no cancellation.
    Kept,
    Cancelled,
}

/// Tracks one request to charge a buyer, and where the money went.
struct Charge<'a> {
    offset: i64,
    request: MoneyOutcome<'a>,
    takings: Takings,
    /// This is true if the last outcome that was read is about its booking. More may come in the same transaction, so the
    /// sums cannot be checked.
    is_in_doubt: bool,
}

/// Holds what a request and its payment order have in common, so that one can be looked up by the other.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Payment<'a> {
    venue_id: &'a str,
    booking_id: Option<&'a str>,
    payment_key: Option<&'a str>,
    is_charge: bool,
    amount: Option<Money>,
}

/// A fault is the name of the rule that is broken, and the words that say how.
type Fault = (&'static str, &'static str);

impl MoneyOutcome<'_> {
    /// Whether it answers its event, as far as the outcomes of the booking core are concerned.
    pub fn is_direct(&self, previous: Option<Self>) -> bool {
        // A `hand_back`, or a `refund` of fees, has an outcome for each payment that it gives back.
        let follows_sibling = previous.is_some_and(|other| {
            let (own, its) = (self.heading, other.heading);
            (its.kind, other.booking_id, its.event_id) == (own.kind, self.booking_id, own.event_id)
                && other.payment_key != self.payment_key
        });
        match (self.heading.kind, self.heading.code) {
            _ if self.heading.event_id.is_none() => false,
            ("refunded", _) => self.tender.is_none() || !follows_sibling,
            ("refund_requested", Some("fee_returned")) => !follows_sibling,
            ("refund_requested", code) => code == Some("late_payment"),
            _ => true,
        }
    }
}

/// Whether an outcome of the booking core, or a refusal, can be the answer to an event of this type.
pub fn can_answer(outcome: &str, event: &str) -> bool {
    matches!(
        (event, outcome),
        (_, "rejected")
            | ("hold", "held")
            | ("pay", "charge_requested" | "payment_status")
            | ("payment_result", "confirmed" | "difference_paid" | "declined" | "refund_requested" | "payment_status")
            | ("cancel" | "refund", "cancelled")
            | ("take_payment", "confirmed" | "difference_paid")
            | ("hand_back", "refunded")
            | ("forget_guest", "guest_forgotten")
            | ("refund_result", "refunded" | "refund_failed")
    )
}

/// Checks that every charge adds up and that every request has a payment order, and adds the sums to `findings`.
pub fn check<O, D: MayApprove>(
    evidence: &Evidence<O, D>,
    money_in: fn(&O) -> MoneyOutcome<'_>,
    answers: &Answers<'_, D>,
    findings: &mut Findings,
) {
    let outcomes =
        Vec::from_iter(evidence.outcomes.records.iter().map(|(offset, outcome)| (*offset, money_in(outcome))));
    let mut accounts =
        Accounts { bookings: HashMap::default(), charges: Vec::new(), is_trimmed: evidence.outcomes.is_trimmed };
    for (index, (&(offset, outcome), cause)) in outcomes.iter().zip(&answers.causes).enumerate() {
        let may_be_cut_here = evidence.may_be_cut() && index + 1 == outcomes.len();
        for (rule, fault) in accounts.enter(offset, outcome, *cause, may_be_cut_here) {
            findings.breach(rule, format!("{} {fault}", outcome.describe(offset)));
        }
    }
    accounts.enter_silent_approvals(answers);
    accounts.add_up(findings);
    check_orders(evidence, &outcomes, findings);
}

impl<'a> Accounts<'a> {
    /// Enters one outcome in the accounts, and returns what is wrong with it. `may_be_cut` says that it is the last
    /// one read, and that the rest of its transaction may be missing.
    fn enter(
        &mut self,
        offset: i64,
        outcome: MoneyOutcome<'a>,
        cause: Option<&Asked<impl MayApprove>>,
        may_be_cut: bool,
    ) -> Vec<Fault> {
        let Some(booking_id) = outcome.booking_id else { return Vec::new() };
        let booking = self.bookings.entry((outcome.heading.venue_id, booking_id)).or_default();
        let key = outcome.payment_key.unwrap_or_default();
        let mut faults = Vec::new();
        if outcome.tender.is_some() && matches!(outcome.heading.kind, "confirmed" | "difference_paid") {
            if outcome.tender == Some("free") && outcome.heading.kind == "confirmed" {
                booking.price = Some(0);
            }
            booking.charges.insert(key, self.charges.len());
            let takings = Takings { charged: outcome.amount(), ..Takings::default() };
            self.charges.push(Charge { offset, request: outcome, takings, is_in_doubt: false });
        }
        let charge = booking.charges.get(key).copied();
        match (outcome.heading.kind, charge) {
            ("held" | "booked", _) => *booking = Booking { price: Some(outcome.amount()), ..Booking::default() },
            ("charge_requested", _) => {
                if booking.charges.insert(key, self.charges.len()).is_some() {
                    faults.push(("charged_twice", "is not the first for its payment_key"));
                }
                let paid = || {
                    booking.charges.values().filter_map(|index| self.charges.get(*index)).map(|it| it.takings.booked)
                };
                if booking.price.is_some_and(|price| price != outcome.amount() + paid().sum::<i128>()) {
                    faults.push(("money_unaccounted", "is not for the price that was held"));
                }
                self.charges.push(Charge { offset, request: outcome, takings: Takings::default(), is_in_doubt: false });
            }
            ("seats_returned", _) => booking.price = booking.price.map(|price| price - outcome.amount()),
            ("exchanged", _) => booking.price = booking.price.map(|_| outcome.amount()),
            ("stay_changed", _) => (booking.price, booking.may_owe) = (booking.price.map(|_| outcome.amount()), true),
            ("cancelled", _) => {
                for &index in booking.charges.values() {
                    let takings = &mut self.charges[index].takings;
                    // The refund that follows accounts anew for a price that was kept.
                    (takings.booked, takings.fees) =
                        (0, if booking.state == Standing::Kept { 0 } else { takings.fees });
                }
                booking.state = Standing::Cancelled;
            }
            (kind @ ("kept" | "restored"), _) => {
                booking.state = if kind == "kept" { Standing::Kept } else { Standing::Paid };
                for &index in booking.charges.values() {
                    let takings = &mut self.charges[index].takings;
                    let paid = takings.booked + takings.fees;
                    if takings.refunds == 0 {
                        (takings.booked, takings.fees) = if kind == "kept" { (0, paid) } else { (paid, 0) };
                    }
                }
            }
            ("refunded", Some(index)) => self.charges[index].takings.owed -= outcome.amount(),
            ("refund_failed", Some(index)) => self.charges[index].takings.owed = outcome.amount(),
            ("difference_paid", Some(index)) => {
                let charge = &mut self.charges[index];
                charge.takings.booked += outcome.amount();
                if cause.is_none_or(|asked| asked.details.approval().is_some()) {
                    charge.takings.charged = charge.request.amount();
                }
            }
            (kind @ ("confirmed" | "refund_requested"), Some(index)) => {
                faults.extend(self.charges[index].settle(outcome, cause, booking.state));
                if kind == "confirmed" {
                    booking.state = Standing::Paid;
                }
            }
            ("confirmed" | "refund_requested", None) if booking.price.is_some() || !self.is_trimmed => {
                faults.push(("money_unaccounted", "has no charge"));
            }
            _ => {}
        }
        booking.charges.values().for_each(|index| self.charges[*index].is_in_doubt = may_be_cut);
        faults
    }

    /// Counts the money of approvals that had no outcome. Such an approval is right only as a repeat; otherwise its
    /// charge will now fail to add up.
    fn enter_silent_approvals(&mut self, answers: &Answers<'_, impl MayApprove>) {
        for (at, asked) in &answers.silent {
            let Some(Approval { booking_id, payment_key }) = asked.details.approval() else { continue };
            let booking = self.bookings.get(&(&asked.venue_id, booking_id));
            let Some(&index) = booking.and_then(|booking| booking.charges.get(payment_key.as_str())) else { continue };
            let charge = &mut self.charges[index];
            if charge.request.heading.at <= *at {
                charge.takings.charged = charge.request.amount();
            }
        }
    }

    /// Reports each charge that does not add up, and totals all of them by currency.
    fn add_up(&self, findings: &mut Findings) {
        for Charge { offset, request, takings, .. } in self.charges.iter().filter(|charge| !charge.is_in_doubt) {
            let Takings { charged, booked, refunds, fees, .. } = *takings;
            if charged != booked + refunds + fees {
                let sums =
                    format!("{charged} was charged, against {booked} booked, {refunds} refunded and {fees} kept");
                findings.breach("money_unaccounted", format!("{} does not add up: {sums}", request.describe(*offset)));
            }
            let sums = if request.tender.is_some() { &mut findings.counter_takings } else { &mut findings.takings };
            *sums.entry(request.currency.map_or("", Currency::code)).or_default() += *takings;
        }
        for booking in self.bookings.values().filter(|booking| booking.state == Standing::Paid) {
            let charges = || booking.charges.values().map(|index| &self.charges[*index]);
            let booked: i128 = charges().map(|charge| charge.takings.booked).sum();
            if let Some(first) = charges().min_by_key(|charge| charge.offset).filter(|first| !first.is_in_doubt)
                && let Some(price) =
                    booking.price.filter(|price| *price < booked || *price > booked && !booking.may_owe)
            {
                let fault = format!("is of a booking that costs {price}, and for which {booked} is paid");
                findings.breach("money_unaccounted", format!("{} {fault}", first.request.describe(first.offset)));
            }
        }
    }
}

impl Charge<'_> {
    /// Enters a confirmation or the request for a refund, of a booking that is in this `state`.
    fn settle(
        &mut self,
        outcome: MoneyOutcome<'_>,
        cause: Option<&Asked<impl MayApprove>>,
        state: Standing,
    ) -> Option<Fault> {
        let Heading { kind, code, .. } = outcome.heading;
        let follows_from_approval = code.is_none_or(|code| code == "late_payment");
        // An outcome with no input has been reported already, or is older than the input.
        if follows_from_approval && cause.is_none_or(|asked| asked.details.approval().is_some()) {
            self.takings.charged = self.request.amount();
        }
        let amount = outcome.amount();
        let fee = outcome.fee.map_or(0, |fee| fee.0.into());
        match kind {
            "confirmed" if state == Standing::Paid => return Some(("charged_twice", "is not the booking's first")),
            "confirmed" => self.takings.booked += amount,
            // Of the refunds, only that of a buyer who cancels leaves a fee.
            _ if fee != 0 && !matches!(code, Some("cancelled" | "fee_returned")) => {
                return Some(("money_unaccounted", "is not in full"));
            }
            _ => {
                let is_of_a_part = state != Standing::Cancelled && code != Some("late_payment");
                let booked = if is_of_a_part { -(amount + fee) } else { 0 };
                self.takings += Takings { booked, refunds: amount, fees: fee, owed: amount, charged: 0 };
            }
        }
        None
    }
}

/// Checks that the payment worker is told of every request, and of nothing else.
fn check_orders<O, D>(evidence: &Evidence<O, D>, outcomes: &[(i64, MoneyOutcome<'_>)], findings: &mut Findings) {
    let (mut requests, mut refunds) = (HashMap::default(), HashMap::<_, i64>::default());
    for &(offset, outcome) in outcomes.iter().filter(|(_, outcome)| outcome.tender.is_none()) {
        let all_refunds = || (outcome.heading.venue_id, outcome.booking_id, outcome.payment_key);
        let amount = match outcome.heading.kind {
            "charge_requested" => {
                refunds.insert(all_refunds(), 0);
                outcome.amount
            }
            // An order is for all of a charge's refunds so far, which are unknown if retention has deleted some.
            "refund_requested" => refunds.get_mut(&all_refunds()).map(|all| {
                *all += outcome.amount.unwrap_or_default().0;
                Money(*all)
            }),
            _ => continue,
        };
        let payment = Payment {
            venue_id: outcome.heading.venue_id,
            booking_id: outcome.booking_id,
            payment_key: outcome.payment_key,
            is_charge: outcome.heading.kind == "charge_requested",
            amount,
        };
        requests.insert(payment, (offset, outcome));
    }
    let mut ordered = HashSet::default();
    for (offset, order) in &evidence.orders.records {
        let payment = Payment {
            venue_id: order.venue_id.as_str(),
            booking_id: Some(order.booking_id.as_str()),
            payment_key: Some(order.payment_key.as_str()),
            is_charge: order.kind == Kind::Charge,
            amount: Some(order.amount),
        };
        if let Some((request_offset, _)) =
            requests.get(&payment).or_else(|| requests.get(&Payment { amount: None, ..payment }))
        {
            ordered.insert(*request_offset);
        } else if !evidence.outcomes.is_trimmed && *offset < evidence.ordered_to {
            findings.breach(
                "order_without_request",
                format!("order {offset}, {:?}, was never decided on", order.payment_id),
            );
        }
    }

    // Orders are first written in the sequence of their requests. The oldest order that is left may be a repeat, so
    // its time, and not its request's offset, shows which requests retention excuses.
    let first_order_at = evidence.orders.records.first().map(|(_, first)| first.asked_at);
    let mut unordered = Vec::from_iter(requests.into_values().filter(|(offset, _)| !ordered.contains(offset)));
    unordered.sort_unstable_by_key(|(offset, _)| *offset);
    for (offset, request) in unordered {
        if evidence.orders.is_trimmed && first_order_at.is_none_or(|first| request.heading.at <= first) {
            findings.beyond_retention += 1;
        } else {
            findings.breach("order_missing", format!("{} has no order", request.describe(offset)));
        }
    }
}

impl MoneyOutcome<'_> {
    fn amount(&self) -> i128 {
        self.amount.map_or(0, |amount| amount.0.into())
    }

    /// Returns the words with which a finding about this outcome begins.
    fn describe(&self, offset: i64) -> String {
        let Heading { kind, venue_id, .. } = self.heading;
        format!("outcome {offset}, {kind} for {:?} at {venue_id:?},", self.booking_id.unwrap_or_default())
    }
}
