//! Metrics as values, so that they can wait for the commit and count committed work only.

use foldhash::HashMap;

use crate::values::Id;

/// A metric's name, with at most one label besides the chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Measure {
    pub name: &'static str,
    pub label: Option<(&'static str, &'static str)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Series {
    pub measure: Measure,
    pub chain: Option<Id>,
}

#[derive(Debug, Default)]
pub struct Tally {
    pub counts: HashMap<Series, u64>,
    /// By how much each gauge has moved.
    pub levels: HashMap<Series, i64>,
    pub samples: HashMap<Series, Vec<f64>>,
}

impl Measure {
    pub const fn new(name: &'static str) -> Self {
        Self { name, label: None }
    }

    pub const fn with(self, label: &'static str, value: &'static str) -> Self {
        Self { label: Some((label, value)), ..self }
    }

    pub fn of_chain(self, chain: &str) -> Series {
        Series { measure: self, chain: Some(chain.into()) }
    }

    pub fn overall(self) -> Series {
        Series { measure: self, chain: None }
    }
}

impl Tally {
    pub fn count(&mut self, series: Series) {
        *self.counts.entry(series).or_default() += 1;
    }

    pub fn shift(&mut self, series: Series, by: i64) {
        *self.levels.entry(series).or_default() += by;
    }

    pub fn sample(&mut self, series: Series, value: f64) {
        self.samples.entry(series).or_default().push(value);
    }
}
