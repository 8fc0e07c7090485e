use std::fmt;

use serde::{Serialize, Serializer};

use super::Rejected;
use crate::{
    Request, Requirements,
    field::{BoolField, NumField},
    population::Observed,
    signature::{Pred, Rel},
};

/// Why a route was rejected. It displays as the specification's word, such as `cmp:price_out:le`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reason<'p>(Failed<'p>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Failed<'p> {
    Test(&'static str),
    Is(&'p str),
    Cmp(&'p str, Rel),
    Capability(&'p str),
}

impl Pred {
    /// Rejects the routes that fail. It takes each test over all of them in turn, so that the commonest
    /// tests run as plain loops.
    pub(super) fn sift<'p>(
        &'p self,
        routes: &mut Vec<&Observed>,
        rejected: &mut Vec<Rejected<'p>>,
        request: &Request,
    ) {
        let mut keep = |route: &Observed, outcome: Result<(), Reason<'p>>| {
            outcome.map_err(|reason| rejected.push(Rejected { index: route.index, reason })).is_ok()
        };
        match self {
            Self::And(children) => children.iter().for_each(|child| child.sift(routes, rejected, request)),
            Self::MeetsReq
                if request.needs().next().is_none() && request.requirements == Requirements::default() => {}
            Self::Cmp(field, rel, number) => {
                routes.retain(|route| keep(route, compare(route, field, *rel, *number)))
            }
            _ => routes.retain(|route| keep(route, self.test(route, request))),
        }
    }

    fn test(&self, route: &Observed, request: &Request) -> Result<(), Reason<'_>> {
        use Failed::Test;

        let candidate = &route.candidate;
        let tier = || candidate.tier.as_deref().unwrap_or("fallback");
        match self {
            Self::Top => Ok(()),
            Self::Bot => Err(Reason(Test("bot"))),
            Self::MeetsReq => meets_requirements(route, request),
            Self::ScopeMatches => {
                require(candidate.scope.is_none() || candidate.scope == request.scope, Test("scope"))
            }
            Self::And(children) => children.iter().try_for_each(|child| child.test(route, request)),
            Self::Or(children) => {
                require(children.iter().any(|child| child.holds(route, request)), Test("or"))
            }
            Self::Not(inner) => require(!inner.holds(route, request), Test("not")),
            Self::Is(field) => require(route.flag(field), Failed::Is(field.name())),
            Self::Cmp(field, rel, number) => compare(route, field, *rel, *number),
            Self::TierEq(wanted) => require(tier() == wanted, Test("tier")),
            Self::MinTier(least, above) => {
                require(tier() == least || above.iter().any(|higher| tier() == higher), Test("min_tier"))
            }
            Self::FamilyEq(family) => require(candidate.model_family == *family, Test("model_family")),
            Self::ProviderEq(provider) => require(candidate.provider_id == *provider, Test("provider_id")),
            Self::ServedByEq(peer) => require(candidate.served_by() == peer, Test("served_by")),
            Self::HasCap(name) => require(candidate.has_capability(name), Failed::Capability(name)),
        }
    }

    pub(crate) fn holds(&self, route: &Observed, request: &Request) -> bool {
        self.test(route, request).is_ok()
    }
}

#[inline(always)]
fn compare<'p>(route: &Observed, field: &'p NumField, rel: Rel, number: f64) -> Result<(), Reason<'p>> {
    if rel.holds(route.number(field), number) { Ok(()) } else { Err(Reason(Failed::Cmp(field.name(), rel))) }
}

fn meets_requirements(route: &Observed, request: &Request) -> Result<(), Reason<'static>> {
    use Failed::Test;

    const CAPABILITIES: [(&str, &str); 4] = [
        ("tools", "supports_tools"),
        ("vision", "supports_vision"),
        ("json_mode", "supports_json_mode"),
        ("seed", "supports_seed"),
    ];

    let (candidate, wanted) = (&route.candidate, &request.requirements);
    for (need, flag) in
        request.needs().filter_map(|need| CAPABILITIES.iter().find(|(known, _)| *known == need))
    {
        require(candidate.has_capability(flag), Failed::Capability(need))?;
    }
    require(
        wanted.min_context.is_none_or(|least| route.number(&NumField::Context) >= least),
        Test("min_context"),
    )?;
    require(
        wanted.model_family.as_ref().is_none_or(|family| *family == candidate.model_family),
        Test("model_family"),
    )?;
    require(wanted.tier.is_none() || wanted.tier == candidate.tier, Test("tier"))?;
    match wanted.privacy.as_deref() {
        Some("tee_required") => require(route.flag(&BoolField::HasTee), Test("tee_required"))?,
        Some("no_log") => {
            require(route.flag(&BoolField::NoLog) || route.flag(&BoolField::HasTee), Test("no_log"))?
        }
        _ => {}
    }
    let fast_enough = |least| route.averages.ema_tok_s.is_some_and(|observed| observed >= least);
    require(wanted.min_tok_s.is_none_or(fast_enough), Test("min_tok_s"))
}

fn require(holds: bool, otherwise: Failed<'_>) -> Result<(), Reason<'_>> {
    if holds { Ok(()) } else { Err(Reason(otherwise)) }
}

impl fmt::Display for Reason<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Failed::Test(word) => f.write_str(word),
            Failed::Is(field) => write!(f, "is:{field}"),
            Failed::Cmp(field, rel) => write!(f, "cmp:{field}:{}", rel.name()),
            Failed::Capability(name) => write!(f, "missing_capability:{name}"),
        }
    }
}

impl Serialize for Reason<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
