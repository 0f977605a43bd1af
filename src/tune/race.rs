//! Which of two executables is faster, for measurements with noise.

use anyhow::Result;

use super::search::{MARGIN, median};

/// The challenger has to win each round, and at least this many have to fit in the budget.
const ROUNDS: usize = 5;
const MIN_ROUNDS: usize = 2;
/// Starting a process varies by as much, in seconds.
const MIN_GAIN: f64 = 0.005;

pub struct Race {
    /// The median time of the incumbent and of the challenger.
    pub seconds: [f64; 2],
    pub challenger_wins: bool,
}

/// `time` runs the incumbent (0) or the challenger (1), as [`Bench::time`](super::search::Bench::time) does. Gives `None`
/// if the budget does not allow a run of each.
pub fn race(mut time: impl FnMut(usize, Option<f64>) -> Result<Option<f64>>) -> Result<Option<Race>> {
    let (mut times, mut wins) = ([Vec::new(), Vec::new()], 0);
    while wins == times[0].len() && wins < ROUNDS {
        let Some(to_beat) = time(0, None)? else { break };
        let Some(own) = time(1, Some(to_beat))? else { break };
        times[0].push(to_beat);
        times[1].push(own);
        wins += usize::from(own < MARGIN * to_beat && own < to_beat - MIN_GAIN);
    }
    let challenger_wins = wins == times[0].len() && wins >= MIN_ROUNDS;
    Ok(median(&times[0]).zip(median(&times[1])).map(|(a, b)| Race { seconds: [a, b], challenger_wins }))
}

#[cfg(test)]
mod tests {
    fn wins(times: &[f64]) -> Option<bool> {
        let mut times = times.iter().copied();
        super::race(|_, _| Ok(times.next())).unwrap().map(|race| race.challenger_wins)
    }

    #[test]
    fn only_a_steady_lead_wins() {
        assert_eq!(wins(&[1.0, 0.8].repeat(9)), Some(true));
        assert_eq!(wins(&[1.0, 0.8, 1.0, 0.8, 1.0]), Some(true));
        assert_eq!(wins(&[1.0, 0.8, 1.0, 0.8, 1.0, 1.0]), Some(false));
        assert_eq!(wins(&[0.002, 0.001].repeat(9)), Some(false));
        assert_eq!(wins(&[1.0, 0.5]), Some(false));
        assert_eq!(wins(&[1.0]), None);
    }
}
