//! Sends each notification as a text: once where that can be known, and otherwise at least once.

use std::mem;
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use foldhash::HashSet;
use metrics::{counter, histogram};
use reqwest::Url;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;
use xxhash_rust::xxh3::xxh3_128;

use super::{Courier, Ending};
use crate::kafka::Role;
use crate::notification::{self, Notification};
use crate::opt_outs::OptOuts;
use crate::providers::{Fate, Provider, Setback, Sms};
use crate::texts::Texts;
use crate::values::{Phone, Time};
use crate::wire::{BadRecord, Cause, Payload};

const MAX_BACKOFF: Duration = Duration::from_secs(60);
const MAX_RETRY_AFTER: Duration = Duration::from_secs(3600);
/// Timers are coarser than a high rate's slots, so slots missed this recently can still be used.
const BURST: Duration = Duration::from_millis(10);
/// A text that may have gone out waits for this many failed tries at asking the provider.
const PATIENT_LOOKS: u32 = 3;
const IDS_REMEMBERED: usize = 100_000;

pub struct Limits {
    pub concurrency: NonZeroU32,
    pub texts_per_second: Option<NonZeroU32>,
    pub max_attempts: NonZeroU32,
    pub first_backoff_ms: NonZeroU32,
}

impl Limits {
    /// The attempts span about four minutes, which is most of a default hold.
    pub const DEFAULT: Self = Self {
        concurrency: NonZeroU32::new(512).unwrap(),
        texts_per_second: None,
        max_attempts: NonZeroU32::new(12).unwrap(),
        first_backoff_ms: NonZeroU32::new(500).unwrap(),
    };
}

pub struct SmsSender {
    provider: Provider,
    texts: Texts,
    opt_outs: Arc<OptOuts>,
    limits: Limits,
    calls: Semaphore,
    next_slot: tokio::sync::Mutex<Instant>,
    /// The ids of the latest texts that went out, and of those before. A rebalance has them read again.
    sent: Mutex<[HashSet<u128>; 2]>,
}

#[derive(Clone, Copy, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
enum Settled {
    Sent,
    AlreadySent,
    Stale,
    OptedOut,
    Refused,
    GivenUp,
    Unreadable,
}

impl Courier for SmsSender {
    const TOPIC: Role = Role::Notifications;
    const GROUP: &'static str = "sms-sender";

    type Errand = Sms;
    type Lane = Phone;

    fn read(&self, payload: Payload<'_>) -> Result<(Phone, Sms), BadRecord> {
        let sms = notification::CODEC.decode(payload).and_then(|mut owed| {
            // What the console prints ends up among logs.
            owed.guest_name = owed
                .guest_name
                .map(|name| if matches!(self.provider, Provider::Console) { "***".into() } else { name });
            let (text, status_url, id) = (self.texts.compose(&owed)?, self.status_url(&owed), owed.notification_id);
            Ok((
                owed.phone,
                Sms { id, to: owed.phone, text, created_at: owed.created_at, expires_at: owed.expires_at, status_url },
            ))
        });
        sms.inspect_err(|_| Settled::Unreadable.count(1))
    }

    async fn carry_out(&self, sms: Sms, mut maybe_sent: bool, recall: &CancellationToken) -> Ending {
        let hash = xxh3_128(sms.id.as_bytes());
        if self.sent.lock().expect("no panic holds the lock").iter().any(|ids| ids.contains(&hash)) {
            return Settled::AlreadySent.quietly(&sms);
        }
        let (mut attempt, mut failed_looks) = (0, 0);
        loop {
            attempt += 1;
            let Some(permit) = recall.run_until_cancelled(self.take_turn(&sms)).await else { return Ending::Recalled };
            let look =
                if maybe_sent && !is_stale(&sms) { self.provider.is_known_to_have(&sms).await } else { Ok(false) };
            // The look may have taken long, and by now the next owner may be looking too.
            if recall.is_cancelled() {
                return Ending::Recalled;
            }
            failed_looks += u32::from(look.is_err());
            let is_last = attempt == self.limits.max_attempts.get();
            let can_wait = !is_last && failed_looks <= PATIENT_LOOKS && time_to_stale(&sms) > MAX_BACKOFF;
            let result = match look {
                Ok(true) => Ok(Settled::AlreadySent),
                _ if is_stale(&sms) => {
                    tracing::warn!(id = ?sms.id, to = %sms.to, "a text went stale and is dropped");
                    return Settled::Stale.quietly(&sms);
                }
                _ if self.opt_outs.has(sms.to, sms.text.sender.as_deref().or(self.texts.sender.as_deref())) => {
                    return Settled::OptedOut.quietly(&sms);
                }
                Err(setback) if can_wait => Err(setback),
                // Failing an answer, a text twice is better than none.
                Ok(false) | Err(_) => self.send(&sms).await,
            };
            let setback = match result {
                Ok(settled) => {
                    self.remember(hash);
                    return settled.quietly(&sms);
                }
                Err(setback) => setback,
            };
            drop(permit);
            tracing::warn!(id = ?sms.id, to = %sms.to, attempt, "a text was not accepted: {setback}");
            if setback.fate == Fate::Refused {
                Settled::Refused.count(1);
                return Ending::DeadLetter(Cause::TextRefused.because(format!("the provider refused it: {setback}")));
            }
            if is_last {
                Settled::GivenUp.count(1);
                return Ending::DeadLetter(
                    Cause::TextGivenUp.because(format!("attempt {attempt}, the last: {setback}")),
                );
            }
            counter!("maitred_text_retries_total").increment(1);
            maybe_sent |= setback.fate == Fate::Unknown;
            recall.run_until_cancelled(sleep(self.backoff(attempt, &setback).min(time_to_stale(&sms)))).await;
        }
    }
}

impl SmsSender {
    pub fn new(provider: Provider, texts: Texts, opt_outs: Arc<OptOuts>, limits: Limits) -> Self {
        // A counter that first appears at 1 shows no increase.
        <Settled as strum::VariantArray>::VARIANTS.iter().for_each(|settled| settled.count(0));
        counter!("maitred_text_retries_total").increment(0);
        let calls = Semaphore::new(limits.concurrency.get() as usize);
        Self { provider, texts, opt_outs, limits, calls, next_slot: Instant::now().into(), sent: Mutex::default() }
    }

    /// It names the party, since Twilio's report would name only a phone.
    fn status_url(&self, text: &Notification) -> Option<Url> {
        let origin = &self.texts.links.as_ref().filter(|_| self.texts.is_two_way)?.url;
        let names = [("restaurant_id", text.restaurant_id.as_ref()?), ("party_id", text.party_id.as_ref()?)];
        Url::parse_with_params(&format!("{origin}/webhooks/twilio/status"), names).ok()
    }

    /// Waits for a free call and the rate limit. A stale text uses up none of the rate.
    async fn take_turn(&self, sms: &Sms) -> SemaphorePermit<'_> {
        let permit = self.calls.acquire().await.expect("the semaphore is never closed");
        if let Some(rate) = self.limits.texts_per_second {
            let mut slot = self.next_slot.lock().await;
            if !is_stale(sms) {
                if *slot > Instant::now() {
                    sleep_until(*slot).await;
                }
                *slot = (*slot).max(Instant::now() - BURST) + Duration::from_secs(1) / rate.get();
            }
        }
        permit
    }

    async fn send(&self, sms: &Sms) -> Result<Settled, Setback> {
        let started = Instant::now();
        let sent = self.provider.send(sms).await;
        histogram!("maitred_text_call_seconds").record(started.elapsed());
        sent.map(|()| Settled::Sent)
    }

    fn backoff(&self, attempt: u32, setback: &Setback) -> Duration {
        let first = Duration::from_millis(self.limits.first_backoff_ms.get().into());
        let doubled = first.saturating_mul(2u32.saturating_pow(attempt - 1)).min(MAX_BACKOFF);
        setback.retry_after.unwrap_or_default().min(MAX_RETRY_AFTER) + doubled.mul_f64(rand::random_range(0.5..1.0))
    }

    fn remember(&self, hash: u128) {
        let [latest, earlier] = &mut *self.sent.lock().expect("no panic holds the lock");
        if latest.len() >= IDS_REMEMBERED {
            *earlier = mem::take(latest);
        }
        latest.insert(hash);
    }
}

impl Settled {
    fn count(self, texts: u64) {
        counter!("maitred_texts_total", "result" => <&str>::from(self)).increment(texts);
    }

    /// Ends an errand with no dead letter.
    fn quietly(self, sms: &Sms) -> Ending {
        tracing::debug!(id = ?sms.id, to = %sms.to, result = <&str>::from(self), "settled");
        self.count(1);
        Ending::Settled
    }
}

fn is_stale(sms: &Sms) -> bool {
    time_to_stale(sms).is_zero()
}

fn time_to_stale(sms: &Sms) -> Duration {
    Duration::from_millis((sms.expires_at.ms_since(Time::now()) + 1).try_into().unwrap_or(0))
}
