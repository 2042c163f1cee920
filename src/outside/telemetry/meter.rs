//! Publishes what the engine has measured, with a limit on how many chains get series of their own.

use foldhash::{HashMap, HashSet};
use metrics::{Counter, Histogram, counter, histogram};

use super::gauges::{self, labels};
use crate::engine::{Instruments, Measurements, Rules, Series};
use crate::values::Id;

/// All chains beyond the limit share this label. It has a slash, which no chain's name can have.
const OTHER_CHAINS: &str = "/others";

/// Turns the engine's [`Measurements`] into metrics.
pub struct Meter {
    instruments: Instruments,
    venue: &'static str,
    /// These chains have series of their own.
    chains: HashSet<Id>,
    max_chains: usize,
    counters: HashMap<Series, Counter>,
    histograms: HashMap<Series, Histogram>,
}

impl Meter {
    pub fn new<M: Rules>(max_chains: usize) -> Self {
        Self {
            instruments: M::INSTRUMENTS,
            venue: M::VENUE,
            chains: HashSet::default(),
            max_chains,
            counters: HashMap::default(),
            histograms: HashMap::default(),
        }
    }

    /// Adds a partition's measurements to the metrics. The work that they count must have been committed.
    pub fn record(&mut self, partition: i32, measurements: Measurements) {
        for (series, count) in measurements.counts {
            let series = self.limit_chains(series);
            self.counter(series).increment(count);
        }
        for (series, samples) in measurements.samples {
            let series = self.limit_chains(series);
            let histogram = self.histogram(series);
            for sample in samples {
                histogram.record(sample);
            }
        }
        let gauge_deltas: Vec<_> =
            measurements.levels.into_iter().map(|(series, by)| (self.limit_chains(series), by)).collect();
        gauges::shift((self.venue, partition), gauge_deltas);
    }

    pub fn rank(&self, partition: i32, leaders: Vec<(i64, Id)>) {
        gauges::rank(
            (self.venue, partition),
            gauges::Ranking { gauge: self.instruments.ranking.name, label: self.venue, leaders },
        );
    }

    /// Removes what a partition contributes to the gauges, for when the worker no longer has it.
    pub fn forget(&self, partition: i32) {
        gauges::clear((self.venue, partition));
    }

    /// Returns the series to record under, which is that of [`OTHER_CHAINS`] for a chain beyond the limit.
    fn limit_chains(&mut self, mut series: Series) -> Series {
        let Some(chain) = series.chain.as_mut() else { return series };
        if self.chains.contains(&*chain) {
            return series;
        }
        if self.chains.len() >= self.max_chains {
            *chain = Id::const_new(OTHER_CHAINS);
        }
        if self.chains.insert(chain.clone()) {
            // A new chain's series are registered at zero, since one that first appears at 1 shows no increase.
            for metric in self.instruments.counters {
                let _ = self.counter(metric.of_chain(chain));
            }
            for metric in self.instruments.histograms {
                let _ = self.histogram(metric.of_chain(chain));
            }
        }
        series
    }

    fn counter(&mut self, series: Series) -> &Counter {
        self.counters.entry(series).or_insert_with_key(|new| counter!(new.metric.name, labels(new)))
    }

    fn histogram(&mut self, series: Series) -> &Histogram {
        self.histograms.entry(series).or_insert_with_key(|new| histogram!(new.metric.name, labels(new)))
    }
}
