//! Simulated buyers for the demo, of any rule set whose bookings are held and then paid for.

use std::collections::VecDeque;
use std::marker::PhantomData;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::demo::{Crowd, Story};
use crate::engine::Published;
use crate::values::{Currency, Id, Money, Time};
use crate::wire::Payload;

type MakeHold = Box<dyn Fn(u32, &mut SmallRng) -> Value + Send>;

pub struct Shoppers<R> {
    rng: SmallRng,
    /// The events that are sent next, without their ids.
    ready: VecDeque<Value>,
    next_hold_at: Time,
    events_sent: u32,
    make_hold: MakeHold,
    /// Words what an outcome's booking is for.
    tell: fn(&Value) -> String,
    rules: PhantomData<fn() -> R>,
}

impl<R> Shoppers<R> {
    /// `make_hold` is given a number that is new each time.
    pub fn new(
        seed: u64,
        now: Time,
        founding: Vec<Value>,
        make_hold: impl Fn(u32, &mut SmallRng) -> Value + Send + 'static,
        tell: fn(&Value) -> String,
    ) -> Self {
        Self {
            rng: SmallRng::seed_from_u64(seed),
            ready: founding.into(),
            next_hold_at: now.plus_seconds(2),
            events_sent: 0,
            make_hold: Box::new(make_hold),
            tell,
            rules: PhantomData,
        }
    }
}

impl<R: Published> Crowd for Shoppers<R> {
    fn next_event(&mut self, by: Time) -> Option<(Id, Vec<u8>)> {
        if self.next_hold_at <= by {
            self.next_hold_at = by.plus_ms(self.rng.random_range(3_000..9_000));
            let mut hold = (self.make_hold)(self.events_sent, &mut self.rng);
            hold["user_id"] = format!("buyer-{}", self.events_sent).into();
            self.ready.push_back(hold);
        }
        let mut event = self.ready.pop_front()?;
        self.events_sent += 1;
        event["event_id"] = format!("shopper-{}", self.events_sent).into();
        let key = R::KINDS.iter().find_map(|kind| event[format!("{kind}_id")].as_str())?;
        Some((key.into(), event.to_string().into_bytes()))
    }

    fn on_outcome(&mut self, outcome: Payload<'_>) -> Option<Story> {
        let record = R::outcome_codec().decode(outcome).ok()?;
        let (heading, fields) = (R::heading(&record), serde_json::to_value(&record).ok()?);
        let buyer = fields["booking_id"].as_str().unwrap_or_default();
        let currency = fields["currency"].as_str().and_then(|code| code.parse::<Currency>().ok());
        let amount =
            fields["amount"].as_i64().zip(currency).map(|(amount, currency)| Money(amount).written_in(currency));
        let (amount, what) = (amount.unwrap_or_default(), (self.tell)(&fields));
        let mut next = json!({format!("{}_id", heading.venue_kind): heading.venue_id, "booking_id": buyer});
        let words = match heading.kind {
            "configured" => "goes on sale".to_owned(),
            "held" => {
                (next["type"], next["payment_key"], next["method"]) = ("pay".into(), "1".into(), "pm_card_visa".into());
                format!("{buyer} holds {what} for {amount}")
            }
            "confirmed" => {
                next["type"] = self.rng.random_ratio(1, 4).then_some("cancel").into();
                format!("{buyer} has bought {what}")
            }
            "cancelled" => format!("{buyer} gives back {what}"),
            "refunded" => format!("{buyer} has {amount} back"),
            "rejected" => format!("{buyer}: {}", fields["message"].as_str()?),
            _ => return None,
        };
        self.ready.extend(Some(next).filter(|next| next["type"].is_string()));
        Some(Story { at: heading.at, venue_id: heading.venue_id.into(), kind: heading.kind.into(), words })
    }
}
