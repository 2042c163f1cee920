//! Sends each notification as a text. A text goes out once if the sender can learn whether an earlier try succeeded,
//! and otherwise at least once.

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

use super::outcome_watch::OutcomeWatch;
use super::report_queues::{Place, ReportQueues};
use super::reports::{DeliveryReport, Reports};
use crate::notification::{self, Notification};
use crate::opt_outs::OptOuts;
use crate::outside::kafka::Role;
use crate::outside::sms::{FailureKind, Provider, SendFailure, Sms};
use crate::texts::{FollowUp, Standing, TextSource, Texts};
use crate::values::{Phone, Time};
use crate::wire::{BadRecord, Cause, Payload};
use crate::workers::{Handled, Handler, Origin};

const MAX_BACKOFF: Duration = Duration::from_secs(60);
const MAX_RETRY_AFTER: Duration = Duration::from_secs(3600);
/// The rate limit gives each text a time slot. Timers are coarser than the slots of a high rate, so a slot that was
/// missed this recently can still be used.
const BURST: Duration = Duration::from_millis(10);
/// A text that may have gone out is held back while the provider cannot be asked about it, but only for this many
/// failed lookups.
const MAX_FAILED_LOOKUPS: u32 = 3;
/// A text that has waited longer than this for its turn is checked against the outcomes again.
const RECHECK_AFTER: Duration = Duration::from_secs(1);
/// A stale offer is reported for this long after it expired. By then its restaurant has long forgotten the party.
const REPORTED_FOR_SECONDS: u32 = 3600;
/// How many ids each of the two sets of sent texts holds.
const IDS_REMEMBERED: usize = 100_000;
/// A guest who is texted with less than this left, and less than half of the hold, has not had a fair chance.
const FAIR_NOTICE: Duration = Duration::from_secs(120);

/// How fast a sender may call its provider, and how long it keeps trying.
pub struct SenderLimits {
    pub concurrency: NonZeroU32,
    pub texts_per_second: Option<NonZeroU32>,
    pub max_attempts: NonZeroU32,
    pub first_backoff_ms: NonZeroU32,
}

impl SenderLimits {
    /// The attempts span about four minutes, which is most of a default hold.
    pub const DEFAULT: Self = Self {
        concurrency: NonZeroU32::new(512).unwrap(),
        texts_per_second: None,
        max_attempts: NonZeroU32::new(12).unwrap(),
        first_backoff_ms: NonZeroU32::new(500).unwrap(),
    };
}

/// Sends texts through a provider, unless they are no longer true or wanted, and reports those that do not go out.
pub struct SmsSender {
    provider: Provider,
    texts: Texts,
    opt_outs: Arc<OptOuts>,
    outcomes: OutcomeWatch,
    reports: Reports,
    limits: SenderLimits,
    /// This has a permit for each call to the provider that may be under way.
    calls: Semaphore,
    /// The earliest time at which the rate limit lets the next text start.
    next_slot: tokio::sync::Mutex<Instant>,
    /// The hashed ids of texts that went out, in a newer set and an older one. They keep a notification that is read
    /// again after a rebalance from being sent twice. They also have the ids of the offers whose texts did not go out.
    sent: Mutex<[HashSet<u128>; 2]>,
    report_queues: ReportQueues,
}

/// How the work on a text ended. The names are the labels of a metric.
#[derive(Clone, Copy, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
enum Settled {
    Sent,
    AlreadySent,
    /// The text expired, or its offer ran out, before it could be sent.
    Stale,
    /// A later outcome made the text untrue.
    Overtaken,
    OptedOut,
    Refused,
    GivenUp,
    Unreadable,
}

/// A notification, and the text that it makes.
pub struct PendingText {
    notification: Notification,
    sms: Sms,
    source: TextSource,
    follow_up: FollowUp,
    /// An offer that was already stale when it was read has a place in its restaurant's queue of reports.
    place: Option<Place>,
}

/// What has happened so far in the tries at one text.
struct Tries {
    count: u32,
    failed_lookups: u32,
    /// Whether the provider may already have the text, from an earlier owner or from a call with no clear answer.
    maybe_sent: bool,
    /// Whether the restaurant has been told that the text has not gone out.
    is_reported: bool,
}

impl Handler for SmsSender {
    const TOPIC: Role = Role::Notifications;
    const GROUP: &'static str = "sms-sender";

    type Job = Box<PendingText>;
    type Lane = Phone;

    fn read(&self, payload: Payload<'_>) -> Result<(Phone, Box<PendingText>), BadRecord> {
        let pending = self.prepare(payload).inspect_err(|_| Settled::Unreadable.count(1))?;
        Ok((pending.sms.to, pending))
    }

    async fn execute(&self, pending: Box<PendingText>, origin: Origin, recall: &CancellationToken) -> Handled {
        let PendingText { notification, sms, follow_up, place, .. } = &*pending;
        let id_hash = xxh3_128(sms.id.as_bytes());
        if self.remembers(id_hash) {
            Settled::AlreadySent.count(1);
            return Handled::Settled;
        }
        // Such a guest is about to be put back in line, and must not hear that their hold has run out.
        let missed_offer = notification.assignment_id.as_ref().map(|id| xxh3_128(id.as_bytes()));
        if pending.source.wording.presumes_offer(&notification.kind)
            && missed_offer.is_some_and(|id| self.remembers(id))
        {
            return Settled::Overtaken.end(&pending, "");
        }
        let mut tries = Tries { count: 0, failed_lookups: 0, maybe_sent: origin.maybe_done, is_reported: false };
        let Some((settled, why)) = self.try_until_settled(&pending, origin.partition, &mut tries, recall).await else {
            return Handled::Recalled;
        };

        // An earlier owner, or the offer's first text, may have left a report that must be taken back.
        let may_be_reported = tries.is_reported || origin.maybe_done || *follow_up == FollowUp::RepeatedOffer;
        let report = settled.report(&pending, &why, may_be_reported);
        if matches!(settled, Settled::Sent | Settled::AlreadySent) {
            self.remember(id_hash);
        } else if let Some(offer) = missed_offer.filter(|_| *follow_up == FollowUp::Offer) {
            self.remember(offer);
        }
        if let Some(place) = place {
            recall.run_until_cancelled(place.wait_for_turn()).await;
        }
        if let Some(report) = report
            && *follow_up != FollowUp::None
            && !self.reports.send_with_retry(report, notification, origin.partition, recall).await
        {
            return Handled::Recalled;
        }
        settled.end(&pending, &why)
    }
}

impl SmsSender {
    pub fn new(
        provider: Provider,
        texts: Texts,
        opt_outs: Arc<OptOuts>,
        outcomes: OutcomeWatch,
        reports: Reports,
        limits: SenderLimits,
    ) -> Self {
        // Each counter starts at 0, because one that first appears at 1 shows no increase.
        for settled in <Settled as strum::VariantArray>::VARIANTS {
            settled.count(0);
        }
        counter!("maitred_text_retries_total").increment(0);
        let calls = Semaphore::new(limits.concurrency.get() as usize);
        Self {
            provider,
            texts,
            opt_outs,
            outcomes,
            reports,
            limits,
            calls,
            next_slot: Instant::now().into(),
            sent: Mutex::default(),
            report_queues: ReportQueues::default(),
        }
    }

    /// Decodes a notification and composes its text.
    fn prepare(&self, payload: Payload<'_>) -> Result<Box<PendingText>, BadRecord> {
        let notification = notification::CODEC.decode(payload)?;
        let source = self.texts.source_of(&notification)?;
        let has_party = notification.subject_id().is_some() && !notification.venue_id().is_empty();
        let follow_up = if has_party { source.wording.follow_up(&notification.kind) } else { FollowUp::None };
        let sms = Sms {
            id: notification.notification_id.clone(),
            to: notification.phone,
            text: self.texts.compose(&notification)?,
            created_at: notification.created_at,
            expires_at: notification.expires_at,
            status_url: self.status_url(&notification).filter(|_| follow_up != FollowUp::None),
        };
        let mut pending = Box::new(PendingText { notification, sms, source, follow_up, place: None });
        if is_stale(&pending.sms) && is_worth_reporting(&pending) {
            pending.place = Some(self.report_queues.join(pending.notification.venue_id()));
        }
        Ok(pending)
    }

    /// Tries a text until it is settled, with a backoff after each failure. Returns how it ended, with the reason if it
    /// was refused or given up, or `None` if the job was recalled.
    async fn try_until_settled(
        &self,
        pending: &PendingText,
        partition: i32,
        tries: &mut Tries,
        recall: &CancellationToken,
    ) -> Option<(Settled, String)> {
        let PendingText { notification, sms, follow_up, .. } = pending;
        loop {
            tries.count += 1;
            let failure = match self.try_once(pending, partition, tries, recall).await? {
                Ok(settled) => return Some((settled, String::new())),
                Err(failure) => failure,
            };
            tracing::warn!(
                id = ?sms.id,
                to = %sms.to,
                whom = whom(notification),
                attempt = tries.count,
                "a text was not accepted: {failure}"
            );
            if failure.kind == FailureKind::Refused {
                return Some((Settled::Refused, format!("the provider refused it: {failure}")));
            }
            if tries.count == self.limits.max_attempts.get() {
                return Some((Settled::GivenUp, format!("attempt {}, the last: {failure}", tries.count)));
            }
            counter!("maitred_text_retries_total").increment(1);
            tries.maybe_sent |= failure.kind == FailureKind::Unknown;
            // An offer's hold keeps running during the retries, so the restaurant is told of the failure at once.
            if follow_up.is_offer() && !tries.is_reported {
                let why = format!("the provider has not taken it yet: {failure}");
                tries.is_reported = self.reports.try_once(DeliveryReport::NotSent(&why), notification, partition).await;
            }
            let pause = self.backoff(tries.count, &failure).min(time_to_stale(sms));
            recall.run_until_cancelled(sleep(pause)).await;
        }
    }

    /// Sends a text, unless it has gone out already or is no longer true or wanted. Returns `None` if the job was
    /// recalled.
    async fn try_once(
        &self,
        pending: &PendingText,
        partition: i32,
        tries: &mut Tries,
        recall: &CancellationToken,
    ) -> Option<Result<Settled, SendFailure>> {
        let sms = &pending.sms;
        // The outcomes are checked before the wait for a turn, so that an obsolete text uses up none of the rate.
        let mut standing = recall.run_until_cancelled(self.standing(pending, partition)).await?;
        if standing == Standing::Overtaken {
            return Some(Ok(Settled::Overtaken));
        }
        let asked_at = Instant::now();
        let _permit = recall.run_until_cancelled(self.take_turn(sms)).await?;
        let lookup = if tries.maybe_sent && still_matters(pending) {
            self.provider.is_known_to_have(sms).await
        } else {
            Ok(false)
        };
        if asked_at.elapsed() > RECHECK_AFTER {
            standing = recall.run_until_cancelled(self.standing(pending, partition)).await?;
        }
        // The lookup may have taken so long that the partition has a new owner, which may send this text too.
        if recall.is_cancelled() {
            return None;
        }

        tries.failed_lookups += u32::from(lookup.is_err());
        let is_last = tries.count == self.limits.max_attempts.get();
        let can_wait = !is_last && tries.failed_lookups <= MAX_FAILED_LOOKUPS && time_to_stale(sms) > MAX_BACKOFF;
        let sender = sms.text.sender.as_deref().or(self.texts.sender.as_deref());
        Some(match lookup {
            Ok(true) => Ok(Settled::AlreadySent),
            _ if standing == Standing::Overtaken => Ok(Settled::Overtaken),
            _ if standing == Standing::Lapsed || is_stale(sms) => Ok(Settled::Stale),
            _ if self.opt_outs.has(sms.to, sender) => Ok(Settled::OptedOut),
            Err(failure) if can_wait => Err(failure),
            // If the provider cannot say whether it has the text, sending it twice is better than not at all.
            Ok(false) | Err(_) => self.send(sms).await,
        })
    }

    /// Asks the outcomes whether a text is still true, unless the answer no longer matters.
    async fn standing(&self, pending: &PendingText, partition: i32) -> Standing {
        if still_matters(pending) {
            self.outcomes.standing(pending.source, &pending.notification, partition).await
        } else {
            Standing::Holds
        }
    }

    /// Returns the URL to which Twilio reports on a text's delivery, if texts are two-way. The URL names the party and
    /// its offer, since Twilio's report names only a phone.
    fn status_url(&self, text: &Notification) -> Option<Url> {
        if !self.texts.is_two_way {
            return None;
        }
        let origin = &self.texts.links.as_ref()?.url;
        let stamp = text.stamp().map(|stamp| stamp.to_string());
        let id_field = format!("{}_id", text.venue_kind());
        let fields = [
            (id_field.as_str(), Some(text.venue_id())),
            ("party_id", text.subject_id()),
            ("assignment_id", text.assignment_id.as_deref()),
            ("link_stamp", stamp.as_deref()),
        ];
        let given = fields.into_iter().filter_map(|(name, value)| Some((name, value?)));
        Url::parse_with_params(&format!("{origin}/webhooks/twilio/status"), given).ok()
    }

    /// Waits until both the limit on calls and the rate limit let a text start. A stale text uses up none of the rate.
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

    async fn send(&self, sms: &Sms) -> Result<Settled, SendFailure> {
        let started = Instant::now();
        let sent = self.provider.send(sms).await;
        histogram!("maitred_text_call_seconds").record(started.elapsed());
        sent.map(|()| Settled::Sent)
    }

    /// Returns the wait after a failed attempt. It is what the provider asked for, plus a randomised delay that doubles
    /// with each attempt.
    fn backoff(&self, attempt: u32, failure: &SendFailure) -> Duration {
        let first = Duration::from_millis(self.limits.first_backoff_ms.get().into());
        let doubled = first.saturating_mul(2u32.saturating_pow(attempt - 1)).min(MAX_BACKOFF);
        let requested = failure.retry_after.unwrap_or_default().min(MAX_RETRY_AFTER);
        requested + doubled.mul_f64(rand::random_range(0.5..1.0))
    }

    fn remembers(&self, id_hash: u128) -> bool {
        let sent = self.sent.lock().expect("no panic holds the lock");
        sent.iter().any(|ids| ids.contains(&id_hash))
    }

    /// Notes an id. When the newer set of ids is full, it replaces the older one.
    fn remember(&self, id_hash: u128) {
        let [latest, earlier] = &mut *self.sent.lock().expect("no panic holds the lock");
        if latest.len() >= IDS_REMEMBERED {
            *earlier = mem::take(latest);
        }
        latest.insert(id_hash);
    }
}

impl Settled {
    fn count(self, texts: u64) {
        counter!("maitred_texts_total", "result" => <&str>::from(self)).increment(texts);
    }

    /// Returns what the venue should be told of a text that ended in this way, if anything. `may_be_reported` says
    /// whether the venue may have been told before that the text had not gone out.
    fn report<'a>(self, pending: &PendingText, why: &'a str, may_be_reported: bool) -> Option<DeliveryReport<'a>> {
        let is_offer = pending.follow_up.is_offer();
        match self {
            Self::Sent if is_offer && is_short_notice(&pending.sms) => {
                Some(DeliveryReport::NotSent("it was sent with too little of its hold left"))
            }
            Self::Sent => may_be_reported.then_some(DeliveryReport::Sent),
            Self::AlreadySent => may_be_reported.then_some(DeliveryReport::SentEarlier),
            Self::Stale => {
                is_worth_reporting(pending).then_some(DeliveryReport::NotSent("it went stale before it could be sent"))
            }
            Self::GivenUp => Some(DeliveryReport::NotSent(why)),
            Self::Refused => Some(DeliveryReport::Unreachable(why)),
            Self::OptedOut => is_offer.then_some(DeliveryReport::Unreachable("the guest has opted out of texts")),
            Self::Overtaken | Self::Unreadable => None,
        }
    }

    /// Logs and counts how a text ended. One that was refused or given up becomes a dead letter that says `why`.
    fn end(self, PendingText { notification, sms, .. }: &PendingText, why: &str) -> Handled {
        let whom = whom(notification);
        tracing::debug!(id = ?sms.id, to = %sms.to, whom, result = <&str>::from(self), "settled");
        self.count(1);
        match self {
            Self::Refused => return Handled::DeadLetter(Cause::TextRefused.because(format!("to {whom}: {why}"))),
            Self::GivenUp => return Handled::DeadLetter(Cause::TextGivenUp.because(format!("to {whom}: {why}"))),
            Self::Stale => tracing::warn!(id = ?sms.id, to = %sms.to, whom, "a text went stale and is dropped"),
            _ => {}
        }
        Handled::Settled
    }
}

/// Returns the ids by which a log line or a dead letter is traced to a text's party or booking.
fn whom(text: &Notification) -> String {
    format!("{:?} at {:?}", text.subject_id().unwrap_or_default(), text.venue_id())
}

/// Returns whether too little of an offer's hold is left for the guest to have a fair chance; see [`FAIR_NOTICE`].
fn is_short_notice(sms: &Sms) -> bool {
    let hold_ms = sms.created_at.map_or(0, |created_at| sms.expires_at.ms_since(created_at));
    let hold = Duration::from_millis(hold_ms.try_into().unwrap_or(0));
    time_to_stale(sms) < FAIR_NOTICE.min(hold / 2)
}

/// Returns whether a text can still be sent or reported. If not, it is dropped without asking anything about it.
fn still_matters(pending: &PendingText) -> bool {
    !is_stale(&pending.sms) || is_worth_reporting(pending)
}

/// Returns whether a text is an offer that its restaurant would still want to hear about.
fn is_worth_reporting(PendingText { sms, follow_up, .. }: &PendingText) -> bool {
    follow_up.is_offer() && Time::now() < sms.expires_at.plus_seconds(REPORTED_FOR_SECONDS)
}

fn is_stale(sms: &Sms) -> bool {
    time_to_stale(sms).is_zero()
}

/// Returns how much longer a text may be sent. It may still be sent in the millisecond in which it expires.
fn time_to_stale(sms: &Sms) -> Duration {
    let left_ms = sms.expires_at.ms_since(Time::now()) + 1;
    Duration::from_millis(left_ms.try_into().unwrap_or(0))
}
