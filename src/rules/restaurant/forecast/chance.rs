//! The draws of a forecast, and the lengths of meals that follow from them.

use std::array;
use std::sync::LazyLock;

pub const PLAYS: usize = 8;
/// Meals are log-logistic with a coefficient of variation of about 0.3. This is that distribution's mean over its median.
const MEAN_OVER_MEDIAN: f32 = 1.041;

/// What a draw decides.
#[derive(Clone, Copy)]
pub enum Question {
    MealAtTable,
    LapseAtTable,
    FateOfParty,
    Patience,
    Crowd,
}

/// Gives numbers from 0 up to 1. For any one question each play has its number from another eighth of that range, so
/// that few plays cover it. This is Latin hypercube sampling.
#[derive(Clone, Copy)]
pub struct Dice {
    pub seed: u64,
}

impl Dice {
    /// Draws for every play. `subject` says which table or party the question is about.
    pub fn roll_all(self, question: Question, subject: usize) -> [f32; PLAYS] {
        let bits = self.bits(question, subject);
        array::from_fn(|play| chance(bits, play))
    }

    pub fn roll(self, question: Question, subject: usize, play: usize) -> f32 {
        chance(self.bits(question, subject), play)
    }

    fn bits(self, question: Question, subject: usize) -> u32 {
        // The constant is 2^64 divided by the golden ratio.
        let stir = |number: u64| (number ^ number >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (stir(stir(self.seed << 24 ^ (subject as u64) << 3 ^ question as u64)) >> 32) as u32
    }
}

/// The top bits give the first play's number, and the lowest an odd count of eighths from each play to the next.
fn chance(bits: u32, play: usize) -> f32 {
    let eighths = (bits | 1).wrapping_mul(play as u32);
    (bits.wrapping_add(eighths << 29) >> 8).cast_signed() as f32 / (1 << 24) as f32
}

/// Returns the length of a meal that has yet to begin, against the mean, at this `chance` from 0 to 1.
pub fn share_of_mean_meal(chance: f32) -> f32 {
    const STEPS: usize = 64;
    static SHARES: LazyLock<[f32; STEPS]> =
        LazyLock::new(|| array::from_fn(|step| Meal::new(1.0, 0.0).rest((step as f32 + 0.5) / STEPS as f32)));
    SHARES[((chance * STEPS as f32) as usize).min(STEPS - 1)]
}

/// A meal that has lasted for `passed` seconds, or that begins that much later if it is negative.
///
/// Its distribution has the shape 32/5, so that square roots give its powers. Those are quick, and exact on every machine.
#[derive(Clone, Copy)]
pub struct Meal {
    median: f32,
    passed: f32,
    /// One in so many meals lasts that long.
    rarity: f32,
}

impl Meal {
    pub fn new(mean: f32, passed: f32) -> Self {
        let median = mean / MEAN_OVER_MEDIAN;
        // A table that the host forgot to free is not therefore hours from free.
        let passed = passed.min(2.0 * median);
        let share = (passed / median).max(0.0);
        let (cube, fourth_root) = (share * share * share, share.sqrt().sqrt());
        Self { median, passed, rarity: 1.0 + cube * cube * fourth_root * fourth_root.sqrt() }
    }

    /// Returns for how many more seconds it lasts at this `chance` from 0 to 1. The longest half percent is cut off.
    pub fn rest(self, chance: f32) -> f32 {
        let odds = self.rarity / (1.0 - chance * 0.995) - 1.0;
        let eighth_root = odds.sqrt().sqrt().sqrt();
        (self.median * eighth_root * eighth_root.sqrt().sqrt() - self.passed).max(0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_play_draws_from_another_eighth_and_each_even_one_from_another_quarter() {
        for seed in 0..500 {
            let chances = Dice { seed }.roll_all(Question::MealAtTable, seed as usize % 7);
            for parts in [8, 4, 2] {
                let mut hit =
                    Vec::from_iter(chances.iter().step_by(PLAYS / parts).map(|it| (it * parts as f32) as usize));
                hit.sort_unstable();
                assert_eq!(hit, Vec::from_iter(0..parts));
            }
        }
    }

    #[test]
    fn meals_have_their_mean_and_one_that_has_begun_is_drawn_from_the_longer_ones() {
        let mean = (0..1000).map(|step| share_of_mean_meal(step as f32 / 1000.0)).sum::<f32>() / 1000.0;
        assert!((0.985..1.005).contains(&mean), "{mean}");
        // Half of the meals that outlast the median also outlast three quarters of all.
        let median = Meal::new(3000.0, 0.0).rest(0.5);
        let (late, fresh) = (median + Meal::new(3000.0, median).rest(0.5), Meal::new(3000.0, 0.0).rest(0.75));
        assert!((late - fresh).abs() < 10.0, "{late} against {fresh}");
    }
}
