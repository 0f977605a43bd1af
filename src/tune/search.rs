//! Coordinate descent over tile sizes, for measurements with noise.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use anyhow::Result;

/// A change has to take less than this share of the time, in every comparison.
pub(super) const MARGIN: f64 = 0.98;
/// How often a change that looks faster is run again beside the best so far.
const REMATCHES: usize = 3;
/// The larger step gets over plateaus, and is tried once the smaller gains nothing.
const FACTORS: [u32; 2] = [2, 4];
const SIZES: RangeInclusive<u32> = 2..=1 << 16;

/// For each tiling its sizes, or `None` to leave it to the runtime, which fits the defaults to the machine.
pub type Setting = Vec<Option<Vec<u32>>>;

pub trait Bench {
    /// The seconds of one run, or `None` once the budget is spent. A run may be cut short far beyond `to_beat`.
    fn time(&mut self, setting: &Setting, to_beat: Option<f64>) -> Result<Option<f64>>;

    /// Hears of each change that is kept.
    fn keep(&mut self, tiling: usize, sizes: &[u32], seconds: f64);
}

pub struct Found {
    pub setting: Setting,
    /// The median times with no sizes given, and with `setting`.
    pub default_seconds: f64,
    pub seconds: f64,
    /// Otherwise the budget ended the search.
    pub is_complete: bool,
}

impl Found {
    /// For a search that had no time left, or nothing to do.
    pub fn unchanged(tilings: usize, seconds: f64) -> Found {
        Found { setting: vec![None; tilings], default_seconds: seconds, seconds, is_complete: tilings == 0 }
    }
}

/// Gives `None` if the budget does not allow a single run.
pub fn search(defaults: &[&[u32]], bench: &mut impl Bench) -> Result<Option<Found>> {
    let best = vec![None; defaults.len()];
    let mut search =
        Search { defaults, bench, best, times: Vec::new(), tried: HashSet::new(), is_spent: false };
    for _ in 0..REMATCHES {
        let time = search.time(&search.best.clone(), None)?;
        search.times.extend(time);
    }
    let Some(first) = median(&search.times) else { return Ok(None) };
    let mut step = 0;
    while step < FACTORS.len() && !search.is_spent {
        step = if search.round(FACTORS[step])? { 0 } else { step + 1 };
    }
    let seconds = median(&search.times).unwrap_or(first);
    let default_seconds = if search.best.iter().any(Option::is_some) { first } else { seconds };
    Ok(Some(Found { setting: search.best, default_seconds, seconds, is_complete: !search.is_spent }))
}

struct Search<'a, B> {
    defaults: &'a [&'a [u32]],
    bench: &'a mut B,
    best: Setting,
    /// All that were measured for `best`.
    times: Vec<f64>,
    tried: HashSet<(usize, Vec<u32>)>,
    is_spent: bool,
}

impl<B: Bench> Search<'_, B> {
    /// Scales each size of each tiling, and then all of its sizes, for as long as that pays. Says whether any did.
    fn round(&mut self, factor: u32) -> Result<bool> {
        let before = self.best.clone();
        for (tiling, &defaults) in self.defaults.iter().enumerate() {
            self.challenge(tiling, defaults.to_vec())?;
            let all = 0..defaults.len();
            for moved in all.clone().map(|at| at..at + 1).chain([all]) {
                for grows in [true, false] {
                    loop {
                        let mut sizes = self.best[tiling].clone().unwrap_or_else(|| defaults.to_vec());
                        for size in &mut sizes[moved.clone()] {
                            *size = if grows { size.saturating_mul(factor) } else { *size / factor };
                        }
                        if !self.challenge(tiling, sizes)? {
                            break;
                        }
                    }
                }
            }
        }
        Ok(self.best != before)
    }

    /// Keeps the sizes if they are new, look faster, and then win each rematch.
    fn challenge(&mut self, tiling: usize, sizes: Vec<u32>) -> Result<bool> {
        if !sizes.iter().all(|size| SIZES.contains(size)) || !self.tried.insert((tiling, sizes.clone())) {
            return Ok(false);
        }
        let (incumbent, mut challenger) = (self.best.clone(), self.best.clone());
        challenger[tiling] = Some(sizes.clone());
        let (mut to_beat, mut times) = (median(&self.times), Vec::new());
        for round in 0..=REMATCHES {
            if round > 0 {
                to_beat = self.time(&incumbent, None)?;
                self.times.extend(to_beat);
            }
            match (self.time(&challenger, to_beat)?, to_beat) {
                (Some(time), Some(to_beat)) if time < MARGIN * to_beat => times.push(time),
                _ => return Ok(false),
            }
        }
        self.bench.keep(tiling, &sizes, median(&times).unwrap_or_default());
        (self.best, self.times) = (challenger, times);
        Ok(true)
    }

    fn time(&mut self, setting: &Setting, to_beat: Option<f64>) -> Result<Option<f64>> {
        let time = if self.is_spent { None } else { self.bench.time(setting, to_beat)? };
        self.is_spent = time.is_none();
        Ok(time)
    }
}

pub(super) fn median(times: &[f64]) -> Option<f64> {
    let mut sorted = times.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted.get(sorted.len().saturating_sub(1) / 2).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    const DEFAULTS: [&[u32]; 2] = [&[32, 256], &[8, 8, 64]];

    /// Times are a function of the setting and the number of the run.
    struct Model<F> {
        seconds: F,
        runs: usize,
        budget: usize,
    }

    impl<F: Fn(&Setting, usize) -> f64> Bench for Model<F> {
        fn time(&mut self, setting: &Setting, _: Option<f64>) -> Result<Option<f64>> {
            self.runs += 1;
            Ok((self.runs <= self.budget).then(|| (self.seconds)(setting, self.runs)))
        }

        fn keep(&mut self, _: usize, _: &[u32], _: f64) {}
    }

    fn find(budget: usize, seconds: impl Fn(&Setting, usize) -> f64) -> Option<Found> {
        search(&DEFAULTS, &mut Model { seconds, runs: 0, budget }).unwrap()
    }

    /// The first tiling is best at 8x2048, and the second does not matter.
    fn bowl(setting: &Setting, _: usize) -> f64 {
        let sizes = setting[0].as_deref().unwrap_or(DEFAULTS[0]);
        1.0 + f64::from(sizes[0].ilog2().abs_diff(3) + sizes[1].ilog2().abs_diff(11))
    }

    #[test]
    fn it_reaches_the_bottom_and_leaves_the_rest_alone() {
        let found = find(1000, bowl).unwrap();
        assert_eq!(found.setting, [Some(vec![8, 2048]), None]);
        assert_eq!((found.default_seconds, found.seconds, found.is_complete), (6.0, 1.0, true));
    }

    #[test]
    fn neither_lucky_runs_nor_a_machine_that_speeds_up_change_anything() {
        let lucky = |_: &Setting, run: usize| if run.is_multiple_of(5) { 0.5 } else { 1.0 };
        assert_eq!(find(1000, lucky).unwrap().setting, [None, None]);
        assert_eq!(find(1000, |_, run| if run < 5 { 2.0 } else { 1.0 }).unwrap().setting, [None, None]);
    }

    #[test]
    fn a_spent_budget_gives_the_best_that_was_confirmed() {
        assert!(find(0, bowl).is_none());
        let found = find(15, bowl).unwrap();
        assert_eq!((found.setting, found.is_complete), (vec![Some(vec![16, 256]), None], false));
    }
}
