//! Holds measurements as plain values, so that they can wait for the commit and count only committed work.

use foldhash::HashMap;

use super::Measured;
use crate::values::{Id, chain_of};

pub const DUPLICATES: Metric = Metric::new("maitred_duplicates_total");
pub const REFUSALS: Metric = Metric::new("maitred_refusals_total");

/// A ranking names at most this many venues.
pub const RANKED: usize = 10;

/// The metrics that a rule set reports for each chain of venues.
pub struct Instruments {
    pub gauges: &'static [Metric],
    /// These start at zero, since a series that first appears at 1 shows no increase.
    pub counters: &'static [Metric],
    pub histograms: &'static [Metric],
    /// This is the only gauge that is labelled by venue. It is kept only for the venues that rank highest.
    pub ranking: Metric,
}

/// A metric's name, with at most one label besides the chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Metric {
    pub name: &'static str,
    pub label: Option<(&'static str, &'static str)>,
}

/// A metric of one chain, or of the whole worker if it has no chain.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Series {
    pub metric: Metric,
    pub chain: Option<Id>,
}

/// What some work adds to the counters, gauges and histograms.
#[derive(Debug, Default)]
pub struct Measurements {
    pub counts: HashMap<Series, u64>,
    /// This says by how much each gauge has moved.
    pub levels: HashMap<Series, i64>,
    pub samples: HashMap<Series, Vec<f64>>,
}

/// How far each chain's gauges have moved, in the order of [`Instruments::gauges`].
#[derive(Default)]
pub(super) struct GaugeDeltas(HashMap<Id, Vec<i64>>);

impl GaugeDeltas {
    /// Adds a venue's levels to its chain's gauges if `sign` is 1, and subtracts them if it is -1.
    pub fn add<M: Measured>(&mut self, venue_id: &str, machine: &Option<M>, sign: i64) {
        let Some(machine) = machine else { return };
        let sums = self.0.entry(chain_of(venue_id).into()).or_insert_with(|| vec![0; M::INSTRUMENTS.gauges.len()]);
        for (sum, level) in sums.iter_mut().zip(machine.levels()) {
            *sum += sign * level;
        }
    }

    pub fn empty_into<M: Measured>(&mut self, measurements: &mut Measurements) {
        for (chain, sums) in self.0.drain() {
            let series = M::INSTRUMENTS.gauges.iter().map(|gauge| gauge.of_chain(&chain));
            measurements.levels.extend(series.zip(sums));
        }
    }
}

impl Metric {
    pub const fn new(name: &'static str) -> Self {
        Self { name, label: None }
    }

    pub const fn with(self, label: &'static str, value: &'static str) -> Self {
        Self { label: Some((label, value)), ..self }
    }

    pub fn of_chain(self, chain: &str) -> Series {
        Series { metric: self, chain: Some(chain.into()) }
    }

    pub fn overall(self) -> Series {
        Series { metric: self, chain: None }
    }
}

impl Measurements {
    pub fn count(&mut self, series: Series) {
        self.add(series, 1);
    }

    pub fn add(&mut self, series: Series, amount: u64) {
        *self.counts.entry(series).or_default() += amount;
    }

    pub fn sample(&mut self, series: Series, value: f64) {
        self.samples.entry(series).or_default().push(value);
    }
}
