use foldhash::HashMap;
use metrics::{Counter, Gauge, Histogram, Label, counter, gauge, histogram};

use crate::engine::{Series, Tally};

/// Turns the engine's tallies into metrics.
#[derive(Default)]
pub struct Meter {
    counters: HashMap<Series, Counter>,
    gauges: HashMap<Series, Gauge>,
    histograms: HashMap<Series, Histogram>,
    /// Each partition's part of each gauge, to take away when the partition goes.
    shares: HashMap<i32, HashMap<Series, i64>>,
}

impl Meter {
    /// Call it only for committed work.
    pub fn record(&mut self, partition: i32, tally: Tally) {
        for (series, count) in tally.counts {
            self.counters
                .entry(series)
                .or_insert_with_key(|new| counter!(new.measure.name, labels(new)))
                .increment(count);
        }
        for (series, samples) in tally.samples {
            let histogram =
                self.histograms.entry(series).or_insert_with_key(|new| histogram!(new.measure.name, labels(new)));
            samples.into_iter().for_each(|sample| histogram.record(sample));
        }
        for (series, by) in tally.levels {
            *self.shares.entry(partition).or_default().entry(series.clone()).or_default() += by;
            self.shift(series, by);
        }
    }

    pub fn forget(&mut self, partition: i32) {
        for (series, share) in self.shares.remove(&partition).unwrap_or_default() {
            self.shift(series, -share);
        }
    }

    fn shift(&mut self, series: Series, by: i64) {
        self.gauges.entry(series).or_insert_with_key(|new| gauge!(new.measure.name, labels(new))).increment(by as f64);
    }
}

fn labels(series: &Series) -> Vec<Label> {
    let chain = series.chain.as_ref().map(|chain| Label::new("chain", chain.to_string()));
    chain.into_iter().chain(series.measure.label.map(|(label, value)| Label::new(label, value))).collect()
}
