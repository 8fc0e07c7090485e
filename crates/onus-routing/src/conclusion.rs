//! From what happened in a call to the record that closes it.

use onus_json::Digest;
use onus_records::{Attempt, CallOutcome, CallSemantics, Cost, ExecutionResult, GuardResult, Money, Seq};
use onus_rules::Disposition;

use crate::{Course, Next};

/// The released versions of the walk of a FailPlan, of the arithmetic of costs and of the guard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failover {
    /// It guessed a cost that it could not know, and its guard withheld only DENY.
    First,
    /// The one in force.
    Second,
}

impl Failover {
    /// The version that an outcome names.
    pub fn named(name: &str) -> Option<Self> {
        [Self::First, Self::Second].into_iter().find(|it| it.name() == name)
    }

    fn name(self) -> &'static str {
        match self {
            Self::First => "onus-failover/1",
            Self::Second => "onus-failover/2",
        }
    }
}

impl Course {
    /// The `execution_result` of the verdict at `call`.
    pub fn conclude(
        &self,
        call: Seq,
        request_sha256: Digest,
        outcome: CallOutcome,
        version: Failover,
    ) -> ExecutionResult {
        let CallOutcome { attempts, guards, .. } = &outcome;
        let (cost_nanousd, cost_bounds_nanousd) = match version {
            Failover::First => (self.guessed_cost(attempts), None),
            Failover::Second => (self.cost(attempts).exact(), self.cost(attempts).bounds()),
        };
        let is_released =
            |result: &GuardResult| version == Failover::First && result.decision == Some(Disposition::Review);
        ExecutionResult {
            call,
            cost_bounds_nanousd,
            cost_nanousd,
            request_sha256,
            semantics: CallSemantics { failover: version.name().into() },
            served: outcome.served().map(|attempt| attempt.route.clone()),
            stop: match self.next_step(attempts).next {
                Next::Stop(stop) => Some(stop),
                Next::Try { .. } => None,
            },
            withheld: guards.iter().any(|result| result.withholds() && !is_released(result)),
            outcome,
        }
    }

    /// What `attempts` cost.
    pub fn cost(&self, attempts: &[Attempt]) -> Cost {
        attempts.iter().filter_map(|attempt| Some(self.named(&attempt.route)?.cost_of(attempt))).sum()
    }

    fn guessed_cost(&self, attempts: &[Attempt]) -> Option<Money> {
        let charged = attempts.iter().filter_map(|attempt| Some((&attempt.route, attempt.usage.as_ref()?)));
        charged.map(|(route, usage)| self.named(route)?.cost(usage)).sum()
    }
}
