//! Carries out each charge and refund, and answers it with an event. It keeps nothing: what it
//! cannot settle it reports as unknown, and the venue asks again.

use std::num::NonZeroU32;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use metrics::{counter, histogram};
use strum::VariantArray;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::{Handled, Handler, InputTopic, Origin};
use crate::outside::kafka::Role;
use crate::outside::payments::{Finding, PaymentProvider};
use crate::payment::{ORDERS, PaymentOrder, PaymentResult};
use crate::values::{Id, chain_of};
use crate::wire::{BadRecord, Cause, Payload};

/// The pause before each try. A guest is waiting, so the tries are few and the pauses short.
const PAUSES_MS: [u64; 3] = [0, 250, 1000];

/// Passes payment orders to the provider, with a limit on how many of each chain's are under way at once.
pub struct PaymentHandler {
    payment_provider: PaymentProvider,
    /// The inputs of the rule sets that take payments.
    inputs: Vec<InputTopic>,
    concurrency: NonZeroU32,
    /// The permits for calls to the provider. Each chain has its own, so that one which is at its account's rate limit
    /// does not hold up the others.
    permits: Mutex<HashMap<Id, Arc<Semaphore>>>,
}

impl Handler for PaymentHandler {
    const TOPIC: Role = Role::Payments;
    const GROUP: &'static str = "payment-worker";

    /// A job is an order, and the input topic that its result goes to.
    type Job = (PaymentOrder, InputTopic);
    /// The orders of one booking, named by its venue's id and its own, are carried out in turn.
    type Lane = (Id, Id);

    fn read(&self, payload: Payload<'_>) -> Result<(Self::Lane, Self::Job), BadRecord> {
        let order = ORDERS.decode(payload)?;
        // An order is refused if its result could not be sent to its venue, so that no money moves unrecorded.
        let input = self.inputs.iter().find(|input| input.rules.kinds()[0] == order.venue_kind);
        let input = input.ok_or_else(|| {
            Cause::UnknownType.because(format!("no {:?} takes payments in this release", order.venue_kind))
        })?;
        let lane = (order.venue_id.clone(), order.booking_id.clone());
        Ok((lane, (order, *input)))
    }

    async fn execute(
        &self,
        (order, input): Self::Job,
        Origin { maybe_done, .. }: Origin,
        recall: &CancellationToken,
    ) -> Handled {
        let permits = self.permits_of(chain_of(&order.venue_id));
        for pause_ms in PAUSES_MS {
            let turn = async {
                let pause = Duration::from_millis(pause_ms).mul_f64(rand::random_range(0.5..1.5));
                tokio::time::sleep(pause).await;
                permits.acquire().await.expect("the semaphore is never closed")
            };
            let Some(_permit) = recall.run_until_cancelled(turn).await else { return Handled::Recalled };
            let started = Instant::now();
            // The provider may already have this order from an earlier owner, an earlier try, or an earlier request by
            // the venue.
            let maybe_seen = maybe_done || pause_ms > 0 || order.asked_at != order.requested_at;
            let result = self.payment_provider.execute(&order, maybe_seen).await;
            histogram!("maitred_payment_call_seconds").record(started.elapsed());
            match result {
                Ok(finding) => return report(input, &order, finding),
                Err(error) => {
                    tracing::warn!(payment = ?order.payment_id, venue = ?order.venue_id, "no result yet: {error}")
                }
            }
        }
        report(input, &order, Finding::Pending)
    }
}

impl PaymentHandler {
    /// This many calls at once are enough to reach Stripe's rate limit at its usual response times.
    pub const DEFAULT_CONCURRENCY: NonZeroU32 = NonZeroU32::new(32).unwrap();

    pub fn new(payment_provider: PaymentProvider, inputs: Vec<InputTopic>, concurrency: NonZeroU32) -> Self {
        // Each counter starts at 0, because one that first appears at 1 shows no increase.
        for result in PaymentResult::VARIANTS {
            count(*result, 0);
        }
        Self { payment_provider, inputs, concurrency, permits: Mutex::default() }
    }

    fn permits_of(&self, chain: &str) -> Arc<Semaphore> {
        let mut by_chain = self.permits.lock().expect("no panic holds the lock");
        let new_permits = || Arc::new(Semaphore::new(self.concurrency.get() as usize));
        by_chain.entry(chain.into()).or_insert_with(new_permits).clone()
    }
}

/// Turns what the provider said of an order into the event that tells its venue.
fn report(input: InputTopic, order: &PaymentOrder, finding: Finding) -> Handled {
    let (result, event) = finding.report(order);
    count(result, 1);
    match input.encode(&order.venue_id, event) {
        Ok(value) => Handled::Reply { to: input.topic(), key: order.venue_id.clone(), value },
        Err(why) => Handled::DeadLetter(why),
    }
}

/// Adds to the metric of orders that ended with `result`.
fn count(result: PaymentResult, orders: u64) {
    let (event, result) = result.words();
    let kind = if event == "refund_result" { "refund" } else { "charge" };
    counter!("maitred_payment_orders_total", "kind" => kind, "result" => result).increment(orders);
}
