//! Finds the itineraries between two airports, among all flights of all partitions.
//!
//! It is kept up from the flights' stored records, so a search decodes no venue. Its answer is advice: only a hold decides.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;
use serde::Serialize;
use utoipa::ToSchema;

use super::leg::LEAST_CONNECTION_MS;
use super::published::BookedLeg;
use super::seating::{Cabin, Schedule};
use super::stored::{SCHEDULE, SEATS_KIND, read_schedule, read_seats};
use crate::booking::view::RefundView;
use crate::engine::{Change, Damage, EntityId};
use crate::values::{Day, Id, Money, Time, chain_of};

const LONGEST_CONNECTION_MS: i64 = 24 * 3_600_000;
/// No airport's clocks are further from UTC.
const WIDEST_OFFSET_MS: i64 = 26 * 3_600_000;
pub const MAX_FOUND: usize = 50;

#[derive(Default)]
pub struct Timetable {
    flights: HashMap<Id, Listed>,
    /// An itinerary is paid to one account, so its legs are of one chain.
    chains: BTreeMap<Id, Network>,
    /// How many flights have each cabin. A search ignores case, so these are in lower case.
    cabins: BTreeMap<Id, i64>,
}

/// A chain's flights, by the airports that they leave and reach, and then by their departure.
type Network = HashMap<Id, HashMap<Id, Departures>>;
type Departures = BTreeMap<(Time, Id), Arc<Schedule>>;

/// While a changelog is being read, a flight's seats can come before its schedule.
#[derive(Default)]
struct Listed {
    schedule: Option<Arc<Schedule>>,
    sold: BTreeMap<Id, i64>,
}

pub struct Query {
    pub from: Id,
    pub to: Id,
    /// The day of departure, by the clocks of the first airport.
    pub day: Day,
    pub passengers: u32,
    /// Without it, each leg has its cheapest cabin that has the seats.
    pub cabin: Option<Id>,
    pub max_changes: usize,
    pub now: Time,
}

#[derive(Serialize, ToSchema)]
pub struct Journey {
    pub legs: Vec<BookedLeg>,
    /// The fares times the passengers.
    amount: Money,
    currency: &'static str,
    /// How many of the digits of an amount come after the point.
    decimals: u32,
    /// From the first departure to the last arrival.
    minutes: i64,
    /// How many seats the fullest of its cabins has left.
    seats_left: i64,
    /// They are counted back from the first departure.
    refunds: Vec<RefundView>,
}

/// A flight, with a cabin that has the seats.
#[derive(Clone, Copy)]
struct Choice<'a> {
    id: &'a Id,
    schedule: &'a Schedule,
    cabin: &'a Cabin,
    left: i64,
}

impl Timetable {
    /// Whether a stored record is a flight's.
    pub fn is_about(entity: EntityId) -> bool {
        entity == SCHEDULE || entity.kind() == SEATS_KIND
    }

    pub fn follow(&mut self, &Change { venue_id, entity, before, after }: &Change<'_>) -> Result<(), Damage> {
        if entity == SCHEDULE {
            self.set_schedule(venue_id, after.map(read_schedule).transpose()?.map(Arc::new));
        } else if entity.kind() == SEATS_KIND {
            let sold = &mut self.flights.entry(venue_id.clone()).or_default().sold;
            for (stored, sign) in [(before, -1), (after, 1)] {
                let Some(seats) = stored.map(read_seats).transpose()? else { continue };
                *sold.entry(seats.cabin).or_default() += sign * i64::from(seats.passengers);
            }
            sold.retain(|_, seats| *seats != 0);
        }
        if self.flights.get(venue_id).is_some_and(|it| it.schedule.is_none() && it.sold.is_empty()) {
            self.flights.remove(venue_id);
        }
        Ok(())
    }

    pub fn has_airport(&self, code: &str) -> bool {
        self.chains.values().flatten().any(|(from, onward)| from == code || onward.contains_key(code))
    }

    /// Lists the airports that have a flight, in order.
    pub fn airports(&self) -> BTreeSet<&Id> {
        let routes = self.chains.values().flatten();
        routes.flat_map(|(from, onward)| onward.keys().chain([from])).collect()
    }

    /// Lists the cabins that some flight has, in order.
    pub fn cabins(&self) -> impl Iterator<Item = &Id> {
        self.cabins.keys()
    }

    /// Returns the best itineraries: those with the fewest changes first, and of those the shortest.
    ///
    /// Each first flight gives at most its quickest way with one change, and its quickest with two if that is quicker still.
    pub fn search(&self, query: &Query) -> Vec<Journey> {
        let mut found = Vec::new();
        for network in self.chains.values() {
            for (stop, departures) in network.get(&query.from).into_iter().flatten() {
                let firsts = self.on_the_day(departures, query);
                if *stop == query.to {
                    found.extend(firsts.map(|first| vec![first]));
                } else if query.max_changes > 0 {
                    self.search_on(network, stop, firsts, query, &mut found);
                }
            }
        }
        found.sort_by_cached_key(|legs| (legs.len(), length_ms(legs), legs[0].schedule.route.departs_at, legs[0].id));
        found.iter().filter_map(|legs| journey(legs, query.passengers)).take(MAX_FOUND).collect()
    }

    /// Adds the ways on from a `stop` that the first flights reach.
    fn search_on<'a>(
        &'a self,
        network: &'a Network,
        stop: &Id,
        firsts: impl Iterator<Item = Choice<'a>>,
        query: &Query,
        found: &mut Vec<Vec<Choice<'a>>>,
    ) {
        let Some(onward) = network.get(stop) else { return };
        let is_another =
            |(other, _): &(&Id, _)| query.max_changes > 1 && ![&query.from, &query.to, stop].contains(other);
        let via = onward
            .iter()
            .filter(is_another)
            .filter_map(|(other, seconds)| Some((seconds, network.get(other)?.get(&query.to)?)));
        let via = Vec::from_iter(via);
        for first in firsts {
            let direct = onward.get(&query.to).and_then(|flights| self.soonest(flights, first, Time::END, query));
            let mut by = direct.map_or(Time::END, |last| last.schedule.route.arrives_at);
            let mut best: Option<[Choice<'a>; 2]> = None;
            for (seconds, thirds) in &via {
                let Some(pair) = self.soonest_pair([seconds, thirds], first, by, query) else { continue };
                // The airports come in no order, so the ids decide between two ways that arrive together.
                let order = |[second, third]: &[Choice<'a>; 2]| (third.schedule.route.arrives_at, second.id, third.id);
                if best.is_none_or(|best| order(&pair) < order(&best)) {
                    (by, best) = (pair[1].schedule.route.arrives_at.plus_ms(1), Some(pair));
                }
            }
            found.extend(direct.map(|last| vec![first, last]));
            found.extend(best.map(|[second, third]| vec![first, second, third]));
        }
    }

    /// Finds the two flights after `first` that arrive first. They must arrive before `by`.
    fn soonest_pair<'a>(
        &'a self,
        [seconds, thirds]: [&'a Departures; 2],
        first: Choice<'_>,
        mut by: Time,
        query: &Query,
    ) -> Option<[Choice<'a>; 2]> {
        let arrival = |choice: Choice<'_>| choice.schedule.route.arrives_at;
        let second = self.soonest(seconds, first, by, query)?;
        let mut best = self.soonest(thirds, second, by, query).map(|third| [second, third]);
        by = best.map_or(by, |[_, third]| arrival(third));
        // A later second flight can do better only by reaching a third that would be too long a wait after this one.
        let first_missed = arrival(second).plus_ms(LONGEST_CONNECTION_MS + 1);
        if between(thirds, first_missed, by).next().is_some() {
            let later = connections(seconds, first).filter(|(_, it)| it.currency == first.schedule.currency);
            for second in later.filter_map(|flight| self.choose(flight, query)) {
                if let Some(third) = self.soonest(thirds, second, by, query) {
                    (by, best) = (arrival(third), Some([second, third]));
                }
            }
        }
        best
    }

    fn on_the_day<'a>(&'a self, departures: &'a Departures, query: &'a Query) -> impl Iterator<Item = Choice<'a>> {
        let in_utc = |day: Day| day.start(&jiff::tz::TimeZone::UTC);
        let near = between(
            departures,
            in_utc(query.day).plus_ms(-WIDEST_OFFSET_MS),
            in_utc(query.day + 1).plus_ms(WIDEST_OFFSET_MS),
        );
        near.filter(|(_, it)| Day::from(it.route.departs().clock().date()) == query.day)
            .filter_map(|it| self.choose(it, query))
    }

    /// Finds the flight that a passenger can change to after `last`, and that arrives first. It must arrive before `by`.
    fn soonest<'a>(
        &'a self,
        departures: &'a Departures,
        last: Choice<'_>,
        mut by: Time,
        query: &Query,
    ) -> Option<Choice<'a>> {
        let mut best = None;
        for flight in connections(departures, last) {
            let route = &flight.1.route;
            if route.departs_at >= by {
                break;
            } else if route.arrives_at < by
                && flight.1.currency == last.schedule.currency
                && let Some(choice) = self.choose(flight, query)
            {
                (by, best) = (route.arrives_at, Some(choice));
            }
        }
        best
    }

    fn choose<'a>(&self, (id, schedule): (&'a Id, &'a Schedule), query: &Query) -> Option<Choice<'a>> {
        let sold = &self.flights.get(id).filter(|_| schedule.is_on_sale(query.now))?.sold;
        let wanted = schedule
            .cabins
            .iter()
            .filter(|cabin| query.cabin.as_ref().is_none_or(|id| id.eq_ignore_ascii_case(&cabin.id)));
        let left = |cabin: &Cabin| i64::from(cabin.allowance()) - sold.get(&cabin.id).copied().unwrap_or(0);
        let choices = wanted.map(|cabin| Choice { id, schedule, cabin, left: left(cabin) });
        choices.filter(|choice| choice.left >= query.passengers.into()).min_by_key(|choice| choice.cabin.fare.0)
    }

    fn set_schedule(&mut self, id: &Id, new: Option<Arc<Schedule>>) {
        let old = std::mem::replace(&mut self.flights.entry(id.clone()).or_default().schedule, new.clone());
        for (schedule, change) in [(&old, -1), (&new, 1)] {
            for cabin in schedule.iter().flat_map(|schedule| &schedule.cabins) {
                let id = cabin.id.to_ascii_lowercase();
                let flights = self.cabins.entry(id.clone()).or_default();
                *flights += change;
                if *flights == 0 {
                    self.cabins.remove(&id);
                }
            }
        }
        let network = self.chains.entry(chain_of(id).into()).or_default();
        if let Some(route) = old.as_ref().map(|old| &old.route)
            && let Some(onward) = network.get_mut(&route.from)
        {
            onward.entry(route.to.clone()).or_default().remove(&(route.departs_at, id.clone()));
            onward.retain(|_, departures| !departures.is_empty());
            if onward.is_empty() {
                network.remove(&route.from);
            }
        }
        if let Some(new) = new {
            let departures =
                network.entry(new.route.from.clone()).or_default().entry(new.route.to.clone()).or_default();
            departures.insert((new.route.departs_at, id.clone()), new);
        }
    }
}

/// Lists the flights that leave from one time up to another, in order.
fn between(departures: &Departures, first: Time, end: Time) -> impl Iterator<Item = (&Id, &Schedule)> {
    let later = departures.range((first, Id::default())..);
    later.take_while(move |((departs_at, _), _)| *departs_at < end).map(|((_, id), schedule)| (id, &**schedule))
}

/// Lists the flights that leave neither too soon nor too long after `last` arrives.
fn connections<'a>(
    departures: &'a Departures,
    last: Choice<'_>,
) -> impl Iterator<Item = (&'a Id, &'a Schedule)> + use<'a> {
    let arrival = last.schedule.route.arrives_at;
    between(departures, arrival.plus_ms(LEAST_CONNECTION_MS), arrival.plus_ms(LONGEST_CONNECTION_MS + 1))
}

fn length_ms(legs: &[Choice<'_>]) -> i64 {
    legs[legs.len() - 1].schedule.route.arrives_at.ms_since(legs[0].schedule.route.departs_at)
}

/// Returns `None` if its price is over the limit.
fn journey(choices: &[Choice<'_>], passengers: u32) -> Option<Journey> {
    let legs = Vec::from_iter(choices.iter().map(|it| it.schedule.as_leg(it.id, &it.cabin.id)));
    let (fares, currency) = (legs.iter().map(|leg| i128::from(leg.fare.0)).sum::<i128>(), legs[0].currency);
    Some(Journey {
        amount: Money::within(fares * i128::from(passengers))?,
        currency: currency.code(),
        decimals: currency.decimals(),
        minutes: length_ms(choices) / 60_000,
        seats_left: choices.iter().map(|choice| choice.left).min()?,
        refunds: RefundView::of(&super::leg::terms_of(&legs)),
        legs: legs.into_iter().map(Into::into).collect(),
    })
}
