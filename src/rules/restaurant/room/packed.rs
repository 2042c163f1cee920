//! A visit that has ended, in a third of its memory. A busy restaurant has about as many of those as of the others, and
//! hardly any is looked at again.

use super::visit::{EndedMeal, Quote, Visit, VisitDetails};
use super::visits::OfParty;
use crate::rules::restaurant::ending::Ending;
use crate::rules::restaurant::ids::{PartyId, TableId};
use crate::values::{Id, Phone, Time};
use crate::wire::{self, Datum, derive};

pub struct PackedVisit {
    /// The party's id, the table of its meal or else nothing, when it ended, and the [`Rest`].
    bytes: Box<[u8]>,
    pub details: Option<Box<VisitDetails>>,
}

#[derive(Datum!)]
struct Rest {
    size: u32,
    phone: Option<Phone>,
    name: Option<Id>,
    joined_at: Time,
    own_since: Option<Time>,
    texted_at: Option<Time>,
    was_called: bool,
    waited_seconds: Option<u32>,
    was_requeued: bool,
    quote: Option<Quote>,
    ending: Option<usize>,
    meal_since: Option<Time>,
}

impl PackedVisit {
    /// The visit's stage is not kept.
    pub fn of(mut visit: Visit) -> Self {
        let details = visit.take_details();
        let mut bytes = Vec::with_capacity(128);
        visit.party_id.0.write(&mut bytes);
        visit.ended_meal.as_ref().map_or(&Id::default(), |meal| &meal.table.0).write(&mut bytes);
        visit.touched_at.write(&mut bytes);
        let rest = Rest {
            size: visit.size,
            phone: visit.phone,
            name: visit.name.as_deref().map(Id::from),
            joined_at: visit.joined_at,
            own_since: visit.own_since,
            texted_at: visit.texted_at,
            was_called: visit.was_called,
            waited_seconds: visit.waited_seconds,
            was_requeued: visit.was_requeued,
            quote: visit.quote,
            ending: visit.ending.map(|ending| ending as usize),
            meal_since: visit.ended_meal.map(|meal| meal.since),
        };
        rest.write(&mut bytes);
        Self { bytes: bytes.as_slice().into(), details }
    }

    /// Returns the visit as it would be in line.
    pub fn unpack(&self) -> Visit {
        let bytes = &mut &*self.bytes;
        let (party_id, table, touched_at, rest): (Id, Id, Time, Rest) =
            (take(bytes), take(bytes), take(bytes), take(bytes));
        let details = self.details.as_deref().cloned().unwrap_or(VisitDetails::NONE);
        let mut visit = Visit::new(PartyId(party_id), rest.size, rest.joined_at, details);
        visit.phone = rest.phone;
        visit.name = rest.name.map(|name| name.as_str().into());
        visit.own_since = rest.own_since;
        visit.touched_at = touched_at;
        visit.texted_at = rest.texted_at;
        visit.was_called = rest.was_called;
        visit.waited_seconds = rest.waited_seconds;
        visit.was_requeued = rest.was_requeued;
        visit.quote = rest.quote;
        visit.ending = rest.ending.and_then(Ending::from_repr);
        visit.ended_meal = rest.meal_since.map(|since| Box::new(EndedMeal { table: TableId(table), since }));
        visit
    }

    /// Returns the id of the table at which its meal ended, and when the visit did. No table's id is empty.
    pub fn end(&self) -> (Option<&[u8]>, Time) {
        let bytes = &mut &*self.bytes;
        take_id(bytes);
        (Some(take_id(bytes)).filter(|table| !table.is_empty()), take(bytes))
    }
}

impl OfParty for PackedVisit {
    fn party(&self) -> &[u8] {
        take_id(&mut &*self.bytes)
    }
}

fn take<T: Datum>(bytes: &mut &[u8]) -> T {
    T::read(bytes).expect("it was packed here")
}

fn take_id<'a>(bytes: &mut &'a [u8]) -> &'a [u8] {
    wire::read_bytes(bytes).expect("it was packed here")
}
