//! Which processing unit gets a task that has become ready (the schedulers of CEDR, in the papers).

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    /// Each unit that can run it, in turn.
    RoundRobin,
    /// The unit that runs it fastest, however long its queue. Among equals, the one that is free first.
    MinimumExecution,
    /// The unit on which it would end first.
    EarliestFinish,
}

/// What one unit can do for a task, in any one measure of time.
#[derive(Clone, Copy)]
pub struct Offer {
    pub start: u64,
    pub duration: u64,
}

pub struct Scheduler {
    policy: Policy,
    turn: usize,
}

impl Policy {
    pub const ALL: [Policy; 3] = [Policy::MinimumExecution, Policy::RoundRobin, Policy::EarliestFinish];

    pub fn name(self) -> &'static str {
        match self {
            Policy::RoundRobin => "rr",
            Policy::MinimumExecution => "met",
            Policy::EarliestFinish => "eft",
        }
    }

    pub fn named(name: &[u8]) -> Option<Policy> {
        Policy::ALL.into_iter().find(|policy| policy.name().as_bytes() == name)
    }
}

impl Scheduler {
    pub fn new(policy: Policy) -> Scheduler {
        Scheduler { policy, turn: 0 }
    }

    /// Picks one of the units below `units`. One that cannot run the task makes no offer.
    pub fn assign(&mut self, units: usize, offer: impl Fn(usize) -> Option<Offer>) -> Option<(usize, Offer)> {
        let first = if self.policy == Policy::RoundRobin { self.turn } else { 0 };
        let mut offers = (first..units).chain(0..first).filter_map(|unit| Some((unit, offer(unit)?)));
        let chosen = match self.policy {
            Policy::RoundRobin => offers.next(),
            Policy::MinimumExecution => offers.min_by_key(|(_, offer)| (offer.duration, offer.start)),
            Policy::EarliestFinish => {
                offers.min_by_key(|(_, offer)| offer.start.saturating_add(offer.duration))
            }
        }?;
        self.turn = chosen.0 + 1;
        Some(chosen)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Six tasks, for a slow unit, one that cannot run them, and a fast one.
    fn units_under(policy: Policy) -> [usize; 6] {
        let (mut scheduler, mut free) = (Scheduler::new(policy), [0; 3]);
        [(); 6].map(|()| {
            let offer =
                |unit: usize| Some(Offer { start: free[unit], duration: [Some(5), None, Some(2)][unit]? });
            let (unit, offer) = scheduler.assign(3, offer).unwrap();
            free[unit] = offer.start + offer.duration;
            unit
        })
    }

    #[test]
    fn each_policy_keeps_its_rule() {
        assert_eq!(units_under(Policy::RoundRobin), [0, 2, 0, 2, 0, 2]);
        assert_eq!(units_under(Policy::MinimumExecution), [2; 6]);
        assert_eq!(units_under(Policy::EarliestFinish), [2, 2, 0, 2, 2, 0]);
    }

    #[test]
    fn a_task_that_no_unit_can_run_gets_none() {
        assert!(Policy::ALL.into_iter().all(|policy| Scheduler::new(policy).assign(2, |_| None).is_none()));
    }
}
