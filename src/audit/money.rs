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
}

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
    /// This maps each payment key to the index of its charge in [`Accounts::charges`].
    charges: HashMap<&'a str, usize>,
}

/// Tracks one request to charge a buyer, and where the money went.
struct Charge<'a> {
    offset: i64,
    request: MoneyOutcome<'a>,
    takings: Takings,
    /// This is true if the last outcome that was read cancels the booking. Its refund may come next, so the sums
    /// cannot be checked.
    is_in_doubt: bool,
}

/// Holds what a request and its payment order have in common, so that one can be looked up by the other.
#[derive(PartialEq, Eq, Hash)]
struct Payment<'a> {
    venue_id: &'a str,
    booking_id: Option<&'a str>,
    payment_key: Option<&'a str>,
    is_charge: bool,
    amount: Option<Money>,
}

/// A fault is the name of the rule that is broken, and the words that say how.
type Fault = (&'static str, &'static str);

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
        let charge = booking.charges.get(key).copied();
        let mut faults = Vec::new();
        match (outcome.heading.kind, charge) {
            ("held", _) => *booking = Booking { price: Some(outcome.amount()), ..Booking::default() },
            ("charge_requested", _) => {
                if booking.charges.insert(key, self.charges.len()).is_some() {
                    faults.push(("charged_twice", "is not the first for its payment_key"));
                }
                if booking.price.is_some_and(|price| price != outcome.amount()) {
                    faults.push(("money_unaccounted", "is not for the price that was held"));
                }
                self.charges.push(Charge { offset, request: outcome, takings: Takings::default(), is_in_doubt: false });
            }
            ("cancelled", _) => {
                for &index in booking.charges.values() {
                    let takings = &mut self.charges[index].takings;
                    // A fee with no refund is a price that was kept, and which the refund that follows accounts for anew.
                    (takings.booked, takings.fees) = (0, if takings.refunds == 0 { 0 } else { takings.fees });
                    self.charges[index].is_in_doubt = may_be_cut;
                }
            }
            (kind @ ("kept" | "restored"), _) => {
                for &index in booking.charges.values() {
                    let takings = &mut self.charges[index].takings;
                    let paid = takings.booked + takings.fees;
                    if takings.refunds == 0 {
                        (takings.booked, takings.fees) = if kind == "kept" { (0, paid) } else { (paid, 0) };
                    }
                }
            }
            (kind @ ("refunded" | "refund_failed"), Some(index)) => {
                let takings = &mut self.charges[index].takings;
                takings.owed = if kind == "refunded" { takings.refunds - outcome.amount() } else { takings.refunds };
            }
            ("confirmed" | "refund_requested", Some(index)) => {
                let is_paid = booking.charges.values().any(|other| self.charges[*other].takings.booked > 0);
                faults.extend(self.charges[index].settle(outcome, cause, is_paid));
            }
            ("confirmed" | "refund_requested", None) if booking.price.is_some() || !self.is_trimmed => {
                faults.push(("money_unaccounted", "has no charge"));
            }
            _ => {}
        }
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
            *findings.takings.entry(request.currency.map_or("", Currency::code)).or_default() += *takings;
        }
    }
}

impl Charge<'_> {
    /// Enters a confirmation or the request for a refund. `is_paid` says whether some charge has bought the booking
    /// already.
    fn settle(
        &mut self,
        outcome: MoneyOutcome<'_>,
        cause: Option<&Asked<impl MayApprove>>,
        is_paid: bool,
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
            "confirmed" if is_paid => return Some(("charged_twice", "is not the booking's first")),
            "confirmed" => self.takings.booked += amount,
            // Of the refunds, only that of a buyer who cancels leaves a fee.
            _ if fee != 0 && code != Some("cancelled") => return Some(("money_unaccounted", "is not in full")),
            _ => self.takings += Takings { refunds: amount, fees: fee, owed: amount, ..Takings::default() },
        }
        None
    }
}

/// Checks that the payment worker is told of every request, and of nothing else.
fn check_orders<O, D>(evidence: &Evidence<O, D>, outcomes: &[(i64, MoneyOutcome<'_>)], findings: &mut Findings) {
    let mut requests = HashMap::default();
    for &(offset, outcome) in
        outcomes.iter().filter(|(_, outcome)| matches!(outcome.heading.kind, "charge_requested" | "refund_requested"))
    {
        let payment = Payment {
            venue_id: outcome.heading.venue_id,
            booking_id: outcome.booking_id,
            payment_key: outcome.payment_key,
            is_charge: outcome.heading.kind == "charge_requested",
            amount: outcome.amount,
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
        if let Some((request_offset, _)) = requests.get(&payment) {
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
