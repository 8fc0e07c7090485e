//! Lowering declarative profiles to terms, so that every profile has an identity.

use std::collections::BTreeMap;

use onus_json::{Fault, Node, unknown};
use serde_json::Value;

use crate::{
    Action, Policy, Schema,
    admission::{Admission, name, num},
    fail_plan::{FailPlan, UNKNOWN},
    field::{BoolField, NumField},
    signature::{Pred, Rel, Scorer, Selector},
};

const SLOT_KEYS: [&str; 5] = ["filter", "scorer", "selector", "mutate", "retry"];

/// A profile's keys, after inheritance.
type Keys<'a> = BTreeMap<&'a str, Node<'a>>;

impl Schema {
    /// Lowers each member of `profiles`, a table of profiles by name.
    pub fn lower_profiles(&self, profiles: &Node<'_>) -> Result<BTreeMap<String, Policy>, Fault> {
        let by_name: Keys<'_> = profiles.members()?.collect();
        let lower = |(name, profile): (&&str, &Node<'_>)| {
            let policy = self.lower(&inherited_keys(profile, &by_name)?)?;
            // An audit admits the lowered term from its record, so the whole must be within the bounds.
            let admitted = self.admit_policy(&Node::root(&policy.to_json()));
            Ok(((*name).to_owned(), admitted.map_err(|fault| profile.fault(fault.cause))?))
        };
        by_name.iter().map(lower).collect()
    }

    fn lower(&self, keys: &Keys<'_>) -> Result<Policy, Fault> {
        if let Some(term) = keys.get("policy_ir") {
            return self.admit_policy(term);
        }
        let mut policy = Policy { filter: usual_filter(), ..Policy::neutral() };
        if let Some(filter) = keys.get("filter") {
            policy.filter = self.lower_filter(filter)?;
        }
        if let Some(scorer) = keys.get("scorer") {
            policy.scorer = Scorer::gate(breaker_closed(), Admission::new(self).scorer(scorer)?);
        }
        if let Some(selector) = keys.get("selector") {
            policy.selector = Admission::new(self).selector(selector)?;
        }
        if let Some(xform) = keys.get("mutate") {
            policy.xform = Admission::new(self).xform(xform)?;
        }
        if let Some(retry) = keys.get("retry") {
            policy.fail_plan = lower_retry(retry)?;
        }
        Ok(policy)
    }

    fn lower_filter(&self, filter: &Node<'_>) -> Result<Pred, Fault> {
        type Lowering = fn() -> Pred;
        const WORDS: [(&str, Lowering); 4] = [
            ("requirements", || Pred::MeetsReq),
            ("not_disabled", not_disabled),
            ("breaker_closed", breaker_closed),
            ("scope_matches", || Pred::ScopeMatches),
        ];

        match filter.value() {
            Value::String(_) => filter.choice("filter", &WORDS).map(|lower| lower()),
            Value::Array(_) => filter.list(|item| self.lower_filter(item)).map(Pred::and),
            _ => match filter.members()?.collect::<Vec<_>>().as_slice() {
                [(key, argument)] => self.lower_filter_table(key, argument),
                _ => {
                    Err(filter.fault("a filter table has exactly one key; list several tables to join them"))
                }
            },
        }
    }

    fn lower_filter_table(&self, key: &str, argument: &Node<'_>) -> Result<Pred, Fault> {
        const KEYS: [&str; 10] = [
            "all_of",
            "any_of",
            "none_of",
            "tier_in",
            "family_in",
            "provider_in",
            "provider_not_in",
            "served_by_in",
            "served_by_not_in",
            "price_max",
        ];

        let filters = || argument.list(|item| self.lower_filter(item));
        let any_named =
            |equals: fn(String) -> Pred| argument.list(|item| name(item).map(equals)).map(Pred::or);
        match key {
            "all_of" => filters().map(Pred::and),
            "any_of" => filters().map(Pred::or),
            "none_of" => filters().map(Pred::or).map(Pred::not),
            "tier_in" => {
                argument.list(|tier| Ok(Pred::TierEq(self.tiers_from(tier)?.0.clone()))).map(Pred::or)
            }
            "family_in" => any_named(Pred::FamilyEq),
            "provider_in" => any_named(Pred::ProviderEq),
            "provider_not_in" => any_named(Pred::ProviderEq).map(Pred::not),
            "served_by_in" => any_named(Pred::ServedByEq),
            "served_by_not_in" => any_named(Pred::ServedByEq).map(Pred::not),
            "price_max" => lower_price_max(argument),
            _ => Err(argument.fault(unknown("filter", key, KEYS))),
        }
    }
}

impl Policy {
    /// The profile of a host that configures none: healthy routes first, then the cheapest, and the
    /// next one on any failure.
    pub fn default_profile() -> Self {
        let cheapest = Scorer::Neg(Scorer::Field(NumField::PriceIn).into());
        Self {
            filter: usual_filter(),
            // Not normalised: one route with no price would flatten all the others to a tie.
            scorer: Scorer::gate(breaker_closed(), cheapest),
            // The gate's 0 can beat a healthy route's score.
            selector: Selector::Prefer(breaker_closed(), Selector::Argmax.into()),
            ..Self::neutral()
        }
    }
}

/// The keys of `profile`, and those of its ancestors that no nearer profile sets.
fn inherited_keys<'a>(profile: &Node<'a>, by_name: &Keys<'a>) -> Result<Keys<'a>, Fault> {
    let (mut keys, mut current) = (Keys::new(), profile);
    for _ in 0..by_name.len() {
        current.only_keys(&[&SLOT_KEYS[..], &["policy_ir", "extends"]].concat())?;
        if let Some(term) = current.optional("policy_ir") {
            let sets = |key: &&str| keys.contains_key(key) || current.optional(key).is_some();
            if let Some(key) = SLOT_KEYS.into_iter().find(sets) {
                return Err(
                    profile.fault(format!("policy_ir is a whole policy, so {key:?} cannot change it"))
                );
            }
            return Ok(Keys::from([("policy_ir", term)]));
        }
        for (key, value) in current.members()? {
            keys.entry(key).or_insert(value);
        }
        let Some(parent) = current.optional("extends") else { return Ok(keys) };
        let name = parent.string()?;
        current = by_name
            .get(name)
            .ok_or_else(|| parent.fault(unknown("profile", name, by_name.keys().copied())))?;
    }
    Err(profile.fault("following \"extends\" from here leads in a circle"))
}

fn lower_price_max(limits: &Node<'_>) -> Result<Pred, Fault> {
    limits.only_keys(&["input", "output"])?;
    let ceilings = [("input", NumField::PriceIn), ("output", NumField::PriceOut)].into_iter().filter_map(
        |(key, field)| Some(num(&limits.optional(key)?).map(|most| Pred::Cmp(field, Rel::Le, most))),
    );
    ceilings.collect::<Result<Vec<_>, _>>().map(Pred::and)
}

fn lower_retry(retry: &Node<'_>) -> Result<FailPlan, Fault> {
    let base = retry.optional(UNKNOWN).map(|action| Action::read(&action)).transpose()?;
    retry.members()?.try_fold(base.map(FailPlan::always).unwrap_or_default(), |plan, (reason, action)| {
        Ok(plan.overridden(reason.to_owned(), Action::read(&action)?))
    })
}

fn usual_filter() -> Pred {
    Pred::and([Pred::MeetsReq, not_disabled()])
}

fn not_disabled() -> Pred {
    Pred::Is(BoolField::Disabled).not()
}

fn breaker_closed() -> Pred {
    Pred::Is(BoolField::BreakerOpen).not()
}
