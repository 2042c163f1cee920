//! Makes a quote of the waits that the plays have given.

use smallvec::SmallVec;

use super::Seconds;
use super::chance::PLAYS;
use super::experience::Patience;
use crate::rules::restaurant::room::Quote;

/// The middles of twelve equally likely parts of the normal distribution.
const NORMAL_POINTS: [f64; 12] = [-1.73, -1.15, -0.81, -0.55, -0.32, -0.10, 0.10, 0.32, 0.55, 0.81, 1.15, 1.73];

/// All three are in seconds.
pub struct Outlook {
    /// The likely wait of a party that stays for as long as it takes.
    middle: f64,
    /// The standard deviation of that wait.
    deviation: f64,
    /// Half of the width of the quote's range.
    margin: f64,
}

impl Outlook {
    /// `scale` multiplies the waits, and `spread` the doubt about them. It returns `None` if there is no wait.
    pub fn of(waits: impl Iterator<Item = Seconds>, scale: f64, spread: f64) -> Option<Self> {
        let mut waits = SmallVec::<[Seconds; PLAYS]>::from_iter(waits);
        waits.sort_unstable();
        let quarter = waits.len() / 4;
        let middle = mean(waits[quarter..waits.len() - quarter].iter().copied().map(f64::from))?;
        let offsets = waits.iter().map(|wait| f64::from(*wait) - middle);
        let scatter = mean(offsets.map(|offset| offset * offset))?.sqrt();
        // So few plays may agree by chance. Tables come free much as at random, so doubt grows with the root of the wait.
        Some(Self {
            middle: middle * scale,
            deviation: (0.6 * scatter + 5.0 * middle.sqrt()) * spread * scale,
            margin: (scatter + 1.5 * middle.sqrt()) * spread * scale,
        })
    }

    /// Returns what to add to the quote of a walk-in that has waited for so long, which is never above zero.
    ///
    /// A wait that turns out long is more often given up, so the parties that get a table have waited less than the
    /// plays say. The quote goes half of the way to their wait. More would mislead the patient.
    pub fn lean(&self, patience: &Patience, waited: Seconds) -> f64 {
        let stays =
            |point: f64| patience.share_after(waited.saturating_add((self.middle + point * self.deviation) as Seconds));
        let weights = NORMAL_POINTS.map(|point| f64::from(stays(point)));
        let weighted: f64 = NORMAL_POINTS.iter().zip(weights).map(|(point, weight)| point * weight).sum();
        (weighted / weights.iter().sum::<f64>() * self.deviation / 2.0).min(0.0)
    }

    pub fn quote(&self, lean: f64) -> Quote {
        // A quote of nothing would say that a table is ready.
        let seconds = (self.middle + lean).max(self.middle / 2.0);
        let whole = |seconds: f64| (seconds.ceil() as i32).max(0).cast_unsigned();
        Quote {
            seconds: whole(seconds),
            min_seconds: whole(seconds - self.margin),
            max_seconds: whole(seconds + self.margin),
        }
    }
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> Option<f64> {
    let count = values.len();
    (count > 0).then(|| values.sum::<f64>() / count as f64)
}
