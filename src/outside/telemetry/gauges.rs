//! The gauges of the partitions that a worker owns.
//!
//! A partition's gauges must disappear when the worker loses it, but the exporter cannot remove a series. So the
//! values are kept here, and set on a new recorder for each scrape.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use foldhash::HashMap;
use metrics::{Label, gauge};

use crate::engine::{Metric, RANKED, Series};
use crate::values::{Id, chain_of};

/// Names a partition by its kind of venue and its number, since one process may run several rule sets.
pub type PartitionKey = (&'static str, i32);

static PARTITIONS: Mutex<BTreeMap<PartitionKey, PartitionGauges>> = Mutex::new(BTreeMap::new());
/// What each rule set's processor adds to the gauges of the whole process.
static SHARES: Mutex<Vec<(&'static str, Metric, usize)>> = Mutex::new(Vec::new());

/// What one partition contributes to the worker's gauges.
#[derive(Default)]
struct PartitionGauges {
    levels: HashMap<Series, i64>,
    ranking: Ranking,
}

/// The venues of one partition that rank highest on some metric, such as the length of their line.
#[derive(Default)]
pub struct Ranking {
    /// The name of the gauge that shows the ranking.
    pub gauge: &'static str,
    /// The name of the label that holds a venue's id.
    pub label: &'static str,
    /// Each venue's value and id.
    pub leaders: Vec<(i64, Id)>,
}

/// Moves each of a partition's gauges by the given amount.
pub fn shift(partition: PartitionKey, gauge_deltas: Vec<(Series, i64)>) {
    let mut partitions = partitions();
    let levels = &mut partitions.entry(partition).or_default().levels;
    for (series, delta) in gauge_deltas {
        *levels.entry(series).or_default() += delta;
    }
}

/// Sets one rule set's part of a gauge, which shows the sum of all parts.
pub fn set_share(venue: &'static str, metric: Metric, value: usize) {
    let mut shares = SHARES.lock().expect("no panic holds the lock");
    shares.retain(|share| (share.0, share.1) != (venue, metric));
    shares.push((venue, metric, value));
    let total: usize = shares.iter().filter(|share| share.1 == metric).map(|share| share.2).sum();
    gauge!(metric.name, labels(&metric.overall())).set(total as f64);
}

/// Replaces a partition's ranking.
pub fn rank(partition: PartitionKey, ranking: Ranking) {
    partitions().entry(partition).or_default().ranking = ranking;
}

/// Removes all that a partition contributes to the gauges.
pub fn clear(partition: PartitionKey) {
    partitions().remove(&partition);
}

/// Sets the gauges to their totals over all partitions, and ranks the venues across them. The current recorder must
/// have no gauges yet.
pub fn show() {
    let mut totals = HashMap::<Series, i64>::default();
    let mut leaders = BTreeMap::<_, Vec<_>>::new();
    for PartitionGauges { levels, ranking } in partitions().values() {
        for (series, level) in levels {
            *totals.entry(series.clone()).or_default() += level;
        }
        for (rank, id) in &ranking.leaders {
            leaders.entry((ranking.gauge, ranking.label)).or_default().push((Reverse(*rank), id.clone()));
        }
    }
    for (series, total) in &totals {
        gauge!(series.metric.name, labels(series)).set(*total as f64);
    }
    for ((name, label), mut leaders) in leaders {
        leaders.sort_unstable();
        for (Reverse(rank), id) in leaders.into_iter().take(RANKED) {
            gauge!(name, vec![text_label("chain", chain_of(&id)), text_label(label, &id)]).set(rank as f64);
        }
    }
}

/// Returns the labels of a series: its chain and its metric's own label, where it has them.
pub fn labels(series: &Series) -> Vec<Label> {
    let chain = series.chain.as_ref().map(|chain| text_label("chain", chain));
    chain.into_iter().chain(series.metric.label.map(|(label, value)| Label::new(label, value))).collect()
}

/// Makes a label from arbitrary text. Backslashes are doubled, because the exporter takes one before another
/// backslash, or before a quote, as already escaped.
fn text_label(label: &'static str, text: &str) -> Label {
    Label::new(label, text.replace('\\', "\\\\"))
}

fn partitions() -> MutexGuard<'static, BTreeMap<PartitionKey, PartitionGauges>> {
    PARTITIONS.lock().expect("no panic holds the lock")
}
