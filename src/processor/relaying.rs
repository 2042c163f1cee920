//! Appends a parcel of messages to the input, and tells the loop what has become of each.

use std::mem;
use std::sync::{Arc, Mutex};

use super::worker::Receipts;
use super::{News, Reporter};
use crate::engine::{POSTMARK_HEADER, Parcel, Rules};
use crate::outside::kafka::Producer;

/// Each message's delivery callback has a share of this, so it is dropped when the last has been called.
struct Tally<M: Rules> {
    receipts: Mutex<Receipts>,
    reporter: Reporter<News<M>>,
}

pub fn send<M: Rules>(parcel: &Parcel, producer: &Producer, input_topic: &str, reporter: &Reporter<News<M>>) {
    let offsets = parcel.messages.iter().map(|(postmark, _)| (postmark.number, None)).collect();
    let receipts = Mutex::new(Receipts { from: parcel.from, to: parcel.to, offsets });
    let tally = Arc::new(Tally { receipts, reporter: reporter.clone() });
    for (place, (postmark, message)) in parcel.messages.iter().enumerate() {
        let tally = tally.clone();
        producer.send_with_origin(
            (input_topic, parcel.to),
            message.venue_id.as_bytes(),
            message.payload(),
            (POSTMARK_HEADER, &postmark.to_string()),
            move |sent| tally.receipts.lock().expect("no panic holds the lock").offsets[place].1 = sent.ok(),
        );
    }
}

impl<M: Rules> Drop for Tally<M> {
    fn drop(&mut self) {
        let Receipts { from, to, ref mut offsets } = *self.receipts.get_mut().expect("no panic holds the lock");
        let failed = offsets.iter().filter(|(_, offset)| offset.is_none()).count();
        if failed > 0 {
            tracing::warn!(
                from,
                to,
                failed,
                "messages for another partition were not delivered, and will be sent again"
            );
        }
        self.reporter.tell(News::Relayed(Receipts { from, to, offsets: mem::take(offsets) }));
    }
}
